"""The limiting laws of maxima, minima and exceedances."""

from dataclasses import dataclass

from lacewing.distributions.base import POSITIVE, REAL, Scalar, Support, parameter
from lacewing.distributions.location_scale import LocationScale
from lacewing.distributions.positive import Positive
from lacewing.distributions.tails import log_complement
from lacewing.ir.expr import Expr
from lacewing.ir.functions import exp, expm1, fixed, guard, log, log1p, maximum, where


def _log_gumbel_ccdf(z: Expr) -> Expr:
    return where(fixed(z) > 40, -z, log_complement(-exp(-z)))


def _gumbel_quantile(log_p: Expr, upper_tail: bool) -> Expr:
    if upper_tail:
        return where(fixed(log_p) < -40, -log_p, -log(-log_complement(log_p)))
    return -log(-log_p)


@dataclass(frozen=True, eq=False)
class Gumbel(LocationScale):
    def standard_log_density(self, z: Expr) -> Expr:
        return -z - exp(-z)

    def log_cdf(self, x: Expr) -> Expr:
        return -exp(-self.standardise(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return _log_gumbel_ccdf(self.standardise(x))

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        return self.location + self.scale * _gumbel_quantile(log_p, upper_tail)


@dataclass(frozen=True, eq=False)
class LogWeibull(LocationScale):
    """The mirror image of the Gumbel."""

    def standard_log_density(self, z: Expr) -> Expr:
        return z - exp(z)

    def log_cdf(self, x: Expr) -> Expr:
        return _log_gumbel_ccdf(-self.standardise(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return -exp(self.standardise(x))

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        return self.location - self.scale * _gumbel_quantile(log_p, not upper_tail)


@dataclass(frozen=True, eq=False)
class Frechet(Positive):
    shape: Expr = parameter(POSITIVE)
    scale: Expr = parameter(POSITIVE)

    def _reduced(self, x: Expr) -> Expr:
        return self.shape * (log(x) - log(self.scale))

    def log_density(self, x: Expr) -> Expr:
        z = self._reduced(x)
        return guard(x > 0, log(self.shape) - log(x) - z - exp(-z))

    def log_cdf(self, x: Expr) -> Expr:
        return -exp(-self._reduced(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return _log_gumbel_ccdf(self._reduced(x))

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        return self.scale * exp(_gumbel_quantile(log_p, upper_tail) / self.shape)


@dataclass(frozen=True, eq=False)
class Generalised(Scalar):
    """A law of log(1 + shape z) / shape, where z = (x - location) / scale.

    The sign of the shape says which end is bounded. Where that is not known beforehand, the
    support leaves the end open and the methods are right beyond it.
    """

    location: Expr = parameter(REAL)
    scale: Expr = parameter(POSITIVE)
    shape: Expr = parameter(REAL)

    def _end(self, exists: Expr) -> Expr | None:
        return self.location - self.scale / self.shape if exists.is_constant(True) else None

    def _inside(self, x: Expr) -> Expr:
        return self.shape * ((x - self.location) / self.scale) > -1

    def _reduced(self, x: Expr) -> Expr:
        z = (x - self.location) / self.scale
        u = self.shape * z
        series = z * (1 - u * (1 / 2 - u * (1 / 3 - u / 4)))
        return where(abs(fixed(u)) < 1e-4, series, log1p(maximum(u, -1)) / self.shape)

    def _restored(self, reduced: Expr) -> Expr:
        u = self.shape * reduced
        z = where(abs(fixed(u)) < 1e-8, reduced * (1 + u / 2), expm1(u) / self.shape)
        return self.location + self.scale * z


@dataclass(frozen=True, eq=False)
class GeneralisedExtremeValue(Generalised):
    @property
    def support(self) -> Support:
        return Support(self._end(self.shape > 0), self._end(self.shape < 0))

    def log_density(self, x: Expr) -> Expr:
        z = self._reduced(x)
        return guard(self._inside(x), -log(self.scale) - (1 + self.shape) * z - exp(-z))

    def log_cdf(self, x: Expr) -> Expr:
        return -exp(-self._reduced(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return _log_gumbel_ccdf(self._reduced(x))

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        return self._restored(_gumbel_quantile(log_p, upper_tail))


@dataclass(frozen=True, eq=False)
class GeneralisedPareto(Generalised):
    @property
    def support(self) -> Support:
        return Support(self.location, self._end(self.shape < 0))

    def log_density(self, x: Expr) -> Expr:
        return guard(self._inside(x), -log(self.scale) - (1 + self.shape) * self._reduced(x))

    def log_cdf(self, x: Expr) -> Expr:
        return log_complement(self.log_ccdf(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return -self._reduced(x)

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        return self._restored(-(log_p if upper_tail else log_complement(log_p)))
