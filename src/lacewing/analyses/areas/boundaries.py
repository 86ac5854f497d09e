"""Reads outlines of areas: a shapefile, zipped or not, GeoJSON, or a GeoPackage.

GDAL chooses a driver by a file's content, and some drivers open whatever the file names. So it sees
only checked copies under fixed names, and never GeoJSON, whose `crs` it may fetch.
"""

from __future__ import annotations

import io
import json
import re
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, TYPE_CHECKING

from lacewing.data import read_source
from lacewing.errors import ModelError, listed
from lacewing.extras import require

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

SUFFIXES = (".shp", ".zip", ".gpkg", ".geojson", ".json")
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_SIGNATURES = {".shp": b"\0\0\x27\x0a", ".gpkg": b"SQLite format 3\0"}
_LARGEST_UNPACKED = 2**31
_FORMATS = "Boundaries are a shapefile (which may be zipped), GeoJSON or a GeoPackage."

Openers = Mapping[PurePath, Callable[[], IO[bytes]]]


def read_boundaries(path: Path, layer: str | None = None) -> GeoDataFrame:
    require("maps", "geopandas", "pyogrio")
    if not path.is_file():
        raise ModelError(str(path), "There is no such file.")
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise ModelError(str(path), f"Its name does not end in {', '.join(SUFFIXES)}.", _FORMATS)
    try:
        if suffix in (".geojson", ".json"):
            return _from_geojson(read_source(path).text, str(path))
        if suffix != ".zip":
            beside = [each for each in path.parent.iterdir() if each.stem == path.stem]
            return _from_copy(path, {p: partial(io.FileIO, p) for p in beside}, layer, str(path))
        with zipfile.ZipFile(path) as archive:
            return _from_archive(archive, layer, str(path))
    except (OSError, zipfile.BadZipFile, RuntimeError, EOFError) as error:
        reason = re.sub(r"'?/\S*/areas\.", f"{path.stem}.", str(error)).rstrip(".")
        raise ModelError(str(path), f"The boundaries cannot be read: {reason}.", _FORMATS) from None


def _from_archive(archive: zipfile.ZipFile, layer: str | None, origin: str) -> GeoDataFrame:
    members: Openers = {
        PurePosixPath(each.filename): partial(archive.open, each)
        for each in archive.infolist()
        if not PurePosixPath(each.filename).name.startswith(".")  # as macOS adds
    }
    if sum(each.file_size for each in archive.infolist()) > _LARGEST_UNPACKED:
        raise ModelError(origin, "This archive unpacks to more than 2 GB.", "Unpack it first.")
    found = {name.stem: name for name in members if name.suffix.lower() == ".shp"}
    if not found:
        raise ModelError(origin, "This archive holds no shapefile (.shp).", _FORMATS)
    return _from_copy(found[_one_layer(list(found), layer, origin)], members, None, origin)


def _one_layer(names: list[str], wanted: str | None, origin: str) -> str:
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    problem = f"There is no layer {wanted}." if wanted else f"This holds {len(names)} layers."
    advice = f"Choose with --layer from {listed(names)}." if names else _FORMATS
    raise ModelError(origin, problem, advice)


def _from_copy(main: PurePath, files: Openers, layer: str | None, origin: str) -> GeoDataFrame:
    import pyogrio

    suffix = main.suffix.lower()
    with files[main]() as file:
        if not file.read(16).startswith(_SIGNATURES[suffix]):
            raise ModelError(origin, f"{main.name} is not really a {suffix} file.", _FORMATS)
    parts = {
        name.suffix.lower(): opener
        for name, opener in files.items()
        if name.with_suffix("") == main.with_suffix("")
        and name.suffix.lower() in (_SHAPEFILE_PARTS if suffix == ".shp" else [suffix])
    }
    if suffix == ".shp" and (lost := [main.stem + s for s in (".shx", ".dbf") if s not in parts]):
        advice = "A shapefile is several files. Keep them in one folder, or in one zip file."
        raise ModelError(origin, f"The shapefile lacks {listed(lost)}.", advice)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of rings and measures, which are repaired or unused
        for ending, opener in parts.items():
            with opener() as source, Path(folder, "areas" + ending).open("wb") as copy:
                shutil.copyfileobj(source, copy)
        copied = Path(folder, "areas" + suffix)
        names = [name for name, geometry in pyogrio.list_layers(copied) if geometry]
        chosen = _one_layer(names, layer if suffix == ".gpkg" else None, origin)
        try:
            frame = pyogrio.read_dataframe(
                copied, layer=chosen, force_2d=True, fid_as_index=True, on_invalid="fix"
            )
        except UnicodeDecodeError:
            advice = "Correct or remove the .cpg file, which names the encoding."
            raise ModelError(origin, "Its text is not in the encoding it states.", advice) from None
        key = pyogrio.read_info(copied, layer=chosen)["fid_column"]  # which may be the areas' id
    return frame.rename_axis(key or None).reset_index(drop=not key or key in frame)


def _from_geojson(text: str, origin: str) -> GeoDataFrame:
    import pandas as pd
    from geopandas import GeoDataFrame
    from shapely.errors import ShapelyError
    from shapely.geometry import shape

    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"{origin}, line {error.lineno}"
        raise ModelError(place, f"This is not valid JSON: {error.msg}.", _FORMATS) from None
    if not isinstance(content, dict) or not isinstance(content.get("features"), list):
        raise ModelError(origin, "This is not a GeoJSON FeatureCollection.", _FORMATS)
    rows, shapes = [], []
    for number, feature in enumerate(content["features"], 1):
        try:
            own = {"id": feature["id"]} if "id" in feature else {}
            rows.append(own | dict(feature.get("properties") or {}))
            shapes.append(shape(feature["geometry"]) if feature.get("geometry") else None)
        except (TypeError, ValueError, LookupError, AttributeError, ShapelyError) as error:
            problem = f"This is not a valid GeoJSON feature: {error}."
            raise ModelError(f"{origin}, feature {number}", problem) from None
    frame = GeoDataFrame(pd.DataFrame(rows, dtype=object), geometry=shapes)
    # Coordinates should be degrees, but older files name an EPSG code, or just hold metres.
    if code := re.search(r"EPSG\D*(?:[\d.]+[:/])?(\d+)", json.dumps(content.get("crs"))):
        return frame.set_crs(f"EPSG:{code[1]}")
    return frame.set_crs("EPSG:4326") if (abs(frame.total_bounds) <= 360).all() else frame
