"""Covariance matrices of Gaussian processes."""

import math
from collections.abc import Callable

from lacewing.ir.expr import Expr, real
from lacewing.ir.forms import total
from lacewing.ir.functions import all_of, exp, sin, square, where
from lacewing.ir.tensor import Tensor
from lacewing.stan.library.elementary import square_root
from lacewing.stan.library.signatures import each
from lacewing.stan.library.sizes import require
from lacewing.stan.registry import SizeError, function

_VECTORS = "vector[]|row_vector[]"
_POINTS = f"real[]|{_VECTORS}"


def _over_pairs(x: Tensor, y: Tensor, term: Callable[[Expr, Expr, Expr], Expr]) -> Tensor:
    """For each pair of points, the sum of `term(x, y, k)` over their coordinates k."""
    shape = x.shape[0], y.shape[0]
    need = "The points of a covariance function must all have the same size"
    require(x.shape[1:] == y.shape[1:] or 0 in shape, need, x.shape, y.shape)
    if len(x.shape) == 1:
        return Tensor.build(shape, lambda i, j: term(real(x[i]), real(y[j]), real(0)))
    return Tensor.build(shape, lambda i, j: total(x.shape[1], lambda k: term(x[i, k], y[j, k], k)))


def _squared_distances(x: Tensor, y: Tensor) -> Tensor:
    return _over_pairs(x, y, lambda a, b, k: square(a - b))


def _if_positive(value: Expr, *parameters: Expr) -> Expr:
    return where(all_of(parameter > 0 for parameter in parameters), value, math.nan)


def _stationary(names: str, correlation: Callable[[Expr, Expr], Expr]) -> None:
    """The correlation takes a squared distance and a length scale, so that data can fold."""

    @function(
        names,
        *each("T T real real -> matrix", _POINTS),
        *each("T T real real[] -> matrix", _VECTORS),
    )
    def between(x: Tensor, y: Tensor, sd: Tensor, scale: Tensor) -> Tensor:
        if scale.axes:
            if x.shape[0] and scale.shape != x.shape[1:]:
                raise SizeError(
                    f"A covariance function needs one length scale for each of the {x.shape[1]} "
                    f"coordinates of a point, but it is given {scale.size}."
                )
            weights = scale.map(lambda length: 1 / square(length))
            squared, length = _over_pairs(x, y, lambda a, b, k: square(a - b) * weights[k]), real(1)
        else:
            squared, length = _squared_distances(x, y), real(scale.body)
        variance = _if_positive(square(sd.body), sd.body, scale.min())
        return squared.map(lambda each_pair: variance * correlation(each_pair, length))

    @function(names, f"{_POINTS} real real -> matrix", f"{_VECTORS} real real[] -> matrix")
    def within(x: Tensor, sd: Tensor, scale: Tensor) -> Tensor:
        return between(x, x, sd, scale)


def _matern32(squared: Expr, length: Expr) -> Expr:
    reach = square_root(squared) * (math.sqrt(3) / length)
    return (1 + reach) * exp(-reach)


def _matern52(squared: Expr, length: Expr) -> Expr:
    reach = square_root(squared) * (math.sqrt(5) / length)
    return (1 + reach + square(reach) * (1 / 3)) * exp(-reach)


_stationary("gp_exp_quad_cov cov_exp_quad", lambda d2, length: exp(d2 * (-0.5 / square(length))))
_stationary("gp_exponential_cov", lambda d2, length: exp(square_root(d2) * (-1 / length)))
_stationary("gp_matern32_cov", _matern32)
_stationary("gp_matern52_cov", _matern52)


@function("gp_periodic_cov", *each("T T real real real -> matrix", _POINTS))
def periodic_between(x: Tensor, y: Tensor, sd: Expr, length: Expr, period: Expr) -> Tensor:
    variance = _if_positive(square(sd), sd, length, period)
    waves = _squared_distances(x, y).map(lambda d2: sin(square_root(d2) * (math.pi / period)))
    return waves.map(lambda wave: variance * exp(square(wave) * (-2 / square(length))))


@function("gp_periodic_cov", f"{_POINTS} real real real -> matrix")
def periodic_within(x: Tensor, sd: Expr, length: Expr, period: Expr) -> Tensor:
    return periodic_between(x, x, sd, length, period)


@function("gp_dot_prod_cov", *each("T T real -> matrix", _POINTS))
def linear_between(x: Tensor, y: Tensor, sd: Expr) -> Tensor:
    variance = where(sd >= 0, square(sd), math.nan)
    return _over_pairs(x, y, lambda a, b, k: a * b).map(lambda product: variance + product)


@function("gp_dot_prod_cov", f"{_POINTS} real -> matrix")
def linear_within(x: Tensor, sd: Expr) -> Tensor:
    return linear_between(x, x, sd)
