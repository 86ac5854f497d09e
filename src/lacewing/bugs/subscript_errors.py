"""Says which element a subscript asks for, and why there is none."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lacewing.bugs.calls import show_sizes
from lacewing.bugs.known import fails_on_data, with_gaps
from lacewing.bugs.scope import Scope, first_value
from lacewing.bugs.syntax import Name
from lacewing.bugs.tree import names_in
from lacewing.errors import ModelError, show_result
from lacewing.ir.expr import Expr

if TYPE_CHECKING:
    from lacewing.bugs.translation import Translator


def verify_inside(
    translator: Translator, name: Name, dimension: int, position: Expr, size: int, scope: Scope
) -> None:
    outside = fails_on_data(translator.memory, (position >= 1) & (position <= size))
    if outside.is_constant(False):
        return
    node, row = name.subscripts[dimension], scope.row_where(outside)
    assert node is not None
    counters = {part.name for part in names_in([node])}
    from_data = any(part.subscripts for part in names_in([node]))
    loops = [loop for loop in scope.loops if loop.counter in counters and not from_data]
    shape, asked = translator.variables(name).shape, spelt_out(translator, name, row)
    if first_value(with_gaps(translator.memory, position), outside) < 1:
        advice = "Subscripts count from 1."
        if from_data:
            advice += " To number a column from 1, use --set 'group=index(column)'."
    else:
        extent = f"only {size} element{'s' * (size != 1)}"
        extent = f"size {show_sizes(shape)}" if len(shape) > 1 else extent
        advice = f"{name.name} has {extent} {translator.variables.origin(name.name)}."
    for loop in loops:
        advice += f" On line {loop.span.line}, {loop.counter} runs over {loop.values.span.text}"
        advice += f"{translator.evidence.clause([loop.values], row)}."
    asking = f"{name.span.text} asks for {asked}" if counters else f"there is no {asked}"
    problem = f"{asking}{row.describe()}{translator.evidence.clause([node], row)}."
    raise ModelError(name.span, problem, advice)


def spelt_out(translator: Translator, name: Name, row: Scope) -> str:
    """`y[3,1:4]` for `y[i, 1:K]`, in one row."""
    parts = []
    for node, value in zip(name.subscripts, translator.subscripts(name, row), strict=True):
        numbers = None if value is None else with_gaps(translator.memory, value.body)
        parts.append("" if node is None or numbers is None else _short(numbers) or node.span.text)
    return f"{name.name}[{','.join(parts)}]" if parts else name.name


def _short(value: Expr) -> str:
    """A number, a range or a few numbers, or "" for anything else."""
    if not value.is_data or np.isnan(numbers := np.ravel(value.payload)).any():
        return ""
    if (np.diff(numbers) == 1).all():
        return ":".join(dict.fromkeys(map(show_result, numbers[[0, -1]])))
    return f"c({','.join(map(show_result, numbers))})" if len(numbers) < 9 else ""
