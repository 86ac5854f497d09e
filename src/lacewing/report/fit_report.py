"""The report of a fit."""

from lacewing.model import Fit
from lacewing.report.document import Caution, Code, Section


def sampling_sections(fit: Fit) -> list[Section]:
    """Convergence and the program: the end of every analysis's report."""
    verdict = fit.verdict.explain()
    return [
        Section("Convergence", [verdict if fit.converged else Caution(verdict), *fit.notes]),
        Section("The program", [Code(fit._run.provenance.program)]),
    ]
