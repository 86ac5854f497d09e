"""The derivative of each operation, and the chain rule through one expression."""

import math
from collections.abc import Callable, Container, Sequence

from lacewing.ir.expr import Array, Expr, Operand, lift
from lacewing.ir.forms import walk
from lacewing.ir.functions import digamma, equal, exp, log, logistic, times, where
from lacewing.ir.ops import Op, Type


def _power(y: Expr, base: Expr, exponent: Expr) -> Sequence[Expr]:
    lowered = 1 if exponent.is_constant(0) else base ** (exponent - 1)
    return times(exponent, lowered), times(y, log(base))


# Each rule takes the result, then the arguments.
_PARTIALS: dict[Op, Callable[..., Sequence[Operand | None]]] = {
    Op.ADD: lambda y, a, b: (1.0, 1.0),
    Op.SUBTRACT: lambda y, a, b: (1.0, -1.0),
    Op.MULTIPLY: lambda y, a, b: (b, a),
    Op.TIMES: lambda y, a, b: (b, a),
    Op.DIVIDE: lambda y, a, b: (1 / b, -y * (1 / b)),
    Op.NEGATE: lambda y, x: (-1.0,),
    Op.POWER: _power,
    Op.ABS: lambda y, x: (where(x < 0, -1.0, 1.0),),
    Op.SQRT: lambda y, x: (0.5 / y,),
    Op.EXP: lambda y, x: (y,),
    Op.EXPM1: lambda y, x: (exp(x),),
    Op.LOG: lambda y, x: (1 / x,),
    Op.LOG1P: lambda y, x: (1 / (1 + x),),
    Op.LOGISTIC: lambda y, x: (y * logistic(-x),),
    Op.SOFTPLUS: lambda y, x: (logistic(x),),
    Op.LGAMMA: lambda y, x: (digamma(x),),
}
_FLAT = {Op.FIXED, Op.FLOOR, Op.TO_REAL, Op.FROM_BITS}


def passes_gradient(expr: Expr) -> bool:
    if expr.op is Op.CALL:
        return expr.payload.partials is not None
    return expr.type is Type.REAL and expr.op not in _FLAT and expr.op is not Op.LOAD


def active_nodes(root: Expr, arrays: Container[Array]) -> list[Expr]:
    """The nodes through which a gradient can reach one of the arrays, arguments first."""
    active: dict[Expr, None] = {}
    for expr in walk([root], passes_gradient):
        if (expr.op is Op.LOAD and expr.payload in arrays) or (
            passes_gradient(expr) and any(arg in active for arg in expr.args)
        ):
            active[expr] = None
    return list(active)


def _choice(expr: Expr) -> tuple[Expr, Expr, Expr | None] | None:
    """For an operation that returns one of its arguments: when, which, and which otherwise."""
    match expr.op:
        case Op.WHERE:
            return expr.args[0], expr.args[1], expr.args[2]
        case Op.GUARD:
            return expr.args[0], expr.args[1], None
        case Op.MAXIMUM | Op.MINIMUM:
            return equal(expr, expr.args[0]), expr.args[0], expr.args[1]
    return None


def _is_power(expr: Expr) -> bool:
    """Whether it is exp(b log a), whose slope in the logarithm is zero where a is."""
    if expr.op is not Op.EXP or expr.args[0].op is not Op.MULTIPLY:
        return False
    return any(factor.op is Op.LOG for factor in expr.args[0].args)


def _is_finite_constant(expr: Expr) -> bool:
    return expr.op is Op.CONSTANT and math.isfinite(expr.payload)


def backpropagate(root: Expr, seed: Expr, arrays: Container[Array]) -> list[tuple[Expr, Expr]]:
    """Each load from the arrays, with `seed` times the root's derivative in it.

    A zero adjoint marks a branch not taken, or an impossible state, where a derivative may be
    infinite or NaN. Below any such point the chain rule lets zero win.
    """
    order = active_nodes(root, arrays)
    active = set(order)
    adjoints = {root: seed}
    may_be_zero = set() if seed.op is Op.CONSTANT else {root}

    def send(to: Expr | None, amount: Expr, zero_matters: bool) -> None:
        if to is not None and to in active:
            adjoints[to] = adjoints[to] + amount if to in adjoints else amount
            if zero_matters:
                may_be_zero.add(to)

    loads = []
    for expr in reversed(order):
        if (adjoint := adjoints.get(expr)) is None:
            continue
        if expr.op is Op.LOAD:
            loads.append((expr, adjoint))
        elif choice := _choice(expr):
            send(choice[1], where(choice[0], adjoint, 0.0), True)
            send(choice[2], where(choice[0], 0.0, adjoint), True)
        else:
            rule = expr.payload.partials if expr.op is Op.CALL else _PARTIALS[expr.op]
            guarded = expr in may_be_zero or expr.op is Op.TIMES
            for arg, partial in zip(expr.args, rule(expr, *expr.args), strict=True):
                if partial is not None:
                    plain = not guarded or _is_finite_constant(lift(partial))
                    amount = adjoint * partial if plain else times(adjoint, partial)
                    send(arg, amount, guarded or _is_power(expr))
    return loads
