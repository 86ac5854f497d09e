"""The probability of each pattern of results, for many points at once.

The rank check, the search for optima and the check of fit all use these. `model.stan` says the
same to the sampler.
"""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from lacewing.analyses.prevalence.design import Design, Group
from lacewing.analyses.prevalence.patterns import distinct_rows
from lacewing.posterior.draws import Flags, Floats, Indices

NEAREST_CERTAINTY = 1e-12  # keeps the probit of a perfect test finite
LARGEST_LOADING = 3.0  # up to here, quadrature gets each probability to within about 1e-4
_NODES, _LEAST_WEIGHT = 48, 1e-9
_NUDGE = 1e-5


class Values(NamedTuple):
    """Each is (..., element), in the order of `Design.labels`."""

    prevalence: Floats
    sensitivity: Floats
    specificity: Floats
    covariance_diseased: Floats
    covariance_healthy: Floats
    loading: Floats

    @property
    def youden(self) -> Floats:
        return self.sensitivity + self.specificity - 1

    def mirrored(self) -> "Values":
        """With diseased and healthy swapped, which changes no pattern's probability."""
        probabilities = 1 - self.prevalence, 1 - self.specificity, 1 - self.sensitivity
        return Values(
            *probabilities, self.covariance_healthy, self.covariance_diseased, self.loading
        )

    def classes(self) -> list[tuple[Floats, Floats]]:
        """The chances of a positive result and the covariances, if diseased and if healthy."""
        return [
            (self.sensitivity, self.covariance_diseased),
            (1 - self.specificity, self.covariance_healthy),
        ]


def values_at(design: Design, point: Floats) -> Values:
    prevalence, sensitivity, specificity, diseased, healthy, loading = design.parts(point)
    return Values(
        prevalence,
        sensitivity,
        specificity,
        diseased * largest_covariances(design, sensitivity),
        healthy * largest_covariances(design, specificity),
        special.ndtri((1 + loading) / 2),
    )


def largest_covariances(design: Design, accuracy: Floats) -> Floats:
    both = accuracy[..., np.array(design.pairs, np.intp).reshape(-1, 2)]
    return np.asarray(both.min(axis=-1) - both.prod(axis=-1))


@cache
def quadrature() -> tuple[Floats, Floats]:
    """Gauss-Hermite nodes and weights for a standard normal, less those that add nothing."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    kept = weights / weights.sum() > _LEAST_WEIGHT
    return nodes[kept], weights[kept] / weights[kept].sum()


def _chances(signs: Floats, positive: Floats, tests: Group) -> Floats:
    """Of independent results, (..., row). A missing one counts as certain."""
    product = np.ones((*positive.shape[:-1], len(signs)))
    for j in tests:
        product *= (signs[:, j] <= 0) + signs[:, j] * positive[..., j, None]
    return product


def _block_chances(
    design: Design,
    block: Group,
    signs: Floats,
    positive: Floats,
    covariance: Floats,
    loading: Floats,
) -> Floats:
    if block in design.groups:
        nodes, weights = quadrature()
        slope = loading[..., design.groups.index(block), None, None]
        probit = special.ndtri(np.clip(positive, NEAREST_CERTAINTY, 1 - NEAREST_CERTAINTY))
        given = special.ndtr(probit[..., None, :] * np.hypot(1, slope) + slope * nodes[:, None])
        return np.asarray(weights @ _chances(signs, given, block))
    chances = _chances(signs, positive, block)
    for number in design.pairs_in(block):
        pair = design.pairs[number]
        others = _chances(signs, positive, tuple(j for j in block if j not in pair))
        chances += covariance[..., number, None] * signs[:, pair].prod(axis=1) * others
    return chances


def joint(design: Design, values: Values, population: Indices, signs: Floats) -> list[Floats]:
    """The probabilities of each row's results with disease and with health, each (..., row)."""
    first, which = distinct_rows(np.zeros(len(signs), np.intp), signs[:, :-1])
    prevalence, found = values.prevalence[..., population], []
    shares = [prevalence * (signs[:, -1] >= 0), (1 - prevalence) * (signs[:, -1] <= 0)]
    for share, (positive, covariance) in zip(shares, values.classes(), strict=True):
        chances = np.ones(1)
        for block in design.blocks:
            chances = chances * _block_chances(
                design, block, signs[first], positive, covariance, values.loading
            )
        found.append(share * chances[..., which])
    return found


def split_chances(design: Design, values: Values) -> Floats:
    """The chance of a positive result at each split, (..., split)."""
    splits = design.splits
    signs, population = np.vstack([splits.before, splits.after]), np.tile(splits.population, 2)
    before, after = np.split(np.add(*joint(design, values, population, signs)), 2, axis=-1)
    return np.asarray(np.clip(after / np.maximum(before, 1e-300), 0, 1))


def jacobian(design: Design, point: Floats) -> Floats:
    """Of the splits' chances with respect to the free parameters, (..., split, parameter)."""
    size, populations = len(design.beliefs), len(design.prevalence)
    # A split depends on one prevalence, so a single nudge serves all of them.
    moves = np.vstack([np.arange(size) < populations, np.eye(size)[populations:]])
    steps = np.minimum(_NUDGE, np.minimum(point, 1 - point) / 2)
    nudges = moves * steps[..., None, :]
    above, below = (
        split_chances(design, values_at(design, point[..., None, :] + each))
        for each in (nudges, -nudges)
    )
    changes = np.swapaxes(above - below, -1, -2)
    free = design.free
    is_own = (free >= populations) | (free == design.splits.population[:, None])
    columns = changes[..., np.maximum(free - populations + 1, 0)] * is_own
    return np.asarray(columns / (2 * steps[..., None, free]))


def overlapping_blocks(design: Design) -> list[Group]:
    return [block for block in design.blocks if len(design.pairs_in(block)) > 1]


def every_cell(design: Design, block: Group) -> Floats:
    """The signs of each complete pattern of these tests, with the others missing."""
    signs = np.zeros((2 ** len(block), len(design.tests)))
    signs[:, block] = [*itertools.product((1, -1), repeat=len(block))]
    return signs


def is_possible(design: Design, values: Values) -> Flags:
    """Covariances that overlap can each be in bounds and still make a cell negative."""
    possible = np.ones(values.prevalence.shape[:-1], bool)
    for block, given in itertools.product(overlapping_blocks(design), values.classes()):
        cells = _block_chances(design, block, every_cell(design, block), *given, values.loading)
        possible &= (cells >= 0).all(axis=-1)
    return possible
