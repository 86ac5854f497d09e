"""Reverse-mode differentiation of statements, source to source.

A term of the target has adjoint 1, so its derivative is added in the same pass as its value.
Only arrays that the program overwrites touch the tape: a store saves the old value and the old
adjoint, and the reverse pass puts both back.
"""

from dataclasses import replace as changed

import numpy as np

from lacewing.errors import Span
from lacewing.gradient.rules import active_nodes, backpropagate
from lacewing.ir.expr import Array, Axis, Expr, Storage, apply, lift, real
from lacewing.ir.forms import replace, walk
from lacewing.ir.functions import equal, integer
from lacewing.ir.ops import Op, Type
from lacewing.ir.statements import (
    INPUT,
    OUTPUT,
    TARGET,
    Accumulate,
    Apply,
    Block,
    For,
    If,
    Reserve,
    Statement,
    Store,
    While,
    assign,
    flatten,
    scalar,
)

_Passes = tuple[list[Statement], list[Statement]]
_REUSED = {Op.EXP, Op.LOGISTIC, Op.SQRT, Op.DIVIDE, Op.POWER}  # their derivatives use the result


def differentiate(body: Block, size: Expr) -> list[Statement]:
    """A body that also leaves, in OUTPUT, the target's gradient in the first `size` of INPUT."""
    adjoints = {array: _adjoint_of(array) for array in active_arrays(body)}
    clearing = [_clear(OUTPUT, size)]
    for adjoint in adjoints.values():
        if adjoint.values is not None:
            length = Array("length", Storage.SHARED, Type.INT, np.array([len(adjoint.values)]))
            clearing.append(_clear(adjoint, length[0]))
    forward, reverse = _Differentiation(adjoints).block(body)
    return [*clearing, *forward, *reverse]


def _clear(array: Array, size: Expr) -> For:
    axis = Axis()
    return For(axis, lift(0), size, [Store(array, axis.counter, real(0))], lanes=True)


def _adjoint_of(array: Array) -> Array:
    if array is INPUT:
        return OUTPUT
    values = None if array.values is None else np.broadcast_to(0.0, len(array.values))
    return Array(f"d_{array.name}", array.storage, values=values, overwritten=array.overwritten)


def active_arrays(body: Block) -> list[Array]:
    writes = [s for s in flatten(body) if isinstance(s, Store | Accumulate)]
    active = {INPUT: None}
    while True:
        known = len(active)
        for write in writes:
            if write.array in active or write.array is TARGET:
                continue
            if active_nodes(write.value, active):
                active[write.array] = None
        if len(active) == known:
            return list(active)


def _reads(expr: Expr) -> list[Array]:
    return [part.payload for part in walk([expr]) if part.op is Op.LOAD]


