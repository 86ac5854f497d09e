"""The comparison of classifiers, in words and plots."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.classify.classes import compare_covariances
from lacewing.analyses.classify.columns import Label, Predictor
from lacewing.analyses.classify.parts import Part
from lacewing.analyses.classify.scoring import MEASURES, NAMES, SURE
from lacewing.analyses.estimates import condensed
from lacewing.errors import listed
from lacewing.posterior.draws import Floats
from lacewing.report.document import Block, Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lacewing.analyses.classify.methods import Trained

_MOST_PANELS, _MOST_POINTS, _MESH = 12, 1000, 80


@dataclass(frozen=True)
class Study:
    label: Label
    predictors: list[Predictor]
    training: Part
    testing: Part
    trained: Trained
    leans: dict[str, Floats]
    tables: dict[str, pd.DataFrame]

    @property
    def choice(self) -> str:
        """By cross-validation, so that its test score is not the luckiest of five."""
        return min(self.trained.chosen.values(), key=lambda trial: trial.error).method

    @property
    def headings(self) -> list[str]:
        return [heading for each in self.predictors for heading in each.headings]

    @property
    def numeric(self) -> list[int]:
        names = {each.name for each in self.predictors if not each.categories}
        return [k for k, heading in enumerate(self.headings) if heading in names]


def findings(study: Study) -> list[str]:
    choice, label, count = study.choice, study.label, len(study.predictors)
    row = study.tables["intervals"].set_index("method").loc[choice]
    accuracy, sensitivity, specificity = (
        f"{row[name]:.1%} ({row[f'{name}_q2.5']:.1%} to {row[f'{name}_q97.5']:.1%})"
        for name in MEASURES
    )
    return [
        f"Cross-validation on {len(study.training):,} training rows, with {count:,} "
        f"predictor{'s' * (count > 1)}, chooses {choice} ({NAMES[choice]}). On "
        f"{len(study.testing):,} test rows its accuracy, with a 95% interval, is {accuracy}.",
        f"Counting {label.name} = {label.positive} as positive, its sensitivity is {sensitivity} "
        f"and its specificity {specificity}.",
        _against_others(choice, study.tables["pairs"]),
    ]


def _against_others(choice: str, pairs: pd.DataFrame) -> str:
    outcomes: dict[str, list[str]] = {"is better than": [], "ties with": [], "is worse than": []}
    for first, second, better in pairs[["first", "second", "better"]].to_numpy():
        if choice in (first, second):
            outcome = {choice: "is better than", "tie": "ties with"}.get(better, "is worse than")
            outcomes[outcome].append(second if first == choice else first)
    clauses = [f"{outcome} {listed(others)}" for outcome, others in outcomes.items() if others]
    return (
        f"On the test rows, {choice} {'; it '.join(clauses)}. A tie means that neither is "
        f"{SURE:.0%} sure to make fewer errors."
    )


def sections(study: Study) -> list[Section]:
    tables = study.tables
    methods = tables["methods"].assign(name=list(NAMES.values()))
    methods = methods[["method", "name", "settings", "cv_error"]]
    scores: list[Block] = [
        Plot(partial(_intervals, tables["intervals"]), "Test scores, with 95% intervals."),
        Grid(condensed(tables["intervals"].assign(auc=tables["scores"]["auc"]))),
        Grid(condensed(tables["confusion"]), f"Test rows. Positive is {study.label.positive}."),
        Plot(partial(_roc, study), "ROC curves. Each dot is where the method draws its line."),
    ]
    if len(study.numeric) == len(study.headings) == 2:
        caption = "Where each method answers with each class, under the training rows."
        scores.append(Plot(partial(_boundaries, study), caption))
    shown = "" if len(study.headings) <= _MOST_PANELS else f" These {_MOST_PANELS} differ most."
    return [
        Section("On the test rows", scores),
        Section(
            "Which is better",
            [
                "The choice rests on five-fold cross-validation within the training rows. Choosing "
                "by test score would make the winner look better than it is.",
                Grid(methods.rename(columns={"cv_error": "cross-validated error"})),
                "Two methods are compared on the test rows that only one gets right. Among ten "
                "pairs, one may well pass the mark by chance.",
                Grid(condensed(tables["pairs"])),
            ],
        ),
        Section(
            "The classes in the training rows",
            [
                Plot(partial(_by_class, study), f"Each predictor's distribution by class.{shown}"),
                Grid(tables["classes"]),
                compare_covariances(study.training, study.numeric),
            ],
        ),
    ]


def _intervals(table: pd.DataFrame) -> Figure:
    from lacewing.report.figures import figure, forest

    drawing, panels = figure(1, 3, height=2.1, sharex=True, sharey=True)
    for axes, name in zip(panels, MEASURES, strict=True):
        forest(axes, list(table["method"]), *(table[name + end] for end in ("", "_q2.5", "_q97.5")))
        axes.set_title(name.capitalize())
    return drawing


def _roc(study: Study) -> Figure:
    from sklearn.metrics import roc_curve

    from lacewing.report.figures import GREY, figure

    drawing, axes = figure(width=5.2, height=4.6)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
    for row in study.tables["scores"].to_dict("records"):
        curve = roc_curve(study.testing.y, study.leans[row["method"]])[:2]
        (line,) = axes.plot(*curve, label=f"{row['method']}, AUC {row['auc']:.3f}")
        axes.plot(1 - row["specificity"], row["sensitivity"], "o", color=line.get_color(), ms=6)
    axes.set(xlabel="1 \u2212 specificity", ylabel="Sensitivity", aspect="equal")
    axes.legend(loc="lower right")
    return drawing


def _boundaries(study: Study) -> Figure:
    from lacewing.report.figures import COLOURS, INK, name_colours, panels, shorten

    points = study.training.at_most(_MOST_POINTS, seed=0)
    low, high = np.nanmin(study.training.x, axis=0), np.nanmax(study.training.x, axis=0)
    sides = np.linspace(low - (high - low) / 20, high + (high - low) / 20, _MESH).T
    leans = study.trained.leans(np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2))
    drawing, grid = panels(list(leans), 3, 2.5)
    for axes, lean in zip(grid, leans.values(), strict=True):
        surface = np.clip(lean, -1, 1).reshape(_MESH, _MESH)
        axes.contourf(*sides, surface, [-2, 0, 2], colors=COLOURS[:2], alpha=0.13)
        if surface.min() < 0 < surface.max():
            axes.contour(*sides, surface, [0], colors=INK, linewidths=0.9)
        for value in (0, 1):
            axes.plot(*points.x[points.y == value].T, "o^"[value], ms=2.2, color=COLOURS[value])
        axes.set(xlabel=shorten(study.headings[0]), ylabel=shorten(study.headings[1]))
    name_colours(drawing, study.label.classes)
    return drawing


def _by_class(study: Study) -> Figure:
    from lacewing.report.figures import COLOURS, name_colours, panels

    x, y, headings = study.trained.scale(study.training.x), study.training.y, study.headings
    apart = np.abs(x[y].mean(axis=0) - x[~y].mean(axis=0))
    shown = np.sort(np.argsort(-apart, kind="stable")[:_MOST_PANELS])
    drawing, grid = panels([headings[k] for k in shown], 4, 1.6)
    for axes, values in zip(grid, study.training.x[:, shown].T, strict=True):
        is_known = ~np.isnan(values)
        kinds = np.unique(values[is_known])
        edges = np.histogram_bin_edges(kinds, 15)
        if np.ptp(kinds) < 25 and (kinds == kinds.round()).all():
            edges = np.arange(kinds[0] - 0.5, kinds[-1] + 1)
            axes.locator_params("x", integer=True)
        for value in (0, 1):
            counts = np.histogram(values[is_known & (y == value)], edges)[0]
            shares = counts / max(int(counts.sum()), 1)
            axes.stairs(shares, edges, color=COLOURS[value], fill=True, alpha=0.2)
            axes.stairs(shares, edges, color=COLOURS[value])
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)
    name_colours(drawing, study.label.classes)
    return drawing
