"""Products of vectors and matrices."""

import math

from lacewing.ir import linalg
from lacewing.ir.expr import Axis, Expr, real
from lacewing.ir.forms import total
from lacewing.ir.functions import equal, fixed, square, where
from lacewing.ir.linalg import transpose
from lacewing.ir.tensor import Tensor
from lacewing.stan.library.reductions import dot_product
from lacewing.stan.library.signatures import ONE_WAY
from lacewing.stan.library.sizes import order_of, require, side_by_side
from lacewing.stan.registry import function


@function("* multiply", "row_vector vector -> real")
def inner(x: Tensor, y: Tensor) -> Expr:
    x, other = side_by_side(x, y, "a product of a row vector and a vector")
    return x.map(lambda value: real(value) * other).sum()


@function("* multiply", "vector row_vector -> matrix")
def outer(x: Tensor, y: Tensor) -> Tensor:
    return Tensor.build(x.shape + y.shape, lambda i, j: real(x[i]) * y[j])


@function(
    "* multiply",
    "matrix vector -> vector",
    "row_vector matrix -> row_vector",
    "matrix matrix -> matrix",
)
def product(x: Tensor, y: Tensor) -> Tensor:
    need = "In a product, the first factor must have as many columns as the second has rows"
    require(x.shape[-1] == y.shape[0], need, x.shape, y.shape)
    return linalg.product(x, y)


@function("crossprod", "matrix -> matrix")
def crossprod(x: Tensor) -> Tensor:
    return linalg.product(transpose(x), x)


@function("tcrossprod", "matrix -> matrix")
def tcrossprod(x: Tensor) -> Tensor:
    return linalg.product(x, transpose(x))


@function("multiply_lower_tri_self_transpose", "matrix -> matrix")
def lower_times_transpose(x: Tensor) -> Tensor:
    return tcrossprod(Tensor.build(x.shape, lambda i, j: where(j <= i, x[i, j], 0.0)))


@function("diag_pre_multiply", f"{ONE_WAY} matrix -> matrix")
def scale_rows(scales: Tensor, x: Tensor) -> Tensor:
    need = "diag_pre_multiply needs one element of the vector for each row of the matrix"
    require(scales.size == x.shape[0], need, scales.shape, x.shape)
    return Tensor.build(x.shape, lambda i, j: scales[i] * x[i, j])


@function("diag_post_multiply", f"matrix {ONE_WAY} -> matrix")
def scale_columns(x: Tensor, scales: Tensor) -> Tensor:
    need = "diag_post_multiply needs one element of the vector for each column of the matrix"
    require(scales.size == x.shape[1], need, x.shape, scales.shape)
    return Tensor.build(x.shape, lambda i, j: x[i, j] * scales[j])


@function("add_diag", f"matrix real|{ONE_WAY} -> matrix")
def add_diag(x: Tensor, extra: Tensor) -> Tensor:
    need = "add_diag needs one element of the vector for each on the diagonal of the matrix"
    require(extra.shape in ((), (min(x.shape),)), need, x.shape, extra.shape)

    def at(i: Expr, j: Expr) -> Expr:
        along = i if x.shape[0] <= x.shape[1] else j
        return x[i, j] + where(equal(i, j), extra[along] if extra.axes else extra.body, 0.0)

    return Tensor.build(x.shape, at)


def if_symmetric(a: Tensor, value: Expr) -> Expr:
    gaps = Tensor.build(a.shape, lambda i, j: fixed(abs(a[i, j] - a[j, i])))
    return where(gaps.max() <= linalg.SYMMETRY_TOLERANCE, value, math.nan)


def _conform(a: Tensor, b: Tensor, name: str) -> None:
    need = f"The second argument of {name} must have as many rows as the first"
    require(order_of(a.shape, name) == b.shape[0], need, a.shape, b.shape)


@function("quad_form", "matrix matrix -> matrix", "matrix vector -> real")
def quad_form(a: Tensor, b: Tensor) -> Tensor:
    _conform(a, b, "quad_form")
    return linalg.product(transpose(b), linalg.product(a, b))


@function("quad_form_sym", "matrix matrix -> matrix", "matrix vector -> real")
def quad_form_sym(a: Tensor, b: Tensor) -> Tensor:
    _conform(a, b, "quad_form_sym")
    form = quad_form(a, b)
    # As in Stan, evening out the rounding errors leaves the gradient alone.
    even = Tensor.build(form.shape, lambda *at: form[at] + fixed(form[at[::-1]] - form[at]) / 2)
    return even.map(lambda value: if_symmetric(a, value))


@function("quad_form_diag", f"matrix {ONE_WAY} -> matrix")
def quad_form_diag(a: Tensor, scales: Tensor) -> Tensor:
    need = "quad_form_diag needs one element of the vector for each row of the matrix"
    require(order_of(a.shape, "quad_form_diag") == scales.size, need, a.shape, scales.shape)
    return Tensor.build(a.shape, lambda i, j: a[i, j] * (scales[i] * scales[j]))


@function("trace", "matrix -> real")
def trace(a: Tensor) -> Expr:
    return total(min(a.shape), lambda i: a[i, i])


@function("trace_dot", "matrix matrix -> real")
def trace_dot(a: Tensor, b: Tensor) -> Expr:
    need = "trace_dot needs matrices whose product is square"
    require(a.shape == b.shape[::-1], need, a.shape, b.shape)
    return dot_product(a, transpose(b))


@function("trace_quad_form", "matrix matrix|vector -> real")
def trace_quad_form(a: Tensor, b: Tensor) -> Expr:
    _conform(a, b, "trace_quad_form")
    return dot_product(b, linalg.product(a, b))


@function("trace_gen_quad_form", "matrix matrix matrix -> real")
def trace_gen_quad_form(d: Tensor, a: Tensor, b: Tensor) -> Expr:
    order_of(d.shape, "trace_gen_quad_form")
    return trace_dot(d, quad_form(a, b))


def _sums(x: Tensor, kept: int, transposed: bool) -> Tensor:
    """The sums along one axis of a matrix, or of a vector seen as a column or a row."""
    axes = x.axes if len(x.shape) == 2 else (Axis(1), *x.axes) if transposed else (*x.axes, Axis(1))
    return Tensor((axes[kept],), Tensor((axes[1 - kept],), x.body).sum())


def _dot_products(name: str, kept: int, given: str, result: str) -> None:
    @function(f"{name}_dot_product", f"{given} {given} -> {result}")
    def of_pairs(x: Tensor, y: Tensor) -> Tensor:
        x, other = side_by_side(x, y, f"{name}_dot_product")
        return _sums(x.map(lambda value: value * other), kept, given == "row_vector")

    @function(f"{name}_dot_self", f"{given} -> {result}")
    def of_squares(x: Tensor) -> Tensor:
        return _sums(x.map(square), kept, given == "row_vector")


for _given in ("vector", "row_vector", "matrix"):
    _dot_products("rows", 0, _given, "vector")
    _dot_products("columns", 1, _given, "row_vector")
