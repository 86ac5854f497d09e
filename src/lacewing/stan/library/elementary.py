"""Constants, and elementary functions of single numbers."""

import math
import sys
from collections.abc import Callable

from lacewing.ir import functions as ir
from lacewing.ir.expr import Expr, Function, real
from lacewing.ir.functions import equal, exp, floor, log, softplus, sqrt, square, truncate, where
from lacewing.stan.library.signatures import (
    binary,
    integer_first,
    integer_second,
    is_numeric,
    unary,
    unchanged,
)
from lacewing.stan.registry import function
from lacewing.stan.types import INT, Type


def _constant(name: str, value: float) -> None:
    @function(name, "-> real")
    def constant() -> Expr:
        return real(value)


_constant("pi", math.pi)
_constant("e", math.e)
_constant("sqrt2", math.sqrt(2))
_constant("log2", math.log(2))
_constant("log10", math.log(10))
_constant("not_a_number", math.nan)
_constant("positive_infinity", math.inf)
_constant("negative_infinity", -math.inf)
_constant("machine_precision", sys.float_info.epsilon)


def vectorised(names: str, formula: Callable[[Expr], Expr]) -> None:
    @function(names, unary)
    def apply(x: Expr) -> Expr:
        return formula(real(x))


for _name in ("square", "exp", "expm1", "log", "log1p", "log1m", "log1m_exp", "logit"):
    vectorised(_name, getattr(ir, _name))
for _name in ("sin", "cos", "tan"):
    for _variant in (_name, f"a{_name}", f"{_name}h", f"a{_name}h"):
        vectorised(_variant, getattr(ir, _variant))

vectorised("cbrt", ir.cbrt)
vectorised("exp2", lambda x: 2.0**x)
vectorised("log2", ir.log2)
vectorised("log10", ir.log10)
vectorised("inv", lambda x: 1 / x)
vectorised("inv_sqrt", lambda x: 1 / sqrt(x))
vectorised("inv_square", lambda x: 1 / square(x))
vectorised("inv_logit", ir.logistic)
vectorised("inv_cloglog", lambda x: -ir.expm1(-exp(x)))
vectorised("log1p_exp", softplus)
vectorised("log_inv_logit", lambda x: -softplus(-x))
vectorised("log1m_inv_logit", lambda x: -softplus(x))
vectorised("floor", floor)
vectorised("ceil", lambda x: -floor(-x))
vectorised("trunc", truncate)


@function("sqrt", unary)
def square_root(x: Expr) -> Expr:
    """With no slope at zero, so that a point's distance from itself has a gradient."""
    return where(equal(x, 0), 0.0, sqrt(x))


@function("round", unary)
def nearest(x: Expr) -> Expr:
    """Halves go away from zero. Adding a half first could round up what lies just below one."""
    whole = truncate(x)
    return where(abs(x - whole) >= 0.5, whole + where(x < 0, -1.0, 1.0), whole)


def _as_integers(x: Type) -> Type | None:
    return INT.array(x.dimensions) if is_numeric(x) and x.rank == x.dimensions else None


@function("to_int", _as_integers)
def to_int(x: Expr) -> Expr:
    return where(abs(x) < 2.0**31, truncate(x), math.nan)


@function("abs", unchanged)
@function("fabs", unary)
def absolute(x: Expr) -> Expr:
    """With no slope at zero."""
    return where(equal(x, 0), 0.0, abs(x))


@function("step", "real -> real")
def step(x: Expr) -> Expr:
    return real(~(x < 0))


@function("int_step", "real -> int")
def int_step(x: Expr) -> Expr:
    return real(x > 0)


@function("is_inf", "real -> int")
def is_inf(x: Expr) -> Expr:
    return real(equal(abs(x), math.inf))


@function("is_nan", "real -> int")
def is_nan(x: Expr) -> Expr:
    return real(~equal(x, x))


def _choose(x: Expr, y: Expr, beats: Callable[[Expr, Expr], Expr]) -> Expr:
    """NaN loses. A tie goes to y unless that is data, which settles where the slope goes."""
    if y.is_data:
        x, y = y, x
    return where(beats(x, y) | ~equal(y, y), real(x), real(y))


@function("fmax", binary)
@function("max", "int int -> int", "real real -> real")
def larger(x: Expr, y: Expr) -> Expr:
    return _choose(x, y, Expr.__gt__)


@function("fmin", binary)
@function("min", "int int -> int", "real real -> real")
def smaller(x: Expr, y: Expr) -> Expr:
    return _choose(x, y, Expr.__lt__)


@function("fdim", binary)
def positive_difference(x: Expr, y: Expr) -> Expr:
    return where(x <= y, 0.0, x - y)


def _binary(name: str, native: Function) -> None:
    @function(name, binary)
    def apply(x: Expr, y: Expr) -> Expr:
        return native(x, y)


_binary("fmod", ir.fmod)
_binary("hypot", ir.hypot)
_binary("atan2", ir.atan2)


def _three_alike(x: Type, y: Type, z: Type) -> Type | None:
    product = binary(x, y)
    return product and binary(product, z)


@function("fma", _three_alike)
def multiply_add(x: Expr, y: Expr, z: Expr) -> Expr:
    return real(x) * y + z


@function("ldexp", integer_second)
def times_power_of_two(x: Expr, n: Expr) -> Expr:
    return x * 2.0**n


@function("lmultiply multiply_log", binary)
def times_log(x: Expr, y: Expr) -> Expr:
    return where(equal(x, 0) & equal(y, 0), 0.0, x * log(y))


@function("binary_log_loss", integer_first)
def binary_log_loss(outcome: Expr, chance: Expr) -> Expr:
    return -where(equal(outcome, 0), ir.log1m(chance), log(chance))


@function("log_sum_exp", binary)
def log_add_exp(x: Expr, y: Expr) -> Expr:
    return ir.log_add_exp(real(x), real(y))


@function("log_diff_exp", binary)
def log_diff_exp(x: Expr, y: Expr) -> Expr:
    return where(y <= x, ir.log_sub_exp(x, y), math.nan)


@function("log_inv_logit_diff", binary)
def log_inv_logit_diff(x: Expr, y: Expr) -> Expr:
    return ir.log1m_exp(y - x) - softplus(-x) - softplus(y)


@function("log_mix", "real real real -> real")
def log_mix(share: Expr, first: Expr, second: Expr) -> Expr:
    """The shares stay outside the exponentials, to keep their slopes at 0 and 1."""
    shift = ir.shift_for_exp(ir.maximum(log(share) + first, ir.log1m(share) + second))
    mixed = ir.times(share, exp(first - shift)) + ir.times(1 - share, exp(second - shift))
    return where((share >= 0) & (share <= 1), shift + log(mixed), math.nan)
