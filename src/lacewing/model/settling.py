"""Measures how many transitions the module after a `cut` needs to follow the one before it."""

import dataclasses
import math

import numpy as np

from lacewing.errors import ModelError
from lacewing.model.engine import Chains
from lacewing.model.run import Run

_LOOKS, _MOST_CORRELATION = 5, 0.4  # Over a whole period, 0.4^5 = 1% of a lag is left.
_PERIODS = 100
_LONGEST_PERIOD = 5000
_NEVER = 2**52


def period_needed(run: Run) -> int | None:
    """A longer period, if the second module is slow to forget where it was with the first held."""
    engine = run.engine
    if engine.sites is None or engine.period == 1:
        return None
    is_held = engine.plan.sites.before_cut
    held = dataclasses.replace(engine.sites, period=np.where(is_held, _NEVER, 1))
    chains = Chains(engine, run.settings.chains, run.chains)
    target = dataclasses.replace(chains.target(None), sites=held)
    sampler = run.new_sampler(target, run.sampler.positions, run.settings.seed + 1, run.acceptance)
    sampler.state = run.sampler.state
    run.progress.begin("Checking the cut", None)
    draws = sampler.draw(_PERIODS * _LOOKS, max(1, engine.period // _LOOKS)).positions
    draws = draws[:, :, (np.ptp(draws, axis=1) > 0).any(axis=0)]
    draws -= draws.mean(axis=1, keepdims=True)
    correlations = (draws[:, 1:] * draws[:, :-1]).sum(axis=(0, 1)) / (draws**2).sum(axis=(0, 1))
    if (slowest := correlations.max(initial=0)) <= _MOST_CORRELATION:
        return None
    if engine.period >= _LONGEST_PERIOD:
        raise ModelError(
            None,
            f"The part of the model after cut() does not settle within {engine.period:,} "
            "transitions of each draw before it, so its answer would be wrong.",
            "Fit that part alone with the cut values as data, to see why it mixes so slowly.",
        )
    factor = 2 * math.log(_MOST_CORRELATION) / math.log(slowest)
    return min(math.ceil(engine.period * factor), _LONGEST_PERIOD)
