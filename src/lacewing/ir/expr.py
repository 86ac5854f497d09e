"""Expressions: one interned node type, so that equal expressions are the same object.

Data enter as tables over named axes. An operation on tables is worked out at once, so
building an expression is also how data-only code is evaluated.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from lacewing.ir.limits import allowed
from lacewing.ir.ops import NUMPY, Op, Type, Values

_serials = itertools.count()


@dataclass(frozen=True, eq=False)
class Axis:
    """One dimension of a plate, or a loop's counter. Older axes come first in a table."""

    size: int = 0
    serial: int = field(default_factory=lambda: next(_serials))

    @property
    def index(self) -> Expr:
        """0, 1, 2, ... along the axis."""
        return table(np.arange(allowed(self.size)), (self,))

    @property
    def counter(self) -> Expr:
        return node(Op.COUNTER, Type.INT, (), self)


class Storage(Enum):
    SCALAR = auto()  # one value, local to a call
    ARGUMENT = auto()  # passed by the caller
    SHARED = auto()  # data, read by every chain
    WORK = auto()  # a chain's own; keeps its values between calls
    GROWING = auto()  # a chain's own; sized at run time by Reserve


@dataclass(eq=False)
class Array:
    """A flat buffer.

    Unless it is `overwritten`, a call stores to each element at most once, accumulates only onto
    a constant, and changes no element that it has read.
    """

    name: str
    storage: Storage
    type: Type = Type.REAL
    values: Values | None = field(default=None, repr=False)
    overwritten: bool = False

    def __post_init__(self) -> None:
        # A growing array has no length to clear its adjoint over, so each store clears its own.
        self.overwritten |= self.storage is Storage.GROWING

    def __getitem__(self, index: Operand) -> Expr:
        return node(Op.LOAD, self.type, (lift(index),), self)


@dataclass(frozen=True, eq=False)
class Function:
    """A real function that native code calls by name.

    `partials` maps the result and the arguments to a derivative, or None, for each argument.
    """

    name: str
    evaluate: Callable[..., Any]
    partials: Callable[..., Sequence[Expr | None]] | None = None
    bounds: tuple[float, float] = (-np.inf, np.inf)
    libm: bool = False  # otherwise it is in `native.special`
    cost: int = 300  # as in `hoist.cost_of`

    def __call__(self, *arguments: Operand) -> Expr:
        return apply(Op.CALL, *[real(argument) for argument in arguments], payload=self)


