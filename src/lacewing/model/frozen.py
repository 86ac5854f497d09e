"""Tells discrete sites that the data settle from those that only move together with others."""

import numpy as np

from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.model.engine import Chains
from lacewing.model.run import Run
from lacewing.model.scouting import MOST_SCOUTS, SCOUT_DRAWS, SCOUT_WARM_UP
from lacewing.model.starts import Starts

_MOST_FOLLOWED = 4


def starts_apart(run: Run, acceptance: float) -> Values | None:
    """If every chain is held in one state and another matters too, starts in both.

    Chains that agree because none can move would pass any test of convergence.
    """
    engine, sites, seed = run.engine, run.engine.plan.sites, run.settings.seed
    if not sites.is_discrete.any() or engine.period > 1:
        return None
    drawn, starts = run.positions[:, :, engine.dimension :], run.sampler.positions
    is_still = drawn.min(axis=(0, 1)) == drawn.max(axis=(0, 1))
    still = np.flatnonzero(is_still & sites.is_discrete & (sites.lower < sites.upper))
    if not len(still):
        return None
    search = Starts(Chains(engine, 1, run.chains), seed, [])
    tried = [still, *search.random.permutation(still)[:MOST_SCOUTS, None]]
    found = [p for some in tried if (p := search.beyond_reach(starts[0], some)) is not None]
    if not (found := found[:_MOST_FOLLOWED]):
        return None
    target = Chains(engine, len(found), run.chains)
    sampler = run.new_sampler(target.target(None), np.array(found), seed, acceptance)
    sampler.warm_up(SCOUT_WARM_UP)
    scouts = sampler.draw(SCOUT_DRAWS)
    is_light = run.negligible(
        np.concatenate([scouts.positions, run.positions[:, -SCOUT_DRAWS:]]),
        np.concatenate([scouts.log_density, run.statistics["lp"][:, -SCOUT_DRAWS:]]),
    )[: len(found)]
    stays_away = (scouts.positions[:, :, engine.dimension + still] != drawn[0, 0, still]).all(1)
    if not len(apart := np.flatnonzero(stays_away.any(axis=1) & ~is_light)):
        return None
    if len(starts) == 1:
        raise ModelError(
            "--chains",
            "some discrete unknowns can change only together, so one chain would stay in one of "
            "several states that matter, and its answer would be wrong.",
            "Run more chains to see which unknowns they are.",
        )
    starts[-1] = scouts.positions[apart[0], -1]
    return starts
