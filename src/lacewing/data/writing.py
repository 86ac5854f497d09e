"""The one writer of CSV files."""

import os
import re
from collections.abc import Mapping
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lacewing.data.atomic import replacing
from lacewing.data.cells import Numbers, number_label
from lacewing.data.objects import is_na
from lacewing.data.rounding import without_noise

if TYPE_CHECKING:
    import pandas as pd

_CELLS_IN_A_BLOCK = 200_000
_NUMBER = r"-?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf)"
_PLAIN = re.compile(rf"[\w.\[\]]*|{_NUMBER}")
_FORMULA = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"  # East Asian Excel takes the full-width signs too
_STARTS_FORMULA = re.compile(rf"\s*+{_FORMULA}")
# To a spreadsheet that splits at semicolons or tabs, only the quotes that open a line count.
_INNER_FORMULA = re.compile(rf'(?<=[;\t\r\n])(?=[ "]*+{_FORMULA})')
_NEVER_MARKED = "summary.csv"  # programs written for 0.1.0 read it as plain UTF-8


def write_results(table: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    """As `write_table`, with estimates rounded far within their uncertainty."""
    write_table(without_noise(table), path)


def write_table(table: "pd.DataFrame | Mapping[str, Any]", path: str | os.PathLike[str]) -> None:
    """Write UTF-8 that appears whole or not at all. A frame's index is left out.

    Numbers read back exactly, a missing value is an empty cell, and text that a spreadsheet would
    run as a formula gets an apostrophe before it. Text beyond ASCII brings a byte-order mark,
    without which Excel garbles it.
    """
    headings = [_text_cell(str(name), k == 0) for k, name in enumerate(table)]
    columns = [_prepared(values, k == 0) for k, (_, values) in enumerate(table.items())]
    if len(set(map(len, columns))) > 1:
        raise ValueError("Some columns are shorter than others.")
    runs = [list(run) for _, run in groupby(columns, type)]
    texts = chain(headings, *(column for column in columns if isinstance(column, list)))
    is_plain = all(map(str.isascii, texts)) or Path(path).name == _NEVER_MARKED
    encoding = "utf-8" if is_plain else "utf-8-sig"
    step = _CELLS_IN_A_BLOCK // max(len(columns), 1) + 32
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding=encoding, errors="replace", newline="") as file,
    ):
        file.write(",".join(headings) + "\n")
        for start in range(0, max(map(len, columns), default=0), step):
            parts = [_joined([each[start : start + step] for each in run]) for run in runs]
            file.write(
                "".join([(",".join(row) or '""') + "\n" for row in zip(*parts, strict=True)])
            )


def _prepared(values: Any, is_first: bool) -> Numbers | list[str]:
    """Floats as they are, and anything else as the text of its cells."""
    # pandas' own types go through objects, or whole numbers with a gap would become floats.
    is_plain = isinstance(getattr(values, "dtype", None), np.dtype)
    array = np.asarray(values, None if is_plain else object)
    if array.dtype == np.float64:
        return array
    if array.dtype.kind in "iub":
        return list(map(str, array.tolist()))
    items = array if array.dtype.kind in "fM" else array.tolist()
    texts = [item if type(item) is str else _text(item) for item in items]
    cell_of = {text: _text_cell(text, is_first) for text in set(texts)}
    return [cell_of[text] for text in texts]


def _joined(columns: list[Any]) -> list[str]:
    """Each row of some columns, which are all floats or all text."""
    if isinstance(columns[0], list):
        return list(map(",".join, zip(*columns, strict=True)))
    import msgspec  # the shortest exact digits, many times faster than `repr`

    block = np.transpose(columns)
    block[block == 0] = 0  # not -0
    text: str = msgspec.json.encode(block.tolist()).decode()
    if (block == np.trunc(block)).any():
        text = text.replace(".0,", ",").replace(".0]", "]")
    if (odd := block[~np.isfinite(block)]).size:  # JSON writes them all as null
        text = text.replace("null", "%s") % tuple(map(_text, odd.tolist()))
    return text[2:-2].split("],[")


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
    guard = "'" if _STARTS_FORMULA.match(text) else ""
    text = text if is_first else _INNER_FORMULA.sub("'", text)
    return '"' + guard + text.replace('"', '""') + '"'
