"""Terms as named columns of numbers, coded alike for the fitted rows and for new ones."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lacewing.analyses.formulas.terms import INTERCEPT, Term, Terms, term_key, term_name
from lacewing.analyses.formulas.variables import Factor, Variables
from lacewing.data import Table
from lacewing.data.cells import Numbers
from lacewing.errors import ModelError, listed

MOST_COLUMNS = 1_000
MOST_CELLS = 100_000_000


@dataclass(frozen=True)
class Matrix:
    """Named columns, each with the term that made it. The intercept is a column of ones."""

    values: Numbers
    names: list[str]
    terms: list[Term]

    @property
    def has_intercept(self) -> bool:
        return () in self.terms

    def select(self, wanted: Sequence[bool]) -> "Matrix":
        names = list(itertools.compress(self.names, wanted))
        terms = list(itertools.compress(self.terms, wanted))
        return Matrix(self.values[:, np.array(wanted, bool)], names, terms)

    @property
    def slopes(self) -> "Matrix":
        return self.select([term != () for term in self.terms])


@dataclass(frozen=True)
class Grouped:
    """Columns whose coefficients vary between the levels of a group."""

    name: str
    group: Factor
    matrix: Matrix
    is_correlated: bool


@dataclass(frozen=True)
class Rows:
    fixed: Matrix
    varying: list[Grouped]
    offset: Numbers | None

    def take(self, rows: NDArray[np.intp]) -> "Rows":
        def part(matrix: Matrix) -> Matrix:
            return replace(matrix, values=matrix.values[rows])

        varying = [
            replace(
                each,
                group=replace(each.group, codes=each.group.codes[rows]),
                matrix=part(each.matrix),
            )
            for each in self.varying
        ]
        return Rows(part(self.fixed), varying, None if self.offset is None else self.offset[rows])


@dataclass
class Design:
    """The first table that it is given fixes its levels, means and knots.

    Attributes:
        omitted: The names of fixed columns to leave out.
    """

    terms: Terms
    memory: dict[tuple[str, str], Any] = field(default_factory=dict)
    omitted: set[str] = field(default_factory=set)

    def rows(self, table: Table, given: Mapping[str, Numbers] | None = None) -> Rows:
        """`given` holds, by heading, numbers to use in place of the table's."""
        variables = Variables(table, self.memory, given or {})
        fixed = _matrix(self.terms.fixed, variables)
        varying = [
            Grouped(
                term_name(each.group),
                _crossed([variables.factor(node) for node in each.group]),
                _matrix(each.terms, variables),
                each.is_correlated,
            )
            for each in self.terms.varying
        ]
        offsets = [variables.numbers(node) for node in self.terms.offsets]
        fixed = fixed.select([name not in self.omitted for name in fixed.names])
        return Rows(fixed, varying, np.sum(offsets, axis=0) if offsets else None)

    @property
    def references(self) -> dict[str, str]:
        """The first level of each factor."""
        return {name: found[0] for (what, name), found in self.memory.items() if what == "levels"}


def is_absent(table: Table, column: str) -> NDArray[np.bool_]:
    if table.is_numeric(column):
        return np.isnan(table.numbers(column, missing=True))
    return np.asarray(table.labels(column, missing=True) == "")


def complete_rows(table: Table, columns: Sequence[str]) -> tuple[Table, list[str]]:
    """The rows that have all of these columns, and a note if there are others."""
    gaps = {column: is_absent(table, column) for column in dict.fromkeys(map(table.name, columns))}
    dropped = np.any([np.zeros(len(table), bool), *gaps.values()], axis=0)
    counts = listed([f"{name} ({gap.sum():,})" for name, gap in gaps.items() if gap.any()])
    if dropped.all():
        cause = f" Values are missing in {counts}." if counts else ""
        raise ModelError(table.origin, f"No row has every column that the formula uses.{cause}")
    if not dropped.any():
        return table, []
    note = f"Dropped {dropped.sum():,} of {len(table):,} rows for missing values in {counts}."
    return table.take(~dropped), [note]


def _crossed(factors: list[Factor]) -> Factor:
    if len(factors) == 1:
        return factors[0]
    pairs, codes = np.unique([factor.codes for factor in factors], axis=1, return_inverse=True)

    def label(factor: Factor, code: int) -> str:
        level = factor.levels[code]
        return f"`{level}`" if ":" in level else level

    return Factor(codes.ravel(), [":".join(map(label, factors, pair)) for pair in pairs.T.tolist()])


def _matrix(terms: list[Term], variables: Variables) -> Matrix:
    """A factor loses its first level wherever the term without it is in the model."""
    rows, present = len(variables.table), set(map(term_key, terms))
    names: list[str] = []
    owners: list[Term] = []
    blocks = [np.empty((rows, 0))]
    for term in terms:
        parts = []
        for node in term:
            value = variables.value(node)
            first = int(term_key(term) - {str(node)} in present)
            parts.append((value, first, _labels(str(node), value, first)))
            if isinstance(value, Factor) and len(value.levels) == 1:
                problem = f'{node} is "{value.levels[0]}" in every row, so it explains nothing.'
                raise ModelError(node.span, problem, "Remove it from the formula.")
            if isinstance(value, Factor) and len(term) == 1:
                present.add(frozenset())  # all of its levels add up to an intercept
        _verify_size(term, rows, len(names) + math.prod(len(labels) for _, _, labels in parts))
        block, own = np.ones((rows, 1)), [""]
        for value, first, labels in parts:
            if isinstance(value, Factor):
                value = (value.codes[:, None] == np.arange(first, len(value.levels))) * 1.0
            block = (value.reshape(rows, -1, 1) * block[:, None, :]).reshape(rows, -1)
            own = [f"{before}:{label}" if before else label for label in labels for before in own]
        blocks.append(block)
        names += [f"`{name}`" if name == INTERCEPT else name or INTERCEPT for name in own]
        owners += [term] * len(own)
    return Matrix(np.hstack(blocks), names, owners)


def _labels(name: str, value: Numbers | Factor, first: int) -> list[str]:
    if isinstance(value, Factor):
        return [f"{name}[{level}]" for level in value.levels[first:]]
    return [name] if value.ndim == 1 else [f"{name}[{k + 1}]" for k in range(value.shape[1])]


def _verify_size(term: Term, rows: int, columns: int) -> None:
    if term and (columns > MOST_COLUMNS or rows * columns > MOST_CELLS):
        raise ModelError(
            term[0].span,
            f"With {term_name(term)} there are {columns:,} coefficients for {rows:,} rows. The "
            f"limits are {MOST_COLUMNS:,} coefficients, and {MOST_CELLS:,} for their product.",
            f"For a factor with many levels, write (1 | {term_name(term)}).",
        )
