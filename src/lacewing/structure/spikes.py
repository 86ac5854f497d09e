"""Priors whose width a discrete unknown chooses, as in spike-and-slab variable selection.

Where the widths differ greatly, no step size suits both, and a trajectory that comes from the slab
passes over the spike. Such an unknown is slice sampled instead, on a scale that is logarithmic in
its distance from the spike, where the two are about equally wide.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import Distribution, Scalar, Support
from lacewing.distributions.bounded import Bounded
from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import asinh, cosh, log, sinh, where


def location_and_scale(family: Distribution) -> tuple[Expr, Expr] | None:
    """Those of a scalar family, before any truncation."""
    while isinstance(family, Bounded):
        family = family.base
    return family.location_and_scale if isinstance(family, Scalar) else None


@dataclass(frozen=True)
class Magnifier:
    """Spreads out the neighbourhood of a point on the unconstrained scale."""

    centre: Expr
    width: Expr

    @classmethod
    def of(cls, place: Expr, width: float, support: Support) -> Magnifier:
        """At a bound, the transform has spread out the spike already."""
        centre = support.unconstrain(place)
        is_inside = abs(centre) < np.inf
        return cls(where(is_inside, centre, 0.0), where(is_inside, real(width), 1.0))

    def free(self, coordinate: Expr) -> tuple[Expr, Expr]:
        """The unconstrained value, and its log Jacobian."""
        return self.centre + self.width * sinh(coordinate), log(self.width * cosh(coordinate))

    def coordinate_of(self, free: Expr) -> Expr:
        return asinh((free - self.centre) / self.width)
