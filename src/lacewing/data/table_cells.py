"""Reads a table's rows a block at a time, so that numbers are never all held as text."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from lacewing.data.cells import LARGEST_EXACT, LEADING_ZERO, Cells, Numbers
from lacewing.data.table_layout import Layout, Row, is_remark
from lacewing.errors import ModelError

_CELLS_IN_A_BLOCK = 100_000

Convert = Callable[[list[str]], Numbers | None]


class _Irregular(Exception):
    """Some row needs a closer look than NumPy's reader gives."""


def read_cells(
    layout: Layout, notes: list[str], numeric: Collection[int], convert: Convert
) -> list[Cells]:
    """Every column. Those expected to be `numeric` are numbers, if that loses nothing."""
    every = range(len(layout.headings))
    try:
        columns = _gather(_regular_blocks(layout, numeric), every, numeric, convert)
    except _Irregular:
        columns = _gather(_any_blocks(layout, notes), every, numeric, convert)
    if late := [number for number in every if number not in columns]:
        columns |= read_text(layout, late)
    return [columns[number] for number in every]


def read_text(layout: Layout, wanted: Collection[int]) -> dict[int, list[str]]:
    columns: dict[int, list[str]] = {number: [] for number in wanted}
    seen: dict[str, str] = {}
    for _, row in data_rows(layout, []):
        for number, cells in columns.items():
            cells.append(seen.setdefault(row[number], row[number]))
    return columns


def data_rows(layout: Layout, notes: list[str]) -> Iterator[Row]:
    width = len(layout.headings)
    named = max(number for number, heading in enumerate(layout.headings, 1) if heading)
    blank_line, noted, has_hidden_row = None, False, False
    for line, row in layout.rows():
        if not "".join(row).strip() and not (width == 1 and row == [""]):
            blank_line = blank_line or line
            continue
        if "#" in row[0] and is_remark(row):
            if len(row) == width > 1 and row[-1].strip() and not has_hidden_row:
                notes.append(f"rows that start with # were skipped, the first on line {line}.")
                has_hidden_row = True
            continue
        if row[0].strip() == layout.headings[0] and list(map(str.strip, row)) == layout.headings:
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


def _gather(
    blocks: Iterable[list[Cells]], every: range, numeric: Collection[int], convert: Convert
) -> dict[int, Cells]:
    """A column is left out if it was expected to be numbers, and its text turns out to matter."""
    numbers: dict[int, list[Numbers]] = {number: [] for number in numeric}
    texts: dict[int, list[str]] = {number: [] for number in every if number not in numeric}
    for block in blocks:
        for number, cells in enumerate(block):
            if number in texts:
                seen: dict[str, str] = {}  # so that a repeated label is stored once
                texts[number] += [seen.setdefault(cell, cell) for cell in cells]
            elif number in numbers:
                values = convert(cells) if isinstance(cells, list) else cells
                if values is None or (np.abs(values) > LARGEST_EXACT).any():
                    del numbers[number]
                else:
                    numbers[number].append(values)
    return {number: np.concatenate(numbers.pop(number)) for number in list(numbers)} | texts


def _rows_in_a_block(layout: Layout) -> int:
    return _CELLS_IN_A_BLOCK // len(layout.headings) + 100


def _any_blocks(layout: Layout, notes: list[str]) -> Iterator[list[Cells]]:
    rows, width = (row for _, row in data_rows(layout, notes)), len(layout.headings)
    while cells := list(chain.from_iterable(islice(rows, _rows_in_a_block(layout)))):
        yield [cells[column::width] for column in range(width)]


def _regular_blocks(layout: Layout, numeric: Collection[int]) -> Iterator[list[Cells]]:
    """Through NumPy's C reader."""
    text = layout.source.text
    if not numeric or (layout.delimiter != " " and f'{layout.delimiter} "' in text):
        raise _Irregular
    if len(layout.headings) == 1 and "\n\n" in text.rstrip():
        raise _Irregular
    lines, plain = layout.body(), set(numeric)
    while block := list(islice(lines, _rows_in_a_block(layout))):
        columns = None
        if plain and not LEADING_ZERO.search("".join(block)):
            with suppress(_Irregular):
                columns = _parse(block, layout, plain)
        if columns is None:
            columns = _parse(block, layout, ())
            _verify_rows(columns, layout)
            plain = {number for number in plain if _is_full(columns[number])}
        yield columns


def _is_full(cells: Cells) -> bool:
    with suppress(ValueError):
        return np.array(cells, np.float64).size > 0
    return False


def _parse(lines: list[str], layout: Layout, numeric: Collection[int]) -> list[Cells]:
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
        raise _Irregular from None
    if len(table) != rows or lines[-1].count('"') % 2:
        raise _Irregular  # a remark was read as a row, or a quoted cell runs over several lines
    return [table[name].copy() if kind is float else table[name].tolist() for name, kind in kinds]


def _verify_rows(columns: list[Cells], layout: Layout) -> None:
    """Where no cell had to be a number, a row may be blank, a remark or the headings again."""
    doubtful = re.compile(rf"\s*(#.*|{re.escape(layout.headings[0])})?\s*")
    if firsts := set(filter(doubtful.fullmatch, set(columns[0]))):
        for row in zip(*columns, strict=True):
            if row[0] in firsts:
                cells = [cell.strip() for cell in row]
                if not any(cells) or is_remark(cells) or cells == layout.headings:
                    raise _Irregular
