"""Measures how many transitions the module after a `cut` needs to follow the one before it."""

import dataclasses
import math

import numpy as np

from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.model.engine import Chains
from lacewing.model.run import Run

_LOOKS, _MOST_CORRELATION = 5, 0.25  # Over a whole period, 0.25^5 = 0.1% of a lag is left.
_STAYS, _STAY = 8, 150  # Values of the first module in each chain, and the looks at each.
_LONGEST_PERIOD = 5000


def period_needed(run: Run) -> int | None:
    """A longer period, if the second module is slow to forget where it was with the first held."""
    engine = run.engine
    if engine.sites is None or engine.period == 1:
        return None
    is_held = engine.plan.sites.before_cut
    gap = max(1, engine.period // _LOOKS)
    held = dataclasses.replace(engine.sites, period=np.where(is_held, gap * _STAY, 1))
    chains = Chains(engine, run.settings.chains, run.chains)
    target = dataclasses.replace(chains.target(None), sites=held)
    sampler = run.new_sampler(target, run.sampler.positions, run.settings.seed + 1, run.acceptance)
    sampler.state = run.sampler.state
    run.progress.begin("Checking the cut", None)
    sampler.draw(-sampler.iterations % (gap * _STAY))  # so that each stay begins with a change
    slowest = max(_slowest(sampler.draw(_STAY, gap).positions) for _ in range(_STAYS))
    if slowest <= _MOST_CORRELATION:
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


def _slowest(draws: Values) -> float:
    """The greatest lag-one correlation of any chain and unknown, less what chance might add."""
    series = np.moveaxis(draws, 1, 0)[:, np.ptp(draws, axis=1) > 0]
    series = series - series.mean(axis=0)
    correlations = (series[1:] * series[:-1]).sum(axis=0) / (series**2).sum(axis=0)
    chance = math.sqrt(2 * math.log(_STAYS * series.shape[1] + 1) / _STAY)
    return float(correlations.max(initial=0)) - chance / 2
