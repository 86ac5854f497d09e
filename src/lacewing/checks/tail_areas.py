"""Mid p-values: where each observation lies in its predictive distribution."""

from __future__ import annotations

import dataclasses
import math
from typing import TYPE_CHECKING

import numpy as np

from lacewing.checks.observed import Observations
from lacewing.checks.pointwise import cautions_of
from lacewing.checks.replay import Replay
from lacewing.checks.simulation import Fresh, Simulation, no_replicates, replicable, replicate_of
from lacewing.checks.smoothing import by_blocks, means_and_errors
from lacewing.checks.terms import terms_of
from lacewing.distributions.base import Scalar
from lacewing.distributions.graph import Draw
from lacewing.distributions.tails import log_tail
from lacewing.ir.expr import real
from lacewing.ir.functions import equal, exp, where
from lacewing.ir.plates import Step, lookup
from lacewing.ir.statements import OUTPUT
from lacewing.model import Fit
from lacewing.model.fit import HasFit, fit_of
from lacewing.native.batches import stream_number

if TYPE_CHECKING:
    import pandas as pd

_MOST_TAILS, _FEWEST_DRAWS = 50_000_000, 400  # a large fit is thinned to this many evaluations
_CHEAP_TAILS, _MOST_REPEATS = 1_000_000, 16


def mid_p(fit: Fit | HasFit, *, fresh: Fresh = False, draws: int | None = None) -> pd.DataFrame:
    """P(replicate > observed) + P(replicate = observed) / 2, with its Monte Carlo error.

    A small value marks an observation above its prediction. The columns are `name`, `observed`,
    `mid_p` and `mcse`. Each element of a vector has its own row, and a censored value has none.

    Args:
        fresh: Unknowns to draw from their priors first; True is the random effects. That asks
            whether a unit could have come from the population of units, a much sharper test.
            The frame's `attrs["notes"]` names them.
        draws: Thin the fit to about this many. By default only a very large one is thinned.
    """
    import pandas as pd

    terms = terms_of((fit := fit_of(fit)).run.program).verified()
    graph = terms.graph
    seen = [draw for draw in replicable(terms) if draw.given]
    if not seen:
        raise no_replicates(terms)
    variables = Observations.of(terms).variables
    is_seen = np.zeros(graph.memory.size, bool)
    for draw in seen:
        is_seen[draw.target.body.payload] = graph.memory.known(draw.target.body.payload)
    cells = np.concatenate([v.elements[is_seen[v.elements]].ravel() for v in variables])
    place = np.full(graph.memory.size, -1)
    place[cells] = np.arange(len(cells))
    steps: list[Step] = []
    for step in map(_tail_area, seen):
        assert step.target is not None
        at = lookup(place, step.target)
        steps += filter(None, [dataclasses.replace(step, target=at).take(at >= 0)])
    (simulation := Simulation.after(terms, fresh)).verify(steps)
    draws = draws or max(_FEWEST_DRAWS, _MOST_TAILS // len(cells))
    replay = Replay.by_name(fit.run, graph).thinned(draws)
    # Several fresh effects for each draw leave little error beside that of the fit itself.
    spare = _CHEAP_TAILS // (len(cells) * math.prod(replay.shape)) if fresh else 1
    seeds = [stream_number(fit.seed, k) for k in range(min(max(spare, 1), _MOST_REPEATS))]
    chunks = replay.chunks(simulation.graph, steps, np.arange(len(cells) + 1), *seeds)
    mean, error, _ = np.concatenate([by_blocks(means_and_errors, v) for _, v in chunks], axis=1)
    values = graph.memory.values(cells)
    names = Observations(variables, np.array([cells, cells]), values, values, values).names
    cautions_of(fit)
    frame = pd.DataFrame({"name": names, "observed": values, "mid_p": mean, "mcse": error}, names)
    frame.attrs["notes"] = simulation.notes(terms)
    return frame


def _tail_area(draw: Draw) -> Step:
    """Given the unknowns: by the CDF if there is one, and otherwise by one replicate."""
    family, seen = draw.distribution, draw.given
    assert seen is not None
    if isinstance(family, Scalar):
        try:
            area = exp(log_tail(family, seen.body, upper_tail=True))
        except NotImplementedError:
            pass
        else:
            if family.discrete:
                area = area + 0.5 * exp(family.checked_log_density(seen.body))
            return Step(draw.plate, real(area), draw.target.body, OUTPUT)
    step = replicate_of(draw)
    value = seen[tuple(axis.index for axis in draw.target.axes)]
    return step.with_value(where(equal(step.value, value), 0.5, real(step.value > value)))
