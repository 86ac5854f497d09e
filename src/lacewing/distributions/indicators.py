"""Observations that are functions of a value, and so only say where that value lies."""

from dataclasses import dataclass

from lacewing.distributions.base import Requirement, Scalar, Support
from lacewing.distributions.categories import increasing
from lacewing.distributions.counts import Discrete
from lacewing.ir.expr import Expr
from lacewing.ir.functions import equal, floor, guard
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor


@dataclass(frozen=True, eq=False)
class Interval(Discrete):
    """The number of cuts below the value. A tie goes to the lower class."""

    value: Expr
    cuts: Tensor

    @property
    def support(self) -> Support:
        return Support.of(0, self.cuts.count)

    @property
    def result(self) -> Expr:
        return self.cuts.map(lambda cut: cut < self.value).sum()

    def requirements(self) -> list[Requirement]:
        return [increasing(self.cuts, strictly=False)]

    def log_density(self, x: Expr) -> Expr:
        return guard(equal(x, self.result), 0)

    def draw(self, random: Random) -> Expr:
        return self.result


@dataclass(frozen=True, eq=False)
class Rounded(Scalar):
    """The value to a number of decimal places. It is not `discrete`, which means whole."""

    value: Expr
    digits: Expr

    @property
    def result(self) -> Expr:
        return floor(self.value * 10**self.digits + 0.5) / 10**self.digits

    def log_density(self, x: Expr) -> Expr:
        # A decimal half has no exact binary form, so it may have been rounded either way.
        return guard(abs(x - self.value) * 10**self.digits <= 0.5 + 1e-9, 0)

    def draw(self, random: Random) -> Expr:
        return self.result
