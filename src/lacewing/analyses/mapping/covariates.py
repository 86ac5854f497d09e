"""Covariates of areas, or of areas in each period."""

from dataclasses import dataclass

import numpy as np

from lacewing.analyses.areas import AreaGraph
from lacewing.analyses.areas.graph import some
from lacewing.analyses.mapping.rows import Rows
from lacewing.errors import ModelError
from lacewing.ir.ops import Values

_MOST_LEVELS = 30


@dataclass(frozen=True)
class Covariates:
    """`values` is (periods, areas, covariates), with one period if none changes over time."""

    names: list[str]
    values: Values

    @property
    def matrix(self) -> Values:
        """Centred, with a row for each area, period by period."""
        flat = self.values.reshape(-1, len(self.names))
        return np.asarray(flat - flat.mean(axis=0))

    @property
    def change(self) -> bool:
        return len(self.values) > 1


def read_covariates(rows: Rows, graph: AreaGraph) -> Covariates | None:
    """A column of text gives an indicator for each level but its first."""
    table = rows.table
    names: list[str] = []
    columns: list[Values] = []
    for column in rows.columns.covariates:
        name = table.name(column)
        if table.is_numeric(column) or _is_mostly_numbers(table.labels(column)):
            found = {name: _by_period_and_area(rows, graph, name, table.numbers(column))}
        else:
            table.refuse_respelled(column, "Spell them alike.")
            codes, levels = table.levels(column)
            if len(levels) > _MOST_LEVELS:
                problem = (
                    f"{name} is text with {len(levels):,} levels; the limit is {_MOST_LEVELS}."
                )
                raise ModelError("--covariates", problem)
            level = _by_period_and_area(rows, graph, name, codes)
            found = {f"{name}={each}": level == k for k, each in enumerate(levels) if k}
        if not found or any(np.ptp(each + 0.0) == 0 for each in found.values()):
            raise ModelError("--covariates", f"{name} is the same in every area.")
        names += found
        columns += found.values()
    if not names:
        return None
    values = np.stack(columns, axis=-1).astype(float)
    covariates = Covariates(names, values[:1] if (values == values[0]).all() else values)
    matrix = covariates.matrix / covariates.matrix.std(axis=0)
    for k in range(1, len(names)):
        if np.linalg.matrix_rank(matrix[:, : k + 1], rtol=1e-9) <= k:
            problem = f"{names[k]} is a combination of the covariates before it."
            raise ModelError("--covariates", problem, "Leave it out.")
    return covariates


def _is_mostly_numbers(labels: Values) -> bool:
    """Then the rest are mistakes, such as "12%" or "n/k", and not levels."""
    import pandas as pd

    return bool(pd.to_numeric(pd.Series(np.unique(labels)), errors="coerce").notna().mean() > 0.5)


def _by_period_and_area(rows: Rows, graph: AreaGraph, name: str, by_row: Values) -> Values:
    values, grid = by_row[rows.source], np.full(rows.shape[1:], np.nan)
    place = rows.cell % grid.size
    grid.flat[place] = values
    if (differs := np.flatnonzero(grid.flat[place] != values)).size:
        area = graph.ids[place[differs[0]] % len(graph)]
        advice = "A covariate describes a whole area. To adjust for age or sex, use --strata."
        raise rows.error(differs[0], [name], f"{name} differs between rows of area {area}.", advice)
    lowest, highest = np.fmin.reduce(grid), np.fmax.reduce(grid)
    if (lowest == highest).all():
        grid[:] = lowest
    if (gaps := np.flatnonzero(np.isnan(grid).any(axis=0))).size:
        areas = some([graph.ids[k] for k in gaps.tolist()])
        problem = f"{name} is not known where rows are lacking: {areas}."
        raise ModelError(rows.table.origin, problem, "Add rows for them, with a blank count.")
    return grid
