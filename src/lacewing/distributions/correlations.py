"""The distribution of correlation matrices of Lewandowski, Kurowicka and Joe (2009)."""

from dataclasses import dataclass

from lacewing.distributions.base import POSITIVE, Requirement, Vector, parameter
from lacewing.distributions.spaces import (
    Correlation,
    CorrelationFactor,
    factor_of_partials,
    lower_triangular,
    times_own_transpose,
)
from lacewing.ir import linalg
from lacewing.ir.expr import Expr
from lacewing.ir.forms import total
from lacewing.ir.functions import lgamma, log, where
from lacewing.ir.random import Random
from lacewing.ir.special import LOG_PI
from lacewing.ir.tensor import Tensor


@dataclass(frozen=True, eq=False)
class _Lkj(Vector):
    size: int
    concentration: Expr = parameter(POSITIVE)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size, self.size

    @property
    def _log_constant(self) -> Expr:
        steps = self.size - 1
        volume = total(steps, lambda k: (k + 1) / 2 * LOG_PI + lgamma(self.concentration + k / 2))
        return steps * lgamma(self.concentration + steps / 2) - volume

    def _draw_factor(self, random: Random) -> Tensor:
        def angle(i: Expr, j: Expr) -> Expr:
            # Each partial correlation is a symmetric beta, stretched over (-1, 1).
            stream = random.at(i * self.size + j)
            shape = self.concentration + where(j < i, (self.size - 2 - j) / 2, 0)
            return 0.5 * log(stream.gamma(shape) / stream.gamma(shape))

        return factor_of_partials(Tensor.build(self.shape, angle))


class Lkj(_Lkj, Correlation):
    def log_density(self, x: Tensor) -> Expr:
        return self._log_constant + (self.concentration - 1) * linalg.log_determinant(x)

    def draw(self, random: Random) -> Tensor:
        return times_own_transpose(self._draw_factor(random))


class LkjFactor(_Lkj, CorrelationFactor):
    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return [lower_triangular(x)]  # as in Stan, the lengths of the rows go unchecked

    def log_density(self, x: Tensor) -> Expr:
        def row(k: Expr) -> Expr:
            return (2 * self.concentration + (self.size - 4 - k)) * log(x[k + 1, k + 1])

        return self._log_constant + total(self.size - 1, row)

    def draw(self, random: Random) -> Tensor:
        return self._draw_factor(random)
