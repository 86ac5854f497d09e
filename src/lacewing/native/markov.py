"""The forward algorithm of a hidden Markov model, for `ir.linalg.forward_algorithm`."""

import math

from lacewing.native.compiled import Ints, Reals, compiled, helper, offset
from lacewing.native.dense import add_multiple, copy, dot, fill


@helper
def _filter(times: int, states: int, a: Reals, chances: Reals) -> float:
    """Row t of `chances` becomes those of the states at time t, given what was seen before it."""
    transitions, weights = offset(a, states), offset(a, (1 + states) * states)
    copy(states, a, chances)
    total = 0.0
    for t in range(times):
        now, seen = offset(chances, t * states), offset(weights, t * states)
        scale, after = dot(states, now, seen), offset(now, states)
        total += math.log(scale)
        if not scale > 0:
            break
        fill(states, after, 0.0)
        for i in range(states):
            add_multiple(states, now[i] * seen[i] / scale, offset(transitions, i * states), after)
    return total


@compiled
def forward_algorithm(n: int, a: Reals, out: Reals, scratch: Reals, table: Ints) -> None:
    out[0] = _filter(n - 1 - table[0], table[0], a, scratch)


@compiled
def forward_algorithm_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, table: Ints
) -> None:
    if d_out[0] == 0 or not math.isfinite(out[0]):
        return
    states, times = table[0], n - 1 - table[0]
    _filter(times, states, a, scratch)
    later, future = offset(scratch, times * states), offset(scratch, (times + 1) * states)
    fill(states, future, d_out[0])
    for t in range(times - 1, -1, -1):
        now, row = offset(scratch, t * states), (1 + states + t) * states
        scale = dot(states, now, offset(a, row))
        for i in range(states if t < times - 1 else 0):
            moves = (1 + i) * states
            future[i] = dot(states, offset(a, moves), later)
            add_multiple(states, now[i] * a[row + i] / scale, later, offset(d_a, moves))
        for i in range(states):
            d_a[row + i] += now[i] * future[i] / scale
            later[i] = a[row + i] * future[i] / scale
    add_multiple(states, 1.0, later, d_a)
