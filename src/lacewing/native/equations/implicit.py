"""Backward differentiation formulas of orders 1 to 5, for stiff equations.

These are the numerical differentiation formulas of Shampine and Reichelt (1997), on backward
differences at a step that changes now and then. States and sensitivities are corrected together,
with one matrix (Maly and Petzold 1996).
"""

import math

import numpy as np

from lacewing.native.compiled import Reals, helper, offset
from lacewing.native.equations.explicit import follow as follow_explicitly
from lacewing.native.equations.newton import Jacobian, factorise, open_jacobian, solve_in_place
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

_HIGHEST = 5
_DIFFERENCES = _HIGHEST + 3
SPARE_STATES = _DIFFERENCES + 3

_KAPPA = np.array([0, -0.185, -1 / 9, -0.0823, -0.0415, 0])
_HARMONIC = np.r_[0, np.cumsum(1 / np.arange(1, _HIGHEST + 1))]
_LEADING = (1 - _KAPPA) * _HARMONIC
_ERROR = _KAPPA * _HARMONIC + 1 / np.arange(1, _HIGHEST + 2)
_SIGNED_BINOMIAL = np.array(
    [(-1.0) ** m * math.comb(j, m) for j in range(_HIGHEST + 1) for m in range(_HIGHEST + 1)]
)
_MOST_CORRECTIONS = 4
_CORRECTED = 0.2  # of the tolerance
_SAFETY = 0.75


@solver
def backward_differences(task: Task, out: Reals) -> bool:
    start, times = task.inputs[0], offset(task.inputs, task.sizes.inputs)
    done = begin(task, start, times, task.spare, offset(task.spare, task.length), out)
    return done >= 0 and _follow(task, start, times, done, out)


@solver
def switching(task: Task, out: Reals) -> bool:
    times = offset(task.inputs, task.sizes.inputs)
    done, now = follow_explicitly(task, task.inputs[0], times, out, True)
    if done < task.sizes.times:
        return done >= 0 and _follow(task, now, times, done, out)
    record_slopes(task, times, task.spare, out)
    return True


@helper
def _follow(task: Task, now: float, times: Reals, done: int, out: Reals) -> bool:
    """From the state among the kernel's arguments, with `done` times already recorded."""
    length, count, differences = task.length, task.sizes.times, task.spare
    jacobian = open_jacobian(task, SPARE_STATES)
    correction = offset(differences, _DIFFERENCES * length)
    history, spare = offset(correction, length), offset(correction, 2 * length)
    clear_rows(_DIFFERENCES * length, differences)
    copy_rows(length, task.state, differences)
    evaluate(task, now, history)
    end = times[count - 1]
    step = first_step(task, now, end, 1, differences, history, spare)
    add_rows(length, step, history, offset(differences, length))
    order, alike, steps, factor, rate, factorised = 1, 0, 0, 1.0, 1.0, False
    while done < count:
        then = now + factor * step
        if then > end:
            then, factor = end, (end - now) / step
        steps += 1
        if not then > now or steps > task.sizes.most_steps:
            return False
        if factor != 1:
            _rescale(length, order, factor, differences, spare)
            step, factor, alike, factorised = step * factor, 1.0, 0, False
        _predict(task, order, differences, history)
        scale, fresh = step / _LEADING[order], not factorised
        if fresh:
            factorised, rate = factorise(task, jacobian, then, 1.0, -scale), 1.0
        if factorised:
            rate = _correct(task, jacobian, then, scale, rate, history, correction, spare)
        if not (factorised and rate < math.inf):
            factor, factorised = 0.25 if fresh else 1.0, False
            continue
        error = capped(task, _ERROR[order] * error_norm(task, correction, task.state), now, step)
        if not error <= 1:
            factor = max(0.2, _growth(error, order))
            continue
        _advance(length, order, correction, differences)
        now, alike = then, alike + 1
        while done < count and times[done] <= now:
            _interpolate(length, order, (times[done] - now) / step, differences, spare)
            record(task, done, spare, out)
            done, steps = done + 1, 0
        if alike > order:
            order, factor = _next_order(task, order, error, differences)
            alike, factorised = 0, False
    record_slopes(task, times, task.spare, out)
    return True


