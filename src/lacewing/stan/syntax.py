"""The syntax tree of a Stan program. Old syntax arrives in its modern form."""

from __future__ import annotations

from collections.abc import Iterator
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


def walk(root: object) -> Iterator[Node]:
    """Every node in a node, or in a tuple of them."""
    pending = [root]
    while pending:
        if isinstance(item := pending.pop(), Node):
            yield item
            pending += vars(item).values()
        elif isinstance(item, tuple):
            pending += item


def is_name(node: Node | None, name: str) -> bool:
    return isinstance(node, Name) and node.name == name


def called(root: Node) -> set[str]:
    return {node.function for node in walk(root) if isinstance(node, Call)}


def assigned(root: Node) -> set[str]:
    """The variables that are assigned to, in whole or in part."""
    names, targets = set(), [node.target for node in walk(root) if isinstance(node, Assignment)]
    while targets:
        match targets.pop():
            case Name(name=name):
                names.add(name)
            case Index(base=base) | Member(base=base):
                targets.append(base)
            case Call(arguments=members):
                targets += members
    return names


def can_leave(body: Node) -> bool:
    """Whether a loop's body has a `return`, or a `break` of its own."""
    nodes = list(walk(body))
    inner = {each for node in nodes if isinstance(node, For | While) for each in walk(node)}
    jumps = [node for node in nodes if isinstance(node, Jump)]
    return any(j.kind == "return" or (j.kind == "break" and j not in inner) for j in jumps)
