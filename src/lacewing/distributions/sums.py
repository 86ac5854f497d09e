"""An observed total."""

from dataclasses import dataclass

from lacewing.distributions.base import Scalar
from lacewing.ir.expr import Expr
from lacewing.ir.functions import guard, maximum
from lacewing.ir.random import Random


@dataclass(frozen=True, eq=False)
class Sum(Scalar):
    """Certain to equal an expression. Observing it constrains the unknowns that are added up."""

    total: Expr

    def log_density(self, x: Expr) -> Expr:
        return guard(abs(x - self.total) <= 1e-9 * maximum(abs(x), 1), 0)

    def draw(self, random: Random) -> Expr:
        return self.total
