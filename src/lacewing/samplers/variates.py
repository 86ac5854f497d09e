"""Random numbers as a function of a key and a counter, so that no generator state is kept.

The function is SplitMix64 (Steele, Lea and Flood 2014), with Stafford's thirteenth mixer.
"""

import math
from typing import Any, TypeVar

import numpy as np

from lacewing.native.compiled import Reals, helper
from lacewing.native.lanes import (
    LANES,
    Lanes,
    Words,
    bits_of,
    from_bits,
    keep_first,
    lane_numbers,
    spread,
    square_root,
    store,
)

_Bits = TypeVar("_Bits", np.uint64, Words)

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIXER = np.uint64(0x94D049BB133111EB)

_ONE = np.float64(1).view(np.uint64)
_ROOT_HALF = np.float64(math.sqrt(0.5)).view(np.uint64)
_TWO_TO_52 = np.float64(2**52).view(np.uint64)
_MANTISSA = np.uint64(2**52 - 1)

# Taylor series in the square of the argument, good to 1e-13 on the ranges used below.
_TERMS = 10
_ATANH = np.array([1 / (2 * k + 1) for k in range(_TERMS)])
_SINE = np.array([(-1) ** k / math.factorial(2 * k + 1) for k in range(_TERMS)])
_COSINE = np.array([(-1) ** k / math.factorial(2 * k) for k in range(_TERMS)])


@helper(inline=True)
def _mix(bits: _Bits) -> _Bits:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIXER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIXER
    return bits ^ (bits >> np.uint64(31))


@helper(inline=True)
def subkey(key: int, counter: int) -> int:
    """64 random bits, which also serve as the key of another stream."""
    bits: Any = np.int64(_mix(np.uint64(key) + np.uint64(counter) * _GOLDEN))
    return int(bits)


@helper(inline=True)
def uniform(key: int, counter: int) -> float:
    """Uniform on the open interval (0, 1)."""
    return ((subkey(key, counter) >> 12) + 0.5) * 2.0**-52 + 0.5


@helper(inline=True)
def _series(coefficients: Reals, square: Lanes) -> Lanes:
    result = spread(coefficients[_TERMS - 1])
    for k in range(2, _TERMS + 1):
        result = result * square + coefficients[_TERMS - k]
    return result


@helper(inline=True)
def _between_one_and_two(key: int, counter: int) -> Lanes:
    bits = _mix((lane_numbers() + np.uint64(counter)) * _GOLDEN + np.uint64(key))
    return from_bits(bits >> np.uint64(12) | _ONE)


@helper
def fill_normal(key: int, out: Reals, count: int) -> None:
    """Standard normals by Box-Muller, then zeros up to a multiple of `2 * LANES`."""
    for start in range(0, count, 2 * LANES):
        # log(2^exponent * mantissa), with the mantissa within a factor of sqrt(2) of one.
        bits = bits_of(2.0 - _between_one_and_two(key, start)) + (_ONE - _ROOT_HALF)
        exponent = from_bits(bits >> np.uint64(52) | _TWO_TO_52) - (2.0**52 + 1023)
        mantissa = from_bits((bits & _MANTISSA) + _ROOT_HALF)
        ratio = (mantissa - 1.0) / (mantissa + 1.0)
        half_log = ratio * _series(_ATANH, ratio * ratio) + exponent * (0.5 * math.log(2.0))
        radius = square_root(-4.0 * half_log)

        half_angle = (_between_one_and_two(key, start + LANES) - 1.5) * math.pi
        sine = half_angle * _series(_SINE, half_angle * half_angle)
        cosine = _series(_COSINE, half_angle * half_angle)
        across, up = cosine * cosine - sine * sine, 2.0 * sine * cosine
        store(out, start, keep_first(radius * across, count - start))
        store(out, start + LANES, keep_first(radius * up, count - start - LANES))
