"""Continuous families on a finite interval."""

from dataclasses import dataclass

from lacewing.distributions.base import POSITIVE, REAL, Requirement, Scalar, Support, parameter
from lacewing.ir.expr import Expr
from lacewing.ir.functions import (
    exp,
    expm1,
    log,
    log1m,
    log_beta,
    logistic,
    logit,
    sqrt,
    square,
    times,
    where,
)
from lacewing.ir.random import Random
from lacewing.ir.special import log_beta_cdf


@dataclass(frozen=True, eq=False)
class Uniform(Scalar):
    lower: Expr = parameter(REAL)
    upper: Expr = parameter(REAL)

    @property
    def support(self) -> Support:
        return Support(self.lower, self.upper)

    def requirements(self) -> list[Requirement]:
        ordered = Requirement(self.lower < self.upper, "given a lower limit below its upper limit")
        return [*super().requirements(), ordered]

    def log_density(self, x: Expr) -> Expr:
        return -log(self.upper - self.lower)

    def log_cdf(self, x: Expr) -> Expr:
        return log(x - self.lower) - log(self.upper - self.lower)

    def log_ccdf(self, x: Expr) -> Expr:
        return log(self.upper - x) - log(self.upper - self.lower)

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        distance = exp(log_p) * (self.upper - self.lower)
        return self.upper - distance if upper_tail else self.lower + distance

    def draw(self, random: Random) -> Expr:
        return self.lower + (self.upper - self.lower) * random.uniform()


@dataclass(frozen=True, eq=False)
class Beta(Scalar):
    successes: Expr = parameter(POSITIVE)
    failures: Expr = parameter(POSITIVE)

    @property
    def support(self) -> Support:
        return Support.of(0, 1)

    def log_density(self, x: Expr) -> Expr:
        a, b = self.successes, self.failures
        return times(a - 1, log(x)) + times(b - 1, log1m(x)) - log_beta(a, b)

    def log_cdf(self, x: Expr) -> Expr:
        return log_beta_cdf(self.successes, self.failures, logit(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return log_beta_cdf(self.failures, self.successes, -logit(x))

    def draw(self, random: Random) -> Expr:
        def log_gamma_variate(shape: Expr) -> Expr:
            # Drawn directly, the variates of two small shapes could both underflow.
            return log(random.gamma(shape + 1)) + log(random.uniform()) / shape

        return logistic(log_gamma_variate(self.successes) - log_gamma_variate(self.failures))


@dataclass(frozen=True, eq=False)
class Trapezoid(Scalar):
    """A density that rises, stays level and falls. Any of the three may have no width."""

    lower: Expr = parameter(REAL)
    plateau_start: Expr = parameter(REAL)
    plateau_end: Expr = parameter(REAL)
    upper: Expr = parameter(REAL)

    @property
    def support(self) -> Support:
        return Support(self.lower, self.upper)

    @property
    def _area(self) -> Expr:
        """At a height of 1."""
        return 0.5 * (self.upper + self.plateau_end - self.plateau_start - self.lower)

    @property
    def _mirrored(self) -> "Trapezoid":
        return Trapezoid(-self.upper, -self.plateau_end, -self.plateau_start, -self.lower)

    def requirements(self) -> list[Requirement]:
        a, b, c, d = self.lower, self.plateau_start, self.plateau_end, self.upper
        ordered = (a <= b) & (b <= c) & (c <= d) & (a < d)
        return [*super().requirements(), Requirement(ordered, "given corners in increasing order")]

    def log_density(self, x: Expr) -> Expr:
        a, b, c, d = self.lower, self.plateau_start, self.plateau_end, self.upper
        height = where(x < b, (x - a) / (b - a), where(x > c, (d - x) / (d - c), 1))
        return log(height) - log(self._area)

    def log_cdf(self, x: Expr) -> Expr:
        a, b, c, d = self.lower, self.plateau_start, self.plateau_end, self.upper
        rising = 0.5 * square(x - a) / (b - a)
        level = x - 0.5 * (a + b) - where(x > c, 0.5 * square(x - c) / (d - c), 0)
        return log(where(x < b, rising, level)) - log(self._area)

    def log_ccdf(self, x: Expr) -> Expr:
        return self._mirrored.log_cdf(-x)

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        if upper_tail:
            return -self._mirrored.quantile(log_p)
        a, b, c, d = self.lower, self.plateau_start, self.plateau_end, self.upper
        below, above = self._area * exp(log_p), -self._area * expm1(log_p)
        level = below + 0.5 * (a + b)
        falling = where(level > c, d - sqrt(2 * above * (d - c)), level)
        return where(level < b, a + sqrt(2 * below * (b - a)), falling)
