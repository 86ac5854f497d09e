"""Continuous families on the positive numbers, other than those defined by a hazard."""

from dataclasses import dataclass

from lacewing.distributions.base import POSITIVE, REAL, Scalar, Support, parameter
from lacewing.distributions.location_scale import Normal
from lacewing.ir.expr import Expr
from lacewing.ir.functions import exp, guard, lgamma, log, times
from lacewing.ir.random import Random
from lacewing.ir.special import log_gamma_ccdf, log_gamma_cdf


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
