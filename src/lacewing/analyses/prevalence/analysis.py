"""`lacewing prevalence`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated, Unpack

import numpy as np
import pandas as pd

from lacewing.analyses.definition import analysis
from lacewing.analyses.estimates import interval_columns
from lacewing.analyses.fields import (
    Assignments,
    Choice,
    Column,
    Columns,
    Flag,
    Number,
    TableFile,
    Texts,
)
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.prevalence import findings
from lacewing.analyses.prevalence.design import Design, design_of, stated_priors
from lacewing.analyses.prevalence.fit_check import FitCheck, draws_of
from lacewing.analyses.prevalence.identification import (
    identification_at_fit,
    identification_of,
    refuse_impossible,
)
from lacewing.analyses.prevalence.patterns import read_patterns
from lacewing.analyses.prevalence.program import specify
from lacewing.analyses.prevalence.report import sections
from lacewing.analyses.prevalence.robustness import (
    naive_table,
    other_designs,
    robustness_table,
)
from lacewing.analyses.result import Result
from lacewing.data import read_table
from lacewing.errors import ModelError
from lacewing.model import Fit
from lacewing.text.terminal import tell

_ESS = 1_000  # these fits are cheap, and the ends of their intervals are what people quote
_ACCEPTANCE = 0.93  # a random effect bends the posterior, and a run that diverges is repeated


class Options(Sampling, total=False):
    prior: Annotated[
        Mapping[str, str],
        Assignments("'sensitivity[stool]=0.05 to 0.45'; one number fixes the value"),
    ]
    ess: Annotated[float, Number(f"effective draws needed; default {_ESS}", above=0, advanced=True)]


@analysis
def prevalence(
    table: Annotated[TableInput, TableFile("one row for each person, or each pattern of results")],
    *,
    tests: Annotated[Sequence[str], Columns("the results: 1/0, pos/neg, +/-, yes/no or missing")],
    count: Annotated[str | None, Column("the number of people in each row")] = None,
    population: Annotated[str | None, Column("groups that differ in prevalence")] = None,
    verified: Annotated[str | None, Column("the true status, where it is known")] = None,
    priors: Annotated[
        TableInput | None, TableFile("columns test and quantity, then a,b or lower,upper")
    ] = None,
    dependent: Annotated[
        Sequence[str], Texts("tests that may err together, as stool,serology", advanced=True)
    ] = (),
    dependence: Annotated[
        str | None,
        Choice(
            "its form; without --dependent, among all the tests",
            ("covariance", "random-effect"),
            {"random": "random-effect", "random-effects": "random-effect"},
            advanced=True,
        ),
    ] = None,
    label_rule: Annotated[bool, Flag("assume that the tests beat chance", advanced=True)] = True,
    robustness: Annotated[bool, Flag("also fit every subset of the tests")] = False,
    **options: Unpack[Options],
) -> Result:
    """Estimate prevalence and the accuracy of binary tests, when none is a gold standard."""
    notes: list[str] = []
    design = read_design(
        table,
        tests,
        notes,
        count=count,
        population=population,
        verified=verified,
        priors=priors,
        prior=options.get("prior"),
        dependent=dependent,
        dependence=dependence,
        label_rule=label_rule,
    )
    refuse_impossible(design)
    _refuse_useless(design)
    others = other_designs(design, notes) if robustness else {}
    identification = identification_of(design)
    specification = specify(design, options.get("chains", 4))
    specification.show_if_asked(options)
    if options.get("progress", True) is True:
        tell(identification.sentence())

    options.setdefault("ess", _ESS)
    if design.groups:
        options.setdefault("target_accept", _ACCEPTANCE)
    fit = specification.fit(options)
    draws = draws_of(design, fit)
    check = FitCheck(design, draws, identification.rank, fit.seed)
    at_fit, reasons = identification_at_fit(design, draws)
    tables = {
        "estimates": _estimates(design, fit, identification.undetermined + at_fit.undetermined),
        "naive": naive_table(design.patterns),
        "patterns": check.patterns,
    }
    if len(check.correlations):
        tables["correlations"] = check.correlations
    cautions = [
        *findings.cautions(identification, at_fit, reasons, draws),
        *findings.conflicts(design, tables["estimates"]),
    ]
    said = [
        *findings.headline(design, tables["estimates"], tables["naive"]),
        identification.sentence(),
        *cautions,
    ]
    said.insert(0 if check.fails else len(said), check.sentence())
    other_fits: dict[str, Fit] = {}
    if robustness:
        compared, other_fits = robustness_table(design, fit, others, options)
        tables = {"robustness": compared, **tables}
        said.append(findings.robustness(compared))
    return Result(
        "Prevalence and test accuracy",
        [*said, " ".join(findings.assumptions(design))],
        tables,
        partial(sections, design, fit, check, tables),
        fit=fit,
        specification=specification,
        other_fits=other_fits,
        notes=notes,
        doubts=findings.doubts(design, draws, fit.converged),
        cautioned=bool(check.fails or cautions or identification.lacking),
    )


def read_design(
    table: TableInput,
    tests: Sequence[str],
    notes: list[str],
    *,
    count: str | None = None,
    population: str | None = None,
    verified: str | None = None,
    priors: TableInput | None = None,
    prior: Mapping[str, str] | None = None,
    dependent: Sequence[str] = (),
    dependence: str | None = None,
    label_rule: bool = True,
) -> Design:
    """From the arguments of `prevalence`. The app calls this too, as its form is filled in."""
    source = read_table(table)
    patterns = read_patterns(source, tests, count, population, verified, notes)
    stated = stated_priors(priors, prior or {}, source.names, patterns.tests)
    return design_of(patterns, stated, dependent, dependence, label_rule)


def _refuse_useless(design: Design) -> None:
    if design.label_rule and design.mass_removed > 0.999:
        raise ModelError(
            "--prior",
            "these priors say that the tests are no better than chance.",
            "Check that specificity is the share of the healthy who test negative. If the priors "
            "are meant, add --no-label-rule.",
        )


def _estimates(design: Design, fit: Fit, undetermined: list[str]) -> pd.DataFrame:
    """Each parameter beside its prior."""
    variables = [name for name, labels in design.labels.items() if labels]
    draws = np.hstack([fit[name].reshape(-1, len(design.labels[name])) for name in variables])
    priors = [belief.name for belief in design.beliefs[: len(design.beliefs) - len(design.groups)]]
    for place in design.free[design.free >= len(design.prevalence) + 2 * len(design.tests)]:
        priors[place : place + 1] = ["uniform to its bound" if design.pairs else "half-normal(1)"]
    for place in design.pooled:
        priors[place] = "pooled"
    return pd.DataFrame(
        {
            "name": design.names,
            **interval_columns(draws),
            "prior": priors,
            "rests_on_priors": ["yes" if name in undetermined else "no" for name in design.names],
        }
    )
