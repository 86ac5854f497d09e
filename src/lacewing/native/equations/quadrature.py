"""Double-exponential quadrature (Takahasi and Mori 1974), which tolerates singular end points."""

import math

from lacewing.native.compiled import Reals, helper, offset
from lacewing.native.equations.rows import (
    Task,
    clear_rows,
    copy_rows,
    evaluate,
    record,
    solver,
    time_slopes,
)

SPARE_STATES = 4
_FEWEST_LEVELS, _MOST_LEVELS = 3, 14
_TAIL, _FURTHEST = 3.0, 6.0  # in the transformed variable
_NEGLIGIBLE = 1e-18


@solver
def quadrature(task: Task, out: Reals) -> bool:
    sizes, sums = task.sizes, task.spare
    lower, upper = task.inputs[0], task.inputs[sizes.inputs]
    clear_rows(SPARE_STATES * task.length, sums)
    if not (lower == upper or (lower < upper and _refine(task, lower, upper))):
        return False
    if sizes.directions > 0 and task.varying[0] == 0:
        sums[1] = -_at_limit(task, lower)
    record(task, 0, sums, out)
    if sizes.times_vary:
        time_slopes(sizes, out)[0] = _at_limit(task, upper)
    return True


@helper
def _at_limit(task: Task, x: float) -> float:
    row = offset(task.spare, 3 * task.length)
    return row[0] if abs(x) < math.inf and evaluate(task, x, row) else 0.0


@helper(inline=True)
def _refine(task: Task, lower: float, upper: float) -> bool:
    """Halve the spacing until the integral and each derivative settle, relative to their mass."""
    length, count = task.length, 1 + task.sizes.directions
    sums, masses, previous = task.spare, offset(task.spare, length), offset(task.spare, 2 * length)
    spacing = 1.0
    for level in range(_MOST_LEVELS):
        copy_rows(length, sums, previous)
        for k in range(count):
            sums[k], masses[k] = sums[k] / 2, masses[k] / 2
        stride = 2 * spacing if level else spacing
        if not (
            _add_side(task, lower, upper, spacing, spacing if level else 0.0, stride)
            and _add_side(task, lower, upper, spacing, -spacing, -stride)
        ):
            return False
        settled = level >= _FEWEST_LEVELS
        for k in range(count):
            settled &= abs(sums[k] - previous[k]) <= task.relative * masses[k]
        if settled:
            return True
        spacing /= 2
    return False


@helper
def _add_side(
    task: Task, lower: float, upper: float, spacing: float, u: float, stride: float
) -> bool:
    """Far in a tail, an integrand that overflows is taken to have died away."""
    sums, masses = task.spare, offset(task.spare, task.length)
    row, count = offset(task.spare, 3 * task.length), 1 + task.sizes.directions
    faded = False
    while abs(u) <= _FURTHEST:
        x, weight = _node(lower, upper, u)
        if lower < x < upper:
            finite = evaluate(task, x, row)
            for k in range(count):
                row[k] *= weight * spacing
                finite &= abs(row[k]) < math.inf
            if not finite:
                return abs(u) >= _TAIL or faded
            faded = masses[0] > 0
            for k in range(count):
                sums[k] += row[k]
                masses[k] += abs(row[k])
                faded &= abs(row[k]) <= _NEGLIGIBLE * masses[k]
            if abs(u) >= _TAIL and faded:
                break
        u += stride
    return True


@helper(inline=True)
def _node(lower: float, upper: float, u: float) -> tuple[float, float]:
    """The point for `u`, and its derivative."""
    growth = math.exp(u)
    inner, slope = math.pi / 4 * (growth - 1 / growth), math.pi / 4 * (growth + 1 / growth)
    if lower == -math.inf and upper == math.inf:
        return math.sinh(inner), slope * math.cosh(inner)
    if lower == -math.inf or upper == math.inf:
        distance = math.exp(inner)
        return lower + distance if upper == math.inf else upper - distance, slope * distance
    share = 1 / (1 + math.exp(2 * abs(inner)))
    distance = (upper - lower) * share
    return lower + distance if u < 0 else upper - distance, 2 * slope * distance * (1 - share)
