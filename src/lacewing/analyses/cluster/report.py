"""How each answer about a cluster moves with the choice behind it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.cluster.arithmetic import Cluster
from lacewing.posterior.draws import Floats
from lacewing.report.document import Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def sections(case: Cluster, by_count: pd.DataFrame, by_prior: pd.DataFrame) -> list[Section]:
    counts = np.geomspace(1, by_count["comparisons"].max(), 100)
    ratio = np.full(len(counts), case.observed / case.expected)
    frequentist = (counts, ratio, *case.adjusted_interval(counts))
    strengths = np.geomspace(0.1, max(100, 10 * (case.strength_to_tip() or 0)), 100)
    found = case.posterior(strengths, strengths)
    bayesian = (strengths, found["mean"], found["q2.5"], found["q97.5"])
    return [
        Section(
            "Allowing for silent comparisons",
            [
                "A cluster is noticed because it is extreme. Many other workplaces, streets, "
                "diseases and periods could have been reported and were not.",
                Plot(
                    partial(_curve, frequentist, "Comparisons"),
                    "The observed ratio and its 95% interval, by the number of comparisons.",
                ),
                Grid(by_count),
            ],
        ),
        Section(
            "Under a range of priors",
            [
                "A gamma(k, k) prior is centred on a ratio of 1, and counts for as much as k cases "
                "seen where k were expected.",
                Plot(
                    partial(_curve, bayesian, "Strength of the prior, k"),
                    "The posterior mean and its 95% interval, by the strength of the prior.",
                ),
                Grid(by_prior),
            ],
        ),
    ]


def _curve(values: tuple[Floats, Floats, Floats, Floats], label: str) -> Figure:
    from lacewing.report.figures import GREY, band, figure

    drawing, axes = figure(height=3)
    band(axes, *values)
    axes.axhline(1, color=GREY, linestyle="--")
    axes.set(xscale="log", xlabel=label, ylabel="Ratio to expected (SIR)")
    return drawing
