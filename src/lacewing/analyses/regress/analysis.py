"""`lacewing regress`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Unpack

import pandas as pd

from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Choice, Column, Columns, Names, TableFile, Text
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.programs import fit_all
from lacewing.analyses.regress import estimates as tabulate
from lacewing.analyses.regress.accuracy import choose_accuracy, is_about_accuracy
from lacewing.analyses.regress.estimates import Estimates
from lacewing.analyses.regress.families import FAMILIES, SPELLINGS
from lacewing.analyses.regress.findings import findings
from lacewing.analyses.regress.obstacles import verify_estimable, verify_groups
from lacewing.analyses.regress.prediction import Cases, Predictor
from lacewing.analyses.regress.predictive import Replicates
from lacewing.analyses.regress.priors import choose_priors
from lacewing.analyses.regress.program import write_program
from lacewing.analyses.regress.regression import Regression, prepare
from lacewing.analyses.regress.report import sections
from lacewing.analyses.result import Result
from lacewing.data import read_table
from lacewing.data.cells import Numbers
from lacewing.errors import ModelError

PREDICTED_DRAWS = 4_000
_NAIVE = "The fit that ignores misclassification"


@dataclass(eq=False, repr=False, kw_only=True)
class RegressionResult(Result):
    regression: Regression
    estimates: Estimates

    def __getitem__(self, name: str) -> Any:
        """A table or, like a fit, the draws of a quantity."""
        return super().__getitem__(name) if name in self.tables else self.draws(name)

    def draws(self, name: str) -> Numbers:
        """An array of (chain, draw), for any row of the summary."""
        return self.estimates.draws(name)

    def predict(self, table: TableInput | None = None, seed: int | None = None) -> pd.DataFrame:
        """The table of predictions.csv, for new rows or else for the fitted ones."""
        return self._predictor(seed).table(self._cases(table))

    def predictive_draws(self, table: TableInput | None = None, seed: int | None = None) -> Numbers:
        """Outcomes, as an array of (draw, row). Ordered levels are numbered from 1."""
        return self._predictor(seed).outcomes(self._cases(table))

    def _predictor(self, seed: int | None) -> Predictor:
        fit = self.estimates.fit
        return Predictor(self.regression, fit, fit.seed if seed is None else seed, PREDICTED_DRAWS)

    def _cases(self, table: TableInput | None) -> Cases:
        if table is None:
            return Cases.fitted(self.regression)
        return Cases.of(self.regression, read_table(table))


@analysis
def regress(
    formula: Annotated[str, Text('as in R: "y ~ age + sex + (1 | site)"')],
    table: Annotated[TableInput, TableFile("a row for each observation")],
    *,
    family: Annotated[
        str | None, Choice("of the outcome; gaussian for numbers", tuple(FAMILIES), SPELLINGS)
    ] = None,
    levels: Annotated[Sequence[str], Names("the outcome's levels, from lowest to highest")] = (),
    trials: Annotated[str | None, Column("the trials behind a binomial outcome")] = None,
    count: Annotated[str | None, Column("how many observations each row stands for")] = None,
    predict: Annotated[TableInput | None, TableFile("new rows, for predictions.csv")] = None,
    misclassified: Annotated[
        Sequence[str], Columns("imperfect readings of the outcome, or of one exposure")
    ] = (),
    sensitivity: Annotated[str | None, Text('of the readings: "0.7 to 0.9"')] = None,
    specificity: Annotated[str | None, Text('of the readings: "0.95 to 0.99"')] = None,
    truth: Annotated[str | None, Column("the true value, in rows that were validated")] = None,
    differential: Annotated[str | None, Column("accuracy differs between its levels")] = None,
    by: Annotated[Sequence[str], Columns("groups for the adjusted prevalence")] = (),
    **options: Unpack[Sampling],
) -> RegressionResult:
    """Fit a regression from a formula, allowing for groups and for misclassification."""
    given, beliefs = _stated(options.get("prior", {}), sensitivity, specificity)
    is_misread = any([misclassified, sensitivity, specificity, truth, differential])
    source = read_table(table)
    if not is_misread:  # a column may be called accuracy
        given |= {name: text for name, text in beliefs.items() if name.partition("[")[0] in source}
        is_misread = bool(beliefs.keys() - given.keys())
    regression = prepare(
        formula,
        source,
        family,
        levels=levels,
        trials=trials,
        count=count,
        misclassified=(misclassified, truth, differential) if is_misread else None,
    )
    if by and not regression.has_hidden_outcome:
        raise ModelError("--by", "this is only for a misclassified outcome.")
    groups = tabulate.groupings(regression, by) if regression.has_hidden_outcome else {}
    accuracy = choose_accuracy(regression, beliefs) if is_misread else None
    verify_groups(regression)
    priors = choose_priors(regression, given)
    cautions = verify_estimable(regression, priors.stated)
    new_cases = None if predict is None else Cases.of(regression, read_table(predict))

    program = write_program(regression, priors, accuracy)
    fit = program.specification.fit(options)
    estimates, naive = Estimates(fit, program.names), None
    if is_misread:
        plain = write_program(regression.naive(), priors, None)
        naive = Estimates(fit_all({_NAIVE: plain.specification}, options)[_NAIVE], plain.names)

    tables = {"summary": estimates.summary}
    if "b" in program.names and regression.family.ratio:
        tables["ratios"] = tabulate.ratio_table(estimates, naive)
    elif naive is not None:
        tables["naive"] = tabulate.beside_naive(estimates, naive)
    if regression.has_hidden_outcome:
        tables["prevalence"] = tabulate.prevalence_table(regression, fit, groups)
    if new_cases is not None:
        tables["predictions"] = Predictor(regression, fit, fit.seed, PREDICTED_DRAWS).table(
            new_cases
        )
    replicates = None if is_misread else Replicates.of(regression, fit)
    return RegressionResult(
        f"{regression.family.title} regression: {' '.join(formula.split())}",
        findings(regression, estimates, naive, accuracy, replicates) + cautions,
        tables,
        partial(sections, regression, priors, accuracy, estimates, naive, tables, replicates),
        fit=fit,
        specification=program.specification,
        other_fits={_NAIVE: naive.fit} if naive else {},
        notes=regression.notes + (new_cases.notes(regression) if new_cases else []),
        cautioned=bool(cautions or (replicates and replicates.misfits())),
        regression=regression,
        estimates=estimates,
    )


def _stated(
    priors: Mapping[str, str], sensitivity: str | None, specificity: str | None
) -> tuple[dict[str, str], dict[str, str]]:
    """Priors on the regression, and priors on accuracy."""
    given: dict[str, str] = {}
    for name, text in priors.items():
        if text.startswith("=") or name.count("(") > name.count(")"):  # as in I(x==1)=normal(0,1)
            name, _, text = f"{name}={text}".rpartition("=")
        given[name.strip()] = text.strip()
    for name, statement in [("sensitivity", sensitivity), ("specificity", specificity)]:
        if statement is not None and given.setdefault(name, statement) != statement:
            raise ModelError(f"--{name}", "this is given with --prior too.")
    beliefs = {name: given.pop(name) for name in list(given) if is_about_accuracy(name)}
    return given, beliefs
