"""Checks on the arrays that functions and distributions are given.

Dimensions of size one have been dropped by then, so these put them back where they are needed.
`what` is the subject of the message: "The mean of dmnorm".
"""

import numpy as np

from lacewing.bugs.registry import ArgumentError
from lacewing.ir.expr import Axis, real
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor


def describe(array: Tensor) -> str:
    match array.shape:
        case () | (1,):
            return "a single number"
        case (size,):
            return f"a vector of length {size}"
        case shape:
            return f"a {' x '.join(map(str, shape))} {'matrix' if len(shape) == 2 else 'array'}"


def vector(array: Tensor, what: str, size: int | None = None) -> Tensor:
    """It stays padded unless a size is asked for."""
    axes = [axis for axis in array.axes if axis.size != 1]
    if len(axes) > 1:
        raise ArgumentError(f"{what} must be a vector, but it is {describe(array)}.")
    result = Tensor((axes[0] if axes else Axis(1),), real(array.body), array.length)
    if size is not None and result.size != size:
        raise ArgumentError(f"{what} must have length {size}, but it is {describe(array)}.")
    return result


def square_matrix(array: Tensor, what: str, size: int | None = None) -> Tensor:
    axes = (Axis(1), Axis(1)) if array.size == 1 else array.axes
    if len(axes) != 2 or axes[0].size != axes[1].size or size not in (None, axes[0].size):
        wanted = "square" if size is None else f"{size} x {size}"
        raise ArgumentError(f"{what} must be a {wanted} matrix, but it is {describe(array)}.")
    return Tensor(axes, real(array.body))


def numbers(array: Tensor, what: str) -> Values:
    """The values of a vector that must be known before sampling."""
    if not array.body.is_data:
        raise ArgumentError(f"{what} must be data, or be worked out from data alone.")
    values = vector(array, what).values()
    if not (finite := np.isfinite(values)).all():
        raise ArgumentError(f"{what} has no finite value at position {np.argmin(finite) + 1}.")
    return values


def counts(array: Tensor, what: str) -> Values:
    values = numbers(array, what)
    if (wrong := np.flatnonzero((values < 0) | (values != np.floor(values)))).size:
        raise ArgumentError(
            f"{what} must hold whole numbers, zero or more, "
            f"but has {values[wrong[0]]:g} at position {wrong[0] + 1}."
        )
    return np.minimum(values, 2.0**62).astype(np.int64)
