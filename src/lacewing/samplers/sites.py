"""Updates of one unknown at a time, on its Markov blanket."""

import math
from typing import NamedTuple

import numpy as np

from lacewing.native.compiled import Reals, call_kernel, compiled, helper, ints_at, offset, reals_at
from lacewing.samplers.conjugate import draw, statistics
from lacewing.samplers.target import ENUMERATED, INTEGER, REAL, Sites
from lacewing.samplers.variates import subkey, uniform

# The words that `sweep` finds at its frame address. The caller sets the first two.
KEY, ITERATION, _BLANKET, _FRAME, _COUNT, _DIMENSION, _TABLE = range(7)

_PLAIN_GIBBS = 0.25
_WIDTH_PER_JUMP = 12.0  # Of the geometric mean jump.
_FAR_SLICES, _FAR_FACTOR, _FAR_STEPS = 0.15, 4.0, 50
_MOST_SHRINKS = 200


class SiteState:
    """One chain's copy of the sites: kinds, bounds, slice widths and room to enumerate."""

    def __init__(self, sites: Sites, dimension: int, frame: int) -> None:
        kind = np.asarray(sites.kind)
        spans = (np.asarray(sites.upper) - sites.lower)[kind == ENUMERATED]
        if not np.isfinite(spans).all():
            raise ValueError("An enumerated site needs finite bounds.")
        widths, room = np.full(len(kind), 4.0), np.zeros(int(spans.max(initial=0)) + 2)
        period = np.ones(len(kind)) if sites.period is None else sites.period
        columns = [kind, sites.lower, sites.upper, period, widths, room]
        self._table = np.concatenate(columns, dtype=float)
        words = [0, 0, sites.blanket, frame, len(kind), dimension, self._table.ctypes.data]
        self._words = np.array(words, dtype=np.int64)
        self.address = self._words.ctypes.data
        self._kinds, self._widths = self._table[: 5 * len(kind)].reshape(5, -1)[::4]

    @property
    def learnt(self) -> Reals:
        """Which sites have proved not to be conjugate, and the widths of slices."""
        return np.append(self._kinds, self._widths)

    @learnt.setter
    def learnt(self, values: Reals) -> None:
        kinds, self._widths[:] = values.reshape(2, -1)
        self._kinds[(self._kinds > REAL) & (kinds == REAL)] = REAL


class _Site(NamedTuple):
    blanket: int
    frame: int
    position: Reals
    place: int
    number: int
    lower: float
    upper: float
    argument: Reals


@helper(inline=True)
def _try(site: _Site, value: float) -> float:
    site.position[site.place] = value
    site.argument[0] = site.number
    log_density = call_kernel(site.blanket, site.frame, site.position, site.argument)
    return log_density if log_density < math.inf else -math.inf


@helper
def _enumerate(site: _Site, key: int, weights: Reals) -> int:
    """Metropolised Gibbs (Liu 1996), which proposes only other values. Returns the calls made.

    Some updates are plain Gibbs, or two fair coins would flip in step for ever.
    """
    count = int(site.upper - site.lower) + 1
    current = min(max(int(site.position[site.place] - site.lower), 0), count - 1)
    best = -math.inf
    for turn in range(1, count + 1):  # The current value last, since it is often kept.
        k = current + turn - (count if current + turn >= count else 0)
        weights[k] = _try(site, site.lower + k)
        best = max(best, weights[k])
    if best == -math.inf:
        return count
    others = 0.0
    for k in range(count):
        weights[k] = 1.0 if weights[k] == best else math.exp(weights[k] - best)
        others += weights[k] if k != current else 0.0

    remaining, proposal = uniform(key, 0) * others, current
    for k in range(count):
        if k != current and weights[k] > 0 and remaining >= 0:
            remaining, proposal = remaining - weights[k], k
    left_out = 0.0 if uniform(key, 1) < _PLAIN_GIBBS else weights[proposal]
    if uniform(key, 2) * (others - left_out + weights[current]) >= others:
        return count
    _try(site, site.lower + proposal)
    return count + 1


