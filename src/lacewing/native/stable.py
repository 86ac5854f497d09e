"""The strictly stable law, given its index and `positivity`, the probability of a positive value.

Near zero it is a power series. Elsewhere it is Zolotarev's integral over an angle, taken in the
logit of the angle so that the trapezoid rule converges geometrically however far out z lies.
`part` is as in `series`.
"""

import math

from lacewing.native.compiled import compiled, helper
from lacewing.native.incomplete import Dual, complement, digamma
from lacewing.native.normal_tails import log_complement
from lacewing.native.series import asked, log_sum

_Given = tuple[float, float, float, float, bool]  # part, index, positivity, log(z), cumulative


@helper(inline=True)
def _sine(angle: float, supplement: float, differentiate: bool) -> Dual:
    """The sine and cotangent, from whichever of an angle and pi minus it is more exact."""
    smaller = min(angle, supplement)
    sine = math.sin(smaller)
    if not differentiate:
        return sine, 0.0
    return sine, math.copysign(math.cos(smaller) / sine, supplement - angle)


@helper
def _log_exponent(logit: float, given: _Given) -> tuple[float, float, float]:
    """The log of Zolotarev's exponent, its derivative, and that of the angle by its logit."""
    part, index, positivity, log_z, _ = given
    width, excess, odds = math.pi * positivity, index - 1, math.exp(logit)
    after = width / (1 + odds)
    before = after * odds
    gap, other_gap = max(math.pi * (1 - index * positivity), 0.0), math.pi - width
    angular = part == 1 or part == 2
    first, by_first = _sine(index * before, gap + index * after, angular)
    second, by_second = _sine(after, other_gap + before, angular)
    supplement = gap + excess * after if index > 1 else other_gap - excess * before
    third, by_third = _sine(index * before + after, supplement, angular)
    log_ratio = log_z - math.log(first)
    inner = (index * log_ratio + math.log(second)) / excess
    if part == 1:
        slope = (log_ratio - index * before * by_first - inner) / excess + before * by_third
    elif part == 2:
        by_width = (after * by_second - index * index * before * by_first) / excess
        slope = (by_width + (index * before + after) * by_third) / positivity
    else:
        slope = index / excess
    return inner + math.log(third), slope, before * after / width


@helper
def _term(u: float, grid: tuple[float, float, _Given]) -> Dual:
    """The grid is `fineness` times as wide at its centre, where the integrand jumps, as far out."""
    centre, fineness, given = grid
    along = fineness * math.sinh(u)
    log_exponent, slope, stretch = _log_exponent(centre + 2 * math.asinh(along), given)
    stretch *= 2 * fineness * math.cosh(u) / math.hypot(1.0, along)
    exponent, index, cumulative = math.exp(log_exponent), given[1], given[4]
    if not cumulative:
        value, score = log_exponent - exponent, 1 - exponent
    elif index > 1:
        value, score = -exponent, -exponent
    else:
        value = log_complement(-exponent)
        score = math.exp(log_exponent - exponent - value)
    return value + math.log(stretch), score * slope


@helper
def _integral(part: float, index: float, positivity: float, z: float, cumulative: bool) -> Dual:
    if abs(index - 1) < 1e-8:
        index = 1 + 1e-8
    log_z = math.log(z)
    step = min(0.2, 0.4 * abs(index - 1) / max(index, 1.0))
    low, high = -40 - 2 * abs(log_z), 40 + 2 * abs(log_z)
    low, high = max(low, -600.0), min(high, 600.0)
    while high - low > step:
        middle = 0.5 * (low + high)
        if (_log_exponent(middle, (0.0, index, positivity, log_z, False))[0] > 0) == (index > 1):
            low = middle
        else:
            high = middle
    grid = (low, step / 0.6, (part, index, positivity, log_z, cumulative))
    value, slope = log_sum(_term, grid, 0.0, 0.1, -350 - low / 2, 350 - low / 2, 26.0)
    if not cumulative:
        value += math.log(index / abs(index - 1)) - log_z
        slope += 1 / index - 1 / (index - 1) if part == 1 else -1.0 if part == 3 else 0.0
    slope = slope + 1 / positivity if part == 2 else slope / z if part == 3 else slope
    return value - math.log(math.pi), slope


@helper
def _series(part: float, index: float, positivity: float, z: float, cumulative: bool) -> Dual:
    total, slope = 0.0, 0.0
    if cumulative:
        total, slope = math.pi * positivity, math.pi if part == 2 else 0.0
    power, by_z = (-z, -1.0) if cumulative else (1.0, 0.0)  # (-z)^n / n!, and its derivative
    for k in range(1, 100 if index > 1 else 8):
        order, angle = k / index, k * math.pi * positivity
        size = math.gamma(order) / index
        total += size * power * math.sin(angle)
        if part == 1:
            slope -= size * power * math.sin(angle) * (order * digamma(order) + 1) / index
        elif part == 2:
            slope += size * power * math.cos(angle) * k * math.pi
        elif part == 3:
            slope += size * by_z * math.sin(angle)
        if size * (abs(power) + abs(by_z)) < 1e-16:
            break
        power, by_z = -power * z / (k + cumulative), -power
    return math.log(max(total, 0.0) / math.pi), slope / total


@helper
def _right_half(part: float, index: float, positivity: float, z: float, cumulative: bool) -> Dual:
    """The log density, or the log of the upper tail, at |z|, reflected if z is negative."""
    share, distance = 1 - positivity if z < 0 else positivity, abs(z)
    if not (0 < index <= 2 and 0 <= positivity <= 1) or math.isnan(z):
        return math.nan, math.nan
    if share == 0 or distance == math.inf:
        return -math.inf, 0.0
    if distance <= (0.55 * index * index if index > 1 else 1e-4 ** (1 / index) * (share < 1)):
        value, slope = _series(part, index, share, distance, cumulative)
    else:
        value, slope = _integral(part, index, share, distance, cumulative)
    return value, -slope if z < 0 and part > 1 else slope


@compiled
def log_stable_density(part: float, index: float, positivity: float, z: float) -> float:
    return asked(part, _right_half(part, index, positivity, z, False))


@compiled
def log_stable_ccdf(part: float, index: float, positivity: float, z: float) -> float:
    tail = _right_half(part, index, positivity, z, True)
    return asked(part, complement(tail) if z < 0 else tail)
