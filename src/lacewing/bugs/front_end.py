"""Chooses the dialect, runs the data block and builds the model's graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lacewing.bugs.builder import build_graph
from lacewing.bugs.calls import DialectNeeded
from lacewing.bugs.constants import run_once
from lacewing.bugs.parser import dialect_of_text, parse_program
from lacewing.bugs.preparation import apply_setting, labels_of, with_missing_sizes, with_values
from lacewing.bugs.syntax import Call, Dialect, Expression, Name, Program
from lacewing.bugs.tree import parts_of, relations
from lacewing.data import Data
from lacewing.distributions.graph import Graph
from lacewing.errors import ModelError, Source, Span
from lacewing.ir.schedule import CycleError
from lacewing.native.batches import stream_number

_ONLY_IN_BUGS = {
    "dflat",
    "dloglik",
    "car.normal",
    "car.l1",
    "car.proper",
    "mv.car",
    "cut",
    "ranked",
}


@dataclass(frozen=True)
class Translation:
    graph: Graph
    data: Data  # with everything that was derived from them
    dialect: Dialect | None  # None where it makes no difference
    labels: dict[str, dict[int, list[str]]]
    used: set[str]  # the names that the program mentions
    simulates_data: bool  # so that the graph depends on the seed
    program: Program


def translate(
    source: Source,
    data: Data,
    settings: Sequence[str] = (),
    dialect: Dialect | None = None,
    seed: int = 0,
) -> Translation:
    for setting in settings:
        data = apply_setting(data, setting)
    dialect = dialect or dialect_of_text(source)
    program = parse_program(source, dialect or "bugs")
    if dialect is None and any(call.function in _ONLY_IN_BUGS for call in _calls(program)):
        dialect = "bugs"
    dialect = dialect or data.dialect
    if dialect is not None:
        return _translate(parse_program(source, dialect), data, dialect, seed)
    as_jags = parse_program(source, "jags")
    if (place := _first_difference(program, as_jags)) is None:
        return _translate(program, data, None, seed)
    return _only_valid_reading({"bugs": program, "jags": as_jags}, place, data, seed)


def _parts(program: Program) -> list[Expression]:
    every = relations([*program.data, *program.model])
    return list(parts_of(part for r in every for part in (r.target, *r.placing, *r.right)))


def _calls(program: Program) -> list[Call]:
    return [part for part in _parts(program) if isinstance(part, Call)]


def _names(program: Program) -> set[str]:
    sizes = [size for declared in program.declarations for size in declared.subscripts if size]
    return {part.name for part in [*_parts(program), *parts_of(sizes)] if isinstance(part, Name)}


def _first_difference(as_bugs: Program, as_jags: Program) -> Span | None:
    pairs = zip(_calls(as_bugs), _calls(as_jags), strict=True)
    return next((a.span for a, b in pairs if a.function != b.function), None)


def _only_valid_reading(
    readings: dict[Dialect, Program], place: Span, data: Data, seed: int
) -> Translation:
    valid, errors = [], []
    for dialect, program in readings.items():
        try:
            valid.append(_translate(program, data, dialect, seed))
        except ModelError as error:
            errors.append(error)
    if not valid:
        raise errors[0]
    if len(valid) > 1:
        raise DialectNeeded(place, "BUGS reads a:b+c as a:(b+c), but JAGS reads it as (a:b)+c")
    return valid[0]


def _translate(program: Program, data: Data, dialect: Dialect | None, seed: int) -> Translation:
    data = with_missing_sizes(program, data)
    priors = []
    if program.data:
        made = build_graph(program.data, program.declarations, data, dialect)
        priors = [draw for draw in made.draws if draw.given is None]
        for prior in priors:
            if not prior.distribution.normalised:
                raise ModelError(prior.span, "a data block cannot draw from this distribution.")
        try:
            run_once(
                [*made.definitions, *[p.simulated() for p in priors]], made, stream_number(seed)
            )
        except CycleError as cycle:
            raise made.cycle_error(cycle) from None
        defined = dict.fromkeys(relation.target.name for relation in relations(program.data))
        values = {
            name: made.memory.values(made.variables[name].elements)
            for name in defined
            if name in made.variables
        }
        data = with_values(data, values, "the data block")
    graph = build_graph(program.model, program.declarations, data, dialect)
    return Translation(
        graph, data, dialect, labels_of(program, data), _names(program), bool(priors), program
    )
