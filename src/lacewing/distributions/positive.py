"""Continuous families on the positive numbers, other than those defined by a hazard."""

from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import NON_NEGATIVE, POSITIVE, REAL, Scalar, Support, parameter
from lacewing.distributions.location_scale import Normal
from lacewing.ir.expr import Expr
from lacewing.ir.functions import (
    asinh,
    exp,
    fixed,
    guard,
    lgamma,
    log,
    log1p,
    log_add_exp,
    log_beta,
    log_sub_exp,
    sqrt,
    square,
    times,
    where,
)
from lacewing.ir.random import Random
from lacewing.ir.special import (
    LOG_2,
    LOG_SQRT_2PI,
    log_beta_cdf,
    log_gamma_ccdf,
    log_gamma_cdf,
    log_noncentral_gamma_ccdf,
    log_noncentral_gamma_cdf,
    log_noncentral_gamma_density,
    log_normal_cdf,
    normal_quantile_of_log,
)


@dataclass(frozen=True, eq=False)
class Positive(Scalar):
    @property
    def support(self) -> Support:
        return Support.of(0)


@dataclass(frozen=True, eq=False)
class Gamma(Positive):
    shape: Expr = parameter(POSITIVE)
    rate: Expr = parameter(POSITIVE)

    def log_density(self, x: Expr) -> Expr:
        shape, rate = self.shape, self.rate
        return shape * log(rate) - lgamma(shape) + times(shape - 1, log(x)) - rate * x

    def log_cdf(self, x: Expr) -> Expr:
        return log_gamma_cdf(self.shape, self.rate * x)

    def log_ccdf(self, x: Expr) -> Expr:
        return log_gamma_ccdf(self.shape, self.rate * x)

    def draw(self, random: Random) -> Expr:
        return random.gamma(self.shape) / self.rate


@dataclass(frozen=True, eq=False)
class InverseGamma(Positive):
    shape: Expr = parameter(POSITIVE)
    scale: Expr = parameter(POSITIVE)

    def log_density(self, x: Expr) -> Expr:
        constant = self.shape * log(self.scale) - lgamma(self.shape)
        return guard(x > 0, constant - (self.shape + 1) * log(x) - self.scale / x)

    def log_cdf(self, x: Expr) -> Expr:
        return log_gamma_ccdf(self.shape, self.scale / x)

    def log_ccdf(self, x: Expr) -> Expr:
        return log_gamma_cdf(self.shape, self.scale / x)

    def draw(self, random: Random) -> Expr:
        return self.scale / random.gamma(self.shape)


