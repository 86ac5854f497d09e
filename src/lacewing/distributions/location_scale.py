"""Continuous families on the whole line."""

import math
from abc import abstractmethod
from dataclasses import dataclass

from lacewing.distributions.base import POSITIVE, REAL, Domain, Scalar, parameter
from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import (
    atan,
    cos,
    exp,
    fixed,
    log,
    log1m_exp,
    log1p,
    minimum,
    sin,
    softplus,
    sqrt,
    square,
    tan,
    where,
)
from lacewing.ir.random import Random
from lacewing.ir.special import (
    LOG_2,
    LOG_PI,
    LOG_SQRT_2PI,
    log_noncentral_t_cdf,
    log_noncentral_t_density,
    log_normal_cdf,
    log_stable_ccdf,
    log_stable_density,
    log_t_cdf,
    log_t_density,
    normal_quantile_of_log,
)


@dataclass(frozen=True, eq=False)
class Normal(Scalar):
    mean: Expr = parameter(REAL)
    sd: Expr = parameter(POSITIVE)

    @property
    def location_and_scale(self) -> tuple[Expr, Expr]:
        return self.mean, self.sd

    def log_density(self, x: Expr) -> Expr:
        return -0.5 * square((x - self.mean) / self.sd) - log(self.sd) - LOG_SQRT_2PI

    def log_cdf(self, x: Expr) -> Expr:
        return log_normal_cdf((x - self.mean) / self.sd)

    def log_ccdf(self, x: Expr) -> Expr:
        return log_normal_cdf((self.mean - x) / self.sd)

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        distance = self.sd * normal_quantile_of_log(log_p)
        return self.mean - distance if upper_tail else self.mean + distance

    def draw(self, random: Random) -> Expr:
        return self.mean + self.sd * random.normal()


@dataclass(frozen=True, eq=False)
class LocationScale(Scalar):
    location: Expr = parameter(REAL)
    scale: Expr = parameter(POSITIVE)

    @property
    def location_and_scale(self) -> tuple[Expr, Expr]:
        return self.location, self.scale

    def standardise(self, x: Expr) -> Expr:
        return (x - self.location) / self.scale

    def log_density(self, x: Expr) -> Expr:
        return self.standard_log_density(self.standardise(x)) - log(self.scale)

    @abstractmethod
    def standard_log_density(self, z: Expr) -> Expr: ...


@dataclass(frozen=True, eq=False)
class StudentT(LocationScale):
    degrees: Expr = parameter(POSITIVE)

    def standard_log_density(self, z: Expr) -> Expr:
        return log_t_density(self.degrees, z)

    def log_cdf(self, x: Expr) -> Expr:
        return log_t_cdf(self.degrees, self.standardise(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return log_t_cdf(self.degrees, -self.standardise(x))

    def draw(self, random: Random) -> Expr:
        half = 0.5 * self.degrees
        return self.location + self.scale * random.normal() * sqrt(half / random.gamma(half))


class Cauchy(LocationScale):
    def standard_log_density(self, z: Expr) -> Expr:
        return -log1p(square(z)) - LOG_PI

    def log_cdf(self, x: Expr) -> Expr:
        return self._log_below(self.standardise(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return self._log_below(-self.standardise(x))

    @staticmethod
    def _log_below(z: Expr) -> Expr:
        central = abs(fixed(z)) < 1
        turn = atan(where(central, z, -1 / z)) / math.pi
        return where(central, log(0.5 + turn), where(fixed(z) < 0, log(turn), log1p(turn)))

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        distance = self.scale / tan(math.pi * exp(log_p))
        return self.location + distance if upper_tail else self.location - distance


@dataclass(frozen=True, eq=False)
class NoncentralT(Scalar):
    """A normal divided by the root of an independent chi-square over its degrees of freedom."""

    mean: Expr = parameter(REAL)
    sd: Expr = parameter(POSITIVE)
    degrees: Expr = parameter(POSITIVE)

    def log_density(self, x: Expr) -> Expr:
        standard = log_noncentral_t_density(self.degrees, self.mean / self.sd, x / self.sd)
        return standard - log(self.sd)

    def log_cdf(self, x: Expr) -> Expr:
        return log_noncentral_t_cdf(self.degrees, self.mean / self.sd, x / self.sd)

    def log_ccdf(self, x: Expr) -> Expr:
        return log_noncentral_t_cdf(self.degrees, -self.mean / self.sd, -x / self.sd)

    def draw(self, random: Random) -> Expr:
        half = 0.5 * self.degrees
        return (self.mean + self.sd * random.normal()) * sqrt(half / random.gamma(half))


@dataclass(frozen=True, eq=False)
class Stable(LocationScale):
    """The strictly stable law in Zolotarev's form B.

    For t > 0 its characteristic function is exp(-t^index exp(-i angle)), where the angle is
    skew min(index, 2 - index) pi / 2.
    """

    index: Expr = parameter(Domain("above 0, and at most 2", lambda x: (x > 0) & (x <= 2)))
    skew: Expr = parameter(Domain("between -1 and 1", lambda x: abs(x) <= 1))

    @property
    def _positivity(self) -> Expr:
        return 0.5 + 0.5 * self.skew * minimum(1, 2 / self.index - 1)

    def standard_log_density(self, z: Expr) -> Expr:
        return log_stable_density(self.index, self._positivity, z)

    def log_cdf(self, x: Expr) -> Expr:
        return log_stable_ccdf(self.index, 1 - self._positivity, -self.standardise(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return log_stable_ccdf(self.index, self._positivity, self.standardise(x))

    def draw(self, random: Random) -> Expr:
        """Chambers, Mallows and Stuck (1976)."""
        angle, exponential = math.pi * (random.uniform() - 0.5), -log(random.uniform())
        turned = self.index * (angle + math.pi * (self._positivity - 0.5))
        spread = (cos(turned - angle) / exponential) ** (1 / self.index - 1)
        return self.location + self.scale * sin(turned) / cos(angle) ** (1 / self.index) * spread


@dataclass(frozen=True, eq=False)
class Logistic(LocationScale):
    def standard_log_density(self, z: Expr) -> Expr:
        return z - 2 * softplus(z)

    def log_cdf(self, x: Expr) -> Expr:
        return -softplus(-self.standardise(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return -softplus(self.standardise(x))

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        z = log_p - log1m_exp(log_p)
        return self.location + self.scale * (-z if upper_tail else z)


@dataclass(frozen=True, eq=False)
class Laplace(LocationScale):
    def standard_log_density(self, z: Expr) -> Expr:
        return -abs(z) - LOG_2

    def log_cdf(self, x: Expr) -> Expr:
        return self._log_below(self.standardise(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return self._log_below(-self.standardise(x))

    @staticmethod
    def _log_below(z: Expr) -> Expr:
        return where(fixed(z) < 0, z - LOG_2, log1p(-0.5 * exp(-z)))

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        z = where(fixed(log_p) < -LOG_2, log_p + LOG_2, -log1m_exp(log_p) - LOG_2)
        return self.location + self.scale * (-z if upper_tail else z)


@dataclass(frozen=True, eq=False)
class Flat(Scalar):
    """The improper density 1."""

    @property
    def normalised(self) -> bool:
        return False

    def log_density(self, x: Expr) -> Expr:
        return real(0)


@dataclass(frozen=True, eq=False)
class LogLikelihood(Scalar):
    """Adds a term to the log density, whatever the value of its node."""

    term: Expr

    @property
    def normalised(self) -> bool:
        return False

    def log_density(self, x: Expr) -> Expr:
        return self.term
