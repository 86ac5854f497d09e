"""The discrete unknowns, and the values that each can take."""

from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import Scalar
from lacewing.distributions.bounded import Bounded
from lacewing.distributions.categories import Categorical, CategoricalLogit
from lacewing.distributions.graph import Draw
from lacewing.ir.expr import Expr
from lacewing.ir.forms import transform
from lacewing.ir.functions import maximum, minimum
from lacewing.ir.ops import Values
from lacewing.ir.plates import Memory, Plate, is_node
from lacewing.ir.ranges import range_of

MOST_ENUMERATED = 64  # values of a site; one with more is slice sampled


def _is_categorical(family: Scalar) -> bool:
    while isinstance(family, Bounded):
        family = family.base
    return isinstance(family, Categorical | CategoricalLogit)


@dataclass(frozen=True)
class Discretes:
    """Unknown number k is element `elements[k]`, and lies from `lower[k]` to `upper[k]`."""

    elements: Values
    number: Values  # of each element of memory, or -1
    lower: Values
    upper: Values
    is_category: Values  # its values are labels, so the last are as likely to matter as the first

    @classmethod
    def of(cls, priors: list[Draw], likelihoods: list[Draw], memory: Memory) -> "Discretes":
        parts = [prior.target.body.over(prior.plate).ravel() for prior in priors]
        elements = np.sort(np.concatenate([np.empty(0, np.int64), *parts]))
        number = np.full(memory.size, -1, np.int32)
        number[elements] = np.arange(len(elements))
        fills = (-np.inf, np.inf, False)
        found = cls(elements, number, *[np.full(len(elements), fill) for fill in fills])
        for prior in [*priors, *priors]:  # twice, so that a bound can follow another unknown's
            assert isinstance(prior.distribution, Scalar)
            own, support = number[prior.target.body.over(prior.plate)], prior.distribution.support
            found.is_category[own] = _is_categorical(prior.distribution)
            if support.lower is not None:
                found.lower[own] = np.ceil(found._ends(support.lower, prior.plate, memory)[0])
            if support.upper is not None:
                found.upper[own] = np.floor(found._ends(support.upper, prior.plate, memory)[1])
        for seen in likelihoods:  # a count is at least what has been seen of it
            family = seen.distribution
            total = family.support.upper if isinstance(family, Scalar) else None
            if total is not None and is_node(total) and seen.value().body.is_data:
                which = number[total.args[0].over(seen.plate)]
                least = np.ceil(seen.value().body.over(seen.plate))
                np.maximum.at(found.lower, which[which >= 0], least[which >= 0])
        np.maximum(found.upper, found.lower, out=found.upper)
        return found

    def _ends(self, bound: Expr, plate: Plate, memory: Memory) -> tuple[Values, Values]:
        """The least and greatest values that a bound can take."""
        if bound.is_data:
            return bound.over(plate), bound.over(plate)
        if is_node(bound):
            return self._ends_of_elements(bound.args[0].over(plate), memory)

        def clamped(load: Expr) -> Expr | None:
            if not is_node(load):
                return None
            lower, upper = self._ends_of_elements(load.args[0].payload, memory)
            return minimum(maximum(load, float(lower.min())), float(upper.max()))

        found = range_of(transform(bound, clamped))
        return np.asarray(found.lower), np.asarray(found.upper)

    def _ends_of_elements(self, elements: Values, memory: Memory) -> tuple[Values, Values]:
        which, known, values = (
            self.number[elements],
            memory.known(elements),
            memory.values(elements),
        )
        return (
            np.where(which >= 0, self.lower[which], np.where(known, values, -np.inf)),
            np.where(which >= 0, self.upper[which], np.where(known, values, np.inf)),
        )
