"""Makes a `~` statement the prior of a declared parameter, where the passes can use that.

Stan gives every parameter a flat prior, and treats `theta ~ normal(0, s)` as one more term. As its
prior, the statement makes theta an effect, or gives it bounds that its declaration left out.
"""

import dataclasses

import numpy as np

from lacewing.distributions.base import Scalar
from lacewing.distributions.bounded import Censored, Truncated
from lacewing.distributions.graph import Draw
from lacewing.distributions.location_scale import Flat
from lacewing.ir.expr import Expr
from lacewing.ir.plates import Rows, Step, count, is_node, lookup
from lacewing.ir.schedule import Dependencies


def adopt_priors(definitions: list[Step], draws: list[Draw], size: int) -> list[Draw]:
    owner = np.full(size, -1)
    for number, draw in enumerate(draws):
        if draw.writes is not None and _fixed_bounds(draw) is not None:
            owner[draw.writes.payload] = number
    adopted: dict[Draw, Draw] = {}
    for draw in draws:
        if not draw.given or not is_node(draw.given.body) or draw.given.axes:
            continue
        elements = draw.given.body.args[0]
        owners = lookup(owner, elements)
        if (
            owners.axes
            or owners.payload < 0
            or len(np.unique(elements.payload)) < count(draw.plate)
        ):
            continue
        if (family := _as_prior(draw, draws[int(owners.payload)])) is not None:
            target = draw.given.map(lambda load: load.args[0])
            adopted[draw] = dataclasses.replace(
                draw, target=target, distribution=family, given=None
            )
            owner[elements.payload] = -1
    if adopted:
        steps: list[Rows] = [*definitions, *_replaced(draws, adopted, size)]
        tangled = {
            step for group, knot in Dependencies(steps, size).groups if knot for step in group
        }
        adopted = {draw: prior for draw, prior in adopted.items() if prior not in tangled}
    return _replaced(draws, adopted, size)


def _fixed_bounds(declared: Draw) -> tuple[Expr | None, Expr | None] | None:
    """None unless it is flat between bounds that are the same numbers in every row."""
    family = declared.distribution
    if type(family) is Flat:
        return None, None
    if isinstance(family, Truncated) and all(
        e.is_data and not e.axes for e in family.expressions()
    ):
        return family.lower, family.upper
    return None


def _as_prior(draw: Draw, declared: Draw) -> Scalar | None:
    family, bounds = draw.distribution, _fixed_bounds(declared)
    assert bounds is not None
    if not isinstance(family, Scalar) or family.discrete:
        return None
    lower, upper = bounds
    if (spread := family.location_and_scale) is not None:
        return family if lower is None and upper is None and not spread[1].is_data else None
    own = family.support
    if not all(end is None or end.is_data for end in (own.lower, own.upper)):
        return None
    is_narrower = [
        end is not None and (limit is None or not holds(end, limit).is_constant(False))
        for end, limit, holds in ((own.lower, lower, Expr.__gt__), (own.upper, upper, Expr.__lt__))
    ]
    return Censored(family, lower, upper) if any(is_narrower) else None


def _replaced(draws: list[Draw], adopted: dict[Draw, Draw], size: int) -> list[Draw]:
    taken = np.zeros(size, bool)
    for prior in adopted.values():
        taken[prior.target.body.payload] = True
    kept = [
        adopted.get(draw, draw)
        if draw.writes is None or draw.target.axes
        else draw.take(~lookup(taken, draw.writes))
        for draw in draws
    ]
    return list(filter(None, kept))
