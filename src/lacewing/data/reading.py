"""Recognises each source's format from its content, and reads it."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from lacewing.data.dataset import Contents, Data, combine
from lacewing.data.delimited import read_delimited
from lacewing.data.json_text import read_json
from lacewing.data.objects import is_pandas, read_columns, read_frame, read_mapping
from lacewing.data.parts import refuse_part, split_part
from lacewing.data.rectangular import HEADING
from lacewing.data.source import as_source, read_bytes
from lacewing.data.table import Table
from lacewing.data.variables import as_contents, as_table
from lacewing.errors import ModelError, Source

if TYPE_CHECKING:
    import pandas as pd

DataSource: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | pd.DataFrame"
TableSource: TypeAlias = "DataSource | Table"

_IN_MEMORY = "the data"
_MAY_BE_BINARY = re.compile(rb"[\0-\x08\x0e-\x1f]|^(RDA|A\n|BZh|HEADER RECORD)")
_COMMENTS = r"(?:\s+|#[^\n]*)*+"
_JSON = r"""(?:\s+|(?:#|//)[^\n]*)*+(\{|\[\s*([-\d\[\]{"]|null))"""
_R_TEXT = rf"""list\s*\(|structure\s*\(|["'`]?[\w.]+["'`]?\s*(<-|=)|{HEADING}"""


def read_data(sources: "DataSource | Sequence[DataSource] | None") -> Data:
    """Data or initial values, from a path, a mapping, a data frame, or a list of them."""
    if sources is None:
        return Data()
    several = sources if isinstance(sources, list | tuple) else [sources]
    read = map(_read_one, several)
    return combine(as_contents(each) if isinstance(each, Table) else each for each in read)


def read_table(source: TableSource) -> Table:
    """A table from a file in any format, a data frame, or a mapping of columns."""
    if isinstance(source, Table):
        return source
    if isinstance(source, Mapping):
        read: Contents | Table = read_columns(source.items(), _IN_MEMORY)
    else:
        read = _read_one(source, wants_table=True)
    table = read if isinstance(read, Table) else as_table(read)
    if not table.columns or not len(table):
        raise ModelError(table.origin, "The table has no rows.")
    return table


def _read_one(source: object, wants_table: bool = False) -> Contents | Table:
    if isinstance(source, str | os.PathLike):
        return _read_file(os.fspath(source), wants_table)
    if isinstance(source, Mapping):
        return read_mapping(source, _IN_MEMORY)
    if is_pandas(source, "DataFrame"):
        return read_frame(source, _IN_MEMORY)
    raise ModelError(
        None,
        f"Data must be a path, a mapping or a data frame, not {type(source).__name__}.",
        'Give each variable its name, as in {"y": values}.',
    )


def _read_file(path: str, wants_table: bool) -> Contents | Table:
    name, part = split_part(path)
    content = read_bytes(name)
    if _MAY_BE_BINARY.search(content, 0, 1000):
        from lacewing.data.binary import read_binary  # text needs none of these readers

        read = read_binary(name, content, part, wants_table)
        if not isinstance(read, bytes):
            return read
        content = read
    refuse_part(name, part)
    return _read_text(as_source(name, content))


def _read_text(source: Source) -> Contents | Table:
    if source.text.startswith("```"):  # pasted with its Markdown fence
        source = Source(source.name, re.sub(r"(?m)^```\w*[ \t]*$", "", source.text))
    text = source.text
    if re.fullmatch(_COMMENTS, text):
        raise ModelError(source.name, "The file has no data in it.")
    if re.match(_JSON, text):
        return read_json(source)
    if re.match(rf"{_COMMENTS}(?:model|data)\s*\{{", text):
        raise ModelError(source.name, "This is a model, not data.", "The model is named first.")
    # Under a title such as "Data", the R reader can name the line that is in the way.
    if re.match(rf"{_COMMENTS}(?!sep=.\n)(?:{_R_TEXT})", text) or re.search(
        rf"(?m)^\s*(?:list\s*\(|[\w.]+\s*<-|{HEADING})", text[:2000]
    ):
        from lacewing.data.r_text import read_r_text  # the largest reader, so only on demand

        return read_r_text(source)
    return read_delimited(source)
