"""What analyses by area share: maps, their graphs, spatial effects, and drawing."""

from lacewing.analyses.areas.colours import PROBABILITIES, Scale
from lacewing.analyses.areas.drawing import Canvas, Layer, Maps
from lacewing.analyses.areas.effects import AreaEffect, SpatialTerms, area_priors
from lacewing.analyses.areas.geography import Geography, read_geography
from lacewing.analyses.areas.graph import AreaGraph

__all__ = [
    "PROBABILITIES",
    "AreaEffect",
    "AreaGraph",
    "Canvas",
    "Geography",
    "Layer",
    "Maps",
    "Scale",
    "SpatialTerms",
    "area_priors",
    "read_geography",
]
