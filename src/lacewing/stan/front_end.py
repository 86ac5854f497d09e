"""Traces a program's blocks in turn, and hands over the graph."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Sequence

import numpy as np

from lacewing.data import Data
from lacewing.data.translation import Translation
from lacewing.distributions.graph import Graph, Variable
from lacewing.errors import Source
from lacewing.ir.expr import Axis, table
from lacewing.ir.ops import Values
from lacewing.ir.plates import Memory, Step
from lacewing.ir.statements import OUTPUT
from lacewing.native.batches import Batch, stream_number
from lacewing.stan import solvers, syntax  # noqa: F401 (importing solvers registers them)
from lacewing.stan.control import sequence
from lacewing.stan.declarations import Declared
from lacewing.stan.expressions import Expressions
from lacewing.stan.inputs import missing_size, read_variable
from lacewing.stan.parser import parse_program
from lacewing.stan.recorder import Recorder
from lacewing.stan.scopes import Scope
from lacewing.stan.statements import Statements
from lacewing.stan.tracer import Tracer
from lacewing.stan.user_functions import UserFunctions
from lacewing.stan.values import (
    Value,
    as_scalar,
    each_member,
    elements_of,
    is_unknown,
    shape_of,
    unknowns,
)

_STACK_FRAMES = 30_000  # a program's own recursion runs on Python's stack


def translate(source: Source, data: Data, seed: int, unrolled: int) -> Translation:
    """`unrolled` is how often to trace a loop that an unknown ends."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_FRAMES))
    program = parse_program(source)
    data = dataclasses.replace(data, arrays=dict(data.arrays), notes=list(data.notes))
    run = _Run(program, data, unrolled)
    run.read_data()
    draws_data = run.transform_data(seed)
    graph = run.trace_model()
    data.notes += run.tracer.printed
    used = {declaration.name for declaration in program.data}
    return Translation(graph, data, "stan", None, _labels(program, data), used, draws_data)


class _Run:
    def __init__(self, program: syntax.Program, data: Data, unrolled: int) -> None:
        self.program, self.data = program, data
        self.tracer = Tracer(Graph(Memory(), {}), unrolled)
        self.scope = Scope("data")
        self.expressions = Expressions(
            self.tracer, self.scope, UserFunctions(program.functions, self.tracer)
        )
        self.frame: list[Value] = []

    def _declare(self, node: syntax.Declaration, value: Value) -> None:
        self.scope.declare(node.span, node.name, Declared(self.expressions, node).type)
        self.frame += [_frozen(value), None]

    def read_data(self) -> None:
        for node in self.program.data:
            declared = Declared(self.expressions, node)
            if node.name not in self.data.arrays and str(declared.type) == "int":
                if (size := missing_size(node.name, self.program.data, self.data)) is not None:
                    self.data.arrays[node.name] = size
            self._declare(node, read_variable(declared, self.frame, self.data))

    def _block(self, name: str, body: Sequence[syntax.Statement]) -> list[tuple[Declared, int]]:
        """Trace a block, and return its own variables with their slots."""
        self.scope.block = self.tracer.block = name
        statements, steps, own = Statements(self.expressions), [], []
        for node in body:
            if isinstance(node, syntax.Declaration):
                own.append((Declared(self.expressions, node), self.scope.slots))
                steps.append(statements.declaration(node, own[-1][0]))
            else:
                steps.append(statements.step(node))
        self.frame += [None] * (self.scope.slots - len(self.frame))
        sequence(steps)(self.frame)
        self.tracer.mask, self.tracer.exits[:] = None, []
        return own

    def _verify(self, own: list[tuple[Declared, int]]) -> None:
        for declared, slot in own:
            for part, value in declared.plain(_frozen(self.frame[slot])):
                part.verify(self.frame, value)

    def transform_data(self, seed: int) -> bool:
        """What only native code can do is done at the end. Returns whether there was any."""
        own = self._block("transformed data", self.program.transformed_data)
        pending = [(declared, slot) for declared, slot in own if is_unknown(self.frame[slot])]
        recorder = self.tracer.recorder
        if pending or recorder.graph.alarms:
            parts = [
                np.ravel(value)
                for declared, slot in pending
                for _, value in declared.plain(self.frame[slot])
            ]
            values = iter(
                np.split(
                    _run_now(recorder, np.concatenate([[], *parts]), seed),
                    np.cumsum([len(part) for part in parts]),
                )
            )

            def settled(declared: Declared, old: Value) -> Value:
                if declared.members:
                    return list(map(settled, declared.members, old))
                new = next(values).reshape(shape_of(old))
                return new if new.ndim else as_scalar(float(new), declared.type.base == "int")

            for declared, slot in pending:
                self.frame[slot] = settled(declared, self.frame[slot])
        self.tracer.recorder = Recorder(Graph(Memory(), {}, declares_unknowns=True))
        self._verify(own)
        return bool(pending)

    def trace_model(self) -> Graph:
        program, recorder = self.program, self.tracer.recorder
        self.scope.block = self.tracer.block = "parameters"
        for node in program.parameters:
            self._declare(node, Declared(self.expressions, node).parameter(self.frame))
        self._publish(self._block("transformed parameters", program.transformed_parameters))
        with self.scope.nested():
            self._block("model", program.model)
        self._publish(self._block("generated quantities", program.generated_quantities))
        recorder.finish()
        return recorder.graph

    def _publish(self, own: list[tuple[Declared, int]]) -> None:
        """Give each variable of a block elements of its own. Those never assigned stay undefined."""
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
                step = Step(
                    axes,
                    recorder.expression(filled, axes),
                    table(variable.elements, axes),
                    span=part.span,
                )
                recorder.graph.definitions += filter(None, [step.take(table(sources >= 0, axes))])


def _frozen(value: Value) -> Value:
    """Nothing can change it any more, so instances need not copy it."""
    each_member(lambda part: isinstance(part, np.ndarray) and part.setflags(write=False), value)
    return value


def _run_now(recorder: Recorder, values: Values, seed: int) -> Values:
    graph = recorder.graph
    alarms = unknowns(np.array([alarm.element for alarm in graph.alarms], np.int64))
    axis = Axis(len(values) + len(alarms))
    output = Step(
        (axis,), recorder.expression(np.append(values, alarms), [axis]), axis.index, OUTPUT
    )
    recorder.finish()
    batch = Batch([*graph.definitions, output], graph.memory, axis.size)
    frame = batch.module.frame()
    found = batch.run(frame, np.empty((1, 0)), stream_number(seed))[0]
    frame.raise_fault()
    graph.raise_alarms(found[len(values) :])
    return np.asarray(found[: len(values)])


def _labels(program: syntax.Program, data: Data) -> dict[str, dict[int, list[str]]]:
    """For each variable, the level names of the columns that subscript its dimensions."""
    labels: dict[str, dict[int, list[str]]] = {}
    pending: list[object] = [program.transformed_parameters, program.model] if data.labels else []
    while pending:
        node = pending.pop()
        if isinstance(node, tuple | syntax.Node):
            pending += node if isinstance(node, tuple) else vars(node).values()
        if isinstance(node, syntax.Index) and isinstance(node.base, syntax.Name):
            for dimension, subscript in enumerate(node.subscripts):
                column = subscript.base if isinstance(subscript, syntax.Index) else subscript
                if isinstance(column, syntax.Name) and column.name in data.labels:
                    labels.setdefault(node.base.name, {})[dimension] = data.labels[column.name]
    return labels
