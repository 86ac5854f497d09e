"""Distributions of shares and counts that add up to a known total."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from lacewing.distributions.base import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    Requirement,
    Vector,
    parameter,
)
from lacewing.distributions.spaces import as_given, on_simplex
from lacewing.distributions.sum_to_zero import SumToZero, part
from lacewing.ir.expr import Axis, Expr, lift
from lacewing.ir.forms import every, log_sum_exp, total
from lacewing.ir.functions import (
    equal,
    exp,
    lgamma,
    log,
    log_rising,
    maximum,
    minimum,
    times,
    where,
)
from lacewing.ir.linalg import cumulative_sum, log_subset_sums
from lacewing.ir.ops import Op, Values
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor

_ROUNDING = 1e-3  # how far shares that were written to a few decimals may miss a total of 1


@dataclass(frozen=True, eq=False)
class Multinomial(Vector):
    """Counts in cells, whose probabilities are proportional to the weights."""

    weights: Tensor = parameter(NON_NEGATIVE)
    trials: Expr = parameter(COUNT)

    @property
    def discrete(self) -> bool:
        return True

    @property
    def shape(self) -> tuple[int, ...]:
        return self.weights.shape

    def requirements(self) -> list[Requirement]:
        possible = (self.weights.sum() > 0) | equal(self.trials, 0)
        return [*super().requirements(), Requirement(possible, "positive in at least one cell")]

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        whole = every(x.size, lambda k: COUNT.contains(x[k]))
        return [
            Requirement(whole, "made of whole numbers, zero or more"),
            Requirement(equal(x.sum(), self.trials), "counts that add up to the number of trials"),
        ]

    def _log_arrangements(self, x: Tensor) -> Expr:
        return lgamma(self.trials + 1) - total(x.size, lambda k: lgamma(x[k] + 1))

    def _log_unnormalised(self, x: Tensor) -> Expr:
        kernel = total(x.size, lambda k: times(x[k], log(self.weights[k])))
        return self._log_arrangements(x) + kernel

    def log_density(self, x: Tensor) -> Expr:
        return self._log_unnormalised(x) - times(self.trials, log(self.weights.sum()))

    def draw(self, random: Random) -> Tensor:
        """Binomials split the trials between halves of the cells, then quarters, and so on.

        Cells that lie in the same part use the same stream, and so agree on its split.
        """
        size, sums = self.weights.size, cumulative_sum(self.weights)

        def before(end: Expr) -> Expr:
            return where(end > 0, sums[minimum(maximum(end, 1), size) - 1], 0.0)

        def in_cell(k: Expr) -> Expr:
            share: Expr = self.trials
            for level in reversed(range((size - 1).bit_length())):
                half = 2**level
                start = Tensor.of(np.arange(size) // (2 * half) * (2 * half))[k]
                left, both = (before(start + width) - before(start) for width in (half, 2 * half))
                chance = where(left < both, maximum(left, 0) / both, 1)
                taken = random.at(start).binomial(chance, share)
                share = where(k < start + half, taken, share - taken)
            return share

        return Tensor.build(self.shape, in_cell)


class MultinomialOnSimplex(Multinomial):
    """The weights are the probabilities themselves."""

    def requirements(self) -> list[Requirement]:
        return super().requirements() + as_given(on_simplex(self.weights), "probabilities")

    def log_density(self, x: Tensor) -> Expr:
        return self._log_unnormalised(x)


@dataclass(frozen=True, eq=False)
class DirichletMultinomial(Multinomial):
    """The probabilities are drawn from a Dirichlet with these weights."""

    weights: Tensor = parameter(POSITIVE)

    def log_density(self, x: Tensor) -> Expr:
        weights, weight = self.weights, self.weights.sum()
        rising = total(x.size, lambda k: log_rising(weights[k], x[k]))
        return self._log_arrangements(x) + rising - log_rising(weight, self.trials)

    def draw(self, random: Random) -> Tensor:
        shares = StrictDirichlet.of(self.weights).draw(random)
        return Multinomial(shares, self.trials).draw(random)


@dataclass(frozen=True, eq=False)
class WeightedSubset(Vector):
    """Indicators of a subset of known size, with probability proportional to the product of its
    weights. This is the likelihood of a conditional logistic regression.
    """

    weights: Tensor = parameter(POSITIVE)
    chosen: Expr = parameter(COUNT)

    @property
    def discrete(self) -> bool:
        return True

    @property
    def shape(self) -> tuple[int, ...]:
        return self.weights.shape

    def requirements(self) -> list[Requirement]:
        fits = Requirement(self.chosen <= self.weights.size, "at most the number of weights")
        return [*super().requirements(), fits]

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        binary = every(x.size, lambda k: equal(x[k], 0) | equal(x[k], 1))
        return [
            Requirement(binary, "0 or 1 throughout"),
            Requirement(equal(x.sum(), self.chosen), "1 in as many places as there are draws"),
        ]

    def log_density(self, x: Tensor) -> Expr:
        logs = self.weights.map(log)
        sums = log_subset_sums(logs)
        normaliser = total(sums.size, lambda k: where(equal(k, self.chosen), sums[k], 0.0))
        return total(x.size, lambda k: times(x[k], logs[k])) - normaliser


@dataclass(frozen=True, eq=False)
class Dirichlet(Vector):
    """Shares that add up to 1. Build it with `of`."""

    moves: Values  # for each cell, False where a constant weight of zero holds it at zero
    weights: Tensor = parameter(NON_NEGATIVE)

    @classmethod
    def of(cls, weights: Tensor) -> Self:
        return cls(~weights.map(_is_always_zero).values(), weights)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.moves.shape

    def _moving(self, x: Tensor) -> Tensor:
        return part(x, np.flatnonzero(self.moves))

    def requirements(self) -> list[Requirement]:
        possible = Requirement(self.weights.sum() > 0, "positive in at least one cell")
        return [*super().requirements(), possible]

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        pinned = every(x.size, lambda k: Tensor.of(self.moves)[k] | equal(x[k], 0))
        return [
            Requirement(every(x.size, lambda k: x[k] >= 0), "zero or more throughout"),
            Requirement(abs(x.sum() - 1) <= _ROUNDING, "shares that add up to 1"),
            Requirement(pinned, "zero wherever its weight is zero"),
        ]

    def log_density(self, x: Tensor) -> Expr:
        weights, shares = self._moving(self.weights), self._moving(x)
        kernel = total(weights.size, lambda k: times(weights[k] - 1, log(shares[k])))
        return kernel + lgamma(weights.sum()) - weights.map(lgamma).sum()

    @property
    def free_size(self) -> int:
        return SumToZero(self.moves).size

    def _log_shares(self, log_sizes: Tensor) -> Tensor:
        moving, cell = self._moving(log_sizes), Axis(self.free_size + 1)
        log_total = log_sum_exp(cell, moving[cell.index])
        moves = Tensor.of(self.moves)
        return Tensor.build(
            self.shape, lambda k: where(moves[k], log_sizes[k] - log_total, -np.inf)
        )

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        """The isometric log-ratio transform (Egozcue and others 2003)."""
        log_shares = self._log_shares(SumToZero(self.moves).expand(free))
        jacobian = self._moving(log_shares).sum() + 0.5 * math.log(self.free_size + 1)
        return log_shares.map(exp), jacobian

    def unconstrain(self, x: Tensor) -> Tensor:
        # A draw with small weights can hold a share that has underflowed.
        return SumToZero(self.moves).coordinates(x.map(lambda share: log(maximum(share, 1e-300))))

    def draw(self, random: Random) -> Tensor:
        def log_gamma_variate(k: Expr) -> Expr:
            # Gamma(a) = Gamma(a + 1) U^(1/a), whose logarithm survives when a is tiny.
            stream, weight = random.at(k), self.weights[k]
            return log(stream.gamma(weight + 1)) + log(stream.uniform()) / weight

        return self._log_shares(Tensor.build(self.shape, log_gamma_variate)).map(exp)


@dataclass(frozen=True, eq=False)
class StrictDirichlet(Dirichlet):
    """No weight may be zero, and the shares may not have been rounded."""

    weights: Tensor = parameter(POSITIVE)

    @classmethod
    def of(cls, weights: Tensor) -> Self:
        return cls(np.full(weights.shape, True), weights)

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return on_simplex(x)


def _is_always_zero(x: Expr) -> Expr:
    """Data: where an expression is zero whatever the unknowns are."""
    if x.is_data:
        return equal(x, 0)
    if x.op is Op.WHERE and x.args[0].is_data:
        condition, if_true, if_false = x.args
        return (condition & _is_always_zero(if_true)) | (~condition & _is_always_zero(if_false))
    if x.op in (Op.TIMES, Op.MULTIPLY):
        return _is_always_zero(x.args[0]) | _is_always_zero(x.args[1])
    return lift(False)
