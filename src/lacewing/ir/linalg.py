"""Functions of whole vectors and matrices. A matrix that a routine cannot take gives NaN."""

import functools
import math
from collections.abc import Callable

import numpy as np

from lacewing.ir.expr import Axis, Expr
from lacewing.ir.forms import Routine, total
from lacewing.ir.functions import maximum, minimum, where
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor

SYMMETRY_TOLERANCE = 1e-8

_LONGEST_SUMMED_AFRESH = 4
_NARROWEST_FOR_BLAS = 4
_LEAST_WORK_FOR_BLAS = 17**3


def routine(
    name: str,
    one: Callable[[Values], object],
    size: Callable[[int], int],
    rank: int = 2,
    sizes: tuple[int, ...] = (),
    work: Callable[[int], float] | None = None,
) -> Routine:
    """From a function of one input, which may fail."""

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

    return Routine(name, evaluate, size, rank, sizes, work)


def symmetric(a: Values) -> Values:
    if abs(a - a.T).max() > SYMMETRY_TOLERANCE:
        raise np.linalg.LinAlgError
    return a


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


def _sorting(n: int) -> float:
    return 20 * n * n.bit_length()


CHOLESKY = routine("cholesky", _factor, lambda n: n * n)
STRICT_CHOLESKY = routine("strict_cholesky", lambda a: _factor(symmetric(a)), lambda n: n * n)
WHITENER = routine("whitener", lambda a: np.tril(np.linalg.inv(_factor(a))), lambda n: n * n)
INVERSE = routine("inverse", np.linalg.inv, lambda n: n * n)
LOG_DETERMINANT = routine(
    "log_determinant", lambda a: 2 * np.log(np.diag(_factor(a))).sum(), lambda n: 1
)
EIGENVALUES = routine("eigenvalues", lambda a: np.linalg.eigvalsh((a + a.T) / 2), lambda n: n)
EXPONENTIAL = routine("exponential", _exponential, lambda n: n * n)
SORT = routine("sort", np.sort, lambda n: n, rank=1, work=_sorting)
ORDER = routine(
    "order", lambda v: np.argsort(v, kind="stable") + 1, lambda n: n, rank=1, work=_sorting
)
LOG_SUBSET_SUMS = routine("log_subset_sums", _log_subset_sums, lambda n: n + 1, rank=1)
CUMULATIVE_SUM = Routine("cumulative_sum", lambda v: v.cumsum(1), lambda n: n, 1, work=float)


@functools.cache
def row_products(first: int, second: int, width: int) -> Routine:
    """Of the first rows with each of the rest."""
    return Routine(
        "row_products",
        lambda batch: (batch[:, :first] @ batch[:, first:].swapaxes(1, 2)).reshape(len(batch), -1),
        lambda n: first * second,
        sizes=(width, first),
        work=lambda n: first * second * width / 2,
    )


@functools.cache
def sums_by_group(length: int, groups: int) -> Routine:
    """Of a row of terms above a row of 0-based groups."""
    return Routine(
        "sums_by_group",
        lambda batch: np.array([np.bincount(at.astype(int), x, groups) for x, at in batch]),
        lambda n: groups,
        sizes=(length, groups),
        work=lambda n: 4 * length,
    )


@functools.cache
def forward_algorithm(states: int) -> Routine:
    """The log likelihood, from rows: initial chances, transitions, then weights for each time."""

    def evaluate(batch: Values) -> Values:
        chances, total = batch[:, 0], np.zeros((len(batch), 1))
        for seen in batch[:, 1 + states :].swapaxes(0, 1):
            scale = (chances * seen).sum(1, keepdims=True)
            filtered = chances * seen / np.where(scale > 0, scale, 1)
            chances = np.einsum("bi,bij->bj", filtered, batch[:, 1 : 1 + states])
            total += np.log(scale)
        return total

    return Routine(
        "forward_algorithm",
        evaluate,
        lambda n: 1,
        sizes=(states,),
        work=lambda n: 4 * n * states**2,
    )


def cholesky(a: Tensor) -> Tensor:
    """The lower factor of the symmetric part of a positive definite matrix."""
    return a.through(CHOLESKY, a.shape)


def strict_cholesky(a: Tensor) -> Tensor:
    """NaN unless the matrix is symmetric. The whole gradient goes to its lower triangle."""
    return a.through(STRICT_CHOLESKY, a.shape)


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
    if v.size > _LONGEST_SUMMED_AFRESH:
        return v.through(CUMULATIVE_SUM, v.shape)
    return Tensor.build(v.shape, lambda i: total(v.size, lambda k: where(k <= i, v[k], 0.0)))


def group_sums(terms: Tensor, groups: Values, count: int) -> Tensor:
    """The sum of the terms in each of `count` groups, which are numbered from 0."""
    if not terms.size:
        return Tensor.of(np.zeros(count))
    both = stacked(as_rows(terms), Tensor.of(groups[None].astype(float)))
    return both.through(sums_by_group(terms.size, count), (count,))


def diagonal(a: Tensor) -> Tensor:
    return Tensor.build(a.shape[:1], lambda i: a[i, i])


def transpose(a: Tensor) -> Tensor:
    return Tensor(a.axes[::-1], a.body)


def symmetric_part(a: Tensor) -> Tensor:
    return Tensor.build(a.shape, lambda i, j: 0.5 * (a[i, j] + a[j, i]))


def as_rows(a: Tensor) -> Tensor:
    """A matrix as it is, and a vector as a matrix of one row."""
    return a if len(a.shape) == 2 else Tensor((Axis(1), *a.axes), a.body)


def stacked(a: Tensor, b: Tensor) -> Tensor:
    """The rows of one matrix above those of another, which is how a routine takes both."""
    height, width = a.shape
    return Tensor.build(
        (height + b.shape[0], width),
        lambda i, k: where(i < height, a[minimum(i, height - 1), k], b[maximum(i - height, 0), k]),
    )


def product(a: Tensor, b: Tensor) -> Tensor:
    """The product over the last axis of `a` and the first of `b`."""
    if len(a.shape) == len(b.shape) == 2:
        sizes = a.shape[0], b.shape[1], b.shape[0]
        # Folding data term by term would take a table of every term.
        narrowest = 2 if a.body.is_data and b.body.is_data else _NARROWEST_FOR_BLAS
        if min(sizes) >= narrowest and math.prod(sizes) >= _LEAST_WORK_FOR_BLAS:
            return stacked(a, transpose(b)).through(row_products(*sizes), sizes[:2])
    left = len(a.shape) - 1
    return Tensor.build(
        a.shape[:-1] + b.shape[1:],
        lambda *i: total(b.shape[0], lambda k: a[(*i[:left], k)] * b[(k, *i[left:])]),
    )


def power(a: Tensor, exponent: int) -> Tensor:
    """A square matrix multiplied by itself, by repeated squaring."""
    if not exponent:
        return Tensor.of(np.eye(a.shape[0]))
    result = a
    for digit in f"{exponent:b}"[1:]:
        result = product(result, result)
        if digit == "1":
            result = product(result, a)
    return result
