"""What spatial priors need to know of a connected map's Laplacian, without a dense matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lacewing.ir.ops import Values

if TYPE_CHECKING:
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import SuperLU

_MOST_FOR_EXACT_SPECTRUM = 200
_NODES, _PROBES = 1200, 48


def _factorised(matrix: csc_array) -> SuperLU:
    """L D L' of a positive definite matrix, in an order that keeps L sparse."""
    from scipy.sparse.linalg import splu

    return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def marginal_variances(laplacian: csc_array) -> Values:
    """The diagonal of the pseudo-inverse: the variances of an intrinsic CAR that sums to zero."""
    size = laplacian.shape[0]
    if size <= _MOST_FOR_EXACT_SPECTRUM:
        return np.asarray(np.diag(np.linalg.inv(laplacian.toarray() + 1 / size)) - 1 / size)
    pinned = _factorised(laplacian[:-1, :-1])
    diagonal = np.append(_inverse_diagonal(pinned), 0)
    row_sums = np.append(pinned.solve(np.ones(size - 1)), 0)
    return np.asarray(diagonal - 2 * row_sums / size + row_sums.sum() / size**2)


def _inverse_diagonal(factors: SuperLU) -> Values:
    """Takahashi's recurrence, which needs the inverse only where L is not zero."""
    lower, pivots = factors.L, factors.U.diagonal()
    lower.eliminate_zeros()
    lower.sort_indices()
    rows, weights = (np.split(each, lower.indptr[1:-1]) for each in (lower.indices, lower.data))
    children = np.bincount([own[1] for own in rows if len(own) > 1], minlength=len(rows))
    diagonal, fronts = 1 / pivots, dict[int, Values]()
    for column in reversed(range(len(rows))):
        below, weight = rows[column][1:], weights[column][1:]
        front = np.empty((len(below) + 1,) * 2)  # the inverse among this column's rows
        if len(below):
            parent = below[0]
            at = np.searchsorted(rows[parent], below)
            front[1:, 1:] = fronts[parent][at[:, None], at]
            front[0, 1:] = front[1:, 0] = -front[1:, 1:] @ weight
            diagonal[column] -= front[0, 1:] @ weight
            children[parent] -= 1
            if not children[parent]:
                del fronts[parent]
        front[0, 0] = diagonal[column]
        if children[column]:
            fronts[column] = front
    return np.asarray(diagonal[factors.perm_c])


def spectrum(laplacian: csc_array, variances: Values) -> tuple[Values, Values]:
    """The positive eigenvalues l and how often each occurs, for sums of log(1 + t l).

    A large map gets a few dozen values with fractional counts instead. They are fitted to exact
    sparse determinants across every t that matters, and the sum is smooth in log t.
    """
    size = laplacian.shape[0]
    if size <= _MOST_FOR_EXACT_SPECTRUM:
        return np.linalg.eigvalsh(laplacian.toarray())[1:], np.ones(size - 1)
    from scipy.optimize import nnls
    from scipy.sparse import eye_array

    lowest, highest = 1 / variances.sum(), 2 * laplacian.diagonal().max()
    nodes = np.geomspace(lowest, highest, _NODES)
    probes = np.geomspace(0.03 / highest, 30 / lowest, _PROBES)
    identity = eye_array(size, format="csc")
    exact = [np.log(_factorised(identity + t * laplacian).U.diagonal()).sum() for t in probes]
    # The count and the traces of the matrix and its inverse settle both limits of t.
    design = np.vstack([np.log1p(probes[:, None] * nodes), nodes**0, nodes, lowest / nodes])
    wanted = [*exact, size - 1, laplacian.diagonal().sum(), 1.0]
    counts = nnls(design, np.array(wanted), maxiter=50 * _NODES)[0]
    return nodes[counts > 0], counts[counts > 0]
