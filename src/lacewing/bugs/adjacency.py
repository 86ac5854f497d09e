"""Reads a map in GeoBUGS's form: `num` counts each area's neighbours, and `adj` lists them."""

import numpy as np

from lacewing.bugs.array_arguments import counts, numbers
from lacewing.bugs.registry import ArgumentError
from lacewing.distributions.areas import Neighbours
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor

_ROUNDING = 1e-3  # weights in data files are often written to four or five digits


def read_map(name: str, adj: Tensor, weights: Tensor, num: Tensor) -> Neighbours:
    area, neighbour, given = _listed(name, adj, weights, num)
    return _undirected(num.size, area, neighbour, given, f"The weights of {name}")


def read_scaled_map(
    name: str, adj: Tensor, weights: Tensor, num: Tensor, variances: Tensor
) -> tuple[Neighbours, Values]:
    """The map whose weights are M^(-1/2) C M^(1/2), and the diagonal of M."""
    area, neighbour, given = _listed(name, adj, weights, num)
    diagonal = numbers(variances, f"The vector M of {name}")
    if diagonal.size != num.size:
        raise ArgumentError(
            f"The vector M of {name} has length {diagonal.size}, but there are {num.size} areas."
        )
    if (wrong := np.flatnonzero(diagonal <= 0)).size:
        raise ArgumentError(
            f"The vector M of {name} must be positive, "
            f"but for area {wrong[0] + 1} it is {diagonal[wrong[0]]:g}."
        )
    scaled = given * np.sqrt(diagonal[neighbour] / diagonal[area])
    what = f"The scaled weights of {name}, C[i, j] * sqrt(M[j] / M[i]),"
    return _undirected(num.size, area, neighbour, scaled, what), diagonal


def _listed(name: str, adj: Tensor, weights: Tensor, num: Tensor) -> tuple[Values, Values, Values]:
    """For each entry of `adj`: whose neighbour it is, which area it names, and its weight."""
    sizes = counts(num, f"The vector num of {name}")
    listed = numbers(adj, f"The vector adj of {name}")
    given = numbers(weights, f"The vector of weights of {name}")
    if not sizes.any():
        raise ArgumentError(f"No area given to {name} has any neighbours.")
    if sizes.sum() != listed.size:
        raise ArgumentError(
            f"The numbers of neighbours given to {name} add up to {sizes.sum()}, "
            f"but its list of neighbours has length {listed.size}."
        )
    if given.size != listed.size:
        raise ArgumentError(
            f"{name} needs a weight for each of the {listed.size} entries in its list of "
            f"neighbours, but has {given.size}."
        )
    area = np.repeat(np.arange(sizes.size), sizes)
    unknown = (listed < 1) | (listed > sizes.size) | (listed != np.floor(listed))
    if (wrong := np.flatnonzero(unknown)).size:
        raise ArgumentError(
            f"Area {area[wrong[0]] + 1} has {listed[wrong[0]]:g} as a neighbour, "
            f"but the areas are numbered from 1 to {sizes.size}."
        )
    neighbour = listed.astype(np.int64) - 1
    if (wrong := np.flatnonzero(neighbour == area)).size:
        raise ArgumentError(f"Area {area[wrong[0]] + 1} is listed as its own neighbour.")
    return area, neighbour, given


def _undirected(
    size: int, area: Values, neighbour: Values, weights: Values, what: str
) -> Neighbours:
    keys = np.minimum(area, neighbour) * size + np.maximum(area, neighbour)
    distinct, pair = np.unique(keys, return_inverse=True)
    first, second = np.divmod(distinct, size)
    directions = (area < neighbour, area > neighbour)

    up, down = (np.bincount(pair[way], minlength=distinct.size) for way in directions)
    if (wrong := np.flatnonzero(up != down)).size:
        k = wrong[0]
        more, fewer = (first[k], second[k]) if up[k] > down[k] else (second[k], first[k])
        listing = f"Area {more + 1} lists area {fewer + 1} as a neighbour"
        if min(up[k], down[k]):
            raise ArgumentError(f"{listing} more than once.")
        others = f" In all, {wrong.size} pairs are listed one way only." if wrong.size > 1 else ""
        raise ArgumentError(
            f"{listing}, but area {fewer + 1} does not list area {more + 1}.{others}"
        )

    out, back = (np.bincount(pair[way], weights[way], distinct.size) for way in directions)
    if (wrong := np.flatnonzero(~np.isclose(out, back, rtol=_ROUNDING, atol=0))).size:
        k = wrong[0]
        raise ArgumentError(
            f"{what} must be symmetric, but area {first[k] + 1} gives area {second[k] + 1} a "
            f"weight of {out[k]:g}, and gets {back[k]:g} in return."
        )
    return Neighbours(size, first, second, (out + back) / 2)
