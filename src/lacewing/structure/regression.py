"""A sum of squared residuals that are linear in a few unknowns, through their QR factor.

|A b|^2 = |R b|^2, where A has a row for each observation and R only one for each column. Unlike
the cross-products A'A, R loses no accuracy when the fit is close or the columns nearly collinear.
"""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from lacewing.ir.expr import Axis, Expr, table
from lacewing.ir.forms import Fold, fold, substitute
from lacewing.ir.ops import Values
from lacewing.ir.plates import Plate, columns_of, count, distinct, flat_rows, tables_in
from lacewing.native.blas import one_blas_thread

_LARGEST_DESIGN = 60_000_000
_GATHER_COST = 12  # of reading an effect by group, in columns
_ROUNDING = 1e-13


def compressed(
    plate: Plate, weights: Expr, pieces: Sequence[tuple[Expr, Expr, Plate]]
) -> tuple[Axis, Expr] | None:
    """A short axis and residual with the same weighted sum of squares, if that is cheaper.

    The long residual is the sum of the pieces: data times an expression, summed over some axes.
    """
    rows, kinds = count(plate), []
    for _, expr, _ in pieces:
        kinds.append(distinct([np.zeros(rows, bool), *columns_of(tables_in([expr]), plate)]))
    widths = [
        len(first) * count(axes) for (first, _), (_, _, axes) in zip(kinds, pieces, strict=True)
    ]
    work = sum(
        count(axes) * (1 if len(first) == 1 else _GATHER_COST)
        for (first, _), (_, _, axes) in zip(kinds, pieces, strict=True)
    )
    if (
        2 * sum(widths) ** 2 > rows * work
        or 2 * sum(widths) > rows
        or rows * sum(widths) > _LARGEST_DESIGN
    ):
        return _within_cells(plate, weights, pieces, kinds)

    design, starts = np.zeros((rows, sum(widths))), np.cumsum([0, *widths])
    for (factor, _, axes), (_, kind), start in zip(pieces, kinds, starts, strict=False):
        at = start + kind[:, None] * count(axes) + np.arange(count(axes))
        np.put_along_axis(design, at, factor.over([*plate, *axes]).reshape(rows, -1), axis=1)
    design *= np.sqrt(weights.over(plate)).reshape(-1, 1)
    if not math.isfinite(design.sum()):
        return None
    with one_blas_thread():
        short = np.linalg.qr(design, mode="r")

    along, terms = Axis(len(short)), []
    for (_, expr, axes), (first, _), block in zip(
        pieces, kinds, np.split(short, starts[1:-1], axis=1), strict=True
    ):
        levels, positions = flat_rows(plate, first)
        own = (along, *levels, *axes)
        term = table(block.reshape([axis.size for axis in own]), own) * substitute(expr, positions)
        terms.append(reduce(lambda inner, axis: fold(Fold.SUM, axis, inner), own[1:], term))
    return along, reduce(Expr.__add__, terms)


def _within_cells(
    plate: Plate,
    weights: Expr,
    pieces: Sequence[tuple[Expr, Expr, Plate]],
    kinds: Sequence[tuple[Values, Values]],
) -> tuple[Axis, Expr] | None:
    """The same where many groups have effects, so that A is too wide to factorise as a whole.

    Rows that read the same effects form a cell. Gram-Schmidt within every cell at once leaves a
    few rows for each, and a remainder that involves only the unknowns which all rows share.
    """
    rows = count(plate)
    grouped = [k for k, (first, _) in enumerate(kinds) if len(first) > 1]
    if not grouped or any(pieces[k][2] for k in grouped):
        return None
    ordered = [pieces[k] for k in grouped] + [p for k, p in enumerate(pieces) if k not in grouped]
    widths = [count(axes) for _, _, axes in ordered]
    first, cell = distinct([kinds[k][1] for k in grouped])
    if 3 * len(first) + 2 * sum(widths) > rows or rows * sum(widths) > _LARGEST_DESIGN:
        return None
    columns = np.vstack([f.over([*plate, *axes]).reshape(rows, -1).T for f, _, axes in ordered])
    columns = columns * np.sqrt(weights.over(plate)).ravel()
    if not math.isfinite(columns.sum()):
        return None

    blocks, sources = [], []
    lengths = [np.sqrt(np.bincount(cell, column**2)) for column in columns[: len(grouped)]]
    for k, length in enumerate(lengths):
        left = np.sqrt(np.bincount(cell, columns[k] ** 2))
        is_new = left > _ROUNDING * length
        unit = columns[k] / np.where(is_new, left, np.inf)[cell]
        shares = np.zeros((len(columns), len(first)))
        for j in range(k, len(columns)):
            shares[j] = np.bincount(cell, unit * columns[j])
            columns[j] -= unit * shares[j, cell]
        blocks.append(shares.T[is_new])
        sources.append(first[is_new])
    with one_blas_thread():
        rest = np.linalg.qr(columns[len(grouped) :].T, mode="r")
    short = np.vstack([*blocks, np.pad(rest, [(0, 0), (len(grouped), 0)])])
    if not 0 < 2 * len(short) <= rows:
        return None

    (along,), positions = flat_rows(plate, np.concatenate([*sources, np.zeros(len(rest), int)]))
    terms = []
    for (_, expr, axes), block in zip(
        ordered, np.split(short, np.cumsum(widths[:-1]), axis=1), strict=True
    ):
        own = (along, *axes)
        term = table(block.reshape([axis.size for axis in own]), own) * substitute(expr, positions)
        terms.append(reduce(lambda inner, axis: fold(Fold.SUM, axis, inner), axes, term))
    return along, reduce(Expr.__add__, terms)
