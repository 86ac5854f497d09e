"""Alignment-free phylogeny by the dynamical language model, after Yu, Zhou and Anh (2005)."""

from lacewing.analyses.phylogeny.analysis import phylogeny

__all__ = ["phylogeny"]
