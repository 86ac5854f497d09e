"""The user's data, and how the variables of several sources combine into them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lacewing.data.cells import Numbers, Text, first_non_number
from lacewing.errors import ModelError, Span, element_name, listed, show_number

_GENERATOR_SETTINGS = (".RNG.name", ".RNG.seed", ".RNG.state")


@dataclass
class Data:
    """Each name is in `arrays` (NaN is missing) or in `text` ("" is missing), never in both."""

    arrays: dict[str, Numbers] = field(default_factory=dict)
    text: dict[str, Text] = field(default_factory=dict)
    columns: set[str] = field(default_factory=set)  # the names that came from a table
    origins: dict[str, str] = field(default_factory=dict)
    dialect: Literal["bugs", "jags"] | None = None
    labels: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    levels: dict[str, list[str]] = field(default_factory=dict)  # of factors, in their own order
    spellings: dict[str, Text] = field(default_factory=dict)  # of numbers such as the code 007

    @property
    def has_one_row(self) -> bool:
        """Whether the tables' columns could be single values."""
        return all(self.arrays[name].size == 1 for name in self.columns & self.arrays.keys())

    def hint_on_case(self, wanted: Collection[str]) -> str:
        """A sentence on the names that a program wants and the data have in another case."""
        given = [*self.arrays, *self.text]
        spare = {name.casefold(): name for name in given if name not in wanted}
        pairs = [
            f"{spare[name.casefold()]} where the program has {name}"
            for name in dict.fromkeys(wanted)
            if name not in given and name.casefold() in spare
        ]
        return f"Letter case matters: the data have {listed(pairs[:3])}." if pairs else ""

    def why_text(self, name: str) -> str:
        """A sentence that names the value which keeps `name` from being numbers."""
        values = self.text[name]
        cells: list[str] = values.ravel().tolist()
        origin = self.origins.get(name, "the data")
        if not (found := first_non_number(cells)):
            return f"In {origin}, {name} is text, not numbers."
        position, reason = found
        place = element_name(name, map(int, np.unravel_index(position, values.shape)))
        if name in self.columns:
            place = f"row {position + 1} of {name}"
        return f'In {origin}, {place} is "{cells[position]}", {reason}.'


@dataclass(frozen=True)
class Variable:
    """One definition of a name, by one source."""

    name: str
    values: NDArray[Any]  # numbers or text
    is_column: bool = False
    levels: tuple[str, ...] = ()  # of a factor; numeric values are then its codes
    given: NDArray[np.bool_] | None = None  # for `Y[,2]`: which slices of a row are supplied
    span: Span | None = None
    spellings: Text | None = None  # where the numbers are identifiers or have value labels


@dataclass
class Contents:
    """What one file or object holds."""

    origin: str
    variables: list[Variable] = field(default_factory=list)
    dialect: Literal["bugs", "jags"] | None = None
    notes: list[str] = field(default_factory=list)


def combine(sources: Iterable[Contents]) -> Data:
    data = Data()
    variables: dict[str, Variable] = {}
    dialects = set()
    for contents in sources:
        dialects.add(contents.dialect)
        data.notes += [f"{contents.origin}: {note}" for note in contents.notes]
        for variable in contents.variables:
            name = variable.name
            if name in variables:
                variables[name] = _merge(
                    variables[name], data.origins[name], variable, contents.origin
                )
            elif name not in _GENERATOR_SETTINGS:
                variables[name], data.origins[name] = variable, contents.origin
    for name, variable in variables.items():
        if variable.values.dtype.kind in "UO":
            data.text[name] = variable.values
        else:
            data.arrays[name] = np.asarray(variable.values, np.float64, order="C")
        if variable.is_column:
            data.columns.add(name)
        if variable.spellings is not None:
            data.spellings[name] = variable.spellings
        if variable.levels:
            data.levels[name] = list(variable.levels)
    dialects.discard(None)
    data.dialect = dialects.pop() if len(dialects) == 1 else None
    return data


def _merge(old: Variable, old_origin: str, new: Variable, new_origin: str) -> Variable:
    """Two definitions of a name must agree wherever both give a value."""

    def conflict(subject: str, first: str, second: str) -> ModelError:
        old_place, new_place = (
            f"{origin} (line {variable.span.line})" if variable.span else origin
            for origin, variable in [(old_origin, old), (new_origin, new)]
        )
        return ModelError(
            None,
            f"{new.name} is given twice: {subject} {first} in {old_place}, "
            f"but {second} in {new_place}.",
            "Remove or rename one of them.",
        )

    a, b = old.values, new.values
    overlap: NDArray[np.bool_] | bool = True
    if old.given is not None and new.given is not None and (len(a), a.ndim) == (len(b), b.ndim):
        shape = tuple(np.maximum(a.shape, b.shape))
        a, b = _grow(a, shape, np.nan), _grow(b, shape, np.nan)
        in_old, in_new = _grow(old.given, shape[1:], False), _grow(new.given, shape[1:], False)
        overlap = in_old & in_new
        old = replace(old, values=np.where(in_old, a, b), given=in_old | in_new)
    elif a.size == b.size == 1:
        b = b.reshape(a.shape)
    if a.shape != b.shape:
        raise conflict("it has", _describe_size(a), _describe_size(b))
    differs = (a != b) & ((a == a) | (b == b)) & overlap
    if np.any(differs):
        index = tuple(np.argwhere(differs)[0])
        raise conflict(f"{element_name(new.name, index)} is", _show(a[index]), _show(b[index]))
    return replace(old, is_column=old.is_column or new.is_column)


def _grow(values: NDArray[Any], shape: tuple[int, ...], fill: float) -> NDArray[Any]:
    grown = np.full(shape, fill, values.dtype)
    grown[tuple(map(slice, values.shape))] = values
    return grown


def _describe_size(values: NDArray[Any]) -> str:
    return "one value" if values.size == 1 else f"{' x '.join(map(str, values.shape))} values"


def _show(value: str | float) -> str:
    return f'"{value}"' if isinstance(value, str) else show_number(value)
