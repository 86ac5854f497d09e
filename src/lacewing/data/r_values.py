"""The few R functions that build constant values, and the order in which they fill arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lacewing.data.cells import number_label
from lacewing.data.columns import Column
from lacewing.data.levels import number_texts
from lacewing.data.limits import MOST_CELLS, verify_dimensions
from lacewing.errors import ModelError, Span

_LETTERS_IN_A_CELL = 8


@dataclass
class Tally:
    """The values that a file has made, beyond those that it spells out."""

    made: float = 0

    def add(self, span: Span, count: float) -> None:
        self.made += count
        if self.made > MOST_CELLS:
            problem = f"With this, the file would make more than {MOST_CELLS:,} values."
            raise ModelError(span, problem)


@dataclass(eq=False, slots=True)
class Value:
    array: NDArray[Any]  # as R would see it: filled first index fastest
    members: list["Value"] | None = None  # of a list or a data frame
    is_frame: bool = False
    is_null: bool = False
    is_integer: bool = False  # written as 2L or 2:3, which BUGS cannot read
    levels: tuple[str, ...] = ()
    written_by: Literal["r", "bugs", "either", "both"] = "r"  # by the spelling of structure()
    name: str = ""  # as an argument
    start: int = 0

    @property
    def flat(self) -> NDArray[Any]:
        return self.array.ravel(order="F")

    @property
    def is_text(self) -> bool:
        """Text is held as objects, since NumPy would pad every string to the longest."""
        return self.array.dtype.kind == "O"

    @property
    def weight(self) -> int:
        """What a copy counts for in a `Tally`."""
        letters = sum(map(len, self.array.flat)) if self.is_text else 0
        members = sum(member.weight + 1 for member in self.members or ())
        return self.array.size + letters // _LETTERS_IN_A_CELL + members


@dataclass(frozen=True)
class Call:
    function: str
    span: Span
    arguments: list[Value]
    tally: Tally

    def error(self, problem: str, advice: str = "") -> ModelError:
        return ModelError(self.span, problem, advice)

    def bind(self, *parameters: str, required: int = 1) -> dict[str, Value]:
        """Arguments by parameter, matched as in R: by name, then by position."""
        bound = {value.name: value for value in self.arguments if value.name}
        unnamed = [value for value in self.arguments if not value.name]
        free = [parameter for parameter in parameters if parameter not in bound]
        if len(unnamed) > len(free) or not set(bound) <= set(parameters):
            raise self.error(f"In a data file, {self.function}() takes {', '.join(parameters)}.")
        bound.update(zip(free, unnamed, strict=False))
        for parameter in parameters[:required]:
            if parameter not in bound or bound[parameter].members is not None:
                raise self.error(f"{self.function}() needs a vector as its {parameter}.")
        return bound

    def number(self, value: Value) -> float:
        if value.array.size != 1 or value.array.dtype.kind != "f" or not np.isfinite(value.array):
            raise self.error(f"{self.function} needs a single number here.")
        return float(value.flat[0])

    def sizes(self, value: Value) -> list[int]:
        sizes = value.flat
        if value.is_text or not (sizes.size and ((sizes >= 0) & (sizes == np.trunc(sizes))).all()):
            raise self.error(f"The sizes in {self.function}() must be whole numbers.")
        Tally().add(self.span, sizes.max())
        return list(sizes.astype(int).tolist())

    def shape(self, value: Value) -> list[int]:
        verify_dimensions(self.span, value.array.size)
        shape = self.sizes(value)
        if 0 in shape:  # NumPy refuses an empty array whose other sizes are huge
            Tally().add(self.span, math.prod(filter(None, shape)))
        return shape

    def making(self, length: float, like: Value | None = None) -> int:
        each = max(like.weight / like.array.size, 1) if like and like.array.size else 1
        self.tally.add(self.span, length * each)
        return int(length)


def settle_order(
    name: str, value: Value, setting: Literal["dump", "r list", "bare list"], span: Span
) -> NDArray[Any]:
    """The value's array. R fills one first index fastest, and BUGS last index fastest."""
    by_column = value.array
    if value.written_by == "r" or setting == "dump":
        return by_column
    by_row = by_column.ravel(order="F").reshape(by_column.shape)
    is_bugs = value.written_by == "bugs" and setting == "bare list"
    if is_bugs or np.array_equal(by_row, by_column, equal_nan=by_row.dtype.kind == "f"):
        return by_row
    if value.written_by == "either" and setting == "r list":
        return by_column
    cause = "its structure() is spelt partly as each of them writes it"
    if setting == "r list":
        cause = "it is spelt as in BUGS (.Data =) but assigned to a name as in R"
    raise ModelError(
        span,
        f"The order of the values of {name} is ambiguous. BUGS fills an array row by row and R "
        f"column by column, and {cause}.",
        f"For rows, write list({name} = structure(.Data = c(...), .Dim = c(...))) with nothing "
        "before list and no L in the sizes. For columns, write structure(c(...), dim = c(...)).",
    )


