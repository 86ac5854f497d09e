"""The observations, in the order that every pointwise result has."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lacewing.checks.terms import Terms, first_cell
from lacewing.distributions.bounded import Censored
from lacewing.distributions.counts import Binomial
from lacewing.distributions.graph import Draw, Variable
from lacewing.ir.expr import Expr, table
from lacewing.ir.ops import Values


@dataclass(frozen=True, eq=False)
class Observations:
    """One entry for each. A multivariate node is one observation."""

    variables: list[Variable]
    cells: Values  # the first and last elements of each, as two rows
    values: Values  # NaN for a vector, or a censored value that the data do not hold
    signatures: Values  # numbers that are equal if the observations are
    trials: Values  # of a binomial, or NaN
    counts: Values | None = None  # how many alike each stands for, if not one

    @classmethod
    def of(cls, terms: Terms) -> Observations:
        """By variable, as the program first observes them, and then by subscript."""
        memory = terms.graph.memory
        parts = [_described(draw, terms) for draw in terms.observed]
        rows = np.concatenate(parts, axis=1)
        rows = rows[:, np.unique(rows[0], return_index=True)[1]]
        starts = np.zeros(memory.size, np.int64)
        for draw in sorted(terms.observed, key=lambda draw: -(draw.span.start if draw.span else 0)):
            starts[draw.target.body.payload] = 1 + (draw.span.start if draw.span else 0)
        places = {v: starts[v.elements] for v in terms.graph.variables.values()}
        variables = [variable for variable, place in places.items() if place.any()]
        variables.sort(key=lambda variable: places[variable][places[variable] > 0].min())
        rows = np.concatenate([rows[:, _within(rows[0], v)] for v in variables], axis=1)
        return cls(variables, rows[:2].astype(np.int64), *rows[2:])

    def __len__(self) -> int:
        return len(self.values)

    def take(self, order: Values) -> Observations:
        figures = self.values, self.signatures, self.trials
        return Observations(self.variables, self.cells[:, order], *[f[order] for f in figures])

    def of_variable(self, variable: Variable) -> Values:
        """The numbers of its observations."""
        return np.flatnonzero(_within(self.cells[0], variable))

    def subscripts(self, variable: Variable) -> Values:
        """From 0, as (first or last, dimension, observation of the variable)."""
        cells = self.cells[:, self.of_variable(variable)] - variable.start
        return np.array(np.unravel_index(cells, variable.shape or (1,))).swapaxes(0, 1)

    @cached_property
    def names(self) -> list[str]:
        """Such as `y[3]`, or `Y[3,1:4]`."""
        names = np.empty(len(self), object)
        for variable in self.variables:
            firsts, lasts = (self.subscripts(variable) + 1).swapaxes(1, 2).tolist()
            names[self.of_variable(variable)] = [
                f"{variable.name}[{_ranges(first, last)}]" if variable.shape else variable.name
                for first, last in zip(firsts, lasts, strict=True)
            ]
        return list(names)

    @cached_property
    def _numbers(self) -> Values:
        numbers = np.full(self.cells.max() + 1, -1)
        numbers[self.cells[0]] = np.arange(len(self))
        return numbers

    def number_of(self, draw: Draw) -> Expr:
        """The observation that each row belongs to."""
        cells = first_cell(draw)
        return table(self._numbers[cells.payload], cells.axes)


def _within(cells: Values, variable: Variable) -> Values:
    return np.asarray((cells >= variable.start) & (cells < variable.start + variable.size))


def _ranges(first: list[int], last: list[int]) -> str:
    return ",".join(str(a) if a == b else f"{a}:{b}" for a, b in zip(first, last, strict=True))


def _described(draw: Draw, terms: Terms) -> Values:
    cells = draw.target.body.over((*draw.plate, *draw.target.axes)).reshape(-1, draw.target.size)
    seen, family = terms.graph.memory.values(cells), draw.distribution

    def column(expr: Expr | None) -> Values:
        if expr is None or not expr.is_data:
            return np.full(len(cells), np.nan)
        return np.asarray(expr.over(draw.plate), float).ravel()

    signatures = np.nan_to_num(seen) @ np.sqrt(np.arange(1, cells.shape[1] + 1))
    if draw.given is None and isinstance(family, Censored):
        lower, upper = column(family.lower), column(family.upper)
        signatures = np.nan_to_num(np.where(np.isfinite(lower), lower, upper))
    values = seen[:, 0] if cells.shape[1] == 1 else column(None)
    trials = column(family.trials if isinstance(family, Binomial) else None)
    return np.array([cells[:, 0], cells[:, -1], values, signatures, trials])
