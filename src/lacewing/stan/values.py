"""The values of a traced program. An unknown is a NaN that carries the number of its element.

So one array can mix numbers and unknowns, and NumPy can slice, copy and rearrange both alike.
"""

import struct
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from lacewing.ir.ops import Values
from lacewing.stan.columns import Column

# A scalar is an int or a float, a container an array of reals, and a tuple a list of its members.
# An array of tuples is a list of arrays.
Value: TypeAlias = Any
Frame: TypeAlias = list[Value]
Getter: TypeAlias = Callable[[Frame], Value]

_SHAPED = (np.ndarray, Column)
_TAG = 0x7FFC << 48
_REAL, _BITS = struct.Struct("d"), struct.Struct("q")


def unknown(element: int) -> float:
    value: float = _REAL.unpack(_BITS.pack(_TAG | element))[0]
    return value


def unknowns(elements: Values) -> Values:
    return np.asarray(elements | _TAG).view(np.float64)


def elements_of(values: Values) -> Values:
    """The element behind each unknown, and -1 for each number."""
    bits = np.asarray(values, np.float64).view(np.int64)
    return np.where(bits >> 48 == _TAG >> 48, bits ^ _TAG, -1)


def is_unknown(value: Value) -> bool:
    """Whether any part of it is."""
    if isinstance(value, np.ndarray):
        return bool(np.isnan(value).any() and (elements_of(value) >= 0).any())
    if isinstance(value, list):
        return any(map(is_unknown, value))
    return bool(value != value and _BITS.unpack(_REAL.pack(value))[0] >> 48 == _TAG >> 48)


def shape_of(value: Value) -> tuple[int, ...]:
    return value.shape if isinstance(value, _SHAPED) else ()


def each_member(function: Callable[..., Value], *values: Value) -> Value:
    """Apply a function to values, or to the members of tuples."""
    if isinstance(values[0], list):
        return [each_member(function, *members) for members in zip(*values, strict=True)]
    return function(*values)


def copied(value: Value) -> Value:
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, Column):
        return Column(value.values.copy())
    return [copied(member) for member in value] if isinstance(value, list) else value


def as_scalar(value: float, is_int: bool) -> Value:
    return int(value) if is_int and value == value else value


def describe_shape(shape: tuple[int, ...]) -> str:
    return f"size {' x '.join(map(str, shape))}" if shape else "a single number"
