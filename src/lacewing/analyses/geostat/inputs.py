"""The survey and the land to map, read and checked against each other before anything is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from lacewing.analyses.areas.outlines import Outlines, read_outlines
from lacewing.analyses.formulas import complete_rows
from lacewing.analyses.geostat.covariates import Covariates, read_covariates, terms_of, with_rasters
from lacewing.analyses.geostat.groups import ALL, read_groups
from lacewing.analyses.geostat.landscape import Landscape, held_values, landscape_of, own_grid
from lacewing.analyses.geostat.places import Places
from lacewing.analyses.geostat.rasters import Grid, common_grid, read_bands
from lacewing.analyses.geostat.survey import Survey, survey_of
from lacewing.data import Table
from lacewing.errors import ModelError, listed
from lacewing.ir.ops import Values

_STRAY = 3  # times the spread of the other sites: farther from them all than this is a mistake
_EXTRAPOLATED = 0.05  # of the pixels
_MOST_CODES = 1_000  # in a raster of categories


@dataclass(frozen=True)
class MapInputs:
    """The options of `geostat` that say what to map."""

    rasters: Sequence[Any]
    population: Sequence[Any]
    shares: Table | None
    regions: Any
    region_id: str
    layer: str | None
    at: Mapping[str, str]
    pixel: float | None

    def outlines(self) -> Outlines | None:
        if self.regions is None:
            return None
        try:
            found = read_outlines(self.regions, self.region_id, set(), self.layer)
        except ModelError as error:
            advice = error.advice.replace("--area-id", "--region-id")
            raise ModelError(error.where, error.problem, advice) from None
        if ALL in found.ids:
            raise ModelError(found.origin, f'A region is called "{ALL}", as the whole map is.')
        return found


def read_inputs(
    table: Table,
    places: Places,
    classes: list[str],
    counts: Values,
    formula: str,
    group_columns: Sequence[str],
    wanted: MapInputs,
) -> tuple[Survey, Covariates, Landscape | None, list[str]]:
    """There is no landscape if some covariate has no map, and no map was asked for."""
    population, bands = read_bands(wanted.population), read_bands(wanted.rasters)
    grid, outlines = None, wanted.outlines()
    if population or bands:
        if wanted.pixel:
            raise ModelError("--pixel", "the rasters set the size of the pixels.")
        grid = common_grid([*population, *bands], places)
        bands = [replace(band, grid=grid) for band in bands]
    _refuse_strays(table, places, grid)
    table = with_rasters(table, places, bands)
    rasters = {table.name(band.name): band for band in bands}
    if len(rasters) < len(bands):
        raise ModelError("--rasters", "two of these have the same name.")
    terms = terms_of(table, formula, group_columns, list(rasters))
    table, notes = complete_rows(table, terms.columns)
    if table.kept is not None:
        counts = counts[table.kept]
        places = replace(places, x=places.x[table.kept], y=places.y[table.kept])
    covariates = read_covariates(table, terms)
    survey = survey_of(table.origin, places, classes, counts, covariates)
    if len(survey.points) < len(table):
        notes.append(
            f"The {len(table):,} rows make {len(survey.points):,} sites, by their coordinates."
        )

    supplied = {*rasters, *map(table.name, group_columns)}
    free = [name for name in dict.fromkeys(map(table.name, terms.columns)) if name not in supplied]
    held = held_values(table, wanted.at, free)
    if lacking := [name for name in free if name not in held]:
        problem = f"{listed(lacking)} {'are' if lacking[1:] else 'is'} known only at the sites."
        advice = f"Give a GeoTIFF with --rasters, or a value to map at with --at {lacking[0]}=..."
        if grid or outlines or held or wanted.pixel:
            raise ModelError("--covariates", problem, advice)
        return survey, covariates, None, [*notes, f"There are no maps: {problem} {advice}"]
    groups, mixing = read_groups(
        table, counts.sum(axis=1), group_columns, population, wanted.shares
    )
    grid = grid or own_grid(survey.places, outlines, wanted.pixel)
    land = landscape_of(grid, groups, rasters, held, outlines)
    notes += [*mixing, *(outlines.notes if outlines else []), *land.notes]
    notes += [f"The maps are for {name} = {value}." for name, value in wanted.at.items()]
    return survey, covariates, land, notes + _extrapolations(table, land, covariates)


def _refuse_strays(table: Table, places: Places, grid: Grid | None) -> None:
    """One site with a lost sign, or swapped coordinates, would stretch the map and the priors."""
    points = places.points(places.x, places.y, places.crs)
    sites, rows = np.unique(points, axis=0, return_index=True)
    if len(sites) < 10:
        return
    spread = 2 * np.quantile(np.linalg.norm(sites - np.median(sites, axis=0), axis=1), 0.9)
    apart = np.ravel(KDTree(sites).query(sites, [2])[0])
    is_stray = apart > _STRAY * spread
    if grid:
        is_stray &= ~grid.pixels(places)[2][rows]
    if is_stray.any():
        problem = (
            f"This site is {apart[is_stray][0]:,.0f} km from any other, and most lie within "
            f"{spread:,.0f} km of each other."
        )
        advice = "Its coordinates may be swapped, or lack a sign. Correct them, or remove the site."
        raise table.error(rows[is_stray][0], places.names[0], problem, advice)


def _extrapolations(table: Table, land: Landscape, covariates: Covariates) -> list[str]:
    """Notes. This also tries the formula on the rasters' values, to fail before the fit."""
    notes, tried = [], [0]
    for name, values in land.layers.items():
        known = table.numbers(name)
        beyond = np.mean((values < known.min()) | (values > known.max()))
        distinct = np.unique(values, return_index=True)[1]
        tried += list(distinct if len(distinct) <= _MOST_CODES else distinct[[0, -1]])
        if beyond > _EXTRAPOLATED:
            notes.append(
                f"In {beyond:.0%} of the pixels, {name} is outside the survey's range of "
                f"{known.min():.4g} to {known.max():.4g}, so its effect is extrapolated."
            )
    land.designs(covariates, np.array(tried))
    return notes
