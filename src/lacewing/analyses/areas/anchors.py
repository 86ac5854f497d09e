"""Coordinates in which a field's long waves move as fast as its short ones.

Some areas are anchors, and each other area is measured from an average of the anchors near it: a
hierarchical basis (Yserentant 1986). The map is linear with a determinant of 1, so any choice of
anchors and weights leaves the posterior as it is.
"""

import numpy as np

from lacewing.analyses.areas.graph import AreaGraph
from lacewing.ir.ops import Values

_NEAREST = 3
_SWEEPS = 8


def anchors_of(graph: AreaGraph) -> tuple[Values, Values]:
    """Each area's nearest anchors and their weights, as (3, areas). An anchor's are 0."""
    from scipy.sparse import diags_array

    adjacency = graph.adjacency
    neighbours = np.split(adjacency.indices, adjacency.indptr[1:-1])
    is_anchor, is_covered = np.zeros((2, len(graph)), bool)
    for area in np.argsort(-graph.degrees, kind="stable"):
        if not is_covered[area]:  # by an anchor within two steps
            is_anchor[area] = True
            for near in neighbours[area]:
                is_covered[near] = is_covered[neighbours[near]] = True
    # The chance that a short random walk from each area stops at each anchor.
    step = diags_array(~is_anchor / np.maximum(graph.degrees, 1)) @ adjacency
    chances = step @ diags_array(is_anchor.astype(float))
    first = chances
    for _ in range(_SWEEPS):
        chances = first + step @ chances
    entries = chances.tocoo()
    order = np.lexsort((-entries.data, entries.row))
    area, anchor, chance = entries.row[order], entries.col[order], entries.data[order]
    rank = np.arange(len(area)) - np.searchsorted(area, area)
    is_kept = rank < _NEAREST
    places, weights = np.zeros((_NEAREST, len(graph)), np.int64), np.zeros((_NEAREST, len(graph)))
    places[rank[is_kept], area[is_kept]] = anchor[is_kept]
    weights[rank[is_kept], area[is_kept]] = chance[is_kept]
    return places, weights / np.where(weights[0] > 0, weights.sum(axis=0), 1)
