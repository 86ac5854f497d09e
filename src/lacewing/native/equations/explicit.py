"""The Runge-Kutta 5(4) pair of Dormand and Prince (1980), with Shampine's (1986) dense output."""

import math

import numpy as np

from lacewing.native.compiled import Reals, address_of, helper, ints_at, offset
from lacewing.native.equations.paths import begin, capped, first_step, record_slopes
from lacewing.native.equations.rows import (
    Task,
    add_rows,
    clear_rows,
    copy_rows,
    error_norm,
    evaluate,
    record,
    solver,
)
from lacewing.native.lanes import LANES, load, spread, store

_STAGES = 7
SPARE_STATES = _STAGES + 2
_MANY_STEPS = 150  # about the cost of starting an implicit method
_ONE = 1023 << 52  # the bits of 1.0

_NODES = np.array([0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1])
_ERROR, _DENSE = 7, 8  # the rows of weights after those of the stages
_WEIGHTS = np.array([
    [0, 0, 0, 0, 0, 0, 0],
    [1 / 5, 0, 0, 0, 0, 0, 0],
    [3 / 40, 9 / 40, 0, 0, 0, 0, 0],
    [44 / 45, -56 / 15, 32 / 9, 0, 0, 0, 0],
    [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0, 0],
    [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0, 0],
    [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84, 0],
    [71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40],
    [
        -12715105075 / 11282082432, 0, 87487479700 / 32700410799, -10690763975 / 1880347072,
        701980252875 / 199316789632, -1453857185 / 822651844, 69997945 / 29380423,
    ],
]).ravel()  # fmt: skip


@solver
def runge_kutta(task: Task, out: Reals) -> bool:
    times = offset(task.inputs, task.sizes.inputs)
    if follow(task, task.inputs[0], times, out, False)[0] <= 0:
        return False
    record_slopes(task, times, task.spare, out)
    return True


@helper(inline=True)
def follow(task: Task, now: float, times: Reals, out: Reals, wary: bool) -> tuple[int, float]:
    """How many times it recorded, or -1 if it failed, and the time that it got to.

    If `wary`, it stops early on stiff equations, with the state among the kernel's arguments.
    """
    length, count = task.length, task.sizes.times
    state, spare, slopes = task.spare, offset(task.spare, length), offset(task.spare, 2 * length)
    done, end = begin(task, now, times, state, slopes, out), times[count - 1]
    if done < 0:
        return -1, now
    step = first_step(task, now, end, 4, state, slopes, spare)
    steps, growth, taken, signs = 0, 10.0, 0, 0
    while done < count:
        then = min(now + step, end)
        steps += 1
        if not (step > 0 and then > now) or steps > task.sizes.most_steps:
            return -1, now
        step = then - now
        error = capped(task, _attempt(task, now, step, state, slopes, spare), now, step)
        if not error <= 1:
            step *= max(0.2, _growth(error, spare)) if error < math.inf else 0.2
            growth = 1.0
            continue
        while done < count and times[done] <= then:
            _interpolate(task, (times[done] - now) / step, step, state, slopes, spare)
            record(task, done, spare, out)
            done, steps = done + 1, 0
        taken += 1
        if wary and taken % 4 == 0 and end - then > _MANY_STEPS * step:
            signs += _is_held_back(task, slopes, spare)
            if signs > 3:
                return done, then
        copy_rows(length, task.state, state)
        copy_rows(length, offset(slopes, (_STAGES - 1) * length), slopes)
        step *= min(growth, _growth(error, spare))
        now, growth = then, 10.0
    return done, now


@helper(inline=True)
def _growth(error: float, cell: Reals) -> float:
    """About 0.9 / error^(1/5), from the bits of a real, which are nearly its logarithm."""
    bits = ints_at(address_of(cell))
    cell[0] = error
    bits[0] = _ONE + (_ONE - bits[0]) // 5
    return 0.88 * float(cell[0])


@helper(inline=True)
def _attempt(
    task: Task, now: float, step: float, state: Reals, slopes: Reals, error: Reals
) -> float:
    """Leaves the next state among the kernel's arguments, and returns the size of its error."""
    length, possible = task.length, True
    for stage in range(1, _STAGES):
        for i in range(0, length, LANES):
            moved = load(state, i)
            for j in range(stage):
                moved = moved + step * _WEIGHTS[stage * _STAGES + j] * load(slopes, j * length + i)
            store(task.state, i, moved)
        possible &= evaluate(task, now + step * _NODES[stage], offset(slopes, stage * length))
    _combine(length, _ERROR, step, slopes, error)
    return error_norm(task, error, task.state) if possible else math.inf


@helper(inline=True)
def _is_held_back(task: Task, slopes: Reals, spare: Reals) -> bool:
    """Whether stability limits the step (Hairer and Wanner 1996, section IV.2).

    The last two stages are at one time, so they show the largest rate times the step.
    """
    length = task.length
    clear_rows(length, spare)
    for j in range(_STAGES - 1):
        weight = _WEIGHTS[6 * _STAGES + j] - _WEIGHTS[5 * _STAGES + j]
        add_rows(length, weight, offset(slopes, j * length), spare)
    move = error_norm(task, spare, task.state)
    copy_rows(length, offset(slopes, 6 * length), spare)
    add_rows(length, -1.0, offset(slopes, 5 * length), spare)
    return error_norm(task, spare, task.state) > 1.5 * move


@helper(inline=True)
def _combine(length: int, row: int, step: float, slopes: Reals, result: Reals) -> None:
    for i in range(0, length, LANES):
        mean = spread(0.0)
        for j in range(_STAGES):
            mean = mean + _WEIGHTS[row * _STAGES + j] * load(slopes, j * length + i)
        store(result, i, step * mean)


@helper(inline=True)
def _interpolate(
    task: Task, share: float, step: float, state: Reals, slopes: Reals, result: Reals
) -> None:
    length, rest = task.length, 1 - share
    _combine(length, _DENSE, step, slopes, result)
    for i in range(0, length, LANES):
        linear = load(task.state, i) - load(state, i)
        quadratic = step * load(slopes, i) - linear
        cubic = linear - step * load(slopes, (_STAGES - 1) * length + i) - quadratic
        curve = quadratic + share * (cubic + rest * load(result, i))
        store(result, i, load(state, i) + share * (linear + rest * curve))
