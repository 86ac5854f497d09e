"""Finds the observations among the terms of a Stan program."""

from __future__ import annotations

import dataclasses
import re

import numpy as np

from lacewing.checks.terms import (
    OWN_ADVICE,
    Terms,
    first_cell,
    is_given_as_it_is,
    reads_data,
    variable_of,
)
from lacewing.distributions.base import Scalar
from lacewing.distributions.bounded import Censored, Truncated
from lacewing.distributions.graph import Draw, Graph, Variable
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.errors import ModelError, Span
from lacewing.ir.expr import real, table
from lacewing.ir.forms import substitute
from lacewing.ir.functions import equal
from lacewing.ir.ops import Values
from lacewing.ir.plates import any_within, count, is_node, lookup, reads, written_by
from lacewing.ir.schedule import Dependencies
from lacewing.ir.tensor import Tensor
from lacewing.model.program import Program
from lacewing.stan.front_end import Translation
from lacewing.stan.outcomes import trace_outcomes
from lacewing.stan.term_roles import Role


def stan_terms(program: Program) -> Terms:
    assert isinstance(program.translation, Translation)
    graph, roles = trace_outcomes(program.translation, program.seed, program.unrolled)
    terms, memory = Terms(graph), graph.memory
    tagged: list[tuple[Draw, bool]] = []
    unnamed: list[Draw] = []
    for draw in graph.draws:
        role = roles[draw.span].role if draw.span in roles else None
        is_bare = isinstance(draw.distribution, LogLikelihood)
        if draw.given is None:
            terms.priors.append(draw)
        elif role in (Role.OWN, Role.SHARED):
            tagged.append((draw, role is Role.OWN))
        elif all(part.is_data for part in draw.expressions()):
            continue
        elif role is Role.DOUBTFUL or (role is None and is_bare and reads_data([draw])):
            terms.refusal = terms.refusal or _unidentified(draw.span)
            terms.doubtful.append(draw)
        elif role is Role.PRIOR or draw.given.body.is_constant(0):
            terms.priors.append(draw)
        else:
            body = draw.given.body
            is_known = real(body.is_data) > 0
            if is_node(body):
                is_known = table(memory.known(body.args[0].payload), body.args[0].axes)
            some, every = any_within(is_known, draw.plate), ~any_within(~is_known, draw.plate)
            if not equal(some, every).is_constant(True):
                terms.refusal = terms.refusal or _unidentified(draw.span)
            terms.priors += filter(None, [draw.take(~every)])
            if seen := draw.take(every):
                unnamed.append(seen.map(memory.fold_constants))
    uses = np.zeros(memory.size, np.int64)
    for draw, _ in tagged:
        np.add.at(uses, first_cell(draw).over(draw.plate), 1)
    for draw, is_own in tagged:
        if _is_one_lump(graph, draw):
            terms.refusal = terms.refusal or _unidentified(draw.span)
        is_apart = _stands_apart(graph, draw, is_own, uses)
        (unnamed if is_apart else terms.observed).append(draw)
    terms.observed = _joined(graph, terms.observed) + _renamed(graph, unnamed)
    if terms.observed:
        for draw in [prior for prior in terms.priors if prior.given]:
            _adopt_if_censored(terms, draw)
    return terms


def _joined(graph: Graph, draws: list[Draw]) -> list[Draw]:
    """Where one term is about a whole vector, the terms of its elements are part of the same."""
    draws = sorted(draws, key=lambda draw: -draw.target.size)
    first = np.arange(graph.memory.size)
    for draw in reversed(draws):
        axes = (*draw.plate, *draw.target.axes)
        first[draw.target.body.over(axes)] = first_cell(draw).over(axes)
    return [
        draw
        if np.array_equal(first[(cells := first_cell(draw)).payload], cells.payload)
        else dataclasses.replace(draw, target=Tensor((), lookup(first, cells)))
        for draw in draws
    ]


