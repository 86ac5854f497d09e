"""Vector registers as values in `@compiled` functions.

LLVM's own vectoriser adds overlap checks and scalar tails, which cost more than the arithmetic
when a vector has tens of elements. Loops over `Lanes` on padded arrays have neither.
"""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lacewing.native.compiled import Reals, only_compiled
from lacewing.native.objects import host_has

LANES = 8 if host_has("avx512f") else 4


class Lanes(Protocol):
    """`LANES` doubles. Multiplications and additions may fuse."""

    def __add__(self, other: "Lanes | float") -> "Lanes": ...
    def __sub__(self, other: "Lanes | float") -> "Lanes": ...
    def __mul__(self, other: "Lanes | float") -> "Lanes": ...
    def __truediv__(self, other: "Lanes | float") -> "Lanes": ...
    def __radd__(self, other: float) -> "Lanes": ...
    def __rsub__(self, other: float) -> "Lanes": ...
    def __rmul__(self, other: float) -> "Lanes": ...


class Words(Protocol):
    """`LANES` unsigned 64-bit integers, which wrap around."""

    def __add__(self, other: "Words | np.uint64") -> "Words": ...
    def __mul__(self, other: "Words | np.uint64") -> "Words": ...
    def __and__(self, other: "Words | np.uint64") -> "Words": ...
    def __or__(self, other: "Words | np.uint64") -> "Words": ...
    def __xor__(self, other: "Words | np.uint64") -> "Words": ...
    def __rshift__(self, other: "Words | np.uint64") -> "Words": ...


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned_zeros(count: int) -> NDArray[np.float64]:
    """Zeros that start on a cache line, so that no load of `Lanes` straddles two."""
    spare = np.zeros(count + 8)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + count]


def load(pointer: Reals, start: int) -> Lanes:
    only_compiled()


def store(pointer: Reals, start: int, value: Lanes) -> None:
    only_compiled()


def spread(value: float) -> Lanes:
    only_compiled()


def keep_first(value: Lanes, count: int) -> Lanes:
    """Zero in every lane from `count` on, whatever was there."""
    only_compiled()


def total(value: Lanes) -> float:
    only_compiled()


def square_root(value: Lanes) -> Lanes:
    only_compiled()


def lane_numbers() -> Words:
    """0, 1, 2 and so on."""
    only_compiled()


def bits_of(value: Lanes) -> Words:
    only_compiled()


def from_bits(value: Words) -> Lanes:
    only_compiled()


def trailing_zeros(value: int) -> int:
    return (value & -value).bit_length() - 1
