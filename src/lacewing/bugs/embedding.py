"""Finds the program in a user's text, which may be R code that holds it. No R is run."""

import re
from typing import NamedTuple

from lacewing.bugs.tokens import NAME, Token, tokenize
from lacewing.errors import ModelError, Source, Span

_R_STRING = r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'"""
_R_PIECE = rf"""(?sx) \#[^\n]* | /\*.*?\*/
    | \b[rR]["'](?P<dashes>-*)\((?P<raw>.*?)\)(?P=dashes)["']
    | (?P<string>{_R_STRING})
    | (?P<unclosed>["'])
    | (?P<function>\bfunction\s*\([^()]*\)\s*(?:\#[^\n]*\s*)*\{{)
    | (?P<open>\{{) | (?P<close>\}})
    | (?P<draw>~\s*(?:d|car\.|mv\.|spatial\.)[\w.]*\s*\()
"""
_R_ESCAPES = {"n": "\n ", "r": "\n ", "t": "  ", '"': ' "', "'": " '", "\n": " \n"}

# These match the first few tokens, joined by spaces.
_OPENING = rf"(?:model|data) \{{|model (?:{NAME} )?[;{{]|(?:var|const) {NAME}"
_STAN = (
    r"(?:^|\} )(?:parameters|functions|transformed (?:data|parameters)|generated quantities) \{"
    r"|\btarget \+ =|^data \{ (?:int|real|vector|matrix|array) (?:< [lu]|\[[^]]*\] )?[A-Za-z]"
)


class _Region(NamedTuple):
    start: int
    tokens: list[Token]


def program_tokens(source: Source) -> list[Token]:
    """The tokens of the one program in `source`."""
    tokens = tokenize(source.text, 0, len(source.text))
    if not _opens_program(tokens) and (regions := _embedded_programs(source)):
        if len(regions) > 1:
            places = [f"line {Span(source, r.start, r.start).line}" for r in regions]
            raise ModelError(
                source.name,
                f"There are {len(places)} models here: on {', '.join(places[:-1])} and "
                f"{places[-1]}.",
                "Copy the one to run into a file of its own.",
            )
        tokens = regions[0].tokens
    if _is_stan(source, tokens):
        raise ModelError(
            source.name,
            "This is a Stan program, and Stan programs are not supported yet.",
            "Lacewing runs BUGS and JAGS programs.",
        )
    return tokens


def _opens_program(tokens: list[Token]) -> bool:
    return bool(re.match(_OPENING, " ".join(token.text for token in tokens[:3])))


def _is_stan(source: Source, tokens: list[Token]) -> bool:
    code = re.sub(
        r"(?s)/\*.*?\*/|(?:#|//)[^\n]*", " ", source.text[tokens[0].start : tokens[-1].end]
    )
    return bool(re.search(_STAN, " ".join(re.findall(r"[\w.]+|\S", code))))


def _embedded_programs(source: Source) -> list[_Region]:
    """R strings that hold a model block, and R functions that hold a `~` statement."""
    text = source.text
    regions = []
    braces: list[int | None] = []  # where each open brace is, if it starts a function's body
    models: set[int] = set()
    for piece in re.finditer(_R_PIECE, text):
        match piece.lastgroup:
            case "raw":
                regions += _in_string(text, *piece.span("raw"))
            case "string":
                found = _in_string(text, piece.start() + 1, piece.end() - 1)
                if found and _is_fragment(found[0], text[piece.end() :]):
                    raise ModelError(
                        Span(source, found[0].start, found[0].start + 1),
                        "This model is built from pieces by R code, and no R is run.",
                        "Write the finished model to a file from R, with writeLines().",
                    )
                regions += found
            case "unclosed" if re.match(r"\s*(model|data)\s*\{", text[piece.end() :]):
                raise ModelError(
                    Span(source, *piece.span()),
                    "The quotation mark that opens this model is never closed.",
                    f"Add {piece[0]} after the model's last brace.",
                )
            case "function":
                braces.append(piece.end() - 1)
            case "open":
                braces.append(None)
            case "draw":
                models.update([start for start in braces if start is not None][-1:])
            case "close" if braces:
                if (start := braces.pop()) is not None and start in models:
                    regions.append(_in_function(text, start, piece.end()))
    unclosed = [start for start in braces if start is not None and start in models]
    return regions + [_in_function(text, start, len(text)) for start in unclosed]


def _in_string(text: str, start: int, end: int) -> list[_Region]:
    if "{" not in text[start:end]:
        return []
    # Each escape becomes two characters, so that offsets still point into the user's text.
    inside = re.sub(r"(?s)\\(.)", lambda m: _R_ESCAPES.get(m[1], m[0]), text[start:end])
    tokens = tokenize(text[:start] + inside, start, end)
    if _opens_program(tokens) or re.search(r"(?m)(^|\})\s*model\s*\{", inside):
        return [_Region(tokens[0].start, tokens)]
    return []


def _is_fragment(region: _Region, following: str) -> bool:
    """Whether the string stops in mid-model and more is joined on, as by `paste`."""
    kinds = [token.kind for token in region.tokens]
    joined = re.match(r"\s*,(?!\s*[\w.]+\s*=)(?s:.*?)[\"'][^\"']*\}", following)
    return kinds.count("{") > kinds.count("}") and joined is not None


def _in_function(text: str, start: int, end: int) -> _Region:
    tokens = tokenize(text, start, end)
    if _opens_program(tokens[1:]):
        tokens = tokenize(text, start + 1, end - (tokens[-2].kind == "}"))
    return _Region(start, tokens)
