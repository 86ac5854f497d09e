"""Sets of vectors and matrices that several families live on: their tests and coordinates."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from lacewing.distributions.base import Requirement, Vector
from lacewing.ir import linalg
from lacewing.ir.expr import Axis, Expr
from lacewing.ir.forms import every, log_sum_exp, total
from lacewing.ir.functions import (
    atanh,
    equal,
    exp,
    log,
    maximum,
    softplus,
    sqrt,
    square,
    tanh,
    where,
)
from lacewing.ir.ops import Values
from lacewing.ir.special import LOG_2
from lacewing.ir.tensor import Tensor

TOLERANCE = 1e-8  # how far a sum or a symmetry may be out


def as_given(requirements: Iterable[Requirement], what: str) -> list[Requirement]:
    """Conditions on a value, reworded as conditions on a family that has it as a parameter."""
    verb = "is" if what.startswith("a ") else "are"
    return [Requirement(r.holds, f"given {what} that {verb} {r.description}") for r in requirements]


def throughout(conditions: Tensor, description: str) -> Requirement:
    return Requirement(conditions.map(Expr.__invert__).sum() < 0.5, description)


def near(x: Expr, target: Expr | float) -> Expr:
    return abs(x - target) <= TOLERANCE


def _not_negative(x: Tensor) -> Requirement:
    return throughout(x.map(lambda share: share >= 0), "zero or more throughout")


def on_simplex(x: Tensor) -> list[Requirement]:
    return [_not_negative(x), Requirement(near(x.sum(), 1), "shares that add up to 1")]


def columns_add_up(x: Tensor, target: int, called: str) -> Requirement:
    holds = every(x.shape[1], lambda j: near(total(x.shape[0], lambda i: x[i, j]), target))
    return Requirement(holds, f"made of {called}s that each add up to {target}")


def columns_on_simplex(x: Tensor, called: str) -> list[Requirement]:
    return [_not_negative(x), columns_add_up(x, 1, called)]


def symmetric(x: Tensor) -> Requirement:
    return throughout(Tensor.build(x.shape, lambda i, j: near(x[i, j], x[j, i])), "symmetric")


def definite(x: Tensor) -> Requirement:
    return Requirement(abs(linalg.log_determinant(x)) < np.inf, "positive definite")


def lower_triangular(x: Tensor) -> Requirement:
    fits = Tensor.build(x.shape, lambda i, j: (j <= i) | equal(x[i, j], 0))
    return throughout(fits, "zero above the diagonal")


def is_factor(x: Tensor) -> list[Requirement]:
    positive = every(x.shape[1], lambda i: x[i, i] > 0)
    return [lower_triangular(x), Requirement(positive, "positive on the diagonal")]


def times_own_transpose(factor: Tensor) -> Tensor:
    return linalg.product(factor, linalg.transpose(factor))


def log_total(logs: Tensor) -> Expr:
    cell = Axis(logs.size)
    return log_sum_exp(cell, logs[cell.index])


def log_shares(logs: Tensor) -> Tensor:
    whole = log_total(logs)
    return Tensor.build(logs.shape, lambda k: logs[k] - whole)


Places = tuple[Values, ...]  # the rows and the columns of some entries


def scattered(free: Tensor, shape: tuple[int, ...], places: Places) -> Tensor:
    """A matrix that has the coordinates at the places, and zero elsewhere."""
    if not len(places[0]):
        return Tensor.of(np.zeros(shape))
    slots = np.full(shape, -1)
    slots[places] = np.arange(len(places[0]))
    return Tensor.of(slots).map(lambda slot: where(slot >= 0, free[maximum(slot, 0)], 0.0))


def collected(x: Tensor, places: Places) -> Tensor:
    rows, columns = map(Tensor.of, places)
    return Tensor.build(rows.shape, lambda k: x[rows[k], columns[k]])


class CovarianceFactor(Vector):
    """The coordinates are the rows of the lower triangle, with the log of each diagonal entry."""

    @property
    def _places(self) -> Places:
        return np.tril_indices(self.shape[0], m=self.shape[1])

    @property
    def free_size(self) -> int:
        rows, columns = self.shape
        return rows * columns - columns * (columns - 1) // 2

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return is_factor(x)

    def _factor(self, free: Tensor) -> tuple[Tensor, Tensor]:
        """The factor, and the logs of its diagonal."""
        raw = scattered(free, self.shape, self._places)
        logs = Tensor.build(self.shape[1:], lambda i: raw[i, i])
        factor = Tensor.build(self.shape, lambda i, j: where(equal(i, j), exp(logs[j]), raw[i, j]))
        return factor, logs

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        factor, logs = self._factor(free)
        return factor, logs.sum()

    def unconstrain(self, x: Tensor) -> Tensor:
        raw = Tensor.build(self.shape, lambda i, j: where(equal(i, j), log(x[i, j]), x[i, j]))
        return collected(raw, self._places)


class Covariance(CovarianceFactor):
    """The coordinates are those of the Cholesky factor."""

    @property
    def order(self) -> int:
        return self.shape[0]

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return [symmetric(x), definite(x)]

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        factor, logs = self._factor(free)
        jacobian = total(self.order, lambda i: (self.order + 1 - i) * logs[i])
        return times_own_transpose(factor), jacobian + self.order * LOG_2

    def unconstrain(self, x: Tensor) -> Tensor:
        return super().unconstrain(linalg.cholesky(x))


def _log_unexplained(y: Expr) -> Expr:
    """log(1 - tanh(y)^2), which stays finite when tanh(y) rounds to 1."""
    return 2 * (LOG_2 + y - softplus(2 * y))


def factor_of_partials(angles: Tensor) -> Tensor:
    """A correlation's Cholesky factor, from the atanh of its partial correlations.

    Those lie below the diagonal (Lewandowski, Kurowicka and Joe 2009).
    """

    def entry(i: Expr, j: Expr) -> Expr:
        logs = Tensor.build(angles.shape[:1], lambda k: _log_unexplained(angles[i, k]))
        left = exp(0.5 * where(j > 0, linalg.cumulative_sum(logs)[maximum(j - 1, 0)], 0.0))
        return where(j <= i, where(j < i, tanh(angles[i, j]), 1.0) * left, 0.0)

    return Tensor.build(angles.shape, entry)


class CorrelationFactor(Vector):
    """The coordinates are the atanh of the partial correlations, row by row."""

    @property
    def order(self) -> int:
        return self.shape[0]

    @property
    def _places(self) -> Places:
        return np.tril_indices(self.order, -1)

    @property
    def _powers(self) -> Values:
        """Of each 1 - partial^2 in the Jacobian."""
        rows, columns = self._places
        return np.asarray((rows - columns + 1) / 2)

    @property
    def free_size(self) -> int:
        return math.comb(self.order, 2)

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        unit = every(self.order, lambda i: near(total(self.order, lambda j: square(x[i, j])), 1))
        return [*is_factor(x), Requirement(unit, "made of rows of length 1")]

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        jacobian = total(
            self.free_size, lambda k: Tensor.of(self._powers)[k] * _log_unexplained(free[k])
        )
        return factor_of_partials(scattered(free, self.shape, self._places)), jacobian

    def unconstrain(self, x: Tensor) -> Tensor:
        def angle(i: Expr, j: Expr) -> Expr:
            # What is left of the row, summed from its end so that nothing cancels.
            backwards = Tensor.build((self.order,), lambda k: square(x[i, self.order - 1 - k]))
            return atanh(x[i, j] / sqrt(linalg.cumulative_sum(backwards)[self.order - 1 - j]))

        return collected(Tensor.build(self.shape, angle), self._places)


class Correlation(CorrelationFactor):
    """The coordinates are those of the Cholesky factor, but column by column."""

    @property
    def _places(self) -> Places:
        return np.triu_indices(self.order, 1)[::-1]

    @property
    def _powers(self) -> Values:
        return np.asarray((self.order - self._places[1]) / 2)

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        unit = every(self.order, lambda i: near(x[i, i], 1))
        return [symmetric(x), Requirement(unit, "1 on the diagonal"), definite(x)]

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        factor, jacobian = super().constrain(free)
        return times_own_transpose(factor), jacobian

    def unconstrain(self, x: Tensor) -> Tensor:
        return super().unconstrain(linalg.cholesky(x))
