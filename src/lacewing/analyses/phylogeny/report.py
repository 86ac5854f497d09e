"""The tree, the distances behind it, and how much of it depends on K."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.phylogeny.groups import some_of
from lacewing.errors import listed
from lacewing.posterior.draws import Floats
from lacewing.report.document import Block, Grid, Markup, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_UNSCROLLED, _MOST_LABELLED = 200, 40


def findings(tables: Mapping[str, pd.DataFrame], k: int) -> list[str]:
    splits, others = tables["splits"], [str(each) for each in tables["agreement"]["k"] if each != k]
    found = []
    if others and len(splits):
        found.append(
            f"Of the tree's {len(splits):,} splits, {splits['stable'].sum():,} are also found with "
            f"words of {listed(others)} letters. The rest depend on the choice of K."
        )
    if "groups" in tables:
        groups = tables["groups"]
        for is_split, verdict in [(True, "One branch sets apart"), (False, "No branch sets apart")]:
            chosen = groups[groups["is_split"] == is_split].sort_values("taxa", ascending=False)
            names = [f"{g} ({n:,})" for g, n in zip(chosen["group"], chosen["taxa"], strict=True)]
            found += [f"{verdict} {'each of ' * (len(names) > 1)}{some_of(names)}."] * bool(names)
    return found


def sections(
    tables: Mapping[str, pd.DataFrame], svg: Callable[[], str], distances: Floats, order: list[int]
) -> list[Section]:
    names = tables["taxa"]["id"].to_numpy()[order].tolist()
    drawn = svg() if len(order) <= _MOST_UNSCROLLED else f'<div class="scroll">{svg()}</div>'
    caption = (
        "Thick orange branches are absent at some other K. Horizontal lengths are distances, as "
        "on the bar. The method finds no root: the left edge is the outgroup's branch, or else "
        "the midpoint of the tree."
    )
    groups: list[Block] = [
        "A group is a split if cutting one branch separates it from all other taxa. The misplaced "
        "taxa are the fewest that would have to change sides for that to hold."
    ]
    return [
        Section("The tree", [Markup(drawn, caption)]),
        *(
            [Section("Named groups", [*groups, Grid(tables["groups"])])]
            if "groups" in tables
            else []
        ),
        Section(
            "Across word lengths",
            [
                "A tree was built at each K. A split that all of them share does not depend on "
                "that choice; this is not a bootstrap, and gives no probability.",
                Grid(tables["agreement"], "The splits of each tree, and those in the main tree."),
            ],
        ),
        Section(
            "Distances",
            [
                Plot(
                    partial(_heat_map, distances[np.ix_(order, order)], names),
                    "The distance between each pair of taxa, in the order of the tree.",
                ),
                Grid(tables["taxa"], "Each taxon, and the one that is nearest to it."),
            ],
        ),
    ]


def _heat_map(distances: Floats, names: Sequence[str]) -> Figure:
    from lacewing.report.figures import figure, name_rows

    drawing, axes = figure(height=6.4)
    drawing.colorbar(axes.imshow(distances, cmap="cividis"), label="Distance", shrink=0.6)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    if len(names) <= _MOST_LABELLED:
        name_rows(axes, names)
    return drawing
