"""Counts the passes that a nest of loops is sure to make, so that too many are refused at once."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from lacewing.stan import syntax
from lacewing.stan.scopes import Scope
from lacewing.stan.values import Frame, Value, shape_of

_FEWEST_LISTED, _MOST_LISTED = 16, 1_000_000  # passes of a loop whose counter bounds another
_Known = dict[str, Value]  # A counter has an array, with an element for each listed pass.


def inner_passes(scope: Scope, outer: syntax.For) -> Callable[[Frame, int, int], float]:
    """The least number that the loops inside make, from the outer one's first value and length."""
    if not any(_loops_in(outer.body)) or _may_leave(outer):
        return lambda frame, first, length: 0
    loops = [each for each in syntax.walk(outer.body) if isinstance(each, syntax.For)]
    names = {n.name for each in loops for n in syntax.walk(each.over) if isinstance(n, syntax.Name)}
    steady = names - syntax.assigned(outer)
    slots = {name: scope.bindings[name].slot for name in steady if name in scope.bindings}

    def inside(loop: syntax.For, first: Value, length: Value, known: _Known) -> Value:
        if loop.counter not in steady or not isinstance(loop.over, syntax.Range):
            return length * passes(loop.body, known)
        if np.sum(length) < _FEWEST_LISTED:
            return 0
        counters = {name: value for name, value in known.items() if name not in slots}
        first, length, *values = np.broadcast_arrays([first], [length], *counters.values())
        ends = np.minimum(np.cumsum(length), _MOST_LISTED).astype(int)
        taken = np.diff(ends, prepend=0)
        rows = np.repeat(np.arange(len(taken)), taken)
        listed = {name: each.ravel()[rows] for name, each in zip(counters, values, strict=True)}
        listed[loop.counter] = (first.ravel() - ends + taken)[rows] + np.arange(len(rows))
        made = np.broadcast_to(passes(loop.body, known | listed), rows.shape)
        return np.bincount(rows, made, len(taken))

    def passes(body: syntax.Statement, known: _Known) -> Value:
        total: Value = 0
        for loop in _loops_in(body):
            if isinstance(loop.over, syntax.Range):
                first, last = bound(loop.over.first, known), bound(loop.over.last, known)
                length = np.fmax(last - first + 1, 0)
            else:
                name = loop.over.name if isinstance(loop.over, syntax.Name) else ""
                first, length = 1, sum(shape_of(known.get(name, 0))[:1])
            total = total + length + inside(loop, first, length, known)
        return total

    def bound(node: syntax.Node | None, known: _Known) -> Value:
        """NaN unless it adds and subtracts numbers, counters and unchanging variables."""
        match node:
            case syntax.Literal(value=number):
                return float(number)
            case syntax.Name(name=name) if name in known:
                return known[name] if name not in slots or type(known[name]) is int else math.nan
            case syntax.Call(function="+" | "-" as sign, arguments=(left, right)):
                return bound(left, known) + (1 if sign == "+" else -1) * bound(right, known)
        return math.nan

    def count(frame: Frame, first: int, length: int) -> float:
        known = {name: frame[slot] for name, slot in slots.items()}
        return float(np.sum(inside(outer, first, length, known)))

    return count


def _may_leave(loop: syntax.For) -> bool:
    return any(isinstance(node, syntax.Jump) for node in syntax.walk(loop))


def _loops_in(body: syntax.Statement) -> Iterator[syntax.For]:
    """Those that are under no branch and no other loop."""
    if isinstance(body, syntax.For):
        yield body
    for statement in body.body if isinstance(body, syntax.Block) else ():
        yield from _loops_in(statement)
