"""Steps on square, row-major matrices: plain loops when they are small, and LAPACK otherwise.

LAPACK reads a row-major matrix as its transpose, so our lower triangle is its upper one.
`call` is scratch space for putting a call together, and `lapack` is the table of addresses.
"""

import math

from lacewing.ir.linalg import SYMMETRY_TOLERANCE
from lacewing.native.compiled import Ints, Reals, helper
from lacewing.native.lapack import (
    DGEMM,
    DGESV,
    DPOTRF,
    DSYEV,
    DTRMM,
    DTRTRI,
    begin,
    pass_array,
    pass_integer,
    pass_matrix,
    pass_real,
    run,
    succeeds,
)

LARGEST_FOR_LOOPS = 16
WORK_PER_ROW = 40  # for the blocked reduction inside `diagonalise`

_UPPER, _RIGHT, _NO, _TRANSPOSE, _VECTORS = b"URNTV"


@helper
def fill(count: int, target: Reals, value: float) -> None:
    for i in range(count):
        target[i] = value


@helper
def copy(count: int, source: Reals, target: Reals) -> None:
    for i in range(count):
        target[i] = source[i]


@helper
def all_finite(count: int, values: Reals) -> bool:
    finite = True
    for i in range(count):
        finite &= abs(values[i]) < math.inf
    return finite


@helper
def is_zero(count: int, values: Reals) -> bool:
    zero = True
    for i in range(count):
        zero &= values[i] == 0
    return zero


@helper
def is_symmetric(n: int, a: Reals) -> bool:
    symmetric = True
    for i in range(n):
        for j in range(i):
            symmetric &= abs(a[i * n + j] - a[j * n + i]) <= SYMMETRY_TOLERANCE
    return symmetric


@helper(reassociate=True, contract=True)
def dot(count: int, x: Reals, y: Reals) -> float:
    result = 0.0
    for i in range(count):
        result += x[i] * y[i]
    return result


@helper(contract=True)
def add_multiple(count: int, scale: float, source: Reals, target: Reals) -> None:
    for i in range(count):
        target[i] += scale * source[i]


@helper
def set_identity(n: int, target: Reals) -> None:
    fill(n * n, target, 0.0)
    for i in range(n):
        target[i * n + i] = 1.0


@helper
def transpose(n: int, a: Reals) -> None:
    for i in range(n):
        for j in range(i):
            a[i * n + j], a[j * n + i] = a[j * n + i], a[i * n + j]


@helper
def add_product(
    n: int, scale: float, a: Reals, b: Reals, target: Reals, call: Reals, lapack: Ints
) -> None:
    """target += scale a b."""
    if n > LARGEST_FOR_LOOPS:
        words = begin(call)
        for value in (_NO, _NO, n, n, n):
            pass_integer(words, value)
        pass_real(words, scale)
        pass_matrix(words, b, n)
        pass_matrix(words, a, n)
        pass_real(words, 1.0)
        pass_matrix(words, target, n)
        run(words, lapack[DGEMM])
        return
    for i in range(n):
        for j in range(n):
            entry = 0.0
            for k in range(n):
                entry += a[i * n + k] * b[k * n + j]
            target[i * n + j] += scale * entry


@helper
def apply_lower(
    n: int, lower: Reals, transposed: bool, b: Reals, call: Reals, lapack: Ints
) -> None:
    """Replace b by lower b, or by lower' b."""
    if n > LARGEST_FOR_LOOPS:
        words = begin(call)
        for value in (_RIGHT, _UPPER, _TRANSPOSE if transposed else _NO, _NO, n, n):
            pass_integer(words, value)
        pass_real(words, 1.0)
        pass_matrix(words, lower, n)
        pass_matrix(words, b, n)
        run(words, lapack[DTRMM])
        return
    for step in range(n):
        i = step if transposed else n - 1 - step  # so that the rows it reads are still unchanged
        for j in range(n):
            entry = 0.0
            if transposed:
                for k in range(i, n):
                    entry += lower[k * n + i] * b[k * n + j]
            else:
                for k in range(i + 1):
                    entry += lower[i * n + k] * b[k * n + j]
            b[i * n + j] = entry


