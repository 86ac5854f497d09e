"""Plots of how the chains moved: traces, ranks, and pairs with their divergences."""

from __future__ import annotations

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lacewing.errors import ModelError
from lacewing.model.fit import Fit, HasFit, fit_of
from lacewing.posterior.draws import Floats, Indices
from lacewing.report.figures import COLOURS, GREY, INK, figure, house_style, panels, shorten
from lacewing.report.selection import Names, choose, main_quantities, select

MOST_CHAINS = len(COLOURS)
MOST_POINTS = 4000
_STRETCHES = 130
_MOST_MARKS = 300
_RANK_BINS = 20


def outline(series: Floats) -> Indices:
    """The places of the extremes of each short stretch, so that no excursion is thinned away."""
    if len(series) <= 2 * _STRETCHES:
        return np.arange(len(series))
    width = -(-len(series) // _STRETCHES)
    stretches = np.pad(series, (0, -len(series) % width), "edge").reshape(-1, width)
    ends = np.column_stack([stretches.argmin(axis=1), stretches.argmax(axis=1)])
    return np.unique(ends + width * np.arange(len(stretches))[:, None])


def _name_chains(made: Figure, chains: int, *others: Line2D) -> None:
    keys = [Line2D([], [], color=COLOURS[k], label=f"chain {k + 1}") for k in range(chains)]
    made.legend(handles=[*keys, *others], loc="outside upper right", ncols=6, handlelength=1.2)


@house_style()
def trace(fit: Fit | HasFit, names: Names = None) -> Figure:
    """Each chain's draws in order, with a mark under any that diverged."""
    selection = choose(fit := fit_of(fit), names, 8)
    divergent = np.flatnonzero(fit.posterior.stats["diverging"].any(axis=0)) + 1
    marks = divergent[:: -(-len(divergent) // _MOST_MARKS) or 1]
    made, axes = panels(selection.names, columns=2, row_height=1.35)
    for panel, chains in zip(axes, selection.draws()[:, :MOST_CHAINS], strict=True):
        lines = [np.column_stack([(kept := outline(chain)) + 1, chain[kept]]) for chain in chains]
        panel.add_collection(LineCollection(lines, colors=COLOURS, linewidths=0.6, alpha=0.7))
        if len(marks):
            foot = panel.get_xaxis_transform()
            panel.plot(marks, np.full(len(marks), 0.03), "|", color=INK, ms=7, transform=foot)
        panel.margins(x=0.01, y=0.05)
    key = Line2D([], [], color=INK, marker="|", ms=7, linestyle="", label="divergence")
    _name_chains(made, min(fit.posterior.chains, MOST_CHAINS), *[key] * bool(len(marks)))
    return made


def rank_counts(chains: Floats) -> Floats:
    """For each chain, its draws in each twentieth of all the draws. Ties fall at random."""
    order = np.lexsort((np.random.default_rng(0).random(chains.size), chains.ravel()))
    bins = np.empty(chains.size, np.intp)
    bins[order] = np.arange(chains.size) * _RANK_BINS // chains.size
    return np.array([np.bincount(own, minlength=_RANK_BINS) for own in bins.reshape(chains.shape)])


@house_style()
def rank(fit: Fit | HasFit, names: Names = None) -> Figure:
    """Where each chain's draws rank among all the draws. Chains that agree give level bars."""
    selection = choose(fit := fit_of(fit), names, 8)
    shown = min(fit.posterior.chains, MOST_CHAINS)
    made, axes = panels(selection.names, columns=4, row_height=0.4 + 0.28 * max(shown, 3))
    edges, floors = np.repeat(np.arange(_RANK_BINS + 1), 2), -np.arange(shown)
    for panel, chains in zip(axes, selection.draws(), strict=True):
        counts, even = rank_counts(chains)[:shown], chains.shape[1] / _RANK_BINS
        scale = 0.92 / max(counts.max(), 1.5 * even)
        bars = [
            np.column_stack([edges, floor + scale * np.pad(np.repeat(own, 2), 1)])
            for floor, own in zip(floors, counts, strict=True)
        ]
        panel.add_collection(PolyCollection(bars, facecolors=COLOURS, alpha=0.7))
        panel.hlines(floors + scale * even, 0, _RANK_BINS, colors=INK, lw=0.6, linestyles="--")
        panel.set(xlim=(0, _RANK_BINS), ylim=(1 - shown, 1))
        panel.set_axis_off()
    _name_chains(made, shown)
    return made


def pair_names(fit: Fit, most: int = 4) -> list[str]:
    """The main unknowns; or, after divergences, those in which the divergent draws stand apart."""
    names = main_quantities(fit, 200, sampled_only=True)
    divergent = fit.posterior.stats["diverging"].ravel() > 0
    if len(names) <= most or not divergent.any():
        return names[:most]
    draws = select(fit, names).draws().reshape(len(names), -1)
    apart = np.abs((draws[:, divergent] > np.median(draws, axis=1)[:, None]).mean(axis=1) - 0.5)
    return list(dict.fromkeys([names[int(apart.argmax())], *names]))[:most]


def _is_log_scaled(draws: Floats) -> bool:
    """A scale's funnel shows only in its logarithm."""
    return bool(draws.min() > 0 and np.quantile(draws, 0.99) > 15 * np.quantile(draws, 0.01))


@house_style()
def pairs(fit: Fit | HasFit, names: Names = None) -> Figure:
    """Each quantity against each other one, with the divergent draws marked."""
    fit = fit_of(fit)
    selection = choose(fit, (pair_names(fit) or None) if names is None else names, 4, 8)
    if (size := len(selection) - 1) < 1:
        raise ModelError(None, "A plot of pairs needs at least two quantities.")
    draws = selection.draws().reshape(len(selection), -1)
    labels = [shorten(name, 22 if size > 1 else 50) for name in selection.names]
    for k in filter(lambda k: _is_log_scaled(draws[k]), range(len(draws))):
        draws[k], labels[k] = np.log(draws[k]), f"log {labels[k]}"
    divergent = np.flatnonzero(fit.posterior.stats["diverging"])
    marked = divergent[:: -(-len(divergent) // MOST_POINTS) or 1]
    spaced = slice(None, None, -(-draws.shape[1] // MOST_POINTS))
    made, grid = figure(size, size, height=min(2.6 + 1.2 * size, 8), squeeze=False)
    for (row, column), panel in np.ndenumerate(grid):
        if column > row:
            panel.remove()
            continue
        x, y = draws[column], draws[row + 1]
        panel.plot(x[spaced], y[spaced], ".", ms=3, mew=0, alpha=0.3, color=COLOURS[0])
        panel.plot(x[marked], y[marked], "x", ms=4, mew=1, color=COLOURS[1])
        panel.locator_params(nbins=4)
        panel.tick_params(labelleft=not column, labelbottom=row == size - 1, color=GREY)
        panel.set_xlabel(labels[column] if row == size - 1 else "")
        panel.set_ylabel("" if column else labels[row + 1])
    if len(marked):
        key = Line2D([], [], color=COLOURS[1], marker="x", linestyle="", label="divergence")
        made.legend(handles=[key], loc="upper right")
    return made
