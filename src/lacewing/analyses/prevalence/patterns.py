"""People counted by population, test results and verified status."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lacewing.analyses.counting import count_column
from lacewing.data import Table
from lacewing.errors import ModelError
from lacewing.posterior.draws import Flags, Floats, Indices

MOST_TESTS, MOST_POPULATIONS, MOST_ROWS, MOST_PEOPLE = 12, 300, 10_000, 10**11
_MOST_EMPTY_ROWS, _CLEARLY_MISSED = 2_048, 5
_TOTALS = ("total", "totals", "grand total", "overall", "all", "sum", "pooled", "combined")


@dataclass(frozen=True, eq=False)
class Patterns:
    """One row for each distinct kind of person.

    Attributes:
        populations: Their names, or none when everyone is from one.
        signs: 1 for positive, -1 for negative and 0 for missing. A column for each test, and a
            last one for the verified status.
        count: 0 for a pattern that could have been seen and was not.
    """

    tests: list[str]
    populations: list[str]
    population: Indices
    signs: Floats
    count: Floats

    @property
    def population_count(self) -> int:
        return len(self.populations) or 1

    @property
    def sizes(self) -> Floats:
        return np.bincount(self.population, self.count, self.population_count).astype(float)

    @property
    def is_verified(self) -> Flags:
        return np.asarray(self.signs[:, -1] != 0)

    def tally(self, sign: int) -> Floats:
        """The people with that result, by population and test."""
        totals = np.zeros((self.population_count, len(self.tests)))
        np.add.at(totals, self.population, self.count[:, None] * (self.signs[:, :-1] == sign))
        return totals

    def spelled(self) -> list[str]:
        """Each row's results in the order of the tests, as in `+-?`."""
        return ["".join("-?+"[int(sign) + 1] for sign in row[:-1]) for row in self.signs]

    def of_tests(self, kept: Sequence[int]) -> "Patterns":
        """What would have been seen with only these tests."""
        tests = [self.tests[j] for j in kept]
        return replace(self, tests=tests, signs=self.signs[:, [*kept, -1]]).collapsed()

    def collapsed(self) -> "Patterns":
        """Equal rows joined, positives first, with the empty cells of each complete table."""
        used = (self.count > 0) & self.signs.any(axis=1)
        rows = np.column_stack([self.population, self.signs])[used]
        complete = np.setdiff1d(rows[:, 0], rows[(rows[:, 1:-1] == 0).any(axis=1), 0])
        complete = np.intersect1d(complete, rows[rows[:, -1] == 0, 0])
        empty = np.empty((0, rows.shape[1]))
        if 0 < len(complete) * 2 ** len(self.tests) <= _MOST_EMPTY_ROWS:
            empty = np.array([*itertools.product(complete, *[(1, -1)] * len(self.tests), [0])])
        rows, counts = np.vstack([rows, empty]), np.append(self.count[used], np.zeros(len(empty)))
        first, which = distinct_rows(rows[:, 0].astype(np.intp), rows[:, 1:])
        return replace(
            self,
            population=rows[first, 0].astype(np.intp),
            signs=rows[first, 1:],
            count=np.bincount(which, counts, len(first)).astype(float),
        )


def distinct_rows(population: Indices, signs: Floats) -> tuple[Indices, Indices]:
    """The first row of each kind, in order, and the kind of every row."""
    keys = population.astype(np.int64)
    for column in signs.T:
        keys = 3 * keys + (1 - column).astype(np.int64)
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return first, which


def read_patterns(
    table: Table,
    tests: Sequence[str],
    count: str | None,
    population: str | None,
    verified: str | None,
    notes: list[str],
    option: str = "--population",
) -> Patterns:
    """`option` is the one that named the `population`."""
    if not 1 <= len(tests) <= MOST_TESTS:
        raise ModelError("--tests", f"name from 1 to {MOST_TESTS} columns, not {len(tests)}.")
    used = distinct_columns(table, [*tests, count, population, verified])
    status = table.flags(verified, missing=True) if verified else np.full(len(table), np.nan)
    flags = np.column_stack([*(table.flags(test, missing=True) for test in tests), status])
    signs = np.nan_to_num(2 * flags - 1)
    codes, names = table.levels(population) if population else (np.zeros(len(table), np.intp), [])
    if len(names) > MOST_POPULATIONS:
        problem = f"{population} has {len(names):,} values, and the limit is {MOST_POPULATIONS}."
        raise ModelError(option, problem, "Name a column of groups, or join some of them.")
    if population:
        _refuse_false_groups(table, population, names)
    count = count or count_column(table, used, distinct_rows(codes, signs)[1], notes)
    counts = table.counts(count) if count else np.ones(len(table))
    if counts.sum() > MOST_PEOPLE:
        raise ModelError(table.origin, f"This counts over {MOST_PEOPLE:,} people, the limit.")
    if blank := counts[~signs.any(axis=1)].sum():
        notes.append(f"People with no result at all were left out: {blank:,.0f}.")
    patterns = Patterns(used[: len(tests)], names, codes, signs, counts).collapsed()
    _refuse_unusable(patterns, table.origin)
    return patterns


def _refuse_false_groups(table: Table, column: str, names: Sequence[str]) -> None:
    """One group spelled two ways, or a total, which would count everyone twice."""
    table.refuse_respelled(column, "Spell one group one way, or rename one.")
    for name in names if len(names) > 2 else ():
        if name.casefold() in _TOTALS and name != "ALL":  # ALL is a leukaemia
            problem = f'"{name}" seems to count the people of the other groups again.'
            advice = "Remove its rows, or rename it if it is a group of its own."
            raise table.error(table.labels(column).tolist().index(name), column, problem, advice)


def distinct_columns(table: Table, names: Sequence[str | None]) -> list[str]:
    used = [table.name(name) for name in names if name]
    if len(set(used)) < len(used):
        problem = f"The column {max(used, key=used.count)} is named twice."
        raise ModelError(table.origin, problem, "Each option needs its own columns.")
    return used


def _refuse_unusable(patterns: Patterns, origin: str) -> None:
    if not patterns.count.any():
        raise ModelError(origin, "Nobody in this table has a test result.")
    tested = (patterns.tally(1) + patterns.tally(-1)).sum(axis=0)
    if not tested.all():
        problem = f"Nobody has a result for {patterns.tests[tested.argmin()]}."
        raise ModelError(origin, problem, "Leave it out of --tests.")
    status, is_negative = patterns.signs[:, -1], (patterns.signs[:, :-1] < 0).all(axis=1)
    if patterns.count @ (is_negative & (status > 0)) >= _CLEARLY_MISSED and (status >= 0).all():
        raise ModelError(
            "--verified",
            "nobody is verified as healthy, not even among those who were negative on every test.",
            "An empty cell means that the status is not known. If it means healthy, write 0.",
        )
    if (rows := np.count_nonzero(patterns.count)) > MOST_ROWS:
        problem = f"There are {rows:,} distinct patterns of results; the limit is {MOST_ROWS:,}."
        raise ModelError(origin, problem, "Use fewer tests or populations.")
