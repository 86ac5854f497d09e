"""Products, linear systems and determinants: the routines that are told their sizes.

Two operands arrive as one matrix, the rows of the first above those of the second. The table holds
the width, one more size, and then the addresses of LAPACK, which sees each matrix transposed.
"""

import math
from collections.abc import Sequence

import numpy as np

from lacewing.ir.factorisations import GENERAL, LOWER, LOWER_TRANSPOSED, POSITIVE_DEFINITE
from lacewing.native.compiled import Ints, Reals, address_of, compiled, helper, ints_at, offset
from lacewing.native.dense import (
    LARGEST_FOR_LOOPS,
    add_multiple,
    all_finite,
    copy,
    dot,
    factorise,
    fill,
    is_symmetric,
    is_zero,
    set_identity,
)
from lacewing.native.lapack import (
    CALL_WORDS,
    DGEMM,
    DGETRF,
    DTRSM,
    addresses,
    begin,
    pass_array,
    pass_integer,
    pass_matrix,
    pass_real,
    run,
    succeeds,
)

_SIZES = 2
_UPPER, _LOWER, _LEFT, _UNIT, _NO, _TRANSPOSE = b"ULLUNT"


def workspace(name: str, n: int, sizes: Sequence[int]) -> tuple[int, Ints]:
    width, table = sizes[0], np.array([*sizes, 0][:_SIZES], np.int64)
    if name == "sums_by_group":
        return 1, table
    if name == "row_products" or width > LARGEST_FOR_LOOPS:
        table = np.concatenate((table, addresses()))
    return CALL_WORDS + (0 if name == "row_products" else width * (1 + width + n)), table


@helper
def _add_product(
    shape: tuple[int, int, int],
    scale: float,
    a: Reals,
    turn_a: bool,
    b: Reals,
    turn_b: bool,
    target: Reals,
    call: Reals,
    table: Ints,
) -> None:
    """target += scale a b by BLAS, each factor transposed first if it is to be turned."""
    height, inner, width = shape
    words = begin(call)
    pass_integer(words, _TRANSPOSE if turn_b else _NO)
    pass_integer(words, _TRANSPOSE if turn_a else _NO)
    for size in (width, height, inner):
        pass_integer(words, size)
    pass_real(words, scale)
    pass_matrix(words, b, inner if turn_b else width)
    pass_matrix(words, a, height if turn_a else inner)
    pass_real(words, 1.0)
    pass_matrix(words, target, width)
    run(words, table[_SIZES + DGEMM])


@compiled
def row_products(n: int, a: Reals, out: Reals, scratch: Reals, table: Ints) -> None:
    width, first = table[0], table[1]
    b = offset(a, first * width)
    fill(first * (n - first), out, 0.0)
    _add_product((first, width, n - first), 1.0, a, False, b, True, out, scratch, table)


@compiled
def row_products_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, table: Ints
) -> None:
    width, first, second = table[0], table[1], n - table[1]
    if is_zero(first * second, d_out):
        return
    b, d_b = offset(a, first * width), offset(d_a, first * width)
    _add_product((first, second, width), 1.0, d_out, False, b, False, d_a, scratch, table)
    _add_product((second, first, width), 1.0, d_out, True, a, False, d_b, scratch, table)


@compiled
def sums_by_group(n: int, a: Reals, out: Reals, scratch: Reals, table: Ints) -> None:
    length = table[0]
    fill(table[1], out, 0.0)
    for i in range(length):
        out[int(a[length + i])] += a[i]


@compiled
def sums_by_group_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, table: Ints
) -> None:
    length = table[0]
    for i in range(length):
        d_a[i] += d_out[int(a[length + i])]


@helper
def _substitute(
    n: int, a: Reals, upper: bool, turned: bool, count: int, rows: Reals, call: Reals, table: Ints
) -> None:
    """Solve for each row in place, with a triangle of a. An upper one has ones on its diagonal."""
    if n > LARGEST_FOR_LOOPS:
        words = begin(call)
        side, action = _LOWER if upper else _UPPER, _NO if turned else _TRANSPOSE
        for value in (_LEFT, side, action, _UNIT if upper else _NO, n, count):
            pass_integer(words, value)
        pass_real(words, 1.0)
        pass_matrix(words, a, n)
        pass_matrix(words, rows, n)
        run(words, table[_SIZES + DTRSM])
        return
    for r in range(count):
        x = offset(rows, r * n)
        for step in range(n):
            i = step if upper == turned else n - 1 - step
            start, length = (i + 1, n - i - 1) if upper else (0, i)
            entries, others = offset(a, i * n + start), offset(x, start)
            if not turned:
                x[i] -= dot(length, entries, others)
            if not upper:
                x[i] /= a[i * n + i]
            if turned:
                add_multiple(length, -x[i], entries, others)


@helper
def _factors(scratch: Reals, n: int) -> Reals:
    """Scratch holds the words of a call, the pivots, the factors, and then spare rows."""
    return offset(scratch, CALL_WORDS + n)


@helper
def _pivots(scratch: Reals) -> Ints:
    return ints_at(address_of(offset(scratch, CALL_WORDS)))


