"""Routines on one vector: sorting, running sums and sums over subsets."""

import math

from lacewing.native.compiled import (
    Ints,
    Reals,
    address_of,
    compiled,
    helper,
    ints_at,
    offset,
)
from lacewing.native.dense import (
    copy,
    is_zero,
)


@helper
def ascending(n: int, values: Reals, scratch: Reals) -> Ints:
    """The 0-based positions of the values in order, with NaN last, by a stable merge sort."""
    runs = ints_at(address_of(scratch))
    merged = offset(runs, n)
    for i in range(n):
        runs[i] = i
    width = 1
    while width < n:
        for start in range(0, n, 2 * width):
            middle, end = min(start + width, n), min(start + 2 * width, n)
            left, right = start, middle
            for k in range(start, end):
                if right == end or (
                    left < middle and _in_order(values[runs[left]], values[runs[right]])
                ):
                    merged[k] = runs[left]
                    left += 1
                else:
                    merged[k] = runs[right]
                    right += 1
        runs, merged, width = merged, runs, 2 * width
    return runs


@helper
def _in_order(first: float, second: float) -> bool:
    return first <= second or math.isnan(second)


@compiled
def sort(n: int, a: Reals, out: Reals, scratch: Reals, lapack: Ints) -> None:
    positions = ascending(n, a, scratch)
    for i in range(n):
        out[i] = a[positions[i]]


@compiled
def sort_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, lapack: Ints
) -> None:
    positions = ascending(n, a, scratch)
    for i in range(n):
        d_a[positions[i]] += d_out[i]


@compiled
def order(n: int, a: Reals, out: Reals, scratch: Reals, lapack: Ints) -> None:
    positions = ascending(n, a, scratch)
    for i in range(n):
        out[i] = positions[i] + 1


@compiled
def order_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, lapack: Ints
) -> None:
    """The order is constant between its jumps."""


@compiled
def cumulative_sum(n: int, a: Reals, out: Reals, scratch: Reals, lapack: Ints) -> None:
    running = 0.0
    for i in range(n):
        running += a[i]
        out[i] = running


@compiled
def cumulative_sum_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, lapack: Ints
) -> None:
    running = 0.0
    for i in range(n - 1, -1, -1):
        running += d_out[i]
        d_a[i] += running


@helper
def _tabulate_subsets(n: int, logs: Reals, table: Reals) -> None:
    """Row t holds the log subset sums of the first t values, for sizes up to t."""
    table[0] = 0.0
    for t in range(n):
        before, after = offset(table, t * (n + 1)), offset(table, (t + 1) * (n + 1))
        after[0], after[t + 1] = 0.0, before[t] + logs[t]
        for k in range(1, t + 1):
            without, including = before[k], before[k - 1] + logs[t]
            after[k] = max(without, including) + math.log1p(math.exp(-abs(without - including)))


@compiled
def log_subset_sums(n: int, a: Reals, out: Reals, scratch: Reals, lapack: Ints) -> None:
    _tabulate_subsets(n, a, scratch)
    copy(n + 1, offset(scratch, n * (n + 1)), out)


@compiled
def log_subset_sums_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, lapack: Ints
) -> None:
    if is_zero(n + 1, d_out):
        return
    _tabulate_subsets(n, a, scratch)
    d_row = offset(scratch, (n + 1) * (n + 1))
    copy(n + 1, d_out, d_row)
    for t in range(n - 1, -1, -1):
        before, after = offset(scratch, t * (n + 1)), offset(scratch, (t + 1) * (n + 1))
        for k in range(1, t + 2):
            including = d_row[k] * math.exp(before[k - 1] + a[t] - after[k])
            d_a[t] += including
            d_row[k - 1] += including
            d_row[k] -= including
