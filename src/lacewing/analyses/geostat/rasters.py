"""Grids of pixels, and GeoTIFF files.

GDAL is held to its GeoTIFF driver and shown no neighbouring file, so a raster can name nothing.
"""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lacewing.analyses.geostat.places import DEGREES, Places, converted
from lacewing.data.atomic import replacing
from lacewing.errors import ModelError
from lacewing.extras import require
from lacewing.ir.ops import Values

MOST_PIXELS = 20_000_000
_MOST_VALUES = 200_000_000  # in all the bands of a file
_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ALONE = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO"}
_USUAL_NODATA = (-9999, -99999, -32768)
_ALIGNED = 0.01  # of a pixel


@dataclass(frozen=True)
class Grid:
    """`corner` is the outer one of the first pixel, and `size` may be negative. Both are x, y."""

    corner: tuple[float, float]
    size: tuple[float, float]
    shape: tuple[int, int]
    crs: str | None
    is_degrees: bool

    @property
    def far_corner(self) -> tuple[float, float]:
        x, y = self.centres(np.array(self.shape[0] - 0.5), np.array(self.shape[1] - 0.5))
        return float(x), float(y)

    @property
    def middle(self) -> float:
        """Of x."""
        return (self.corner[0] + self.far_corner[0]) / 2

    @property
    def affine(self) -> Any:
        from rasterio import Affine

        return Affine(self.size[0], 0, self.corner[0], 0, self.size[1], self.corner[1])

    def centres(self, rows: Values, columns: Values) -> tuple[Values, Values]:
        return (
            self.corner[0] + (columns + 0.5) * self.size[0],
            self.corner[1] + (rows + 0.5) * self.size[1],
        )

    def positions(self, places: Places) -> tuple[Values, Values]:
        """In the grid's own coordinates."""
        x, y = converted(places.x, places.y, places.crs, self.crs)
        if self.is_degrees:
            x = x - 360 * np.round(np.nan_to_num(x - self.middle, posinf=0) / 360)
        return x, y

    def pixels(self, places: Places) -> tuple[Values, Values, Values]:
        """The row and column of each place, and whether the grid holds it."""
        x, y = self.positions(places)
        rows, columns = (y - self.corner[1]) / self.size[1], (x - self.corner[0]) / self.size[0]
        inside = (rows >= 0) & (rows < self.shape[0]) & (columns >= 0) & (columns < self.shape[1])
        return (
            np.where(inside, rows, 0).astype(int),
            np.where(inside, columns, 0).astype(int),
            inside,
        )

    def __str__(self) -> str:
        (x, y), (far_x, far_y) = self.corner, self.far_corner
        return (
            f"{self.shape[1]:,} x {self.shape[0]:,} pixels, from {x:.8g}, {y:.8g} to "
            f"{far_x:.8g}, {far_y:.8g}"
        )


@dataclass(frozen=True, eq=False)
class Band:
    """NaN where there are no data. Its name is its file's or, among several, its description."""

    origin: str
    name: str
    grid: Grid
    values: Values

    def at(self, places: Places) -> Values:
        rows, columns, inside = self.grid.pixels(places)
        return np.where(inside, self.values[rows, columns].astype(float), np.nan)


def read_bands(paths: Sequence[Any]) -> list[Band]:
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise ModelError(None, "A raster is given by the path of its GeoTIFF.")
    return [band for path in paths for band in _read(os.fspath(path))]


def _read(origin: str) -> list[Band]:
    require("maps", "rasterio")
    import rasterio

    path = Path(origin).resolve()
    if not path.is_file():
        raise ModelError(origin, "There is no such file.")
    try:
        with path.open("rb") as file:
            if file.read(4) not in _SIGNATURES:
                raise ModelError(origin, "This is not a GeoTIFF.", "Export it as one from a GIS.")
        with rasterio.Env(**_ALONE), warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(path, driver="GTiff") as raster:
                grid, stem = _grid_of(raster, origin), Path(origin).stem
                names = [
                    stem if raster.count == 1 else name or f"{stem}_{k}"
                    for k, name in enumerate(raster.descriptions, 1)
                ]
                return [
                    Band(origin, name, grid, _values(raster, k, origin))
                    for k, name in enumerate(names)
                ]
    except (OSError, rasterio.errors.RasterioError, rasterio.errors.CRSError) as error:
        problem = f"This GeoTIFF cannot be read: {str(error.__cause__ or error).rstrip('.')}."
        raise ModelError(origin, problem, "It may be damaged, or only partly copied.") from None


