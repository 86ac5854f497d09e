"""The syntax tree of a Stan program. Old syntax arrives in its modern form."""

from __future__ import annotations

from dataclasses import dataclass

from lacewing.errors import Source, Span
from lacewing.stan.types import Type


@dataclass(frozen=True, eq=False)
class Node:
    span: Span


@dataclass(frozen=True, eq=False)
class Literal(Node):
    value: int | float | str  # text only in print, reject and fatal_error


@dataclass(frozen=True, eq=False)
class Name(Node):
    name: str


@dataclass(frozen=True, eq=False)
class Call(Node):
    """A function or an operator. The `|` of a density is read as a comma.

    An operator is named by its symbol: + - * / % %/% \\ .* ./ ^ .^ < <= > >= == != && || ! '
    and ?: for a conditional. `{a, b}`, `[a, b]` and `(a, b)` are named "{}", "[]" and "()".
    """

    function: str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Range(Node):
    """`first:last` as a subscript. A subscript that is left empty has neither end."""

    first: Expression | None
    last: Expression | None


@dataclass(frozen=True, eq=False)
class Index(Node):
    base: Expression
    subscripts: tuple[Expression | Range, ...]


@dataclass(frozen=True, eq=False)
class Member(Node):
    base: Expression
    position: int  # from 1, as written


Expression = Literal | Name | Call | Index | Member


@dataclass(frozen=True, eq=False)
class Sized(Node):
    """A declared type, such as `array[N] vector<lower=0>[K]`."""

    kind: str  # int, real, vector, simplex, ..., or tuple
    dimensions: tuple[Expression, ...] = ()  # of the array
    sizes: tuple[Expression, ...] = ()  # of the vector or matrix, as written
    lower: Expression | None = None
    upper: Expression | None = None
    offset: Expression | None = None
    multiplier: Expression | None = None
    members: tuple[Sized, ...] = ()


@dataclass(frozen=True, eq=False)
class Declaration(Node):
    """Of one variable; `real a, b;` is two of them."""

    name: str
    sized: Sized
    value: Expression | None = None


@dataclass(frozen=True, eq=False)
class Assignment(Node):
    """`target = value`, or `target += value` with the operator "+". A "()" target unpacks."""

    target: Expression
    value: Expression
    operator: str | None = None


@dataclass(frozen=True, eq=False)
class Increment(Node):
    """`target += value`, or `jacobian += value`."""

    value: Expression


@dataclass(frozen=True, eq=False)
class Sampling(Node):
    value: Expression
    distribution: Call
    truncation: Range | None = None


@dataclass(frozen=True, eq=False)
class Procedure(Node):
    """A call as a statement: a void function, print, reject or fatal_error."""

    call: Call


@dataclass(frozen=True, eq=False)
class Block(Node):
    """Braces, a profile block, or an empty statement."""

    body: tuple[Statement, ...]


@dataclass(frozen=True, eq=False)
class For(Node):
    counter: str
    over: Range | Expression
    body: Statement


@dataclass(frozen=True, eq=False)
class While(Node):
    condition: Expression
    body: Statement


@dataclass(frozen=True, eq=False)
class If(Node):
    condition: Expression
    then: Statement
    otherwise: Statement | None = None


@dataclass(frozen=True, eq=False)
class Jump(Node):
    kind: str  # break, continue or return
    value: Expression | None = None


Statement = (
    Declaration | Assignment | Increment | Sampling | Procedure | Block | For | While | If | Jump
)


@dataclass(frozen=True, eq=False)
class Function(Node):
    name: str
    result: Type
    parameters: tuple[tuple[str, Type], ...]
    body: Statement | None  # None for a forward declaration


@dataclass(frozen=True, eq=False)
class Program:
    source: Source
    functions: tuple[Function, ...] = ()
    data: tuple[Declaration, ...] = ()
    transformed_data: tuple[Statement, ...] = ()
    parameters: tuple[Declaration, ...] = ()
    transformed_parameters: tuple[Statement, ...] = ()
    model: tuple[Statement, ...] = ()
    generated_quantities: tuple[Statement, ...] = ()
