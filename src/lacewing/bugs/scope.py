"""The rows of a statement: every pass of the loops around it, all at once."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lacewing.errors import ModelError, Span, show_number
from lacewing.ir.expr import Axis, Expr, axes_of, real, table
from lacewing.ir.plates import Rows, any_within, count, gather_rows
from lacewing.ir.schedule import expand_ranges

MOST_ELEMENTS = 200_000_000


def verify_size(size: float, where: Span, what: str) -> None:
    if size > MOST_ELEMENTS:
        raise ModelError(
            where,
            f"{what} would have {size:,.0f} elements, and the limit is {MOST_ELEMENTS:,}.",
            "Check the sizes in the data.",
        )


@dataclass(frozen=True, eq=False)
class Scope(Rows):
    counters: Mapping[str, Expr] = field(default_factory=dict)

    def map(self, function: Callable[[Expr], Expr]) -> Self:
        counters = {name: function(values) for name, values in self.counters.items()}
        return dataclasses.replace(self, counters=counters)

    def with_counter(self, name: str, axis: Axis, values: Expr) -> Scope:
        return Scope((*self.plate, axis), {**self.counters, name: real(values)})

    def counting(self, name: str, first: Expr, length: Expr, where: Span) -> Scope | None:
        """One more loop, which stays an axis of its own unless its length varies."""
        if not length.axes:
            verify_size(float(length.payload) * count(self.plate), where, "this loop")
            axis = Axis(int(length.payload))
            return self.with_counter(name, axis, first + axis.index) if axis.size else None
        axes = axes_of([first, length])
        lengths = length.over(axes).ravel()
        verify_size(lengths.sum(dtype=float) * count(self.plate) / count(axes), where, "this loop")
        starts = first.over(axes).ravel()
        rows = np.repeat(np.arange(len(lengths)), lengths)
        plate, positions = gather_rows(
            self.plate, axes, np.unravel_index(rows, [a.size for a in axes])
        )
        values = table(expand_ranges(starts, starts + lengths), plate[-1:])
        return Scope(plate, {**self.at(plate, positions).counters, name: real(values)})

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
