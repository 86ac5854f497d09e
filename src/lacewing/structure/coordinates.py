"""The coordinates that samplers move, and the values of the unknowns in terms of them."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from lacewing.distributions.base import Scalar, Support, Vector
from lacewing.distributions.graph import Draw
from lacewing.ir.expr import Array, Axis, Expr, lift, real
from lacewing.ir.forms import Fold, fold
from lacewing.ir.functions import fixed, guard, log
from lacewing.ir.layout import loop_order
from lacewing.ir.ops import Op, Values
from lacewing.ir.plates import Plate, Step, count, row_numbers
from lacewing.ir.statements import INPUT
from lacewing.ir.tensor import Ragged, Tensor
from lacewing.structure.spikes import Magnifier

_Number = TypeVar("_Number", Expr, Values)
_UNIFORM_LOGIT = real(0), real(np.pi / 3**0.5)  # stands for any bounded prior


def conditional(
    location: _Number, precision: _Number, information: _Number, pull: _Number
) -> tuple[_Number, _Number]:
    """The shift from the prior's location, and the precision, of an effect given its data.

    The data are summarised as a normal likelihood, exp(pull x - information x^2 / 2). Sampling
    the effect standardised by these is non-centred where the data say little, centred where they
    say much, and exact whatever the summary is (after Kleppe 2019).
    """
    total = precision + information
    return (pull - information * location) * total**-1, total


@dataclass(frozen=True, eq=False)
class Block:
    """The coordinates of one prior's rows."""

    prior: Draw
    start: int
    is_site: bool  # updated one at a time, with no gradient
    support: Support | None  # what the transform of a scalar enforces
    tuning: Array | None = None  # for an effect: information, then pull, for each coordinate
    own: tuple[Axis, ...] = ()  # along a vector's free coordinates
    is_enforced: bool = True  # whether the transform keeps the value within the support
    magnifier: Magnifier | None = None  # for a prior with a spike
    is_on: Expr | None = None  # for an effect with a gate: 1 where the data bear on it, or else 0
    carried: Expr | None = None  # for an intercept: what gated coefficients add to its coordinate

    @classmethod
    def of(
        cls, prior: Draw, start: int, is_site: bool, entangled: bool, tuning: Array | None
    ) -> Block:
        family = prior.distribution
        if isinstance(family, Vector):
            return cls(prior, start, is_site, None, tuning, (Axis(family.free_size),))
        support = finite_bounds(prior)
        ends = [support.lower, support.upper]
        if entangled:
            ends = [end if end is not None and end.is_data else None for end in ends]
        return cls(
            prior,
            start,
            is_site,
            dataclasses.replace(support, lower=ends[0], upper=ends[1]),
            tuning,
            is_enforced=not entangled,
        )

    @property
    def plate(self) -> Plate:
        return (*self.prior.plate, *self.own)

    @property
    def size(self) -> int:
        return count(self.plate)

    @property
    def positions(self) -> Expr:
        return row_numbers(tuple(loop_order(self.plate))) + self.start

    @property
    def elements(self) -> Expr:
        """Of an effect, one for each coordinate along `plate`. An array's are taken row by row."""
        target = self.prior.target
        return target.flat(self.own[0].index) if self.own else target.body

    @property
    def coordinate(self) -> Expr:
        return fixed(INPUT[self.positions]) if self.is_site else INPUT[self.positions]

    def prior_spread(self) -> tuple[Expr, Expr]:
        """The location and precision of each coordinate of an effect."""
        index = tuple(axis.index for axis in self.own)
        spread = getattr(self.prior.distribution, "location_and_scale", None) or _UNIFORM_LOGIT
        location, scale = (each[index] if isinstance(each, Tensor) else each for each in spread)
        return location, scale**-2

    def _standardising(self) -> tuple[Expr, Expr, Expr]:
        assert self.tuning is not None and self.tuning.values is not None
        location, precision = self.prior_spread()
        pulls = self.positions + len(self.tuning.values) // 2
        summary = [self.tuning[self.positions], self.tuning[pulls]]
        if self.is_on is not None:
            summary = [each * self.is_on for each in summary]
        return location, *conditional(location, precision, *summary)

    def free(self, coordinate: Expr) -> tuple[Expr, Expr]:
        """The unconstrained value, and its log Jacobian."""
        if self.magnifier:
            return self.magnifier.free(coordinate)
        if self.carried is not None:
            return coordinate + self.carried, real(0)
        if self.tuning is None or self.size == 0:
            return coordinate, real(0)
        location, shift, precision = self._standardising()
        jacobian = -0.5 * log(precision)
        for axis in self.own:
            jacobian = fold(Fold.SUM, axis, jacobian)
        return location + (shift + coordinate * precision**-0.5), jacobian

    @cached_property
    def at_position(self) -> tuple[Tensor, Expr]:
        """`value` at the sampler's coordinates, built once so that its uses share their work."""
        return self.value(self.coordinate)

    def value(self, coordinate: Expr) -> tuple[Tensor, Expr]:
        """The unknown, and the log Jacobian in each row."""
        family = self.prior.distribution
        if family.discrete:
            return Tensor((), coordinate), real(0)
        free, jacobian = self.free(coordinate)
        if isinstance(family, Vector):
            array, stretch = family.constrain(Tensor(self.own, free))
            return array, jacobian + stretch
        assert self.support is not None
        number, stretch = self.support.constrain(free)
        return Tensor((), number), jacobian + stretch

    def log_density(self) -> Expr:
        """The prior's term, with the Jacobian."""
        (value, jacobian), family = self.at_position, self.prior.distribution
        if isinstance(family, Vector):
            direct = family.log_density_of_free(Tensor(self.own, self.free(self.coordinate)[0]))
            if direct is not None:
                return guard(family.valid(), direct) + jacobian
            value = self.prior.value()  # its elements may be read many times each
        return self.prior.log_density(value, self.is_enforced) + jacobian

    def coordinate_of(self, value: Tensor) -> Expr:
        """The inverse of `value`: NaN or infinite for a value outside the support."""
        family = self.prior.distribution
        if family.discrete:
            return value.body
        if isinstance(family, Vector):
            free = family.unconstrain(value)[self.own[0].index]
        else:
            assert self.support is not None
            free = self.support.unconstrain(value.body)
        if self.magnifier:
            return self.magnifier.coordinate_of(free)
        if self.tuning is None:
            return free if self.carried is None else free - self.carried
        location, shift, precision = self._standardising()
        return (free - location - shift) * precision**0.5

    def definition(self, coordinate: Expr | None = None) -> Step:
        value, _ = self.at_position if coordinate is None else self.value(coordinate)
        return self.prior.defined_as(value)


def finite_bounds(prior: Draw) -> Support:
    """A scalar prior's support, without infinite bounds. Raises Ragged if only some rows' are."""
    assert isinstance(prior.distribution, Scalar)
    support, ends = prior.distribution.support, []
    for end in (support.lower, support.upper):
        absent = lift(True) if end is None else _infinite(end)
        if absent.axes:
            raise Ragged([absent])
        ends.append(None if absent.payload else end)
    return dataclasses.replace(support, lower=ends[0], upper=ends[1])


def _infinite(bound: Expr) -> Expr:
    """Data: the rows in which a bound is known to be infinite."""
    if bound.is_data:
        return ~(abs(bound) < np.inf)
    if bound.op is Op.WHERE and bound.args[0].is_data:
        condition, a, b = bound.args
        return (condition & _infinite(a)) | (~condition & _infinite(b))
    if bound.op in (Op.MAXIMUM, Op.MINIMUM):
        return _infinite(bound.args[0]) & _infinite(bound.args[1])
    return lift(False)
