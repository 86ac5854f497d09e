"""Tables with a row of headings: CSV, TSV, and columns set apart by semicolons or spaces."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import islice

from lacewing.data.cells import COMMA_GROUPS, DECIMAL_COMMA, POINT_GROUPS, Cells, Numbers
from lacewing.data.columns import ROW_NAMES, Column
from lacewing.data.footnotes import without_footnotes
from lacewing.data.table import Table
from lacewing.data.table_cells import data_rows, read_cells, read_text
from lacewing.data.table_layout import Layout, find_layout
from lacewing.data.totals import refuse_totals
from lacewing.errors import ModelError, Source

_SAMPLED_ROWS = 1000


def read_delimited(source: Source, delimiter: str | None = None) -> Table:
    notes: list[str] = []
    layout = without_footnotes(find_layout(source, notes, delimiter), notes)
    every, decimal_comma = _read_columns(layout, notes)
    if decimal_comma and "," in source.text:
        notes.append("commas in numbers were read as decimal points.")
    columns, row_names = [], None
    for number, (heading, cells) in enumerate(zip(layout.headings, every, strict=True)):
        reread = partial(_reread, layout, number)
        column = Column(heading or ROW_NAMES, cells, decimal_comma, reread=reread)
        if heading:
            columns.append(column)
        elif number == 0:
            row_names = column
        elif not column.is_empty:
            notes.append(f"column {number + 1} has no heading and was left out.")
    place, heading_place = partial(_place, layout), layout.span(layout.line)
    table = Table(source.name, columns, notes, row_names, place, heading_place)
    refuse_totals(table)
    return table


def _read_columns(layout: Layout, notes: list[str]) -> tuple[Sequence[Cells], bool]:
    """The cells, and whether their commas are decimal points."""
    sample_notes: list[str] = []
    rows = [row for _, row in islice(data_rows(layout, sample_notes), _SAMPLED_ROWS)]
    if not rows:
        raise ModelError(
            layout.span(layout.line),
            "This looks like the headings of a table, but no rows follow.",
            "Data may be CSV, JSON, an R dump, a BUGS list(...) or BUGS rectangular text.",
        )
    sample = [list(cells) for cells in zip(*rows, strict=True)]
    by_semicolons = layout.delimiter == ";"
    by_commas = _uses_decimal_comma(sample, by_semicolons=False) or (
        by_semicolons and _points_may_be_groups(sample)
    )
    if len(rows) < _SAMPLED_ROWS:
        notes += sample_notes
        return sample, by_commas or _uses_decimal_comma(sample, by_semicolons)

    def convert(cells: list[str]) -> Numbers | None:
        column = Column("", cells, by_commas)
        return None if column.is_spelt_out else column.numbers

    numeric = {number for number, cells in enumerate(sample) if convert(cells) is not None}
    columns = read_cells(layout, notes, numeric, convert)
    if by_commas or not _uses_decimal_comma(columns, by_semicolons):
        return columns, by_commas
    # What was read as a point may have set thousands apart.
    texts = list(read_text(layout, range(len(columns))).values())
    return texts, _uses_decimal_comma(texts, by_semicolons)


def _reread(layout: Layout, number: int) -> list[str]:
    return read_text(layout, [number])[number]


def _place(layout: Layout, row: int) -> str:
    return f"line {next(islice(data_rows(layout, []), row, None))[0]}"


def _uses_decimal_comma(columns: Sequence[Cells], by_semicolons: bool) -> bool:
    """1,5 settles it. 1,500 does so only between semicolons, where no number has a point."""
    texts = [column for column in columns if isinstance(column, list)]
    with_commas = [column for column in texts if "," in "".join(column)]
    doubtful = False
    for cell in (cell.strip() for column in with_commas for cell in set(column)):
        if DECIMAL_COMMA.fullmatch(cell):
            if not COMMA_GROUPS.fullmatch(cell):
                return True
            doubtful = True
    cells = (cell for column in texts for cell in column)
    return doubtful and by_semicolons and not any(re.fullmatch(r"-?\d*\.\d+", c) for c in cells)


def _points_may_be_groups(columns: list[list[str]]) -> bool:
    """Whether the only points are as in 1.209, which a German Excel writes for over a thousand."""
    cells = (cell.strip() for column in columns for cell in column)
    pointed = [cell for cell in cells if re.fullmatch(r"-?\d*\.\d+", cell)]
    return bool(pointed) and all(map(POINT_GROUPS.fullmatch, pointed))
