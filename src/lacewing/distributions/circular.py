"""The von Mises distribution of an angle."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import NON_NEGATIVE, REAL, Scalar, parameter
from lacewing.ir.expr import Expr, real
from lacewing.ir.forms import Fold, total
from lacewing.ir.functions import (
    acos,
    asin,
    cos,
    equal,
    exp,
    fixed,
    floor,
    log,
    minimum,
    sin,
    sqrt,
    square,
    where,
)
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor

_NEGLIGIBLE = 40  # a fall in the log density beyond which the rest of a tail adds nothing
_PROPOSALS = 40  # each is accepted with a chance of at least 0.65


@functools.cache
def _gauss_legendre() -> tuple[Tensor, Tensor]:
    nodes, weights = np.polynomial.legendre.leggauss(32)
    return Tensor.of((nodes + 1) / 2), Tensor.of(weights / 2)


@dataclass(frozen=True, eq=False)
class VonMises(Scalar):
    """The density repeats along the line. As in Stan, its tails end at -pi and pi, while draws
    lie within pi of the location.
    """

    location: Expr = parameter(REAL)
    concentration: Expr = parameter(NON_NEGATIVE)

    def _log_kernel(self, angle: Expr) -> Expr:
        return -2 * self.concentration * square(sin(0.5 * angle))

    def _area_from(self, start: Expr) -> Expr:
        """Under the kernel, from an angle of zero or more up to pi."""
        reach = square(sin(0.5 * start)) + 0.5 * _NEGLIGIBLE / self.concentration
        width = fixed(2 * asin(sqrt(minimum(reach, 1)))) - start
        nodes, weights = _gauss_legendre()
        return width * total(
            nodes.size, lambda k: weights[k] * exp(self._log_kernel(start + width * nodes[k]))
        )

    @property
    def _area(self) -> Expr:
        return 2 * self._area_from(real(0))

    def log_density(self, x: Expr) -> Expr:
        return self._log_kernel(x - self.location) - log(self._area)

    def _mass_up_to(self, x: Expr) -> tuple[Expr, Expr]:
        """Counted from a trough, as whole turns and a remainder that is exact near any trough."""
        turns = floor(fixed(x - self.location) / (2 * math.pi))
        angle = x - self.location - (2 * turns + 1) * math.pi  # from the nearest trough
        before = fixed(angle) < 0
        area = self._area_from(math.pi + where(before, angle, -angle))
        return turns, where(before, -area, area) / self._area

    def _log_between(self, start: Expr, end: Expr) -> Expr:
        (turned, passed), (turns, remainder) = self._mass_up_to(start), self._mass_up_to(end)
        width = fixed(end - start)
        inside = log((turns - turned) + (remainder - passed))
        return where(width <= 0, -np.inf, where(width >= 2 * math.pi, 0, inside))

    def log_cdf(self, x: Expr) -> Expr:
        return self._log_between(real(-math.pi), x)

    def log_ccdf(self, x: Expr) -> Expr:
        return self._log_between(x, real(math.pi))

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
