"""Replaces each `#include` with the tokens of the file that it names."""

import os
from pathlib import Path

from lacewing.data import read_source
from lacewing.errors import ModelError, Source
from lacewing.stan.tokens import STAN
from lacewing.text.tokens import Token, tokenize


def with_includes(tokens: list[Token], includers: tuple[Source, ...]) -> list[Token]:
    """`includers` runs from the main program to the file that `tokens` came from."""
    expanded = []
    for token in tokens:
        if token.kind == "include":
            included = _read(token, includers)
            expanded += with_includes(tokenize(STAN, included)[:-1], (*includers, included))
        else:
            expanded.append(token)
    return expanded


def _read(directive: Token, includers: tuple[Source, ...]) -> Source:
    name = directive.text.removeprefix("#include").strip().strip("\"'<>")
    # Stan appends the name to a folder even if it starts with a slash, and rstanarm relies on that.
    folders = [Path(source.name).parent for source in reversed(includers)]
    places = [folder / name.lstrip("/") for folder in folders] + [folders[0] / name]
    path = next(filter(os.path.isfile, places), None)
    if path is None:
        raise ModelError(
            directive.span,
            f"There is no file {folders[0] / name} to include.",
            "The path starts from the folder of the file that includes it.",
        )
    for place, source in enumerate(includers):
        if os.path.realpath(source.name) == os.path.realpath(path):
            cycle = [Path(includer.name).name for includer in (*includers[place:], source)]
            raise ModelError(
                directive.span,
                f"{cycle[0]} includes {', which includes '.join(cycle[1:])}.",
                "A file cannot include itself. Remove one #include.",
            )
    return read_source(path)
