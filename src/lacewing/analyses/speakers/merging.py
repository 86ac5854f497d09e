"""Merges the most alike pair of clusters until one is left."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lacewing.posterior.draws import Floats

Rows = NDArray[np.intp]


class Merge(NamedTuple):
    """A cluster goes by the number of its first segment."""

    kept: int
    absorbed: int
    score: float


def log_evidence(precision: Floats, pull: Floats) -> Floats:
    """g = b'L⁻¹b/2 - ln|L|/2, with L = I + P. Factoring L bordered by b gives both terms."""
    size, rank = pull.shape
    bordered = np.empty((size, rank + 1, rank + 1))
    bordered[:, :rank, :rank] = precision + np.eye(rank)
    bordered[:, rank, :rank] = bordered[:, :rank, rank] = pull
    bordered[:, rank, rank] = 2 * np.sum(pull**2, axis=1) + 1  # anything above b'L⁻¹b
    factor = np.linalg.cholesky(bordered)
    diagonal = np.diagonal(factor, axis1=1, axis2=2)[:, :rank]
    return np.asarray(0.5 * np.sum(factor[:, rank, :rank] ** 2, 1) - np.log(diagonal).sum(1))


class Clusters:
    """Each one's P, b and frames n, which add up when two merge, and what follows from them."""

    def __init__(self, precision: Floats, pull: Floats, frames: Floats) -> None:
        self.precision, self.pull, self.frames = precision.copy(), pull.copy(), frames.copy()
        self.evidence, self.voice = np.empty_like(frames), np.empty_like(pull)
        self._update(np.arange(len(frames)))

    def _update(self, rows: Rows) -> None:
        precision, pull = self.precision[rows], self.pull[rows]
        self.evidence[rows] = log_evidence(precision, pull)
        self.voice[rows] = np.linalg.solve(precision + np.eye(pull.shape[1]), pull[..., None])[
            ..., 0
        ]

    def merge(self, kept: int, absorbed: int) -> None:
        for each in (self.precision, self.pull, self.frames):
            each[kept] += each[absorbed]
        self._update(np.array([kept]))

    def _joint(self, i: int, j: Rows) -> Floats:
        return log_evidence(self.precision[i] + self.precision[j], self.pull[i] + self.pull[j])

    def bayesian(self, i: int, j: Rows) -> Floats:
        """How well each predicts a frame of the other, averaged over its unknown voice."""
        joint, g, n = self._joint(i, j), self.evidence, self.frames
        return np.asarray((joint - g[j]) / n[i] + (joint - g[i]) / n[j])

    def point(self, i: int, j: Rows) -> Floats:
        """The same, with each voice at its best estimate."""
        mine, theirs = self.voice[i], self.voice[j]
        of_mine = theirs @ self.pull[i] - 0.5 * np.sum(theirs @ self.precision[i] * theirs, axis=1)
        of_theirs = self.pull[j] @ mine - 0.5 * self.precision[j] @ mine @ mine
        return np.asarray(of_mine / self.frames[i] + of_theirs / self.frames[j])

    def bayes_factor(self, i: int, j: Rows) -> Floats:
        """One voice against two, for each frame."""
        g, n = self.evidence, self.frames
        return np.asarray((self._joint(i, j) - g[i] - g[j]) * (1 / n[i] + 1 / n[j]))


CRITERIA: dict[str, Callable[[Clusters, int, Rows], Floats]] = {
    "bayesian": Clusters.bayesian,
    "point": Clusters.point,
    "bayes-factor": Clusters.bayes_factor,
}


def merge_all(clusters: Clusters, criterion: str) -> list[Merge]:
    likeness, size = CRITERIA[criterion], len(clusters.frames)
    scores = np.full((size, size), -np.inf)
    for i in range(size - 1):
        scores[i, i + 1 :] = scores[i + 1 :, i] = likeness(clusters, i, np.arange(i + 1, size))
    # No row's scores exceed its ceiling, so only the row with the highest need be searched.
    ceilings, is_open, merges = scores.max(axis=1), np.ones(size, bool), list[Merge]()
    while len(merges) < size - 1:
        i = int(ceilings.argmax())
        j = int(scores[i].argmax())
        if scores[i, j] < ceilings[i]:
            ceilings[i] = scores[i, j]
            continue
        i, j = sorted((i, j))
        merges.append(Merge(i, j, float(scores[i, j])))
        clusters.merge(i, j)
        is_open[j], scores[j], scores[:, j], ceilings[j] = False, -np.inf, -np.inf, -np.inf
        others = np.flatnonzero(is_open & (np.arange(size) != i))
        scores[i, others] = scores[others, i] = likeness(clusters, i, others)
        np.maximum(ceilings, scores[i], out=ceilings)
        ceilings[i] = scores[i].max()
    return merges


def cut(merges: list[Merge], count: int) -> Rows:
    """Each segment's cluster when `count` are left, numbered from 0 by first appearance."""
    owners = np.arange(len(merges) + 1)
    for kept, absorbed, _ in merges[: len(owners) - count]:
        owners[owners == absorbed] = kept
    return np.unique(owners, return_inverse=True)[1]


def count_at(merges: list[Merge], threshold: float) -> int:
    """The clusters that are left when the best score first falls below the threshold."""
    made = next((k for k, each in enumerate(merges) if each.score < threshold), len(merges))
    return len(merges) + 1 - made
