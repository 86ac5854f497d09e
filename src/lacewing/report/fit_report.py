"""The report of a fit."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

from lacewing.errors import ConvergenceWarning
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
    findings, checks = _checks(fit)
    sections = [
        Section("Summary", [summary_grid(fit, _SUMMARY_ROWS), *fit.notes]),
        Section("Estimates", interval_blocks(fit, *plotted_groups(fit))),
        Section("Convergence", [*convergence_blocks(fit), *chain_blocks(fit)]),
        *checks,
        *_closing_sections(fit),
    ]
    verdict = [*verdict_of(fit), *(findings if fit.converged else ())]
    return Report(title_of(fit), verdict, fit.converged, sections, kind="fit")


def _checks(fit: Fit) -> tuple[list[str], list[Section]]:
    from lacewing.report.checking import against_data, against_priors  # no analysis waits for it

    if not fit.has_model:
        text = "This fit was shared without its data, which the checks of a model need."
        return [], [Section("Checks", [text])]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the verdict says it all
        data, priors = against_data(fit), against_priors(fit)
    sections = [Section("Fit to the data", data.blocks), Section("Priors", priors.blocks)]
    return [*data.findings, *priors.findings], sections


def sampling_sections(fit: Fit) -> list[Section]:
    """Convergence, the program and the methods: the end of every analysis's report."""
    names = main_quantities(fit, 4)
    traces = [trace_plot(fit, names)] if names else []
    blocks = [*verdict_of(fit), *convergence_blocks(fit), *traces, *fit.notes]
    return [Section("Convergence", blocks), *_closing_sections(fit)]


def _closing_sections(fit: Fit) -> list[Section]:
    return [
        Section("The program", [Code(fit.posterior.provenance.program, numbered=True)]),
        Section("Methods", [methods_paragraph(fit)]),
    ]
