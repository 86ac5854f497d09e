"""The counts as a tree of binomials: each result, given the person's earlier ones.

For a complete table this is the multinomial, factorised. It stays right where earlier results
decided who had a later test or was verified, which a multinomial for each set of tests would not.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from lacewing.analyses.prevalence.patterns import Patterns, distinct_rows
from lacewing.posterior.draws import Floats, Indices


@dataclass(frozen=True, eq=False)
class Splits:
    """Of `people` in a population with the results `before`, `positive` have those of `after`."""

    population: Indices
    before: Floats
    after: Floats
    people: Floats
    positive: Floats

    def __len__(self) -> int:
        return len(self.people)

    def deviance(self, chance: Floats, positive: Floats | None = None) -> Floats:
        """G² of these counts, or of others, against chances of shape (..., split)."""
        positive = self.positive if positive is None else positive
        terms = special.kl_div(positive, self.people * chance)
        terms += special.kl_div(self.people - positive, self.people * (1 - chance))
        return np.asarray(2 * terms.sum(axis=-1))


def _order(patterns: Patterns) -> Indices:
    """The tests that most people had come first, as they are the ones that can decide the rest."""
    return np.argsort(-patterns.count @ np.abs(patterns.signs), kind="stable")


def splits_of(patterns: Patterns) -> Splits:
    known, parts = np.zeros_like(patterns.signs), []
    for column in _order(patterns):
        rows = np.flatnonzero(patterns.signs[:, column])
        first, which = distinct_rows(patterns.population[rows], known[rows])
        before, after = known[rows[first]], known[rows[first]]
        after[:, column] = 1
        counts, is_positive = patterns.count[rows], patterns.signs[rows, column] > 0
        tallies = [np.bincount(which, each, len(first)) for each in (counts, counts * is_positive)]
        parts.append((patterns.population[rows[first]], before, after, *tallies))
        known[:, column] = patterns.signs[:, column]
    return Splits(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def exposures(patterns: Patterns) -> Floats:
    """What multiplies each row's probability to give its expected count.

    That is the population's size, times the share who had just those tests at each step.
    """
    known, sizes = np.zeros_like(patterns.signs), patterns.sizes[patterns.population]
    for column in _order(patterns):
        _, which = distinct_rows(patterns.population, known)
        is_seen = patterns.signs[:, column] != 0
        reached = np.bincount(which, patterns.count)[which]
        seen = np.bincount(which, patterns.count * is_seen)[which]
        alike = np.where(is_seen, seen, reached - seen)
        sizes = sizes * np.where(reached > 0, alike / np.maximum(reached, 1), 1)
        known[:, column] = patterns.signs[:, column]
    return np.asarray(sizes)


def populations_differ(splits: Splits, level: float = 0.01) -> bool:
    """Whether a likelihood-ratio test tells the populations' results apart."""
    kinds = np.zeros(len(splits), np.intp)
    _, which = distinct_rows(kinds, np.hstack([splits.before, splits.after - splits.before]))
    people = np.bincount(which, splits.people)
    pooled = np.bincount(which, splits.positive) / np.maximum(people, 1)
    freedom = np.count_nonzero(splits.people) - np.count_nonzero(people)
    return bool(freedom and special.chdtrc(freedom, splits.deviance(pooled[which])) < level)
