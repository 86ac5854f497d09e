"""Differential equations, algebraic equations and integrals, as routines that carry a system.

Arguments may vary along the rows of a plate. A solver that fails gives NaN.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from lacewing.ir.expr import Axis, Expr, Operand, real
from lacewing.ir.forms import Routine, gather
from lacewing.ir.functions import maximum, minimum, where
from lacewing.ir.loops import estimated_nanoseconds, lower, plan
from lacewing.ir.ops import Values
from lacewing.ir.plates import Memory, Step
from lacewing.ir.schedule import Stage
from lacewing.ir.statements import Block
from lacewing.ir.tensor import Tensor

_USUAL_EVALUATIONS = 500


@dataclass(frozen=True, eq=False)
class System:
    """Steps that read INPUT = [t, states, parameters] and write OUTPUT[0:states].

    A term among them that is -inf marks a point at which the system has no value.
    """

    steps: Sequence[Step]
    memory: Memory
    states: int
    parameters: int

    @functools.cached_property
    def planned(self) -> tuple[list[Stage], Memory]:
        memory = copy.copy(self.memory)  # planning allocates, and the memory may be the model's
        return plan(self.steps, memory), memory

    @functools.cached_property
    def body(self) -> Block:
        return lower(*self.planned)


class Method(Enum):
    RUNGE_KUTTA = auto()
    BACKWARD_DIFFERENCES = auto()
    SWITCHING = auto()  # the first, unless the equations turn out to be stiff
    NEWTON = auto()
    QUADRATURE = auto()


@dataclass(frozen=True)
class Problem:
    """A system, and how to solve it from the vector [start, initial states, parameters, times]."""

    system: System
    method: Method
    times: int
    relative: float
    absolute: float
    most_steps: int

    @property
    def equations(self) -> int:
        return max(self.system.states, 1)

    @property
    def results(self) -> int:
        return self.equations * max(self.times, 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Solver(Routine):
    """After its results, the output has room for what the adjoint needs.

    That is each result's derivative in each of the `varying` inputs and then, if the times vary,
    in its own time.
    """

    problem: Problem
    varying: tuple[int, ...]
    times_vary: bool

    def instructions(self, order: int) -> float:
        each = estimated_nanoseconds(self.problem.system.planned[0])
        return _USUAL_EVALUATIONS * each * (3 + len(self.varying) / 4)


def solve(
    system: System,
    start: Operand,
    initial: Tensor,
    times: Tensor,
    parameters: Tensor,
    *,
    stiff: bool | None,
    relative: float,
    absolute: float,
    most_steps: int,
) -> Tensor:
    """The states at each time, with shape (times, states).

    No time may come before the start or the previous time. `most_steps` applies between times.
    Where `stiff` is None, each solve finds out. With `absolute` at 0, errors are relative to
    each state until it is lost in the rounding error of the others.
    """
    methods = {True: Method.BACKWARD_DIFFERENCES, False: Method.RUNGE_KUTTA, None: Method.SWITCHING}
    problem = Problem(system, methods[stiff], times.size, relative, absolute, most_steps)
    parts = [_single(start), initial, parameters]
    return _apply(problem, parts, times, (times.size, system.states))


def solve_algebraic(
    system: System,
    guess: Tensor,
    parameters: Tensor,
    *,
    relative: float = 1e-10,
    absolute: float = 1e-6,
    most_steps: int = 200,
) -> Tensor:
    """States at which the system, with t = 0, gives zeros.

    The search ends at a step below `relative` that leaves a residual below `absolute`.
    """
    problem = Problem(system, Method.NEWTON, 0, relative, absolute, most_steps)
    parts = [_single(0), guess, parameters]
    return _apply(problem, parts, Tensor.of(np.empty(0)), (system.states,))


def integrate(
    system: System, lower: Operand, upper: Operand, parameters: Tensor, relative: float = 1.5e-8
) -> Expr:
    """The integral over t of OUTPUT[0], for a system with no states. Limits may be infinite."""
    problem = Problem(system, Method.QUADRATURE, 1, relative, 0.0, 0)
    return _apply(problem, [_single(lower), parameters], _single(upper), ()).body


def _single(value: Operand) -> Tensor:
    return Tensor((Axis(1),), real(value))


def _apply(problem: Problem, parts: list[Tensor], times: Tensor, shape: Sequence[int]) -> Tensor:
    system = problem.system
    varies = [flag for part in parts for flag in _varies(part)]
    assert len(varies) == 1 + system.states + system.parameters, "arguments of the wrong size"
    if 0 in shape:
        return Tensor(tuple(Axis(size) for size in shape), real(0))
    first = 1 + system.states if problem.method is Method.NEWTON else 0  # a root ignores its guess
    varying = tuple(k for k in range(first, len(varies)) if varies[k])
    times_vary = any(_varies(times))
    size = problem.results * (1 + len(varying) + times_vary)

    def evaluate(batch: Values) -> Values:
        from lacewing.ir.equation_values import solution

        outputs = np.zeros((len(batch), size))
        outputs[:, : problem.results] = [solution(problem, inputs) for inputs in batch]
        return outputs

    solver = Solver(
        problem.method.name.lower(),
        evaluate,
        lambda _: size,
        rank=1,
        problem=problem,
        varying=varying,
        times_vary=times_vary,
    )
    return joined([*parts, times]).through(solver, shape)


def _varies(part: Tensor) -> list[bool]:
    if part.body.is_data:
        return [False] * part.size
    return [not part[index].is_data for index in np.ndindex(part.shape)]


def joined(parts: Sequence[Tensor]) -> Tensor:
    """The elements of the arrays, end to end. Any that were data still are, taken one by one."""
    axis = Axis(sum(part.size for part in parts))
    pieces, start = [], 0
    for part in parts:
        if size := part.size:
            own, position = Axis(size), axis.index - start
            nearest = minimum(maximum(position, 0), size - 1)
            inside = (position >= 0) & (position < size)
            pieces.append((inside, gather(own, real(part.flat(own.index)), nearest)))
            start += size
    body = real(0)
    for inside, piece in sorted(pieces, key=lambda pair: not pair[1].is_data):  # data merge first
        body = where(inside, piece, body)
    return Tensor((axis,), body)
