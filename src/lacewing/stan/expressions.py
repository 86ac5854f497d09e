"""Checks the types of expressions, and turns them into formulas and leaves."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from lacewing.errors import ModelError, Span, did_you_mean
from lacewing.ir.expr import Expr
from lacewing.ir.limits import allowed, verify_dimensions
from lacewing.ir.random import Random
from lacewing.stan import syntax
from lacewing.stan.columns import Column, Varies
from lacewing.stan.formulas import Formula, Leaf
from lacewing.stan.higher_order import HIGHER_ORDER
from lacewing.stan.indexing import Forbidden, Place, indexed_type
from lacewing.stan.library import NOT_SUPPORTED
from lacewing.stan.registry import FUNCTIONS, Builtin, SizeError, result_type
from lacewing.stan.scopes import Scope
from lacewing.stan.special_forms import SPECIAL_FORMS
from lacewing.stan.tracer import Tracer
from lacewing.stan.types import INT, REAL, Type
from lacewing.stan.values import Frame, Getter, Value, as_scalar, each_member, is_unknown

if TYPE_CHECKING:
    from lacewing.stan.user_functions import UserFunctions

Typed = Leaf | Formula
_CHAINED = ("+", "-", "*", "/", ".*", "./")


class Expressions:
    def __init__(self, tracer: Tracer, scope: Scope, functions: UserFunctions) -> None:
        self.tracer, self.scope, self.functions = tracer, scope, functions

    def typed(self, node: syntax.Expression) -> Typed:
        match node:
            case syntax.Literal(value=str()):
                raise ModelError(
                    node.span, "text may appear only in print, reject and fatal_error."
                )
            case syntax.Literal(value=value):
                return Leaf(node.span, INT if isinstance(value, int) else REAL, lambda frame: value)
            case syntax.Name():
                binding = self.scope.find(node.span, node.name)
                return Leaf(node.span, binding.type, operator.itemgetter(binding.slot))
            case syntax.Index():
                return self._index(node)
            case syntax.Member():
                base = self.leaf(node.base)
                get, k = base.get, node.position - 1
                return Leaf(node.span, member_type(node, base.type), lambda frame: get(frame)[k])
        if special := SPECIAL_FORMS.get(node.function):
            return special(self, node)
        if node.function in HIGHER_ORDER and node.function not in self.functions:
            return self._singly(HIGHER_ORDER[node.function](self, node))
        chain = [node]  # long sums nest to the left
        while chain[-1].function in _CHAINED and len(chain[-1].arguments) == 2:
            left = chain[-1].arguments[0]
            if not (isinstance(left, syntax.Call) and left.function in _CHAINED):
                break
            chain.append(left)
        result = [self.typed(argument) for argument in chain[-1].arguments[:1]]
        for call in reversed(chain):
            result = [
                self.call(call.span, call.function, [*result, *map(self.typed, call.arguments[1:])])
            ]
        return result[0]

    def _singly(self, leaf: Leaf) -> Leaf:
        def get(frame: Frame) -> Value:
            self.tracer.singly()
            return leaf.get(frame)

        return Leaf(leaf.span, leaf.type, get)

    def as_leaf(self, typed: Typed) -> Leaf:
        return Leaf(typed.span, typed.type, self.tracer.getter(typed))

    def leaf(self, node: syntax.Expression) -> Leaf:
        return self.as_leaf(self.typed(node))

    def expecting(self, node: syntax.Expression, wanted: Type, role: str) -> Getter:
        return self.tracer.getter(self._of_type(node, wanted, role))

    def _of_type(self, node: syntax.Expression, wanted: Type, role: str) -> Typed:
        found = self.typed(node)
        if not wanted.accepts(found.type):
            raise ModelError(
                node.span, f"{role} must be of type {wanted}, but {node.span.text} is {found.type}."
            )
        return found

    def known_integer(self, node: syntax.Expression, role: str) -> Getter:
        return self.known(self._of_type(node, INT, role), role).get

    def known(self, typed: Typed, role: str = "a size") -> Leaf:
        get = self.tracer.getter(typed)

        def checked(frame: Frame) -> Value:
            if is_unknown(value := get(frame)) and is_unknown(value := self.tracer.settle(value)):
                problem = f"{typed.span.text} is {role}, so it must be known before sampling."
                raise ModelError(typed.span, problem, "It may not depend on parameters or draws.")
            return value

        return Leaf(typed.span, typed.type, checked)

    def call(self, span: Span, name: str, arguments: Sequence[Typed]) -> Typed:
        for suffix, does in (("_rng", "draws"), ("_lp", "adds to the log density")):
            if name.endswith(suffix) and not self.scope.allows(suffix):
                raise ModelError(span, f"{name} {does}, which {self.scope.block} may not do.")
        types = [argument.type for argument in arguments]
        if (own := self.functions.find(span, name, types)) is not None:
            getters = [self.tracer.getter(argument) for argument in arguments]
            return Leaf(
                span, own.result, lambda frame: own.call(span, [get(frame) for get in getters])
            )
        for builtin in FUNCTIONS.get(name, []):
            for signature in builtin.signatures:
                if (result := result_type(signature, types)) is not None:
                    return self._builtin(span, builtin, result, arguments)
        if name in FUNCTIONS or name in self.functions:
            given = ", ".join(map(str, types)) or "none"
            is_elementwise = name in ("*", "/", "^") and len(types) == 2 and types[0].rank
            advice = f"To work element by element, write .{name}" if is_elementwise else ""
            if not name.isidentifier() and any(kind.dimensions for kind in types):
                advice = "Arrays have no arithmetic. Declare a vector, or use to_vector()."
            raise ModelError(span, f"{name} does not take arguments of type {given}.", advice)
        if name in NOT_SUPPORTED:
            raise ModelError(span, f"{name} ({NOT_SUPPORTED[name]}) is not supported.")
        advice = did_you_mean(name, [*FUNCTIONS, *self.functions])
        if densities := [name + end for end in ("_lpdf", "_lpmf") if name + end in FUNCTIONS]:
            advice = f"It goes after ~. Its log density is {densities[0]}(value | ...)."
        raise ModelError(span, f"there is no function called {name}.", advice)

    def _builtin(self, span: Span, builtin: Builtin, result: Type, given: Sequence[Typed]) -> Typed:
        verify_dimensions(result.rank, span, "this")
        kinds = [kind for kind in builtin.annotations if kind is not Random]
        arguments = [
            self.known(argument) if kinds[min(k, len(kinds) - 1)] is int else argument
            for k, argument in enumerate(given)
        ]
        if not builtin.rearranges:
            elementwise = all(kind is Expr for kind in kinds)
            formula = Formula(
                span,
                result,
                builtin.name,
                builtin.build,
                builtin.annotations,
                arguments,
                is_elementwise=elementwise,
            )
            return self.as_leaf(formula) if result.members else formula
        getters, build = [self.tracer.getter(argument) for argument in arguments], builtin.build
        is_scalar, is_int = result.is_scalar, result.base == "int"

        def rearranged(frame: Frame) -> Value:
            values = [get(frame) for get in getters]
            if self.tracer.recorder.sweep:
                each_member(_verify_single, values)
            try:
                value = _rearranged(build, values) if result.members else build(*values)
            except SizeError as error:
                raise Forbidden(span, str(error)) from None
            if isinstance(value, np.ndarray):
                self.tracer.numbers += allowed(value.size)
            return as_scalar(float(value), is_int) if is_scalar else value

        return Leaf(span, result, rearranged)

    def subscripts(
        self, nodes: Sequence[syntax.Expression | syntax.Range]
    ) -> tuple[list[Getter], list[bool]]:
        """How to get each, and whether it is a single integer."""
        getters: list[Getter] = []
        is_single = []
        for node in nodes:
            if isinstance(node, syntax.Range):
                getters.append(self._range(node))
                is_single.append(False)
                continue
            found = self.leaf(node)
            if found.type not in (INT, INT.array()):
                raise ModelError(
                    node.span,
                    f"a subscript must be of type int, but {node.span.text} is {found.type}.",
                )
            getters.append(found.get)
            is_single.append(found.type == INT)
        return getters, is_single

    def _range(self, node: syntax.Range) -> Getter:
        role = "the end of a range"
        first, last = (end and self.known_integer(end, role) for end in (node.first, node.last))
        return lambda frame: slice(first(frame) if first else 1, last(frame) if last else None)

    def _index(self, node: syntax.Index) -> Leaf:
        base, (getters, is_single) = self.leaf(node.base), self.subscripts(node.subscripts)
        result = indexed_type(node.span, base.type, is_single)
        tracer, get = self.tracer, base.get
        place = Place(tracer, node.span, node.base.span.text, result, node.subscripts)
        if not all(is_single) or result.members:
            return Leaf(
                node.span, result, lambda frame: place.read(get(frame), [g(frame) for g in getters])
            )
        is_scalar, is_int = result.is_scalar, result.base == "int"

        def single(frame: Frame) -> Value:
            array, positions = get(frame), [each(frame) for each in getters]
            if tracer.recorder.sweep is not None:
                return place.read(array, positions)
            index = []
            for position, size in zip(positions, array.shape, strict=False):
                if not 0 < position <= size:
                    return place.read(array, positions)
                index.append(position - 1)
            if not is_scalar:
                return array[tuple(index)]
            value = array.item(*index)
            return int(value) if is_int and value == value else value

        return Leaf(node.span, result, single)


def _rearranged(build: Callable[..., Value], values: list[Value]) -> Value:
    """An array of tuples is rearranged member by member."""
    members = next((value for value in values if isinstance(value, list)), None)
    if members is None:
        return build(*values)
    return [
        _rearranged(build, [value[k] if isinstance(value, list) else value for value in values])
        for k in range(len(members))
    ]


def _verify_single(value: Value) -> None:
    if isinstance(value, Column):
        raise Varies(value)


def member_type(node: syntax.Member, base: Type) -> Type:
    if base.dimensions or not 1 <= node.position <= len(base.members):
        raise ModelError(node.span, f"a value of type {base} has no member {node.position}.")
    return base.members[node.position - 1]
