"""Tells a program's stated beliefs from the distributions of its effects, which are structure."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from lacewing.distributions.base import Distribution, Scalar
from lacewing.distributions.bounded import Truncated
from lacewing.distributions.graph import Draw, Graph
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.ir.expr import Expr
from lacewing.ir.forms import walk
from lacewing.ir.ops import Op, Values
from lacewing.ir.plates import Step, reads, written_by
from lacewing.ir.schedule import Dependencies, only_needed

_MOST_SCALES = 10  # a longer array of positive unknowns holds local scales, as a horseshoe does


class PriorRoles:
    def __init__(self, graph: Graph, observed: Sequence[Draw]) -> None:
        self.graph = graph
        self._definitions = Dependencies(graph.definitions, graph.memory.size)
        terms = [
            Step(expr.axes, expr)
            for draw in (*graph.draws, *observed)
            for expr in draw.distribution.expressions()
        ]
        steps = only_needed([*graph.definitions, *terms], graph.memory.size)
        self._products = [
            part.args
            for part in walk(step.value for step in steps)
            if part.op in (Op.MULTIPLY, Op.TIMES, Op.DIVIDE)
            and not any(arg.is_data for arg in part.args)
        ]

    def _read_by(self, exprs: Sequence[Expr]) -> Values:
        marked = np.zeros(self.graph.memory.size, bool)
        for read in reads(exprs):
            marked[read.payload] = True
        return marked

    def subjects(self, rows: Sequence[Draw]) -> Values:
        """The elements that a statement is about. A bare `target +=` is about all that it reads."""
        marked = self._read_by([e for draw in rows if _is_bare(draw) for e in draw.expressions()])
        self._definitions.upstream({}, marked)
        marked &= written_by(self.graph.draws, len(marked))
        return marked | self._read_by([draw.value().body for draw in rows if not _is_bare(draw)])

    def _scales(self, subjects: Values) -> list[Expr]:
        """The unknowns that these are multiplied by before they are mixed with any."""
        own, others = subjects.copy(), written_by(self.graph.draws, len(subjects)) & ~subjects
        for marked in (own, others):
            self._definitions.downstream(marked)

        def holds(expr: Expr, marked: Values) -> bool:
            return any(marked[read.payload].any() for read in reads([expr]))

        pairs = (order for pair in self._products for order in (pair, pair[::-1]))
        return [b for a, b in pairs if holds(a, own) and not holds(a, others) and holds(b, others)]

    def governors(self, rows: Sequence[Draw]) -> Values:
        """The elements behind its parameters and its scales."""
        exprs = [expr for draw in rows for expr in draw.distribution.expressions()]
        marked = self._read_by([*exprs, *self._scales(self.subjects(rows))])
        self._definitions.upstream({}, marked)
        return marked

    def is_structure(self, rows: Sequence[Draw], is_separable: Callable[[], bool]) -> bool:
        """Whether it ties unknowns together, or is of standard effects that an unknown scales."""
        subjects = self.subjects(rows)
        if any(map(_is_bare, rows)):
            if subjects.sum() > 1 and not is_separable():
                return True
        elif not all(expr.is_data for draw in rows for expr in draw.distribution.expressions()):
            return True
        elif not all(_is_standard(draw.distribution) for draw in rows):
            return False
        bounded = [draw for draw in self.graph.draws if isinstance(draw.distribution, Truncated)]
        most = _MOST_SCALES if written_by(bounded, len(subjects))[subjects].all() else 1
        return bool(subjects.sum() > most and self._scales(subjects))


def _is_standard(family: Distribution) -> bool:
    spread = family.location_and_scale if isinstance(family, Scalar) else None
    return spread is not None and spread[0].is_constant(0) and spread[1].is_constant(1)


def is_located(draw: Draw) -> bool:
    """Whether it is a normal or the like, on the whole line."""
    return getattr(draw.distribution, "location_and_scale", None) is not None


def _is_bare(draw: Draw) -> bool:
    return isinstance(draw.distribution, LogLikelihood)
