"""A data frame as the text of a table's cells."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

_LOWER = re.compile(r"lower|low\b|2\.5|2_5", re.IGNORECASE)
_UPPER = re.compile(r"upper|high\b|97\.5|97_5", re.IGNORECASE)
_WRITTEN_NUMBER = re.compile(r"[<>]? ?[-+]?[\d.,∞]+(e[-+]?\d+)?%?")
# Rounding down never carries these across the threshold that they are judged by.
_ROUNDED_DOWN = {"r_hat": 3, "ess_bulk": 0, "ess_tail": 0}

_Interval = tuple[float, float]


@dataclass(frozen=True)
class Cells:
    headings: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]
    total_rows: int


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, with an exponent only for the very large or small."""
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:{',' if abs(value) >= 1e4 else ''}.{decimals}f}"


def _digits(value: float, intervals: list[_Interval]) -> int:
    """More than three for an estimate whose interval is narrow beside it, as 2010.3 to 2010.9."""
    for low, high in intervals:
        if 0 < (width := high - low) < abs(value) < math.inf and low - width < value < high + width:
            places = math.floor(math.log10(abs(value))) - math.floor(math.log10(width))
            return min(max(3, places + 2), 15)
    return 4 if 100 <= abs(value) < 1000 else 3


def _intervals(frame: pd.DataFrame) -> list[list[_Interval]]:
    """For each row, the ends held by each pair of columns that are named as an interval's."""
    columns = [(str(name), column) for name, column in frame.items() if column.dtype.kind == "f"]
    lows = [column.to_numpy(float) for name, column in columns if _LOWER.search(name)]
    highs = [column.to_numpy(float) for name, column in columns if _UPPER.search(name)]
    pairs = list(zip(lows, highs, strict=False))
    return [[(float(a[row]), float(b[row])) for a, b in pairs] for row in range(len(frame))]


def _column(column: pd.Series, intervals: list[list[_Interval]]) -> tuple[list[str], bool]:
    values = [
        None if gap else value.item() if isinstance(value, np.generic) else value
        for value, gap in zip(column.tolist(), column.isna(), strict=True)
    ]
    whole = all(v.is_integer() and abs(v) < 1e15 for v in values if isinstance(v, float))
    decimals = _ROUNDED_DOWN.get(str(column.name))

    def text(value: object, own: list[_Interval]) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if not isinstance(value, float):
            return "" if value is None else str(value)
        if decimals is not None and value < 1e12:
            return f"{math.floor(value * 10**decimals) / 10**decimals:.{decimals}f}"
        return str(int(value)) if whole else number(value, _digits(value, own))

    texts = [text(value, own) for value, own in zip(values, intervals, strict=True)]
    return texts, all(_WRITTEN_NUMBER.fullmatch(each) for each in texts if each)


def lay_out(frame: pd.DataFrame, max_rows: int) -> Cells:
    shown = frame.head(max_rows)
    columns = [column for _, column in shown.items()]
    headings = [str(name) for name in shown.columns]
    index = shown.index
    is_repeated = bool(columns) and index.tolist() == columns[0].tolist()
    if not is_repeated and (index.name is not None or index.dtype.kind not in "iu"):
        columns[:0] = [index.get_level_values(k).to_series() for k in range(index.nlevels)]
        headings[:0] = ["" if name is None else str(name) for name in index.names]
    intervals = _intervals(shown)
    written = [_column(column, intervals) for column in columns]
    rows = list(zip(*(texts for texts, _ in written), strict=True))
    return Cells(headings, [numeric for _, numeric in written], rows, len(frame))
