"""Divides a program's terms into observations and priors.

An observation is known by the first element of the data that its terms have as their target.
"""

from __future__ import annotations

import copy
import dataclasses
import re
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from lacewing.checks.partly_seen import PartlySeen
from lacewing.checks.tricks import Trick, trick_of
from lacewing.distributions.graph import Draw, Graph, Variable
from lacewing.distributions.indicators import Interval, Rounded
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.distributions.sums import Sum
from lacewing.errors import ModelError, Span
from lacewing.ir.expr import Expr, real, table
from lacewing.ir.functions import equal, where
from lacewing.ir.ops import Type, Values
from lacewing.ir.plates import any_within, count, is_node, lookup, reads, tables_in
from lacewing.ir.schedule import Dependencies
from lacewing.ir.tensor import Tensor
from lacewing.model.program import Program
from lacewing.structure.roles import assign_roles, mass_of

OWN_ADVICE = "Give each observation's term in a generated quantity called log_lik."


@dataclass(eq=False)
class Terms:
    graph: Graph  # a copy, whose memory checks may add to
    observed: list[Draw] = field(default_factory=list)  # a censored one has no `given`
    priors: list[Draw] = field(default_factory=list)
    simulated: list[Draw] = field(default_factory=list)  # unknowns that no observation depends on
    tricks: dict[Draw, Trick] = field(default_factory=dict)
    refusal: ModelError | None = None

    def verified(self) -> Terms:
        """Raises unless the observations are known, and there are some."""
        if self.refusal is not None:
            raise self.refusal
        if not self.observed:
            advice = OWN_ADVICE if self.graph.declares_unknowns else "Give data for the outcome."
            raise ModelError(None, "The model has no observations that can be checked.", advice)
        return self


def first_cell(draw: Draw) -> Expr:
    return draw.target[(0,) * len(draw.target.axes)]


def log_density_of(draw: Draw) -> Expr:
    """Of an observation, with every constant."""
    return draw.log_density(draw.given) if draw.given else mass_of(draw)


_FOUND: WeakKeyDictionary[Program, Terms] = WeakKeyDictionary()


def terms_of(program: Program) -> Terms:
    if program not in _FOUND:
        is_stan = program.translation.graph.declares_unknowns
        _FOUND[program] = _stan_terms(program) if is_stan else _bugs_terms(program)
    return _FOUND[program]


def _bugs_terms(program: Program) -> Terms:
    graph = program.translation.graph
    graph = dataclasses.replace(graph, memory=copy.deepcopy(graph.memory))
    terms = Terms(graph)
    roles = assign_roles(graph, graph.definitions, graph.draws)
    terms.priors, terms.simulated = list(roles.sampled), roles.simulated
    terms.observed += roles.integrated
    for draw in roles.likelihoods:
        assert draw.given is not None
        if isinstance(draw.distribution, Interval | Rounded | Sum):
            if not all(graph.memory.fold_constants(e).is_data for e in draw.expressions()):
                problem = "this observation is a function of unknowns, so it has no density."
                advice = "Only a dinterval or dround of a stochastic node, as it is, can be scored."
                terms.refusal = ModelError(draw.span, problem, advice)
        elif draw.given.body.is_data:
            terms.observed.append(draw)
        else:
            _add_partly_seen(terms, draw)
    for draw in terms.observed:
        if (trick := trick_of(draw, graph)) is not None:
            terms.tricks[draw] = trick
    if len(terms.tricks) < len(terms.observed):  # beside real data, a lone trick is a prior
        for draw in [draw for draw in terms.tricks if _variable_of(graph, draw).size == 1]:
            terms.observed.remove(draw)
            terms.priors.append(draw)
            del terms.tricks[draw]
    return terms


def _variable_of(graph: Graph, draw: Draw) -> Variable:
    variable = graph.variable_of(int(np.ravel(draw.target.body.payload)[0]))
    assert variable is not None
    return variable


def _add_partly_seen(terms: Terms, draw: Draw) -> None:
    """The missing parts of a vector are integrated out, if nothing else depends on them."""
    graph, cells = terms.graph, draw.target.body
    is_seen = table(graph.memory.known(cells.payload), cells.axes)
    missing = np.zeros(graph.memory.size, bool)
    missing[cells.payload[~is_seen.over(cells.axes)]] = True
    touched = missing.copy()
    Dependencies(graph.definitions, graph.memory.size).downstream(touched)
    others = [each for each in [*terms.priors, *graph.draws] if each.given or each in terms.priors]
    if any(
        touched[read.payload].any()
        for other in others
        for read in reads(other.distribution.expressions())
    ):
        problem = "part of this vector is missing, and other nodes depend on that part."
        terms.refusal = ModelError(draw.span, problem, "What was seen has no density of its own.")
        return
    parts = [p if p.target.axes else p.take(~lookup(missing, p.target.body)) for p in terms.priors]
    terms.priors = list(filter(None, parts))
    values = where(is_seen, table(graph.memory.values(cells.payload), cells.axes), 0)
    family = PartlySeen.of(draw.distribution, Tensor(draw.target.axes, real(is_seen)))
    given = Tensor(draw.target.axes, values)
    terms.observed.append(dataclasses.replace(draw, distribution=family, given=given))


def _stan_terms(program: Program) -> Terms:
    from lacewing.stan.front_end import Translation
    from lacewing.stan.outcomes import trace_outcomes
    from lacewing.stan.term_roles import Role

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
        elif role is Role.DOUBTFUL or (role is None and is_bare and _reads_data(draw)):
            terms.refusal = terms.refusal or _unidentified(draw.span)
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
    terms.observed += _renamed(graph, unnamed)
    return terms


def _reads_data(draw: Draw) -> bool:
    return any(each.type is Type.REAL for each in tables_in(draw.expressions()))


def _unidentified(span: Span | None) -> ModelError:
    problem = "this term may hold data, but it cannot be divided among single observations."
    return ModelError(span, problem, f"Write it in a loop, as y[n] ~ ... . {OWN_ADVICE}")


def _is_one_lump(graph: Graph, draw: Draw) -> bool:
    """One term that the program's own code has added up over a whole array."""
    is_bare = isinstance(draw.distribution, LogLikelihood)
    return is_bare and 1 < draw.target.size == _variable_of(graph, draw).size


def _stands_apart(graph: Graph, draw: Draw, is_own: bool, uses: Values) -> bool:
    """Whether its rows are not the data's own elements: they repeat them, or transform them."""
    cells = first_cell(draw).over(draw.plate)
    if (is_own or _variable_of(graph, draw).size == 1) and len(np.unique(cells)) < cells.size:
        return True
    assert draw.given is not None
    if not is_own or isinstance(draw.distribution, LogLikelihood) or uses[cells].max() > 1:
        return False
    return not is_given_as_it_is(graph, draw)


def is_given_as_it_is(graph: Graph, draw: Draw) -> bool:
    if draw.given is None or draw.given.shape != draw.target.shape:
        return False
    cells = draw.target[tuple(axis.index for axis in draw.given.axes)]
    return equal(graph.memory.load(cells), draw.given.body).is_constant(True)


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
