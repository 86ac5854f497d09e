"""The kinds of argument that an analysis takes.

Each is attached to a parameter with `Annotated`. It turns what was typed in a shell or a form, or
passed from Python, into the one value that the function sees.
"""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

from lacewing.errors import did_you_mean, listed


@dataclass(frozen=True)
class Field:
    """An argument that only Python can give, unless a subclass says how to type it."""

    help: str
    _: KW_ONLY
    advanced: bool = False  # a form folds it away
    private: bool = False  # if it is given, the fit and its data are kept apart from the results

    repeats: ClassVar[bool] = False  # whether a command line may give it more than once

    def clean(self, value: Any) -> Any:
        """Raises ValueError, with words that follow the option's name."""
        return value

    def words(self, value: Any) -> list[str]:
        """What to type for a clean value, each time that the option is given."""
        return [str(value)]


@dataclass(frozen=True)
class Text(Field):
    def clean(self, value: Any) -> str:
        return str(value).strip()


@dataclass(frozen=True)
class Folder(Field):
    """Where results go."""


@dataclass(frozen=True)
class Column(Text):
    """The name of a column of the table that the parameter `of` gives."""

    of: str = "table"


@dataclass(frozen=True)
class Flag(Field):
    """`--name`, and `--no-name` if it is on by default."""

    def clean(self, value: Any) -> bool:
        if value not in (True, False):
            raise ValueError(f"this must be True or False, not {value!r}.")
        return bool(value)


@dataclass(frozen=True)
class Choice(Field):
    """Letter case, spaces, hyphens and underscores make no difference."""

    choices: tuple[str, ...]
    aliases: Mapping[str, str] = field(default_factory=dict)

    def clean(self, value: Any) -> str:
        def bare(name: str) -> str:
            return re.sub(r"[-_\s]", "", name.casefold())

        for spelling, choice in [
            *zip(self.choices, self.choices, strict=True),
            *self.aliases.items(),
        ]:
            if bare(spelling) == bare(str(value)):
                return choice
        hint = did_you_mean(str(value), self.choices)
        raise ValueError(f'"{value}" is not one of {listed(self.choices)}. {hint}'.strip())


@dataclass(frozen=True)
class Number(Field):
    """`least` and `most` are allowed themselves; `above` and `below` are not."""

    _: KW_ONLY
    whole: bool = False
    least: float = -math.inf
    most: float = math.inf
    above: float = -math.inf
    below: float = math.inf

    def clean(self, value: Any) -> Any:
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            raise ValueError(f'"{value}" is not a number.') from None
        if not math.isfinite(number) or (self.whole and not number.is_integer()):
            raise ValueError(f'"{value}" is not a {"whole" if self.whole else "finite"} number.')
        for is_met, rule, limit in [
            (number >= self.least, "at least", self.least),
            (number <= self.most, "at most", self.most),
            (number > self.above, "above", self.above),
            (number < self.below, "below", self.below),
        ]:
            if not is_met:
                raise ValueError(f"this must be {rule} {limit:,.15g}, not {value}.")
        if not self.whole:
            return number
        return int(value) if str(value).isdecimal() else int(number)  # a seed may pass 2^53

    def words(self, value: Any) -> list[str]:
        return [str(value).removesuffix(".0")]


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        items = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True), [])
        return [item.strip() for item in items if item.strip()]
    return list(value) if isinstance(value, Iterable) else [value]


@dataclass(frozen=True)
class Numbers(Number):
    """`1,2,3`, as a tuple."""

    def clean(self, value: Any) -> tuple[float, ...]:
        return tuple(Number.clean(self, item) for item in _items(value))

    def words(self, value: Any) -> list[str]:
        return [",".join(Number.words(self, item)[0] for item in value)]


@dataclass(frozen=True)
class Names(Field):
    """`a,b,c`, as a tuple. A name with a comma in it goes in double quotes."""

    def clean(self, value: Any) -> tuple[str, ...]:
        names = tuple(str(item).strip() for item in _items(value))
        if len(set(names)) < len(names):
            raise ValueError(f"{max(names, key=names.count)} is named twice.")
        return names

    def words(self, value: Any) -> list[str]:
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(value)
        return [line.getvalue()]


@dataclass(frozen=True)
class Columns(Names):
    of: str = "table"


@dataclass(frozen=True)
class Texts(Field):
    """One text each time that the option is given, as a tuple."""

    repeats = True

    def clean(self, value: Any) -> tuple[str, ...]:
        return tuple(str(item).strip() for item in ([value] if isinstance(value, str) else value))

    def words(self, value: Any) -> list[str]:
        return list(value)


@dataclass(frozen=True)
class Assignments(Field):
    """`NAME=VALUE` each time that the option is given, as a dict. A bare value has the name ""."""

    commas: bool = False  # whether they separate assignments, as in `a=1,b=2`
    repeats = True

    def clean(self, value: Any) -> dict[str, str]:
        if isinstance(value, Mapping):
            return {str(name).strip(): str(each).strip() for name, each in value.items()}
        texts = [value] if isinstance(value, str) else list(map(str, value))
        found: dict[str, str] = {}
        for text in _items(",".join(texts)) if self.commas else texts:
            name, equals, given = text.partition("=")
            name, given = (name.strip(), given.strip()) if equals else ("", text.strip())
            if found.setdefault(name, given) != given:
                raise ValueError(f"{name or 'this'} is given twice.")
        return found

    def words(self, value: Any) -> list[str]:
        return [f"{name}={each}" if name else each for name, each in value.items()]


@dataclass(frozen=True)
class File(Field):
    """A path, which a form gets by upload. Python may give the contents instead."""

    def words(self, value: Any) -> list[str]:
        return [os.fspath(value) if isinstance(value, str | os.PathLike) else "FILE"]


@dataclass(frozen=True)
class TableFile(File):
    """What `read_table` takes. `@analysis` reads it, and adds its notes to the result's."""


@dataclass(frozen=True)
class Files(File):
    """One path or several, as a tuple."""

    repeats = True

    def clean(self, value: Any) -> tuple[Any, ...]:
        return tuple(value) if isinstance(value, list | tuple) else (value,)

    def words(self, value: Any) -> list[str]:
        return [File.words(self, each)[0] for each in value]
