"""The logs of the incomplete gamma and beta functions, and their derivatives by the shapes.

Each sums the expansion that converges quickly (DLMF 8.7.1, 8.9.2 and 8.17.22), carrying a
derivative beside every quantity, and gets the other tail as its complement.
"""

import math

from lacewing.native.compiled import compiled, helper
from lacewing.native.normal_tails import LOG_2, log_complement

Dual = tuple[float, float]  # a value and its derivative

_TOLERANCE = 1e-15
_MOST_TERMS = 1_000_000  # enough for shapes up to 1e10; beyond that the centre gives NaN


@helper
def digamma(x: float) -> float:
    result = 0.0
    while 0 <= x < 12:
        result -= 1 / x
        x += 1
    w = 1 / (x * x)
    series = w * (1 / 12 - w * (1 / 120 - w * (1 / 252 - w * (1 / 240 - w / 132))))
    return result + math.log(x) - 0.5 / x - series


@helper
def log_beta(a: float, b: float) -> float:
    small, large = min(a, b), max(a, b)
    if large < 1e3:
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    # Stirling's series, with the parts that would cancel taken out.
    rise = (large - 0.5) * math.log1p(small / large) + small * (math.log(a + b) - 1)
    return math.lgamma(small) - rise + small / (a + b) / (12 * large)


@helper
def log_logistic(x: float) -> float:
    return min(x, 0.0) - math.log1p(math.exp(-abs(x)))


@helper
def complement(tail: Dual) -> Dual:
    """The log of the other tail."""
    other = log_complement(min(tail[0], 0.0))
    return other, -tail[1] * math.exp(tail[0] - other)


@helper(inline=True)
def _lentz(ratio: Dual, numerator: Dual, denominator: Dual) -> Dual:
    """The next of either ratio in Lentz's method: denominator + numerator / ratio."""
    part = numerator[0] / ratio[0]
    value = denominator[0] + part
    slope = denominator[1] + (numerator[1] - part * ratio[1]) / ratio[0]
    return value if value != 0 else 1e-300, slope


@helper
def _gamma_series(shape: float, x: float) -> Dual:
    term = total = 1.0
    log_slope = slope = 0.0
    for n in range(1, _MOST_TERMS):
        reciprocal = 1 / (shape + n)
        term *= x * reciprocal
        log_slope -= reciprocal
        total += term
        slope += term * log_slope
        if not term > 0.1 * _TOLERANCE * total:
            return math.log(total), slope / total
    return math.nan, math.nan


@helper
def _gamma_fraction(shape: float, x: float) -> Dual:
    value = x + 1 - shape
    log_slope = -1 / value
    above, below = (value, -1.0), (math.inf, 0.0)
    for n in range(1, _MOST_TERMS):
        numerator, denominator = (n * (shape - n), float(n)), (x + 2 * n + 1 - shape, -1.0)
        above, below = _lentz(above, numerator, denominator), _lentz(below, numerator, denominator)
        factor, change = above[0] / below[0], above[1] / above[0] - below[1] / below[0]
        value *= factor
        log_slope += change
        # At a whole shape the value ends exactly, but its derivative goes on.
        if not abs(factor - 1) + abs(change) > _TOLERANCE:
            return math.log(value), log_slope
    return math.nan, math.nan


@helper
def gamma_tail(shape: float, x: float, upper: bool, differentiate: bool) -> Dual:
    if not (shape > 0 and x >= 0):
        return math.nan, math.nan
    if x == 0 or x == math.inf:
        return 0.0 if upper == (x == 0) else -math.inf, 0.0
    log_x, direct_is_upper = math.log(x), x > shape + 1
    if direct_is_upper:
        value, slope = _gamma_fraction(shape, x)
        value, slope, order = -value, -slope, shape
    else:
        value, slope = _gamma_series(shape, x)
        order = shape + 1
    value += shape * log_x - x - math.lgamma(order)
    slope = slope + log_x - digamma(order) if differentiate else 0.0
    return (value, slope) if upper == direct_is_upper else complement((value, slope))


