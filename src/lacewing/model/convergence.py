"""Samples until the answer can be trusted, starting afresh where the sampler itself is at fault."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from lacewing.ir.ops import Values
from lacewing.model.frozen import starts_apart
from lacewing.model.program import Program
from lacewing.model.progress import Progress
from lacewing.model.run import FEWEST_DRAWS, Run
from lacewing.model.scouting import NEGLIGIBLE, SCOUT_DRAWS
from lacewing.model.settings import Settings
from lacewing.model.settling import period_needed
from lacewing.model.spikes import narrowest_spike
from lacewing.model.starts import NoStart
from lacewing.posterior import Verdict
from lacewing.samplers import Journal
from lacewing.samplers.nuts import DEEPEST
from lacewing.structure import Passes

_ACCEPTANCE = (0.8, 0.93, 0.995, 0.9995)  # each run that diverges moves one place along
_FIRST_DRAWS, _FIRST_SECONDS = 1000, 4.0
_BUDGET_SECONDS, _BUDGET_FIRST_RUNS = 60.0, 12  # by an estimate of the work, never by a clock
_MOST_TRANSITIONS = 2_000_000
_MOST_KEPT_DRAWS, MOST_KEPT_NUMBERS = 20_000, 60_000_000  # beyond these a growing run is thinned
_MOST_UNTHINNED = 4 * MOST_KEPT_NUMBERS
_REPEATING_SECONDS = 3.0
_FEWEST_SWINGING = 100  # dimensions
_LONG_TAIL_GROWTH, _LONG_TAIL_SECONDS = 4.0, 5.0
_MOST_SCOUTINGS, _SCOUTING_SECONDS, _PRECAUTION_SECONDS = 2, 10.0, 0.5
_MOST_PARTINGS = 6  # A chain restarted in a narrow state may slip out of it while it warms up.

_WALLS = (
    "The posterior reaches values that the model forbids, where gradients are no guide, so the run "
    "was repeated with one unknown updated at a time."
)
_FROZEN = (
    "A discrete unknown can change only together with other unknowns, which no update does. "
    "One chain was restarted in a state that the others could not reach."
)
_SPIKE = "A prior has a narrow spike, so its unknowns were sampled on a scale that widens it."
_LOST = (
    "The posterior has several modes. Chains that had settled in ones with less than "
    f"{NEGLIGIBLE:.1%} of the probability were restarted, after a search for others."
)


def sample(
    program: Program,
    passes: Passes,
    settings: Settings,
    progress: Progress,
    journal: Journal | None,
) -> Run:
    first = settings.target_accept or _ACCEPTANCE[0]
    acceptances = [first, *[each for each in _ACCEPTANCE if each > first + 0.01]]
    notes: dict[str, str] = {}
    no_start: NoStart | None = None
    resumed: tuple[Run, Values] | None = None
    scoutings = partings = 0
    while True:
        try:
            run = Run(program, passes, settings, progress, journal)
            run.start(acceptances[0], resumed)
        except NoStart as error:
            if not (passes.gradients or passes.summing_out):
                raise no_start or error from None
            # One unknown at a time, a search can work its way into the possible region.
            no_start = no_start or error
            if passes.summing_out and program.compiled(passes).plan.elimination:
                passes = dataclasses.replace(passes, summing_out=False)
            else:
                passes = dataclasses.replace(passes, summing_out=False, gradients=False)
            continue
        resumed = None
        if spike := narrowest_spike(run):
            passes = dataclasses.replace(passes, spike_width=spike[0], spike_centre=spike[1])
            notes["spike"] = _SPIKE
            continue
        if period := period_needed(run):
            passes = dataclasses.replace(passes, settling=period)
            notes["cut"] = f"The part after cut() needed {period:,} transitions for each draw."
            continue
        for _ in _grow(run):
            if run.needs_wider_windows():
                passes = dataclasses.replace(passes, reach=3 * passes.reach)
            elif (
                scoutings < _MOST_SCOUTINGS
                and (starts := _scout(run, acceptances[0], scoutings)) is not None
            ):
                resumed, scoutings = (run, starts), scoutings + 1
                notes["modes"] = _LOST
            elif (
                partings < _MOST_PARTINGS
                and (starts := _unreached(run, acceptances[0])) is not None
            ):
                resumed, notes["frozen"], partings = (run, starts), _FROZEN, partings + 1
            elif scoutings < _MOST_SCOUTINGS and settings.warmup is None and run.began_too_soon():
                resumed, scoutings = (run, run.sampler.positions), scoutings + 1
            elif run.too_divergent and run.meets_walls():
                passes, notes["sampler"] = dataclasses.replace(passes, gradients=False), _WALLS
            elif len(acceptances) > 1 and (run.too_divergent or _is_worth_repeating(run)):
                places = 2 if _is_worth_repeating(run) and len(acceptances) > 3 else 1
                resumed, acceptances = (run, run.sampler.positions), acceptances[places:]
                notes["sampler"] = (
                    f"After divergences, the run was repeated with target_accept {acceptances[0]}."
                )
            else:
                continue
            break
        else:
            run.notes += notes.values()
            return run


def _is_worth_repeating(run: Run) -> bool:
    """Even one divergence hints at a tail that the steps are too long to enter."""
    is_cheap = run.settings.draws is None and run.seconds < _REPEATING_SECONDS
    return is_cheap and bool(run.statistics["diverging"].any())


def _unreached(run: Run, acceptance: float) -> Values | None:
    """Starts that include a state which matters and which no chain has entered."""
    return None if run.stages > 1 or run.length < SCOUT_DRAWS else starts_apart(run, acceptance)


def _scout(run: Run, acceptance: float, earlier: int) -> Values | None:
    """Looks hard if a chain is lost. A little where all might be, unless the length is fixed."""
    if run.length < SCOUT_DRAWS or run.engine.period > 1:
        return None
    if run.has_lost_chains():
        return run.better_starts(acceptance, _SCOUTING_SECONDS)
    is_first_look = not earlier and run.settings.draws is None and run.stages == 1
    if is_first_look and run.engine.plan.may_have_modes:
        return run.better_starts(acceptance, _PRECAUTION_SECONDS)
    return None


def _grow(run: Run) -> Iterator[None]:
    """Lengthen the run in stages, pausing after each."""
    settings = run.settings
    if settings.draws is not None:
        for length in sorted({min(_FIRST_DRAWS, settings.draws), settings.draws}):
            run.extend(length - run.length)
            yield
        return
    most = most_kept(run)
    pace = max(run.seconds, 1e-9) / max(run.sampler.iterations, 1)
    first = np.clip(_FIRST_SECONDS / pace / run.thin, FEWEST_DRAWS, _FIRST_DRAWS)
    run.thin *= (spacing := math.ceil(first / most))
    run.extend(int(first / spacing))
    budget = budget_of(run, _BUDGET_FIRST_RUNS)
    yield from until_converged(run, budget, _MOST_TRANSITIONS, most)


def most_kept(run: Run) -> float:
    """Draws in a chain. What is monitored may be so large that only a thinned run can be kept."""
    settings = run.settings
    room = min(_MOST_KEPT_DRAWS, MOST_KEPT_NUMBERS / (settings.chains * run.width))
    return max(room, FEWEST_DRAWS, 4 * settings.ess / settings.chains)


def _is_thin_enough(run: Run, verdict: Verdict) -> bool:
    """Whether kept draws are so nearly independent that only more of them can lower an R-hat.

    Among thousands of quantities, some R-hat of short chains passes 1.01 by chance alone.
    """
    ess = verdict.summary.figures.ess_bulk
    return run.length < _FIRST_DRAWS and bool((ess > run.settings.chains * run.length / 4).all())


def _useful_depth(run: Run, verdict: Verdict) -> int:
    """A limit on trees, if all that falls short is the spread of quantities that mix quickly.

    In many dimensions a trajectory swings from one side to the other. That is good for a mean,
    but leaves the distance from it alike; one half as long changes the distance more.
    """
    usual = int(np.median(run.statistics["tree_depth"][:, :FEWEST_DRAWS]))
    draws = run.settings.chains * run.length
    is_swinging = all(each.ess_bulk > 0.5 * draws for each in verdict.shortfalls)
    is_wide = run.engine.dimension >= _FEWEST_SWINGING
    return usual - 1 if is_wide and is_swinging and usual > 2 and verdict.shortfalls else DEEPEST


def budget_of(run: Run, times_so_far: float) -> float:
    return max(_BUDGET_SECONDS, times_so_far * run.seconds) * max(1, run.settings.ess / 400)


def until_converged(run: Run, budget: float, longest: float, most: float) -> Iterator[None]:
    """Grow within `budget` seconds and `longest` transitions, thinning to keep `most` draws."""
    times_separated, may_follow_tail = 0, True
    while True:
        yield
        run.progress.begin("Checking", None)
        verdict = run.judge()
        times_separated = times_separated + 1 if verdict.separated else 0
        growth = 1.3 * verdict.growth
        if verdict.converged and verdict.long_tailed and may_follow_tail:
            # Once only, since an sd may be infinite.
            growth, may_follow_tail = _LONG_TAIL_GROWTH, False
            if run.seconds > _LONG_TAIL_SECONDS:
                return
        elif verdict.growth == 1 or times_separated > (3 if run.seconds < 2 else 1):
            return
        if (depth := _useful_depth(run, verdict)) < DEEPEST:
            growth = verdict.growth
        transitions = run.length * run.thin
        affordable = (budget - run.seconds) / (run.seconds / run.sampler.iterations)
        more = min(
            np.clip(growth - 1, 0.5, 3) * transitions,
            affordable,
            longest - transitions,
        )
        if more < 0.2 * transitions:
            return
        if _is_thin_enough(run, verdict):
            most = max(
                most, min(2 * run.length, _MOST_UNTHINNED / (run.settings.chains * run.width))
            )
        while (transitions + more) / run.thin > most:
            run.halve()
        run.extend(math.ceil(more / run.thin), depth)