def _strings(array: NDArray[Any]) -> list[str]:
    if array.dtype.kind == "O":
        return list(array.tolist())
    return ["" if math.isnan(number) else number_label(number) for number in array.tolist()]


def _concatenate(call: Call) -> Value:
    if any(value.members is not None for value in call.arguments):
        raise call.error("c() cannot hold a list in a data file.")
    parts = [value.flat for value in call.arguments]
    if any(value.is_text for value in call.arguments):
        return Value(np.array([cell for part in parts for cell in _strings(part)], object))
    is_integer = any(value.is_integer for value in call.arguments)
    return Value(np.concatenate([np.empty(0), *parts]), is_integer=is_integer)


def _list(call: Call) -> Value:
    return Value(np.empty(0), members=call.arguments)


def _data_frame(call: Call) -> Value:
    options = ("stringsAsFactors", "check.names", "row.names")
    columns = [value for value in call.arguments if value.name not in options]
    rows = max((column.array.size for column in columns), default=0)
    columns = [replace(column, array=_recycle(call, column, [rows])) for column in columns]
    return Value(np.empty(0), members=columns, is_frame=True)


def _structure(call: Call) -> Value:
    attributes = {value.name: value for value in reversed(call.arguments)}
    value = attributes.get(".Data") or attributes.get("")
    if value is None:
        raise call.error("structure() has no values.", "Give them as .Data = c(...).")
    value = replace(value)
    classes = _strings(attributes["class"].flat) if "class" in attributes else []
    if value.members is not None:
        if names := attributes.get("names") or attributes.get(".Names"):
            pairs = zip(value.members, _strings(names.flat), strict=False)
            value.members = [replace(member, name=name) for member, name in pairs]
        value.is_frame = "data.frame" in classes
    elif sizes := attributes.get(".Dim") or attributes.get("dim"):
        shape = call.shape(sizes)
        if math.prod(shape) != value.array.size:
            raise call.error(
                f"This array has {value.array.size} values, but its dimensions "
                f"{' x '.join(map(str, shape))} need {math.prod(shape)}."
            )
        value.array = value.flat.reshape(shape, order="F")
        like_r = sizes.is_integer or not set(attributes) <= {"", ".Data", ".Dim"}
        if ".Data" in attributes:
            value.written_by = "both" if like_r else "bugs"
        else:
            value.written_by = "r" if like_r else "either"
    elif ".Data" in attributes and len(call.arguments) > 1 and not classes:
        raise call.error("This structure() has no .Dim.", "Give its sizes as .Dim = c(...).")
    if levels := attributes.get("levels") or attributes.get(".Label"):
        value.levels = tuple(_strings(levels.flat))
        codes = value.flat[value.flat == value.flat]
        if not np.isin(codes, np.arange(len(value.levels)) + 1).all():
            raise call.error(f"This factor's codes must lie between 1 and {len(value.levels)}.")
    return value


def _factor(call: Call) -> Value:
    bound = call.bind("x", "levels", "labels", "ordered")
    values = bound["x"].flat
    if "levels" in bound:
        levels = _strings(bound["levels"].flat)
    elif bound["x"].is_text:
        levels = number_texts(Column("", values.tolist()).labels, [])[1]
    else:
        levels = _strings(np.unique(values[~np.isnan(values)]))
    code_of = {level: code for code, level in enumerate(levels, 1)}
    labels = _strings(bound["labels"].flat) if "labels" in bound else levels
    if len(labels) != len(levels):
        raise call.error(f"This factor has {len(levels)} levels but {len(labels)} labels.")
    codes = np.array([code_of.get(cell, np.nan) for cell in _strings(values)], np.float64)
    return Value(codes, levels=tuple(labels))


