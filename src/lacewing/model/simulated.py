"""Says why a node that is simulated after sampling came out as NaN."""

from collections.abc import Sequence

import numpy as np

from lacewing.distributions.graph import Draw
from lacewing.errors import ModelError
from lacewing.ir.expr import lift, real
from lacewing.ir.functions import where
from lacewing.ir.ops import Values
from lacewing.ir.plates import NODES, Step, reads
from lacewing.ir.statements import OUTPUT
from lacewing.ir.tensor import Tensor
from lacewing.structure import Plan


def invalid_rows(simulated: Sequence[Draw]) -> list[Step]:
    """For each statement, an element with invalid parameters, and whether it reads any NaN."""
    steps: list[Step] = []
    for draw in simulated:
        first = draw.target[(0,) * len(draw.target.axes)]
        element = where(draw.distribution.valid(), -1, real(first))
        spoilt = real(0)
        for part in (NODES[elements] for elements in reads(draw.expressions())):
            spoilt = spoilt + Tensor(part.axes, real(~(abs(part) < np.inf))).max()
        for value in (Tensor(element.axes, element).max(), spoilt):
            steps.append(Step((), real(value), lift(len(steps)), OUTPUT))
    return steps


def verify_simulated(plan: Plan, found: Values) -> None:
    """`found` is (chain, draw, step) for `invalid_rows`. One bad node spoils those below it."""
    elements, spoilt = found.reshape(-1, len(plan.roles.simulated), 2).T
    invalid = elements >= 0
    causes = invalid & (spoilt == 0)
    if not invalid.any():
        return
    number = int((causes if causes.any() else invalid).any(axis=1).argmax())
    raise ModelError(
        plan.roles.simulated[number].span,
        f"{plan.graph.name_of(int(elements[number].max()))} cannot be simulated in "
        f"{np.mean(invalid[number]):.1%} of draws, where its parameters are invalid.",
        "Give the unknowns behind them priors that keep them in range: a precision, for example, "
        "must be positive.",
    )
