"""What the text in a cell means: a number, a missing value or a label."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Text = NDArray[np.str_]

# "none", "-" and "?" are left out: they may mean zero or be a level, so the user must decide.
_MISSING = frozenset(["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", ".", "\\n"])
_LOGICAL = {"true": 1.0, "false": 0.0}
_TYPOGRAPHIC = str.maketrans("\u2212\uff0d\uff0e", "--.")

DECIMAL_COMMA = re.compile(r"[-+\u2212]?\d*,\d+([eE][-+]?\d+)?")
COMMA_GROUPS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
POINT_GROUPS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def cell_number(cell: str) -> float | None:
    """The cell's value, NaN if it is missing, or None if it is not a number."""
    word = cell.strip().lower()
    if word in _MISSING:
        return np.nan
    if word in _LOGICAL:
        return _LOGICAL[word]
    try:
        return None if "_" in word else float(word.translate(_TYPOGRAPHIC))
    except ValueError:
        return None


def interpret_cells(cells: Sequence[str]) -> NDArray[Any]:
    """Numbers if every cell is a number or missing, and otherwise text."""
    if "_" not in "".join(cells):  # Python reads the label 1_2 as twelve
        with suppress(ValueError):
            return np.array(["nan" if cell in ("", "NA") else cell for cell in cells], np.float64)
    numbers = {}
    for cell in set(cells):
        if (number := cell_number(cell)) is None:
            return as_text(cells)
        numbers[cell] = number
    return np.array([numbers[cell] for cell in cells], np.float64)


def as_text(cells: Sequence[str]) -> Text:
    labels = {cell: "" if is_missing(cell) else cell.strip() for cell in set(cells)}
    return np.array([labels[cell] for cell in cells], np.str_)
