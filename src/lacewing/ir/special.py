"""Special functions of expressions, for distribution functions.

Native code calls the function of the same name in `lacewing.native.special`.
"""

import math

import numpy as np

from lacewing.ir import special_values as values
from lacewing.ir.expr import Expr, Function
from lacewing.ir.functions import exp, lgamma, log, log1p, log_beta, softplus, square, times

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


def _log_beta_cdf_partials(y: Expr, a: Expr, b: Expr, log_odds: Expr) -> tuple[Expr, Expr, Expr]:
    log_density = -a * softplus(-log_odds) - b * softplus(log_odds) - log_beta(a, b)
    by_shapes = log_beta_cdf_by_first(a, b, log_odds), log_beta_cdf_by_second(a, b, log_odds)
    return *by_shapes, exp(log_density - y)


# The log of the regularised incomplete beta function I(a, b, x), given logit(x). That keeps x and
# 1 - x equally exact, so the upper tail is log_beta_cdf(b, a, -logit(x)).
log_beta_cdf = Function(
    "log_beta_cdf", values.log_beta_cdf, _log_beta_cdf_partials, _LOG_PROBABILITY
)


def log_t_density(degrees: Expr, z: Expr) -> Expr:
    constant = lgamma(0.5 * (degrees + 1)) - lgamma(0.5 * degrees) - 0.5 * (log(degrees) + LOG_PI)
    return constant - 0.5 * (degrees + 1) * log1p(square(z) / degrees)


log_t_cdf_by_degrees = Function("log_t_cdf_by_degrees", values.log_t_cdf_by_degrees)

# Not written through log_beta_cdf, whose argument is singular at zero, where a half-t is cut.
log_t_cdf = Function(
    "log_t_cdf",
    values.log_t_cdf,
    lambda y, degrees, z: (log_t_cdf_by_degrees(degrees, z), exp(log_t_density(degrees, z) - y)),
    _LOG_PROBABILITY,
)
