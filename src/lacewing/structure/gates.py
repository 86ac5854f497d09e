"""Finds coefficients that an indicator switches on and off, as in `g[j] * b[j] * x[i, j]`.

Off, such a coefficient is as wide as its prior; on, as narrow as the data make it. Standardising it
in each state makes the two alike, for the sampler and for the indicator's updates. That is Gibbs
variable selection (Dellaportas, Forster and Ntzoufras 2002) with pseudo-priors tuned in warm-up.
Intercepts are moved in step with the coefficients, as if each predictor had been centred.
"""

from dataclasses import replace

import numpy as np

from lacewing.distributions.base import Scalar
from lacewing.distributions.graph import Draw
from lacewing.ir.expr import Array, Axis, Expr, table
from lacewing.ir.forms import Fold, fold, walk
from lacewing.ir.functions import where
from lacewing.ir.ops import Op, Values
from lacewing.ir.plates import NODES, Rows, is_node, lookup, row_numbers, written_by
from lacewing.ir.schedule import Dependencies, only_needed
from lacewing.structure.coordinates import Block
from lacewing.structure.discrete import Discretes
from lacewing.structure.jumps import hard_edges
from lacewing.structure.roles import Roles

_UNGATED = -1
_MOST_INTERCEPTS = 16
_PRODUCTS = (Op.MULTIPLY, Op.TIMES)
_LINEAR = (Op.ADD, Op.SUBTRACT, Op.NEGATE, Op.REDUCE)


def _factors(product: Expr) -> list[Expr]:
    parts = walk([product], lambda expr: expr.op in _PRODUCTS)
    return [part for part in parts if part.op not in _PRODUCTS]


def _is_coefficient(prior: Draw) -> bool:
    """It may have either sign. A rate or chance times a latent state is better left as it is."""
    if not isinstance(family := prior.distribution, Scalar) or family.discrete:
        return False
    ends = zip((family.support.lower, family.support.upper), (-1, 1), strict=True)
    return all(
        end is None or (end.is_data and np.all(sign * end.payload > 0)) for end, sign in ends
    )


def _find_gates(roles: Roles, discretes: Discretes) -> Values:
    """For each element, the indicator that multiplies every use of it, or _UNGATED."""
    size = len(discretes.number)
    is_indicator = np.zeros(size, bool)
    is_indicator[discretes.elements] = (discretes.lower == 0) & (discretes.upper == 1)
    if not is_indicator.any():
        return np.full(size, _UNGATED)
    least, most = np.full(size, size), np.full(size, _UNGATED)
    steps = only_needed([*roles.definitions, *hard_edges(roles)], size)
    stack: list[tuple[Expr, Expr | None]] = [(step.value, None) for step in steps]
    seen = set()
    while stack:
        expr, gate = pair = stack.pop()
        if expr.is_data or pair in seen:
            continue
        seen.add(pair)
        if is_node(expr):
            elements = expr.args[0]
            if gate is None or not set(gate.axes) <= set(elements.axes):
                least[elements.payload] = _UNGATED
                continue
            gates = gate.over(elements.axes)
            gates = np.where(is_indicator[gates], gates, _UNGATED)
            np.minimum.at(least, elements.payload, gates)
            np.maximum.at(most, elements.payload, gates)
        elif expr.op in _PRODUCTS:
            factors = _factors(expr)
            loads = [each.args[0] for each in factors if is_node(each)]
            gate = next((each for each in loads if is_indicator[each.payload].any()), gate)
            stack += [(each, gate) for each in factors]
        else:
            stack += [(each, gate if expr.op in _LINEAR else None) for each in expr.args]
    is_coefficient = written_by(filter(_is_coefficient, roles.sampled), size)
    return np.where(is_coefficient & (least == most), most, _UNGATED)


class Gates:
    """The tables are flat, along the gated coefficients, and empty until `apply`."""

    def __init__(self, roles: Roles, discretes: Discretes) -> None:
        self._roles, self._of_element = roles, _find_gates(roles, discretes)
        self.coefficients = self.indicators = np.empty(0, np.int64)  # elements
        self.places = self.intercepts = np.empty(0, np.int64)  # in a position

    def switch(self, prior: Draw) -> bool:
        return bool((self._of_element[prior.target.body.payload] != _UNGATED).any())

    def apply(self, blocks: list[Block], tuning: Array) -> list[Block]:
        """The blocks in their gated forms. `tuning` gains the slopes of the intercepts."""
        gated = [block for block in blocks if block.tuning and self.switch(block.prior)]
        if not gated:
            return blocks
        elements = np.concatenate([b.prior.target.body.over(b.plate).ravel() for b in gated])
        places = np.concatenate([b.positions.over(b.plate).ravel() for b in gated])
        has_gate = self._of_element[elements] != _UNGATED
        self.coefficients, self.places = elements[has_gate], places[has_gate]
        self.indicators = self._of_element[self.coefficients]
        changed = {block: replace(block, is_on=self._is_on(block)) for block in gated}

        intercepts, along = self._intercepts_among(blocks, gated), Axis(len(self.places))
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
        """Each coefficient times its indicator."""
        return NODES[table(self.coefficients, [along])] * NODES[table(self.indicators, [along])]

    def slopes_in(self, tuning: Values) -> Values:
        """A view, by intercept and coefficient."""
        shape = len(self.intercepts), len(self.places)
        return tuning[len(tuning) - shape[0] * shape[1] :].reshape(shape)

    def _is_on(self, block: Block) -> Expr:
        gates = lookup(self._of_element, block.prior.target.body)
        return where(gates < 0, 1.0, NODES[where(gates < 0, int(gates.payload.max()), gates)])

    def _intercepts_among(self, blocks: list[Block], gated: list[Block]) -> list[Block]:
        """A few unbounded unknowns on which no gated prior or indicator depends."""
        behind = written_by([block.prior for block in gated], len(self._of_element))
        behind[self.indicators] = True
        steps: list[Rows] = [*self._roles.definitions, *self._roles.sampled]
        Dependencies(steps, len(behind)).upstream({}, behind)
        found, room = [], _MOST_INTERCEPTS
        for block in sorted(blocks, key=lambda block: block.size):
            ends = block.support
            is_plain = not (
                block.is_site or block.tuning or behind[block.prior.target.body.payload].any()
            )
            if is_plain and ends and ends.lower is ends.upper is None and block.size <= room:
                found.append(block)
                room -= block.size
        return found
