"""Observations against what the fitted model predicts for them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lacewing.checks.tail_areas import mid_p
from lacewing.model.fit import Fit, HasFit, fit_of
from lacewing.posterior.draws import Floats
from lacewing.posterior.quantities import places_of
from lacewing.report import figures
from lacewing.report.figures import COLOURS, GREY, figure, house_style, name_colours, panels
from lacewing.report.replicated import Replicated, fair_sample, most_surprising
from lacewing.report.selection import Names, as_list, by_variable

if TYPE_CHECKING:
    import pandas as pd

GROUPS = 10
_INTERVAL = "#c3d9e8"


def _named_rows(fit: Fit, names: Names) -> pd.DataFrame:
    table = mid_p(fit)
    return table if names is None else table.iloc[places_of(as_list(names), table["name"].tolist())]


@house_style()
def predictive(fit: Fit | HasFit, names: Names = None) -> Figure:
    """Each observation against its predictive density. Of many, the most surprising are shown."""
    fit = fit_of(fit)
    return draw_densities(Replicated.of(fit, most_surprising(_named_rows(fit, names))))


@house_style()
def observed_predicted(fit: Fit | HasFit, names: Names = None) -> Figure:
    """Observed values against predictive medians and 95% intervals. Many are sampled at random."""
    fit = fit_of(fit)
    return draw_intervals(Replicated.of(fit, fair_sample(fit, _named_rows(fit, names))))


@house_style()
def draw_densities(found: Replicated) -> Figure:
    made, axes = panels(found.names, columns=4, row_height=1.1)
    for panel, observed, draws in zip(axes, found.observed, found.draws, strict=True):
        figures.density(panel, draws)
        panel.axvline(observed, color=COLOURS[1], linewidth=1.6)
    name_colours(made, ["predicted", "observed"])
    return made


def is_binary(found: Replicated) -> bool:
    """Whether there are enough outcomes of 0 or 1 to show in groups."""
    return len(found.names) >= 5 * GROUPS and bool(np.isin(found.draws, (0, 1)).all())


def grouped(found: Replicated) -> tuple[Floats, Floats]:
    """The observed and replicated shares of ones, in groups of rising predicted chance."""
    groups = np.array_split(np.argsort(found.draws.mean(axis=1), kind="stable"), GROUPS)
    return (
        np.array([found.observed[rows].mean() for rows in groups]),
        np.array([found.draws[rows].mean(axis=0) for rows in groups]),
    )


@house_style()
def draw_intervals(found: Replicated) -> Figure:
    variables = by_variable(found.names)
    columns = min(len(variables), 2)
    rows = -(-len(variables) // columns)
    made, grid = figure(rows, columns, height=1.2 + 3 * rows, squeeze=False)
    for axes, (variable, places) in zip(grid.flat, variables.items(), strict=False):
        own, name = found.part(places), figures.shorten(variable)
        _against(axes, *(grouped(own) if is_binary(own) else (own.observed, own.draws)))
        axes.set_title(f"share of {name} = 1" if is_binary(own) else name)
    for spare in grid.flat[len(variables) :]:
        spare.remove()
    name_colours(made, ["95% interval", "inside it", "outside it"], [_INTERVAL, *COLOURS])
    return made


def _against(axes: Axes, observed: Floats, draws: Floats) -> None:
    with np.errstate(invalid="ignore"):
        low, high = np.quantile(draws, [0.025, 0.975], axis=1, method="nearest")
        middle = np.median(draws, axis=1)
    is_outside = (observed < low) | (observed > high)
    weight = 1 if len(observed) < 150 else 0.6
    axes.vlines(middle, low, high, colors=_INTERVAL, linewidth=3 * weight, zorder=1)
    for rows, colour in ((~is_outside, COLOURS[0]), (is_outside, COLOURS[1])):
        axes.plot(middle[rows], observed[rows], "o", color=colour, ms=4.5 * weight, mew=0)
    axes.plot(np.sort(middle), np.sort(middle), color=GREY, linewidth=0.9, linestyle="--")
    axes.set(xlabel="predicted", ylabel="observed")
