"""A fit's log density in each draw, divided into its likelihood and the statements of its prior."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lacewing.checks.pointwise import LOG_LIK, Pointwise, pointwise, prior_term
from lacewing.checks.prior_roles import PriorRoles
from lacewing.checks.replay import Kernel, kernel_of, prepared
from lacewing.checks.terms import log_density_of
from lacewing.distributions.graph import Draw
from lacewing.distributions.location_scale import Flat
from lacewing.errors import ModelError, Span
from lacewing.ir.expr import lift
from lacewing.ir.ops import Values
from lacewing.ir.plates import Step
from lacewing.ir.statements import OUTPUT
from lacewing.model import Fit
from lacewing.structure.terms import total_of

LPRIOR = "lprior"  # as brms and priorsense call the total of the priors
_SPLITS = 8


@dataclass(frozen=True, eq=False)
class Statement:
    span: Span
    rows: list[Draw]
    is_belief: bool  # and not the distribution of some effects
    log_density: Values  # on the user's scale, as (chain, draw)


@dataclass(frozen=True, eq=False)
class LogDensities:
    likelihood: Values
    statements: list[Statement]  # those that are not flat
    roles: PriorRoles


def log_densities(fit: Fit) -> LogDensities:
    found = pointwise(fit)
    terms, graph = found.terms, found.graph
    roles = PriorRoles(graph, terms.observed)
    if not terms.are_known and LPRIOR in graph.variables:
        return _as_declared(fit, found, roles)
    priors = _prior_statements(found)
    data = [Step(d.plate, log_density_of(d)) for d in (*terms.observed, *terms.doubtful)]
    totals = found.replay.results(_totals(found, [data, *map(_steps, priors.values())]))
    if not terms.are_known and not (data and _is_level(totals[..., 0] - found.total())):
        raise ModelError(
            terms.refusal.where if terms.refusal else None,
            f"{LOG_LIK} is not the sum of the terms that may hold data, so some may be priors.",
            f"Give the total of the priors in a variable called {LPRIOR}.",
        )
    statements = [
        Statement(span, rows, _is_belief(found, roles, span, rows), totals[..., k])
        for k, (span, rows) in enumerate(priors.items(), 1)
    ]
    return LogDensities(totals[..., 0], statements, roles)


def _as_declared(fit: Fit, found: Pointwise, roles: PriorRoles) -> LogDensities:
    """From the fit's own values, which may rest on its generated random numbers."""
    from lacewing.stan.syntax import Declaration, walk

    program = fit.run.program.translation.program  # type: ignore[attr-defined]
    blocks = walk((*program.transformed_parameters, *program.generated_quantities))
    spans = [n.span for n in blocks if isinstance(n, Declaration) and n.name == LPRIOR]
    if not spans:
        raise ModelError(None, f"{LPRIOR} must be a transformed parameter or a generated quantity.")
    shape, seen = found.replay.shape, found.observations
    prior = fit[LPRIOR].reshape(*shape, -1).sum(axis=-1)
    counts = np.ones(len(seen)) if seen.counts is None else seen.counts
    parts = [values @ counts for _, values in found.replay.stretches(seen.cells[0])]
    return LogDensities(np.hstack(parts), [Statement(spans[0], [], True, prior)], roles)


def _prior_statements(found: Pointwise) -> dict[Span, list[Draw]]:
    """An unknown that no observation depends on has a prior too, unless it is a prediction."""
    terms, statements = found.terms, dict[Span, list[Draw]]()
    untouched = [d for d in terms.simulated if all(e.is_data for e in d.expressions())]
    for draw in (*terms.priors, *untouched):
        family = getattr(draw.distribution, "base", draw.distribution)
        is_declaration = found.graph.declares_unknowns and draw.given is None
        if draw.span and not is_declaration and not isinstance(family, Flat):
            statements.setdefault(draw.span, []).append(draw)
    return dict(sorted(statements.items(), key=lambda item: item[0].start))


def _steps(rows: Sequence[Draw]) -> list[Step]:
    return [Step(draw.plate, prior_term(draw)) for draw in rows]


def _totals(found: Pointwise, groups: Sequence[list[Step]]) -> Kernel:
    steps = [Step((), total_of(terms), lift(k), OUTPUT) for k, terms in enumerate(groups)]
    return kernel_of(found.graph, prepared(found.graph, steps), len(steps))


def _is_level(values: Values) -> bool:
    return bool(np.ptp(values) < 1e-6 * abs(values).max(initial=1))


def _is_belief(found: Pointwise, roles: PriorRoles, span: Span, rows: list[Draw]) -> bool:
    if span.text in (LPRIOR, f"sum({LPRIOR})"):
        return True
    return not roles.is_structure(rows, partial(_is_separable, found, rows))


def _is_separable(found: Pointwise, rows: list[Draw]) -> bool:
    """Whether it is a sum over single unknowns: two draws may then swap any, and keep the total."""
    kernel = _totals(found, [_steps(rows)])
    last = found.replay.shape[1] - 1
    one, other = (found.replay.values(kernel.elements, k, k + 1)[0, 0] for k in (0, last))
    swaps = np.random.default_rng(0).random((_SPLITS, len(one))) < 0.5
    swaps[0] = False
    pairs = np.array([np.where(swaps, other, one), np.where(swaps, one, other)])
    with np.errstate(invalid="ignore"):
        return _is_level(kernel(pairs).sum(axis=0))
