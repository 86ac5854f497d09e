"""Posterior densities: alone, across fits, and against their priors."""

from __future__ import annotations

from matplotlib.figure import Figure

from lacewing.report import figures
from lacewing.report.figures import COLOURS, house_style, name_colours, panels
from lacewing.report.selection import Fits, Names, by_label, choose, select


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
