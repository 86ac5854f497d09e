"""A scalar distribution confined to an interval, by truncation or by censoring."""

from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import Requirement, Scalar, Support
from lacewing.distributions.tails import log_tail
from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import (
    floor,
    log,
    log1m_exp,
    log_add_exp,
    log_sub_exp,
    maximum,
    minimum,
    where,
)
from lacewing.ir.random import Random
from lacewing.ir.special import LOG_2


def _binding(bound: Expr | None, own: Expr | None, is_lower: bool) -> Expr | None:
    """The bound, or None where it is known to exclude nothing that the family's own allows."""
    if bound is None or bound is own:
        return None
    limit = (-np.inf if is_lower else np.inf) if own is None else own
    return None if (bound <= limit if is_lower else bound >= limit).is_constant(True) else bound


def _log_between(family: Scalar, after: Expr | None, up_to: Expr | None) -> Expr:
    """log P(after < X <= up_to), from whichever tail loses less to rounding."""
    if after is None:
        return real(0) if up_to is None else log_tail(family, up_to)
    beyond_start = log_tail(family, after, upper_tail=True)
    if up_to is None:
        return beyond_start
    in_upper_tail = beyond_start < -LOG_2
    larger = where(in_upper_tail, beyond_start, log_tail(family, up_to))
    smaller = where(
        in_upper_tail, log_tail(family, up_to, upper_tail=True), log_tail(family, after)
    )
    return log_sub_exp(larger, smaller)


@dataclass(frozen=True, eq=False)
class Bounded(Scalar):
    """The bounds are inclusive, and may be infinite in some rows."""

    base: Scalar
    lower: Expr | None
    upper: Expr | None

    @property
    def discrete(self) -> bool:
        return self.base.discrete

    @property
    def _bounds(self) -> tuple[Expr | None, Expr | None]:
        lower, upper, own = self.lower, self.upper, self.base.support
        if self.discrete:
            lower = None if lower is None else -floor(-lower)
            upper = None if upper is None else floor(upper)
        return _binding(lower, own.lower, is_lower=True), _binding(upper, own.upper, is_lower=False)

    @property
    def _half_open(self) -> tuple[Expr | None, Expr | None]:
        """The same interval with its lower end left out, as a CDF needs it."""
        lower, upper = self._bounds
        return (lower - 1 if self.discrete and lower is not None else lower), upper

    @property
    def support(self) -> Support:
        (lower, upper), own = self._bounds, self.base.support
        if own.lower is not None:
            lower = own.lower if lower is None else maximum(lower, own.lower)
        if own.upper is not None:
            upper = own.upper if upper is None else minimum(upper, own.upper)
        return Support.of(lower, upper)

    def requirements(self) -> list[Requirement]:
        found, support = super().requirements(), self.support
        lower, upper = support.lower, support.upper
        if lower is not None and upper is not None:
            room = lower <= upper if self.discrete else lower < upper
            found.append(Requirement(room, "given bounds that leave it some values"))
        return found

    def log_mass(self) -> Expr:
        """The log of the probability that the base gives to the interval."""
        return _log_between(self.base, *self._half_open)

    def log_cdf(self, x: Expr) -> Expr:
        return _log_between(self.base, self._half_open[0], x) - self.log_mass()

    def log_ccdf(self, x: Expr) -> Expr:
        return _log_between(self.base, x, self._half_open[1]) - self.log_mass()

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        shares = log_p, log1m_exp(log_p)
        return self._dividing(*(shares[::-1] if upper_tail else shares))

    def draw(self, random: Random) -> Expr:
        share = random.uniform()
        return self._dividing(log(share), log(1 - share))

    def _dividing(self, log_share_below: Expr, log_share_above: Expr) -> Expr:
        """The point with these shares of the mass on each side, found in the base's nearer tail."""
        base, (after, up_to), mass = self.base, self._half_open, self.log_mass()
        below, above = log_share_below + mass, log_share_above + mass
        if after is not None:
            below = log_add_exp(below, log_tail(base, after))
        if up_to is not None:
            above = log_add_exp(above, log_tail(base, up_to, upper_tail=True))
        if after is None:
            x = base.quantile(below)
        elif up_to is None:
            x = base.quantile(above, upper_tail=True)
        else:
            x = where(below < above, base.quantile(below), base.quantile(above, upper_tail=True))
        # Rounding may have carried it just outside.
        lower, upper = self._bounds
        x = x if lower is None else maximum(x, lower)
        return x if upper is None else minimum(x, upper)


@dataclass(frozen=True, eq=False)
class Truncated(Bounded):
    """The base, given that it lies in the interval. An improper base is only confined."""

    @property
    def normalised(self) -> bool:
        return self.base.normalised

    def log_density(self, x: Expr) -> Expr:
        density = self.base.log_density(x)
        return density - self.log_mass() if self.normalised else density


@dataclass(frozen=True, eq=False)
class Censored(Bounded):
    """A value known only to lie in the interval, so that its parents gain the interval's mass.

    Its CDF, quantiles and draws are those of the value given that knowledge.
    """

    @property
    def normalised(self) -> bool:
        return False

    def log_density(self, x: Expr) -> Expr:
        return self.base.log_density(x)
