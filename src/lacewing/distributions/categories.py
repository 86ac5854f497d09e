"""Families on the categories 1, ..., K."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import (
    NON_NEGATIVE,
    REAL,
    Domain,
    Requirement,
    Scalar,
    Support,
    parameter,
)
from lacewing.distributions.counts import Discrete
from lacewing.distributions.location_scale import Logistic, Normal
from lacewing.distributions.spaces import as_given, log_shares, log_total, on_simplex
from lacewing.ir.expr import Expr, real
from lacewing.ir.forms import Subscript, every, gather, subscript, total
from lacewing.ir.functions import exp, fixed, floor, log, log1m_exp, minimum, where
from lacewing.ir.random import Random
from lacewing.ir.special import log_normal_cdf
from lacewing.ir.tensor import Tensor


def _clamped_index(vector: Tensor, position: Expr) -> Expr:
    size = vector.axes[0].size
    inside = where(position >= 1, minimum(floor(position), size), 1)  # NaN also gives 1
    return subscript(inside, Subscript(None, size))


def clamped_element(vector: Tensor, position: Expr) -> Expr:
    """The element at a 1-based position, or the nearest one if there is none."""
    return vector[_clamped_index(vector, position)]


def _shared_element(vector: Tensor, position: Expr) -> Expr:
    """The same, but a vector that all the rows share is worked out only once."""
    index, (axis,) = _clamped_index(vector, position), vector.axes
    if index.is_data and vector.body.axes == (axis,) and axis not in index.axes:
        return gather(axis, vector.body, index)
    return vector[index]


def some_weight(weights: Tensor) -> Requirement:
    return Requirement(weights.sum() > 0, "given at least one positive weight")


def increasing(cuts: Tensor, strictly: bool) -> Requirement:
    def in_order(k: Expr) -> Expr:
        rises = cuts[k] < cuts[k + 1] if strictly else cuts[k] <= cuts[k + 1]
        return rises | (k + 1 >= cuts.count)

    return Requirement(every(cuts.axes[0].size - 1, in_order), "given cuts in increasing order")


@dataclass(frozen=True, eq=False)
class Categorical(Discrete):
    """Probabilities in proportion to the weights."""

    weights: Tensor = parameter(NON_NEGATIVE)

    @property
    def support(self) -> Support:
        return Support.of(1, self.weights.count)

    def requirements(self) -> list[Requirement]:
        return [*super().requirements(), some_weight(self.weights)]

    def log_density(self, x: Expr) -> Expr:
        return log(clamped_element(self.weights, x)) - log(self.weights.sum())

    def _weight_up_to(self, x: Expr, upper_tail: bool) -> Expr:
        # A fresh axis, since x may itself vary along that of the weights.
        weights = Tensor.build((self.weights.axes[0].size,), lambda k: self.weights[k])
        category = weights.axes[0].index + 1
        chosen = category > x if upper_tail else category <= x
        return Tensor(weights.axes, where(chosen, weights.body, 0), self.weights.length).sum()

    def log_cdf(self, x: Expr) -> Expr:
        return log(self._weight_up_to(x, upper_tail=False)) - log(self.weights.sum())

    def log_ccdf(self, x: Expr) -> Expr:
        return log(self._weight_up_to(x, upper_tail=True)) - log(self.weights.sum())

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        target = exp(log_p) * self.weights.sum()

        def falls_short(category: Expr) -> Expr:
            weight = self._weight_up_to(category, upper_tail)
            return weight > target if upper_tail else weight < target

        passed = total(self.weights.axes[0].size, lambda k: falls_short(k + 1))
        return minimum(1 + passed, self.weights.count)


class CategoricalOnSimplex(Categorical):
    """The weights are the probabilities themselves."""

    def requirements(self) -> list[Requirement]:
        return as_given(on_simplex(self.weights), "probabilities")

    def log_density(self, x: Expr) -> Expr:
        return _shared_element(self.weights.map(log), x)


@dataclass(frozen=True, eq=False)
class CategoricalLogit(Discrete):
    log_weights: Tensor = parameter(Domain("less than infinity", lambda x: x < np.inf))

    @property
    def support(self) -> Support:
        return Support.of(1, self.log_weights.count)

    def log_density(self, x: Expr) -> Expr:
        return _shared_element(self.log_weights, x) - log_total(self.log_weights)

    def draw(self, random: Random) -> Expr:
        return Categorical(log_shares(self.log_weights).map(exp)).draw(random)


@dataclass(frozen=True, eq=False)
class Ordered(Discrete):
    """Which of the intervals between increasing cuts holds a latent value."""

    location: Expr = parameter(REAL)
    cuts: Tensor = parameter(REAL)

    @property
    @abstractmethod
    def latent(self) -> Scalar: ...

    @property
    def support(self) -> Support:
        return Support.of(1, self.cuts.count + 1)

    def requirements(self) -> list[Requirement]:
        return [*super().requirements(), increasing(self.cuts, strictly=True)]

    def _ends(self, x: Expr) -> tuple[Expr, Expr]:
        """The cuts on either side of a category. The first and last have one that is not real."""
        return clamped_element(self.cuts, x - 1), clamped_element(self.cuts, x)

    def _category_of(self, latent: Expr) -> Expr:
        return 1 + self.cuts.map(lambda cut: cut < latent).sum()

    def log_cdf(self, x: Expr) -> Expr:
        return where(x <= self.cuts.count, self.latent.log_cdf(self._ends(x)[1]), 0)

    def log_ccdf(self, x: Expr) -> Expr:
        return where(x <= self.cuts.count, self.latent.log_ccdf(self._ends(x)[1]), -np.inf)

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        return self._category_of(self.latent.quantile(log_p, upper_tail))

    def draw(self, random: Random) -> Expr:
        return self._category_of(self.latent.draw(random))


@dataclass(frozen=True, eq=False)
class OrderedLogit(Ordered):
    @property
    def latent(self) -> Scalar:
        return Logistic(self.location, real(1))

    def log_density(self, x: Expr) -> Expr:
        # For the logistic, F(u) - F(l) = F(u) (1 - F(l)) (1 - exp(l - u)).
        lower, upper = self._ends(x)
        between = where((x > 1) & (x <= self.cuts.count), log1m_exp(lower - upper), 0)
        return self.log_cdf(x) + where(x > 1, self.latent.log_ccdf(lower), 0) + between


@dataclass(frozen=True, eq=False)
class OrderedProbit(Ordered):
    @property
    def latent(self) -> Scalar:
        return Normal(self.location, real(1))

    def log_density(self, x: Expr) -> Expr:
        lower, upper = (end - self.location for end in self._ends(x))
        first, last = x <= 1, x > self.cuts.count
        mirror = last | (~first & (fixed(lower + upper) > 0))  # into the lower tail, which is exact
        larger = log_normal_cdf(where(mirror, -lower, upper))
        smaller = log_normal_cdf(where(mirror, -upper, lower))
        return larger + where(first | last, 0, log1m_exp(smaller - larger))
