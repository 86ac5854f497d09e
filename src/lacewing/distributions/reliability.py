"""Lifetimes whose hazards rise, fall or do both."""

from dataclasses import dataclass

from lacewing.distributions.base import NON_NEGATIVE, POSITIVE, Requirement, parameter
from lacewing.distributions.lifetimes import Lifetime
from lacewing.distributions.positive import Positive
from lacewing.distributions.tails import log_complement
from lacewing.ir.expr import Expr
from lacewing.ir.functions import (
    exp,
    expm1,
    fixed,
    guard,
    log,
    log1m_exp,
    log1p,
    softplus,
    sqrt,
    square,
    times,
    where,
)


def _log_expm1(x: Expr) -> Expr:
    """The inverse of softplus: the log odds of failure at a cumulative hazard of x."""
    return x + log1m_exp(-x)


@dataclass(frozen=True, eq=False)
class Burr(Lifetime):
    """Type XII. With a power of 1 it is the log-logistic."""

    power: Expr = parameter(POSITIVE)
    shape: Expr = parameter(POSITIVE)
    scale: Expr = parameter(POSITIVE)

    def _log1p_power(self, x: Expr) -> Expr:
        return softplus(self.shape * (log(x) - log(self.scale)))

    def log_hazard(self, x: Expr) -> Expr:
        constant = log(self.power) + log(self.shape) - self.shape * log(self.scale)
        return constant + times(self.shape - 1, log(x)) - self._log1p_power(x)

    def cumulative_hazard(self, x: Expr) -> Expr:
        return self.power * self._log1p_power(x)

    def time_at(self, hazard: Expr) -> Expr:
        return self.scale * exp(_log_expm1(hazard / self.power) / self.shape)


@dataclass(frozen=True, eq=False)
class Gompertz(Lifetime):
    growth: Expr = parameter(POSITIVE)
    initial_hazard: Expr = parameter(POSITIVE)

    def log_hazard(self, x: Expr) -> Expr:
        return log(self.initial_hazard) + self.growth * x

    def cumulative_hazard(self, x: Expr) -> Expr:
        return self.initial_hazard / self.growth * expm1(self.growth * x)

    def time_at(self, hazard: Expr) -> Expr:
        return log1p(hazard * self.growth / self.initial_hazard) / self.growth


@dataclass(frozen=True, eq=False)
class LinearHazard(Lifetime):
    intercept: Expr = parameter(NON_NEGATIVE)
    slope: Expr = parameter(NON_NEGATIVE)

    def requirements(self) -> list[Requirement]:
        some = Requirement(self.intercept + self.slope > 0, "given a positive intercept or slope")
        return [*super().requirements(), some]

    def log_hazard(self, x: Expr) -> Expr:
        return log(self.intercept + self.slope * x)

    def cumulative_hazard(self, x: Expr) -> Expr:
        return self.intercept * x + 0.5 * self.slope * square(x)

    def time_at(self, hazard: Expr) -> Expr:
        final_hazard = sqrt(square(self.intercept) + 2 * self.slope * hazard)
        return 2 * hazard / (self.intercept + final_hazard)


@dataclass(frozen=True, eq=False)
class ExponentialPower(Lifetime):
    shape: Expr = parameter(POSITIVE)
    rate: Expr = parameter(POSITIVE)

    def log_hazard(self, x: Expr) -> Expr:
        constant = log(self.shape) + self.shape * log(self.rate)
        return constant + times(self.shape - 1, log(x)) + (self.rate * x) ** self.shape

    def cumulative_hazard(self, x: Expr) -> Expr:
        return expm1((self.rate * x) ** self.shape)

    def time_at(self, hazard: Expr) -> Expr:
        return log1p(hazard) ** (1 / self.shape) / self.rate


@dataclass(frozen=True, eq=False)
class LogisticExponential(Lifetime):
    shape: Expr = parameter(POSITIVE)
    rate: Expr = parameter(POSITIVE)

    def log_hazard(self, x: Expr) -> Expr:
        growth = self.rate * x + times(self.shape - 1, _log_expm1(self.rate * x))
        return log(self.shape) + log(self.rate) + growth - self.cumulative_hazard(x)

    def cumulative_hazard(self, x: Expr) -> Expr:
        return softplus(self.shape * _log_expm1(self.rate * x))

    def time_at(self, hazard: Expr) -> Expr:
        return softplus(_log_expm1(hazard) / self.shape) / self.rate


