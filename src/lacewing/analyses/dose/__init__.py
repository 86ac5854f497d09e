"""Phase I dose finding, after Fan, Lu and Wang (2012), beside CRM, BOIN and 3+3."""

from lacewing.analyses.dose.analysis import dose

__all__ = ["dose"]