def _adopt_if_censored(terms: Terms, draw: Draw) -> None:
    """Bounded parameters that nothing else uses, as in Stan's manual, are censored values."""
    graph, family, value = terms.graph, draw.distribution, draw.given
    if not (value and is_node(value.body) and isinstance(family, Scalar)):
        return
    cells = value.body.args[0]
    declared = [
        prior
        for prior in terms.priors
        if prior.writes is not None and np.array_equal(prior.writes.payload, cells.payload)
    ]
    if (
        len(declared) != 1
        or len(draw.plate) < len(cells.axes)
        or cells.payload.size != count(draw.plate)
    ):
        return
    bounds = declared[0].distribution
    if not isinstance(bounds, Truncated) or not all(e.is_data for e in bounds.expressions()):
        return
    renamed = dict(zip(declared[0].target.body.axes, [a.index for a in cells.axes], strict=True))
    ends = [
        None if end is None else substitute(end, renamed) for end in (bounds.lower, bounds.upper)
    ]
    censored = Censored(family, *ends)
    if type(family).log_cdf is Scalar.log_cdf or censored.log_mass().is_data:
        return
    touched = written_by(declared, graph.memory.size)
    Dependencies(graph.definitions, graph.memory.size).downstream(touched)
    others = [each for each in [*terms.priors, *terms.observed] if each is not draw]
    if not any(touched[r.payload].any() for each in others for r in reads(each.expressions())):
        terms.priors = [prior for prior in terms.priors if prior not in (draw, *declared)]
        terms.observed.append(Draw(draw.plate, Tensor((), cells), censored, span=draw.span))


def _unidentified(span: Span | None) -> ModelError:
    problem = "this term may hold data, but it cannot be divided among single observations."
    advice = "Write a likelihood as y[n] ~ ..., and a prior as b ~ ..., with a function if need be."
    return ModelError(span, problem, f"{advice} {OWN_ADVICE}")


def _is_one_lump(graph: Graph, draw: Draw) -> bool:
    """One term that the program's own code has added up over a whole array."""
    is_bare = isinstance(draw.distribution, LogLikelihood)
    return is_bare and 1 < draw.target.size == variable_of(graph, draw).size


def _stands_apart(graph: Graph, draw: Draw, is_own: bool, uses: Values) -> bool:
    """Whether its rows are not the data's own elements: they repeat them, or transform them."""
    cells = first_cell(draw).over(draw.plate)
    if (is_own or variable_of(graph, draw).size == 1) and len(np.unique(cells)) < cells.size:
        return True
    assert draw.given is not None
    if not is_own or isinstance(draw.distribution, LogLikelihood) or uses[cells].max() > 1:
        return False
    return not is_given_as_it_is(graph, draw)


def _renamed(graph: Graph, draws: list[Draw]) -> list[Draw]:
    """The same draws, about new variables that are named after their text, such as log(y)."""
    by_name: dict[str, list[Draw]] = {}
    for draw in draws:
        assert draw.span is not None
        text = draw.span.text
        subject = text.partition("~")[0] if "~" in text else re.split(r"[(|]", text, maxsplit=1)[-1]
        name = re.sub(r"\[[^][]*(\[[^][]*\][^][]*)*\]|\|.*", "", subject).strip()
        by_name.setdefault(name, []).append(draw)
    found = []
    for name, group in by_name.items():
        old = np.concatenate([first_cell(draw).over(draw.plate).ravel() for draw in group])
        given = [draw.given for draw in group if draw.given]
        sizes = np.repeat([each.size for each in given], [count(draw.plate) for draw in group])
        order, starts = np.argsort(old, kind="stable"), np.empty(len(old), np.int64)
        starts[order] = np.cumsum(sizes[order]) - sizes[order]
        shapes = {each.shape for each in given}
        shape = (len(old), *shapes.pop()) if len(shapes) == 1 else (int(sizes.sum()),)
        variable = Variable(name, shape, graph.memory.reserve(int(sizes.sum())))
        graph.variables[name + "'" * (name in graph.variables)] = variable
        for draw, value in zip(group, given, strict=True):
            own, starts = starts[: count(draw.plate)], starts[count(draw.plate) :]
            first = table(own.reshape([axis.size for axis in draw.plate]), draw.plate)
            offsets = table(np.arange(value.size).reshape(value.shape), value.axes)
            cells, axes = first + offsets + variable.start, (*draw.plate, *value.axes)
            is_bare = isinstance(draw.distribution, LogLikelihood)
            seen = graph.memory.load(first_cell(draw)) if is_bare else value.body
            graph.memory.fix(cells.over(axes), seen.over(axes))
            found.append(dataclasses.replace(draw, target=Tensor(value.axes, cells)))
    return found
