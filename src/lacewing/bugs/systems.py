"""Gathers the definitions that depend on states or time into a system that a solver can call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from lacewing.distributions.graph import Graph
from lacewing.errors import ModelError, Span
from lacewing.ir.equations import System, joined
from lacewing.ir.expr import Expr, lift, real, table
from lacewing.ir.forms import matrix, rebuild, replace, substitute, walk
from lacewing.ir.functions import equal, integer, where
from lacewing.ir.hoist import WORTH_SAVING, cost_of, unrolled
from lacewing.ir.ops import Op, Type, Values
from lacewing.ir.plates import Memory, Step, is_node, lookup, reads, row_numbers
from lacewing.ir.schedule import Dependencies
from lacewing.ir.statements import INPUT, OUTPUT
from lacewing.ir.tensor import Ragged, Tensor

_FORMS = (Op.REDUCE, Op.PICK, Op.GATHER, Op.ELEMENT, Op.SEARCH)


class Moving:
    """The elements that have a value only during a solve. Their definitions leave the graph."""

    def __init__(self, graph: Graph, sources: Values) -> None:
        self.graph = graph
        dependencies = Dependencies(graph.definitions, graph.memory.size)
        for _, knot in dependencies.groups:
            if knot:
                knot.levels()
        self._marked = np.zeros(graph.memory.size + 1, bool)  # the last stands for newer elements
        self._marked[sources] = True
        masks = dependencies.downstream(self._marked)
        self._steps = [part for step, mask in masks.items() if (part := step.take(mask))]
        kept = [step.take(~masks[step]) for step in graph.definitions]
        graph.definitions = [step for step in kept if step]
        self._owner, self._row = np.full((2, len(self._marked)), -1)
        for number, step in enumerate(self._steps):
            assert step.target is not None
            elements = step.target.over(step.plate)
            self._owner[elements] = number
            self._row[elements] = row_numbers(step.plate).over(step.plate)

    def holds(self, elements: Values) -> Values:
        return np.asarray(self._marked.take(elements, mode="clip"))

    def read_by(self, roots: Sequence[Expr]) -> int | None:
        """One such element that the expressions read."""
        for read in reads(roots):
            if (found := self.holds(read.payload)).any():
                return int(read.payload[found][0])
        return None

    def expanded(self, roots: Sequence[Expr], given: Mapping[Expr, Expr], span: Span) -> list[Expr]:
        """Expressions in terms of the `given` values of the time and the states, by element."""
        done: dict[Expr, Expr] = {}
        meanings: dict[Expr, Expr] = {}
        waiting = list(roots)
        while waiting:
            expr = waiting[-1]
            if expr in done:
                waiting.pop()
                continue
            if expr not in meanings:
                meanings[expr] = self._meaning(expr, given, span)
            parts = [meanings[expr]] if meanings[expr] is not expr else expr.args
            if meanings[expr] is expr and (is_node(expr) or expr.op in _FORMS):
                done[expr] = self._through_routine(expr, given, span)
            elif is_node(expr) and expr.args[0] in given:
                done[expr] = given[expr.args[0]]
            elif missing := [part for part in parts if part not in done]:
                waiting += missing
            elif meanings[expr] is expr:
                done[expr] = rebuild(expr, [done[part] for part in parts])
            else:
                done[expr] = done[meanings[expr]]
        return [done[root] for root in roots]

    def _meaning(self, expr: Expr, given: Mapping[Expr, Expr], span: Span) -> Expr:
        """A moving load or form, written out one level."""
        if not (is_node(expr) or expr.op in _FORMS) or self.read_by([expr]) is None:
            return expr
        match expr.op:
            case Op.LOAD:
                return self._definition(expr.args[0], given, span)
            case Op.REDUCE:
                return unrolled(expr)
            case Op.GATHER:
                return substitute(expr.args[0], {expr.payload.axes[0]: expr.args[1]})
            case Op.PICK:
                (axis,), (body, index) = expr.payload.axes, expr.args
                return chosen(index, [substitute(body, {axis: lift(k)}) for k in range(axis.size)])
            case Op.SEARCH:
                raise ModelError(span, "a quantile here cannot depend on the states or the time.")
        return expr

    def _definition(self, elements: Expr, given: Mapping[Expr, Expr], span: Span) -> Expr:
        if elements in given:
            return given[elements]
        owners = table(self._owner.take(elements.payload, mode="clip"), elements.axes)
        kinds = [owners, *[equal(elements, source) for source in given]]
        if any(kind.axes for kind in kinds):
            raise Ragged(kinds)
        if owners.payload < 0:
            raise self.out_of_place(span, self.read_by([self.graph.memory.load(elements)]) or 0)
        step, rows = self._steps[int(owners.payload)], lookup(self._row, elements)
        at = np.unravel_index(rows.payload, [axis.size for axis in step.plate] or [1])
        positions = {axis: table(k, rows.axes) for axis, k in zip(step.plate, at, strict=False)}
        return self.graph.memory.fold_constants(substitute(step.value, positions))

    def _through_routine(self, expr: Expr, given: Mapping[Expr, Expr], span: Span) -> Expr:
        if expr.op is not Op.ELEMENT or self.read_by([expr]) is None:
            return expr
        result, index = expr.args
        binder = result.payload
        inputs = Tensor(binder.axes, result.args[0])
        parts = self.expanded([inputs[at] for at in np.ndindex(inputs.shape)], given, span)
        body = chosen(row_numbers(binder.axes), parts)
        return rebuild(expr, [matrix(binder.kind, binder.axes, body), index])

    def out_of_place(self, span: Span | None, element: int) -> ModelError:
        if self.graph.variable_of(element) is None:
            return ModelError(span, "piecewise works only in the equations of an ode.block.")
        return ModelError(
            span,
            f"{self.graph.name_of(element)} changes as differential equations are solved, "
            "so only those equations can use it.",
            "Elsewhere, use the array that holds their solution.",
        )


def chosen(index: Expr, values: Sequence[Expr]) -> Expr:
    """The value at a 0-based index, which is in range."""
    if len(values) == 1:
        return values[0]
    half = len(values) // 2
    return where(index < half, chosen(index, values[:half]), chosen(index - half, values[half:]))


def system_of(slopes: Sequence[Expr], constants: Memory) -> tuple[System, Tensor]:
    """One system for every row, and its parameters: the parts that do not read INPUT."""
    moving: set[Expr] = set()
    for expr in walk(slopes):
        if expr.payload is INPUT or any(arg in moving for arg in expr.args):
            moving.add(expr)
    inside = {axis for expr in moving if expr.op is Op.MATRIX for axis in expr.payload.axes}

    def is_parameter(expr: Expr) -> bool:
        """Cheap arithmetic stays inside, since each unknown parameter costs a sensitivity."""
        if expr in moving or expr.op is Op.CONSTANT or not inside.isdisjoint(expr.axes):
            return False
        whole = expr.op in (Op.TABLE, Op.LOAD, *_FORMS)
        return whole or (expr.type is Type.REAL and cost_of(expr) >= WORTH_SAVING)

    def is_open(expr: Expr) -> bool:
        return expr.op is not Op.LOAD and not is_parameter(expr)

    parameters = [expr for expr in walk(slopes, is_open) if is_parameter(expr)]
    loads = {}
    for place, expr in enumerate(parameters, 1 + len(slopes)):
        as_type = {Type.INT: integer(INPUT[place]), Type.BOOL: INPUT[place] > 0.5}
        loads[expr] = as_type.get(expr.type, INPUT[place])
    steps = [Step((), replace(slope, loads), lift(i), OUTPUT) for i, slope in enumerate(slopes)]
    system = System(steps, Memory(), len(slopes), len(parameters))
    return system, vector_of([constants.fold_constants(each) for each in parameters])


def vector_of(values: Sequence[Expr]) -> Tensor:
    return joined([Tensor((), real(value)) for value in values])
