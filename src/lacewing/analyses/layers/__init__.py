"""Treatments compared by depth, with a CAR field in each layer, on one day or over many."""

from lacewing.analyses.layers.analysis import layers

__all__ = ["layers"]
