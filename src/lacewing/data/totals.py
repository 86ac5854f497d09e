"""Finds rows of totals or averages, which would otherwise be fitted as more observations."""

import re

import numpy as np
from numpy.typing import NDArray

from lacewing.data.cells import Numbers, number_label
from lacewing.data.columns import Column
from lacewing.data.table import Table

TOTAL = re.compile(r"(?i)\s*((grand |sub-?)?totals?|sum):?\s*")
_MAYBE_TOTAL = re.compile(
    r"(?i)\s*(.*\b(sub)?tota+l[es]?\b.*|sum(me|a)?|(ins)?gesamt|all( .*)?|overall|both( .*)?)\s*"
)
_AVERAGE = re.compile(r"(?i)\s*((overall |grand )?(mean|average)s?|avg\.?):?\s*")
_SMALLEST_SUM = 20  # below which a row may equal the sum of the others by chance


def refuse_totals(table: Table) -> None:
    columns = [*table.columns, *([] if table.row_names is None else [table.row_names])]
    numeric = [column.numbers for column in table.columns if column.numbers is not None]
    positions = np.arange(len(table))
    for column in (column for column in columns if column.numbers is None):
        cells = column.written
        if TOTAL.fullmatch(cells[-1]) and cells.count(cells[-1]) == 1:
            raise table.error(
                len(table) - 1,
                column.heading,
                "The last row looks like totals, not an observation.",
                "Remove it, or change its label if it is an observation.",
            )
        if _AVERAGE.fullmatch(cells[-1]) and len(table) > 2 and any(map(_ends_in_mean, numeric)):
            raise table.error(
                len(table) - 1,
                column.heading,
                "The last row holds the averages of the other rows.",
                "Remove it, or change its label if it is an observation.",
            )
        if labels := set(filter(_MAYBE_TOTAL.fullmatch, set(cells))):
            rows = np.array([cell in labels for cell in cells])
            if _sums(numeric, rows) >= min(2, len(numeric) or 1) or (
                rows.sum() == 1 and _sums(numeric, rows)
            ):
                raise table.error(
                    int(rows.argmax()),
                    column.heading,
                    f'The rows labelled "{cells[rows.argmax()]}" hold totals of the other rows.',
                    "Remove them, or change their label if they are observations.",
                )
    for row in (len(table) - 1, 0):
        sums = _sums(numeric, positions == row)
        if len(table) > 3 and (sums > 1 or (sums and _lacks_label(columns, row))):
            raise table.error(
                row,
                table.names[0],
                "This row holds the totals of the other rows, so it is not an observation.",
                "Remove it, or move it among the others if it is an observation.",
            )


def _sums(numeric: list[Numbers], rows: NDArray[np.bool_]) -> int:
    """In how many columns these rows add up to the same as the others, and outweigh them."""
    found = 0
    for values in numeric:
        inside, outside = values[rows], values[~rows]
        if np.isfinite(inside).all() and (total := inside.sum()) >= _SMALLEST_SUM:
            parts = outside[np.isfinite(outside)]
            is_largest = inside.max() > parts.max(initial=0)
            found += bool(is_largest and abs(parts.sum() - total) <= 1e-9 * total)
    return found


def _ends_in_mean(values: Numbers) -> bool:
    """To the digits that the last value has."""
    last, others = float(values[-1]), values[:-1][np.isfinite(values[:-1])]
    if not (np.isfinite(last) and others.size and np.ptp(others)):
        return False
    decimals = min(len(number_label(last).partition(".")[2]), 9)
    return bool(abs(others.mean() - last) <= min(0.51 * 10.0**-decimals, 0.02 * np.ptp(others)))


def _lacks_label(columns: list[Column], row: int) -> bool:
    texts = [column.written for column in columns if column.numbers is None]
    return any(cells[row] == "" and cells.count("") == 1 for cells in texts)
