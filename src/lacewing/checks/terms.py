"""Divides a program's terms into observations and priors.

An observation is known by the first element of the data that its terms have as their target.
"""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from lacewing.checks.partly_seen import PartlySeen
from lacewing.checks.tricks import Trick, trick_of
from lacewing.distributions.bounded import Censored
from lacewing.distributions.graph import Draw, Graph, Variable
from lacewing.distributions.indicators import Interval, Rounded
from lacewing.distributions.sums import Sum
from lacewing.errors import ModelError
from lacewing.ir.expr import Expr, real, table
from lacewing.ir.functions import equal, where
from lacewing.ir.knots import CycleError
from lacewing.ir.ops import Type
from lacewing.ir.plates import Rows, Step, lookup, reads, tables_in
from lacewing.ir.schedule import Dependencies, only_needed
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
    doubtful: list[Draw] = field(default_factory=list)  # Stan terms that could be either
    tricks: dict[Draw, Trick] = field(default_factory=dict)
    refusal: ModelError | None = None

    @property
    def are_known(self) -> bool:
        return bool(self.observed) and self.refusal is None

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
        if program.translation.graph.declares_unknowns:
            from lacewing.checks.stan_terms import stan_terms  # here, since it loads the front end

            _FOUND[program] = stan_terms(program)
        else:
            _FOUND[program] = _bugs_terms(program)
        found = _FOUND[program]
        if program.titles is not None and not found.are_known:
            problem = "This analysis's program does not score its observations one by one."
            found.refusal = ModelError(None, problem, "Its own report has the checks that apply.")
    return _FOUND[program]


def _bugs_terms(program: Program) -> Terms:
    graph = program.translation.graph
    graph = dataclasses.replace(graph, memory=copy.deepcopy(graph.memory))
    terms = Terms(graph)
    try:
        roles = assign_roles(graph, graph.definitions, graph.draws)
    except CycleError as cycle:  # once an outcome is missing, a total made from it closes one
        raise graph.cycle_error(cycle) from None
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
    outcomes = {variable_of(graph, draw) for draw in terms.observed}
    for draw in roles.sampled:
        if isinstance(draw.distribution, Censored) and variable_of(graph, draw) in outcomes:
            problem = "these censored values have no probability of their own"
            reason = "other observations depend on them, or their distribution has no CDF"
            terms.refusal = ModelError(draw.span, f"{problem}: {reason}.")
    for draw in terms.observed:
        if (trick := trick_of(draw, graph)) is not None:
            terms.tricks[draw] = trick
    if len(terms.tricks) < len(terms.observed):  # beside real data, a lone trick is a prior
        for draw in [draw for draw in terms.tricks if variable_of(graph, draw).size == 1]:
            terms.observed.remove(draw)
            terms.priors.append(draw)
            del terms.tricks[draw]
            rate = Step((), draw.distribution.expressions()[0])
            if reads_data(only_needed([*graph.definitions, rate], graph.memory.size)):
                problem = "this one term reads arrays of data, so it may hold many observations."
                terms.refusal = ModelError(draw.span, problem, "Give each its own dummy node.")
    return terms


def reads_data(steps: Sequence[Rows]) -> bool:
    tables = tables_in(expr for step in steps for expr in step.expressions())
    return any(each.type is Type.REAL for each in tables)


def variable_of(graph: Graph, draw: Draw) -> Variable:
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


def is_given_as_it_is(graph: Graph, draw: Draw) -> bool:
    if draw.given is None or draw.given.shape != draw.target.shape:
        return False
    cells = draw.target[tuple(axis.index for axis in draw.given.axes)]
    return equal(graph.memory.load(cells), draw.given.body).is_constant(True)
