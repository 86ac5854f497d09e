"""The priors that can be drawn from directly, for new groups and for the prior predictive."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numpy as np

from lacewing.checks.pointwise import prior_term
from lacewing.checks.terms import Terms
from lacewing.distributions.base import Distribution, Scalar, Vector
from lacewing.distributions.bounded import Censored, Truncated
from lacewing.distributions.graph import Draw, Graph
from lacewing.distributions.intervals import Uniform
from lacewing.distributions.location_scale import Flat, LogLikelihood
from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import equal
from lacewing.ir.ops import Values
from lacewing.ir.plates import Rows, Step, any_within, count, is_node, lookup, reads, written_by
from lacewing.ir.schedule import Dependencies


@dataclass(frozen=True)
class Generative:
    """`priors` give each element its distribution, given the unknowns that it depends on."""

    terms: Terms
    priors: list[Draw]
    unknown: Values  # marks every unknown element
    is_joint: bool  # whether their product is the whole prior, with no other term in the unknowns
    improper: Values  # marks those that are flat on an unbounded range

    def downstream(self, fresh: Values) -> Values:
        """The unknowns that must be drawn again if these are."""
        steps: list[Rows] = [*self.terms.graph.definitions, *self.priors]
        marked = fresh.copy()
        Dependencies(steps, len(marked)).downstream(marked)
        return np.asarray(marked & self.unknown)

    def steps(self, fresh: Values) -> list[Step]:
        rows = [p.take(any_within(lookup(fresh, p.target.body), p.plate)) for p in self.priors]
        return [prior.simulated() for prior in rows if prior]


def generative(terms: Terms) -> Generative:
    size, every = terms.graph.memory.size, [*terms.priors, *terms.simulated]
    declared = [draw for draw in every if draw.given is None]
    statements = [draw for draw in every if draw.given is not None]
    bounds, is_free = np.full((2, size), np.nan), np.zeros(size, bool)
    priors: list[Draw] = []
    for draw in declared:
        family, cells = draw.distribution, draw.target.body
        if (ends := _flat_between(family)) is not None:
            for row, end in enumerate(ends):
                bounds[row, cells.over(draw.plate)] = end.over(draw.plate)
        elif terms.graph.declares_unknowns:
            is_free[cells.payload] = isinstance(family, Vector)
        elif (isinstance(family, Censored) and _can_draw(draw)) or (
            family.normalised and _can_draw(draw)
        ):
            priors.append(draw)
    is_joint = not any(isinstance(p.distribution, Censored) for p in priors)
    subjects = np.zeros(size, np.int64)  # how many terms are about each element
    for draw in statements:
        subjects += _about(terms, draw)
    for draw in statements:
        if (prior := _as_prior(draw, bounds, is_free, subjects)) is not None:
            priors.append(prior)
        is_joint &= prior is not None and _has_fixed_mass(draw.distribution, prior.distribution)
    is_bare = ~np.isnan(bounds[0]) & (subjects == 0)
    is_finite = np.isfinite(bounds).all(axis=0)
    for draw in declared:
        if _flat_between(draw.distribution) and (
            part := draw.take(lookup(is_bare & is_finite, draw.target.body))
        ):
            family = Uniform(*[lookup(end, part.target.body) for end in bounds])
            priors.append(dataclasses.replace(part, distribution=family))
    if cyclic := _on_cycles(terms.graph, priors):  # as in a ~ dunif(0, b); b ~ dunif(a, 1)
        priors, is_joint = [prior for prior in priors if prior not in cyclic], False
    return Generative(terms, priors, written_by(declared, size), is_joint, is_bare & ~is_finite)


def _on_cycles(graph: Graph, draws: list[Draw]) -> list[Draw]:
    """Those with rows that depend on themselves, and so cannot be drawn in any order."""
    everything: list[Rows] = [*graph.definitions, *draws]
    return [
        step
        for steps, knot in Dependencies(everything, graph.memory.size).groups
        if knot is not None and any(isinstance(step, Draw) for step in steps)
        for step, rows in zip(steps, knot.rows_on_cycles(), strict=True)
        if isinstance(step, Draw) and not rows.is_constant(False)
    ]


def _flat_between(family: Distribution) -> tuple[Expr, Expr] | None:
    """The bounds of a flat prior, if they are data."""
    if isinstance(family, Flat):
        return real(-np.inf), real(np.inf)
    if not (isinstance(family, Truncated | Censored) and isinstance(family.base, Flat)):
        return None
    lower = real(-np.inf) if family.lower is None else family.lower
    upper = real(np.inf) if family.upper is None else family.upper
    return (lower, upper) if lower.is_data and upper.is_data else None


def _can_draw(draw: Draw) -> bool:
    try:
        draw.simulated()
    except NotImplementedError:
        return False
    return True


def _about(terms: Terms, draw: Draw) -> Values:
    """The unknowns behind a statement's value or, if it has none, behind all of it."""
    assert draw.given is not None
    marked = np.zeros(terms.graph.memory.size, bool)
    for read in reads([prior_term(draw) if draw.given.body.is_data else draw.given.body]):
        marked[read.payload] = True
    Dependencies(terms.graph.definitions, len(marked)).upstream({}, marked)
    return marked


def _as_prior(draw: Draw, bounds: Values, is_free: Values, subjects: Values) -> Draw | None:
    """A Stan statement as the only prior of the parameters on its left."""
    family, value = draw.distribution, draw.given
    if value is None or not is_node(value.body) or isinstance(family, LogLikelihood):
        return None
    cells = value.body.args[0]
    elements = np.unique(cells.payload)
    if len(elements) < count(draw.plate) * value.size or (subjects[elements] > 1).any():
        return None
    lower, upper = (lookup(end, cells) for end in bounds)
    if isinstance(family, Scalar):
        if np.isnan(bounds[0, elements]).any():
            return None
        if (bounded := Truncated(family, lower, upper)).support != family.support:
            low, high = bounded.support.lower, bounded.support.upper
            family = Truncated(family, low, high)
    elif not (np.isinf(bounds[:, elements]).all() or _is_constrained(family, is_free[elements])):
        return None
    target = value.map(lambda load: load.args[0])
    prior = dataclasses.replace(draw, target=target, distribution=family, given=None)
    return prior if family.normalised and _can_draw(prior) else None


def _is_constrained(family: Distribution, is_declared_so: Values) -> bool:
    has_own_space = isinstance(family, Vector) and type(family).constrain is not Vector.constrain
    return has_own_space and bool(is_declared_so.all())


def _has_fixed_mass(written: Distribution, bounded: Distribution) -> bool:
    """Stan does not divide by the mass within a declaration's bounds, so it must not vary."""
    if written is bounded or all(part.is_data for part in bounded.expressions()):
        return True
    assert isinstance(written, Scalar) and isinstance(bounded, Truncated)
    ends = [end for end in (bounded.lower, bounded.upper) if end is not None]
    spread = written.location_and_scale
    return spread is not None and all(equal(end, spread[0]).is_constant(True) for end in ends)
