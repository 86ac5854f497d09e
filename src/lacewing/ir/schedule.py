"""Which rows depend on which: the order to run steps in, and what is upstream or downstream."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from lacewing.ir.expr import Expr, axes_of, lift, table
from lacewing.ir.ops import Values
from lacewing.ir.plates import (
    Rows,
    Step,
    any_within,
    count,
    flat_rows,
    lookup,
    reads,
    row_numbers,
    where_true,
)

_Key = TypeVar("_Key", bound=Hashable)
_Rows = TypeVar("_Rows", bound=Rows)


def strongly_connected(needs: Mapping[_Key, Iterable[_Key]]) -> list[list[_Key]]:
    """Groups that need each other, each after all that it needs (Tarjan 1972, with a stack)."""
    number: dict[_Key, int] = {}
    lowest: dict[_Key, int] = {}
    waiting: list[_Key] = []
    groups: list[list[_Key]] = []
    for root in needs:
        path = [] if root in number else [(root, iter(needs[root]), len(waiting))]
        while path:
            key, others, depth = path[-1]
            if key not in number:
                number[key] = lowest[key] = len(number)
                waiting.append(key)
            for other in others:
                if other not in number:
                    path.append((other, iter(needs[other]), len(waiting)))
                    break
                lowest[key] = min(lowest[key], lowest[other])
            else:
                path.pop()
                if lowest[key] == number[key]:
                    groups.append(waiting[depth:])
                    lowest.update(dict.fromkeys(waiting[depth:], len(needs)))
                    del waiting[depth:]
                elif path:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[key])
    return groups


class CycleError(Exception):
    """Elements that are each defined from the next, with the step that defines each."""

    def __init__(self, members: list[tuple[Rows, int]]) -> None:
        self.members = members


def expand_ranges(starts: Values, stops: Values) -> Values:
    lengths = stops - starts
    ends = np.cumsum(lengths)
    return np.asarray(np.arange(lengths.sum()) + np.repeat(stops - ends, lengths))


class Knot(Generic[_Rows]):
    """Steps that depend on each other, seen row by row. Rows are numbered step after step."""

    def __init__(self, steps: Sequence[_Rows]) -> None:
        self.steps = steps
        self.starts = np.cumsum([0, *[count(step.plate) for step in steps]])
        self.size = int(self.starts[-1])
        numbers = [row_numbers(s.plate) + int(k) for s, k in zip(steps, self.starts, strict=False)]
        pairs = [
            self.pairs(s.writes, n)
            for s, n in zip(steps, numbers, strict=True)
            if s.writes is not None
        ]
        elements, writers = np.concatenate(pairs, axis=1)
        least = elements.min()
        writer = np.full(elements.max() - least + 3, -1)  # with a spare cell at each end
        writer[elements - least + 1] = writers
        edges = []
        for step, number in zip(steps, numbers, strict=True):
            for read in reads(step.expressions()):
                sources = table(writer.take(read.payload - least + 1, mode="clip"), read.axes)
                if not sources.is_constant(-1):
                    found = self.pairs(sources, number)
                    edges.append(found[:, found[0] >= 0])
        self.sources, self.readers = np.concatenate(edges, axis=1)

    @staticmethod
    def pairs(a: Expr, b: Expr) -> Values:
        axes = axes_of([a, b])
        return np.stack([a.over(axes).ravel(), b.over(axes).ravel()])

    def _links(self, upstream: bool) -> tuple[Values, Values]:
        tails, heads = (self.readers, self.sources) if upstream else (self.sources, self.readers)
        order = np.argsort(tails, kind="stable")
        return np.searchsorted(tails[order], np.arange(self.size + 1)), heads[order]

    def split(self, per_row: Values) -> list[Values]:
        return np.split(per_row, self.starts[1:-1])

    def spread(self, masks: Sequence[Expr], upstream: bool) -> list[Expr]:
        """The rows that can be reached from the marked ones."""
        first, heads = self._links(upstream)
        pairs = zip(masks, self.steps, strict=True)
        reached = np.concatenate([mask.over(step.plate).ravel() for mask, step in pairs])
        frontier = np.flatnonzero(reached)
        while len(frontier):
            near = heads[expand_ranges(first[frontier], first[frontier + 1])]
            frontier = np.unique(near[~reached[near]])
            reached[frontier] = True
        return self._as_masks(reached)

    def _as_masks(self, reached: Values) -> list[Expr]:
        return [
            table(part.reshape([axis.size for axis in step.plate]), step.plate)
            for part, step in zip(self.split(reached), self.steps, strict=True)
        ]

    def _peel(self, upstream: bool) -> Values:
        """The length of the longest chain of rows on one side of each, or -1 if it has no end."""
        first, heads = self._links(upstream)
        waiting = np.bincount(heads, minlength=self.size)
        levels = np.full(self.size, -1)
        frontier, level = np.flatnonzero(waiting == 0), 0
        while len(frontier):
            levels[frontier] = level
            near = heads[expand_ranges(first[frontier], first[frontier + 1])]
            np.subtract.at(waiting, near, 1)
            frontier, level = np.unique(near[waiting[near] == 0]), level + 1
        return levels

    def levels(self) -> Values:
        """For each row, the length of the longest chain of rows before it."""
        if ((levels := self._peel(upstream=False)) < 0).any():
            raise CycleError(self._cycle(levels < 0))
        return levels

    def rows_on_cycles(self) -> list[Expr]:
        stuck = self._peel(upstream=False) < 0
        return self._as_masks(stuck & (self._peel(upstream=True) < 0) if stuck.any() else stuck)

    def _cycle(self, stuck: Values) -> list[tuple[Rows, int]]:
        inside = stuck[self.sources] & stuck[self.readers]
        needed = np.empty(self.size, np.int64)
        needed[self.readers[inside]] = self.sources[inside]
        path: dict[int, int] = {}
        row = int(np.argmax(stuck))
        while row not in path:
            path[row] = len(path)
            row = int(needed[row])
        members: list[tuple[Rows, int]] = []
        for member in list(path)[path[row] :]:
            k = int(np.searchsorted(self.starts, member, side="right")) - 1
            alone = self.steps[k].at(
                *flat_rows(self.steps[k].plate, member - self.starts[k : k + 1])
            )
            assert alone.writes is not None
            members.append((self.steps[k], int(alone.writes.payload.flat[0])))
        return members


class Dependencies(Generic[_Rows]):
    """Steps over the first `size` elements of NODES, in groups that are in order of need."""

    def __init__(self, steps: Sequence[_Rows], size: int) -> None:
        self.size = size
        writer = np.full(size, len(steps), np.int32)
        for number, step in enumerate(steps):
            if step.writes is not None:
                writer[step.writes.payload] = number
        self.reads = {step: reads(step.expressions()) for step in steps}
        needs: dict[int, list[int]] = {}
        for number, step in enumerate(steps):
            needed = np.zeros(len(steps) + 1, bool)
            for read in self.reads[step]:
                needed[writer[read.payload]] = True
            needs[number] = np.flatnonzero(needed[:-1]).tolist()
        self.groups: list[tuple[list[_Rows], Knot[_Rows] | None]] = []
        for group in strongly_connected(needs):
            members = [steps[number] for number in sorted(group)]
            tangled = len(group) > 1 or group[0] in needs[group[0]]
            self.groups.append((members, Knot(members) if tangled else None))

    def upstream(self, wanted: Mapping[_Rows, Expr], needed: Values) -> dict[_Rows, Expr]:
        """The rows behind the wanted rows and the needed elements. Marks what they read."""
        masks: dict[_Rows, Expr] = {}
        for steps, knot in reversed(self.groups):
            found = [
                wanted.get(step, lift(False)) | _touching(needed, step, [step.writes])
                for step in steps
            ]
            for step, mask in zip(steps, knot.spread(found, True) if knot else found, strict=True):
                masks[step] = mask
                for read in self.reads[step]:
                    needed[where_true(read, mask)] = True
        return masks

    def downstream(self, marked: Values) -> dict[_Rows, Expr]:
        """The rows that depend on the marked elements. Marks what they write."""
        masks: dict[_Rows, Expr] = {}
        for steps, knot in self.groups:
            found = [_touching(marked, step, self.reads[step]) for step in steps]
            for step, mask in zip(steps, knot.spread(found, False) if knot else found, strict=True):
                masks[step] = mask
                if step.writes is not None:
                    marked[where_true(step.writes, mask)] = True
        return masks


def _touching(marked: Values, step: Rows, tables: Iterable[Expr | None]) -> Expr:
    mask = lift(False)
    for elements in tables:
        if elements is not None:
            mask = mask | any_within(lookup(marked, elements), step.plate)
    return mask


def only_needed(steps: Sequence[Step], size: int) -> list[Step]:
    """The terms and outputs among the steps, and the rows that those need, in order of need."""
    dependencies = Dependencies(steps, size)
    wanted = {step: lift(True) for step in steps if step.writes is None}
    masks = dependencies.upstream(wanted, np.zeros(size, bool))
    kept = [step.take(masks[step]) for group, _ in dependencies.groups for step in group]
    return [step for step in kept if step is not None]


@dataclass(frozen=True)
class Stage:
    """One step, or a recurrence: steps of one axis, whose level k is `bounds[k]:bounds[k + 1]`."""

    steps: list[Step]
    bounds: list[Values] | None = None


def schedule(steps: Sequence[Step], size: int) -> list[Stage]:
    stages = []
    for group, knot in Dependencies(steps, size).groups:
        if knot is None:
            stages.append(Stage(group))
            continue
        levels = knot.levels()
        ordered, bounds = [], []
        for step, own in zip(group, knot.split(levels), strict=True):
            order = np.argsort(own, kind="stable")
            ordered.append(step.at(*flat_rows(step.plate, order)))
            bounds.append(np.searchsorted(own[order], np.arange(levels.max() + 2)))
        stages.append(Stage(ordered, bounds))
    return stages
