"""The terms of a program on data other than its own."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence

import numpy as np

from lacewing.bugs.preparation import with_values
from lacewing.checks.observed import Observations
from lacewing.checks.pointwise import added_up, by_item
from lacewing.checks.replay import Replay, kernel_of, prepared
from lacewing.checks.terms import Terms, log_density_of, terms_of
from lacewing.data import Data
from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.model.program import Program
from lacewing.model.run import Run


def retranslated(program: Program, data: Data, text: str | None = None) -> Terms:
    """`data` already hold all that `--set` derives."""
    source = program.source if text is None else dataclasses.replace(program.source, text=text)
    dialect = program.translation.dialect or program.dialect
    return terms_of(Program(source, data, [], dialect, {}, program.seed, program.unrolled))  # type: ignore[arg-type]


def settled(program: Program) -> Data:
    """The data that the program read: as given, with what `--set` and missing sizes added."""
    data = program.translation.data
    arrays = {n: v for n, v in data.arrays.items() if data.origins.get(n) != "the data block"}
    return dataclasses.replace(data, arrays=arrays, notes=[])


def without_outcomes(program: Program, outcomes: Sequence[str]) -> Terms:
    """So that a BUGS outcome which others depend on, as in a time series, is drawn jointly."""
    terms, data = terms_of(program), settled(program)
    if terms.graph.declares_unknowns or any(draw.given is None for draw in terms.observed):
        return terms
    blank = {n: np.full_like(data.arrays[n], np.nan) for n in outcomes if n in data.arrays}
    with contextlib.suppress(ModelError):  # as where totals are worked out from the outcome
        return retranslated(program, with_values(data, blank, "the data"))
    return terms


def verify_rows_are_apart(run: Run, new: Data, text: str) -> None:
    """Changes a few rows of the fitted data. If that changes every other row's likelihood, the
    program centres or scales by its data, in a way that new data would silently alter."""
    terms, old = terms_of(run.program), settled(run.program)
    if not terms.are_known:
        return
    changed = [
        name
        for name, values in old.arrays.items()
        if values.ndim and len(values) > 2 and not np.array_equal(values, new.arrays.get(name))  # type: ignore[arg-type]
    ]
    given = {name: old.arrays[name] for name in changed if name in new.arrays}
    probes = [_last_row_changed(old, changed), *(_flipped(given, side) for side in (1, -1))]
    before = None
    for probe in filter(None, probes):
        try:
            other = retranslated(run.program, with_values(old, probe, "the data"), text)
            before = _terms_at_a_draw(run, terms) if before is None else before
            after = _terms_at_a_draw(run, other)
        except ModelError:
            continue
        if before.shape == after.shape and np.mean(~np.isclose(before, after, 1e-9, 1e-9)) > 0.9:
            raise ModelError(
                None,
                "Each row's likelihood depends on the other rows, as when the program centres or "
                "scales its covariates, so new data would change what the coefficients mean.",
                "Give the centres and scales as data (--set 'centre=mean(x)'), and fit again.",
            )


def _last_row_changed(old: Data, changed: list[str]) -> dict[str, Values]:
    lengths = {len(old.arrays[name]) for name in changed}
    probe = {n: v.copy() for n, v in old.arrays.items() if v.ndim and len(v) in lengths}
    for length in lengths:
        own = [values for values in probe.values() if len(values) == length]
        unlike = sum((v != v[-1]).reshape(length, -1).any(axis=1).astype(int) for v in own)
        for values in own:
            values[-1] = values[np.argmax(unlike)]
    return probe


def _flipped(arrays: dict[str, Values], side: int) -> dict[str, Values]:
    """Each column with its values at one end moved to the other, which shows a use of its range.

    Most rows stay as they are, so a column that is mostly at that end is left alone.
    """
    probe: dict[str, Values] = {}
    touched: dict[int, Values] = {}
    for name, values in arrays.items():
        columns = side * values.reshape(len(values), -1)
        for column in columns.T:
            at_end = column == np.fmax.reduce(column)
            if (rows := at_end | touched.get(len(column), False)).mean() <= 0.5:
                column[at_end], touched[len(column)] = np.fmin.reduce(column), rows
                probe[name] = side * columns.reshape(values.shape)
    return probe


def _terms_at_a_draw(run: Run, terms: Terms) -> Values:
    fitted = run.outputs.graph.variables
    if any(
        n not in terms.graph.variables or terms.graph.variables[n].shape != v.shape
        for n, v in fitted.items()
    ):
        raise ModelError(None, "The changed row changes the unknowns.")
    seen = Observations.of(terms.verified())
    parts = [(d.plate, log_density_of(d), seen.number_of(d)) for d in terms.observed]
    steps, edges = by_item(parts, len(seen))
    kernel = kernel_of(terms.graph, prepared(terms.graph, steps), int(edges[-1]))
    inputs = Replay.by_name(run, terms.graph).values(kernel.elements, 0, 1)
    return np.asarray(added_up(kernel(inputs), edges)[0, 0])
