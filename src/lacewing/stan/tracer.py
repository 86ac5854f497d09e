"""The state of a program that is being run on its data, with unknowns standing for parameters.

Control flow that data decide simply happens. Where an unknown decides, both ways are traced under
a mask, and assignments choose by it; a loop that an unknown ends is traced a set number of times.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lacewing.distributions.graph import Alarm, Graph
from lacewing.errors import ModelError, Span
from lacewing.ir.expr import Axis, Expr, real
from lacewing.ir.functions import equal, guard, where
from lacewing.ir.tensor import Ragged
from lacewing.stan.columns import Column, Varies, across, column_of
from lacewing.stan.formulas import Formula, Leaf
from lacewing.stan.quick import LARGEST_INTEGER
from lacewing.stan.recorder import Recorder
from lacewing.stan.types import INT, REAL, VOID, Type
from lacewing.stan.values import Frame, Getter, Value, as_scalar, each_member, is_unknown

MOST_PASSES = 50_000_000
_MOST_PRINTED = 20

Mask = float | None  # an unknown that is 1 where this part of the program runs, or None for always


def is_true(value: Expr) -> Expr:
    return ~equal(value, 0)


class Tracer:
    def __init__(self, graph: Graph, unrolled: int) -> None:
        self.recorder = Recorder(graph)
        self.unrolled = unrolled
        self.longest_while = 200_000
        self.block = "data"
        self.mask: Mask = None
        self.exits: list[tuple[str, Mask, Value]] = []  # breaks, continues and returns under way
        self.passes = 0
        self.numbers = 0  # in the arrays that have been worked out from data
        self.uncertain_passes = 0  # of loops that unknowns end
        self.printed: list[str] = []
        self.settle: Callable[[Value], Value] = lambda value: value  # works out an unknown size
        self.with_outcome: Callable[[Formula], Formula] | None = None  # see stan.outcomes
        self._formulas: dict[Any, Formula] = {}

    def getter(self, typed: Leaf | Formula) -> Getter:
        if isinstance(typed, Leaf):
            return typed.get
        getters, quick, draws = [leaf.get for leaf in typed.leaves], typed.quick, typed.draws

        def get(frame: Frame) -> Value:
            values = [each(frame) for each in getters]
            if (sweep := self.recorder.sweep) is not None and Column in map(type, values):
                return self._for_each_pass(typed, values, sweep.width)
            if quick is not None:
                for value in values:
                    if value != value:
                        break
                else:
                    try:
                        return quick(values)
                    except (ArithmeticError, ValueError):
                        pass  # the general way gives an infinity or NaN
            if draws and self.mask is not None:
                self.recorder.conditional.add(typed)
            if draws or any(map(is_unknown, values)):
                return self.recorder.record(typed, values)
            return self._worked_out(typed, values)

        return get

    def _worked_out(self, formula: Formula, values: list[Value]) -> Value:
        result = self.recorder.built(formula, values)
        members = result if formula.type.members else [result]
        if not all(member.body.is_data or not member.size for member in members):
            return self.recorder.record(formula, values)  # only native code can do it
        found = []
        for member, kind in zip(members, formula.type.members or [formula.type], strict=True):
            array = np.array(member.values(), float) if member.size else np.empty(member.shape)
            _verify_integers(formula.span, kind, array)
            self.numbers += array.size
            found.append(array if array.ndim else as_scalar(float(array), kind.base == "int"))
        return found if formula.type.members else found[0]

    def _for_each_pass(self, formula: Formula, values: list[Value], width: int) -> Value:
        arrays = [value.values if isinstance(value, Column) else value for value in values]
        if not (formula.draws or formula.type.members or is_unknown(arrays)):
            try:
                result = self.recorder.built(formula, values, rows := Axis(width))
            except Ragged:
                raise Varies from None
            if result.body.is_data:
                array = np.array(result.body.over([rows, *result.axes]), float)
                _verify_integers(formula.span, formula.type, array)
                return column_of(array, formula.type.base == "int")
        return self.recorder.record(formula, values)

    def singly(self) -> None:
        """What follows cannot be traced for many passes at once."""
        if self.recorder.sweep is not None:
            raise Varies

    def add(self, total: Value, term: Value) -> Value:
        """Of scalars. A chain of these becomes one sum."""
        recorder = self.recorder
        if recorder.sweep is not None and Column in (type(total), type(term)):
            a, b = (across(x, recorder.sweep.width).copy() for x in (total, term))
            is_open = is_unknown(a) or is_unknown(b)
            with np.errstate(all="ignore"):
                return column_of(recorder.additions.add_each(a, b) if is_open else a + b)
        if (total != total and is_unknown(total)) or (term != term and is_unknown(term)):
            return recorder.additions.add(total, term)
        return float(total) + term

    def apply(
        self,
        span: Span,
        result: Type,
        function: Callable[..., Any],
        *values: Value,
        kind: type = Expr,
    ) -> Value:
        """Record a function of values. Calls from one place with one function share their code."""
        self.singly()
        key = span, function, result, *[isinstance(value, np.ndarray) for value in values]
        if (formula := self._formulas.get(key)) is None:
            leaves = [Leaf(span, REAL, list) for _ in values]
            formula = self._formulas[key] = Formula(
                span, result, "this", function, [kind], leaves, is_elementwise=kind is Expr
            )
        return self.recorder.record(formula, list(values), may_part=False)

    def narrowed(self, span: Span, mask: Mask, condition: Value, holds: bool = True) -> float:
        outer = 1 if mask is None else mask
        narrow: float = self.apply(span, INT, _and if holds else _and_not, outer, condition)
        return narrow

    def either(self, span: Span, masks: Sequence[Mask]) -> Mask:
        """Of masks that exclude each other."""
        found = masks[0]
        for mask in masks[1:]:
            found = self.apply(span, INT, _either, found, mask)
        return found

    def chosen(self, span: Span, condition: Value, first: Value, second: Value) -> Value:
        def choose(a: Value, b: Value) -> Value:
            if not isinstance(a, np.ndarray) and a == b:
                return a
            return self.apply(span, REAL, _choose, condition, a, b)

        return each_member(choose, first, second)

    def forbid(self, error: ModelError, mask: Mask) -> None:
        """The part of the program that the mask stands for must not be reached."""
        if mask is None or not isinstance(error.where, Span):
            raise error
        if self.block in ("model", "transformed parameters"):
            self.apply(error.where, VOID, _rejection, mask)
        else:
            self.alarm(mask, error)

    def alarm(self, mask: Mask, error: ModelError) -> None:
        """Raise the error after sampling if the mask was ever 1."""
        if mask is not None:
            element = self.recorder.expression(np.array(mask), ()).args[0]
            self.recorder.graph.alarms.append(Alarm(int(element.payload), error))

    def count_passes(self, span: Span, passes: int = 1, ahead: float = 0) -> None:
        """`ahead` is how many more are sure to follow."""
        width = self.recorder.sweep.width if self.recorder.sweep else 1
        self.passes += passes * width
        if self.passes + ahead * width > MOST_PASSES:
            raise ModelError(
                span,
                f"the program's loops and calls make more than {MOST_PASSES:,} passes.",
                "Check this one's bounds. Vectorised statements have no such limit.",
            )

    def show(self, span: Span, text: str) -> None:
        if len(self.printed) < _MOST_PRINTED:
            self.printed.append(f"print on line {span.line}: {text}")


def _verify_integers(span: Span, kind: Type, array: Value) -> None:
    if kind.base == "int" and (wrong := ~(abs(array) < LARGEST_INTEGER)).any():
        if np.isnan(value := array[wrong][0]):
            raise ModelError(span, f"{span.text} has no value here, as when it divides by zero.")
        raise ModelError(span, f"{span.text} is {value:.3g}, which is too large for an integer.")


def _and(mask: Expr, condition: Expr) -> Expr:
    return real(is_true(mask) & is_true(condition))


def _and_not(mask: Expr, condition: Expr) -> Expr:
    return real(is_true(mask) & ~is_true(condition))


def _either(first: Expr, second: Expr) -> Expr:
    return first + second


def _choose(condition: Expr, first: Expr, second: Expr) -> Expr:
    return where(is_true(condition), first, second)


def _rejection(mask: Expr) -> Expr:
    return guard(~is_true(mask), 0)