@helper
def _eliminate(n: int, a: Reals, scratch: Reals, table: Ints) -> bool:
    """Factorise a, with some columns exchanged, into two triangles. False if it is singular."""
    lu, pivots = _factors(scratch, n), _pivots(scratch)
    copy(n * n, a, lu)
    if n > LARGEST_FOR_LOOPS:
        words = begin(scratch)
        pass_integer(words, n)
        pass_integer(words, n)
        pass_matrix(words, lu, n)
        pass_array(words, offset(scratch, CALL_WORDS))
        regular = succeeds(words, table[_SIZES + DGETRF])
        paired = pivots[0] > n  # They count from 1, in 32 bits or 64 as SciPy was built.
        for k in range(n - 1, -1, -1):
            pivots[k] = ((pivots[k // 2] >> 32 * (k % 2)) & 0xFFFFFFFF if paired else pivots[k]) - 1
        return regular
    for k in range(n):
        row, best = offset(lu, k * n), k
        for j in range(k + 1, n):
            if abs(row[j]) > abs(row[best]):
                best = j
        if row[best] == 0:
            return False
        pivots[k] = best
        for i in range(n):
            lu[i * n + k], lu[i * n + best] = lu[i * n + best], lu[i * n + k]
        for j in range(k + 1, n):
            row[j] /= row[k]
        for i in range(k + 1, n):
            add_multiple(n - k - 1, -lu[i * n + k], offset(row, k + 1), offset(lu, i * n + k + 1))
    return True


@helper
def _exchange(n: int, pivots: Ints, forwards: bool, count: int, rows: Reals) -> None:
    for r in range(count):
        x = offset(rows, r * n)
        for step in range(n):
            k = step if forwards else n - 1 - step
            x[k], x[pivots[k]] = x[pivots[k]], x[k]


@helper
def _solve(
    a: Reals, kind: int, turned: bool, count: int, rows: Reals, scratch: Reals, table: Ints
) -> bool:
    """Replace each row b by the x for which a x = b, or a' x = b."""
    n = table[0]
    factors = _factors(scratch, n)
    if kind >= LOWER:
        _substitute(n, a, False, turned != (kind == LOWER_TRANSPOSED), count, rows, scratch, table)
    elif kind == POSITIVE_DEFINITE:
        if not (is_symmetric(n, a) and factorise(n, a, factors, scratch, offset(table, _SIZES))):
            return False
        for second in (False, True):
            _substitute(n, factors, False, second, count, rows, scratch, table)
    else:
        if not _eliminate(n, a, scratch, table):
            return False
        if turned:
            _exchange(n, _pivots(scratch), True, count, rows)
        for upper in (turned, not turned):
            _substitute(n, factors, upper, turned, count, rows, scratch, table)
        if not turned:
            _exchange(n, _pivots(scratch), False, count, rows)
    return all_finite(count * n, rows)


@compiled
def solutions(n: int, a: Reals, out: Reals, scratch: Reals, table: Ints) -> None:
    order, count = table[0], n - table[0]
    copy(count * order, offset(a, order * order), out)
    if not _solve(a, table[1], False, count, out, scratch, table):
        fill(count * order, out, math.nan)


@compiled
def solutions_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, table: Ints
) -> None:
    """With y the solution of a' y = dx, b gets y and a gets -y x'."""
    order, kind, count = table[0], table[1], n - table[0]
    if is_zero(count * order, d_out):
        return
    change = _factors(scratch, order)
    y = offset(change, order * order)
    copy(count * order, d_out, y)
    _solve(a, kind, True, count, y, scratch, table)
    add_multiple(count * order, 1.0, y, offset(d_a, order * order))
    left, right = (out, y) if kind == LOWER_TRANSPOSED else (y, out)
    by_blas = min(order, count) > LARGEST_FOR_LOOPS
    if by_blas:
        fill(order * order, change, 0.0)
        _add_product((order, count, order), -1.0, left, True, right, False, change, scratch, table)
    for i in range(order):
        length, d_row = i + 1 if kind >= LOWER else order, offset(d_a, i * order)
        if by_blas:
            add_multiple(length, 1.0, offset(change, i * order), d_row)
        else:
            for r in range(count):
                add_multiple(length, -left[r * order + i], offset(right, r * order), d_row)


@compiled
def determinant(n: int, a: Reals, out: Reals, scratch: Reals, table: Ints) -> None:
    if not all_finite(n * n, a):
        fill(2, out, math.nan)
    elif not _eliminate(n, a, scratch, table):
        out[0], out[1] = 0.0, -math.inf
    else:
        out[0], out[1] = 1.0, 0.0
        for k in range(n):
            pivot = _factors(scratch, n)[k * n + k]
            out[0] *= pivot if _pivots(scratch)[k] == k else -pivot
            out[1] += math.log(abs(pivot))


@compiled
def determinant_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, table: Ints
) -> None:
    if is_zero(2, d_out):
        return
    inverted = offset(_factors(scratch, n), n * n)
    set_identity(n, inverted)
    if not _solve(a, GENERAL, False, n, inverted, scratch, table):
        fill(n * n, inverted, math.nan)
    by_log = d_out[1] + (d_out[0] * out[0] if d_out[0] != 0 else 0.0)
    add_multiple(n * n, by_log, inverted, d_a)
