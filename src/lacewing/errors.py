"""Mistakes in a user's input, the places they point to, and the one way they are printed."""

import difflib
import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

_WIDEST_EXCERPT = 120


@dataclass(frozen=True)
class Source:
    """A user's text, and what to call it in a message."""

    name: str
    text: str = field(repr=False)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *[newline.end() for newline in re.finditer("\n", self.text)]]


@dataclass(frozen=True)
class Span:
    """The characters `start:end` of a source."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.start)

    @property
    def column(self) -> int:
        return self.start - self.source.line_starts[self.line - 1] + 1

    @property
    def text(self) -> str:
        return " ".join(self.source.text[self.start : self.end].split())

    def excerpt(self) -> str:
        """The span's first line, with carets under the span."""
        text = self.source.text
        first = max(self.start - self.column + 1, self.start - _WIDEST_EXCERPT // 2)
        line = text[first : first + _WIDEST_EXCERPT].partition("\n")[0].replace("\t", " ")
        indent = min(len(line) - len(line.lstrip()), self.start - first)
        shown, before = line[indent:].rstrip(), self.start - first - indent
        width = max(1, min(self.end - self.start, len(shown) - before))
        return f"    {shown}\n    {' ' * before}{'^' * width}"


class ModelError(Exception):
    """Bad input: where it is, what is wrong, and what to try."""

    def __init__(self, where: Span | str | None, problem: str, advice: str = "") -> None:
        super().__init__(where, problem, advice)
        self.where, self.problem, self.advice = where, problem, advice

    def __str__(self) -> str:
        if isinstance(self.where, Span):
            place = f"{self.where.source.name}, line {self.where.line}"
            lines = [f"{place}: {self.problem}", self.where.excerpt()]
        else:
            lines = [f"{self.where}: {self.problem}" if self.where else self.problem]
        return "\n".join([*lines, self.advice] if self.advice else lines)


class ConvergenceWarning(UserWarning):
    """The draws may not represent the posterior."""


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """A sentence that offers the nearest candidate, or "" where none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in candidates if candidate != name}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.7)
    return f"Did you mean {by_folded[nearest[0]]}?" if nearest else ""


def show_number(value: float) -> str:
    """A datum, worded to follow "is"."""
    if math.isinf(value):
        return "infinite" if value > 0 else "minus infinity"
    return "missing" if math.isnan(value) else f"{value + 0.0:.10g}"


def show_result(value: float) -> str:
    """The same for the result of arithmetic, where NaN does not mean missing."""
    return "not a number" if math.isnan(value) else show_number(value)


def listed(items: Sequence[str], most: int | None = None) -> str:
    """`a`, `a and b`, or `a, b and c`; beyond `most` items, `a, b and 7 more`."""
    if most is not None and len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def element_name(variable: str, index: Iterable[int]) -> str:
    """`beta[1,2]`, from a 0-based index."""
    subscripts = ",".join(str(i + 1) for i in index)
    return f"{variable}[{subscripts}]" if subscripts else variable
