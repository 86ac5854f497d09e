"""The words, numbers and symbols of a program, each with its place in the user's text."""

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

NAME = r"[A-Za-z][A-Za-z0-9._]*"

_INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_TOKEN = re.compile(
    rf"""
      (?P<skip>    [\s\x1a]+ | \#[^\n\r]* | /\*.*?\*/ | %_% )  # %_% only lets R parse T(,)
    | (?P<name>    {NAME} )
    | (?P<number>  (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? L? )
    | (?P<string>  "[^"\n]*" )
    | (?P<symbol>  /\* | // | <- | [<>=!]= | && | \|\| | \*\* | %[*/]?%
                 | [-+*/^:<>=!~,;()\[\]{{}}] )
    | (?P<stray>   . )
    """,
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str  # "name", "number", "string", "stray", "end", or the symbol itself
    text: str
    start: int
    end: int


def tokenize(text: str, start: int, end: int) -> list[Token]:
    """The tokens of `text[start:end]`, then an "end" token. Never fails: see the kind "stray"."""
    region = text[start:end]
    # Zero-width characters may sit inside a name, so they go first and offsets are corrected.
    gaps = [match.start() - count for count, match in enumerate(_INVISIBLE.finditer(region))]
    tokens = []
    for match in _TOKEN.finditer(_INVISIBLE.sub("", region)):
        kind, (first, last) = str(match.lastgroup), match.span()
        if kind != "skip":
            first, last = first + bisect_right(gaps, first), last + bisect_left(gaps, last)
            kind = match[0].replace("**", "^") if kind == "symbol" else kind
            tokens.append(Token(kind, match[0], start + first, start + last))
    stop = tokens[-1].end if tokens else start
    return [*tokens, Token("end", "", stop, stop)]
