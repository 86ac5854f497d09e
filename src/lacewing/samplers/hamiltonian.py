"""Points of a trajectory in a chain's workspace, and the arithmetic on them.

Momentum and velocity are both carried forward, so that a leapfrog step needs one product with the
metric where whitened coordinates would need two. Each end of the trajectory is held ready for its
next gradient, which lets a step finish and the next begin in one pass over memory.

A step is one leapfrog or a pair. A pair gives its middle kick more weight (Blanes, Casas and
Sanz-Serna 2014), which cancels most of the energy error but lowers the limit of stability by a
third. Either way, a step size is the length of one leapfrog.
"""

import math
from typing import NamedTuple

from lacewing.native.compiled import Ints, Reals, call_kernel, helper, offset
from lacewing.native.lanes import LANES, keep_first, load, padded, spread, store, total
from lacewing.samplers.metric import PackedMetric, draw_momentum, multiply

# The workspace is a row of slots, each of four vectors.
POSITION, MOMENTUM, GRADIENT, ACCELERATION = range(4)
_VELOCITY = GRADIENT  # The ends hold this instead.
BACKWARD, FORWARD, FIRST_POINT = range(3)

_OUTER_KICK_OF_PAIR = 2 * 0.211781


class System(NamedTuple):
    density: int
    frame: int
    metric: PackedMetric
    slots: Reals
    stride: int
    stack: Ints
    is_paired: bool


def vector_stride(size: int) -> int:
    """An odd number of cache lines, so that vectors fall in different cache sets."""
    return (padded(size + LANES) + 7) // 8 * 8 | 8


@helper(inline=True)
def vector(system: System, slot: int, which: int) -> Reals:
    return offset(system.slots, (4 * slot + which) * system.stride)


@helper(inline=True)
def _outer_kick(system: System, step: float) -> float:
    return step * (_OUTER_KICK_OF_PAIR if system.is_paired else 0.5)


@helper(inline=True)
def evaluate(system: System, position: Reals, slot: int) -> float:
    """The log density. Its gradient goes to the slot."""
    gradient = vector(system, slot, GRADIENT)
    log_density = call_kernel(system.density, system.frame, position, gradient)
    if system.metric.rank != 0:
        multiply(system.metric, gradient, vector(system, slot, ACCELERATION))
    return log_density


@helper(inline=True)
def launch(system: System, slot: int, key: int, step: float) -> float:
    """Give a point fresh momentum and ready both ends. Returns the kinetic energy."""
    metric = system.metric
    position, momentum = vector(system, slot, POSITION), vector(system, slot, MOMENTUM)
    gradient, pushed = vector(system, slot, GRADIENT), vector(system, slot, ACCELERATION)
    velocity = vector(system, FORWARD, _VELOCITY)
    draw_momentum(metric, key, momentum, velocity)
    energy = spread(0.0)
    for j in range(0, metric.width, LANES):
        x, p, v = load(position, j), load(momentum, j), load(velocity, j)
        force = keep_first(load(gradient, j), metric.dimension - j)
        acceleration = load(pushed, j) if metric.rank != 0 else force * load(metric.values, j)
        energy += p * v
        for end in range(2):
            signed = step if end == FORWARD else -step
            kick = _outer_kick(system, signed)
            ahead = v + kick * acceleration
            store(vector(system, end, MOMENTUM), j, p + kick * force)
            store(vector(system, end, _VELOCITY), j, ahead)
            store(vector(system, end, POSITION), j, x + signed * ahead)
    return 0.5 * total(energy)


@helper(inline=True)
def _pass_through(system: System, end: int, slot: int, step: float) -> None:
    """Carry an end over the middle of a pair, by the gradient in `slot`. No point is kept."""
    metric, kick = system.metric, 2 * (step - _outer_kick(system, step))
    position, momentum = vector(system, end, POSITION), vector(system, end, MOMENTUM)
    for j in range(0, metric.width, LANES):
        force = keep_first(load(vector(system, slot, GRADIENT), j), metric.dimension - j)
        p = load(momentum, j) + kick * force
        if metric.rank == 0:
            v = load(metric.values, j) * p
        else:
            acceleration = load(vector(system, slot, ACCELERATION), j)
            v = load(vector(system, end, _VELOCITY), j) + kick * acceleration
            store(vector(system, end, _VELOCITY), j, v)
        store(momentum, j, p)
        store(position, j, load(position, j) + step * v)


@helper(inline=True)
def leapfrog(system: System, end: int, slot: int, step: float) -> tuple[float, float]:
    """Add a point at one end. Returns its log density and kinetic energy."""
    metric, kick = system.metric, _outer_kick(system, step)
    next_position, next_momentum = vector(system, end, POSITION), vector(system, end, MOMENTUM)
    position, momentum = vector(system, slot, POSITION), vector(system, slot, MOMENTUM)
    gradient = vector(system, slot, GRADIENT)
    log_density = evaluate(system, next_position, slot)
    if system.is_paired and abs(log_density) < math.inf:  # An impossible point ends the trajectory.
        _pass_through(system, end, slot, step)
        log_density = evaluate(system, next_position, slot)
    energy = spread(0.0)
    for j in range(0, metric.width, LANES):
        x, force = load(next_position, j), keep_first(load(gradient, j), metric.dimension - j)
        p = load(next_momentum, j) + kick * force
        if metric.rank == 0:
            v, acceleration = load(metric.values, j) * p, load(metric.values, j) * force
            ahead = v + kick * acceleration
        else:
            acceleration = load(vector(system, slot, ACCELERATION), j)
            v = load(vector(system, end, _VELOCITY), j) + kick * acceleration
            ahead = v + kick * acceleration
            store(vector(system, end, _VELOCITY), j, ahead)
        energy += p * v
        store(next_position, j, x + step * ahead)
        store(next_momentum, j, p + kick * force)
        store(position, j, x)
        store(momentum, j, p)
    return log_density, 0.5 * total(energy)


@helper(inline=True)
def is_turning(system: System, first: int, last: int, step: float) -> bool:
    """Whether going on at either end would bring the two closer, as the metric measures it."""
    at_first = at_last = spread(0.0)
    for j in range(0, system.metric.width, LANES):
        gap = load(vector(system, last, POSITION), j) - load(vector(system, first, POSITION), j)
        at_first += gap * load(vector(system, first, MOMENTUM), j)
        at_last += gap * load(vector(system, last, MOMENTUM), j)
    return (total(at_first) * step <= 0) | (total(at_last) * step <= 0)
