"""Measures whether a prior whose width a discrete unknown chooses has a narrow spike."""

import numpy as np

from lacewing.distributions.base import Scalar
from lacewing.distributions.graph import stream_of
from lacewing.ir.expr import Axis, Expr, real, table
from lacewing.ir.plates import Step, row_numbers
from lacewing.ir.statements import INPUT, OUTPUT
from lacewing.model.run import Run
from lacewing.structure.coordinates import Block

_LEAST_RATIO = 20.0  # of the widest state to the narrowest; NUTS copes with less
_MOST_STATES = 16
_REPEATS = 8


def _measures(block: Block) -> list[Expr]:
    """From two draws, whose random numbers are the same in every state: their distance, and on the
    unconstrained scale their distance and place."""
    family, random = block.prior.distribution, stream_of(block.prior.target.body)
    if not (isinstance(family, Scalar) and block.support):
        return [scale := block.prior_spread()[1] ** -0.5, scale, real(0)]
    first, second = family.draw(random), family.draw(random)
    place = block.support.unconstrain(first)
    return [abs(first - second), abs(place - block.support.unconstrain(second)), place]


def narrowest_spike(run: Run) -> tuple[float, float] | None:
    """Its width and centre at the chains' positions, unless it is being handled."""
    plan = run.engine.plan
    if plan.passes.spike_width or not plan.switched_priors:
        return None
    discretes = plan.discretes
    chosen = Axis(len(discretes.elements))
    steps = [
        *plan.roles.definitions,
        *[block.definition() for block in plan.blocks if not block.prior.distribution.discrete],
        Step((chosen,), INPUT[chosen.index + plan.size], table(discretes.elements, [chosen])),
    ]
    spans, width = [prior.span for prior in plan.switched_priors], 0
    for block in plan.blocks:
        if block.prior.span in spans:
            for value in _measures(block):
                place = 3 * row_numbers(block.plate) + width
                steps.append(Step(block.plate, value, place, OUTPUT))
                width += 1
            width += 3 * (block.size - 1)
    batch = run.engine.batch(steps, width)
    frame = run.chains.tuned(batch.module.frame())

    positions = np.repeat(run.sampler.positions, _REPEATS, axis=0)
    lowest = np.where(np.isfinite(discretes.lower), discretes.lower, 0)
    # A count is tried at its first two values.
    last = np.where(discretes.upper - lowest < _MOST_STATES, discretes.upper - lowest, 1)
    measured = []
    for state in range(int(last.max(initial=0)) + 1):
        values = lowest + np.minimum(state, last)
        inputs = np.hstack([positions, np.tile(values, (len(positions), 1))])
        measured.append(np.median(batch.run(frame, inputs), axis=0))
    by_state = np.ma.masked_invalid(measured).reshape(len(measured), -1, 3)
    spreads = np.ma.masked_less_equal(by_state[:, :, 0], 0)
    is_spike = (spreads.max(axis=0) > _LEAST_RATIO * spreads.min(axis=0)).filled(False)
    narrow = by_state[spreads.argmin(axis=0), np.arange(len(is_spike)), 1:][is_spike]
    found = [(width, centre) for width, centre in narrow.filled(0).tolist() if width > 0]
    return min(found, default=None)
