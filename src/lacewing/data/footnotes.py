"""Tells the notes under a table from its last rows."""

import csv
import re
from dataclasses import replace

from lacewing.data.cells import cell_number
from lacewing.data.table_layout import Layout, is_remark
from lacewing.data.totals import TOTAL
from lacewing.errors import ModelError

_TAIL = 20_000  # characters
_LABELLED = re.compile(r"(?i)(data )?(sources?|(foot)?notes?|abbreviations|key|quelle|fuente) ?:")
_MARKED = re.compile(r"[*\u2020\u2021\u00a9\u00b9\u00b2\u00b3]+ ?\w+ |[\[(]\w[\])] ")
_WORDS_IN_A_SENTENCE = 6


def without_footnotes(layout: Layout, notes: list[str]) -> Layout:
    """A label with nothing beside it may be a row of missing values, so a note must show itself."""
    if len(layout.headings) == 1 or layout.delimiter == " ":
        return layout
    text = layout.source.text
    end = len(text.rstrip(f"\n {layout.delimiter}"))
    lines = text[max(end - _TAIL, 0) : end].split("\n")
    first = text.count("\n", 0, end) + 2 - len(lines)
    skipped = max(layout.line + 1 - first, 1)  # the tail's first line may be cut short
    rows = [_filled_cells(line, layout.delimiter) for line in lines[skipped:]]
    start = len(rows)
    while start and _may_be_note(rows[start - 1]):
        start -= 1
    above = [row for row in rows[:start] if row and not is_remark(row)]
    if not above:
        return layout
    under_numbers = all(cell_number(row[0]) is not None and len(row) > 1 for row in above)
    for position, row in enumerate(rows[start:], start):
        if not row or is_remark(row):
            continue
        line, words = first + skipped + position, len(row[0].split())
        is_set_apart = [] in rows[start:position] and [] not in rows[1:start]
        if (
            _LABELLED.match(row[0])
            or _MARKED.match(row[0])
            or (words > 1 and (is_set_apart or under_numbers))
            or (words > 3 and row[0].endswith("."))
        ):
            notes.append(f"the text from line {line} on was taken for footnotes and skipped.")
            return replace(layout, last_line=line - 1)
        if words >= _WORDS_IN_A_SENTENCE:
            raise ModelError(
                layout.span(line),
                "Is this a footnote, or a row whose other values are missing?",
                "Start a footnote with #, or write NA for the missing values.",
            )
    return layout


def _filled_cells(line: str, delimiter: str) -> list[str]:
    if line.count('"') % 2:
        return [line, line]  # part of a cell that runs over several lines, so no note
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def _may_be_note(cells: list[str]) -> bool:
    if not cells or is_remark(cells):
        return True
    if _LABELLED.match(cells[0]):
        return not cells[0].count('"') % 2
    return len(cells) == 1 and cell_number(cells[0]) is None and not TOTAL.fullmatch(cells[0])
