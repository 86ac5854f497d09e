"""Turns a table's headings into names that a model can use."""

import re
import unicodedata

from lacewing.errors import ModelError, Span


def folded(heading: str) -> str:
    """R and other programs write the space in `birth weight` as a point or an underscore."""
    return re.sub(r"[\s._]+", " ", unicodedata.normalize("NFKC", heading).strip().casefold())


def model_names(headings: list[str], where: Span | str, notes: list[str]) -> list[str]:
    """As R's `read.csv` does, so that a model written for R finds `birth weight` as it expects."""
    names: dict[str, int] = {}
    for column, heading in enumerate(headings, 1):
        name = re.sub(r"[^\w.]", ".", heading.strip())
        if not re.match(r"[^\W\d_]|\.RNG\.", name):
            name = f"X{name}"
        if name in names:
            raise ModelError(
                where,
                f"Columns {names[name]} and {column} are both called {name}.",
                "Rename or remove one of them.",
            )
        if name != heading.strip():
            notes.append(f'the column "{heading.strip()}" is called {name} in the model.')
        names[name] = column
    return list(names)
