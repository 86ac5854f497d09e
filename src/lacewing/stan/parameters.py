"""Adds declared parameters to the graph, each with a flat prior on the set that its type allows."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import Distribution, Support
from lacewing.distributions.bounded import Truncated
from lacewing.distributions.graph import Draw, Graph, Variable
from lacewing.distributions.location_scale import Flat
from lacewing.errors import ModelError, element_name, show_result
from lacewing.ir.expr import Axis, Expr, table
from lacewing.ir.functions import log
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor
from lacewing.stan.constrained import CONSTRAINED
from lacewing.stan.declarations import Declared
from lacewing.stan.values import Frame, Value, elements_of, unknowns


@dataclass(frozen=True)
class _Rescaling(Support):
    offset: Expr | float = 0.0
    multiplier: Expr | float = 1.0

    def constrain(self, free: Expr) -> tuple[Expr, Expr]:
        return self.offset + self.multiplier * free, log(self.multiplier)

    def unconstrain(self, x: Expr) -> Expr:
        return (x - self.offset) / self.multiplier


@dataclass(frozen=True, eq=False)
class _Rescaled(Flat):
    offset: Expr
    multiplier: Expr

    @property
    def support(self) -> Support:
        return _Rescaling(None, None, self.offset, self.multiplier)


def parameter(declared: Declared, frame: Frame) -> Value:
    """Returns the unknowns that stand for it."""
    if declared.members:
        return [parameter(member, frame) for member in declared.members]
    if declared.type.base == "int":
        raise ModelError(
            declared.span,
            f"{declared.name} is an integer, and a Stan parameter cannot be.",
            "Sum over its values with log_sum_exp, or write the model in BUGS, where it can be.",
        )
    recorder, shape = declared.tracer.recorder, declared.shape(frame)
    variable = Variable(declared.name, shape, recorder.memory.reserve(math.prod(shape)))
    if declared.sized.kind in CONSTRAINED and all(shape[: declared.outer]):
        declared.family(shape)  # which refuses some sizes
    if variable.size:
        recorder.graph.variables[declared.name] = variable
        recorder.graph.draws += _priors(declared, frame, variable)
    values = unknowns(variable.elements)
    return values if shape else float(values)


def listing(declared: Declared, frame: Frame, graph: Graph, outer: int = 0) -> Values:
    """Its elements in Stan's order, along a last dimension that follows `outer` of the array's."""
    shape = declared.shape(frame)
    if declared.members:
        parts = [listing(member, frame, graph, declared.outer) for member in declared.members]
        elements = np.concatenate(parts, axis=-1)
    elif declared.name in graph.variables:
        elements = graph.variables[declared.name].elements
        elements = elements.swapaxes(-1, -2) if declared.type.base == "matrix" else elements
    else:
        elements = np.empty(shape, np.int64)
    return elements.reshape(*shape[:outer], math.prod(elements.shape[outer:]))


def _priors(declared: Declared, frame: Frame, variable: Variable) -> list[Draw]:
    shape, span, recorder = variable.shape, declared.span, declared.tracer.recorder
    axes = tuple(map(Axis, shape))
    plate, own = axes[: declared.outer], axes[declared.outer :]
    elements = table(variable.elements, axes)
    if declared.sized.kind in CONSTRAINED:
        return [Draw(plate, Tensor(own, elements), declared.family(shape), span=span)]

    def prior(family: Distribution) -> Draw:
        return Draw((*plate, *own[::-1]), Tensor((), elements), family, span=span)

    limits = declared.limits(frame, shape)
    lower, upper, offset, multiplier = (
        np.full(shape, default) if limit is None else limit
        for limit, default in zip(limits, (-np.inf, np.inf, 0.0, 1.0), strict=True)
    )
    _verify_limits(declared, lower, upper, multiplier)
    if limits[2] is not None or limits[3] is not None:
        return [prior(_Rescaled(*[recorder.expression(v, axes) for v in (offset, multiplier)]))]
    has_lower, has_upper, priors = lower != -np.inf, upper != np.inf, []
    for below in np.unique(has_lower):  # an infinite bound is no bound, element by element
        for above in np.unique(has_upper):
            low = recorder.expression(lower, axes) if below else None
            high = recorder.expression(upper, axes) if above else None
            whole = prior(Truncated(Flat(), low, high) if below or above else Flat())
            priors.append(whole.take(table((has_lower == below) & (has_upper == above), axes)))
    return list(filter(None, priors))


def _verify_limits(declared: Declared, lower: Values, upper: Values, multiplier: Values) -> None:
    is_fixed = (elements_of(lower) < 0) & (elements_of(upper) < 0)
    is_empty = is_fixed & ~(lower < upper)
    is_flat = (elements_of(multiplier) < 0) & ~((multiplier > 0) & (multiplier < np.inf))
    if (is_empty | is_flat).any():
        index = tuple(np.argwhere(is_empty | is_flat)[0].tolist())
        name = element_name(declared.name, index)
        low, high, scale = (show_result(each[index]) for each in (lower, upper, multiplier))
        raise ModelError(
            declared.span,
            f"{name} has no room: its lower bound is {low} and its upper bound is {high}."
            if is_empty[index]
            else f"the multiplier of {name} is {scale}, but it must be positive and finite.",
        )
