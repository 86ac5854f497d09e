"""Runs the structure passes, and holds the steps of every kernel that a model needs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lacewing.distributions.graph import Draw, Graph
from lacewing.ir.expr import Array, Expr, Storage
from lacewing.ir.ops import Values
from lacewing.ir.plates import Rows, Step, any_within, in_groups, lookup, reads
from lacewing.ir.schedule import CycleError, Dependencies
from lacewing.structure.coordinates import Block
from lacewing.structure.discrete import Discretes
from lacewing.structure.elimination import Elimination, eliminate
from lacewing.structure.inlining import inline
from lacewing.structure.jumps import behind_jumps, bounding_steps
from lacewing.structure.rewrites import simplify
from lacewing.structure.roles import Roles, assign_roles, mass_of
from lacewing.structure.terms import reduced


@dataclass(frozen=True)
class Passes:
    """Each can be switched off, which changes the cost of a posterior and never the posterior."""

    pruning: bool = True  # simulate, or integrate, what no observation depends on
    summing_out: bool = True
    collapsing: bool = True
    standardising: bool = True  # effects
    gradients: bool = True  # without them, every unknown is updated on its own
    reach: int = 1  # widens the windows over which unbounded counts are summed


class Plan:
    """A position holds the coordinates that NUTS moves, then real sites, then discrete sites."""

    def __init__(self, graph: Graph, passes: Passes) -> None:
        self.graph, self.memory, self.passes = graph, graph.memory, passes
        try:
            self.roles: Roles = assign_roles(graph, graph.definitions, graph.draws, passes.pruning)
        except CycleError as cycle:
            raise graph.cycle_error(cycle) from None
        self.discrete = [prior for prior in self.roles.sampled if prior.distribution.discrete]
        self.discretes = Discretes.of(self.discrete, self.roles.likelihoods, self.memory)
        self.tuning = Array("tuning", Storage.WORK)
        self.blocks: list[Block] = []
        self._place_continuous()
        steps = inline([*self.definitions(), *self._terms()], self.memory, self.discretes.elements)
        self.elimination: Elimination | None = None
        if self.discrete:
            steps = self._place_discrete(steps)
        self.steps = tidy(steps, passes.collapsing)

    @property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    @property
    def dimension(self) -> int:
        return sum(block.size for block in self.blocks if not block.is_site)

    @property
    def effects(self) -> list[Block]:
        return [block for block in self.blocks if block.tuning]

    def _place_continuous(self) -> None:
        roles, size = self.roles, self.memory.size
        jumps = behind_jumps(roles, size) if self.passes.gradients else np.ones(size, bool)
        candidates = self._effect_candidates() if self.passes.standardising else []
        for is_site in (False, True):
            for prior in roles.sampled:
                jumping = any_within(lookup(jumps, prior.target.body), prior.plate)
                part = (
                    None if prior in self.discrete else prior.take(jumping if is_site else ~jumping)
                )
                tuning = self.tuning if prior in candidates and not is_site else None

                def place(rows: Draw) -> Block:
                    return Block.of(rows, self.size, is_site, prior in roles.entangled, tuning)  # noqa: B023

                for block in in_groups(part, place) if part else ():
                    self.blocks.append(block)
        self.tuning.values = np.repeat([1.0, 0.0], self.dimension)

    def _effect_candidates(self) -> list[Draw]:
        """Location-scale priors with an unknown scale, which no recurrence or discrete feeds."""
        roles, size = self.roles, self.memory.size
        on_discrete = np.zeros(size, bool)
        on_discrete[self.discretes.elements] = True
        if self.discrete:
            Dependencies(roles.definitions, size).downstream(on_discrete)
        steps: list[Rows] = [*roles.definitions, *roles.sampled]
        recurrent = [
            step for group, knot in Dependencies(steps, size).groups if knot for step in group
        ]
        found = []
        for prior in roles.sampled:
            spread = getattr(prior.distribution, "location_and_scale", None)
            if (
                spread is None
                or prior in recurrent
                or getattr(spread[1], "body", spread[1]).is_data
            ):
                continue
            if not any(on_discrete[read.payload].any() for read in reads(prior.expressions())):
                found.append(prior)
        return found

    def definitions(self) -> list[Step]:
        return [*self.roles.definitions, *[block.definition() for block in self.blocks]]

    def _terms(self) -> list[Step]:
        roles = self.roles
        terms = [
            (draw, draw.log_density(draw.value())) for draw in [*roles.likelihoods, *self.discrete]
        ]
        terms += [(draw, mass_of(draw)) for draw in roles.integrated]
        for block in self.blocks:
            value, jacobian = block.value()
            terms.append(
                (block.prior, block.prior.log_density(value, block.is_enforced) + jacobian)
            )
        return [Step(draw.plate, value, span=draw.span) for draw, value in terms]

    def _place_discrete(self, steps: list[Step]) -> list[Step]:
        memory, discretes = self.memory, self.discretes
        as_site = np.zeros(memory.size, bool)
        if self.passes.summing_out:
            for read in reads(step.value for step in bounding_steps(self.roles.sampled)):
                as_site[read.payload] = True  # a transform cannot depend on what is summed out
            Dependencies(self.roles.definitions, memory.size).upstream({}, as_site)
            allowed = ~as_site[discretes.elements]
            self.elimination = eliminate(steps, memory, discretes, allowed, self.passes.reach)
            steps = self.elimination.steps
        as_site[discretes.elements] = ~self.elimination.summed_out if self.elimination else True
        first = len(self.blocks)
        for prior in self.discrete:
            if part := prior.take(lookup(as_site, prior.target.body)):
                self.blocks.append(Block(part, self.size, True, None))
        sites = [block.definition() for block in self.blocks[first:]]
        return inline([*sites, *steps], memory) if sites else steps

    def site_ranges(self) -> tuple[Values, Values, Values]:
        """For each site: whether it is discrete, and its least and greatest values."""
        is_discrete, lower, upper = (
            np.zeros(self.size, bool),
            np.full(self.size, -np.inf),
            np.full(self.size, np.inf),
        )
        for block in self.blocks:
            if block.prior.distribution.discrete:
                at = block.positions.over(block.plate)
                number = self.discretes.number[block.prior.target.body.over(block.plate)]
                is_discrete[at], lower[at], upper[at] = (
                    True,
                    self.discretes.lower[number],
                    self.discretes.upper[number],
                )
        return is_discrete[self.dimension :], lower[self.dimension :], upper[self.dimension :]

    @cached_property
    def _drawn_back(self) -> tuple[list[Step], list[Step]]:
        return self.elimination.drawn_back() if self.elimination else ([], [])

    def behind(self, outputs: list[Step]) -> list[Step]:
        """The outputs, and the steps that give the elements which they read from a position."""
        return [*self._values, *outputs]

    @cached_property
    def _values(self) -> list[Step]:
        drawn = [prior.simulated() for prior in [*self.roles.integrated, *self.roles.simulated]]
        messages = [
            step for step in self.steps if step.target is not None and not self._is_named(step)
        ]
        return [*self.definitions(), *drawn, *messages, *self._drawn_back[0]]

    def _is_named(self, step: Step) -> bool:
        assert step.target is not None
        return bool(step.target.payload.max() < len(self.discretes.number))

    @property
    def tails(self) -> list[Step]:
        """Terms that add up to the chance of the last states of counts whose range was cut."""
        return self._drawn_back[1]

    def deviance_terms(self) -> list[Step]:
        roles = self.roles
        seen = [(draw, draw.log_density(draw.value())) for draw in roles.likelihoods]
        censored = [draw for draw in [*roles.integrated, *roles.sampled] if draw.in_deviance]
        seen += [(draw, mass_of(draw)) for draw in censored]
        return [Step(draw.plate, -2 * value) for draw, value in seen if draw.in_deviance]


def tidy(steps: list[Step], collapsing: bool = True) -> list[Step]:
    done: dict[Expr, Expr] = {}
    simpler = [step.with_value(simplify(step.value, done)) for step in steps]
    return [
        part
        for step in simpler
        for part in (reduced(step, collapsing) if step.target is None else [step])
    ]
