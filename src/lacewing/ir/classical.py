"""The special functions of analysis that no distribution function is built on.

Native code calls the C library, or the function of the same name in `lacewing.native.special`.
"""

import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lacewing.ir import special
from lacewing.ir.expr import Expr, Function, Operand, real
from lacewing.ir.functions import equal, exp, floor, log, square, where
from lacewing.ir.ops import Values


def _scipy(name: str) -> Callable[..., Any]:
    """SciPy is slow to import, so that waits for the first call."""
    return lambda *arguments: getattr(importlib.import_module("scipy.special"), name)(*arguments)


def _bell(x: Expr) -> Expr:
    return 2 / math.sqrt(math.pi) * exp(-square(x))


erf = Function("erf", _scipy("erf"), lambda y, x: (_bell(x),), (-1, 1), libm=True)
erfc = Function("erfc", _scipy("erfc"), lambda y, x: (-_bell(x),), (0, 2), libm=True)
gamma = Function("tgamma", _scipy("gamma"), lambda y, x: (y * polygamma(0, x),), libm=True)


def _polygamma(order: Values, x: Values) -> Values:
    pole = (x <= 0) & (x == np.floor(x))
    return np.where(pole, np.where(order == 1, np.inf, np.nan), _scipy("polygamma")(order, x))


# Of (order, x), for orders up to 2.
polygamma: Function = Function(
    "polygamma", _polygamma, lambda y, order, x: (None, polygamma(order + 1, x))
)


def _lambert_w(branch: Values, x: Values) -> Values:
    w = _scipy("lambertw")(x, branch.astype(int), 1e-15)
    return np.where(x == -1 / math.e, -1, np.where(w.imag == 0, w.real, np.nan))


# Of (branch, x).
lambert_w = Function("lambert_w", _lambert_w, lambda w, branch, x: (None, exp(-w) / (1 + w)))


def _owens_t_partials(y: Expr, h: Expr, a: Expr) -> tuple[Expr, Expr]:
    by_h = -exp(-0.5 * square(h) - special.LOG_SQRT_2PI) * 0.5 * erf(a * h * math.sqrt(0.5))
    return by_h, exp(-0.5 * square(h) * (1 + square(a))) / (2 * math.pi * (1 + square(a)))


owens_t = Function("owens_t", _scipy("owens_t"), _owens_t_partials)


def _bessel(name: str, in_scipy: str, below: float, above: float) -> Function:
    """Of (whole order, x). The slope is a weighted sum of the orders below and above."""

    def partials(y: Expr, order: Expr, x: Expr) -> tuple[None, Expr]:
        return None, below * bessel(order - 1, x) + above * bessel(order + 1, x)

    bessel = Function(name, _scipy(in_scipy), partials)
    return bessel


bessel_j = _bessel("bessel_j", "jv", 0.5, -0.5)
bessel_y = _bessel("bessel_y", "yv", 0.5, -0.5)
bessel_k = _bessel("bessel_k", "kv", -0.5, -0.5)


def log_bessel_i(order: Operand, x: Expr) -> Expr:
    """Its series is that of a gamma density whose shape is raised by a Poisson count."""
    series = x + special.log_noncentral_gamma_density(real(order) + 1, 0.5 * x, 0.5 * x)
    return where(equal(x, 0), log(equal(order, 0)), series)


def bessel_i(order: Expr, x: Expr) -> Expr:
    """For a whole order."""
    size = exp(log_bessel_i(abs(order), abs(x)))
    near_zero = where(equal(abs(order), 1), 0.5 * x, real(equal(order, 0)))
    return where(
        equal(x, 0), near_zero, where((x < 0) & (floor(order / 2) < order / 2), -size, size)
    )


def _beta_log_odds_quantile(a: Values, b: Values, p: Values) -> Any:
    return np.log(_scipy("betaincinv")(a, b, p)) - np.log(_scipy("betainccinv")(b, a, p))


def _beta_quantile_partials(log_odds: Expr, a: Expr, b: Expr, p: Expr) -> tuple[Expr, Expr, Expr]:
    by_a, by_b, by_log_odds = special.log_beta_cdf_partials(log(p), a, b, log_odds)
    return -by_a / by_log_odds, -by_b / by_log_odds, 1 / (p * by_log_odds)


# Of (a, b, p): the inverse of exp(special.log_beta_cdf).
beta_log_odds_quantile = Function(
    "beta_log_odds_quantile", _beta_log_odds_quantile, _beta_quantile_partials
)
