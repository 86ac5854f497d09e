"""Columns that the others determine, exactly or nearly."""

from dataclasses import dataclass

import numpy as np

from lacewing.analyses.formulas.design import Matrix
from lacewing.data.cells import Numbers

_EXACT = 1e-7  # the share of a column's length that the others leave, as in R's `lm`
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Spreads:
    """Of each slope's column. Without an intercept, they are measured about zero.

    Attributes:
        centre: Its mean.
        total: Its sd, which is 0 if it is constant.
        own: The sd of the part that the other columns do not explain.
        aliases: For a column that earlier ones determine, their positions.
    """

    centre: Numbers
    total: Numbers
    own: Numbers
    aliases: dict[int, list[int]]


def spreads(matrix: Matrix) -> Spreads:
    x = matrix.slopes.values
    centre = x.mean(axis=0) * matrix.has_intercept
    total = np.sqrt(np.mean((x - centre) ** 2, axis=0))
    total[total <= _ROUNDING * np.abs(centre)] = 0
    units = (x - centre) / np.where(total > 0, total * np.sqrt(len(x)), np.inf)
    # The same angles, in as many rows as columns.
    short = np.asarray(np.linalg.qr(units, mode="r"))
    basis, kept, dependent = np.zeros_like(short), [], []
    for k, column in enumerate(short.T):
        for _ in range(2):  # the second pass removes the rounding of the first
            column = column - basis @ (basis.T @ column)
        if (length := np.linalg.norm(column)) > _EXACT:
            basis[:, k] = column / length
            kept.append(k)
        else:
            dependent.append(k)
    inverse = np.linalg.pinv(short[:, kept])
    own = total.copy()
    own[kept] /= np.linalg.norm(inverse, axis=1)
    aliases = {
        k: [kept[j] for j in np.flatnonzero(np.abs(inverse @ short[:, k]) > 1e-5)]
        for k in dependent
    }
    return Spreads(centre, total, own, aliases)
