"""`lacewing roc`."""

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Annotated, Unpack

import numpy as np
import pandas as pd

from lacewing.analyses.beta_statements import Belief
from lacewing.analyses.beta_tables import StatedPrior
from lacewing.analyses.counting import called_counts, unclear_counts
from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Assignments, Choice, Column, Columns, Flag, TableFile, Text
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.prevalence.design import design_of, stated_priors
from lacewing.analyses.prevalence.patterns import Patterns, distinct_columns
from lacewing.analyses.priors import chosen_priors
from lacewing.analyses.result import Result
from lacewing.analyses.roc import identification, report
from lacewing.analyses.roc.curves import Binned, Binormal
from lacewing.analyses.roc.model import Study, default_priors
from lacewing.analyses.roc.people import People, marker_named, per_marker, read_marker, read_status
from lacewing.analyses.roc.scales import can_transform, skewness, with_zeros_censored
from lacewing.data import Table, read_table
from lacewing.errors import ModelError

_MOST_MARKERS, _MOST_TESTS, _MOST_PEOPLE = 10, 10, 200_000
_LIKELY_SKEW, _CERTAIN_SKEW = 2, 4  # standard errors
_NONE: Mapping[str, str] = MappingProxyType({})
_METHODS = Choice(
    "normal classes, or ordered bins of any shape",
    ("parametric", "nonparametric"),
    {"binormal": "parametric"},
)
_TRANSFORMS = Choice(
    "the scale on which classes are normal; auto is box-cox wherever skewness may matter",
    ("auto", "none", "log", "box-cox"),
)


@analysis
def roc(
    table: Annotated[TableInput, TableFile("a row for each person")],
    *,
    markers: Annotated[Sequence[str], Columns("the continuous tests")],
    tests: Annotated[Sequence[str], Columns("any binary tests")] = (),
    status: Annotated[str | None, Column("the true status, empty where it is not known")] = None,
    positive: Annotated[str | None, Text("the status that means disease, if not 1 or yes")] = None,
    method: Annotated[str | None, _METHODS] = None,
    transform: Annotated[str, _TRANSFORMS] = "auto",
    lower: Annotated[Sequence[str], Columns("the markers whose low values point to disease")] = (),
    correlated: Annotated[bool, Flag("let the tests be correlated within each class")] = False,
    cutoff: Annotated[Mapping[str, str], Assignments("cut-offs to report: 'crp=5,10'")] = _NONE,
    lower_limit: Annotated[
        Mapping[str, str], Assignments("a detection limit: 'crp=0.5'", advanced=True)
    ] = _NONE,
    upper_limit: Annotated[Mapping[str, str], Assignments("likewise", advanced=True)] = _NONE,
    panel: Annotated[
        bool, Flag("verified people were chosen by their status", advanced=True)
    ] = False,
    count: Annotated[str | None, Column("the number of people in each row", advanced=True)] = None,
    priors: Annotated[
        TableInput | None, TableFile("for the prevalence and the binary tests")
    ] = None,
    **options: Unpack[Sampling],
) -> Result:
    """Estimate ROC curves of continuous tests, with the status known for all, some or none."""
    source = read_table(table)
    rows, count = _rows(source, markers, tests, status, count)
    kept, names = source.take(rows), [source.name(name) for name in markers]
    falling = [marker_named(name, names, "--lower") for name in lower]
    cutoffs = per_marker(cutoff, names, "--cutoff")
    limits = {
        -1: per_marker(lower_limit, names, "--lower-limit"),
        1: per_marker(upper_limit, names, "--upper-limit"),
    }
    people = People(
        kept,
        [
            read_marker(
                kept,
                name,
                -1 if name in falling else 1,
                {side: given.get(name, []) for side, given in limits.items()},
                cutoffs.get(name, []),
            )
            for name in names
        ],
        [source.name(test) for test in tests],
        np.reshape([kept.flags(t, missing=True) for t in tests], (len(tests), len(kept))).T,
        read_status(kept, status, positive),
    )
    is_parametric, scale = _form(people, method, transform)
    if scale == "box-cox" and transform == "auto":
        people = with_zeros_censored(people)
    stated = dict(options.get("prior", {}))
    defaults = default_priors(people, scale) if is_parametric else {}
    shapes = chosen_priors(defaults, {n: stated.pop(n) for n in defaults if n in stated})
    beliefs = _beliefs(people.tests, stated_priors(priors, stated, source.names, people.tests))
    study = Study(people, beliefs, shapes, is_parametric, scale, correlated, panel)
    _check(study)

    notes = _assumptions(study)
    notes += [f"Each row stands for as many people as its {count} says."] if count else []
    specification = study.specification(options.get("chains", 4))
    fit = specification.fit(options)
    curves = [(Binormal if is_parametric else Binned)(study, fit, m) for m in range(len(names))]
    misfits = report.misfits(curves)
    cautions = [*report.cautions(study), *misfits[False]]
    tables = report.tables(study, fit, curves)
    everyone = pd.DataFrame({"row": rows + 1, **report.probabilities(study, fit)})
    tables["people"] = everyone.drop_duplicates("row", ignore_index=True)
    return Result(
        "The accuracy of continuous tests",
        [*report.findings(study, fit, curves), *cautions],
        tables,
        partial(report.sections, study, fit, curves, tables),
        fit=fit,
        specification=specification,
        notes=notes,
        doubts=misfits[True],
        cautioned=bool(cautions),
    )


