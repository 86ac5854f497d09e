"""Values that were seen only as an interval."""

import dataclasses

import numpy as np

from lacewing.distributions.base import Scalar
from lacewing.distributions.bounded import Censored
from lacewing.distributions.categories import clamped_element
from lacewing.distributions.graph import Draw
from lacewing.distributions.indicators import Interval, Rounded
from lacewing.ir.expr import Expr, table
from lacewing.ir.functions import floor, where
from lacewing.ir.plates import count, is_node, lookup


def as_censoring(draws: list[Draw], size: int) -> list[Draw]:
    """An observed `dinterval` or `dround` of a stochastic node becomes bounds on that node."""
    for observation in list(draws):
        family = observation.distribution
        if not observation.given or not isinstance(family, Interval | Rounded):
            continue
        if not is_node(family.value):
            continue
        elements = family.value.args[0]
        if count(elements.axes) != count(observation.plate):
            continue
        row_of = np.full(size, -1)
        rows = np.arange(count(observation.plate))
        row_of[elements.over(observation.plate).ravel()] = rows
        if (row_of >= 0).sum() < len(rows):
            continue
        moved = np.zeros(size, bool)
        updated: list[Draw | None] = []
        for draw in draws:
            if draw.writes is None or not isinstance(draw.distribution, Scalar):
                updated.append(draw)
                continue
            seen = lookup(row_of, draw.writes) >= 0
            updated.append(draw.take(~seen))
            if (part := draw.take(seen)) is not None:
                moved[part.target.body.payload] = True
                updated.append(_censored(part, observation, lookup(row_of, part.target.body)))
        rest = observation.take(~lookup(moved, elements))
        draws = [rest if draw is observation else draw for draw in updated if draw]  # type: ignore[misc]
        draws = list(filter(None, draws))
    return draws


def _censored(prior: Draw, observation: Draw, rows: Expr) -> Draw:
    at = np.unravel_index(rows.payload, [axis.size for axis in observation.plate] or [1])
    positions = {axis: table(k, rows.axes) for axis, k in zip(observation.plate, at, strict=False)}
    there, base = observation.at(prior.plate, positions), prior.distribution
    assert there.given and isinstance(base, Scalar)
    family, seen = there.distribution, there.given.body
    if isinstance(family, Rounded):
        half = 0.5 * 10.0**-family.digits
        lower, upper = seen - half, seen + half
    else:
        assert isinstance(family, Interval)
        lower = where(seen >= 1, clamped_element(family.cuts, seen), -np.inf)
        upper = where(seen < family.cuts.count, clamped_element(family.cuts, seen + 1), np.inf)
        lower = floor(lower) + 1 if base.discrete else lower  # a tie goes to the lower class
    return dataclasses.replace(prior, distribution=Censored(base, lower, upper))
