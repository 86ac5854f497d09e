"""Special functions that are sums of positive terms, or integrals taken by the trapezoid rule.

Each takes `part` first: 0 asks for the function, and k for its derivative by argument k.
"""

import math
from collections.abc import Callable
from typing import TypeVar

from lacewing.native.compiled import compiled, helper
from lacewing.native.incomplete import Dual, complement, digamma, gamma_tail, log_beta
from lacewing.native.normal_tails import LOG_2, LOG_SQRT_2PI, log_normal_cdf, log_normal_cdf_slope

_Given = TypeVar("_Given")

_MOST_TERMS = 1_000_000


@helper(inline=True)
def log_sum(
    term: Callable[[float, _Given], Dual],
    given: _Given,
    start: float,
    step: float,
    lowest: float = -math.inf,
    highest: float = math.inf,
    margin: float = 38.0,
) -> Dual:
    """The log of step times the sum of exp(term) over a grid, and its derivative.

    It walks each way from `start` until the terms lie `margin` below the greatest.
    """
    greatest, total, slope = -math.inf, 0.0, 0.0
    for direction in (1, -1):
        for count in range(0 if direction == 1 else 1, _MOST_TERMS):
            position = start + direction * count * step
            if not lowest <= position <= highest:
                break
            value, score = term(position, given)
            if value > greatest:
                shrink = math.exp(greatest - value)
                greatest, total, slope = value, total * shrink + 1, slope * shrink + score
            elif value > greatest - margin:
                weight = math.exp(value - greatest)
                total, slope = total + weight, slope + weight * score
            else:
                break
    return greatest + math.log(total * step), slope / total if total else 0.0


@helper
def asked(part: float, result: Dual) -> float:
    return result[1] if part else result[0]


@helper
def _log_poisson(count: float, mean: float) -> float:
    return (count * math.log(mean) if count else 0.0) - mean - math.lgamma(count + 1)


@helper
def _likeliest_count(shape: float, mean: float, x: float) -> float:
    return 0.5 * (math.hypot(shape, 2 * math.sqrt(mean) * math.sqrt(x)) - shape) // 1


