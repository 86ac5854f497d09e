"""The special functions that are sums or integrals, taken plainly over a wide, fine grid.

Each takes `part` first: 0 asks for the function, and k for its derivative by argument k.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lacewing.ir import special_values
from lacewing.ir.ops import Values

_IMAGINARY = 1e-30


def _sum_of(log_terms: Callable[..., Any]) -> Callable[..., Any]:
    """The log of a sum. An imaginary part carries the derivative through, exact to rounding."""

    def one(part: float, *given: Any) -> float:
        arguments = [x + 1j * _IMAGINARY if k == part else x for k, x in enumerate(given, 1)]
        terms = np.asarray(log_terms(*arguments))
        if np.isnan(terms).all() and terms.size:
            return math.nan
        terms = terms[terms.real > -np.inf]
        if not terms.size:
            return 0.0 if part else -math.inf
        weights = np.exp(terms.real - terms.real.max())
        if part:
            return float(
                weights[weights > 0] @ terms.imag[weights > 0] / weights.sum() / _IMAGINARY
            )
        return float(terms.real.max() + np.log(weights.sum()))

    return lambda *arguments: np.vectorize(one, otypes=[float])(*arguments)


def _log_gamma(x: Any) -> Any:
    from scipy.special import loggamma

    return loggamma(x)


def _log_poisson(count: Any, mean: Any) -> Any:
    return np.where(count == 0, 0, count * np.log(mean)) - mean - _log_gamma(count + 1)


def _counts(mean: float, x: float) -> Values:
    """The Poisson counts that matter to a noncentral gamma at x, or to either of its tails."""
    most = max(mean, math.sqrt(mean * x)) if 0 <= mean * x < math.inf else mean
    return np.arange(most + 12 * math.sqrt(most) + 40 if 0 <= most < 1e8 else 0, dtype=float)


@_sum_of
def log_noncentral_gamma_density(shape: Any, mean: float, x: float) -> Any:
    count = _counts(mean, x)
    return _log_poisson(count, mean) + _log_poisson(shape + count - 1, x)


def _noncentral_gamma_tail(tail: Callable[..., Any], by_shape: Callable[..., Any]) -> Any:
    def log_terms(shape: Any, mean: float, x: float) -> Any:
        count = _counts(mean, x)
        terms = _log_poisson(count, mean) + tail(shape.real + count, np.asarray(x))
        return terms + 1j * shape.imag * by_shape(shape.real + count, x) if shape.imag else terms

    return _sum_of(log_terms)


log_noncentral_gamma_cdf = _noncentral_gamma_tail(
    special_values.log_gamma_cdf, special_values.log_gamma_cdf_by_shape
)
log_noncentral_gamma_ccdf = _noncentral_gamma_tail(
    special_values.log_gamma_ccdf, special_values.log_gamma_ccdf_by_shape
)


def _t_denominator(degrees: Any, shift: Any, z: Any) -> tuple[Values, Any]:
    """A grid for the square root of chi-squared over its degrees, and the log weights."""
    if not (1e-3 < degrees.real < np.inf and abs(shift) < 1e4 and np.isfinite(z)):
        return np.ones(1), np.nan
    step = 0.2 / math.sqrt(degrees.real + 4 + shift.real**2)
    reach = 45 / degrees.real + 10 / math.sqrt(degrees.real)
    u, half = np.arange(-reach - math.log1p(abs(z)), 5 + math.log1p(abs(shift)), step), degrees / 2
    constant = math.log(2 * step) + half * np.log(half) - _log_gamma(half)
    return np.exp(u), constant + degrees * u - half * np.exp(2 * u)


@_sum_of
def log_noncentral_t_density(degrees: Any, shift: Any, z: Any) -> Any:
    s, log_weights = _t_denominator(degrees, shift, z)
    return log_weights + np.log(s / math.sqrt(2 * math.pi)) - 0.5 * (z * s - shift) ** 2


@_sum_of
def log_noncentral_t_cdf(degrees: Any, shift: Any, z: Any) -> Any:
    from scipy.special import log_ndtr

    s, log_weights = _t_denominator(degrees, shift, z)
    normal = z * s - shift
    value = log_ndtr(normal.real)
    slope = np.exp(-0.5 * normal.real**2 - value) / math.sqrt(2 * math.pi)
    return log_weights + value + 1j * np.where(normal.imag == 0, 0, normal.imag * slope)


def _zolotarev(index: Any, positivity: Any, z: Any) -> tuple[Any, Any]:
    """The log of the exponent in Zolotarev's integral over a grid of angles, and log weights."""
    if z.real < 0:
        positivity, z = 1 - positivity, -z
    step = min(0.1, 0.25 * max(abs(index.real - 1), 1e-4))
    reach = 40 + min(2 * abs(np.log(z.real)), 600) if z.real > 0 else 0
    odds = np.exp(np.arange(-reach, reach, step))
    before, after = np.pi * positivity * odds / (1 + odds), np.pi * positivity / (1 + odds)
    inner = index * np.log(z / np.sin(index * before)) + np.log(np.sin(after))
    log_exponent = inner / (index - 1) + np.log(np.sin(index * before + after))
    return log_exponent, np.log(step * after * odds / (1 + odds) / np.pi)


