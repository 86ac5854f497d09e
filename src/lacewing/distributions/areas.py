"""Maps: which areas are neighbours, and what conditional autoregressions need to know of that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lacewing.distributions.sum_to_zero import DenseBasis, SumToZero
from lacewing.ir.expr import Expr
from lacewing.ir.forms import total
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor

_MOST_FOR_DENSE_BASIS = 120  # beyond this, a product with the basis costs more than it saves


@dataclass(frozen=True, eq=False)
class Neighbours:
    """A weighted, undirected graph of areas numbered from 0. Each pair is listed once."""

    size: int
    first: Values
    second: Values
    weights: Values

    def over_pairs(self, term: Callable[[Expr, Expr], Expr]) -> Expr:
        """The weighted sum of `term(i, j)` over pairs of neighbours."""
        first, second, weights = map(Tensor.of, (self.first, self.second, self.weights))
        return total(weights.size, lambda pair: weights[pair] * term(first[pair], second[pair]))

    def _sum_by_area(self, values: Values | None) -> Values:
        ends = (np.bincount(end, values, self.size) for end in (self.first, self.second))
        return np.asarray(sum(ends))

    @cached_property
    def has_neighbours(self) -> Values:
        return self._sum_by_area(None) > 0

    @cached_property
    def rank(self) -> int:
        """The number of areas less the number of connected pieces, each island being a piece."""
        root = np.arange(self.size)
        while (root[self.first] != root[self.second]).any():
            ends = root[self.first], root[self.second]
            np.minimum.at(root, np.maximum(*ends), np.minimum(*ends))
            while (root[root] != root).any():
                root = root[root]
        return int((root != np.arange(self.size)).sum())

    def matrix(self) -> Values:
        dense = np.zeros((self.size, self.size))
        dense[self.first, self.second] = dense[self.second, self.first] = self.weights
        return dense

    @cached_property
    def eigenvalues(self) -> Values:
        """Of the matrix of weights, in ascending order."""
        return np.linalg.eigvalsh(self.matrix())

    @cached_property
    def eigenvectors(self) -> Values:
        return np.linalg.eigh(self.matrix())[1]

    @cached_property
    def contrasts(self) -> tuple[SumToZero | DenseBasis, Values]:
        """A basis of the values that sum to zero and are zero on islands, and the stiffness of each
        coordinate: its precision under an intrinsic autoregression of precision 1.

        On a small map the coordinates are exactly independent under that prior.
        """
        reflection, weight_sums = SumToZero(self.has_neighbours), self._sum_by_area(self.weights)
        basis: SumToZero | DenseBasis = reflection
        stiffness = weight_sums[self.has_neighbours][:-1]
        if reflection.size < _MOST_FOR_DENSE_BASIS:
            columns = reflection.columns()
            laplacian = np.diag(weight_sums) - self.matrix()
            stiffness, rotation = np.linalg.eigh(columns.T @ laplacian @ columns)
            basis = DenseBasis(columns @ rotation)
        return basis, np.where(stiffness > 1e-11 * stiffness.max(initial=0), stiffness, 0)

    @property
    def scales(self) -> Values:
        """Of the contrasts. Some are flat, such as the gap between two pieces of the map."""
        stiffness = self.contrasts[1]
        return np.where(stiffness > 0, stiffness, 1e-6 * stiffness.max(initial=1e-100)) ** -0.5
