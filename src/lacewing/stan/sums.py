"""Turns chains of `total += term` into sums, so that a loop that adds up is not a recurrence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lacewing.ir.expr import Axis, table
from lacewing.ir.forms import Fold, fold
from lacewing.ir.functions import where
from lacewing.ir.ops import Values
from lacewing.ir.plates import Step
from lacewing.stan.values import Value, elements_of

if TYPE_CHECKING:
    from lacewing.stan.recorder import Recorder


def running_sums(
    additions: Sequence[tuple[Value, Value, int]], read: list[Values], recorder: Recorder
) -> list[Step]:
    """Each addition is a total, a term and the element of the result. `read` lists other uses."""
    totals, terms, results = (np.array(column) for column in zip(*additions, strict=True))
    totals, terms = totals.astype(float), terms.astype(float)
    size = recorder.memory.size + 1  # the last stands for a number
    previous, uses = (
        elements_of(totals),
        np.concatenate([*read, elements_of(totals), elements_of(terms)]),
    )
    addition_of = np.full(size, -1)
    addition_of[results] = np.arange(len(results))
    is_lone = np.bincount(uses % size, minlength=size)[previous] == 1
    continues = (addition_of[previous] >= 0) & is_lone

    head = np.where(continues, addition_of[previous], np.arange(len(results)))
    while ((further := head[head]) != head).any():
        head = further
    order = np.argsort(head, kind="stable")
    heads, first, lengths = np.unique(head[order], return_index=True, return_counts=True)

    steps = []
    bits = np.ceil(np.log2(lengths))
    for chosen in (bits == each for each in np.unique(bits)):
        rows, axis = Axis(int(chosen.sum())), Axis(int(lengths[chosen].max()))
        inside = np.minimum(np.arange(axis.size), lengths[chosen, None] - 1)
        members = order[first[chosen, None] + inside]
        term = recorder.expression(terms[members], [rows, axis])
        added = fold(Fold.SUM, axis, where(axis.index < table(lengths[chosen], [rows]), term, 0))
        start = recorder.expression(totals[heads[chosen]], [rows])
        steps.append(Step((rows,), start + added, table(results[members[:, -1]], [rows])))
    return steps
