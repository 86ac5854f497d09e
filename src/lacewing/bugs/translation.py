"""Translates BUGS expressions into the IR, for every row of a scope at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.bugs.calls import DialectNeeded, invoke, meanings, without_unit_axes
from lacewing.bugs.registry import FUNCTIONS
from lacewing.bugs.scope import Scope, verify_size
from lacewing.bugs.syntax import Call, Dialect, Expression, Loop, Name, Number
from lacewing.distributions.graph import Variable
from lacewing.errors import ModelError, show_number
from lacewing.ir.expr import Axis, Expr, axes_of, lift, real, table
from lacewing.ir.forms import Subscript, pick, subscript, substitute
from lacewing.ir.functions import floor, integer, log, maximum, where
from lacewing.ir.plates import Memory, count
from lacewing.ir.ranges import range_of
from lacewing.ir.tensor import Ragged, Tensor

_ROUNDING = 1e-9  # how far arithmetic may carry a subscript from a whole number
_LONGEST_CHAIN = 32  # of + and -, beyond which a sum is built as a balanced tree


@dataclass(frozen=True)
class Reading:
    """Elements that are not all constants, to be checked once every statement is known."""

    name: Name
    scope: Scope
    elements: Expr
    choices: tuple[Axis, ...]  # along which an unknown picks one


@dataclass
class Translator:
    memory: Memory
    variable: Callable[[Name], Variable]
    dialect: Dialect | None
    explain: Callable[[Expression, Scope], str]  # the data that one row of an expression reads
    special: Callable[[Call, Scope], Tensor | None]

    def __post_init__(self) -> None:
        self.readings: list[Reading] = []

    def value(self, node: Expression, scope: Scope) -> Tensor:
        if isinstance(node, Number):
            return Tensor((), real(node.value))
        if isinstance(node, Name):
            return self._read(node, scope)
        if node.function == ":":
            return self._sequence(node, scope)
        if (special := self.special(node, scope)) is not None:
            return special
        chain = [node]  # the parser nests long sums and products to the left
        while len(chain[-1].arguments) == 2 and _is_arithmetic(left := chain[-1].arguments[0]):
            assert isinstance(left, Call)
            chain.append(left)
        result = [self.value(argument, scope) for argument in chain[-1].arguments[:1]]
        pending: list[Tensor] = []
        for number, call in enumerate(reversed(chain), 1):
            rest = [self.value(argument, scope) for argument in call.arguments[1:]]
            if call.function not in "+-":
                result, pending = [self._sum(call, pending + result)] if pending else result, []
            elif number % _LONGEST_CHAIN == 0:
                result, pending = [Tensor((), real(0))], pending + result
            result = [self.call(call, result + rest)]
        return self._sum(node, pending + result)

    def _sum(self, place: Call, terms: list[Tensor]) -> Tensor:
        if len(terms) == 1:
            return terms[0]
        halves = [
            self._sum(place, terms[: len(terms) // 2]),
            self._sum(place, terms[len(terms) // 2 :]),
        ]
        return self.call(Call(place.span, "+", (place, place)), halves)

    def call(self, call: Call, arguments: Sequence[Tensor]) -> Tensor:
        results = []
        for entry in meanings(FUNCTIONS, call, self.dialect):
            result = invoke(entry, call, arguments, elementwise=True)
            results.append(result if isinstance(result, Tensor) else Tensor((), result))
        if results[0].body is not results[-1].body and not (
            call.function == "trunc" and range_of(arguments[0].body).lower >= 0
        ):
            raise DialectNeeded(call.span, f"BUGS and JAGS differ on {call.span.text}")
        return without_unit_axes(results[0])

    def single(self, node: Expression, scope: Scope, role: str) -> Expr:
        value = self.value(node, scope)
        if value.axes:
            problem = f"{role} must be a single number, but {node.span.text} is an array."
            raise ModelError(node.span, problem, "Is a subscript missing?")
        return value.body

    def whole_numbers(self, value: Expr, node: Expression, scope: Scope, role: str) -> Expr:
        """Integers from a value that must be known before sampling."""
        if not value.is_data:
            raise ModelError(
                node.span,
                f"{role}, {node.span.text}, must be known before sampling, "
                f"but it depends on a value that is unknown or missing{self._unknown(node, scope)}.",
            )
        nearest = floor(value + 0.5)
        wrong = ~((abs(value - nearest) <= _ROUNDING) & (abs(value) < 2.0**53))
        if not wrong.is_constant(False):
            shown = show_number(float(substitute(value, scope.first_where(wrong)).payload))
            row = scope.row_where(wrong)
            raise ModelError(
                node.span,
                f"{role}, {node.span.text}, is {shown}{row.describe()}{self.explain(node, row)}.",
                "It must be a whole number.",
            )
        return integer(nearest)

    def _unknown(self, node: Expression, scope: Scope) -> str:
        before = len(self.readings)
        self.value(node, scope)
        for reading in self.readings[before:]:
            unknown = ~table(self.memory.known(reading.elements.payload), reading.elements.axes)
            return self.explain(reading.name, scope.row_where(unknown))
        return ""

    def _range(self, call: Call, scope: Scope) -> tuple[Expr, Expr]:
        """The first value and the length of `a:b`."""
        role = "the end of a range"
        first, last = (
            self.whole_numbers(self.single(end, scope, role), end, scope, role)
            for end in call.arguments
        )
        return first, maximum(last - first + 1, 0)

    def _sequence(self, call: Call, scope: Scope) -> Tensor:
        first, length = self._range(call, scope)
        if not (empty := length < 1).is_constant(False):
            row = scope.row_where(empty)
            raise ModelError(
                call.span,
                f"the range {call.span.text} is empty{row.describe()}{self.explain(call, row)}.",
                "Only the range of a loop may be empty.",
            )
        longest, rows = int(np.max(length.payload)), count(axes_of([first, length]))
        if rows * longest > 10_000 + 4 * rows * np.mean(length.payload):
            raise Ragged([floor(log(length) / np.log(2))])  # so that padding wastes little
        verify_size(float(rows) * longest, call.span, call.span.text)
        axis = Axis(longest)
        values = first + where(axis.index < length, axis.index, 0)
        return without_unit_axes(Tensor((axis,), values, length if length.axes else None))

    def enter(self, loop: Loop, scope: Scope) -> Scope | None:
        """The rows inside a loop, or None if there are none."""
        if isinstance(loop.values, Call) and loop.values.function == ":":
            return scope.counting(loop.counter, *self._range(loop.values, scope), loop.values.span)
        values = self.value(loop.values, scope)
        if len(values.axes) > 1 or values.length is not None:
            problem = f"a loop cannot run over {loop.values.span.text}, which is not one vector."
            raise ModelError(loop.values.span, problem, "Write the range as first:last.")
        whole = self.whole_numbers(values.body, loop.values, scope, "the range of a loop")
        return scope.with_counter(loop.counter, (*values.axes, Axis(1))[0], whole)

    def _read(self, name: Name, scope: Scope) -> Tensor:
        if name.name in scope.counters:
            if name.subscripts:
                problem = f"{name.name} is a loop's counter here, so it takes no subscript."
                raise ModelError(name.span, problem)
            return Tensor((), scope.counters[name.name])
        elements, picks = self.elements(name, scope)
        value = self.memory.load(elements.body)
        if not value.is_data:
            self.readings.append(Reading(name, scope, elements.body, tuple(picks)))
        for axis, index in picks.items():
            value = pick(axis, value, index)
        return Tensor(elements.axes, value, elements.length)

    def subscripts(self, name: Name, scope: Scope) -> list[Tensor | None]:
        found = [None if node is None else self.value(node, scope) for node in name.subscripts]
        for node, value in zip(name.subscripts, found, strict=True):
            if node and value and len(value.axes) > 1:
                raise ModelError(node.span, f"the subscript {node.span.text} is not a vector.")
        return found

    def elements(self, name: Name, scope: Scope) -> tuple[Tensor, dict[Axis, Expr]]:
        """The elements that a name refers to, and the axes along which unknowns pick among them."""
        variable = self.variable(name)
        given = self.subscripts(name, scope) or [None] * len(variable.shape)
        shape = _shape_for(name, variable, len(given))
        elements, stride = lift(variable.start), variable.size
        parts: list[Tensor] = []
        picks: dict[Axis, Expr] = {}
        for dimension, (size, value) in enumerate(zip(shape, given, strict=True)):
            stride //= max(size, 1)
            axis = Axis(size)
            if value is None:
                position = axis.index
                parts.append(Tensor((axis,), position))
            else:
                parts.append(value)
                if value.body.is_data:
                    position = self._position(name, dimension, value.body, size, scope)
                else:
                    position, picks[axis] = (
                        axis.index,
                        subscript(value.body, Subscript(name.span, size)),
                    )
            sizes = count(axes_of([elements, position]))
            verify_size(sizes, name.span, f"{name.span.text}, over its loops,")
            elements = elements + position * stride
        axes = tuple(axis for part in parts for axis in part.axes if axis.size != 1)
        lengths = [part.length for part in parts if part.length is not None]
        if lengths and len(axes) > 1:
            raise Ragged(lengths)
        return Tensor(axes, elements, lengths[0] if lengths else None), picks

    def _position(self, name: Name, dimension: int, value: Expr, size: int, scope: Scope) -> Expr:
        node = name.subscripts[dimension]
        assert node is not None
        position = self.whole_numbers(value, node, scope, f"the subscript of {name.name}")
        if not (outside := (position < 1) | (position > size)).is_constant(False):
            asked = int(substitute(position, scope.first_where(outside)).payload)
            row = scope.row_where(outside)
            which = f" in dimension {dimension + 1}" if len(name.subscripts) > 1 else ""
            raise ModelError(
                name.span,
                f"{name.span.text} asks for element {asked} of {name.name}{which}"
                f"{row.describe()}{self.explain(node, row)}.",
                "Subscripts count from 1. For a column that counts from 0, or skips numbers, "
                "use --set 'group=index(column)'."
                if asked < 1
                else f"{name.name} has only {size} element{'s' * (size != 1)}{which}.",
            )
        return position - 1


def _is_arithmetic(node: Expression) -> bool:
    return (
        isinstance(node, Call)
        and len(node.arguments) == 2
        and node.function in ("+", "-", "*", "/")
    )


def _shape_for(name: Name, variable: Variable, rank: int) -> tuple[int, ...]:
    """A file cannot tell one number from a vector of one, so that takes any number of subscripts."""
    if variable.size == 0:
        raise ModelError(name.span, f"{name.name} is empty in the data.")
    if variable.size == 1:
        return (1,) * rank
    if rank != len(variable.shape):
        raise ModelError(
            name.span,
            f"{name.span.text} has {rank} subscript{'s' * (rank != 1)}, but {name.name} has "
            f"{len(variable.shape)} dimension{'s' * (len(variable.shape) != 1)} "
            f"({' x '.join(map(str, variable.shape))}).",
        )
    return variable.shape
