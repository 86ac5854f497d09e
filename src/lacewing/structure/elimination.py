"""Sums discrete unknowns out of the density, and draws them back afterwards.

Each unknown that is summed out is one row of a form. Rows of a form have the same kinds of terms
and messages, so code follows the program's text, and subjects with the same data are one row.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lacewing.ir.expr import Axis, Expr, lift, real, table
from lacewing.ir.forms import (
    log_sum_exp,
    replace,
    substitute,
    walk,
)
from lacewing.ir.functions import guard, minimum
from lacewing.ir.ops import Op, Values
from lacewing.ir.plates import Memory, Step, count, distinct, reads, row_numbers
from lacewing.structure.buckets import LARGEST_TABLE, Bucket, order_buckets
from lacewing.structure.components import Factor, Kind, kinds_of
from lacewing.structure.discrete import Discretes
from lacewing.structure.rewrites import simplify
from lacewing.structure.terms import summed

_MOST_FORMS = 64
_MOST_UNROLLED_STATES = 4
_WHOLE_RANGE = 128  # a range no longer than this is never cut short

# A factor's number, or None for messages; and for each slot, the member in it or -1.
_Source = tuple[int | None, tuple[int, ...]]


class _Unsuitable(Exception):
    def __init__(self, unknowns: Values) -> None:
        self.unknowns = unknowns


@dataclass
class Form:
    """Buckets that are alike. Each list holds a part of an array whose rows run along its end."""

    axes: tuple[Axis, ...]  # along the states of each member
    members: list[Values] = field(default_factory=list)
    sources: dict[_Source, list[Values]] = field(default_factory=dict)
    results: list[Values] = field(default_factory=list)  # a message's first element, or a weight
    all_members: list[Values] = field(default_factory=list)  # of every subject, alike or not
    all_rows: list[Values] = field(default_factory=list)
    size: int = 0

    @cached_property
    def rows(self) -> Axis:
        return Axis(self.size)


@dataclass
class Elimination:
    memory: Memory
    discretes: Discretes
    sizes: Values  # the states that are summed for each unknown
    summed_out: Values  # for each unknown
    steps: list[Step] = field(default_factory=list)
    tables: list[tuple[Form, Expr]] = field(default_factory=list)  # log weights of the states

    @property
    def is_cut_short(self) -> Values:
        reach = self.discretes.lower + self.sizes - 1
        return np.asarray(self.summed_out & (reach < self.discretes.upper))


def eliminate(
    steps: Sequence[Step], memory: Memory, discretes: Discretes, allowed: Values, reach: int
) -> Elimination:
    """Sum out those of the allowed unknowns that can be. `reach` widens the windows on counts."""
    sizes = _states(discretes, reach)
    allowed = allowed & np.isfinite(discretes.lower) & ~_out_of_sight(steps, memory, discretes)
    while True:
        try:
            return _Eliminator(steps, memory, discretes, allowed, sizes).run()
        except _Unsuitable as unsuitable:
            allowed[unsuitable.unknowns] = False


def _states(discretes: Discretes, reach: int) -> Values:
    """How many values of each unknown to sum over. Long ranges of counts share one window."""
    ranges = discretes.upper - discretes.lower + 1
    is_long = (ranges > _WHOLE_RANGE) & ~discretes.is_category
    long = np.abs(discretes.lower[is_long & np.isfinite(discretes.lower)])
    first = 8 * math.ceil(3 + long.max(initial=0) / 4)
    window = LARGEST_TABLE if first * reach / 3 < LARGEST_TABLE < first * reach else first * reach
    return np.asarray(np.where(is_long, np.minimum(ranges, window), ranges), np.int64)


def _out_of_sight(steps: Sequence[Step], memory: Memory, discretes: Discretes) -> Values:
    """The unknowns that a term reads through a stored value, a long sum or a run-time subscript."""
    hidden = np.zeros(memory.size, bool)
    for step in steps:
        for elements in reads([step.value]):
            if step.target is not None or any(axis not in step.plate for axis in elements.axes):
                hidden[elements.payload] = True
    return np.asarray(hidden[discretes.elements])


class _Eliminator:
    def __init__(
        self,
        steps: Sequence[Step],
        memory: Memory,
        discretes: Discretes,
        allowed: Values,
        sizes: Values,
    ) -> None:
        self.given, self.memory, self.discretes = steps, memory, discretes
        self.number = np.full(memory.size, -1, np.int32)
        self.number[discretes.elements[allowed]] = np.flatnonzero(allowed)
        found = (Factor.of(step, self.number) for step in steps if step.target is None)
        self.factors = list(filter(None, found))
        self.forms: dict[object, Form] = {}
        self.result = Elimination(memory, discretes, sizes, np.zeros(len(sizes), bool))

    def run(self) -> Elimination:
        result, discretes = self.result, self.discretes
        if self.factors:
            patterns = [factor.patterns(self.memory, self.number) for factor in self.factors]
            domains = distinct([discretes.lower, discretes.upper])[1]
            for kind in kinds_of(self.factors, patterns, domains, result.sizes):
                members = [[k for k in slots if k >= 0] for _, slots in kind.terms]
                if buckets := order_buckets(result.sizes[kind.unknowns[:, 0]].tolist(), members):
                    self._file(kind, buckets)
                    result.summed_out[kind.unknowns] = True
        if len(self.forms) > _MOST_FORMS:
            linked = [form for form in self.forms.values() if len(form.axes) > 1]
            parts = [
                part.ravel() for form in linked or self.forms.values() for part in form.all_members
            ]
            raise _Unsuitable(np.concatenate(parts))
        replaced = {factor.term: factor for factor in self.factors}
        for step in self.given:
            kept = np.ones(count(step.plate), bool)
            if factor := replaced.get(step):
                kept[factor.rows] = ~result.summed_out[factor.unknowns.max(axis=0)]
            shape = [axis.size for axis in step.plate]
            result.steps += filter(None, [step.take(table(kept.reshape(shape), step.plate))])
        for form in self.forms.values():
            self._build(form)
        return result

    def _file(self, kind: Kind, buckets: list[Bucket]) -> None:
        sizes = self.result.sizes[kind.unknowns[:, 0]].tolist()
        unknowns, rows, shown = (
            kind.unknowns[:, kind.distinct],
            kind.rows[:, kind.distinct],
            len(kind.distinct),
        )
        messages: list[Values] = []
        for bucket in buckets:
            place = {member: k for k, member in enumerate(bucket.members)} | {-1: -1}
            sources: dict[_Source, list[Values]] = {}
            for number in bucket.terms:
                factor, slots = kind.terms[number]
                sources.setdefault((factor, tuple(place[k] for k in slots)), []).append(
                    rows[number]
                )
            for number in bucket.messages:
                slots = tuple(place[k] for k in buckets[number].members[1:])
                sources.setdefault((None, slots), []).append(messages[number])
            states = tuple(sizes[member] for member in bucket.members)
            # Rows are padded to the most terms in their form, so a form spans a factor of four.
            counts = frozenset(
                (source, (len(parts) - 1).bit_length() + 1 >> 1)
                for source, parts in sources.items()
            )
            if (states, counts) not in self.forms:
                self.forms[states, counts] = Form(tuple(map(Axis, states)))
            form = self.forms[states, counts]
            width = math.prod(states[1:])
            messages.append(self.memory.reserve(shown * width) + width * np.arange(shown))
            form.results.append(messages[-1] if states[1:] else np.bincount(kind.pattern))
            form.members.append(unknowns[list(bucket.members)])
            form.all_members.append(kind.unknowns[list(bucket.members)])
            form.all_rows.append(kind.pattern + form.size)
            form.size += shown
            for source, parts in sources.items():
                form.sources.setdefault(source, []).append(np.array(parts))

    def _build(self, form: Form) -> None:
        (own, *others), rows, discretes = form.axes, form.rows, self.discretes
        members = np.concatenate(form.members, axis=1)
        lowers, uppers = (
            [table(ends[each], [rows]) for each in members]
            for ends in (discretes.lower, discretes.upper)
        )
        values = [
            minimum(lower + axis.index, upper)
            for lower, axis, upper in zip(lowers, form.axes, uppers, strict=True)
        ]
        terms = [self._term(form, source, values) for source in form.sources]
        weights = self.memory.allocate((rows, *form.axes))
        whole = Step((rows, *form.axes), guard(lowers[0] + own.index <= uppers[0], 0), weights)
        # A few states each get code of their own, in which the state is a constant.
        few = form.axes if count(form.axes) <= _MOST_UNROLLED_STATES else ()
        for states in itertools.product(*[range(axis.size) for axis in few]):
            positions = {axis: lift(state) for axis, state in zip(few, states, strict=True)}
            step = whole.at(whole.plate[: len(whole.plate) - len(few)], positions)
            value = step.value
            for axis, term, weight in terms:
                term = simplify(substitute(term, positions))
                if any(part.op is Op.SUBSCRIPT and part.args[0].is_data for part in walk([term])):
                    raise _Unsuitable(np.concatenate([part.ravel() for part in form.all_members]))
                value = value + summed(axis, term, weight)
            self._define(step.with_value(guard(value > -np.inf, value)))
        result, marginal = (
            table(np.concatenate(form.results), [rows]),
            log_sum_exp(own, self.memory.load(weights)),
        )
        if others:
            self._define(Step((rows, *others), marginal, result + row_numbers(tuple(others))))
        else:
            self.result.steps.append(Step((rows,), real(result) * marginal))
        self.result.tables.append((form, weights))

    def _define(self, step: Step) -> None:
        """A table that no continuous unknown reaches is worked out now."""
        assert step.target is not None
        if step.value.is_data:
            self.memory.fix(step.target.over(step.plate), step.value.over(step.plate))
        else:
            self.result.steps.append(step)

    def _term(self, form: Form, source: _Source, values: list[Expr]) -> tuple[Axis, Expr, Expr]:
        """An axis along one source's terms in each row, the term, and 0 where that is padding."""
        parts, (number, slots) = form.sources[source], source
        axis = Axis(max(map(len, parts)))
        padded = [part[np.minimum(np.arange(axis.size), len(part) - 1)] for part in parts]
        which = table(np.concatenate(padded, axis=1), [axis, form.rows])
        lengths = np.concatenate([np.full(part.shape[1], len(part)) for part in parts])
        weight = real(axis.index < table(lengths, [form.rows]))
        if number is None:
            messages = which + row_numbers(tuple(form.axes[k] for k in slots))
            return axis, self.memory.load(messages), weight
        factor = self.factors[number]
        plate = factor.term.plate
        at = np.unravel_index(which.payload, [each.size for each in plate] or [1])
        positions = {each: table(k, which.axes) for each, k in zip(plate, at, strict=False)}
        states = {
            substitute(load, positions): values[member]
            for load, member in zip(factor.slots, slots, strict=True)
            if member >= 0
        }
        term = replace(substitute(factor.term.value, positions), states)
        return axis, self.memory.fold_constants(term), weight
