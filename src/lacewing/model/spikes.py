"""Measures whether a prior whose width a discrete unknown chooses has a narrow spike."""

import numpy as np

from lacewing.distributions.graph import Draw
from lacewing.ir.expr import Axis, Expr, table
from lacewing.ir.plates import Step, count, row_numbers
from lacewing.ir.statements import INPUT, OUTPUT
from lacewing.model.run import Run
from lacewing.structure.spikes import location_and_scale

_LEAST_RATIO = 20.0  # of the widest state to the narrowest; NUTS copes with less
_MOST_STATES = 16
_REPEATS = 4


def _spread(prior: Draw) -> Expr:
    """Its scale; or one draw, whose random numbers are the same in every state."""
    found = location_and_scale(prior.distribution)
    return abs(prior.simulated().value) if found is None else found[1]


def spike_width(run: Run) -> float | None:
    """The width of the narrowest spike at the chains' positions, unless it is being handled."""
    plan = run.engine.plan
    if plan.passes.spike or not plan.switched_priors:
        return None
    discretes = plan.discretes
    chosen = Axis(len(discretes.elements))
    steps = [
        *plan.roles.definitions,
        *[block.definition() for block in plan.blocks if not block.prior.distribution.discrete],
        Step((chosen,), INPUT[chosen.index + plan.size], table(discretes.elements, [chosen])),
    ]
    width = 0
    for prior in plan.switched_priors:
        steps.append(Step(prior.plate, _spread(prior), row_numbers(prior.plate) + width, OUTPUT))
        width += count(prior.plate)
    batch = run.engine.batch(steps, width)
    frame = run.chains.tuned(batch.module.frame())

    positions = np.repeat(run.sampler.positions, _REPEATS, axis=0)
    lowest = np.where(np.isfinite(discretes.lower), discretes.lower, 0)
    is_switch = discretes.upper - lowest < _MOST_STATES
    spreads = []
    for state in range(int((discretes.upper - lowest)[is_switch].max(initial=0)) + 1):
        values = np.minimum(lowest + np.where(is_switch, state, 1), discretes.upper)
        inputs = np.hstack([positions, np.tile(values, (len(positions), 1))])
        spreads.append(np.median(batch.run(frame, inputs), axis=0))
    usable = np.ma.masked_less_equal(np.ma.masked_invalid(spreads), 0)
    narrowest = usable.min(axis=0)
    is_spike = (usable.max(axis=0) > _LEAST_RATIO * narrowest).filled(False)
    return float(narrowest[is_spike].min()) if is_spike.any() else None
