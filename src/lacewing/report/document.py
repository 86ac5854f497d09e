"""A report: a verdict and sections of blocks, written as one HTML file that needs no network."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lacewing.report.cells import lay_out
from lacewing.version import VERSION

if TYPE_CHECKING:
    import jinja2
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Grid:
    """A table. Its index is shown unless it only numbers the rows."""

    frame: pd.DataFrame
    caption: str = ""
    max_rows: int = 500


@dataclass(frozen=True)
class Plot:
    """A figure, drawn only if the report is written. The caption is also its alternative text."""

    draw: Callable[[], Figure]
    caption: str


@dataclass(frozen=True)
class Code:
    text: str
    numbered: bool = False

    @property
    def line_numbers(self) -> str:
        return "\n".join(map(str, range(1, self.text.rstrip().count("\n") + 2)))


@dataclass(frozen=True)
class Caution:
    text: str


@dataclass(frozen=True)
class Markup:
    """HTML or SVG that goes in as it is. Whoever makes it must escape the user's text."""

    html: str
    caption: str = ""


Block = str | Grid | Plot | Code | Caution | Markup


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    title: str
    verdict: Sequence[str]
    """Paragraphs in plain words, which come first."""
    trusted: bool
    sections: Sequence[Section]
    kind: str = "analysis"
    """Recorded in the page, so that a report of one kind never replaces one of another."""
    cautioned: bool = False
    """The arithmetic can be trusted, but the verdict says that the model does not suit the data."""

    def html(self) -> str:
        """The whole page."""
        return self._render("page.html")

    def fragment(self) -> str:
        """The verdict and sections alone, for a notebook's cell or another page."""
        return self._render("fragment.html")

    def _repr_html_(self) -> str:
        return self.fragment()

    def _render(self, template: str) -> str:
        figure_numbers = itertools.count(1)
        return (
            _templates()
            .get_template(template)
            .render(report=self, version=VERSION, next_figure=lambda: next(figure_numbers))
        )


def _svg(plot: Plot) -> str:
    from lacewing.report.svg import inline_svg

    return inline_svg(plot.draw)


@functools.cache
def _templates() -> jinja2.Environment:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(kind=lambda block: type(block).__name__, lay_out=lay_out, svg=_svg)
    return environment
