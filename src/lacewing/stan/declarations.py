"""Declared types: their sizes, their constraints, and the parameters that they describe."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lacewing.distributions.base import Distribution, Support, Vector
from lacewing.distributions.bounded import Truncated
from lacewing.distributions.graph import Draw, Variable
from lacewing.distributions.location_scale import Flat
from lacewing.errors import ModelError, element_name, show_number
from lacewing.ir.expr import Axis, Expr, real, table
from lacewing.ir.functions import guard, log
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor
from lacewing.stan import syntax
from lacewing.stan.constrained import CONSTRAINED
from lacewing.stan.recorder import MOST_ELEMENTS
from lacewing.stan.registry import SizeError
from lacewing.stan.types import INT, Type
from lacewing.stan.values import (
    Frame,
    Getter,
    Value,
    describe_shape,
    is_unknown,
    shape_of,
    unknowns,
)

if TYPE_CHECKING:
    from lacewing.stan.expressions import Expressions

_VECTORS = {"simplex", "ordered", "positive_ordered", "unit_vector", "sum_to_zero_vector"}
_LIMITS = ("lower", "upper", "offset", "multiplier")


@dataclass(frozen=True)
class _Rescaling(Support):
    offset: Expr | float = 0.0
    multiplier: Expr | float = 1.0

    def constrain(self, free: Expr) -> tuple[Expr, Expr]:
        return self.offset + self.multiplier * free, log(self.multiplier)

    def unconstrain(self, x: Expr) -> Expr:
        return (x - self.offset) / self.multiplier


@dataclass(frozen=True, eq=False)
class _Rescaled(Flat):
    offset: Expr
    multiplier: Expr

    @property
    def support(self) -> Support:
        return _Rescaling(None, None, self.offset, self.multiplier)


class Declared:
    """A variable that is not a tuple, or one that is, with a `Declared` for each member."""

    def __init__(
        self,
        expressions: Expressions,
        node: syntax.Declaration,
        outer: tuple[syntax.Expression, ...] = (),
    ) -> None:
        self.name, self.span, self.tracer, sized = (
            node.name,
            node.span,
            expressions.tracer,
            node.sized,
        )
        self.sized, dimensions = sized, (*outer, *sized.dimensions)
        self.members = [
            Declared(
                expressions, syntax.Declaration(node.span, f"{node.name}.{k}", member), dimensions
            )
            for k, member in enumerate(sized.members, 1)
        ]
        base = (
            sized.kind
            if sized.kind not in CONSTRAINED
            else "vector"
            if sized.kind in _VECTORS
            else "matrix"
        )
        self.type = Type(base, len(sized.dimensions), tuple(member.type for member in self.members))
        self.written, self.outer = (*dimensions, *sized.sizes), len(dimensions)
        for size in self.written:
            expressions.expecting(size, INT, "a size")
        self._sizes = [expressions.known(expressions.typed(size)).get for size in self.written]
        self._limits: dict[str, Getter] = {
            name: expressions.leaf(limit).get for name in _LIMITS if (limit := getattr(sized, name))
        }
        self._is_square = base == "matrix" and len(sized.sizes) == 1

    def plain(self, value: Value = None) -> Iterator[tuple[Declared, Value]]:
        """Itself, or its members however nested, each with its part of a value."""
        if not self.members:
            yield self, value
        for k, member in enumerate(self.members):
            yield from member.plain(None if value is None else value[k])

    def shape(self, frame: Frame) -> tuple[int, ...]:
        shape = tuple([size(frame) for size in self._sizes])
        if min(shape, default=0) < 0 or math.prod(shape) > MOST_ELEMENTS:
            raise ModelError(
                self.span,
                f"{self.name} cannot have {describe_shape(shape)}.",
                f"Sizes run from 0, to {MOST_ELEMENTS:,} elements in all.",
            )
        return shape + shape[-1:] if self._is_square else shape

    def blank(self, frame: Frame) -> Value:
        if self.members:
            return [member.blank(frame) for member in self.members]
        value = 0 if self.type.base == "int" else math.nan
        return np.full(self.shape(frame), value, float) if self._sizes else value

    def _limit(self, name: str, frame: Frame, shape: tuple[int, ...]) -> Values | None:
        if name not in self._limits:
            return None
        value = self._limits[name](frame)
        if shape_of(value) not in ((), shape):
            problem = f"the {name} of {self.name} has {describe_shape(shape_of(value))}"
            raise ModelError(self.span, f"{problem}, but {self.name} has {describe_shape(shape)}.")
        return np.broadcast_to(np.array(value, float), shape)

    def _family(self, shape: tuple[int, ...]) -> Vector:
        try:
            return CONSTRAINED[self.sized.kind](*shape[self.outer :][: len(self.sized.sizes)])
        except SizeError as error:
            raise ModelError(self.span, str(error)) from None

    def parameter(self, frame: Frame) -> Value:
        """Adds it to the graph with a flat prior, whose rows are in Stan's order."""
        if self.members:
            return [member.parameter(frame) for member in self.members]
        if self.type.base == "int":
            raise ModelError(
                self.span, f"{self.name} is an integer, and a Stan parameter cannot be."
            )
        recorder, shape = self.tracer.recorder, self.shape(frame)
        variable = Variable(self.name, shape, recorder.memory.reserve(math.prod(shape)))
        if variable.size:
            recorder.graph.variables[self.name] = variable
            axes = tuple(map(Axis, shape))
            plate, own = axes[: self.outer], axes[self.outer :]
            family: Distribution = Flat()
            limits = [self._limit(name, frame, shape) for name in _LIMITS]
            lower, upper, offset, multiplier = (
                None if v is None else recorder.expression(v, axes) for v in limits
            )
            if self.sized.kind in CONSTRAINED:
                family = self._family(shape)
            else:
                plate, own = (*plate, *own[::-1]), ()
                if lower is not None or upper is not None:
                    family = Truncated(Flat(), lower, upper)
                elif offset is not None or multiplier is not None:
                    family = _Rescaled(
                        real(0) if offset is None else offset,
                        real(1) if multiplier is None else multiplier,
                    )
            target = Tensor(own, table(variable.elements, axes))
            recorder.graph.draws.append(Draw(plate, target, family, span=self.span))
        values = unknowns(variable.elements)
        return values if shape else float(values)

    def verify(self, frame: Frame, value: Value, origin: str = "") -> None:
        """Data that break a constraint are an error; unknowns that do are forbidden."""
        shape = shape_of(value)
        for name, holds, words in (
            ("lower", Expr.__ge__, "at least"),
            ("upper", Expr.__le__, "at most"),
        ):
            if (limit := self._limit(name, frame, shape)) is None or not limit.size:
                continue
            if is_unknown(value) or is_unknown(limit):
                axes = tuple(map(Axis, shape))
                sides = [
                    self.tracer.recorder.expression(np.array(v, float), axes)
                    for v in (value, limit)
                ]
                self._require(axes, holds(*sides))
            elif (wrong := ~(value >= limit if name == "lower" else value <= limit)).any():
                index = tuple(np.argwhere(wrong)[0].tolist())
                raise ModelError(
                    self.span,
                    f"{element_name(self.name, index)} is {show_number(np.asarray(value)[index])}{origin}, "
                    f"but it is declared to be {words} {limit[index]:.10g}.",
                    f"If it is a column of groups, number them from 1 with --set '{self.name}=index({self.name})'."
                    if self.type.base == "int" and shape and origin
                    else "",
                )
        if self.sized.kind in CONSTRAINED and np.size(value):
            whole = self.tracer.recorder.tensor(value)
            rows, family = whole.axes[: self.outer], self._family(shape)
            for requirement in family.support_requirements(
                Tensor(whole.axes[self.outer :], whole.body)
            ):
                if not requirement.holds.is_data:
                    self._require(rows, requirement.holds)
                elif (wrong := ~requirement.holds.over(rows)).any():
                    name = element_name(self.name, np.argwhere(wrong)[0].tolist())
                    raise ModelError(
                        self.span,
                        f"{name}{origin} is declared as {self.sized.kind}, so it must be {requirement.description}.",
                    )

    def _require(self, plate: tuple[Axis, ...], holds: Expr) -> None:
        recorder = self.tracer.recorder
        if self.tracer.block == "transformed parameters":
            recorder.add_term(plate, guard(holds, 0), self.span)
            return
        broken = Tensor(plate, ~holds).sum()
        error = ModelError(
            self.span, f"in some draws, {self.name} breaks the constraint that it is declared with."
        )
        self.tracer.alarm(recorder.define(broken), error)
