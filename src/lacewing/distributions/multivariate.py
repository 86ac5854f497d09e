"""The multivariate normal and Student t distributions."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass, field

from lacewing.distributions.base import POSITIVE, REAL, Domain, Requirement, Vector, parameter
from lacewing.distributions.spaces import as_given, definite, is_factor, symmetric
from lacewing.ir import linalg
from lacewing.ir.expr import Expr, lift
from lacewing.ir.factorisations import LOWER, solve
from lacewing.ir.forms import total
from lacewing.ir.functions import log, log1p, log_rising, sqrt, square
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
        Requirement(definite(matrix).holds, f"{prefix}positive definite"),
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
class _Elliptical(Vector):
    """The mean plus a linear map of white noise. Subclasses say how the map is given."""

    mean: Tensor = parameter(REAL)
    exact: bool = field(default=False, kw_only=True)  # whether rounding may not spoil symmetry

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mean.shape

    @abstractmethod
    def _distance_and_log_scale(self, residual: Tensor) -> tuple[Expr, Expr]:
        """The squared length of the noise behind a residual, and the map's log determinant."""

    @abstractmethod
    def _coloured(self, noise: Tensor) -> Tensor: ...

    def _matrix_requirements(self, matrix: Tensor) -> list[Requirement]:
        exact = as_given([symmetric(matrix)], "a matrix") if self.exact else []
        return exact + positive_definite(matrix)

    def log_density(self, x: Tensor) -> Expr:
        distance, log_scale = self._distance_and_log_scale(residuals(x, self.mean))
        return -0.5 * self.mean.size * LOG_2PI - log_scale - 0.5 * distance

    def draw(self, random: Random) -> Tensor:
        return shifted(self.mean, self._coloured(white_noise(self.mean.size, random)))


@dataclass(frozen=True, eq=False)
class _Student(_Elliptical):
    degrees: Expr = parameter(POSITIVE)

    def log_density(self, x: Tensor) -> Expr:
        distance, log_scale = self._distance_and_log_scale(residuals(x, self.mean))
        size, power = self.mean.size, (self.degrees + self.mean.size) / 2
        volume = log_scale + 0.5 * size * log(math.pi * self.degrees)
        constant = log_rising(self.degrees / 2, size / 2) - volume
        return constant - power * log1p(distance / self.degrees)

    def draw(self, random: Random) -> Tensor:
        half, noise = self.degrees / 2, self._coloured(white_noise(self.mean.size, random))
        return shifted(self.mean, noise, sqrt(half / random.gamma(half)))


@dataclass(frozen=True, eq=False)
class _ByPrecision(_Elliptical):
    precision: Tensor = parameter(ENTRY)

    def requirements(self) -> list[Requirement]:
        return super().requirements() + self._matrix_requirements(self.precision)

    @property
    def location_and_scale(self) -> tuple[Tensor, Tensor]:
        return self.mean, linalg.diagonal(self.precision).map(lambda value: 1 / sqrt(value))

    def _distance_and_log_scale(self, residual: Tensor) -> tuple[Expr, Expr]:
        weighted = linalg.product(self.precision, residual)
        distance = total(residual.size, lambda i: residual[i] * weighted[i])
        return distance, -0.5 * linalg.log_determinant(self.precision)

    def _coloured(self, noise: Tensor) -> Tensor:
        return linalg.product(noise, linalg.whitener(self.precision))


@dataclass(frozen=True, eq=False)
class _ByCovariance(_Elliptical):
    covariance: Tensor = parameter(ENTRY)

    def requirements(self) -> list[Requirement]:
        return super().requirements() + self._matrix_requirements(self.covariance)

    @property
    def location_and_scale(self) -> tuple[Tensor, Tensor]:
        return self.mean, linalg.diagonal(self.covariance).map(sqrt)

    def _distance_and_log_scale(self, residual: Tensor) -> tuple[Expr, Expr]:
        return squared_distance_and_log_scale(residual, self.covariance)

    def _coloured(self, noise: Tensor) -> Tensor:
        return linalg.product(linalg.cholesky(self.covariance), noise)


@dataclass(frozen=True, eq=False)
class _ByFactor(_Elliptical):
    factor: Tensor = parameter(ENTRY)

    def requirements(self) -> list[Requirement]:
        return super().requirements() + as_given(is_factor(self.factor), "a matrix")

    @property
    def location_and_scale(self) -> tuple[Tensor, Tensor]:
        return self.mean, linalg.diagonal(self.factor)

    def _distance_and_log_scale(self, residual: Tensor) -> tuple[Expr, Expr]:
        rows = set(residual.body.axes) - set(residual.axes)
        if self.factor.body.is_data or rows - set(self.factor.body.axes):
            noise = linalg.product(linalg.inverse(self.factor), residual)  # one inverse serves many
        else:
            noise = solve(self.factor, residual, LOWER)
        return noise.map(square).sum(), linalg.diagonal(self.factor).map(log).sum()

    def _coloured(self, noise: Tensor) -> Tensor:
        return linalg.product(self.factor, noise)


class MultiNormal(_ByPrecision):
    pass


class MultiNormalByCovariance(_ByCovariance):
    pass


class MultiNormalByFactor(_ByFactor):
    pass


@dataclass(frozen=True, eq=False)
class MultiStudent(_Student, _ByPrecision):
    pass


@dataclass(frozen=True, eq=False)
class MultiStudentByScale(_Student, _ByCovariance):
    pass


@dataclass(frozen=True, eq=False)
class MultiStudentByFactor(_Student, _ByFactor):
    pass


@dataclass(frozen=True, eq=False)
class Weighted(Vector):
    """The base over the root of a weight. Rows of different weights share one factorisation."""

    base: Vector
    weight: Expr = parameter(POSITIVE)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.base.shape

    def log_density(self, x: Tensor) -> Expr:
        unweighted = x.map(lambda value: value * sqrt(self.weight))
        return self.base.log_density(unweighted) + 0.5 * x.size * log(self.weight)

    def draw(self, random: Random) -> Tensor:
        return self.base.draw(random).map(lambda value: value / sqrt(self.weight))
