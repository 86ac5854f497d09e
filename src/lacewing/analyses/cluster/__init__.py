"""A reported cluster of cases, after Coory, Wills and Barnett (2009)."""

from lacewing.analyses.cluster.analysis import cluster

__all__ = ["cluster"]
