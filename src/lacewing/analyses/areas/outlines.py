"""One valid polygon for each id of a boundary file, and which of them touch."""

from __future__ import annotations

import os
from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lacewing.analyses.areas.boundaries import read_boundaries
from lacewing.analyses.areas.graph import in_natural_order, some
from lacewing.data.cells import number_label
from lacewing.data.objects import is_na
from lacewing.errors import ModelError, listed
from lacewing.ir.ops import Values

if TYPE_CHECKING:
    from geopandas import GeoDataFrame, GeoSeries

_DBF_NAME_LENGTH = 10
_NAME_COLUMNS = ("name", "nom", "nombre", "naam")
_ROUNDING = 1e-9  # of the map's extent: a gap this small is the arithmetic's, and not the land's
_SLIVER = 0.005  # of a typical area's width


@dataclass(frozen=True)
class Outlines:
    """`shapes` is indexed by id, in natural order. `names` is empty if the file gives none."""

    origin: str
    shapes: GeoSeries
    names: dict[str, str]
    notes: list[str]

    @property
    def ids(self) -> list[str]:
        return list(self.shapes.index)

    def touching(self, snap: float = 0) -> Values:
        """Pairs of areas that share a point, overlap, or come within `snap`: queen contiguity."""
        import shapely

        shapes, bounds = self.shapes.to_numpy(), self.shapes.total_bounds
        gap = max(snap, _ROUNDING * (bounds[2:] - bounds[:2]).max())
        pairs = shapely.STRtree(shapes).query(shapes, "dwithin", gap).T
        return np.asarray(pairs[pairs[:, 0] < pairs[:, 1]])

    @property
    def sliver(self) -> float:
        """A gap so narrow beside the areas that it is probably an artefact of simplifying."""
        import shapely

        return float(f"{_SLIVER * np.sqrt(np.median(shapely.area(self.shapes.to_numpy()))):.1g}")


def read_outlines(source: Any, column: str, wanted: Set[str], layer: str | None = None) -> Outlines:
    """From a path or a GeoDataFrame. `wanted` serves only to suggest another column of ids."""
    if isinstance(source, str | os.PathLike):
        origin, frame = os.fspath(source), read_boundaries(Path(source), layer)
    elif not hasattr(source, "total_bounds"):
        raise ModelError("the boundaries", "Give a path, or a GeoDataFrame.")
    else:
        origin, frame = "the boundaries", source.reset_index(drop=source.index.name is None)
    if not len(frame):
        raise ModelError(origin, "This holds no areas.")
    ids = _labels(frame[_id_column(frame, column, wanted, origin)])
    if "" in ids:
        raise ModelError(f"{origin}, feature {ids.index('') + 1}", f"Its {column} is missing.")
    shapes, notes = _polygons(frame.geometry.set_axis(ids), origin)
    named = [each for each in frame.columns if str(each).casefold() in _NAME_COLUMNS]
    names = dict(sorted(zip(ids, _labels(frame[named[0]]), strict=True))) if named else {}
    return Outlines(origin, shapes, names, notes)


def _labels(cells: Any) -> list[str]:
    def label(cell: object) -> str:
        if cell is None or is_na(cell) or cell != cell:
            return ""
        return number_label(cell) if isinstance(cell, float) else str(cell).strip()

    return [label(cell) for cell in cells.tolist()]


def _id_column(frame: GeoDataFrame, column: str, wanted: Set[str], origin: str) -> Any:
    headings = [each for each in frame.columns if each != frame.geometry.name]
    if column in headings:
        return column
    for spelling in (column.casefold(), column.casefold()[:_DBF_NAME_LENGTH]):
        if found := [each for each in headings if str(each).casefold() == spelling]:
            return found[0]
    # Never chosen unasked: a row number such as OBJECTID can match the ids 1 to n by accident.
    likely = [str(h) for h in headings if len(wanted & set(_labels(frame[h]))) > len(wanted) / 2]
    advice = f"Its columns are {listed([str(each) for each in headings]) or 'only the outlines'}. "
    advice += f"{listed(likely)} may hold the ids. " if likely else ""
    advice += "Name the column of ids with --area-id."
    raise ModelError(origin, f"There is no column {column}.", advice)


def _polygons(shapes: GeoSeries, origin: str) -> tuple[GeoSeries, list[str]]:
    import shapely

    notes = []
    finite = np.isfinite(shapes.bounds).all(axis=1)
    is_area = shapes.geom_type.isin(["Polygon", "MultiPolygon", "GeometryCollection"]) & finite
    kept = shapes[is_area].force_2d()
    if (invalid := ~kept.is_valid).any():
        kept[invalid] = kept[invalid].make_valid(method="structure", keep_collapsed=False)
        notes.append(
            f"Invalid outlines were repaired: {some(in_natural_order(kept.index[invalid]))}."
        )
    kept = kept[shapely.area(kept.to_numpy()) > 0]
    if lacking := set(shapes.index).difference(kept.index):
        problem = f"These areas have no polygon: {some(in_natural_order(lacking))}."
        raise ModelError(origin, problem, "Points and lines cannot say which areas touch.")
    if kept.index.has_duplicates:
        repeated = in_natural_order(kept.index[kept.index.duplicated()])
        notes.append(f"Outlines that share an id were merged into one area: {some(repeated)}.")
        kept = kept.to_frame("geometry").dissolve(level=0).geometry
    return kept.loc[in_natural_order(kept.index)], notes
