"""An observed sum is solved for one of its terms, so that every move of the others keeps it."""

import dataclasses

import numpy as np

from lacewing.distributions.graph import Draw, Graph
from lacewing.distributions.sums import Sum
from lacewing.errors import ModelError
from lacewing.ir.expr import Expr, axes_of, table
from lacewing.ir.forms import transform
from lacewing.ir.functions import equal, where
from lacewing.ir.ops import Values
from lacewing.ir.plates import Step, count, is_node, lookup, reads, row_numbers
from lacewing.ir.statements import OUTPUT
from lacewing.structure.inlining import inline
from lacewing.structure.terms import linear_pieces


def solve_sums(graph: Graph) -> tuple[list[Step], list[Draw]]:
    """The graph's definitions and draws, with no observed sum left among them."""
    memory = graph.memory
    draws, gaps = [], []
    for draw in graph.draws:
        if isinstance(family := draw.distribution, Sum):
            excess = family.total - draw.value().body
            gaps.append(Step(draw.plate, excess, draw.target.body, OUTPUT, span=draw.span))
        else:
            draws.append(draw)
    if not gaps:
        return graph.definitions, draws
    gaps = [step for step in inline([*graph.definitions, *gaps], memory) if step.array is OUTPUT]
    zero = memory.allocate(())
    memory.fix(zero.payload, np.array(0.0))
    kind = np.zeros(memory.size, np.int8)  # 1 for a discrete unknown, 2 for a continuous one
    for prior in draws:
        if prior.writes is not None:
            kind[prior.writes.payload] = 1 if prior.distribution.discrete else 2
    uses = np.zeros(memory.size, np.int64)
    for gap in gaps:
        for read in reads([gap.value]):
            np.add.at(
                uses, read.over([*gap.plate, *[a for a in read.axes if a not in gap.plate]]), 1
            )

    definitions, solved = list(graph.definitions), np.zeros(memory.size, bool)
    for gap in gaps:
        if gap.value.is_data:
            _verify_holds(gap, graph)
            continue
        pivots, factors = _pivots(gap, kind, uses == 1)

        def without_pivot(expr: Expr, pivots: Expr = pivots) -> Expr | None:
            if not is_node(expr):
                return None
            return memory.load(where(equal(expr.args[0], pivots), zero, expr.args[0]))

        value = -transform(gap.value, without_pivot) / factors
        definitions.append(Step(gap.plate, value, pivots, span=gap.span))
        solved[pivots.payload] = True

    result: list[Draw | None] = []
    for draw in draws:
        if draw.writes is None or draw.target.axes:
            result.append(draw)
            continue
        part = draw.take(is_solved := lookup(solved, draw.writes))
        result += [draw.take(~is_solved), part and dataclasses.replace(part, given=part.value())]
    return definitions, list(filter(None, result))


def _verify_holds(gap: Step, graph: Graph) -> None:
    assert gap.target is not None
    errors = gap.value.over(gap.plate)
    if (wrong := np.abs(errors) > 1e-8).any():
        element = int(gap.target.over(gap.plate)[wrong].flat[0])
        problem = f"{graph.name_of(element)} is not the sum of its terms"
        raise ModelError(gap.span, f"{problem}{graph.data_behind(gap.span, element)}.")


def _pivots(gap: Step, kind: Values, is_lone: Values) -> tuple[Expr, Expr]:
    """In each row, an unknown that is in no other sum, and its factor. A continuous one is best."""
    rows = count(gap.plate)
    pivots, factors, best = np.full(rows, -1), np.ones(rows), np.zeros(rows)
    has_continuous = np.zeros(rows, bool)
    for factor, expr, _ in linear_pieces(gap.value):
        if is_node(expr):
            parts = [expr.args[0], factor, row_numbers(gap.plate)]
            elements, weights, row = (part.over(axes_of(parts)).ravel() for part in parts)
            has_continuous[row[kind[elements] == 2]] = True
            usable = is_lone[elements] & np.where(
                kind[elements] == 2, weights != 0, abs(weights) == 1
            )
            for rank in (1, 2):
                chosen = usable & (kind[elements] == rank) & (best[row] <= rank)
                at, last = np.unique(row[chosen][::-1], return_index=True)
                pivots[at], factors[at] = elements[chosen][::-1][last], weights[chosen][::-1][last]
                best[at] = rank
    if (best < 1 + has_continuous).any():
        raise ModelError(
            gap.span,
            "this observed sum is not supported: none of its terms can be solved for.",
            "One term must be a stochastic node of one number that is in no other observed sum.",
        )
    shape = [axis.size for axis in gap.plate]
    return table(pivots.reshape(shape), gap.plate), table(factors.reshape(shape), gap.plate)
