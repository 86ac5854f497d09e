"""The tables, findings and figures of an ROC analysis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import condensed, in_words, interval_columns, pooled
from lacewing.analyses.roc.curves import Curves
from lacewing.analyses.roc.identification import rests_on_shape
from lacewing.analyses.roc.model import Study
from lacewing.checks.replay import CHUNK, Replay
from lacewing.model import Fit
from lacewing.report.cells import number
from lacewing.report.document import Block, Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_GRAVE_MISFIT = 0.15
_FEWEST_DRAWS = 200


def tables(study: Study, fit: Fit, curves: Sequence[Curves]) -> dict[str, pd.DataFrame]:
    markers = pd.DataFrame({"marker": study.names, **interval_columns(pooled(fit["auc"]), "auc")})
    if study.people.is_known:
        markers["empirical_auc"] = [each.empirical_auc() for each in curves]
    best = np.column_stack([each.youden[1] for each in curves])
    markers = markers.assign(**interval_columns(best, "youden_cutoff"))
    chosen = [
        each.at(np.array([each.youden[0], *each.marker.cutoffs])).assign(
            chosen_by=["Youden's index", *["request"] * len(each.marker.cutoffs)]
        )
        for each in curves
    ]
    return {
        "markers": markers,
        "cutoffs": pd.concat(chosen, ignore_index=True),
        "all_cutoffs": pd.concat([each.at(each.candidates) for each in curves], ignore_index=True),
        "roc": pd.concat([each.roc() for each in curves], ignore_index=True),
    }


def probabilities(study: Study, fit: Fit) -> dict[str, np.ndarray]:
    """Of disease for each person, by the tests alone. A long table uses fewer draws."""
    first, group = study.groups
    elements = fit.run.outputs.named("probability").elements
    assert elements is not None
    replay = Replay(fit.run, elements).thinned(max(_FEWEST_DRAWS, CHUNK // 2 // len(first)))
    draws = pooled(replay.values(np.arange(len(first))))
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    return {"p_disease": draws.mean(axis=0)[group], "q2.5": lower[group], "q97.5": upper[group]}


def findings(study: Study, fit: Fit, curves: Sequence[Curves]) -> list[str]:
    found = []
    for each, auc in zip(curves, pooled(fit["auc"]).T, strict=True):
        name, best = each.marker.name, each.at(np.array([each.youden[0]])).iloc[0]
        found.append(
            f"{name} has an AUC of {in_words(auc)}. Calling values {best['positive']} "
            f"{best['cutoff']:.6g} positive gives a sensitivity of {number(best['sensitivity'])} "
            f"and a specificity of {number(best['specificity'])}."
        )
        if np.mean(auc < 0.5) > 0.975:
            found.append(f"An AUC below 0.5 means that {name} points the other way: see --lower.")
    if "auc_combined" in fit:
        found.append(f"Their best linear score has an AUC of {in_words(fit['auc_combined'])}.")
    if not study.people.is_known:
        among = " among the unverified" if study.is_panel else ""
        found.append(f"The prevalence{among} is {in_words(fit['prevalence'])}.")
    return found


def cautions(study: Study) -> list[str]:
    if not (study.is_parametric and rests_on_shape(study.people, study.is_correlated)):
        return []
    return [
        "Only the assumption that each class is normal tells the classes apart here, so another "
        "shape can pass for disease. Verifying some people would test that."
    ]


def misfits(curves: Sequence[Curves]) -> dict[bool, list[str]]:
    """By whether they are grave enough to doubt the answer."""
    found: dict[bool, list[str]] = {False: [], True: []}
    for each in filter(lambda each: each.misfit, curves):
        found[each.misfit > _GRAVE_MISFIT].append(
            f"Normal classes fit {each.marker.name} poorly: the share beyond some cut-off is wrong "
            f"by {each.misfit:.2f}. Try another --transform, a detection limit, or --method "
            "nonparametric."
        )
    return found


def sections(
    study: Study, fit: Fit, curves: Sequence[Curves], made: Mapping[str, pd.DataFrame]
) -> list[Section]:
    accuracy: list[Block] = [
        Plot(partial(_draw_roc, made["roc"]), "Median ROC curves, with pointwise 95% bands."),
        Grid(condensed(made["markers"]), "Medians and 95% intervals."),
    ]
    if len(curves) > 1:
        differences = pooled(fit["auc_difference"])
        table = pd.DataFrame(
            {
                "markers": study.pairs,
                **interval_columns(differences, "difference_in_auc"),
                "probability_first_is_better": (differences > 0).mean(axis=0),
            }
        )
        accuracy.append(Grid(condensed(table)))
    if study.people.tests:
        columns = [interval_columns(pooled(fit[m]), m) for m in ("sensitivity", "specificity")]
        table = pd.DataFrame({"binary test": study.people.tests, **columns[0], **columns[1]})
        accuracy.append(Grid(condensed(table)))
    caption = "Bars are the measured values. Lines are the fitted classes, scaled by their shares."
    return [
        Section("Accuracy", accuracy),
        Section("Cut-offs", [Grid(condensed(made["cutoffs"]), "all_cutoffs.csv has the rest.")]),
        Section("The fitted classes", [Plot(partial(_draw_classes, curves), caption)]),
        Section("Priors", [Grid(_priors(study))]),
    ]


def _priors(study: Study) -> pd.DataFrame:
    stated = {"prevalence": study.beliefs["prevalence"].sentence}
    for j, test in enumerate(study.people.tests, start=1):
        for measure in ("sensitivity", "specificity"):
            stated[f"{measure}[{test}]"] = study.beliefs[f"{measure}_{j}"].sentence
    stated |= {name: f"{prior}, on the standardised scale." for name, prior in study.priors.items()}
    if study.has_correlations:
        stated["correlations"] = "LKJ(2) in each class."
    for name, starts in zip(study.names, [] if study.is_parametric else study.starts, strict=False):
        stated[name] = f"Dirichlet over {len(starts) + 1} ordered bins in each class."
    return pd.DataFrame({"quantity": list(stated), "prior": list(stated.values())})


def _draw_roc(roc: pd.DataFrame) -> Figure:
    from lacewing.report.figures import COLOURS, GREY, band, figure, shorten

    made, axes = figure(height=5)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
    for k, (name, curve) in enumerate(roc.groupby("marker", sort=False)):
        colour = COLOURS[k % len(COLOURS)]
        band(axes, *curve.iloc[:, 1:].to_numpy().T, colour=colour, label=f" {shorten(name)}")
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect=1, xlabel="1 - specificity", ylabel="Sensitivity")
    axes.legend(loc="lower right")
    return made


def _draw_classes(curves: Sequence[Curves]) -> Figure:
    from lacewing.report.figures import figure

    columns = min(len(curves), 2)
    made, grid = figure(-(-len(curves) // columns), columns, squeeze=False)
    for axes, each in zip(grid.flat, curves, strict=False):
        _draw_mixture(axes, each)
    for axes in grid.flat[len(curves) :]:
        axes.set_visible(False)
    grid[0, 0].legend()
    return made


def _draw_mixture(axes: Axes, curves: Curves) -> None:
    from lacewing.report.figures import COLOURS, FAINT, INK, shorten

    marker, study, share = curves.marker, curves.study, curves.diseased_share()
    measured, present = marker.values[marker.is_exact], (~np.isnan(marker.values)).sum()
    if study.is_parametric:
        is_log = study.transform != "none"
        forward, back = (np.log10, partial(np.power, 10.0)) if is_log else (np.asarray,) * 2
        bins = int(np.clip(np.sqrt(len(measured)), 8, 50))
        counts, edges = np.histogram(forward(measured), bins)
        axes.stairs(counts, back(edges), fill=True, color=FAINT)
        fine = np.linspace(edges[0], edges[-1], 4 * bins + 1)
        shares = 4 * np.abs(np.diff(curves.positive_rates(back(fine)).mean(axis=0)))
        x = back((fine[1:] + fine[:-1]) / 2)
        if is_log:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.tick_params(axis="x", which="minor", labelbottom=False)
    else:
        shares = pooled(curves.fit[f"share_{curves.index + 1}"]).mean(axis=0)
        x, starts = np.arange(shares.shape[1]), marker.sign * study.starts[curves.index]
        counts = np.bincount(study.columns["bin"][:, curves.index], minlength=len(x) + 1)[1:]
        axes.stairs(counts, np.arange(len(x) + 1) - 0.5, fill=True, color=FAINT)
        every = -(-len(starts) // 6)
        axes.set_xticks(x[1::every] - 0.5, [f"{start:.4g}" for start in starts[::every]])
    expected = present * shares * [[1 - share], [share]]
    for name, height, colour in zip(("Healthy", "Diseased"), expected, COLOURS, strict=False):
        axes.plot(x, height, color=colour, label=name)
    axes.plot(x, expected.sum(axis=0), color=INK, linewidth=0.8, linestyle="--", label="Both")
    axes.set(
        xlabel=shorten(marker.name) + ("" if study.is_parametric else ", in bins"), ylabel="People"
    )
