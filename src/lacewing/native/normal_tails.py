"""The normal distribution function and its inverse."""

import math

from lacewing.native.compiled import compiled, helper

LOG_2 = math.log(2)
LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)
_SQRT_HALF = math.sqrt(0.5)


@helper
def log_complement(log_p: float) -> float:
    return math.log1p(-math.exp(log_p)) if log_p < -LOG_2 else math.log(-math.expm1(log_p))


@compiled
def normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-_SQRT_HALF * z)


@compiled
def log_normal_cdf(z: float) -> float:
    if z > 2:
        return math.log1p(-normal_cdf(-z))
    if z > -35:
        return math.log(normal_cdf(z))
    # erfc is about to underflow, and the asymptotic series for Mills's ratio is exact by now.
    w = 1 / (z * z)
    series = w * (-1 + w * (3 + w * (-15 + w * (105 - 945 * w))))
    return -0.5 * z * z - LOG_SQRT_2PI - math.log(-z) + math.log1p(series)


@helper
def log_normal_cdf_slope(z: float, log_cdf: float) -> float:
    if z < -1e3:
        return -z - 1 / z
    return math.exp(-0.5 * z * z - LOG_SQRT_2PI - log_cdf)


@helper
def _lower_quantile(log_p: float) -> float:
    """Hastings's approximation (Abramowitz and Stegun 26.2.22), polished by Halley's method."""
    t = math.sqrt(-2 * log_p)
    if t > 1e9:
        return -t
    z = (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t)) - t
    for _ in range(2 if t < 5 else 3):
        log_cdf = log_normal_cdf(z)
        slope = log_normal_cdf_slope(z, log_cdf)
        newton = (log_cdf - log_p) / slope
        z -= newton / (1 + 0.5 * newton * (z + slope))
    return z


@compiled
def normal_quantile_of_log(log_p: float) -> float:
    if log_p == -LOG_2:
        return 0.0
    return _lower_quantile(log_p) if log_p < -LOG_2 else -_lower_quantile(log_complement(log_p))


@compiled
def normal_quantile(p: float) -> float:
    return normal_quantile_of_log(math.log(p)) if p <= 0.5 else -_lower_quantile(math.log(1 - p))
