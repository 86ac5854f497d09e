"""A family moved along the line."""

from dataclasses import dataclass

from lacewing.distributions.base import POSITIVE, REAL, Scalar, Support, parameter
from lacewing.ir.expr import Expr
from lacewing.ir.functions import log
from lacewing.ir.random import Random


@dataclass(frozen=True, eq=False)
class Shifted(Scalar):
    """location + scale * base, for a continuous base."""

    base: Scalar
    location: Expr = parameter(REAL)
    scale: Expr = parameter(POSITIVE)

    def _outer(self, z: Expr) -> Expr:
        return self.location + self.scale * z

    def _inner(self, x: Expr) -> Expr:
        return (x - self.location) / self.scale

    @property
    def support(self) -> Support:
        ends = self.base.support.lower, self.base.support.upper
        return Support(*[None if end is None else self._outer(end) for end in ends])

    def log_density(self, x: Expr) -> Expr:
        return self.base.log_density(self._inner(x)) - log(self.scale)

    def log_cdf(self, x: Expr) -> Expr:
        return self.base.log_cdf(self._inner(x))

    def log_ccdf(self, x: Expr) -> Expr:
        return self.base.log_ccdf(self._inner(x))

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        return self._outer(self.base.quantile(log_p, upper_tail))

    def draw(self, random: Random) -> Expr:
        return self._outer(self.base.draw(random))
