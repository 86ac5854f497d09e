"""Native code for the routines of `ir.linalg`, and for their adjoints, which add into `d_a`.

A routine that fails fills its output with NaN. An adjoint whose `d_out` is zero adds nothing, even
then, so that an impossible state does not spoil the gradient.
"""

from collections import ChainMap
from collections.abc import Sequence

import numpy as np

from lacewing.native import factorisations, markov, rectangular, sequences, square
from lacewing.native.compiled import (
    Compiled,
    Ints,
)
from lacewing.native.dense import (
    LARGEST_FOR_LOOPS,
    WORK_PER_ROW,
)
from lacewing.native.lapack import CALL_WORDS, addresses


def find(name: str) -> Compiled[..., None]:
    routines = ChainMap(*map(vars, (square, sequences, rectangular, markov, factorisations)))
    found: Compiled[..., None] = routines[name]
    return found


def workspace(name: str, n: int, sizes: Sequence[int] = ()) -> tuple[int, Ints]:
    """The length of scratch space for a routine or its adjoint, and the table of addresses.

    The table of a routine with sizes starts with those.
    """
    no_table = np.empty(0, np.int64)
    if name in factorisations.SCRATCH:
        return factorisations.SCRATCH[name](n, *sizes), np.array(sizes, np.int64)
    if name == "forward_algorithm":
        return n * sizes[0], np.array(sizes, np.int64)
    if sizes:
        return rectangular.workspace(name, n, sizes)
    if name == "cumulative_sum":
        return 1, no_table
    if name in ("sort", "order"):
        return 2 * n, no_table
    if name == "log_subset_sums":
        return (n + 1) * (n + 2), no_table
    matrices = {"exponential": 5, "eigenvalues": 3, "strict_cholesky": 3}.get(name, 2)
    length = CALL_WORDS + matrices * n * n + (WORK_PER_ROW + 1) * n
    return length, addresses() if n > LARGEST_FOR_LOOPS else no_table
