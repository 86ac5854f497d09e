"""Replaces each `#include` with the tokens of the file that it names."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lacewing.data import read_source
from lacewing.errors import ModelError, Source
from lacewing.stan.embedding import is_stan, program_tokens
from lacewing.stan.tokens import STAN
from lacewing.text.tokens import Token, tokenize, verify_length

_MOST_INCLUDED = 200


@dataclass(frozen=True)
class Bundle(Source):
    """A source with all that it includes, by the name in each directive. It reads no file."""

    included: Mapping[str, "Bundle"] = field(repr=False, compare=False)


def bundled(source: Source) -> Source:
    """The source with its includes as they are now, if it has any."""
    if isinstance(source, Bundle) or "#include" not in source.text or not is_stan(source):
        return source
    return _bundle(program_tokens(source), (source,), [source])


def _bundle(tokens: list[Token], includers: tuple[Source, ...], seen: list[Source]) -> Bundle:
    included = {}
    for token in (token for token in tokens if token.kind == "include"):
        inner = _counted(_read(token, includers), token, seen)
        included[_name(token)] = _bundle(tokenize(STAN, inner), (*includers, inner), seen)
    return Bundle(includers[-1].name, includers[-1].text, included)


def with_includes(
    tokens: list[Token], includers: tuple[Source, ...], seen: list[Source]
) -> list[Token]:
    """`includers` runs from the main program to the file that `tokens` came from."""
    expanded = []
    for token in tokens:
        if token.kind == "include":
            included = _counted(_read(token, includers), token, seen)
            expanded += with_includes(tokenize(STAN, included)[:-1], (*includers, included), seen)
        else:
            expanded.append(token)
    return expanded


def _counted(included: Source, directive: Token, seen: list[Source]) -> Source:
    """`seen` holds the main program, and each file as often as it has been included."""
    if len(seen) > _MOST_INCLUDED:
        raise ModelError(directive.span, f"Files are included more than {_MOST_INCLUDED} times.")
    seen.append(included)
    verify_length(sum(len(source.text) for source in seen), directive.span)
    return included


def _name(directive: Token) -> str:
    return directive.text.removeprefix("#include").strip().strip("\"'<>")


def _read(directive: Token, includers: tuple[Source, ...]) -> Source:
    name = _name(directive)
    if isinstance(bundle := includers[-1], Bundle):
        if name not in bundle.included:
            problem = f"{name} was not stored with this program, and a stored one reads no files."
            raise ModelError(directive.span, problem, "Fit the model again from its own files.")
        return bundle.included[name]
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
