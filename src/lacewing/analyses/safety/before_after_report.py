"""A before-after study, in words and plots."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import condensed, in_words
from lacewing.analyses.safety.empirical_bayes import Curve
from lacewing.analyses.safety.sites import Sites
from lacewing.errors import listed
from lacewing.posterior.draws import Floats
from lacewing.report.document import Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_POINTS, _MOST_ROWS = 1500, 15
_FAR_APART = 2  # the ratio of median traffic beyond which the groups are unlike


def findings(estimates: pd.DataFrame, draws: Floats) -> list[str]:
    full, hauer, *naive = (row for _, row in estimates.iterrows())
    verdict = "The data do not show whether crashes rose or fell."
    if not full["amf_q2.5"] <= 1 <= full["amf_q97.5"]:
        verdict = f"Crashes {'rose' if full['amf'] > 1 else 'fell'} by {abs(full['amf'] - 1):.0%}."
    return [
        f"{verdict} The treated sites had {hauer['seen']:,.0f} crashes afterwards, where "
        f"{full['expected']:,.0f} were expected had nothing been done. The accident "
        f"modification factor (AMF) is {in_words(draws)}, and the probability that it is below 1 "
        f"is {(draws < 1).mean():.2f}.",
        f"Hauer's empirical Bayes estimate, which takes the reference curve as known, is "
        f"{hauer['amf']:.3f} (sd {hauer['sd']:.3f})."
        + "".join(f" A naive comparison of the periods gives {row['amf']:.3f}." for row in naive),
    ]


def cautions(sites: Sites) -> list[str]:
    said = []
    if (outside := sites.is_outside()).any():
        names = np.array([*sites.traffic, *sites.features])[outside.any(0)].tolist()
        said.append(
            f"At {outside.any(1).sum():,} of {len(outside):,} treated sites, {listed(names)} "
            f"{'lie' if names[1:] else 'lies'} outside the range of the reference sites, so the "
            "curve is extrapolated there."
        )
    treated, known = (
        np.median(np.exp(x.predictors[:, 0])) for x in (sites.before, sites.reference)
    )
    if not 1 / _FAR_APART < treated / known < _FAR_APART:
        said.append(
            f"The median of {sites.traffic[0]} is {treated:,.6g} at treated sites and "
            f"{known:,.6g} at reference sites. The method assumes that the two are alike."
        )
    return said


def sections(sites: Sites, curve: Curve, tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    estimates, by_site = tables["estimates"], tables["sites"]
    surprise = abs(by_site["crashes_after"] - by_site["expected_after"])
    surprise /= np.sqrt(by_site["expected_after"] + by_site["variance"])
    unusual = by_site.loc[surprise.nlargest(_MOST_ROWS).index].drop(columns="variance")
    return [
        Section(
            "The effect",
            [
                "Sites are often treated after a bad run, which would have ended anyway. The naive "
                "estimate credits that to the measure. Empirical Bayes removes it, and allows for "
                "changes in traffic. Full Bayes adds the uncertainty of the reference curve. None "
                "allows for a general trend in crashes between the periods.",
                Plot(partial(_methods, estimates), "Each estimate with its 95% interval."),
                Grid(condensed(estimates).rename(columns={"amf": "AMF"})),
            ],
        ),
        Section(
            "The reference curve",
            [
                Plot(
                    partial(_against_traffic, sites, curve),
                    "Crashes a year against traffic, and the running sum of the reference sites' "
                    "residuals. A sum that leaves the band shows where the curve fits badly.",
                ),
                Grid(condensed(tables["curve"]), "A count with mean μ has variance μ + μ²/phi."),
            ],
        ),
        Section(
            "Site by site",
            [
                Plot(
                    partial(_seen_and_expected, by_site),
                    "Sites below the line had fewer crashes than expected without the measure.",
                ),
                Grid(condensed(unusual), "The sites furthest from what was expected."),
            ],
        ),
    ]


def _methods(estimates: pd.DataFrame) -> Figure:
    from lacewing.report.figures import figure, forest

    drawing, axes = figure(height=1.6)
    ends = (estimates[name] for name in ("amf", "amf_q2.5", "amf_q97.5"))
    forest(axes, list(estimates["method"]), *ends, reference=1)
    axes.set(xlabel="Accident modification factor")
    return drawing


def _thinned(count: int) -> slice:
    return slice(None, None, -(-count // _MOST_POINTS))


def _against_traffic(sites: Sites, curve: Curve) -> Figure:
    from lacewing.report.figures import COLOURS, GREY, band, figure, name_colours, shorten

    drawing, (rates, sums) = figure(columns=2, height=3.3)
    for period, colour in [(sites.reference, COLOURS[0]), (sites.before, COLOURS[1])]:
        shown = _thinned(len(period.years))
        x, y = np.exp(period.predictors[shown, 0]), (period.crashes / period.years)[shown]
        rates.plot(x, y, ".", color=colour, alpha=0.5, markeredgewidth=0, markersize=6)
    order = np.argsort(sites.reference.predictors[:, 0], kind="stable")
    residuals = (sites.reference.crashes - curve.predict(sites.reference))[order]
    squares, shown = (residuals**2).cumsum(), _thinned(len(order))
    limit = 2 * np.sqrt(squares * (1 - squares / squares[-1]))[shown]  # Hauer's CURE plot
    x = np.exp(sites.reference.predictors[order, 0])[shown]
    band(sums, x, residuals.cumsum()[shown], -limit, limit)
    sums.axhline(0, color=GREY, linewidth=0.8)
    rates.set(xscale="log", xlabel=shorten(sites.traffic[0]), ylabel="Crashes a year")
    sums.set(xscale="log", xlabel=shorten(sites.traffic[0]), ylabel="Cumulative residual")
    name_colours(drawing, ["Reference", "Treated, before"])
    return drawing


def _seen_and_expected(by_site: pd.DataFrame) -> Figure:
    from lacewing.report.figures import GREY, figure

    drawing, axes = figure(height=3.3)
    shown = by_site.iloc[_thinned(len(by_site))]
    axes.plot(shown["expected_after"], shown["crashes_after"], "o", alpha=0.5, markeredgewidth=0)
    axes.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
    axes.set(xlabel="Crashes expected without the measure", ylabel="Crashes seen after")
    return drawing
