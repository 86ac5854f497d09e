"""The answer in plain words."""

import numpy as np
import pandas as pd

from lacewing.analyses.prevalence.cells import LARGEST_LOADING, Values
from lacewing.analyses.prevalence.design import Design
from lacewing.analyses.prevalence.identification import Identification
from lacewing.errors import listed

_MOST_SPELLED_OUT = 4
_SWAPPED = 0.05


def _percent(value: float, width: float = 1.0) -> str:
    """With enough decimals to show an interval of this width."""
    scale = max(min(width, value or 1, 10 * (1 - value) or 1), 1e-9)
    return f"{100 * value:.{max(1, int(np.ceil(-np.log10(scale))) - 1)}f}%"


def _estimate(row: pd.Series, words: str = "") -> str:
    if not (width := row["q97.5"] - row["q2.5"]):
        return f"fixed at {100 * row['q50']:g}%"
    middle, low, high = (_percent(row[key], width) for key in ("q50", "q2.5", "q97.5"))
    return f"{middle} ({words}{low} to {high})"


def headline(design: Design, estimates: pd.DataFrame, naive: pd.DataFrame) -> list[str]:
    rows = {row["name"]: row for _, row in estimates.iterrows()}
    populations = design.patterns.populations
    people = f"{design.patterns.count.sum():,.0f} people"
    if not populations:
        shares = [f"{_percent(share)} by {test}" for test, share in naive[["test", "share"]].values]
        found = [
            f"Among {people}, the prevalence is {_estimate(estimates.iloc[0], '95% interval ')}. "
            f"Taking a test as perfect would give {listed(shares)}."
        ]
    elif len(populations) <= _MOST_SPELLED_OUT:
        each = [f"{_estimate(estimates.iloc[g])} in {name}" for g, name in enumerate(populations)]
        found = [f"Among {people}, the prevalence and its 95% interval are {listed(each)}."]
    else:
        medians = estimates["q50"][: len(populations)]
        found = [
            f"Among {people} in {len(populations)} populations, the prevalence runs from "
            f"{_percent(medians.min())} to {_percent(medians.max())}."
        ]
    if len(design.tests) <= _MOST_SPELLED_OUT:
        accuracies = (
            f"{test} has sensitivity {_estimate(rows[f'sensitivity[{test}]'])} and "
            f"specificity {_estimate(rows[f'specificity[{test}]'])}"
            for test in design.tests
        )
        found.append(f"The test {'; '.join(accuracies)}.")
    return found


def assumptions(design: Design) -> list[str]:
    found = []
    if len(design.prevalence) > 1:
        found.append("Each test is assumed to be equally accurate in every population.")
    if design.pooled:
        found.append("Prevalences with no stated prior borrow strength from each other.")
    if design.pairs:
        pairs = listed([*map(design.joined, design.pairs)])
        found.append(f"Given the true status, {pairs} may be positively correlated.")
    if design.groups:
        groups = listed([*map(design.joined, design.groups)])
        found.append(f"Given the true status, {groups} share a random effect of the person.")
    if len(design.blocks) > 1:
        others = "Otherwise the" if design.pairs or design.groups else "The"
        found.append(f"{others} tests are assumed to err independently, given the true status.")
    patterns = design.patterns
    if not patterns.signs[:, :-1].all() or patterns.is_verified.any():
        found.append(
            "Whether a result or a verified status is missing is assumed to depend only on the "
            "results that were seen."
        )
    if not design.label_rule:
        return [*found, "The label rule is off: the tests may be worse than chance."]
    share = design.mass_removed
    removed = "under 0.1%" if share < 0.001 else f"{share:.1%}"
    return [
        *found,
        "The label rule assumes that the tests together beat chance (sensitivity + specificity "
        f"- 1 sums to more than 0). It removed {removed} of the prior's probability.",
    ]


def doubts(design: Design, draws: Values, converged: bool) -> list[str]:
    """The limits of the random-effect form."""
    if (np.median(draws.loading, axis=0) > LARGEST_LOADING).any():
        return [
            f"The loading of the random effect is above {LARGEST_LOADING:g}, too large to "
            "integrate accurately. Tests so alike are nearly one test: leave one of them out."
        ]
    if design.groups and not converged:
        return [
            "With a random effect, separate solutions can fit the counts equally well, since the "
            "effect can play the part of the disease. More draws will not choose between them. "
            "State what is known of one test, as in --prior 'specificity[TEST]=0.95 to 0.995'."
        ]
    return []


def robustness(table: pd.DataFrame) -> str:
    fitted = table[~table["model"].str.startswith("naive: ")]
    populations = fitted.groupby("population") if "population" in table else [("", fitted)]
    agree = all(rows["q2.5"].max() <= rows["q97.5"].min() for _, rows in populations)
    reach = f"{_percent(fitted['q50'].min())} to {_percent(fitted['q50'].max())}"
    return f"Across the subsets of the tests, the estimates run from {reach}. " + (
        "Their intervals overlap."
        if agree
        else "Some intervals do not overlap, so a prior or an assumption is wrong."
    )


def conflicts(design: Design, estimates: pd.DataFrame) -> list[str]:
    names = []
    for place in design.free:
        belief, row = design.beliefs[place], estimates.iloc[place]
        low, high = belief.quantile([0.005, 0.995])
        # A prior that piles up at 0 or 1 is not contradicted by an estimate there.
        if (belief.b > 1 and row["q2.5"] > high) or (belief.a > 1 and row["q97.5"] < low):
            names.append(design.names[place])
    if not names:
        return []
    return [
        f"The data contradict the prior of {listed(names)}: the estimate lies outside the prior's "
        "99% interval. Either the prior or the model is wrong."
    ]


def cautions(
    before: Identification, after: Identification, reasons: list[str], draws: Values
) -> list[str]:
    """What only the fit can show: a loss of rank, swapped labels, and tests that look reversed."""
    design, found = before.design, []
    if after.deficit > before.deficit:
        found.append(
            f"At the estimates, {listed(reasons) or 'the design degenerates'}, so the rank falls "
            f"from {before.rank} to {after.rank}. {after.consequence()}"
        )
    if (swapped := np.mean(draws.youden.sum(axis=1) < 0)) > _SWAPPED and not design.label_rule:
        found.append(
            f"In {swapped:.0%} of the draws the tests are worse than chance, so that diseased and "
            "healthy have traded places. The label rule would leave those out."
        )
    else:
        reversed_tests = np.flatnonzero(np.mean(draws.youden < 0, axis=0) > 0.975)
        found += [
            f"{design.tests[j]} is positive more often in the healthy than in the diseased. Check "
            "that its results are not coded in reverse."
            for j in reversed_tests
        ]
    return found
