"""Imperfect readings of the outcome or of one exposure, and the rows where the truth is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lacewing.analyses.formulas import Terms
from lacewing.analyses.formulas.design import is_absent
from lacewing.analyses.formulas.syntax import Node
from lacewing.analyses.formulas.terms import columns_of
from lacewing.analyses.formulas.variables import Factor, Variables
from lacewing.analyses.regress.families import Family
from lacewing.analyses.regress.outcomes import Response, events, ordered_levels, positions
from lacewing.data import Table
from lacewing.data.cells import Numbers
from lacewing.errors import ModelError

MOST_ACCURACIES = 40
_OPTION = "--misclassified"


@dataclass(frozen=True)
class Misclassified:
    """Which columns hold what. `subject` is the heading that the formula uses."""

    subject: str
    is_outcome: bool
    readings: list[str]
    truth: str | None
    differential: str | None

    @classmethod
    def of(
        cls,
        table: Table,
        response: Response,
        terms: Terms,
        readings: Sequence[str],
        truth: str | None,
        differential: str | None,
    ) -> "Misclassified":
        is_column = response.node.kind == "name"
        readings = list(readings) or [response.node.text] * is_column
        if not readings:
            raise ModelError(_OPTION, "name the column that holds the imperfect reading.")
        headings = [table.name(name) for name in [*readings, *filter(None, [truth])]]
        others = [table.name(differential)] if differential else []
        if len({*headings, *others}) < len(headings) + len(others):
            problem = "the readings, --truth and --differential must be different columns."
            raise ModelError(_OPTION, problem)
        left, right = (set(map(table.name, each.columns)) for each in (response, terms))
        used = [heading for heading in headings if heading in left | right]
        if len(used) != 1:
            problem = f"the formula must use exactly one of these columns, and it uses {len(used)}."
            raise ModelError(_OPTION, problem, "That one stands for the true value.")
        found = cls(used[0], used[0] in left, readings, truth, differential)
        if found.is_outcome and not (is_column and table.name(response.node.text) == used[0]):
            raise ModelError(response.node.span, "A misclassified outcome must be a plain column.")
        if response.is_grouped and (len(headings) > 1 or not found.is_outcome):
            problem = "an exposure, several readings or --truth need a row for each person."
            raise ModelError(
                _OPTION, problem, "Or give a row for each pattern, and its size with --count."
            )
        elsewhere = [*terms.offsets]
        elsewhere += [n for each in terms.varying for t in (*each.terms, each.group) for n in t]
        if used[0] in map(table.name, columns_of(elsewhere)):
            problem = f"{used[0]} cannot be in a varying term or an offset."
            raise ModelError(_OPTION, problem)
        return found

    @property
    def columns(self) -> list[str]:
        return [*self.readings, *filter(None, [self.truth])]

    def seen_rows(self, table: Table) -> tuple[Table, list[str]]:
        """One missing reading drops only its own factor from the likelihood."""
        unseen = np.all([is_absent(table, column) for column in self.columns], axis=0)
        if unseen.all():
            raise ModelError(table.origin, f"No row has a reading of {self.subject}.")
        note = f"Dropped {unseen.sum():,} of {len(table):,} rows with no reading of {self.subject}."
        return table.take(~unseen), [note] * bool(unseen.any())


@dataclass(frozen=True)
class Readings:
    """Values are positions from 1 among the `levels`, and 0 where they are missing.

    Attributes:
        values: A column for each reading.
        strata: Within each of which accuracy is the same.
    """

    about: Misclassified
    levels: list[str]
    is_ordered: bool
    values: NDArray[np.intp]
    truth: NDArray[np.intp]
    strata: Factor

    @property
    def at_face_value(self) -> Numbers:
        """The first reading that each row has, as an ordinary regression would take it."""
        known = np.column_stack([self.values, self.truth])
        first = known[np.arange(len(known)), (known > 0).argmax(axis=1)]
        return np.asarray(first - (0.0 if self.is_ordered else 1.0))

    @property
    def stand_ins(self) -> dict[str, Numbers]:
        """What takes the place of a misclassified exposure's column in the design."""
        return {} if self.about.is_outcome else {self.about.subject: self.at_face_value}


def read_readings(
    about: Misclassified, table: Table, response: Response, family: Family, levels: Sequence[str]
) -> Readings:
    is_ordered = about.is_outcome and family.name == "ordinal"
    if about.is_outcome and family.link != "logit":
        problem = f"a misclassified outcome is binomial or ordinal, not {family.name}."
        raise ModelError("--family", problem)
    levels = list(levels) if about.is_outcome else []
    parts = {column: table.take(~is_absent(table, column)) for column in about.columns}
    if empty := [column for column, part in parts.items() if not len(part)]:
        raise ModelError(table.origin, f"{empty[0]} is missing in every row that is used.")
    nodes = {column: Node(response.node.span, "name", column) for column in about.columns}
    if is_ordered and not levels:
        each = [ordered_levels(Variables(parts[column]), nodes[column]) for column in parts]
        levels = max(each, key=len)

    def codes(column: str) -> NDArray[np.intp]:
        found, seen = np.zeros(len(table), np.intp), ~is_absent(table, column)
        if about.is_outcome and response.is_grouped:
            return found + 1
        if is_ordered:
            found[seen] = positions(Variables(parts[column]), nodes[column], levels)
        else:
            found[seen] = events(Variables(parts[column]), nodes[column], levels) + 1
        return found

    strata = Factor(np.zeros(len(table), np.intp), [""])
    if about.differential:
        strata = Variables(table).factor(Node(response.node.span, "name", about.differential))
    if len(strata.levels) * len(about.readings) > MOST_ACCURACIES:
        problem = f"readings times levels of --differential may be {MOST_ACCURACIES} at most."
        raise ModelError(_OPTION, problem)
    return Readings(
        about,
        levels or ["negative", "positive"],
        is_ordered,
        np.column_stack([codes(column) for column in about.readings]),
        codes(about.truth) if about.truth else np.zeros(len(table), np.intp),
        strata,
    )
