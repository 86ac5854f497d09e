"""The syntax tree of a BUGS or JAGS program."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from lacewing.errors import Source, Span

Dialect = Literal["bugs", "jags"]


@dataclass(frozen=True, eq=False)
class Number:
    span: Span
    value: float


@dataclass(frozen=True, eq=False)
class Name:
    """`x`, with no subscripts, or `x[i, , 1:2]`, where an empty subscript is None."""

    span: Span
    name: str
    subscripts: tuple[Expression | None, ...] = ()


def derivative_of(state: Name) -> Name:
    """The node that `D(state, t) <- ...` defines."""
    return Name(state.span, f"D({state.name})", state.subscripts)


@dataclass(frozen=True, eq=False)
class Call:
    """A function, a distribution or an operator.

    An operator is named by its symbol: + - * / ^ : %*% %% %/% < <= > >= == != && || !
    Negation is "-" with one argument.
    """

    span: Span
    function: str
    arguments: tuple[Expression, ...]


Expression = Number | Name | Call


@dataclass(frozen=True, eq=False)
class Bounds:
    """`T(lower, upper)`, `C(lower, upper)` or `I(lower, upper)`."""

    span: Span
    kind: Literal["T", "C", "I"]
    lower: Expression | None
    upper: Expression | None


@dataclass(frozen=True, eq=False)
class Stochastic:
    span: Span
    target: Name
    distribution: Call
    bounds: tuple[Bounds, ...] = ()

    @property
    def law(self) -> Span:
        """The distribution with its bounds."""
        return Span(self.span.source, self.distribution.span.start, self.span.end)


@dataclass(frozen=True, eq=False)
class Logical:
    """`target <- value`, or `link(target) <- value`."""

    span: Span
    target: Name
    value: Expression
    link: str | None = None


@dataclass(frozen=True, eq=False)
class Loop:
    span: Span
    counter: str
    values: Expression
    body: tuple[Statement, ...]


Statement = Stochastic | Logical | Loop


@dataclass(frozen=True, eq=False)
class Program:
    source: Source
    declarations: tuple[Name, ...]  # the `var` block; subscripts are sizes
    data: tuple[Statement, ...]
    model: tuple[Statement, ...]
