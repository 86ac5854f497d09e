"""The figures of a regression's report."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from lacewing.analyses.formulas.variables import Factor
from lacewing.analyses.regress.predictive import MOST_ROWS, Replicates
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
_BINS = 10


def exploration(name: str, y: Numbers, predictors: Mapping[str, Numbers | Factor]) -> Figure:
    """The outcome's histogram, and the outcome against each predictor."""
    panels = len(predictors) + 1
    columns = min(panels, 3)
    made, grid = figure(math.ceil(panels / columns), columns, squeeze=False)
    first, *others = grid.ravel()
    first.hist(y, _edges(y), color=COLOURS[0], rwidth=0.92)
    first.set(xlabel=shorten(name), ylabel="rows")
    random = np.random.default_rng(0)
    shown = random.permutation(len(y))[: MOST_ROWS // 2]
    jitter = random.uniform(-1, 1, (2, len(shown)))
    is_coarse = len(np.unique(y)) <= _BINS and not (y % 1).any()
    heights = y[shown] + is_coarse * 0.04 * np.ptp(y) * jitter[0]
    for axes, (label, x) in zip(others, predictors.items(), strict=False):
        if isinstance(x, Factor):
            axes.plot(x.codes[shown] + 0.2 * jitter[1], heights, ".", color=GREY, ms=3, alpha=0.5)
            means = np.bincount(x.codes, y) / np.bincount(x.codes)
            axes.plot(means, "o", color=COLOURS[1], ms=5 if len(means) < 50 else 1.5)
            _name_levels(axes, x.levels)
        else:
            axes.plot(x[shown], heights, ".", color=GREY, ms=3, alpha=0.5)
            weights = _bin_weights(x)
            axes.plot(weights @ x, weights @ y, "o-", color=COLOURS[1], ms=4)
        axes.set(xlabel=shorten(label), ylabel=shorten(name, 24))
    for axes in others[len(predictors) :]:
        axes.remove()
    return made


def _name_levels(axes: Axes, levels: list[str]) -> None:
    named = [shorten(level, 12) for level in levels] if len(levels) <= _MOST_NAMED_LEVELS else []
    axes.set_xticks(range(len(named)), named, rotation=45 * (sum(map(len, named)) > 20))


def _edges(y: Numbers) -> Numbers:
    if (y % 1).any():
        return np.histogram_bin_edges(y, min(30, 4 + int(math.sqrt(len(y)))))
    step = math.ceil((np.ptp(y) + 1) / 30)
    return np.asarray(np.arange(y.min() - 0.5, y.max() + step, step))


def _bin_weights(x: Numbers) -> Numbers:
    """Rows that average over bins of about equal size."""
    bins = max(2, min(_BINS, len(x) // 12))
    distinct = np.unique(x)
    edges = distinct if len(distinct) <= _BINS else np.quantile(x, np.arange(1, bins + 1) / bins)
    codes = np.searchsorted(edges, x)
    members = codes == np.unique(codes)[:, None]
    return np.asarray(members / members.sum(axis=1, keepdims=True))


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
    weights = _bin_weights(fitted)
    x, means = weights @ fitted, replicates.simulated @ weights.T
    band(right, x, *np.quantile(means, [0.5, 0.025, 0.975], axis=0), label="simulated")
    right.plot(x, weights @ observed, "o", color=INK, ms=4, label="observed")
    right.set(xlabel="fitted value", ylabel=f"mean of {name}")
    right.legend()
    return made
