"""Rewrites of a log density into forms that are stable, and that are cheaper to differentiate."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from lacewing.ir.expr import Axis, Expr, lift, real, table
from lacewing.ir.forms import gather, pick, rebuild, walk
from lacewing.ir.functions import exp, expm1, log, logistic, softplus, times, where
from lacewing.ir.ops import DISCONTINUOUS, Op, Type
from lacewing.ir.plates import NODES, count, distinct, is_node
from lacewing.ir.ranges import range_of
from lacewing.ir.special import log_normal_cdf, normal_cdf
from lacewing.ir.statements import INPUT

_Rule = Callable[[Expr], Expr | None]
RULES: defaultdict[Op, list[_Rule]] = defaultdict(list)
_PRODUCTS = (Op.MULTIPLY, Op.TIMES)
_STEPWISE = (Op.FIXED, Op.FLOOR)


def rewrite(*ops: Op) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        for op in ops:
            RULES[op].append(rule)
        return rule

    return register


def simplify(root: Expr, done: dict[Expr, Expr] | None = None) -> Expr:
    done = {} if done is None else done
    for expr in walk([root], lambda expr: expr not in done and not _is_exact_test(expr)):
        if expr in done:
            continue
        result = expr if _is_exact_test(expr) else rebuild(expr, [done[arg] for arg in expr.args])
        if result is not expr:
            result = simplify(result, done)
        else:
            for rule in RULES[expr.op]:
                if (better := rule(expr)) is not None and better is not expr:
                    result = simplify(better, done)
                    break
        done[expr] = done[result] = result
    return done[root]


def _is_smooth(expr: Expr) -> bool:
    """Whether it moves with a continuous unknown, so that no test can hang on its last digit."""
    parts = walk([expr], lambda part: part.type is Type.REAL and part.op not in _STEPWISE)
    return any(part.op is Op.LOAD and part.payload is INPUT for part in parts)


def _is_exact_test(expr: Expr) -> bool:
    """Whether it rounds or compares a function of whole numbers, which must stay as written."""
    if expr.op not in DISCONTINUOUS:
        return False
    parts = walk(expr.args, lambda part: part.op not in _STEPWISE)
    return not any(part.op is Op.LOAD for part in parts)


def _takes_power(expr: Expr) -> bool:
    """Whether a power of it costs no more than it does."""
    if expr.op in _PRODUCTS:
        return all(map(_takes_power, expr.args))
    return expr.is_data or expr.op in (Op.POWER, Op.EXP)


def _number(expr: Expr) -> float | None:
    return float(expr.payload) if expr.op is Op.CONSTANT else None


def _one_plus(expr: Expr) -> Expr | None:
    """x, from 1 + x or x + 1."""
    if expr.op is Op.ADD and any(arg.is_constant(1) for arg in expr.args):
        return expr.args[1] if expr.args[0].is_constant(1) else expr.args[0]
    return None


@rewrite(Op.LOG)
def log_of_link(node: Expr) -> Expr | None:
    """log(exp(x)) = x and its kin, which stay finite when the inner value under- or overflows."""
    match node.args[0]:
        case Expr(op=Op.EXP, args=(x,)):
            return x
        case Expr(op=Op.LOGISTIC, args=(x,)):
            return -softplus(-x)
        case Expr(op=Op.CALL, args=(x,)) if node.args[0].payload is normal_cdf:
            return log_normal_cdf(x)
        case Expr(op=Op.SUBTRACT, args=(one, Expr(op=Op.EXP, args=(x,)))) if one.is_constant(1):
            return log(-expm1(x))
    inner = _one_plus(node.args[0])
    return softplus(inner.args[0]) if inner is not None and inner.op is Op.EXP else None


@rewrite(Op.LOG)
def log_of_power(node: Expr) -> Expr | None:
    """log(a^b) = b log a."""
    if node.args[0].op is not Op.POWER:
        return None
    base, exponent = node.args[0].args
    power = _number(exponent)
    if range_of(base).lower >= 0 or (power is not None and power % 2):
        return times(exponent, log(base))
    return None if power is None else times(exponent, log(abs(base)))


@rewrite(Op.LOG)
def log_of_product(node: Expr) -> Expr | None:
    """log(a b) = log a + log b, where one of those is free or stable."""
    inner = node.args[0]
    if inner.op not in (*_PRODUCTS, Op.DIVIDE):
        return None
    least = [range_of(arg).lower for arg in inner.args]
    if max(least) <= 0 and min(least) < 0:
        return None
    if not any(_opens(arg) or count(arg.axes) < count(inner.axes) for arg in inner.args):
        return None
    a, b = map(log, inner.args)
    return a - b if inner.op is Op.DIVIDE else a + b


def _opens(expr: Expr) -> bool:
    """Whether its logarithm simplifies."""
    if expr.op in (*_PRODUCTS, Op.DIVIDE):
        return any(map(_opens, expr.args))
    is_phi = expr.op is Op.CALL and expr.payload is normal_cdf
    return is_phi or expr.is_data or expr.op in (Op.EXP, Op.LOGISTIC, Op.GATHER)


@rewrite(Op.LOG)
def log_of_choice(node: Expr) -> Expr | None:
    """Where data choose between a constant and an expression, each gets its own logarithm."""
    inner = node.args[0]
    if inner.op is Op.WHERE and inner.args[0].is_data and any(a.is_data for a in inner.args[1:]):
        return where(inner.args[0], log(inner.args[1]), log(inner.args[2]))
    return None


@rewrite(Op.SUBTRACT)
def complement_of_link(node: Expr) -> Expr | None:
    """1 - logistic(x) = logistic(-x) and its kin, which keep their digits near zero."""
    one, inner = node.args
    if not one.is_constant(1) or node.type is not Type.REAL:
        return None
    match inner:
        case Expr(op=Op.LOGISTIC, args=(x,)):
            return logistic(-x)
        case Expr(op=Op.CALL, args=(x,)) if inner.payload is normal_cdf:
            return rebuild(inner, [-x])
        case Expr(op=Op.NEGATE, args=(Expr(op=Op.EXPM1, args=(x,)),)):
            return exp(x)
    is_complement = inner.op is Op.SUBTRACT and inner.args[0].is_constant(1)
    return inner.args[1] if is_complement and _is_smooth(inner.args[1]) else None


@rewrite(Op.SUBTRACT)
def offset_from_own_base(node: Expr) -> Expr | None:
    """(a + b) - a = b, which is exact however small b is beside a."""
    first, base = node.args
    if first.op is Op.ADD and first.args[0] is base and _is_smooth(first.args[1]):
        return first.args[1]
    return None


@rewrite(Op.DIVIDE)
def logistic_by_hand(node: Expr) -> Expr | None:
    """exp(x) / (1 + exp(x)) and 1 / (1 + exp(-x)) are logistic(x)."""
    top, inner = node.args[0], _one_plus(node.args[1])
    if inner is None or inner.op is not Op.EXP:
        return None
    return logistic(inner.args[0]) if top is inner else top * logistic(-inner.args[0])


@rewrite(Op.DIVIDE)
def division_as_power(node: Expr) -> Expr | None:
    """a / b = a b^-1, where the power merges with b's own or is needed on fewer rows."""
    top, bottom = node.args
    merges = top.is_constant(1) or _takes_power(bottom)
    if (merges or count(bottom.axes) < count(node.axes)) and _is_smooth(node):
        return top * bottom**-1
    return None


