"""Families on the categories 1, ..., K."""

from dataclasses import dataclass

from lacewing.distributions.base import NON_NEGATIVE, Requirement, Support, parameter
from lacewing.distributions.counts import Discrete
from lacewing.ir.expr import Expr
from lacewing.ir.forms import Subscript, subscript
from lacewing.ir.functions import exp, floor, log, minimum, where
from lacewing.ir.tensor import Tensor


def clamped_element(vector: Tensor, position: Expr) -> Expr:
    """The element at a 1-based position, or the nearest one if there is none."""
    size = vector.axes[0].size
    inside = where(position >= 1, minimum(floor(position), size), 1)  # NaN also gives 1
    return vector[subscript(inside, Subscript(None, size))]


def numbered(vector: Tensor) -> Tensor:
    """The 1-based position of each element."""
    return Tensor(vector.axes, vector.axes[0].index + 1, vector.length)


@dataclass(frozen=True, eq=False)
class Categorical(Discrete):
    """Probabilities in proportion to the weights."""

    weights: Tensor = parameter(NON_NEGATIVE)

    @property
    def support(self) -> Support:
        return Support.of(1, self.weights.count)

    def requirements(self) -> list[Requirement]:
        some = Requirement(self.weights.sum() > 0, "given at least one positive weight")
        return [*super().requirements(), some]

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

        return minimum(1 + numbered(self.weights).map(falls_short).sum(), self.weights.count)
