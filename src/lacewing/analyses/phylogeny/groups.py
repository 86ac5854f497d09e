"""Groups of taxa that the user names, and whether each is a split of the trees."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from lacewing.analyses.fields import Names
from lacewing.analyses.phylogeny.trees import Tree, as_set, members
from lacewing.data import Table
from lacewing.data.headings import folded
from lacewing.errors import ModelError, did_you_mean, listed

_MOST_NAMED = 6


class Group(NamedTuple):
    name: str
    column: str
    taxa: int


def some_of(names: Sequence[str]) -> str:
    return listed(names, _MOST_NAMED)


def groups_in(
    table: Table, columns: Sequence[str], names: Sequence[str], notes: list[str]
) -> list[Group]:
    """The taxa are in whichever column names most of them."""
    number = {name: k for k, name in enumerate(names)}
    headings = table.names + ["row.names"] * (table.row_names is not None)
    cells = {each: table.labels(each, missing=True).tolist() for each in headings}
    id_column = max(headings, key=lambda each: len(number.keys() & cells[each]))
    if not (covered := number.keys() & cells[id_column]):
        problem = f"no column holds the names of the taxa, such as {names[0]}."
        raise ModelError(table.origin, problem)
    if unlisted := [name for name in names if name not in covered]:
        notes.append(f"{table.origin} has no row for {some_of(unlisted)}, so no group has them.")
    if unknown := [each for each in cells[id_column] if each and each not in number]:
        notes.append(f"{table.origin} lists {some_of(unknown)}, for which there is no sequence.")
    others = [each for each in table.names if each != id_column]
    if not others:
        raise ModelError(table.origin, "this needs a second column, with each taxon's group.")
    found = []
    for column in map(table.name, columns or (["group"] if "group" in table else others[:1])):
        taxa: dict[str, int] = {}
        spellings: dict[str, str] = {}
        for name, label in zip(cells[id_column], cells[column], strict=True):
            if label and name in number:
                label = spellings.setdefault(folded(label), label)
                taxa[label] = taxa.get(label, 0) | 1 << number[name]
        if not taxa:
            raise ModelError(table.origin, f"the column {column} gives no taxon a group.")
        found += [Group(label, column, each) for label, each in taxa.items()]
    return found


def typed_groups(
    typed: Mapping[str, str], names: Sequence[str], tabled: Sequence[Group]
) -> list[Group]:
    """A member is a taxon, or a group of the table."""
    known = {group.name: members(group.taxa) for group in tabled}
    known |= {name: [k] for k, name in enumerate(names)}
    found = []
    for name, text in typed.items():
        try:
            parts = Names("").clean(text)
        except ValueError as error:
            raise ModelError("--group", str(error)) from None
        if not (name and parts):
            raise ModelError("--group", "write a name and its members, as in birds=id1,id2,id3.")
        for part in parts:
            if part not in known:
                problem = f"there is no taxon or group called {part}."
                raise ModelError("--group", problem, did_you_mean(part, known))
        found.append(Group(name, "", as_set(k for part in parts for k in known[part])))
    return found


def group_table(
    groups: Sequence[Group], trees: Mapping[int, Tree], k: int, names: Sequence[str]
) -> pd.DataFrame:
    """`misplaced` are the fewest taxa that stand between the group and a branch of the tree."""
    tree, rows = trees[k], []
    sides = [*tree.splits, *(split ^ tree.below[0] for split in tree.splits)]
    for group in groups:
        if not 1 < (size := group.taxa.bit_count()) < len(names) - 1:
            continue  # every tree has such a split
        holds = [each for each in trees if tree.split(group.taxa) in trees[each].splits]
        wrong = min((group.taxa ^ side for side in sides), key=int.bit_count, default=group.taxa)
        misplaced = some_of([names[each] for each in members(wrong)])
        rows.append([*group[:2], size, k in holds, _spaced(holds), wrong.bit_count(), misplaced])
    columns = ["group", "column", "taxa", "is_split", "holds_at_k", "misplaced", "which"]
    return pd.DataFrame(rows, columns=columns)


def split_table(trees: Mapping[int, Tree], k: int, names: Sequence[str]) -> pd.DataFrame:
    """Each split of the main tree, by its smaller side."""
    rows = []
    for split, length in trees[k].splits.items():
        side = members(min(split, split ^ trees[k].below[0], key=int.bit_count))
        holds = [each for each, tree in trees.items() if split in tree.splits]
        listing = Names("").words([names[each] for each in side])[0]
        rows.append([len(side), length, len(holds) == len(trees), _spaced(holds), listing])
    table = pd.DataFrame(rows, columns=["taxa", "length", "stable", "holds_at_k", "members"])
    return table.sort_values("taxa", ascending=False, kind="stable", ignore_index=True)


def _spaced(lengths: Sequence[int]) -> str:
    return " ".join(map(str, lengths))
