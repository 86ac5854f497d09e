"""Forms that bind an axis (sums, picks, searches, matrix routines), and rewriting under them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from lacewing.errors import Span
from lacewing.ir.expr import (
    Axis,
    Expr,
    Operand,
    apply,
    axes_of,
    bound_axes,
    lift,
    node,
    real,
    table,
)
from lacewing.ir.functions import exp, log, shift_for_exp
from lacewing.ir.limits import allowed
from lacewing.ir.ops import Op, Type, Values


class Fold(Enum):
    SUM = (Op.ADD, 0.0)
    PRODUCT = (Op.TIMES, 1.0)
    MAXIMUM = (Op.MAXIMUM, -np.inf)

    def __init__(self, op: Op, identity: float) -> None:
        self.op, self.identity = op, identity


@dataclass(frozen=True, eq=False)
class Routine:
    """A function of a whole vector, or square matrix, of order n.

    `evaluate` takes a batch of inputs and returns a batch of outputs. One with `sizes` takes n
    rows of `sizes[0]` elements, and its native code is told all the sizes.
    """

    name: str
    evaluate: Callable[[Values], Values]
    output_size: Callable[[int], int]
    rank: int = 2
    sizes: tuple[int, ...] = ()
    work: Callable[[int], float] | None = None  # in multiplications, unless it is about n^3

    def input_shape(self, order: int) -> tuple[int, ...]:
        return (order, self.sizes[0]) if self.sizes else (order,) * self.rank

    def instructions(self, order: int) -> float:
        """A rough cost of one call with its adjoint."""
        return 50 + (self.work(order) if self.work else order**3) / 4


@dataclass(frozen=True)
class Binder:
    axes: tuple[Axis, ...]
    kind: Any = None  # a Fold or a Routine


@dataclass(frozen=True)
class Subscript:
    """Where a subscript was written, and the size that it must stay within."""

    span: Span | None
    size: int


def _along_last(body: Expr, bound: tuple[Axis, ...]) -> tuple[list[Axis], Values]:
    rest = [axis for axis in body.axes if axis not in bound]
    return rest, body.over([*rest, *bound])


def fold(kind: Fold, axis: Axis, body: Operand) -> Expr:
    body = real(body)
    if axis.size == 0:
        return real(kind.identity)
    if axis not in body.axes:
        if kind is Fold.MAXIMUM:
            return body
        return body * axis.size if kind is Fold.SUM else body**axis.size
    if not body.is_data:
        return node(Op.REDUCE, Type.REAL, (body,), Binder((axis,), kind))
    rest, values = _along_last(body, (axis,))
    with np.errstate(all="ignore"):
        if kind is Fold.PRODUCT:
            return table(np.where((values == 0).any(-1), 0, values.prod(-1)), rest)
        return table(values.sum(-1) if kind is Fold.SUM else values.max(-1), rest)


def total(size: int, term: Callable[[Expr], Operand]) -> Expr:
    """The sum of `term(k)` over k = 0, ..., size - 1."""
    axis = Axis(size)
    return fold(Fold.SUM, axis, term(axis.index) if size else 0)


def every(size: int, condition: Callable[[Expr], Expr]) -> Expr:
    return total(size, lambda k: ~condition(k)) < 0.5


def log_sum_exp(axis: Axis, body: Expr) -> Expr:
    shift = shift_for_exp(fold(Fold.MAXIMUM, axis, apply(Op.FIXED, body)))
    return shift + log(fold(Fold.SUM, axis, exp(body - shift)))


def subscript(position: Expr, place: Subscript, size: Expr | None = None) -> Expr:
    """The 0-based integer for a 1-based position. Native code reports one that is out of range.

    `size` stands in for the place's own where it is known only at run time.
    """
    position = real(position)
    if size is not None:
        return node(Op.SUBSCRIPT, Type.INT, (position, size), place)
    if position.is_data:
        values = np.asarray(position.payload)
        if ((values >= 1) & (values <= place.size) & (values == np.floor(values))).all():
            return table(values.astype(np.int64) - 1, position.axes)
    return node(Op.SUBSCRIPT, Type.INT, (position,), place)


def pick(axis: Axis, body: Expr, index: Expr) -> Expr:
    """`body` at the 0-based integer `index` of `axis`, which must be in range."""
    if index.is_data:
        return substitute(body, {axis: index})
    return node(Op.PICK, body.type, (body, index), Binder((axis,)))


def gather(axis: Axis, body: Expr, index: Expr) -> Expr:
    """`body` at positions that are data. Where they repeat a lot, the body stays on its axis."""
    if body.is_data or 2 * np.size(index.payload) <= 3 * axis.size or axis not in body.axes:
        return substitute(body, {axis: index})
    return node(Op.GATHER, body.type, (body, index), Binder((axis,)))


def search(condition: Callable[[Expr], Expr], lower: Operand, upper: Operand) -> Expr:
    """The least real in [lower, upper] that meets a condition which, once met, stays met.

    It is found by bisection, and has no gradient. Sums inside must not depend on the real.
    """
    axis = Axis()
    body = condition(node(Op.TRIAL, Type.REAL, (), axis))
    return node(Op.SEARCH, Type.REAL, (body, real(lower), real(upper)), Binder((axis,)))


def matrix(routine: Routine, axes: tuple[Axis, ...], body: Expr) -> Expr:
    return node(Op.MATRIX, Type.REAL, (real(body),), Binder(axes, routine))


def element(result: Expr, index: Operand) -> Expr:
    """One element, counted row by row, of what a routine gives. The index must be data."""
    (body,), binder, index = result.args, result.payload, lift(index)
    if not body.is_data:
        return node(Op.ELEMENT, Type.REAL, (result, index))
    rest, inputs = _along_last(body, binder.axes)
    with np.errstate(all="ignore"):
        outputs = binder.kind.evaluate(inputs.reshape(-1, *inputs.shape[len(rest) :]))
    flat = Axis(binder.kind.output_size(binder.axes[0].size))
    shaped = outputs.reshape(*inputs.shape[: len(rest)], flat.size)
    return substitute(table(shaped, [*rest, flat]), {flat: index})


def rebuild(expr: Expr, args: Iterable[Expr]) -> Expr:
    """The same operation on other arguments."""
    new = tuple(args)
    if all(a is b for a, b in zip(new, expr.args, strict=True)):
        return expr
    match expr.op:
        case Op.REDUCE:
            return fold(expr.payload.kind, expr.payload.axes[0], new[0])
        case Op.PICK:
            return pick(expr.payload.axes[0], *new)
        case Op.GATHER:
            return gather(expr.payload.axes[0], *new)
        case Op.ELEMENT:
            return element(*new)
        case Op.SUBSCRIPT:
            return subscript(new[0], expr.payload, *new[1:])
        case Op.LOAD | Op.SEARCH | Op.MATRIX:
            return node(expr.op, expr.type, new, expr.payload)
    return apply(expr.op, *new, payload=expr.payload)


def walk(roots: Iterable[Expr], enter: Callable[[Expr], bool] | None = None) -> list[Expr]:
    """Every node once, arguments first. Where `enter` says no, the arguments are passed over."""
    order: list[Expr] = []
    seen: set[Expr] = set()
    stack = [(root, False) for root in roots][::-1]
    while stack:
        expr, finished = stack.pop()
        if finished:
            order.append(expr)
        elif expr not in seen:
            seen.add(expr)
            stack.append((expr, True))
            if enter is None or enter(expr):
                stack += [(arg, False) for arg in reversed(expr.args)]
    return order


def transform(root: Expr, rule: Callable[[Expr], Expr | None]) -> Expr:
    """Rebuild from the leaves up, replacing each node by what the rule gives, if anything."""
    done: dict[Expr, Expr] = {}
    for expr in walk([root]):
        rebuilt = rebuild(expr, [done[arg] for arg in expr.args])
        replaced = rule(rebuilt)
        done[expr] = rebuilt if replaced is None else replaced
    return done[root]


def replace(root: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """Swap whole subexpressions, outermost first."""
    if not replacements:
        return root
    done = dict(replacements)
    for expr in walk([root], lambda expr: expr not in replacements):
        if expr not in done:
            done[expr] = rebuild(expr, [done[arg] for arg in expr.args])
    return done[root]


def substitute(root: Expr, positions: Mapping[Axis, Expr]) -> Expr:
    """Put integer data in place of axes: this renames, slices and gathers."""
    incoming = set(axes_of(positions.values()))

    def affected(expr: Expr) -> bool:
        return any(axis in positions for axis in expr.axes)

    def clashes(expr: Expr) -> bool:
        return any(a in positions or a in incoming for a in bound_axes(expr.op, expr.payload))

    done: dict[Expr, Expr] = {}
    for expr in walk([root], lambda expr: affected(expr) and not clashes(expr)):
        if not affected(expr):
            done[expr] = expr
        elif expr.op is Op.TABLE:
            done[expr] = _gather(expr, positions)
        elif clashes(expr):
            done[expr] = substitute(_with_fresh_axes(expr), positions)
        else:
            done[expr] = rebuild(expr, [done[arg] for arg in expr.args])
    return done[root]


def _with_fresh_axes(form: Expr) -> Expr:
    fresh = {axis: Axis(axis.size) for axis in form.payload.axes}
    body = substitute(form.args[0], {old: new.index for old, new in fresh.items()})
    binder = Binder(tuple(fresh.values()), form.payload.kind)
    return node(form.op, form.type, (body, *form.args[1:]), binder)


def _gather(data: Expr, positions: Mapping[Axis, Expr]) -> Expr:
    unmoved = {axis: axis.index for axis in data.axes if axis not in positions}
    everywhere = {**positions, **unmoved}
    indices = [everywhere[axis] for axis in data.axes]
    axes = axes_of(indices)
    renamed = [index.axes[0] for index in indices if len(index.axes) == 1]
    if len(renamed) == len(indices) == len(axes) and all(
        new.size == old.size and index is new.index
        for old, new, index in zip(data.axes, renamed, indices, strict=True)
    ):
        return table(data.payload, renamed)
    allowed(math.prod(axis.size for axis in axes))
    return table(data.payload[tuple(index.along(axes) for index in indices)], axes)
