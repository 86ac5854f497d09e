"""The multivariate normal and Student t distributions."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import POSITIVE, REAL, Domain, Requirement, Vector, parameter
from lacewing.ir import linalg
from lacewing.ir.expr import Expr, lift
from lacewing.ir.forms import total
from lacewing.ir.functions import lgamma, log, log1p, sqrt, square
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor

LOG_2PI = math.log(2 * math.pi)
_ROUNDING = 1e-3  # asymmetry, relative to the diagonal, that a rounded data file may hold

# A routine gives NaN for an entry that is not finite, so only data need the check.
ENTRY = Domain(REAL.description, lambda x: REAL.contains(x) if x.is_data else lift(True))


def positive_definite(matrix: Tensor, prefix: str = "given a matrix that is ") -> list[Requirement]:
    """What a matrix of data must meet. For any other, a routine gives NaN and rejects the point."""
    if not matrix.body.is_data:
        return []

    def differs(i: Expr, j: Expr) -> Expr:
        allowed = _ROUNDING * sqrt(abs(matrix[i, i] * matrix[j, j]))
        return abs(matrix[i, j] - matrix[j, i]) > allowed

    return [
        Requirement(Tensor.build(matrix.shape, differs).sum() < 0.5, f"{prefix}symmetric"),
        Requirement(abs(linalg.log_determinant(matrix)) < np.inf, f"{prefix}positive definite"),
    ]


def residuals(x: Tensor, mean: Tensor) -> Tensor:
    return Tensor.build(mean.shape, lambda i: x[i] - mean[i])


def shifted(mean: Tensor, noise: Tensor, scale: Expr | float = 1.0) -> Tensor:
    return Tensor.build(mean.shape, lambda i: mean[i] + scale * noise[i])


def white_noise(size: int, random: Random) -> Tensor:
    return Tensor.build((size,), lambda i: random.at(i).normal())


def squared_distance_and_log_scale(residual: Tensor, covariance: Tensor) -> tuple[Expr, Expr]:
    """r' inverse(covariance) r, and half the log determinant, from one factorisation."""
    whitener = linalg.whitener(covariance)
    distance = linalg.product(whitener, residual).map(square).sum()
    return distance, -linalg.diagonal(whitener).map(log).sum()


@dataclass(frozen=True, eq=False)
class _ByPrecision(Vector):
    mean: Tensor = parameter(REAL)
    precision: Tensor = parameter(ENTRY)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mean.shape

    def requirements(self) -> list[Requirement]:
        return super().requirements() + positive_definite(self.precision)

    @property
    def location_and_scale(self) -> tuple[Tensor, Tensor]:
        return self.mean, linalg.diagonal(self.precision).map(lambda value: 1 / sqrt(value))

    def _squared_distance(self, x: Tensor) -> Expr:
        residual = residuals(x, self.mean)
        weighted = linalg.product(self.precision, residual)
        return total(residual.size, lambda i: residual[i] * weighted[i])

    def _noise(self, random: Random) -> Tensor:
        return linalg.product(white_noise(self.mean.size, random), linalg.whitener(self.precision))


@dataclass(frozen=True, eq=False)
class MultiNormal(_ByPrecision):
    def log_density(self, x: Tensor) -> Expr:
        constant = linalg.log_determinant(self.precision) - self.mean.size * LOG_2PI
        return 0.5 * constant - 0.5 * self._squared_distance(x)

    def draw(self, random: Random) -> Tensor:
        return shifted(self.mean, self._noise(random))


@dataclass(frozen=True, eq=False)
class MultiStudent(_ByPrecision):
    degrees: Expr = parameter(POSITIVE)

    def log_density(self, x: Tensor) -> Expr:
        size, power = self.mean.size, (self.degrees + self.mean.size) / 2
        volume = linalg.log_determinant(self.precision) - size * log(math.pi * self.degrees)
        constant = lgamma(power) - lgamma(self.degrees / 2) + 0.5 * volume
        return constant - power * log1p(self._squared_distance(x) / self.degrees)

    def draw(self, random: Random) -> Tensor:
        half = self.degrees / 2
        return shifted(self.mean, self._noise(random), sqrt(half / random.gamma(half)))


@dataclass(frozen=True, eq=False)
class MultiNormalByCovariance(Vector):
    mean: Tensor = parameter(REAL)
    covariance: Tensor = parameter(ENTRY)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mean.shape

    def requirements(self) -> list[Requirement]:
        return super().requirements() + positive_definite(self.covariance)

    @property
    def location_and_scale(self) -> tuple[Tensor, Tensor]:
        return self.mean, linalg.diagonal(self.covariance).map(sqrt)

    def log_density(self, x: Tensor) -> Expr:
        residual = residuals(x, self.mean)
        distance, log_scale = squared_distance_and_log_scale(residual, self.covariance)
        return -0.5 * residual.size * LOG_2PI - log_scale - 0.5 * distance

    def draw(self, random: Random) -> Tensor:
        noise = white_noise(self.mean.size, random)
        return shifted(self.mean, linalg.product(linalg.cholesky(self.covariance), noise))
