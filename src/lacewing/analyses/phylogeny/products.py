"""Inner products between all pairs of very long, sparse vectors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from lacewing.posterior.draws import Floats

Keys = NDArray[np.int64]

_ENTRIES_IN_A_BLOCK = 1_000_000
_DENSE_CELLS = 4_000_000
_DENSE_SHARE = 0.06  # of the vectors: a key held by more costs less in BLAS than as a sparse row


class SparsePair(NamedTuple):
    """Two vectors on the same keys, which are in order. With no `right`, that is half of `left`."""

    keys: Keys
    left: Floats
    right: NDArray[np.uint8] | None = None


def inner_products(pairs: Sequence[SparsePair]) -> Floats:
    """At [s, t], the left of pair s times the right of pair t, a range of keys at a time."""
    sample = np.sort(np.concatenate([pair.keys[::100] for pair in pairs]))
    step = _ENTRIES_IN_A_BLOCK // 100 + len(pairs)
    edges = np.unique([0, *sample[step::step], np.iinfo(np.int64).max])
    cuts = np.array([np.searchsorted(pair.keys, edges) for pair in pairs])
    total = np.zeros((len(pairs), len(pairs)))
    for starts, stops in zip(cuts.T[:-1], cuts.T[1:], strict=True):
        keys, left, *right = (
            np.concatenate([each[a:b] for each, a, b in zip(field, starts, stops, strict=True)])
            for field in zip(*pairs, strict=True)
            if field[0] is not None
        )
        owners = np.repeat(np.arange(len(pairs), dtype=np.int32), stops - starts)
        _add_block(total, keys, owners, left, right[0].astype(float) if right else left / 2)
    return total


def _add_block(
    total: Floats, keys: Keys, owners: NDArray[np.int32], left: Floats, right: Floats
) -> None:
    order = np.argsort(keys)
    bounds = np.append(np.flatnonzero(np.diff(keys[order], prepend=-1)), len(keys))
    holders, shape = np.diff(bounds), (len(bounds) - 1, len(total))
    u, v = (csr_array((values[order], owners[order], bounds), shape) for values in (left, right))
    is_common = holders > _DENSE_SHARE * len(total)
    total += (u[~is_common].T.tocsr() @ v[~is_common]).toarray()
    common, step = np.flatnonzero(is_common), _DENSE_CELLS // len(total)
    for start in range(0, len(common), step):
        rows = common[start : start + step]
        total += u[rows].toarray().T @ v[rows].toarray()
