"""A data frame as the text of a table's cells."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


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


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _column(column: pd.Series) -> tuple[list[str], bool]:
    values = [None if gap else v for v, gap in zip(column.tolist(), column.isna(), strict=True)]
    figures = [v for v in values if _is_number(v)]
    whole = all(float(v).is_integer() and abs(v) < 1e15 for v in figures)
    digits = 4 if column.name == "r_hat" else 3

    def text(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, int | float):
            return str(int(value)) if whole else number(value, digits)
        return "" if value is None else str(value)

    return [text(v) for v in values], bool(figures) or _reads_as_numbers(values)


def _reads_as_numbers(values: list[object]) -> bool:
    """Whether a column holds numbers that its maker has already written out."""
    written = [str(v) for v in values if v]
    return bool(written) and all(not v.strip("0123456789.,+-e%<>∞ ") for v in written)


def lay_out(frame: pd.DataFrame, max_rows: int) -> Cells:
    shown = frame.head(max_rows)
    columns = [shown.iloc[:, k] for k in range(shown.shape[1])]
    headings = [str(name) for name in shown.columns]
    index = shown.index
    if index.name is not None or index.dtype.kind not in "iu":
        columns[:0] = [index.get_level_values(k).to_series() for k in range(index.nlevels)]
        headings[:0] = ["" if name is None else str(name) for name in index.names]
    written = [_column(column) for column in columns]
    rows = list(zip(*(texts for texts, _ in written), strict=True))
    return Cells(headings, [numeric for _, numeric in written], rows, len(frame))
