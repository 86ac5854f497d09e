"""The pooled studies in ROC space: the summary curve, and regions around the summary point."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from lacewing.analyses.estimates import condensed, in_words, interval_columns
from lacewing.analyses.priors import Prior
from lacewing.analyses.strata.spread import MEASURES, accuracy_forest
from lacewing.model import Fit
from lacewing.posterior.draws import Floats
from lacewing.report.document import Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RATES = np.sin(np.linspace(0, np.pi / 2, 201)[1:-1]) ** 2  # closer where curves are steep
_REGIONS = {"credible": "", "prediction": "new_"}


def curve(fit: Fit) -> tuple[pd.DataFrame, Floats]:
    """Rutter and Gatsonis's curve, which never slopes down, and draws of the area under it."""
    se, sp, sd_se, sd_sp = (
        fit[f"{moment}_logit_{each}"].reshape(-1, 1)
        for moment in ("mean", "sd")
        for each in MEASURES
    )
    heights = expit(se + sd_se / sd_sp * (logit(_RATES) + sp))
    table = pd.DataFrame(
        {"false_positive_rate": _RATES, **interval_columns(heights, "sensitivity")}
    )
    return table, np.asarray(np.trapezoid(heights, _RATES) + _RATES[0] * heights[:, -1])


def regions(fit: Fit) -> pd.DataFrame:
    """Ellipses on the logit scale, each sized to hold 95% of the draws, which are not normal."""
    angles = np.linspace(0, 2 * np.pi, 121)
    outlines = []
    for name, prefix in _REGIONS.items():
        shares = np.array([fit[prefix + each].ravel() for each in MEASURES])
        points = logit(np.clip(shares, 1e-15, 1 - 1e-15))
        centre, factor = points.mean(axis=1, keepdims=True), np.linalg.cholesky(np.cov(points))
        radius = np.quantile(np.hypot(*np.linalg.solve(factor, points - centre)), 0.95)
        se, sp = expit(centre + radius * factor @ [np.cos(angles), np.sin(angles)])
        outlines.append(
            pd.DataFrame({"region": name, "false_positive_rate": 1 - sp, "sensitivity": se})
        )
    return pd.concat(outlines, ignore_index=True)


def sections(
    fit: Fit, tables: Mapping[str, pd.DataFrame], area: Floats, priors: Mapping[str, Prior]
) -> list[Section]:
    plot = Plot(
        partial(_draw, tables),
        "Circles are studies, with areas by size. The curve and its 95% band span the false "
        "positive rates that were seen. A new study's true accuracy lies in the prediction region "
        "with 95% probability.",
    )
    derived = {
        "Likelihood ratio of a positive result": fit["positive_likelihood_ratio"],
        "Likelihood ratio of a negative result": fit["negative_likelihood_ratio"],
        "Diagnostic odds ratio": fit["diagnostic_odds_ratio"],
        "Area under the whole curve, which extrapolates": area,
        "Between studies: sd of logit sensitivity": fit["sd_logit_sensitivity"],
        "Between studies: sd of logit specificity": fit["sd_logit_specificity"],
        "Between studies: their correlation": fit["correlation"],
    }
    figures = pd.DataFrame(
        {"quantity": list(derived), "estimate": [*map(in_words, derived.values())]}
    )
    stated = pd.DataFrame(
        {"parameter": [*priors, "correlation"], "prior": [*map(str, priors.values()), "LKJ(2)"]}
    )
    forest = accuracy_forest(fit, "study", list(tables["studies"]["study"]))
    return [
        Section("Summary ROC", [plot, Grid(condensed(tables["pooled"])), Grid(figures)]),
        Section("Studies", [forest, Grid(condensed(tables["studies"]))]),
        Section("Priors", [Grid(stated)]),
    ]


def _draw(tables: Mapping[str, pd.DataFrame]) -> Figure:
    from lacewing.report.figures import COLOURS, GREY, band, figure

    made, axes = figure(height=5.5)
    studies, sroc = tables["studies"], tables["sroc"]
    rates = studies["FP"] / (studies["FP"] + studies["TN"])
    sizes = studies[["TP", "FN", "FP", "TN"]].sum(axis=1)
    found = studies["TP"] / (studies["TP"] + studies["FN"])
    axes.scatter(
        rates, found, 12 + 250 * sizes / sizes.max(), "none", edgecolors=GREY, clip_on=False
    )
    seen = sroc[sroc["false_positive_rate"].between(rates.min() - 0.01, rates.max() + 0.01)]
    band(axes, *seen.to_numpy().T, label="Summary curve")
    for (name, outline), style in zip(
        tables["regions"].groupby("region"), ("-", "--"), strict=True
    ):
        x, y = outline["false_positive_rate"], outline["sensitivity"]
        axes.plot(x, y, style, color=COLOURS[1], linewidth=1.2, label=f"95% {name} region")
    point = tables["pooled"].iloc[0]
    axes.plot(
        1 - point["specificity"], point["sensitivity"], "D", color=COLOURS[1], label="Summary point"
    )
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect=1, xlabel="1 - specificity", ylabel="Sensitivity")
    axes.legend(loc="lower right")
    return made
