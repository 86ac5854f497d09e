"""Draws replicates of the observations, and any other node, with some unknowns drawn afresh."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from lacewing.checks.generative import Generative, generative
from lacewing.checks.random_effects import fresh_variables
from lacewing.checks.terms import Terms, first_cell, is_given_as_it_is
from lacewing.distributions.bounded import Censored
from lacewing.distributions.graph import Draw, Graph
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.errors import ModelError, did_you_mean, listed
from lacewing.ir.expr import Axis, real, table
from lacewing.ir.ops import Values
from lacewing.ir.plates import Step, lookup, reads, written_by
from lacewing.ir.schedule import only_needed
from lacewing.ir.statements import OUTPUT

Fresh = bool | str | Sequence[str]


def replicable(terms: Terms) -> list[Draw]:
    """The rows that one distribution gives. A censored value's replicate is not censored."""
    uses = np.zeros(terms.graph.memory.size, np.int64)
    for draw in terms.observed:
        np.add.at(uses, first_cell(draw).over(draw.plate), 1)
    found = []
    for draw in terms.observed:
        family = draw.distribution
        while isinstance(family, Censored):
            family = family.base
        if isinstance(family, LogLikelihood) or draw in terms.tricks:
            continue
        is_stan = terms.graph.declares_unknowns
        part = draw.take(lookup(uses, first_cell(draw)) < 2)
        if part and (not (is_stan and part.given) or is_given_as_it_is(terms.graph, part)):
            found.append(replace(part, distribution=family))
    return found


def no_replicates(terms: Terms) -> ModelError:
    return ModelError(
        terms.observed[0].span,
        "these observations have a log density but no distribution to draw from.",
        "Draw replicates in the program itself, and read them from the fit.",
    )


def replicate_of(draw: Draw) -> Step:
    """Its target is still the observation's elements, so it must be sent to an output."""
    try:
        return replace(draw.simulated(), array=OUTPUT)
    except NotImplementedError:
        raise ModelError(draw.span, "values cannot be drawn from this distribution.") from None


class Simulation:
    """A graph in which some unknowns are definitions, since they are drawn from their priors."""

    def __init__(self, found: Generative, fresh: Values) -> None:
        self.found, self.terms = found, found.terms
        self.fresh = found.downstream(fresh & found.unknown)
        steps = [*self.terms.graph.definitions, *found.steps(self.fresh)]
        self.graph: Graph = replace(self.terms.graph, definitions=steps)

    @classmethod
    def after(cls, terms: Terms, fresh: Fresh, without: Values | None = None) -> Simulation:
        """After a fit. `without` marks unknowns for which the fit has no draws."""
        found = generative(terms)
        marked = written_by(terms.simulated, len(found.unknown)) if without is None else without
        marked = np.pad(marked, (0, len(found.unknown) - len(marked)))
        for variable in fresh_variables(found, fresh):
            marked[variable.elements] = True
        return cls(found, marked)

    def undrawn(self, steps: Sequence[Step]) -> Values:
        """The fresh unknowns that the steps need, and that cannot be drawn directly."""
        size = self.graph.memory.size
        needed = only_needed([*self.graph.definitions, *steps], size)
        is_read = np.zeros(size, bool)
        for read in reads(step.value for step in needed):
            is_read[read.payload] = True
        is_read &= ~written_by(needed, size)
        return np.flatnonzero(is_read[: len(self.fresh)] & self.fresh)

    def verify(self, steps: Sequence[Step]) -> None:
        if len(elements := self.undrawn(steps)):
            raise ModelError(
                None,
                f"{self.graph.name_of(int(elements[0]))} cannot be drawn afresh: it has no proper "
                "prior of its own to draw from, as with a flat or a spatial prior.",
                "Predict for the groups that were fitted, or name other unknowns as fresh.",
            )

    def notes(self, fitted: Terms) -> list[str]:
        """On the unknowns that the fit sampled, and whose draws are not used."""
        is_sampled = written_by(fitted.priors, fitted.graph.memory.size)
        sampled = [n for n, v in fitted.graph.variables.items() if is_sampled[v.elements].any()]
        names = [
            name if self.fresh[variable.elements].all() else f"the new elements of {name}"
            for name, variable in self.graph.variables.items()
            if name in sampled and self.fresh[variable.elements].any()
        ]
        return [f"Drawn afresh, given the other unknowns: {listed(names)}."] if names else []

    def layout(
        self, outcomes: Collection[str], monitor: Sequence[str]
    ) -> tuple[list[Step], Values]:
        """Steps that output variables, and the element that each output stands for.

        An outcome gives a replicate where it was observed, and its own draw where it is missing.
        """
        graph, size = self.graph, self.graph.memory.size
        is_wanted, is_node = np.zeros((2, size), bool)
        for name in outcomes:
            is_wanted[graph.variables[name].elements] = True
        rows = [
            draw.take(lookup(is_wanted, first_cell(draw)))
            for draw in (replicable(self.terms) if outcomes else ())
        ]
        steps = [replicate_of(draw) for draw in rows if draw]
        has_value = written_by(graph.definitions, size)
        has_value[: len(self.fresh)] |= self.found.unknown
        is_node |= is_wanted & has_value
        for name in monitor:
            if name not in graph.variables:
                advice = did_you_mean(name, graph.variables)
                raise ModelError("monitor", f"the model has no {name}.", advice)
            if name not in outcomes:
                elements = graph.variables[name].elements
                is_node[elements] = has_value[elements] | graph.memory.known(elements)
        if (axis := Axis(int(is_node.sum()))).size:
            nodes = table(np.flatnonzero(is_node), [axis])
            steps.append(Step((axis,), real(graph.memory.load(nodes)), nodes, OUTPUT))
        targets = [step.target for step in steps if step.target is not None]
        cells = np.unique(np.concatenate([[], *[t.payload.ravel() for t in targets]])).astype(int)
        placed = [table(np.searchsorted(cells, t.payload), t.axes) for t in targets]
        return [replace(s, target=at) for s, at in zip(steps, placed, strict=True)], cells
