"""BUGS rectangular text: headings such as `age[] Y[,1] Y[,2]`, rows of numbers, then END."""

import re

import numpy as np

from lacewing.data.cells import Numbers, cell_number, interpret_cells
from lacewing.data.dataset import Variable
from lacewing.errors import ModelError, Source, Span

HEADING = r"([A-Za-z][\w.]*)[ \t]*\[[ \t]*((?:,[ \t]*\d+[ \t]*)*)\]"

_WIDEST_ROW = 1_000_000


def read_rectangular(source: Source, start: int) -> tuple[list[Variable], int]:
    """The variables of the table that begins at `start`, and where it ends."""
    text, position = source.text, start
    next_heading = re.compile(rf"(?:[\s,]|#[^\n]*)*+{HEADING}")
    columns: dict[str, dict[tuple[int, ...], int]] = {}
    width = 0
    while heading := next_heading.match(text, position):
        index = tuple(int(subscript) - 1 for subscript in heading[2].split(",")[1:])
        slices = columns.setdefault(heading[1], {})
        span = Span(source, heading.start(1), heading.end())
        if index in slices:
            raise ModelError(span, f"The heading {span.text} appears twice.")
        if any(len(other) != len(index) for other in list(slices)[:1]):
            raise ModelError(span, f"{heading[1]} has a different number of subscripts here.")
        if not 0 < np.prod(np.add(index, 1.0)) <= _WIDEST_ROW:
            raise ModelError(span, f"Subscripts count from 1, up to {_WIDEST_ROW:,} in all.")
        slices[index], width, position = width, width + 1, heading.end()
    end = re.compile(r"#[^\n]*|\b(END)\b|\Z")
    closing = next(match for match in end.finditer(text, position) if not match[0].startswith("#"))
    table = _read_rows(source, position, closing.start(), width)
    line = Span(source, start, start).line
    return [_gather(name, slices, table, line) for name, slices in columns.items()], closing.end()


def _read_rows(source: Source, start: int, end: int, width: int) -> Numbers:
    """A long row may be wrapped over several lines, but each row starts a new one."""
    cells: list[str] = []
    row_start = position = start
    for line in source.text[start:end].split("\n"):
        found = line.partition("#")[0].replace(", ", " ").split()
        filled = len(cells) % width
        if len(found) == 1 and width > 1:
            found = found[0].split(",")
        if not filled:
            row_start = position
        if filled + len(found) > width:
            raise _wrong_length(source, row_start, filled or len(found), width)
        cells += found
        position += len(line) + 1
    if len(cells) % width or not cells:
        raise _wrong_length(source, row_start, len(cells) % width, width)
    values = interpret_cells(cells)
    if values is None:
        words = re.compile(r"#[^\n]*|[^\s#]+").finditer(source.text, start, end)
        word = next(w for w in words if w[0][0] != "#" and cell_number(w[0]) is None)
        raise ModelError(
            Span(source, *word.span()),
            f"{word[0]} is not a number.",
            "A rectangular table holds numbers and NA, and its last line is END.",
        )
    return values.reshape(-1, width)


def _wrong_length(source: Source, start: int, count: int, width: int) -> ModelError:
    return ModelError(
        Span(source, start, start + len(source.text[start:].partition("\n")[0])),
        f"This row has {count} value{'s' * (count != 1)}, but there are {width} headings.",
        "Write NA for a missing value. Headings look like x[] or Y[,1], and END follows the rows.",
    )


def _gather(name: str, slices: dict[tuple[int, ...], int], table: Numbers, line: int) -> Variable:
    row_shape = tuple(max(axis) + 1 for axis in zip(*slices, strict=True))
    values, given = np.full((len(table), *row_shape), np.nan), np.zeros(row_shape, np.bool_)
    for index, column in slices.items():
        np.moveaxis(values, 0, -1)[index], given[index] = table[:, column], True
    return Variable(name, values, is_column=True, given=given if row_shape else None, line=line)
