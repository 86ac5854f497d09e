"""A program's text without the values that were typed into it, since those may be data."""

from __future__ import annotations

import bisect
import math

from lacewing.bugs import embedding as bugs_text
from lacewing.errors import Source, Span
from lacewing.stan import embedding as stan_text
from lacewing.text.tokens import Token

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


class TypedValues:
    """Only subscripts, sizes, and plain constants such as 2 or 0.001 are taken for structure."""

    def __init__(self, language: str) -> None:
        self._read = stan_text.program_tokens if language == "stan" else bugs_text.program_tokens
        self._starts: dict[str, list[int]] = {}

    def _tokens(self, source: Source) -> list[Token]:
        return self._read(source)[:-1]

    def are_in(self, span: Span) -> bool:
        if (text := span.source.text) not in self._starts:
            tokens = self._tokens(span.source)
            self._starts[text] = [tokens[number].start for number in sorted(_hidden(tokens))]
        starts = self._starts[text]
        return bisect.bisect_left(starts, span.start) < bisect.bisect_left(starts, span.end)

    def redacted(self, source: Source) -> str:
        """With `...` in their places, and without comments or R code."""
        tokens, pieces = self._tokens(source), []
        hidden = _hidden(tokens)
        for number, token in enumerate(tokens):
            gap = source.text[tokens[number - 1].end : token.start] if number else ""
            if gap.strip():
                indent = gap.rpartition("\n")[2]
                gap = "\n" + " " * (len(indent) - len(indent.lstrip())) if "\n" in gap else " "
            is_hidden = number in hidden or token.kind == "string"
            pieces += [gap, "..." if is_hidden else token.text]
        return "".join(pieces) + "\n"


def _hidden(tokens: list[Token]) -> set[int]:
    """The numbers that are not plain, and even plain ones where data would stand."""
    hidden: set[int] = set()
    places = [""]  # what each open bracket holds
    for number, token in enumerate(tokens):
        before = [each for each in tokens[max(number - 3, 0) : number] if each.kind != "-"]
        last = before[-1] if before else token
        if token.kind in _OPENING:
            places.append("values" if places[-1] == "values" else _contents(token, last))
        elif token.kind in _CLOSING and len(places) > 1:
            places.pop()
        elif token.kind == "number":
            after = tokens[number + 1].kind if number + 1 < len(tokens) else ""
            is_assigned = [t.kind for t in before[-2:]] in (["]", "<-"], ["]", "="], ["]", "<"])
            is_bound = tokens[max(number - 2, 0)].text in ("lower", "upper")
            if places[-1] == "values" or is_assigned or after in ("~", "|"):
                is_shown = (is_bound and _is_plain(token)) or (
                    token.text == "1" and after in (":", "-", "/")
                )
            else:
                is_range = tokens[max(number - 2, 0)].text == "1" and last.kind == ":"
                is_shown = places[-1] == "subscripts" or is_range or _is_plain(token)
            if not is_shown:
                hidden.add(number)
    return hidden


def _contents(bracket: Token, last: Token) -> str:
    if bracket.kind == "[":
        is_truncation = last.text == "T"
        return "" if is_truncation else "subscripts" if last.kind in ("name", *"])>") else "values"
    if bracket.kind == "(":
        return "values" if last.text == "c" else ""
    return "values" if last.text == "data" or last.kind in ("=", "(", ",") else ""


def _is_plain(token: Token) -> bool:
    try:
        value = float(token.text)
    except ValueError:
        return False
    return value in (0, 0.5, 2) or math.log10(value) % 1 == 0
