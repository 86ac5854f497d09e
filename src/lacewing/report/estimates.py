"""The parts of a report that show the estimates."""

from __future__ import annotations

from collections.abc import Container
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lacewing.posterior.wording import listed
from lacewing.report.document import Block, Grid, Plot
from lacewing.report.selection import EXTREMES, MOST_ROWS, Fits, are_counts, by_variable, called

if TYPE_CHECKING:
    from lacewing.model import Fit

_MOST_ARRAYS = 5
_MOST_SCALARS = 16
_FOREST = "Points are medians; thick and thin lines are central 50% and 95% intervals."
BOX = "Boxes span the quartiles, and whiskers the central 95% interval."


def summary_grid(fit: Fit, most: int) -> Grid:
    """Short variables come first. Those that fail the verdict are the last to be left out."""
    summary = fit.verdict.summary
    is_count = are_counts(summary.figures)
    variables = list(by_variable(summary.names, fit.posterior).values())
    variables.sort(key=lambda rows: (len(rows), is_count[rows].all()))
    order = np.concatenate([np.empty(0, np.intp), *variables])
    caption = (
        "Posterior means, standard deviations and quantiles. From q2.5 to q97.5 is the central "
        "95% interval, and mcse is the Monte Carlo error of the mean."
    )
    if len(order) > most:
        turns = np.concatenate([np.arange(len(rows)) for rows in variables])
        failing = {each.name for each in fit.verdict.shortfalls[: most // 4]}
        turns[[summary.names[row] in failing for row in order]] = -1
        order = order[np.sort(np.argsort(turns, kind="stable")[:most])]
        caption += (
            f" These are {most:,} of {len(summary):,} rows: the first of each variable"
            f"{', and the worst that fail' * bool(failing)}. "
            "summary.csv and fit.summary() have them all."
        )
    return Grid(summary.to_frame().iloc[order].reset_index(drop=True), caption)


def plotted_groups(
    fit: Fit, among: Container[str] | None = None
) -> tuple[list[str], dict[str, list[str]]]:
    """The scalars, and each array's elements. Constants and indicators make no intervals."""
    summary, posterior = fit.verdict.summary, fit.posterior
    figures, names = summary.figures, summary.names
    is_indicator = np.isin(figures.q2_5, (0, 1)) & np.isin(figures.q97_5, (0, 1))
    varies = ~figures.constant & ~is_indicator & (figures.nan_draws + figures.infinite_draws == 0)
    is_count = are_counts(figures)
    scalars, arrays = [], []
    for variable, rows in by_variable(names, posterior).items():
        elements = [names[row] for row in rows if among is None or names[row] in among]
        if variable == "log_lik" or not (elements and varies[rows].any()):
            continue
        if len(elements) == 1:
            scalars += elements
        else:
            is_derived = not posterior.sampled_elements(variable).any()
            arrays.append(((is_count[rows].all(), is_derived), variable, elements))
    return scalars, {variable: own for _, variable, own in sorted(arrays, key=lambda a: a[0])}


def interval_blocks(fits: Fits, scalars: list[str], arrays: dict[str, list[str]]) -> list[Block]:
    """The density of each scalar, a forest plot of each array, and a box plot of the shortest."""
    from lacewing.report.density_plots import density
    from lacewing.report.interval_plots import box, forest

    if not (scalars or arrays):
        return ["Nothing here has an interval to plot."]
    blocks: list[Block] = []
    if shown := scalars[:_MOST_SCALARS]:
        caption = f"The posterior distribution of {listed(shown, 6)}."
        blocks.append(Plot(partial(density, fits, shown), caption))
    if not arrays:
        blocks.append(Plot(partial(forest, fits, shown), f"The same on one scale. {_FOREST}"))
    ends = f"The {EXTREMES} highest and lowest are named. "
    plotted = list(arrays.values())[:_MOST_ARRAYS]
    for own in plotted:
        sides = f"On the left, all are sorted by their medians. {ends}" * (len(own) > MOST_ROWS)
        caption = f"{called(own)}: {len(own):,} elements. {sides}{_FOREST}"
        blocks.append(Plot(partial(forest, fits, own), caption))
    own = min(plotted, key=len, default=shown)
    caption = f"Box plots of {called(own)}. {ends * (len(own) > MOST_ROWS)}{BOX}"
    blocks.append(Plot(partial(box, fits, own), caption))
    if others := [*scalars[_MOST_SCALARS:], *map(called, list(arrays.values())[_MOST_ARRAYS:])]:
        blocks.append(f"Not plotted, for want of room: {listed(others, 12)}.")
    return blocks
