"""Expressions that are not calls of values: those that may skip a part, and containers."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from lacewing.errors import ModelError, Span
from lacewing.ir.limits import verify_dimensions
from lacewing.stan import syntax
from lacewing.stan.formulas import Leaf
from lacewing.stan.indexing import Forbidden
from lacewing.stan.tracer import Tracer
from lacewing.stan.types import INT, MATRIX, REAL, ROW_VECTOR, VOID, Type
from lacewing.stan.values import Frame, Getter, Value, each_member, is_unknown, shape_of

if TYPE_CHECKING:
    from lacewing.stan.expressions import Expressions


def _under(
    tracer: Tracer, span: Span, condition: Value, holds: bool, get: Getter, frame: Frame
) -> Value:
    """None if that path is forbidden."""
    outer, mask = tracer.mask, tracer.narrowed(span, tracer.mask, condition, holds)
    tracer.mask = mask
    try:
        return get(frame)
    except Forbidden as error:
        tracer.forbid(error, mask)
        return None
    finally:
        tracer.mask = outer


def _conditional(expressions: Expressions, node: syntax.Call) -> Leaf:
    test = expressions.expecting(node.arguments[0], REAL, "a condition")
    first, second = (expressions.leaf(argument) for argument in node.arguments[1:])
    result, tracer = _common_type(node.span, [first.type, second.type]), expressions.tracer

    def get(frame: Frame) -> Value:
        if not is_unknown(condition := test(frame)):
            return (first if condition else second).get(frame)
        yes = _under(tracer, node.span, condition, True, first.get, frame)
        no = _under(tracer, node.span, condition, False, second.get, frame)
        if yes is None and no is None:
            raise Forbidden(node.span, "neither side of this has a value.")
        if yes is None or no is None:
            return no if yes is None else yes
        return tracer.chosen(node.span, condition, yes, no)

    return Leaf(node.span, result, get)


def _logical(expressions: Expressions, node: syntax.Call) -> Leaf:
    first, second = (
        expressions.expecting(a, REAL, f"each side of {node.function}") for a in node.arguments
    )
    goes_on, tracer, span = node.function == "&&", expressions.tracer, node.span

    def truth(value: Value) -> Value:
        return tracer.narrowed(span, None, value) if is_unknown(value) else int(value != 0)

    def get(frame: Frame) -> Value:
        if not is_unknown(left := first(frame)):
            return truth(second(frame) if bool(left) == goes_on else left)
        right = truth(_under(tracer, span, left, goes_on, second, frame) or 0)
        return tracer.chosen(span, left, *((right, 0) if goes_on else (1, right)))

    return Leaf(span, INT, get)


def _container(expressions: Expressions, node: syntax.Call) -> Leaf:
    items = [expressions.leaf(argument) for argument in node.arguments]
    if any(item.type == VOID for item in items):
        raise ModelError(node.span, "a void function has no value to put here.")
    if node.function == "()":
        kind = Type("tuple", members=tuple(item.type for item in items))
        return Leaf(node.span, kind, lambda frame: [item.get(frame) for item in items])
    kind = _common_type(node.span, [item.type for item in items] or [REAL])
    if node.function == "[]" and not (kind.is_scalar or kind == ROW_VECTOR):
        raise ModelError(node.span, f"[...] holds numbers or row vectors, not {kind}.")

    def stacked(*values: Value) -> Value:
        if len(set(map(shape_of, values))) > 1:
            raise ModelError(node.span, "the elements here must all be of one size.")
        return np.array(values, float)

    result = kind.array() if node.function == "{}" else ROW_VECTOR if kind.is_scalar else MATRIX
    verify_dimensions(result.rank, node.span, "this array")
    if not items:
        return Leaf(node.span, result, lambda frame: np.empty(0))
    return Leaf(
        node.span,
        result,
        lambda frame: each_member(stacked, *[item.get(frame) for item in items]),
    )


def _target(expressions: Expressions, node: syntax.Call) -> Leaf:
    raise ModelError(
        node.span,
        "target(), the log density so far, is not supported outside print and reject.",
        "Add up the terms that you need in a variable, and add that to the target.",
    )


def _common_type(span: Span, types: list[Type]) -> Type:
    for candidate in (types[0], types[0].promoted):
        if all(map(candidate.accepts, types)):
            return candidate
    raise ModelError(
        span, f"these must be of one type, but are {', '.join(dict.fromkeys(map(str, types)))}."
    )


SPECIAL_FORMS: dict[str, Callable[[Expressions, syntax.Call], Leaf]] = {
    "?:": _conditional,
    "&&": _logical,
    "||": _logical,
    "{}": _container,
    "[]": _container,
    "()": _container,
    "target": _target,
}
