"""Forest and box plots, of one fit or of several side by side."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from lacewing.posterior.draws import Floats
from lacewing.report import figures
from lacewing.report.figures import COLOURS, INK, figure, forest_height, house_style, shorten
from lacewing.report.selection import (
    EXTREMES,
    MOST_ROWS,
    Fits,
    Names,
    by_label,
    main_quantities,
    select,
)

_PROBABILITIES = (0.025, 0.25, 0.5, 0.75, 0.975)


def _gather(fits: Fits, names: Names) -> tuple[list[str], dict[str, Floats]]:
    """Row labels, and each fit's quantiles as (probability, row), matched by name."""
    named = by_label(fits)
    if names is None:
        names = main_quantities(next(iter(named.values())), 20)
    selections = {label: select(fit, names) for label, fit in named.items()}
    labels = list(dict.fromkeys(name for each in selections.values() for name in each.names))
    row_of = {name: row for row, name in enumerate(labels)}
    series = {}
    for label, selection in selections.items():
        series[label] = np.full((len(_PROBABILITIES), len(labels)), np.nan)
        rows = [row_of[name] for name in selection.names]
        series[label][:, rows] = selection.quantiles(_PROBABILITIES)
    if len(labels) == 1 and len(series) > 1:  # one quantity: a row for each fit
        return list(series), {labels[0]: np.hstack(list(series.values()))}
    return labels, series


def _extremes(labels: list[str], series: dict[str, Floats]) -> tuple[list[str], dict[str, Floats]]:
    """The highest and the lowest medians of the first fit, with a gap between them."""
    medians = next(iter(series.values()))[2]
    order = np.argsort(-medians, kind="stable")[: max(np.isfinite(medians).sum(), 2 * EXTREMES)]
    high, low = order[:EXTREMES], order[-EXTREMES:]
    gap = np.full((len(_PROBABILITIES), 1), np.nan)
    skipped = f"({len(labels) - 2 * EXTREMES:,} others)"
    return (
        [*(labels[row] for row in high), skipped, *(labels[row] for row in low)],
        {name: np.hstack([own[:, high], gap, own[:, low]]) for name, own in series.items()},
    )


def _height(rows: int, series: int) -> float:
    return forest_height(int(np.ceil(rows * max(1, 0.6 * series)))) + 0.25 * (series > 1)


def _lanes(series: dict[str, Floats]) -> list[tuple[float, str, Floats]]:
    """Each series with its offset within a row, and its colour."""
    return [
        (0.7 * ((k + 0.5) / len(series) - 0.5), COLOURS[k % len(COLOURS)], quantiles)
        for k, quantiles in enumerate(series.values())
    ]


def _name_series(made: Figure, axes: Axes, series: dict[str, Floats]) -> None:
    if len(series) == 1:
        axes.set_xlabel(shorten(next(iter(series)), 60))
    else:
        figures.name_colours(made, list(series))


def _caterpillar(axes: Axes, series: dict[str, Floats]) -> None:
    for _, colour, quantiles in _lanes(series):
        low, _, middle, _, high = quantiles[:, np.argsort(-quantiles[2])]
        places = np.arange(1, len(middle) + 1)
        axes.fill_betweenx(places, low, high, color=colour, alpha=0.25, linewidth=0)
        axes.plot(middle, places, color=colour)
    axes.set(ylabel="rank of the median", ylim=(1.01 * len(places), -0.01 * len(places)))


@house_style()
def forest(fits: Fits, names: Names = None, *, reference: float | None = None) -> Figure:
    """Medians with 50% and 95% intervals. A long array is sorted, and its extremes are named."""
    labels, series = _gather(fits, names)
    if len(labels) > MOST_ROWS:
        made, (whole, axes) = figure(1, 2, height=_height(2 * EXTREMES + 1, len(series)))
        _caterpillar(whole, series)
        labels, series = _extremes(labels, series)
    else:
        made, axes = figure(height=_height(len(labels), len(series)))
    for offset, colour, (low, first, middle, third, high) in _lanes(series):
        figures.forest(
            axes,
            labels,
            middle,
            low,
            high,
            inner=(first, third),
            reference=reference,
            colour=colour,
            offset=offset,
        )
    _name_series(made, axes, series)
    return made


@house_style()
def box(fits: Fits, names: Names = None) -> Figure:
    """Boxes of the quartiles, with whiskers to the 2.5% and 97.5% points, as in WinBUGS."""
    labels, series = _gather(fits, names)
    if len(labels) > MOST_ROWS:
        labels, series = _extremes(labels, series)
    made, axes = figure(height=_height(len(labels), len(series)))
    half = 0.3 / len(series)
    for offset, colour, (low, first, middle, third, high) in _lanes(series):
        rows = np.arange(len(labels)) + offset
        x, y = np.array([first, third, third, first]), rows + half * np.array([[-1, -1, 1, 1]]).T
        boxes = list(np.stack([x.T, y.T], axis=-1))
        axes.add_collection(PolyCollection(boxes, facecolors=colour, alpha=0.45))
        axes.hlines([*rows, *rows], [*low, *third], [*first, *high], colors=colour, linewidth=1)
        axes.vlines(middle, rows - half, rows + half, colors=INK, linewidth=1.2)
    figures.name_rows(axes, labels)
    _name_series(made, axes, series)
    return made
