"""Prevalence and the accuracy of binary tests, when no test is a gold standard."""

from lacewing.analyses.prevalence.analysis import prevalence

__all__ = ["prevalence"]
