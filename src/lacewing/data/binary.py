"""Recognises the formats that are not text, by their first bytes."""

import re

from lacewing.data import dbase, r_saved, statistical
from lacewing.data.dataset import Contents
from lacewing.data.packing import unpacked
from lacewing.data.parts import refuse_part
from lacewing.data.table import Table
from lacewing.data.workbooks import read_workbook


def read_binary(
    name: str, content: bytes, part: str | None, wants_table: bool
) -> Contents | Table | bytes:
    """What the file holds or, if it is in none of these formats, its unpacked bytes."""
    content = unpacked(name, content)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(name, content, part)
    if re.match(r_saved.SIGNATURE, content):
        return r_saved.read_r_saved(name, content, part, wants_table)
    refuse_part(name, part)
    for signature, kind, suffix in statistical.FORMATS:
        if re.match(signature, content):
            return statistical.read_statistical(name, content, kind, suffix)
    return dbase.read_dbase(name, content) if re.match(dbase.SIGNATURE, content) else content
