"""Differential equations: `ode.solution`, `ode.block`, `piecewise` and `D(C[1], t) <- ...`.

A derivative is an ordinary node named `D(C)`. States and times are elements that nothing defines.
A call only reserves its result; it is solved once every definition that it may need is known.
"""

from __future__ import annotations

import dataclasses
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lacewing.bugs.calls import describe_shape, without_unit_axes
from lacewing.bugs.scope import Scope
from lacewing.bugs.syntax import Call, Name, Stochastic, derivative_of
from lacewing.bugs.systems import Moving, chosen, system_of, vector_of
from lacewing.bugs.translation import Reading
from lacewing.bugs.tree import Relation, parts_of
from lacewing.errors import ModelError
from lacewing.ir.equations import joined, solve
from lacewing.ir.expr import Axis, Expr, real, table
from lacewing.ir.functions import fixed, maximum, minimum, times
from lacewing.ir.plates import NODES, Step, in_groups
from lacewing.ir.statements import INPUT
from lacewing.ir.tensor import Ragged, Tensor

if TYPE_CHECKING:
    from lacewing.bugs.builder import Builder

_FORM = "initial[], times[], D(C[], t), origin, tolerance"
EQUATION_FUNCTIONS = {
    "ode.solution": (_FORM, "The states C at each time, where `D(C[k], t) <- ...` gives slopes."),
    "ode": (_FORM, "The same."),
    "ode.block": (
        "changes[,], times[], D(C[], t), origins[], tolerance",
        "The same, restarting at each origin after adding that row of `changes` to the states.",
    ),
    "piecewise": ("values[]", "In the equations of `ode.block`, the value for the current block."),
}
_LOOSEST = 1e-6  # rougher solutions make the density too noisy for its gradient to guide a sampler
_MOST_STEPS = 20_000


class _Result(NamedTuple):
    call: Call
    scope: Scope  # carries the reserved elements
    axes: tuple[Axis, Axis]


