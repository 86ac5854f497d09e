"""Vectors and matrices of expressions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.ir.expr import Axis, Expr, Operand, lift, real, table
from lacewing.ir.forms import Fold, Routine, element, fold, matrix, pick, substitute
from lacewing.ir.functions import maximum, square, where
from lacewing.ir.ops import Values


class Ragged(Exception):
    """Rows that must be alike are not. `ir.plates.in_groups` retries with each kind alone."""

    def __init__(self, kinds: Sequence[Expr]) -> None:
        self.kinds = kinds


@dataclass(frozen=True, eq=False)
class Tensor:
    """An array whose element is `body`. Any other free axes of the body are a plate's rows.

    A vector may have a `length` that varies by row, and is then padded to the longest.
    """

    axes: tuple[Axis, ...]
    body: Expr
    length: Expr | None = None

    @classmethod
    def build(cls, shape: Sequence[int], at: Callable[..., Operand]) -> Tensor:
        """The array whose element at 0-based integer positions i, j, ... is `at(i, j, ...)`."""
        axes = tuple(Axis(size) for size in shape)
        return cls(axes, real(0) if 0 in shape else lift(at(*[axis.index for axis in axes])))

    @classmethod
    def of(cls, values: Values) -> Tensor:
        axes = tuple(Axis(size) for size in values.shape)
        return cls(axes, table(values, axes) if values.size else real(0))

    @property
    def shape(self) -> tuple[int, ...]:
        if self.length is not None:
            raise Ragged([self.length])
        return tuple(axis.size for axis in self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def count(self) -> Expr:
        """The number of elements in each row."""
        return lift(self.size) if self.length is None else self.length

    def __getitem__(self, index: Operand | tuple[Operand, ...]) -> Expr:
        """The element at 0-based integers. One that is not data must come from `subscript`."""
        given = [lift(i) for i in (index if isinstance(index, tuple) else (index,))]
        positions = dict(zip(self.axes, given, strict=True))
        picked = {axis: Axis(axis.size) for axis, i in positions.items() if not i.is_data}
        result = substitute(self.body, positions | {old: new.index for old, new in picked.items()})
        for old, new in picked.items():
            result = pick(new, result, positions[old])
        return result

    def on_new_axes(self) -> Tensor:
        """The same array. A sum inside it may bind its old axes, so those cannot be a plate's."""
        return Tensor.build(self.shape, lambda *index: self[index])

    def flat(self, index: Expr) -> Expr:
        """The element at a position, given as data, counted row by row."""
        parts = np.unravel_index(index.payload, self.shape) if self.axes else ()
        return self[tuple(table(part, index.axes) for part in parts)]

    def map(self, function: Callable[[Expr], Operand]) -> Tensor:
        """Apply a function to every element."""
        return Tensor(self.axes, lift(function(self.body)), self.length)

    def fold(self, kind: Fold) -> Expr:
        result = self.body
        if self.length is not None:
            result = where(self.axes[0].index < self.length, real(result), kind.identity)
        for axis in reversed(self.axes):
            result = fold(kind, axis, result)
        return real(result)

    def sum(self) -> Expr:
        return self.fold(Fold.SUM)

    def max(self) -> Expr:
        return self.fold(Fold.MAXIMUM)

    def min(self) -> Expr:
        return -self.map(Expr.__neg__).max()

    def mean(self) -> Expr:
        return self.sum() / self.count

    def variance(self) -> Expr:
        """With n - 1 as the divisor; 0 for one element."""
        centre = self.mean()
        return self.map(lambda value: square(value - centre)).sum() / maximum(self.count - 1, 1)

    def values(self) -> Values:
        """The numbers of an array that is data, and the same in every row."""
        if any(axis not in self.axes for axis in self.body.axes):
            raise Ragged([self.body])
        return np.broadcast_to(self.body.along(self.axes), self.shape)

    def through(self, routine: Routine, shape: Sequence[int]) -> Tensor:
        """The array, of the given shape, that a routine makes of this one."""
        if 0 in shape:
            return Tensor.of(np.empty(shape))
        own = self.on_new_axes()
        result = matrix(routine, own.axes, own.body)
        flat = Tensor.of(np.arange(math.prod(shape)).reshape(shape))
        return flat.map(lambda index: element(result, index))
