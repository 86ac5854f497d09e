"""Value numbering: stored elements that must be equal become one, so like subjects look alike."""

from collections.abc import Sequence

import numpy as np

from lacewing.ir.expr import Expr
from lacewing.ir.forms import transform
from lacewing.ir.plates import NODES, Step, columns_of, count, distinct, is_node, lookup, tables_in
from lacewing.ir.schedule import Dependencies, only_needed


def merge_equal_elements(steps: Sequence[Step], size: int) -> list[Step]:
    """Such as the transition array of a multistate model, which repeats for every animal."""
    same_as = np.arange(size)

    def merged(expr: Expr) -> Expr | None:
        return NODES[lookup(same_as, expr.args[0])] if is_node(expr) else None

    result = []
    for group, knot in Dependencies(steps, size).groups:
        for step in group:
            result.append(step := step.with_value(transform(step.value, merged)))
            if knot is None and step.writes is not None:
                columns = columns_of(tables_in([step.value]), step.plate)
                first, kind = distinct([np.zeros(count(step.plate), bool), *columns])
                elements = step.writes.over(step.plate).ravel()
                same_as[elements] = elements[first[kind]]
    return only_needed(result, size)
