"""The report of how much a fit depends on its priors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lacewing.report.comparison_report import side_by_side
from lacewing.report.document import Grid, Report, Section

if TYPE_CHECKING:
    from lacewing.checks.other_priors import OtherPriors
    from lacewing.checks.power_scaling import PowerScaling
    from lacewing.model import Fit

_SCALED = (
    "The most sensitive quantities first. A sensitivity is notable from 0.05. The shift is how far "
    "the mean moves, in sds, when the priors count for twice as much."
)
_REFITTED = "The shift is the change of the mean in the first fit's sds."


def sensitivity_report(fit: Fit, scaled: PowerScaling | None, refits: OtherPriors | None) -> Report:
    verdict, sections = [], []
    if scaled is not None:
        table = scaled.table.sort_values("prior", ascending=False).reset_index(drop=True)
        verdict += scaled.findings
        sections.append(Section("Stronger and weaker priors", [Grid(table, _SCALED)]))
    if refits is not None:
        verdict += refits.explain().splitlines()
        sections.append(Section("Other priors", [Grid(refits.table, _REFITTED)]))
        sections += side_by_side(refits.fits)
    trusted = fit.converged if refits is None else refits.converged
    return Report("Sensitivity to the priors", verdict, trusted, sections, kind="sensitivity")
