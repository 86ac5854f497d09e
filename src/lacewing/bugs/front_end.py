"""Chooses the dialect, runs the data block and builds the model's graph."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lacewing.bugs.builder import Builder
from lacewing.bugs.constants import run_once
from lacewing.bugs.dialects import (
    RANGE_DIFFERENCE,
    DialectNeeded,
    call_only_in,
    first_difference,
    same_model,
)
from lacewing.bugs.parser import dialect_of_text, parse_program
from lacewing.bugs.preparation import (
    apply_setting,
    labels_of,
    unobserved_namesakes,
    with_columns_in_any_case,
    with_missing_sizes,
    with_values,
)
from lacewing.bugs.syntax import Dialect, Program
from lacewing.bugs.tree import names_of
from lacewing.data import Data, translation
from lacewing.errors import ModelError, Source
from lacewing.ir.knots import CycleError
from lacewing.native.batches import stream_number

if TYPE_CHECKING:
    from lacewing.data.outline import Outline

_DIALECTS: tuple[Dialect, ...] = ("bugs", "jags")


@dataclass(frozen=True)
class Translation(translation.Translation):
    program: Program

    def outline(self) -> Outline:
        from lacewing.bugs.outline import outline_of

        return outline_of(self)


def translate(
    source: Source,
    data: Data,
    settings: Sequence[str] = (),
    dialect: Dialect | None = None,
    seed: int = 0,
) -> Translation:
    for setting in settings:
        data = apply_setting(data, setting)
    readings = {each: parse_program(source, each) for each in _DIALECTS}
    dialect = dialect or dialect_of_text(source)
    if dialect is None and call_only_in("bugs", readings["bugs"]):
        dialect = "bugs"
    if (dialect := dialect or data.dialect) is not None:
        return _in_dialect(readings, data, dialect, seed)
    if place := first_difference(*readings.values()):
        doubt = DialectNeeded(place, RANGE_DIFFERENCE)
    else:
        try:
            return _translate(readings["bugs"], data, None, seed)
        except DialectNeeded as error:
            doubt = error
    return _only_meaning(readings, doubt, data, seed)


def _in_dialect(
    readings: dict[Dialect, Program], data: Data, dialect: Dialect, seed: int
) -> Translation:
    try:
        return _translate(readings[dialect], data, dialect, seed)
    except ModelError as error:
        if (place := first_difference(*readings.values())) is None:
            raise
        others = {each: program for each, program in readings.items() if each != dialect}
        if not _attempts(others, data, seed)[0]:
            raise
        advice = (
            f"This program is read as {dialect.upper()}. {RANGE_DIFFERENCE}: "
            f"put brackets in {place.text} on line {place.line}."
        )
        raise ModelError(error.where, error.problem, advice) from None


def _attempts(
    readings: dict[Dialect, Program], data: Data, seed: int
) -> tuple[list[Translation], list[ModelError]]:
    valid, errors = [], []
    for dialect, program in readings.items():
        try:
            valid.append(_translate(program, data, dialect, seed))
        except ModelError as error:
            errors.append(error)
    return valid, errors


def _only_meaning(
    readings: dict[Dialect, Program], doubt: DialectNeeded, data: Data, seed: int
) -> Translation:
    valid, errors = _attempts(readings, data, seed)
    if not valid:
        raise errors[0]
    if len(valid) == 1 or same_model(valid[0].graph, valid[1].graph):
        return valid[0]
    if (call := call_only_in("jags", readings["jags"])) is None:
        raise doubt
    as_jags = valid[1]
    as_jags.data.notes.append(
        f"The program is read as JAGS, because BUGS has no {call.function} (line {call.span.line})."
    )
    return as_jags


def _translate(program: Program, data: Data, dialect: Dialect | None, seed: int) -> Translation:
    data = with_missing_sizes(program, with_columns_in_any_case(program, data))
    block, simulates = None, False
    if program.data:
        block = Builder(program.data, program.declarations, data, dialect)
        data, simulates = _run_data_block(block, data, seed)
    builder = Builder(program.model, program.declarations, data, dialect, block)
    graph = builder.build()
    notes = [*data.notes, *builder.notes, *unobserved_namesakes(program, data, graph)]
    data = dataclasses.replace(data, notes=notes)
    labels = labels_of(program, data)
    return Translation(graph, data, "bugs", dialect, labels, names_of(program), simulates, program)


def _run_data_block(block: Builder, data: Data, seed: int) -> tuple[Data, bool]:
    """The data with all that the block defines, and whether any of that was drawn at random."""
    graph = block.build()
    priors = [draw for draw in graph.draws if draw.given is None]
    for prior in priors:
        if not prior.distribution.normalised:
            raise ModelError(prior.span, "a data block cannot draw from this distribution.")
    steps = [*graph.definitions, *[prior.simulated() for prior in priors]]
    try:
        run_once(steps, graph, stream_number(seed))
    except CycleError as cycle:
        raise graph.cycle_error(cycle) from None
    block.mistakes.verify_numbers()
    values = {
        name: graph.memory.values(graph.variables[name].elements)
        for name in block.variables.defining
        if name in graph.variables
    }
    return with_values(data, values, "the data block"), bool(priors)
