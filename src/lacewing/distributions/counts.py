"""Families of counts. BUGS allows fractional counts as data, so no density tests for whole ones."""

from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import NON_NEGATIVE, PROBABILITY, Scalar, Support, parameter
from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import lgamma, log, log1m, log_choose, logit, times, where
from lacewing.ir.random import Random
from lacewing.ir.special import log_beta_cdf, log_gamma_ccdf, log_gamma_cdf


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
        return log_gamma_ccdf(x + 1, self.rate)

    def log_ccdf(self, x: Expr) -> Expr:
        return log_gamma_cdf(x + 1, self.rate)

    def draw(self, random: Random) -> Expr:
        return random.poisson(self.rate)
