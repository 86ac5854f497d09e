"""Turns chains of `total += term` into sums, so that a loop that adds up is not a recurrence."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from lacewing.ir.expr import Axis, Expr, table
from lacewing.ir.forms import Fold, fold
from lacewing.ir.functions import where
from lacewing.ir.ops import Values
from lacewing.ir.plates import Memory, Step
from lacewing.stan.values import Value, elements_of, unknown, unknowns


class Additions:
    """Each is a total, a term and the element of the result."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.single: list[tuple[Value, Value, int]] = []
        self.batches: list[tuple[Values, Values, Values]] = []

    def add(self, total: Value, term: Value) -> float:
        self.single.append((total, term, element := self.memory.reserve(1)))
        return unknown(element)

    def add_each(self, totals: Values, terms: Values) -> Values:
        elements = self.memory.reserve(len(terms)) + np.arange(len(terms))
        self.batches.append((totals, terms, elements))
        return unknowns(elements)

    def add_all(self, total: Value, terms: Values) -> float:
        totals = np.full(len(terms), total, float)
        results = self.add_each(totals, terms)
        totals[1:] = results[:-1]
        return float(results[-1])

    def steps(
        self, read: list[Values], expression: Callable[[Values, Sequence[Axis]], Expr]
    ) -> list[Step]:
        """`read` lists the other uses of elements. A total that has any ends its chain."""
        batches = list(self.batches)
        if self.single:
            before, added, after = zip(*self.single, strict=True)
            batches.append((np.array(before, float), np.array(added, float), np.array(after)))
        if not batches:
            return []
        totals, terms, results = map(np.concatenate, zip(*batches, strict=True))
        size = self.memory.size + 1  # the last stands for a number
        previous = elements_of(totals)
        uses = np.concatenate([*read, previous, elements_of(terms)])
        addition_of = np.full(size, -1)
        addition_of[results] = np.arange(len(results))
        is_lone = np.bincount(uses % size, minlength=size)[previous] == 1
        continues = (addition_of[previous] >= 0) & is_lone

        head = np.where(continues, addition_of[previous], np.arange(len(results)))
        while ((further := head[head]) != head).any():
            head = further
        order = np.lexsort((results, head))
        heads, first, lengths = np.unique(head[order], return_index=True, return_counts=True)

        steps = []
        bits = np.ceil(np.log2(lengths))
        for chosen in (bits == each for each in np.unique(bits)):
            rows, axis = Axis(int(chosen.sum())), Axis(int(lengths[chosen].max()))
            inside = np.minimum(np.arange(axis.size), lengths[chosen, None] - 1)
            members = order[first[chosen, None] + inside]
            term = expression(terms[members], [rows, axis])
            term = where(axis.index < table(lengths[chosen], [rows]), term, 0)
            value = expression(totals[heads[chosen]], [rows]) + fold(Fold.SUM, axis, term)
            steps.append(Step((rows,), value, table(results[members[:, -1]], [rows])))
        return steps
