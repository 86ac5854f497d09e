"""Which side of the 2x2 table a label names, and a file that is laid out as that table."""

import itertools
import re

import numpy as np

from lacewing.data import Table
from lacewing.data.cells import cell_flag
from lacewing.data.headings import folded
from lacewing.posterior.draws import Floats

_WORDS = {
    "exposure": {"exposed": 1.0, "unexposed": 0.0, "nonexposed": 0.0, "notexposed": 0.0},
    "outcome": {"case": 1.0, "cases": 1.0}
    | dict.fromkeys(["control", "controls", "noncase", "noncases"], 0.0),
}
_MOST_GRID_ROWS = 3


def _worded(label: str, role: str) -> float:
    return _WORDS[role].get(re.sub(r"[-_.\s]", "", label.casefold()), np.nan)


def sides_of(table: Table, column: str, role: str) -> Floats:
    """1 for the exposed or the cases, and 0 for the others."""
    labels, rows = np.unique(table.labels(column), return_inverse=True)
    sides = np.array([_worded(label, role) for label in labels])[rows]
    if (is_other := np.isnan(sides)).any():
        sides[is_other] = table.take(is_other).flags(column)
    return np.asarray(sides)


def grid_counts(table: Table, exposure: str, outcome: str) -> Floats | None:
    """By (outcome, exposure), if the labels say which way round the table lies; otherwise None."""
    if len(table) > _MOST_GRID_ROWS:
        return None
    names = [*([table.row_names.heading] if table.row_names else []), *table.names]
    headings = {"exposure": exposure, "outcome": outcome}
    for corner, (down_role, across_role) in itertools.product(
        names, itertools.permutations(headings)
    ):
        down = table.labels(corner, missing=True).tolist()
        across = [name for name in names if name != corner and not _is_remark(table, name)]
        is_stated = folded(corner) == folded(headings[down_role]) or any(
            not np.isnan(_worded(label, role))
            for labels, role in ((down, down_role), (across, across_role))
            for label in labels
        )
        rows, columns = _places(down, down_role), _places(across, across_role)
        if is_stated and rows and columns:
            counts = np.array([table.take(rows).counts(across[k]) for k in columns])
            return counts if across_role == "outcome" else counts.T
    return None


def _is_remark(table: Table, name: str) -> bool:
    is_side = cell_flag(name) is not None or any(_worded(name, role) >= 0 for role in _WORDS)
    return not is_side and not table.is_numeric(name)


def _places(labels: list[str], role: str) -> list[int]:
    """Of the positive side and the negative one, if only a total stands beside them."""
    sides = {
        place: side if not np.isnan(side := _worded(label, role)) else cell_flag(label)
        for place, label in enumerate(labels)
        if folded(label) not in ("total", "totals", "sum", "all")
    }
    if len(sides) != 2 or set(sides.values()) != {0, 1}:
        return []
    return sorted(sides, key=lambda place: sides[place] == 0)