class _Differentiation:
    def __init__(self, adjoints: dict[Array, Array]) -> None:
        self.adjoints = adjoints
        self.tape = Array("tape", Storage.GROWING, overwritten=True)
        self.top = scalar("tape_top", Type.INT)

    def block(self, body: Block) -> _Passes:
        passes = [self.statement(statement) for statement in body]
        return [s for f, _ in passes for s in f], [s for _, r in passes[::-1] for s in r]

    def statement(self, statement: Statement) -> _Passes:
        match statement:
            case Accumulate(array=array, value=value) if array is TARGET:
                return [statement, *self.propagate(value, real(1))], []
            case Store() | Accumulate():
                if statement.array.overwritten:
                    return self.overwrite(statement)
                return [statement], self.reverse_of_write(statement)
            case For():
                return self.loop(statement)
            case If():
                return self.branch(statement)
            case While():
                return self.repetition(statement)
            case Reserve(array=array) if array in self.adjoints:
                return [statement, changed(statement, array=self.adjoints[array])], []
            case Apply(array=array) if array in self.adjoints:
                assert not array.overwritten, "a routine's results are not saved on the tape"
                forward = changed(statement, before_adjoint=True)
                return [forward], [changed(statement, adjoints=self.adjoints[array])]
        return [statement], []

    def propagate(
        self, value: Expr, seed: Expr, known: dict[Expr, Expr] | None = None
    ) -> list[Statement]:
        return [
            Accumulate(self.adjoints[load.payload], load.args[0], replace(amount, known or {}))
            for load, amount in backpropagate(value, seed, self.adjoints)
        ]

    def reverse_of_write(self, write: Store | Accumulate) -> list[Statement]:
        is_maximum = isinstance(write, Accumulate) and write.op is not Op.ADD
        if is_maximum or write.array not in self.adjoints:
            return []
        stored = isinstance(write, Store) and write.value.op in _REUSED
        known = {write.value: write.array[write.index]} if stored else None
        return self.propagate(write.value, self.adjoints[write.array][write.index], known)

    def overwrite(self, write: Store | Accumulate) -> _Passes:
        array, index, value = write.array, write.index, write.value
        if isinstance(write, Accumulate):
            value = apply(write.op, array[index], value)
        forward: list[Statement] = []
        reverse: list[Statement] = []
        saved = []
        if array in _reads(index):  # the store may change its own index
            kept = scalar("index", Type.INT)
            forward.append(assign(kept, index))
            index, saved = kept[0], [kept]
        forward += [
            *self.push(array[index], write.span),
            Store(array, index, value, span=write.span),
        ]
        reverse += self.pop(array, index)
        if (adjoint := self.adjoints.get(array)) is not None:
            seed = scalar("seed")
            forward += [*self.push(adjoint[index], write.span), Store(adjoint, index, real(0))]
            reverse = [assign(seed, adjoint[index]), *self.pop(adjoint, index), *reverse]
            reverse += self.propagate(value, seed[0])
        for kept in saved:
            forward += self.push(kept[0], write.span)
            reverse = [*self.pop(kept, lift(0)), *reverse]
        return forward, reverse

    def loop(self, loop: For) -> _Passes:
        forward, reverse = self.block(loop.body)
        lanes = loop.lanes and not any(isinstance(s, Reserve) for s in forward)  # a tape is serial
        undo = changed(loop, body=reverse, lanes=lanes, backwards=not (loop.backwards or lanes))
        return [changed(loop, body=forward, lanes=lanes)], [undo] if reverse else []

    def branch(self, statement: If) -> _Passes:
        then, undo_then = self.block(statement.then)
        otherwise, undo_otherwise = self.block(statement.otherwise)
        if not undo_then and not undo_otherwise:
            return [changed(statement, then=then, otherwise=otherwise)], []
        taken = scalar("taken", Type.INT)
        then += self.push(lift(1), statement.span)
        otherwise += self.push(lift(0), statement.span)
        return (
            [changed(statement, then=then, otherwise=otherwise)],
            [*self.pop(taken, lift(0)), If(equal(taken[0], 1), undo_then, undo_otherwise)],
        )

    def repetition(self, statement: While) -> _Passes:
        body, undo = self.block(statement.body)
        more = scalar("more", Type.INT)
        ask = self.pop(more, lift(0))
        body += self.push(lift(1), statement.span)
        return (
            [*self.push(lift(0), statement.span), changed(statement, body=body)],
            [*ask, While(equal(more[0], 1), [*undo, *ask])],
        )

    def push(self, value: Expr, span: Span | None) -> list[Statement]:
        array, top = self.tape, self.top
        bits = value if value.type is Type.REAL else apply(Op.FROM_BITS, integer(value))
        room = Reserve(array, top[0] + 1, span=span)
        return [room, Store(array, top[0], bits), assign(top, top[0] + 1)]

    def pop(self, into: Array, index: Expr) -> list[Statement]:
        top = self.top
        value = self.tape[top[0]]
        if into.type is not Type.REAL:
            value = apply(Op.BITS, value)
        if into.type is Type.BOOL:
            value = equal(value, 1)
        return [assign(top, top[0] - 1), Store(into, index, value)]
