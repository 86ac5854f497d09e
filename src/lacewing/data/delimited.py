"""Tables with a row of headings: CSV, TSV, and columns set apart by semicolons or spaces."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lacewing.data.cells import (
    COMMA_GROUPS,
    DECIMAL_COMMA,
    POINT_GROUPS,
    as_text,
    interpret_cells,
    is_missing,
)
from lacewing.data.dataset import Contents, Variable
from lacewing.data.headings import model_names
from lacewing.data.table_layout import Layout, find_layout, is_remark
from lacewing.errors import ModelError, Source

_SAMPLED_ROWS = 1000
_TOTAL = re.compile(r"(?i)\s*((grand )?totals?|sum):?\s*")

Column = NDArray[Any] | list[str]


def read_delimited(source: Source) -> Contents:
    contents = Contents(source.name)
    layout = find_layout(source, contents.notes)
    columns = _read_regular_rows(layout) or _read_any_rows(layout, contents.notes)
    _refuse_totals(layout, columns)
    kept = []
    for number, (heading, column) in enumerate(zip(layout.headings, columns, strict=True), 1):
        if heading:
            kept.append((heading, column))
        elif number > 1 and (isinstance(column, np.ndarray) or any(map(str.strip, column))):
            contents.notes.append(f"column {number} has no heading and was left out.")
    names = model_names([name for name, _ in kept], layout.span(layout.line), contents.notes)
    decimal_comma = _uses_decimal_comma([column for _, column in kept], layout.delimiter)
    if decimal_comma:
        contents.notes.append("commas in numbers were read as decimal points.")
    for name, (_, column) in zip(names, kept, strict=True):
        if isinstance(column, list):
            column = _with_decimal_comma(column) if decimal_comma else interpret_cells(column)
        contents.variables.append(Variable(name, column, is_column=True))
    return contents


def _read_regular_rows(layout: Layout) -> list[Column] | None:
    """A long table through NumPy's C reader, or None if any row needs a closer look."""
    sample = [row for _, row in islice(layout.rows(), _SAMPLED_ROWS)]
    width = len(layout.headings)
    if len(sample) < _SAMPLED_ROWS or any(len(row) != width for row in sample):
        return None
    if layout.delimiter != "," and "," in layout.source.text:
        return None
    if layout.delimiter != " " and f'{layout.delimiter} "' in layout.source.text:
        return None
    types: list[type] = [object] * width
    for number, cells in enumerate(zip(*sample, strict=True)):
        with suppress(ValueError):
            np.array(cells, np.float64)
            types[number] = float
    # A number in every row shows that none is blank, a title, or a repeat of the headings.
    if float not in types or (width == 1 and "\n\n" in layout.source.text.rstrip()):
        return None
    try:
        table = np.loadtxt(
            layout.body(),
            dtype=[(str(number), kind) for number, kind in enumerate(types)],
            delimiter=layout.delimiter.strip(" ") or None,
            quotechar='"',
            comments=None,
        )
    except ValueError:
        return None
    if len(table) != sum(1 for line in layout.body() if line[0] not in "\n#"):
        return None  # a remark was read as a row, or a quoted cell runs over several lines
    return [
        table[str(number)].copy() if kind is float else table[str(number)].tolist()
        for number, kind in enumerate(types)
    ]


def _read_any_rows(layout: Layout, notes: list[str]) -> list[Column]:
    cells: list[str] = []
    for row in _data_rows(layout, notes):
        cells += row
    if not cells:
        raise ModelError(
            layout.span(layout.line),
            "This looks like the headings of a table, but no rows follow.",
            "Data may be CSV, JSON, an R dump, a BUGS list(...) or BUGS rectangular text.",
        )
    width = len(layout.headings)
    return [cells[column::width] for column in range(width)]


def _data_rows(layout: Layout, notes: list[str]) -> Iterator[list[str]]:
    width = len(layout.headings)
    named = max(number for number, heading in enumerate(layout.headings, 1) if heading)
    blank_line, noted = None, False
    for line, row in layout.rows():
        if not "".join(row).strip() and not (width == 1 and row == [""]):
            blank_line = blank_line or line
            continue
        if is_remark(row):
            continue
        if row == layout.headings:
            raise ModelError(layout.span(line), "The headings are repeated here.", "Remove them.")
        if blank_line and not noted:
            notes.append(f"blank rows were skipped, the first on line {blank_line}.")
            noted = True
        if len(row) != width:
            if len(row) < named or "".join(row[width:]).strip():
                raise ModelError(
                    layout.span(line),
                    f"This row has {len(row)} value{'s' * (len(row) != 1)}, but the headings on "
                    f"line {layout.line} are for {width}.",
                    "Write NA for a missing value, put quotes around a value that holds the "
                    "separator, and start a remark with #.",
                )
            row = (row + [""] * width)[:width]
        yield row


def _refuse_totals(layout: Layout, columns: list[Column]) -> None:
    """A spreadsheet's row of totals would otherwise be fitted as one more observation."""
    for column in columns:
        if (
            isinstance(column, list)
            and _TOTAL.fullmatch(column[-1])
            and column.count(column[-1]) == 1
        ):
            raise ModelError(
                layout.span(max(line for line, row in layout.rows() if column[-1] in row)),
                "The last row looks like totals, not an observation.",
                "Remove it, or change its label if it is an observation.",
            )


def _uses_decimal_comma(columns: list[Column], delimiter: str) -> bool:
    """1,5 settles it. 1,500 does so only between semicolons, where no number has a point."""
    with_commas = [c for c in columns if isinstance(c, list) and "," in "".join(c)]
    doubtful = False
    for cell in (cell.strip() for column in with_commas for cell in column):
        if DECIMAL_COMMA.fullmatch(cell):
            if not COMMA_GROUPS.fullmatch(cell):
                return True
            doubtful = True
    cells = (cell for column in columns if isinstance(column, list) for cell in column)
    return doubtful and delimiter == ";" and not any(re.fullmatch(r"-?\d*\.\d+", c) for c in cells)


def _with_decimal_comma(cells: list[str]) -> NDArray[Any]:
    with_points = [cell.strip() for cell in cells if "." in cell and not is_missing(cell)]
    if with_points and all(POINT_GROUPS.fullmatch(cell) for cell in with_points):
        return as_text(cells)  # 1.234 may be over a thousand
    values = interpret_cells([cell.replace(",", ".") for cell in cells])
    return as_text(cells) if values.dtype.kind == "U" else values
