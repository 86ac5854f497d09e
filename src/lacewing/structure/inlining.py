"""Puts definitions in place of the loads that read them, so that rewrites and loops see through."""

from collections.abc import Sequence

import numpy as np

from lacewing.ir.expr import Axis, Expr, table
from lacewing.ir.forms import gather, substitute, transform, walk
from lacewing.ir.hoist import WORTH_SAVING, cost_of, unrolled
from lacewing.ir.ops import Op, Values
from lacewing.ir.plates import (
    NODES,
    Memory,
    Plate,
    Step,
    count,
    flat_rows,
    in_groups,
    is_node,
    lookup,
    reads,
    row_numbers,
)
from lacewing.ir.schedule import Dependencies, only_needed
from lacewing.ir.tensor import Ragged

_LARGEST_INLINED = 400  # nodes
_MOST_LINKS_SPLIT, _MOST_DISCRETE_SPLIT = 3, 32
_LONGEST_DISCRETE_SUM = 12
_NONE = np.empty(0, np.int64)
_LINKS = (Op.LOGISTIC, Op.CALL)


def inline(
    steps: Sequence[Step], memory: Memory, discrete: Values = _NONE, stored: Values = _NONE
) -> list[Step]:
    """The same terms and outputs, and the definitions that they still need.

    Whatever depends on the `discrete` elements is inlined wherever it can be, at any cost, since
    summing them out needs to see each one in the terms themselves. `stored` elements never are.
    """
    steps = only_needed(steps, memory.size)
    on_discrete = np.zeros(memory.size, bool)
    if len(discrete):
        on_discrete[discrete] = True
        Dependencies(steps, memory.size).downstream(on_discrete)
    shared = _SharedForms(memory, on_discrete)
    dependencies = Dependencies([*map(shared.split, steps), *shared.steps], memory.size)
    on_discrete = np.pad(on_discrete, (0, memory.size - len(on_discrete)))
    inliner = _Inliner(memory, on_discrete)
    result: list[Step] = []
    for group, knot in dependencies.groups:
        pieces = [piece for step in group for piece in in_groups(step, inliner.expand)]
        result += pieces
        for piece in pieces if knot is None and group[0] not in shared.steps else ():
            inliner.offer(piece)
        inliner.owner[stored] = -1
    return only_needed(result, memory.size)


def _needs_grid(step: Step) -> bool:
    """Whether some of its rows share the terms of a sum, as in a batch of matrix products.

    Along one flat axis, each row would work those out again.
    """
    plate = {axis for axis in step.plate if axis.size > 1}
    return step.value.op not in _LINKS and any(
        not plate.issuperset(read.axes) and 0 < len(plate.intersection(read.axes)) < len(plate)
        for read in [expr for expr in walk([step.value]) if expr.op is Op.LOAD]
    )


class _SharedForms:
    """Stores long sums and routines that many rows share. Inlined, each row would repeat them."""

    def __init__(self, memory: Memory, on_discrete: Values) -> None:
        self.memory, self.discrete = memory, np.flatnonzero(on_discrete)
        self.steps: list[Step] = []
        self._loads: dict[Expr, Expr] = {}

    def split(self, step: Step) -> Step:
        def stored(expr: Expr) -> Expr | None:
            is_long = expr.op is Op.REDUCE and expr.payload.axes[0].size > _LONGEST_DISCRETE_SUM
            if not (expr.op is Op.ELEMENT or (is_long and count(expr.axes) < count(step.plate))):
                return None
            if any(np.isin(read.payload, self.discrete).any() for read in reads([expr])):
                return None
            if expr not in self._loads:
                target = self.memory.allocate(expr.axes)
                self.steps.append(Step(expr.axes, expr, target, span=step.span))
                self._loads[expr] = NODES[target]
            return self._loads[expr]

        return step.with_value(transform(step.value, stored))


class _Inliner:
    def __init__(self, memory: Memory, on_discrete: Values) -> None:
        self.memory, self.on_discrete = memory, on_discrete
        self.offered: list[Step] = []
        self.owner = np.full(memory.size, -1, np.int32)
        self.row = np.zeros(memory.size, np.int32)
        self._flat: dict[Step, tuple[Axis, Expr]] = {}

    def offer(self, step: Step) -> None:
        if step.value.op is Op.ELEMENT and step.value.args[0].axes:
            return  # each reader would run the routine again, for each of its own rows
        if step.writes is not None and len(walk([step.value])) <= _LARGEST_INLINED:
            elements = step.writes.over(step.plate)
            self.owner[elements] = len(self.offered)
            self.row[elements] = row_numbers(step.plate).over(step.plate)
            self.offered.append(step)

    def expand(self, step: Step) -> Step:
        value = transform(step.value, self._unroll_over_discrete)
        done = transform(value, lambda e: self._load(e.args[0], step.plate) if is_node(e) else None)
        return step.with_value(done)

    def _unroll_over_discrete(self, expr: Expr) -> Expr | None:
        if expr.op is not Op.REDUCE or (axis := expr.payload.axes[0]).size > _LONGEST_DISCRETE_SUM:
            return None
        along = [elements for elements in reads([expr]) if axis in elements.axes]
        return unrolled(expr) if any(self.on_discrete[e.payload].any() for e in along) else None

    def _load(self, elements: Expr, plate: Plate) -> Expr | None:
        owners = lookup(self.owner, elements)
        if owners.axes:
            if all(axis in plate for axis in owners.axes) and self._worth_splitting(
                elements, owners
            ):
                raise Ragged([owners])
            return None
        if owners.payload < 0:
            return self.memory.load(elements)
        source, rows = self.offered[int(owners.payload)], lookup(self.row, elements)
        repeats = 2 * count(rows.axes) > 3 * count(source.plate)
        is_shared = repeats and cost_of(source.value) >= WORTH_SAVING
        if is_shared and not self.on_discrete[elements.payload].any():
            return None if _needs_grid(source) else gather(*self._flattened(source), rows)
        if len(source.plate) < 2:
            return substitute(source.value, dict.fromkeys(source.plate, rows))
        at = np.unravel_index(rows.payload, [axis.size for axis in source.plate])
        positions = {axis: table(k, rows.axes) for axis, k in zip(source.plate, at, strict=True)}
        return substitute(source.value, positions)

    def _worth_splitting(self, elements: Expr, owners: Expr) -> bool:
        kinds = np.unique(owners.payload)
        if self.on_discrete[elements.payload[self.owner[elements.payload] >= 0]].any():
            return len(kinds) <= _MOST_DISCRETE_SPLIT
        links = [kind >= 0 and self.offered[kind].value.op in _LINKS for kind in kinds]
        return len(kinds) <= _MOST_LINKS_SPLIT and all(links)

    def _flattened(self, source: Step) -> tuple[Axis, Expr]:
        if source not in self._flat:
            plate, positions = flat_rows(source.plate, np.arange(count(source.plate)))
            self._flat[source] = plate[0], substitute(source.value, positions)
        return self._flat[source]
