"""Factorisations of matrices, and functions of square matrices."""

import math
from collections.abc import Callable

from lacewing.ir import factorisations, linalg
from lacewing.ir.expr import Expr, real
from lacewing.ir.tensor import Tensor
from lacewing.stan.library.products import if_symmetric, product
from lacewing.stan.library.sizes import order_of
from lacewing.stan.registry import function
from lacewing.stan.types import MATRIX, VECTOR, Type


def _square(a: Tensor, name: str) -> Tensor:
    order_of(a.shape, name)
    return a


@function("cholesky_decompose", "matrix -> matrix")
def cholesky_decompose(a: Tensor) -> Tensor:
    return linalg.strict_cholesky(_square(a, "cholesky_decompose"))


@function("determinant", "matrix -> real")
def determinant(a: Tensor) -> Expr:
    return factorisations.determinant(_square(a, "determinant"))[0]


@function("log_determinant", "matrix -> real")
def log_determinant(a: Tensor) -> Expr:
    return factorisations.determinant(_square(a, "log_determinant"))[1]


@function("log_determinant_spd", "matrix -> real")
def log_determinant_spd(a: Tensor) -> Expr:
    if not order_of(a.shape, "log_determinant_spd"):
        return real(0)
    return if_symmetric(a, linalg.log_determinant(a))


@function("matrix_exp", "matrix -> matrix")
def matrix_exp(a: Tensor) -> Tensor:
    return linalg.exponential(_square(a, "matrix_exp"))


@function("matrix_exp_multiply", "matrix matrix -> matrix")
def matrix_exp_multiply(a: Tensor, b: Tensor) -> Tensor:
    return product(matrix_exp(a), b)


@function("scale_matrix_exp_multiply", "real matrix matrix -> matrix")
def scale_matrix_exp_multiply(scale: Expr, a: Tensor, b: Tensor) -> Tensor:
    return matrix_exp_multiply(a.map(lambda value: scale * value), b)


@function("matrix_power", "matrix int -> matrix")
def matrix_power(a: Tensor, exponent: int) -> Tensor:
    power = linalg.power(_square(a, "matrix_power"), abs(exponent))
    return power if exponent >= 0 else power.map(lambda value: math.nan)


def _decomposition(
    name: str, parts: dict[str, Type], decompose: Callable[[Tensor], tuple[Tensor, ...]]
) -> None:
    """One function that gives a tuple, and one for each of its members."""
    members = Type("tuple", members=tuple(parts.values()))

    @function(name, lambda a: members if a == MATRIX else None)
    def whole(a: Tensor) -> tuple[Tensor, ...]:
        return decompose(a)

    def register(part: str, position: int) -> None:
        @function(part, f"matrix -> {parts[part]}")
        def member(a: Tensor) -> Tensor:
            return decompose(a)[position]

    for position, part in enumerate(parts):
        register(part, position)


_decomposition(
    "eigendecompose_sym",
    {"eigenvectors_sym": MATRIX, "eigenvalues_sym": VECTOR},
    lambda a: factorisations.eigenpairs(_square(a, "An eigendecomposition")),
)
_decomposition("qr_thin", {"qr_thin_Q": MATRIX, "qr_thin_R": MATRIX}, factorisations.qr)
_decomposition("qr", {"qr_Q": MATRIX, "qr_R": MATRIX}, lambda a: factorisations.qr(a, thin=False))
_decomposition(
    "svd", {"svd_U": MATRIX, "singular_values": VECTOR, "svd_V": MATRIX}, factorisations.svd
)
