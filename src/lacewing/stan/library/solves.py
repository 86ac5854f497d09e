"""Division by matrices, and inverses."""

import numpy as np

from lacewing.ir import linalg
from lacewing.ir.factorisations import (
    GENERAL,
    LOWER,
    LOWER_TRANSPOSED,
    POSITIVE_DEFINITE,
    qr,
    solve,
)
from lacewing.ir.linalg import symmetric_part, transpose
from lacewing.ir.tensor import Tensor
from lacewing.stan.library.products import crossprod
from lacewing.stan.library.sizes import order_of, require
from lacewing.stan.registry import function


def _left(names: str, kind: int) -> None:
    @function(names, "matrix vector -> vector", "matrix matrix -> matrix")
    def divide(a: Tensor, b: Tensor) -> Tensor:
        need = "In a division on the left, both arguments must have the same number of rows"
        require(order_of(a.shape, "A division") == b.shape[0], need, a.shape, b.shape)
        return solve(a, b, kind)


def _right(names: str, kind: int) -> None:
    @function(names, "row_vector matrix -> row_vector", "matrix matrix -> matrix")
    def divide(b: Tensor, a: Tensor) -> Tensor:
        need = "In a division on the right, both arguments must have the same number of columns"
        require(order_of(a.shape, "A division") == b.shape[-1], need, b.shape, a.shape)
        return transpose(solve(transpose(a) if kind == GENERAL else a, transpose(b), kind))


_left("\\ mdivide_left", GENERAL)
_left("mdivide_left_spd", POSITIVE_DEFINITE)
_left("mdivide_left_tri_low", LOWER)
_right("/ divide mdivide_right", GENERAL)
_right("mdivide_right_spd", POSITIVE_DEFINITE)
_right("mdivide_right_tri_low", LOWER_TRANSPOSED)


def _inverse(a: Tensor, name: str, kind: int) -> Tensor:
    return solve(a, Tensor.of(np.eye(order_of(a.shape, name))), kind)


@function("inverse", "matrix -> matrix")
def inverse(a: Tensor) -> Tensor:
    order_of(a.shape, "inverse")
    return linalg.inverse(a)


@function("inverse_spd", "matrix -> matrix")
def inverse_spd(a: Tensor) -> Tensor:
    return symmetric_part(_inverse(a, "inverse_spd", POSITIVE_DEFINITE))


@function("chol2inv", "matrix -> matrix")
def inverse_from_factor(factor: Tensor) -> Tensor:
    return crossprod(_inverse(factor, "chol2inv", LOWER))


@function("generalized_inverse", "matrix -> matrix")
def generalized_inverse(a: Tensor) -> Tensor:
    """A matrix that depends on parameters must have full rank, as its gradient requires."""
    if a.body.is_data and np.isfinite(values := a.values()).all():
        return Tensor.of(np.linalg.pinv(values))
    if a.shape[0] < a.shape[1]:
        return transpose(generalized_inverse(transpose(a)))
    q, r = qr(a)
    return solve(transpose(r), transpose(q), LOWER_TRANSPOSED)
