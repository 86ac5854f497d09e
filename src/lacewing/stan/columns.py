"""Values that differ between the passes of a loop whose passes are all traced at once."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from lacewing.ir.ops import Values

_LARGEST = 50_000_000  # elements of one column


class Varies(Exception):
    """The passes cannot go on together. Those that agree in `column`, if there is one, could."""

    def __init__(self, column: Column | None = None) -> None:
        self.column = column


class Column:
    """A value for each pass, along the first dimension. Using it as one value raises `Varies`."""

    __slots__ = ("values",)

    def __init__(self, values: Values) -> None:
        self.values = values

    @property
    def shape(self) -> tuple[int, ...]:
        """In one pass."""
        return self.values.shape[1:]

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise Varies(self)

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __bool__ = __float__ = __index__ = __len__ = __array__ = _refuse


@dataclass
class Sweep:
    """One attempt at `width` passes. It may write to `shared` arrays, which outlive the loop."""

    width: int
    shared: list[Values]
    overwritten: list[tuple[Values, Any, Values]] = field(default_factory=list)

    def undo(self) -> None:
        for array, index, old in reversed(self.overwritten):
            array[index] = old


def across(value: Any, width: int) -> Values:
    """The value in each pass, whether or not it differs."""
    if isinstance(value, Column):
        return value.values
    if width * np.size(value) > _LARGEST:
        raise Varies
    return np.broadcast_to(np.asarray(value, float), (width, *np.shape(value)))


def column_of(values: Values, is_int: bool = False) -> Any:
    """A single number if it is the same in every pass, so that it can decide a branch."""
    if values.ndim > 1 or ((bits := values.view(np.int64)) != bits[0]).any():
        return Column(values)
    return int(values[0]) if is_int and not np.isnan(values[0]) else float(values[0])
