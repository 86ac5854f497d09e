"""Finds a table's delimiter and its row of headings, below any title."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import chain, islice

from lacewing.data.cells import DECIMAL_COMMA, cell_number, is_missing
from lacewing.errors import ModelError, Source, Span

_DELIMITERS = "\t;,| "  # in order of preference: a comma may also be a decimal point
_SAMPLED_ROWS = 60
_BLOCK = 1 << 18
_LONGEST_CELL = 2**31 - 1

Row = tuple[int, list[str]]  # the line on which a row ends, and its cells


@dataclass(frozen=True)
class Layout:
    source: Source
    delimiter: str
    headings: list[str]  # "" over row names
    line: int  # of the headings
    last_line: int | None = None  # above any footnotes

    def body(self) -> Iterator[str]:
        """The lines under the headings."""
        return islice(_lines(self.source.text), self.line, self.last_line)

    def rows(self) -> Iterator[Row]:
        lines = self.body()
        if self.delimiter == " ":
            lines = (_trimmed(line) for line in lines)
        csv.field_size_limit(_LONGEST_CELL)  # a boundary written as text passes the usual limit
        reader = csv.reader(chain(lines, ["\n"]), delimiter=self.delimiter, skipinitialspace=True)
        line = self.line
        with suppress(csv.Error):
            for row in reader:
                # The extra line ends up inside a cell only if that cell's quote is still open.
                if row and self.line + reader.line_num > line + 1 and row[-1].endswith("\n"):
                    break
                line = self.line + reader.line_num
                yield line, row
            else:
                return
        raise ModelError(self.span(line + 1), "A quotation mark in this row is never closed.")

    def span(self, line: int) -> Span:
        start = sum(map(len, islice(_lines(self.source.text), line - 1)))
        end = self.source.text.find("\n", start)
        return Span(self.source, start, len(self.source.text) if end < 0 else end)


def find_layout(source: Source, notes: list[str], known: str | None = None) -> Layout:
    declared = re.match(r'"?sep=(.)"?\n', source.text)  # Excel's hint
    samples = {d: _sample(source, d) for d in (declared[1] if declared else known or _DELIMITERS)}
    delimiter = max(samples, key=lambda d: _plausibility(samples[d], d))
    rows = samples[delimiter][bool(declared) :]
    if not rows:
        raise ModelError(source.name, "No table can be read from this file.")
    width = _usual_width(rows)
    if width == 1 or not _plausibility(rows, delimiter)[0]:
        delimiter, width = "\t", 1  # one column, whose cells may hold spaces or decimal commas
        rows = samples.get(delimiter) or rows
    position = _heading_row(rows, width)
    line, headings = rows[position][0], [cell.strip() for cell in rows[position][1]]
    below = [row for _, row in rows[position + 1 :]]
    if _has_row_names(Layout(source, delimiter, headings, line), below):
        headings = ["", *headings]
        notes.append("the first column has no heading and was taken for row names.")
    layout = Layout(source, delimiter, headings, line)
    if _looks_like_data(headings, below):
        raise ModelError(
            layout.span(line),
            "This table has no headings.",
            "Add a first row that gives each column the name it has in the model.",
        )
    if _starts_with_units(below):
        raise ModelError(
            layout.span(rows[position + 1][0]),
            "This row has words where the rows below have numbers. Is it units, or more headings?",
            "Keep one row of headings, and start any other with #.",
        )
    if position:
        notes.append(f"the headings are on line {line}; the text above them was skipped.")
    return layout


def is_remark(row: list[str]) -> bool:
    """`# as typed` is a remark; the heading `#`, the label `#12` and Excel's `#N/A` are not."""
    if row[0] == "#":
        return not any(row[1:])
    return re.match(r"#(#| |[A-Za-z][a-z])", row[0]) is not None


def _lines(text: str) -> Iterator[str]:
    """A block at a time, so that a large file is never held twice."""

    def blocks() -> Iterator[StringIO]:
        start = 0
        while start < len(text):
            end = text.find("\n", start + _BLOCK) + 1 or len(text)
            yield StringIO(text[start:end])
            start = end

    return chain.from_iterable(blocks())


def _trimmed(line: str) -> str:
    line = line.replace("\t", " ").strip()
    return "#\n" if line.startswith("# ") else line + "\n"


