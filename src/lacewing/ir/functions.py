"""Elementwise functions of expressions."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np

from lacewing.ir.expr import Expr, Function, Operand, apply, arithmetic, lift, real, unify
from lacewing.ir.ops import Op, Type


def _unary(op: Op) -> Callable[[Operand], Expr]:
    return lambda x: apply(op, real(x))


sqrt = _unary(Op.SQRT)
exp = _unary(Op.EXP)
expm1 = _unary(Op.EXPM1)
log = _unary(Op.LOG)
log1p = _unary(Op.LOG1P)
logistic = _unary(Op.LOGISTIC)
softplus = _unary(Op.SOFTPLUS)
lgamma = _unary(Op.LGAMMA)
digamma = _unary(Op.DIGAMMA)
floor = _unary(Op.FLOOR)
fixed = _unary(Op.FIXED)


def square(x: Operand) -> Expr:
    return real(x) ** 2


def times(a: Operand, b: Operand) -> Expr:
    """a * b, but 0 where either is 0, even if the other is infinite or NaN."""
    return apply(Op.TIMES, real(a), real(b))


def maximum(a: Operand, b: Operand) -> Expr:
    return arithmetic(Op.MAXIMUM, a, b)


def minimum(a: Operand, b: Operand) -> Expr:
    return arithmetic(Op.MINIMUM, a, b)


def equal(a: Operand, b: Operand) -> Expr:
    return arithmetic(Op.EQUAL, a, b)


def where(condition: Expr, if_true: Operand, if_false: Operand) -> Expr:
    """Both branches are evaluated; the one not chosen may be NaN."""
    return apply(Op.WHERE, condition, *unify(if_true, if_false))


def guard(condition: Expr, log_density: Operand) -> Expr:
    return apply(Op.GUARD, condition, real(log_density))


def all_of(conditions: Iterable[Expr]) -> Expr:
    return reduce(Expr.__and__, conditions, lift(True))


def integer(x: Expr) -> Expr:
    """A whole number, held as a real or a truth value, as an integer."""
    return x if x.type is Type.INT else apply(Op.TO_INT, x)


def truth(x: Expr) -> Expr:
    """Whether a number is not zero."""
    if x.op is Op.TO_REAL and x.args[0].type is Type.BOOL:
        return x.args[0]
    return ~equal(x, 0)


def truncate(x: Expr) -> Expr:
    """x without its fractional part."""
    return where(x < 0, -floor(-x), floor(x))


def is_whole(x: Expr) -> Expr:
    return equal(x, floor(x))


def logit(p: Operand) -> Expr:
    return log(p) - log1m(p)


def log1m(x: Operand) -> Expr:
    return log(1 - real(x))  # a rewrite gives the stable form once x is known


def log1m_exp(x: Operand) -> Expr:
    """log(1 - exp(x)) for x <= 0."""
    return log(-expm1(x))


def log_add_exp(a: Operand, b: Operand) -> Expr:
    shift = shift_for_exp(maximum(a, b))
    return shift + log(exp(a - shift) + exp(b - shift))


def log_sub_exp(a: Operand, b: Operand) -> Expr:
    """log(exp(a) - exp(b)) for b <= a."""
    return where(real(b) > -np.inf, a + log1m_exp(real(b) - a), a)


def shift_for_exp(largest: Expr) -> Expr:
    """What to subtract before exponentiating: finite, even when every term is impossible."""
    return fixed(maximum(largest, -1e300))


def log_rising(start: Expr, steps: Operand) -> Expr:
    """lgamma(start + steps) - lgamma(start), for steps that are not negative.

    From a large start it is Stirling's series, with the parts that would cancel taken out.
    """
    end = start + steps
    series = (end - 0.5) * log1p(steps / start) + steps * (log(start) - 1 - 1 / (12 * start) / end)
    return where(fixed(start) > 1e3, series, lgamma(end) - lgamma(start))


def log_beta(a: Operand, b: Operand) -> Expr:
    return lgamma(a) + lgamma(b) - lgamma(real(a) + b)


def log_choose(n: Operand, k: Operand) -> Expr:
    return lgamma(real(n) + 1) - lgamma(real(k) + 1) - lgamma(real(n) - k + 1)


def _from_libm(name: str, derivative: Callable[[Expr, Expr], Expr], **options: Any) -> Function:
    evaluate = getattr(np, "arc" + name[1:] if name.startswith("a") else name)
    return Function(name, evaluate, lambda y, x: (derivative(y, x),), libm=True, **options)


sin: Function = _from_libm("sin", lambda y, x: cos(x), bounds=(-1, 1))
cos: Function = _from_libm("cos", lambda y, x: -sin(x), bounds=(-1, 1))
tan = _from_libm("tan", lambda y, x: 1 + square(y))
sinh: Function = _from_libm("sinh", lambda y, x: cosh(x))
cosh: Function = _from_libm("cosh", lambda y, x: sinh(x), bounds=(1, np.inf))
tanh = _from_libm("tanh", lambda y, x: 1 - square(y), bounds=(-1, 1))
asin = _from_libm("asin", lambda y, x: 1 / sqrt(1 - square(x)))
acos = _from_libm("acos", lambda y, x: -1 / sqrt(1 - square(x)))
atan = _from_libm("atan", lambda y, x: 1 / (1 + square(x)))
asinh = _from_libm("asinh", lambda y, x: 1 / sqrt(square(x) + 1))
acosh = _from_libm("acosh", lambda y, x: 1 / sqrt(square(x) - 1))
atanh = _from_libm("atanh", lambda y, x: 1 / (1 - square(x)))
cbrt = _from_libm("cbrt", lambda y, x: 1 / (3 * square(y)))
log2 = _from_libm("log2", lambda y, x: 1 / (np.log(2) * x))
log10 = _from_libm("log10", lambda y, x: 1 / (np.log(10) * x))

fmod = Function("fmod", np.fmod, lambda r, x, y: (real(1), -truncate(x / y)), libm=True)
hypot = Function("hypot", np.hypot, lambda r, x, y: (x / r, y / r), (0, np.inf), libm=True)
atan2 = Function(
    "atan2",
    np.arctan2,
    lambda angle, y, x: (x / (square(x) + square(y)), -y / (square(x) + square(y))),
    libm=True,
)
