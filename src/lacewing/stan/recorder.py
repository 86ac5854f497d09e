"""Collects the instances of each formula while a program is traced, and makes plates of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np

from lacewing.distributions.base import Distribution
from lacewing.distributions.graph import Draw, Graph, stream_of
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.errors import ModelError, Span
from lacewing.ir.expr import Axis, Expr, lift, table
from lacewing.ir.knots import expand_ranges
from lacewing.ir.ops import Values
from lacewing.ir.plates import NODES, Plate, Rows, Step, count, in_groups, row_numbers
from lacewing.ir.tensor import Tensor
from lacewing.stan.formulas import Formula
from lacewing.stan.registry import Rows as Observed
from lacewing.stan.sums import running_sums
from lacewing.stan.values import Value, describe_shape, elements_of, shape_of, unknown, unknowns

MOST_ELEMENTS = 200_000_000
_SHORTEST_PADDED = 4


@dataclass
class _Group:
    """Instances of one formula whose leaves have like shapes."""

    formula: Formula
    shapes: list[tuple[int, ...]] | None  # of the members of the result; None if it follows leaves
    instances: list[list[Value]] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # the first element of each result


@dataclass(frozen=True, eq=False)
class _Instances(Rows):
    leaves: Sequence[Tensor | int]
    starts: Expr

    def map(self, function: Callable[[Expr], Expr]) -> Self:
        def moved(leaf: Tensor) -> Tensor:
            length = None if leaf.length is None else function(leaf.length)
            if length is None or length.axes:
                return Tensor(leaf.axes, function(leaf.body), length)
            whole = Tensor(leaf.axes, function(leaf.body))
            return Tensor.build((int(length.payload),), lambda k: whole[k])

        leaves = [leaf if isinstance(leaf, int) else moved(leaf) for leaf in self.leaves]
        return type(self)(self.plate, leaves, function(self.starts))


class Recorder:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.memory = graph, graph.memory
        self._groups: dict[Any, _Group] = {}
        self._additions: list[tuple[Value, Value, int]] = []
        self._read: list[Values] = []
        self._nothing = Tensor((), self.memory.allocate(()))
        self.memory.fix(self._nothing.body.payload, np.array(0.0))

    def expression(self, values: Values, axes: Sequence[Axis]) -> Expr:
        """Numbers and unknowns along axes."""
        if not values.size:
            return lift(0.0)
        elements = elements_of(values)
        if (is_number := elements < 0).all():
            return table(values, axes)
        self._read.append(elements[~is_number])
        if is_number.any():
            numbers, which = np.unique(values[is_number], return_inverse=True)
            fresh = self.memory.reserve(len(numbers)) + np.arange(len(numbers))
            self.memory.fix(fresh, numbers)
            elements[is_number] = fresh[which]
        return NODES[table(elements, axes)]

    def tensor(self, value: Value) -> Tensor:
        axes = tuple(map(Axis, shape_of(value)))
        return Tensor(axes, self.expression(np.array(value, float), axes))

    def built(self, formula: Formula, values: Sequence[Value]) -> Any:
        """For one instance."""
        pairs = zip(values, formula.sizes, strict=True)
        leaves = [value if is_size else self.tensor(value) for value, is_size in pairs]
        return formula.build(leaves, stream_of(lift(0)))

    def add(self, total: Value, term: Value) -> float:
        """A sum of two scalars. A chain of these becomes one sum."""
        self._additions.append((total, term, element := self.memory.reserve(1)))
        return unknown(element)

    def define(self, value: Expr) -> float:
        """An unknown for an expression that has no axes."""
        target = self.memory.allocate(())
        self.graph.definitions.append(Step((), value, target))
        return unknown(int(target.payload))

    def add_term(self, plate: Plate, value: Expr, span: Span) -> None:
        self._observe(plate, Tensor((), lift(0.0)), LogLikelihood(value), span)

    def _observe(self, plate: Plate, value: Tensor, family: Distribution, span: Span) -> None:
        if count(plate) and count(value.axes):
            self.graph.draws.append(Draw(plate, self._nothing, family, value, span=span))

    def record(self, formula: Formula, values: list[Value]) -> Value:
        """Note an instance, and return the unknowns that stand for its result."""
        key: list[Any] = [formula]
        shape: tuple[int, ...] = ()
        spreads = formula.spreads and not formula.draws
        for k, value in enumerate(values):
            if isinstance(value, np.ndarray):
                values[k] = value.copy() if value.flags.writeable else value
                if spreads and shape and value.shape != shape:
                    sizes = f"{describe_shape(shape)} and {describe_shape(value.shape)}"
                    raise ModelError(
                        formula.span, f"the containers here must match, but have {sizes}."
                    )
                shape = value.shape
                if not spreads:
                    pads = (
                        len(shape) == 1 and shape[0] >= _SHORTEST_PADDED and formula.type.is_scalar
                    )
                    key.append(shape[0].bit_length() if pads else shape)
            elif formula.sizes[k]:
                key.append(value)
        if spreads and 0 in shape:
            return np.empty(shape)
        if (group := self._groups.get(found := tuple(key))) is None:
            group = self._groups[found] = _Group(
                formula, None if spreads else self._shapes(formula, values)
            )
        shapes = [shape] if group.shapes is None else group.shapes
        start = self.memory.reserve(
            max(1, sum(map(math.prod, shapes))) if formula.type.base != "void" else 0
        )
        if self.memory.size > MOST_ELEMENTS:
            raise ModelError(formula.span, f"the program computes over {MOST_ELEMENTS:,} numbers.")
        group.instances.append(values)
        group.starts.append(start)
        results = []
        for shape in shapes:
            size = math.prod(shape)
            results.append(
                unknowns(np.arange(start, start + size).reshape(shape)) if shape else unknown(start)
            )
            start += size
        return results if formula.type.members else results[0]

    def _shapes(self, formula: Formula, values: list[Value]) -> list[tuple[int, ...]]:
        if formula.type.is_scalar or formula.type.base == "void":
            return [()]
        reads = len(self._read)
        result = self.built(formula, values)
        del self._read[reads:]
        return [member.shape for member in (result if formula.type.members else [result])]

    def finish(self) -> None:
        """Add everything recorded so far to the graph."""
        groups, self._groups = self._groups, {}
        for group in groups.values():
            for _ in in_groups(self._instances(group), partial(self._add, group.formula)):
                pass
        additions, self._additions = self._additions, []
        if additions:
            self.graph.definitions += running_sums(additions, self._read, self)

    def _instances(self, group: _Group) -> _Instances:
        columns = list(zip(*group.instances, strict=True))
        starts, shapes = np.array(group.starts), [shape_of(column[0]) for column in columns]
        if group.shapes is None and any(shapes):
            widest = max(range(len(columns)), key=lambda k: len(shapes[k]))
            if len({value.shape for value in columns[widest]}) > 1:
                return self._spread_out(
                    columns, starts, np.array([v.size for v in columns[widest]])
                )
        rows = Axis(len(starts))
        leaves = [
            column[0] if is_size else self._stacked(column, rows)
            for column, is_size in zip(columns, group.formula.sizes, strict=True)
        ]
        return _Instances((rows,), leaves, table(starts, [rows]))

    def _spread_out(
        self, columns: list[tuple[Value, ...]], starts: Values, sizes: Values
    ) -> _Instances:
        """Instances of different sizes, as one row for each element."""
        rows = Axis(int(sizes.sum()))
        flat = [
            np.concatenate([v.ravel() for v in column])
            if shape_of(column[0])
            else np.repeat(np.array(column, float), sizes)
            for column in columns
        ]
        leaves = [Tensor((), self.expression(values, [rows])) for values in flat]
        return _Instances((rows,), leaves, table(expand_ranges(starts, starts + sizes), [rows]))

    def _stacked(self, column: tuple[Value, ...], rows: Axis) -> Tensor:
        if all(value is column[0] for value in column):
            return self.tensor(column[0])
        shape = shape_of(column[0])
        if len(shape) == 1 and len(np.unique(lengths := np.array([len(v) for v in column]))) > 1:
            axis = Axis(int(lengths.max()))
            inside = np.minimum(np.arange(axis.size), lengths[:, None] - 1)
            padded = np.concatenate(column)[(np.cumsum(lengths) - lengths)[:, None] + inside]
            return Tensor((axis,), self.expression(padded, [rows, axis]), table(lengths, [rows]))
        axes = tuple(map(Axis, shape))
        return Tensor(axes, self.expression(np.array(column, float), [rows, *axes]))

    def _add(self, formula: Formula, instances: _Instances) -> None:
        result = formula.build(instances.leaves, stream_of(instances.starts))
        if isinstance(result, Observed):
            self._observe(
                (*instances.plate, *result.axes), result.value, result.distribution, formula.span
            )
            return
        if formula.type.base == "void":
            self.add_term(
                (*instances.plate, *result.axes[: len(result.shape)]), result.body, formula.span
            )
            return
        members = result if formula.type.members else [result]
        offset = instances.starts
        for member, size in [(member, member.size) for member in members]:
            if size:
                plate, target = (*instances.plate, *member.axes), offset + row_numbers(member.axes)
                self.graph.definitions.append(Step(plate, member.body, target, span=formula.span))
            offset = offset + size
