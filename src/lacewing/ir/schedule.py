"""Which rows depend on which: the order to run steps in, and what is upstream or downstream."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from lacewing.ir.expr import Expr, lift
from lacewing.ir.knots import Knot
from lacewing.ir.ops import Op, Values
from lacewing.ir.plates import (
    Rows,
    Step,
    any_within,
    flat_rows,
    lookup,
    reads,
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
                masks[step] = mask = _whole_results(step, mask)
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


def _whole_results(step: Rows, mask: Expr) -> Expr:
    """Picking among a routine's results could leave rows that each run the routine again."""
    if isinstance(step, Step) and step.value.op is Op.ELEMENT and step.value.args[0].axes:
        return any_within(mask, step.value.args[0].axes)
    return mask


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
