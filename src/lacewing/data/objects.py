"""Variables from Python objects: mappings, nested lists, arrays and data frames."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lacewing.data.cells import LARGEST_EXACT, date_label, number_label
from lacewing.data.columns import Column
from lacewing.data.dataset import Contents
from lacewing.data.table import Table
from lacewing.data.variables import add_variable
from lacewing.errors import ModelError, element_name

_ROWS = (list, tuple, range, np.ndarray)


def is_pandas(value: object, *classes: str) -> bool:
    # Whoever holds a pandas object has imported pandas, so others need not pay for the import.
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, c) for c in classes))


def read_mapping(mapping: Mapping[Any, Any], origin: str) -> Contents:
    contents = Contents(origin)
    for name, value in mapping.items():
        if not isinstance(name, str):
            raise ModelError(origin, f"The name of a variable must be text, but one is {name!r}.")
        for part, values in _members(name.strip(), value):
            add_variable(contents, part, *_column(part, values, origin))
    return contents


def _members(name: str, value: Any) -> list[tuple[str, Any]]:
    """Stan writes a tuple as {"1": ..., "2": ...}. Its members become `name.1` and `name.2`."""
    first = value
    while isinstance(first, list | tuple) and first:
        first = first[0]
    keys = list(first) if isinstance(first, Mapping) else []
    if not keys or {str(key) for key in keys} != {str(k + 1) for k in range(len(keys))}:
        return [(name, value)]

    def member(item: Any, key: Any) -> Any:
        if isinstance(item, list | tuple):
            return [member(each, key) for each in item]
        return item.get(key) if isinstance(item, Mapping) else None

    return [part for key in keys for part in _members(f"{name}.{key}", member(value, key))]


def read_columns(columns: Iterable[tuple[Any, Any]], origin: str) -> Table:
    """A table from each column's heading and values."""
    read: list[Column] = []
    for heading, values in columns:
        column, shape = _column(str(heading).strip(), values, origin)
        if len(shape) != 1:
            found = "has more than one dimension" if shape else "is a single value"
            raise ModelError(origin, f"{heading} {found}, so it is not a column of a table.")
        if read and len(column) != len(read[0]):
            raise ModelError(
                origin,
                f"{heading} has {len(column)} value{'s' * (len(column) != 1)}, "
                f"but {read[0].heading} has {len(read[0])}.",
                "The columns of a table are equally long.",
            )
        read.append(column)
    return Table(origin, read)


def read_frame(frame: Any, origin: str) -> Table:
    """A data frame's columns, and its index if that has a name, as after `groupby`."""
    indexes = [name for name in frame.index.names if name is not None and name not in frame]
    columns = [(name, frame.index.get_level_values(name)) for name in indexes]
    return read_columns([*columns, *frame.items()], origin)


def _column(name: str, value: Any, origin: str) -> tuple[Column, tuple[int, ...]]:
    """The values in one long column, and the shape that they had."""
    order: tuple[str, ...] = ()
    if is_pandas(value, "Series", "Index", "DataFrame", "Categorical"):
        if hasattr(getattr(value, "dtype", None), "categories"):
            order = tuple(_cell(name, level, origin).strip() for level in value.dtype.categories)
        plain = np.asarray(value)
        value = plain if plain.dtype.kind in "biuf" else np.ma.array(plain, mask=value.isna())
    array = _array(name, value, origin)
    cells = array.ravel() if array.dtype.kind == "f" else array.ravel().tolist()
    return Column(name, cells, is_typed=True, order=order), array.shape


def _array(name: str, value: Any, origin: str) -> NDArray[Any]:
    """Numbers, or else strings."""
    if np.ma.isMaskedArray(value):
        if value.dtype.kind in "biuf":
            return np.array(np.ma.filled(value.astype(np.float64), np.nan), order="C")
        data = _dates_as_text(value.data)
        value = np.where(np.ma.getmaskarray(value), np.array(None), data.astype(object))
    kinds = set(map(type, value)) if isinstance(value, list) else set()
    try:  # NumPy would pad every string to the longest
        array = np.asarray(value, object if str in kinds and kinds.isdisjoint(_ROWS) else None)
    except ValueError:
        raise _ragged(name, value, origin) from None
    if array.dtype.kind in "iu" and np.any(np.abs(array) > LARGEST_EXACT):
        return array.astype(str)  # identifiers, which floats would run together
    if array.dtype.kind in "biuf":
        return np.array(array, np.float64, order="C")
    if array.dtype.kind == "O" and set(map(type, array.flat)) <= {float, int, bool, type(None)}:
        with suppress(OverflowError):
            return np.array(array, np.float64, order="C")
    if array.dtype.kind == "U":
        return array.astype(object)
    items = _dates_as_text(array).ravel().tolist()
    if any(isinstance(item, _ROWS) for item in items):
        return _array(name, array.tolist(), origin)
    cells = [_cell(name, item, origin) for item in items]
    return np.array(cells, object).reshape(array.shape)


def _dates_as_text(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind not in "Mm":
        return array
    text = np.datetime_as_string(array, "auto") if array.dtype.kind == "M" else array.astype(str)
    return np.where(np.isnat(array), "", text)


def _cell(name: str, item: object, origin: str) -> str:
    if isinstance(item, str):
        return item
    if isinstance(item, float):
        return number_label(float(item))
    if item is None:
        return ""
    if isinstance(item, Mapping):
        raise ModelError(
            origin,
            f"{name} holds named values of its own, where numbers or arrays are needed.",
            'Give every variable at the top level, as in {"N": 3, "y": [1, 0, 2]}.',
        )
    is_date = hasattr(item, "isoformat")
    if isinstance(item, complex) or not (is_date or hasattr(item, "__float__") or is_na(item)):
        raise ModelError(origin, f"{name} holds a {type(item).__name__}, not numbers or text.")
    return "" if is_na(item) else date_label(item) if isinstance(item, date) else str(item)


def is_na(item: object) -> bool:
    return type(item).__name__ in ("NAType", "NaTType", "MaskedConstant")


def _ragged(name: str, value: Any, origin: str) -> ModelError:
    """Names the first row whose length differs from that of the first at its depth."""

    def size(row: Any) -> str:
        if not isinstance(row, _ROWS):
            return "is a single value"
        return f"has {len(row)} value{'s' * (len(row) != 1)}"

    def place(index: tuple[int, ...]) -> str:
        return f"row {index[0] + 1}" if len(index) == 1 else element_name(name, index)[:-1] + ",]"

    rows: list[tuple[tuple[int, ...], Any]] = [((), value)]
    while rows and isinstance(rows[0][1], _ROWS):
        rows = [((*index, i), item) for index, row in rows for i, item in enumerate(row)]
        for index, row in rows:
            if size(row) != size(rows[0][1]):
                return ModelError(
                    origin,
                    f"{name} is ragged: {place(index)} {size(row)}, "
                    f"but {place(rows[0][0])} {size(rows[0][1])}.",
                    "Fill short rows with missing values (null in JSON, None in Python).",
                )
    return ModelError(origin, f"{name} is not a rectangular array.")
