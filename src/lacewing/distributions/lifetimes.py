"""Families that are defined by a cumulative hazard."""

from abc import abstractmethod
from dataclasses import dataclass

from lacewing.distributions.base import POSITIVE, REAL, Scalar, Support, parameter
from lacewing.distributions.tails import log_complement
from lacewing.ir.expr import Expr
from lacewing.ir.functions import exp, expm1, log, log1p, times


@dataclass(frozen=True, eq=False)
class Lifetime(Scalar):
    """P(X > x) = exp(-H(x)), where H is the cumulative hazard."""

    @property
    def support(self) -> Support:
        return Support.of(0)

    @abstractmethod
    def log_hazard(self, x: Expr) -> Expr: ...

    @abstractmethod
    def cumulative_hazard(self, x: Expr) -> Expr: ...

    def time_at(self, hazard: Expr) -> Expr:
        """When the cumulative hazard reaches a level. By default it is found by bisection."""
        return Scalar.quantile(self, -hazard, upper_tail=True)

    def log_density(self, x: Expr) -> Expr:
        return self.log_hazard(x) - self.cumulative_hazard(x)

    def log_cdf(self, x: Expr) -> Expr:
        return log_complement(self.log_ccdf(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return -self.cumulative_hazard(x)

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        return self.time_at(-(log_p if upper_tail else log_complement(log_p)))


@dataclass(frozen=True, eq=False)
class Exponential(Lifetime):
    rate: Expr = parameter(POSITIVE)

    def log_hazard(self, x: Expr) -> Expr:
        return log(self.rate)

    def cumulative_hazard(self, x: Expr) -> Expr:
        return self.rate * x

    def time_at(self, hazard: Expr) -> Expr:
        return hazard / self.rate


@dataclass(frozen=True, eq=False)
class Weibull(Lifetime):
    """The rate is outside the power, so that a proportional hazards model stays log-linear."""

    shape: Expr = parameter(POSITIVE)
    rate: Expr = parameter(POSITIVE)

    def log_hazard(self, x: Expr) -> Expr:
        return log(self.shape) + log(self.rate) + times(self.shape - 1, log(x))

    def cumulative_hazard(self, x: Expr) -> Expr:
        return self.rate * x**self.shape

    def time_at(self, hazard: Expr) -> Expr:
        return (hazard / self.rate) ** (1 / self.shape)


@dataclass(frozen=True, eq=False)
class WeibullByScale(Lifetime):
    """The scale is inside the power, where a large shape cannot make it overflow."""

    shape: Expr = parameter(POSITIVE)
    scale: Expr = parameter(POSITIVE)

    def log_hazard(self, x: Expr) -> Expr:
        return log(self.shape) - self.shape * log(self.scale) + times(self.shape - 1, log(x))

    def cumulative_hazard(self, x: Expr) -> Expr:
        return (x / self.scale) ** self.shape

    def time_at(self, hazard: Expr) -> Expr:
        return self.scale * hazard ** (1 / self.shape)


@dataclass(frozen=True, eq=False)
class Lomax(Lifetime):
    """Pareto's second kind."""

    location: Expr = parameter(REAL)
    scale: Expr = parameter(POSITIVE)
    shape: Expr = parameter(POSITIVE)

    @property
    def support(self) -> Support:
        return Support.of(self.location)

    def _log_stretch(self, x: Expr) -> Expr:
        return log1p((x - self.location) / self.scale)

    def log_hazard(self, x: Expr) -> Expr:
        return log(self.shape) - log(self.scale) - self._log_stretch(x)

    def cumulative_hazard(self, x: Expr) -> Expr:
        return self.shape * self._log_stretch(x)

    def time_at(self, hazard: Expr) -> Expr:
        return self.location + self.scale * expm1(hazard / self.shape)


@dataclass(frozen=True, eq=False)
class Pareto(Lifetime):
    shape: Expr = parameter(POSITIVE)
    minimum: Expr = parameter(POSITIVE)

    @property
    def support(self) -> Support:
        return Support.of(self.minimum)

    def log_hazard(self, x: Expr) -> Expr:
        return log(self.shape) - log(x)

    def cumulative_hazard(self, x: Expr) -> Expr:
        return self.shape * (log(x) - log(self.minimum))

    def time_at(self, hazard: Expr) -> Expr:
        return self.minimum * exp(hazard / self.shape)
