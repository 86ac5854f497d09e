"""Lays the instances of a formula along the rows of a plate."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lacewing.ir.expr import Axis, Expr, lift, table
from lacewing.ir.knots import expand_ranges
from lacewing.ir.ops import Values
from lacewing.ir.plates import NODES, Memory, Rows
from lacewing.ir.tensor import Tensor
from lacewing.stan.columns import Column
from lacewing.stan.formulas import Formula
from lacewing.stan.values import Value, elements_of, shape_of


class Tables:
    """Makes expressions of traced values, and notes which elements they read."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.read: list[Values] = []

    def expression(self, values: Values, axes: Sequence[Axis]) -> Expr:
        """Numbers and unknowns along axes."""
        if not values.size:
            return lift(0.0)
        elements = elements_of(values)
        if (is_number := elements < 0).all():
            return table(values, axes)
        self.read.append(elements[~is_number])
        if is_number.any():
            numbers, which = np.unique(values[is_number], return_inverse=True)
            fresh = self.memory.reserve(len(numbers)) + np.arange(len(numbers))
            self.memory.fix(fresh, numbers)
            elements[is_number] = fresh[which]
        return NODES[table(elements, axes)]

    def tensor(self, value: Value, *rows: Axis) -> Tensor:
        """The first dimensions of the value may run along rows."""
        array = np.array(value, float)
        axes = tuple(map(Axis, array.shape[len(rows) :]))
        return Tensor(axes, self.expression(array, [*rows, *axes]))


@dataclass(frozen=True, eq=False)
class Instances(Rows):
    leaves: Sequence[Tensor | int]
    starts: Expr  # the first element of each result

    def map(self, function: Callable[[Expr], Expr]) -> Self:
        def moved(leaf: Tensor) -> Tensor:
            length = None if leaf.length is None else function(leaf.length)
            if length is None or length.axes:
                return Tensor(leaf.axes, function(leaf.body), length)
            whole = Tensor(leaf.axes, function(leaf.body))
            return Tensor.build((int(length.payload),), lambda k: whole[k])

        leaves = [leaf if isinstance(leaf, int) else moved(leaf) for leaf in self.leaves]
        return type(self)(self.plate, leaves, function(self.starts))


@dataclass
class Group:
    """Instances of one formula whose leaves have like shapes."""

    formula: Formula
    shapes: list[tuple[int, ...]] | None  # of the members of the result; None if it follows leaves
    instances: list[list[Value]] = field(default_factory=list)
    starts: list[Value] = field(default_factory=list)

    def stacked(self, tables: Tables) -> Instances:
        columns = list(zip(*self.instances, strict=True))
        starts = np.array(self.starts)
        containers = [column for column in columns if shape_of(column[0])]
        if self.shapes is None and containers and len(set(map(shape_of, containers[0]))) > 1:
            return _spread_out(tables, columns, starts, np.array([v.size for v in containers[0]]))
        rows = Axis(len(starts))
        leaves = [
            column[0] if is_size else _stacked(tables, column, rows)
            for column, is_size in zip(columns, self.formula.sizes, strict=True)
        ]
        return Instances((rows,), leaves, table(starts, [rows]))


class Batches(Group):
    """Each entry stands for many instances: its leaves may be columns, and it has many starts."""

    def stacked(self, tables: Tables) -> Instances:
        starts = np.concatenate(self.starts)
        rows, leaves = Axis(len(starts)), []
        columns = zip(*self.instances, strict=True)
        for column, is_size in zip(columns, self.formula.sizes, strict=True):
            first = column[0]
            if is_size:
                leaves.append(first)
            elif not isinstance(first, Column) and all(value is first for value in column):
                leaves.append(tables.tensor(first))
            else:
                parts = [
                    np.broadcast_to(getattr(value, "values", value), (len(at), *shape_of(value)))
                    for value, at in zip(column, self.starts, strict=True)
                ]
                leaves.append(tables.tensor(np.concatenate(parts), rows))
        return Instances((rows,), leaves, table(starts, [rows]))


def _spread_out(
    tables: Tables, columns: list[tuple[Value, ...]], starts: Values, sizes: Values
) -> Instances:
    """Instances of different sizes, as one row for each element."""
    rows = Axis(int(sizes.sum()))
    flat = [
        np.concatenate([value.ravel() for value in column])
        if shape_of(column[0])
        else np.repeat(np.array(column, float), sizes)
        for column in columns
    ]
    leaves = [tables.tensor(values, rows) for values in flat]
    return Instances((rows,), leaves, table(expand_ranges(starts, starts + sizes), [rows]))


def _stacked(tables: Tables, column: tuple[Value, ...], rows: Axis) -> Tensor:
    first = column[0]
    if all(value is first for value in column):
        return tables.tensor(first)
    if len(shape_of(first)) == 1 and np.ptp(lengths := np.array([len(v) for v in column])):
        inside = np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
        values = np.concatenate(column)[(np.cumsum(lengths) - lengths)[:, None] + inside]
        padded = tables.tensor(values, rows)
        return Tensor(padded.axes, padded.body, table(lengths, [rows]))
    return tables.tensor(column, rows)
