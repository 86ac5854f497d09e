"""The pixels to predict: their grid, regions, people and covariates."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lacewing.analyses.areas.graph import some
from lacewing.analyses.areas.outlines import Outlines
from lacewing.analyses.geostat.covariates import Covariates
from lacewing.analyses.geostat.groups import Group
from lacewing.analyses.geostat.places import DEGREES, Places
from lacewing.analyses.geostat.rasters import MOST_PIXELS, Band, Grid, require_overlap
from lacewing.data import Table
from lacewing.data.cells import cell_number
from lacewing.errors import ModelError, listed
from lacewing.extras import require
from lacewing.ir.ops import Values

_USUAL_PIXELS = 15_000
_MARGIN = 0.05
_MOST_FILLED = 0.05  # of the people
_MOST_OVERLAP = 0.001  # of the pixels: more than slivers between simplified outlines


@dataclass(frozen=True, eq=False)
class Landscape:
    """Arrays by pixel follow `pixels`, which are positions in the flattened grid.

    Attributes:
        region: By pixel, a position in `regions`, or 0 if there are none.
        layers: By pixel, the covariates that come from rasters.
        held: Covariates that have one value everywhere.
        shapes: The regions' outlines, in the grid's CRS.
    """

    grid: Grid
    pixels: Values
    groups: list[Group]
    regions: list[str]
    region: Values
    layers: dict[str, Values]
    held: dict[str, str | float]
    shapes: Any
    notes: list[str]

    @property
    def has_people(self) -> bool:
        return self.groups[0].band is not None

    def weights(self, part: slice) -> Values:
        """(group, pixel): people, or else area."""
        pixels = self.pixels[part]
        area = np.ones(len(pixels))
        if self.grid.is_degrees:
            area = np.cos(np.radians(self.grid.centres(*divmod(pixels, self.grid.shape[1]))[1]))
        amounts = [each.band.values.ravel()[pixels] if each.band else area for each in self.groups]
        shares = [[each.share] for each in self.groups]
        return np.asarray(np.nan_to_num(np.array(amounts, float) * shares))

    def designs(self, covariates: Covariates, part: slice | Values) -> tuple[Values, list[Values]]:
        """The first group's covariates, and what each group adds: one row, if that is constant."""
        first, *others = self.groups
        x = self._x(covariates, first, part)
        if others and covariates.has_crossed(self.layers, first.values):
            return x, [0 * x[:1], *(self._x(covariates, each, part) - x for each in others)]
        rows = [self._x(covariates, each, slice(1)) for each in self.groups]
        return x, [each - rows[0] for each in rows]

    def _x(self, covariates: Covariates, group: Group, part: slice | Values) -> Values:
        """With a column of ones, and only one row if no covariate varies over the map."""
        rows = len(self.pixels[part]) if self.layers else 1
        columns = {name: np.full(rows, value) for name, value in (self.held | group.values).items()}
        columns |= {name: values[part].astype(float) for name, values in self.layers.items()}
        return np.column_stack([np.ones(rows), covariates.coded(columns, rows)]).astype(np.float32)

    def on_grid(self, values: Values) -> Values:
        found = np.full(self.grid.shape, np.nan, np.float32)
        found.ravel()[self.pixels] = values
        return found


def held_values(table: Table, at: Mapping[str, str], free: Sequence[str]) -> dict[str, str | float]:
    """`free` are the covariates that neither a raster nor a group supplies."""
    held: dict[str, str | float] = {}
    for given, text in at.items():
        if given not in table or (name := table.name(given)) not in free:
            advice = f"It can hold {listed(free)}, as in {free[0]}=1." if free else ""
            raise ModelError(
                "--at", f'"{given or text}" is not a covariate that lacks a map.', advice
            )
        if not table.is_numeric(name):
            held[name] = text
        elif (value := cell_number(text)) is None or not math.isfinite(value):
            raise ModelError("--at", f'{name} is a number, and "{text}" is not.')
        else:
            held[name] = value
    return held


def own_grid(places: Places, outlines: Outlines | None, pixel: float | None) -> Grid:
    """Over the regions, or else around the sites, with square pixels of `pixel` km."""
    is_degrees = places.crs == DEGREES
    if outlines:
        bounds = _in_crs(
            outlines, places.crs, places.x.mean() if is_degrees else None
        ).total_bounds.reshape(2, 2)
    else:
        bounds = np.array([[places.x.min(), places.y.min()], [places.x.max(), places.y.max()]])
        bounds += _MARGIN * np.ptp(bounds, axis=0).max() * np.array([[-1], [1]])
    if is_degrees:
        bounds[:, 1] = bounds[:, 1].clip(-90, 90)
    extent = bounds[1] - bounds[0]
    nudged = bounds.mean(axis=0) + np.vstack([np.zeros(2), 1e-4 * np.diag(extent)])
    middle, *beside = places.points(nudged[:, 0], nudged[:, 1], places.crs)
    kilometres = 1e4 * np.linalg.norm(beside - middle, axis=1)
    side = pixel or float(f"{math.sqrt(kilometres.prod() / _USUAL_PIXELS):.2g}")
    columns, rows = np.ceil(kilometres / side)
    if not rows * columns <= MOST_PIXELS:
        problem = f"this makes {rows * columns:,.0f} pixels, and the limit is {MOST_PIXELS:,}."
        raise ModelError("--pixel", problem, "It is in km.")
    width, height = map(float, extent * side / kilometres)
    corner = float(bounds[0, 0]), float(bounds[1, 1])
    grid = Grid(corner, (width, -height), (int(rows), int(columns)), places.crs, is_degrees)
    if outlines:
        require_overlap(grid, places, outlines.origin)
    return grid


