"""R's .rds and .RData files. Only vectors, arrays, lists and data frames are looked at."""

import warnings
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from lacewing.data.cells import Numbers, date_label
from lacewing.data.columns import ROW_NAMES, Column, factor_column
from lacewing.data.dataset import Contents
from lacewing.data.limits import verify_cells
from lacewing.data.packing import reading_as
from lacewing.data.parts import choose_part, refuse_part
from lacewing.data.table import Table
from lacewing.data.variables import add_variable, as_contents
from lacewing.errors import ModelError

SIGNATURE = rb"(RD[XAB][23]\n)?(X\n\0\0\0[\2\3]|B\n[\2\3]\0\0\0|A\n[23]\n\d{6}\n\d{6}\n)"

_VECTORS = ("LGL", "INT", "REAL", "STR")
_LATIN_1 = 4
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _Object:
    """A node of rdata's parse tree. Its converter, which builds objects by class, is not used."""

    def __init__(self, node: Any) -> None:
        node = node.referenced_object or node
        self.kind: str = node.info.type.name
        self.value = node.value
        self.attributes = dict(_tagged(node.attributes))

    def words(self, attribute: str) -> list[str]:
        return self.attributes[attribute].column("").written if attribute in self.attributes else []

    @property
    def is_frame(self) -> bool:
        return self.kind == "VEC" and "data.frame" in self.words("class")

    @property
    def shape(self) -> tuple[int, ...]:
        if "dim" in self.attributes:
            return tuple(self.attributes["dim"].value.tolist())
        return () if len(self.value) == 1 else (len(self.value),)

    def members(self) -> list[tuple[str, "_Object"]]:
        names = self.words("names") or [""] * len(self.value)
        return list(zip(names, map(_Object, self.value), strict=True))

    def column(self, heading: str, rows: Any = slice(None)) -> Column:
        """The elements at `rows` of a vector."""
        if self.kind == "STR":
            stored = np.array([_string(each) for each in self.value], object)
            return Column(heading, stored[rows].tolist(), is_typed=True)
        values: Numbers = np.ma.filled(self.value.astype(np.float64), np.nan)[rows]
        classes = self.words("class")
        if "factor" in classes:
            return factor_column(heading, values, self.words("levels"))
        if "integer64" in classes:
            whole = values.view(np.int64).tolist()
            return Column(heading, ["" if each == -(2**63) else str(each) for each in whole])
        values = np.where(np.isnan(values), np.nan, values)  # R's NA is a signalling NaN
        if "Date" in classes or "POSIXct" in classes:
            return Column(heading, self._dates(values, "Date" in classes))
        labels = {}
        if "haven_labelled" in classes and (codes := self.attributes.get("labels")):
            labels = dict(zip(codes.value.tolist(), codes.words("names"), strict=True))
        if absent := self.attributes.get("na_values"):
            values[np.isin(values, absent.value)] = np.nan
        if absent := self.attributes.get("na_range"):
            values[(absent.value[0] <= values) & (values <= absent.value[1])] = np.nan
        return Column(heading, values, value_labels=labels)

    def _dates(self, values: Numbers, in_days: bool) -> list[str]:
        zone = next(iter(self.words("tzone")), "")
        shown_in = UTC if in_days else ZoneInfo(zone) if zone else None
        seconds = np.floor(values) * 86_400 if in_days else values
        labels = {
            each: date_label((_EPOCH + timedelta(seconds=each)).astimezone(shown_in))
            for each in np.unique(seconds[np.isfinite(seconds)]).tolist()
        }
        return [labels.get(each, "") for each in seconds.tolist()]


def read_r_saved(
    name: str, content: bytes, wanted: str | None, wants_table: bool
) -> Contents | Table:
    with reading_as(name, "saved R objects"), np.errstate(invalid="ignore"):
        root = _parse(name, content)
        is_workspace = content.startswith(b"RD")
        whole = None if is_workspace else _Object(root)
        if whole and (whole.is_frame or whole.kind != "VEC"):
            refuse_part(name, wanted)
            return _read_object(name, "", whole)
        members = whole.members() if whole else list(_tagged(root))
        members = [(label, each) for label, each in members if label != ".Random.seed"]
        frames = [(label, each) for label, each in members if each.is_frame]
        lists = [(label, each) for label, each in members if each.kind == "VEC"]
        if wanted is not None or (members and not any(label for label, _ in members) and lists):
            choices = members  # an unnamed list of lists holds the inits of several chains
        elif wants_table and (frames or len(members) == 1):
            choices = frames or members
        else:
            return _read_members(name, members, Contents(name))
        labels = [label or str(k) for k, (label, _) in enumerate(choices, 1)]
        position = choose_part(name, wanted, labels, "object")
        origin = f"{name}#{labels[position]}" if len(members) > 1 else name
        label, chosen = choices[position]
        return _read_object(origin, "" if wants_table else label, chosen)


