"""The one writer of CSV files."""

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from lacewing.data.atomic import replacing
from lacewing.data.cells import number_label
from lacewing.data.objects import is_na

if TYPE_CHECKING:
    import pandas as pd

_CELLS_IN_A_BLOCK = 200_000
_NUMBER = r"-?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf)"
_PLAIN = re.compile(rf"[\w.\[\]]*|{_NUMBER}")
# To a spreadsheet that splits at semicolons or tabs, only the quotes that open a line count.
_INNER_FORMULA = re.compile(r'(?<=[;\t\r\n])(?=[ "]*+[=+\-@])')


def write_table(table: "pd.DataFrame | Mapping[str, Any]", path: str | os.PathLike[str]) -> None:
    """Write UTF-8 that appears whole or not at all. A frame's index is left out.

    Numbers read back exactly, a missing value is an empty cell, and text that a spreadsheet would
    run as a formula gets an apostrophe before it.
    """
    headings = [_text_cell(str(name), k == 0) for k, name in enumerate(table)]
    columns = [_as_array(values) for _, values in table.items()]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(headings) + "\n")
        step = _CELLS_IN_A_BLOCK // max(len(columns), 1) + 100
        for start in range(0, max(map(len, columns), default=0), step):
            cells = [_cells(each[start : start + step], k == 0) for k, each in enumerate(columns)]
            file.writelines((",".join(row) or '""') + "\n" for row in zip(*cells, strict=True))


def _as_array(values: Any) -> Any:
    """pandas' own types go through objects, or whole numbers with a gap would become floats."""
    is_plain = isinstance(getattr(values, "dtype", None), np.dtype)
    return np.asarray(values, None if is_plain else object)


def _cells(values: Any, is_first: bool) -> list[str]:
    if values.dtype == np.float64:
        return ["" if value != value else number_label(value) for value in values.tolist()]
    items = values if values.dtype.kind in "fM" else values.tolist()
    return [_text_cell(_text(item), is_first) for item in items]


def _text(value: object) -> str:
    if value is None or is_na(value) or value != value:
        return ""
    if isinstance(value, float | np.floating):
        return number_label(float(str(value)))
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto"))
    return str(value)


def _text_cell(text: str, is_first: bool) -> str:
    if _PLAIN.fullmatch(text):
        return text
    guard = "'" if text.lstrip().startswith(("=", "+", "-", "@")) else ""
    text = text if is_first else _INNER_FORMULA.sub("'", text)
    return '"' + guard + text.replace('"', '""') + '"'