def _form(people: People, method: str | None, transform: str) -> tuple[bool, str]:
    """Whether the classes are normal, and on what scale.

    A skewed class passes for two normal ones, so only verified people can show that none is.
    """
    if method == "nonparametric":
        return False, "none"
    if transform != "auto":
        return True, transform
    skews = [skewness(people, marker) for marker in people.markers]
    if can_transform(people):
        return True, "none" if people.is_known and max(skews) < _LIKELY_SKEW else "box-cox"
    is_skewed = any(  # what a detection limit leaves of a normal class is skewed too
        skew > _CERTAIN_SKEW and not marker.side.any()
        for skew, marker in zip(skews, people.markers, strict=True)
    )
    return bool(method) or not (people.is_known and is_skewed), "none"


def _rows(
    table: Table,
    markers: Sequence[str],
    tests: Sequence[str],
    status: str | None,
    count: str | None,
) -> tuple[np.ndarray, str | None]:
    """Each person's row, and the column that counted them."""
    if not 1 <= len(markers) <= _MOST_MARKERS or len(tests) > _MOST_TESTS:
        problem = f"name from 1 to {_MOST_MARKERS} markers, and at most {_MOST_TESTS} binary tests."
        raise ModelError("--markers", problem)
    used = distinct_columns(table, [*markers, *tests, status, count])
    if not count and "count" in table and table.name("count") not in used:
        count = "count"
    if not count and (likely := called_counts(table, used)):
        raise unclear_counts(table, likely)
    repeats = table.counts(count) if count else np.ones(len(table))
    if not 1 <= repeats.sum() <= _MOST_PEOPLE:
        problem = f"this takes from 1 to {_MOST_PEOPLE:,} people, not {repeats.sum():,.0f}."
        raise ModelError(table.origin, problem)
    return np.repeat(np.arange(len(table)), repeats.astype(int)), count


def _beliefs(tests: list[str], priors: Sequence[Sequence[StatedPrior]]) -> dict[str, Belief]:
    for prior in itertools.chain(*priors):
        if not tests and prior.quantity != "prevalence":
            advice = "Without --tests, give one for the prevalence, healthy_mean, shift or sigma."
            raise ModelError(prior.where, f"this model has no {prior.quantity}.", advice)
    nobody = Patterns(tests or [""], [], np.empty(0, np.intp), np.empty((0, 0)), np.empty(0))
    design = design_of(nobody, priors, (), None, label_rule=True)
    if design.prevalence[0].fixed in (0, 1):
        raise ModelError("the prior for the prevalence", "this leaves only one class.")
    beliefs = {"prevalence": design.prevalence[0]}
    for j in range(len(tests)):
        beliefs[f"sensitivity_{j + 1}"] = design.sensitivity[j]
        beliefs[f"specificity_{j + 1}"] = design.specificity[j]
    return beliefs


def _check(study: Study) -> None:
    people = study.people
    if study.is_correlated and not study.is_parametric and not people.is_known:
        problem = "correlated tests of any shape cannot be told from the classes themselves."
        raise ModelError("--correlated", problem, "Use --method parametric.")
    if study.is_correlated and len(people.markers) + len(people.tests) < 2:
        raise ModelError("--correlated", "this needs two or more tests.")
    if study.is_correlated and any(belief.fixed in (0, 1) for belief in study.beliefs.values()):
        problem = "a test whose accuracy is fixed at 0 or 1 cannot vary with the others."
        raise ModelError("--correlated", problem, "Give it a prior, such as '0.99 to 1'.")
    for marker in people.markers:
        if study.transform != "none" and min(marker.cutoffs, default=1) <= 0:
            raise ModelError("--cutoff", "with this transform, a cut-off must be above 0.")
    for test, results in zip(people.tests, people.results.T, strict=True):
        if np.isnan(results).all():
            raise ModelError("--tests", f"nobody has a result for {test}.", "Leave it out.")
    identification.check_classes(people, study.is_panel)
    identification.check_directions(people)
    if not study.is_parametric:
        identification.check_nonparametric(people, study.beliefs, study.is_panel)


def _assumptions(study: Study) -> list[str]:
    people, notes = study.people, []
    if study.transform == "box-cox":
        notes.append("The classes are normal after a Box-Cox transform, whose power is estimated.")
    if not study.is_parametric:
        notes.append("No shape is assumed for the classes.")
    for marker in people.markers:
        if beyond := np.count_nonzero(marker.side):
            notes.append(f"{marker.name} is taken to be beyond a limit in {beyond:,} people.")
        if missing := np.isnan(marker.values).sum():
            notes.append(f"{marker.name} is taken to be missing at random in {missing:,} people.")
    if not people.is_known and any(people.verified) and not study.is_panel:
        notes.append(
            "Who was verified is taken to depend only on these tests' results. If the verified are "
            "known cases or controls from elsewhere, add --panel."
        )
    if not people.is_known and not study.has_correlations and people.scores.shape[1] > 1:
        notes.append("Within each class, the tests are taken to be independent: see --correlated.")
    return notes
