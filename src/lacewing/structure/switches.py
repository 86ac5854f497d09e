"""Finds the elements that matter in only one state of a two-state unknown, however it is spelt.

`g * b`, `ifelse(g == 1, b, 0)` and `B[g + 1]` each have a switch. What is found only shapes the
coordinates, so one that is missed or mistaken cannot change a posterior.
"""

import numpy as np

from lacewing.ir.expr import Expr, lift, real, table
from lacewing.ir.forms import replace, walk
from lacewing.ir.functions import equal, where
from lacewing.ir.ops import Op, Values
from lacewing.ir.plates import NODES, Memory, is_node, lookup, reads
from lacewing.structure.discrete import Discretes
from lacewing.structure.inlining import inline
from lacewing.structure.jumps import hard_edges
from lacewing.structure.roles import Roles

NO_SWITCH = -1

_MOST_SWITCHES = 20_000
_PRODUCTS = (Op.MULTIPLY, Op.TIMES)
_LINEAR = (Op.ADD, Op.SUBTRACT, Op.NEGATE, Op.REDUCE)
_NONE = lift(NO_SWITCH)


def find_switches(roles: Roles, discretes: Discretes, memory: Memory) -> Values:
    """For each element, 2 k + s if it matters only where unknown k is in its state s, 0 or 1."""
    is_binary = discretes.upper - discretes.lower == 1
    if not 0 < is_binary.sum() <= _MOST_SWITCHES:
        return np.full(len(discretes.number), NO_SWITCH)
    steps = inline([*roles.definitions, *hard_edges(roles)], memory, discretes.elements[is_binary])
    search = _Search(discretes, is_binary, memory.size)
    for step in reversed(steps):  # so a definition comes after whatever reads it
        search.visit(step.value, _NONE if step.writes is None else search.found(step.writes))
    return np.where(search.least == search.most, search.most, NO_SWITCH)[: len(discretes.number)]


class _Search:
    def __init__(self, discretes: Discretes, is_binary: Values, size: int) -> None:
        self.lower, self.number = discretes.lower, np.full(size, -1)
        self.number[discretes.elements[is_binary]] = np.flatnonzero(is_binary)
        self.least, self.most = np.full(size, 2 * size), np.full(size, NO_SWITCH)

    def found(self, elements: Expr) -> Expr:
        least, most = lookup(self.least, elements), lookup(self.most, elements)
        return where(equal(least, most), most, _NONE)

    def visit(self, root: Expr, switch: Expr) -> None:
        stack, seen = [(root, switch)], set()
        while stack:
            expr, switch = pair = stack.pop()
            if expr.is_data or pair in seen:
                continue
            seen.add(pair)
            if not is_node(expr):
                stack += self._parts(expr, switch)
                continue
            elements = expr.args[0]
            own = switch if set(switch.axes) <= set(elements.axes) else _NONE
            np.minimum.at(self.least, elements.payload, own.over(elements.axes))
            np.maximum.at(self.most, elements.payload, own.over(elements.axes))

    def _parts(self, expr: Expr, outer: Expr) -> list[tuple[Expr, Expr]]:
        """Each argument, with the innermost switch that it is behind."""
        args = expr.args
        if expr.op in _PRODUCTS:
            parts = walk([expr], lambda part: part.op in _PRODUCTS)
            factors = [part for part in parts if part.op not in _PRODUCTS]
            for factor in factors:
                outer = self._switch(~equal(factor, 0), outer)
            return [(factor, outer) for factor in factors]
        if expr.op is Op.WHERE:
            sides = (self._switch(holds, outer) for holds in (args[0], ~args[0]))
            return [(args[0], _NONE), *zip(args[1:], sides, strict=True)]
        if expr.op is Op.PICK:
            is_picked = equal(args[1], expr.payload.axes[0].index)
            return [(args[0], self._switch(is_picked, outer)), (args[1], _NONE)]
        return [(arg, outer if expr.op in _LINEAR else _NONE) for arg in args]

    def _switch(self, holds: Expr, outer: Expr) -> Expr:
        """For the rows where a condition holds in just one state of the only unknown in it."""
        if len(read := reads([holds])) != 1 or (self.number[read[0].payload] < 0).all():
            return outer
        number = lookup(self.number, read[0])
        lower = real(table(self.lower[number.payload], number.axes))
        first, second = (replace(holds, {NODES[read[0]]: lower + state}) for state in (0, 1))
        if not (first.is_data and second.is_data):
            return outer
        switch = where(second, 2 * number + 1, 2 * number)
        return where((number >= 0) & ((first & ~second) | (second & ~first)), switch, outer)
