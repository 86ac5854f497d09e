"""Differential equations, algebraic equations and integrals of a program's own functions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lacewing.distributions.graph import Graph
from lacewing.errors import ModelError, Span
from lacewing.ir.equations import System, integrate, solve, solve_algebraic
from lacewing.ir.expr import Axis, lift
from lacewing.ir.ops import Values
from lacewing.ir.plates import Memory, Step
from lacewing.ir.statements import INPUT, OUTPUT
from lacewing.ir.tensor import Tensor
from lacewing.stan import syntax
from lacewing.stan.formulas import Leaf
from lacewing.stan.higher_order import HIGHER_ORDER, arguments_of, function_of, verify_types
from lacewing.stan.indexing import Forbidden
from lacewing.stan.recorder import Recorder
from lacewing.stan.tracer import Tracer
from lacewing.stan.types import REAL, VECTOR, Type
from lacewing.stan.values import (
    Frame,
    Value,
    each_member,
    elements_of,
    is_unknown,
    shape_of,
    unknowns,
)

if TYPE_CHECKING:
    from lacewing.stan.expressions import Expressions

_Equations = Callable[[Value, Value, list[Value]], Value]  # of time, states and the other arguments
_Solver = Callable[..., Tensor]


class _Systems:
    """The function of one call, traced once for each pattern of arguments.

    Arguments are constants of the system, except for the reals that are unknown or that differ
    from those of the first call, which are its parameters. So subjects share their code.
    """

    def __init__(
        self, tracer: Tracer, span: Span, shared: Sequence[Leaf], equations: _Equations
    ) -> None:
        self.tracer, self.span, self.shared, self.equations = tracer, span, shared, equations
        self._first: dict[object, Values] = {}
        self._solvers: dict[object, _Solver] = {}

    def solver(
        self, frame: Frame, states: int, solve: Callable[..., Tensor], **options: Value
    ) -> tuple[_Solver, Values]:
        """`solve` with its system and options filled in, and the parameters to give it."""
        values = [each.get(frame) for each in self.shared]
        parts: list[Value] = []
        each_member(parts.append, values)
        flat = np.concatenate([[], *[np.ravel(part) for part in parts]])
        is_int = np.repeat(
            [kind.base == "int" for each in self.shared for kind in _plain(each.type)],
            [np.size(part) for part in parts],
        ).astype(bool)
        form = states, *map(shape_of, parts), *options.values()
        is_free = (elements_of(flat) >= 0) | (
            ~is_int & (flat != self._first.setdefault(form, flat))
        )
        key = form, is_free.tobytes(), flat[~is_free].tobytes()
        if key not in self._solvers:
            system = self._traced(values, flat, is_free, states)
            self._solvers[key] = partial(solve, system, **options)
        return self._solvers[key], flat[is_free]

    def _traced(self, values: list[Value], flat: Values, is_free: Values, states: int) -> System:
        tracer, graph = self.tracer, Graph(Memory(), {})
        axis = Axis(1 + states + int(is_free.sum()))
        elements = graph.memory.allocate([axis])
        graph.definitions.append(Step((axis,), INPUT[axis.index], elements))
        inputs, flat, used = unknowns(elements.over([axis])), flat.copy(), 0
        flat[is_free] = inputs[1 + states :]

        def refilled(old: Value) -> Value:
            nonlocal used
            new = flat[used : (used := used + np.size(old))].reshape(shape_of(old))
            return new if new.ndim else float(new) if np.isnan(new) else old

        outer = tracer.recorder, tracer.mask, tracer.block
        tracer.recorder, tracer.mask, tracer.block = (recorder := Recorder(graph)), None, "model"
        try:
            result = np.ravel(
                self.equations(
                    float(inputs[0]), inputs[1 : 1 + states], each_member(refilled, values)
                )
            )
        finally:
            tracer.recorder, tracer.mask, tracer.block = outer
        if len(result) != max(states, 1):
            raise ModelError(
                self.span, f"the function returns {len(result)} numbers for {states} states."
            )
        outputs = [
            Step((), recorder.expression(np.array(each), ()), lift(k), OUTPUT)
            for k, each in enumerate(result)
        ]
        recorder.finish()
        terms = [Step(draw.plate, draw.log_density(draw.value())) for draw in graph.draws]
        return System(
            [*graph.definitions, *outputs, *terms], graph.memory, states, int(is_free.sum())
        )


def _plain(kind: Type) -> list[Type]:
    return [plain for member in kind.members for plain in _plain(member)] or [kind]


def _options(
    frame: Frame, controls: Sequence[Leaf], defaults: dict[str, float]
) -> dict[str, Value]:
    for each in controls:
        if is_unknown(value := each.get(frame)) or not (np.ndim(value) == 0 and value > 0):
            raise ModelError(
                each.span, f"{each.span.text} must be a positive number that data give."
            )
    options = defaults | dict(zip(defaults, [each.get(frame) for each in controls], strict=False))
    return {name: int(value) if name == "most_steps" else value for name, value in options.items()}


def _differential(expressions: Expressions, call: syntax.Call) -> Leaf:
    name, tracer, span = call.function, expressions.tracer, call.span
    is_old, is_stiff = name.startswith("integrate"), "bdf" in name or "adams" in name
    initial, start, times, *shared = arguments_of(
        expressions, call, 6 if is_old or name.endswith("_tol") else 3
    )
    controls: list[Leaf] = []
    if is_old:
        shared, controls = shared[:3], shared[3:]
    elif name.endswith("_tol"):
        controls, shared = shared[:3], shared[3:]
    state = REAL.array() if is_old else VECTOR
    verify_types(call, [initial, start, times], [state, REAL, REAL.array()])
    function = function_of(expressions, call, [REAL, state, *[each.type for each in shared]], state)
    systems = _Systems(tracer, span, shared, lambda t, y, rest: function.call(span, [t, y, *rest]))
    tolerance = 1e-10 if is_stiff else 1e-6
    defaults = {
        "relative": tolerance,
        "absolute": tolerance,
        "most_steps": 1e8 if is_stiff else 1e6,
    }

    def solution(system: System, start: Tensor, *others: Tensor, **options: Value) -> Tensor:
        return solve(system, start.body, *others, stiff=is_stiff, **options)

    def get(frame: Frame) -> Value:
        first, begins, ends = initial.get(frame), start.get(frame), times.get(frame)
        if not (len(first) and len(ends)):
            raise Forbidden(span, f"the state and the times of {name} must not be empty.")
        if (wrong := np.append(ends[0] <= begins, ends[1:] < ends[:-1])).any():
            k = int(np.argmax(wrong))
            raise Forbidden(
                times.span,
                f"the times must rise from the initial time, but time {k + 1} is {ends[k]:g}, "
                f"after {ends[k - 1] if k else begins:g}.",
            )
        options = _options(frame, controls, defaults)
        solver, parameters = systems.solver(frame, len(first), solution, **options)
        given = begins, first, ends, parameters
        return tracer.apply(span, state.array(), solver, *given, kind=Tensor)

    return Leaf(span, state.array(), get)


def _algebraic(expressions: Expressions, call: syntax.Call) -> Leaf:
    name, tracer, span = call.function, expressions.tracer, call.span
    is_old = name.startswith("algebra")
    guess, *shared = arguments_of(expressions, call, 4 if is_old or name.endswith("_tol") else 1)
    controls: list[Leaf] = []
    if is_old:
        shared, controls = shared[:3], shared[3:]
    elif name.endswith("_tol"):
        controls, shared = shared[:3], shared[3:]
    verify_types(call, [guess], [VECTOR])
    function = function_of(expressions, call, [guess.type, *[each.type for each in shared]], VECTOR)
    systems = _Systems(tracer, span, shared, lambda _, y, rest: function.call(span, [y, *rest]))
    defaults = {"relative": 1e-10, "absolute": 1e-6, "most_steps": 1000}

    def get(frame: Frame) -> Value:
        first = guess.get(frame)
        options = _options(frame, controls, defaults)
        options["relative"] = defaults["relative"]  # Stan's first control is for scaling
        solver, parameters = systems.solver(frame, len(first), solve_algebraic, **options)
        return tracer.apply(span, VECTOR, solver, first, parameters, kind=Tensor)

    return Leaf(span, VECTOR, get)


def _integral(expressions: Expressions, call: syntax.Call) -> Leaf:
    tracer, span = expressions.tracer, call.span
    lower, upper, *rest = arguments_of(expressions, call, 5)
    verify_types(call, [lower, upper], [REAL, REAL])
    shared, controls = rest[:3], rest[3:]
    function = function_of(expressions, call, [REAL, REAL, *[each.type for each in shared]], REAL)
    systems = _Systems(
        tracer, span, shared, lambda x, _, rest: function.call(span, [x, math.nan, *rest])
    )

    def area(
        system: System, lower: Tensor, upper: Tensor, parameters: Tensor, relative: float
    ) -> Tensor:
        return Tensor((), integrate(system, lower.body, upper.body, parameters, relative))

    def get(frame: Frame) -> Value:
        solver, parameters = systems.solver(
            frame, 0, area, **_options(frame, controls, {"relative": 1.5e-8})
        )
        return tracer.apply(
            span, REAL, solver, lower.get(frame), upper.get(frame), parameters, kind=Tensor
        )

    return Leaf(span, REAL, get)


for _method in ("rk45", "ckrk", "adams", "bdf"):
    HIGHER_ORDER |= dict.fromkeys(
        [f"ode_{_method}", f"ode_{_method}_tol", f"integrate_ode_{_method}"], _differential
    )
for _method in ("solve_newton", "solve_powell"):
    HIGHER_ORDER |= dict.fromkeys([_method, f"{_method}_tol"], _algebraic)
HIGHER_ORDER |= dict.fromkeys(["algebra_solver", "algebra_solver_newton"], _algebraic)
HIGHER_ORDER |= {"integrate_ode": _differential, "integrate_1d": _integral}
