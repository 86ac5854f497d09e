"""Translates BUGS expressions into the IR, for every row of a scope at once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lacewing.bugs.calls import describe_shape, invoke, meanings, without_unit_axes
from lacewing.bugs.dialects import DialectNeeded
from lacewing.bugs.registry import FUNCTIONS
from lacewing.bugs.scope import Scope, first_value, verify_size
from lacewing.bugs.subscript_errors import verify_inside
from lacewing.bugs.syntax import Call, Dialect, Expression, Loop, Name, Number
from lacewing.bugs.tree import measured, relations
from lacewing.distributions.graph import Variable
from lacewing.errors import ModelError, show_result
from lacewing.ir.expr import Axis, Expr, axes_of, lift, real, table
from lacewing.ir.forms import Subscript, pick, subscript, substitute
from lacewing.ir.functions import floor, integer, log, maximum, where
from lacewing.ir.limits import MOST_DIMENSIONS, TooLarge
from lacewing.ir.plates import count
from lacewing.ir.tensor import Ragged, Tensor

if TYPE_CHECKING:
    from lacewing.bugs.evidence import Evidence
    from lacewing.bugs.variables import Variables

_ROUNDING = 1e-9  # how far arithmetic may carry a subscript from a whole number
_OPERATORS = ("+", "-", "*", "/", "&&", "||", "%%", "%/%")
_LONGEST_CHAIN = 32  # of + and -, beyond which a sum is built as a balanced tree


@dataclass(frozen=True)
class Reading:
    """Elements that are not all constants, to be checked once every statement is known."""

    name: Name
    scope: Scope
    elements: Expr
    choices: dict[Axis, Expr]  # the axes along which an unknown picks one, and its position


class Translator:
    def __init__(
        self,
        variables: Variables,
        evidence: Evidence,
        dialect: Dialect | None,
        special: Callable[[Call, Scope], Tensor | None],
    ) -> None:
        self.variables, self.memory = variables, variables.graph.memory
        self.evidence, self.dialect, self.special = evidence, dialect, special
        self.notes: list[str] = []
        self.readings: list[Reading] = []
        self.roundings: list[tuple[Call, Expr]] = []  # by `trunc`, while the dialect is not known

    def value(self, node: Expression, scope: Scope) -> Tensor:
        if isinstance(node, Number):
            return Tensor((), real(node.value))
        if isinstance(node, Name):
            return self._read(node, scope)
        if node.function == ":":
            return self._sequence(node, scope)
        if (array := measured(node)) and array.name not in scope.counters:
            return self._size(node, array, scope)
        if (special := self.special(node, scope)) is not None:
            return special
        if node.function in _OPERATORS and len(node.arguments) == 2:
            return self._chain(node, scope)
        return self.call(node, [self.value(argument, scope) for argument in node.arguments])

    def _chain(self, last: Call, scope: Scope) -> Tensor:
        """The parser nests `a + b + c + ...` to the left, which may be too deep to recurse."""
        chain = [last]
        while isinstance(left := chain[-1].arguments[0], Call) and (
            left.function in _OPERATORS and len(left.arguments) == 2
        ):
            chain.append(left)
        terms = [self.value(left, scope)]
        for number, call in enumerate(reversed(chain), 1):
            if call.function not in ("+", "-"):
                terms = [self._sum(call, terms)]
            elif number % _LONGEST_CHAIN == 0:
                terms.append(Tensor((), real(0)))
            terms[-1] = self.call(call, [terms[-1], self.value(call.arguments[1], scope)])
        return self._sum(last, terms)

    def _sum(self, place: Call, terms: list[Tensor]) -> Tensor:
        if not (half := len(terms) // 2):
            return terms[0]
        halves = [self._sum(place, terms[:half]), self._sum(place, terms[half:])]
        return self.call(Call(place.span, "+", (place, place)), halves)

    def _size(self, call: Call, array: Name, scope: Scope) -> Tensor:
        """`length` and `dim` read no values, so those may be missing or never defined."""
        if array.subscripts:
            return self.call(call, [self.elements(array, scope)[0]])
        return self.call(call, [Tensor(tuple(map(Axis, self.variables(array).shape)), real(0))])

    def call(self, call: Call, arguments: Sequence[Tensor]) -> Tensor:
        if _is_outer_product(call, arguments):
            arguments = [arguments[0], Tensor((Axis(1), *arguments[1].axes), arguments[1].body)]
        results = []
        for entry in meanings(FUNCTIONS, call, self.dialect):
            result = invoke(entry, call, arguments, elementwise=True)
            results.append(result if isinstance(result, Tensor) else Tensor((), result))
        if results[0].body is not results[-1].body:
            if call.function != "trunc" or arguments[0].body.is_data:
                raise DialectNeeded(call.span, f"BUGS and JAGS differ on {call.span.text}")
            self.roundings.append((call, arguments[0].body))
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
            raise self._not_known(node, scope, role)
        nearest = floor(value + 0.5)
        wrong = ~((abs(value - nearest) <= _ROUNDING) & (abs(value) < 2.0**53))
        if not wrong.is_constant(False):
            row = scope.row_where(wrong)
            raise ModelError(
                node.span,
                f"{role}, {node.span.text}, is {show_result(first_value(value, wrong))}"
                f"{row.describe()}{self.evidence.clause([node], row)}.",
                "It must be a whole number.",
            )
        return integer(nearest)

    def _not_known(self, node: Expression, scope: Scope, role: str) -> ModelError:
        before, reason, advice = len(self.readings), "it is not", ""
        self.value(node, scope)
        for reading in self.readings[before : before + 1]:
            name, elements = reading.name.name, reading.elements
            unknown = ~table(self.memory.known(elements.payload), elements.axes)
            element = int(first_value(elements, unknown))
            reason = f"{self.variables.graph.name_of(element)} is missing"
            if name in self.variables.defining:
                advice = "Loop over all that is possible, and choose with step() or equals()."
                reason = (
                    f"{self.variables.graph.name_of(element)} ({self.variables.lines(name)}) is "
                    f"not{self.evidence.clause([], scope, behind=element)}"
                )
        return ModelError(
            node.span,
            f"{role}, {node.span.text}, must be known before sampling, but {reason}.",
            advice,
        )

    def _range(self, call: Call, scope: Scope) -> tuple[Expr, Expr]:
        """The first value and the length of `a:b`."""

        def end_of(node: Expression) -> Expr:
            role = "the end of a range"
            return scope.in_every_row(
                lambda rows: self.whole_numbers(self.single(node, rows, role), node, rows, role)
            )

        first, last = map(end_of, call.arguments)
        return first, maximum(last - first + 1, 0)

    def _sequence(self, call: Call, scope: Scope) -> Tensor:
        first, length = self._range(call, scope)
        if not (empty := length < 1).is_constant(False):
            row = scope.row_where(empty)
            raise ModelError(
                call.span,
                f"the range {call.span.text} is empty{row.describe()}"
                f"{self.evidence.clause([call], row)}.",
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
        written = loop.values
        if len(scope.loops) == MOST_DIMENSIONS:
            raise ModelError(written.span, f"loops are nested more than {MOST_DIMENSIONS} deep.")
        if isinstance(written, Call) and written.function == ":":
            first, length = self._range(written, scope)
            try:
                return scope.counting(loop, first, length)
            except TooLarge as error:
                row = scope.row_where(length >= int(np.max(length.payload)))
                clause = self.evidence.clause([written], row)
                raise error.error(written.span, "this loop", clause) from None
        length = scope.in_every_row(lambda rows: self._loop_values(written, rows).count)
        if length.is_constant(1):
            self._verify_not_a_size(loop)
            self.notes.append(
                f"The loop on line {loop.span.line} runs once, since {written.span.text} is one "
                f"number. To count up to it, write 1:{written.span.text}."
            )

        def counter(rows: Scope) -> Expr:
            position = integer(rows.counters[loop.counter])
            outer = Scope(rows.plate, _without(rows.counters, loop.counter), scope.loops)
            values = self._loop_values(written, outer)
            return substitute(values.body, dict.fromkeys(values.axes, position))

        inner = scope.counting(loop, lift(0), length)
        return inner and Scope(inner.plate, inner.counters, scope.loops).inside(
            loop, (), inner.in_every_row(counter)
        )

    def _verify_not_a_size(self, loop: Loop) -> None:
        """`for (i in N)` is valid, but over N data it would drop all except the last."""
        written, arrays = loop.values, self.variables.data.arrays
        if not isinstance(written, Name) or written.subscripts or written.name not in arrays:
            return
        for relation in relations(loop.body):
            name, size = relation.target.name, arrays[written.name].item()
            pairs = zip(relation.target.subscripts, np.shape(arrays.get(name, 0)), strict=False)
            if any(
                isinstance(s, Name) and s.name == loop.counter and 1 < n == size for s, n in pairs
            ):
                raise ModelError(
                    written.span,
                    f"this loop runs once, so it drops all but row {size:.0f} of {name}.",
                    f"Write 1:{written.name} for all of them, "
                    f"or {written.name}:{written.name} for the last alone.",
                )

    def _loop_values(self, node: Expression, scope: Scope) -> Tensor:
        values = self.value(node, scope)
        if len(values.axes) > 1:
            problem = f"a loop cannot run over {node.span.text}, which is not a vector."
            raise ModelError(node.span, problem, "Write the range as first:last.")
        return values.map(lambda body: self.whole_numbers(body, node, scope, "the range of a loop"))

    def _read(self, name: Name, scope: Scope) -> Tensor:
        if name.name in scope.counters:
            if name.subscripts:
                problem = f"{name.name} is a loop's counter here, so it takes no subscript."
                raise ModelError(name.span, problem)
            return Tensor((), scope.counters[name.name])
        elements, picks = self.elements(name, scope)
        value = self.memory.load(elements.body)
        if not value.is_data:
            self.readings.append(Reading(name, scope, elements.body, picks))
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
        variable = self.variables(name)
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
            elif value.body.is_data:
                position = self._position(name, dimension, value.body, size, scope)
            else:
                verify_inside(self, name, dimension, value.body, size, scope)
                position = axis.index
                picks[axis] = subscript(value.body, Subscript(name.span, size))
            parts.append(Tensor((axis,), position) if value is None else value)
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
        verify_inside(self, name, dimension, position, size, scope)
        return position - 1


def _without(counters: Mapping[str, Expr], name: str) -> dict[str, Expr]:
    return {other: values for other, values in counters.items() if other != name}


def _is_outer_product(call: Call, arguments: Sequence[Tensor]) -> bool:
    """`x %*% t(y)`, for two vectors: by now the row that `t` made has become a vector again."""
    if call.function != "%*%" or any(len(argument.axes) != 1 for argument in arguments):
        return False
    left, right = (isinstance(each, Call) and each.function == "t" for each in call.arguments)
    return right and not left


def _shape_for(name: Name, variable: Variable, rank: int) -> tuple[int, ...]:
    """Dimensions of size one may be left out, and a single number takes any subscripts of 1."""
    shape, spanning = variable.shape, tuple(size for size in variable.shape if size != 1)
    if variable.size == 0:
        raise ModelError(name.span, f"{name.name} is empty in the data.")
    if rank == len(shape):
        return shape
    if rank == len(spanning) or not spanning:
        return spanning or (1,) * rank
    raise ModelError(
        name.span,
        f"{name.span.text} has {rank} subscript{'s' * (rank != 1)}, "
        f"but {name.name} is {describe_shape(shape)}.",
        "Give one subscript for each dimension, and leave it empty to take all of that one.",
    )
