"""Regression from a formula, with varying effects and with misclassified variables."""

from lacewing.analyses.regress.analysis import regress

__all__ = ["regress"]
