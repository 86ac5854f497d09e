"""Gaussian fields in the plane, whose correlation falls with distance, and kriging from them."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass

from lacewing.distributions.base import (
    POSITIVE,
    REAL,
    Domain,
    Scalar,
    Vector,
    parameter,
)
from lacewing.distributions.location_scale import Normal
from lacewing.distributions.multivariate import (
    LOG_2PI,
    MultiNormalByCovariance,
    residuals,
    shifted,
    squared_distance_and_log_scale,
    white_noise,
)
from lacewing.ir import linalg
from lacewing.ir.expr import Expr
from lacewing.ir.forms import total
from lacewing.ir.functions import (
    acos,
    acosh,
    cosh,
    equal,
    exp,
    fixed,
    lgamma,
    log,
    maximum,
    sqrt,
    square,
    where,
)
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor

_POWER = Domain("above 0 and at most 2", lambda x: (x > 0) & (x <= 2))
_JITTER = 1e-10  # of the variance, so that a prediction at an observed point is still proper
_BESSEL_NODES = 64


@dataclass(frozen=True, eq=False)
class GaussianProcess(Vector):
    """The values of a field at points (x, y). `precision` is 1 over the variance at each."""

    mean: Tensor = parameter(REAL)
    x: Tensor = parameter(REAL)
    y: Tensor = parameter(REAL)
    precision: Expr = parameter(POSITIVE)

    @abstractmethod
    def correlation(self, distance: Expr) -> Expr:
        """At a distance above zero."""

    def _at_offset(self, across: Expr, up: Expr) -> Expr:
        squared = square(across) + square(up)
        apart = squared > 0  # at zero the derivatives are not finite
        return where(apart, self.correlation(sqrt(where(apart, squared, 1.0))), 1.0)

    def _among(self, x: Tensor, y: Tensor) -> Tensor:
        return Tensor.build(x.shape * 2, lambda i, j: self._at_offset(x[i] - x[j], y[i] - y[j]))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mean.shape

    @property
    def location_and_scale(self) -> tuple[Tensor, Tensor]:
        return self.mean, Tensor(self.mean.axes, 1 / sqrt(self.precision))

    def log_density(self, x: Tensor) -> Expr:
        # Without the precision, the matrix is factorised only once if the correlation is known.
        residual, correlations = residuals(x, self.mean), self._among(self.x, self.y)
        distance, log_scale = squared_distance_and_log_scale(residual, correlations)
        constant = 0.5 * residual.size * (log(self.precision) - LOG_2PI) - log_scale
        return constant - 0.5 * self.precision * distance

    def draw(self, random: Random) -> Tensor:
        factor = linalg.cholesky(self._among(self.x, self.y))
        noise = linalg.product(factor, white_noise(self.mean.size, random))
        return shifted(self.mean, noise, 1 / sqrt(self.precision))

    def _krige(self, x: Expr, y: Expr, observed: Tensor) -> tuple[Tensor, Expr]:
        """A new point's loadings on the whitened field, and what kriging adds to its mean."""
        whitener = linalg.whitener(self._among(self.x, self.y))
        towards = Tensor.build(self.shape, lambda i: self._at_offset(self.x[i] - x, self.y[i] - y))
        loadings = linalg.product(whitener, towards)
        whitened = linalg.product(whitener, residuals(observed, self.mean))
        return loadings, linalg.product(loadings, whitened).body

    def predict_one(self, mean: Expr, x: Expr, y: Expr, observed: Tensor) -> Scalar:
        """The field at one new point, given its values at this distribution's points."""
        loadings, departure = self._krige(x, y, observed)
        unexplained = maximum(1 - loadings.map(square).sum(), _JITTER)
        return Normal(mean + departure, sqrt(unexplained / self.precision))

    def predict(self, mean: Tensor, x: Tensor, y: Tensor, observed: Tensor) -> Vector:
        """The field at new points, jointly."""
        prior = self._among(x, y)

        def covariance(i: Expr, j: Expr) -> Expr:
            one, other = (self._krige(x[k], y[k], observed)[0] for k in (i, j))
            explained = linalg.product(one, other).body
            return (prior[i, j] - explained + _JITTER * equal(i, j)) / self.precision

        return MultiNormalByCovariance(
            Tensor.build(mean.shape, lambda i: mean[i] + self._krige(x[i], y[i], observed)[1]),
            Tensor.build(prior.shape, covariance),
        )


@dataclass(frozen=True, eq=False)
class PoweredExponential(GaussianProcess):
    decay: Expr = parameter(POSITIVE)
    power: Expr = parameter(_POWER)

    def correlation(self, distance: Expr) -> Expr:
        if self.power.is_data:
            return exp(-(self.decay**self.power) * distance**self.power)
        return exp(-exp(self.power * (log(self.decay) + log(distance))))


@dataclass(frozen=True, eq=False)
class Disc(GaussianProcess):
    """The overlap of two discs whose diameter is `reach`."""

    reach: Expr = parameter(POSITIVE)

    def correlation(self, distance: Expr) -> Expr:
        near = distance < self.reach
        ratio = where(near, distance / self.reach, 0.0)
        return where(near, 2 / math.pi * (acos(ratio) - ratio * sqrt(1 - square(ratio))), 0.0)


@dataclass(frozen=True, eq=False)
class Matern(GaussianProcess):
    decay: Expr = parameter(POSITIVE)
    smoothness: Expr = parameter(POSITIVE)

    def correlation(self, distance: Expr) -> Expr:
        """2 (z/2)^v K_v(z) / Gamma(v), where K_v(z) is the integral of exp(-z cosh t) cosh(v t)
        over t > 0. The trapezium rule converges geometrically on that integrand.
        """
        z, order = self.decay * distance, self.smoothness
        step = fixed(acosh(1 + (36 + 4 * order) / z) / _BESSEL_NODES)
        log_factor = order * log(z / 2) - lgamma(order)

        def height(k: Expr) -> Expr:
            t = (k + 0.5) * step
            return exp(log_factor + order * t - z * cosh(t)) * (1 + exp(-2 * order * t))

        return step * total(_BESSEL_NODES, height)
