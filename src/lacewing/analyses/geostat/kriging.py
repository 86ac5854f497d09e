"""Joint draws of a field at new points, given its draws at the sites.

A free draw of the field is a sum of waves, whose frequencies come from its spectrum. Kriging the
difference between that and the fitted draw at the sites, and adding it, gives the exact conditional
mean and covariance (Matheron's rule) at a cost that is linear in the points.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special
from scipy.spatial.distance import cdist

from lacewing.analyses.geostat.correlation import among, correlation
from lacewing.ir.ops import Values

_PHI_STEP = 0.1  # of log phi: draws that round alike share their matrices
_WAVES = 2048
_CROWDING = 4  # of waves towards high frequencies, which make up most of what the sites leave
_FASTEST = 3e4  # radians across the points: anything faster is noise, and slow to compute
_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Field:
    """`values` is (site, draw)."""

    sites: Values
    smoothness: float
    sigma: Values
    phi: Values
    values: Values

    def simulate(self, points: Values, random: np.random.Generator) -> Values:
        """(point, draw), in single precision."""
        middle = points.mean(axis=0)
        sites, points = self.sites - middle, points - middle
        reach = float(max(abs(sites).max(), abs(points).max()))
        distances, steps = cdist(sites, sites), np.round(np.log(self.phi) / _PHI_STEP)
        groups = []
        for step in np.unique(steps):
            draws = np.flatnonzero(steps == step)
            phi = float(np.exp(np.log(self.phi[draws]).mean()))
            waves, sizes = self._waves(phi, reach, random)
            heights = random.standard_normal((_WAVES, len(draws))) * self.sigma[draws]
            heights = (sizes[:, None] * heights).astype(np.float32)
            factor = linalg.cho_factor(among(distances, phi, self.smoothness))
            gap = self.values[:, draws] - _cosines(sites, waves) @ heights
            groups.append((draws, phi, waves, heights, linalg.cho_solve(factor, gap)))
        # A smooth field's kriging weights are large, and cancel.
        precision = np.float32 if self.smoothness == 0.5 else np.float64
        found = np.empty((len(points), len(self.phi)), np.float32)
        for start in range(0, len(points), _BLOCK):
            block = points[start : start + _BLOCK]
            apart = cdist(block, sites).astype(precision)
            for draws, phi, waves, heights, weights in groups:
                kriged = correlation(apart, phi, self.smoothness) @ weights.astype(precision)
                found[start : start + _BLOCK, draws] = _cosines(block, waves) @ heights + kriged
        return found

    def _waves(
        self, phi: float, reach: float, random: np.random.Generator
    ) -> tuple[Values, Values]:
        """One from each stratum of the spectrum: its frequencies and phase, and its sd.

        For a Matérn field, 1 / (1 + (phi frequency)^2) is Beta(smoothness, dimensions / 2).
        """
        dimensions = self.sites.shape[1]
        edges = np.linspace(0, 1, _WAVES + 1) ** _CROWDING
        shares = np.diff(edges)
        tails = edges[1:] - shares * random.random(_WAVES)
        beta = special.betaincinv(self.smoothness, dimensions / 2, tails)
        rates = np.minimum(np.sqrt(1 / beta - 1) / phi, _FASTEST / reach)
        directions = random.standard_normal((dimensions, _WAVES))
        directions /= np.linalg.norm(directions, axis=0)
        waves = np.vstack([directions * rates, random.uniform(0, 2 * np.pi, _WAVES)])
        return waves.astype(np.float32), np.sqrt(2 * shares)


def _cosines(points: Values, waves: Values) -> Values:
    angles = np.column_stack([points, np.ones(len(points))]).astype(np.float32) @ waves
    return np.asarray(np.cos(angles, out=angles))
