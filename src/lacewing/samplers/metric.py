"""The inverse mass matrix: its packed forms, their costs, and products with them."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lacewing.native.compiled import Reals, helper, offset
from lacewing.native.lanes import (
    LANES,
    aligned_zeros,
    keep_first,
    load,
    padded,
    spread,
    store,
    total,
)
from lacewing.samplers.variates import fill_normal

DENSE = -1
"""In place of a rank: the whole matrix is stored."""
RANK_STEP = 4
"""Directions are projected on this many at a time."""

_FIRST_LEVEL_CACHE = 4500  # Doubles.


def product_cost(dimension: int, rank: int) -> float:
    """Rough nanoseconds that a low-rank or dense metric adds to a leapfrog step."""
    if rank == 0:
        return 0.0
    entries = padded(dimension) * (dimension if rank == DENSE else rank)
    each = 0.16 / LANES * (1 if entries < _FIRST_LEVEL_CACHE else 2.7)
    return 8 + each * entries if rank == DENSE else 16 + rank + 2.4 * each * entries


def leapfrog_cost(dimension: int) -> float:
    """Rough nanoseconds of a leapfrog step under a diagonal metric, without the gradient."""
    return 25 + 0.4 * dimension


@dataclass(frozen=True, eq=False)
class Metric:
    """S (I + U' (diag(variances) - I) U) S, for S = diag(scale) and orthonormal rows U."""

    scale: Reals
    directions: Reals
    variances: Reals

    @staticmethod
    def diagonal(scale: Reals) -> "Metric":
        return Metric(scale, np.empty((0, len(scale))), np.empty(0))

    @staticmethod
    def from_table(table: Reals) -> "Metric":
        return Metric(table[0, 1:].copy(), table[1:, 1:].copy(), table[1:, 0].copy())

    @property
    def table(self) -> Reals:
        """The scale and then each direction, as rows that begin with their variance."""
        rows = np.vstack([self.scale, self.directions])
        return np.column_stack([np.append(1.0, self.variances), rows])

    @functools.cached_property
    def rank(self) -> int:
        """The number of directions stored, or `DENSE` where that form is the cheaper."""
        dimension, rank = len(self.scale), -(-len(self.variances) // RANK_STEP) * RANK_STEP
        return DENSE if product_cost(dimension, DENSE) < product_cost(dimension, rank) else rank

    @property
    def description(self) -> str:
        return {0: "diagonal", DENSE: "dense"}.get(
            self.rank, f"diagonal plus rank {len(self.variances)}"
        )

    @functools.cached_property
    def packed(self) -> Reals:
        """Padded rows: the diagonal, its inverse root, then two matrices or the directions."""
        scale, directions, variances = self.scale, self.directions, self.variances
        dimension, width, rank = len(scale), padded(len(scale)), max(self.rank, 0)
        count = 2 + (2 * dimension if self.rank == DENSE else rank)
        values = aligned_zeros(count * width + 2 * rank)
        rows = values[: count * width].reshape(count, width)[:, :dimension]
        rows[0], rows[1] = scale**2, 1 / scale
        if self.rank == DENSE:
            identity = np.eye(dimension)
            inverse = identity + (directions.T * (variances - 1)) @ directions
            root = identity + (directions.T * (variances**-0.5 - 1)) @ directions
            rows[2 : 2 + dimension] = (inverse + inverse.T) * np.outer(scale / 2, scale)
            rows[2 + dimension :] = root / scale
        elif rank:
            rows[2 : 2 + len(variances)] = directions * scale
            weights = values[count * width :].reshape(2, rank)
            weights[:, : len(variances)] = variances - 1, variances**-0.5 - 1
        return values


class PackedMetric(NamedTuple):
    values: Reals
    rank: int
    dimension: int
    width: int
    scratch: Reals  # Room for `rank` numbers.


@helper(inline=True)
def _combine_panel(
    rows: Reals, count: int, width: int, weights: Reals, out: Reals, blocks: int
) -> None:
    """`blocks` is a constant once inlined. Even and odd rows sum apart, to hide the latency."""
    a = b = c = d = odd_a = odd_b = odd_c = odd_d = spread(0.0)
    i = 0
    while i < count:
        # An odd count ends on its last row twice, the second time with no weight.
        paired = i + 1 < count
        even, odd = offset(rows, i * width), offset(rows, (i + paired) * width)
        weight, odd_weight = weights[i], weights[i + 1] if paired else 0.0
        a += load(even, 0) * weight
        odd_a += load(odd, 0) * odd_weight
        if blocks > 1:
            b += load(even, LANES) * weight
            odd_b += load(odd, LANES) * odd_weight
        if blocks > 2:
            c += load(even, 2 * LANES) * weight
            odd_c += load(odd, 2 * LANES) * odd_weight
        if blocks > 3:
            d += load(even, 3 * LANES) * weight
            odd_d += load(odd, 3 * LANES) * odd_weight
        i += 2
    store(out, 0, a + odd_a)
    if blocks > 1:
        store(out, LANES, b + odd_b)
    if blocks > 2:
        store(out, 2 * LANES, c + odd_c)
    if blocks > 3:
        store(out, 3 * LANES, d + odd_d)


@helper
def _combine(rows: Reals, count: int, width: int, weights: Reals, out: Reals) -> None:
    """out = weights @ rows."""
    for start in range(0, width, 4 * LANES):
        panel, into, left = offset(rows, start), offset(out, start), width - start
        if left >= 4 * LANES:
            _combine_panel(panel, count, width, weights, into, 4)
        elif left == 3 * LANES:
            _combine_panel(panel, count, width, weights, into, 3)
        elif left == 2 * LANES:
            _combine_panel(panel, count, width, weights, into, 2)
        else:
            _combine_panel(panel, count, width, weights, into, 1)


@helper
def _low_rank_term(metric: PackedMetric, weights: Reals, vector: Reals, out: Reals) -> None:
    """out = W' diag(weights) W vector, for the scaled directions W."""
    width, projections = metric.width, metric.scratch
    directions = offset(metric.values, 2 * width)
    for k in range(0, metric.rank, RANK_STEP):
        rows = offset(directions, k * width)
        a = b = c = d = spread(0.0)
        for j in range(0, width, LANES):
            part = keep_first(load(vector, j), metric.dimension - j)
            a += load(rows, j) * part
            b += load(rows, j + width) * part
            c += load(rows, j + 2 * width) * part
            d += load(rows, j + 3 * width) * part
        projections[k] = total(a) * weights[k]
        projections[k + 1] = total(b) * weights[k + 1]
        projections[k + 2] = total(c) * weights[k + 2]
        projections[k + 3] = total(d) * weights[k + 3]
    _combine(directions, metric.rank, width, projections, out)


@helper
def multiply(metric: PackedMetric, vector: Reals, out: Reals) -> None:
    """The inverse mass matrix times a vector, whose padding may hold anything."""
    values, width = metric.values, metric.width
    if metric.rank == DENSE:
        _combine(offset(values, 2 * width), metric.dimension, width, vector, out)
        return
    _low_rank_term(metric, offset(values, (2 + metric.rank) * width), vector, out)
    for j in range(0, width, LANES):
        part = keep_first(load(vector, j), metric.dimension - j)
        store(out, j, load(out, j) + load(values, j) * part)


@helper
def draw_momentum(metric: PackedMetric, key: int, momentum: Reals, velocity: Reals) -> None:
    values, width, noise = metric.values, metric.width, velocity
    fill_normal(key, noise, metric.dimension)
    if metric.rank == DENSE:
        root = offset(values, (2 + metric.dimension) * width)
        _combine(root, metric.dimension, width, noise, momentum)
    else:
        for j in range(0, width, LANES):
            scaled = load(noise, j) * load(values, width + j)
            store(momentum, j, scaled)
            store(velocity, j, scaled * load(values, j))
        if metric.rank == 0:
            return
        weights = offset(values, (2 + metric.rank) * width + metric.rank)
        _low_rank_term(metric, weights, momentum, velocity)
        for j in range(0, width, LANES):
            root_mass = load(values, width + j)
            store(momentum, j, load(momentum, j) + load(velocity, j) * root_mass * root_mass)
    multiply(metric, momentum, velocity)
