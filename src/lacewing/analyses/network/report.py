"""A network's answers in words and plots."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import condensed
from lacewing.analyses.network.tables import Answers
from lacewing.posterior.draws import Floats
from lacewing.report.cells import number
from lacewing.report.document import Block, Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SENTENCES, _MOST_BARS, _MOST_PLOTTED = 6, 12, 40


def findings(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    answers, elicit = tables["answers"], tables["elicit"]
    first = answers.iloc[0]
    rest = "No uncertain row changes it."
    if first["scenario"] in set(elicit["scenario"]) or first["q2.5"] < first["q97.5"]:
        rest = (
            f"Allowing for their uncertainty, its mean is {number(first['mean'])} and its 95% "
            f"interval is {number(first['q2.5'])} to {number(first['q97.5'])}."
        )
    where = f' in "{first["scenario"]}"' * (len(answers) > 1)
    said = [f"{first['query']} is {number(first['point'])}{where}, as the tables stand. {rest}"]
    if "comparisons" in tables:
        for _, row in condensed(tables["comparisons"].head(_MOST_SENTENCES)).iterrows():
            said.append(
                f'From "{row["baseline"]}" to "{row["scenario"]}", the probability changes by '
                f"{row['difference']}. The chance that it rises is {row['p higher']:.3f}."
            )
    if len(elicit):
        top = elicit.iloc[0]
        where = f' in "{top["scenario"]}"' * (len(answers) > 1)
        said.append(
            f"Firm up {_row_name(top['node'], top['given'])} first: that row is about "
            f"{top['share']:.0%} of the variance{where}."
        )
    return said


def sections(answers: Answers, tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    table, logs = tables["answers"], answers.log_draws
    blocks: list[Block] = [
        Grid(table.drop(columns="scenario") if len(table) == 1 else table.loc[:, :"q97.5"])
    ]
    if len(table) == 1 and logs is not None and np.ptp(draws := np.exp(logs[0])) > 1e-12:
        caption = "The probability over the simulated tables. Dashed: with the tables as stated."
        blocks.append(Plot(partial(_distribution, draws, table.iloc[0]), caption))
    elif len(table) > 1:
        ends = [table[name] for name in ("scenario", "point", "q2.5", "q97.5")]
        caption = "Each scenario's probability with the tables as stated, and its 95% interval."
        blocks.append(Plot(partial(_intervals, ends, "Probability", None), caption))
    found = [Section("The probability", blocks)]
    if "comparisons" in tables:
        found.append(_comparisons(tables["comparisons"]))
    if len(tables["elicit"]):
        found.append(_elicitation(tables["elicit"], len(table) > 1))
    return [*found, Section("Method", _method(answers))]


def _comparisons(table: pd.DataFrame) -> Section:
    ends = [table[n] for n in ("scenario", "difference", "difference_q2.5", "difference_q97.5")]
    label = f"Difference from {table['baseline'].iloc[0]}"
    return Section(
        "Scenarios compared",
        [
            "The scenarios share their tables, so their errors move together. A difference can be "
            "clear even where the scenarios' own intervals overlap.",
            Plot(partial(_intervals, ends, label, 0), "Median differences, with 95% intervals."),
            Grid(condensed(table)),
        ],
    )


def _elicitation(table: pd.DataFrame, has_scenarios: bool) -> Section:
    groups = table.groupby("scenario", sort=False)
    name, first = next(iter(groups))
    caption = f"The rows behind the uncertainty{f' in {name}' * has_scenarios}."
    shown = groups.head(3) if has_scenarios else first.head(_MOST_BARS).drop(columns="scenario")
    return Section(
        "What to elicit next",
        [
            "Better evidence about a row with a large share narrows the interval most. The last "
            "column is the standard deviation that would remain if that row were known exactly. "
            "Both come from the delta method.",
            Plot(partial(_shares, first.head(_MOST_BARS)), caption),
            Grid(condensed(shown)),
        ],
    )


def _method(answers: Answers) -> list[Block]:
    how = "The intervals are from the delta method, a first-order approximation."
    if answers.log_draws is not None:
        how = (
            f"The tables were drawn {answers.log_draws.shape[1]:,} times, and each query was "
            "answered exactly in each draw. The delta method is a first-order approximation."
        )
    return [
        f"{len(answers.sizes):,} of the network's {len(answers.network):,} tables bear on the "
        "answer. Each of their rows is an independent Dirichlet distribution, whose mean is the "
        "stated row and whose weight is its sample size. A stated 0 stays 0.",
        how,
        "The intervals allow for uncertain probabilities. They take the arrows to be right.",
    ]


def _row_name(node: str, given: str) -> str:
    return f"{node} given {given}" if given else node


def _distribution(draws: Floats, answer: pd.Series) -> Figure:
    from lacewing.report.figures import COLOURS, INK, density, figure

    drawing, axes = figure(height=2.8)
    density(axes, draws, limits=(0, 1))
    axes.axvline(answer["point"], color=INK, linestyle="--", linewidth=1)
    axes.hlines(0, answer["q2.5"], answer["q97.5"], COLOURS[1], lw=6, label="95% interval")
    axes.legend()
    axes.set(xlabel="Probability")
    return drawing


def _intervals(columns: list[pd.Series], label: str, reference: float | None) -> Figure:
    from lacewing.report.figures import figure, forest, forest_height, shorten

    names, *ends = (column.head(_MOST_PLOTTED) for column in columns)
    drawing, axes = figure(height=forest_height(len(names)) + 0.3)
    forest(axes, list(names), *ends, reference=reference)
    axes.set(xlabel=shorten(label, 70))
    return drawing


def _shares(rows: pd.DataFrame) -> Figure:
    from lacewing.report.figures import figure, forest_height, name_rows, shorten

    drawing, axes = figure(height=forest_height(len(rows)) + 0.3)
    axes.barh(range(len(rows)), 100 * rows["share"], height=0.7)
    names = list(map(_row_name, rows["node"], rows["given"]))
    name_rows(axes, names)
    axes.set_yticklabels([shorten(name, 60) for name in names])
    axes.set(xlabel="Share of the variance, %")
    return drawing
