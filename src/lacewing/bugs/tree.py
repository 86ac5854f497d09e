"""Walks over the syntax tree."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lacewing.bugs.syntax import (
    Call,
    Expression,
    Logical,
    Loop,
    Name,
    Program,
    Statement,
    Stochastic,
)


@dataclass(frozen=True, eq=False)
class Relation:
    """A `~` or `<-` statement, and the loops around it."""

    statement: Stochastic | Logical
    loops: tuple[Loop, ...]

    @property
    def target(self) -> Name:
        return self.statement.target

    @property
    def right(self) -> list[Expression]:
        if isinstance(self.statement, Logical):
            return [self.statement.value]
        limits = [end for b in self.statement.bounds for end in (b.lower, b.upper) if end]
        return [self.statement.distribution, *limits]

    @property
    def placing(self) -> list[Expression]:
        """What decides which elements the statement is about."""
        return [*[loop.values for loop in self.loops], *filter(None, self.target.subscripts)]

    def variables_in(self, expressions: Iterable[Expression]) -> list[Name]:
        counters = {loop.counter for loop in self.loops}
        return [name for name in names_in(expressions) if name.name not in counters]


def relations(body: Iterable[Statement], loops: tuple[Loop, ...] = ()) -> Iterator[Relation]:
    for statement in body:
        if isinstance(statement, Loop):
            yield from relations(statement.body, (*loops, statement))
        else:
            yield Relation(statement, loops)


def parts_of(expressions: Iterable[Expression]) -> Iterator[Expression]:
    """Every subexpression, in the order in which it is written."""
    stack = list(expressions)[::-1]
    while stack:
        yield (part := stack.pop())
        if isinstance(part, Call):
            stack += part.arguments[::-1]
        elif isinstance(part, Name):
            stack += filter(None, part.subscripts[::-1])


def names_in(expressions: Iterable[Expression]) -> list[Name]:
    return [part for part in parts_of(expressions) if isinstance(part, Name)]


def _parts_of_program(program: Program) -> Iterator[Expression]:
    every = relations([*program.data, *program.model])
    yield from parts_of(part for r in every for part in (r.target, *r.placing, *r.right))
    yield from parts_of(size for each in program.declarations for size in each.subscripts if size)


def calls_of(program: Program) -> list[Call]:
    return [part for part in _parts_of_program(program) if isinstance(part, Call)]


def names_of(program: Program) -> set[str]:
    return {part.name for part in _parts_of_program(program) if isinstance(part, Name)}


def measured(node: Expression) -> Name | None:
    """The array in `length(x)` or `dim(x)`."""
    match node:
        case Call(function="length" | "dim", arguments=(Name() as array,)):
            return array
    return None
