"""Finds the column that says how many people a row stands for, when no option names it.

Reading a table of counts as a few people would give a wrong answer without a sign.
"""

from collections.abc import Collection

import numpy as np

from lacewing.data import Table
from lacewing.errors import ModelError, listed
from lacewing.posterior.draws import Indices

_HEADINGS = ("count", "counts", "freq", "frequency", "n")
_FEWEST_BALANCED = 4  # fewer kinds of person may well be equally common by chance


def count_column(
    table: Table, used: Collection[str], kinds: Indices, notes: list[str]
) -> str | None:
    """`kinds` has a number for each row, which is shared by rows that agree in the `used` columns.

    A usual heading is taken if no kind repeats. Any other that may be one is asked about.
    """
    repeats, found = np.unique_counts(kinds).counts, called_counts(table, used)
    is_distinct = len(repeats) == len(table)
    if len(found) == 1 and is_distinct:
        notes.append(f"The column {found[0]} was taken as the number of people in each row.")
        return found[0]
    if not found and (is_distinct or (len(repeats) >= _FEWEST_BALANCED and not np.ptp(repeats))):
        unique = [name for name in table.names if name and table.names.count(name) == 1]
        found = [name for name in unique if name not in used and _holds_counts(table, name)]
    if found:
        raise unclear_counts(table, found)
    return None


def called_counts(table: Table, used: Collection[str]) -> list[str]:
    found = [table.name(name) for name in _HEADINGS if name in table]
    return [name for name in found if name not in used and _may_count(table, name)]


def unclear_counts(table: Table, names: list[str]) -> ModelError:
    return ModelError(
        table.origin,
        f"{listed(names)} may say how many people each row stands for.",
        f"If so, add --count {names[0]}. If each row is one person, remove that column.",
    )


def _may_count(table: Table, name: str) -> bool:
    """Not if it only numbers the rows, or counts each as one."""
    if not table.is_numeric(name):
        return True
    values = table.numbers(name, missing=True)
    return not ((values == 1).all() or (values == np.arange(1, len(table) + 1)).all())


def _holds_counts(table: Table, name: str) -> bool:
    try:
        return bool(table.counts(name).max() > 1) and _may_count(table, name)
    except ModelError:
        return False
