"""The training and test parts, divided so that nothing in one gives away the other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lacewing.analyses.classify.columns import Label, Mask, Predictor, is_named_id, spelling
from lacewing.analyses.formulas.design import is_absent
from lacewing.data import Table
from lacewing.errors import ModelError, listed
from lacewing.posterior.draws import Floats

Rows = NDArray[np.intp]

FOLDS = 5
_MOST_ROWS = 200_000
_FEWEST_GROUPS = 20  # an identifier with fewer values is a site or the like, not a person


@dataclass(frozen=True)
class Part:
    """`rows` are positions in the user's table. Rows of one group are never parted."""

    x: Floats
    y: Mask
    rows: Rows
    groups: Rows

    def __len__(self) -> int:
        return len(self.y)

    def take(self, chosen: Rows) -> "Part":
        return Part(self.x[chosen], self.y[chosen], self.rows[chosen], self.groups[chosen])

    def at_most(self, size: int, seed: int) -> "Part":
        """A sample with the same shares of the classes, except that a rare one keeps 25 rows."""
        if len(self) <= size:
            return self
        random = np.random.default_rng(seed)
        classes = [random.permutation(np.flatnonzero(self.y == each)) for each in (False, True)]
        kept = [rows[: max(25, round(len(rows) * size / len(self)))] for rows in classes]
        return self.take(np.sort(np.concatenate(kept)))


def labelled(table: Table, label: str, notes: list[str]) -> Table:
    if len(table) > _MOST_ROWS:
        problem = f"There are {len(table):,} rows, and the limit is {_MOST_ROWS:,}."
        raise ModelError(table.origin, problem, "Use a random sample of them.")
    absent = is_absent(table, label)
    if absent.all():
        raise ModelError(table.origin, f"No row has a value of {table.name(label)}.")
    if absent.any():
        notes.append(
            f"{table.origin}: left out rows with no {table.name(label)} ({absent.sum():,})."
        )
    return table.take(~absent)


def part_of(table: Table, label: Label, predictors: Sequence[Predictor], groups: Rows) -> Part:
    x = np.hstack([each.of(table) for each in predictors])
    return Part(x, label.of(table), np.asarray(table.kept), groups)


def gaps_note(parts: Sequence[Part], predictors: Sequence[Predictor]) -> list[str]:
    firsts = np.cumsum([0, *(len(each.headings) for each in predictors[:-1])])
    counts = sum(np.isnan(part.x[:, firsts]).sum(axis=0) for part in parts)
    gaps = [
        f"{each.name} ({n:,})" for each, n in zip(predictors, np.asarray(counts), strict=True) if n
    ]
    note = "Missing values, and categories that no training row has, took the training average"
    return [f"{note}: {listed(gaps)}."] if gaps else []


def group_column(table: Table, label: Label, asked: Sequence[str]) -> str | None:
    """An identifier that some rows share, as when a patient is seen twice."""
    for name in table.names:
        if is_named_id(name) and name not in (label.name, *map(table.name, asked)):
            cells = spelling(table, name)
            if _FEWEST_GROUPS <= len(set(cells) - {""}) < np.sum(cells != ""):
                return name
    return None


def find_groups(tables: Sequence[Table], names: Sequence[str], group: str | None) -> Rows:
    """For the tables end to end, a number shared by rows with one `group`, and by copies."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = sum(map(len, tables))
    keys = [_copies(tables, names)]
    if group is not None:
        cells = [spelling(t, group) if group in t else np.full(len(t), "") for t in tables]
        joined = np.concatenate(cells)
        keys.append(np.where(joined == "", -1 - np.arange(size), pd.factorize(joined)[0]))
    found = [np.unique(key, return_index=True, return_inverse=True) for key in keys]
    firsts = np.concatenate([first[inverse] for _, first, inverse in found])
    rows = np.tile(np.arange(size), len(keys))
    links = coo_array((np.ones(len(rows)), (rows, firsts)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)


def _copies(tables: Sequence[Table], names: Sequence[str]) -> Rows:
    """Equal rows are copies only where their values are too varied to agree by chance."""
    size = sum(map(len, tables))
    codes, log_chance = np.empty((size, len(names)), np.intp), np.zeros(size)
    for k, name in enumerate(names):
        is_numeric = all(table.is_numeric(name) for table in tables)
        cells = [t.numbers(name, missing=True) if is_numeric else spelling(t, name) for t in tables]
        codes[:, k] = pd.factorize(np.concatenate(cells), use_na_sentinel=False)[0]
        shares = np.bincount(codes[:, k]) / size
        if len(shares) > 10:  # few or common values, such as symptoms, often go together
            log_chance += np.log(np.where(shares < 0.1, shares, 1))[codes[:, k]]
    _, kinds, counts = np.unique(codes, axis=0, return_inverse=True, return_counts=True)
    kinds = kinds.ravel()
    is_copy = counts[kinds] - 1 > 20 * size * np.exp(log_chance)
    return np.where(is_copy, kinds, -1 - np.arange(size))


def folds(y: Mask, groups: Rows, seed: int) -> list[tuple[Rows, Rows]]:
    """The rows to fit and the rows to score, in turn.

    Groups are dealt out in order of their share of positives, which spreads both classes evenly.
    scikit-learn's StratifiedGroupKFold loops over the groups in Python.
    """
    _, inverse = np.unique(groups, return_inverse=True)
    shares = np.bincount(inverse, y) / np.bincount(inverse)
    order = np.lexsort((np.random.default_rng(seed).random(len(shares)), shares))
    fold = (np.argsort(order) % FOLDS)[inverse]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(FOLDS)]


def verify_enough(origin: str, label: Label, y: Mask, groups: Rows, fewest: int, role: str) -> None:
    for value, name in enumerate(label.classes):
        if (count := len(set(groups[y == value]))) < fewest:
            raise ModelError(
                origin,
                f"{role} needs {fewest} or more independent rows where {label.name} is {name}, "
                f"and there {'is' if count == 1 else 'are'} {count}.",
            )
