"""Exact passes that use a model's structure to make its posterior cheaper to sample."""

from lacewing.structure.plan import Passes, Plan

__all__ = ["Passes", "Plan"]
