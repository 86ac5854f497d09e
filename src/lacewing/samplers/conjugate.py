"""Exact draws from full conditionals that are normal, gamma or beta.

On its unconstrained scale, each has a log density c + a f(u) + b g(u). Three evaluations of the
blanket give a and b, whatever the program's algebra, and the value at the draw checks the form.
"""

import math

from lacewing.native.compiled import helper
from lacewing.samplers.target import GAMMA, NORMAL
from lacewing.samplers.variates import uniform


@helper(inline=True)
def statistics(kind: float, u: float, origin: float) -> tuple[float, float]:
    """f and g, less their values at the origin."""
    step = u - origin
    if kind == NORMAL:
        return step, -0.5 * step * step
    if kind == GAMMA:  # u is the logarithm
        return step, -math.expm1(step)
    log_ratio = _softplus(u) - _softplus(origin)  # u is the logit
    return step - log_ratio, -log_ratio


@helper(inline=True)
def _softplus(u: float) -> float:
    return max(u, 0.0) + math.log1p(math.exp(-abs(u)))


@helper(inline=True)
def _normal(key: int, number: int) -> float:
    radius = math.sqrt(-2 * math.log(uniform(key, number)))
    return radius * math.cos(2 * math.pi * uniform(key, number + 1))


@helper
def _log_gamma_variate(shape: float, key: int, first: int) -> float:
    """Marsaglia and Tsang (2000), from shape + 1, so that a tiny shape does not underflow."""
    d = shape + 2 / 3
    for number in range(first + 1, first + 3000, 3):
        z = _normal(key, number)
        v = (1 + z / math.sqrt(9 * d)) ** 3
        if v > 0 and math.log(uniform(key, number + 2)) < 0.5 * z * z + d * (1 - v + math.log(v)):
            return math.log(d * v) + math.log(uniform(key, first)) / shape
    return math.nan


@helper
def draw(kind: float, a: float, b: float, origin: float, key: int) -> float:
    """NaN if the coefficients are those of no distribution."""
    if not (0 < b < math.inf and (kind == NORMAL or 0 < a < math.inf)):
        return math.nan
    if kind == NORMAL:
        return origin + a / b + _normal(key, 1000) / math.sqrt(b)
    if kind == GAMMA:
        return origin + _log_gamma_variate(a, key, 1000) - math.log(b)
    return _log_gamma_variate(a, key, 1000) - _log_gamma_variate(b, key, 5000)
