"""Stan's constrained types, each a flat density with Stan's own unconstrained coordinates."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lacewing.distributions import spaces
from lacewing.distributions.base import Requirement, Vector
from lacewing.distributions.spaces import columns_add_up, near
from lacewing.ir.expr import Axis, Expr, real
from lacewing.ir.forms import every, total
from lacewing.ir.functions import exp, log, maximum, sqrt, square, where
from lacewing.ir.linalg import cumulative_sum, transpose
from lacewing.ir.tensor import Tensor
from lacewing.stan.registry import SizeError


def _balanced(free: Tensor) -> Tensor:
    """A vector one longer that sums to zero, through the Helmert basis."""
    size = free.size
    steps = Tensor.build((size,), lambda k: free[k] / sqrt((k + 1) * (k + 2)))
    from_end = cumulative_sum(Tensor.build((size,), lambda k: steps[size - 1 - k]))

    def element(k: Expr) -> Expr:
        later = where(k < size, from_end[maximum(size - 1 - k, 0)], 0.0)
        return later - k * steps[maximum(k - 1, 0)]

    return Tensor.build((size + 1,), element)


def _contrasts(x: Tensor) -> Tensor:
    """The inverse of `_balanced`. A constant added to every element changes nothing."""
    sums = cumulative_sum(x)
    return Tensor.build(
        (x.size - 1,), lambda k: (sums[k] - (k + 1) * x[k + 1]) / sqrt((k + 1) * (k + 2))
    )


def _shares(free: Tensor) -> tuple[Tensor, Expr]:
    logs = _balanced(free)
    whole = spaces.log_total(logs)
    shares = Tensor.build(logs.shape, lambda k: exp(logs[k] - whole))
    return shares, 0.5 * math.log(logs.size) - logs.size * whole


def _log_ratios(shares: Tensor) -> Tensor:
    return _contrasts(shares.map(log))


def _column(x: Tensor, j: Expr) -> Tensor:
    return Tensor.build(x.shape[:1], lambda i: x[i, j])


def _each_column(x: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    across = Axis(x.shape[1])
    column = function(_column(x, across.index))
    return Tensor((*column.axes, across), column.body)


def _each_way(x: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    return transpose(_each_column(transpose(_each_column(x, function)), function))


def _from_columns(free: Tensor, rows: int) -> Tensor:
    return Tensor.build((rows, free.size // rows), lambda i, j: free[i + rows * j])


def _by_columns(x: Tensor) -> Tensor:
    return Tensor.build((x.size,), transpose(x).flat)


def _rolled(x: Tensor, by: int) -> Tensor:
    rows, columns = (Tensor.of(np.roll(np.arange(size), by)) for size in x.shape)
    return Tensor.build(x.shape, lambda i, j: x[rows[i], columns[j]])


class _Simplex(Vector):
    @property
    def free_size(self) -> int:
        return self.shape[0] - 1

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return spaces.on_simplex(x)

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        return _shares(free)

    def unconstrain(self, x: Tensor) -> Tensor:
        return _log_ratios(x)


class _Stochastic(Vector):
    """Either way round, the coordinates form a matrix that is stored by columns."""

    line: ClassVar[str] = "column"

    def _upright(self, x: Tensor) -> Tensor:
        return x if self.line == "column" else transpose(x)

    @property
    def _free_shape(self) -> tuple[int, int]:
        rows, columns = self.shape
        return (rows - 1, columns) if self.line == "column" else (rows, columns - 1)

    @property
    def free_size(self) -> int:
        return max(math.prod(self._free_shape), 0)

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return spaces.columns_on_simplex(self._upright(x), self.line)

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        raw = self._upright(_from_columns(free, self._free_shape[0]))
        value = _each_column(raw, lambda column: _shares(column)[0])
        return self._upright(value), total(raw.shape[1], lambda j: _shares(_column(raw, j))[1])

    def unconstrain(self, x: Tensor) -> Tensor:
        return _by_columns(self._upright(_each_column(self._upright(x), _log_ratios)))


class _RowStochastic(_Stochastic):
    line = "row"


class _SumToZeroVector(Vector):
    @property
    def free_size(self) -> int:
        return max(self.shape[0] - 1, 0)

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return [Requirement(near(x.sum(), 0), "made of numbers that add up to 0")]

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        return _balanced(free), real(0)

    def unconstrain(self, x: Tensor) -> Tensor:
        return _contrasts(x)


class _SumToZeroMatrix(Vector):
    """The vector's basis both ways, but Stan moves the first row and column to the end."""

    @property
    def free_size(self) -> int:
        return math.prod(max(size - 1, 0) for size in self.shape)

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return [columns_add_up(transpose(x), 0, "row"), columns_add_up(x, 0, "column")]

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        balanced = _each_way(_from_columns(free, self.shape[0] - 1), _balanced)
        return _rolled(balanced, -1), real(0)

    def unconstrain(self, x: Tensor) -> Tensor:
        return _by_columns(_each_way(_rolled(x, 1), _contrasts))


