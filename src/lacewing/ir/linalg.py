"""Functions of whole vectors and matrices. A matrix that a routine cannot take gives NaN."""

from collections.abc import Callable

import numpy as np

from lacewing.ir.expr import Expr
from lacewing.ir.forms import Routine, total
from lacewing.ir.functions import where
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor


def _routine(
    name: str, one: Callable[[Values], object], size: Callable[[int], int], rank: int = 2
) -> Routine:
    def evaluate(batch: Values) -> Values:
        results = np.full((len(batch), size(batch.shape[1])), np.nan)
        for result, item in zip(results, batch, strict=True):
            if rank == 2 and not np.isfinite(item).all():
                continue
            try:
                result[:] = np.ravel(np.asarray(one(item)))
            except np.linalg.LinAlgError:
                continue
        return results

    return Routine(name, evaluate, size, rank)


def _factor(a: Values) -> Values:
    return np.linalg.cholesky((a + a.T) / 2)


def _exponential(a: Values) -> Values:
    from scipy.linalg import expm

    return np.asarray(expm(a))


def _log_subset_sums(logs: Values) -> Values:
    sums = np.r_[0, np.full(len(logs), -np.inf)]
    for value in logs:
        sums[1:] = np.logaddexp(sums[1:], sums[:-1] + value)
    return np.asarray(sums)


CHOLESKY = _routine("cholesky", _factor, lambda n: n * n)
WHITENER = _routine("whitener", lambda a: np.tril(np.linalg.inv(_factor(a))), lambda n: n * n)
INVERSE = _routine("inverse", np.linalg.inv, lambda n: n * n)
LOG_DETERMINANT = _routine(
    "log_determinant", lambda a: 2 * np.log(np.diag(_factor(a))).sum(), lambda n: 1
)
EIGENVALUES = _routine("eigenvalues", lambda a: np.linalg.eigvalsh((a + a.T) / 2), lambda n: n)
EXPONENTIAL = _routine("exponential", _exponential, lambda n: n * n)
SORT = _routine("sort", np.sort, lambda n: n, rank=1)
ORDER = _routine("order", lambda v: np.argsort(v, kind="stable") + 1, lambda n: n, rank=1)
LOG_SUBSET_SUMS = _routine("log_subset_sums", _log_subset_sums, lambda n: n + 1, rank=1)


def cholesky(a: Tensor) -> Tensor:
    """The lower factor of the symmetric part of a positive definite matrix."""
    return a.through(CHOLESKY, a.shape)


def whitener(a: Tensor) -> Tensor:
    """The inverse of `cholesky(a)`: it turns a vector of covariance `a` into white noise."""
    return a.through(WHITENER, a.shape)


def inverse(a: Tensor) -> Tensor:
    return a.through(INVERSE, a.shape)


def log_determinant(a: Tensor) -> Expr:
    """Of the symmetric part of a matrix; NaN unless that is positive definite."""
    return a.through(LOG_DETERMINANT, ()).body


def eigenvalues(a: Tensor) -> Tensor:
    """Of the symmetric part of a matrix, in ascending order."""
    return a.through(EIGENVALUES, a.shape[:1])


def exponential(a: Tensor) -> Tensor:
    return a.through(EXPONENTIAL, a.shape)


def sort(v: Tensor) -> Tensor:
    return v.through(SORT, v.shape)


def order(v: Tensor) -> Tensor:
    """The 1-based positions of the smallest element, the next smallest, and so on."""
    return v.through(ORDER, v.shape)


def log_subset_sums(logs: Tensor) -> Tensor:
    """For k = 0, ..., n, the log of the sum over subsets of size k of the product of exp(logs)."""
    return logs.through(LOG_SUBSET_SUMS, (logs.size + 1,))


def cumulative_sum(v: Tensor) -> Tensor:
    return Tensor.build(v.shape, lambda i: total(v.size, lambda k: where(k <= i, v[k], 0.0)))


def diagonal(a: Tensor) -> Tensor:
    return Tensor.build(a.shape[:1], lambda i: a[i, i])


def transpose(a: Tensor) -> Tensor:
    return Tensor(a.axes[::-1], a.body)


def product(a: Tensor, b: Tensor) -> Tensor:
    """The product over the last axis of `a` and the first of `b`."""
    left = len(a.shape) - 1
    return Tensor.build(
        a.shape[:-1] + b.shape[1:],
        lambda *i: total(b.shape[0], lambda k: a[(*i[:left], k)] * b[(k, *i[left:])]),
    )
