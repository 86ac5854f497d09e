"""Covariates, coded with the survey's constants both at its sites and on the map."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lacewing.analyses.formulas import Design, Terms, expand, parse_formula
from lacewing.analyses.formulas.collinearity import spreads
from lacewing.analyses.formulas.terms import columns_of
from lacewing.analyses.geostat.places import Places
from lacewing.analyses.geostat.rasters import Band
from lacewing.data import Table, read_table
from lacewing.errors import ModelError, listed
from lacewing.ir.ops import Values

_OPTION = "--covariates"


@dataclass(frozen=True, eq=False)
class Covariates:
    """`x` has a row for each of the table's. An indicator is centred, but keeps its scale."""

    design: Design
    heading: Callable[[str], str]
    names: list[str]
    centre: Values
    spread: Values
    x: Values

    def has_crossed(self, some: Collection[str], others: Collection[str]) -> bool:
        """Whether any term reads one of these columns and one of those."""
        read = [{*map(self.heading, columns_of(term))} for term in self.design.terms.fixed]
        return any(each.intersection(some) and each.intersection(others) for each in read)

    def coded(self, columns: Mapping[str, Any], rows: int) -> Values:
        """For new values of the columns."""
        if not columns:
            return np.zeros((rows, 0))
        try:
            matrix = self.design.rows(read_table(columns)).fixed.slopes
        except ModelError as error:
            advice = "The formula must suit every pixel of the rasters, and each value of --at."
            raise ModelError("the map", error.problem, advice) from None
        return np.asarray((matrix.values - self.centre) / self.spread)


def with_rasters(table: Table, places: Places, bands: Sequence[Band]) -> Table:
    """A column for each raster that has none, read at the sites."""
    added = {}
    for band in bands:
        found = band.at(places)
        if band.name in table:
            _require_agreement(table, band, found)
        elif (gaps := np.isnan(found)).any():
            problem = f"{band.origin} has no value here ({gaps.sum():,} rows in all)."
            advice = f"Check the coordinates, or give the table its own column {band.name}."
            raise table.error(int(gaps.argmax()), places.names[0], problem, advice)
        else:
            added[band.name] = found
    return replace(table, columns=[*table.columns, *read_table(added).columns]) if added else table


def _require_agreement(table: Table, band: Band, found: Values) -> None:
    own = table.numbers(band.name, missing=True)
    if (both := ~np.isnan(own + found)).sum() < 3:
        return
    own, found = own[both], found[both]
    if np.median(abs(own - found)) > 0.5 * min(own.std(), found.std()):
        problem = (
            f"At the sites this runs from {found.min():.4g} to {found.max():.4g}, and disagrees "
            f"with the table's {table.name(band.name)}, from {own.min():.4g} to {own.max():.4g}."
        )
        advice = "Give both the same units, or remove the column so that the raster is used."
        raise ModelError(band.origin, problem, advice)


def terms_of(table: Table, formula: str, groups: Sequence[str], rasters: Sequence[str]) -> Terms:
    """With no formula, each raster is a term. So is each group's column that it leaves out."""
    terms = Terms([()])
    if formula:
        parsed = parse_formula(formula if "~" in formula else f"~ {formula}")
        terms = expand(parsed, table)
        if parsed.response or terms.varying or terms.offsets or () not in terms.fixed:
            problem = "this takes only fixed terms, with no response or offset, and an intercept."
            raise ModelError(_OPTION, problem, 'For example: "elevation + ns(rainfall, 3)".')
    used = set(map(table.name, terms.columns))
    if formula and (spare := [name for name in rasters if table.name(name) not in used]):
        problem = f"--covariates does not use {listed(spare)}."
        raise ModelError("--rasters", problem, "A raster is known by its file's name.")
    for name in map(table.name, [*groups, *rasters]):
        if name not in used:
            term = name if name.isidentifier() else f"`{name}`"
            is_coded = table.is_numeric(name) and name in map(table.name, groups)
            text = f"~ factor({term})" if is_coded else f"~ {term}"
            terms.fixed += expand(parse_formula(text), table).fixed[1:]
    return terms


def read_covariates(table: Table, terms: Terms) -> Covariates:
    design = Design(terms)
    matrix = design.rows(table).fixed
    names, values = matrix.slopes.names, matrix.slopes.values
    if not names:
        return Covariates(design, table.name, [], np.zeros(0), np.ones(0), values)
    found = spreads(matrix)
    for column, others in found.aliases.items():
        cause = f"is fixed by {listed([names[k] for k in others])}" if others else "never varies"
        raise ModelError(_OPTION, f"{names[column]} {cause}.", "Leave it out.")
    spread = np.where(np.isin(values, (0, 1)).all(axis=0), 1.0, found.total)
    x = (values - found.centre) / spread
    return Covariates(design, table.name, names, found.centre, spread, x)
