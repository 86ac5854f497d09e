"""Tables with a row of headings: CSV, TSV, and columns set apart by semicolons or spaces."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lacewing.data.cells import (
    COMMA_GROUPS,
    DECIMAL_COMMA,
    interpret_cells,
)
from lacewing.data.columns import Column
from lacewing.data.table import Table
from lacewing.data.table_layout import Layout, Row, find_layout, is_remark
from lacewing.errors import ModelError, Source

_SAMPLED_ROWS = 1000
_ROWS_IN_A_BLOCK = 20_000
_TOTAL = re.compile(r"(?i)\s*((grand )?totals?|sum):?\s*")

Cells = NDArray[Any] | list[str]


def read_delimited(source: Source, delimiter: str | None = None) -> Table:
    notes: list[str] = []
    layout = find_layout(source, notes, delimiter)
    columns = _read_regular_rows(layout) or _read_any_rows(layout, notes)
    _refuse_totals(layout, columns)
    kept = {}
    for number, (heading, cells) in enumerate(zip(layout.headings, columns, strict=True)):
        if heading:
            kept[number] = cells
        elif number and (isinstance(cells, np.ndarray) or any(map(str.strip, cells))):
            notes.append(f"column {number + 1} has no heading and was left out.")
    decimal_comma = _uses_decimal_comma(list(kept.values()), layout.delimiter)
    if decimal_comma:
        notes.append("commas in numbers were read as decimal points.")
    named = [
        Column(layout.headings[k], cells, decimal_comma, reread=partial(_reread, layout, k))
        for k, cells in kept.items()
    ]
    return Table(source.name, named, notes, partial(_place, layout), None, layout.span(layout.line))


def _reread(layout: Layout, column: int) -> list[str]:
    return [row[column] for _, row in _data_rows(layout, [])]


def _place(layout: Layout, row: int) -> str:
    return f"line {next(islice(_data_rows(layout, []), row, None))[0]}"


def _read_regular_rows(layout: Layout) -> list[Cells] | None:
    """A long table through NumPy's C reader, or None if any row needs a closer look."""
    sample = [row for _, row in islice(layout.rows(), _SAMPLED_ROWS)]
    width = len(layout.headings)
    if len(sample) < _SAMPLED_ROWS or any(len(row) != width for row in sample):
        return None
    if layout.delimiter != "," and "," in layout.source.text:
        return None
    if layout.delimiter != " " and f'{layout.delimiter} "' in layout.source.text:
        return None
    numeric = [number for number, cells in enumerate(zip(*sample, strict=True)) if _is_full(cells)]
    # A number in a row shows that it is not blank, a title, or a repeat of the headings.
    if not numeric or (width == 1 and "\n\n" in layout.source.text.rstrip()):
        return None
    lines, blocks, full = layout.body(), [], set(numeric)
    while block := list(islice(lines, _ROWS_IN_A_BLOCK)):
        columns = _parse(block, layout, full) or _parse(block, layout, set())
        if columns is None or not _fill_gaps(columns, numeric, full):
            return None
        blocks.append(columns)
    return [
        np.concatenate(parts) if number in numeric else np.concatenate(parts).tolist()
        for number, parts in enumerate(zip(*blocks, strict=True))
    ]


def _is_full(cells: tuple[str, ...]) -> bool:
    with suppress(ValueError):
        return np.array(cells, np.float64).size > 0
    return False


def _parse(lines: list[str], layout: Layout, numeric: set[int]) -> list[NDArray[Any]] | None:
    """Columns of numbers, and for the rest of strings."""
    kinds = [(str(k), float if k in numeric else object) for k in range(len(layout.headings))]
    rows = sum(1 for line in lines if line[0] not in "\n#")
    try:
        delimiter = layout.delimiter.strip(" ") or None
        table = (
            np.loadtxt(lines, kinds, delimiter=delimiter, quotechar='"', comments=None, ndmin=1)
            if rows
            else np.empty(0, kinds)
        )
    except ValueError:
        return None
    if len(table) != rows or lines[-1].count('"') % 2:
        return None  # a remark was read as a row, or a quoted cell runs over several lines
    return [table[name] for name, _ in kinds]


def _fill_gaps(columns: list[NDArray[Any]], numeric: list[int], full: set[int]) -> bool:
    """Make numbers of the numeric columns that came as strings, or say that it cannot be done.

    Those with a gap leave `full`, so that later blocks need not fail on them first.
    """
    written = list(columns)
    if not (strings := [number for number in numeric if columns[number].dtype == object]):
        return True
    for number in strings:
        if (values := interpret_cells(columns[number].tolist())) is None:
            return False
        columns[number] = values
        if np.isnan(columns[number]).any():
            full.discard(number)
    for position in np.flatnonzero(np.isnan([columns[number] for number in numeric]).all(axis=0)):
        row = [str(column[position]) for column in written]
        if is_remark(row) or not "".join(row).strip():
            return False
    return True


def _read_any_rows(layout: Layout, notes: list[str]) -> list[Cells]:
    cells: list[str] = []
    for _, row in _data_rows(layout, notes):
        cells += row
    if not cells:
        raise ModelError(
            layout.span(layout.line),
            "This looks like the headings of a table, but no rows follow.",
            "Data may be CSV, JSON, an R dump, a BUGS list(...) or BUGS rectangular text.",
        )
    width = len(layout.headings)
    return [cells[column::width] for column in range(width)]


def _data_rows(layout: Layout, notes: list[str]) -> Iterator[Row]:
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
        yield line, row


def _refuse_totals(layout: Layout, columns: list[Cells]) -> None:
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


def _uses_decimal_comma(columns: list[Cells], delimiter: str) -> bool:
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
