"""Decides between BUGS and JAGS where the same text means different things in them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from lacewing.bugs.syntax import Call, Dialect, Program
from lacewing.bugs.tree import calls_of
from lacewing.distributions.base import Scalar
from lacewing.distributions.graph import Draw, Graph
from lacewing.errors import ModelError, Span
from lacewing.ir.expr import Expr, table
from lacewing.ir.forms import transform, walk
from lacewing.ir.functions import maximum, minimum
from lacewing.ir.plates import Rows, Step, is_node
from lacewing.ir.ranges import Range, range_of
from lacewing.ir.schedule import Dependencies

_ONLY_IN: dict[Dialect, str] = {
    "bugs": "car.l1 car.normal car.proper cumulative cut density deviance dflat dloglik dpois.conv "
    "mv.car p.valueM post.p.value ranked replicate.post replicate.postM spatial.disc spatial.exp",
    "jags": "c dgen.gamma dim dinterval dmnorm.vcov dnormmix dordered.logit dordered.probit dround "
    "dscaled.gamma dscaled.wishart dsum ifelse length mexp order pnorm qnorm rep t",
}
RANGE_DIFFERENCE = "BUGS reads a:b+c as a:(b+c), but JAGS reads it as (a:b)+c"


class DialectNeeded(ModelError):
    """The text means one thing in BUGS and another in JAGS, and nothing says which this is."""

    def __init__(self, where: Span, difference: str) -> None:
        super().__init__(
            where,
            f"{difference}, and neither the program nor its data show which this is.",
            'Say which with --dialect bugs or --dialect jags (in Python, dialect="jags").',
        )


def call_only_in(dialect: Dialect, program: Program) -> Call | None:
    names = _ONLY_IN[dialect].split()
    return next((call for call in calls_of(program) if call.function in names), None)


def first_difference(as_bugs: Program, as_jags: Program) -> Span | None:
    pairs = zip(calls_of(as_bugs), calls_of(as_jags), strict=True)
    return next((a.span for a, b in pairs if a.function != b.function), None)


def same_model(first: Graph, second: Graph) -> bool:
    return list(_outline(first)) == list(_outline(second))


def _outline(graph: Graph) -> Iterator[object]:
    """Everything about a graph but the identity of its axes."""
    yield [(variable.name, variable.shape) for variable in graph.variables.values()]
    yield graph.memory.values(np.arange(graph.memory.size)).tobytes()
    for rows in (*graph.definitions, *graph.draws):
        target = rows.target.body if isinstance(rows, Draw) else rows.writes
        assert target is not None
        for expr in walk([target, *rows.expressions()]):
            yield expr.payload.tobytes() if expr.is_data else expr.op


def verify_roundings(graph: Graph, roundings: Sequence[tuple[Call, Expr]]) -> None:
    """The two meanings of `trunc` agree if the priors keep its argument from being negative."""
    if not roundings:
        return
    known = graph.memory.values(np.arange(graph.memory.size))
    lower, upper = (np.where(np.isnan(known), end, known) for end in (-np.inf, np.inf))

    def confined(expr: Expr) -> Expr | None:
        if not is_node(expr):
            return None
        least, most = (ends[expr.args[0].payload] for ends in (lower, upper))
        return minimum(maximum(expr, table(least.min())), table(most.max()))

    def span_of(expr: Expr | None) -> Range:
        return Range() if expr is None else range_of(transform(expr, confined))

    steps: list[Rows] = [*graph.definitions, *graph.draws]
    for group, _ in Dependencies(steps, graph.memory.size).groups:
        for rows in group:
            if isinstance(rows, Step):
                least = most = span_of(rows.value)
            elif isinstance(rows, Draw) and isinstance(family := rows.distribution, Scalar):
                least, most = span_of(family.support.lower), span_of(family.support.upper)
            else:
                continue
            if rows.writes is not None:
                lower[rows.writes.payload], upper[rows.writes.payload] = least.lower, most.upper
    for call, argument in roundings:
        if span_of(argument).lower < 0:
            difference = "BUGS rounds a negative number down in trunc, but JAGS rounds it up"
            raise DialectNeeded(call.span, difference)
