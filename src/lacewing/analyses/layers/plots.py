"""The figures of a layered trial. Depth runs down the page."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lacewing.analyses.layers.readings import Trial, time_label
from lacewing.report.figures import COLOURS, GREY, INK, band, figure, panels, shorten

_DASHES = ("-", "--", ":", "-.")


def _profile(
    axes: Axes, table: pd.DataFrame, centre: str, ends: list[str], colour: str, **line: str
) -> None:
    for prefix in ends:
        low, high = table[f"{prefix}low"], table[f"{prefix}high"]
        axes.fill_betweenx(table["depth"], low, high, color=colour, alpha=0.17, lw=0)
    axes.plot(table[centre], table["depth"], color=colour, marker="o", markersize=3, **line)  # type: ignore[arg-type]
    axes.yaxis.set_inverted(bool(table["depth"].max() > 0))


def _panel_for_each(
    table: pd.DataFrame, most: int, columns: int, height: float
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    groups = list(table.groupby("contrast", sort=False))[:most]
    made, axes = panels([str(name) for name, _ in groups], min(columns, len(groups)), height)
    return made, [(panel, own) for panel, (_, own) in zip(axes, groups, strict=True)]


def contrasts(table: pd.DataFrame, most: int) -> Figure:
    made, pairs = _panel_for_each(table, most, 3, 2.8)
    for axes, own in pairs:
        axes.axvline(0, color=GREY, linewidth=0.8, linestyle="--")
        _profile(axes, own, "mean", ["band_", ""], COLOURS[0])
    made.supylabel("Depth", fontsize="medium")
    return made


def curves(table: pd.DataFrame) -> Figure:
    made, axes = figure(height=4)
    for k, (name, own) in enumerate(table.groupby("treatment", sort=False)):
        turn, colour = divmod(k, len(COLOURS))
        line = {"label": shorten(name, 24), "linestyle": _DASHES[turn % len(_DASHES)]}
        _profile(axes, own, "mean", [""], COLOURS[colour], **line)
    axes.set(xlabel="Reading", ylabel="Depth")
    made.legend(loc="outside right upper", ncols=1 + table["treatment"].nunique() // 21)
    return made


def sds(table: pd.DataFrame) -> Figure:
    made, axes = figure(height=3.2)
    for name, colour in zip(("tau", "sigma"), COLOURS, strict=False):
        _profile(axes, table, name, [f"{name}_"], colour, label=name)
    axes.set(xlabel="Standard deviation", ylabel="Depth", xlim=(0, None))
    made.legend(loc="outside right upper")
    return made


def _times(table: pd.DataFrame, trial: Trial) -> pd.Series:
    return table["day"].map({day.label: day.time for day in trial.days})


def _day_axis(axes: Axes, trial: Trial) -> None:
    if trial.has_dates:
        ticks = np.linspace(trial.days[0].time, trial.days[-1].time, 7).round()[1::2]
        axes.set_xticks(ticks, [time_label(each, is_date=True) for each in ticks])


def courses(table: pd.DataFrame, single: pd.DataFrame, trial: Trial, most: int) -> Figure:
    made, pairs = _panel_for_each(table, most, 2, 2.3)
    for axes, own in pairs:
        times, raw = _times(own, trial), single[single["contrast"] == own["contrast"].iloc[0]]
        axes.axhline(0, color=GREY, linewidth=0.8, linestyle="--")
        band(axes, times, own["mean"], own["band_low"], own["band_high"])
        band(axes, times, own["mean"], own["low"], own["high"])
        axes.scatter(_times(raw, trial), raw["mean"], 7, INK, lw=0)
        _day_axis(axes, trial)
    return made


def surfaces(table: pd.DataFrame, trial: Trial, most: int) -> Figure:
    rows = {f"{depth:.10g}": depth for depth in trial.depths}
    table = table[table["depth"].isin(rows)].assign(depth=lambda own: own["depth"].map(rows))
    made, pairs = _panel_for_each(table.assign(time=_times(table, trial)), most, 2, 2.3)
    reach = table["mean"].abs().max()
    for axes, own in pairs:
        grid = own.pivot(index="depth", columns="time", values="mean").reindex(trial.depths)
        mesh = axes.pcolormesh(
            grid.columns, grid.index, grid, cmap="RdBu", vmin=-reach, vmax=reach, rasterized=True
        )
        clear = own[(own["band_low"] > 0) | (own["band_high"] < 0)]
        axes.scatter(
            clear["time"], clear["depth"], 5, INK, edgecolors="white", lw=0.3, rasterized=True
        )
        axes.yaxis.set_inverted(bool(trial.depths[-1] > 0))
        _day_axis(axes, trial)
    made.colorbar(mesh, ax=[axes for axes, _ in pairs], aspect=30)
    made.supylabel("Depth", fontsize="medium")
    return made
