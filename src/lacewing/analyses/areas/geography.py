"""A table's areas, joined by id to a map."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lacewing.analyses.areas.boundaries import SUFFIXES
from lacewing.analyses.areas.graph import AreaGraph, in_natural_order, some
from lacewing.analyses.areas.joining import mismatch
from lacewing.analyses.areas.neighbour_lists import read_neighbours
from lacewing.analyses.areas.outlines import Outlines, read_outlines
from lacewing.data.atomic import replacing
from lacewing.errors import ModelError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Geography:
    """Areas are in the natural order of their ids, whatever the order of any file."""

    graph: AreaGraph
    outlines: Outlines | None
    notes: list[str]

    def write_geopackage(self, table: pd.DataFrame, path: Path) -> None:
        """For a GIS: the table, whose column `id` names areas, with their outlines."""
        from geopandas import GeoDataFrame

        assert self.outlines is not None
        shapes = self.outlines.shapes
        joined = GeoDataFrame(table, geometry=shapes.loc[table["id"]].to_numpy(), crs=shapes.crs)
        with replacing(path) as scratch:
            scratch.write_bytes(_as_geopackage(joined, path.stem))


def _as_geopackage(frame: Any, layer: str) -> bytes:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        frame.to_file(content := io.BytesIO(), driver="GPKG", layer=layer, promote_to_multi=True)
    return content.getvalue()


def has_outlines(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() in SUFFIXES
    return hasattr(source, "total_bounds")


def read_geography(
    source: Any,
    labels: Iterable[str],
    id_column: str,
    *,
    neighbours: Any = None,
    layer: str | None = None,
    snap: float | None = None,
    allow_absent: bool = False,
    absent_advice: str = "",
) -> Geography:
    """The map for a table whose rows have these ids. Every id that fails to match is named.

    Args:
        source: Boundaries (a path or a GeoDataFrame), an edge list or a GAL file.
        id_column: The column of the boundaries that holds the ids.
        neighbours: An edge list or GAL file, to use in place of the boundaries' contiguity.
        snap: The widest gap between neighbours, in the units of the boundaries.
        allow_absent: Whether the map may have areas that the table lacks.
        absent_advice: What to say if it has, and may not.
    """
    wanted, notes = set(map(str, labels)), []

    def check(ids: set[str], origin: str, is_complete: bool) -> None:
        strays, absent = wanted - ids, ids - wanted
        # An edge list names no island. But if it also has ids to spare, the two may be misspelt.
        if (strays and (is_complete or absent)) or (absent and not allow_absent):
            raise mismatch(strays, absent, origin, "" if strays else absent_advice)
        if strays:
            notes.append(f"Ids in no pair are taken as islands: {some(in_natural_order(strays))}.")
        if absent:
            notes.append(
                f"Areas with no rows in the table are estimated from the rest of the map: "
                f"{some(in_natural_order(absent))}."
            )

    outlines = None
    if has_outlines(source):
        outlines = read_outlines(source, id_column, wanted, layer)
        check(set(outlines.ids), outlines.origin, is_complete=True)
        notes += outlines.notes
        if neighbours is None:
            pairs = outlines.touching(snap or 0)
            if snap is None and (near := len(outlines.touching(outlines.sliver)) - len(pairs)):
                notes.append(
                    f"Pairs of areas that almost touch, and are not counted as neighbours: "
                    f"{near:,}. If simplified outlines left the gaps, --snap {outlines.sliver:g} "
                    "closes them."
                )
            return Geography(AreaGraph.of(outlines.ids, pairs), outlines, notes)
        wanted, allow_absent, absent_advice = set(outlines.ids), False, ""
    elif neighbours is not None:
        raise ModelError("--neighbours", "this goes with boundaries, and --areas gives none.")
    listing = read_neighbours(neighbours if outlines else source, wanted)
    check(listing.ids, listing.origin, listing.is_complete)
    ids = in_natural_order(wanted | listing.ids)
    number = {label: k for k, label in enumerate(ids)}
    pairs = np.array([(number[first], number[second]) for first, second in listing.pairs])
    return Geography(AreaGraph.of(ids, pairs), outlines, notes + listing.notes)
