"""Tells discrete unknowns that the data settle from those that only move together with others."""

import dataclasses

import numpy as np

from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.model.engine import Chains
from lacewing.model.run import Run
from lacewing.model.scouting import MOST_SCOUTS, SCOUT_DRAWS, SCOUT_WARM_UP
from lacewing.model.starts import Starts
from lacewing.samplers import Target

_MOST_FOLLOWED = 4
_MOST_SWITCHING = 50  # More are the states of subjects, of which some are always settled.
_SCOUTING_SECONDS = 2.0
_LEAST_SHARE_AWAY = 0.1  # of a short chain's draws


def starts_apart(run: Run, acceptance: float) -> Values | None:
    """If every chain is held in one state and another matters too, starts in both.

    Chains that agree because none can move would pass any test of convergence.
    """
    if run.engine.period > 1:
        return None
    found = (search(run, acceptance) for search in (_other_sites, _other_choice, _other_predictor))
    if (other := next((each for each in found if each is not None), None)) is None:
        return None
    if run.settings.chains == 1:
        raise ModelError(
            "--chains",
            "some unknowns can change only together, so one chain would stay in one of several "
            "states that matter, and its answer would be wrong.",
            "Run more chains to see which unknowns they are.",
        )
    return np.vstack([run.sampler.positions[:-1], other])


def _other_choice(run: Run, acceptance: float) -> Values | None:
    """For a discrete unknown that never changed: a lone one, a switch or a choice of prior."""
    plan, outputs, seed = run.engine.plan, run.outputs, run.settings.seed
    watched = [v.start for v in plan.graph.variables.values() if v.size == 1]
    watched = [element for element in watched if plan.discretes.number[element] >= 0]
    # Among components with unknown parameters, another choice may be only another labelling.
    fixed = [each for each in plan.chosen_priors if not plan.reads_continuous(each.expressions())]
    for group in (plan.gates.switching, plan.discretes_behind(fixed)):
        watched += group.tolist() if len(group) <= _MOST_SWITCHING else []
    watched = np.setdiff1d(watched, plan.gates.indicators).tolist()
    if not (watched and run.engine.dimension):
        return None

    def states(positions: Values) -> Values:
        output = outputs.unnamed(np.array(watched))
        return outputs.compute([output], run.chains, positions, seed)[output.name]

    drawn = states(run.positions)
    if not (is_still := np.ptp(drawn, axis=(0, 1)) == 0).any():
        return None
    # The usual starts are all near zero, so they may all lie under the same one of the priors.
    is_choosing = np.isin(watched, plan.discretes_behind(plan.chosen_priors))
    positions, levels = run.scouted(acceptance, _SCOUTING_SECONDS, (is_choosing & is_still).any())
    is_away = (states(positions) != drawn[0, 0])[:, :, is_still].any(axis=2)
    shares = is_away.mean(axis=1) * ~run.negligible(positions, levels)
    if shares[scout := shares.argmax()] < _LEAST_SHARE_AWAY:
        return None
    return np.asarray(positions[scout, is_away[scout]][-1])


def _other_predictor(run: Run, acceptance: float) -> Values | None:
    """Holds an indicator that never changed in its other state, while the rest adjust.

    Without a predictor, a correlated one may do as well; a vector may need its intercept to move.
    """
    engine, gates = run.engine, run.engine.plan.gates
    if engine.sites is None:
        return None
    places = engine.plan.places_of(gates.indicators)
    was_on = (run.positions[:, :, places] == gates.on).all(axis=(0, 1))
    switches = engine.plan.places_of(engine.plan.vector_switches)
    is_still = np.ptp(run.positions[:, :, switches], axis=(0, 1)) == 0
    for place in np.union1d(places[was_on], switches[is_still])[:MOST_SCOUTS].tolist():
        start, site = run.sampler.positions[:1], place - engine.dimension
        lower, upper = engine.sites.lower.copy(), engine.sites.upper.copy()
        start[0, place] = lower[site] if start[0, place] > lower[site] else lower[site] + 1
        lower[site] = upper[site] = start[0, place]
        held = dataclasses.replace(engine.sites, lower=lower, upper=upper)
        target = dataclasses.replace(Chains(engine, 1, run.chains).target(None), sites=held)
        if run.chains.log_density(start[0])[0] > -np.inf:
            scout, matters = _followed(run, target, start, acceptance)
            if matters[0]:
                return np.asarray(scout[0, -1])
    return None


def _followed(run: Run, target: Target, starts: Values, acceptance: float) -> tuple[Values, Values]:
    """Short chains' positions, and whether each is in a region that matters beside the run's."""
    sampler = run.new_sampler(target, starts, run.settings.seed, acceptance)
    sampler.warm_up(SCOUT_WARM_UP)
    scouts = sampler.draw(SCOUT_DRAWS)
    is_light = run.negligible(
        np.concatenate([scouts.positions, run.positions[:, -SCOUT_DRAWS:]]),
        np.concatenate([scouts.log_density, run.statistics["lp"][:, -SCOUT_DRAWS:]]),
    )
    return scouts.positions, ~is_light[: len(starts)]


def _other_sites(run: Run, acceptance: float) -> Values | None:
    """For sites that no possible change of one alone can move."""
    engine, sites, seed = run.engine, run.engine.plan.sites, run.settings.seed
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
    target = Chains(engine, len(found), run.chains).target(None)
    scouts, matters = _followed(run, target, np.array(found), acceptance)
    stays_away = (scouts[:, :, engine.dimension + still] != drawn[0, 0, still]).all(axis=1)
    apart = np.flatnonzero(stays_away.any(axis=1) & matters)
    return scouts[apart[0], -1] if len(apart) else None
