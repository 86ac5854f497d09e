"""The report of a risk assessment."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from lacewing.analyses.estimates import condensed, interval
from lacewing.analyses.risk.assessment import NAMES, Assessment
from lacewing.analyses.risk.curves import poisson_limit
from lacewing.analyses.risk.experiments import Counts, DieOff, Readings
from lacewing.analyses.risk.exposure import Exposure, monitored_concentration
from lacewing.analyses.risk.program import Constants
from lacewing.analyses.risk.variability import SCORES
from lacewing.report.document import Block, Grid, Plot, Section

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_MOST_CURVES = 6
_SHOWN = abs(SCORES) <= 2.6
_PERCENT = 100 * special.ndtr(SCORES[_SHOWN])
_MARKERS = {0: ("o", "Measured"), -1: ("v", "Below this limit"), 1: ("^", "Above this limit")}


def sections(assessment: Assessment) -> list[Section]:
    found = _scenario_sections(assessment) if assessment.exposures else []
    found.append(_dose_response(assessment))
    source, die_off = assessment.experiments.source, assessment.experiments.die_off
    constants = assessment.curves.constants
    blocks: list[Block] = [
        Grid(
            _readable(assessment.tables["constants"]),
            "Medians with 95% intervals, and the maximum-likelihood values that are plugged in.",
        )
    ]
    if source:
        caption = "The concentration in the source, with its 95% band, and the samples by rank."
        if isinstance(source, Counts):
            caption += " Counts scatter more than concentrations do; a 0 is drawn at 1 / volume."
        blocks.append(Plot(partial(_source, source, constants), caption))
    if die_off:
        caption = "Die-off from each experiment's fitted start, with its 95% band."
        blocks.append(Plot(partial(_die_off, die_off, constants), caption))
    return [*found, Section("The constants and their experiments", blocks)]


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    return condensed(table).rename(columns=lambda x: "plug-in" if x.endswith("plug in") else x)


def _scenario_sections(assessment: Assessment) -> list[Section]:
    risks, shown = assessment.tables["risk"], assessment.exposures[:_MOST_CURVES]
    which = f" The first {_MOST_CURVES} scenarios are shown." * (len(risks) > _MOST_CURVES)
    table = _readable(risks)
    removal = table.iloc[:, [0, 7, 8, 9]].set_axis(
        ["scenario", "further log removal", "plug-in", "to be 95% sure"], axis=1
    )
    return [
        Section(
            "Risk of infection",
            [
                "Each risk is an average over events. Its interval is the uncertainty of the "
                "constants, which the plug-in answer leaves out.",
                Plot(
                    partial(_yearly, risks),
                    "Yearly risks with their 95% intervals, plug-in answers and targets.",
                ),
                Grid(table.iloc[:, :5], "In a year."),
                Grid(table.iloc[:, [0, 5, 6]], "In one event."),
            ],
        ),
        Section(
            "Log removal needed",
            [
                Plot(
                    partial(_removal, shown),
                    f"The chance of missing the target as treatment is added.{which}",
                ),
                Grid(removal, "On top of the scenario's own. A negative value is a margin."),
            ],
        ),
        Section(
            "Variability and uncertainty",
            [
                "Events differ in concentration, volume and treatment. That is variability, which "
                "more data would not reduce. The bands and intervals are uncertainty, which they "
                "would.",
                Plot(
                    partial(_variability, shown),
                    f"The risk of one event, from mild events to severe ones.{which}",
                ),
                Grid(
                    condensed(assessment.tables["variability"]),
                    "Percentiles over events, and over one person's years.",
                ),
            ],
        ),
    ]


def _dose_response(assessment: Assessment) -> Section:
    tables, error = assessment.tables, assessment.experiments.dose_error
    doses = f"The log10 of each group's true dose has an sd of {error:g} about the stated one."
    return Section(
        "Dose and response",
        [
            f"The form is the {NAMES[assessment.curves.form]}. "
            + (doses if error else "Doses are taken as stated.")
            + f" Below {assessment.trial.dose.min():g}, the lowest dose tried, the curve rests on "
            "that form.",
            Plot(
                partial(_curve, assessment),
                "The chance of infection with its 95% band; on the right, on a logarithmic scale. "
                "Points are the trial's groups, sized by their subjects.",
            ),
            *(
                [Grid(_readable(tables["doses"]), "At the doses asked for.")]
                if "doses" in tables
                else []
            ),
            Grid(
                _readable(tables["infectious_doses"]), "The dose that infects each share of people."
            ),
            Grid(
                condensed(tables["forms"]).rename(columns={"aic above best": "AIC above best"}),
                "All three forms by maximum likelihood, with doses as stated. A small p means a "
                "poor fit.",
            ),
        ],
    )


def _curve(assessment: Assessment) -> Figure:
    from lacewing.report.figures import COLOURS, GREY, INK, band, figure

    drawing, (left, right) = figure(1, 2, height=3.6)
    curve, trial = assessment.tables["curve"], assessment.trial
    dose, share = curve["dose"], trial.infected / trial.total
    sizes = 10 + 50 * trial.total / trial.total.max()
    for axes in (left, right):
        band(axes, dose, curve["risk"], curve["risk_q2.5"], curve["risk_q97.5"], label="Median")
        axes.plot(dose, curve["risk_plug_in"], color=COLOURS[1], linestyle="--", label="Plug-in")
        axes.scatter(trial.dose, share, sizes, INK, zorder=3)
        axes.set(xscale="log", xlabel="Mean dose")
    right.plot(dose, poisson_limit(np.log10(dose)), ":", color=GREY, label="Most possible")
    left.set(ylabel="Chance of infection")
    right.set(yscale="log", ylim=(max(curve["risk_q2.5"].min(), 1e-15), 2))
    right.legend(loc="lower right")
    return drawing


def _yearly(risks: pd.DataFrame) -> Figure:
    from lacewing.report.figures import COLOURS, INK, figure, forest, forest_height

    drawing, axes = figure(height=0.6 + forest_height(len(risks)))
    ends = (risks[f"yearly_risk{end}"] for end in ("", "_q2.5", "_q97.5"))
    forest(axes, list(risks["scenario"]), *ends, label="Median")
    rows = np.arange(len(risks))
    axes.scatter(
        risks["yearly_risk_plug_in"], rows, 30, COLOURS[1], marker="x", zorder=4, label="Plug-in"
    )
    axes.scatter(risks["target"], rows, 200, INK, marker="|", label="Target")
    axes.set(xscale="log", xlabel="Yearly risk of infection")
    drawing.legend(loc="outside upper right", ncols=3)
    return drawing


def _removal(exposures: list[Exposure]) -> Figure:
    from lacewing.report.figures import COLOURS, GREY, figure, name_colours

    drawing, axes = figure(height=3.2)
    levels = np.linspace(0.002, 0.998, 250)
    for each, colour in zip(exposures, COLOURS, strict=False):
        axes.plot(np.quantile(each.further_removal, levels), 100 * (1 - levels), color=colour)
    axes.axhline(5, color=GREY, linestyle="--", linewidth=0.8)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel="Further log removal", ylabel="Chance of missing the target, %")
    name_colours(drawing, [each.scenario.name for each in exposures])
    return drawing


def _variability(exposures: list[Exposure]) -> Figure:
    from lacewing.report.figures import COLOURS, band, figure, name_colours

    drawing, axes = figure(height=3.6)
    for each, colour in zip(exposures, COLOURS, strict=False):
        band(axes, _PERCENT, *interval(each.event_risks[:, _SHOWN]), colour=colour)
    axes.set(yscale="log", xlabel="Percentile of events", ylabel="Risk of one event")
    name_colours(drawing, [each.scenario.name for each in exposures])
    return drawing


def _source(source: Counts | Readings, constants: Constants) -> Figure:
    from lacewing.report.figures import INK, band, figure

    drawing, axes = figure(height=3.2)
    quantiles = monitored_concentration({name: each[::4] for name, each in constants.items()})
    assert quantiles is not None
    band(axes, _PERCENT, *10 ** interval(quantiles[:, _SHOWN]))
    if isinstance(source, Counts):
        amounts, side = np.maximum(source.count, 1) / source.volume, -1.0 * (source.count == 0)
    else:
        amounts, side = 10**source.log10, source.side
    order = np.lexsort((amounts, side))
    ranks = np.unique(np.linspace(0, len(order) - 1, 300).astype(int))
    percent, rows = 100 * (ranks + 0.5) / len(order), order[ranks]
    for kind in np.unique(side[rows]):
        marker, label = _MARKERS[int(kind)]
        these = side[rows] == kind
        axes.scatter(percent[these], amounts[rows][these], 14, INK, marker=marker, label=label)
    axes.set(yscale="log", xlabel="Percentile of samples", ylabel="Concentration")
    axes.set_ylim(bottom=max(axes.get_ylim()[0], amounts.min() / 1e3))
    axes.legend(loc="lower right")
    return drawing


def _die_off(die_off: DieOff, constants: Constants) -> Figure:
    from lacewing.report.figures import INK, band, figure

    drawing, axes = figure(height=3.2)
    rate, times = constants["die_off_rate"][:, None], np.array([0, die_off.time.max()])
    starts = np.median(constants["log10_midway"] + rate * die_off.middles, axis=0)
    band(axes, times, *interval(-rate * times))
    change, side = die_off.readings.log10 - starts[die_off.experiment], die_off.readings.side
    for kind in np.unique(side):
        marker, label = _MARKERS[int(kind)]
        axes.scatter(
            die_off.time[side == kind], change[side == kind], 14, INK, marker=marker, label=label
        )
    axes.set(xlabel="Time", ylabel="Change in log10 count")
    axes.legend(loc="upper right")
    return drawing
