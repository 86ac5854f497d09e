"""What the text in a cell means: a number, a missing value or a label."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Text = NDArray[np.str_]
Cells = Numbers | list[str]

LARGEST_EXACT = 2**53 - 1  # of the whole numbers that a float tells from their neighbours

# "none", "-" and "?" are left out: they may mean zero or be a level, so the user must decide.
_MISSING = frozenset(["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", ".", "\\n"])
_LOGICAL = {"true": 1.0, "false": 0.0}
_FLAGS = {
    **dict.fromkeys(
        ["+", "+ve", "pos", "positive", "yes", "y", "t", "present", "detected", "reactive"], 1.0
    ),
    **dict.fromkeys(
        ["-", "-ve", "neg", "negative", "no", "n", "f", "absent", "undetected", "nonreactive"], 0.0
    ),
    **dict.fromkeys(["not detected", "non-reactive", "\u2013"], 0.0),
}
_TYPOGRAPHIC = str.maketrans("\u2212\uff0d\uff0e", "--.")
_UNSEEN = str.maketrans("\xa0\u202f", "  ", "\u200b\ufeff")
_MOST_PADDED_CHARACTERS = 30_000_000

LEADING_ZERO = re.compile(r"0(?<![\w.:/+-]0)\d")
DECIMAL_COMMA = re.compile(r"[-+\u2212]?\d*,\d+([eE][-+]?\d+)?")
COMMA_GROUPS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
POINT_GROUPS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")

# Numbers whose groups of digits cannot be anything else, and the mark between the groups.
_PLAINLY_GROUPED = re.compile(
    r"[-+\u2212]?[1-9]\d{0,2}(?:([ \xa0\u202f'\u2019])\d{3}(?:\1\d{3})*(?:[.,]\d+)?"
    r"|([.,])\d{3}(?:(?:\2\d{3})+|(?:\2\d{3})*(?!\2)[.,]\d+))"
)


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


def cell_flag(cell: str) -> float | None:
    """1 or 0 for a word or number that says yes or no, NaN if it is missing, and otherwise None."""
    flag = _FLAGS.get(cell.strip().lower().translate(_TYPOGRAPHIC))
    flag = cell_number(cell.replace(",", ".")) if flag is None else flag
    return flag if flag in (0, 1) or flag != flag else None


def interpret_cells(cells: Sequence[str]) -> Numbers | None:
    """Numbers if every cell is a number or missing."""
    if cells and cell_number(cells[0]) is None:
        return None
    if "_" not in "".join(cells):  # Python reads the label 1_2 as twelve
        with suppress(ValueError):
            return np.array(["nan" if cell in ("", "NA") else cell for cell in cells], np.float64)
    numbers = {}
    for cell in set(cells):
        if (number := cell_number(cell)) is None:
            return None
        numbers[cell] = number
    return np.array([numbers[cell] for cell in cells], np.float64)


def with_decimal_comma(cells: Sequence[str]) -> Numbers | None:
    with_points = [cell.strip() for cell in cells if "." in cell and not is_missing(cell)]
    if with_points and all(POINT_GROUPS.fullmatch(cell) for cell in with_points):
        return None  # 1.234 may be over a thousand
    return interpret_cells([cell.replace(",", ".") for cell in cells])


def without_groups(cells: Sequence[str], decimal_comma: bool) -> Numbers | None:
    """Numbers with thousands separators, if some cell, such as 1,200,000, shows what those are."""
    written = {cell: cell.strip() for cell in set(cells)}
    found = filter(None, map(_PLAINLY_GROUPED.fullmatch, written.values()))
    if len(marks := {match[1] or match[2] for match in found}) != 1:
        return None
    mark = marks.pop()
    point = "," if mark == "." or (decimal_comma and mark != ",") else "."
    grouped = re.compile(rf"[-+\u2212]?(\d+|[1-9]\d{{0,2}}([{mark}]\d{{3}})+)([{point}]\d+)?")
    if not all(grouped.fullmatch(cell) or is_missing(cell) for cell in written.values()):
        return None
    plain = {
        cell: "" if is_missing(cell) else text.replace(mark, "").replace(point, ".")
        for cell, text in written.items()
    }
    return interpret_cells([plain[cell] for cell in cells])


def as_text(labels: Sequence[str]) -> Text:
    """NumPy pads strings to the longest, so a long table with one long remark holds objects."""
    width = max(map(len, labels), default=0)
    is_wasteful = width > 40 and width * len(labels) > _MOST_PADDED_CHARACTERS
    return np.array(labels, object if is_wasteful else np.str_)


def first_non_number(cells: list[str]) -> tuple[int, str] | None:
    """The position of the cell that keeps a column from being numbers, and a clause on why."""
    wrong = [cell for cell in dict.fromkeys(cells) if cell_number(cell) is None]
    # Decimal commas are read where the rest of the column allows, so they are blamed last.
    wrong = (
        [cell for cell in wrong if not DECIMAL_COMMA.fullmatch(cell)]
        or [cell for cell in cells if POINT_GROUPS.fullmatch(cell)]
        or wrong
    )
    if not wrong:
        return None
    reason = "which is not a number"
    if COMMA_GROUPS.fullmatch(wrong[0]) or POINT_GROUPS.fullmatch(wrong[0]):
        reason = "which may have a thousands separator: remove it, or add a decimal place"
    return cells.index(wrong[0]), reason


def text_label(cell: str) -> str:
    """Labels that look the same are the same."""
    return normalize("NFC", cell.translate(_UNSEEN).strip())


def number_label(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def date_label(moment: date | time) -> str:
    """`2024-03-01`, with the time of day unless that is midnight."""
    if isinstance(moment, datetime):
        return str(moment.replace(tzinfo=None)).removesuffix(" 00:00:00")
    return str(moment)
