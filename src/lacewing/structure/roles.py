"""Decides whether each unobserved node is sampled, integrated out, or simulated afterwards."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import Distribution, Scalar
from lacewing.distributions.bounded import Bounded, Censored
from lacewing.distributions.graph import Draw, Graph
from lacewing.distributions.intervals import Uniform
from lacewing.distributions.location_scale import Flat
from lacewing.ir.expr import Expr, lift
from lacewing.ir.functions import guard
from lacewing.ir.plates import Rows, Step
from lacewing.ir.schedule import Dependencies
from lacewing.structure.intervals import as_censoring


@dataclass
class Roles:
    definitions: list[Step]
    likelihoods: list[Draw]
    sampled: list[Draw]
    entangled: list[Draw]  # those of `sampled` whose bounds depend on each other in a cycle
    integrated: list[Draw]  # censored, and otherwise without consequence: their mass is a term
    simulated: list[Draw]


def mass_of(censored: Draw) -> Expr:
    family = censored.distribution
    assert isinstance(family, Censored)
    base, nested = family.base, family.base
    while isinstance(nested, Censored):  # its CDF is already divided by its own mass
        nested = nested.base
    extra = mass_of(dataclasses.replace(censored, distribution=base)) if nested is not base else 0
    return guard(family.valid(), family.log_mass() + extra)


def _has_mass(family: Distribution) -> bool:
    base = family
    while isinstance(base, Censored):
        base = base.base
    return base is not family and base.normalised and type(base).log_cdf is not Scalar.log_cdf  # type: ignore[attr-defined]


def assign_roles(
    graph: Graph, definitions: list[Step], draws: list[Draw], pruning: bool = True
) -> Roles:
    size = graph.memory.size
    draws = as_censoring(draws, size)
    steps: list[Rows] = [*definitions, *draws]
    dependencies = Dependencies(steps, size)
    cyclic = _cycles_of_bounds(dependencies)
    masses = {
        draw: dataclasses.replace(draw, given=draw.target)
        for draw in draws
        if draw.given is None and _has_mass(draw.distribution) and pruning
    }
    if masses:  # as likelihoods, they make their parents needed without being so themselves
        dependencies = Dependencies([*steps, *masses.values()], size)
    wanted: dict[Rows, Expr] = dict.fromkeys(masses.values(), lift(True)) | cyclic
    for draw in draws:
        if draw.given or not pruning or not (draw.distribution.normalised or draw in masses):
            wanted[draw] = lift(True)
    needed = dependencies.upstream(wanted, np.zeros(size, bool))

    roles = Roles(definitions, [draw for draw in draws if draw.given], [], [], [], [])
    for prior in (draw for draw in draws if draw.given is None):
        on_cycle = cyclic.get(prior, lift(False))
        if entangled := prior.take(on_cycle):
            roles.entangled.append(entangled)
        roles.sampled += filter(None, [prior.take(needed[prior] & ~on_cycle), entangled])
        if rest := prior.take(~needed[prior]):
            (roles.integrated if prior in masses else roles.simulated).append(rest)
    return roles


def _cycles_of_bounds(dependencies: Dependencies[Rows]) -> dict[Rows, Expr]:
    """The rows that lie on cycles. Raises CycleError for a cycle that is not through bounds."""
    cyclic: dict[Rows, Expr] = {}
    for steps, knot in dependencies.groups:
        if knot is None or not any(isinstance(step, Draw) for step in steps):
            continue
        masks = knot.rows_on_cycles()
        if not all(mask.is_constant(False) for mask in masks):
            for _, inner in Dependencies(list(map(_unbounded, steps)), dependencies.size).groups:
                if inner:
                    inner.levels()
            cyclic |= dict(zip(steps, masks, strict=True))
    return cyclic


def _unbounded(step: Rows) -> Rows:
    if not isinstance(step, Draw):
        return step
    family = step.distribution
    while isinstance(family, Bounded):
        family = family.base
    return dataclasses.replace(step, distribution=Flat() if isinstance(family, Uniform) else family)
