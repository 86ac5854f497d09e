"""Chooses one sheet or object from a file that holds several, as in `book.xlsx#Sheet2`."""

import os
from collections.abc import Sequence

from lacewing.data.headings import folded
from lacewing.errors import ModelError, listed

_NAMES_SHOWN = 12


def split_part(path: str) -> tuple[str, str | None]:
    """The file and the part of it that is named. A file may have # in its own name."""
    is_file = os.path.isfile  # unlike Path.is_file, it never raises
    cuts = [cut for cut, letter in enumerate(path) if letter == "#" and is_file(path[:cut])]
    return (path, None) if not cuts or is_file(path) else (path[: cuts[-1]], path[cuts[-1] + 1 :])


def choose_part(name: str, wanted: str | None, parts: Sequence[str], kind: str) -> int:
    """The position of the part with that name or number, or of the only one."""
    if wanted is None and len(parts) == 1:
        return 0
    if not parts:
        raise ModelError(name, f"The file has no {kind} with data in it.")
    choices = listed(parts, _NAMES_SHOWN + 1)
    advice = f"Name one after the file, as in '{name}#{parts[0]}'."
    if wanted is None:
        raise ModelError(name, f"There are {len(parts)} {kind}s to choose from: {choices}.", advice)
    if wanted in parts:
        return parts.index(wanted)
    matches = [k for k, part in enumerate(parts) if folded(wanted) in (folded(part), str(k + 1))]
    if len(matches) != 1:
        raise ModelError(name, f"There is no {kind} {wanted}. The file has {choices}.", advice)
    return matches[0]


def refuse_part(name: str, wanted: str | None) -> None:
    if wanted is not None:
        raise ModelError(name, f"The file has no sheets or objects for #{wanted} to choose from.")