@dataclass(frozen=True, eq=False)
class FlexibleWeibull(Lifetime):
    growth: Expr = parameter(POSITIVE)
    delay: Expr = parameter(POSITIVE)

    def log_hazard(self, x: Expr) -> Expr:
        exponent = self.growth * x - self.delay / x
        return guard(x > 0, log(self.growth + self.delay / square(x)) + exponent)

    def cumulative_hazard(self, x: Expr) -> Expr:
        return exp(self.growth * x - self.delay / x)

    def time_at(self, hazard: Expr) -> Expr:
        level = log(hazard)
        far = abs(level) + sqrt(square(level) + 4 * self.growth * self.delay)
        return where(fixed(level) < 0, 2 * self.delay / far, far / (2 * self.growth))


@dataclass(frozen=True, eq=False)
class PowerWeibull(Lifetime):
    shape: Expr = parameter(POSITIVE)
    power: Expr = parameter(POSITIVE)

    def log_hazard(self, x: Expr) -> Expr:
        growth = times(self.shape - 1, log(x)) + (self.power - 1) * softplus(self.shape * log(x))
        return log(self.shape) + log(self.power) + growth

    def cumulative_hazard(self, x: Expr) -> Expr:
        return expm1(self.power * softplus(self.shape * log(x)))

    def time_at(self, hazard: Expr) -> Expr:
        return exp(_log_expm1(log1p(hazard) / self.power) / self.shape)


@dataclass(frozen=True, eq=False)
class ModifiedWeibull(Lifetime):
    rate: Expr = parameter(POSITIVE)
    shape: Expr = parameter(POSITIVE)
    growth: Expr = parameter(NON_NEGATIVE)

    def log_hazard(self, x: Expr) -> Expr:
        rise = self.growth * x
        return log(self.rate) + log(self.shape + rise) + times(self.shape - 1, log(x)) + rise

    def cumulative_hazard(self, x: Expr) -> Expr:
        return self.rate * exp(self.shape * log(x) + self.growth * x)


@dataclass(frozen=True, eq=False)
class Tilted(Lifetime):
    """The odds of survival are the base's times the tilt (Marshall and Olkin 1997)."""

    base: Lifetime
    tilt: Expr = parameter(POSITIVE)

    def log_hazard(self, x: Expr) -> Expr:
        log_survival = self.base.log_ccdf(x)
        return self.base.log_hazard(x) - log(self.tilt * exp(log_survival) - expm1(log_survival))

    def cumulative_hazard(self, x: Expr) -> Expr:
        return softplus(_log_expm1(self.base.cumulative_hazard(x)) - log(self.tilt))

    def time_at(self, hazard: Expr) -> Expr:
        return self.base.time_at(softplus(_log_expm1(hazard) + log(self.tilt)))


@dataclass(frozen=True, eq=False)
class Exponentiated(Positive):
    """The base's distribution function raised to a power."""

    base: Lifetime
    power: Expr = parameter(POSITIVE)

    def log_density(self, x: Expr) -> Expr:
        log_cdf = log1m_exp(self.base.log_ccdf(x))
        return log(self.power) + self.base.log_density(x) + times(self.power - 1, log_cdf)

    def log_cdf(self, x: Expr) -> Expr:
        return self.power * self.base.log_cdf(x)

    def log_ccdf(self, x: Expr) -> Expr:
        beyond = self.base.log_ccdf(x)
        return where(
            fixed(beyond) < -100, log(self.power) + beyond, log_complement(self.log_cdf(x))
        )

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        if not upper_tail:
            return self.base.quantile(log_p / self.power)
        near = log_complement(log_complement(log_p) / self.power)
        beyond = where(fixed(log_p) < -100, log_p - log(self.power), near)
        return self.base.quantile(beyond, upper_tail=True)
