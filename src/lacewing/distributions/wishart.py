"""Distributions of positive definite matrices."""

from __future__ import annotations

import math
from dataclasses import dataclass

from lacewing.distributions.base import POSITIVE, Requirement, Vector, parameter
from lacewing.distributions.multivariate import ENTRY, positive_definite
from lacewing.distributions.spaces import (
    Covariance,
    CovarianceFactor,
    as_given,
    is_factor,
    symmetric,
    times_own_transpose,
)
from lacewing.ir import linalg
from lacewing.ir.expr import Expr
from lacewing.ir.factorisations import LOWER, solve
from lacewing.ir.forms import total
from lacewing.ir.functions import equal, lgamma, log, sqrt, square, where
from lacewing.ir.random import Random
from lacewing.ir.special import LOG_2
from lacewing.ir.tensor import Tensor


def _log_multivariate_gamma(order: int, x: Expr) -> Expr:
    return order * (order - 1) / 4 * math.log(math.pi) + total(order, lambda k: lgamma(x - k / 2))


def _bartlett_factor(order: int, degrees: Expr, random: Random) -> Tensor:
    """The Cholesky factor of a Wishart matrix whose rate is the identity."""
    roots = Tensor.build((order,), lambda i: sqrt(2 * random.at(i).gamma((degrees - i) / 2)))

    def element(i: Expr, j: Expr) -> Expr:
        below = where(j < i, random.at(i * order + j).normal(), 0.0)
        return where(equal(i, j), roots[i], below)

    return Tensor.build((order, order), element)


def _log_constant(order: int, degrees: Expr, log_determinant: Expr) -> Expr:
    """Given that of a Wishart's rate, which is also the scale of the inverse Wishart."""
    half = degrees / 2
    return half * (log_determinant - order * LOG_2) - _log_multivariate_gamma(order, half)


def _enough_degrees(order: int, degrees: Expr) -> Requirement:
    return Requirement(degrees > order - 1, f"more than {order - 1} for a matrix of this size")


def _trace_of_product(a: Tensor, b: Tensor) -> Expr:
    """Of symmetric matrices."""
    return Tensor.build(a.shape, lambda i, j: a[i, j] * b[i, j]).sum()


class _PositiveDefinite(Covariance):
    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return positive_definite(x, prefix="")


@dataclass(frozen=True, eq=False)
class Wishart(_PositiveDefinite):
    """With mean degrees * inverse(rate)."""

    rate: Tensor = parameter(ENTRY)
    degrees: Expr = parameter(POSITIVE)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rate.shape

    def requirements(self) -> list[Requirement]:
        enough = _enough_degrees(self.order, self.degrees)
        return [*super().requirements(), enough, *positive_definite(self.rate)]

    def log_density(self, x: Tensor) -> Expr:
        constant = _log_constant(self.order, self.degrees, linalg.log_determinant(self.rate))
        volume = (self.degrees - self.order - 1) / 2 * linalg.log_determinant(x)
        return constant + volume - _trace_of_product(self.rate, x) / 2

    def draw(self, random: Random) -> Tensor:
        root = linalg.transpose(linalg.whitener(self.rate))
        standard = _bartlett_factor(self.order, self.degrees, random)
        return times_own_transpose(linalg.product(root, standard))


@dataclass(frozen=True, eq=False)
class _ByScale(Vector):
    """A Wishart with mean degrees * scale or, if `inverted`, an inverse Wishart."""

    scale: Tensor = parameter(ENTRY)
    degrees: Expr = parameter(POSITIVE)
    inverted: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.scale.shape

    def requirements(self) -> list[Requirement]:
        return [*super().requirements(), _enough_degrees(self.shape[0], self.degrees)]

    def _log_kernel(self, log_scale: Expr, log_volume: Expr, trace: Expr) -> Expr:
        """From the log determinants of the scale and of the matrix."""
        order, sign = self.shape[0], -1 if self.inverted else 1
        constant = _log_constant(order, self.degrees, -sign * log_scale)
        return constant + (sign * self.degrees - order - 1) / 2 * log_volume - trace / 2

    def _root(self, scale_factor: Tensor, random: Random) -> Tensor:
        """A square root of a draw. It is triangular unless the family is inverted."""
        standard = _bartlett_factor(self.shape[0], self.degrees, random)
        if self.inverted:
            standard = linalg.transpose(linalg.inverse(standard))
        return linalg.product(scale_factor, standard)


class WishartByScale(_ByScale, Covariance):
    def requirements(self) -> list[Requirement]:
        exact = as_given([symmetric(self.scale)], "a matrix")
        return super().requirements() + exact + positive_definite(self.scale)

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return [symmetric(x), *positive_definite(x, prefix="")]

    def log_density(self, x: Tensor) -> Expr:
        top, bottom = (self.scale, x) if self.inverted else (x, self.scale)
        trace = _trace_of_product(top, linalg.inverse(bottom))
        log_scale, log_volume = map(linalg.log_determinant, (self.scale, x))
        return self._log_kernel(log_scale, log_volume, trace)

    def draw(self, random: Random) -> Tensor:
        return times_own_transpose(self._root(linalg.cholesky(self.scale), random))


class WishartFactor(_ByScale, CovarianceFactor):
    """Both the value and `scale` are Cholesky factors."""

    def requirements(self) -> list[Requirement]:
        return super().requirements() + as_given(is_factor(self.scale), "a matrix")

    def log_density(self, x: Tensor) -> Expr:
        top, bottom = (self.scale, x) if self.inverted else (x, self.scale)
        trace = solve(bottom, top, LOWER).map(square).sum()
        log_scale, log_volume = (2 * linalg.diagonal(a).map(log).sum() for a in (self.scale, x))
        order = self.shape[0]
        jacobian = order * LOG_2 + total(order, lambda i: (order - i) * log(x[i, i]))
        return self._log_kernel(log_scale, log_volume, trace) + jacobian

    def draw(self, random: Random) -> Tensor:
        root = self._root(self.scale, random)
        return linalg.cholesky(times_own_transpose(root)) if self.inverted else root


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
        return times_own_transpose(factor)
