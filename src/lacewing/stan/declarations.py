"""Declared types: their sizes and their constraints."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lacewing.distributions.base import Vector
from lacewing.errors import ModelError, element_name, show_number, show_result
from lacewing.ir.expr import Axis, Expr
from lacewing.ir.functions import guard
from lacewing.ir.limits import MOST_ELEMENTS, verify_dimensions
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor
from lacewing.stan import syntax
from lacewing.stan.constrained import CONSTRAINED
from lacewing.stan.registry import SizeError
from lacewing.stan.types import Type
from lacewing.stan.values import (
    Frame,
    Getter,
    Value,
    describe_shape,
    elements_of,
    shape_of,
)

if TYPE_CHECKING:
    from lacewing.stan.expressions import Expressions

_VECTORS = {"simplex", "ordered", "positive_ordered", "unit_vector", "sum_to_zero_vector"}
_LIMITS = ("lower", "upper", "offset", "multiplier")


class Declared:
    """A variable that is not a tuple, or one that is, with a `Declared` for each member."""

    def __init__(
        self,
        expressions: Expressions,
        node: syntax.Declaration,
        outer: tuple[syntax.Expression, ...] = (),
    ) -> None:
        self.name, self.span, self.tracer = node.name, node.span, expressions.tracer
        self.sized = sized = node.sized
        dimensions, base = (*outer, *sized.dimensions), sized.kind
        self.members: list[Declared] = []
        for k, member in enumerate(sized.members, 1):
            inner = syntax.Declaration(node.span, f"{node.name}.{k}", member)
            self.members.append(Declared(expressions, inner, dimensions))
        if base in CONSTRAINED:
            base = "vector" if base in _VECTORS else "matrix"
        members = tuple(member.type for member in self.members)
        self.type: Type = Type(base, len(sized.dimensions), members)
        self.written, self.outer = (*dimensions, *sized.sizes), len(dimensions)
        verify_dimensions(len(self.written), self.span, self.name)
        self._sizes = [expressions.known_integer(size, "a size") for size in self.written]
        self._limits: dict[str, Getter] = {}
        for name in _LIMITS:
            if (limit := getattr(sized, name)) is None:
                continue
            leaf = expressions.leaf(limit)
            if leaf.type.base in ("tuple", "void"):
                raise ModelError(limit.span, f"the {name} of {self.name} cannot be {leaf.type}.")
            self._limits[name] = leaf.get
        self._is_square = base == "matrix" and len(sized.sizes) == 1

    def plain(self, value: Value = None) -> Iterator[tuple[Declared, Value]]:
        """Itself, or its members however nested, each with its part of a value."""
        if not self.members:
            yield self, value
        for k, member in enumerate(self.members):
            yield from member.plain(None if value is None else value[k])

    def shape(self, frame: Frame) -> tuple[int, ...]:
        shape = tuple([size(frame) for size in self._sizes])
        shape += shape[-1:] * self._is_square
        most = MOST_ELEMENTS if all(shape) else MOST_ELEMENTS**2  # NumPy counts even if it is empty
        if min(shape, default=0) < 0 or math.prod(filter(None, shape)) > most:
            raise ModelError(
                self.span,
                f"{self.name} cannot have {describe_shape(shape)}.",
                f"Sizes run from 0, to {MOST_ELEMENTS:,} elements in all.",
            )
        return shape

    def blank(self, frame: Frame) -> Value:
        if self.members:
            return [member.blank(frame) for member in self.members]
        value = 0 if self.type.base == "int" else math.nan
        return np.full(self.shape(frame), value, float) if self._sizes else value

    def _limit(self, name: str, frame: Frame, shape: tuple[int, ...]) -> Values | None:
        if name not in self._limits:
            return None
        value = self._limits[name](frame)
        if shape_of(value) not in ((), shape, shape[self.outer :]):
            problem = f"the {name} of {self.name} has {describe_shape(shape_of(value))}"
            raise ModelError(self.span, f"{problem}, but {self.name} has {describe_shape(shape)}.")
        return np.broadcast_to(np.array(value, float), shape)

    def family(self, shape: tuple[int, ...]) -> Vector:
        try:
            return CONSTRAINED[self.sized.kind](*shape[self.outer :][: len(self.sized.sizes)])
        except SizeError as error:
            raise ModelError(self.span, str(error)) from None

    def limits(self, frame: Frame, shape: tuple[int, ...]) -> list[Values | None]:
        """The lower and upper bounds, the offset and the multiplier."""
        return [self._limit(name, frame, shape) for name in _LIMITS]

    def verify(self, frame: Frame, value: Value, origin: str = "") -> None:
        """Data that break a constraint are an error; unknowns that do are forbidden."""
        shape, recorder = shape_of(value), self.tracer.recorder
        if 0 in shape:
            return
        values = np.array(value, float)
        for name, holds in (("lower", operator.ge), ("upper", operator.le)):
            if (limit := self._limit(name, frame, shape)) is None:
                continue
            is_open = (elements_of(values) >= 0) | (elements_of(limit) >= 0)
            if (wrong := ~(is_open | holds(values, limit))).any():
                index = tuple(np.argwhere(wrong)[0].tolist())
                raise self._beyond(name, index, values[index], limit[index], origin)
            if is_open.any():
                axes = tuple(map(Axis, shape))
                sides = [recorder.expression(np.array(v), axes) for v in (values, limit)]
                self._require(axes, holds(*sides))
        if self.sized.kind not in CONSTRAINED:
            return
        whole = recorder.tensor(value)
        rows, each = whole.axes[: self.outer], Tensor(whole.axes[self.outer :], whole.body)
        for requirement in self.family(shape).support_requirements(each):
            if not requirement.holds.is_data:
                self._require(rows, requirement.holds)
            elif (wrong := ~requirement.holds.over(rows)).any():
                name = element_name(self.name, np.argwhere(wrong)[0].tolist())
                problem = f"{name}{origin} is declared as {self.sized.kind}, so it must be"
                raise ModelError(self.span, f"{problem} {requirement.description}.")

    def _beyond(
        self, side: str, index: tuple[int, ...], value: float, limit: float, origin: str
    ) -> ModelError:
        shown = show_number(value) if origin else show_result(value)
        problem = f"{element_name(self.name, index)} is {shown}{origin}, but it is declared to be"
        advice = "Check that it is assigned." if math.isnan(value) and not origin else ""
        if self.type.base == "int" and index and origin and (limit == 1 or side == "upper"):
            setting = f"--set '{self.name}=index({self.name})'"
            advice = f"If it is a column of groups, number them from 1 with {setting}."
        bound = f"{'at least' if side == 'lower' else 'at most'} {limit:.10g}"
        return ModelError(self.span, f"{problem} {bound}.", advice)

    def _require(self, plate: tuple[Axis, ...], holds: Expr) -> None:
        recorder = self.tracer.recorder
        if self.tracer.block == "transformed parameters":
            recorder.add_term(plate, guard(holds, 0), self.span)
            return
        problem = f"in some draws, {self.name} breaks the constraint that it is declared with."
        broken = recorder.define(Tensor(plate, ~holds).sum())
        self.tracer.alarm(broken, ModelError(self.span, problem))
