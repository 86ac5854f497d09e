"""Reads and writes parts of containers."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lacewing.errors import ModelError, Span
from lacewing.ir.expr import Expr, real
from lacewing.ir.forms import Subscript, subscript
from lacewing.ir.functions import equal, where
from lacewing.ir.limits import allowed
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor
from lacewing.stan import syntax
from lacewing.stan.columns import Column, Sweep, Varies, across, column_of
from lacewing.stan.tracer import Tracer
from lacewing.stan.types import INT, MATRIX, REAL, Type
from lacewing.stan.values import (
    Value,
    as_scalar,
    copied,
    describe_shape,
    each_member,
    is_unknown,
    shape_of,
)

# While tracing, a subscript is a scalar, an array of them, or a slice that holds a range's ends.


class Forbidden(ModelError):
    """A bad subscript or a `reject`. Under a mask, it forbids only the path that it is on."""


def indexed_type(span: Span, base: Type, is_single: Sequence[bool]) -> Type:
    if len(is_single) > base.rank:
        problem = f"{span.text} has too many subscripts: a value of type {base} takes {base.rank}."
        raise ModelError(span, problem)
    outer, inner = is_single[: base.dimensions], [*is_single[base.dimensions :], False, False]
    kind = base.base
    if kind == "matrix":
        kind = [["matrix", "vector"], ["row_vector", "real"]][inner[0]][inner[1]]
    elif kind in ("vector", "row_vector") and inner[0]:
        kind = "real"
    return Type(kind, base.dimensions - sum(outer), base.members)


@dataclass
class Place:
    """One use of subscripts in the program."""

    tracer: Tracer
    span: Span
    name: str
    result: Type
    written: Sequence[syntax.Node] = ()  # the subscripts

    def __post_init__(self) -> None:
        self._picker: Callable[[Tensor, Tensor], Tensor] = self._pick

    def _outside(self, position: float, size: int, k: int, row: int | None = None) -> Forbidden:
        """For the k-th subscript, or one row of it."""
        problem = f"{self.span.text} asks for element {position:.0f} of {self.name}"
        problem += f"{f' in dimension {k + 1}' * (len(self.written) > 1)}, which has {size}"
        column = node = self.written[k] if k < len(self.written) else None
        if node is not None and row is not None:
            problem += f", since {node.span.text}[{row + 1}] is {position:.0f}"
        elif isinstance(node, syntax.Index):
            column = node.base
        advice = "Subscripts count from 1."
        if isinstance(column, syntax.Name) and (row is not None or column is not node):
            setting = f"--set '{column.name}=index({column.name})'"
            advice += f" If {column.name} counts from 0, or skips numbers, use {setting}."
        return Forbidden(self.span, f"{problem}.", advice)

    def _checked(self, given: Value, size: int, k: int) -> int | slice | Values:
        if isinstance(given, slice):
            first, last = given.start, size if given.stop is None else given.stop
            if first <= last and (first < 1 or last > size):
                raise self._outside(first if first < 1 else last, size, k)
            return slice(first - 1, last) if first <= last else slice(0, 0)
        if isinstance(given, np.ndarray):
            if (wrong := (given < 1) | (given > size)).any():
                raise self._outside(given[wrong][0], size, k, int(np.argmax(wrong)))
            return given.astype(np.int64) - 1
        if not 1 <= given <= size:
            raise self._outside(given, size, k)
        return int(given) - 1

    def _selection(self, array: Values, subscripts: Sequence[Value]) -> tuple[Values, Any]:
        """The view that single subscripts and ranges give, and the index of the rest."""
        checked = [self._checked(given, array.shape[k], k) for k, given in enumerate(subscripts)]
        view = array[(*[slice(None) if isinstance(s, np.ndarray) else s for s in checked], ...)]
        kept = [s for s in checked if not isinstance(s, int)]
        if not any(isinstance(s, np.ndarray) for s in kept):
            return view, ...
        pairs = zip(kept, view.shape, strict=False)
        index = [s if isinstance(s, np.ndarray) else np.arange(n) for s, n in pairs]
        allowed(math.prod([*map(len, index), *view.shape[len(index) :]]))
        return view, np.ix_(*index)

    def read(self, array: Value, subscripts: Sequence[Value]) -> Value:
        if isinstance(array, list):
            kinds = [Type(m.base, members=m.members) for m in self.result.members]
            places = [dataclasses.replace(self, result=kind) for kind in kinds]
            return [
                place.read(member, subscripts) for place, member in zip(places, array, strict=True)
            ]
        if (sweep := self.tracer.recorder.sweep) and Column in map(type, (array, *subscripts)):
            index = self._in_each_pass(np.arange(sweep.width), array, subscripts)
            if not isinstance(array, Column):
                array = Column(np.broadcast_to(array, (sweep.width, *array.shape)))
            return column_of(array.values[index], self.result.base == "int")
        for k, given in enumerate(subscripts):
            if not isinstance(given, slice) and is_unknown(given):
                return self._read_unknown(array, subscripts, k)
        view, rest = self._selection(array, subscripts)
        return view[rest] if view.ndim else as_scalar(view.item(), self.result.base == "int")

    def _in_each_pass(self, rows: Values, array: Value, subscripts: Sequence[Value]) -> Any:
        """The index into an array that has a first dimension added, in which passes take `rows`."""
        index: list[Any] = [rows]
        for k, (given, size) in enumerate(zip(subscripts, shape_of(array), strict=False)):
            positions = given.values if isinstance(given, Column) else given
            if shape_of(given) or (not isinstance(given, slice) and is_unknown(positions)):
                raise Varies
            index.append(self._checked(positions, size, k))
        return tuple(index)

    def write_passes(
        self, sweep: Sweep, array: Value, subscripts: Sequence[Value], value: Value
    ) -> Value:
        """Returns the array, which becomes a column if it is local and the passes differ."""
        if isinstance(array, list):
            raise Varies
        if Column not in map(type, (array, value, *subscripts)):
            self.write(array, subscripts, value)
            return array
        is_shared = any(array is each for each in sweep.shared)
        if not (is_shared or isinstance(array, Column)):
            array = Column(across(array, sweep.width).copy())
        whole = array[None] if is_shared else array.values
        index = self._in_each_pass(np.arange(sweep.width) * (not is_shared), array, subscripts)
        old = whole[index]
        if verify_fits(self.span, self.span.text, old[0], value):
            if is_shared:
                sweep.overwritten.append((whole, index, old))
            whole[index] = across(value, sweep.width)
        return array

    def _opened(self, subscripts: Sequence[Value], k: int) -> tuple[list[Value], int]:
        """The subscripts with the k-th left empty, and the dimension that it then becomes."""
        others = [*subscripts[:k], slice(1, None), *subscripts[k + 1 :]]
        return others, sum(isinstance(s, slice | np.ndarray) for s in subscripts[:k])

    def _on_this_path(self, given: Value) -> Value:
        """On other paths it may be anything, so there it is 1, for reading and writing alike."""
        mask = self.tracer.mask
        return given if mask is None else self.tracer.chosen(self.span, mask, given, 1)

    def _read_unknown(self, array: Values, subscripts: Sequence[Value], k: int) -> Value:
        tracer, (others, dimension) = self.tracer, self._opened(subscripts, k)
        given = self._on_this_path(subscripts[k])
        candidates = array  # as the same object, instances share its table
        if len(subscripts) > 1:
            candidates = np.moveaxis(self.read(array, others), dimension, 0)
        if not len(candidates):
            raise self._outside(1, 0, k)
        kind = MATRIX if candidates.ndim > 1 or shape_of(given) else REAL
        picked = tracer.apply(self.span, kind, self._picker, candidates, given, kind=Tensor)
        return np.moveaxis(picked, 0, dimension) if shape_of(given) else picked

    def _pick(self, candidates: Tensor, positions: Tensor) -> Tensor:
        place, rank = Subscript(self.span, candidates.shape[0]), len(positions.shape)
        return Tensor.build(
            positions.shape + candidates.shape[1:],
            lambda *i: candidates[(subscript(positions[i[:rank]], place), *i[rank:])],
        )

    def write(self, array: Value, subscripts: Sequence[Value], value: Value) -> None:
        if isinstance(array, list):
            each_member(lambda member, part: self.write(member, subscripts, part), array, value)
            return
        for k, given in enumerate(subscripts):
            if not isinstance(given, slice) and is_unknown(given):
                self._write_unknown(array, subscripts, k, value)
                return
        view, rest = self._selection(array, subscripts)
        if verify_fits(self.span, self.span.text, view[rest], value):
            view[rest] = copied(value)

    def _write_unknown(
        self, array: Values, subscripts: Sequence[Value], k: int, value: Value
    ) -> None:
        """Every element that it could mean chooses between the new value and its old one."""
        tracer, span, given = self.tracer, self.span, self._on_this_path(subscripts[k])
        others, dimension = self._opened(subscripts, k)
        if shape_of(given):
            verify_fits(span, span.text, self.read(array, subscripts), value)
            parts = np.moveaxis(value, dimension, 0).copy()
            for position, part in zip(given.tolist(), parts, strict=True):
                self.write(array, [*subscripts[:k], position, *subscripts[k + 1 :]], part)
            return
        old = np.moveaxis(self.read(array, others), dimension, -1)
        if not (size := old.shape[-1]):
            raise self._outside(1, 0, k)
        verify_fits(span, span.text, old[..., 0], value)
        is_outside = tracer.apply(span, INT, _is_outside, given, size)
        problem = f"in some draws, {span.text} is outside {self.name}, which has {size}."
        tracer.forbid(Forbidden(span, problem), tracer.narrowed(span, tracer.mask, is_outside))
        spread = np.broadcast_arrays(np.arange(1.0, size + 1), np.array(value, float)[..., None])
        new = tracer.apply(span, REAL, _where_equal, given, *map(np.array, spread), old)
        self.write(array, others, np.moveaxis(new, -1, dimension))


def _is_outside(position: Expr, size: Expr) -> Expr:
    return real(~((position >= 1) & (position <= size)))


def _where_equal(position: Expr, number: Expr, new: Expr, old: Expr) -> Expr:
    return where(equal(position, number), new, old)


def verify_fits(span: Span, name: str, old: Value, new: Value) -> bool:
    """False if both are empty, when their sizes need not agree."""
    before, after = shape_of(old), shape_of(new)
    if before != after and not (0 in before and 0 in after):
        problem = f"{name} has {describe_shape(before)}, but is given a value of"
        raise ModelError(span, f"{problem} {describe_shape(after)}.")
    return before == after
