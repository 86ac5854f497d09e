"""`lacewing cluster`."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated, Unpack

import numpy as np
import pandas as pd

from lacewing.analyses.cluster import arithmetic
from lacewing.analyses.cluster.arithmetic import Cluster
from lacewing.analyses.cluster.report import sections
from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Number, Numbers, TableFile
from lacewing.analyses.options import Modelled, TableInput
from lacewing.analyses.priors import Prior, chosen_priors, parse_prior
from lacewing.analyses.programs import Specification, render
from lacewing.analyses.result import Result
from lacewing.data import read_table
from lacewing.errors import ModelError
from lacewing.posterior import COLUMNS
from lacewing.report.cells import number

_VAGUE = parse_prior("gamma(0.001, 0.001)", lower=0)
_OTHER_STRENGTHS = (0.001, 2, 10, 50)
_OTHER_COMPARISONS = (1, 10, 100, 1_000, 10_000, 100_000)


@analysis
def cluster(
    *,
    observed: Annotated[int, Number("the cases seen", whole=True, least=0, most=1e9)],
    expected: Annotated[float, Number("the cases expected at usual rates", least=1e-9, most=1e9)],
    comparisons: Annotated[
        float, Number("how many such populations could have raised the alarm", least=1, most=1e12)
    ] = 1,
    prior_range: Annotated[
        Sequence[float], Numbers("LOW,HIGH: a prior that is 95% sure of this range", above=0)
    ] = (),
    comparable: Annotated[
        TableInput | None, TableFile("a prior fitted to areas, with columns observed and expected")
    ] = None,
    **options: Unpack[Modelled],
) -> Result:
    """Weigh a reported cluster of cases in two ways, and show where each answer tips."""
    prior = _prior(options.get("prior", {}), prior_range, comparable)
    program = render("cluster/model.bug", prior=prior)
    specification = Specification(program, {"observed": observed, "expected": expected})
    specification.show_if_asked(options)

    case = Cluster(observed, expected)
    counts = np.array(sorted({comparisons, *_OTHER_COMPARISONS}), float)
    low, high = case.adjusted_interval(counts)
    by_count = pd.DataFrame(
        {"comparisons": counts, "p": case.adjusted_p(counts), "sir_low": low, "sir_high": high}
    )
    priors = list(dict.fromkeys([prior.arguments, *((k, k) for k in _OTHER_STRENGTHS)]))
    names = [f"gamma({shape:.4g}, {rate:.4g})" for shape, rate in priors]
    by_prior = pd.DataFrame({"prior": names, **case.posterior(*np.transpose(priors))})
    summary = by_prior[:1].assign(name="sir", mcse=0.0).reindex(columns=COLUMNS)
    return Result(
        "A reported cluster",
        _findings(case, by_count[counts == comparisons].iloc[0], by_prior.iloc[0]),
        {"priors": by_prior, "comparisons": by_count, "summary": summary},
        partial(sections, case, by_count, by_prior),
        specification=specification,
    )


def _prior(given: Mapping[str, str], span: Sequence[float], areas: TableInput | None) -> Prior:
    if sum([bool(given), bool(span), areas is not None]) > 1:
        raise ModelError(None, "Give only one of --prior, --prior-range and --comparable.")
    if span:
        if len(span) != 2 or not (found := arithmetic.gamma_with_range(*span)):
            raise ModelError("--prior-range", "give a lower limit and then an upper one: 0.5,2.")
        return Prior("gamma", found)
    if areas is not None:
        table = read_table(areas)
        counts, expected = table.counts("observed"), table.numbers("expected", lower=0)
        if not expected.all():
            raise table.error(int(expected.argmin()), "expected", "it must be above 0.")
        if not (counts.any() and (found := arithmetic.gamma_of_areas(counts, expected))):
            problem = "these areas differ no more than by chance, so they give no prior."
            raise ModelError(table.origin, problem, "Use --prior-range.")
        return Prior("gamma", found)
    prior = chosen_priors({"sir": _VAGUE}, given)["sir"]
    if prior.family != "gamma":
        raise ModelError("--prior", "this must be a gamma(shape, rate), such as gamma(2,2).")
    return prior


def _findings(case: Cluster, frequentist: pd.Series, bayesian: pd.Series) -> list[str]:
    count = frequentist["comparisons"]
    allowing = f"Allowing for {count:,.0f} comparisons" if count > 1 else "As a single test"
    return [
        f"{case.observed:,} cases were seen where {case.expected:,g} were expected, a ratio (SIR) "
        f"of {number(case.observed / case.expected)}. What that means depends on a choice that "
        "the data cannot make, so there are two answers and no single verdict.",
        f"{allowing}, p is {frequentist['p']:.3g} and the 95% interval is "
        f"{number(frequentist['sir_low'])} to {number(frequentist['sir_high'])}. "
        + _tipping_comparisons(case),
        f"Under a {bayesian['prior']} prior, the ratio is {number(bayesian['mean'])} (95% interval "
        f"{number(bayesian['q2.5'])} to {number(bayesian['q97.5'])}), and the probability that it "
        f"exceeds 1 is {bayesian['p_raised']:.4f}. " + _tipping_prior(case),
    ]


def _tipping_comparisons(case: Cluster) -> str:
    one, two = case.comparisons_to_tip(sides=1), case.comparisons_to_tip(sides=2)
    if one == 1:
        return "p is above 0.05 even for a single test."
    if one > 1e15:
        return "No plausible number of comparisons brings p up to 0.05."
    return f"p passes 0.05 at {one:,} comparisons, and the interval includes 1 from {two:,}."


def _tipping_prior(case: Cluster) -> str:
    if (strength := case.strength_to_tip()) is None:
        return "Even under a vague prior, the interval does not lie above 1."
    low, high = (float(arithmetic.gamma_quantile(strength, strength, p)) for p in (0.025, 0.975))
    digits = max(2, 1 - math.floor(math.log10(high - low)))
    return (
        f"The lower limit falls to 1 under gamma({strength:.2f}, {strength:.2f}), which is 95% "
        f"sure beforehand that the ratio is between {low:.{digits}f} and {high:.{digits}f}."
    )
