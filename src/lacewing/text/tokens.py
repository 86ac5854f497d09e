"""The words, numbers and symbols of a program, each with its place in the user's text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lacewing.errors import ModelError, Source, Span

LONGEST_TEXT = 5_000_000

_INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\u2060\ufeff]")


@dataclass(frozen=True)
class Language:
    name: str
    token: re.Pattern[str]  # matches everywhere, with a group for each kind, "symbol" and "skip"
    outside_brackets: tuple[str, ...]  # symbols across which no ( or [ stays open
    advice: Mapping[str, str]  # for a symbol or character that is out of place


class Token(NamedTuple):
    kind: str  # such as "name", "number", "string", "stray" or "end", or the symbol itself
    text: str
    start: int
    end: int
    source: Source

    @property
    def span(self) -> Span:
        return Span(self.source, self.start, self.end)


def tokenize(
    language: Language, source: Source, start: int = 0, region: str | None = None
) -> list[Token]:
    """The tokens of `region`, which stands at `start` in the source, then an "end" token.

    Any text within the limit has tokens: see the kind "stray".
    """
    verify_length(len(source.text), source.name)
    region = source.text[start:] if region is None else region
    # Zero-width characters may sit inside a name, so they go first and offsets are corrected.
    gaps = [match.start() - count for count, match in enumerate(_INVISIBLE.finditer(region))]
    tokens = []
    for match in language.token.finditer(_INVISIBLE.sub("", region)):
        if (kind := match.lastgroup or "skip") != "skip":
            text, (first, last) = match[0], match.span()
            if gaps:
                first, last = first + bisect_right(gaps, first), last + bisect_left(gaps, last)
            kind = text if kind == "symbol" else kind
            tokens.append(Token(kind, text, start + first, start + last, source))
            if kind == "/*":  # never closed, so the rest is all comment
                break
    stop = tokens[-1].end if tokens else start
    return [*tokens, Token("end", "", stop, stop, source)]


def verify_length(characters: int, where: Span | str) -> None:
    if characters > LONGEST_TEXT:
        problem = f"The program has more than {LONGEST_TEXT:,} characters."
        raise ModelError(where, problem, "Use loops, and put numbers in a data file.")


def words(tokens: Iterable[Token]) -> str:
    """The tokens joined by spaces, for a pattern to match whatever the layout and comments."""
    return " ".join([token.text for token in tokens])


def on_one_line(first: Token, second: Token) -> bool:
    return first.source is second.source and "\n" not in first.source.text[first.end : second.start]
