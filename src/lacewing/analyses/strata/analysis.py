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
from lacewing.analyses.prevalence.identification import (
    Identification,
    identification_of,
    refuse_impossible,
)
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
    notes: list[str] = []
    patterns = read_patterns(rows, tests, count, stratum, verified, notes, "--stratum")
    if len(patterns.populations) < 2:
        raise ModelError("--stratum", "there is only one stratum.", "Use lacewing prevalence.")
    stated = dict(options.get("prior", {}))
    spread = chosen_priors(PRIORS, {n: stated.pop(n) for n in PRIORS if n in stated})
    beliefs = stated_priors(priors, stated, rows.names, patterns.tests)
    design = design_of(patterns, beliefs, (), None, label_rule=True)
    if any(belief.fixed is not None for belief in design.prevalence):
        raise ModelError("the priors", "a stratum's prevalence cannot be fixed.", "Give a range.")
    refuse_impossible(design)
    expectations = None if expected is None else _expected(rows, expected, stratum)
    specification = specify(design, spread, expectations, options.get("chains", 4))
    fit = specification.fit(options)
    tables = report.tables(design, fit, expectations)
    alone = _identification(design)
    return Result(
        "Accuracy that varies between strata",
        [*report.findings(design, fit), *_undetermined(alone)],
        tables,
        partial(report.sections, design, fit, tables, spread),
        fit=fit,
        specification=specification,
        cautioned=bool(alone.lacking),
        notes=[
            *notes,
            "Given a person's status and stratum, the tests are taken to be independent.",
        ],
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


def _identification(design: Design) -> Identification:
    """Each stratum has its own accuracy, so the design must identify it in one stratum alone."""
    together = replace(design.patterns, populations=[], population=0 * design.patterns.population)
    return identification_of(replace(design, patterns=together.collapsed(), prevalence=[FLAT]))


def _undetermined(alone: Identification) -> list[str]:
    if not alone.deficit:
        return []
    return [
        f"One stratum's results cannot determine its prevalence and accuracy: {alone.deficit} more "
        f"{'fact is' if alone.deficit == 1 else 'facts are'} needed. They come from the priors and "
        "from the likeness of the strata, so more people would not shrink the intervals to zero."
        + " State what is known with --prior or --priors."
        * bool(alone.lacking)
    ]