@helper
def _slice(site: _Site, key: int, width: float, is_integer: bool) -> int:
    """Slice sampling (Neal 2003). An integer k stands for the interval [k, k + 1).

    Most updates only shrink a generous interval, which takes half the calls of stepping out. The
    rest step out from one wider by a random factor, to cross heavy tails. Returns the calls made.
    """
    current = site.position[site.place]
    level, calls = _try(site, current) + math.log(uniform(key, 0)), 1
    origin = current + uniform(key, 1) if is_integer else current
    lower, upper = site.lower, site.upper + 1 if is_integer else site.upper
    is_far = uniform(key, 2) < _FAR_SLICES or level == -math.inf
    width = width * _FAR_FACTOR / uniform(key, -1) ** 2 if is_far else width
    left = origin - width * uniform(key, 3)
    right = left + width
    if is_far:
        leftwards = int(_FAR_STEPS * uniform(key, 4))
        for _ in range(leftwards):
            calls += 1
            if left < lower or _try(site, np.floor(left) if is_integer else left) <= level:
                break
            left -= width
        for _ in range(_FAR_STEPS - 1 - leftwards):
            calls += 1
            if right >= upper or _try(site, np.floor(right) if is_integer else right) <= level:
                break
            right += width
    left, right = max(left, lower), min(right, upper)

    for attempt in range(_MOST_SHRINKS):
        point = left + (right - left) * uniform(key, 5 + attempt)
        value = min(np.floor(point), site.upper) if is_integer else point
        if value == current:
            break
        calls += 1
        if _try(site, value) > level:
            return calls
        left, right = (point, right) if point < origin else (left, point)
    if site.position[site.place] != current:
        _try(site, current)
        calls += 1
    return calls


@helper
def _conjugate(site: _Site, key: int, kind: float, spacing: float) -> bool:
    """Returns whether the conditional had the form. If not, the site is left where it was."""
    origin = site.position[site.place]
    level = _try(site, origin)
    below, above = _try(site, origin - spacing) - level, _try(site, origin + spacing) - level
    f_below, g_below = statistics(kind, origin - spacing, origin)
    f_above, g_above = statistics(kind, origin + spacing, origin)
    determinant = f_below * g_above - f_above * g_below
    a = (below * g_above - above * g_below) / determinant
    b = (above * f_below - below * f_above) / determinant
    value = draw(kind, a, b, origin, key)
    f, g = statistics(kind, value, origin)
    rounding = 1e-13 * abs(level) * (1 + ((value - origin) / spacing) ** 2)
    if abs(_try(site, value) - level - a * f - b * g) < 1e-6 + rounding < math.inf:
        return True
    _try(site, origin)
    return False


@compiled
def sweep(state: int, position: Reals, exchange: Reals) -> float:
    """Update every site in turn. A kernel, so that only models with sites compile it.

    `exchange[0]` brings the rate at which slice widths adapt, and takes back the number of calls.
    Returns the log density if nothing else will, which is when there are only sites.
    """
    words, rate = ints_at(state), exchange[0]
    blanket, frame, count = words[_BLANKET], words[_FRAME], words[_COUNT]
    kinds = reals_at(words[_TABLE])
    lower, upper = offset(kinds, count), offset(kinds, 2 * count)
    period, widths = offset(kinds, 3 * count), offset(kinds, 4 * count)
    exchange[0] = -1.0
    call_kernel(blanket, frame, position, exchange)
    calls = 1
    for i in range(count):
        if period[i] > 1 and rate == 0 and words[ITERATION] % int(period[i]):
            continue
        place, key = words[_DIMENSION] + i, subkey(words[KEY], i)
        site = _Site(blanket, frame, position, place, i, lower[i], upper[i], exchange)
        if kinds[i] == ENUMERATED:
            calls += _enumerate(site, key, offset(widths, count))
            continue
        before, is_integer = position[place], kinds[i] == INTEGER
        if kinds[i] > REAL:
            calls += 4
            if not _conjugate(site, key, kinds[i], min(widths[i] / _WIDTH_PER_JUMP, 1.0)):
                kinds[i] = REAL
        if kinds[i] <= REAL:
            calls += _slice(site, key, widths[i], is_integer)
        if rate > 0:
            jump = max(abs(position[place] - before), 0.3 if is_integer else 1e-3 * widths[i])
            width = widths[i] * (_WIDTH_PER_JUMP * jump / widths[i]) ** rate
            widths[i] = min(max(width, 4.0 if is_integer else 1e-100), 1e100)
    log_density = 0.0
    if words[_DIMENSION] == 0:
        exchange[0] = -1.0
        log_density = call_kernel(blanket, frame, position, exchange)
        calls += 1
    exchange[0] = calls
    return log_density
