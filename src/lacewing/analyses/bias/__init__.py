"""An odds or risk ratio, adjusted for misclassification, selection and a hidden confounder."""

from functools import partial
from typing import Annotated, Unpack

import numpy as np

from lacewing.analyses.bias import model, outputs
from lacewing.analyses.bias.corrections import Study
from lacewing.analyses.bias.inputs import read_beliefs, read_counts
from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Choice, Column, Number, TableFile, Text
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.result import Result
from lacewing.data import read_table
from lacewing.errors import ModelError

_MEASURES = {"or": "odds", "odds-ratio": "odds", "rr": "risk", "risk-ratio": "risk"}
_ESS = 10_000.0  # the model is tiny, and the ends of the interval are the point
_DOUBTFUL = 0.05


def _count(of: str) -> Number:
    return Number(f"the count of {of}", whole=True, least=0)


def _selection(of: str) -> Text:
    return Text(f"the chance that one of the {of} enters the study")


@analysis
def bias(
    table: Annotated[
        TableInput | None,
        TableFile("a 2x2 grid, or a row for each person or cell; or type the four counts"),
    ] = None,
    *,
    exposed_cases: Annotated[int | None, _count("exposed cases")] = None,
    unexposed_cases: Annotated[int | None, _count("unexposed cases")] = None,
    exposed_noncases: Annotated[int | None, _count("exposed non-cases or controls")] = None,
    unexposed_noncases: Annotated[int | None, _count("unexposed non-cases or controls")] = None,
    exposure: Annotated[str, Column("the column of exposures")] = "exposure",
    outcome: Annotated[str, Column("the column of outcomes")] = "outcome",
    count: Annotated[str | None, Column("the number of people in each row")] = None,
    measure: Annotated[str, Choice("the ratio to estimate", ("odds", "risk"), _MEASURES)] = "odds",
    misclassified: Annotated[
        str, Choice("what the sensitivity and specificity describe", ("exposure", "outcome"))
    ] = "exposure",
    sensitivity: Annotated[str | None, Text("a prior such as '0.7 to 0.9', or a value")] = None,
    specificity: Annotated[str | None, Text("a prior or a value")] = None,
    comparison_sensitivity: Annotated[
        str | None, Text("if it differs in the non-cases (for an outcome, in the unexposed)")
    ] = None,
    comparison_specificity: Annotated[str | None, Text("likewise")] = None,
    selection_exposed_cases: Annotated[str | None, _selection("exposed cases")] = None,
    selection_unexposed_cases: Annotated[str | None, _selection("unexposed cases")] = None,
    selection_exposed_noncases: Annotated[str | None, _selection("exposed non-cases")] = None,
    selection_unexposed_noncases: Annotated[str | None, _selection("unexposed non-cases")] = None,
    selection_ratio: Annotated[
        str | None,
        Text("in place of those four, the factor by which selection raises the odds ratio"),
    ] = None,
    confounder_exposed: Annotated[
        str | None, Text("the confounder's prevalence in the exposed: a prior or a value")
    ] = None,
    confounder_unexposed: Annotated[str | None, Text("and in the unexposed")] = None,
    confounder_ratio: Annotated[
        str | None,
        Text("its own ratio for the outcome: a 95% range such as '1.5 to 4', or a value"),
    ] = None,
    **options: Unpack[Sampling],
) -> Result:
    """Adjust the odds or risk ratio of a 2x2 table for three kinds of bias at once."""
    if options.get("prior"):
        advice = "Each bias parameter has an option of its own, as in --sensitivity '0.7 to 0.9'."
        raise ModelError("--prior", "this analysis does not use it.", advice)
    study, rows = Study(measure, misclassified), None if table is None else read_table(table)
    typed = [exposed_cases, unexposed_cases, exposed_noncases, unexposed_noncases]
    notes: list[str] = []
    counts = read_counts(rows, typed, exposure, outcome, count, notes)
    stated = {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "comparison_sensitivity": comparison_sensitivity,
        "comparison_specificity": comparison_specificity,
        "selection_exposed_cases": selection_exposed_cases,
        "selection_unexposed_cases": selection_unexposed_cases,
        "selection_exposed_noncases": selection_exposed_noncases,
        "selection_unexposed_noncases": selection_unexposed_noncases,
        "selection_ratio": selection_ratio,
        "confounder_exposed": confounder_exposed,
        "confounder_unexposed": confounder_unexposed,
        "confounder_ratio": confounder_ratio,
    }
    beliefs = read_beliefs(stated, study)
    with np.errstate(divide="ignore", invalid="ignore"):  # empty and impossible cells
        trials = model.try_priors(study, counts, beliefs, options["seed"])
        starts = trials.starts[: options.get("chains", 4)]
        specification = model.specify(study, counts, beliefs, starts)
        fit = specification.fit({"ess": _ESS, **options})
        adjustment = outputs.Adjustment(study, counts, beliefs, fit)
    conflict = (
        f"The table rules out {1 - trials.possible:.1%} of the values that the priors allow, "
        "which would make a corrected cell negative. The answer rests on the others."
    )
    is_doubtful = trials.possible < _DOUBTFUL
    return Result(
        f"Bias analysis of {'an odds' if measure == 'odds' else 'a risk'} ratio",
        adjustment.findings() + [conflict] * (_DOUBTFUL <= trials.possible < 0.99),
        {"sources": adjustment.sources, "cells": adjustment.cells},
        partial(outputs.sections, adjustment),
        fit=fit,
        specification=specification,
        notes=[*notes, *_assumptions(study, "sensitivity" in beliefs)],
        doubts=[f"{conflict} Reconsider the priors."] * is_doubtful,
    )


def _assumptions(study: Study, is_misclassified: bool) -> list[str]:
    needs = None
    if study.measure == "risk":
        needs = "A risk ratio"
    elif is_misclassified and study.misclassified == "outcome":
        needs = "Correcting the outcome"
    rest = "assumes a cohort or a survey, in which people were not chosen by their outcome."
    return [f"{needs} {rest}"] if needs else []
