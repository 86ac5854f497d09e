"""One transition of the No-U-Turn sampler.

Hoffman and Gelman (2014), with the multinomial sampling of Betancourt (2017) and Stan's two extra
checks across adjoining subtrees. It departs from Stan in four ways. U-turns are judged by
differences of positions, so no sums of momenta are kept. They are not looked for in the briefest
subtrees. Weights are not logarithms, so a point costs one `exp`. The tree is a loop over leaves
with a stack of finished subtrees, and a point stays in the slot where it was computed until nothing
refers to it.
"""

import math
from typing import NamedTuple

from lacewing.native.compiled import helper, offset
from lacewing.native.lanes import trailing_zeros
from lacewing.samplers.hamiltonian import (
    FIRST_POINT,
    FORWARD,
    System,
    is_turning,
    launch,
    leapfrog,
)
from lacewing.samplers.variates import subkey, uniform

DIVERGENCE = 1000.0
"""The energy error that counts as a divergence."""
DEEPEST = 24
"""Slots in use are the bits of one word, which limits the depth."""
STACK_WORDS = 3 * (DEEPEST + 2)

_LARGEST_LOG_WEIGHT = 300.0
_BRIEFEST_TURN, _MOST_UNCHECKED = 2.0, 4  # A time, and a depth.


def slots_needed(max_depth: int) -> int:
    return FIRST_POINT + 2 * max_depth + 6


class Transition(NamedTuple):
    slot: int
    log_density: float
    energy: float
    depth: int
    steps: int  # Leapfrogs, and so gradients.
    accept: float
    worst_error: float  # Infinite after an impossible point.


@helper(inline=True)
def _join_is_turning(
    system: System, first: int, left_last: int, right_first: int, last: int, step: float
) -> bool:
    if is_turning(system, first, last, step):
        return True
    if first == left_last:
        return False
    return is_turning(system, first, right_first, step) | is_turning(system, left_last, last, step)


@helper(inline=True)
def _unchecked_depth(gap: float) -> int:
    """The deepest tree, of points `gap` apart in time, that is too brief to be turning.

    A well scaled target takes a time of pi to cross. In few dimensions a trajectory often seems to
    turn much sooner, at one end of a narrow ellipse, and stopping there wastes the draw.
    """
    depth = 0
    while depth < _MOST_UNCHECKED and ((2 << depth) - 1) * gap < _BRIEFEST_TURN:
        depth += 1
    return depth


@helper
def transition(
    system: System, slot: int, log_density: float, key: int, step_size: float, max_depth: int
) -> Transition:
    """Move on from the point in `slot`, whose gradient is there too."""
    firsts, lasts = system.stack, offset(system.stack, DEEPEST + 2)
    held = offset(lasts, DEEPEST + 2)  # The slots that the stack refers to below each level.
    start_energy = launch(system, slot, subkey(key, 0), step_size) - log_density
    directions = subkey(key, 1)
    leapfrogs = 2 if system.is_paired else 1  # From one point to the next.
    unchecked = _unchecked_depth(leapfrogs * step_size)

    chosen, energy = slot, start_energy
    backward_tip = forward_tip = slot
    base_energy, tree_weight = start_energy, 1.0
    depth, steps, accepted, worst_error = 0, 0, 0.0, 0.0
    stopped = False
    while depth < max_depth and not stopped:
        end = (directions >> depth) & 1
        step = step_size * (2 * end - 1)
        firsts[0] = backward_tip if end == FORWARD else forward_tip
        lasts[0] = forward_tip if end == FORWARD else backward_tip
        held[1] = (1 << FIRST_POINT) - 1 | 1 << backward_tip | 1 << forward_tip | 1 << chosen
        level, subtree_weight = 1, 0.0
        candidate, candidate_density, candidate_energy = chosen, log_density, energy
        earlier_candidate = candidate
        for leaf in range(1 << depth):
            # The candidate is the previous leaf, which the stack holds, or the one from before it.
            # Not asking which lets this gradient start before the previous weight is known.
            slot = trailing_zeros(~(held[level] | 1 << earlier_candidate))
            earlier_candidate = candidate
            leaf_density, kinetic = leapfrog(system, end, slot, step)
            steps += 1
            leaf_energy = kinetic - leaf_density
            error = leaf_energy - start_energy
            if not -math.inf < error < DIVERGENCE:
                worst_error, stopped = math.inf, True
                break
            worst_error = max(worst_error, error)

            if base_energy - leaf_energy > _LARGEST_LOG_WEIGHT:
                shrink = math.exp(leaf_energy - base_energy)
                tree_weight, subtree_weight = tree_weight * shrink, subtree_weight * shrink
                base_energy = leaf_energy
            weight = math.exp(base_energy - leaf_energy)
            accepted += 1.0 if error < 0 else weight
            subtree_weight += weight
            taken = uniform(key, 2 * steps) * subtree_weight <= weight
            candidate = slot if taken else candidate
            candidate_density = leaf_density if taken else candidate_density
            candidate_energy = leaf_energy if taken else candidate_energy

            # Each trailing one of the leaf's number completes a subtree.
            first = slot
            for height in range(trailing_zeros(~leaf)):
                level -= 1
                stopped = height >= unchecked and _join_is_turning(
                    system, firsts[level], lasts[level], first, slot, step
                )
                if stopped:
                    break
                first = firsts[level]
            if stopped:
                break
            firsts[level], lasts[level] = first, slot
            held[level + 1] = held[level] | 1 << first | 1 << slot
            level += 1
        if stopped:
            break

        depth += 1
        taken = uniform(key, 2 * steps + 1) * tree_weight < subtree_weight
        chosen = candidate if taken else chosen
        log_density = candidate_density if taken else log_density
        energy = candidate_energy if taken else energy
        tree_weight += subtree_weight
        backward_tip = backward_tip if end == FORWARD else slot
        forward_tip = slot if end == FORWARD else forward_tip
        stopped = depth > unchecked and _join_is_turning(
            system, firsts[0], lasts[0], firsts[1], slot, step
        )
    return Transition(
        chosen, log_density, energy, depth, leapfrogs * steps, accepted / steps, worst_error
    )
