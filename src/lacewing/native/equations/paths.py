"""How the solution of a differential equation begins and ends, whatever the method."""

import math

from lacewing.native.compiled import Reals, helper
from lacewing.native.equations.rows import (
    Task,
    add_rows,
    copy_rows,
    error_norm,
    evaluate,
    record,
    time_slopes,
)


@helper
def begin(task: Task, start: float, times: Reals, state: Reals, slope: Reals, out: Reals) -> int:
    """Fill in the first state and slope. Returns how many times are at the start, or -1."""
    sizes, previous = task.sizes, start
    for k in range(sizes.times):
        if not -math.inf < previous <= times[k] < math.inf:
            return -1
        previous = times[k]
    if not evaluate(task, start, slope):
        return -1
    if sizes.directions > 0 and task.varying[0] == 0:  # a later start is an earlier state
        for i in range(0, task.length, sizes.width):
            task.state[i + 1] = -slope[i]
        evaluate(task, start, slope)
    copy_rows(task.length, task.state, state)
    done = 0
    while done < sizes.times and times[done] == start:
        record(task, done, state, out)
        done += 1
    return done


@helper
def first_step(
    task: Task, start: float, end: float, order: int, state: Reals, slope: Reals, spare: Reals
) -> float:
    """From the first two derivatives (Hairer, Norsett and Wanner 1993, section II.4)."""
    size, speed = error_norm(task, state, state), error_norm(task, slope, state)
    if not size + speed < math.inf:
        return math.nan
    trial = min(0.01 * size / speed if min(size, speed) > 1e-5 else 1e-6, end - start)
    add_rows(task.length, trial, slope, task.state)
    possible = evaluate(task, start + trial, spare)
    add_rows(task.length, -1.0, slope, spare)
    bend = error_norm(task, spare, state) / trial
    step = trial
    if possible and bend < math.inf:
        step = min(100 * trial, math.pow(0.01 / max(speed, bend, 1e-15), 1 / (order + 1)))
    return max(step, 1e-14 * abs(start))


@helper(inline=True)
def capped(task: Task, error: float, now: float, step: float) -> float:
    """With no absolute tolerance, even the shortest step fails where a state jumps from zero."""
    is_shortest = task.negligible > 0 and step <= 1e-12 * abs(now)
    return min(error, 0.1) if is_shortest and error < math.inf else error


@helper
def record_slopes(task: Task, times: Reals, spare: Reals, out: Reals) -> None:
    """A result's derivative in its own time is the system's value there."""
    sizes = task.sizes
    slopes = time_slopes(sizes, out)
    for k in range(sizes.times * sizes.times_vary):
        for i in range(sizes.states):
            task.state[i * sizes.width] = out[k * sizes.states + i]
        evaluate(task, times[k], spare)
        for i in range(sizes.states):
            slopes[k * sizes.states + i] = spare[i * sizes.width]
