"""The next dose and the designs' operating characteristics, in words and plots."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.dose.advice import DESIGNS, Designs
from lacewing.analyses.dose.boin import boundaries
from lacewing.analyses.dose.characteristics import right_choices
from lacewing.analyses.dose.trials import Protocol, Trials
from lacewing.analyses.estimates import condensed
from lacewing.errors import listed
from lacewing.explanation.text import counted
from lacewing.report.document import Block, Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FAR_BEHIND, _OFTEN = 0.15, 0.5
_MOST_PLOTTED = 8


def findings(designs: Designs, lead: str, trial: Trials | None, overall: pd.DataFrame) -> list[str]:
    said, protocol = [], designs.protocol
    if trial:
        advice, treated = designs.advice(lead, trial), counted(int(trial.treated.sum()), "patient")
        said.append(
            f"With toxicity in {trial.toxic.sum()} of {treated}, "
            f"the {lead} design says: {advice.action(protocol)}. {advice.reason}"
        )
        if trial.latest_rate[0] >= protocol.target and advice.dose > trial.current[0]:
            said.append("That is a step up just after a toxicity, which many protocols forbid.")
        actions = {name: designs.advice(name, trial).action(protocol) for name in DESIGNS}
        others = [f"{name} would {act}" for name, act in actions.items() if act != actions[lead]]
        said.append(f"On the same patients, {listed(others)}." if others else "All designs agree.")
    correct = overall.pivot(index="scenario", columns="design", values="correct")
    means = listed([f"{name} {correct[name].mean():.0%}" for name in DESIGNS])
    average = f", on average over {len(correct)} scenarios" * (len(correct) > 1)
    said.append(f"Simulated trials that end with the right choice{average}: {means}.")
    for name in dict.fromkeys([lead, "one-step"]):  # the design that rests most on the guesses
        gaps = correct.max(axis=1) - correct[name]
        if gaps.max() > _FAR_BEHIND:
            worst = correct.iloc[int(gaps.argmax())]
            said.append(
                f'With your guesses, the {name} design does badly in the scenario "{worst.name}": '
                f"it is right in {worst[name]:.0%} of trials, and {worst.idxmax()} in "
                f"{worst.max():.0%}."
            )
    own = overall[overall["design"] == lead]
    if (riskiest := own.iloc[int(own["too_toxic"].argmax())])["too_toxic"] > _OFTEN:
        said.append(
            f'In the scenario "{riskiest["scenario"]}", the {lead} design selects a dose that is '
            f"too toxic in {riskiest['too_toxic']:.0%} of trials."
        )
    return said


def sections(
    protocol: Protocol, tables: Mapping[str, pd.DataFrame], trials: int, has_scenarios: bool
) -> list[Section]:
    found = []
    if "next" in tables:
        found.append(Section("The next dose", [Grid(tables["next"])]))
        found.append(_patients(protocol, tables["doses"]))
    overall, selection = tables["characteristics"], tables["selection"]
    stock = (
        " No scenarios were given, so your guesses were shifted on the scale of odds to put each "
        "dose on target in turn."
    )
    blocks: list[Block] = [
        f"Each scenario has {trials:,} trials from the first patient, with the same simulated "
        "patients for every design; 3+3 is exact. The designs know only your guesses, never the "
        f"truth.{stock * (not has_scenarios)}",
        Plot(partial(_correct, overall), "How often each design ends with the right choice."),
        Plot(
            partial(_by_dose, protocol, selection),
            "Selection and allocation, with true rates under the doses and the right dose shaded."
            + f" The first {_MOST_PLOTTED} scenarios."
            * (len(overall) > _MOST_PLOTTED * len(DESIGNS)),
        ),
        Grid(
            _in_percent(overall),
            f"Too toxic: trials that select a dose whose true rate exceeds {protocol.limit:g}. "
            "Overdosed: patients given such a dose. Counts are means for a trial.",
        ),
    ]
    return [*found, Section("Operating characteristics", blocks), _settings(protocol)]


def _patients(protocol: Protocol, doses: pd.DataFrame) -> Section:
    caption = "The rate of toxicity at each dose. The band is CRM's 95% interval."
    meanings = (
        "Utility is minus the expected distance from the target, so higher is better. It comes "
        "from working distributions that are biased on purpose and do not estimate toxicity. "
        f"CRM's curve does, if its shape is right. Too toxic means above {protocol.limit:g}."
    )
    shown = condensed(doses.round(3)).rename(columns=lambda name: name.replace("crm", "CRM"))
    plot = Plot(partial(_curve, protocol, doses), caption)
    return Section("The patients so far", [plot, Grid(shown), meanings])


def _settings(protocol: Protocol) -> Section:
    up, down = boundaries(protocol.target)
    guesses = listed([f"{guess:g}" for guess in protocol.skeleton])
    return Section(
        "The designs",
        [
            f"The target is {protocol.target:g}, the guesses are {guesses}, and a trial has "
            f"at most {protocol.max_patients} patients.",
            "The one- and two-step designs, after Fan, Lu and Wang (2012), treat one patient at a "
            f"time and may stop from {protocol.min_patients}. Each guess is worth "
            f"{protocol.prior_strength:g} patients, and an excess counts "
            f"{protocol.overdose_penalty:g} to 1 against a shortfall. They "
            f"{'may' if protocol.skipping else 'never'} skip an untried dose.",
            f"CRM and BOIN treat cohorts of {protocol.cohort}. CRM has a power model with a prior "
            f"standard deviation of {protocol.crm_sd:.4g}, and never stops early. BOIN goes up "
            f"at a rate of {up:.3f} or less and down at {down:.3f} or more. 3+3 ignores the target "
            "and the limit on patients.",
        ],
    )


def _in_percent(overall: pd.DataFrame) -> pd.DataFrame:
    shares = ["correct", "too_toxic", "no_dose"]
    shown = overall.drop(columns="correct_mcse")
    for name in shown.columns[2:]:
        shown[name] = shown[name].map(("{:.1%}" if name in shares else "{:.1f}").format)
    return condensed(shown)


def _curve(protocol: Protocol, doses: pd.DataFrame) -> Figure:
    from lacewing.report.figures import COLOURS, GREY, INK, band, figure, shorten

    drawing, axes = figure(height=3.2)
    x, seen = np.arange(len(doses)), doses[doses["patients"] > 0]
    band(axes, x, doses["crm_rate"], doses["crm_rate_q2.5"], doses["crm_rate_q97.5"], label="CRM")
    axes.plot(x, doses["guess"], ":", color=GREY, label="Your guess")
    axes.axhline(protocol.target, color=COLOURS[1], linestyle="--", linewidth=1, label="Target")
    axes.plot(seen["toxicities"] / seen["patients"], "o", color=INK, label="Seen")
    for k, y, n in zip(seen.index, seen["toxicities"], seen["patients"], strict=True):
        axes.annotate(f"{y}/{n}", (k, y / n), (0, 5), textcoords="offset points", ha="center")
    axes.set_xticks(x, [shorten(label, 10) for label in protocol.labels])
    axes.set(xlabel="Dose", ylabel="Rate of toxicity", ylim=(-0.03, 1.1))
    drawing.legend(loc="outside upper right", ncols=4)
    return drawing


def _correct(overall: pd.DataFrame) -> Figure:
    from lacewing.report.figures import COLOURS, figure, name_colours, name_rows

    names = list(dict.fromkeys(overall["scenario"]))
    drawing, axes = figure(height=1.2 + 0.45 * len(names))
    for k, shares in enumerate(overall["correct"].to_numpy().reshape(len(names), -1).T):
        axes.barh(np.arange(len(names)) + 0.16 * (k - 2), 100 * shares, 0.15, color=COLOURS[k])
    name_rows(axes, names)
    name_colours(drawing, DESIGNS)
    axes.set(xlabel="Trials with the right choice, %", xlim=(0, 100))
    return drawing


def _by_dose(protocol: Protocol, selection: pd.DataFrame) -> Figure:
    from lacewing.report.figures import COLOURS, FAINT, figure, name_colours, shorten

    groups = list(selection.groupby("scenario", sort=False))[:_MOST_PLOTTED]
    drawing, panels = figure(len(groups), 2, height=0.5 + 1.7 * len(groups), squeeze=False)
    x = np.arange(len(protocol.labels))
    for (name, rows), pair in zip(groups, panels, strict=True):
        truth = rows["truth"].to_numpy()[: len(x)]
        ticks = [
            f"{shorten(label, max(4, 40 // len(x)))}\n{f'{rate:.2f}'.removeprefix('0')}"
            for label, rate in zip(protocol.labels, truth, strict=True)
        ]
        for axes, values in zip(pair, (100 * rows["selected"], rows["patients"]), strict=True):
            for right in np.flatnonzero(right_choices(truth, protocol)[:-1]):
                axes.axvspan(right - 0.4, right + 0.4, color=FAINT, linewidth=0)
            for k, line in enumerate(values.to_numpy().reshape(len(DESIGNS), -1)):
                axes.plot(x, line, "o-", color=COLOURS[k], linewidth=1.1, markersize=3)
            axes.set_xticks(x, ticks)
            axes.locator_params(axis="y", nbins=3)
        pair[0].set(title=shorten(name, 44), ylabel="Selected, %")
        pair[1].set(ylabel="Patients")
    name_colours(drawing, DESIGNS)
    return drawing
