"""Phytoplankton taxa from pigments, by least squares after Whiten and others, and by Bayes."""

from lacewing.analyses.pigments.analysis import pigments

__all__ = ["pigments"]
