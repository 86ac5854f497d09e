"""The report of a fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lacewing.report.document import Code, Report, Section
from lacewing.report.estimates import interval_blocks, plotted_groups, summary_grid
from lacewing.report.methods import methods_paragraph
from lacewing.report.sampling import chain_blocks, convergence_blocks, trace_plot
from lacewing.report.selection import main_quantities
from lacewing.report.wording import title_of, verdict_of

if TYPE_CHECKING:
    from lacewing.model import Fit

_SUMMARY_ROWS = 400


def fit_report(fit: Fit) -> Report:
    sections = [
        Section("Summary", [summary_grid(fit, _SUMMARY_ROWS), *fit.notes]),
        Section("Estimates", interval_blocks(fit, *plotted_groups(fit))),
        Section("Convergence", [*convergence_blocks(fit), *chain_blocks(fit)]),
        *_closing_sections(fit),
    ]
    return Report(title_of(fit), verdict_of(fit), fit.converged, sections, kind="fit")


def sampling_sections(fit: Fit) -> list[Section]:
    """Convergence, the program and the methods: the end of every analysis's report."""
    names = main_quantities(fit, 4)
    traces = [trace_plot(fit, names)] if names else []
    blocks = [*verdict_of(fit), *convergence_blocks(fit), *traces, *fit.notes]
    return [Section("Convergence", blocks), *_closing_sections(fit)]


def _closing_sections(fit: Fit) -> list[Section]:
    return [
        Section("The program", [Code(fit.posterior.provenance.program)]),
        Section("Methods", [methods_paragraph(fit)]),
    ]
