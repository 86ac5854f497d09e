"""Maps of any values by area, and of fits side by side."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lacewing.analyses.areas import PROBABILITIES, Canvas, Layer, Maps, Scale
from lacewing.analyses.areas.boundaries import read_boundaries
from lacewing.analyses.areas.columns import layer
from lacewing.analyses.areas.geography import has_outlines
from lacewing.analyses.areas.graph import in_natural_order, some
from lacewing.analyses.areas.joining import mismatch
from lacewing.analyses.areas.outlines import Outlines, read_outlines
from lacewing.analyses.mapping.atlas import Atlas
from lacewing.analyses.options import PathInput, TableInput
from lacewing.data import Table, read_table
from lacewing.errors import ModelError, listed

_SCALES = ("linear", "ratio", "probability")


def map_values(
    table: TableInput | pd.Series,
    areas: Any,
    *,
    id: str = "id",
    values: str | Sequence[str] | None = None,
    scale: str = "linear",
    area_id: str | None = None,
    layer: str | None = None,
    title: str | None = None,
) -> Maps:
    """Draw values by area. The result shows in a notebook, and has `save(path)` and `figure()`.

    Args:
        table: A table with a row for each area; or a Series or a dict, from id to value.
        areas: Boundaries, as a path or a GeoDataFrame. Areas that the table lacks are grey.
        id: The column of ids, in the table and, unless `area_id` names another, in the boundaries.
        values: The columns to draw, side by side on one scale. Needed if there are several.
        scale: "linear"; "ratio", logarithmic and centred on 1; or "probability".
        layer: Of a file of boundaries that has several.
        title: Of a single map. By default, the name of its column.
    """
    if scale not in _SCALES:
        raise ModelError("scale", f'"{scale}" is not one of {listed(_SCALES)}.')
    if isinstance(table, Mapping) and all(map(pd.api.types.is_scalar, table.values())):
        table = pd.Series(table)
    if isinstance(table, pd.Series):
        table = {id: table.index.to_numpy(), str(table.name or "value"): table.to_numpy()}
    rows = read_table(table)
    columns = [values] if isinstance(values, str) else list(values or ())
    if not columns and len(columns := [x for x in rows.names if x != rows.name(id)]) != 1:
        raise ModelError("values", f"name the columns to draw, from {listed(columns) or 'none'}.")
    if not has_outlines(areas):
        raise ModelError(
            "areas", "a map needs a shapefile, GeoJSON, a GeoPackage or a GeoDataFrame."
        )
    outlines = read_outlines(areas, area_id or id, set(rows.labels(id).tolist()), layer)
    bounds = {"ratio": (0, None), "probability": (0, 1)}.get(scale, (None, None))
    frame = _joined(rows, id, outlines, {x: rows.numbers(x, True, *bounds) for x in columns})
    shared = _scale(scale, frame.to_numpy())
    titles = [title] if title and len(columns) == 1 else columns
    layers = [Layer(t, frame[x].to_numpy(), shared) for t, x in zip(titles, columns, strict=True)]
    return Maps(Canvas(outlines), layers)


def _scale(kind: str, values: Any) -> Scale:
    if kind == "probability":
        return PROBABILITIES
    return Scale.of_ratios(values) if kind == "ratio" else Scale.of_values(values)


def _joined(rows: Table, id: str, outlines: Outlines, columns: Mapping[str, Any]) -> pd.DataFrame:
    ids = pd.Index(rows.labels(id).tolist())
    if ids.has_duplicates:
        problem = (
            f"These areas have more than one row: {some(in_natural_order(ids[ids.duplicated()]))}."
        )
        raise rows.error(int(ids.duplicated().argmax()), id, problem)
    if strays := set(ids).difference(outlines.ids):
        raise mismatch(strays, set(outlines.ids).difference(ids), outlines.origin)
    return pd.DataFrame(columns, index=ids).reindex(outlines.ids)


def map_side_by_side(
    *fits: Atlas | PathInput,
    titles: Sequence[str] | None = None,
    column: str = "rr",
    areas: Any = None,
    area_id: str = "id",
) -> Maps:
    """Draw results of `map`, or their folders, on one scale. Several outcomes give a map each.

    Args:
        titles: One for each fit. By default, its model or its folder.
        column: "rr", "smr" or "p_exceed".
        areas: Boundaries, with their ids in `area_id`, if the first fit had none.
    """
    if column not in ("rr", "smr", "p_exceed"):
        raise ModelError("column", f'"{column}" is not one of rr, smr and p_exceed.')
    names = titles or [each.model if isinstance(each, Atlas) else Path(each).name for each in fits]
    if len(fits) < 2 or len(names) != len(fits):
        raise ModelError(None, "Give two fits or more, and a title for each or for none.")
    tables = [_areas_of(each) for each in fits]
    outlines = _outlines(fits[0], areas, area_id, set(tables[0].labels("id").tolist()))
    frames = []
    for name, table in zip(names, tables, strict=True):
        codes, outcomes = table.levels("outcome") if "outcome" in table else (None, [""])
        for k, outcome in enumerate(outcomes):
            own = table if codes is None else table.take(codes == k)
            wanted = [x for x in (column, f"{column}_low", f"{column}_high") if x in own]
            frame = _joined(own, "id", outlines, {x: own.numbers(x, missing=True) for x in wanted})
            frames.append((f"{name}: {outcome}" if outcome else name, frame))
    kind = "probability" if column == "p_exceed" else "ratio"
    shared = _scale(kind, [frame[column] for _, frame in frames])
    return Maps(Canvas(outlines), [layer(frame, column, title, shared) for title, frame in frames])


def _areas_of(fit: Atlas | PathInput) -> Table:
    """Not from the CSV if possible, where an id that looks like a formula has been guarded."""
    if isinstance(fit, Atlas):
        return read_table(fit["areas"])
    if (path := Path(fit) / "areas.gpkg").exists():
        return read_table(read_boundaries(path).drop(columns="geometry"))
    return read_table(Path(fit) / "areas.csv")


def _outlines(fit: Atlas | PathInput, areas: Any, area_id: str, ids: set[str]) -> Outlines:
    if areas is not None:
        return read_outlines(areas, area_id, ids)
    if isinstance(fit, Atlas) and fit.outlines:
        return fit.outlines
    if not isinstance(fit, Atlas) and (path := Path(fit) / "areas.gpkg").exists():
        return read_outlines(path, "id", ids)
    raise ModelError("areas", "the first fit was given no boundaries, so they are needed here.")
