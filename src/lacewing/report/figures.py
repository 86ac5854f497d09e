"""Figures in the house style, without pyplot, and the marks that many of them share."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from lacewing.report.smoothing import density_curve
from lacewing.report.style import COLOURS, FAINT, GREY, INK, house_style
from lacewing.report.ticks import write_plainly

__all__ = [
    "COLOURS",
    "FAINT",
    "GREY",
    "INK",
    "band",
    "density",
    "figure",
    "forest",
    "forest_height",
    "house_style",
    "name_colours",
    "name_rows",
    "panels",
    "shorten",
]


class _Figure(Figure):
    """It keeps the house style when it is drawn later, and a notebook shows it without pyplot."""

    def draw(self, renderer: RendererBase) -> None:
        with house_style():
            for axes in self.axes:
                write_plainly(axes.xaxis)
                write_plainly(axes.yaxis)
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=100)
        return picture.getvalue()


@house_style()
def figure(
    rows: int = 1, columns: int = 1, width: float = 8.6, height: float | None = None, **grid: Any
) -> tuple[Figure, Any]:
    """A figure, in inches, and its axes as `Figure.subplots(rows, columns, **grid)` gives them."""
    made = _Figure(figsize=(width, height or 1.0 + 2.2 * rows), layout="constrained")
    return made, made.subplots(rows, columns, **grid)


def panels(titles: Sequence[str], columns: int, row_height: float) -> tuple[Figure, list[Axes]]:
    """A small plot under each title, with few ticks, since ticks are most of the cost."""
    rows = -(-len(titles) // columns)
    columns = max(-(-len(titles) // rows), columns // 2)
    made, grid = figure(rows, columns, height=0.45 + row_height * rows, squeeze=False)
    for spare in grid.flat[len(titles) :]:
        spare.remove()
    for panel, title in zip(grid.flat, titles, strict=False):
        panel.set_title(shorten(title, 96 // columns), parse_math=False)
        panel.locator_params(nbins=4)
    return made, list(grid.flat[: len(titles)])


def name_colours(made: Figure, labels: Sequence[str], colours: Sequence[str] = COLOURS) -> None:
    """A key above the figure, in which the labels take the colours in turn."""
    keys = [Patch(color=colours[k % len(colours)]) for k in range(len(labels))]
    texts = [shorten(label, 26) for label in labels]
    made.legend(keys, texts, loc="outside upper right", ncols=4, handlelength=1, handleheight=0.5)


def shorten(label: object, most: int = 36) -> str:
    """One line that leaves room for the plot. The end is kept, as subscripts differ there."""
    text = " ".join(str(label).split())
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def forest_height(rows: int) -> float:
    """The inches that a forest plot needs."""
    return 0.7 + 0.2 * max(rows, 3)


def forest(
    axes: Axes,
    labels: Sequence[object],
    centre: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    inner: tuple[ArrayLike, ArrayLike] | None = None,
    reference: float | None = None,
    colour: str | Sequence[str] = COLOURS[0],
    offset: float = 0.0,
    label: str | None = None,
) -> None:
    """A point and an interval for each label, from the top down.

    `inner` is a thicker interval. For several series, call again with an `offset` in rows.
    """
    rows = np.arange(len(labels)) + offset
    if reference is not None:
        axes.axvline(reference, color=GREY, linewidth=0.8, linestyle="--")
    axes.hlines(rows, lower, upper, colors=colour, linewidth=1.2)
    if inner is not None:
        axes.hlines(rows, *inner, colors=colour, linewidth=3)
    axes.scatter(centre, rows, s=24, c=colour, edgecolors="white", lw=0.6, zorder=3, label=label)
    name_rows(axes, labels)


def name_rows(axes: Axes, labels: Sequence[object]) -> None:
    """Label the rows at heights 0, 1, ... from the top down."""
    axes.set_yticks(range(len(labels)), [shorten(text) for text in labels], parse_math=False)
    axes.tick_params(axis="y", left=False)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.spines["left"].set_visible(False)


def band(
    axes: Axes,
    x: ArrayLike,
    centre: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    colour: str = COLOURS[0],
    label: str | None = None,
    step: bool = False,
) -> None:
    """A curve inside its shaded interval. With `step`, each value holds until the next `x`."""
    x, lower, upper = np.asarray(x), np.asarray(lower), np.asarray(upper)
    axes.fill_between(x, lower, upper, color=colour, alpha=0.2, lw=0, step="post" if step else None)
    axes.plot(x, centre, color=colour, label=label, drawstyle="steps-post" if step else "default")


def density(
    axes: Axes,
    draws: ArrayLike,
    *,
    colour: str = COLOURS[0],
    label: str | None = None,
    fill: bool = True,
    limits: tuple[float, float] | None = None,
) -> None:
    """The smoothed density of draws, or the chance of each value if they are few whole numbers."""
    x, height = density_curve(draws, limits)
    if fill:
        axes.fill_between(x, height, color=colour, alpha=0.2, linewidth=0)
    (line,) = axes.plot(x, height, color=colour, label=label)
    line.sticky_edges.y.append(0.0)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
