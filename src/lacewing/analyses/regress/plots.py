"""The figures of a regression's report."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import NDArray

from lacewing.analyses.formulas.variables import Factor
from lacewing.analyses.regress.predictive import Replicates
from lacewing.data.cells import Numbers
from lacewing.report.figures import (
    COLOURS,
    GREY,
    INK,
    band,
    figure,
    forest,
    forest_height,
    shorten,
)

_MOST_NAMED_LEVELS = 10
_BINS, _QUARTILES = 10, np.array([0.25, 0.75])
FEWEST_SHOWN = 5  # rows behind a point, since a report is passed on


def exploration(name: str, y: Numbers, predictors: Mapping[str, Numbers | Factor]) -> Figure:
    """The outcome's histogram, and the outcome against each predictor."""
    panels = len(predictors) + 1
    columns = min(panels, 3)
    made, grid = figure(math.ceil(panels / columns), columns, squeeze=False)
    first, *others = grid.ravel()
    first.hist(y, _edges(y), color=COLOURS[0], rwidth=0.92)
    first.set(xlabel=shorten(name), ylabel="rows")
    for axes, (label, x) in zip(others, predictors.items(), strict=False):
        codes, places = (x.codes, x.codes) if isinstance(x, Factor) else (_bins(x), x)
        bins = pd.DataFrame({"x": places, "y": y}).groupby(codes)
        is_shown = bins.size() >= FEWEST_SHOWN
        means, ends = bins.mean()[is_shown], bins["y"].quantile(_QUARTILES).unstack()[is_shown]
        if len(np.unique(y)) > 2:
            axes.vlines(means["x"], ends[0.25], ends[0.75], color=GREY, linewidth=1)
        style = "o" if isinstance(x, Factor) else "o-"
        axes.plot(means["x"], means["y"], style, color=COLOURS[1], ms=4 if len(means) < 50 else 1.5)
        if isinstance(x, Factor):
            _name_levels(axes, x.levels)
        axes.set(xlabel=shorten(label), ylabel=shorten(name, 24))
    for axes in others[len(predictors) :]:
        axes.remove()
    return made


def _name_levels(axes: Axes, levels: list[str]) -> None:
    named = [shorten(level, 12) for level in levels] if len(levels) <= _MOST_NAMED_LEVELS else []
    axes.set_xlim(-0.5, len(levels) - 0.5)
    axes.set_xticks(range(len(named)), named, rotation=45 * (sum(map(len, named)) > 20))


def _edges(y: Numbers) -> Numbers:
    if (y % 1).any():
        return np.histogram_bin_edges(y, min(30, 4 + int(math.sqrt(len(y)))))
    step = math.ceil((np.ptp(y) + 1) / 30)
    return np.asarray(np.arange(y.min() - 0.5, y.max() + step, step))


def _bins(x: Numbers) -> NDArray[np.intp]:
    """Each row's bin, among bins of about equal size."""
    bins = max(2, min(_BINS, len(x) // 8))
    distinct = np.unique(x)
    edges = distinct if len(distinct) <= bins else np.quantile(x, np.arange(1, bins + 1) / bins)
    return np.searchsorted(edges, x)


def intervals(series: Mapping[str, pd.DataFrame], label: str, is_ratio: bool = False) -> Figure:
    """A forest of each frame's median and limits, which are its three columns."""
    rows = len(next(iter(series.values())))
    made, axes = figure(height=forest_height(rows * len(series)) + 0.3)
    for k, (name, frame) in enumerate(series.items()):
        figures = frame.to_numpy(float).T
        centre, lower, upper = np.clip(figures, 1e-30, 1e30) if is_ratio else figures
        forest(
            axes,
            list(frame.index),
            centre,
            lower,
            upper,
            reference=float(is_ratio),
            colour=GREY if k < len(series) - 1 else COLOURS[0],
            offset=0.3 * (k - (len(series) - 1) / 2),
            label=name,
        )
    if is_ratio:
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        steps = (1, 1.2, 1.5, 2, 3, 5, 7) if high < 8 * low else (1, 2, 5)
        axes.xaxis.set_major_locator(LogLocator(subs=steps if high < 1000 * low else (1,)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    if len(series) > 1:
        made.legend(loc="outside upper right", ncols=2)
    axes.set_xlabel(shorten(label, 70))
    return made


def ranked(frame: pd.DataFrame, label: str) -> Figure:
    """Too many groups to name, in order of their medians."""
    made, axes = figure(height=2.8)
    centre, lower, upper = frame.to_numpy(float)[:: 1 + len(frame) // 2_000].T
    band(axes, np.linspace(1, len(frame), len(centre)), centre, lower, upper)
    axes.axhline(0, color=GREY, linewidth=0.8, linestyle="--")
    axes.set(xlabel="rank", ylabel=shorten(label))
    return made


def predictive(replicates: Replicates) -> Figure:
    """The outcome's histogram, and its mean by bins of the fitted value, seen and simulated."""
    made, (left, right) = figure(1, 2, height=3.2)
    name, observed = shorten(replicates.regression.outcome.name), replicates.observed
    edges = _edges(observed)
    counts = [np.histogram(row, edges)[0] for row in replicates.simulated]
    middles = (edges[1:] + edges[:-1]) / 2
    left.bar(
        middles, np.histogram(observed, edges)[0], 0.92 * np.diff(edges), color=GREY, alpha=0.5
    )
    left.vlines(middles, *np.quantile(counts, [0.025, 0.975], axis=0), color=COLOURS[0])
    left.plot(middles, np.mean(counts, axis=0), "o", color=COLOURS[0], ms=3)
    left.set(xlabel=name, ylabel="rows")
    fitted = replicates.expected.mean(axis=0)
    bins = np.unique_counts(codes := _bins(fitted))
    weights = ((codes == bins.values[:, None]) / bins.counts[:, None])[bins.counts >= FEWEST_SHOWN]
    x, means = weights @ fitted, replicates.simulated @ weights.T
    band(right, x, *np.quantile(means, [0.5, 0.025, 0.975], axis=0), label="simulated")
    right.plot(x, weights @ observed, "o", color=INK, ms=4, label="observed")
    right.set(xlabel="fitted value", ylabel=f"mean of {name}")
    right.legend()
    return made
