"""Posterior densities: alone, across fits, and against their priors."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lacewing.model.fit import Fit, HasFit, fit_of
from lacewing.posterior.draws import Floats
from lacewing.report import figures
from lacewing.report.figures import COLOURS, house_style, name_colours, panels
from lacewing.report.selection import Fits, Names, by_label, choose, main_unknowns, select
from lacewing.report.smoothing import visible_range

_PRIOR_REACH = 1.0  # widths of the posterior, on either side of it
_FEWEST_SMOOTHED = 60


@house_style()
def density(fits: Fits, names: Names = None) -> Figure:
    """The posterior of each quantity on its own scale, with a curve for each fit."""
    named = by_label(fits)
    titles = choose(next(iter(named.values())), names, 12).names
    made, axes = panels(titles, columns=4, row_height=1.35)
    for k, fit in enumerate(named.values()):
        for panel, draws in zip(axes, select(fit, titles).draws(), strict=True):
            figures.density(panel, draws, colour=COLOURS[k % len(COLOURS)], fill=len(named) < 4)
    if len(named) > 1:
        name_colours(made, list(named))
    return made


@house_style()
def prior_posterior(fit: Fit | HasFit, names: Names = None) -> Figure:
    """Each posterior over its prior. A quantity whose prior is improper is left out."""
    from lacewing.report.prior_draws import prior_draws

    fit = fit_of(fit)
    if names is None:
        names = main_unknowns(fit) or None
    return draw_over_priors(fit, prior_draws(fit, choose(fit, names, 8).names))


@house_style()
def draw_over_priors(fit: Fit, priors: Mapping[str, Floats]) -> Figure:
    selection = select(fit, list(priors))
    made, axes = panels(selection.names, columns=4, row_height=1.35)
    for panel, prior, draws in zip(axes, priors.values(), selection.draws(), strict=True):
        _draw_prior(panel, prior[~np.isnan(prior)], draws[np.isfinite(draws)])
        figures.density(panel, draws)
    name_colours(made, ["posterior", "prior"])
    return made


def _draw_prior(axes: Axes, prior: Floats, posterior: Floats) -> None:
    """As much of it as leaves the posterior legible."""
    if not (prior.size and posterior.size):
        return
    low, high = visible_range(posterior)
    first, last = np.quantile(prior, [0.001, 0.999], method="nearest")
    reach = _PRIOR_REACH * (high - low)
    low, high = np.clip(first, low - reach, low), np.clip(last, high, high + reach)
    inside = int(((prior >= low) & (prior <= high)).sum())
    if inside >= _FEWEST_SMOOTHED or low == high:
        figures.density(axes, prior, colour=COLOURS[1], fill=False, limits=(low, high))
    else:
        axes.plot([low, high], [inside / prior.size / (high - low)] * 2, color=COLOURS[1])
    for line in axes.lines:
        line.set(clip_on=False, zorder=3)  # a vague prior lies along the axis
