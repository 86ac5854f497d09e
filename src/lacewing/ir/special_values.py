"""The special functions on arrays, for constant folding and as the reference for native code.

SciPy is slow to import, so it is imported late, and not at all for a half-normal or half-t prior.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lacewing.ir.ops import Values

_UNDERFLOW = 1e-280


def _few_and_moderate(z: Values) -> bool:
    return np.size(z) <= 1000 and bool((np.abs(z) < 35).all())


def normal_cdf(z: Values) -> Any:
    if _few_and_moderate(z):
        return 0.5 * np.vectorize(math.erfc, otypes=[float])(-z / math.sqrt(2))
    from scipy.special import ndtr

    return ndtr(z)


def log_normal_cdf(z: Values) -> Any:
    if _few_and_moderate(z):
        tail = normal_cdf(-np.abs(z))
        return np.where(z < 0, np.log(tail), np.log1p(-tail))
    from scipy.special import log_ndtr

    return log_ndtr(z)


def normal_quantile(p: Values) -> Any:
    from scipy.special import ndtri

    return ndtri(p)


def normal_quantile_of_log(log_p: Values) -> Any:
    from scipy.special import ndtri_exp

    return ndtri_exp(log_p)


def _log_of_tail(tail: Values, rest: Values, far: Callable[..., Any], *arguments: Values) -> Values:
    """The log of a probability, given its complement too, and by `far` where it underflows."""
    result = np.where(tail > 0.5, np.log1p(-rest), np.log(tail))
    lost = (tail < _UNDERFLOW) & np.isfinite(arguments[-1])
    if lost.any():
        result[lost] = far(*[np.broadcast_to(each, lost.shape)[lost] for each in arguments])
    return result


def log_gamma_cdf(shape: Values, x: Values) -> Values:
    from scipy.special import gammainc, gammaincc, gammaln, hyp1f1

    def far(a: Values, x: Values) -> Any:
        return a * np.log(x) - x - gammaln(a + 1) + np.log(hyp1f1(1, a + 1, x))

    return _log_of_tail(gammainc(shape, x), gammaincc(shape, x), far, shape, x)


def log_gamma_ccdf(shape: Values, x: Values) -> Values:
    from scipy.special import gammainc, gammaincc, gammaln

    def far(a: Values, x: Values) -> Any:
        # Beyond x the integrand is an exponential times a slowly varying factor.
        nodes, weights = np.polynomial.laguerre.laggauss(30)
        decay = 1 - (a - 1) / x
        step = nodes[:, None] / (decay * x)
        integral = weights @ np.exp((a - 1) * (np.log1p(step) - step)) / decay
        return (a - 1) * np.log(x) - x - gammaln(a) + np.log(integral)

    return _log_of_tail(gammaincc(shape, x), gammainc(shape, x), far, shape, x)


def log_beta_cdf(a: Values, b: Values, log_odds: Values) -> Values:
    from scipy.special import betainc, betaincc, betaln, expit, log_expit

    def far(a: Values, b: Values, log_odds: Values) -> Any:
        def log_density(u: Values) -> Any:
            return a * log_expit(u) + b * log_expit(-u) - betaln(a, b)

        nodes, weights = np.polynomial.laguerre.laggauss(30)
        decay, top = a * expit(-log_odds) - b * expit(log_odds), log_density(log_odds)
        factors = np.exp(log_density(log_odds - nodes[:, None] / decay) - top + nodes[:, None])
        return top + np.log(weights @ factors / decay)

    left, near = log_odds < 0, expit(-np.abs(log_odds))
    first, second = np.where(left, a, b), np.where(left, b, a)
    below, above = betainc(first, second, near), betaincc(first, second, near)
    tail, rest = np.where(left, below, above), np.where(left, above, below)
    return _log_of_tail(tail, rest, far, a, b, log_odds)


def log_t_cdf(degrees: Values, z: Values) -> Values:
    if not np.any(z):
        return np.full(np.broadcast(degrees, z).shape, -math.log(2))
    log_odds = np.log(degrees) - 2 * np.log(np.abs(z))
    tail = log_beta_cdf(degrees / 2, np.asarray(0.5), log_odds) - math.log(2)
    return np.where(z < 0, tail, np.log1p(-np.exp(tail)))


def _mean_over_tail(
    score: Callable[[float], Any], log_density: Callable[[float], Any], edge: float, side: int
) -> float:
    """The derivative of a log tail probability is the mean of the score over that tail."""
    from scipy.integrate import quad

    def weight(distance: float) -> float:
        return float(np.exp(log_density(edge + side * distance) - log_density(edge)))

    def term(distance: float) -> float:
        share = weight(distance)
        return share * score(edge + side * distance) if share else 0.0

    if not math.isfinite(edge):
        return 0.0
    mass, moment = (
        quad(each, 0, np.inf, epsabs=0, epsrel=1e-11, limit=200, full_output=1)[0]
        for each in (weight, term)
    )
    return float(np.divide(moment, mass))


def _from_smaller_tail(
    score: Callable[[float], Any],
    log_density: Callable[[float], Any],
    edge: float,
    log_below: Values,
    log_above: Values,
) -> tuple[Any, Any]:
    """The derivatives of the logs of both tails."""
    if log_below < log_above:
        below = _mean_over_tail(score, log_density, edge, -1)
        return below, -below * np.exp(log_below - log_above)
    above = _mean_over_tail(score, log_density, edge, 1)
    return -above * np.exp(log_above - log_below), above


@np.vectorize
def _gamma_by_shape(shape: Any, x: Any) -> tuple[float, float]:
    from scipy.special import digamma

    return _from_smaller_tail(
        lambda u: u - digamma(shape),
        lambda u: shape * u - np.exp(u),
        np.log(x),
        log_gamma_cdf(shape, x),
        log_gamma_ccdf(shape, x),
    )


def log_gamma_cdf_by_shape(shape: Values, x: Values) -> Any:
    return _gamma_by_shape(shape, x)[0]


def log_gamma_ccdf_by_shape(shape: Values, x: Values) -> Any:
    return _gamma_by_shape(shape, x)[1]


@np.vectorize
def _beta_by_first(a: Any, b: Any, log_odds: Any) -> tuple[float, float]:
    from scipy.special import digamma, log_expit

    return _from_smaller_tail(
        lambda u: log_expit(u) - digamma(a) + digamma(a + b),
        lambda u: a * log_expit(u) + b * log_expit(-u),
        log_odds,
        log_beta_cdf(a, b, log_odds),
        log_beta_cdf(b, a, -log_odds),
    )


def log_beta_cdf_by_first(a: Values, b: Values, log_odds: Values) -> Any:
    return _beta_by_first(a, b, log_odds)[0]


def log_beta_cdf_by_second(a: Values, b: Values, log_odds: Values) -> Any:
    return _beta_by_first(b, a, -log_odds)[1]


def log_t_cdf_by_degrees(degrees: Values, z: Values) -> Any:
    from scipy.special import betaln, log_expit

    half, log_odds = degrees / 2, np.log(degrees) - 2 * np.log(np.abs(z))
    both_tails = log_beta_cdf(half, np.asarray(0.5), log_odds)
    log_density = half * log_expit(log_odds) + 0.5 * log_expit(-log_odds) - betaln(half, 0.5)
    slope = 0.5 * log_beta_cdf_by_first(half, np.asarray(0.5), log_odds)
    slope = slope + np.exp(log_density - both_tails) / degrees
    return np.where(z < 0, slope, -slope / (2 * np.exp(-both_tails) - 1))
