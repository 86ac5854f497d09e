"""Finds the continuous unknowns in which the density jumps, where no gradient can guide a move."""

from collections.abc import Iterator

import numpy as np

from lacewing.distributions.base import Scalar
from lacewing.distributions.graph import Draw
from lacewing.distributions.indicators import Interval, Rounded
from lacewing.ir.expr import Expr, real
from lacewing.ir.forms import walk
from lacewing.ir.functions import floor
from lacewing.ir.linalg import ORDER
from lacewing.ir.ops import DISCONTINUOUS, Op, Values
from lacewing.ir.plates import Rows, Step, reads
from lacewing.ir.schedule import Dependencies, only_needed
from lacewing.structure.roles import Roles


def _bounds(draw: Draw) -> list[Expr]:
    if not isinstance(family := draw.distribution, Scalar):
        return []
    return [end for end in (family.support.lower, family.support.upper) if end is not None]


def bounding_steps(priors: list[Draw]) -> list[Step]:
    """Stand-ins for the transforms of bounded unknowns, which move with their bounds."""
    return [
        Step(prior.plate, sum(_bounds(prior), real(0)), prior.target.body)
        for prior in priors
        if not prior.distribution.discrete and _bounds(prior)
    ]


def hard_edges(roles: Roles) -> Iterator[Step]:
    """The arguments of every term, with a floor round those that make a wall."""
    for draw in [*roles.likelihoods, *roles.sampled, *roles.integrated]:
        walls = []
        if draw.given or draw in roles.entangled or draw.distribution.discrete:
            walls = _bounds(draw) if draw not in roles.integrated else []
        if isinstance(draw.distribution, Interval | Rounded):
            walls = draw.expressions()
        if draw in roles.entangled or (walls and draw.given):
            walls.append(draw.value().body)
        for expr in [*draw.expressions(), *map(floor, walls)]:
            if not expr.is_data:
                yield Step(expr.axes, expr, span=draw.span)


def _is_not_fixed(expr: Expr) -> bool:
    """Library code marks as fixed the tests at which its pieces join smoothly."""
    return expr.op is not Op.FIXED


def behind_jumps(roles: Roles, size: int) -> Values:
    """Marks what reaches a step, a comparison, a subscript or an observation's bound."""
    marked = np.zeros(size, bool)
    steps = only_needed([*roles.definitions, *hard_edges(roles)], size)
    jumping = [
        part
        for part in walk((step.value for step in steps), _is_not_fixed)
        if part.op in DISCONTINUOUS
        or part.op is Op.SEARCH
        or (part.op is Op.MATRIX and part.payload.kind is ORDER)
    ]
    for elements in reads(jumping):
        marked[elements.payload] = True
    if marked.any():
        carriers: list[Rows] = [*roles.definitions, *bounding_steps(roles.sampled)]
        Dependencies(carriers, size).upstream({}, marked)
    return marked
