"""The report of a choice model."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lacewing.analyses.choice.estimates import AS_SURVEYED, Estimates
from lacewing.analyses.estimates import condensed, interval, pooled
from lacewing.report.document import Block, Grid, Plot, Section

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_MOST_PANELS, _MOST_ROWS, _BINS = 9, 40, 10


def sections(estimates: Estimates, tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    caption = "Medians with 95% intervals, beside maximum likelihood and its standard errors."
    if estimates.imputation.groups:
        caption += " That needs the blanks filled first, which biases it."
    blocks: list[Block] = [
        Plot(
            partial(_effects, estimates),
            "The change in utility that one standard deviation of each term makes, among a "
            "traveller's alternatives, with 95% intervals.",
        ),
        Grid(condensed(tables["coefficients"].drop(columns=["mean"])), caption),
    ]
    found = [Section("Coefficients", blocks)]
    if "value_of_time" in tables:
        values = tables["value_of_time"]
        caption = "In units of cost for one unit of time. For minutes, multiply by 60 for an hour."
        plot = Plot(partial(_value_of_time, estimates, list(values["time"])), "Its uncertainty.")
        found.append(Section("Value of time", [Grid(condensed(values), caption), plot]))
    found.append(_shares(estimates, tables["shares"]))
    if "imputation" in tables:
        blocks = [
            Grid(
                condensed(tables["imputation"]),
                "A regression for the logarithm of each attribute. Values seen for an alternative "
                "that was not chosen, or in the calibration table, anchor it.",
            ),
            Plot(
                partial(_imputed, estimates),
                "Values seen, and one draw of the blanks, against the regression's prediction. "
                "The values seen should lie evenly about the line.",
            ),
        ]
        found.append(Section("Imputation", blocks))
    return found


def _shares(estimates: Estimates, shares: pd.DataFrame) -> Section:
    is_plain = shares["scenario"] == AS_SURVEYED
    table = condensed(shares)
    blocks: list[Block] = [
        Grid(table[is_plain][["alternative", "observed", "share"]], "Among those surveyed.")
    ]
    if not is_plain.all():
        blocks += [
            Plot(partial(_changes, shares[~is_plain]), "Changes in share, with 95% intervals."),
            Grid(table[~is_plain].drop(columns="observed"), "Under each scenario."),
        ]
    caption = "How often alternatives were chosen, by tenths of their predicted probability."
    return Section("Shares", [*blocks, Plot(partial(_calibration, estimates), caption)])


def _effects(estimates: Estimates) -> Figure:
    from lacewing.report.figures import figure, forest, forest_height

    terms = estimates.terms
    shown = slice(min(len(terms.names) - terms.constants, _MOST_ROWS) or _MOST_ROWS)
    spread = estimates.survey.within(estimates.imputation.by_regression()).std(axis=0)
    drawing, axes = figure(height=forest_height(len(terms.names[shown])) + 0.2)
    effects = interval(estimates.coefficients * spread)[:, shown]
    forest(axes, terms.names[shown], *effects, reference=0)
    axes.set(xlabel="Change in utility")
    return drawing


def _value_of_time(estimates: Estimates, names: list[str]) -> Figure:
    from lacewing.report.figures import COLOURS, density, figure, name_colours

    drawing, axes = figure(height=2.4)
    values = pooled(estimates.fit["value_of_time"])
    for draws, colour in zip(values.T, COLOURS, strict=False):
        density(axes, draws, colour=colour)
    axes.set(xlabel="Cost for one unit of time", xlim=np.quantile(values, [0.001, 0.999]))
    name_colours(drawing, names[: len(COLOURS)])
    return drawing


def _changes(shares: pd.DataFrame) -> Figure:
    from lacewing.report.figures import COLOURS, figure, forest, forest_height, name_colours

    shown = shares.head(_MOST_ROWS)
    codes, names = shown["scenario"].factorize()
    drawing, axes = figure(height=forest_height(len(shown)) + 0.6)
    ends = (100 * shown[f"change{end}"] for end in ("", "_q2.5", "_q97.5"))
    colours = [COLOURS[k % len(COLOURS)] for k in codes]
    forest(axes, list(shown["alternative"]), *ends, reference=0, colour=colours)
    axes.set(xlabel="Change in share, percentage points")
    name_colours(drawing, list(names))
    return drawing


def _calibration(estimates: Estimates) -> Figure:
    from lacewing.report.figures import COLOURS, GREY, figure

    survey = estimates.survey
    # Imputed values know the choice, which would flatter the model.
    utility = estimates.imputation.by_regression() @ estimates.coefficients.mean(axis=0)
    predicted = survey.probabilities(utility)
    tenth = np.unique(np.minimum(predicted * _BINS, _BINS - 1).astype(int), return_inverse=True)[1]
    count = np.bincount(tenth)
    mean, taken = (np.bincount(tenth, each) / count for each in (predicted, survey.chosen))
    drawing, axes = figure(height=3)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
    axes.errorbar(mean, taken, 2 * np.sqrt(mean * (1 - mean) / count), fmt="o", color=COLOURS[0])
    axes.set(xlabel="Predicted probability", ylabel="Share chosen", ylim=(-0.02, 1.02))
    return drawing


def _imputed(estimates: Estimates) -> Figure:
    from lacewing.report.figures import COLOURS, GREY, name_colours, panels

    groups = estimates.imputation.groups[:_MOST_PANELS]
    drawing, grid = panels([each.name for each in groups], 3, 2.4)
    _, x = next(estimates.completed(1))
    for each, axes in zip(groups, grid, strict=True):
        seen = np.exp(each.fitted[0] + each.seen_z @ each.fitted[1:]), np.exp(each.seen_log)
        blank = each.predicted, x[each.rows, each.column]
        for (across, up), colour in zip((seen, blank), COLOURS, strict=False):
            step = len(up) // 200 + 1
            axes.scatter(across[::step], up[::step], 7, colour, alpha=0.5, linewidths=0)
        ends = [seen[0].min(), seen[0].max()]
        axes.plot(ends, ends, color=GREY, linewidth=0.8)
        axes.set(xlabel="Predicted")
    name_colours(drawing, ["Seen", "Imputed"])
    return drawing