class Equations:
    def __init__(self, builder: Builder) -> None:
        self.builder, self.graph, self.variables = builder, builder.graph, builder.variables
        self._results: list[_Result] = []
        self._block: Expr | None = None  # the element that holds the number of the current block
        self._pieces: list[tuple[Call, int]] = []  # each `piecewise`, and how many values it has
        self._declare()

    def _declare(self) -> None:
        """States and times take their shapes from the places that name them."""
        defining, declared = self.variables.defining, dict[str, list[Relation]]()
        for relation in self.variables.relations:
            for call in parts_of(relation.right):
                if not isinstance(call, Call) or not _is_solver(call):
                    continue
                state, time = _state_and_time(call)
                if not (slopes := defining.get(derivative_of(state).name)):
                    problem = f"no statement defines D({state.name}[...], {time.span.text})."
                    raise ModelError(call.span, problem, "Write one equation for each state.")
                places = [(state, relation), (time, relation)]
                places += [(dataclasses.replace(r.target, name=state.name), r) for r in slopes]
                for name, place in places:
                    if name.name in defining or name.name in self.variables.data.arrays:
                        problem = f"the solver sets {name.name}, so it cannot have another value."
                        raise ModelError(name.span, problem, "Rename one of the two.")
                    flat = Stochastic(name.span, name, Call(name.span, "dflat", ()))
                    declared.setdefault(name.name, []).append(Relation(flat, place.loops))
        for node, relations in defining.items():
            if node.startswith("D(") and node[2:-1] not in declared:
                problem = "this defines a derivative, but no ode.solution or ode.block uses it."
                raise ModelError(relations[0].target.span, problem)
        self._declared = list(declared)
        defining |= declared

    def __call__(self, call: Call, scope: Scope) -> Tensor:
        translator, memory = self.builder.translator, self.graph.memory
        if call.function == "piecewise":
            if len(call.arguments) != 1:
                raise ModelError(call.span, "piecewise is written piecewise(values[]).")
            values = _elements_of(translator.value(call.arguments[0], scope))
            self._block = memory.allocate(()) if self._block is None else self._block
            self._pieces.append((call, len(values)))
            return Tensor((), chosen(NODES[self._block], values))
        states = translator.elements(_state_and_time(call)[0], scope)[0]
        axes = Axis(translator.value(call.arguments[1], scope).size), Axis(states.size)
        elements = memory.allocate((*scope.plate, *axes))
        self._results.append(_Result(call, scope.carrying(elements), axes))
        return without_unit_axes(Tensor(axes, NODES[elements]))

    def finish(self) -> None:
        """Define the reserved results, and take what only a solver can see out of the graph."""
        if not self._declared and self._block is None:
            return
        graph = self.graph
        names = [name for name in self._declared if name in graph.variables]
        sources = [graph.variables[name].elements.ravel() for name in names]
        sources += [] if self._block is None else [self._block.payload.ravel()]
        moving = Moving(graph, np.concatenate([np.empty(0, np.int64), *sources]))
        self._verify_pieces()
        for result in self._results:
            for steps in in_groups(result.scope, partial(self._steps, moving, result)):
                graph.definitions += steps
        for rows in [*graph.definitions, *graph.draws]:
            if (element := moving.read_by(rows.expressions())) is not None:
                raise moving.out_of_place(rows.span, element)
        translator = self.builder.translator
        translator.readings = [r for r in translator.readings if r.name.name not in names]
        self.builder.mistakes.verify_readings()
        translator.readings = []
        for name, variable in list(graph.variables.items()):
            if name.startswith("D(") or (variable.size and moving.holds(variable.elements).all()):
                del graph.variables[name]

    def _verify_pieces(self) -> None:
        blocks = {
            size
            for call, scope, _ in self._results
            if call.function == "ode.block"
            for size in np.ravel(
                self.builder.translator.value(call.arguments[3], scope).count.payload
            )
        }
        for call, size in self._pieces:
            if size not in blocks:
                problem = "piecewise needs one value for each origin of an ode.block."
                raise ModelError(call.span, problem)

    def _steps(self, moving: Moving, result: _Result, scope: Scope) -> list[Step]:
        call, translator = result.call, self.builder.translator
        state, time = _state_and_time(call)
        states = _elements_of(translator.elements(state, scope)[0])
        sources = [translator.elements(time, scope)[0].body, *states]
        slopes = self._folded(translator.value(derivative_of(state), scope))
        grid = joined([translator.value(call.arguments[1], scope)])
        origins = self._folded(translator.value(call.arguments[3], scope))
        changes = self._changes(call, scope, len(states), len(origins))
        _verify_times(call, scope, origins[0], grid)
        relative = min(self._tolerance(call, scope), _LOOSEST)
        memory, steps = self.graph.memory, list[Step]()

        def given(values: list[Expr], block: int) -> dict[Expr, Expr]:
            found = dict(zip(sources, values, strict=True))
            if self._block is not None and call.function == "ode.block":
                found[self._block] = real(block)
            return found

        def stored(path: Tensor) -> Tensor:
            if path.body.is_data:
                return path
            target = memory.allocate(path.body.axes)
            steps.append(Step(path.body.axes, path.body, target, span=call.span))
            return Tensor(path.axes, NODES[target])

        (row, column), end = result.axes, grid[grid.size - 1]
        current, solution = [real(0)] * len(states), real(0)
        for block, origin in enumerate(origins):
            change = changes[block]
            if block:
                change = moving.expanded(change, given([origin, *current], block), call.span)
            initial = vector_of([a + b for a, b in zip(current, change, strict=True)])
            inputs = given([INPUT[k] for k in range(len(sources))], block)
            system, parameters = system_of(moving.expanded(slopes, inputs, call.span), memory)
            start = minimum(origin, end) if block else origin
            within = grid.map(partial(maximum, b=start)) if block else grid
            if following := origins[block + 1 : block + 2]:
                stop = minimum(following[0], end)
                within = joined([within.map(partial(minimum, b=stop)), Tensor((), stop)])
            path = stored(
                solve(
                    system,
                    start,
                    initial,
                    within,
                    parameters,
                    stiff=None,
                    relative=relative,
                    absolute=0.0,
                    most_steps=_MOST_STEPS,
                )
            )
            current = [path[within.size - 1, k] for k in range(len(states))]
            reached = real(grid[row.index] >= origin if block else 1)
            if all(each.is_constant(0) for each in change):  # the pieces join, with no jump
                reached = fixed(reached)
            solution = times(reached, path[row.index, column.index]) + times(1 - reached, solution)
        return [*steps, Step((*scope.plate, row, column), solution, scope.carried, span=call.span)]

    def _changes(self, call: Call, scope: Scope, states: int, blocks: int) -> list[list[Expr]]:
        """What is added to the states at each origin. After the first, a gap adds nothing."""
        translator, node = self.builder.translator, call.arguments[0]
        if call.function != "ode.block" and blocks > 1:
            problem = f"the origin, {call.arguments[3].span.text}, must be a single number."
            raise ModelError(call.span, problem, "For several, use ode.block.")
        before = len(translator.readings)
        written = translator.value(node, scope)
        if written.size % states or written.size > states * blocks:
            raise ModelError(
                node.span,
                f"{node.span.text} is {describe_shape(written.shape)}, but it needs one value "
                f"for each state in {call.arguments[2].span.text}"
                f"{', in at most one row for each origin' * (blocks > 1)}.",
            )
        values = self._folded(written)
        if isinstance(node, Name) and written.size > states:
            elements, picks = translator.elements(node, scope)
            if not picks:
                first = elements.flat(Axis(states).index)
                translator.readings[before:] = [Reading(node, scope, first, {})]
                for k, each in list(enumerate(_elements_of(elements)))[states:]:
                    defined = table(self.variables.is_defined(node.name, each.payload), each.axes)
                    if defined.axes:
                        raise Ragged([defined])
                    values[k] = values[k] if defined.payload else real(0)
        values += [real(0)] * (states * blocks - len(values))
        return [values[k : k + states] for k in range(0, len(values), states)]

    def _folded(self, array: Tensor) -> list[Expr]:
        """The elements, with constants as data, which need no sensitivities."""
        return [self.graph.memory.fold_constants(each) for each in _elements_of(array)]

    def _tolerance(self, call: Call, scope: Scope) -> float:
        node = call.arguments[4]
        value = self.builder.translator.value(node, scope).body
        if not value.is_data or not (value.payload > 0).all():
            problem = f"the tolerance, {node.span.text}, must be a positive constant."
            raise ModelError(node.span, problem)
        return max(float(value.payload.min()), 1e-13)


def _is_solver(call: Call) -> bool:
    return call.function in EQUATION_FUNCTIONS and call.function != "piecewise"


def _state_and_time(call: Call) -> tuple[Name, Name]:
    match call.arguments:
        case (_, _, Call(function="D", arguments=(Name() as state, Name() as time)), _, _):
            return state, time
    form = EQUATION_FUNCTIONS[call.function][0]
    raise ModelError(call.span, f"{call.function} is written {call.function}({form}).")


def _elements_of(array: Tensor) -> list[Expr]:
    return [array[index] for index in np.ndindex(array.shape)]


def _verify_times(call: Call, scope: Scope, origin: Expr, grid: Tensor) -> None:
    axis = Axis(grid.size - 1)
    checks = [(grid[0] >= origin, "begin before the origin")]
    if axis.size:
        checks.append((grid[axis.index + 1] >= grid[axis.index], "are not in increasing order"))
    for holds, fault in checks:
        if holds.is_data and not holds.is_constant(True):
            node = call.arguments[1]
            problem = f"the times {node.span.text} {fault}{scope.row_where(~holds).describe()}."
            raise ModelError(node.span, problem)
