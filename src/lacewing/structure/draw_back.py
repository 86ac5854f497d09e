"""Draws summed-out unknowns from their conditional distributions, given a position."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import accumulate

import numpy as np

from lacewing.distributions.graph import stream_of
from lacewing.ir.expr import Axis, Expr, lift, real, table
from lacewing.ir.forms import (
    Fold,
    Subscript,
    fold,
    log_sum_exp,
    pick,
    replace,
    subscript,
    substitute,
    total,
    walk,
)
from lacewing.ir.functions import exp, maximum, minimum, times, where
from lacewing.ir.ops import Op
from lacewing.ir.plates import NODES, Step, distinct, reads, tables_in
from lacewing.ir.schedule import only_needed
from lacewing.structure.elimination import Elimination, Form

FEWEST_COUNTED = 10_000
_MOST_UNROLLED_STATES = 8
_FEWEST_TABULATED = 4  # subjects; for fewer, it is quicker to find only the chances that are used


class DrawBack:
    """For the unknowns of one form, which are drawn after the others in their tables."""

    def __init__(self, elimination: Elimination, form: Form, weights: Expr) -> None:
        self.elimination, self.form, self.memory = elimination, form, elimination.memory
        self.own, *self.others = form.axes
        self.members = np.concatenate(form.all_members, axis=1)
        self.rows = np.concatenate(form.all_rows)
        self.subjects = Axis(len(self.rows))
        self.elements, self.lowers = (
            [table(values[each], [self.subjects]) for each in self.members]
            for values in (elimination.discretes.elements, elimination.discretes.lower)
        )
        self.weights = self.memory.load(weights)
        self.chance = exp(self.weights - log_sum_exp(self.own, self.weights))

    def _at(self, value: Expr, state: Expr | int) -> Expr:
        return substitute(value, {self.own: lift(state)})

    def _for_subjects(self, value: Expr) -> Expr:
        """From a table over the form's rows, each subject's entries at the others' drawn states."""
        value = substitute(value, {self.form.rows: table(self.rows, [self.subjects])})
        for axis, element, lower in zip(
            self.others, self.elements[1:], self.lowers[1:], strict=True
        ):
            value = pick(
                axis, value, subscript(NODES[element] - lower + 1, Subscript(None, axis.size))
            )
        return value

    @cached_property
    def steps(self) -> list[Step]:
        uniform, last = stream_of(self.elements[0]).uniform(), self.own.size - 1
        steps: list[Step] = []
        if self.subjects.size < _FEWEST_TABULATED and last < _MOST_UNROLLED_STATES:
            *running, whole = accumulate(map(self._odds, range(self.own.size)))
            passed = sum((real(below < uniform * whole) for below in running), real(0))
        else:
            below = self._for_subjects(self._running(steps))
            threshold = uniform * self._at(below, last)
            passed = total(last, lambda state: self._at(below, state) < threshold)
        return [*steps, Step((self.subjects,), self.lowers[0] + passed, self.elements[0])]

    def _odds(self, state: int) -> Expr:
        """In proportion to each subject's chance of a state."""
        if self.chance.is_data:
            return self._for_subjects(self._at(self.chance, state))
        logs = [self._for_subjects(self._at(self.weights, k)) for k in range(self.own.size)]
        return exp(logs[state] - reduce(maximum, logs))

    def _running(self, steps: list[Step]) -> Expr:
        """The chance of each state or an earlier one, adding any steps that it needs."""
        plate, later = (self.form.rows, *self.others), Axis(self.own.size - 1)
        if self.chance.is_data:
            axes = (*plate, self.own)
            return table(self.chance.over(axes).cumsum(axis=-1), axes)
        running = self.memory.allocate((*plate, self.own))
        steps.append(Step(plate, self._at(self.chance, 0), self._at(running, 0)))
        if later.size:
            value = NODES[self._at(running, later.index)] + self._at(self.chance, later.index + 1)
            steps.append(Step((*plate, later), value, self._at(running, later.index + 1)))
        return NODES[running]

    def tail(self) -> Step | None:
        """A term that adds up the chances of the last states of ranges that were cut short."""
        is_cut = table(self.elimination.is_cut_short[self.members[0]], [self.subjects])
        last = self._for_subjects(self._at(self.chance, self.own.size - 1))
        return Step((self.subjects,), last).take(is_cut)

    def counted(self, steps: Sequence[Step]) -> list[Step]:
        """If the only use of very many unknowns is one sum, draw how many of each kind are in
        each state, which costs the same however many there are."""
        if (
            self.others
            or self.subjects.size < FEWEST_COUNTED
            or self.own.size > _MOST_UNROLLED_STATES
        ):
            return list(steps)
        row_of = np.full(self.memory.size, -1)
        row_of[self.elements[0].payload] = self.rows
        readers = [
            (step, read)
            for step in steps
            for read in reads([step.value])
            if (row_of[read.payload] >= 0).any()
        ]
        if len(readers) != 1 or len((read := readers[0][1]).axes) != 1:
            return list(steps)
        step, (axis,) = readers[0][0], read.axes
        forms = [
            part
            for part in walk([step.value])
            if part.op is Op.REDUCE and axis in part.args[0].axes
        ]
        if (
            len(forms) != 1
            or forms[0].payload.kind is not Fold.SUM
            or forms[0].axes
            or axis in step.plate
        ):
            return list(steps)
        body, rows = forms[0].args[0], row_of[read.payload]
        if (rows < 0).any() or len(np.unique(read.payload)) < len(rows):
            return list(steps)
        first, kind = distinct(
            [
                rows,
                *[
                    data.payload
                    for data in tables_in([body])
                    if data is not read and data.axes == (axis,)
                ],
            ]
        )
        if 16 * len(first) > len(rows):
            return list(steps)
        kinds = Axis(len(first))
        body = substitute(body, {axis: table(first, [kinds])})
        elements = table(read.payload[first], [kinds])
        chance = substitute(self.chance, {self.form.rows: table(rows[first], [kinds])})
        discretes = self.elimination.discretes
        lower = table(discretes.lower[discretes.number[read.payload[first]]], [kinds])
        left, random, terms = real(table(np.bincount(kind), [kinds])), stream_of(elements), real(0)
        for state in range(self.own.size):
            rest = sum((self._at(chance, k) for k in range(state, self.own.size)), real(0))
            share = where(rest > 0, minimum(self._at(chance, state) / rest, 1), 0)
            taken = left if state == self.own.size - 1 else random.binomial(share, left)
            terms += times(taken, replace(body, {NODES[elements]: lower + state}))
            left -= taken
        value = replace(step.value, {forms[0]: fold(Fold.SUM, kinds, terms)})
        return only_needed(
            [s.with_value(value) if s is step else s for s in steps], self.memory.size
        )
