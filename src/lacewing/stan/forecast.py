"""Counts the passes that a nest of loops is sure to make, so that too many are refused at once."""

import math
from collections.abc import Callable, Iterator

from lacewing.stan import syntax
from lacewing.stan.scopes import Scope
from lacewing.stan.values import Frame, Value, shape_of


def inner_passes(scope: Scope, outer: syntax.For) -> Callable[[Frame], int]:
    """The least number that the loops inside make in each pass of the outer one."""
    if not any(_loops_in(outer.body)) or _may_leave(outer):
        return lambda frame: 0
    changed = syntax.assigned(outer)
    names = {each.name for each in syntax.walk(outer) if isinstance(each, syntax.Name)}
    slots = {name: scope.bindings[name].slot for name in names - changed if name in scope.bindings}

    def value(node: syntax.Node | None, frame: Frame) -> Value:
        """NaN unless it is written as a number, or as a variable that stays as it is."""
        if isinstance(node, syntax.Name) and node.name in slots:
            return frame[slots[node.name]]
        return node.value if isinstance(node, syntax.Literal) else math.nan

    def length(over: syntax.Node, frame: Frame) -> int:
        if not isinstance(over, syntax.Range):
            return sum(shape_of(value(over, frame))[:1])
        first, last = value(over.first, frame), value(over.last, frame)
        return max(0, last - first + 1) if type(first) is type(last) is int else 0

    def passes(body: syntax.Statement, frame: Frame) -> int:
        return sum(length(n.over, frame) * (1 + passes(n.body, frame)) for n in _loops_in(body))

    return lambda frame: passes(outer.body, frame)


def _may_leave(loop: syntax.For) -> bool:
    return any(isinstance(node, syntax.Jump) for node in syntax.walk(loop))


def _loops_in(body: syntax.Statement) -> Iterator[syntax.For]:
    """Those that are under no branch and no other loop."""
    if isinstance(body, syntax.For):
        yield body
    for statement in body.body if isinstance(body, syntax.Block) else ():
        yield from _loops_in(statement)
