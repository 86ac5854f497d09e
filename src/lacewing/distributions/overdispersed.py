"""Counts whose rate or probability is itself random."""

from dataclasses import dataclass

from lacewing.distributions.base import POSITIVE, Support, parameter
from lacewing.distributions.counts import Discrete, Geometric
from lacewing.distributions.intervals import Beta
from lacewing.distributions.tails import log_complement
from lacewing.ir.expr import Expr
from lacewing.ir.functions import fixed, lgamma, log, log_beta, log_rising, softplus
from lacewing.ir.random import Random
from lacewing.ir.special import log_beta_binomial_sum, log_beta_cdf


def _log_multisets(kinds: Expr, size: Expr) -> Expr:
    return log_rising(kinds, size) - lgamma(size + 1)


@dataclass(frozen=True, eq=False)
class NegativeBinomialByMean(Discrete):
    """With variance mean + mean^2 / shape."""

    mean: Expr = parameter(POSITIVE)
    shape: Expr = parameter(POSITIVE)

    @property
    def _log_odds(self) -> Expr:
        return log(self.mean) - log(self.shape)

    def log_density(self, x: Expr) -> Expr:
        kernel = x * self._log_odds - (x + self.shape) * softplus(self._log_odds)
        return _log_multisets(self.shape, x) + kernel

    def log_cdf(self, x: Expr) -> Expr:
        return log_beta_cdf(self.shape, x + 1, -self._log_odds)

    def log_ccdf(self, x: Expr) -> Expr:
        return log_beta_cdf(x + 1, self.shape, self._log_odds)

    def draw(self, random: Random) -> Expr:
        return random.poisson(random.gamma(self.shape) * self.mean / self.shape)


@dataclass(frozen=True, eq=False)
class BetaNegativeBinomial(Discrete):
    """The failures before `wanted` successes, where the chance of a success is a beta."""

    wanted: Expr = parameter(POSITIVE)
    successes: Expr = parameter(POSITIVE)
    failures: Expr = parameter(POSITIVE)

    def log_density(self, x: Expr) -> Expr:
        r, a, b = self.wanted, self.successes, self.failures
        return _log_multisets(r, x) + log_rising(a, r) + log_rising(b, x) - log_rising(a + b, r + x)

    def log_cdf(self, x: Expr) -> Expr:
        def at_most(r: Expr, a: Expr, b: Expr) -> Expr:
            """That r + x trials hold at most x failures. This has no derivative by r."""
            return log_beta_binomial_sum(b, a, fixed(r) + x, 0, x) - log_beta(a, b)

        # The family is symmetric in r and b, which supplies the missing derivative.
        r, a, b = self.wanted, self.successes, self.failures
        swapped = at_most(fixed(b), fixed(a), r)
        return at_most(r, a, b) + (swapped - fixed(swapped))

    def draw(self, random: Random) -> Expr:
        chance = Beta(self.successes, self.failures).draw(random)
        return random.poisson(random.gamma(self.wanted) * (1 - chance) / chance)


@dataclass(frozen=True, eq=False)
class YuleSimon(Discrete):
    shape: Expr = parameter(POSITIVE)

    @property
    def support(self) -> Support:
        return Support.of(1)

    def log_density(self, x: Expr) -> Expr:
        return log(self.shape) + log_beta(x, self.shape + 1)

    def log_cdf(self, x: Expr) -> Expr:
        return log_complement(self.log_ccdf(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return log(x) + log_beta(x, self.shape + 1)

    def draw(self, random: Random) -> Expr:
        return Geometric(random.uniform() ** (1 / self.shape)).draw(random)
