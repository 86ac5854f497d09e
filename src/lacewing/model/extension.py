"""Lengthens a run that has finished. Its earlier draws stay as they are."""

import dataclasses
import math

import numpy as np

from lacewing.errors import ModelError
from lacewing.model import convergence
from lacewing.model.recovery import positions_of
from lacewing.model.run import MOST_STORED, Run
from lacewing.model.settings import Settings
from lacewing.native.batches import stream_number

_BUDGET_EARLIER_RUNS = 4
_WARMED_AGAIN = "The fit had no usable state of its sampler, so a new warm-up preceded later draws."
_REPEATED = "More draws showed that a count needs a wider range, so the whole run was repeated."


def settings_for(run: Run, draws: int | None, ess: float | None) -> Settings:
    ess = run.settings.ess if ess is None else ess
    settings = dataclasses.replace(run.settings, draws=draws, ess=ess)
    if draws is not None:
        if draws < run.length:
            raise ModelError(
                "--draws",
                f"each chain already has {run.length:,} draws.",
                f"Give the total: for {draws:,} more, that is {run.length + draws}.",
            )
        run.require_room(draws)
    return settings


def extend(run: Run, draws: int | None, ess: float | None) -> Run:
    """To `draws` in each chain, or else until it has converged."""
    run.settings, run.verdict = settings_for(run, draws, ess), None
    if draws == run.length or (draws is None and run.judge().converged):
        return run
    if not run.is_warm:
        _warm_up_again(run)
    if draws is not None:
        run.extend(draws - run.length)
    else:
        each_draw = run.settings.chains * run.width
        room = max(convergence.MOST_KEPT_NUMBERS / each_draw, convergence.most_kept(run))
        longest = min(max(room, 4 * run.length), MOST_STORED / each_draw) * run.thin
        budget = run.seconds + convergence.budget_of(run, _BUDGET_EARLIER_RUNS)
        for _ in convergence.until_converged(run, budget, longest, most=math.inf):
            pass
    if run.needs_wider_windows():
        passes = run.engine.plan.passes
        passes = dataclasses.replace(passes, reach=3 * passes.reach)
        run = convergence.sample(run.program, passes, run.settings, run.progress, run.journal)
        run.notes.append(_REPEATED)
    return run


def _warm_up_again(run: Run) -> None:
    """Warm-up moves the coordinates, so the earlier draws are placed in them afresh."""
    # With the same random numbers as before, the chains would retrace their earlier paths.
    run.warm_up(run.positions[:, -1], stream_number(run.settings.seed, run.length))
    if (positions := positions_of(run)) is None:
        raise ModelError(None, "This fit's draws cannot be carried on from.", "Fit it again.")
    levels = np.array([[run.chains.log_density(at)[0] for at in chain] for chain in positions])
    statistics = run.statistics
    statistics |= {"lp": levels, "energy": statistics["energy"] + statistics["lp"] - levels}
    run.positions, run.verdict = positions, None
    run.notes.append(_WARMED_AGAIN)
