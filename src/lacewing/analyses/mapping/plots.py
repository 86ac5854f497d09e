"""The figures of an atlas that are not maps."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from lacewing.analyses.areas import Scale
from lacewing.analyses.areas.columns import evenly
from lacewing.analyses.areas.periods import Periods
from lacewing.report.figures import COLOURS, GREY, INK, band, figure, shorten

_MOST_CURVES = 120


def _as_ratios(axes: Axes, side: str) -> None:
    """A logarithmic axis with plain numbers. Call it after drawing."""
    axes.set(**{f"{side}scale": "log"})
    axis = getattr(axes, f"{side}axis")
    low, high = axis.get_view_interval()
    steps = (1,) if high / low > 500 else (1, 2, 5)
    axis.set_major_locator(MaxNLocator(6) if high / low < 6 else LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.6g}"))
    axis.set_minor_locator(NullLocator())


def _dot_size(count: int) -> float:
    return float(np.clip(250 / np.sqrt(max(count, 1)), 3, 22))


def shrinkage(areas: pd.DataFrame) -> Figure:
    made, axes = figure(height=3.6)
    shown = areas[areas["smr"].notna()]
    floor = min(shown["rr"].min(), shown["smr"][shown["smr"] > 0].min()) / 1.5
    raw, size = np.maximum(shown["smr"], floor), _dot_size(len(shown))
    axes.vlines(shown["expected"], raw, shown["rr"], colors=GREY, linewidth=size / 40, alpha=0.7)
    for chosen, marker, label in [(raw > floor, "o", "SMR"), (raw == floor, "v", "SMR of 0")]:
        if chosen.any():
            place = shown["expected"][chosen], raw[chosen]
            axes.scatter(*place, size, "none", marker=marker, edgecolors=GREY, lw=0.6, label=label)
    axes.scatter(shown["expected"], shown["rr"], size, COLOURS[0], lw=0, zorder=3, label="Smoothed")
    axes.axhline(1, color=INK, linewidth=0.6, linestyle="--")
    axes.set(xlabel="Expected count", ylabel="Ratio")
    _as_ratios(axes, "x")
    _as_ratios(axes, "y")
    made.legend(loc="outside upper center", ncols=3)
    return made


def v_plot(areas: pd.DataFrame, scale: Scale) -> Figure:
    made, axes = figure(height=3.4)
    size, colours = 1.5 * _dot_size(len(areas)), scale.colours(areas["rr"])
    axes.scatter(areas["rr"], areas["certainty"], size, colours, edgecolors=GREY, lw=size / 60)
    axes.axhline(0.6, color=INK, linewidth=0.6, linestyle="--")
    axes.set(xlabel="Relative risk", ylabel="Certainty that it differs from 1", ylim=(-0.03, 1.03))
    _as_ratios(axes, "x")
    return made


def _time_axis(axes: Axes, periods: Periods) -> None:
    step = -(-len(periods.labels) // 8)
    axes.set_xticks(periods.times[::step], [shorten(each, 12) for each in periods.labels[::step]])
    axes.set_xlabel(shorten(periods.column))
    _as_ratios(axes, "y")


def trends(trend: pd.DataFrame, periods: Periods, outcomes: Sequence[str]) -> Figure:
    made, axes = figure(height=3.2)
    for k, outcome in enumerate(outcomes):
        own, colour = trend[k :: len(outcomes)], COLOURS[k % len(COLOURS)]
        ends = own["ratio"], own["ratio_low"], own["ratio_high"]
        band(axes, periods.times, *ends, colour=colour, label=shorten(outcome))
        if "shared" in own:
            axes.plot(periods.times, own["shared"], color=colour, linestyle=":")
    axes.set_ylabel("Ratio to the average period")
    _time_axis(axes, periods)
    if len(outcomes) > 1:
        axes.legend()
    return made


def area_trends(cells: pd.DataFrame, periods: Periods, scale: Scale) -> Figure:
    made, axes = figure(height=3.4)
    curves = cells["rr"].to_numpy().reshape(-1, len(periods.times))
    order = np.argsort(curves.mean(axis=1))
    curves = curves[order[evenly(len(order), _MOST_CURVES)]]
    lines = [np.column_stack([periods.times, curve]) for curve in curves]
    axes.add_collection(LineCollection(lines, colors=GREY, linewidths=1.3, alpha=0.5))
    axes.add_collection(LineCollection(lines, colors=scale.colours(curves.mean(axis=1)), lw=0.8))
    axes.autoscale()
    axes.set_ylabel("Relative risk")
    _time_axis(axes, periods)
    return made
