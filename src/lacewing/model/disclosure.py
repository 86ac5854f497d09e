"""Which of a fit's variables would give the data away."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lacewing.bugs.syntax import Stochastic
from lacewing.bugs.tree import names_in, relations
from lacewing.distributions.graph import Graph, Variable
from lacewing.ir.expr import real
from lacewing.ir.ops import Values
from lacewing.ir.plates import Rows, written_by
from lacewing.ir.schedule import Dependencies
from lacewing.ir.tensor import Tensor
from lacewing.model.outputs import DEVIANCE
from lacewing.model.redaction import TypedValues
from lacewing.model.run import Run
from lacewing.stan import syntax

_FEWEST = 5  # observations or subjects behind a figure that is shared
_MOST_GROUPS, _MOST_PROBES = 5, 64
_TYPED = "(numbers typed in)"


class _Flow(NamedTuple):
    targets: set[str]
    reads: set[str]
    extents: set[str]  # those of `reads` that give the length of a loop or an array


def revealing(run: Run) -> set[str]:
    """The data, the unknowns of individuals, and all that is computed from either.

    A value computed from data and parameters gives the data back to whoever has the parameters.
    """
    translation: Any = run.program.translation
    outputs, graph, data = run.outputs, run.outputs.graph, translation.data.arrays
    variables, typed = graph.variables, TypedValues(translation.language)
    given = translation.used & {*data}
    if translation.language == "stan":
        flows = list(_stan_flows(translation.program, typed))
        given |= _assigned((translation.program.data, translation.program.transformed_data))
    else:
        flows = list(_bugs_flows(translation.program, typed))
        given |= set(_exactly_observed(translation.program))
    extents = set().union(*[flow.extents for flow in flows])
    extents = extents.difference(*[flow.targets for flow in flows])
    given -= {name for name in extents if name in data and data[name].size == 1}

    def having(marked: Values) -> set[str]:
        return {name for name, v in variables.items() if marked[v.elements].any()}

    roles = outputs.plan.roles
    sampled = having(written_by(roles.sampled, len(outputs.varying)))
    censored = having(written_by(roles.integrated, len(outputs.varying)))
    constants = set(variables) - having(outputs.varying)  # they may be data that were typed in
    found = _downstream({_TYPED, *given, *censored, *constants - extents}, flows, sampled)
    subjects = _Subjects(graph)
    own = {name for name in sampled if subjects.have_their_own(variables[name])}
    personal = _downstream(own, flows, sampled)
    # A total over individuals, such as the size of a population, is a result like any other.
    totals = {name for name in personal & {*variables} if subjects.is_total(variables[name], own)}
    found |= _downstream(own, flows, sampled | totals)
    if translation.language == "stan":  # the members of a tuple are pair.1, pair.2
        found |= {name for name in variables if name.partition(".")[0] in found}
    return {DEVIANCE, *found, *constants}


class _Subjects:
    """Tells the unknowns of single subjects or small groups from those of a population."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        # Latent values count as observations of whatever their distributions read.
        self.rows = [replace(draw, given=Tensor((), real(0))) for draw in graph.draws]
        steps: list[Rows] = [*graph.definitions, *self.rows]
        self.dependencies = Dependencies(steps, graph.memory.size)

    def _marked(self, elements: Values) -> Values:
        marked = np.zeros(self.graph.memory.size, bool)
        marked[elements] = True
        return marked

    def _observations_of(self, elements: Values) -> int:
        masks = self.dependencies.downstream(self._marked(elements))
        return sum(int(masks[row].over(row.plate).sum()) for row in self.rows)

    def have_their_own(self, variable: Variable) -> bool:
        """Whether some element bears on few observations, or on a small share of its array's."""
        if (elements := variable.elements.ravel()).size == 1:
            return False
        if (total := self._observations_of(elements)) < _FEWEST * elements.size:
            return True
        least = max(_FEWEST, total / _MOST_GROUPS)
        probes = np.unique(np.linspace(0, elements.size - 1, _MOST_PROBES).astype(int))
        return any(self._observations_of(elements[[k]]) < least for k in probes)

    def is_total(self, variable: Variable, own: set[str]) -> bool:
        if variable.size > 1:
            return False
        self.dependencies.upstream({}, behind := self._marked(variable.elements))
        counts = [behind[self.graph.variables[name].elements].sum() for name in own]
        return any(counts) and all(count >= _FEWEST for count in counts if count)


def _downstream(names: set[str], flows: list[_Flow], unreached: set[str]) -> set[str]:
    found, size = set(names), -1
    while size < (size := len(found)):
        for flow in flows:
            if flow.reads & found:
                found |= flow.targets - unreached
    return found


def _bugs_flows(program: Any, typed: TypedValues) -> Iterator[_Flow]:
    for relation in relations(program.model):
        reads = {n.name for n in relation.variables_in([*relation.placing, *relation.right])}
        if typed.are_in(relation.statement.span):
            reads.add(_TYPED)
        extents = names_in([loop.values for loop in relation.loops])
        yield _Flow({relation.target.name}, reads, {n.name for n in extents})


def _exactly_observed(program: Any) -> Iterator[str]:
    """The terms of an observed sum add up to it in every draw."""
    for relation in relations(program.model):
        node = relation.statement
        if isinstance(node, Stochastic) and node.distribution.function in ("dsum", "sum", "dround"):
            yield from (name.name for name in relation.variables_in([node.distribution]))


def _stan_flows(program: syntax.Program, typed: TypedValues) -> Iterator[_Flow]:
    """All that an outermost statement assigns is taken to depend on all that it mentions."""
    yield _Flow(set(), set(), _extents((program.data, program.parameters)))
    for node in (
        *program.functions,
        *program.transformed_parameters,
        *program.generated_quantities,
    ):
        reads = _names(node) | {f"{name}()" for name in syntax.called(node)}
        if any(typed.are_in(n.span) for n in syntax.walk(node) if isinstance(n, syntax.Literal)):
            reads.add(_TYPED)
        if isinstance(node, syntax.Function):  # whose other names are its own
            yield _Flow({f"{node.name}()"}, reads - _names(node), set())
        else:
            yield _Flow(_assigned(node), reads, _extents(node))


def _names(root: object) -> set[str]:
    return {node.name for node in syntax.walk(root) if isinstance(node, syntax.Name)}


def _assigned(root: object) -> set[str]:
    found = set()
    for node in syntax.walk(root):
        if isinstance(node, syntax.Declaration):
            found.add(node.name)
        elif isinstance(node, syntax.Assignment):
            parts = list(syntax.walk(node.target))
            indices = tuple(part.subscripts for part in parts if isinstance(part, syntax.Index))
            in_subscripts = set(syntax.walk(indices))
            found |= {
                p.name for p in parts if isinstance(p, syntax.Name) and p not in in_subscripts
            }
    return found


def _extents(root: object) -> set[str]:
    sized = [node for node in syntax.walk(root) if isinstance(node, syntax.Sized)]
    return _names(tuple((node.dimensions, node.sizes) for node in sized))
