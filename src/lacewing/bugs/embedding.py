"""Finds the program in a user's text, which may be R code that holds it. No R is run."""

import re

from lacewing.bugs.tokens import BUGS, NAME
from lacewing.errors import Source
from lacewing.text.r_strings import COMMENT_OR_STRING, only_program, programs_in_strings
from lacewing.text.tokens import Token, tokenize, words

_R_PIECE = rf"""{COMMENT_OR_STRING}
    | (?P<function>\bfunction\s*\([^()]*\)\s*(?:\#[^\n]*\s*)*+\{{)
    | (?P<open>\{{) | (?P<close>\}})
    | (?P<draw>~\s*(?:d|car\.|mv\.|spatial\.)[\w.]*\s*\()
"""

# These match the first few tokens, joined by spaces.
_OPENING = rf"(?:model|data) \{{|model (?:{NAME} )?[;{{]|(?:var|const) {NAME}"


def program_tokens(source: Source) -> list[Token]:
    """The tokens of the one program in `source`."""
    tokens = tokenize(BUGS, source)
    if not _opens_program(tokens):
        programs = programs_in_strings(BUGS, source, _is_program) + _programs_in_functions(source)
        tokens = only_program(source, programs or [tokens])
    return tokens


def _opens_program(tokens: list[Token]) -> bool:
    return bool(re.match(_OPENING, words(tokens[:3])))


def _is_program(text: str, tokens: list[Token]) -> bool:
    return _opens_program(tokens) or bool(re.search(r"(?m)(^|\})[^\S\n]*model\s*\{", text))


def _programs_in_functions(source: Source) -> list[list[Token]]:
    """The bodies of R functions that hold a `~` statement."""
    text = source.text
    programs = []
    braces: list[int | None] = []  # where each open brace is, if it starts a function's body
    models: set[int] = set()
    for piece in re.finditer(_R_PIECE, text):
        match piece.lastgroup:
            case "function":
                braces.append(piece.end() - 1)
            case "open":
                braces.append(None)
            case "draw":
                models.update([start for start in braces if start is not None][-1:])
            case "close" if braces:
                if (start := braces.pop()) is not None and start in models:
                    programs.append(_in_function(source, start, piece.end()))
    unclosed = [start for start in braces if start is not None and start in models]
    return programs + [_in_function(source, start, len(text)) for start in unclosed]


def _in_function(source: Source, start: int, end: int) -> list[Token]:
    tokens = tokenize(BUGS, source, start, source.text[start:end])
    if _opens_program(tokens[1:]):
        end -= tokens[-2].kind == "}"
        tokens = tokenize(BUGS, source, start + 1, source.text[start + 1 : end])
    return tokens