def _in_crs(outlines: Outlines, crs: str | None, longitude: float | None) -> Any:
    """In degrees, each part is put within 180 of that longitude, as a map may span the 180th."""
    shapes = outlines.shapes
    shapes = shapes.to_crs(crs) if crs and shapes.crs else shapes
    if longitude is None or not 180 < abs(shapes.total_bounds[::2] - longitude).max() < 540:
        return shapes
    from shapely import affinity, get_parts, union_all

    def near(part: Any) -> Any:
        return affinity.translate(part, 360 * round((longitude - part.centroid.x) / 360))

    return shapes.apply(lambda shape: union_all([near(part) for part in get_parts(shape)]))


def landscape_of(
    grid: Grid,
    groups: list[Group],
    rasters: Mapping[str, Band],
    held: dict[str, str | float],
    outlines: Outlines | None,
) -> Landscape:
    notes: list[str] = []
    is_mapped, people = np.ones(grid.shape, bool), None
    if bands := [(each.share, each.band) for each in groups if each.band]:
        is_mapped = np.any([~np.isnan(band.values) for _, band in bands], axis=0)
        people = np.sum([share * np.nan_to_num(band.values) for share, band in bands], axis=0)
    shapes, region = None, np.zeros(grid.shape, np.int32)
    if outlines:
        shapes = _in_crs(outlines, grid.crs, grid.middle if grid.is_degrees else None)
        region = _burn(shapes, grid, outlines.origin, notes)
        if people is not None and (outside := people[region < 0].sum(dtype=float)) >= 1:
            notes.append(f"{outside:,.0f} people live outside every region, and are in no total.")
        is_mapped &= region >= 0
    if people is not None and not people[is_mapped].any():
        problem = f"Nobody lives {'in any region' if outlines else 'on this map'}."
        raise ModelError(bands[0][1].origin, problem, "Check that the files cover the same land.")
    layers = {}
    for name, band in rasters.items():
        layers[name] = band.values if people is None else _filled(band, people * is_mapped, notes)
    for values in layers.values():
        is_mapped &= ~np.isnan(values)
    if not len(pixels := np.flatnonzero(is_mapped)):
        raise ModelError(outlines.origin if outlines else "--rasters", "No pixel can be mapped.")
    layers = {name: values.ravel()[pixels] for name, values in layers.items()}
    found = Landscape(grid, pixels, groups, [], region.ravel()[pixels], layers, held, shapes, notes)
    if not outlines:
        return found
    used, numbers = np.unique(found.region, return_inverse=True)
    if empty := [outlines.ids[k] for k in np.setdiff1d(np.arange(len(outlines.ids)), used)]:
        notes.append(f"These regions hold no mapped pixel, and have no totals: {some(empty)}.")
    return replace(found, regions=[outlines.ids[k] for k in used], region=numbers)


def _burn(shapes: Any, grid: Grid, origin: str, notes: list[str]) -> Values:
    """Each pixel's region, by its centre, or -1."""
    require("maps", "rasterio")
    import shapely
    from rasterio.features import rasterize

    numbered = list(zip(shapes, range(len(shapes)), strict=True))
    last, first = (
        rasterize(each, grid.shape, fill=-1, transform=grid.affine, dtype="int32")
        for each in (numbered, numbered[::-1])
    )
    if (first < 0).all():
        problem = f"No region lies on the map, which is {grid}."
        raise ModelError(origin, problem, "Check the CRS of each, and the order of coordinates.")
    if (shared := first != last).sum() > _MOST_OVERLAP * (first >= 0).sum():
        one, other = (shapes.index[each[shared][0]] for each in (first, last))
        advice = "Give one level of regions at a time, so that nobody is counted twice."
        raise ModelError(origin, f"Regions overlap, such as {one} and {other}.", advice)
    frame = shapely.box(*grid.corner, *grid.far_corner)
    covered = shapely.area(shapely.intersection(shapely.make_valid(shapes.to_numpy()), frame))
    if (is_cut := (covered > 0) & (covered < 0.99 * shapely.area(shapes.to_numpy()))).any():
        cut = some(list(shapes.index[is_cut]))
        notes.append(f"These regions run off the raster, so their totals are for a part: {cut}.")
    return np.asarray(first)


def _filled(band: Band, people: Values, notes: list[str]) -> Values:
    """Coasts never quite agree, and leaving out those who live there would lower the totals."""
    from scipy import ndimage

    is_absent = np.isnan(band.values)
    if not (gaps := is_absent & (people > 0)).any():
        return band.values
    share = people[gaps].sum(dtype=float) / people.sum(dtype=float)
    found = f"has no data in {gaps.sum():,} pixels, where {share:.2%} of the people live"
    if share > _MOST_FILLED:
        advice = "Fill the gaps, or use --regions to leave that land out."
        raise ModelError(band.origin, f"This {found}.", advice)
    notes.append(f"{band.name} {found}. They take the value of the nearest pixel that has one.")
    nearest = ndimage.distance_transform_edt(is_absent, return_distances=False, return_indices=True)
    return np.where(gaps, band.values[tuple(nearest)], band.values)
