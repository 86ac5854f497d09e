"""Functions that sum, or otherwise combine, the elements of a container."""

import math

from lacewing.ir import linalg
from lacewing.ir.expr import Expr, real
from lacewing.ir.forms import Fold
from lacewing.ir.functions import equal, exp, fixed, log, shift_for_exp, sqrt, square, where
from lacewing.ir.tensor import Tensor
from lacewing.stan.library.elementary import absolute, square_root
from lacewing.stan.library.signatures import CONTAINER, ONE_WAY, SEQUENCE, each
from lacewing.stan.library.sizes import require, side_by_side
from lacewing.stan.registry import function

_TO_REAL = f"{CONTAINER} -> real"
_TO_ELEMENT = ("int[] -> int", _TO_REAL)
_PAIR = f"{SEQUENCE} {SEQUENCE} -> real"
_SOFTMAX = each("T -> T", "vector|row_vector|vector[]|row_vector[]")


@function("sum", *_TO_ELEMENT)
def sum_of(x: Tensor) -> Expr:
    return x.sum()


@function("prod", *_TO_ELEMENT)
def product_of(x: Tensor) -> Expr:
    return x.fold(Fold.PRODUCT)


def _by_columns(x: Tensor) -> Tensor:
    """Of elements that tie, the first in this order gets the gradient."""
    return linalg.transpose(x) if len(x.axes) == 2 else x


@function("max", *_TO_ELEMENT)
def largest(x: Tensor) -> Expr:
    return _by_columns(x).max()


@function("min", *_TO_ELEMENT)
def smallest(x: Tensor) -> Expr:
    return _by_columns(x).min()


@function("mean", _TO_REAL)
def mean(x: Tensor) -> Expr:
    return x.mean()


@function("variance", _TO_REAL)
def variance(x: Tensor) -> Expr:
    return where(x.count > 0, x.variance(), math.nan)


@function("sd", _TO_REAL)
def standard_deviation(x: Tensor) -> Expr:
    """Where the elements are all equal, Stan gives each a slope of 1 / sqrt(n)."""
    spread, whole = variance(x), x.sum()
    at_zero = where(x.count > 1, (whole - fixed(whole)) / sqrt(x.count), 0.0)
    return where(equal(spread, 0), at_zero, sqrt(spread))


@function("log_sum_exp", _TO_REAL)
def log_sum_exp(x: Tensor) -> Expr:
    if x.length is not None:
        x = Tensor(x.axes, where(x.axes[0].index < x.length, x.body, -math.inf))
    shift = shift_for_exp(x.map(fixed).max())
    return shift + log(x.map(lambda value: exp(value - shift)).sum())


@function("log_mix", _PAIR)
def log_mix(shares: Tensor, log_densities: Tensor) -> Expr:
    shares, log_density = side_by_side(shares, log_densities, "log_mix")
    terms = shares.map(lambda share: where(share <= 1, log(share) + log_density, math.nan))
    return log_sum_exp(terms)


@function("log_mix", f"{SEQUENCE} vector[]|row_vector[] -> real")
def log_mix_of_each(shares: Tensor, log_densities: Tensor) -> Expr:
    need = "log_mix needs a log density for each share"
    require(shares.shape == log_densities.shape[1:], need, shares.shape, log_densities.shape)
    rows = Tensor.build(log_densities.shape, lambda i, k: log_densities[i, k])
    return Tensor(rows.axes[:1], log_mix(shares, Tensor(rows.axes[1:], rows.body))).sum()


@function("dot_product", _PAIR)
def dot_product(x: Tensor, y: Tensor) -> Expr:
    x, other = side_by_side(x, y, "dot_product")
    return x.map(lambda value: real(value) * other).sum()


@function("dot_self", f"{SEQUENCE} -> real")
def dot_self(x: Tensor) -> Expr:
    return x.map(square).sum()


@function("norm1", f"{SEQUENCE} -> real")
def norm1(x: Tensor) -> Expr:
    return x.map(absolute).sum()


@function("norm2", f"{SEQUENCE} -> real")
def norm2(x: Tensor) -> Expr:
    return sqrt(dot_self(x))


@function("squared_distance", "real real -> real", f"{ONE_WAY} {ONE_WAY} -> real")
def squared_distance(x: Tensor, y: Tensor) -> Expr:
    x, other = side_by_side(x, y, "a distance")
    return dot_self(x.map(lambda value: value - other))


@function("distance", "real real -> real", f"{ONE_WAY} {ONE_WAY} -> real")
def distance(x: Tensor, y: Tensor) -> Expr:
    return square_root(squared_distance(x, y))


def _last_axis(x: Tensor) -> Tensor:
    return Tensor(x.axes[-1:], x.body, x.length)


@function("softmax", *_SOFTMAX)
def softmax(x: Tensor) -> Tensor:
    shift = shift_for_exp(_last_axis(x).map(fixed).max())
    weights = x.map(lambda value: exp(value - shift))
    return weights.map(lambda weight: weight / _last_axis(weights).sum())


@function("log_softmax", *_SOFTMAX)
def log_softmax(x: Tensor) -> Tensor:
    return x.map(lambda value: value - log_sum_exp(_last_axis(x)))


@function("cumulative_sum", *each("T -> T", f"int[]|{SEQUENCE}"))
def cumulative_sum(x: Tensor) -> Tensor:
    return linalg.cumulative_sum(x)
