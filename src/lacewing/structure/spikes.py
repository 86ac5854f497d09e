"""Priors whose width a discrete unknown chooses, as in spike-and-slab variable selection.

Where the widths differ greatly, no step size suits both, and a trajectory that comes from the slab
passes over the spike. Such an unknown is slice sampled instead, on a scale that is logarithmic in
its distance from the spike, where the two are about equally wide.

No change of one element leads a vector into its spike. It is standardised as an effect instead, in
whichever state it is, so that a change of state carries the whole vector across.
"""

from __future__ import annotations

from dataclasses import dataclass

from lacewing.distributions.base import Distribution, Scalar, Vector
from lacewing.distributions.bounded import Bounded
from lacewing.ir.expr import Expr
from lacewing.ir.functions import asinh, cosh, log, sinh

WIDEST_MAGNIFIED = 0.3  # A spike at a bound is spread out by its transform already.


def location_and_scale(family: Distribution) -> tuple[Expr, Expr] | None:
    """Those of a scalar family before any truncation, or of all a vector's coordinates."""
    if isinstance(family, Vector) and (found := family.location_and_scale):
        return found[0].body, found[1].body
    while isinstance(family, Bounded):
        family = family.base
    return family.location_and_scale if isinstance(family, Scalar) else None


@dataclass(frozen=True)
class Magnifier:
    """Spreads out the neighbourhood of a point on the unconstrained scale."""

    centre: Expr
    width: float

    def free(self, coordinate: Expr) -> tuple[Expr, Expr]:
        """The unconstrained value, and its log Jacobian."""
        return self.centre + self.width * sinh(coordinate), log(self.width * cosh(coordinate))

    def coordinate_of(self, free: Expr) -> Expr:
        return asinh((free - self.centre) / self.width)
