"""BUGS rectangular text: headings such as `age[] Y[,1] Y[,2]`, rows of numbers, then END."""

import math
import re

import numpy as np

from lacewing.data.cells import Numbers, cell_number, interpret_cells
from lacewing.data.dataset import Variable
from lacewing.data.limits import verify_cells, verify_dimensions
from lacewing.errors import ModelError, Source, Span

HEADING = r"([A-Za-z][\w.]*)[ \t]*\[[ \t]*((?:,[ \t]*\d{1,20}[ \t]*)*)\]"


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
        if len(next(iter(slices), index)) != len(index):
            raise ModelError(span, f"{heading[1]} has a different number of subscripts here.")
        verify_dimensions(span, len(index) + 1)
        if -1 in index:
            raise ModelError(span, "Subscripts count from 1.")
        slices[index], width, position = width, width + 1, heading.end()
    end = re.compile(r"#[^\n]*|\b(END)\b|\Z")
    closing = next(match for match in end.finditer(text, position) if not match[0].startswith("#"))
    table = _read_rows(source, position, closing.start(), width)
    span = Span(source, start, start + 1)
    unfilled = sum(math.prod(_row_shape(slices)) for slices in columns.values()) - width
    verify_cells(span, unfilled * len(table) if unfilled < 1e100 else math.inf)
    return [_gather(name, slices, table, span) for name, slices in columns.items()], closing.end()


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


def _row_shape(slices: dict[tuple[int, ...], int]) -> tuple[int, ...]:
    return tuple(max(axis) + 1 for axis in zip(*slices, strict=True))


def _gather(name: str, slices: dict[tuple[int, ...], int], table: Numbers, span: Span) -> Variable:
    row_shape = _row_shape(slices)
    values, given = np.full((len(table), *row_shape), np.nan), np.zeros(row_shape, np.bool_)
    for index, column in slices.items():
        np.moveaxis(values, 0, -1)[index], given[index] = table[:, column], True
    return Variable(name, values, is_column=True, given=given if row_shape else None, span=span)
