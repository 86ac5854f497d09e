"""The ranking of countermeasures, in words and plots."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import condensed
from lacewing.report.cells import number
from lacewing.report.document import Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PLOTTED = 40


def findings(ranks: pd.DataFrame, crashes: float) -> list[str]:
    top, cautious = ranks.iloc[0], ranks.iloc[int(ranks["cautious_rank"].argmin())]
    said = [
        f"First of {len(ranks)} is {top['countermeasure']}, whose chance of being the best is "
        f"{top['p_best']:.0%}. Its accident modification factor (AMF) over all crashes is "
        f"{top['amf']:.2f} (95% interval {top['amf_q2.5']:.2f} to {top['amf_q97.5']:.2f}), so "
        f"{crashes:,g} crashes would become {number(crashes * top['amf'])}."
    ]
    if top["cautious_rank"] > 1:
        said.append(f"By the cautious upper limit, {cautious['countermeasure']} comes first.")
    if "cost" in ranks:
        best = ranks.iloc[int(ranks["saved_per_cost"].argmax())]
        said.append(
            f"The best value is {best['countermeasure']}, with probability "
            f"{best['p_best_value']:.0%}. It saves {number(best['crashes_saved'])} crashes for a "
            f"cost of {best['cost']:,.10g}."
        )
    return said


def sections(tables: Mapping[str, pd.DataFrame], crashes: float) -> list[Section]:
    ranks, evidence = tables["ranking"], tables["evidence"]
    found = [
        Section(
            "Over all crashes",
            [
                "An AMF of 0.8 means a fifth fewer crashes. A measure has no effect on "
                "crashes to which it does not apply. The cautious rank goes by the upper limit.",
                Plot(
                    partial(_forest, ranks, "amf", "AMF over all crashes", 1),
                    "Means and 95% intervals. Further left is better.",
                ),
                Grid(_shown(ranks.loc[:, :"crashes_saved"]), f"Savings per {crashes:,g} crashes."),
            ],
        ),
        Section(
            "Where each measure applies",
            [
                "The uncertainty of a rating comes from resampling both experts and crashes. It "
                "cannot show a bias that all of the experts share.",
                Plot(
                    partial(_sources, evidence.head(_MOST_PLOTTED)),
                    "The experts, the earlier studies, and the two combined with a 95% interval.",
                ),
                Grid(_shown(evidence)),
            ],
        ),
    ]
    if "cost" in ranks:
        value = ranks.sort_values("saved_per_cost", ascending=False, ignore_index=True)
        plot = partial(_forest, value, "saved_per_cost", "Crashes saved per unit of cost", 0)
        blocks = (
            Plot(plot, "Means and 95% intervals. Further right is better."),
            Grid(_shown(value[["countermeasure"]].join(value.loc[:, "crashes_saved":]))),
        )
        found.insert(1, Section("Value for money", blocks))
    return found


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    shares = {
        "p_best": "chance_of_best",
        "p_best_value": "chance_of_best",
        "applies_to": "applies_to",
    }
    percents = {name: table[name].map("{:.0%}".format) for name in shares if name in table}
    return condensed(table.assign(**percents).rename(columns=shares)).rename(columns={"amf": "AMF"})


def _forest(ranks: pd.DataFrame, column: str, label: str, reference: float) -> Figure:
    from lacewing.report.figures import figure, forest, forest_height

    ranks = ranks.head(_MOST_PLOTTED)
    drawing, axes = figure(height=forest_height(len(ranks)) + 0.3)
    ends = (ranks[column + end] for end in ("", "_q2.5", "_q97.5"))
    forest(axes, list(ranks["countermeasure"]), *ends, reference=reference)
    axes.set(xlabel=label)
    return drawing


def _sources(evidence: pd.DataFrame) -> Figure:
    from lacewing.report.figures import COLOURS, name_colours

    drawing = _forest(evidence, "combined", "AMF where the measure applies", 1)
    for name, marker, colour in zip(("rating", "studies"), "|x", COLOURS[1:], strict=False):
        rows = np.arange(len(evidence))
        drawing.axes[0].plot(evidence[name], rows, marker, color=colour, markersize=8, mew=1.6)
    name_colours(drawing, ["Combined", "Experts", "Studies"])
    return drawing
