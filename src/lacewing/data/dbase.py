"""dBase tables (.dbf), as they come beside shapefiles and from Epi Info."""

import re
import struct

import numpy as np

from lacewing.data.columns import Column
from lacewing.data.packing import reading_as
from lacewing.data.source import decode
from lacewing.data.table import Table
from lacewing.errors import ModelError

# A version, a date, and a count of rows whose last byte is one that no text has.
SIGNATURE = rb"(?s)[\x03\x30\x83\x8b\xf5].[\x01-\x0c][\x01-\x1f]...\x00"

_FIELD = struct.Struct("<11sc4xB15x")
_LOGICAL = dict.fromkeys("TtYy", "TRUE") | dict.fromkeys("FfNn", "FALSE")


def read_dbase(name: str, content: bytes) -> Table:
    with reading_as(name, "a dBase table"):
        rows, start, width = struct.unpack_from("<IHH", content, 4)
        records = np.frombuffer(content, np.uint8, rows * width, start).reshape(rows, width)
        records = records[records[:, 0] != ord("*")]  # marked as deleted
        columns, offset, position = [], 1, _FIELD.size
        while content[position] != ord("\r"):
            label, kind, size = _FIELD.unpack_from(content, position)
            stored = np.ascontiguousarray(records[:, offset : offset + size]).view(f"S{size}")
            lines = b"\n".join(
                b" ".join(cell.partition(b"\0")[0].split()) for cell in [label, *stored.ravel()]
            )
            heading, *cells = (decode(lines) or "").split("\n")
            if kind not in b"CNFDLM":
                problem = f"The column {heading} is of a binary type, which cannot be read."
                raise ModelError(name, problem, "Save the table as CSV.")
            if kind != b"M":  # a memo's text is in another file
                columns.append(Column(heading, [_cell(cell, kind) for cell in cells]))
            offset, position = offset + size, position + _FIELD.size
    return Table(name, columns)


def _cell(cell: str, kind: bytes) -> str:
    if kind == b"L":
        return _LOGICAL.get(cell, "")
    if kind == b"D":
        return f"{cell[:4]}-{cell[4:6]}-{cell[6:]}" if cell.strip("0") else ""
    return cell if kind == b"C" else re.sub(r"\.0*$|^\*+$", "", cell)
