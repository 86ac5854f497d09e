"""Disease mapping: risks by area, over time, and for several outcomes."""

from lacewing.analyses.mapping.analysis import map
from lacewing.analyses.mapping.values import map_side_by_side, map_values

__all__ = ["map", "map_side_by_side", "map_values"]