class Expr:
    __slots__ = ("__weakref__", "args", "axes", "facts", "op", "payload", "type")
    __array_ufunc__ = None  # so that a NumPy scalar on the left defers to these operators

    op: Op
    type: Type
    args: tuple[Expr, ...]
    payload: Any
    axes: tuple[Axis, ...]  # the free ones, oldest first
    facts: Any  # cached by ir.ranges

    @property
    def is_data(self) -> bool:
        return self.op is Op.CONSTANT or self.op is Op.TABLE

    def is_constant(self, value: float) -> bool:
        return self.op is Op.CONSTANT and bool(self.payload == value)

    def along(self, axes: Sequence[Axis]) -> Values:
        """The values of data, with one dimension for each of `axes`, of size 1 where constant."""
        assert self.is_data, "not data"
        order = sorted(range(len(self.axes)), key=lambda k: axes.index(self.axes[k]))
        shape = [axis.size if axis in self.axes else 1 for axis in axes]
        return np.asarray(self.payload).transpose(order).reshape(shape)

    def over(self, axes: Sequence[Axis]) -> Values:
        """The values of data at every position of `axes`, as a read-only view."""
        return np.broadcast_to(self.along(axes), [axis.size for axis in axes])

    def __repr__(self) -> str:
        if self.is_data:
            return f"table{self.payload.shape}" if self.axes else repr(self.payload.item())
        name = getattr(self.payload, "name", self.op.name.lower())
        return f"{name}({', '.join(map(repr, self.args))})"

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value until it runs; use where()")

    def __add__(self, other: Operand) -> Expr:
        return arithmetic(Op.ADD, self, other)

    def __radd__(self, other: Operand) -> Expr:
        return arithmetic(Op.ADD, other, self)

    def __sub__(self, other: Operand) -> Expr:
        return arithmetic(Op.SUBTRACT, self, other)

    def __rsub__(self, other: Operand) -> Expr:
        return arithmetic(Op.SUBTRACT, other, self)

    def __mul__(self, other: Operand) -> Expr:
        return arithmetic(Op.MULTIPLY, self, other)

    def __rmul__(self, other: Operand) -> Expr:
        return arithmetic(Op.MULTIPLY, other, self)

    def __truediv__(self, other: Operand) -> Expr:
        return apply(Op.DIVIDE, real(self), real(other))

    def __rtruediv__(self, other: Operand) -> Expr:
        return apply(Op.DIVIDE, real(other), real(self))

    def __pow__(self, other: Operand) -> Expr:
        return apply(Op.POWER, real(self), real(other))

    def __rpow__(self, other: Operand) -> Expr:
        return apply(Op.POWER, real(other), real(self))

    def __neg__(self) -> Expr:
        return arithmetic(Op.NEGATE, self)

    def __abs__(self) -> Expr:
        return apply(Op.ABS, real(self))

    def __lt__(self, other: Operand) -> Expr:
        return arithmetic(Op.LESS, self, other)

    def __le__(self, other: Operand) -> Expr:
        return arithmetic(Op.AT_MOST, self, other)

    def __gt__(self, other: Operand) -> Expr:
        return arithmetic(Op.LESS, other, self)

    def __ge__(self, other: Operand) -> Expr:
        return arithmetic(Op.AT_MOST, other, self)

    def __and__(self, other: Operand) -> Expr:
        return apply(Op.AND, self, lift(other))

    def __or__(self, other: Operand) -> Expr:
        return apply(Op.OR, self, lift(other))

    def __invert__(self) -> Expr:
        return apply(Op.NOT, self)


Operand = Expr | float

_interned: WeakValueDictionary[Any, Expr] = WeakValueDictionary()
_TYPE_OF_KIND = {"f": Type.REAL, "i": Type.INT, "u": Type.INT, "b": Type.BOOL}
_FORMS = {Op.REDUCE, Op.PICK, Op.GATHER, Op.SEARCH, Op.MATRIX}
_FIXED_TYPES = {
    **dict.fromkeys((Op.LESS, Op.AT_MOST, Op.EQUAL), Type.BOOL),
    **dict.fromkeys((Op.TO_INT, Op.BITS), Type.INT),
    **dict.fromkeys((Op.TO_REAL, Op.FROM_BITS, Op.CALL), Type.REAL),
}


def _create(
    key: Any, op: Op, kind: Type, args: tuple[Expr, ...], payload: Any, axes: tuple[Axis, ...]
) -> Expr:
    made = _interned[key] = Expr()
    made.op, made.type, made.args, made.payload, made.axes = op, kind, args, payload, axes
    made.facts = None
    return made


def axes_of(expressions: Iterable[Expr]) -> tuple[Axis, ...]:
    axes: tuple[Axis, ...] = ()
    for expr in expressions:
        if expr.axes and expr.axes != axes:
            axes = tuple(sorted({*axes, *expr.axes}, key=lambda axis: axis.serial))
    return axes


def bound_axes(op: Op, payload: Any) -> tuple[Axis, ...]:
    """The axes that a form binds in its first argument."""
    return tuple(payload.axes) if op in _FORMS else ()


def node(op: Op, kind: Type, args: tuple[Expr, ...], payload: Any = None) -> Expr:
    """The node exactly as given, with no folding."""
    key = (op, payload, *map(id, args))
    if (found := _interned.get(key)) is not None:
        return found
    axes = (payload,) if op in (Op.COUNTER, Op.TRIAL) else axes_of(args)
    if bound := bound_axes(op, payload):
        others = axes_of(args[1:])
        axes = tuple(axis for axis in axes if axis not in bound or axis in others)
    return _create(key, op, kind, args, payload, axes)


def _same_bits(a: Values, b: Values) -> bool:
    raw = f"u{a.itemsize}"
    return bool((a.view(raw) == b.view(raw)).all())


