"""Finite mixtures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from lacewing.distributions.base import (
    NON_NEGATIVE,
    POSITIVE,
    REAL,
    Requirement,
    Scalar,
    parameter,
)
from lacewing.distributions.categories import Categorical, clamped_element, some_weight
from lacewing.distributions.location_scale import Normal
from lacewing.ir.expr import Axis, Expr
from lacewing.ir.forms import log_sum_exp
from lacewing.ir.functions import exp, log, maximum, shift_for_exp
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor


@dataclass(frozen=True, eq=False)
class NormalMixture(Scalar):
    means: Tensor = parameter(REAL)
    sds: Tensor = parameter(POSITIVE)
    weights: Tensor = parameter(NON_NEGATIVE)

    def requirements(self) -> list[Requirement]:
        return [*super().requirements(), some_weight(self.weights)]

    def log_density(self, x: Expr) -> Expr:
        axis = Axis(self.weights.size)
        k = axis.index
        terms = log(self.weights[k]) + Normal(self.means[k], self.sds[k]).log_density(x)
        return log_sum_exp(axis, terms) - log(self.weights.sum())

    def _log_mean(self, log_value: Callable[[Normal], Expr]) -> Expr:
        # Written out term by term, because the search for a quantile cannot hold a sum.
        terms = [
            log(self.weights[k]) + log_value(Normal(self.means[k], self.sds[k]))
            for k in range(self.weights.size)
        ]
        shift = shift_for_exp(reduce(maximum, terms))
        return shift + log(sum(exp(term - shift) for term in terms)) - log(self.weights.sum())

    def log_cdf(self, x: Expr) -> Expr:
        return self._log_mean(lambda component: component.log_cdf(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return self._log_mean(lambda component: component.log_ccdf(x))

    def draw(self, random: Random) -> Expr:
        chosen = Categorical(self.weights).draw(random)
        mean, sd = clamped_element(self.means, chosen), clamped_element(self.sds, chosen)
        return Normal(mean, sd).draw(random)
