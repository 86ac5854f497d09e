"""A survey of choices: a row for each traveller and available alternative."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lacewing.data import Table
from lacewing.errors import ModelError, listed
from lacewing.posterior.draws import Floats

Positions = NDArray[np.intp]

MOST_ALTERNATIVES = 100
_MOST_ROWS = 1_000_000
_USUAL_NAMES = {
    "traveller": ("traveller", "traveler", "individual", "case", "chid", "person", "id"),
    "alternative": ("alternative", "mode", "alt"),
    "chosen": ("choice", "chosen"),
}


@dataclass(frozen=True)
class Survey:
    """Each traveller's rows are together, in the order of the alternatives.

    Attributes:
        table: The rows in that order.
        source_rows: Their positions in the user's table.
    """

    table: Table
    source_rows: Positions
    alternative_column: str
    alternatives: list[str]
    traveller: Positions
    alternative: Positions
    chosen: NDArray[np.bool_]

    @cached_property
    def offered(self) -> Positions:
        return np.bincount(self.traveller)

    @cached_property
    def first(self) -> Positions:
        return np.cumsum(self.offered) - self.offered

    def within(self, values: Floats) -> Floats:
        """Rows less their traveller's mean. Only these differences bear on a choice."""
        means = np.add.reduceat(values, self.first) / self.offered[:, None]
        return np.asarray(values - means[self.traveller])

    def probabilities(self, utility: Floats) -> Floats:
        highest = np.maximum.reduceat(utility, self.first)
        weight = np.exp(utility - highest[self.traveller])
        return np.asarray(weight / np.add.reduceat(weight, self.first)[self.traveller])

    def shares(self, weights: Floats) -> Floats:
        return np.bincount(self.alternative, weights, len(self.alternatives)) / len(self.first)


def column_for(table: Table, role: str, given: str | None) -> str:
    if given:
        return table.name(given)
    found = [name for name in _USUAL_NAMES[role] if name in table]
    if len(found) != 1:
        problem = f"say which column of {table.origin} this is."
        raise ModelError(f"--{role}", problem, f"The columns are {listed(table.names[:20])}.")
    return table.name(found[0])


def read_survey(
    whole: Table, columns: Sequence[str], available: str | None, notes: list[str]
) -> Survey:
    """`columns` are those of the traveller, the alternative and the choice."""
    who, what, choice = columns
    if len(whole) > _MOST_ROWS:
        raise ModelError(whole.origin, f"There are more than {_MOST_ROWS:,} rows.")
    rows, chosen = np.arange(len(whole)), whole.flags(choice) == 1
    if available:
        is_offered = whole.flags(available) == 1
        for row in np.flatnonzero(chosen & ~is_offered).tolist():
            raise whole.error(row, available, "this alternative was chosen, but not available.")
        rows = rows[is_offered]
    traveller, people = whole.take(rows).levels(who)
    alternative, names = whole.take(rows).levels(what)
    _verify_alternatives(whole.take(rows), what, names)
    order = np.lexsort((alternative, traveller))
    rows, traveller, alternative = rows[order], traveller[order], alternative[order]
    for k in np.flatnonzero((np.diff(traveller) == 0) & (np.diff(alternative) == 0)) + 1:
        problem = f"{who} {people[traveller[k]]} has {names[alternative[k]]} twice."
        advice = "If people made several choices, number the choices and use that as --traveller."
        raise whole.error(rows[k], what, problem, advice)
    made = np.bincount(traveller, chosen[rows])
    for k in np.flatnonzero(made[traveller] != 1):
        problem = f"{who} {people[traveller[k]]} chose {made[traveller[k]]:.0f} alternatives."
        raise whole.error(rows[k], choice, problem, "Each must choose exactly one.")
    has_choice = np.bincount(traveller)[traveller] > 1
    if not has_choice.any():
        advice = "Add a row for each alternative that was not chosen; its attributes may be blank."
        raise ModelError(whole.origin, "Nobody has more than one alternative.", advice)
    if not has_choice.all():
        notes.append(f"Travellers with only one alternative are left out: {sum(~has_choice):,}.")
    rows = rows[has_choice]
    table = whole.take(rows)
    alternative, names = table.levels(what)
    traveller = np.unique(traveller[has_choice], return_inverse=True)[1]
    return Survey(table, rows, what, names, traveller, alternative, chosen[rows])


def _verify_alternatives(table: Table, column: str, names: list[str]) -> None:
    if len(names) > MOST_ALTERNATIVES:
        problem = f"{column} has {len(names):,} alternatives; the limit is {MOST_ALTERNATIVES}."
        raise ModelError(table.origin, problem)
    table.refuse_respelled(column, "Use one spelling.")