def _grid_of(raster: Any, origin: str) -> Grid:
    if raster.tags(ns="OVERVIEWS"):  # GDAL would open that file to look for a mask
        problem = "This GeoTIFF names another file for its overviews."
        raise ModelError(origin, problem, "Export it again from a GIS, as one file.")
    affine, pixels = raster.transform, raster.width * raster.height
    if affine.is_identity or affine.is_degenerate or not np.isfinite(affine[:6]).all():
        advice = "Export it as a GeoTIFF. World files (.tfw) and .aux.xml files are not read."
        raise ModelError(origin, "This TIFF does not say where on Earth it lies.", advice)
    if affine.b or affine.d:
        raise ModelError(origin, "This raster is rotated.", "Warp it so that north is up.")
    if pixels > MOST_PIXELS or pixels * raster.count > _MOST_VALUES:
        problem = (
            f"This has {pixels:,} pixels in each of {raster.count} bands. The limits are "
            f"{MOST_PIXELS:,} pixels, and {_MOST_VALUES:,} values in all."
        )
        raise ModelError(origin, problem, "Clip it to the study area, or use larger pixels.")
    crs = raster.crs.to_string() if raster.crs else None
    is_degrees = bool(crs and raster.crs.is_geographic)
    return Grid((affine.c, affine.f), (affine.a, affine.e), raster.shape, crs, is_degrees)


def _values(raster: Any, band: int, origin: str) -> Values:
    masked = raster.read(band + 1, masked=True)
    with np.errstate(over="ignore"):
        values = masked.astype(np.float32).filled(np.nan)
    if (odd := np.isin(values, _USUAL_NODATA) | (abs(values) > 1e30)).any():
        found = f"{values.flat[odd.argmax()]:.8g}"
        problem = f"{odd.sum():,} pixels are {found}, which the file does not declare as nodata."
        raise ModelError(origin, problem, f"Declare it: gdal_translate -a_nodata {found} IN OUT")
    return np.asarray(values * raster.scales[band] + raster.offsets[band], np.float32)


def common_grid(bands: Sequence[Band], places: Places) -> Grid:
    """The one grid of all the rasters, which must hold some of the sites."""
    first, grid = bands[0], bands[0].grid
    for band in bands[1:]:
        other = band.grid
        advice = (
            "Resample the covariates onto the population's grid, with gdalwarp or QGIS's Align "
            "Rasters. Resampling a population changes its total, unless it is by the sum."
        )
        if other.crs != grid.crs:
            own, wanted = (str(each.crs or "none")[:60] for each in (other, grid))
            problem = f"Its CRS is {own}, but that of {first.origin} is {wanted}."
            raise ModelError(band.origin, problem, advice)
        gaps = np.subtract([other.corner, other.far_corner], [grid.corner, grid.far_corner])
        if other.shape != grid.shape or abs(gaps / grid.size).max() > _ALIGNED:
            problem = f"Its grid is {other}, but that of {first.origin} is {grid}."
            raise ModelError(band.origin, problem, advice)
    if grid.is_degrees and places.crs is None:
        problem = "This raster is in degrees, and the sites' CRS is not known."
        raise ModelError(first.origin, problem, "Give its EPSG code with --crs.")
    if grid.crs is None:
        grid = replace(grid, crs=places.crs, is_degrees=places.crs == DEGREES)
    require_overlap(grid, places, first.origin)
    return grid


def require_overlap(grid: Grid, places: Places, origin: str) -> None:
    inside = grid.pixels(places)[2].mean()
    swapped = grid.pixels(replace(places, x=places.y, y=places.x))[2].mean()
    east, north = places.names
    if swapped > 2 * inside and inside < 0.5:
        problem = (
            f"{inside:.0%} of the survey's rows lie on this map, but {swapped:.0%} would if "
            f"{east} and {north} were swapped."
        )
        raise ModelError(origin, problem, "Longitude is east-west, and latitude is north-south.")
    if not inside:
        x, y = grid.positions(places)
        (left, top), (right, bottom) = grid.corner, grid.far_corner
        problem = (
            f"No site lies on this map, which runs from {left:.7g}, {top:.7g} to {right:.7g}, "
            f"{bottom:.7g}. The sites are around {np.median(x):.7g}, {np.median(y):.7g}."
        )
        raise ModelError(origin, problem, "Check the coordinates' signs, and the CRS of each.")


def write_raster(grid: Grid, values: Values, description: str, path: Path) -> None:
    import rasterio

    layout = {"height": grid.shape[0], "width": grid.shape[1], "count": 1, "dtype": "float32"}
    packing = {"compress": "deflate", "predictor": 3, "zlevel": 1, "tiled": True}
    with rasterio.MemoryFile() as memory:
        with memory.open(
            driver="GTiff", crs=grid.crs, transform=grid.affine, nodata=np.nan, **layout | packing
        ) as raster:
            raster.write(values, 1)
            raster.set_band_description(1, description)
        with replacing(path) as scratch:
            scratch.write_bytes(memory.read())
