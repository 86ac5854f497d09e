"""Special functions of expressions, for distribution functions.

Native code calls the function of the same name in `lacewing.native.special`.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from lacewing.ir import series_values
from lacewing.ir import special_values as values
from lacewing.ir.expr import Expr, Function, Operand
from lacewing.ir.functions import (
    exp,
    lgamma,
    log,
    log1p,
    log_beta,
    log_rising,
    softplus,
    square,
    times,
)

LOG_2 = math.log(2)
LOG_PI = math.log(math.pi)
LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)

_LOG_PROBABILITY = (-np.inf, 0.0)


def _log_normal_density(z: Expr) -> Expr:
    return -0.5 * square(z) - LOG_SQRT_2PI


normal_cdf = Function(
    "normal_cdf", values.normal_cdf, lambda y, z: (exp(_log_normal_density(z)),), (0, 1)
)
log_normal_cdf = Function(
    "log_normal_cdf",
    values.log_normal_cdf,
    lambda y, z: (exp(_log_normal_density(z) - y),),
    _LOG_PROBABILITY,
)
normal_quantile = Function(
    "normal_quantile", values.normal_quantile, lambda z, p: (exp(-_log_normal_density(z)),)
)
normal_quantile_of_log = Function(
    "normal_quantile_of_log",
    values.normal_quantile_of_log,
    lambda z, log_p: (exp(log_p - _log_normal_density(z)),),
)


def _log_gamma_density(shape: Expr, x: Expr) -> Expr:
    return times(shape - 1, log(x)) - x - lgamma(shape)


log_gamma_cdf_by_shape = Function("log_gamma_cdf_by_shape", values.log_gamma_cdf_by_shape)
log_gamma_ccdf_by_shape = Function("log_gamma_ccdf_by_shape", values.log_gamma_ccdf_by_shape)

# The logs of the regularised incomplete gamma functions P(shape, x) and Q(shape, x).
log_gamma_cdf = Function(
    "log_gamma_cdf",
    values.log_gamma_cdf,
    lambda y, shape, x: (log_gamma_cdf_by_shape(shape, x), exp(_log_gamma_density(shape, x) - y)),
    _LOG_PROBABILITY,
)
log_gamma_ccdf = Function(
    "log_gamma_ccdf",
    values.log_gamma_ccdf,
    lambda y, shape, x: (log_gamma_ccdf_by_shape(shape, x), -exp(_log_gamma_density(shape, x) - y)),
    _LOG_PROBABILITY,
)

log_beta_cdf_by_first = Function("log_beta_cdf_by_first", values.log_beta_cdf_by_first)
log_beta_cdf_by_second = Function("log_beta_cdf_by_second", values.log_beta_cdf_by_second)


def log_beta_cdf_partials(y: Expr, a: Expr, b: Expr, log_odds: Expr) -> tuple[Expr, Expr, Expr]:
    log_density = -a * softplus(-log_odds) - b * softplus(log_odds) - log_beta(a, b)
    by_shapes = log_beta_cdf_by_first(a, b, log_odds), log_beta_cdf_by_second(a, b, log_odds)
    return *by_shapes, exp(log_density - y)


# The log of the regularised incomplete beta function I(a, b, x), given logit(x). That keeps x and
# 1 - x equally exact, so the upper tail is log_beta_cdf(b, a, -logit(x)).
log_beta_cdf = Function(
    "log_beta_cdf", values.log_beta_cdf, log_beta_cdf_partials, _LOG_PROBABILITY
)


def log_t_density(degrees: Expr, z: Expr) -> Expr:
    constant = log_rising(0.5 * degrees, 0.5) - 0.5 * (log(degrees) + LOG_PI)
    return constant - 0.5 * (degrees + 1) * log1p(square(z) / degrees)


log_t_cdf_by_degrees = Function("log_t_cdf_by_degrees", values.log_t_cdf_by_degrees)

# Not written through log_beta_cdf, whose argument is singular at zero, where a half-t is cut.
log_t_cdf = Function(
    "log_t_cdf",
    values.log_t_cdf,
    lambda y, degrees, z: (log_t_cdf_by_degrees(degrees, z), exp(log_t_density(degrees, z) - y)),
    _LOG_PROBABILITY,
)


def _series(
    name: str, partials: Callable[..., Sequence[Expr | None]], cost: int = Function.cost
) -> Callable[..., Expr]:
    """A function whose one routine gives its value, or its derivative by the kth argument.

    `partials` takes the map from k to that derivative, the result and the arguments.
    """

    def all_partials(y: Expr, _part: Expr, *arguments: Expr) -> tuple[Expr | None, ...]:
        return None, *partials(lambda k: routine(k, *arguments), y, *arguments)

    def value(*arguments: Operand) -> Expr:
        return routine(0, *arguments)

    routine: Function = Function(name, getattr(series_values, name), all_partials, cost=cost)
    return value


def _by_each(by: Callable[[int], Expr], y: Expr, *arguments: Expr) -> list[Expr]:
    return [by(k + 1) for k in range(len(arguments))]


def _noncentral_gamma_partials(
    by: Callable[[int], Expr], y: Expr, shape: Expr, mean: Expr, x: Expr
) -> tuple[Expr, Expr, Expr]:
    ratio = exp(log_noncentral_gamma_density(shape + 1, mean, x) - y)
    return by(1), ratio - 1, (shape - 1 + mean * ratio) / x - 1


def _noncentral_gamma_tail(name: str, sign: int) -> Callable[..., Expr]:
    return _series(
        name,
        lambda by, y, shape, mean, x: (
            by(1),
            -sign * exp(log_noncentral_gamma_density(shape + 1, mean, x) - y),
            sign * exp(log_noncentral_gamma_density(shape, mean, x) - y),
        ),
    )


# Of (shape, mean, x): a gamma whose shape is raised by a Poisson count with that mean.
log_noncentral_gamma_density = _series("log_noncentral_gamma_density", _noncentral_gamma_partials)
log_noncentral_gamma_cdf = _noncentral_gamma_tail("log_noncentral_gamma_cdf", 1)
log_noncentral_gamma_ccdf = _noncentral_gamma_tail("log_noncentral_gamma_ccdf", -1)

# Of (degrees, shift, z).
log_noncentral_t_density = _series("log_noncentral_t_density", _by_each)
log_noncentral_t_cdf = _series("log_noncentral_t_cdf", _by_each)

# Of (index, positivity, z), where the positivity is P(Z > 0).
_INTEGRALS = 400_000  # A value and its derivatives take one each.
log_stable_density = _series("log_stable_density", _by_each, _INTEGRALS)
log_stable_ccdf = _series("log_stable_ccdf", _by_each, _INTEGRALS)

# Of (log_odds, marked, unmarked, drawn, lowest, highest): the sum over k in that range of
# choose(marked, k) choose(unmarked, drawn - k) odds^k.
log_hypergeometric_sum = _series("log_hypergeometric_sum", lambda by, *_: (by(1), *[None] * 5))

# Of (a, b, trials, lowest, highest): the sum of choose(trials, k) B(a + k, b + trials - k).
log_beta_binomial_sum = _series("log_beta_binomial_sum", lambda by, *_: (by(1), by(2), *[None] * 3))

# Of (exponent, first): the sum of k^-exponent over k = first, first + 1, ...
log_zeta: Callable[..., Expr] = _series(
    "log_zeta",
    lambda by, y, exponent, first: (by(1), -exponent * exp(log_zeta(exponent + 1, first) - y)),
)
