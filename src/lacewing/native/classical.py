"""Native code for the functions of `ir.classical`. Formula numbers are those of the DLMF."""

import math

import numpy as np

from lacewing.native.compiled import compiled, helper
from lacewing.native.incomplete import digamma, log_beta_cdf
from lacewing.native.normal_tails import normal_cdf

_EULER = 0.5772156649015329
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730)  # B2, B4, ...
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(32)


@helper
def _positive_polygamma(order: float, x: float) -> float:
    if order == 0:
        return digamma(x)
    result = 0.0
    while x < 15:
        result += order * (1 / x) ** (int(order) + 1)
        x += 1
    power = (1 / x) ** int(order)
    result += power * (1 + order / (2 * x))
    for k in range(len(_BERNOULLI)):  # 5.15.8 and its derivative
        power /= x * x
        result += _BERNOULLI[k] * power * (1 if order == 1 else 2 * k + 3)
    return result if order == 1 else -result


@compiled
def polygamma(order: float, x: float) -> float:
    if not x <= 0:
        return _positive_polygamma(order, x)
    if x == np.floor(x):
        return math.inf if order == 1 else math.nan
    mirrored = _positive_polygamma(order, 1 - x)
    cotangent = math.pi / math.tan(math.pi * (x - np.rint(x)))
    if order == 0:
        return mirrored - cotangent
    slope = math.pi**2 + cotangent**2
    return slope - mirrored if order == 1 else mirrored - 2 * cotangent * slope


@compiled
def lambert_w(branch: float, x: float) -> float:
    if x == 0 or x == math.inf:
        return x if branch == 0 else -math.inf if x == 0 else math.nan
    if not x >= -1 / math.e or (branch != 0 and x > 0):
        return math.nan
    if x < -0.25:
        root = math.sqrt(max(2 * (math.e * x + 1), 0.0)) * (1 if branch == 0 else -1)
        w = -1 + root * (1 - root * (1 / 3 - root * 11 / 72))
        if abs(root) < 1e-4:
            return w
    else:
        w = math.log1p(x) if branch == 0 else math.log(-x) - math.log(-math.log(-x))
    for _ in range(8):  # Newton's method on w + log(w / x), which cannot overflow
        gap = math.log(w / x) if abs(w) < 500 else math.log(abs(w)) - math.log(abs(x))
        w -= (w + gap) * w / (1 + w)
    return w


@helper
def _owens_integral(h: float, a: float) -> float:
    """For 0 <= a <= 1, leaving out where the integrand has vanished."""
    half = 0.5 * (9 / h if h * a > 9 else a)
    result = 0.0
    for k in range(len(_NODES)):
        spread = 1 + (half * (1 + _NODES[k])) ** 2
        result += _WEIGHTS[k] * math.exp(-0.5 * h * h * spread) / spread
    return result * half / (2 * math.pi)


@compiled
def owens_t(h: float, a: float) -> float:
    h, slope = abs(h), abs(a)
    if slope <= 1:
        return math.copysign(_owens_integral(h, slope), a)
    far = slope * h if h != 0 else 0.0
    first, second = normal_cdf(-h), normal_cdf(-far)
    return math.copysign(
        0.5 * (first + second) - first * second - _owens_integral(far, 1 / slope), a
    )


@helper
def _hankel(order: int, x: float) -> tuple[float, float]:
    """J and Y for an x far beyond the square of the order (10.17.3 and 10.17.4)."""
    series = term = 1 + 0j
    for k in range(1, 20):
        term *= 1j * (4.0 * order * order - (2 * k - 1) ** 2) / (8 * k * x)
        series += term
    turn = -(order % 4 + 0.5) * math.pi / 2
    series *= complex(math.cos(x), math.sin(x)) * complex(math.cos(turn), math.sin(turn))
    size = math.sqrt(2 / (math.pi * x))
    return size * series.real, size * series.imag


@helper
def _cylinder(order: int, x: float) -> tuple[float, float]:
    """J and Y for order >= 0 and x > 0.

    J comes from recurring downwards, scaled by 10.12.4. The same terms give Y0 and Y1 by
    Neumann's series, 10.23.17, from which Y recurs upwards.
    """
    if x > 40 + float(order) ** 2:
        return _hankel(order, x)
    reach = max(float(order), x)
    above, current, wanted, whole, even, odd = 0.0, 1e-150, 0.0, 0.0, 0.0, 0.0
    for k in range(int(reach + 20 + 12 * reach ** (1 / 3)), 0, -1):
        wanted = current if k == order else wanted
        below = 2 * k / x * current - above
        if k % 2 == 0:
            weight = (2 if k % 4 == 0 else -2) / k
            whole += 2 * current
            even += weight * current
            odd += weight * (below - above)
        above, current = current, below
        if abs(current) > 1:
            shrink = 1 / abs(current)
            above, current, wanted = above * shrink, current * shrink, wanted * shrink
            whole, even, odd = whole * shrink, even * shrink, odd * shrink
    whole += current
    logarithm, scale = math.log(x / 2) + _EULER, 2 / (math.pi * whole)
    y, next_y = (
        scale * (logarithm * current - 2 * even),
        scale * (logarithm * above - current / x + odd),
    )
    for k in range(1, order + 1):
        y, next_y = next_y, 2 * k / x * next_y - y if next_y > -math.inf else next_y
    return (wanted if order else current) / whole, y


@compiled
def bessel_j(order: float, x: float) -> float:
    if not (abs(x) < math.inf and abs(order) < 2.0**31):
        return math.nan
    n = int(abs(order))
    size = _cylinder(n, abs(x))[0] if abs(x) > 1e-290 else 0.0 if n else 1.0
    return -size if n % 2 and (order < 0) != (x < 0) else size


@compiled
def bessel_y(order: float, x: float) -> float:
    if not (0 <= x < math.inf and abs(order) < 2.0**31):
        return math.nan
    n = int(abs(order))
    size = _cylinder(n, x)[1] if x > 0 else -math.inf
    return -size if n % 2 and order < 0 else size


@compiled
def bessel_k(order: float, x: float) -> float:
    """The trapezoid rule on 10.32.9, which converges geometrically."""
    order = abs(order)
    if not (0 < x < math.inf and order < math.inf):
        return math.inf if x == 0 else 0.0 if x == math.inf else math.nan
    step = min(0.2, 0.5 / math.sqrt(math.hypot(order, x)))
    peak, result, term, k = math.asinh(order / x), 0.5 * math.exp(-x), 1.0, 1
    while result < math.inf and (k * step < min(peak, 750.0) or term > 1e-18 * result):
        t = k * step
        term = 0.5 * math.exp(order * t - x * math.cosh(t)) * (1 + math.exp(-2 * order * t))
        result += term
        k += 1
    return result * step


@compiled
def beta_log_odds_quantile(a: float, b: float, p: float) -> float:
    """By bisection on asinh of the log odds, which spans every scale."""
    if not (a > 0 and b > 0 and 0 <= p <= 1):
        return math.nan
    if p == 0 or p == 1:
        return math.inf if p else -math.inf
    sign = 1.0
    if p > 0.5:
        a, b, p, sign = b, a, 1 - p, -1.0
    low, high = -16.0, 16.0
    for _ in range(58):
        middle = (low + high) / 2
        if log_beta_cdf(a, b, math.sinh(middle)) < math.log(p):
            low = middle
        else:
            high = middle
    return sign * math.sinh(high)
