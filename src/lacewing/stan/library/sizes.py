"""Checks that the sizes of arguments fit together."""

from collections.abc import Sequence

from lacewing.ir.expr import Expr
from lacewing.ir.functions import equal
from lacewing.ir.limits import allowed
from lacewing.ir.tensor import Tensor
from lacewing.stan.registry import SizeError


def describe(shape: Sequence[int]) -> str:
    return " by ".join(map(str, shape)) if len(shape) > 1 else f"of size {shape[0]}"


def require(fits: bool, need: str, first: Sequence[int], second: Sequence[int]) -> None:
    """`need` is a sentence about two arguments, without its full stop."""
    if not fits:
        raise SizeError(
            f"{need}, but the first is {describe(first)} and the second is {describe(second)}."
        )


def order_of(shape: Sequence[int], name: str) -> int:
    rows, columns = shape
    if rows != columns:
        raise SizeError(f"{name} needs a square matrix, but this one is {rows} by {columns}.")
    return rows


def side_by_side(x: Tensor, y: Tensor, name: str) -> tuple[Tensor, Expr]:
    """x, and the element of y that goes with each of its own. Either may be padded."""
    if (x.length is None and y.length is None) or not equal(x.count, y.count).is_constant(True):
        need = f"The arguments of {name} must have the same size"
        require(x.shape == y.shape, need, x.shape, y.shape)
    shape = [min(a.size, b.size) for a, b in zip(x.axes, y.axes, strict=True)]
    own = Tensor.build(shape, lambda *index: x[index])
    other = own.body if 0 in shape else y[tuple(axis.index for axis in own.axes)]
    return Tensor(own.axes, own.body, x.length), other


def count(n: int, name: str) -> int:
    if n < 0:
        raise SizeError(f"A size given to {name} cannot be negative, but it is {n}.")
    return allowed(n)


def position(at: int, size: int, name: str, unit: str = "element") -> int:
    """From 1-based to 0-based."""
    if not 1 <= at <= size:
        raise SizeError(f"{name} asks for {unit} {at}, but there are {size}.")
    return at - 1


def stretch(first: int, length: int, size: int, name: str, unit: str = "element") -> slice:
    """So many positions from a 1-based first."""
    last = first + count(length, name) - 1
    if first < 1 or last > size:
        raise SizeError(f"{name} asks for {unit}s {first} to {last}, but there are {size}.")
    return slice(first - 1, last)
