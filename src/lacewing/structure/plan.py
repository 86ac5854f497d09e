"""Runs the structure passes, and holds the steps of every kernel that a model needs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lacewing.distributions.base import Scalar, Vector
from lacewing.distributions.graph import Draw, Graph
from lacewing.errors import Span
from lacewing.ir.expr import Array, Expr, Storage, real
from lacewing.ir.forms import walk
from lacewing.ir.functions import where
from lacewing.ir.knots import CycleError
from lacewing.ir.ops import Op, Values
from lacewing.ir.plates import Rows, Step, any_within, in_groups, lookup, reads, written_by
from lacewing.ir.schedule import Dependencies, only_needed
from lacewing.structure.adoption import adopt_priors
from lacewing.structure.coordinates import Block
from lacewing.structure.cuts import first_module
from lacewing.structure.discrete import Discretes
from lacewing.structure.draw_back import DrawBack
from lacewing.structure.elimination import Elimination, eliminate
from lacewing.structure.gates import Gates
from lacewing.structure.inlining import inline
from lacewing.structure.jumps import behind_jumps, bounding_steps
from lacewing.structure.numbering import merge_equal_elements
from lacewing.structure.rewrites import simplify
from lacewing.structure.roles import Roles, assign_roles, mass_of
from lacewing.structure.sites import SiteTable
from lacewing.structure.spikes import WIDEST_MAGNIFIED, Magnifier, location_and_scale
from lacewing.structure.sums import solve_sums
from lacewing.structure.symmetry import shuffled
from lacewing.structure.terms import Collapse, reduced


@dataclass(frozen=True)
class Passes:
    """Each can be switched off, which changes the cost of a posterior and never the posterior."""

    pruning: bool = True  # simulate, or integrate, what no observation depends on
    summing_out: bool = True
    collapsing: bool = True
    standardising: bool = True  # effects
    gradients: bool = True  # without them, every unknown is updated on its own
    reach: int = 1  # widens the windows over which unbounded counts are summed
    settling: int = 25  # transitions of the module after a cut, for each draw of the one before
    spike_width: float = (
        0.0  # of the narrowest in any prior, once found; on the unconstrained scale
    )
    spike_centre: float = 0.0


class Plan:
    """A position holds the coordinates that NUTS moves, then real sites, then discrete sites."""

    def __init__(self, graph: Graph, passes: Passes) -> None:
        self.graph, self.memory, self.passes = graph, graph.memory, passes
        self.remarks: list[tuple[Span | None, str]] = []  # sentences for `explain` to print
        self.collapsed: list[Collapse] = []
        definitions, draws = solve_sums(graph)
        if graph.declares_unknowns and passes.standardising:
            draws = adopt_priors(definitions, draws, self.memory.size)
        try:
            pruning = passes.pruning and not graph.declares_unknowns
            self.roles: Roles = assign_roles(graph, definitions, draws, pruning)
        except CycleError as cycle:
            raise graph.cycle_error(cycle) from None
        self.discrete = [prior for prior in self.roles.sampled if prior.distribution.discrete]
        self.discretes = Discretes.of(self.discrete, self.roles.likelihoods, self.memory)
        # This may add elements, so it comes before the masks that must have one length.
        self.gates = Gates(self.roles, self.discretes, self.memory)
        self.before_cut = first_module(graph, self.roles)
        self.cuts = np.flatnonzero(written_by(graph.cuts, self.memory.size))
        self.jumps = np.zeros(self.memory.size, bool)
        if not (graph.declares_unknowns and passes.gradients):
            self.jumps = behind_jumps(self.roles, self.memory.size)
        spiked = self.switched_priors if passes.spike_width else []
        self.spiked_vectors = [each for each in spiked if isinstance(each.distribution, Vector)]
        scalars = [each for each in spiked if each not in self.spiked_vectors]
        self.spiked = written_by(scalars, self.memory.size)
        self.spiked[self.gates.sizes] = True
        self.tuning = Array("tuning", Storage.WORK)
        self.blocks: list[Block] = []
        self._place_continuous()
        steps = inline(
            [*self.definitions(), *self._terms()], self.memory, self.discretes.elements, self.cuts
        )
        self.elimination: Elimination | None = None
        if self.discrete:
            steps = self._place_discrete(steps)
        self.steps = tidy(steps, passes.collapsing, self.collapsed)

    @property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    @property
    def dimension(self) -> int:
        return sum(block.size for block in self.blocks if not block.is_site)

    @property
    def effects(self) -> list[Block]:
        return [block for block in self.blocks if block.tuning]

    @cached_property
    def may_have_modes(self) -> bool:
        """Whether it is more than a regression: it has discrete unknowns, or a product of two."""
        terms = [
            Step(expr.axes, expr)
            for draw in self.roles.likelihoods
            for expr in draw.expressions()
            if not expr.is_data
        ]
        steps = only_needed([*self.roles.definitions, *terms], self.memory.size)
        return bool(self.size and self.discrete) or any(
            part.op not in (Op.ADD, Op.SUBTRACT) and sum(not arg.is_data for arg in part.args) > 1
            for part in walk(step.value for step in steps)
        )

    def _place_continuous(self) -> None:
        roles = self.roles
        jumps = self.jumps | self.spiked | self.before_cut | (not self.passes.gradients)
        candidates = self._effect_candidates() if self.passes.standardising else []
        candidates += self.spiked_vectors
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
                    self.blocks.append(self._magnified(block))
        self.tuning.values = np.repeat([1.0, 0.0], self.dimension)
        if not len(self.cuts):
            self.blocks = self.gates.apply(self.blocks, self.tuning, self.spiked_vectors)

    @cached_property
    def switched_priors(self) -> list[Draw]:
        """The priors of continuous unknowns whose width a discrete unknown may choose."""
        if not self.discrete:
            return []

        def is_switched(prior: Draw) -> bool:
            family = prior.distribution
            found = location_and_scale(family)
            if family.discrete or not (found or (isinstance(family, Scalar) and family.normalised)):
                return False
            if self.gates.has_switch[prior.target.body.payload].all():  # it has a pseudo-prior
                return False
            return self.reads_discrete(family.expressions() if found is None else [found[1]])

        return list(filter(is_switched, self.roles.sampled))

    @cached_property
    def vector_switches(self) -> Values:
        """The discrete elements on which the priors of spiked vectors depend."""
        return self.discretes_behind(self.spiked_vectors)

    @cached_property
    def chosen_priors(self) -> list[Draw]:
        """The priors of continuous unknowns that depend on a discrete one."""
        continuous = [each for each in self.roles.sampled if not each.distribution.discrete]
        return [each for each in continuous if self.reads_discrete(each.expressions())]

    def discretes_behind(self, priors: list[Draw]) -> Values:
        behind = np.zeros(self.memory.size, bool)
        for read in reads(expr for prior in priors for expr in prior.expressions()):
            behind[read.payload] = True
        if priors:
            Dependencies(self.roles.definitions, self.memory.size).upstream({}, behind)
        return np.asarray(self.discretes.elements[behind[self.discretes.elements]])

    def _magnified(self, block: Block) -> Block:
        if not (block.support and self.spiked[block.prior.target.body.payload].any()):
            return block
        is_size = np.isin(block.prior.target.body.payload, self.gates.sizes).any()
        if is_size or self.passes.spike_width > WIDEST_MAGNIFIED:
            return replace(block, magnifier=Magnifier(real(0), 1.0))  # wide, but brought near
        centre, found = real(self.passes.spike_centre), location_and_scale(block.prior.distribution)
        if found and not self.reads_discrete([found[0]]):
            own = block.support.unconstrain(found[0])
            centre = where(abs(own) < np.inf, own, centre)
        return replace(block, magnifier=Magnifier(centre, self.passes.spike_width))

    def _effect_candidates(self) -> list[Draw]:
        """Priors with an unknown scale or a gate, which no recurrence or discrete feeds."""
        roles, size = self.roles, self.memory.size
        steps: list[Rows] = [*roles.definitions, *roles.sampled]
        recurrent = [
            step for group, knot in Dependencies(steps, size).groups if knot for step in group
        ]
        found = []
        for prior in roles.sampled:
            spread = getattr(prior.distribution, "location_and_scale", None)
            is_scaled = spread is not None and not getattr(spread[1], "body", spread[1]).is_data
            # After a cut the data's summary changes with every draw, so no pseudo-prior fits.
            is_gated = self.gates.switch(prior) and not len(self.cuts)
            if prior in recurrent or not (is_scaled or is_gated):
                continue
            if not self.reads_discrete(prior.expressions()):
                found.append(prior)
        return found

    @cached_property
    def _on_discrete(self) -> Values:
        marked = np.zeros(self.memory.size, bool)
        marked[self.discretes.elements] = True
        if self.discrete:
            Dependencies(self.roles.definitions, self.memory.size).downstream(marked)
        return marked

    def reads_discrete(self, exprs: list[Expr]) -> bool:
        return any(self._on_discrete[read.payload].any() for read in reads(exprs))

    @cached_property
    def _on_continuous(self) -> Values:
        marked = written_by(self.roles.sampled, self.memory.size)
        marked[self.discretes.elements] = False
        Dependencies(self.roles.definitions, self.memory.size).downstream(marked)
        return marked

    def reads_continuous(self, exprs: list[Expr]) -> bool:
        return any(self._on_continuous[read.payload].any() for read in reads(exprs))

    def definitions(self) -> list[Step]:
        return [*self.roles.definitions, *[block.definition() for block in self.blocks]]

    def _terms(self) -> list[Step]:
        roles = self.roles
        terms = [
            (draw, draw.log_density(draw.value())) for draw in [*roles.likelihoods, *self.discrete]
        ]
        terms += [(draw, mass_of(draw)) for draw in roles.integrated]
        terms += [(block.prior, block.log_density()) for block in self.blocks]
        return [Step(draw.plate, value, span=draw.span) for draw, value in terms]

    def _place_discrete(self, steps: list[Step]) -> list[Step]:
        memory, discretes = self.memory, self.discretes
        as_site = np.zeros(memory.size, bool)
        if self.passes.summing_out:
            for read in reads(step.value for step in bounding_steps(self.roles.sampled)):
                as_site[read.payload] = True  # a transform cannot depend on what is summed out
            Dependencies(self.roles.definitions, memory.size).upstream({}, as_site)
            as_site[self.gates.indicators] = as_site[self.vector_switches] = True
            allowed = ~as_site[discretes.elements] & ~self.before_cut[discretes.elements]
            if self.passes.collapsing and not len(self.cuts):
                steps = merge_equal_elements(steps, memory.size)
            self.elimination = eliminate(steps, memory, discretes, allowed, self.passes.reach)
            steps = self.elimination.steps
        as_site[discretes.elements] = ~self.elimination.summed_out if self.elimination else True
        first = len(self.blocks)
        for prior in self.discrete:
            if part := prior.take(lookup(as_site, prior.target.body)):
                self.blocks.append(Block(part, self.size, True, None))
        sites = [block.definition() for block in self.blocks[first:]]
        tables = self.elimination.tables if self.elimination else []  # drawing back reads them
        stored = np.concatenate([self.cuts, *[weights.payload.ravel() for _, weights in tables]])
        return inline([*sites, *steps], memory, stored=stored) if sites else steps

    @cached_property
    def sites(self) -> SiteTable:
        return SiteTable.of(self.blocks, self.discretes, self.jumps | self.spiked, self.before_cut)

    def places_of(self, discrete_sites: Values) -> Values:
        """Where these elements are in a position."""
        place = np.full(self.memory.size, -1)
        for block in (block for block in self.blocks if block.prior.distribution.discrete):
            place[block.prior.target.body.over(block.plate)] = block.positions.over(block.plate)
        return np.asarray(place[discrete_sites])

    @cached_property
    def _draw_backs(self) -> list[DrawBack]:
        elimination = self.elimination
        return [DrawBack(elimination, *each) for each in elimination.tables] if elimination else []

    @cached_property
    def _values(self) -> list[Step]:
        drawn = [prior.simulated() for prior in [*self.roles.integrated, *self.roles.simulated]]
        messages = [s for s in self.steps if s.target is not None and not self._is_named(s)]
        drawn_back = [step for each in self._draw_backs for step in each.steps]
        unknowns = [shuffled(block.definition(), block.prior, self.roles) for block in self.blocks]
        return [*self.roles.definitions, *unknowns, *drawn, *messages, *drawn_back]

    def behind(self, outputs: list[Step]) -> list[Step]:
        """The outputs, and the steps that give the elements which they read from a position."""
        steps = only_needed([*self._values, *outputs], self.memory.size)
        for each in self._draw_backs if self.passes.collapsing else ():
            steps = each.counted(steps)
        return steps

    def _is_named(self, step: Step) -> bool:
        assert step.target is not None
        return bool(step.target.payload.max() < len(self.discretes.number))

    @property
    def tails(self) -> list[Step]:
        """Terms that add up to the chance of the last states of counts whose range was cut."""
        return list(filter(None, [each.tail() for each in self._draw_backs]))

    def deviance_terms(self) -> list[Step]:
        roles = self.roles
        seen = [(draw, draw.log_density(draw.value())) for draw in roles.likelihoods]
        censored = [draw for draw in [*roles.integrated, *roles.sampled] if draw.in_deviance]
        seen += [(draw, mass_of(draw)) for draw in censored]
        return [Step(draw.plate, -2 * value) for draw, value in seen if draw.in_deviance]


def tidy(
    steps: list[Step], collapsing: bool = True, record: list[Collapse] | None = None
) -> list[Step]:
    done: dict[Expr, Expr] = {}
    simpler = [step.with_value(simplify(step.value, done)) for step in steps]
    return [
        part
        for step in simpler
        for part in (reduced(step, collapsing, record) if step.target is None else [step])
    ]
