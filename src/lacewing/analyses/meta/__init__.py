"""Bivariate meta-analysis of a test's accuracy (Reitsma et al. 2005; Chu and Cole 2006)."""

from lacewing.analyses.meta.analysis import meta

__all__ = ["meta"]
