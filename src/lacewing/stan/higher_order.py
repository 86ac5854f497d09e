"""Built-in functions that take one of the program's own functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from lacewing.errors import ModelError
from lacewing.stan import syntax
from lacewing.stan.formulas import Leaf
from lacewing.stan.types import INT, REAL, VECTOR, Type
from lacewing.stan.values import Frame, Value

if TYPE_CHECKING:
    from lacewing.stan.expressions import Expressions
    from lacewing.stan.user_functions import UserFunction

HIGHER_ORDER: dict[str, Callable[[Expressions, syntax.Call], Leaf]] = {}


def arguments_of(expressions: Expressions, call: syntax.Call, fewest: int) -> list[Leaf]:
    """All but the first, which is the function."""
    if len(call.arguments) <= fewest:
        raise ModelError(
            call.span, f"{call.function} takes a function and at least {fewest} more arguments."
        )
    return [expressions.leaf(argument) for argument in call.arguments[1:]]


def verify_types(call: syntax.Call, given: Sequence[Leaf], wanted: Sequence[Type]) -> None:
    for leaf, kind in zip(given, wanted, strict=False):
        if not kind.accepts(leaf.type):
            problem = f"{call.function} needs {kind} here, but {leaf.span.text} is {leaf.type}."
            raise ModelError(leaf.span, problem)


def function_of(
    expressions: Expressions, call: syntax.Call, types: Sequence[Type], result: Type
) -> UserFunction:
    node = call.arguments[0]
    found = (
        expressions.functions.find(node.span, node.name, types)
        if isinstance(node, syntax.Name)
        else None
    )
    if found is None or not result.accepts(found.result):
        raise ModelError(
            node.span,
            f"{call.function} needs {node.span.text} to be a function of "
            f"({', '.join(map(str, types))}) that returns {result}.",
        )
    return found


def _reduce_sum(expressions: Expressions, call: syntax.Call) -> Leaf:
    """Chains are already threads, so the whole array is one slice."""
    sliced, grain, *shared = arguments_of(expressions, call, 2)
    if not sliced.type.dimensions or grain.type != INT:
        raise ModelError(call.span, f"{call.function} takes a function, then an array and an int.")
    function = function_of(
        expressions, call, [sliced.type, INT, INT, *[each.type for each in shared]], REAL
    )

    def get(frame: Frame) -> Value:
        some = whole = sliced.get(frame)
        while isinstance(some, list):
            some = some[0]
        return (
            function.call(call.span, [whole, 1, len(some), *[each.get(frame) for each in shared]])
            if len(some)
            else 0.0
        )

    return Leaf(call.span, REAL, get)


def _map_rect(expressions: Expressions, call: syntax.Call) -> Leaf:
    shared, *jobs = arguments_of(expressions, call, 4)
    verify_types(call, [shared, *jobs], [VECTOR, VECTOR.array(), REAL.array(2), INT.array(2)])
    function = function_of(
        expressions, call, [shared.type, *[each.type.array(-1) for each in jobs]], VECTOR
    )

    def get(frame: Frame) -> Value:
        common, parts = shared.get(frame), [each.get(frame) for each in jobs]
        if len(set(map(len, parts))) > 1:
            raise ModelError(
                call.span, "the last three arguments of map_rect must be of one length."
            )
        return np.concatenate(
            [[], *[function.call(call.span, [common, *job]) for job in zip(*parts, strict=True)]]
        )

    return Leaf(call.span, VECTOR, get)


HIGHER_ORDER |= {"reduce_sum": _reduce_sum, "reduce_sum_static": _reduce_sum, "map_rect": _map_rect}
