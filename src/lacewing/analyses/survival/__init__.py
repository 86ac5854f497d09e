"""Relative survival by area and period, from patients' rows and a life table."""

from lacewing.analyses.survival.analysis import survival

__all__ = ["survival"]
