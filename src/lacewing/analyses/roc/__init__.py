"""The accuracy of continuous tests, with the true status known for all, some or none."""

from lacewing.analyses.roc.analysis import roc

__all__ = ["roc"]