def _parse(name: str, content: bytes) -> Any:
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

    generated = 0.0

    def sequence(expand: Any, state: Any) -> Any:
        nonlocal generated
        generated += abs(state.value[0])
        verify_cells(name, generated)
        return expand(state)

    def deferred(state: Any) -> Any:
        """`as.character` of numbers stores the numbers, which are as good as their text."""
        return state.value[0].info, state.value[0].value

    constructors = {**DEFAULT_ALTREP_MAP, b"deferred_string": deferred}
    for compact in (b"compact_intseq", b"compact_realseq"):
        constructors[compact] = partial(sequence, DEFAULT_ALTREP_MAP[compact])
    with warnings.catch_warnings(action="ignore"):
        return parse_data(content, altrep_constructor_dict=constructors).object


def _string(node: Any) -> str:
    """R marks a string that is in Latin-1, and takes that to mean Windows-1252."""
    stored: bytes = node.value or b""
    return stored.decode("cp1252" if node.info.gp & _LATIN_1 else "utf-8", "backslashreplace")


def _tagged(node: Any) -> Iterator[tuple[str, _Object]]:
    """The named items of one of R's linked lists."""
    while node is not None and node.info.type.name == "LIST":
        symbol = node.tag.referenced_object or node.tag
        yield _string(symbol.value), _Object(node.value[0])
        node = node.value[1]


def _read_object(origin: str, label: str, found: _Object) -> Contents | Table:
    if found.is_frame:
        return _read_frame(origin, found)
    if found.kind == "VEC":
        return _read_members(origin, found.members(), Contents(origin))
    if not label and len(found.shape if found.kind in _VECTORS else ()) == 2:
        rows, names = found.shape[0], found.attributes.get("dimnames")
        if names and (headings := names.members()[1][1]).kind in _VECTORS:
            parts = enumerate(headings.column("").written)
            return Table(
                origin, [found.column(h, slice(k * rows, (k + 1) * rows)) for k, h in parts]
            )
    return _read_members(origin, [(label, found)], Contents(origin))


def _read_members(origin: str, members: list[tuple[str, _Object]], contents: Contents) -> Contents:
    for label, found in members:
        if found.is_frame:
            frame = as_contents(_read_frame(origin, found))
            contents.variables += frame.variables
            contents.notes += frame.notes
        elif not label:
            problem = "This holds a value with no name."
            raise ModelError(origin, problem, "Save a data frame or a list such as list(y = y).")
        elif found.kind in _VECTORS:
            by_rows = np.arange(len(found.value)).reshape(found.shape, order="F").ravel()
            add_variable(contents, label, found.column(label, by_rows), found.shape)
        elif (
            found.kind == "VEC"
            and "class" not in found.attributes
            and all(each for each, _ in found.members())
        ):
            _read_members(origin, found.members(), contents)
        elif found.kind != "NILVALUE":
            contents.notes.append(
                f"{label} is not numbers, text or a data frame, and was left out."
            )
    return contents


def _read_frame(origin: str, frame: _Object) -> Table:
    columns, notes = [], []
    for heading, found in frame.members():
        if found.kind in _VECTORS and np.prod(found.shape[1:]) == 1:
            columns.append(found.column(heading.strip()))
        else:
            notes.append(f"the column {heading} is a list or a matrix, and was left out.")
    if len({len(column) for column in columns}) > 1:
        raise ModelError(origin, "The columns of this data frame differ in length.")
    names = frame.attributes.get("row.names")
    row_names = names.column(ROW_NAMES) if names and names.kind == "STR" else None
    return Table(origin, columns, notes, row_names)
