"""Functions of whole vectors and matrices. A matrix that a routine cannot take gives NaN."""

from collections.abc import Callable

import numpy as np

from lacewing.ir.expr import Expr
from lacewing.ir.forms import Routine, total
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor


def _routine(name: str, one: Callable[[Values], object], size: Callable[[int], int]) -> Routine:
    def evaluate(batch: Values) -> Values:
        results = np.full((len(batch), size(batch.shape[1])), np.nan)
        for result, item in zip(results, batch, strict=True):
            try:
                result[:] = np.ravel(np.asarray(one(item)))
            except np.linalg.LinAlgError:
                continue
        return results

    return Routine(name, evaluate, size)


def _factor(a: Values) -> Values:
    return np.linalg.cholesky((a + a.T) / 2)


def _exponential(a: Values) -> Values:
    from scipy.linalg import expm

    return np.asarray(expm(a))


CHOLESKY = _routine("cholesky", _factor, lambda n: n * n)
INVERSE = _routine("inverse", np.linalg.inv, lambda n: n * n)
LOG_DETERMINANT = _routine(
    "log_determinant", lambda a: 2 * np.log(np.diag(_factor(a))).sum(), lambda n: 1
)
EIGENVALUES = _routine("eigenvalues", lambda a: np.linalg.eigvalsh((a + a.T) / 2), lambda n: n)
EXPONENTIAL = _routine("exponential", _exponential, lambda n: n * n)
SORT = _routine("sort", np.sort, lambda n: n)
ORDER = _routine("order", lambda v: np.argsort(v, kind="stable") + 1, lambda n: n)


def cholesky(a: Tensor) -> Tensor:
    """The lower factor of the symmetric part of a positive definite matrix."""
    return a.through(CHOLESKY, a.shape)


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


def transpose(a: Tensor) -> Tensor:
    return Tensor(a.axes[::-1], a.body)


def product(a: Tensor, b: Tensor) -> Tensor:
    """The product over the last axis of `a` and the first of `b`."""
    left = len(a.shape) - 1
    return Tensor.build(
        a.shape[:-1] + b.shape[1:],
        lambda *i: total(b.shape[0], lambda k: a[(*i[:left], k)] * b[(k, *i[left:])]),
    )
