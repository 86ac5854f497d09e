"""Forward-mode differentiation of statements, in many directions side by side."""

import math
from collections.abc import Container
from dataclasses import replace as changed

import numpy as np

from lacewing.gradient.reverse import active_arrays
from lacewing.gradient.rules import backpropagate
from lacewing.ir.expr import Array, Axis, Expr, Storage, lift, real
from lacewing.ir.forms import transform, walk
from lacewing.ir.functions import equal, times, where
from lacewing.ir.ops import Op
from lacewing.ir.statements import (
    INPUT,
    OUTPUT,
    Accumulate,
    Apply,
    Block,
    For,
    If,
    Statement,
    Store,
    While,
    assign,
    scalar,
)

_FINITE = {Op.CONSTANT, Op.LOAD, Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.NEGATE}


def with_tangents(body: Block, width: int, varying: Container[int] | None) -> list[Statement]:
    """A body in which each element of INPUT and OUTPUT is a row of `width` numbers.

    A row holds a value and then its derivatives, which are zero for inputs that are not `varying`.
    With None, every derivative is zero.
    """
    arrays = [] if varying is None else active_arrays(body)
    return _Tangents(arrays, width, varying or ()).block(body)


def _tangent_of(array: Array, width: int) -> Array:
    if array.storage is Storage.ARGUMENT:
        return array
    assert array.storage is not Storage.GROWING, "a growing array has no tangents"
    zeros = np.broadcast_to(0.0, width * (1 if array.values is None else len(array.values)))
    return Array(f"tangent_{array.name}", Storage.WORK, values=zeros, overwritten=True)


def _scaled(partial: Expr, tangent: Expr) -> Expr:
    """A tangent of zero wins over an infinite slope, as of a square root at zero."""
    parts = walk([partial], lambda part: part.op is not Op.LOAD)
    return partial * tangent if all(p.op in _FINITE for p in parts) else times(partial, tangent)


class _Tangents:
    def __init__(self, arrays: list[Array], width: int, varying: Container[int]) -> None:
        self.tangents = {array: _tangent_of(array, width) for array in arrays}
        self.width, self.varying = width, varying
        self.direction = Axis()

    def block(self, body: Block) -> list[Statement]:
        return [made for statement in body for made in self.statement(statement)]

    def statement(self, statement: Statement) -> list[Statement]:
        fields = {k: self.widened(v) for k, v in vars(statement).items() if isinstance(v, Expr)}
        primal = changed(statement, **fields)  # type: ignore[arg-type]
        match primal:
            case Store() | Accumulate():
                assert isinstance(statement, Store | Accumulate)
                return self.write(primal, statement.value)
            case For():
                return [changed(primal, body=self.block(primal.body), lanes=False)]
            case While():
                return [changed(primal, body=self.block(primal.body))]
            case If(then=then, otherwise=otherwise):
                return [changed(primal, then=self.block(then), otherwise=self.block(otherwise))]
            case Apply(array=array) if array in self.tangents:
                return self.routine(primal)
        return [primal]

    def widened(self, root: Expr) -> Expr:
        def moved(expr: Expr) -> Expr | None:
            is_input = expr.op is Op.LOAD and expr.payload is INPUT
            return INPUT[expr.args[0] * self.width] if is_input else None

        return transform(root, moved)

    def lane(self, index: Expr) -> Expr:
        return index * self.width + self.direction.counter

    def across(self, write: Statement) -> For:
        return For(self.direction, lift(0), lift(self.width), [write], lanes=True)

    def tangent(self, value: Expr) -> Expr:
        total = real(0)
        for load, partial in backpropagate(value, real(1), self.tangents):
            array, (index,) = load.payload, load.args
            if array is INPUT and index.is_data and int(index.payload) not in self.varying:
                continue
            along = self.tangents[array][self.lane(self.widened(index))]
            total = total + _scaled(self.widened(partial), along)
        return total

    def write(self, write: Store | Accumulate, original: Expr) -> list[Statement]:
        index = self.lane(write.index)
        if write.array is OUTPUT:
            row = where(equal(self.direction.counter, 0), write.value, self.tangent(original))
            shared = assign(scalar("value"), write.value)  # so that later rows can reuse its parts
            return [shared, self.across(changed(write, index=index, value=row))]
        is_maximum = isinstance(write, Accumulate) and write.op is not Op.ADD
        if is_maximum or write.array not in self.tangents:
            return [write]
        array, value = self.tangents[write.array], self.tangent(original)
        derivative = self.across(changed(write, array=array, index=index, value=value))
        return [derivative, write] if write.array.overwritten else [write, derivative]

    def routine(self, call: Apply) -> list[Statement]:
        """A routine has only an adjoint, which gives its Jacobian one row at a time."""
        tangents, source, result = self.tangents[call.array], call.source, call.result
        adjoints = _tangent_of(call.array, 1)
        inputs = lift(math.prod(call.routine.input_shape(call.order)))
        outputs = lift(call.routine.output_size(call.order))
        row, column = Axis(), Axis()
        place, k = self.lane(result + row.counter), column.counter
        share = times(adjoints[source + k], tangents[self.lane(source + k)])
        each_row = [
            For(column, lift(0), inputs, [Store(adjoints, source + k, real(0))]),
            For(column, lift(0), outputs, [Store(adjoints, result + k, real(0))]),
            Store(adjoints, result + row.counter, real(1)),
            changed(call, adjoints=adjoints),
            self.across(Store(tangents, place, real(0))),
            For(column, lift(0), inputs, [self.across(Accumulate(tangents, place, share))]),
        ]
        return [changed(call, before_adjoint=True), For(row, lift(0), outputs, each_row)]
