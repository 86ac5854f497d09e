"""Matrices in compressed sparse row form: values w, their columns v, and where rows start, u."""

import numpy as np

from lacewing.ir import linalg
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor
from lacewing.stan.library.sizes import count
from lacewing.stan.registry import SizeError, function
from lacewing.stan.types import INT, MATRIX, VECTOR, Type

_PARTS = Type("tuple", members=(VECTOR, INT.array(), INT.array()))


def _data(x: Tensor, what: str) -> Values:
    if not x.size:
        return np.empty(x.shape)
    if not x.body.is_data:
        raise SizeError(f"{what} must be known before sampling.")
    return x.values()


@function("csr_extract", lambda a: _PARTS if a == MATRIX else None)
def csr_extract(a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    values = _data(a, "The matrix from which a sparse form is extracted")
    rows, columns = values.nonzero()
    starts = rows.searchsorted(np.arange(len(values) + 1))
    return Tensor.of(values[rows, columns]), Tensor.of(columns + 1.0), Tensor.of(starts + 1.0)


@function("csr_extract_w", "matrix -> vector")
def csr_extract_w(a: Tensor) -> Tensor:
    return csr_extract(a)[0]


@function("csr_extract_v", "matrix -> int[]")
def csr_extract_v(a: Tensor) -> Tensor:
    return csr_extract(a)[1]


@function("csr_extract_u", "matrix -> int[]")
def csr_extract_u(a: Tensor) -> Tensor:
    return csr_extract(a)[2]


def _places(height: int, width: int, w: Tensor, v: Tensor, u: Tensor) -> tuple[Values, Values]:
    """The 0-based row and column of each value."""
    columns, starts = (_data(x, "The positions in a sparse matrix").astype(int) - 1 for x in (v, u))
    if len(columns) != w.size:
        raise SizeError(f"A sparse matrix has {w.size} values, but columns for {len(columns)}.")
    if len(starts) != count(height, "a sparse matrix") + 1:
        raise SizeError(
            f"A sparse matrix of {height} rows needs {height + 1} row starts, not {len(starts)}."
        )
    if starts[0] or starts[-1] != w.size or (np.diff(starts) < 0).any():
        raise SizeError(
            f"The row starts of a sparse matrix of {w.size} values must rise from 1 to "
            f"{w.size + 1}."
        )
    if (outside := columns[(columns < 0) | (columns >= count(width, "a sparse matrix"))]).size:
        raise SizeError(f"A sparse matrix of {width} columns has no column {outside[0] + 1}.")
    return np.arange(height).repeat(np.diff(starts)), columns


@function("csr_to_dense_matrix", "int int vector int[] int[] -> matrix")
def csr_to_dense_matrix(height: int, width: int, w: Tensor, v: Tensor, u: Tensor) -> Tensor:
    rows, columns = _places(height, width, w, v, u)
    flat = linalg.group_sums(w, rows * width + columns, height * width)
    return Tensor.build((height, width), lambda i, j: flat[i * width + j])


@function("csr_matrix_times_vector", "int int vector int[] int[] vector -> vector")
def csr_matrix_times_vector(
    height: int, width: int, w: Tensor, v: Tensor, u: Tensor, x: Tensor
) -> Tensor:
    rows, columns = _places(height, width, w, v, u)
    if x.size != width:
        raise SizeError(
            f"A sparse matrix of {width} columns cannot multiply a vector of size {x.size}."
        )
    at = Tensor.of(columns)
    terms = Tensor.build(w.shape, lambda k: w[k] * x[at[k]])
    return linalg.group_sums(terms, rows, height)
