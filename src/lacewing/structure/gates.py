"""Coordinates for coefficients that an indicator switches on and off, as in `g[j] * b[j]`.

Off, such a coefficient is as wide as its prior; on, as narrow as the data make it. Standardising it
in each state makes the two alike, for the sampler and for the indicator's updates. That is Gibbs
variable selection (Dellaportas, Forster and Ntzoufras 2002) with pseudo-priors tuned in warm-up.
Intercepts are moved in step with the coefficients, as if each predictor had been centred.
"""

from dataclasses import replace

import numpy as np

from lacewing.distributions.base import Scalar, Vector
from lacewing.distributions.graph import Draw
from lacewing.ir.expr import Array, Axis, Expr, real, table
from lacewing.ir.forms import Fold, fold
from lacewing.ir.functions import equal, where
from lacewing.ir.ops import Values
from lacewing.ir.plates import NODES, Memory, Rows, lookup, row_numbers, written_by
from lacewing.ir.schedule import Dependencies
from lacewing.structure.coordinates import Block
from lacewing.structure.discrete import Discretes
from lacewing.structure.roles import Roles
from lacewing.structure.switches import NO_SWITCH, find_switches

_MOST_INTERCEPTS = 16
_MOST_CARRIED = 200  # coefficients; an intercept makes every indicator's update cost them all


def _is_coefficient(prior: Draw) -> bool:
    """It may have either sign. A rate or chance times a latent state is better left as it is."""
    if isinstance(family := prior.distribution, Vector):
        return family.location_and_scale is not None
    if not isinstance(family, Scalar) or family.discrete:
        return False
    ends = zip((family.support.lower, family.support.upper), (-1, 1), strict=True)
    return all(
        end is None or (end.is_data and np.all(sign * end.payload > 0)) for end, sign in ends
    )


def _is_size(prior: Draw) -> bool:
    """It has one sign and a fixed prior, and is not a chance."""
    if not isinstance(family := prior.distribution, Scalar) or family.discrete:
        return False
    upper = family.support.upper
    is_fixed = all(expr.is_data for expr in prior.expressions())
    is_chance = upper is not None and bool(np.any(upper.payload == 1))
    return is_fixed and not (is_chance or _is_coefficient(prior))


class Gates:
    """The tables are flat, along the gated coefficients, and empty until `apply`.

    `coefficients` and `places` go on to those of spiked vectors, which intercepts also follow.
    """

    def __init__(self, roles: Roles, discretes: Discretes, memory: Memory) -> None:
        self._roles, self._discretes = roles, discretes
        found = find_switches(roles, discretes, memory)
        continuous = [prior for prior in roles.sampled if not prior.distribution.discrete]
        switches = np.unique(found[written_by(continuous, len(found)) & (found != NO_SWITCH)])
        self.has_switch = found != NO_SWITCH  # for each element
        self.switching = discretes.elements[np.unique(switches // 2)]  # gated or not
        # One that has unknowns in both its states chooses a model, which is not a small step.
        is_lone = self.has_switch & ~np.isin(found ^ 1, switches)
        is_gated = is_lone & written_by([p for p in continuous if _is_coefficient(p)], len(found))
        self._of_element = np.where(is_gated, found, NO_SWITCH)
        # These cannot be switched on at 0 to be measured, so they are treated as spikes.
        self.sizes = np.flatnonzero(
            is_lone & written_by([p for p in continuous if _is_size(p)], len(found))
        )
        self.on = np.empty(0)  # the indicators' values
        self.coefficients = self.indicators = np.empty(0, np.int64)  # elements
        self.places = self.intercepts = np.empty(0, np.int64)  # in a position

    def switch(self, prior: Draw) -> bool:
        return bool((self._of_element[prior.target.body.payload] != NO_SWITCH).any())

    def apply(self, blocks: list[Block], tuning: Array, spiked: list[Draw]) -> list[Block]:
        """The blocks in their gated forms. `tuning` gains the slopes of the intercepts."""
        gated = [block for block in blocks if block.tuning and self.switch(block.prior)]
        is_spiked = written_by(spiked, len(self._of_element))
        moving = [
            b for b in blocks if b in gated or (b.tuning and is_spiked[b.elements.payload].any())
        ]
        if not moving:
            return blocks
        elements = np.concatenate([b.elements.over(b.plate).ravel() for b in moving])
        places = np.concatenate([b.positions.over(b.plate).ravel() for b in moving])
        has_gate = self._of_element[elements] != NO_SWITCH
        order = np.r_[np.flatnonzero(has_gate), np.flatnonzero(is_spiked[elements] & ~has_gate)]
        self.coefficients, self.places = elements[order], places[order]
        self.indicators, self.on = self._decoded(self._of_element[elements[has_gate]])
        changed = {block: replace(block, is_on=self._is_on(block.elements)) for block in gated}

        intercepts, along = self._intercepts_among(blocks, moving), Axis(len(self.places))
        assert tuning.values is not None
        slopes = along.size * sum(block.size for block in intercepts)
        tuning.values = np.pad(tuning.values.reshape(2, -1), ((0, 0), (0, slopes))).ravel()
        for block in intercepts:
            first = len(tuning.values) - slopes + along.size * len(self.intercepts)
            slope = tuning[first + row_numbers((*block.plate, along))]
            changed[block] = replace(
                block, carried=fold(Fold.SUM, along, slope * self.terms(along))
            )
            self.intercepts = np.append(self.intercepts, block.positions.over(block.plate))
        return [changed.get(block, block) for block in blocks]

    def terms(self, along: Axis) -> Expr:
        """Each coefficient, or 0 where it is off."""
        elements = table(self.coefficients, [along])
        return NODES[elements] * self._is_on(elements)

    def slopes_in(self, tuning: Values) -> Values:
        """A view, by intercept and coefficient."""
        shape = len(self.intercepts), len(self.places)
        return tuning[len(tuning) - shape[0] * shape[1] :].reshape(shape)

    def _is_on(self, elements: Expr) -> Expr:
        gates = lookup(self._of_element, elements)
        filled = np.where(gates.payload == NO_SWITCH, gates.payload.max(), gates.payload)
        indicators, on = (table(each, gates.axes) for each in self._decoded(filled))
        return where(equal(gates, NO_SWITCH), 1.0, real(equal(NODES[indicators], on)))

    def _decoded(self, switches: Values) -> tuple[Values, Values]:
        number, state = np.divmod(switches, 2)
        return self._discretes.elements[number], self._discretes.lower[number] + state

    def _intercepts_among(self, blocks: list[Block], gated: list[Block]) -> list[Block]:
        """A few unbounded unknowns on which no gated prior or indicator depends."""
        behind = written_by([block.prior for block in gated], len(self._of_element))
        behind[self.indicators] = True
        steps: list[Rows] = [*self._roles.definitions, *self._roles.sampled]
        Dependencies(steps, len(behind)).upstream({}, behind)
        found, room = [], _MOST_INTERCEPTS if len(self.places) <= _MOST_CARRIED else 0
        for block in sorted(blocks, key=lambda block: block.size):
            ends = block.support
            is_plain = not (
                block.is_site or block.tuning or behind[block.prior.target.body.payload].any()
            )
            if is_plain and ends and ends.lower is ends.upper is None and block.size <= room:
                found.append(block)
                room -= block.size
        return found
