"""Routines on one square, row-major matrix."""

import math

from lacewing.native.compiled import (
    Ints,
    Reals,
    compiled,
    helper,
    offset,
)
from lacewing.native.dense import (
    LARGEST_FOR_LOOPS,
    add_product,
    all_finite,
    apply_lower,
    copy,
    diagonalise,
    factorise,
    fill,
    invert,
    invert_lower,
    is_symmetric,
    is_zero,
    set_identity,
    transpose,
)
from lacewing.native.lapack import CALL_WORDS
from lacewing.native.sequences import ascending, sort

_TAYLOR_TERMS = 14  # enough for a matrix whose norm is at most 1/2


@helper
def _matrix(n: int, scratch: Reals, number: int) -> Reals:
    """Scratch space holds the words of a LAPACK call, then matrices, then vectors."""
    return offset(scratch, CALL_WORDS + number * n * n)


@compiled
def cholesky(n: int, a: Reals, out: Reals, scratch: Reals, lapack: Ints) -> None:
    if not factorise(n, a, out, scratch, lapack):
        fill(n * n, out, math.nan)


@compiled
def cholesky_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, lapack: Ints
) -> None:
    if is_zero(n * n, d_out):
        return
    inner, inverted = _matrix(n, scratch, 0), _matrix(n, scratch, 1)
    copy(n * n, d_out, inner)
    if n <= LARGEST_FOR_LOOPS:
        _undo_factorisation(n, out, inner, d_a)
        return
    apply_lower(n, out, True, inner, scratch, lapack)
    copy(n * n, out, inverted)
    invert_lower(n, inverted, scratch, lapack)
    _through_factor(n, 1.0, inverted, inner, d_a, scratch, lapack)


@helper(contract=True)
def _undo_factorisation(n: int, lower: Reals, d_lower: Reals, d_a: Reals) -> None:
    """The loops of the factorisation in reverse, a column at a time (Murray 2016)."""
    for j in range(n - 1, -1, -1):
        column, d_column = offset(lower, j * n), offset(d_lower, j * n)
        reciprocal = 1 / column[j]
        for i in range(j + 1, n):
            row, d_row = offset(lower, i * n), offset(d_lower, i * n)
            slope = d_row[j] * reciprocal
            d_a[i * n + j] += 0.5 * slope
            d_a[j * n + i] += 0.5 * slope
            d_column[j] -= slope * row[j]
            for k in range(j):
                d_row[k] -= slope * column[k]
                d_column[k] -= slope * row[k]
        slope = 0.5 * d_column[j] * reciprocal
        d_a[j * n + j] += slope
        for k in range(j):
            d_column[k] -= 2 * slope * column[k]


@compiled
def strict_cholesky(n: int, a: Reals, out: Reals, scratch: Reals, lapack: Ints) -> None:
    if not (is_symmetric(n, a) and factorise(n, a, out, scratch, lapack)):
        fill(n * n, out, math.nan)


@compiled
def strict_cholesky_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, lapack: Ints
) -> None:
    shared = _matrix(n, scratch, 2)
    fill(n * n, shared, 0.0)
    cholesky_adjoint(n, a, out, d_out, shared, scratch, lapack)
    for i in range(n):
        for j in range(i):
            d_a[i * n + j] += 2 * shared[i * n + j]
        d_a[i * n + i] += shared[i * n + i]


@helper
def _through_factor(
    n: int, sign: float, inverted: Reals, inner: Reals, d_a: Reals, call: Reals, lapack: Ints
) -> None:
    """Add the symmetric part of W' P W, where W is the inverted factor and P is the lower triangle
    of `inner` with its diagonal halved.
    """
    for i in range(n):
        for j in range(i):
            inner[j * n + i] = inner[i * n + j]
    apply_lower(n, inverted, True, inner, call, lapack)
    transpose(n, inner)
    apply_lower(n, inverted, True, inner, call, lapack)
    for i in range(n * n):
        d_a[i] += 0.5 * sign * inner[i]


@compiled
def whitener(n: int, a: Reals, out: Reals, scratch: Reals, lapack: Ints) -> None:
    if factorise(n, a, out, scratch, lapack):
        invert_lower(n, out, scratch, lapack)
    else:
        fill(n * n, out, math.nan)


@compiled
def whitener_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, lapack: Ints
) -> None:
    if is_zero(n * n, d_out):
        return
    inner = _matrix(n, scratch, 0)
    copy(n * n, d_out, inner)
    transpose(n, inner)
    apply_lower(n, out, False, inner, scratch, lapack)
    transpose(n, inner)
    _through_factor(n, -1.0, out, inner, d_a, scratch, lapack)


@compiled
def log_determinant(n: int, a: Reals, out: Reals, scratch: Reals, lapack: Ints) -> None:
    lower = _matrix(n, scratch, 0)
    out[0] = 0.0 if factorise(n, a, lower, scratch, lapack) else math.nan
    for i in range(n):
        out[0] += 2 * math.log(lower[i * n + i])


