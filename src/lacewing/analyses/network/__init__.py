"""Credible intervals for queries of a Bayesian network, after Van Allen et al. (2008)."""

from lacewing.analyses.network.analysis import network

__all__ = ["network"]