def _sample(source: Source, delimiter: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(ModelError):
        for line, row in Layout(source, delimiter, [], 0).rows():
            if "".join(row).strip() and not is_remark(row):
                rows.append((line, row))
            if len(rows) == _SAMPLED_ROWS:
                break
    return rows


def _usual_width(rows: list[Row]) -> int:
    return Counter(len(row) for _, row in reversed(rows)).most_common(1)[0][0]


def _plausibility(rows: list[Row], delimiter: str) -> tuple[bool, bool, float]:
    """Whether a delimiter splits the rows, headings included, and how evenly."""
    if not rows or (width := _usual_width(rows)) == 1:
        return False, False, 0
    headings = rows[_heading_row(rows, width)][1]
    cells = [cell for _, row in rows for cell in row]
    if delimiter == " ":
        splits = any(map(_is_number, cells)) and len(headings) >= width - 1
    elif delimiter == "," and len(headings) == 1:
        splits = not all(_is_number(",".join(row)) for _, row in rows if len(row) > 1)
    else:
        splits = True
    evenness = sum(len(row) == width for _, row in rows) / len(rows)
    return splits, delimiter != " ", min(evenness, 0.6) + (len(headings) > 1)


def _is_number(cell: str) -> bool:
    return cell_number(cell) is not None or bool(DECIMAL_COMMA.fullmatch(cell.strip()))


def _has_row_names(layout: Layout, below: list[list[str]]) -> bool:
    """R's write.table gives row names no heading. Unlike a stray cell, they never repeat."""
    width = len(layout.headings)
    if not (below and len(below[0]) == width + 1 and below[0][-1].strip()):
        return False
    names = list(dict.fromkeys(row[0] for row in below if len(row) > width))
    if len(names) < len(below) or any("." in name and _is_number(name) for name in names):
        return False
    # In 12,5,3 the first comma may be part of a number.
    is_bare = layout.delimiter == "," and next(layout.body())[0].isdigit()
    return not is_bare or (len(names) > 2 and names == [str(k + 1) for k in range(len(names))])


def _looks_like_data(headings: list[str], below: list[list[str]]) -> bool:
    """Numbers are headings if they are whole, rise or fall as doses do, or have words beside them
    that stand over numbers."""
    written = [heading for heading in headings if _is_number(heading) and not is_missing(heading)]
    numbers = [cell_number(each.replace(",", ".")) or 0.0 for each in written]
    is_scale = len(numbers) > 1 and sorted(set(numbers)) in (numbers, numbers[::-1])
    if all(map(_is_number, headings)):
        return bool(headings[0]) or not is_scale
    if is_scale or not any(re.fullmatch(r"-?\d*[.,]\d+", each) for each in written):
        return False
    pairs = zip(headings, below[0] if below else [], strict=False)
    return not any(_is_number(b) and not (is_missing(b) or _is_number(h)) for h, b in pairs)


def _starts_with_units(rows: list[list[str]]) -> bool:
    """Whether the first row has a word over several columns of numbers, and no number."""
    numeric = [
        first
        for first, *rest in zip(*rows, strict=False)
        if len(rest) > 1 and all(map(_is_number, rest)) and not all(map(is_missing, rest))
    ]
    tops = [cell for cell in numeric if not is_missing(cell)]
    return len(numeric) > 1 and bool(tops) and not any(map(_is_number, tops))


def _heading_row(rows: list[Row], width: int) -> int:
    """The fullest row of words above the first full row with numbers, or else that row."""
    # The first cell always counts, because it is empty over row names.
    filled = [1 + sum(bool(cell.strip()) for cell in row[1:width]) for _, row in rows]
    numeric = [any(cell.strip() and _is_number(cell) for cell in row) for _, row in rows]
    fullest = max(filled)
    numbers_start = next((i for i, n in enumerate(filled) if n == fullest and numeric[i]), None)
    if numbers_start is None:
        return filled.index(fullest)
    worded = [i for i in range(numbers_start) if not numeric[i] and 2 * filled[i] >= fullest]
    return max(worded or [numbers_start], key=lambda i: (filled[i], not _is_phrase(rows[i][1])))


def _is_phrase(cells: list[str]) -> bool:
    return len(cells) == 1 and len(cells[0].split()) > 1
