"""Small counts are blanked, with enough others that the total does not give them away."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def masked(
    table: pd.DataFrame, counts: Sequence[pd.Series], columns: list[str], least: int | None
) -> pd.DataFrame:
    """Blanks `columns` in each row where any of the counts is below `least`."""
    if least is None:
        return table
    values = np.column_stack(counts)
    is_hidden = np.asarray((values < least).any(axis=1))
    if is_hidden.any():
        for row in np.argsort(values.sum(axis=1), kind="stable"):
            # Counts that are all one short of the limit would be known from their sum, too.
            sums, rows = values[is_hidden].sum(axis=0), is_hidden.sum()
            if rows > 1 and (sums >= least).all() and (sums != rows * (least - 1)).all():
                break
            is_hidden[row] = True
    table = table.copy()
    table.loc[is_hidden, columns] = np.nan
    return table
