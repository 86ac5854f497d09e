"""Steps that turn starting values, or draws from the priors, into a position."""

import numpy as np

from lacewing.distributions.graph import Draw
from lacewing.ir.expr import Expr
from lacewing.ir.functions import where
from lacewing.ir.ops import Values
from lacewing.ir.plates import Step, count, lookup, row_numbers
from lacewing.ir.statements import INPUT, OUTPUT
from lacewing.ir.tensor import Tensor
from lacewing.structure.plan import Plan


def _if_finite(value: Expr, otherwise: Expr) -> Expr:
    return where(abs(value) < np.inf, value, otherwise)


def start_steps(plan: Plan, from_priors: bool) -> tuple[list[Step], Values]:
    """The steps, and the elements whose given values follow a proposed position in their input.

    A coordinate comes from its given value if that is possible; or else from the prior, if it is
    discrete or `from_priors` is set; or else from the proposal. The output is laid out like the
    input: the position, then the values that those elements have at it.
    """
    steps = list(plan.roles.definitions)
    elements = [np.empty(0, np.int64)]
    offset = plan.size
    for block in plan.blocks:
        prior = block.prior
        axes = (*prior.plate, *prior.target.axes)
        given = Tensor(prior.target.axes, INPUT[row_numbers(axes) + offset])
        value = plan.memory.load(prior.target.body) if block.size else given.body
        steps.append(Step(axes, value, row_numbers(axes) + offset, OUTPUT))
        elements.append(prior.target.body.over(axes).ravel())
        offset += count(axes)
        if not block.size:
            continue
        coordinate = INPUT[block.positions]
        if (from_priors or prior.distribution.discrete) and _can_draw(prior, plan):
            drawn = Tensor(prior.target.axes, prior.simulated().value)
            coordinate = _if_finite(block.coordinate_of(drawn), coordinate)
        chosen = plan.memory.allocate(block.plate)
        steps += [
            Step(block.plate, _if_finite(block.coordinate_of(given), coordinate), chosen),
            block.definition(plan.memory.load(chosen)),
            Step(block.plate, plan.memory.load(chosen), block.positions, OUTPUT),
        ]
    return steps + summed_out_from_priors(plan), np.concatenate(elements)


def _can_draw(prior: Draw, plan: Plan) -> bool:
    entangled = {each.span for each in plan.roles.entangled}
    return prior.distribution.normalised and prior.span not in entangled


def summed_out_from_priors(plan: Plan) -> list[Step]:
    if plan.elimination is None:
        return []
    summed = np.append(plan.elimination.summed_out, False)[plan.discretes.number]
    parts = [prior.take(lookup(summed, prior.target.body)) for prior in plan.discrete]
    return [part.simulated() for part in parts if part and _can_draw(part, plan)]
