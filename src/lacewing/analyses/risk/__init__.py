"""Quantitative microbial risk assessment, after Donald and others (2011)."""

from lacewing.analyses.risk.analysis import risk

__all__ = ["risk"]