def _recycle(call: Call, value: Value, shape: list[int]) -> NDArray[Any]:
    size, count = math.prod(shape), value.array.size
    call.making(max(size - count, 0), like=value)
    if size != count and (count == 0 or size % count):
        raise call.error(
            f"{count} values do not fit {' x '.join(map(str, shape))} places in {call.function}()."
        )
    return np.tile(value.flat, size // max(count, 1)).reshape(shape, order="F")


def _matrix(call: Call) -> Value:
    bound = call.bind("data", "nrow", "ncol", "byrow", "dimnames")
    count = bound["data"].array.size
    rows, columns = (call.sizes(bound[n])[0] if n in bound else None for n in ("nrow", "ncol"))
    if rows is None:
        rows = math.ceil(count / (columns or 1))
    if columns is None:
        columns = math.ceil(count / (rows or 1))
    if "byrow" in bound and call.number(bound["byrow"]):
        return Value(_recycle(call, bound["data"], [columns, rows]).T)
    return Value(_recycle(call, bound["data"], [rows, columns]))


def _array(call: Call) -> Value:
    bound = call.bind("data", "dim", "dimnames", required=2)
    return Value(_recycle(call, bound["data"], call.shape(bound["dim"])))


def _bind(call: Call) -> Value:
    parts = [value.array for value in call.arguments]
    if any(value.is_text for value in call.arguments):
        parts = [np.array(_strings(part.ravel()), object).reshape(part.shape) for part in parts]
    try:
        return Value(np.vstack(parts) if call.function == "rbind" else np.column_stack(parts))
    except ValueError:
        raise call.error(f"The parts of {call.function}() must have equal lengths.") from None


def _repeat(call: Call) -> Value:
    bound = call.bind("x", "times", "length.out", "each")
    each = call.sizes(bound["each"])[0] if "each" in bound else 1
    times = call.sizes(bound["times"]) if "times" in bound else [1]
    call.making(bound["x"].array.size * each * max(sum(times) / len(times), 1), like=bound["x"])
    values = np.repeat(bound["x"].flat, each)
    if "length.out" in bound:
        length = call.making(call.sizes(bound["length.out"])[0], like=bound["x"])
        return Value(np.resize(values if values.size else np.nan, length))
    if len(times) not in (1, len(values)):
        raise call.error(f"rep() has {len(values)} values but {len(times)} counts.")
    return Value(np.tile(values, times[0]) if len(times) == 1 else np.repeat(values, times))


def sequence(call: Call) -> Value:
    bound = call.bind("from", "to", "by", required=2)
    first, last = call.number(bound["from"]), call.number(bound["to"])
    step = call.number(bound["by"]) if "by" in bound else math.copysign(1, last - first)
    if step == 0 or (last - first) / step < 0:
        raise call.error("This sequence never reaches its end.")
    length = call.making((last - first) / step + 1 + 1e-10)  # R's allowance for rounding
    return Value(first + step * np.arange(length), is_integer=True)


def _as_numbers(call: Call) -> Value:
    values = call.bind("x")["x"].array
    if values.dtype.kind != "f":
        raise call.error(f"In a data file, {call.function}() takes numbers, not text.")
    values = values.ravel(order="F") if values.ndim else values
    return Value(np.asarray(np.trunc(values)) if call.function == "as.integer" else values)


def _zeros(call: Call) -> Value:
    return Value(np.zeros(call.making(call.sizes(call.bind("length")["length"])[0])))


def _length(call: Call) -> Value:
    return Value(np.array(float(call.bind("x")["x"].array.size)))


FUNCTIONS: dict[str, Callable[[Call], Value]] = {
    "c": _concatenate,
    "list": _list,
    "data.frame": _data_frame,
    "structure": _structure,
    "matrix": _matrix,
    "array": _array,
    "rep": _repeat,
    "seq": sequence,
    "length": _length,
    **dict.fromkeys(["factor", "as.factor"], _factor),
    **dict.fromkeys(["rbind", "cbind"], _bind),
    **dict.fromkeys(["as.integer", "as.numeric", "as.double"], _as_numbers),
    **dict.fromkeys(["integer", "numeric", "double", "logical", "character"], _zeros),
}
