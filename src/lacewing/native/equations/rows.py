"""What the solvers share: calling a system, measuring errors, recording results, and the adjoint.

Every quantity is a row of whole vectors: its value, then its derivative in each varying input. So
one loop advances the states together with their forward sensitivities.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lacewing.native.compiled import (
    Compiled,
    Helper,
    Ints,
    Options,
    Reals,
    call_kernel,
    compiled,
    helper,
    offset,
)
from lacewing.native.lanes import LANES, Lanes, bits_of, from_bits, load, spread, store, total

_MAGNITUDE = np.uint64(2**63 - 1)


class Sizes(NamedTuple):
    """The head of the table that describes a problem. The varying inputs' positions follow it."""

    states: int
    equations: int
    inputs: int  # of the system: time, states and parameters
    times: int
    results: int
    directions: int
    width: int
    jacobian_width: int
    times_vary: int
    most_steps: int


_HEAD = len(Sizes._fields)


class Task(NamedTuple):
    sizes: Sizes
    varying: Ints
    relative: float
    absolute: float
    negligible: float  # as a share of all the states together
    frame: int
    kernel: int
    jacobian_kernel: int  # whose directions are the states; 0 for a method that needs none
    length: int  # of the rows of all equations
    inputs: Reals  # the system's, and then the times
    arguments: Reals  # the kernel's input
    state: Reals  # the states' rows among the arguments
    spare: Reals  # the rest of the scratch space


@helper(inline=True)
def _sizes(t: Ints) -> Sizes:
    return Sizes(t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7], t[8], t[9])


def solver(function: Callable[[Task, Reals], bool]) -> Compiled[..., Any]:
    """The routine that kernels call, around a method that says whether it recorded the results."""
    method = Helper(function, Options(merge=True))

    def entry(
        n: int,
        inputs: Reals,
        out: Reals,
        table: Ints,
        tolerances: Reals,
        scratch: Reals,
        frame: int,
        kernel: int,
        jacobian_kernel: int,
    ) -> None:
        sizes, varying = _sizes(table), offset(table, _HEAD)
        width, length = sizes.width, sizes.equations * sizes.width
        state, spare = offset(scratch, width), offset(scratch, sizes.inputs * width)
        clear_rows(sizes.states * width, state)
        for i in range(sizes.inputs):
            scratch[i * width] = inputs[i]
        for k in range(sizes.directions):
            if varying[k] > 0:
                scratch[varying[k] * width + 1 + k] = 1.0
        task = Task(
            sizes, varying, tolerances[0], tolerances[1], tolerances[2],
            frame, kernel, jacobian_kernel, length, inputs, scratch, state, spare,
        )  # fmt: skip
        if not method(task, out):
            for i in range(sizes.results * (1 + sizes.directions + sizes.times_vary)):
                out[i] = math.nan

    entry.__name__ = function.__name__
    return compiled(entry)


@helper(inline=True)
def evaluate(task: Task, time: float, result: Reals) -> bool:
    """Whether the system accepts the state that is among its arguments."""
    task.arguments[0] = time
    return call_kernel(task.kernel, task.frame, task.arguments, result) > -math.inf


@helper(inline=True)
def clear_rows(length: int, target: Reals) -> None:
    for i in range(0, length, LANES):
        store(target, i, spread(0.0))


@helper(inline=True)
def copy_rows(length: int, source: Reals, target: Reals) -> None:
    for i in range(0, length, LANES):
        store(target, i, load(source, i))


@helper(inline=True)
def add_rows(length: int, factor: float, source: Reals, target: Reals) -> None:
    for i in range(0, length, LANES):
        store(target, i, load(target, i) + factor * load(source, i))


@helper(inline=True)
def magnitude(value: Lanes) -> Lanes:
    return from_bits(bits_of(value) & _MAGNITUDE)


@helper(inline=True)
def error_norm(task: Task, error: Reals, near: Reals) -> float:
    """Mean over the states, but summed over directions, so that easy ones excuse no others."""
    squares, width = spread(0.0), task.sizes.width
    for lane in range(0, width, LANES):
        least = spread(task.absolute)
        for i in range(0, task.length if task.negligible else 0, width):
            least = least + task.negligible * (magnitude(load(near, i + lane)) + abs(near[i]))
        for i in range(lane, task.length, width):
            scaled = load(error, i) / (least + task.relative * magnitude(load(near, i)))
            squares = squares + scaled * scaled
    return math.sqrt(total(squares) / task.sizes.equations)


@helper(inline=True)
def record(task: Task, number: int, rows: Reals, out: Reals) -> None:
    sizes = task.sizes
    for i in range(sizes.equations):
        result, row = number * sizes.equations + i, offset(rows, i * sizes.width)
        out[result] = row[0]
        for k in range(sizes.directions):
            out[sizes.results + result * sizes.directions + k] = row[1 + k]


@helper(inline=True)
def time_slopes(sizes: Sizes, out: Reals) -> Reals:
    return offset(out, sizes.results * (1 + sizes.directions))


@compiled
def adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, table: Ints, frame: int
) -> None:
    sizes, varying = _sizes(table), offset(table, _HEAD)
    for k in range(sizes.directions):
        amount = 0.0
        for result in range(sizes.results):
            if d_out[result] != 0:
                amount += d_out[result] * out[sizes.results + result * sizes.directions + k]
        d_a[varying[k]] += amount
    slopes = time_slopes(sizes, out)
    for result in range(sizes.results * sizes.times_vary):
        if d_out[result] != 0:
            d_a[sizes.inputs + result // sizes.equations] += d_out[result] * slopes[result]
