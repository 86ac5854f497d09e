"""The body of the report."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.prevalence.design import Design
from lacewing.analyses.prevalence.fit_check import FitCheck
from lacewing.model import Fit
from lacewing.report.document import Block, Caution, Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CURVES, _MOST_FOREST_ROWS = 30, 80
_POOLED = "Pooled: the logits are normal, with a normal(0, 3) mean and a half-normal(1.5) sd."
_HEADINGS = {"q50": "median", "q2.5": "2.5%", "q97.5": "97.5%"}


def _grid(frame: pd.DataFrame, caption: str) -> Grid:
    def heading(column: str) -> str:
        if column.startswith("result["):
            return column[len("result[") : -1]
        stem, _, end = column.rpartition("_")
        return _HEADINGS.get(end, column.replace("_", " ")) if stem or end else column

    return Grid(
        frame.set_axis([*map(heading, frame.columns)], axis=1).reset_index(drop=True), caption
    )


def sections(
    design: Design, fit: Fit, check: FitCheck, tables: dict[str, pd.DataFrame]
) -> list[Section]:
    summary = fit.verdict.summary.to_frame()
    derived = summary[~summary["name"].isin(design.names) & ~summary["name"].str.match("p_disease")]
    beliefs = design.beliefs[: len(design.prevalence) + 2 * len(design.tests)]
    said = [_POOLED if g in design.pooled else each.sentence for g, each in enumerate(beliefs)]
    stated = {"name": design.names[: len(beliefs)], "prior": said}
    found = [
        Section(
            "Estimates",
            [
                _grid(
                    tables["estimates"],
                    "Posterior medians and 95% intervals. An estimate rests on priors if no "
                    "amount of such data could determine it.",
                ),
                _grid(
                    tables["naive"],
                    "Naive estimates: the share positive, as if the test were perfect.",
                ),
            ],
        ),
        Section(
            "What the data added to the priors",
            [
                Plot(
                    partial(_priors_and_posteriors, design, fit),
                    "Each prior (grey) and its posterior (colour), drawn to the same height. "
                    "Where they match, the data said little.",
                ),
                Grid(pd.DataFrame(stated), "The priors, and the rule that gave each."),
            ],
        ),
        Section(
            "What a result means",
            [
                _grid(
                    derived[["name", *_HEADINGS]],
                    "ppv is the chance of disease after a positive result, and npv the chance of "
                    "health after a negative one. A likelihood ratio (lr) multiplies the odds of "
                    "disease.",
                ),
                _grid(
                    check.patterns.filter(regex="^(?!observed|predicted)"),
                    "The chance of disease after each pattern of results: mean and 95% interval.",
                ),
            ],
        ),
        Section("Does the model fit?", _fit_blocks(check)),
    ]
    if (compared := tables.get("robustness")) is not None:
        blocks: list[Block] = [
            "Each model uses only the tests that it names, with the same priors. If they disagree "
            "by more than their intervals, a prior or an assumption is wrong. The rank deficit is "
            "the number of informative priors that a model needs.",
            Plot(partial(_forest, compared), "The prevalence and its 95% interval, by model."),
            _grid(compared, ""),
        ]
        found.insert(1, Section("Every subset of the tests", blocks))
    return found


def _fit_blocks(check: FitCheck) -> list[Block]:
    blocks: list[Block] = [
        Caution(check.sentence()) if check.fails else check.sentence(),
        _grid(
            check.patterns.filter(regex="^(?!p_disease)"),
            "Observed counts, beside the mean and 95% range of those in replicated studies.",
        ),
    ]
    if len(check.correlations):
        caption = (
            "Correlations between tests, among people with both results. One above its predicted "
            "range suggests that the two tests err together."
        )
        blocks.append(_grid(check.correlations, caption))
    if check.freedom:
        weights = check.design.patterns.sizes / check.design.patterns.sizes.sum()
        peaks = pd.DataFrame(
            {
                "log likelihood": [f"{peak.log_likelihood:.2f}" for peak in check.maxima],
                "G²": [f"{peak.deviance:.1f}" for peak in check.maxima],
                "overall prevalence": [peak.values.prevalence @ weights for peak in check.maxima],
            }
        )
        blocks.append(Grid(peaks, "The peaks of the likelihood, found from many starts."))
    return blocks


def _priors_and_posteriors(design: Design, fit: Fit) -> Figure:
    """One axes for all of them, as each further axes costs more than the fit."""
    from lacewing.report.figures import COLOURS, GREY, figure, name_rows
    from lacewing.report.smoothing import density_curve

    variables = list(design.labels)[:3]
    draws = [fit[name].reshape(-1, len(design.labels[name])) for name in variables]
    colours = np.repeat(COLOURS[:3], [each.shape[1] for each in draws])
    places = design.free[design.free < len(colours)][-_MOST_CURVES:]
    drawing, axes = figure(height=0.8 + 0.5 * max(len(places), 2))
    columns, levels = np.hstack(draws).T, np.linspace(0.001, 0.999, 100)
    for row, place in enumerate(places):
        belief, is_pooled = design.beliefs[place], place in design.pooled
        grid = np.union1d(belief.quantile(levels).clip(1e-3, 1 - 1e-3), levels)
        curves = [(grid, belief.density(grid)), density_curve(columns[place], (0, 1))]
        for (x, height), colour in [*zip(curves, (GREY, colours[place]), strict=True)][is_pooled:]:
            top = row + 0.35 - 0.8 * height / max(height.max(), 1e-300)
            axes.fill_between(x, row + 0.35, top, facecolor=(colour, 0.25), edgecolor=colour, lw=1)
    name_rows(axes, [design.names[place] for place in places])
    axes.set(xlim=(0, 1), xlabel="Probability")
    return drawing


def _forest(table: pd.DataFrame) -> Figure:
    from lacewing.report.figures import COLOURS, GREY, figure, forest, forest_height

    if "population" in table:
        table = table.sort_values("population", kind="stable")
        table = table.assign(label=table["population"] + ": " + table["model"])
    table = table[:_MOST_FOREST_ROWS]
    colours = [GREY if name.startswith("naive: ") else COLOURS[0] for name in table["model"]]
    drawing, axes = figure(height=forest_height(len(table)))
    figures = [100 * table[column] for column in _HEADINGS]
    forest(axes, list(table.get("label", table["model"])), *figures, colour=colours)
    axes.set(xlabel="Prevalence, %")
    return drawing
