"""Ids are matched as text, exactly. This says which fail, and what they may have meant."""

import re
import unicodedata
from collections.abc import Callable, Set

from lacewing.analyses.areas.graph import in_natural_order
from lacewing.errors import ModelError


def _without_accents(label: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", label.casefold()))


_NEAR_MISSES: dict[str, Callable[[str], str]] = {
    "leading zeros, which a spreadsheet drops unless the column is text": lambda x: x.lstrip("0"),
    "letter case": str.casefold,
    "a decimal point": lambda label: re.sub(r"\.0*$", "", label),
    "spaces, punctuation or accents": _without_accents,
}


def mismatch(
    not_on_map: Set[str], not_in_table: Set[str], origin: str, advice: str = ""
) -> ModelError:
    """Names every id that is on one side only. `origin` is the map's file."""

    def sentence(ids: Set[str], one: str, many: str) -> list[str]:
        count = f"1 {one}" if len(ids) == 1 else f"{len(ids):,} {many}"
        return [f"{count}: {', '.join(in_natural_order(ids))}."] if ids else []

    lines = [
        "The ids of the table and the map do not all match.",
        *sentence(not_on_map, "id of the table is not here", "ids of the table are not here"),
        *sentence(not_in_table, "id here is not in the table", "ids here are not in the table"),
    ]
    hints, left = [], in_natural_order(not_on_map)
    for cause, plain in _NEAR_MISSES.items():
        candidates = {plain(label): label for label in in_natural_order(not_in_table)}
        if near := [label for label in left if plain(label) in candidates]:
            pair = f'The table\'s "{near[0]}" and the map\'s "{candidates[plain(near[0])]}"'
            more = f", like {len(near) - 1:,} more," if len(near) > 1 else ""
            hints.append(f"{pair}{more} differ only in {cause}.")
            left = [label for label in left if plain(label) not in candidates]
    return ModelError(origin, "\n".join(lines), "\n".join(hints) or advice)
