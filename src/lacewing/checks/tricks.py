"""Recognises dummy observations, by which BUGS programs add any term to the log density."""

import math
import re
from dataclasses import dataclass

from lacewing.distributions.counts import Bernoulli, Poisson
from lacewing.distributions.graph import Draw, Graph
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.ir.expr import Expr
from lacewing.ir.ops import Op
from lacewing.ir.plates import is_node

_DUMMY_NAME = re.compile(r"(zeroe?s?|ones?|dummy)([\W_\d]|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Trick:
    constant: float  # by which each term falls short of the log likelihood that was meant


def trick_of(draw: Draw, graph: Graph) -> Trick | None:
    """Real counts can all be zero too, so the name or the form of the rate must show it."""
    family = draw.distribution
    if isinstance(family, LogLikelihood):
        return Trick(0)
    if draw.given is None or not isinstance(family, Poisson | Bernoulli):
        return None
    is_zeros = isinstance(family, Poisson)
    variable = graph.variable_of(int(draw.target.body.payload.flat[0]))
    if variable is None or (graph.memory.values(variable.elements) == 1).any() == is_zeros:
        return None
    if (graph.memory.values(variable.elements) == 0).any() != is_zeros:
        return None
    if not draw.given.body.is_constant(0 if is_zeros else 1):
        return None
    rate = _written_as(family.expressions()[0], graph)
    constants = [float(arg.payload) for arg in rate.args if arg.op is Op.CONSTANT]
    if is_zeros and rate.op in (Op.ADD, Op.SUBTRACT) and constants and constants[0] > 1:
        return Trick(constants[0])
    if not is_zeros and rate.op is Op.DIVIDE and rate.args[1].op is Op.CONSTANT:
        return Trick(math.log(constants[-1]))
    is_negated = is_zeros and rate.op is Op.NEGATE
    return Trick(0) if is_negated or _DUMMY_NAME.match(variable.name) else None


def _written_as(expr: Expr, graph: Graph) -> Expr:
    if not is_node(expr):
        return expr
    element = expr.args[0].payload.flat[0]
    steps = (s for s in graph.definitions if s.writes is not None and element in s.writes.payload)
    return next((step.value for step in steps), expr)
