"""Distributions of positive definite matrices."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import POSITIVE, Requirement, Vector, parameter
from lacewing.distributions.multivariate import ENTRY, positive_definite
from lacewing.ir import linalg
from lacewing.ir.expr import Expr
from lacewing.ir.forms import total
from lacewing.ir.functions import equal, exp, lgamma, log, maximum, minimum, sqrt, square, where
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor


def _log_multivariate_gamma(order: int, x: Expr) -> Expr:
    return order * (order - 1) / 4 * math.log(math.pi) + total(order, lambda k: lgamma(x - k / 2))


def _times_own_transpose(factor: Tensor) -> Tensor:
    return linalg.product(factor, linalg.transpose(factor))


def _bartlett_factor(order: int, degrees: Expr, random: Random) -> Tensor:
    """The Cholesky factor of a Wishart matrix whose rate is the identity."""
    roots = Tensor.build((order,), lambda i: sqrt(2 * random.at(i).gamma((degrees - i) / 2)))

    def element(i: Expr, j: Expr) -> Expr:
        below = where(j < i, random.at(i * order + j).normal(), 0.0)
        return where(equal(i, j), roots[i], below)

    return Tensor.build((order, order), element)


@dataclass(frozen=True, eq=False)
class _PositiveDefinite(Vector):
    """The coordinates are the rows of the Cholesky factor, with the log of each diagonal entry."""

    @property
    def order(self) -> int:
        return self.shape[0]

    @property
    def free_size(self) -> int:
        return self.order * (self.order + 1) // 2

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return positive_definite(x, prefix="")

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        rows = np.arange(self.order)
        row_start = Tensor.of(rows * (rows + 1) // 2)
        logs = Tensor.build((self.order,), lambda i: free[row_start[i] + i])

        def element(i: Expr, j: Expr) -> Expr:
            below = where(j < i, free[row_start[maximum(i, j)] + minimum(i, j)], 0.0)
            return where(equal(i, j), exp(logs[i]), below)

        jacobian = total(self.order, lambda i: (self.order + 1 - i) * logs[i])
        value = _times_own_transpose(Tensor.build(self.shape, element))
        return value, jacobian + self.order * math.log(2)

    def unconstrain(self, x: Tensor) -> Tensor:
        factor, (rows, columns) = linalg.cholesky(x), map(Tensor.of, np.tril_indices(self.order))

        def coordinate(k: Expr) -> Expr:
            entry = factor[rows[k], columns[k]]
            return where(equal(rows[k], columns[k]), log(entry), entry)

        return Tensor.build((self.free_size,), coordinate)


@dataclass(frozen=True, eq=False)
class Wishart(_PositiveDefinite):
    """With mean degrees * inverse(rate)."""

    rate: Tensor = parameter(ENTRY)
    degrees: Expr = parameter(POSITIVE)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rate.shape

    def requirements(self) -> list[Requirement]:
        least = self.order - 1
        enough = Requirement(self.degrees > least, f"more than {least} for a matrix of this size")
        return [*super().requirements(), enough, *positive_definite(self.rate)]

    def log_density(self, x: Tensor) -> Expr:
        half = self.degrees / 2
        trace = Tensor.build(self.shape, lambda i, j: self.rate[i, j] * x[i, j]).sum()
        volume = linalg.log_determinant(self.rate) - self.order * math.log(2)
        constant = half * volume - _log_multivariate_gamma(self.order, half)
        return constant + (half - (self.order + 1) / 2) * linalg.log_determinant(x) - trace / 2

    def draw(self, random: Random) -> Tensor:
        root = linalg.transpose(linalg.whitener(self.rate))
        standard = _bartlett_factor(self.order, self.degrees, random)
        return _times_own_transpose(linalg.product(root, standard))


@dataclass(frozen=True, eq=False)
class ScaledWishart(_PositiveDefinite):
    """A precision matrix with half-t standard deviations (Huang and Wand 2013).

    It is Wishart, with a diagonal rate of 2 degrees g[i] where g[i] ~ Gamma(1/2, scales[i]^-2).
    """

    scales: Tensor = parameter(POSITIVE)
    degrees: Expr = parameter(POSITIVE)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.scales.shape * 2

    def log_density(self, x: Tensor) -> Expr:
        half = (self.degrees + self.order - 1) / 2

        def margin(i: Expr) -> Expr:
            spread = self.degrees * x[i, i] + 1 / square(self.scales[i])
            return log(self.scales[i]) + (half + 0.5) * log(spread)

        each = half * log(self.degrees) + lgamma(half + 0.5) - math.lgamma(0.5)
        constant = self.order * each - _log_multivariate_gamma(self.order, half)
        power = half - (self.order + 1) / 2
        return constant + power * linalg.log_determinant(x) - total(self.order, margin)

    def draw(self, random: Random) -> Tensor:
        standard = _bartlett_factor(self.order, self.degrees + self.order - 1, random)
        roots = Tensor.build(
            self.scales.shape,
            lambda i: self.scales[i] * sqrt(2 * self.degrees * random.at(i).gamma(0.5)),
        )
        factor = Tensor.build(self.shape, lambda i, j: standard[i, j] / roots[i])
        return _times_own_transpose(factor)
