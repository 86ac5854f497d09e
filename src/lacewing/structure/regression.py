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
from lacewing.ir.plates import Plate, columns_of, count, distinct, flat_rows, tables_in
from lacewing.native.blas import one_blas_thread

_LARGEST_DESIGN = 60_000_000
_GATHER_COST = 12  # of reading an effect by group, in columns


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
        return None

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
