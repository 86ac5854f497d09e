"""Traces a program's blocks in turn, and hands over the graph."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lacewing.data import Data, translation
from lacewing.distributions.graph import Graph, Variable
from lacewing.errors import ModelError, Source
from lacewing.ir.expr import Axis, table
from lacewing.ir.limits import within_limits
from lacewing.ir.plates import Memory, Step
from lacewing.stan import solvers, syntax  # noqa: F401 (importing solvers registers them)
from lacewing.stan.declarations import Declared
from lacewing.stan.expressions import Expressions
from lacewing.stan.inputs import first_gap, missing_size, read_variable, with_columns_in_any_case
from lacewing.stan.parameters import listing, parameter
from lacewing.stan.parser import parse_program
from lacewing.stan.recorder import Recorder
from lacewing.stan.scopes import Scope
from lacewing.stan.settling import Settler
from lacewing.stan.statements import Statements
from lacewing.stan.tracer import Tracer
from lacewing.stan.types import INT
from lacewing.stan.user_functions import UserFunctions
from lacewing.stan.values import (
    Value,
    as_scalar,
    elements_of,
    is_unknown,
)

if TYPE_CHECKING:
    from lacewing.data.outline import Outline

_STACK_FRAMES = 30_000  # a program's own recursion runs on Python's stack

_Own = list[tuple[Declared, int]]


@dataclasses.dataclass(frozen=True)
class Translation(translation.Translation):
    program: syntax.Program

    def outline(self) -> Outline:
        from lacewing.stan.outline import Outliner

        return Outliner(self.program, self.graph, self.data).outline()


def translate(source: Source, data: Data, seed: int, unrolled: int) -> Translation:
    """`unrolled` is how often to trace a loop that an unknown ends."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_FRAMES))
    program = parse_program(source)
    data = with_columns_in_any_case(program, data)
    data = dataclasses.replace(data, arrays=dict(data.arrays), notes=list(data.notes))
    run = Tracing(program, data, unrolled)
    run.read_data()
    draws_data = run.transform_data(seed)
    graph = run.trace_model()
    gap = first_gap(program, data)
    graph.data_behind = lambda span, element: gap
    data.notes += run.tracer.printed
    used = {name for name in data.arrays if name.partition(".")[0] in run.data_names}
    return Translation(graph, data, "stan", None, _labels(program, data), used, draws_data, program)