class _Ordered(Vector):
    """The coordinates are the first element and the logs of the gaps."""

    logged_from: ClassVar[int] = 1

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        rising = every(x.size - 1, lambda k: x[k] < x[k + 1])
        return [Requirement(rising, "in strictly increasing order")]

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        first = self.logged_from
        steps = Tensor.build(self.shape, lambda k: where(k < first, free[k], exp(free[k])))
        return cumulative_sum(steps), total(free.size - first, lambda k: free[k + first])

    def unconstrain(self, x: Tensor) -> Tensor:
        def coordinate(k: Expr) -> Expr:
            step = x[k] - where(k > 0, x[maximum(k - 1, 0)], 0.0)
            return where(k < self.logged_from, step, log(step))

        return Tensor.build(self.shape, coordinate)


class _PositiveOrdered(_Ordered):
    logged_from = 0

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return [*super().support_requirements(x), Requirement(x[0] >= 0, "zero or more throughout")]


class _UnitVector(Vector):
    """The direction of a standard normal vector, whose density stands in for a Jacobian."""

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return [Requirement(near(x.map(square).sum(), 1), "of length 1")]

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        squares = total(free.size, lambda k: square(free[k]))
        return Tensor.build(self.shape, lambda k: free[k] / sqrt(squares)), -0.5 * squares


@dataclass(frozen=True, eq=False)
class _Declared(Vector):
    """A flat density on the space that comes next among a type's bases.

    It also spares the spaces the sizes that leave no coordinates, or no elements.
    """

    sizes: tuple[int, ...]
    only_value: float  # of the elements, if there are no coordinates

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sizes

    @property
    def normalised(self) -> bool:
        return False

    def log_density(self, x: Tensor) -> Expr:
        return real(0)

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        return super().support_requirements(x) if all(self.sizes) else []

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        if not self.free_size:
            return Tensor(tuple(map(Axis, self.sizes)), real(self.only_value)), real(0)
        return super().constrain(free)

    def unconstrain(self, x: Tensor) -> Tensor:
        return super().unconstrain(x) if self.free_size else Tensor((Axis(0),), real(0))


CONSTRAINED: dict[str, Callable[..., Vector]] = {}  # from the sizes as they are written


def _declare(
    name: str, space: type, rank: int, only_value: float = 1, may_be_empty: bool = True
) -> None:
    family = type(name, (_Declared, space), {})

    def sized(*sizes: int) -> Vector:
        shape = sizes * (rank // len(sizes))
        if not (may_be_empty or all(shape)):
            raise SizeError(f"A {name} must have at least one element.")
        if space is spaces.CovarianceFactor and shape[0] < shape[1]:
            raise SizeError(
                f"A {name} needs at least as many rows as columns, "
                f"but this is {shape[0]} by {shape[1]}."
            )
        made: Vector = family(shape, only_value)
        return made

    CONSTRAINED[name] = sized


_declare("simplex", _Simplex, 1, may_be_empty=False)
_declare("ordered", _Ordered, 1)
_declare("positive_ordered", _PositiveOrdered, 1)
_declare("unit_vector", _UnitVector, 1, may_be_empty=False)
_declare("sum_to_zero_vector", _SumToZeroVector, 1, only_value=0)
_declare("sum_to_zero_matrix", _SumToZeroMatrix, 2, only_value=0)
_declare("column_stochastic_matrix", _Stochastic, 2)
_declare("row_stochastic_matrix", _RowStochastic, 2)
_declare("corr_matrix", spaces.Correlation, 2)
_declare("cov_matrix", spaces.Covariance, 2)
_declare("cholesky_factor_corr", spaces.CorrelationFactor, 2)
_declare("cholesky_factor_cov", spaces.CovarianceFactor, 2)
