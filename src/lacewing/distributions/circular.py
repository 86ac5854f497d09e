"""The von Mises distribution of an angle."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import NON_NEGATIVE, REAL, Scalar, parameter
from lacewing.distributions.tails import log_complement
from lacewing.ir.expr import Expr, real
from lacewing.ir.forms import Fold, total
from lacewing.ir.functions import (
    acos,
    asin,
    cos,
    equal,
    exp,
    fixed,
    log,
    minimum,
    sin,
    sqrt,
    square,
    where,
)
from lacewing.ir.random import Random
from lacewing.ir.special import LOG_2
from lacewing.ir.tensor import Tensor

_NEGLIGIBLE = 40  # a fall in the log density beyond which the rest of a tail adds nothing
_PROPOSALS = 40  # each is accepted with a chance of at least 0.65


@functools.cache
def _gauss_legendre() -> tuple[Tensor, Tensor]:
    nodes, weights = np.polynomial.legendre.leggauss(32)
    return Tensor.of((nodes + 1) / 2), Tensor.of(weights / 2)


@dataclass(frozen=True, eq=False)
class VonMises(Scalar):
    """The density repeats along the line. Tails and draws keep within pi of the location."""

    location: Expr = parameter(REAL)
    concentration: Expr = parameter(NON_NEGATIVE)

    def _log_kernel(self, angle: Expr) -> Expr:
        return -2 * self.concentration * square(sin(0.5 * angle))

    def _log_area_from(self, start: Expr) -> Expr:
        """Under the kernel, from an angle of zero or more up to pi."""
        reach = square(sin(0.5 * start)) + 0.5 * _NEGLIGIBLE / self.concentration
        width = fixed(2 * asin(sqrt(minimum(reach, 1)))) - start
        (nodes, weights), top = _gauss_legendre(), self._log_kernel(start)
        mean = total(
            nodes.size, lambda k: weights[k] * exp(self._log_kernel(start + width * nodes[k]) - top)
        )
        return top + log(width * mean)

    @property
    def _log_area(self) -> Expr:
        return LOG_2 + self._log_area_from(real(0))

    def log_density(self, x: Expr) -> Expr:
        return self._log_kernel(x - self.location) - self._log_area

    def _log_below(self, angle: Expr) -> Expr:
        negative = fixed(angle) < 0
        distance = where(negative, -angle, angle)
        tail = self._log_area_from(distance) - self._log_area
        inside = where(negative, tail, log_complement(tail))
        return where(fixed(distance) >= math.pi, where(negative, -np.inf, 0), inside)

    def log_cdf(self, x: Expr) -> Expr:
        return self._log_below(x - self.location)

    def log_ccdf(self, x: Expr) -> Expr:
        return self._log_below(self.location - x)

    def draw(self, random: Random) -> Expr:
        """Rejection from a wrapped Cauchy (Best and Fisher 1979), with all proposals at once."""
        twice = 2 * self.concentration
        pull = twice / (1 + sqrt(1 + square(twice)))
        cosines = Tensor.build((_PROPOSALS,), lambda k: cos(math.pi * random.at(k).uniform()))

        def number_if_accepted(k: Expr) -> Expr:
            tilt = pull * cosines[k] / (1 + pull * cosines[k])
            return where(random.at(k).uniform() <= (1 - tilt) * exp(tilt), real(k), 0)

        last = Tensor.build((_PROPOSALS,), number_if_accepted).fold(Fold.MAXIMUM)
        chosen = total(_PROPOSALS, lambda k: where(equal(k, last), cosines[k], 0))
        distance = acos(minimum((pull + chosen) / (1 + pull * chosen), 1))
        return self.location + where(random.uniform() < 0.5, -distance, distance)
