"""Finds a name that a user typed among those in their files."""

from collections.abc import Sequence

from lacewing.data.headings import folded
from lacewing.errors import ModelError, did_you_mean, listed

_NAMES_SHOWN = 12


def position(name: str, names: Sequence[str], kind: str, where: str) -> int:
    """Letter case, and the marks between words, count only if they must."""
    if name in names:
        return names.index(name)
    near = [k for k, each in enumerate(names) if folded(each) == folded(name)]
    if len(near) == 1:
        return near[0]
    advice = f"{did_you_mean(name, names)} The choices are {listed(names, _NAMES_SHOWN)}."
    raise ModelError(where, f"there is no {kind} called {name}.", advice.strip())