def table(values: Any, axes: Sequence[Axis] = ()) -> Expr:
    """Data along axes. An axis along which nothing varies is dropped."""
    values = np.asarray(values)
    kind = _TYPE_OF_KIND[values.dtype.kind]
    values = values.astype(kind.value, copy=False)
    kept: list[Axis] = []
    for axis in axes:
        before = (slice(None),) * len(kept)
        first = values[(*before, slice(0, 1))]
        last = values[(*before, slice(-1, None))]
        if axis.size and _same_bits(first, last) and _same_bits(first, values):
            values = values[(*before, 0, ...)]
        else:
            kept.append(axis)
    if not kept:
        key: Any = (kind, values.tobytes())
        found = _interned.get(key)
        return _create(key, Op.CONSTANT, kind, (), values.copy(), ()) if found is None else found
    order = sorted(range(len(kept)), key=lambda k: kept[k].serial)
    values, ordered = values.transpose(order), tuple(kept[k] for k in order)
    sample = values.flat[:: max(1, values.size // 61)].tobytes()
    for collisions in itertools.count():
        key = (kind, ordered, sample, collisions)
        if (found := _interned.get(key)) is None:
            break
        if _same_bits(found.payload, values):
            return found
    return _create(key, Op.TABLE, kind, (), values, ordered)


def lift(value: Operand) -> Expr:
    return value if isinstance(value, Expr) else table(value)


def real(value: Operand) -> Expr:
    if not isinstance(value, Expr):
        return table(float(value))
    return value if value.type is Type.REAL else apply(Op.TO_REAL, value)


def unify(*operands: Operand) -> list[Expr]:
    """The operands as integers if all are integers, and otherwise as reals."""
    if all(x.type is Type.INT if isinstance(x, Expr) else isinstance(x, int) for x in operands):
        return [lift(x) for x in operands]
    return [real(x) for x in operands]


def arithmetic(op: Op, *operands: Operand) -> Expr:
    return apply(op, *unify(*operands))


def apply(op: Op, *args: Expr, payload: Any = None) -> Expr:
    """An elementwise operation, worked out where its arguments are data."""
    if all(arg.is_data for arg in args):
        if len(axes := axes_of(args)) > 1:
            allowed(math.prod(axis.size for axis in axes))
        with np.errstate(all="ignore"):
            evaluate = payload.evaluate if op is Op.CALL else NUMPY[op]
            return table(evaluate(*[arg.along(axes) for arg in args]), axes)
    if (simpler := _identity(op, args)) is not None:
        return simpler
    return node(op, _FIXED_TYPES.get(op, args[-1].type), args, payload)


def _identity(op: Op, args: tuple[Expr, ...]) -> Expr | None:
    """Simplifications that change no value, whatever the arguments hold."""
    first, last = args[0], args[-1]
    if op is Op.WHERE:
        if first.op is Op.CONSTANT:
            return args[1] if first.payload else last
        return last if args[1] is last else None
    if op is Op.GUARD and first.op is Op.CONSTANT:
        return last if first.payload else real(-np.inf)
    if op is Op.NEGATE and first.op is Op.NEGATE:
        return first.args[0]
    if op is Op.ABS and first.op is Op.NEGATE:
        return abs(first.args[0])
    if op is Op.SUBTRACT and first.is_constant(0):
        return -last
    if op is Op.SUBTRACT and last.is_constant(0):
        return first
    if op in (Op.DIVIDE, Op.POWER) and last.is_constant(1):
        return first
    for constant, other in ((first, last), (last, first)):
        if constant.op is not Op.CONSTANT:
            continue
        if op is Op.ADD and constant.payload == 0:
            return other
        if op in (Op.MULTIPLY, Op.TIMES) and abs(constant.payload) == 1:
            return other if constant.payload == 1 else -other
        if constant.payload == 0 and (
            op is Op.TIMES or (op, other.type) == (Op.MULTIPLY, Type.INT)
        ):
            return constant
        if op in (Op.AND, Op.OR) and other.type is Type.BOOL:
            return other if bool(constant.payload) == (op is Op.AND) else constant
    return None
