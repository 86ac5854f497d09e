"""Groups discrete unknowns into connected sets, and finds the sets that are alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.ir.expr import Expr, table
from lacewing.ir.forms import walk
from lacewing.ir.ops import Op, Values
from lacewing.ir.plates import Memory, Step, columns_of, count, distinct, is_node


def connected_components(size: int, first: Values, second: Values) -> Values:
    """The least member of each item's component, by hooking and pointer jumping."""
    root = np.arange(size)
    while len(first):
        a, b = root[first], root[second]
        np.minimum.at(root, np.maximum(a, b), np.minimum(a, b))
        while ((higher := root[root]) != root).any():
            root = higher
        apart = root[first] != root[second]
        first, second = first[apart], second[apart]
    return root


@dataclass(frozen=True, eq=False)
class Factor:
    """A term, its loads of discrete unknowns, and the rows in which they load at least one."""

    term: Step
    slots: list[Expr]
    rows: Values
    unknowns: Values  # (slot, row): the unknown's number, or -1

    @classmethod
    def of(cls, term: Step, number: Values) -> Factor | None:
        loads = [part for part in walk([term.value]) if is_node(part)]
        slots = [load for load in loads if (number[load.args[0].payload] >= 0).any()]
        if not slots:
            return None
        unknowns = np.stack([number[slot.args[0].over(term.plate)].ravel() for slot in slots])
        rows = np.flatnonzero((unknowns >= 0).any(axis=0))
        return cls(term, slots, rows, unknowns[:, rows])

    def patterns(self, memory: Memory, number: Values) -> Values:
        """Equal for rows that are the same function of their unknowns."""
        tables = []
        for part in walk([self.term.value], lambda part: not is_node(part)):
            if is_node(part):
                elements, axes = part.args[0].payload, part.axes
                known = memory.known(elements)
                tables.append(table(np.where(known | (number[elements] >= 0), -1, elements), axes))
                if known.any():
                    tables.append(table(memory.values(elements), axes))
            elif part.op is Op.TABLE:
                tables.append(part)
        columns = columns_of(tables, self.term.plate)
        if not columns:
            return np.zeros(len(self.rows), np.int64)
        whole = len(self.rows) == count(self.term.plate)
        return distinct([column if whole else column[:, self.rows] for column in columns])[1]


@dataclass(frozen=True)
class Kind:
    """Components with one structure. In each, unknowns and terms are numbered from zero."""

    terms: list[tuple[int, tuple[int, ...]]]  # each term's factor, and the unknown in each slot
    unknowns: Values  # (unknown, component): its number in the whole model
    rows: Values  # (term, component): the row of its factor's term
    distinct: Values  # one component for each pattern of data
    pattern: Values  # of each component


def kinds_of(
    factors: Sequence[Factor], patterns: Sequence[Values], domains: Values, sizes: Values
) -> Iterator[Kind]:
    """Unknowns are interchangeable if their columns of `domains` agree."""
    leads = [factor.unknowns.max(axis=0) for factor in factors]
    links = [
        np.stack([slot, lead])[:, (slot >= 0) & (slot != lead)]
        for factor, lead in zip(factors, leads, strict=True)
        for slot in factor.unknowns
    ]
    root = connected_components(len(sizes), *np.concatenate(links, axis=1))
    members = np.argsort(root, kind="stable")
    unknown_count = np.bincount(root, minlength=len(sizes))
    unknown_start = np.cumsum(unknown_count) - unknown_count
    local = np.empty(len(sizes) + 1, np.int64)
    local[members], local[-1] = np.arange(len(sizes)) - unknown_start[root[members]], -1

    shapes: list[tuple[int, tuple[int, ...]]] = []
    codes = []
    for number, factor in enumerate(factors):
        first, code = distinct([local[factor.unknowns]])
        slots = local[factor.unknowns[:, first]]
        order = np.lexsort(slots)
        codes.append(np.argsort(order)[code] + len(shapes))
        shapes += [(number, tuple(each)) for each in slots.T[order].tolist()]
    shape, pattern = np.concatenate(codes), np.concatenate(patterns)
    component = root[np.concatenate(leads)]
    order = np.lexsort((pattern, component * len(shapes) + shape))
    shape, pattern = shape[order], pattern[order]
    row = np.concatenate([factor.rows for factor in factors])[order]
    term_count = np.bincount(component, minlength=len(sizes))
    term_start = np.cumsum(term_count) - term_count

    roots = np.flatnonzero(term_count)
    for alike in _groups(distinct([unknown_count[roots], term_count[roots]])[1]):
        these = roots[alike]
        unknowns = members[unknown_start[these] + np.arange(unknown_count[these[0]])[:, None]]
        terms = term_start[these] + np.arange(term_count[these[0]])[:, None]
        for same in _groups(distinct([shape[terms], sizes[unknowns]])[1]):
            own_unknowns, own_terms = unknowns[:, same], terms[:, same]
            yield Kind(
                [shapes[code] for code in shape[own_terms[:, 0]].tolist()],
                own_unknowns,
                row[own_terms],
                *distinct([pattern[own_terms], domains[own_unknowns]]),
            )


def _groups(labels: Values) -> list[Values]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