@rewrite(Op.SQRT)
def root_as_power(node: Expr) -> Expr | None:
    return node.args[0] ** 0.5 if _is_smooth(node) else None


@rewrite(Op.POWER)
def power_of_power(node: Expr) -> Expr | None:
    """(a^b)^c = a^(b c) and exp(a)^c = exp(a c), which undo a change of parameters."""
    base, exponent = node.args
    if base.op is Op.EXP:
        return exp(times(base.args[0], exponent))
    if base.op is not Op.POWER or (inner := _number(base.args[1])) is None or not _is_smooth(base):
        return None
    if inner % 2 == 1 and range_of(base.args[0]).lower < 0:
        return base.args[0] ** (inner * exponent) if _number(exponent) in (-2, -1, 2) else None
    return (abs(base.args[0]) if inner % 2 == 0 else base.args[0]) ** (inner * exponent)


@rewrite(Op.POWER)
def power_of_product(node: Expr) -> Expr | None:
    """(a b)^c = a^c b^c, where one factor takes the power for nothing."""
    base, exponent = node.args
    if base.op not in _PRODUCTS or (power := _number(exponent)) is None or not _is_smooth(base):
        return None
    if power % 1 and max(range_of(arg).lower for arg in base.args) <= 0:
        return None
    if any(map(_takes_power, base.args)):
        return rebuild(base, [arg**exponent for arg in base.args])
    return None


@rewrite(Op.POWER)
def power_as_exponential(node: Expr) -> Expr | None:
    """a^b = exp(b log a), which vectorises."""
    base, exponent = node.args
    if (power := _number(exponent)) is not None and 2 * power % 1 == 0 and abs(power) <= 8:
        return None
    if range_of(base).lower >= 0 and _is_smooth(node):
        return exp(times(exponent, log(base)))
    return None


