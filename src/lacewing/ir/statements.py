"""Statements: structured loops and branches over flat arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from lacewing.errors import Span
from lacewing.ir.expr import Array, Axis, Expr, Operand, Storage, lift, real
from lacewing.ir.forms import Routine
from lacewing.ir.ops import Op, Type

# Every kernel is `double kernel(void *frame, double *input, double *output)` and returns TARGET.
INPUT = Array("input", Storage.ARGUMENT)
OUTPUT = Array("output", Storage.ARGUMENT)
TARGET = Array("target", Storage.SCALAR, overwritten=True)

ZERO = lift(0)


class Status(IntEnum):
    OK = 0
    REJECTED = 1
    BAD_SUBSCRIPT = 2
    ARENA_FULL = 3


@dataclass(frozen=True, eq=False)
class Statement:
    span: Span | None = field(default=None, kw_only=True)


Block = Sequence[Statement]


@dataclass(frozen=True, eq=False)
class Store(Statement):
    array: Array
    index: Expr
    value: Expr


@dataclass(frozen=True, eq=False)
class Accumulate(Statement):
    """Add a value to an element, or raise the element to it. A maximum has no gradient."""

    array: Array
    index: Expr
    value: Expr
    op: Op = Op.ADD


@dataclass(frozen=True, eq=False)
class For(Statement):
    """Count from `start` up to, but not including, `stop`. The body must not change the bounds.

    With `lanes`, the body holds only stores and accumulations, and reads nothing that the loop
    writes, so that iterations can run side by side.
    """

    axis: Axis
    start: Expr
    stop: Expr
    body: Block
    lanes: bool = False
    backwards: bool = False


@dataclass(frozen=True, eq=False)
class If(Statement):
    condition: Expr
    then: Block
    otherwise: Block = ()


@dataclass(frozen=True, eq=False)
class While(Statement):
    condition: Expr
    body: Block


@dataclass(frozen=True, eq=False)
class Reserve(Statement):
    """Make a growing array at least this long, keeping what it holds."""

    array: Array
    size: Expr


@dataclass(frozen=True, eq=False)
class Reject(Statement):
    """Leave the kernel: this point has no density."""


@dataclass(frozen=True, eq=False)
class Apply(Statement):
    """Run a routine from one stretch of an array to another, or its adjoint on `adjoints`."""

    routine: Routine
    order: int
    array: Array
    source: Expr
    result: Expr
    adjoints: Array | None = None
    before_adjoint: bool = False  # so the routine must keep what its adjoint needs


def scalar(name: str, kind: Type = Type.REAL) -> Array:
    """A variable that may be assigned many times. It starts at zero."""
    return Array(name, Storage.SCALAR, kind, overwritten=True)


def assign(variable: Array, value: Operand) -> Store:
    return Store(variable, ZERO, real(value) if variable.type is Type.REAL else lift(value))


def add_to_target(value: Expr, span: Span | None = None) -> Accumulate:
    return Accumulate(TARGET, ZERO, value, span=span)


def flatten(block: Block) -> Iterator[Statement]:
    """Every statement, however deeply nested."""
    for statement in block:
        yield statement
        match statement:
            case For(body=body) | While(body=body):
                yield from flatten(body)
            case If():
                yield from flatten([*statement.then, *statement.otherwise])


def expressions_in(statement: Statement) -> list[Expr]:
    return [value for value in vars(statement).values() if isinstance(value, Expr)]
