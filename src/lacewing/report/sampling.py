"""The parts of a report that show whether the sampling went well."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.report import chain_plots
from lacewing.report.document import Block, Caution, Grid, Plot
from lacewing.report.selection import by_variable, called, main_quantities

if TYPE_CHECKING:
    from lacewing.model import Fit

_PANELS = 8


def convergence_blocks(fit: Fit) -> list[Block]:
    summary = fit.verdict.summary
    figures, places = summary.figures, by_variable(summary.names, fit.posterior)
    worst = pd.DataFrame(
        {
            "variable": [called(summary.names[row] for row in own) for own in places.values()],
            "elements": [len(rows) for rows in places.values()],
            "r_hat": [np.max(figures.r_hat[rows]) for rows in places.values()],
            "ess_bulk": [np.min(figures.ess_bulk[rows]) for rows in places.values()],
            "ess_tail": [np.min(figures.ess_tail[rows]) for rows in places.values()],
        }
    )
    caption = (
        "The worst figures among each variable's elements. R-hat compares the chains, and should "
        "be below 1.01. An effective sample size (ESS) is how many independent draws these are "
        "worth, for the centre (bulk) or the ends (tail) of an interval."
    )
    warning = Caution("The run has not converged, so no estimate in this report can be relied on.")
    return [*[warning] * (not fit.converged), Grid(worst, caption)]


def _left_out(fit: Fit, names: list[str]) -> str:
    text, summary = "", fit.verdict.summary
    if hidden := len(set(summary.names) - set(names)):
        text = (
            f" Not shown: {hidden:,} of the {len(summary):,} monitored quantities. These are the "
            "worst that fail, if any, then the main ones, then the slowest of each long array."
        )
    if (chains := fit.posterior.chains) > chain_plots.MOST_CHAINS:
        text += f" Only the first {chain_plots.MOST_CHAINS} of {chains:,} chains are drawn."
    return text


def trace_plot(fit: Fit, names: list[str]) -> Plot:
    return Plot(
        lambda: chain_plots.trace(fit, names),
        "Traces: the draws of each chain in order. The chains should overlap in one level band, "
        f"with no drift and no flat stretch.{_left_out(fit, names)}",
    )


def chain_blocks(fit: Fit) -> list[Block]:
    if not (names := main_quantities(fit, _PANELS)):
        return ["Nothing that was monitored varies, so there are no chains to plot."]
    ranks = Plot(
        lambda: chain_plots.rank(fit, names),
        "Rank plots of the same quantities: where each chain's draws fall among all the draws, "
        "from lowest to highest. If the chains agree, the bars stay near the dashed lines.",
    )
    return [trace_plot(fit, names), ranks, _pairs(fit)]


def _pairs(fit: Fit) -> Block:
    if len(names := chain_plots.pair_names(fit)) < 2:
        return "There is no plot of pairs, since it needs two monitored continuous unknowns."
    posterior = fit.posterior
    caption = "Pairs of the main unknowns. Along a narrow ridge, the data cannot tell two apart."
    if posterior.divergences:
        caption += (
            " Crosses mark draws at which the sampler diverged. Where they gather, it could not "
            "follow the posterior, and that region may be under-sampled."
        )
    if posterior.chains * posterior.draws > chain_plots.MOST_POINTS:
        caption += f" At most {chain_plots.MOST_POINTS:,} draws of each kind are shown."
    return Plot(lambda: chain_plots.pairs(fit, names), caption)
