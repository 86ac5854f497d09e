"""Functions that make a container by repeating, joining or counting."""

import math

import numpy as np

from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import floor, where
from lacewing.ir.limits import MOST_ELEMENTS, allowed
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor
from lacewing.stan.library.signatures import Rule
from lacewing.stan.library.sizes import count, order_of, position, require
from lacewing.stan.registry import SizeError, function
from lacewing.stan.types import INT, Type

_SEQUENCES = {
    "int_array": "int[]",
    "array": "real[]",
    "vector": "vector",
    "row_vector": "row_vector",
}


def _repeated(x: Values | float, name: str, *sizes: int) -> Values:
    shape = (*[count(size, name) for size in sizes], *np.shape(x))
    allowed(math.prod(shape) or math.prod(filter(None, shape)) // MOST_ELEMENTS)
    result = np.empty(shape)
    result[...] = x
    return result


def _repetition(dimensions: int) -> Rule:
    def rule(*given: Type) -> Type | None:
        return given[0].array(dimensions) if given[1:] == (INT,) * dimensions else None

    return rule


@function("rep_array", _repetition(1), rearranges=True)
def rep_array(x: Values, n: int) -> Values:
    return _repeated(x, "rep_array", n)


@function("rep_array", _repetition(2), rearranges=True)
def rep_array_2d(x: Values, m: int, n: int) -> Values:
    return _repeated(x, "rep_array", m, n)


@function("rep_array", _repetition(3), rearranges=True)
def rep_array_3d(x: Values, k: int, m: int, n: int) -> Values:
    return _repeated(x, "rep_array", k, m, n)


@function("rep_vector", "real int -> vector", rearranges=True)
def rep_vector(x: float, n: int) -> Values:
    return _repeated(x, "rep_vector", n)


@function("rep_row_vector", "real int -> row_vector", rearranges=True)
def rep_row_vector(x: float, n: int) -> Values:
    return _repeated(x, "rep_row_vector", n)


@function("rep_matrix", "real int int -> matrix", rearranges=True)
def rep_matrix(x: float, rows: int, columns: int) -> Values:
    return _repeated(x, "rep_matrix", rows, columns)


@function("rep_matrix", "row_vector int -> matrix", rearranges=True)
def repeated_rows(x: Values, rows: int) -> Values:
    return _repeated(x, "rep_matrix", rows)


@function("rep_matrix", "vector int -> matrix", rearranges=True)
def repeated_columns(x: Values, columns: int) -> Values:
    return repeated_rows(x, columns).T


@function(
    "append_row",
    "vector|real vector -> vector",
    "vector real -> vector",
    rearranges=True,
)
@function(
    "append_col",
    "row_vector|real row_vector -> row_vector",
    "row_vector real -> row_vector",
    rearranges=True,
)
def end_to_end(x: Values, y: Values) -> Values:
    return np.concatenate((x, y), axis=None)


@function("append_row", "matrix|row_vector matrix|row_vector -> matrix", rearranges=True)
def append_row(x: Values, y: Values) -> Values:
    need = "The arguments of append_row must have the same number of columns"
    require(x.shape[-1] == y.shape[-1], need, x.shape, y.shape)
    return np.vstack((x, y))


@function("append_col", "matrix|vector matrix|vector -> matrix", rearranges=True)
def append_col(x: Values, y: Values) -> Values:
    need = "The arguments of append_col must have the same number of rows"
    require(len(x) == len(y), need, x.shape, y.shape)
    return np.column_stack((x, y))


def _joined(x: Type, y: Type) -> Type | None:
    return None if not x.dimensions else x if x.accepts(y) else y if y.accepts(x) else None


@function("append_array", _joined, rearranges=True)
def append_array(x: Values, y: Values) -> Values:
    if not (len(x) and len(y)):
        return x if len(x) else y
    need = "The arguments of append_array must agree in every size but the first"
    require(x.shape[1:] == y.shape[1:], need, x.shape, y.shape)
    return np.concatenate((x, y))


@function("diag_matrix", "vector -> matrix", rearranges=True)
def diag_matrix(x: Values) -> Values:
    allowed(len(x) ** 2)
    return np.diag(x)


@function("identity_matrix", "int -> matrix", rearranges=True)
def identity_matrix(n: int) -> Values:
    return diag_matrix(np.ones(count(n, "identity_matrix")))


@function("symmetrize_from_lower_tri", "matrix -> matrix", rearranges=True)
def symmetrize_from_lower_tri(x: Values) -> Values:
    return np.where(np.tri(order_of(x.shape, "symmetrize_from_lower_tri"), dtype=bool), x, x.T)


@function("uniform_simplex", "int -> vector", rearranges=True)
def uniform_simplex(n: int) -> Values:
    if n < 1:
        raise SizeError(f"A simplex needs at least one element, but uniform_simplex is given {n}.")
    return np.full(allowed(n), 1 / n)


def _patterns(suffix: str, result: str) -> None:
    @function(f"zeros_{suffix}", f"int -> {result}", rearranges=True)
    def zeros(n: int) -> Values:
        return np.zeros(count(n, f"zeros_{suffix}"))

    @function(f"ones_{suffix}", f"int -> {result}", rearranges=True)
    def ones(n: int) -> Values:
        return np.ones(count(n, f"ones_{suffix}"))

    @function(f"one_hot_{suffix}", f"int int -> {result}", rearranges=True)
    def one_hot(n: int, k: int) -> Values:
        return np.eye(1, allowed(n), position(k, n, f"one_hot_{suffix}")).ravel()


for _suffix, _result in _SEQUENCES.items():
    _patterns(_suffix, _result)


@function("linspaced_array", "int real real -> real[]")
@function("linspaced_vector", "int real real -> vector")
@function("linspaced_row_vector", "int real real -> row_vector")
def linspaced(n: int, low: Expr, high: Expr) -> Tensor:
    step = (high - low) / max(count(n, "a linspaced function") - 1, 1)
    spaced = Tensor.build([n], lambda i: where(i < n - 1, low + real(i) * step, high))
    return spaced.map(lambda value: where(low <= high, value, math.nan))


@function("linspaced_int_array", "int int int -> int[]")
def linspaced_integers(n: int, low: Expr, high: Expr) -> Tensor:
    """Equal whole steps, or equal runs if there are too few integers. It may end below `high`."""
    span = high - low
    step, run = floor(span / max(n - 1, 1)), floor((n + span) / (span + 1))

    def at(i: Expr) -> Expr:
        value = high if n == 1 else low + where(span + 1 < n, floor(i / run), i * step)
        return where(low <= high, value, math.nan)

    return Tensor.build([count(n, "linspaced_int_array")], at)