@helper
def _beta_fraction(a: float, b: float, x: float, by_a: float, by_b: float) -> Dual:
    value, log_slope = 1.0, 0.0
    above, below = (1.0, 0.0), (math.inf, 0.0)
    last = 1.0
    for n in range(1, _MOST_TERMS):
        m = n // 2
        if n % 2:
            first, by_first, second, by_second = a + m, by_a, -(a + b + m), -(by_a + by_b)
        else:
            first, by_first, second, by_second = float(m), 0.0, b - m, by_b
        p, q = 1 / (a + (n - 1)), 1 / (a + n)
        left, right = first * p, second * q
        slope = by_first * p * right + left * by_second * q - left * right * (p + q) * by_a
        numerator = (left * right * x, slope * x)
        above, below = _lentz(above, numerator, (1.0, 0.0)), _lentz(below, numerator, (1.0, 0.0))
        factor, change = above[0] / below[0], above[1] / above[0] - below[1] / below[0]
        value *= factor
        log_slope += change
        # Odd and even terms differ greatly in size, so both must be small.
        error = abs(factor - 1) + abs(change) / (1 + abs(log_slope))
        if not error + last > 2 * _TOLERANCE:
            return math.log(value), log_slope
        last = error
    return math.nan, math.nan


@helper
def _beta_direct(a: float, b: float, log_odds: float, by_a: float, by_b: float) -> Dual:
    log_x, log_rest = log_logistic(log_odds), log_logistic(-log_odds)
    fraction, slope = _beta_fraction(a, b, math.exp(log_x), by_a, by_b)
    value = a * log_x + b * log_rest - math.log(a) - log_beta(a, b) - fraction
    if by_a == 0 and by_b == 0:
        return value, 0.0
    both = digamma(a + b)
    prefix = by_a * (log_x - digamma(a + 1) + both) + by_b * (log_rest - digamma(b) + both)
    return value, prefix - slope


@helper
def _beta_tail(a: float, b: float, log_odds: float, by_a: float, by_b: float) -> Dual:
    """The lower tail, and its derivative in the direction (by_a, by_b)."""
    if not (a > 0 and b > 0) or math.isnan(log_odds):
        return math.nan, math.nan
    if math.isinf(log_odds):
        return min(log_odds, 0.0), 0.0
    if log_odds < math.log((a + 1) / (b + 1)):
        return _beta_direct(a, b, log_odds, by_a, by_b)
    return complement(_beta_direct(b, a, -log_odds, by_b, by_a))


@helper
def _t_tail(degrees: float, z: float, differentiate: bool) -> Dual:
    half, log_odds = 0.5 * degrees, math.log(degrees) - 2 * math.log(abs(z))
    both_tails, slope = _beta_tail(half, 0.5, log_odds, 0.5 if differentiate else 0.0, 0.0)
    if differentiate and math.isfinite(log_odds):
        log_density = half * log_logistic(log_odds) + 0.5 * log_logistic(-log_odds)
        slope += math.exp(log_density - log_beta(half, 0.5) - both_tails) / degrees
    tail = (both_tails - LOG_2, slope)
    return tail if z <= 0 else complement(tail)


@compiled
def log_gamma_cdf(shape: float, x: float) -> float:
    return gamma_tail(shape, x, False, False)[0]


@compiled
def log_gamma_ccdf(shape: float, x: float) -> float:
    return gamma_tail(shape, x, True, False)[0]


@compiled
def log_gamma_cdf_by_shape(shape: float, x: float) -> float:
    return gamma_tail(shape, x, False, True)[1]


@compiled
def log_gamma_ccdf_by_shape(shape: float, x: float) -> float:
    return gamma_tail(shape, x, True, True)[1]


@compiled
def log_beta_cdf(a: float, b: float, log_odds: float) -> float:
    return _beta_tail(a, b, log_odds, 0.0, 0.0)[0]


@compiled
def log_beta_cdf_by_first(a: float, b: float, log_odds: float) -> float:
    return _beta_tail(a, b, log_odds, 1.0, 0.0)[1]


@compiled
def log_beta_cdf_by_second(a: float, b: float, log_odds: float) -> float:
    return _beta_tail(a, b, log_odds, 0.0, 1.0)[1]


@compiled
def log_t_cdf(degrees: float, z: float) -> float:
    return _t_tail(degrees, z, False)[0]


@compiled
def log_t_cdf_by_degrees(degrees: float, z: float) -> float:
    return _t_tail(degrees, z, True)[1]
