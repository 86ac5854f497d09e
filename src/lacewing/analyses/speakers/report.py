"""Who spoke when, in words and plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import condensed
from lacewing.analyses.speakers.eigenvoices import Voices
from lacewing.analyses.speakers.merging import Merge, cut
from lacewing.analyses.speakers.segments import Segment
from lacewing.report.document import Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEW_VOICES = 100
_MOST_SHOWN = 30


def training_finding(model: Voices, frames: int) -> str:
    return (
        f"The voice model was trained on {frames / 100:,.0f} s of speech from {model.speakers:,} "
        "people. To use it again, give voices.npz as --voices."
    )


def caution(model: Voices) -> str:
    if not model.speakers:
        return (
            "The voices were learnt from this recording alone, which often confuses them, above "
            "all where segments are short. Listen to some before relying on the labels."
        )
    if model.speakers < _FEW_VOICES:
        return (
            f"A model of only {model.speakers} people often confuses voices that it has not heard. "
            "Listen to some segments before relying on its labels."
        )
    return ""


def findings(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    totals = tables["speakers"]
    found = [
        f"The {totals['seconds'].sum():,.1f} s of speech, in {len(tables['segments']):,} "
        f"segment{'s' * (len(tables['segments']) > 1)}, went to {len(totals):,} "
        f"speaker{'s' * (len(totals) > 1)}. The labels are in speakers.rttm."
    ]
    if "errors" in tables:
        errors = tables["errors"].iloc[0]
        found.append(
            f"Against the truth, {errors['mislabelled']:.1%} of the speech has the wrong speaker. "
            f"With {errors['missed']:.1%} missed and {errors['false_alarm']:.1%} found where there "
            f"is none, the diarization error rate is {errors['diarization_error']:.1%}."
        )
    return found


def sections(
    tables: Mapping[str, pd.DataFrame],
    found: Sequence[Segment],
    actual: Sequence[Segment],
    merges: list[Merge],
) -> list[Section]:
    caption = "Each speaker's segments." + " The true speakers are in grey." * bool(actual)
    made = [
        Section(
            "Speakers", [Plot(partial(_timeline, found, actual), caption), Grid(tables["speakers"])]
        )
    ]
    if merges:
        count = len(tables["speakers"])
        words = (
            "The two most alike groups are joined at each step. A sharp fall in the score suggests "
            "that two different people were joined. The dashed line is where joining stopped."
        )
        plot = Plot(partial(_tree, merges, count), "The last steps, as a tree and by their scores.")
        made.append(Section("How the segments were joined", [words, plot]))
    times = {name: tables["segments"][name].map(_clock) for name in ("start", "end")}
    return [*made, Section("Segments", [Grid(condensed(tables["segments"].assign(**times)))])]


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def _timeline(found: Sequence[Segment], actual: Sequence[Segment]) -> Figure:
    from lacewing.report.figures import COLOURS, GREY, figure, forest_height, name_rows

    rows = []
    for segments, colours in ((found, COLOURS), (actual, (GREY,))):
        for k, name in enumerate(list(dict.fromkeys(s.speaker for s in segments))[:_MOST_SHOWN]):
            bars = [(s.start, s.end - s.start) for s in segments if s.speaker == name]
            rows.append((name, bars, colours[k % len(colours)]))
    drawing, axes = figure(height=0.4 + forest_height(len(rows)))
    for k, (_, bars, colour) in enumerate(rows):
        axes.broken_barh(bars, (k - 0.35, 0.7), color=colour, linewidth=0)
    name_rows(axes, [name for name, _, _ in rows])
    axes.set(xlabel="Seconds", xlim=(0, None))
    return drawing


def _tree(merges: list[Merge], count: int) -> Figure:
    """Heights are steps, since a score can rise after a merge."""
    from scipy.cluster.hierarchy import dendrogram

    from lacewing.report.figures import COLOURS, GREY, INK, figure

    last = merges[1 - _MOST_SHOWN :]
    _, firsts = np.unique(cut(merges, len(last) + 1), return_index=True)
    node = {first: k for k, first in enumerate(firsts.tolist())}
    links = np.zeros((len(last), 4))
    for step, (kept, absorbed, _) in enumerate(last):
        links[step] = node[kept], node[absorbed], step + 1, 2
        node[kept] = len(firsts) + step
    shape = dendrogram(links, no_plot=True)
    drawing, (tree, scores) = figure(1, 2, height=4, sharey=True, width_ratios=[2.6, 1])
    for x, steps in zip(shape["icoord"], shape["dcoord"], strict=True):
        tree.plot(x, len(firsts) - np.array(steps), color=INK, linewidth=1)
    tree.set_xticks(5 + 10 * np.arange(len(firsts)), firsts[shape["leaves"]] + 1, rotation=90)
    tree.set(xlabel="The first segment of each group", ylabel="Groups left", ylim=(len(firsts), 0))
    tree.locator_params("y", integer=True)
    scores.plot([each.score for each in last], range(len(last), 0, -1), "o-", color=COLOURS[0])
    scores.set_xlabel("Score")
    for axes in (tree, scores):
        axes.axhline(count - 0.5, color=GREY, linestyle="--", linewidth=0.8)
    return drawing
