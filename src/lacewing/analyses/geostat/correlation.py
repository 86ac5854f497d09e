"""Matérn correlation, and its nearest-neighbour form as a smooth function of the range."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev
from scipy import sparse
from scipy.spatial.distance import cdist

from lacewing.ir.ops import Values

SMOOTHNESS = {"exponential": 0.5, "matern32": 1.5}
PRACTICAL_RANGE = {0.5: 3.0, 1.5: 4.74}  # in units of phi: where the correlation is 0.05
JITTER = 1e-6  # of the variance, so that sites a few metres apart leave a matrix invertible
_NEIGHBOURS = {0.5: 30, 1.5: 40}
_NODES = 40
_TOLERANCE = 1e-5  # the mean squared error that compression may leave in a standardised residual


def correlation(distance: Values, phi: float | Values, smoothness: float) -> Values:
    scaled = distance / -phi
    return np.asarray(np.exp(scaled) if smoothness == 0.5 else (1 - scaled) * np.exp(scaled))


def among(distances: Values, phi: float, smoothness: float) -> Values:
    """The correlation matrices of points, from their square matrices of distances."""
    return np.asarray(
        correlation(distances, phi, smoothness) + JITTER * np.eye(distances.shape[-1])
    )


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """Vecchia's form: each site given its nearest among those before it, taken far apart first.

    The weights depend on phi alone, so they are worked out once, at Chebyshev nodes in log phi.
    """

    points: Values
    smoothness: float
    limits: tuple[float, float]

    @cached_property
    def distances(self) -> Values:
        return np.asarray(cdist(self.points, self.points))

    @cached_property
    def members(self) -> Values:
        """A row for each site: its neighbours, then itself. It also fills any spare places."""
        size = len(self.points)
        most = min(_NEIGHBOURS[self.smoothness], size - 1)
        members = np.repeat(np.arange(size)[:, None], most + 1, axis=1)
        order = [int(self.distances.sum(axis=1).argmin())]
        gap = self.distances[order[0]].copy()
        for _ in range(size - 1):
            site = int(gap.argmax())
            nearest = np.argsort(self.distances[site, order], kind="stable")[:most]
            members[site, : len(nearest)] = np.array(order)[nearest]
            order.append(site)
            gap = np.minimum(gap, self.distances[site])
        return members

    @cached_property
    def _local_distances(self) -> Values:
        """A spare place is so far from the others that it gets no weight."""
        local = self.distances[self.members[:, :, None], self.members[:, None, :]]
        spare = self.members == self.members[:, -1:]
        spare[:, -1] = False
        apart = (spare[:, :, None] | spare[:, None, :]) & ~np.eye(spare.shape[1], dtype=bool)
        return np.where(apart, 100 * self.limits[1], local)

    @property
    def nodes(self) -> Values:
        low, high = np.log(self.limits)
        return np.asarray(np.exp(low + (high - low) * (chebyshev.chebpts1(_NODES) + 1) / 2))

    @staticmethod
    def series(at_nodes: Values) -> Values:
        """Chebyshev coefficients along the last axis, from values along the first."""
        return np.asarray(chebyshev.chebfit(chebyshev.chebpts1(_NODES), at_nodes, _NODES - 1).T)

    def weights(self, phi: float) -> Values:
        """Times the field at a site's `members`, these give an independent standard normal."""
        local = among(self._local_distances, phi, self.smoothness)
        last = np.linalg.solve(local, np.eye(local.shape[-1])[-1])
        return np.asarray(last / np.sqrt(last[:, -1:]))

    @cached_property
    def weights_at_nodes(self) -> Values:
        return np.array([self.weights(phi) for phi in self.nodes])

    def whitener(self, weights: Values) -> sparse.csr_array:
        starts = np.arange(0, weights.size + 1, weights.shape[1])
        return sparse.csr_array((weights.ravel(), self.members.ravel(), starts))

    @cached_property
    def data(self) -> dict[str, Values]:
        """For the program. The weights at any phi are a blend of a few patterns."""
        weights = self.weights_at_nodes
        flat = weights.reshape(_NODES, -1)
        blends = np.linalg.eigh(flat @ flat.T)[1][:, ::-1]
        patterns = blends.T @ flat
        rank = 1
        for node in reversed(range(0, _NODES, 3)):
            local = among(self._local_distances, self.nodes[node], self.smoothness)
            while rank < _NODES:
                error = (blends[node, rank:] @ patterns[rank:]).reshape(self.members.shape)
                if np.einsum("ij,ijk,ik", error, local, error) < _TOLERANCE * len(error):
                    break
                rank += 1
        diagonal = (blends[:, :rank] @ patterns[:rank]).reshape(weights.shape)[..., -1]
        return {
            "members": self.members.T.ravel() + 1,
            "patterns": patterns[:rank].reshape(rank, *self.members.shape).T.reshape(-1, rank),
            "blends": self.series(blends[:, :rank]),
            "log_determinant": self.series(np.log(diagonal).sum(axis=1)),
        }