@helper(inline=True)
def _growth(error: float, order: int) -> float:
    return min(10.0, _SAFETY * math.pow(error, -1 / (order + 1)))


@helper(inline=True)
def _next_order(task: Task, order: int, error: float, differences: Reals) -> tuple[int, float]:
    best, factor = order, _growth(error, order)
    for other in range(order - 1, order + 2, 2):
        if 1 <= other <= _HIGHEST:
            leading = offset(differences, (other + 1) * task.length)
            growth = _growth(_ERROR[other] * error_norm(task, leading, differences), other)
            if growth > factor:
                best, factor = other, growth
    return best, factor


@helper(inline=True)
def _predict(task: Task, order: int, differences: Reals, history: Reals) -> None:
    for i in range(0, task.length, LANES):
        state, weighted = load(differences, i), spread(0.0)
        for j in range(1, order + 1):
            difference = load(differences, j * task.length + i)
            state, weighted = state + difference, weighted + _HARMONIC[j] * difference
        store(task.state, i, state)
        store(history, i, weighted * (1 / _LEADING[order]))


@helper(inline=True)
def _correct(
    task: Task,
    jacobian: Jacobian,
    time: float,
    scale: float,
    rate: float,
    history: Reals,
    correction: Reals,
    move: Reals,
) -> float:
    """Newton's iteration. Returns its latest rate of convergence, or infinity if it fails."""
    length, previous = task.length, math.inf
    clear_rows(length, correction)
    for iteration in range(_MOST_CORRECTIONS):
        if not evaluate(task, time, move):
            break
        for i in range(0, length, LANES):
            store(move, i, scale * load(move, i) - load(history, i) - load(correction, i))
        solve_in_place(task, jacobian, move)
        add_rows(length, 1.0, move, correction)
        add_rows(length, 1.0, move, task.state)
        size = error_norm(task, move, task.state)
        if iteration > 0:
            rate = max(0.3 * rate, size / previous)
        if size * min(1.0, rate) <= _CORRECTED:
            return rate
        # Sensitivities lag one iteration behind the states, so the second move may be the larger.
        if not size < (2 * previous if iteration > 1 else math.inf):
            break
        previous = size
    return math.inf


@helper(inline=True)
def _advance(length: int, order: int, correction: Reals, differences: Reals) -> None:
    for i in range(0, length, LANES):
        running, top = load(correction, i), (order + 1) * length + i
        store(differences, top + length, running - load(differences, top))
        store(differences, top, running)
        for j in range(order, -1, -1):
            running = running + load(differences, j * length + i)
            store(differences, j * length + i, running)


@helper(inline=True)
def _interpolate(length: int, order: int, steps: float, differences: Reals, result: Reals) -> None:
    """Newton's backward formula, at so many steps from the latest state."""
    copy_rows(length, differences, result)
    weight = 1.0
    for j in range(1, order + 1):
        weight *= (steps + j - 1) / j
        add_rows(length, weight, offset(differences, j * length), result)


@helper(contract=True)
def _rescale(length: int, order: int, factor: float, differences: Reals, spare: Reals) -> None:
    """The differences of the same polynomial, at a step `factor` times as long."""
    for j in range(1, order + 1):
        clear_rows(length, spare)
        for m in range(1, j + 1):
            weight = _SIGNED_BINOMIAL[j * (_HIGHEST + 1) + m]
            for i in range(1, order + 1):
                weight *= (i - 1 - factor * m) * (1 / i)
                if i >= j:  # lower differences cancel
                    add_rows(length, weight, offset(differences, i * length), spare)
        copy_rows(length, spare, offset(differences, j * length))
