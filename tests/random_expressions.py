"""Seeded random elementwise expressions of three unknowns, and their values in NumPy."""

import operator

from lacewing.ir import functions as f
from lacewing.ir.expr import Axis, real, table
from lacewing.ir.forms import replace
from lacewing.ir.statements import INPUT

UNKNOWNS = X, Y, Z = INPUT[0], INPUT[1], INPUT[2]

_UNARY = [f.exp, f.exp, f.log, f.log, f.sqrt, f.logistic, f.softplus, f.log1p, f.expm1, f.tanh]
_UNARY += [abs, operator.neg, lambda x: 1 - x, lambda x: 1 + x, lambda x: 1 / x, lambda x: x * x]
_BINARY = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, f.times]
_BINARY += [operator.mul, f.maximum, f.minimum, lambda a, b: f.where(X < Y, a, b)]
_EXPONENTS = [-3, -2, -1, -0.5, 0, 0.5, 1.5, 2, 3, 0.3]


def random_expression(rng, depth):
    def one_of(options):
        return options[rng.integers(len(options))]

    def part():
        return random_expression(rng, depth - 1)

    if depth == 0:
        return one_of(UNKNOWNS)
    kind = rng.random()
    if kind < 0.5:
        return one_of(_UNARY)(part())
    if kind < 0.65:
        return part() ** one_of(_EXPONENTS)
    other = real(one_of([-2, 0, 0.5, 3])) if kind < 0.77 else part()
    return one_of(_BINARY)(*[part(), other][:: one_of([1, -1])])


def values_at(expr, points):
    """By constant folding, at each column of `points`. Any axes of the expression come first."""
    axis = Axis(len(points[0]))
    known = {x: table(row, [axis]) for x, row in zip(UNKNOWNS, points, strict=False)}
    return replace(expr, known).over([*expr.axes, axis])