class Tracing:
    """Each step is taken once, in the order of `translate`."""

    def __init__(self, program: syntax.Program, data: Data, unrolled: int) -> None:
        self.program, self.data = program, data
        self.data_names = {declaration.name for declaration in program.data}
        self.tracer = Tracer(Graph(Memory(), {}), unrolled)
        self.tracer.longest_while += 4 * sum(array.size for array in data.arrays.values())
        self.scope = Scope("data")
        functions = UserFunctions(program.functions, self.tracer)
        self.expressions = Expressions(self.tracer, self.scope, functions)
        self.frame: list[Value] = []

    def _declare(self, declared: Declared, value: Value) -> None:
        self.scope.declare(declared.span, declared.name, declared.type)
        self.frame += [_frozen(value), None]

    def read_data(self) -> None:
        wanted = [node.name for node in self.program.data]
        data = self.data
        for node in self.program.data:
            with within_limits(node.span):
                declared = Declared(self.expressions, node)
                is_absent = declared.type == INT and node.name not in {*data.arrays, *data.text}
                if is_absent and (size := missing_size(node.name, self.program, data)) is not None:
                    data.arrays[node.name] = size
                self._declare(declared, read_variable(declared, self.frame, data, wanted))

    def _block(self, name: str, body: Sequence[syntax.Statement]) -> _Own:
        """Trace a block, and return its own variables with their slots."""
        self.scope.block = self.tracer.block = name
        statements, steps, own = Statements(self.expressions), [], []
        for node in body:
            with within_limits(node.span):
                if isinstance(node, syntax.Declaration):
                    own.append((Declared(self.expressions, node), self.scope.slots))
                    steps.append(statements.declaration(node, own[-1][0]))
                else:
                    steps.append(statements.step(node))
        self.frame += [None] * (self.scope.slots - len(self.frame))
        for node, step in zip(body, steps, strict=True):
            with within_limits(node.span):
                if step(self.frame):
                    raise ModelError(node.span, "the program stops here, whichever way it goes.")
        return own

    def _verify(self, own: _Own) -> None:
        for declared, slot in own:
            for part, value in declared.plain(_frozen(self.frame[slot])):
                part.verify(self.frame, value)

    def transform_data(self, seed: int) -> bool:
        """What only native code can do is done at the end. Returns whether there was any."""
        tracer, frame = self.tracer, self.frame
        unsettled, tracer.settle = tracer.settle, (native := Settler(tracer, seed)).size
        own = self._block("transformed data", self.program.transformed_data)
        tracer.settle = unsettled
        pending = [(declared, slot) for declared, slot in own if is_unknown(frame[slot])]
        if pending or tracer.recorder.graph.alarms:
            values = native.values([frame[slot] for _, slot in pending])
            for (declared, slot), value in zip(pending, values, strict=True):
                frame[slot] = _typed(declared, value)
        tracer.recorder = Recorder(Graph(Memory(), {}, declares_unknowns=True))
        self._verify(own)
        return native.has_run

    def trace_model(self) -> Graph:
        program, recorder = self.program, self.tracer.recorder
        self.scope.block = self.tracer.block = "parameters"
        order = [np.empty(0, np.int64)]
        for node in program.parameters:
            with within_limits(node.span):
                declared = Declared(self.expressions, node)
                self._declare(declared, parameter(declared, self.frame))
            if declared.sized.kind == declared.type.base:
                self.scope.unconstrained.add(node.name)
            order.append(listing(declared, self.frame, recorder.graph))
        recorder.graph.listing = np.concatenate(order)
        self._publish(self._block("transformed parameters", program.transformed_parameters))
        with self.scope.nested():
            self._block("model", program.model)
        self._publish(self._block("generated quantities", program.generated_quantities))
        recorder.finish()
        return recorder.graph

    def _publish(self, own: _Own) -> None:
        """Give each variable of a block its own elements. Those never assigned stay undefined."""
        self._verify(own)
        recorder = self.tracer.recorder
        for declared, slot in own:
            for part, value in declared.plain(self.frame[slot]):
                values = np.array(value, float)
                if not values.size:
                    continue
                variable = Variable(part.name, values.shape, recorder.memory.reserve(values.size))
                recorder.graph.variables[part.name] = variable
                is_number = ~np.isnan(values)
                recorder.memory.fix(variable.elements[is_number], values[is_number])
                axes, sources = tuple(map(Axis, values.shape)), elements_of(values)
                filled = np.where(sources >= 0, values, values.flat[np.argmax(sources)])
                target = table(variable.elements, axes)
                step = Step(axes, recorder.expression(filled, axes), target, span=part.span)
                recorder.graph.definitions += filter(None, [step.take(table(sources >= 0, axes))])


def _frozen(value: Value) -> Value:
    """Nothing can change it any more, so instances need not copy it."""
    if isinstance(value, np.ndarray):
        value.setflags(write=False)
    for member in value if isinstance(value, list) else ():
        _frozen(member)
    return value


def _typed(declared: Declared, value: Value) -> Value:
    if declared.members:
        return list(map(_typed, declared.members, value))
    return value if value.ndim else as_scalar(float(value), declared.type.base == "int")


def _labels(program: syntax.Program, data: Data) -> dict[str, dict[int, list[str]]]:
    """For each variable, the level names of the columns that subscript its dimensions."""
    labels: dict[str, dict[int, list[str]]] = {}
    blocks = program.transformed_parameters, program.model, program.generated_quantities
    for node in syntax.walk(blocks if data.labels else ()):
        if isinstance(node, syntax.Index) and isinstance(node.base, syntax.Name):
            for dimension, subscript in enumerate(node.subscripts):
                column = subscript.base if isinstance(subscript, syntax.Index) else subscript
                if isinstance(column, syntax.Name) and column.name in data.labels:
                    labels.setdefault(node.base.name, {})[dimension] = data.labels[column.name]
    return labels
