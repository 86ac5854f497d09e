"""Typed expressions: the part that is built once for all instances, over leaves that are traced."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lacewing.errors import ModelError, Span
from lacewing.ir.expr import Expr, real
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor
from lacewing.stan.quick import QUICK
from lacewing.stan.registry import SizeError
from lacewing.stan.types import Type
from lacewing.stan.values import Getter, Value, describe_shape


@dataclass(frozen=True, eq=False)
class Leaf:
    """A value that tracing supplies: a variable, part of one, or what a user's function returns."""

    span: Span
    type: Type
    get: Getter


@dataclass(frozen=True, eq=False)
class Formula:
    """`kinds` are the annotations of `function`: see `Builtin`."""

    span: Span
    type: Type
    name: str
    function: Callable[..., Any]
    kinds: Sequence[Any]
    arguments: Sequence[Leaf | Formula]
    is_elementwise: bool = field(default=False, kw_only=True)

    @cached_property
    def parts(self) -> list[Formula]:
        """The formulas in it, arguments first."""
        order, stack = [], [self]
        while stack:
            order.append(part := stack.pop())
            stack += [argument for argument in part.arguments if isinstance(argument, Formula)]
        return order[::-1]

    def _arguments(self) -> Iterator[tuple[Any, Leaf | Formula]]:
        kinds = [kind for kind in self.kinds if kind is not Random]
        for k, argument in enumerate(self.arguments):
            yield kinds[min(k, len(kinds) - 1)], argument

    @cached_property
    def leaves(self) -> list[Leaf]:
        return [a for part in self.parts for a in part.arguments if isinstance(a, Leaf)]

    @cached_property
    def sizes(self) -> list[bool]:
        """For each leaf, whether it is a size."""
        pairs = [pair for part in self.parts for pair in part._arguments()]
        return [kind is int for kind, argument in pairs if isinstance(argument, Leaf)]

    @cached_property
    def is_term(self) -> bool:
        """Whether it adds to the log density, and has no value."""
        return self.type.base == "void"

    @cached_property
    def draws(self) -> bool:
        return any(Random in part.kinds for part in self.parts)

    @cached_property
    def spreads(self) -> bool:
        """Whether each element of the result comes from the same element of each container."""
        return all(part.is_elementwise for part in self.parts)

    def build(self, leaves: Sequence[Tensor | int], random: Random) -> Any:
        built: dict[Leaf | Formula, Any] = dict(zip(self.leaves, leaves, strict=True))
        for part in self.parts:
            try:
                built[part] = part._call([built[a] for a in part.arguments], random)
            except SizeError as error:
                raise ModelError(part.span, str(error)) from None
        return built[self]

    def _call(self, arguments: list[Any], random: Random) -> Any:
        single = [kind is Expr for kind, _ in self._arguments()]
        arrays = [a for a, is_single in zip(arguments, single, strict=True) if is_single and a.axes]
        for other in arrays[1:]:
            alike = other.length is not None and other.length is arrays[0].length
            if not alike and other.shape != arrays[0].shape:
                sizes = " and ".join(describe_shape(each.shape) for each in (arrays[0], other))
                raise SizeError(f"the arguments of {self.name} must match, but have {sizes}.")
        axes, length = (arrays[0].axes, arrays[0].length) if arrays else ((), None)
        index = tuple(axis.index for axis in axes)
        values = [
            (a.body if a.axes in ((), axes) else a[index]) if is_single else a
            for a, is_single in zip(arguments, single, strict=True)
        ]
        result = self.function(*([random] if Random in self.kinds else []), *values)
        if isinstance(result, Expr):
            return Tensor(axes, real(result), length)
        return result.map(real) if isinstance(result, Tensor) else result

    @cached_property
    def quick(self) -> Callable[[Sequence[Value]], Value] | None:
        """As a Python function of its leaves, if it is scalar arithmetic."""
        position = {leaf: k for k, leaf in enumerate(self.leaves)}
        made: dict[Leaf | Formula, Any] = {a: operator.itemgetter(k) for a, k in position.items()}
        for part in self.parts:
            function = QUICK.get(part.type.base, {}).get((part.name, len(part.arguments)))
            if function is None or len(self.parts) > 50:
                return None
            if not all(each.type.is_scalar for each in (part, *part.arguments)):
                return None
            made[part] = _composed(function, *[made[a] for a in part.arguments])
        result: Callable[[Sequence[Value]], Value] = made[self]
        return result


def _composed(function: Callable[..., Value], first: Any = None, second: Any = None) -> Any:
    if first is None:
        return lambda values: function()
    if second is None:
        return lambda values: function(first(values))
    return lambda values: function(first(values), second(values))
