"""Linear equations in a system's Jacobian, and Newton's method for the system's roots."""

import math
from typing import NamedTuple

from lacewing.native.compiled import (
    Ints,
    Reals,
    address_of,
    call_kernel,
    helper,
    ints_at,
    offset,
)
from lacewing.native.equations.rows import (
    Task,
    clear_rows,
    copy_rows,
    evaluate,
    record,
    solver,
)
from lacewing.native.lanes import LANES, load, store

SPARE_STATES = 3
_MOST_HALVINGS = 40


class Jacobian(NamedTuple):
    """The memory of the Jacobian's kernel, and of its factors."""

    arguments: Reals
    matrix: Reals  # as the kernel writes it: each row starts with a value
    pivots: Ints


@helper(inline=True)
def open_jacobian(task: Task, spare_states: int) -> Jacobian:
    sizes, width = task.sizes, task.sizes.jacobian_width
    scratch = offset(task.spare, spare_states * task.length)
    for i in range(sizes.inputs):
        scratch[i * width] = task.inputs[i]
    for i in range(1, 1 + sizes.states):
        scratch[i * width + i] = 1.0
    matrix = offset(scratch, sizes.inputs * width)
    pivots = ints_at(address_of(offset(matrix, sizes.states * width)))
    return Jacobian(scratch, matrix, pivots)


@helper(contract=True)
def factorise(task: Task, jacobian: Jacobian, time: float, diagonal: float, scale: float) -> bool:
    """LU factors of `diagonal * I + scale * J` at the task's state, with inverted pivots."""
    n, width = task.sizes.states, task.sizes.jacobian_width
    jacobian.arguments[0] = time
    for i in range(n):
        jacobian.arguments[(1 + i) * width] = task.state[i * task.sizes.width]
    outcome = call_kernel(task.jacobian_kernel, task.frame, jacobian.arguments, jacobian.matrix)
    if outcome == -math.inf:
        return False
    a = offset(jacobian.matrix, 1)
    for i in range(n):
        for j in range(n):
            entry = scale * a[i * width + j]
            # An infinite slope, as of a square root at zero, would stop the state from moving.
            a[i * width + j] = entry if abs(entry) < math.inf else 0.0
        a[i * width + i] += diagonal
    for k in range(n):
        best = k
        for i in range(k + 1, n):
            if abs(a[i * width + k]) > abs(a[best * width + k]):
                best = i
        jacobian.pivots[k] = best
        for j in range(n if best != k else 0):
            a[k * width + j], a[best * width + j] = a[best * width + j], a[k * width + j]
        if a[k * width + k] == 0:
            return False
        a[k * width + k] = 1 / a[k * width + k]
        for i in range(k + 1, n):
            factor = a[i * width + k] = a[i * width + k] * a[k * width + k]
            for j in range(k + 1, n if factor != 0 else 0):
                a[i * width + j] -= factor * a[k * width + j]
    return True


@helper(inline=True)
def solve_in_place(task: Task, jacobian: Jacobian, rows: Reals) -> None:
    n, width, stride = task.sizes.states, task.sizes.width, task.sizes.jacobian_width
    a = offset(jacobian.matrix, 1)
    for lane in range(0, width, LANES):
        x = offset(rows, lane)
        for i in range(n):
            pivot = jacobian.pivots[i] * width
            value = load(x, pivot)
            store(x, pivot, load(x, i * width))
            for j in range(i):
                value = value - a[i * stride + j] * load(x, j * width)
            store(x, i * width, value)
        for i in range(n - 1, -1, -1):
            value = load(x, i * width)
            for j in range(n - 1, i, -1):
                value = value - a[i * stride + j] * load(x, j * width)
            store(x, i * width, value * a[i * stride + i])


@solver
def newton(task: Task, out: Reals) -> bool:
    """The states' own derivatives stay zero, so the last step holds those of the root."""
    length, width, jacobian = task.length, task.sizes.width, open_jacobian(task, SPARE_STATES)
    step, residual = task.spare, offset(task.spare, length)
    state = offset(residual, length)
    distance = _residual(task, residual)
    for _ in range(task.sizes.most_steps):
        if not (distance < math.inf and factorise(task, jacobian, 0.0, 0.0, -1.0)):
            return False
        copy_rows(length, residual, step)
        solve_in_place(task, jacobian, step)
        copy_rows(length, task.state, state)
        small = _length(task, step) <= task.relative * _length(task, state)
        share, before = 1.0, distance
        for _ in range(1 if small else _MOST_HALVINGS):
            clear_rows(length, task.state)
            for i in range(0, length, width):
                task.state[i] = state[i] + share * step[i]
            distance, share = _residual(task, residual), share / 2
            if distance < before:
                break
        improved = distance < before
        if not improved or (small and distance <= task.absolute):
            best = task.state if improved else state
            for i in range(0, length, width):
                step[i] = best[i]
            record(task, 0, step, out)
            return improved or before <= task.absolute
    return False


@helper(inline=True)
def _residual(task: Task, residual: Reals) -> float:
    return _length(task, residual) if evaluate(task, 0.0, residual) else math.inf


@helper(inline=True)
def _length(task: Task, rows: Reals) -> float:
    squares = 0.0
    for i in range(0, task.length, task.sizes.width):
        squares += rows[i] * rows[i]
    return math.sqrt(squares)
