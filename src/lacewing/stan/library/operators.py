"""Operators on single numbers, and those that apply element by element."""

import math
from collections.abc import Callable

from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import equal, fixed, truncate, truth, where
from lacewing.stan.library.signatures import arithmetic, binary, by_number, scaling, unchanged
from lacewing.stan.registry import function


@function("+ add", arithmetic)
def add(x: Expr, y: Expr) -> Expr:
    return real(x) + y


@function("- subtract", arithmetic)
def subtract(x: Expr, y: Expr) -> Expr:
    return real(x) - y


@function("+ plus", unchanged)
def plus(x: Expr) -> Expr:
    return real(x)


@function("- minus", unchanged)
def minus(x: Expr) -> Expr:
    return -real(x)


@function("* multiply", scaling)
@function(".* elt_multiply", arithmetic)
def multiply(x: Expr, y: Expr) -> Expr:
    return real(x) * y


@function("/ %/% ./ divide elt_divide", "int int -> int")
def quotient(x: Expr, y: Expr) -> Expr:
    return where(equal(y, 0), math.nan, truncate(x / y))


@function("/ divide", by_number)
@function("./ elt_divide", arithmetic)
def divide(x: Expr, y: Expr) -> Expr:
    return x / y


@function("% modulus", "int int -> int")
def remainder(x: Expr, y: Expr) -> Expr:
    return x - y * quotient(x, y)


@function("^", "real real -> real")
@function(".^ pow", binary)
def power(x: Expr, y: Expr) -> Expr:
    """With no slope where x is zero, unless a fixed exponent makes it finite anyway."""
    if x.is_data or (y.is_data and not ((y.payload > 0) & (y.payload < 1)).any()):
        return x**y
    return where(equal(x, 0), fixed(x**y), x**y)


@function("! logical_negation", "real -> int")
def negation(x: Expr) -> Expr:
    return real(~truth(x))


def _comparison(names: str, holds: Callable[[Expr, Expr], Expr]) -> None:
    @function(names, "real real -> int")
    def compare(x: Expr, y: Expr) -> Expr:
        return real(holds(x, y))


_comparison("< logical_lt", Expr.__lt__)
_comparison("<= logical_lte", Expr.__le__)
_comparison("> logical_gt", Expr.__gt__)
_comparison(">= logical_gte", Expr.__ge__)
_comparison("== logical_eq", equal)
_comparison("!= logical_neq", lambda x, y: ~equal(x, y))
_comparison("logical_and", lambda x, y: truth(x) & truth(y))
_comparison("logical_or", lambda x, y: truth(x) | truth(y))
