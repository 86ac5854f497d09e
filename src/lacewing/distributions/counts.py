"""Families of counts. BUGS allows fractional counts as data, so no density tests for whole ones."""

from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    REAL,
    Domain,
    Requirement,
    Scalar,
    Support,
    parameter,
)
from lacewing.distributions.intervals import Beta
from lacewing.distributions.tails import log_complement
from lacewing.ir.expr import Expr, Operand, real
from lacewing.ir.functions import (
    fixed,
    floor,
    lgamma,
    log,
    log1m,
    log_beta,
    log_choose,
    log_rising,
    logit,
    maximum,
    minimum,
    times,
    where,
)
from lacewing.ir.random import Random
from lacewing.ir.special import (
    log_beta_binomial_sum,
    log_beta_cdf,
    log_gamma_ccdf,
    log_gamma_cdf,
    log_hypergeometric_sum,
    log_zeta,
)

_POSSIBLE = Domain("above 0, and at most 1", lambda x: (x > 0) & (x <= 1))


@dataclass(frozen=True, eq=False)
class Discrete(Scalar):
    @property
    def discrete(self) -> bool:
        return True

    @property
    def support(self) -> Support:
        return Support.of(0)


@dataclass(frozen=True, eq=False)
class Bernoulli(Discrete):
    probability: Expr = parameter(PROBABILITY)

    @property
    def support(self) -> Support:
        return Support.of(0, 1)

    def log_density(self, x: Expr) -> Expr:
        return times(x, log(self.probability)) + times(1 - x, log1m(self.probability))

    def log_cdf(self, x: Expr) -> Expr:
        return where(x < 1, log1m(self.probability), 0)

    def log_ccdf(self, x: Expr) -> Expr:
        return where(x < 1, log(self.probability), -np.inf)

    def draw(self, random: Random) -> Expr:
        return real(random.uniform() < self.probability)


@dataclass(frozen=True, eq=False)
class Binomial(Discrete):
    trials: Expr = parameter(NON_NEGATIVE)
    probability: Expr = parameter(PROBABILITY)

    @property
    def support(self) -> Support:
        return Support.of(0, self.trials)

    def log_density(self, x: Expr) -> Expr:
        n, p = self.trials, self.probability
        return log_choose(n, x) + times(x, log(p)) + times(n - x, log1m(p))

    def log_cdf(self, x: Expr) -> Expr:
        inside = log_beta_cdf(self.trials - x, x + 1, -logit(self.probability))
        return where(x < self.trials, inside, 0)

    def log_ccdf(self, x: Expr) -> Expr:
        inside = log_beta_cdf(x + 1, self.trials - x, logit(self.probability))
        return where(x < self.trials, inside, -np.inf)

    def draw(self, random: Random) -> Expr:
        return random.binomial(self.probability, self.trials)


@dataclass(frozen=True, eq=False)
class Poisson(Discrete):
    rate: Expr = parameter(NON_NEGATIVE)

    def log_density(self, x: Expr) -> Expr:
        return times(x, log(self.rate)) - self.rate - lgamma(x + 1)

    def log_cdf(self, x: Expr) -> Expr:
        return -self.rate if x.is_constant(0) else log_gamma_ccdf(x + 1, self.rate)

    def log_ccdf(self, x: Expr) -> Expr:
        if x.is_constant(0):  # as in a zero-truncated Poisson
            return log_complement(-self.rate)
        return log_gamma_cdf(x + 1, self.rate)

    def draw(self, random: Random) -> Expr:
        return random.poisson(self.rate)


@dataclass(frozen=True, eq=False)
class NegativeBinomial(Discrete):
    """The failures before a number of successes, which need not be whole."""

    successes: Expr = parameter(NON_NEGATIVE)
    probability: Expr = parameter(_POSSIBLE)

    def log_density(self, x: Expr) -> Expr:
        r, p = self.successes, self.probability
        rising = where(x > 0, log_rising(r, x), 0)  # finite when both are zero
        return rising - lgamma(x + 1) + r * log(p) + times(x, log1m(p))

    def log_cdf(self, x: Expr) -> Expr:
        inside = log_beta_cdf(self.successes, x + 1, logit(self.probability))
        return where(fixed(self.successes) > 0, inside, 0)

    def log_ccdf(self, x: Expr) -> Expr:
        inside = log_beta_cdf(x + 1, self.successes, -logit(self.probability))
        return where(fixed(self.successes) > 0, inside, -np.inf)

    def draw(self, random: Random) -> Expr:
        odds = (1 - self.probability) / self.probability
        return random.poisson(random.gamma(self.successes) * odds)


