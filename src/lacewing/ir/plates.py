"""Steps that run once for each row of a plate, and work on their rows as whole arrays."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar

import numpy as np

from lacewing.errors import Span
from lacewing.ir.expr import Array, Axis, Expr, Storage, axes_of, table
from lacewing.ir.forms import substitute, transform, walk
from lacewing.ir.limits import allowed
from lacewing.ir.ops import Op, Values
from lacewing.ir.tensor import Ragged

# Every element of every variable has a number here. Only those in use ever get real memory.
NODES = Array("nodes", Storage.WORK)

Plate = tuple[Axis, ...]
Positions = dict[Axis, Expr]
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_Result = TypeVar("_Result")
_Rows = TypeVar("_Rows", bound="Rows")


def count(axes: Iterable[Axis]) -> int:
    return math.prod(axis.size for axis in axes)


class Memory:
    """Numbers the elements of NODES, and holds those that are constants."""

    def __init__(self) -> None:
        self.size = 0
        self._values = np.empty(0)
        self._known = np.empty(0, bool)

    def allocate(self, axes: Sequence[Axis]) -> Expr:
        """Fresh elements, numbered in the order of the axes."""
        numbers = self.reserve(count(axes)) + np.arange(count(axes))
        return table(numbers.reshape([axis.size for axis in axes]), axes)

    def reserve(self, size: int) -> int:
        self.size += allowed(size)
        return self.size - size

    def known(self, elements: Values) -> Values:
        if len(self._known) <= elements.max(initial=0):
            self._extend(self.size + 1)
        return np.asarray(self._known[elements])

    def values(self, elements: Values) -> Values:
        """NaN where not a constant."""
        self.known(elements)
        return np.asarray(self._values[elements])

    def fix(self, elements: Values, values: Values) -> None:
        self.known(elements)
        self._values[elements], self._known[elements] = values, True

    def _extend(self, size: int) -> None:
        extra = max(size - len(self._known), len(self._known) // 4)
        self._values = np.concatenate([self._values, np.full(extra, np.nan)])
        self._known = np.concatenate([self._known, np.zeros(extra, bool)])

    def load(self, elements: Expr) -> Expr:
        """The elements' values: data, if they are all constants."""
        if self.known(elements.payload).all():
            return table(self.values(elements.payload), elements.axes)
        return NODES[elements]

    def fold_constants(self, root: Expr) -> Expr:
        return transform(root, lambda expr: self.load(expr.args[0]) if is_node(expr) else None)


def is_node(expr: Expr) -> bool:
    return expr.op is Op.LOAD and expr.payload is NODES


def reads(roots: Iterable[Expr]) -> list[Expr]:
    """The tables of the elements of NODES that expressions load."""
    return [expr.args[0] for expr in walk(roots) if is_node(expr)]


@dataclass(frozen=True, eq=False)
class Rows:
    """Anything that has rows. Its expressions may vary along the plate and their own axes."""

    plate: Plate
    span: Span | None = field(default=None, kw_only=True)

    @property
    def writes(self) -> Expr | None:
        """The elements of NODES that each row gives a value to."""
        return None

    def expressions(self) -> list[Expr]:
        raise NotImplementedError

    def map(self, function: Callable[[Expr], Expr]) -> Self:
        raise NotImplementedError

    def at(self, plate: Plate, positions: Positions) -> Self:
        moved = self.map(lambda expr: substitute(expr, positions)) if positions else self
        return dataclasses.replace(moved, plate=plate)

    def take(self, mask: Expr) -> Self | None:
        """The rows where a table of truth values holds, or None if there are none."""
        chosen = select(self.plate, mask)
        return None if chosen is None else self.at(*chosen)


@dataclass(frozen=True, eq=False)
class Step(Rows):
    """`array[target] = value` in each row or, with no target, a term of the log density.

    Where the value is a MATRIX, the target has one more axis, along the routine's output.
    """

    value: Expr
    target: Expr | None = None
    array: Array = NODES
    in_order: bool = False  # the elements must lie in memory as they are numbered

    @property
    def writes(self) -> Expr | None:
        return self.target if self.array is NODES else None

    def expressions(self) -> list[Expr]:
        return [self.value]

    def map(self, function: Callable[[Expr], Expr]) -> Self:
        target = None if self.target is None else function(self.target)
        return dataclasses.replace(self, value=function(self.value), target=target)

    def with_value(self, value: Expr) -> Self:
        return dataclasses.replace(self, value=value)


def written_by(steps: Iterable[Rows], size: int) -> Values:
    """Marks the elements that the steps give a value to."""
    marked = np.zeros(size, bool)
    for step in steps:
        if step.writes is not None:
            marked[step.writes.payload] = True
    return marked


