"""Where the elements and tables of a kernel lie in memory, and the subscripts that reach them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from lacewing.ir.expr import Array, Axis, Expr, Storage, lift, table
from lacewing.ir.ops import Type, Values
from lacewing.ir.plates import Memory, Step, count, reads

_LARGEST_LITERAL = 2048  # larger integers are data, so that big models of one form share code
_ALIGNMENT = 8
_LARGE_TABLE = 2**16  # entries, from which reading a table takes longer than using it


def loop_order(axes: Iterable[Axis]) -> list[Axis]:
    """The longest axis goes innermost, across the lanes."""
    return sorted((axis for axis in axes if axis.size > 1), key=lambda a: (a.size, a.serial))


class _Pool:
    """Tables packed end to end into one shared array."""

    def __init__(self, name: str, kind: Type, dtype: type) -> None:
        self.array = Array(name, Storage.SHARED, kind)
        self.dtype = dtype
        self.parts: list[tuple[int, Values]] = []
        self.size = 0

    def add(self, values: Values) -> int:
        start = self.size + (-self.size % _ALIGNMENT if values.size >= _ALIGNMENT else 0)
        self.parts.append((start, values))
        self.size = start + values.size
        return start

    def close(self) -> None:
        raw: Values = np.zeros(self.size + 2 * _ALIGNMENT, self.dtype)
        packed = raw[-raw.ctypes.data % 64 // raw.itemsize :][: self.size]
        for start, values in self.parts:
            packed[start : start + values.size].reshape(values.shape)[...] = values
        self.array.values, self.parts = packed, []


class Layout:
    """Elements are stored in the order in which their step computes them, so stores are contiguous.

    Unless values must outlast a call, an element that is only ever read alone is a scalar.
    """

    def __init__(self, steps: Sequence[Step], memory: Memory, lasting: bool) -> None:
        self.work = Array("work", Storage.WORK)
        self.scalars: dict[int, Array] = {}
        self._slots = np.full(memory.size, -1, np.int32)
        self._reals = _Pool("reals", Type.REAL, np.float64)
        self._singles = _Pool("singles", Type.REAL, np.float32)
        self._indices = _Pool("indices", Type.INT, np.int32)
        self._integers = _Pool("integers", Type.INT, np.int64)
        self._starts: dict[Expr, tuple[_Pool, Expr]] = {}
        self._numbers: dict[tuple[str, int], Expr] = {}

        read = reads(step.value for step in steps)
        gathered = np.zeros(memory.size, bool)
        for elements in read:
            gathered[elements.payload] |= bool(elements.axes)
        size = 0
        for step in steps:
            if step.writes is None:
                continue
            elements = step.writes
            if not (elements.axes or lasting or step.in_order or gathered[elements.payload]):
                self.scalars[int(elements.payload)] = Array("node", Storage.SCALAR)
                continue
            numbers = elements.over(loop_order(elements.axes)).ravel()
            size += -size % _ALIGNMENT if count(elements.axes) >= _ALIGNMENT else 0
            self._slots[np.sort(numbers) if step.in_order else numbers] = (
                np.arange(len(numbers)) + size
            )
            size += len(numbers)
        unwritten = np.zeros(memory.size, bool)
        for elements in read:
            unwritten[elements.payload] = self._slots[elements.payload] < 0
        unwritten[list(self.scalars)] = False
        constants = np.flatnonzero(unwritten)
        self._slots[constants] = np.arange(len(constants)) + size
        self.work.values = np.concatenate([np.zeros(size), memory.values(constants)])

    def close(self) -> None:
        for pool in (self._reals, self._singles, self._indices, self._integers):
            pool.close()

    def integer(self, number: int, role: str = "size") -> Expr:
        """Roles are kept apart, so that the code does not change where two happen to be equal."""
        if abs(number) <= _LARGEST_LITERAL:
            return lift(number)
        if (role, number) not in self._numbers:
            place = self._integers.add(np.array([number]))
            self._numbers[role, number] = self._integers.array[place]
        return self._numbers[role, number]

    def place(self, elements: Expr, at: Mapping[Axis, Expr]) -> tuple[Array, Expr]:
        """The array and subscript of elements of NODES, at the given position of each axis."""
        if not elements.axes and int(elements.payload) in self.scalars:
            return self.scalars[int(elements.payload)], lift(0)
        return self.work, self.entry(table(self._slots[elements.payload], elements.axes), at)

    def entry(self, data: Expr, at: Mapping[Axis, Expr]) -> Expr:
        """One entry of a table. Along axes where integers step evenly, nothing is stored."""
        if data.type is Type.BOOL:
            return self.entry(table(data.payload.astype(np.int64), data.axes), at) > 0
        affine = lift(0)
        for axis in loop_order(data.axes) if data.type is Type.INT else ():
            steps = np.diff(data.payload, axis=data.axes.index(axis)) if axis in data.axes else None
            if steps is not None and (steps == steps.flat[0]).all():
                rest = [other for other in data.axes if other is not axis]
                affine = affine + at[axis] * self.integer(int(steps.flat[0]))
                data = table(data.payload.take(0, axis=data.axes.index(axis)), rest)
        if not data.axes:
            is_integer = data.type is Type.INT
            return self.integer(int(data.payload), "offset") + affine if is_integer else data
        order = loop_order(data.axes)
        if data not in self._starts:
            pool = self._narrowest_pool(data)
            self._starts[data] = pool, self.integer(pool.add(data.over(order)), pool.array.name)
        pool, index = self._starts[data]
        for k, axis in enumerate(order):
            index = index + at[axis] * self.integer(count(order[k + 1 :]))
        return pool.array[index] + affine if data.type is Type.INT else pool.array[index]

    def _narrowest_pool(self, data: Expr) -> _Pool:
        """Of those that hold every entry exactly."""
        values = data.payload
        if data.type is Type.INT:
            return self._indices if np.abs(values).max() < 2**31 else self._integers
        with np.errstate(over="ignore"):
            is_single = values.size >= _LARGE_TABLE and (values.astype(np.float32) == values).all()
        return self._singles if is_single else self._reals
