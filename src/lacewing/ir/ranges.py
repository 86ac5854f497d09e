"""What can be told of an expression's values without running it."""

import math
import sys
from typing import NamedTuple

import numpy as np

from lacewing.ir.expr import Expr
from lacewing.ir.forms import Fold, walk
from lacewing.ir.ops import NUMPY, Op, Type
from lacewing.ir.statements import INPUT

_TINY = math.ulp(0.0)
_INCREASING = {Op.EXP, Op.EXPM1, Op.LOGISTIC, Op.SOFTPLUS, Op.FLOOR, Op.LOG, Op.LOG1P, Op.SQRT}
_LEAST_ARGUMENT = {Op.LOG: 0.0, Op.SQRT: 0.0, Op.LOG1P: -1.0}
_ALWAYS_POSITIVE = {Op.EXP, Op.LOGISTIC, Op.SOFTPLUS}


class Range(NamedTuple):
    """Bounds on the values that are not NaN, in exact arithmetic.

    There exp(x) is never zero, and zero has no sign. `finite` means never infinite or NaN, short of
    overflow.
    """

    lower: float = -math.inf
    upper: float = math.inf
    finite: bool = False

    @property
    def nonzero(self) -> bool:
        return self.lower > 0 or self.upper < 0


def range_of(root: Expr) -> Range:
    if root.facts is None:
        with np.errstate(all="ignore"):
            for expr in walk([root], lambda expr: expr.facts is None):
                if expr.facts is None:
                    expr.facts = _derive(expr, [arg.facts for arg in expr.args])
    found: Range = root.facts
    return found


def _spanning(values: list[float], finite: bool) -> Range:
    if any(value != value for value in values):
        return Range(finite=finite)
    return Range(float(min(values)), float(max(values)), finite)


def _product(a: Range, b: Range) -> Range:
    corners = [x * y if x and y else 0.0 for x in a[:2] for y in b[:2]]
    found = _spanning(corners, a.finite and b.finite)
    return _positive(found) if a.lower > 0 and b.lower > 0 else found


def _positive(found: Range) -> Range:
    return found._replace(lower=max(found.lower, _TINY))


def _limit(bound: float) -> float:
    """A subnormal bound only says that zero is not reached, and one of -0 is a bound of 0."""
    return 0.0 if 0 <= bound < sys.float_info.min else bound


def _power(base: Range, exponent: Range) -> Range:
    finite = base.finite and exponent.finite
    if base.lower < 0:
        if exponent.lower != exponent.upper or exponent.lower % 2 == 1:
            return Range()
        finite = finite and exponent.lower % 2 == 0
        largest = max(-base.lower, base.upper) if exponent.lower % 2 == 0 else base.upper
        base = Range(0.0, max(largest, 0.0))
    corners = [np.power(_limit(x), y) for x in base[:2] for y in exponent[:2]]
    found = _spanning(corners, finite and (base.lower > 0 or exponent.lower >= 0))
    return _positive(found) if base.lower > 0 or exponent.upper < 0 else found


def _derive(expr: Expr, args: list[Range]) -> Range:
    op = expr.op
    if expr.is_data:
        lower, upper = float(expr.payload.min()), float(expr.payload.max())
        return _spanning([lower, upper], math.isfinite(lower) and math.isfinite(upper))
    if expr.type is Type.BOOL:
        return Range(0.0, 1.0, True)
    if expr.type is Type.INT or op is Op.LOAD:
        return Range(finite=expr.type is Type.INT or expr.payload is INPUT)
    if not args:
        return Range()
    a, b = args[0], args[-1]
    finite = all(arg.finite for arg in args)
    if op in _INCREASING:
        least = _LEAST_ARGUMENT.get(op, -math.inf)
        ends = [NUMPY[op](np.float64(_limit(max(end, least)))) for end in a[:2]]
        found = _spanning(ends, finite and (a.lower > least or op not in _LEAST_ARGUMENT))
        is_positive = op in _ALWAYS_POSITIVE or (op is Op.SQRT and a.lower > 0)
        return _positive(found) if is_positive else found
    match op:
        case Op.FIXED | Op.TO_REAL | Op.PICK | Op.GATHER:
            return a
        case Op.ADD:
            return _spanning([a.lower + b.lower, a.upper + b.upper], finite)
        case Op.SUBTRACT:
            return _spanning([a.lower - b.upper, a.upper - b.lower], finite)
        case Op.NEGATE:
            return Range(-a.upper, -a.lower, finite)
        case Op.MULTIPLY | Op.TIMES:
            return _product(a, b)
        case Op.DIVIDE:
            return _product(a, _power(b, Range(-1.0, -1.0, True)))
        case Op.POWER:
            return _power(a, b)
        case Op.ABS:
            return Range(max(a.lower, -a.upper, 0.0), max(-a.lower, a.upper), finite)
        case Op.MAXIMUM:
            return Range(max(a.lower, b.lower), max(a.upper, b.upper), finite)
        case Op.MINIMUM:
            return Range(min(a.lower, b.lower), min(a.upper, b.upper), finite)
        case Op.WHERE:
            return _spanning([*args[1][:2], *b[:2]], finite)
        case Op.CALL:
            return Range(*expr.payload.bounds)
        case Op.REDUCE:
            size = float(expr.payload.axes[0].size)
            count = Range(size, size, True)
            if expr.payload.kind is Fold.PRODUCT:
                return _power(a, count) if a.lower >= 0 else Range(finite=finite)
            return _product(a, count) if expr.payload.kind is Fold.SUM else a
    return Range()