def any_within(mask: Expr, axes: Sequence[Axis]) -> Expr:
    """Whether a table of truth values holds anywhere along its other axes."""
    others = tuple(k for k, axis in enumerate(mask.axes) if axis not in axes)
    if not others:
        return mask
    return table(mask.payload.any(others), [axis for axis in mask.axes if axis in axes])


def lookup(values: Values, elements: Expr) -> Expr:
    return table(values[elements.payload], elements.axes)


def where_true(values: Expr, mask: Expr) -> Values:
    """The entries of one table at which another can hold."""
    mask = any_within(mask, values.axes)
    return np.asarray(values.payload[mask.over(values.axes)])


def select(plate: Plate, mask: Expr) -> tuple[Plate, Positions] | None:
    """A plate of just the chosen rows, and where they were. A grid stays a grid if it can."""
    if not mask.axes:
        return (plate, {}) if mask.payload else None
    kept = [np.flatnonzero(any_within(mask, [axis]).over([axis])) for axis in mask.axes]
    if math.prod(map(len, kept)) != np.count_nonzero(mask.payload):
        return gather_rows(plate, mask.axes, np.nonzero(mask.payload))
    positions: Positions = {}
    for axis, rows in zip(mask.axes, kept, strict=True):
        if len(rows) < axis.size:
            plate, moved = gather_rows(plate, (axis,), (rows,))
            positions |= moved
    return plate, positions


def gather_rows(plate: Plate, axes: Plate, rows: Sequence[Values]) -> tuple[Plate, Positions]:
    """Replace some axes by one that runs through the given positions along each."""
    new = Axis(len(rows[0]))
    positions = {axis: table(at, [new]) for axis, at in zip(axes, rows, strict=True)}
    return (*[axis for axis in plate if axis not in axes], new), positions


def flat_rows(plate: Plate, rows: Values) -> tuple[Plate, Positions]:
    """A plate of one axis, through rows that are numbered in the order of the old axes."""
    if not plate:
        return (Axis(len(rows)),), {}
    return gather_rows(plate, plate, np.unravel_index(rows, [axis.size for axis in plate]))


def row_numbers(plate: Plate) -> Expr:
    return table(np.arange(allowed(count(plate))).reshape([axis.size for axis in plate]), plate)


def distinct(columns: Sequence[Values]) -> tuple[Values, Values]:
    """One row of each kind, in order, and each row's kind. Rows run along the last dimension."""
    rows = np.arange(columns[0].shape[-1])
    blocks = [
        np.ascontiguousarray(c).view(f"u{c.itemsize}").reshape(-1, len(rows)) for c in columns
    ]
    hashes, salted = np.zeros(len(rows), np.uint64), 1
    for block in blocks:
        mixed = block + np.arange(salted, salted + len(block), dtype=np.uint64)[:, None] * _GOLDEN
        for _ in range(2):
            mixed ^= mixed >> np.uint64(32)
            mixed *= _GOLDEN
        hashes += (mixed ^ (mixed >> np.uint64(29))).sum(axis=0)
        salted += len(block)
    ordered = np.sort(hashes)
    kinds = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]
    if len(kinds) == len(rows):
        return rows, rows
    kind = np.searchsorted(kinds, hashes)
    first = np.full(len(kinds), len(rows))
    np.minimum.at(first, kind, rows)
    twin = first[kind]
    for block in blocks:  # a collision of hashes leaves a row on its own
        twin = np.where((block[:, twin] == block).all(axis=0), twin, rows)
    is_first = twin == rows
    return rows[is_first], (np.cumsum(is_first) - 1)[twin]


def columns_of(tables: Iterable[Expr], plate: Plate) -> list[Values]:
    """The tables that vary along a plate, with its rows along their last dimension."""
    return [
        data.over([*[a for a in data.axes if a not in plate], *plate]).reshape(-1, count(plate))
        for data in tables
        if any(axis in plate for axis in data.axes)
    ]


def tables_in(roots: Iterable[Expr]) -> list[Expr]:
    return [expr for expr in walk(roots) if expr.op is Op.TABLE]


def in_groups(rows: _Rows, build: Callable[[_Rows], _Result]) -> Iterator[_Result]:
    """Build from all rows at once or, if that raises Ragged, from each kind of row alone."""
    try:
        built = build(rows)
    except Ragged as ragged:
        tables = tables_in(ragged.kinds)
    else:
        yield built
        return
    axes = tuple(axis for axis in axes_of(tables) if axis in rows.plate)
    assert axes, "the rows are already alike"
    first, kind = distinct(columns_of(tables, axes))
    kinds = kind.reshape([axis.size for axis in axes])
    for number in range(len(first)):
        group = rows.take(table(kinds == number, axes))
        assert group is not None
        yield from in_groups(group, build)
