"""Draws from the prior of some of a fit's quantities."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lacewing.checks.generative import generative
from lacewing.checks.prediction import prior_predict
from lacewing.checks.simulation import Simulation
from lacewing.checks.terms import terms_of
from lacewing.errors import ModelError
from lacewing.posterior import Posterior
from lacewing.posterior.draws import Floats
from lacewing.posterior.quantities import Quantities

if TYPE_CHECKING:
    from lacewing.model import Fit

_MOST_SAMPLED = 300  # unknowns; with no data to tame it, a prior can take far longer than its fit
_MOST_DRAWS, _FEWEST_DRAWS, _MOST_NUMBERS = 1000, 100, 1_000_000  # for each of four chains


def prior_draws(fit: Fit, names: Sequence[str]) -> dict[str, Floats]:
    """For those that have a proper prior. Raises ModelError if none has."""
    variables = fit.posterior.variables_behind(names)
    try:
        return _drawn_together(fit, variables, names)
    except ModelError:
        found: dict[str, Floats] = {}
        for variable in variables if len(variables) > 1 else ():
            try:
                found |= _drawn_together(fit, [variable], names)
            except ModelError:
                continue
        if not found:
            raise
        return {name: found[name] for name in names if name in found}


def _needs_sampler(fit: Fit, variables: list[str]) -> bool:
    found = generative(terms_of(fit.run.program))
    simulation = Simulation(found, found.unknown)
    return not found.is_joint or bool(len(simulation.undrawn(simulation.layout([], variables)[0])))


def _drawn_together(fit: Fit, variables: list[str], names: Sequence[str]) -> dict[str, Floats]:
    if fit.run.engine.size > _MOST_SAMPLED and _needs_sampler(fit, variables):
        problem = "The prior cannot be drawn from directly, and sampling one so large is slow."
        raise ModelError(None, problem, "lw.prior_predict will do it.")
    outputs = [fit.run.outputs.named(variable) for variable in variables]
    size = sum(int(np.prod(output.shape)) for output in outputs)
    draws = int(np.clip(_MOST_NUMBERS // size, _FEWEST_DRAWS, _MOST_DRAWS))
    prior = prior_predict(fit, draws=draws, monitor=variables, outcomes=False, seed=fit.seed)
    if prior.cautions:
        raise ModelError(None, "Sampling the prior alone did not converge, so it may be improper.")
    labels = {output.name: output.labels for output in outputs}
    drawn = Posterior(dict(prior), labels=labels, titles=fit.posterior.titles)
    quantities = Quantities(drawn, variables)
    row_of = {name: row for row, name in enumerate(quantities.names)}
    held = [name for name in names if name in row_of]
    taken = quantities.take(np.array([row_of[name] for name in held], np.intp))
    return dict(zip(held, taken, strict=True))
