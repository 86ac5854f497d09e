"""The density of just the observed elements of a multivariate normal or t."""

from __future__ import annotations

import math
from dataclasses import dataclass

from lacewing.distributions.base import Distribution, Vector
from lacewing.distributions.multivariate import LOG_2PI, squared_distance_and_log_scale
from lacewing.errors import ModelError
from lacewing.ir import linalg
from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import equal, lgamma, log, log1p, where
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor


@dataclass(frozen=True, eq=False)
class PartlySeen(Vector):
    """A missing element's row and column of the covariance are those of the identity, so that
    every pattern of gaps shares one piece of code."""

    whole: Vector
    mean: Tensor
    covariance: Tensor
    degrees: Expr | None
    seen: Tensor

    @classmethod
    def of(cls, whole: Distribution, seen: Tensor) -> PartlySeen:
        fields = vars(whole)
        if not isinstance(whole, Vector) or not fields.keys() & {"precision", "covariance"}:
            raise ModelError(None, "A partly observed vector must be multivariate normal or t.")
        covariance = fields.get("covariance") or linalg.inverse(fields["precision"])
        return cls(whole, fields["mean"], covariance, fields.get("degrees"), seen)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mean.shape

    def log_density(self, x: Tensor) -> Expr:
        seen, size = self.seen, self.seen.sum()

        def entry(i: Expr, j: Expr) -> Expr:
            return where(seen[i] * seen[j] > 0, self.covariance[i, j], real(equal(i, j)))

        distance, log_scale = squared_distance_and_log_scale(
            Tensor.build(self.shape, lambda i: seen[i] * (x[i] - self.mean[i])),
            Tensor.build(self.shape * 2, entry),
        )
        if (degrees := self.degrees) is None:
            return -0.5 * size * LOG_2PI - log_scale - 0.5 * distance
        power, volume = (degrees + size) / 2, log_scale + 0.5 * size * log(math.pi * degrees)
        return lgamma(power) - lgamma(degrees / 2) - volume - power * log1p(distance / degrees)

    def draw(self, random: Random) -> Tensor:
        return self.whole.draw(random)
