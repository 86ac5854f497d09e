"""A table of counts, checked row by row and put in one order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.analyses.areas import AreaGraph
from lacewing.analyses.areas.graph import some
from lacewing.analyses.areas.periods import Periods, read_periods
from lacewing.data import Table
from lacewing.errors import ModelError, listed
from lacewing.ir.ops import Values

_MOST_OUTCOMES, _MOST_CELLS = 12, 500_000


@dataclass(frozen=True)
class Columns:
    """The columns that the options name."""

    id: str
    observed: Sequence[str]
    expected: Sequence[str]
    population: Sequence[str]
    trials: Sequence[str]
    strata: Sequence[str]
    covariates: Sequence[str]
    time: str | None
    outcome: str | None
    date_order: str | None

    def __post_init__(self) -> None:
        if not self.observed:
            raise ModelError("--observed", "name the column of counts.")
        if self.population and (self.trials or (self.expected and not self.strata)):
            other = "--trials" if self.trials else "--expected"
            raise ModelError("--population", f"give this or {other}, not both.")
        if not (self.expected or self.people):
            raise ModelError("--expected", "this is needed, or else --population or --trials.")
        if self.outcome and len(self.observed) > 1:
            raise ModelError("--outcome", "this goes with one column of --observed.")
        if self.expected and len(self.expected) != len(self.observed):
            raise ModelError("--expected", "name one column for each column of --observed.")
        if len(self.people) not in (0, 1, len(self.observed)):
            option = "--trials" if self.trials else "--population"
            raise ModelError(option, "name one column, or one for each column of --observed.")

    @property
    def people(self) -> Sequence[str]:
        return self.population or self.trials


@dataclass(frozen=True)
class Rows:
    """One entry for each row and outcome, sorted by cell and stratum.

    A cell is an area in a period for an outcome. Cells are numbered along `shape`, which is
    (outcomes, periods, areas). `source` is each entry's row of the table.
    """

    table: Table
    columns: Columns
    outcomes: list[str]
    periods: Periods | None
    shape: tuple[int, int, int]
    source: Values
    cell: Values
    stratum: Values

    @property
    def outcome(self) -> Values:
        return np.asarray(self.cell // (self.shape[1] * self.shape[2]))

    def values(self, columns: Sequence[str], whole: bool, missing: bool = False) -> Values:
        """From one column, or from one for each outcome."""
        read = [self.table.numbers(each, missing, lower=0, whole=whole) for each in columns]
        return np.asarray(np.array(read)[self.outcome if len(read) > 1 else 0, self.source])

    def by_cell(self, values: Values) -> Values:
        return np.bincount(self.cell, values, np.prod(self.shape)).reshape(self.shape)

    def error(
        self, entry: int, columns: Sequence[str], problem: str, advice: str = ""
    ) -> Exception:
        column = columns[self.outcome[entry] if len(columns) > 1 else 0]
        return self.table.error(self.source[entry], column, problem, advice)


def read_rows(table: Table, columns: Columns, graph: AreaGraph) -> Rows:
    labels = table.labels(columns.id)
    area, zeros = graph.numbers(labels.tolist()), np.zeros(len(table), np.int64)
    period, periods = (
        read_periods(table, columns.time, columns.date_order) if columns.time else (zeros, None)
    )
    for column in filter(None, (*columns.strata, columns.outcome)):
        table.refuse_respelled(column, "Spell them alike.")
    outcome, outcomes = zeros, [table.name(each) for each in columns.observed]
    if columns.outcome:
        outcome, outcomes = table.levels(columns.outcome)
    if len(set(outcomes)) < len(outcomes):
        raise ModelError("--observed", "a column is named twice.")
    shape = (len(outcomes), len(periods.labels) if periods else 1, len(graph))
    if len(outcomes) > _MOST_OUTCOMES or np.prod(shape) > _MOST_CELLS:
        problem = "There are {:,} outcomes, {:,} periods and {:,} areas.".format(*shape)
        advice = f"The limits are {_MOST_OUTCOMES} outcomes, and {_MOST_CELLS:,} for the product."
        raise ModelError(table.origin, problem, advice)
    stratum = strata_of(table, columns.strata)
    cell = np.ravel_multi_index((outcome, period, area), shape)
    order = np.lexsort((stratum, cell))
    if (repeats := order[1:][(np.diff(cell[order]) == 0) & (np.diff(stratum[order]) == 0)]).size:
        keys = [each for each in (columns.time, columns.outcome, *columns.strata) if each]
        within = f" for the same {listed(keys)}" if keys else ""
        raise table.error(
            repeats.min(),
            columns.id,
            f"These areas have more than one row{within}: "
            f"{some([graph.ids[k] for k in np.unique(area[repeats])])}.",
            "Remove the repeats, or name what tells them apart with --strata, --time or --outcome.",
        )
    copies = len(columns.observed)
    cells = (cell[order] + shape[1] * shape[2] * np.arange(copies)[:, None]).ravel()
    source = np.tile(order, copies)
    return Rows(table, columns, outcomes, periods, shape, source, cells, stratum[source])


def strata_of(table: Table, columns: Sequence[str]) -> Values:
    """Numbers the combinations of these columns, in an order that the rows' does not affect."""
    combined = np.zeros(len(table), np.int64)
    for column in columns:
        codes, levels = table.levels(column)
        combined = np.unique(combined * len(levels) + codes, return_inverse=True)[1]
    return combined
