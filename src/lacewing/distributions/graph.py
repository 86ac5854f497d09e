"""A model as a front end hands it over: variables, definitions and `~` statements on plates."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lacewing.distributions.base import Distribution, Scalar, Vector
from lacewing.errors import ModelError, Span, element_name
from lacewing.ir.expr import Array, Expr, Storage, real
from lacewing.ir.functions import guard, where
from lacewing.ir.knots import CycleError
from lacewing.ir.ops import Type, Values
from lacewing.ir.plates import NODES, Memory, Rows, Step
from lacewing.ir.random import Random, mix
from lacewing.ir.tensor import Tensor

# Whoever runs a kernel that draws sets this, from the seed, the chain and the draw's number.
STREAM = Array("stream", Storage.WORK, Type.INT, np.zeros(1, np.int64))


@dataclass(frozen=True, eq=False)
class Variable:
    """A name for consecutive elements, numbered row by row."""

    name: str
    shape: tuple[int, ...]
    start: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def elements(self) -> Values:
        return np.arange(self.start, self.start + self.size).reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Draw(Rows):
    """`target ~ distribution` in each row: a likelihood if the value is `given`, else a prior."""

    target: Tensor
    distribution: Distribution
    given: Tensor | None = None
    in_deviance: bool = False

    @property
    def writes(self) -> Expr | None:
        return self.target.body if self.given is None else None

    def expressions(self) -> list[Expr]:
        return self.distribution.expressions() + ([self.given.body] if self.given else [])

    def map(self, function: Callable[[Expr], Expr]) -> Self:
        return dataclasses.replace(
            self,
            target=self.target.map(function),
            distribution=self.distribution.map(function),
            given=self.given and self.given.map(function),
        )

    def value(self) -> Tensor:
        return self.given or self.target.map(lambda elements: NODES[elements])

    def log_density(self, value: Tensor, inside: bool = False) -> Expr:
        """In each row. `inside` says that the value is known to be in the support."""
        family = self.distribution
        assert isinstance(family, Scalar | Vector)
        x = value if isinstance(family, Vector) else value.body
        if inside:
            return guard(family.valid(), family.log_density(x))  # type: ignore[arg-type]
        return family.checked_log_density(x)  # type: ignore[arg-type]

    def defined_as(self, value: Tensor) -> Step:
        """The step that gives the target a value of the same shape."""
        axes = self.target.axes
        body = real(value[tuple(axis.index for axis in axes)])
        return Step((*self.plate, *axes), body, self.target.body, span=self.span)

    def simulated(self) -> Step:
        """The step that draws the target from its distribution, or gives NaN if that is invalid."""
        family = self.distribution
        assert isinstance(family, Scalar | Vector)
        drawn = family.draw(stream_of(self.target[(0,) * len(self.target.axes)]))
        value = drawn if isinstance(drawn, Tensor) else Tensor((), drawn)
        return self.defined_as(value.map(lambda x: where(family.valid(), x, np.nan)))


def stream_of(elements: Expr) -> Random:
    """Each element's own random stream, which is the same whatever else is drawn."""
    return Random(mix(STREAM[0])).at(elements)


class UnrollMore(ModelError):
    """A loop or recursion that an unknown ends came near the number of passes that were traced."""

    def __init__(self, span: Span) -> None:
        super().__init__(
            span,
            "the unknowns decide how many passes this makes, and in some draws it makes too many.",
            "Check that it ends. If it does, give it a bound that the data decide.",
        )


@dataclass(frozen=True)
class Alarm:
    """An error to raise if an element is not zero in some draw."""

    element: int
    error: ModelError


@dataclass(eq=False)
class Graph:
    memory: Memory
    variables: dict[str, Variable]
    definitions: list[Step] = field(default_factory=list)
    draws: list[Draw] = field(default_factory=list)
    cuts: list[Step] = field(default_factory=list)  # definitions that likelihood does not cross
    alarms: list[Alarm] = field(default_factory=list)
    # As in Stan: each unknown has a flat prior, is never simulated, and is moved by gradients.
    declares_unknowns: bool = False
    listing: Values | None = None  # the unknowns in a point's order, if not that of their priors
    # For a statement and one of its elements, the data that it reads, in words.
    data_behind: Callable[[Span | None, int], str] = lambda span, element: ""

    def raise_alarms(self, values: Values) -> None:
        """The last dimension of `values` runs along the alarms."""
        for number, alarm in enumerate(self.alarms):
            if (values[..., number] > 0).any():
                raise alarm.error

    def variable_of(self, element: int) -> Variable | None:
        inside = (v for v in self.variables.values() if 0 <= element - v.start < v.size)
        return next(inside, None)

    def name_of(self, element: int) -> str:
        if (variable := self.variable_of(element)) is None:
            return "an unnamed value"
        index = np.unravel_index(element - variable.start, variable.shape)
        return element_name(variable.name, map(int, index))

    def cycle_error(self, cycle: CycleError) -> ModelError:
        named = [(step.span, e) for step, e in cycle.members if step.span and self.variable_of(e)]
        places = [f"{self.name_of(element)} (line {span.line})" for span, element in named]
        shown = places if len(places) <= 6 else [*places[:5], "others"]
        chain = ", which depends on ".join([*shown[1:], self.name_of(named[0][1])])
        return ModelError(
            named[0][0],
            f"{shown[0]} depends on {chain}.",
            "Nothing may depend on itself. Give one of these a prior, or a value in the data, "
            "in place of its definition.",
        )
