"""The rows of a statement: every pass of the loops around it, all at once."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lacewing.bugs.syntax import Loop
from lacewing.errors import Span, show_number
from lacewing.ir.expr import Axis, Expr, axes_of, real, table
from lacewing.ir.forms import substitute
from lacewing.ir.knots import expand_ranges
from lacewing.ir.limits import MOST_ELEMENTS, TooLarge
from lacewing.ir.plates import Plate, Rows, any_within, count, gather_rows, in_groups, row_numbers
from lacewing.ir.tensor import Ragged

LONGEST_AXIS = 50_000_000


def verify_size(size: float, where: Span, what: str) -> None:
    if size > MOST_ELEMENTS:
        raise TooLarge(size).error(where, what)


def first_value(values: Expr, mask: Expr) -> float:
    """The entry of a table at the first position where a table of truth values holds."""
    return float(substitute(values, Scope(values.axes).first_where(mask)).payload)


@dataclass(frozen=True, eq=False)
class Scope(Rows):
    counters: Mapping[str, Expr] = field(default_factory=dict)
    loops: tuple[Loop, ...] = ()
    carried: Expr | None = None  # any table, which follows the rows as they are rearranged

    def map(self, function: Callable[[Expr], Expr]) -> Self:
        counters = {name: function(values) for name, values in self.counters.items()}
        carried = None if self.carried is None else function(self.carried)
        return dataclasses.replace(self, counters=counters, carried=carried)

    def carrying(self, values: Expr) -> Self:
        return dataclasses.replace(self, carried=values)

    def inside(self, loop: Loop, axes: Plate, values: Expr) -> Scope:
        counters = {**self.counters, loop.counter: real(values)}
        return Scope((*self.plate, *axes), counters, (*self.loops, loop), self.carried)

    def counting(self, loop: Loop, first: Expr, length: Expr) -> Scope | None:
        """One more loop, which stays an axis of its own unless its length varies."""
        if (longest := np.max(length.payload)) > LONGEST_AXIS:
            raise TooLarge(longest, LONGEST_AXIS)
        if (rows := np.mean(length.payload) * count(self.plate)) > MOST_ELEMENTS:
            raise TooLarge(rows)
        if not length.axes:
            axis = Axis(int(length.payload))
            return self.inside(loop, (axis,), first + axis.index) if axis.size else None
        axes = axes_of([first, length])
        starts, lengths = first.over(axes).ravel(), length.over(axes).ravel()
        owners = np.repeat(np.arange(len(lengths)), lengths)
        plate, positions = gather_rows(
            self.plate, axes, np.unravel_index(owners, [a.size for a in axes])
        )
        values = table(expand_ranges(starts, starts + lengths), plate[-1:])
        return self.at(plate, positions).inside(loop, (), values)

    def in_every_row(self, build: Callable[[Scope], Expr]) -> Expr:
        """A table of integers over the plate, even if unlike rows must be built apart."""
        with suppress(Ragged):
            return build(self)
        values = np.empty(count(self.plate), np.int64)
        numbered = self.carrying(row_numbers(self.plate))
        for rows, built in in_groups(numbered, lambda rows: (rows, build(rows))):
            assert rows.carried is not None
            values[rows.carried.over(rows.plate)] = built.over(rows.plate)
        return table(values.reshape([axis.size for axis in self.plate]), self.plate)

    def first_where(self, mask: Expr) -> dict[Axis, Expr]:
        """The position, on every axis of the plate and the mask, of the mask's first truth."""
        found = np.unravel_index(np.argmax(mask.payload), np.shape(mask.payload))
        positions = dict.fromkeys(self.plate, 0) | dict(zip(mask.axes, found, strict=True))
        return {axis: table(position) for axis, position in positions.items()}

    def row_where(self, mask: Expr) -> Scope:
        """The first row in which a table of truth values holds."""
        return self.at((), self.first_where(any_within(mask, self.plate)))

    def describe(self) -> str:
        """The counters of a single row, as a clause."""
        values = [f"{name} = {show_number(float(v.payload))}" for name, v in self.counters.items()]
        return f" when {', '.join(values)}" if values else ""
