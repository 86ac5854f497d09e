"""The figures of a geostatistical report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.spatial.distance import pdist

from lacewing.analyses.areas import PROBABILITIES, Scale
from lacewing.analyses.estimates import interval, pooled
from lacewing.analyses.geostat.correlation import correlation
from lacewing.analyses.geostat.landscape import Landscape
from lacewing.analyses.geostat.places import DEGREES, Places
from lacewing.analyses.geostat.survey import Survey
from lacewing.ir.ops import Values
from lacewing.report.figures import (
    COLOURS,
    GREY,
    INK,
    band,
    figure,
    forest,
    forest_height,
    name_colours,
    shorten,
)

_MOST_PIXELS_ACROSS = 900
_PAGE = 8.6  # inches


def _stretch(is_degrees: bool, y: Values) -> float:
    """How much longer a unit is northwards than eastwards."""
    return 1 / max(math.cos(math.radians(np.mean(y))), 0.1) if is_degrees else 1.0


def _from_zero(values: Values) -> Scale:
    return Scale.of_values(np.array([0, values.max()]))


@dataclass(frozen=True, eq=False)
class PixelMaps:
    land: Landscape
    sites: Places

    def prevalence(self, layers: Values) -> Figure:
        mean, sd, lower, upper = layers
        scale = _from_zero(upper)
        spread = Scale(0, float(sd.max()) or 1, palette="Purples")
        return self._panels(
            [
                ("Mean", mean, scale),
                ("Standard deviation", sd, spread),
                ("Lower end of the 95% interval", lower, scale),
                ("Upper end of the 95% interval", upper, scale),
            ]
        )

    def exceedance(self, thresholds: Sequence[float], layers: Values) -> Figure:
        titles = [f"Above {100 * each:g}%" for each in thresholds]
        return self._panels([(t, v, PROBABILITIES) for t, v in zip(titles, layers, strict=True)])

    def classes(self, names: Sequence[str], layers: Values) -> Figure:
        return self._panels([(n, v, _from_zero(v)) for n, v in zip(names, layers, strict=True)])

    def _panels(self, layers: list[tuple[str, Values, Scale]]) -> Figure:
        grid = self.land.grid
        rows, columns = divmod(self.land.pixels, grid.shape[1])
        top, bottom, left, right = rows.min(), rows.max() + 1, columns.min(), columns.max() + 1
        x, y = grid.centres(np.array([bottom, top]) - 0.5, np.array([left, right]) - 0.5)
        stretch = _stretch(grid.is_degrees, y)
        shape = stretch * np.ptp(y) / np.ptp(x)
        across = 1 if shape < 0.4 or len(layers) == 1 else 2
        down = -(-len(layers) // across)
        height = down * (0.45 + min(shape * (_PAGE / across - 0.9), 4.5))
        made, panels = figure(down, across, height=height, squeeze=False)
        skip = math.ceil(max(bottom - top, right - left) / _MOST_PIXELS_ACROSS)
        for axes, (title, values, scale) in zip(panels.flat, layers, strict=False):
            shown = self.land.on_grid(values)[top:bottom:skip, left:right:skip]
            colours = {"cmap": scale.palette, "vmin": scale.low, "vmax": scale.high}
            image = axes.imshow(shown, extent=(*x, *y), aspect=stretch, **colours)
            self._outline(axes)
            axes.scatter(*grid.positions(self.sites), s=2.5, c=INK, lw=0)
            axes.set(xlim=sorted(x), ylim=sorted(y))
            axes.set_title(shorten(title))
            axes.set_axis_off()
            key = axes.inset_axes((1.03, 0.1, 0.02 * across, 0.8))
            made.colorbar(
                image, key, format=None if scale is PROBABILITIES else PercentFormatter(1)
            )
        for spare in panels.flat[len(layers) :]:
            spare.remove()
        return made

    def _outline(self, axes: Axes) -> None:
        if self.land.shapes is None:
            return
        import shapely

        grid = self.land.grid
        tolerance = abs(grid.size[0]) * grid.shape[1] / _MOST_PIXELS_ACROSS
        simple = shapely.simplify(self.land.shapes.to_numpy(), tolerance)
        rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(simple)))
        axes.add_collection(LineCollection(list(rings), colors=INK, linewidths=0.5))


def survey_map(survey: Survey, sites: pd.DataFrame) -> Figure:
    x, y, observed = survey.places.x, survey.places.y, sites["observed"].to_numpy()
    stretch = _stretch(survey.places.crs == DEGREES, y)
    shape = stretch * np.ptp(y) / max(np.ptp(x), 1e-9)
    made, axes = figure(height=1 + float(np.clip(7 * shape, 1.5, 4)))
    scale, sizes = _from_zero(observed), 8 + 50 * sites["examined"] / sites["examined"].max()
    colours = {"cmap": scale.palette, "vmin": scale.low, "vmax": scale.high}
    marks = axes.scatter(x, y, sizes, observed, edgecolors=GREY, lw=0.4, **colours)
    axes.set_aspect(stretch, "datalim")
    axes.set(xlabel=shorten(survey.places.names[0]), ylabel=shorten(survey.places.names[1]))
    made.colorbar(marks, format=PercentFormatter(1))
    return made


def correlations(survey: Survey, phi: Values, smoothness: float) -> Figure:
    made, axes = figure(height=2.6)
    draws = pooled(phi)
    farthest = min(pdist(survey.points).max(), 6 * np.quantile(draws, 0.9))
    distances = np.linspace(0, farthest, 100)
    for number, ends in enumerate(interval(draws).T):
        curves = correlation(distances, ends[:, None], smoothness)
        band(axes, distances, *curves, colour=COLOURS[number])
    axes.set(xlabel="Distance, km", ylabel="Correlation", xlim=(0, farthest), ylim=(0, 1))
    if len(survey.classes) > 1:
        name_colours(made, survey.classes)
    return made


def held_out(sites: pd.DataFrame) -> Figure:
    outcomes = sites.groupby("intensity", sort=False)
    made, panels = figure(1, len(outcomes), height=3.2, squeeze=False)
    for axes, (outcome, own) in zip(panels.flat, outcomes, strict=True):
        is_inside = own["observed"].between(own["lower"], own["upper"])
        colours = np.where(is_inside, COLOURS[0], COLOURS[1])
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        axes.scatter(own["predicted"], own["observed"], s=12, c=colours, alpha=0.7, lw=0)
        axes.set(xlabel="Predicted", title=shorten(outcome) if len(outcomes) > 1 else "")
    panels[0, 0].set_ylabel("Observed")
    return made


def regions(totals: pd.DataFrame, thresholds: Sequence[float]) -> Figure:
    outcomes = totals.groupby("intensity", sort=False)
    height = 0.3 + forest_height(len(totals) // len(outcomes))
    made, panels = figure(1, len(outcomes), height=height, squeeze=False, sharey=True)
    for axes, (outcome, own) in zip(panels.flat, outcomes, strict=True):
        ends = own["prevalence_q2.5"], own["prevalence_q97.5"]
        forest(axes, list(own["region"]), own["prevalence"], *ends)
        axes.set_title(shorten(outcome) if len(outcomes) > 1 else "")
        axes.set_xlim(left=0)
        axes.locator_params("x", nbins=4)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    for threshold in thresholds:
        panels[0, 0].axvline(threshold, color=GREY, linewidth=0.8, linestyle="--")
    return made