def _regular(index: Any, z: Any) -> tuple[Any, Any]:
    """The integral is singular at an index of 1 and at z = 0, though the law is not."""
    return index + 1e-4 * (index.real == 1), z + 1e-12 * (z.real == 0)


@_sum_of
def log_stable_density(index: Any, positivity: Any, z: Any) -> Any:
    index, z = _regular(index, z)
    log_exponent, log_weights = _zolotarev(index, positivity, z)
    factor = index / (index - 1) / z
    return log_weights + log_exponent - np.exp(log_exponent) + np.log(factor * np.sign(factor.real))


@_sum_of
def _log_stable_far_tail(index: Any, positivity: Any, z: Any) -> Any:
    index, z = _regular(index, z)
    log_exponent, log_weights = _zolotarev(index, positivity, z)
    if index.real > 1:
        return log_weights - np.exp(log_exponent)
    return log_weights + np.where(
        log_exponent.real > 6, 0, np.log(-np.expm1(-np.exp(log_exponent)))
    )


def log_stable_ccdf(part: Values, index: Values, positivity: Values, z: Values) -> Any:
    far, asked = (_log_stable_far_tail(each, index, positivity, z) for each in (0, part))
    near = np.where(part == 0, np.log1p(-np.exp(far)), -asked / np.expm1(-far))
    return np.where(z < 0, near, asked)


def _log_choose(n: float, k: Values) -> Any:
    return _log_gamma(n + 1) - _log_gamma(k + 1) - _log_gamma(n - k + 1)


def _between(lowest: float, highest: float) -> Values:
    return np.arange(lowest, highest + 1) if abs(highest - lowest) < 1e8 else np.empty(0)


@_sum_of
def log_hypergeometric_sum(
    log_odds: Any, marked: float, unmarked: float, drawn: float, lowest: float, highest: float
) -> Any:
    k = _between(lowest, highest)
    return _log_choose(marked, k) + _log_choose(unmarked, drawn - k) + k * log_odds


@_sum_of
def log_beta_binomial_sum(a: Any, b: Any, trials: float, lowest: float, highest: float) -> Any:
    k = _between(lowest, highest)
    log_beta = _log_gamma(a + k) + _log_gamma(b + trials - k) - _log_gamma(a + b + trials)
    return _log_choose(trials, k) + log_beta


@_sum_of
def log_zeta(exponent: Any, first: float) -> Any:
    last = first + 2000
    rest = np.divide(last, exponent - 1) + 0.5 + exponent / (12 * last)  # by Euler and Maclaurin
    leading = -exponent * np.log(first + np.arange(2000))
    return np.append(leading, np.log(rest) - exponent * np.log(last))
