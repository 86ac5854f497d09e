"""A large map's field, from joint draws at a coarser lattice and at the pixels near each site.

Other pixels interpolate their cell's corners. The variance that this loses is known, and is put
back as noise of their own, which is all that it is at the scale of a region.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lacewing.analyses.geostat.correlation import correlation
from lacewing.analyses.geostat.kriging import Field
from lacewing.analyses.geostat.places import Places
from lacewing.analyses.geostat.rasters import Grid
from lacewing.errors import ModelError
from lacewing.ir.ops import Values

_FEWEST_NODES, _MOST_NODES, _MOST_NEAR_SITES = 20_000, 120_000, 60_000
_STEPS_IN_PHI = 10
_DOWN, _ACROSS = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])


@dataclass(frozen=True, eq=False)
class Lattice:
    """Nodes are every `step` pixels.

    Attributes:
        points: Where the field is drawn, in km.
        corners: By pixel, four positions in `points`.
        weights: Theirs. A pixel that is drawn itself has all of its weight on the first.
    """

    step: int
    points: Values
    corners: Values
    weights: Values

    def interpolator(self, part: slice) -> sparse.csr_array:
        corners = self.corners[part]
        starts = np.arange(0, corners.size + 1, 4, dtype=np.int32)
        shape = len(corners), len(self.points)
        return sparse.csr_array((self.weights[part].ravel(), corners.ravel(), starts), shape)

    def lost_variance(self, field: Field, part: slice) -> Values:
        """(pixel, draw), for pixels near enough to each other that their cells have one shape."""
        a, b, c, d = self.weights[part].T
        pairs = 2 * np.stack([a * b + c * d, a * c + b * d, a * d + b * c], axis=1)
        first, *others = self.points[self.corners[part][a.argmin()]]
        apart = np.linalg.norm(others - first, axis=1)[:, None]
        halves = field.sigma**2 * (1 - correlation(apart, field.phi, field.smoothness))
        return np.asarray(pairs @ np.maximum(halves, 0).astype(np.float32))


def pixel_size(grid: Grid, places: Places) -> float:
    """The longer side of the middle pixel, in km."""
    x, y = grid.centres(grid.shape[0] // 2 + _DOWN[:3], grid.shape[1] // 2 + _ACROSS[:3])
    first, *others = places.points(x, y, grid.crs)
    return float(np.linalg.norm(others - first, axis=1).max())


def step_for(grid: Grid, pixels: Values, places: Places, phi: float) -> int:
    """A tenth of phi, within what is worth saving and what fits in memory."""
    longest = math.ceil(math.sqrt(len(pixels) / _FEWEST_NODES))
    step = min(longest, int(phi / _STEPS_IN_PHI / pixel_size(grid, places)))
    step = max(step, math.ceil(math.sqrt(len(pixels) / _MOST_NODES)))
    rows, columns = divmod(pixels, grid.shape[1])
    while (
        np.count_nonzero(np.bincount(rows // step * grid.shape[1] + columns // step)) > _MOST_NODES
    ):
        step += 1  # scattered settlements touch many cells
    return step


def lattice_of(grid: Grid, pixels: Values, sites: Places, step: int) -> Lattice:
    # Places are numbered on a grid with room for the last cells' far corners.
    height, width = grid.shape[0] + step, grid.shape[1] + step
    rows, columns = (each.astype(np.int32) for each in divmod(pixels, grid.shape[1]))
    is_drawn = np.zeros((height, width), bool)
    reach = min(step, int(math.sqrt(_MOST_NEAR_SITES / len(sites.x)) - 1) // 2)
    for row, column, is_inside in zip(*grid.pixels(sites), strict=True):
        top, left = max(row - reach, 0), max(column - reach, 0)
        is_drawn[top : row + reach + 1, left : column + reach + 1] |= is_inside
    is_drawn = is_drawn[rows, columns] | (step == 1)
    down, across = (np.where(is_drawn, 0, each % step) for each in (rows, columns))
    strides = (step * (_DOWN * width + _ACROSS)).astype(np.int32)
    corners = ((rows - down) * width + columns - across)[:, None] + ~is_drawn[:, None] * strides
    is_used = np.zeros(height * width, bool)
    is_used[corners] = True
    points = sites.points(*grid.centres(*divmod(np.flatnonzero(is_used), width)), grid.crs)
    if not np.isfinite(points).all():
        raise ModelError(None, "Part of the map is not on Earth, in its CRS.", "Clip the rasters.")
    v, u = (each.astype(np.float32) / step for each in (down, across))
    weights = np.stack([(1 - v) * (1 - u), (1 - v) * u, v * (1 - u), v * u], axis=1)
    return Lattice(step, points, (np.cumsum(is_used, dtype=np.int32) - 1)[corners], weights)
