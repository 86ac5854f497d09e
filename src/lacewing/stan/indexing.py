"""Reads and writes parts of containers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lacewing.errors import ModelError, Span
from lacewing.ir.expr import Expr
from lacewing.ir.forms import Subscript, subscript
from lacewing.ir.functions import equal, where
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor
from lacewing.stan.tracer import Tracer
from lacewing.stan.types import MATRIX, REAL, Type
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
        problem = f"there are {len(is_single)} subscripts here, but a value of type {base} takes {base.rank}."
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

    def __post_init__(self) -> None:
        self._picker: Callable[[Tensor, Tensor], Tensor] = self._pick

    def _outside(self, position: float, size: int) -> Forbidden:
        return Forbidden(
            self.span,
            f"{self.span.text} asks for element {position:.0f} of {self.name}, which has {size}.",
            "Subscripts count from 1. For a column that counts from 0, or skips numbers, use "
            "--set 'group=index(column)'.",
        )

    def _checked(self, given: Value, size: int) -> int | slice | Values:
        if isinstance(given, slice):
            first, last = given.start, size if given.stop is None else given.stop
            if first != first or last != last:
                raise ModelError(self.span, "the ends of a range must be known before sampling.")
            if first <= last and (first < 1 or last > size):
                raise self._outside(first if first < 1 else last, size)
            return slice(first - 1, last) if first <= last else slice(0, 0)
        if isinstance(given, np.ndarray):
            if (wrong := (given < 1) | (given > size)).any():
                raise self._outside(given[wrong][0], size)
            return given.astype(np.int64) - 1
        if not 1 <= given <= size:
            raise self._outside(given, size)
        return int(given) - 1

    def _selection(self, array: Values, subscripts: Sequence[Value]) -> tuple[Values, Any]:
        """A view that single subscripts and ranges give, and the index of what is left to choose."""
        checked = [self._checked(s, size) for s, size in zip(subscripts, array.shape, strict=False)]
        view = array[(*[slice(None) if isinstance(s, np.ndarray) else s for s in checked], ...)]
        kept = [s for s in checked if not isinstance(s, int)]
        if not any(isinstance(s, np.ndarray) for s in kept):
            return view, ...
        pairs = zip(kept, view.shape, strict=False)
        return view, np.ix_(*[s if isinstance(s, np.ndarray) else np.arange(n) for s, n in pairs])

    def read(self, array: Value, subscripts: Sequence[Value]) -> Value:
        if isinstance(array, list):
            kinds = [Type(m.base, members=m.members) for m in self.result.members]
            places = [Place(self.tracer, self.span, self.name, kind) for kind in kinds]
            return [
                place.read(member, subscripts) for place, member in zip(places, array, strict=True)
            ]
        for k, given in enumerate(subscripts):
            if not isinstance(given, slice) and is_unknown(given):
                return self._read_unknown(array, subscripts, k)
        view, rest = self._selection(array, subscripts)
        return view[rest] if view.ndim else as_scalar(view.item(), self.result.base == "int")

    def _opened(self, subscripts: Sequence[Value], k: int) -> tuple[list[Value], int]:
        """The subscripts with the k-th left empty, and the dimension that it then becomes."""
        others = [*subscripts[:k], slice(1, None), *subscripts[k + 1 :]]
        return others, sum(isinstance(s, slice | np.ndarray) for s in subscripts[:k])

    def _read_unknown(self, array: Values, subscripts: Sequence[Value], k: int) -> Value:
        tracer, (others, dimension), given = self.tracer, self._opened(subscripts, k), subscripts[k]
        candidates = np.moveaxis(self.read(array, others), dimension, 0)
        if not len(candidates):
            raise self._outside(1, 0)
        if tracer.mask is not None:
            given = tracer.chosen(self.span, tracer.mask, given, 1)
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
            if isinstance(given, slice) or not is_unknown(given):
                continue
            if shape_of(given):
                raise ModelError(
                    self.span, "several unknown subscripts on the left are not supported."
                )
            others, dimension = self._opened(subscripts, k)
            old = self.read(array, others)
            number = np.expand_dims(
                np.arange(1.0, old.shape[dimension] + 1),
                [d for d in range(old.ndim) if d != dimension],
            )
            verify_fits(self.span, self.span.text, old.take(0, dimension), np.asarray(value))
            spread = [
                np.broadcast_to(a, old.shape).copy()
                for a in (number, np.expand_dims(np.array(value, float), dimension))
            ]
            self.write(
                array, others, self.tracer.apply(self.span, REAL, _where_equal, given, *spread, old)
            )
            return
        view, rest = self._selection(array, subscripts)
        verify_fits(self.span, self.span.text, view[rest], value)
        view[rest] = copied(value)


def _where_equal(position: Expr, number: Expr, new: Expr, old: Expr) -> Expr:
    return where(equal(position, number), new, old)


def verify_fits(span: Span, name: str, old: Value, new: Value) -> None:
    if shape_of(old) != shape_of(new) and (np.size(old) or np.size(new)):
        raise ModelError(
            span,
            f"{name} has {describe_shape(shape_of(old))}, but is given a value of "
            f"{describe_shape(shape_of(new))}.",
        )
