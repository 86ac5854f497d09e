"""Finds programs in the strings of R code. No R is run."""

import re
from collections.abc import Callable

from lacewing.errors import ModelError, Source, Span, listed
from lacewing.text.tokens import Language, Token, tokenize

_STRING = r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'"""
COMMENT_OR_STRING = rf"""(?sx) \#[^\n]* | /\*.*?(?:\*/|\Z) | \\.
    | \b[rR]["'](?P<dashes>-*)\((?P<raw>.*?)(?:\)(?P=dashes)["']|\Z)
    | (?P<string>{_STRING})
    | (?P<unclosed>["'])
"""
_ESCAPES = {"n": "\n", "r": "\n", "t": " ", '"': '"', "'": "'", "\\": "\\", "\n": "\n"}
_FIRST_BLOCK = re.compile(r"\s*(model|data|functions|parameters)\s*\{")


def programs_in_strings(
    language: Language, source: Source, is_program: Callable[[str, list[Token]], bool]
) -> list[list[Token]]:
    """The tokens of each string that `is_program`, which is given its text and tokens."""
    text = source.text
    programs = []
    for piece in re.finditer(COMMENT_OR_STRING, text):
        if piece.lastgroup == "unclosed" and _FIRST_BLOCK.match(text, piece.end()):
            raise ModelError(
                Span(source, *piece.span()),
                "The quotation mark that opens this model is never closed.",
                f"Add {piece[0]} after the model's last brace.",
            )
        if piece.lastgroup not in ("raw", "string") or "{" not in piece[0]:
            continue
        if piece.lastgroup == "raw":
            start, inside = piece.start("raw"), piece["raw"]
        else:
            start, inside = piece.start() + 1, re.sub(r"(?s)\\(.)", _unescape, piece[0][1:-1])
        tokens = tokenize(language, source, start, inside)
        if not is_program(inside.replace("\u200b", ""), tokens):
            continue
        if _is_fragment(tokens, text[piece.end() :]):
            raise ModelError(
                Span(source, tokens[0].start, tokens[0].start + 1),
                "This model is built from pieces by R code, and no R is run.",
                "Write the finished model to a file from R, with writeLines().",
            )
        programs.append(tokens)
    return programs


def only_program(source: Source, programs: list[list[Token]]) -> list[Token]:
    if len(programs) > 1:
        lines = sorted(tokens[0].span.line for tokens in programs)
        raise ModelError(
            source.name,
            f"There are {len(lines)} models here: on {listed([f'line {n}' for n in lines])}.",
            "Copy the one to run into a file of its own.",
        )
    return programs[0]


def _unescape(escape: re.Match[str]) -> str:
    """Padded with a zero-width space, so that offsets still point into the user's text."""
    return "\u200b" + _ESCAPES[escape[1]] if escape[1] in _ESCAPES else escape[0]


def _is_fragment(tokens: list[Token], following: str) -> bool:
    """Whether the string stops in mid-model and more is joined on, as by `paste`."""
    kinds = [token.kind for token in tokens]
    joined = re.match(r"\s*,(?!\s*[\w.]+\s*=)(?s:.*?)[\"'][^\"']*\}", following)
    return kinds.count("{") > kinds.count("}") and joined is not None