@helper
def factorise(n: int, a: Reals, lower: Reals, call: Reals, lapack: Ints) -> bool:
    """The Cholesky factor of the symmetric part of a, if it has one."""
    for i in range(n):
        for j in range(i + 1):
            lower[j * n + i] = 0.0
            lower[i * n + j] = 0.5 * (a[i * n + j] + a[j * n + i])
    if n > LARGEST_FOR_LOOPS:
        words = begin(call)
        pass_integer(words, _UPPER)
        pass_integer(words, n)
        pass_matrix(words, lower, n)
        return all_finite(n * n, lower) and succeeds(words, lapack[DPOTRF])
    for i in range(n):
        for j in range(i + 1):
            rest = lower[i * n + j]
            for k in range(j):
                rest -= lower[i * n + k] * lower[j * n + k]
            if j < i:
                lower[i * n + j] = rest / lower[j * n + j]
            elif 0 < rest < math.inf:
                lower[i * n + i] = math.sqrt(rest)
            else:
                return False
    return True


@helper
def invert_lower(n: int, lower: Reals, call: Reals, lapack: Ints) -> None:
    if n > LARGEST_FOR_LOOPS:
        words = begin(call)
        for value in (_UPPER, _NO, n):
            pass_integer(words, value)
        pass_matrix(words, lower, n)
        succeeds(words, lapack[DTRTRI])
        return
    for i in range(n):
        reciprocal = 1 / lower[i * n + i]
        for j in range(i):
            entry = 0.0
            for k in range(j, i):
                entry -= lower[i * n + k] * lower[k * n + j]
            lower[i * n + j] = entry * reciprocal
        lower[i * n + i] = reciprocal


@helper
def invert(n: int, a: Reals, result: Reals, pivots: Reals, call: Reals, lapack: Ints) -> bool:
    """By elimination with partial pivoting, which destroys a. False if it is singular."""
    set_identity(n, result)
    if n > LARGEST_FOR_LOOPS:
        words = begin(call)
        pass_integer(words, n)
        pass_integer(words, n)
        pass_matrix(words, a, n)
        pass_array(words, pivots)
        pass_matrix(words, result, n)
        return succeeds(words, lapack[DGESV])
    for k in range(n):
        best = k
        for i in range(k + 1, n):
            if abs(a[i * n + k]) > abs(a[best * n + k]):
                best = i
        pivot = a[best * n + k]
        if pivot == 0:
            return False
        for rows in (a, result):
            for j in range(n):
                entry = rows[best * n + j] / pivot
                rows[best * n + j] = rows[k * n + j]
                rows[k * n + j] = entry
        for i in range(n):
            multiple = 0.0 if i == k else a[i * n + k]
            for j in range(n):
                a[i * n + j] -= multiple * a[k * n + j]
                result[i * n + j] -= multiple * result[k * n + j]
    return True


@helper
def diagonalise(
    n: int, a: Reals, values: Reals, vectors: Reals, work: Reals, call: Reals, lapack: Ints
) -> bool:
    """The eigenvalues, in any order, of the symmetric part of a, and an eigenvector in each row."""
    matrix = vectors if n > LARGEST_FOR_LOOPS else work
    for i in range(n):
        for j in range(n):
            matrix[i * n + j] = 0.5 * (a[i * n + j] + a[j * n + i])
    if not all_finite(n * n, matrix):
        return False
    if n > LARGEST_FOR_LOOPS:
        words = begin(call)
        for value in (_VECTORS, _UPPER, n):
            pass_integer(words, value)
        pass_matrix(words, matrix, n)
        pass_array(words, values)
        pass_array(words, work)
        pass_integer(words, WORK_PER_ROW * n)
        return succeeds(words, lapack[DSYEV])
    set_identity(n, vectors)
    for _ in range(60):
        if not _jacobi_sweep(n, matrix, vectors):
            break
    for i in range(n):
        values[i] = matrix[i * n + i]
    return True


@helper
def _jacobi_sweep(n: int, a: Reals, vectors: Reals) -> bool:
    """Rotate each entry off the diagonal to zero in turn. False once none needs it."""
    rotated = False
    for p in range(n):
        for q in range(p + 1, n):
            first, second, between = a[p * n + p], a[q * n + q], a[p * n + q]
            if abs(between) <= 1e-17 * (abs(first) + abs(second)):
                continue
            rotated = True
            angle = 0.5 * math.atan(2 * between / (second - first))
            cosine, sine = math.cos(angle), math.sin(angle)
            _rotate(n, vectors, p * n, q * n, 1, cosine, sine)
            _rotate(n, a, p * n, q * n, 1, cosine, sine)
            _rotate(n, a, p, q, n, cosine, sine)
            a[p * n + q] = a[q * n + p] = 0.0
    return rotated


@helper
def _rotate(n: int, a: Reals, p: int, q: int, stride: int, cosine: float, sine: float) -> None:
    for k in range(n):
        one, other = a[p + k * stride], a[q + k * stride]
        a[p + k * stride] = cosine * one - sine * other
        a[q + k * stride] = sine * one + cosine * other
