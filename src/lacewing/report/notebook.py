"""What a notebook shows for a fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lacewing.report.document import Report, Section
from lacewing.report.estimates import summary_grid
from lacewing.report.wording import title_of, verdict_of

if TYPE_CHECKING:
    from lacewing.model import Fit

_ROWS = 40


def display_html(fit: Fit) -> str:
    """The verdict and the summary. It draws nothing, so that a cell never waits for plots."""
    section = Section("", [summary_grid(fit, _ROWS)])
    return Report(title_of(fit), verdict_of(fit), fit.converged, [section]).fragment()