@compiled
def log_determinant_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, lapack: Ints
) -> None:
    if d_out[0] == 0:
        return
    lower, inverted = _matrix(n, scratch, 0), _matrix(n, scratch, 1)
    whitener(n, a, lower, scratch, lapack)
    copy(n * n, lower, inverted)
    apply_lower(n, lower, True, inverted, scratch, lapack)
    for i in range(n * n):
        d_a[i] += d_out[0] * inverted[i]


@compiled
def inverse(n: int, a: Reals, out: Reals, scratch: Reals, lapack: Ints) -> None:
    spare, pivots = _matrix(n, scratch, 0), _matrix(n, scratch, 1)
    copy(n * n, a, spare)
    if not (all_finite(n * n, a) and invert(n, spare, out, pivots, scratch, lapack)):
        fill(n * n, out, math.nan)


@compiled
def inverse_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, lapack: Ints
) -> None:
    if is_zero(n * n, d_out):
        return
    transposed, half = _matrix(n, scratch, 0), _matrix(n, scratch, 1)
    copy(n * n, out, transposed)
    transpose(n, transposed)
    fill(n * n, half, 0.0)
    add_product(n, 1.0, transposed, d_out, half, scratch, lapack)
    add_product(n, -1.0, half, transposed, d_a, scratch, lapack)


@compiled
def eigenvalues(n: int, a: Reals, out: Reals, scratch: Reals, lapack: Ints) -> None:
    vectors, values = _matrix(n, scratch, 0), _matrix(n, scratch, 3)
    if diagonalise(n, a, values, vectors, offset(values, n), scratch, lapack):
        sort(n, values, out, offset(values, n), lapack)
    else:
        fill(n, out, math.nan)


@compiled
def eigenvalues_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, lapack: Ints
) -> None:
    if is_zero(n, d_out):
        return
    vectors, weighted, values = (
        _matrix(n, scratch, 0),
        _matrix(n, scratch, 1),
        _matrix(n, scratch, 3),
    )
    if not diagonalise(n, a, values, vectors, offset(values, n), scratch, lapack):
        fill(n * n, d_a, math.nan)
        return
    positions = ascending(n, values, offset(values, n))
    for rank in range(n):
        row = positions[rank] * n
        for j in range(n):
            weighted[row + j] = d_out[rank] * vectors[row + j]
    transpose(n, vectors)
    add_product(n, 1.0, vectors, weighted, d_a, scratch, lapack)


@helper
def _squarings(n: int, a: Reals) -> int:
    """How often to halve a matrix before its norm is at most 1/2; -1 if it is not finite."""
    norm = 0.0
    for i in range(n):
        row = 0.0
        for j in range(n):
            row += abs(a[i * n + j])
        if not row < math.inf:
            return -1
        norm = max(norm, row)
    return max(math.frexp(norm)[1] + 1, 0)


@compiled
def exponential(n: int, a: Reals, out: Reals, scratch: Reals, lapack: Ints) -> None:
    """By scaling and squaring a Taylor series."""
    squarings, following = _squarings(n, a), _matrix(n, scratch, 0)
    if squarings < 0:
        fill(n * n, out, math.nan)
        return
    set_identity(n, out)
    for term in range(_TAYLOR_TERMS, 0, -1):
        set_identity(n, following)
        add_product(n, 0.5**squarings / term, a, out, following, scratch, lapack)
        copy(n * n, following, out)
    for _ in range(squarings):
        fill(n * n, following, 0.0)
        add_product(n, 1.0, out, out, following, scratch, lapack)
        copy(n * n, following, out)


@compiled
def exponential_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, lapack: Ints
) -> None:
    """The adjoint is the derivative of the exponential at a', in the direction of `d_out`."""
    if is_zero(n * n, d_out):
        return
    squarings, transposed = _squarings(n, a), _matrix(n, scratch, 4)
    value, slope = _matrix(n, scratch, 0), _matrix(n, scratch, 1)
    next_value, next_slope = _matrix(n, scratch, 2), _matrix(n, scratch, 3)
    copy(n * n, a, transposed)
    transpose(n, transposed)
    set_identity(n, value)
    fill(n * n, slope, 0.0 if squarings >= 0 else math.nan)
    for term in range(_TAYLOR_TERMS, -squarings, -1):
        fill(n * n, next_slope, 0.0)
        if term > 0:
            scale, left, left_slope = 0.5**squarings / term, transposed, d_out
            set_identity(n, next_value)
        else:
            scale, left, left_slope = 1.0, value, slope
            fill(n * n, next_value, 0.0)
        add_product(n, scale, left, value, next_value, scratch, lapack)
        add_product(n, scale, left, slope, next_slope, scratch, lapack)
        add_product(n, scale, left_slope, value, next_slope, scratch, lapack)
        value, next_value, slope, next_slope = next_value, value, next_slope, slope
    for i in range(n * n):
        d_a[i] += slope[i]
