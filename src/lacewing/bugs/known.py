"""What the data alone say about an expression that has unknowns in some of its rows."""

from collections.abc import Iterable, Sequence

import numpy as np

from lacewing.ir.expr import Axis, Expr, lift, table
from lacewing.ir.forms import transform, walk
from lacewing.ir.functions import equal
from lacewing.ir.ops import Op, Type
from lacewing.ir.plates import Memory, any_within, is_node, reads

_PASSING_NAN = {
    *(Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.TIMES, Op.DIVIDE, Op.NEGATE),
    *(Op.EXP, Op.LOG, Op.LOGISTIC, Op.SQRT),
}


def is_known(memory: Memory, roots: Iterable[Expr], axes: Sequence[Axis]) -> Expr:
    """Whether, at each position of the axes, the expressions read nothing but constants."""
    known = lift(True)
    for elements in reads(roots):
        known = known & ~any_within(~table(memory.known(elements.payload), elements.axes), axes)
        if known.is_constant(False):
            break
    return known


def with_gaps(memory: Memory, root: Expr) -> Expr:
    """The expression with NaN for each unknown. It is data, unless one of those is a subscript."""

    def load(expr: Expr) -> Expr | None:
        if not is_node(expr):
            return None
        return table(memory.values(expr.args[0].payload), expr.args[0].axes)

    return transform(root, load)


def fails_on_data(memory: Memory, condition: Expr) -> Expr:
    """Where a condition is false whatever values the unknowns take."""
    if condition.op is Op.AND:
        first, second = (fails_on_data(memory, part) for part in condition.args)
        return first | second
    known = is_known(memory, [condition], condition.axes)
    if known.is_constant(False) or not (holds := with_gaps(memory, condition)).is_data:
        return lift(False)
    return known & ~holds


def is_spoilt(root: Expr) -> Expr:
    """Where a constant that is NaN makes the whole expression NaN."""
    spoilt: dict[Expr, Expr] = {}
    for expr in walk([root], lambda expr: expr.op in _PASSING_NAN):
        found = lift(False)
        if expr.is_data and expr.type is Type.REAL:
            found = table(np.isnan(expr.payload), expr.axes)
        for part in expr.args if expr.op in _PASSING_NAN else ():
            found = found | spoilt[part]
        if expr.op is Op.TIMES and not found.is_constant(False):
            for factor in [part for part in expr.args if part.is_data]:
                found = found & ~equal(factor, 0)
        spoilt[expr] = any_within(found, expr.axes)
    return spoilt[root]
