"""`lacewing strata`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Unpack

import numpy as np

from lacewing.analyses.beta_statements import FLAT
from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Column, Columns, TableFile
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.prevalence.design import Design, design_of, stated_priors
from lacewing.analyses.prevalence.identification import identification_of
from lacewing.analyses.prevalence.patterns import read_patterns
from lacewing.analyses.priors import chosen_priors
from lacewing.analyses.result import Result
from lacewing.analyses.strata import report
from lacewing.analyses.strata.model import PRIORS, specify
from lacewing.data import Table, read_table
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats


@analysis
def strata(
    table: Annotated[TableInput, TableFile("a row for each person or pattern, in each stratum")],
    *,
    tests: Annotated[Sequence[str], Columns("the binary tests")],
    stratum: Annotated[str, Column("the groups between which accuracy varies")] = "stratum",
    count: Annotated[str | None, Column("the number of people in each row")] = None,
    expected: Annotated[str | None, Column("the cases expected in the whole stratum")] = None,
    verified: Annotated[str | None, Column("the true status, empty where it is not known")] = None,
    priors: Annotated[TableInput | None, TableFile("for pooled accuracy and prevalences")] = None,
    **options: Unpack[Sampling],
) -> Result:
    """Estimate accuracy that varies between strata, and the true cases in each."""
    rows = read_table(table)
    notes = list(rows.notes)
    try:
        patterns = read_patterns(rows, tests, count, stratum, verified, notes)
    except ModelError as error:
        where = "--stratum" if error.where == "--population" else error.where
        advice = error.advice.replace("--population", "--stratum")
        raise ModelError(where, error.problem, advice) from None
    if len(patterns.populations) < 2:
        raise ModelError("--stratum", "there is only one stratum.", "Use lacewing prevalence.")
    stated = dict(options.get("prior", {}))
    spread = chosen_priors(PRIORS, {n: stated.pop(n) for n in PRIORS if n in stated})
    beliefs = stated_priors(priors, stated, rows.names, patterns.tests)
    design = design_of(patterns, beliefs, (), None, label_rule=True)
    _refuse_impossible(design)
    expectations = None if expected is None else _expected(rows, expected, stratum)
    specification = specify(design, spread, expectations, options.get("chains", 4))
    fit = specification.fit(options)
    tables = report.tables(design, fit, expectations)
    return Result(
        "Accuracy that varies between strata",
        [*report.findings(design, fit), *_identification(design)],
        tables,
        partial(report.sections, design, fit, tables, spread),
        fit=fit,
        specification=specification,
        notes=[
            *notes,
            "Given a person's status and stratum, the tests are taken to be independent.",
        ],
    )


def _refuse_impossible(design: Design) -> None:
    if any(belief.fixed is not None for belief in design.prevalence):
        raise ModelError("the priors", "a stratum's prevalence cannot be fixed.", "Give a range.")
    patterns = design.patterns
    ruled_out = []
    for beliefs, sign in ((design.sensitivity, 1), (design.specificity, -1)):
        certain = [{1.0: sign, 0.0: -sign}.get(each.mean, 0) for each in beliefs]
        ruled_out.append((patterns.signs * [*certain, sign] < 0).any(axis=1))
    if (is_impossible := ruled_out[0] & ruled_out[1] & (patterns.count > 0)).any():
        row = int(is_impossible.argmax())
        raise ModelError(
            "the priors",
            f"the accuracies that are fixed rule out the results {patterns.spelled()[row]}, which "
            f"were seen in {patterns.populations[patterns.population[row]]}.",
            "Give a range, such as '0.99 to 1', in place of a fixed value.",
        )


def _expected(table: Table, column: str, stratum: str) -> Floats:
    """Written once in each stratum, or repeated on its rows."""
    values, (codes, names) = table.numbers(column, missing=True, lower=0), table.levels(stratum)
    found = np.full(len(names), np.nan)
    np.fmax.at(found, codes, values)
    for is_wrong, problem in [
        (~(found[codes] > 0), "needs an expected count above 0"),
        (values < found[codes], "has several different expected counts"),
    ]:
        if is_wrong.any():
            row = int(is_wrong.argmax())
            advice = "Give the whole stratum's expected cases, on one of its rows or on all."
            raise table.error(row, column, f"{names[codes[row]]} {problem}.", advice)
    return found


def _identification(design: Design) -> list[str]:
    """Each stratum has its own accuracy, so the design must identify it in one stratum alone."""
    together = replace(design.patterns, populations=[], population=0 * design.patterns.population)
    alone = identification_of(replace(design, patterns=together.collapsed(), prevalence=[FLAT]))
    if not alone.deficit:
        return []
    return [
        f"One stratum's results cannot determine its prevalence and accuracy: {alone.deficit} more "
        f"{'fact is' if alone.deficit == 1 else 'facts are'} needed. They come from the priors and "
        "from the likeness of the strata, so more people would not shrink the intervals to zero."
        + " State what is known with --prior or --priors."
        * bool(alone.lacking)
    ]
