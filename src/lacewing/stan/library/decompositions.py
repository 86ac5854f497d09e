"""Factorisations of matrices."""

from lacewing.ir import linalg
from lacewing.ir.tensor import Tensor
from lacewing.stan.library.sizes import order_of
from lacewing.stan.registry import function


@function("cholesky_decompose", "matrix -> matrix")
def cholesky_decompose(a: Tensor) -> Tensor:
    return linalg.cholesky(a) if order_of(a.shape, "cholesky_decompose") else a


@function("eigenvalues_sym", "matrix -> vector")
def eigenvalues_sym(a: Tensor) -> Tensor:
    order_of(a.shape, "eigenvalues_sym")
    return linalg.eigenvalues(a)
