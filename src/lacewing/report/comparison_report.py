"""The report of several fits side by side."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from lacewing.checks.comparison import Comparison, compare
from lacewing.errors import ConvergenceWarning
from lacewing.posterior.wording import listed
from lacewing.report.checking import Part
from lacewing.report.document import Block, Caution, Code, Grid, Plot, Report, Section
from lacewing.report.estimates import BOX, interval_blocks, plotted_groups
from lacewing.report.interval_plots import box
from lacewing.report.methods import methods_paragraph
from lacewing.report.selection import main_quantities
from lacewing.report.wording import verdict_of

if TYPE_CHECKING:
    from lacewing.model import Fit

_MOST_BOXED = 3


def comparison_report(fits: Mapping[str, Fit], found: Comparison | None = None) -> Report:
    """`found` is their comparison, if it has been made already."""
    scores = Part()
    with scores.if_possible("These fits cannot be ranked"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the verdict says it all
        found = found or compare(fits)
        written = found.table.map(lambda cell: cell if isinstance(cell, str) else f"{cell:z.2f}")
        table = Grid(written, "Leave-one-out cross-validation, with the best fit first.")
        scores.blocks += [*map(Caution, found.cautions), *found.verdict, table, *found.notes]
    sections = [Section("Predictive accuracy", scores.blocks), *side_by_side(fits)]
    failed = [f"{name}: {verdict_of(fit)[0]}" for name, fit in fits.items() if not fit.converged]
    doubts = failed or (found.cautions if found else [])
    verdict = doubts or ["The sampling converged in every fit.", *(found.verdict if found else ())]
    title = f"{listed(list(fits), 5)}, side by side"
    return Report(title, verdict, not doubts, sections, kind="comparison")


def side_by_side(fits: Mapping[str, Fit]) -> list[Section]:
    each = [Section(name, _about(fit)) for name, fit in fits.items()]
    return [Section("Estimates", _estimates(fits)), *each]


def _estimates(fits: Mapping[str, Fit]) -> list[Block]:
    first, *others = fits.values()
    shared = set(first.verdict.summary.names).intersection(
        *(fit.verdict.summary.names for fit in others)
    )
    if not shared:
        return ["No quantity is monitored under the same name in every fit, so none is plotted."]
    scalars, arrays = plotted_groups(first, among=shared)
    blocks = ["Quantities are matched by name, and only those that every fit monitors are shown."]
    singles = [name for name in main_quantities(first, 200) if name in shared][:_MOST_BOXED]
    return [
        *blocks,
        *interval_blocks(fits, scalars, arrays),
        *(Plot(partial(box, fits, name), f"{name} in each fit. {BOX}") for name in singles),
    ]


def _about(fit: Fit) -> list[Block]:
    verdict = verdict_of(fit)
    return [
        *(verdict if fit.converged else [Caution("\n".join(verdict))]),
        Code(fit.posterior.provenance.program, numbered=True),
        methods_paragraph(fit),
    ]
