"""Rearrangements that measure a container, take part of it, or change its type."""

import numpy as np

from lacewing.ir.ops import Values
from lacewing.stan.library.signatures import ALGEBRAIC, CONTAINER, is_numeric, is_sequence
from lacewing.stan.library.sizes import count, position, stretch
from lacewing.stan.registry import SizeError, function
from lacewing.stan.types import INT, Type


def _array_size(x: Type) -> Type | None:
    return INT if x.dimensions else None


def _count(x: Type) -> Type | None:
    return INT if is_numeric(x) else None


def _dimensions(x: Type) -> Type | None:
    return INT.array() if is_numeric(x) else None


@function("size", _array_size, rearranges=True)
@function("rows", "vector|matrix -> int", rearranges=True)
def first_size(x: Values) -> int:
    return len(x)


@function("size num_elements", _count, rearranges=True)
def num_elements(x: Values) -> int:
    return int(np.size(x))


@function("cols", "row_vector|matrix -> int", rearranges=True)
def last_size(x: Values) -> int:
    return int(x.shape[-1])


@function("rows", "row_vector -> int", rearranges=True)
@function("cols", "vector -> int", rearranges=True)
def one(x: Values) -> int:
    return 1


@function("dims", _dimensions, rearranges=True)
def dims(x: Values) -> Values:
    return np.array(np.shape(x), float)


@function(
    "' transpose",
    "vector -> row_vector",
    "row_vector -> vector",
    "matrix -> matrix",
    rearranges=True,
)
def transpose(x: Values) -> Values:
    return x.T


def _whole(x: Type) -> Type | None:
    return x if is_sequence(x) else None


def _end(x: Type, length: Type) -> Type | None:
    return _whole(x) if length == INT else None


def _middle(x: Type, first: Type, length: Type) -> Type | None:
    return _end(x, length) if first == INT else None


@function("reverse", _whole, rearranges=True)
def reverse(x: Values) -> Values:
    return x[::-1]


@function("head", _end, rearranges=True)
def head(x: Values, length: int) -> Values:
    return x[stretch(1, length, len(x), "head")]


@function("tail", _end, rearranges=True)
def tail(x: Values, length: int) -> Values:
    if length > len(x):
        raise SizeError(f"tail asks for the last {length} elements, but there are {len(x)}.")
    return x[len(x) - count(length, "tail") :]


@function("segment", _middle, rearranges=True)
def segment(x: Values, first: int, length: int) -> Values:
    return x[stretch(first, length, len(x), "segment")]


@function("row", "matrix int -> row_vector", rearranges=True)
def row(x: Values, i: int) -> Values:
    return x[position(i, len(x), "row", "row"), :]


@function("col", "matrix int -> vector", rearranges=True)
def col(x: Values, j: int) -> Values:
    return x[:, position(j, x.shape[1], "col", "column")]


@function("sub_row", "matrix int int int -> row_vector", rearranges=True)
def sub_row(x: Values, i: int, j: int, length: int) -> Values:
    columns = stretch(j, length, x.shape[1], "sub_row", "column")
    return x[position(i, len(x), "sub_row", "row"), columns]


@function("sub_col", "matrix int int int -> vector", rearranges=True)
def sub_col(x: Values, i: int, j: int, length: int) -> Values:
    rows = stretch(i, length, len(x), "sub_col", "row")
    return x[rows, position(j, x.shape[1], "sub_col", "column")]


@function("block", "matrix int int int int -> matrix", rearranges=True)
def block(x: Values, i: int, j: int, height: int, width: int) -> Values:
    rows = stretch(i, height, len(x), "block", "row")
    return x[rows, stretch(j, width, x.shape[1], "block", "column")]


@function("diagonal", "matrix -> vector", rearranges=True)
def diagonal(x: Values) -> Values:
    return x.diagonal()


@function("to_vector", f"{CONTAINER} -> vector", rearranges=True)
@function("to_row_vector", f"{CONTAINER} -> row_vector", rearranges=True)
@function("to_array_1d", f"{ALGEBRAIC} -> real[]", rearranges=True)
def by_columns(x: Values) -> Values:
    return x.ravel("F")


def _flattened(x: Type) -> Type | None:
    return Type(x.base, 1) if x.base in ("int", "real") and x.dimensions else None


@function("to_array_1d", _flattened, rearranges=True)
def by_rows(x: Values) -> Values:
    return x.ravel()


@function("to_matrix", "matrix|real[,]|row_vector[] -> matrix", rearranges=True)
@function("to_array_2d", "matrix -> real[,]", rearranges=True)
@function("to_row_vector_array", "matrix -> row_vector[]", rearranges=True)
def retyped(x: Values) -> Values:
    return x


@function("to_matrix", "vector[] -> matrix", rearranges=True)
@function("to_vector_array", "matrix -> vector[]", rearranges=True)
def as_columns(x: Values) -> Values:
    return x.T


@function("to_matrix", "vector -> matrix", rearranges=True)
def one_column(x: Values) -> Values:
    return x[:, None]


@function("to_matrix", "row_vector -> matrix", rearranges=True)
def one_row(x: Values) -> Values:
    return x[None, :]


@function("to_matrix", f"{CONTAINER} int int int -> matrix", rearranges=True)
def filled(x: Values, rows: int, columns: int, column_major: int) -> Values:
    if count(rows, "to_matrix") * count(columns, "to_matrix") != x.size:
        raise SizeError(f"to_matrix cannot make a {rows} by {columns} matrix of {x.size} elements.")
    return x.ravel("F").reshape((rows, columns), order="F" if column_major else "C")


@function("to_matrix", f"{CONTAINER} int int -> matrix", rearranges=True)
def filled_by_columns(x: Values, rows: int, columns: int) -> Values:
    return filled(x, rows, columns, 1)
