"""Asymmetric families on the whole line."""

from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import POSITIVE, REAL, Domain, parameter
from lacewing.distributions.location_scale import LocationScale
from lacewing.distributions.tails import log_complement
from lacewing.ir.expr import Expr
from lacewing.ir.forms import total
from lacewing.ir.functions import (
    exp,
    fixed,
    log,
    log1m,
    log1m_exp,
    log1p,
    log_add_exp,
    log_sub_exp,
    sqrt,
    square,
    where,
)
from lacewing.ir.random import Random
from lacewing.ir.special import LOG_2, LOG_PI, LOG_SQRT_2PI, log_normal_cdf
from lacewing.ir.tensor import Tensor


def _log_skew_density(z: Expr, slant: Expr) -> Expr:
    return LOG_2 - LOG_SQRT_2PI - 0.5 * square(z) + log_normal_cdf(slant * z)


def _log_light_tail(distance: Expr, slant: Expr) -> Expr:
    """log P(Z < -distance), where neither argument is negative.

    It is the integral of exp(-distance^2 (1 + t^2) / 2) / (pi (1 + t^2)) over t > slant, in which,
    unlike the form with Owen's T, nothing cancels. The trapezoid rule runs over log(t - slant).
    """
    step = 0.15
    grid = step / 6 * np.arange(-94, 95)
    offsets = np.exp(6 * np.sinh(grid))
    nodes, weights = Tensor.of(offsets), Tensor.of(step * np.cosh(grid) * offsets)
    reach = 1 / (1 / (1 + slant) + distance + square(distance) * slant)

    def term(k: Expr) -> Expr:
        beyond = reach * nodes[k]
        fall = exp(-square(distance) * beyond * (slant + 0.5 * beyond))
        return weights[k] * fall / (1 + square(slant + beyond))

    start = -0.5 * square(distance) * (1 + square(slant))
    return start + log(reach * total(nodes.size, term)) - LOG_PI


def _log_skew_cdf(z: Expr, slant: Expr) -> Expr:
    at, by = fixed(z), fixed(slant)
    light = _log_light_tail(abs(at), abs(by))
    heavy = log_sub_exp(LOG_2 + log_normal_cdf(-abs(at)), light)
    value = where(
        at <= 0, where(by >= 0, light, heavy), log_complement(where(by <= 0, light, heavy))
    )
    # The derivatives have closed forms, which terms that are worth zero bring in.
    spread = 1 + square(by)
    by_slant = exp(-0.5 * square(at) * spread - LOG_PI - value) / spread
    return value + (z - at) * exp(_log_skew_density(at, by) - value) - (slant - by) * by_slant


@dataclass(frozen=True, eq=False)
class SkewNormal(LocationScale):
    slant: Expr = parameter(REAL)

    def standard_log_density(self, z: Expr) -> Expr:
        return _log_skew_density(z, self.slant)

    def log_cdf(self, x: Expr) -> Expr:
        return _log_skew_cdf(self.standardise(x), self.slant)

    def log_ccdf(self, x: Expr) -> Expr:
        return _log_skew_cdf(-self.standardise(x), -self.slant)

    def draw(self, random: Random) -> Expr:
        z = (self.slant * abs(random.normal()) + random.normal()) / sqrt(1 + square(self.slant))
        return self.location + self.scale * z


@dataclass(frozen=True, eq=False)
class NormalPlusExponential(LocationScale):
    rate: Expr = parameter(POSITIVE)

    def _log_carried(self, z: Expr) -> Expr:
        """The log chance that the normal is below z and the exponential carries it past."""
        rate = self.rate * self.scale
        return rate * (0.5 * rate - z) + log_normal_cdf(z - rate)

    def standard_log_density(self, z: Expr) -> Expr:
        return log(self.rate) + log(self.scale) + self._log_carried(z)

    def log_cdf(self, x: Expr) -> Expr:
        z = self.standardise(x)
        return log_sub_exp(log_normal_cdf(z), self._log_carried(z))

    def log_ccdf(self, x: Expr) -> Expr:
        z = self.standardise(x)
        return log_add_exp(log_normal_cdf(-z), self._log_carried(z))

    def draw(self, random: Random) -> Expr:
        return self.location + self.scale * random.normal() - log(random.uniform()) / self.rate


@dataclass(frozen=True, eq=False)
class SkewLaplace(LocationScale):
    """The location is the quantile at `level`."""

    level: Expr = parameter(Domain("strictly between 0 and 1", lambda x: (x > 0) & (x < 1)))

    def standard_log_density(self, z: Expr) -> Expr:
        return LOG_2 + log(self.level) + log1m(self.level) - abs(z) - (2 * self.level - 1) * z

    @staticmethod
    def _log_below(z: Expr, level: Expr) -> Expr:
        above = (1 - level) * exp(-2 * level * z)
        return where(fixed(z) < 0, log(level) + 2 * (1 - level) * z, log1p(-above))

    def log_cdf(self, x: Expr) -> Expr:
        return self._log_below(self.standardise(x), self.level)

    def log_ccdf(self, x: Expr) -> Expr:
        return self._log_below(-self.standardise(x), 1 - self.level)

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        level = 1 - self.level if upper_tail else self.level
        below = (log_p - log(level)) / (2 * (1 - level))
        z = where(fixed(below) < 0, below, (log1m(level) - log1m_exp(log_p)) / (2 * level))
        return self.location + self.scale * (-z if upper_tail else z)
