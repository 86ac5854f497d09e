"""Steps that depend on each other, seen row by row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from lacewing.ir.expr import Expr, axes_of, table
from lacewing.ir.ops import Values
from lacewing.ir.plates import Rows, count, flat_rows, reads, row_numbers

_Rows = TypeVar("_Rows", bound=Rows)
_FEW = 100  # links, below which plain Python follows them faster than NumPy


class CycleError(Exception):
    """Elements that are each defined from the next, with the step that defines each."""

    def __init__(self, members: list[tuple[Rows, int]]) -> None:
        self.members = members


def expand_ranges(starts: Values, stops: Values) -> Values:
    lengths = stops - starts
    ends = np.cumsum(lengths)
    return np.asarray(np.arange(lengths.sum()) + np.repeat(stops - ends, lengths))


class Knot(Generic[_Rows]):
    """Rows are numbered step after step."""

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
        pairs = zip(masks, self.steps, strict=True)
        marked = np.concatenate([mask.over(step.plate).ravel() for mask, step in pairs])
        if marked.any() and not marked.all():
            marked = self._flood((~marked).astype(np.int64), upstream) >= 0
        return self._as_masks(marked)

    def _as_masks(self, reached: Values) -> list[Expr]:
        return [
            table(part.reshape([axis.size for axis in step.plate]), step.plate)
            for part, step in zip(self.split(reached), self.steps, strict=True)
        ]

    def _flood(self, waiting: Values, upstream: bool) -> Values:
        """Each row is reached once `waiting` of its links have been. Gives its level, or -1.

        Within a level, steps run in order, so only a link to the same or an earlier step adds one.
        """
        first, heads = self._links(upstream)
        step_of = np.repeat(np.arange(len(self.steps)), np.diff(self.starts))
        rise = (step_of[heads] <= np.repeat(step_of, np.diff(first))).astype(np.int64)
        levels = np.zeros(self.size, np.int64)
        starts, ends, ups, left, level = (a.data for a in (first, heads, rise, waiting, levels))
        frontier = np.flatnonzero(waiting == 0).tolist()
        while frontier:
            if len(frontier) * len(heads) < _FEW * self.size:
                row = frontier.pop()
                for link in range(starts[row], starts[row + 1]):
                    head = ends[link]
                    if level[head] < level[row] + ups[link]:
                        level[head] = level[row] + ups[link]
                    left[head] -= 1
                    if not left[head]:
                        frontier.append(head)
                continue
            rows = np.array(frontier)
            links = expand_ranges(first[rows], first[rows + 1])
            near, is_new = heads[links], waiting[heads[links]] > 0
            tails = np.repeat(levels[rows], first[rows + 1] - first[rows])
            np.maximum.at(levels, near, tails + rise[links])
            np.subtract.at(waiting, near, 1)
            frontier = np.unique(near[is_new & (waiting[near] <= 0)]).tolist()
        return np.where(waiting <= 0, levels, -1)

    def _peel(self, upstream: bool) -> Values:
        """Levels, which are -1 for a row with a cycle on that side of it."""
        heads = self.sources if upstream else self.readers
        return self._flood(np.bincount(heads, minlength=self.size), upstream)

    def levels(self) -> Values:
        """For each row, how many passes over the steps must come before the one that can run it."""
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
