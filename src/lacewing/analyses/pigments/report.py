"""Shares, ratios, residuals, and how well the taxa can be told apart."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import condensed
from lacewing.analyses.pigments.estimates import Estimates
from lacewing.analyses.pigments.separation import condition_number
from lacewing.analyses.priors import Prior
from lacewing.posterior.draws import Floats
from lacewing.report.cells import number
from lacewing.report.document import Block, Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_NAMED_SAMPLES = 40


def sections(
    found: Estimates, tables: Mapping[str, pd.DataFrame], priors: Mapping[str, Prior]
) -> list[Section]:
    each = "means, with 95% intervals" if found.fit else "by least squares"
    shares: list[Block] = [
        Plot(partial(_composition, found), "The make-up of each sample, in the table's order."),
        Grid(_shown(tables["taxa"]), f"Each taxon's share over all samples: {each}."),
    ]
    if found.fit:
        caption = "Each taxon's share of each sample, with its 95% interval."
        shares.append(Plot(partial(_by_taxon, found, tables["shares"]), caption))
    shares.append(Grid(_shown(tables["shares"]), f"Each sample: {each}."))
    ratios: list[Block] = [Grid(_shown(tables["ratios"]))]
    if len(free := tables["ratios"].query("prior_sd > 0")):
        caption = "How far the samples move each ratio from its prior."
        ratios.insert(0, Plot(partial(_moves, free), caption))
    stated, fitted = (number(condition_number(each)) for each in found.signatures)
    apart: list[Block] = [
        f"The condition number of the weighted ratios is {stated} as stated, and {fitted} as "
        "fitted. Above 30, some taxon's pigments are nearly a mixture of the others'."
    ]
    if found.correlation is not None:
        caption = "Posterior correlation of shares within a sample. Near -1, two taxa trade off."
        apart.append(Plot(partial(_correlations, found, found.correlation), caption))
    residuals = "Measured less fitted, times each pigment's weight. Red is more than was fitted."
    method: list[Block] = [
        Grid(tables["starts"], "Least squares from each start, and how far any share is from best.")
    ]
    if priors:
        method.append(f"The priors are tau ~ {priors['tau']} and total ~ {priors['total']}.")
    return [
        Section("Shares", shares),
        Section("Pigment ratios", ratios),
        Section("Residuals", [Plot(partial(_residuals, found), residuals)]),
        Section("Telling taxa apart", apart),
        Section("Starts and priors", method),
    ]


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    names = table.columns.str.replace("_lower", "_q2.5").str.replace("_upper", "_q97.5")
    return condensed(table.set_axis(names, axis=1))


def _name_samples(axes: Axes, names: list[str]) -> None:
    from lacewing.report.figures import shorten

    axes.set(xlim=(0.5, len(names) + 0.5), xlabel="Sample")
    if len(names) <= _MOST_NAMED_SAMPLES:
        turn = 90 * (sum(map(len, names)) > 80)
        axes.set_xticks(range(1, len(names) + 1), [shorten(n, 16) for n in names], rotation=turn)


def _colours(count: int) -> list[str]:
    from matplotlib import colormaps
    from matplotlib.colors import to_hex

    from lacewing.report.figures import COLOURS

    more = [to_hex(colormaps[name](k)) for name in ("Set3", "tab20b") for k in range(12)]
    return [*COLOURS, *more][:count]


def _composition(found: Estimates) -> Figure:
    from lacewing.report.figures import figure, name_colours

    mixture, shares = found.mixture, found.shares.mean(axis=0)
    panels = {"Share": shares}
    if not mixture.is_per_biomass:
        panels[mixture.ratios.pigments[-1]] = shares * mixture.measured[:, -1:]
    drawing, grid = figure(len(panels), sharex=True, squeeze=False)
    edges, colours = np.arange(len(shares) + 1) + 0.5, _colours(shares.shape[1])
    for axes, (label, values) in zip(grid.flat, panels.items(), strict=True):
        axes.stackplot(edges, np.vstack([values, values[-1]]).T, step="post", colors=colours, lw=0)
        axes.set(ylabel=label, ymargin=0)
    _name_samples(grid.flat[-1], mixture.names)
    name_colours(drawing, mixture.ratios.taxa, colours)
    return drawing


def _by_taxon(found: Estimates, shares: pd.DataFrame) -> Figure:
    from lacewing.report.figures import panels

    taxa, places = found.mixture.ratios.taxa, np.arange(len(found.mixture.names)) + 1
    drawing, grid = panels(taxa, 3, 1.5)
    for k, (axes, colour) in enumerate(zip(grid, _colours(len(taxa)), strict=True)):
        rows = shares[k :: len(taxa)]
        axes.vlines(places, rows["share_lower"], rows["share_upper"], colour, lw=1, alpha=0.6)
        axes.plot(places, rows["share"], ".", color=colour)
        axes.set_ylim(bottom=0)
    drawing.supxlabel("Row of the samples", fontsize="medium")
    return drawing


def _moves(ratios: pd.DataFrame) -> Figure:
    from lacewing.report.figures import FAINT, figure, forest, forest_height

    drawing, axes = figure(height=forest_height(len(ratios)))
    centre, low, high = (
        (ratios.get(name, ratios["ratio"]) - ratios["prior"]) / ratios["prior_sd"]
        for name in ("ratio", "ratio_lower", "ratio_upper")
    )
    axes.axvspan(-2, 2, color=FAINT, alpha=0.6, lw=0, zorder=0)
    forest(axes, list(ratios["taxon"] + ": " + ratios["pigment"]), centre, low, high, reference=0)
    axes.set_xlabel("Fitted ratio less prior mean, in prior sds")
    return drawing


def _residuals(found: Estimates) -> Figure:
    from lacewing.report.figures import figure, forest_height, name_rows

    values = (found.residuals * found.mixture.weights).T
    drawing, axes = figure(height=forest_height(len(values)) + 0.6)
    limit, extent = abs(values).max() or 1, (0.5, values.shape[1] + 0.5, len(values) - 0.5, -0.5)
    image = axes.imshow(values, "RdBu_r", aspect="auto", vmin=-limit, vmax=limit, extent=extent)
    drawing.colorbar(image, label="Weighted residual")
    name_rows(axes, found.mixture.ratios.pigments)
    _name_samples(axes, found.mixture.names)
    return drawing


def _correlations(found: Estimates, values: Floats) -> Figure:
    from lacewing.report.figures import figure, name_rows, shorten

    taxa = found.mixture.ratios.taxa
    drawing, axes = figure(width=6, height=2 + 0.25 * len(taxa))
    shown = np.where(np.eye(len(taxa)), np.nan, values)
    drawing.colorbar(axes.imshow(shown, "RdBu_r", vmin=-1, vmax=1), label="Correlation")
    name_rows(axes, taxa)
    axes.set_xticks(range(len(taxa)), [shorten(k, 20) for k in taxa], rotation=40, ha="right")
    return drawing
