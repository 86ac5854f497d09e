"""Special functions of single numbers."""

import math
from collections.abc import Callable

import numpy as np

from lacewing.ir import classical, special
from lacewing.ir.expr import Expr, real
from lacewing.ir.forms import Fold, total
from lacewing.ir.functions import (
    exp,
    fixed,
    floor,
    lgamma,
    log,
    log_choose,
    log_rising,
    logistic,
    logit,
    minimum,
    sin,
    square,
    where,
)
from lacewing.ir.tensor import Tensor
from lacewing.stan.library.elementary import vectorised
from lacewing.stan.library.signatures import Rule, binary, integer_first, integer_second, integers
from lacewing.stan.registry import function

_MOST_FACTORS = 340  # so many consecutive numbers overflow, even about zero
_MOST_CHOSEN = 16  # choose(34, 17) is beyond Stan's integers


def _of_two(names: str, formula: Callable[[Expr, Expr], Expr], signature: Rule = binary) -> None:
    @function(names, signature)
    def apply(x: Expr, y: Expr) -> Expr:
        return formula(real(x), real(y))


def _log_gamma(x: Expr) -> Expr:
    """Of the absolute value, by reflection below zero."""
    direct = lgamma(where(x < 0, 1 - x, x))
    wave = sin(where(x < 0, math.pi * (x - floor(x)), 0.0))
    return where(x < 0, special.LOG_PI - log(wave) - direct, direct)


def _share(log_share: Expr, inside: Expr) -> Expr:
    """At an end of its range, the logarithm has no slope to pass on."""
    return exp(where(inside, log_share, fixed(log_share)))


vectorised("lgamma", _log_gamma)
vectorised("tgamma", classical.gamma)
vectorised("digamma", lambda x: classical.polygamma(0, x))
vectorised("trigamma", lambda x: classical.polygamma(1, x))
vectorised("erf", classical.erf)
vectorised("erfc", classical.erfc)
vectorised("inv_erfc", lambda p: special.normal_quantile(0.5 * p) * -math.sqrt(0.5))
vectorised("Phi", special.normal_cdf)
vectorised("Phi_approx", lambda x: logistic(x * (1.5976 + 0.07056 * square(x))))
vectorised("inv_Phi std_normal_qf", special.normal_quantile)
vectorised("std_normal_log_qf", special.normal_quantile_of_log)
vectorised("lambert_w0", lambda x: classical.lambert_w(0, x))
vectorised("lambert_wm1", lambda x: classical.lambert_w(-1, x))


def _log_rising_factorial(x: Expr, n: Expr) -> Expr:
    return where(fixed(n) < 0, -log_rising(x + n, -n), log_rising(x, n))


def _precise_log_beta(a: Expr, b: Expr) -> Expr:
    small, large = where(a < b, a, b), where(a < b, b, a)
    return lgamma(small) - log_rising(large, small)


_of_two("lbeta", _precise_log_beta)
_of_two("beta", lambda a, b: exp(_precise_log_beta(a, b)))
_of_two("lchoose binomial_coefficient_log", log_choose)
_of_two("log_rising_factorial", _log_rising_factorial)
_of_two("log_falling_factorial", lambda x, n: -_log_rising_factorial(x + 1, -n))
_of_two("gamma_p", lambda shape, x: _share(special.log_gamma_cdf(shape, x), x > 0))
_of_two("gamma_q", lambda shape, x: _share(special.log_gamma_ccdf(shape, x), x > 0))
_of_two("owens_t", classical.owens_t)
_of_two("bessel_first_kind", classical.bessel_j, integer_first)
_of_two("bessel_second_kind", classical.bessel_y, integer_first)
_of_two("modified_bessel_first_kind", classical.bessel_i, integer_first)
_of_two("modified_bessel_second_kind", classical.bessel_k, integer_first)
_of_two("log_modified_bessel_first_kind", classical.log_bessel_i)
_of_two("hypergeometric_1F0", lambda a, z: where(abs(z) < 1, (1 - z) ** -a, math.nan))


@function("inc_beta", "real real real -> real")
def inc_beta(a: Expr, b: Expr, x: Expr) -> Expr:
    return _share(special.log_beta_cdf(a, b, logit(x)), (x > 0) & (x < 1))


@function("inv_inc_beta", "real real real -> real")
def inv_inc_beta(a: Expr, b: Expr, p: Expr) -> Expr:
    return logistic(classical.beta_log_odds_quantile(a, b, p))


def _terms(n: Expr, most: int) -> int:
    """How many terms cover every row, for a count that is capped at `most`."""
    return int(np.clip(np.nan_to_num(n.payload).max(), 0, most)) if n.is_data else most


def _factors(x: Expr, step: int, n: Expr) -> Expr:
    factors = Tensor.build([_terms(n, _MOST_FACTORS)], lambda k: where(k < n, x + step * k, 1.0))
    return where(n >= 0, factors.fold(Fold.PRODUCT), math.nan)


_of_two("rising_factorial", lambda x, n: _factors(x, 1, n), integer_second)
_of_two("falling_factorial", lambda x, n: _factors(x, -1, n), integer_second)


@function("lmgamma", integer_first)
def log_multivariate_gamma(order: Expr, x: Expr) -> Expr:
    terms = _terms(order, 2**31 if order.is_data else _MOST_FACTORS)
    gammas = total(terms, lambda k: where(k < order, _log_gamma(x - 0.5 * k), 0.0))
    return where(order <= terms, order * (order - 1) * (special.LOG_PI / 4) + gammas, math.nan)


@function("choose", integers)
def choose(n: Expr, k: Expr) -> Expr:
    """Exactly, since each partial product is itself a binomial coefficient."""
    fewer, result = minimum(k, n - k), real(1)
    for taken in range(_terms(fewer, _MOST_CHOSEN)):
        result = where(taken < fewer, result * (n - taken) / (taken + 1), result)
    valid = (n >= 0) & (k >= 0) & (result < 2.0**31)
    return where(valid, where(k > n, 0.0, result), math.nan)
