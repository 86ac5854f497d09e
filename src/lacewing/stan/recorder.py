"""Collects the instances of each formula while a program is traced, and makes plates of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from lacewing.distributions.base import Distribution
from lacewing.distributions.graph import Draw, Graph, stream_of
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.errors import ModelError, Span
from lacewing.ir.expr import Axis, Expr, lift
from lacewing.ir.limits import MOST_ELEMENTS, within_limits
from lacewing.ir.ops import Values
from lacewing.ir.plates import Plate, Step, count, in_groups, row_numbers
from lacewing.ir.tensor import Tensor
from lacewing.stan.columns import Column, Sweep, Varies
from lacewing.stan.formulas import Formula
from lacewing.stan.impossible import verify_drawn
from lacewing.stan.instances import Batches, Group, Instances, Tables
from lacewing.stan.ragged import Parts
from lacewing.stan.registry import Rows as Observed
from lacewing.stan.sums import Additions
from lacewing.stan.values import Value, describe_shape, shape_of, unknown, unknowns

_SHORTEST_PADDED = 4
_MOST_SHAPES = 3  # that a formula is built for whole

_NO_STREAM = stream_of(lift(0))  # for formulas that are built only for their values or shapes

_Shapes = list[tuple[int, ...]]


class Recorder(Tables):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.memory)
        self.graph = graph
        self.sweep: Sweep | None = None
        self.conditional: set[Formula] = set()  # draws that were made under a mask
        self.additions = Additions(self.memory)
        self._groups: dict[Any, Group] = {}
        self._batches: list[tuple[Any, list[Value], Values]] = []
        self._batch_shapes: dict[Any, _Shapes] = {}
        self._forms: dict[Formula, set[object]] = {}
        self._parts: dict[Formula, Parts] = {}
        self._nothing = Tensor((), self.memory.allocate(()))
        self.memory.fix(self._nothing.body.payload, np.array(0.0))

    def built(self, formula: Formula, values: Sequence[Value], *rows: Axis) -> Any:
        """For one instance or, along rows, for each entry of the columns."""

        def tensor(value: Value) -> Tensor:
            is_column = isinstance(value, Column)
            return self.tensor(value.values, *rows) if is_column else self.tensor(value)

        pairs = zip(values, formula.sizes, strict=True)
        leaves = [value if is_size else tensor(value) for value, is_size in pairs]
        return formula.build(leaves, _NO_STREAM)

    def define(self, value: Expr) -> float:
        """An unknown for an expression that has no axes."""
        target = self.memory.allocate(())
        self.graph.definitions.append(Step((), value, target))
        return unknown(int(target.payload))

    def add_term(self, plate: Plate, value: Expr, span: Span) -> None:
        self._observe(plate, Tensor((), lift(0.0)), LogLikelihood(value), span)

    def _observe(
        self,
        plate: Plate,
        value: Tensor,
        family: Distribution,
        span: Span,
        outcome: Tensor | None = None,
    ) -> None:
        if count(plate) and count(value.axes):
            self.graph.draws.append(Draw(plate, outcome or self._nothing, family, value, span=span))

    def record(self, formula: Formula, values: list[Value], may_part: bool = True) -> Value:
        """Note an instance, and return the unknowns that stand for its result."""
        if self.sweep is not None and may_part:
            if formula.draws or formula.is_term or Column in map(type, values):
                return self.record_rows(formula, values, self.sweep.width)
            may_part = False
        key: list[Any] = [formula]
        shape: tuple[int, ...] = ()
        spreads = formula.spreads and not formula.draws
        for k, value in enumerate(values):
            if isinstance(value, np.ndarray):
                values[k] = value.copy() if value.flags.writeable else value
                if spreads and shape and value.shape != shape:
                    raise _mismatch(formula, values)
                shape = value.shape
                if not spreads:
                    is_long = len(shape) == 1 and shape[0] >= _SHORTEST_PADDED
                    pads = is_long and formula.type.is_scalar
                    key.append(shape[0].bit_length() if pads else shape)
            elif formula.sizes[k]:
                key.append(value)
        if spreads and 0 in shape:
            return np.empty(shape)
        if may_part and shape and not spreads and (parts := self._in_parts(formula, values)):
            return parts.record(self, values)
        if (group := self._groups.get(found := tuple(key))) is None:
            shapes = None if spreads else self._shapes(formula, values)
            group = self._groups[found] = Group(formula, shapes)
        group.instances.append(values)
        if not (shape or group.shapes):  # one number from numbers
            group.starts.append(start := self.memory.reserve(not formula.is_term))
            return unknown(start)
        shapes = [shape] if group.shapes is None else group.shapes
        group.starts.append(start := self._reserve(formula, shapes))
        results = []
        for shape in shapes:
            elements = np.arange(start, start := start + math.prod(shape))
            results.append(unknowns(elements.reshape(shape)) if shape else unknown(start - 1))
        return results if formula.type.members else results[0]

    def _in_parts(self, formula: Formula, values: list[Value]) -> Parts | None:
        """Once it has met too many shapes."""
        if formula not in self._parts:
            (forms := self._forms.setdefault(formula, set())).add(tuple(map(shape_of, values)))
            if len(forms) > _MOST_SHAPES:
                self._parts[formula] = Parts(formula)
        return self._parts.get(formula)

    def record_rows(self, formula: Formula, values: list[Value], width: int) -> Value:
        """The same for many instances, whose leaves and result are columns."""
        if self.sweep and (formula.type.members or any(0 in shape_of(v) for v in values)):
            raise Varies
        kept = [_kept(value) for value in values]
        pairs = zip(kept, formula.sizes, strict=True)
        key = formula, *[value if is_size else shape_of(value) for value, is_size in pairs]
        if key not in self._batch_shapes:
            first = [value.values[0] if isinstance(value, Column) else value for value in kept]
            if formula.spreads and len(set(map(shape_of, first)) - {()}) > 1:
                raise _mismatch(formula, first)
            self._batch_shapes[key] = self._shapes(formula, first)
        shapes = self._batch_shapes[key]
        size = math.prod(shapes[0])
        start = self._reserve(formula, [(width, max(size, 1))])
        self._batches.append((key, kept, start + max(size, 1) * np.arange(width)))
        return Column(unknowns(start + np.arange(width * size)).reshape(width, *shapes[0]))

    def mark(self) -> tuple[int, int]:
        return len(self._batches), len(self.additions.batches)

    def rewind(self, mark: tuple[int, int]) -> None:
        """Forget the columns recorded since. Anything else in a sweep has no effect if unused."""
        del self._batches[mark[0] :], self.additions.batches[mark[1] :]

    def _reserve(self, formula: Formula, shapes: _Shapes) -> int:
        start = self.memory.reserve(0 if formula.is_term else max(1, sum(map(math.prod, shapes))))
        if self.memory.size > MOST_ELEMENTS:
            raise ModelError(formula.span, f"the program computes over {MOST_ELEMENTS:,} numbers.")
        return start

    def _shapes(self, formula: Formula, values: list[Value]) -> _Shapes:
        if formula.type.is_scalar or formula.is_term:
            return [()]
        reads = len(self.read)
        result = self.built(formula, values)
        del self.read[reads:]
        return [member.shape for member in (result if formula.type.members else [result])]

    def finish(self) -> None:
        """Add everything recorded so far to the graph."""
        batched: dict[Any, Group] = {}
        for key, values, starts in self._batches:
            group = batched.setdefault(key, Batches(key[0], self._batch_shapes[key]))
            group.instances.append(values)
            group.starts.append(starts)
        for group in [*self._groups.values(), *batched.values()]:
            with within_limits(group.formula.span):
                list(in_groups(group.stacked(self), partial(self._add, group.formula)))
        self.graph.definitions += self.additions.steps(self.read, self.expression)

    def _add(self, formula: Formula, instances: Instances) -> None:
        result = formula.build(instances.leaves, stream_of(instances.starts))
        rows, span = instances.plate, formula.span
        if isinstance(result, Observed):
            plate = (*rows, *result.axes)
            self._observe(plate, result.value, result.distribution, span, result.outcome)
            return
        if formula.is_term:
            terms = result.on_new_axes()
            self.add_term((*rows, *terms.axes), terms.body, span)
            return
        if formula.name.endswith("_rng") and formula not in self.conditional:
            verify_drawn(span, formula.name, result.body)
        members = result if formula.type.members else [result]
        offset = instances.starts
        for member in [member.on_new_axes() for member in members]:
            if member.size:
                plate, target = (*rows, *member.axes), offset + row_numbers(member.axes)
                self.graph.definitions.append(Step(plate, member.body, target, span=span))
            offset = offset + member.size


def _kept(value: Value) -> Value:
    """Safe from later assignments."""
    if isinstance(value, Column):
        return Column(_kept(value.values))
    return value.copy() if isinstance(value, np.ndarray) and value.flags.writeable else value


def _mismatch(formula: Formula, values: list[Value]) -> ModelError:
    names = {shape_of(v): leaf.span for v, leaf in zip(values, formula.leaves, strict=True)}
    sizes = [
        f"{'one' if span == formula.span else span.text} has {describe_shape(shape)}"
        for shape, span in names.items()
        if shape
    ]
    return ModelError(formula.span, f"the sizes here must match, but {' and '.join(sizes[:2])}.")
