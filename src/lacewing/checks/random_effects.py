"""Chooses the unknowns that a new group would have of its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lacewing.checks.generative import Generative
from lacewing.checks.prior_roles import PriorRoles
from lacewing.checks.terms import log_density_of
from lacewing.distributions.graph import Draw, Variable
from lacewing.errors import ModelError, did_you_mean
from lacewing.ir.ops import Values
from lacewing.ir.plates import Step, reads, written_by
from lacewing.ir.schedule import Dependencies
from lacewing.model.settings import names_from


def fresh_variables(found: Generative, fresh: bool | str | Sequence[str]) -> list[Variable]:
    """Those that are named or, for True, the random effects."""
    variables = {
        name: variable
        for name, variable in found.terms.graph.variables.items()
        if found.unknown[variable.elements].any()
    }
    if fresh is True:
        if not (effects := _random_effects(found, list(variables.values()))):
            problem = "The model has no random effects: no array of unknowns has a learnt prior."
            raise ModelError("fresh", problem, "Name the unknowns to draw afresh.")
        can_draw = written_by(found.priors, len(found.unknown))  # a spatial field stays as it is
        return [each for each in effects if can_draw[each.elements].any()] or effects
    names = names_from(fresh or None)
    for name in names:
        if name not in variables:
            advice = did_you_mean(name, variables) or f"They are {', '.join(variables)}."
            raise ModelError("fresh", f"{name} is not one of the model's unknowns.", advice)
    return [variables[name] for name in names]


def _random_effects(found: Generative, variables: list[Variable]) -> list[Variable]:
    """Arrays whose elements each serve only some observations, and whose prior has unknown
    parameters or, written non-centred, is standard and multiplied by an unknown."""
    terms, size = found.terms, len(found.unknown)
    rows = [Step(draw.plate, log_density_of(draw)) for draw in terms.observed]
    dependencies = Dependencies([*terms.graph.definitions, *rows], size)

    def rows_below(elements: Values) -> int:
        masks = dependencies.downstream(np.isin(np.arange(size), elements))
        return sum(int(masks[row].over(row.plate).sum()) for row in rows)

    effects, roles = [], PriorRoles(terms.graph, terms.observed)
    for variable in (variable for variable in variables if variable.size > 1):
        priors = [prior for prior in terms.priors if _concerns(prior, variable)]
        if not any(roles.is_structure([prior], lambda: False) for prior in priors):
            continue
        elements = variable.elements[found.unknown[variable.elements]]
        if min(rows_below(elements[:1]), rows_below(elements[-1:])) < rows_below(elements):
            effects.append(variable)
    return effects


def _concerns(prior: Draw, variable: Variable) -> bool:
    tables = [prior.target.body] if prior.given is None else reads([prior.given.body])
    return any(np.isin(each.payload, variable.elements).any() for each in tables)
