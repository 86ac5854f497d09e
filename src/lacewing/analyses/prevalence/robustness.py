"""The prevalence under every subset of the tests (Ladouceur et al. 2007), and the naive ones."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lacewing.analyses.beta_statements import Belief
from lacewing.analyses.estimates import QUANTILES
from lacewing.analyses.options import Sampling
from lacewing.analyses.prevalence.design import Design
from lacewing.analyses.prevalence.identification import identification_of
from lacewing.analyses.prevalence.patterns import Patterns, distinct_rows
from lacewing.analyses.prevalence.program import specify
from lacewing.analyses.programs import fit_all
from lacewing.errors import ModelError, listed
from lacewing.model import Fit

MOST_TESTS = 6
_CLEAR_SCORE = 3.3  # one chance in a thousand


def naive_table(patterns: Patterns) -> pd.DataFrame:
    """The share positive on each test, which is the prevalence if that test is perfect."""
    positive, negative, rows = patterns.tally(1), patterns.tally(-1), []
    for (g, j), people in np.ndenumerate(positive + negative):
        if people:
            ends = Belief(positive.item(g, j) + 1, negative.item(g, j) + 1).interval
            place = {"population": patterns.populations[g]} if patterns.populations else {}
            counts = {"positive": int(positive[g, j]), "tested": int(people)}
            figures = dict(zip(QUANTILES, [positive[g, j] / people, *ends], strict=True))
            rows.append({"test": patterns.tests[j], **place, **counts, **figures})
    return pd.DataFrame(rows).rename(columns={"q50": "share"})


def other_designs(design: Design, notes: list[str]) -> dict[str, Design]:
    """Every proper subset of the tests with the same priors, and all of them with flat ones."""
    count = len(design.tests)
    if count > MOST_TESTS:
        problem = f"{count} tests have {2**count - 1:,} subsets; the limit is {MOST_TESTS} tests."
        raise ModelError("--robustness", problem)
    sizes = range(1, count)
    subsets = [kept for size in sizes for kept in itertools.combinations(range(count), size)]
    selected = [kept for kept in subsets if _is_selected(design.patterns, kept)]
    if selected:
        notes.append(
            f"The table of subsets leaves out {listed([*map(design.joined, selected)])}. Who was "
            "tested or verified depended on another test, so the estimate would be biased."
        )
    designs = {
        design.joined(kept): design.of_tests(kept) for kept in subsets if kept not in selected
    }
    for name, each in designs.items():
        if each.label_rule and each.mass_removed > 0.999:  # say, a test that is coded in reverse
            designs[name] = replace(each, label_rule=False)
    if not all(design.beliefs[place].is_flat for place in design.free):
        designs[f"{design.joined(range(count))}, flat priors"] = design.with_flat_priors()
    return designs


def _is_selected(patterns: Patterns, kept: Sequence[int]) -> bool:
    """Whether a test that is left out predicts who has a kept result, given their earlier ones."""
    signs, columns = patterns.signs, [*kept, len(patterns.tests)]
    tested = patterns.count @ np.abs(signs)
    dropped = [j for j in range(len(patterns.tests)) if j not in kept]
    for column, other in itertools.product(columns, dropped):
        earlier = [j for j in columns if tested[j] > tested[column]]
        _, stratum = distinct_rows(patterns.population, signs[:, earlier])
        weights = patterns.count * (signs[:, other] != 0)
        has_result, is_positive = signs[:, column] != 0, signs[:, other] > 0
        people, having, positive, both = (
            np.bincount(stratum, weights * each)
            for each in (1, has_result, is_positive, has_result & is_positive)
        )
        people = np.maximum(people, 1)
        # Cochran's test of association within strata.
        excess = (both - having * positive / people).sum()
        variance = having * (people - having) * positive * (people - positive) / people**3
        if abs(excess) > _CLEAR_SCORE * np.sqrt(variance.sum()) + 0.5:
            return True
    return False


def robustness_table(
    design: Design, fit: Fit, others: dict[str, Design], options: Sampling
) -> tuple[pd.DataFrame, dict[str, Fit]]:
    monitor = ["prevalence", "sensitivity", "specificity"]
    specifications = {
        name: replace(specify(each, options.get("chains", 4)), monitor=monitor)
        for name, each in others.items()
    }
    fits = fit_all(specifications, options)
    models = [(name, each, fits[name]) for name, each in others.items()]
    subsets = sum(len(each.tests) < len(design.tests) for each in others.values())
    models.insert(subsets, (design.joined(range(len(design.tests))), design, fit))
    rows = []
    for name, each, fitted in models:
        draws = fitted["prevalence"].reshape(-1, len(design.prevalence))
        about = {"rank_deficit": identification_of(each).deficit, "converged": fitted.converged}
        for population, column in zip(design.labels["prevalence"], draws.T, strict=True):
            figures = {key: np.quantile(column, level) for key, level in QUANTILES.items()}
            rows.append({"model": name, "population": population, **figures, **about})
    naive = naive_table(design.patterns).rename(columns={"share": "q50"})
    naive = naive.assign(model="naive: " + naive["test"], rank_deficit=0, converged=True)
    table = pd.concat([naive.reindex(columns=list(rows[0])), pd.DataFrame(rows)], ignore_index=True)
    table.insert(5, "width", table["q97.5"] - table["q2.5"])
    return table if design.patterns.populations else table.drop(columns="population"), fits