@rewrite(Op.TIMES)
def plain_product(node: Expr) -> Expr | None:
    """Zero needs no special care where it cannot meet an infinity, even in the gradient."""

    def is_safe(factor: Expr, other: Expr) -> bool:
        return range_of(factor).finite or (other.is_data and range_of(other).nonzero)

    if is_safe(*node.args) and is_safe(*node.args[::-1]):
        return node.args[0] * node.args[1]
    return None


@rewrite(Op.MULTIPLY, Op.NEGATE)
def merge_factors(node: Expr) -> Expr | None:
    """a a = a^2, and constant factors multiply out."""
    if node.type is not Type.REAL:
        return None
    if node.op is Op.MULTIPLY and node.args[0] is node.args[1]:
        return node.args[0] ** 2
    factor, rest = _constant_factor(node)
    inner, core = _constant_factor(rest)
    if rest is node or core is rest or not _is_smooth(core):
        return None
    return core * (factor * inner)


def _constant_factor(expr: Expr) -> tuple[float, Expr]:
    if expr.op is Op.NEGATE:
        return -1.0, expr.args[0]
    for constant, other in (expr.args, expr.args[::-1]) if expr.op is Op.MULTIPLY else ():
        if constant.op is Op.CONSTANT:
            return float(constant.payload), other
    return 1.0, expr


@rewrite(Op.ABS)
def absolute_of_positive(node: Expr) -> Expr | None:
    return node.args[0] if range_of(node.args[0]).lower >= 0 else None


@rewrite(Op.LESS, Op.AT_MOST)
def certain_comparison(node: Expr) -> Expr | None:
    """A comparison that the ranges decide. An overflow still shows in the density's own value."""
    small, large = node.args
    if node.op is Op.LESS and large.is_constant(np.inf) and small.type is Type.REAL:
        return lift(True)
    below, above = range_of(small).upper, range_of(large).lower
    return lift(True) if below < above or (node.op is Op.AT_MOST and below <= above) else None


@rewrite(Op.LOG, Op.EXP, Op.POWER, Op.SUBTRACT, Op.NEGATE, Op.LGAMMA, Op.LOGISTIC, Op.SOFTPLUS)
def function_of_gather(node: Expr) -> Expr | None:
    """f(x[g]) = f(x)[g], which has fewer rows and lets the other rewrites see x."""
    varying = [arg for arg in node.args if arg.op is not Op.CONSTANT]
    if len(varying) != 1 or (picked := varying[0]).op is not Op.GATHER:
        return None
    body = rebuild(node, [picked.args[0] if arg is picked else arg for arg in node.args])
    return gather(picked.payload.axes[0], real(body), picked.args[1])


@rewrite(Op.LOG, Op.EXP, Op.LGAMMA, Op.LOGISTIC, Op.SOFTPLUS, Op.DIVIDE, Op.POWER)
def function_of_few(node: Expr) -> Expr | None:
    """f(x[g]) = f(x)[g] where x is stored, and g names only a few of its elements."""
    varying = [arg for arg in node.args if arg.op is not Op.CONSTANT]
    if len(varying) != 1 or not is_node(load := varying[0]) or count(load.axes) < 16:
        return None
    elements = load.args[0].payload
    first, kind = distinct([elements.ravel()])
    if 2 * len(first) > elements.size:
        return None
    axis = Axis(len(first))
    few = NODES[table(elements.ravel()[first], [axis])]
    body = rebuild(node, [few if arg is load else arg for arg in node.args])
    return gather(axis, body, table(kind.reshape(elements.shape), load.axes))


@rewrite(Op.MULTIPLY)
def zero_times_setting(node: Expr) -> Expr | None:
    """0 x = 0 where x is finite, as coordinates and tuning are."""
    for zero, other in (node.args, node.args[::-1]):
        is_finite = range_of(other).finite or (other.op is Op.LOAD and not is_node(other))
        if zero.is_constant(0) and is_finite:
            return zero
    return None


@rewrite(Op.LOG, Op.EXP, Op.LGAMMA, Op.SOFTPLUS)
def function_of_pick(node: Expr) -> Expr | None:
    """f(x[k]) = f(x)[k] at an unknown k, where x has fewer elements than there are rows."""
    picked = node.args[0]
    if picked.op is not Op.PICK or count(picked.args[0].axes) >= count(picked.axes):
        return None
    return pick(picked.payload.axes[0], rebuild(node, picked.args[:1]), picked.args[1])
