"""Logit choice with imputed attributes, after Washington and others (2014)."""

from lacewing.analyses.choice.analysis import choice

__all__ = ["choice"]
