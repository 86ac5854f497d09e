"""Traces a program again, so that each term knows the elements of the data that it is about.

As in BUGS, the outcomes are then variables of the graph, and the targets of their `~` statements.
An ordinary run needs none of this, and does not pay for it.
"""

from __future__ import annotations

import dataclasses
from functools import partial

import numpy as np

from lacewing.distributions.graph import Graph, Variable
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.errors import ModelError, Span
from lacewing.ir.expr import Axis, real
from lacewing.ir.forms import substitute
from lacewing.ir.functions import integer
from lacewing.ir.ops import Op
from lacewing.ir.tensor import Tensor
from lacewing.stan import syntax
from lacewing.stan.formulas import Formula, Leaf
from lacewing.stan.front_end import Tracing, Translation
from lacewing.stan.mixtures import as_mixture
from lacewing.stan.registry import Rows
from lacewing.stan.term_roles import SHADOW, Role, TermRole, TermRoles
from lacewing.stan.types import VOID
from lacewing.stan.values import as_scalar


def trace_outcomes(
    translation: Translation, seed: int, unrolled: int
) -> tuple[Graph, dict[Span, TermRole]]:
    """The graph, and the role of each term of the model block."""
    data = translation.data
    run = Tracing(translation.program, dataclasses.replace(data, notes=[]), unrolled)
    run.read_data()
    run.transform_data(seed)
    bindings = {name: each for name, each in run.scope.bindings.items() if not each.type.members}
    found = TermRoles(run.program, {name: bool(each.type.rank) for name, each in bindings.items()})
    graph = run.tracer.recorder.graph
    shadows = [found.shadow(each) for role in found.roles.values() for each in role.outcomes]
    wanted = {node.name for node in syntax.walk(tuple(shadows)) if isinstance(node, syntax.Name)}
    for name, binding in bindings.items():
        if name + SHADOW in wanted:
            values = np.asarray(run.frame[binding.slot], float)
            variable = Variable(name, values.shape, graph.memory.reserve(values.size))
            graph.memory.fix(variable.elements, values)
            graph.variables[name] = variable
            numbers = variable.elements.astype(float)
            numbers.setflags(write=False)
            run.scope.declare(binding.span, name + SHADOW, binding.type)
            is_int = binding.type.base == "int"
            run.frame += [numbers if values.ndim else as_scalar(float(numbers), is_int), None]

    def with_outcome(formula: Formula) -> Formula:
        if (role := found.roles.get(formula.span)) is None or not role.outcomes:
            return formula
        if (leaf := _in_scope(run, [found.shadow(each) for each in role.outcomes])) is None:
            found.roles[formula.span] = TermRole(Role.DOUBTFUL)
            return formula
        spreads = role.role is Role.OWN or leaf.type.is_scalar
        tag, parts = partial(_tagged, role), (as_mixture(formula), leaf)
        return Formula(formula.span, VOID, "", tag, [Tensor], parts, is_elementwise=spreads)

    run.tracer.with_outcome = with_outcome
    return run.trace_model(), found.roles


def _in_scope(run: Tracing, outcomes: list[syntax.Expression | None]) -> Leaf | None:
    """After an inner loop over y[n, j], a term is about all of y[n]."""
    for outcome in outcomes:
        while outcome is not None:
            try:
                return run.expressions.leaf(outcome)
            except ModelError:
                if not isinstance(outcome, syntax.Index):
                    break
                if fewer := outcome.subscripts[:-1]:
                    outcome = dataclasses.replace(outcome, subscripts=fewer)
                else:
                    outcome = outcome.base if isinstance(outcome.base, syntax.Index) else None
    return None


def _tagged(role: TermRole, term: Rows | Tensor, outcome: Tensor) -> Rows:
    if isinstance(term, Tensor):
        if role.is_sum and len(outcome.shape) == 1:
            term = _opened(term, outcome.size)
        term = Rows(term.axes[: len(term.shape)], Tensor((), real(0)), LogLikelihood(term.body))
    rows, shape = term.axes, outcome.shape
    leads = len(shape) >= len(rows) + len(term.value.axes)
    if not (leads and shape[: len(rows)] == tuple(axis.size for axis in rows)):
        rows = ()
    own = tuple(map(Axis, shape[len(rows) :]))
    if not outcome.size:
        return term
    elements = integer(outcome[tuple(axis.index for axis in (*rows, *own))])
    return dataclasses.replace(term, outcome=Tensor(own, elements))


def _opened(term: Tensor, size: int) -> Tensor:
    """The parts of a vectorised tail. Equal parts have already become a product."""
    total, axis = term.body, Axis(size)
    if total.op is Op.REDUCE and total.payload.axes[0].size == size:
        return Tensor((axis,), substitute(total.args[0], {total.payload.axes[0]: axis.index}))
    if total.op is Op.MULTIPLY and total.args[1].is_constant(size):
        return Tensor((axis,), total.args[0])
    return term
