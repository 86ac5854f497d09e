"""Which sites are neighbours within a layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lacewing.analyses.areas import AreaGraph, read_geography
from lacewing.analyses.areas.graph import in_natural_order, some
from lacewing.analyses.layers.readings import MOST_SITES, by_site
from lacewing.data import Table
from lacewing.data.cells import Numbers
from lacewing.errors import ModelError


def site_graph(
    table: Table, sites: Table | None, site: str, neighbours: Any, position: Sequence[str]
) -> tuple[AreaGraph, list[str]]:
    if (neighbours is None) == (not position) or len(position) not in (0, 2):
        problem = "give two columns that place the sites, as in row,column, or else --neighbours."
        raise ModelError("--position", problem)
    labels = set(table.labels(site).tolist())
    if neighbours is not None:
        geography = read_geography(neighbours, labels, table.name(site), allow_absent=True)
        graph, notes = geography.graph, geography.notes
    else:
        source = sites if sites is not None and position[0] in sites else table
        places = by_site(source, site, np.column_stack([source.numbers(c) for c in position]))
        if strays := in_natural_order(labels - places.keys()):
            raise ModelError(source.origin, f"Sites with readings are not here: {some(strays)}.")
        ids = in_natural_order(places)
        _verify_size(len(ids))
        points = np.array([places[label] for label in ids], float)
        if len(np.unique(points, axis=0)) < len(points):
            raise ModelError(
                "--position",
                "two sites are in the same place.",
                "Rows and columns must count across the whole field, not within blocks.",
            )
        graph = AreaGraph.of(ids, _gabriel_pairs(points))
        notes = ["Two sites are neighbours if no other lies in the circle that they span."]
    _verify_size(len(graph))
    if not len(graph.edges):
        raise ModelError("--neighbours", "no two sites are neighbours.")
    return graph, notes


def _verify_size(count: int) -> None:
    if count > MOST_SITES:
        raise ModelError("--site", f"there are {count:,} sites; the limit is {MOST_SITES:,}.")


def _gabriel_pairs(points: Numbers) -> NDArray[np.intp]:
    """The circle's edge counts as inside, so on a grid these are neighbours in rows and columns."""
    from scipy.spatial import KDTree

    points = points - points.mean(axis=0)
    first, second = np.triu_indices(len(points), 1)
    radius = np.linalg.norm(points[first] - points[second], axis=1) / 2
    third = np.ravel(KDTree(points).query((points[first] + points[second]) / 2, [3])[0])
    return np.asarray(np.column_stack([first, second])[third > radius * (1 + 1e-7)])


def field_covariance(graph: AreaGraph) -> Numbers:
    """Of an intrinsic CAR that sums to zero and is scaled in each component. Islands have 1."""
    adjacency, covariance = graph.adjacency.toarray(), np.eye(len(graph))
    for piece, scale in zip(graph.components, graph.scales, strict=True):
        if len(piece) > 1:
            own = np.ix_(piece, piece)
            precision = np.diag(graph.degrees[piece]) - adjacency[own]
            covariance[own] = (np.linalg.inv(precision + 1 / len(piece)) - 1 / len(piece)) / scale
    return covariance