@dataclass(frozen=True, eq=False)
class Geometric(Discrete):
    """The trial of the first success, where the trials are numbered from `first`."""

    probability: Expr = parameter(_POSSIBLE)
    first: int = 1

    @property
    def support(self) -> Support:
        return Support.of(self.first)

    def log_density(self, x: Expr) -> Expr:
        return log(self.probability) + times(x - self.first, log1m(self.probability))

    def log_cdf(self, x: Expr) -> Expr:
        return log_complement(self.log_ccdf(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return (x + (1 - self.first)) * log1m(self.probability)

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        beyond = log_p if upper_tail else log_complement(log_p)
        trials = -floor(-beyond / log1m(self.probability))
        return maximum(trials, 1) + (self.first - 1)


@dataclass(frozen=True, eq=False)
class BetaBinomial(Discrete):
    trials: Expr = parameter(NON_NEGATIVE)
    successes: Expr = parameter(POSITIVE)
    failures: Expr = parameter(POSITIVE)

    @property
    def support(self) -> Support:
        return Support.of(0, self.trials)

    def log_density(self, x: Expr) -> Expr:
        n, a, b = self.trials, self.successes, self.failures
        return log_choose(n, x) + log_rising(a, x) + log_rising(b, n - x) - log_rising(a + b, n)

    def _log_between(self, lowest: Operand, highest: Operand) -> Expr:
        a, b = self.successes, self.failures
        return log_beta_binomial_sum(a, b, self.trials, lowest, highest) - log_beta(a, b)

    def log_cdf(self, x: Expr) -> Expr:
        return self._log_between(0, minimum(x, self.trials))

    def log_ccdf(self, x: Expr) -> Expr:
        return self._log_between(x + 1, self.trials)

    def draw(self, random: Random) -> Expr:
        return random.binomial(Beta(self.successes, self.failures).draw(random), self.trials)


@dataclass(frozen=True, eq=False)
class Hypergeometric(Discrete):
    """Fisher's noncentral form: one binomial count, given its sum with another."""

    marked: Expr = parameter(COUNT)
    unmarked: Expr = parameter(COUNT)
    drawn: Expr = parameter(COUNT)
    odds_ratio: Expr = parameter(POSITIVE)

    @property
    def _ends(self) -> tuple[Expr, Expr]:
        return maximum(self.drawn - self.unmarked, 0), minimum(self.marked, self.drawn)

    @property
    def support(self) -> Support:
        return Support.of(*self._ends)

    def requirements(self) -> list[Requirement]:
        enough = self.drawn <= self.marked + self.unmarked
        return [*super().requirements(), Requirement(enough, "given no more draws than items")]

    def _log_sum(self, lowest: Expr, highest: Expr) -> Expr:
        margins = self.marked, self.unmarked, self.drawn
        return log_hypergeometric_sum(log(self.odds_ratio), *margins, lowest, highest)

    @property
    def _log_total(self) -> Expr:
        if self.odds_ratio.is_constant(1):
            return log_choose(self.marked + self.unmarked, self.drawn)
        return self._log_sum(*self._ends)

    def log_density(self, x: Expr) -> Expr:
        ways = log_choose(self.marked, x) + log_choose(self.unmarked, self.drawn - x)
        return ways + x * log(self.odds_ratio) - self._log_total

    def log_cdf(self, x: Expr) -> Expr:
        return self._log_sum(self._ends[0], minimum(x, self._ends[1])) - self._log_total

    def log_ccdf(self, x: Expr) -> Expr:
        return self._log_sum(maximum(x + 1, self._ends[0]), self._ends[1]) - self._log_total


@dataclass(frozen=True, eq=False)
class Zipf(Discrete):
    exponent: Expr = parameter(Domain("more than 1, and finite", lambda x: (x > 1) & (x < np.inf)))

    @property
    def support(self) -> Support:
        return Support.of(1)

    def log_density(self, x: Expr) -> Expr:
        return -self.exponent * log(x) - log_zeta(self.exponent, 1)

    def log_cdf(self, x: Expr) -> Expr:
        return log_complement(self.log_ccdf(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return log_zeta(self.exponent, x + 1) - log_zeta(self.exponent, 1)


@dataclass(frozen=True, eq=False)
class DiscreteUniform(Discrete):
    lower: Expr = parameter(REAL)
    upper: Expr = parameter(REAL)

    @property
    def support(self) -> Support:
        return Support(self.lower, self.upper)

    def requirements(self) -> list[Requirement]:
        ordered = Requirement(self.lower <= self.upper, "given limits that leave it some values")
        return [*super().requirements(), ordered]

    def log_density(self, x: Expr) -> Expr:
        return -log(self.upper - self.lower + 1)

    def log_cdf(self, x: Expr) -> Expr:
        return log(x - self.lower + 1) + self.log_density(x)

    def log_ccdf(self, x: Expr) -> Expr:
        return log(self.upper - x) + self.log_density(x)

    def draw(self, random: Random) -> Expr:
        return self.lower + floor((self.upper - self.lower + 1) * random.uniform())
