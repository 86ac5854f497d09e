"""Rank normalisation: each draw becomes the normal quantile of its rank. Ties share a mean rank."""

import functools
import statistics

import numpy as np

from lacewing.native.compiled import Ints, Reals, compiled, helper, offset
from lacewing.posterior.draws import Floats


def normal_scores(rows: Floats, ordered: Floats) -> tuple[Floats, Floats]:
    """The scores of each row's values, and of their distances from the row's median.

    `ordered` is `rows` with each row sorted. Rows have an even length and no NaN.
    """
    count, size = rows.shape
    medians = np.nan_to_num(ordered[:, size // 2 - 1] / 2 + ordered[:, size // 2] / 2)
    places = np.argsort(rows, axis=1).astype(np.int64, copy=False)
    plain, folded = np.empty((2, count, size))
    scratch = np.empty(size), np.empty(size, np.int64)
    _score_rows(ordered, places, medians, count, size, _score_table(size), plain, folded, *scratch)
    return plain, folded


@functools.lru_cache(maxsize=2)
def _score_table(size: int) -> Floats:
    """Blom's scores for the ranks 1, 1.5, 2, ... size."""
    probabilities = (np.arange(size - 1) / 2 + 5 / 8) / (size + 1 / 4)
    lower = np.fromiter(map(statistics.NormalDist().inv_cdf, probabilities.tolist()), np.float64)
    return np.concatenate([lower, [0.0], -lower[::-1]])


@compiled
def _score_rows(
    ordered: Reals,
    places: Ints,
    medians: Reals,
    count: int,
    size: int,
    table: Reals,
    plain: Reals,
    folded: Reals,
    distances: Reals,
    distance_places: Ints,
) -> None:
    for row in range(count):
        start = row * size
        values, value_places = offset(ordered, start), offset(places, start)
        _score(values, value_places, size, table, offset(plain, start))
        _fold(values, value_places, size, medians[row], distances, distance_places)
        _score(distances, distance_places, size, table, offset(folded, start))


@helper
def _score(ordered: Reals, places: Ints, size: int, table: Reals, scores: Reals) -> None:
    first = 0
    while first < size:
        last = first
        while last + 1 < size and ordered[last + 1] == ordered[first]:
            last += 1
        for i in range(first, last + 1):
            scores[places[i]] = table[first + last]
        first = last + 1


@helper
def _fold(
    ordered: Reals, places: Ints, size: int, median: float, distances: Reals, distance_places: Ints
) -> None:
    """Put the distances from the median in order by merging outwards, which saves a sort."""
    above = 0
    while above < size and ordered[above] < median:
        above += 1
    below = above - 1
    for i in range(size):
        if below < 0 or above == size:
            downwards = int(below >= 0)
        else:
            downwards = int(median - ordered[below] < ordered[above] - median)
        nearest = above + downwards * (below - above)  # a branch here could not be predicted
        distances[i] = abs(ordered[nearest] - median)
        distance_places[i] = places[nearest]
        below -= downwards
        above += 1 - downwards