@helper
def _stride(count: float) -> float:
    """A smooth peak this far from zero is summed to rounding error by a fraction of its terms."""
    return max(1.0, math.sqrt(count) // 4)


@helper
def _gamma_density_term(count: float, given: tuple[float, float, float, float]) -> Dual:
    part, shape, mean, x = given
    value = _log_poisson(count, mean) + _log_poisson(shape + count - 1, x)
    return value, math.log(x) - digamma(shape + count) if part else 0.0


@compiled
def log_noncentral_gamma_density(part: float, shape: float, mean: float, x: float) -> float:
    start, given = _likeliest_count(shape, mean, x), (part, shape, mean, x)
    if x == 0:
        return asked(part, _gamma_density_term(0.0, given))
    return asked(part, log_sum(_gamma_density_term, given, start, _stride(start), 0.0))


@helper
def _gamma_tail_term(count: float, given: tuple[float, float, float, float, bool]) -> Dual:
    part, shape, mean, x, upper = given
    value, slope = gamma_tail(shape + count, x, upper, part != 0)
    return _log_poisson(count, mean) + value, slope


@helper
def _noncentral_gamma_tail(part: float, shape: float, mean: float, x: float, upper: bool) -> float:
    if x == 0 or x == math.inf:
        return asked(part, gamma_tail(shape, x, upper, False))
    start, beyond_mean = _likeliest_count(shape, mean, x), x > shape + mean
    given = (part, shape, mean, x, beyond_mean)
    tail = log_sum(_gamma_tail_term, given, start, _stride(start), 0.0)
    return asked(part, tail if upper == beyond_mean else complement(tail))


@compiled
def log_noncentral_gamma_cdf(part: float, shape: float, mean: float, x: float) -> float:
    return _noncentral_gamma_tail(part, shape, mean, x, False)


@compiled
def log_noncentral_gamma_ccdf(part: float, shape: float, mean: float, x: float) -> float:
    return _noncentral_gamma_tail(part, shape, mean, x, True)


@helper
def _t_term(u: float, given: tuple[float, float, float, float, bool]) -> Dual:
    """T = (normal + shift) / s. This is the integrand over u = log(s), but for a constant."""
    part, degrees, shift, z, cumulative = given
    s = math.exp(u)
    normal, by_degrees = z * s - shift, u - 0.5 * math.expm1(2 * u)
    if cumulative:
        value = log_normal_cdf(normal)
        slope = log_normal_cdf_slope(normal, value) if part > 1 else 0.0
    else:
        value, slope = u - 0.5 * normal * normal - LOG_SQRT_2PI, -normal
    score = by_degrees if part == 1 else -slope if part == 2 else slope * s
    return value + degrees * by_degrees, score


@helper
def _t_integral(part: float, degrees: float, shift: float, z: float, cumulative: bool) -> Dual:
    if math.isinf(z):
        return -math.inf, 0.0
    size = math.hypot(math.sqrt(degrees), z)
    pull = 0.5 * shift * z / size
    peak = (pull + math.sqrt(pull * pull + degrees + 1)) / size
    step = min(0.12, 0.5 / math.sqrt(2 * degrees + 2 + shift * shift))
    value, slope = log_sum(_t_term, (part, degrees, shift, z, cumulative), math.log(peak), step)
    half = 0.5 * degrees
    if part == 1:
        slope += 0.5 * (math.log(half) - digamma(half))
    return value + LOG_2 + half * (math.log(half) - 1) - math.lgamma(half), slope


@compiled
def log_noncentral_t_density(part: float, degrees: float, shift: float, z: float) -> float:
    return asked(part, _t_integral(part, degrees, shift, z, False))


@compiled
def log_noncentral_t_cdf(part: float, degrees: float, shift: float, z: float) -> float:
    if z < shift:
        return asked(part, _t_integral(part, degrees, shift, z, True))
    value, slope = _t_integral(part, degrees, -shift, -z, True)
    return asked(part, complement((value, slope if part == 1 else -slope)))


@helper
def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@helper
def _hypergeometric_term(count: float, given: tuple[float, float, float, float]) -> Dual:
    log_odds, marked, unmarked, drawn = given
    ways = _log_choose(marked, count) + _log_choose(unmarked, drawn - count)
    return ways + count * log_odds, count


@compiled
def log_hypergeometric_sum(
    part: float,
    log_odds: float,
    marked: float,
    unmarked: float,
    drawn: float,
    lowest: float,
    highest: float,
) -> float:
    start, end, odds = lowest, highest, math.exp(log_odds)
    for _ in range(64):
        if not start < end:
            break
        k = (start + end) // 2
        if odds * (marked - k) * (drawn - k) > (k + 1) * (unmarked - drawn + k + 1):
            start = k + 1
        else:
            end = k
    given = (log_odds, marked, unmarked, drawn)
    return asked(part, log_sum(_hypergeometric_term, given, start, 1.0, lowest, highest))


@helper
def _beta_binomial_term(count: float, given: tuple[float, float, float, float]) -> Dual:
    part, a, b, trials = given
    value = _log_choose(trials, count) + log_beta(a + count, b + trials - count)
    own = a + count if part == 1 else b + trials - count
    return value, digamma(own) - digamma(a + b + trials) if part else 0.0


@compiled
def log_beta_binomial_sum(
    part: float, a: float, b: float, trials: float, lowest: float, highest: float
) -> float:
    given = (part, a, b, trials)
    # The terms may have a peak at each end, so none is passed over.
    return asked(part, log_sum(_beta_binomial_term, given, lowest, 1.0, lowest, highest, math.inf))


# B(2k) / (2k)!, where B are the Bernoulli numbers.
_EULER_MACLAURIN = (1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160, -691 / 1307674368000)


@compiled
def log_zeta(part: float, exponent: float, first: float) -> float:
    # Every term is divided by the first, which may underflow.
    total = slope = distance = term = 0.0
    for count in range(41):
        distance = math.log1p(count / first)
        term = math.exp(-exponent * distance)
        total, slope = total + term, slope - term * distance
    last = first + 40
    rest = last / (exponent - 1) - 0.5
    rest_slope = -last / (exponent - 1) ** 2
    rising, log_slope, order = exponent / last, 1 / exponent, exponent
    for coefficient in _EULER_MACLAURIN:
        rest += coefficient * rising
        rest_slope += coefficient * rising * log_slope
        rising *= (order + 1) * (order + 2) / (last * last)
        log_slope += 1 / (order + 1) + 1 / (order + 2)
        order += 2
    total += term * rest
    slope += term * (rest_slope - distance * rest)
    log_first = math.log(first)
    return asked(part, (math.log(total) - exponent * log_first, slope / total - log_first))
