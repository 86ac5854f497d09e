"""Orthonormal coordinates for vectors that sum to zero, and may have elements fixed at zero."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lacewing.ir.expr import Expr, real
from lacewing.ir.forms import total
from lacewing.ir.functions import equal, where
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor


def part(x: Tensor, positions: Values) -> Tensor:
    """The elements of a vector at some 0-based positions."""
    return Tensor.build(positions.shape, lambda k: x[Tensor.of(positions)[k]])


@dataclass(frozen=True, eq=False)
class SumToZero:
    """A Householder reflection, which takes time linear in the length of the vector.

    Each coordinate is nearly the element of the same rank; the last element balances them.
    """

    moves: Values  # for each element, False where it is fixed at zero

    @property
    def size(self) -> int:
        return max(int(self.moves.sum()) - 1, 0)

    def expand(self, free: Tensor) -> Tensor:
        if not self.size:
            return Tensor.of(np.zeros(self.moves.shape))
        count, rank = self.size + 1, np.cumsum(self.moves) - 1
        leading = self.moves & (rank < self.size)
        share = Tensor.of(np.where(leading, 1 / (count + math.sqrt(count)), 1 / math.sqrt(count)))
        slot = Tensor.of(np.clip(rank, 0, self.size - 1))
        excess = total(self.size, free.__getitem__)

        def element(k: Expr) -> Expr:
            own = where(Tensor.of(leading)[k], free[slot[k]], 0.0)
            return where(Tensor.of(self.moves)[k], own - share[k] * excess, 0.0)

        return Tensor.build(self.moves.shape, element)

    def columns(self) -> Values:
        """The basis as a dense matrix."""

        def element(i: Expr, column: Expr) -> Expr:
            return self.expand(Tensor.build((self.size,), lambda k: real(equal(k, column))))[i]

        return Tensor.build((self.moves.size, self.size), element).values()

    def coordinates(self, x: Tensor) -> Tensor:
        """Of the nearest vector that meets the constraints."""
        if not self.size:
            return Tensor.build((0,), lambda k: real(0))
        moving = part(x, np.flatnonzero(self.moves))
        mean = moving.sum() / moving.size
        shift = mean + (moving[self.size] - mean) / (math.sqrt(moving.size) + 1)
        return Tensor.build((self.size,), lambda k: moving[k] - shift)


@dataclass(frozen=True, eq=False)
class DenseBasis:
    """Any orthonormal basis, as the columns of a matrix."""

    columns: Values

    @property
    def size(self) -> int:
        return int(self.columns.shape[1])

    def expand(self, free: Tensor) -> Tensor:
        columns = Tensor.of(self.columns)
        return Tensor.build(
            columns.shape[:1], lambda i: total(self.size, lambda k: columns[i, k] * free[k])
        )

    def coordinates(self, x: Tensor) -> Tensor:
        return DenseBasis(self.columns.T).expand(x)