@dataclass(frozen=True, eq=False)
class LogNormal(Positive):
    mean_of_log: Expr = parameter(REAL)
    sd_of_log: Expr = parameter(POSITIVE)

    @property
    def _of_log(self) -> Normal:
        return Normal(self.mean_of_log, self.sd_of_log)

    def log_density(self, x: Expr) -> Expr:
        return guard(x > 0, self._of_log.log_density(log(x)) - log(x))

    def log_cdf(self, x: Expr) -> Expr:
        return self._of_log.log_cdf(log(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return self._of_log.log_ccdf(log(x))

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        return exp(self._of_log.quantile(log_p, upper_tail))

    def draw(self, random: Random) -> Expr:
        return exp(self._of_log.draw(random))


@dataclass(frozen=True, eq=False)
class GeneralisedGamma(Positive):
    """(rate x)^power is a gamma of rate 1."""

    shape: Expr = parameter(POSITIVE)
    rate: Expr = parameter(POSITIVE)
    power: Expr = parameter(POSITIVE)

    def _reduced(self, x: Expr) -> Expr:
        return (self.rate * x) ** self.power

    def log_density(self, x: Expr) -> Expr:
        order = self.shape * self.power
        constant = log(self.power) + order * log(self.rate) - lgamma(self.shape)
        return constant + times(order - 1, log(x)) - self._reduced(x)

    def log_cdf(self, x: Expr) -> Expr:
        return log_gamma_cdf(self.shape, self._reduced(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return log_gamma_ccdf(self.shape, self._reduced(x))

    def draw(self, random: Random) -> Expr:
        return random.gamma(self.shape) ** (1 / self.power) / self.rate


@dataclass(frozen=True, eq=False)
class VarianceRatio(Positive):
    """Snedecor's F."""

    numerator_degrees: Expr = parameter(POSITIVE)
    denominator_degrees: Expr = parameter(POSITIVE)

    @property
    def _shapes(self) -> tuple[Expr, Expr]:
        return 0.5 * self.numerator_degrees, 0.5 * self.denominator_degrees

    def log_density(self, x: Expr) -> Expr:
        a, b = self._shapes
        return a * log(a / b) - log_beta(a, b) + times(a - 1, log(x)) - (a + b) * log1p(a / b * x)

    def log_cdf(self, x: Expr) -> Expr:
        a, b = self._shapes
        return log_beta_cdf(a, b, log(a / b) + log(x))

    def log_ccdf(self, x: Expr) -> Expr:
        a, b = self._shapes
        return log_beta_cdf(b, a, -log(a / b) - log(x))

    def draw(self, random: Random) -> Expr:
        a, b = self._shapes
        return b / a * random.gamma(a) / random.gamma(b)


@dataclass(frozen=True, eq=False)
class NoncentralChiSquare(Positive):
    degrees: Expr = parameter(POSITIVE)
    noncentrality: Expr = parameter(NON_NEGATIVE)

    def _halves(self, x: Expr) -> tuple[Expr, Expr, Expr]:
        return 0.5 * self.degrees, 0.5 * self.noncentrality, 0.5 * x

    def log_density(self, x: Expr) -> Expr:
        return log_noncentral_gamma_density(*self._halves(x)) - LOG_2

    def log_cdf(self, x: Expr) -> Expr:
        return log_noncentral_gamma_cdf(*self._halves(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return log_noncentral_gamma_ccdf(*self._halves(x))

    def draw(self, random: Random) -> Expr:
        return 2 * random.gamma(0.5 * self.degrees + random.poisson(0.5 * self.noncentrality))


@dataclass(frozen=True, eq=False)
class InverseGaussian(Positive):
    mean: Expr = parameter(POSITIVE)
    shape: Expr = parameter(POSITIVE)

    def log_density(self, x: Expr) -> Expr:
        exponent = 0.5 * self.shape * square(x / self.mean - 1) / x
        return guard(x > 0, 0.5 * log(self.shape) - 1.5 * log(x) - exponent - LOG_SQRT_2PI)

    def _tail_parts(self, x: Expr) -> tuple[Expr, Expr]:
        """A normal score, and the log chance of a path that crossed the barrier and came back."""
        root, ratio = sqrt(self.shape / x), x / self.mean
        return root * (ratio - 1), 2 * self.shape / self.mean + log_normal_cdf(-root * (ratio + 1))

    def log_cdf(self, x: Expr) -> Expr:
        z, returned = self._tail_parts(x)
        return log_add_exp(log_normal_cdf(z), returned)

    def log_ccdf(self, x: Expr) -> Expr:
        z, returned = self._tail_parts(x)
        beyond = log_normal_cdf(-z)
        # Very far out the two parts are equal to rounding, and may even be the wrong way round.
        return where(fixed(returned) < fixed(beyond), log_sub_exp(beyond, returned), -np.inf)

    def draw(self, random: Random) -> Expr:
        """Michael, Schucany and Haas (1976)."""
        half = 0.5 * self.mean / self.shape * square(random.normal())
        ratio = 1 + half + sqrt(half * (half + 2))
        return self.mean * where(random.uniform() * (1 + ratio) < 1, ratio, 1 / ratio)


@dataclass(frozen=True, eq=False)
class BirnbaumSaunders(Positive):
    shape: Expr = parameter(POSITIVE)
    scale: Expr = parameter(POSITIVE)

    def _normal_score(self, x: Expr) -> Expr:
        return (x - self.scale) / (self.shape * sqrt(self.scale) * sqrt(x))

    def log_density(self, x: Expr) -> Expr:
        constant = log(self.shape) + 0.5 * log(self.scale) + LOG_2 + LOG_SQRT_2PI
        stretch = log(x + self.scale) - 1.5 * log(x) - constant
        return guard(x > 0, stretch - 0.5 * square(self._normal_score(x)))

    def log_cdf(self, x: Expr) -> Expr:
        return log_normal_cdf(self._normal_score(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return log_normal_cdf(-self._normal_score(x))

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        log_ratio = 2 * asinh(0.5 * self.shape * normal_quantile_of_log(log_p))
        return self.scale * exp(-log_ratio if upper_tail else log_ratio)
