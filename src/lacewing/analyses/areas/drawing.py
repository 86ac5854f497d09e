"""Choropleth maps: SVG that shows values on hover and needs no script, or a matplotlib figure."""

from __future__ import annotations

import html
import itertools
import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lacewing.analyses.areas.colours import Scale
from lacewing.analyses.areas.outlines import Outlines
from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.report.cells import number
from lacewing.report.document import Markup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GRID = 2400  # steps along the map's longer side, each well under a pixel
_PAGE, _GAP, _TITLE, _KEY = 800, 24, 26, 46  # pixels
_MOST_AREAS_IN_SMALL_MAP = 1_000
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


@dataclass(frozen=True)
class Layer:
    """One map. `values` and `details`, for the hover text, follow the order of the outlines."""

    title: str
    values: Values
    scale: Scale
    details: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class Canvas:
    """Outlines, projected and simplified once for any number of maps."""

    outlines: Outlines

    @cached_property
    def rings(self) -> list[list[Values]]:
        """Each area's rings, in whole steps from the top left. Holes wind the other way."""
        import shapely

        flat = self._projected()
        west, south, east, north = shapely.total_bounds(flat)
        step = max(east - west, north - south) / _GRID
        placed = shapely.transform(flat, lambda xy: (xy - (west, north)) / (step, -step))
        simple = shapely.orient_polygons(shapely.simplify(placed, 1.0))
        parts, area_of_part = shapely.get_parts(simple, return_index=True)
        rings, part_of_ring = shapely.get_rings(parts, return_index=True)
        points = np.round(shapely.get_coordinates(rings)).astype(np.int64)
        ends = np.cumsum(shapely.get_num_coordinates(rings))[:-1]
        by_area: list[list[Values]] = [[] for _ in flat]
        for area, ring in zip(area_of_part[part_of_ring], np.split(points, ends), strict=True):
            by_area[area].append(ring)
        return by_area

    def _projected(self) -> Values:
        """Degrees go to an equal-area projection about the map's middle, across 180° too."""
        import pyproj
        import shapely

        shapes = self.outlines.shapes
        farthest = abs(shapes.total_bounds[1::2]).max()
        if not (shapes.crs and shapes.crs.is_geographic and farthest <= 90):
            return np.asarray(shapes.to_numpy())
        corners = shapes.bounds.to_numpy().reshape(-1, 2)
        turns = np.exp(1j * np.radians(corners[:, 0]))
        middle = np.mean(turns)
        if abs(np.angle(turns / middle)).max() > math.pi / 2:
            project = pyproj.Proj(proj="eqearth")
        else:
            longitude, latitude = float(np.angle(middle, deg=True)), float(corners[:, 1].mean())
            project = pyproj.Proj(proj="laea", lon_0=longitude, lat_0=latitude)
        return np.asarray(shapely.transform(shapes.to_numpy(), project, interleaved=False))

    @cached_property
    def size(self) -> Values:
        return np.asarray(np.concatenate([r for own in self.rings for r in own]).max(axis=0) + 1)

    @cached_property
    def paths(self) -> list[str]:
        def path(ring: Values) -> str:
            steps = " ".join(map(str, np.diff(ring[:-1], axis=0).ravel().tolist()))
            return f"M{ring[0, 0]} {ring[0, 1]}l{steps.replace(' -', '-')}z"

        return ["".join(map(path, own)) for own in self.rings]

    @cached_property
    def captions(self) -> list[str]:
        names = [self.outlines.names.get(label, "") for label in self.outlines.ids]
        return [
            f"{name} ({label})" if name and name != label else label
            for name, label in zip(names, self.outlines.ids, strict=True)
        ]


@dataclass(frozen=True)
class Maps:
    """One map, or several side by side. Neighbours that share a scale share its key."""

    canvas: Canvas
    layers: Sequence[Layer]

    @property
    def _is_fine(self) -> bool:
        return len(self.canvas.rings) > _MOST_AREAS_IN_SMALL_MAP

    @property
    def _tallest(self) -> int:
        return 700 if self._is_fine else 480

    @property
    def _columns(self) -> int:
        width, height = self.canvas.size
        count, is_fine = len(self.layers), self._is_fine
        if count < 4 and (width > 2 * height or is_fine):
            return 1
        return min(count, 2 if count == 4 or is_fine or width > 1.4 * height else 3)

    def _rows(self) -> Iterator[tuple[Sequence[Layer], list[tuple[Scale, int, int]]]]:
        """Each row's layers, and its keys with the first column and the number that each spans."""
        columns = self._columns
        for start in range(0, len(self.layers), columns):
            row = self.layers[start : start + columns]
            scales = [layer.scale for layer in self.layers[start : start + columns + 1]]
            keys = []
            if len(scales) == len(row) or len(set(scales)) > 1:  # else a later row has the key
                for scale, run in itertools.groupby(range(len(row)), scales.__getitem__):
                    spanned = list(run)
                    keys.append((scale, spanned[0], len(spanned)))
            yield row, keys

    def svg(self) -> str:
        width = (_PAGE + _GAP) / self._columns - _GAP
        zoom = min(width / self.canvas.size[0], self._tallest / self.canvas.size[1])
        margin, parts, top = (width - zoom * self.canvas.size[0]) / 2, [], 0.0
        for row, keys in self._rows():
            for column, layer in enumerate(row):
                left = column * (width + _GAP)
                parts += [
                    f'<text x="{left + width / 2:.0f}" y="{top + 16:.0f}" font-size="14" '
                    f'font-weight="600">{_escaped(layer.title)}</text>',
                    f'<g transform="translate({left + margin:.0f} {top + _TITLE:.0f}) '
                    f'scale({zoom:.4f})" stroke="#52606d" stroke-linejoin="round" '
                    f'stroke-width="{self._line_width(zoom) / zoom:.2f}">{self._areas(layer)}</g>',
                ]
            top += _TITLE + zoom * self.canvas.size[1] + 12
            for scale, column, span in keys:
                centre = column * (width + _GAP) + (span * (width + _GAP) - _GAP) / 2
                parts.append(_key(scale, centre, top, min(0.8 * width * span, 320)))
            top += _KEY * bool(keys)
        label = _escaped("; ".join(layer.title for layer in self.layers))
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="map" role="img" aria-label="{label}" '
            f'width="{_PAGE}" viewBox="0 0 {_PAGE} {top:.0f}" font-family="system-ui,sans-serif" '
            'font-size="12" text-anchor="middle" fill="#1f2933"><style>.map path:hover{stroke:#000;'
            f"stroke-width:2;vector-effect:non-scaling-stroke}}</style>{''.join(parts)}</svg>"
        )

    def _line_width(self, zoom: float) -> float:
        """In pixels: thinner where areas are small, so that borders do not hide the colours."""
        typical = zoom * math.sqrt(self.canvas.size.prod() / len(self.canvas.rings))
        return min(0.5, typical / 80)

    def _areas(self, layer: Layer) -> str:
        details = layer.details or [number(value) or "no value" for value in layer.values.tolist()]
        hovers = map("{}: {}".format, self.canvas.captions, details)
        cells = self.canvas.paths, layer.scale.colours(layer.values), hovers
        return "".join(
            f'<path fill="{colour}" d="{path}"><title>{_escaped(hover)}</title></path>'
            for path, colour, hover in zip(*cells, strict=True)
        )

    def markup(self, caption: str) -> Markup:
        """A block for a report."""
        return Markup(self.svg(), caption)

    def _repr_html_(self) -> str:
        return self.svg()

    def figure(self) -> Figure:
        from matplotlib.collections import PathCollection
        from matplotlib.colorbar import Colorbar
        from matplotlib.colors import ListedColormap
        from matplotlib.path import Path as Outline

        from lacewing.report.figures import figure, house_style

        shapes = [
            Outline.make_compound_path(*(Outline(ring, closed=True) for ring in own))
            for own in self.canvas.rings
        ]
        rows, (width, height) = list(self._rows()), self.canvas.size
        inches = min(8 / self._columns * height / width, self._tallest / 100)
        with house_style():
            tall = len(rows) * (inches + 0.3) + 0.5 * sum(bool(keys) for _, keys in rows)
            made, grid = figure(len(rows), self._columns, 8, tall, squeeze=False)
            for panels, (row, keys) in zip(grid, rows, strict=True):
                for axes in panels:
                    axes.set(xlim=(0, width), ylim=(height, 0), aspect=1)
                    axes.set_axis_off()
                for axes, layer in zip(panels, row, strict=False):
                    colours = layer.scale.colours(layer.values)
                    line = self._line_width(100 * inches / height)
                    axes.add_collection(
                        PathCollection(shapes, facecolors=colours, edgecolors="#52606d", lw=line)
                    )
                    axes.set_title(layer.title, loc="center")
                for scale, column, span in keys:
                    place = (0.25 + (span - 1) / 2, -0.16 / inches, 0.5, 0.1 / inches)
                    key = Colorbar(
                        panels[column].inset_axes(place),
                        cmap=ListedColormap(scale.shades),
                        orientation="horizontal",
                    )
                    positions, labels = zip(*scale.ticks, strict=True)
                    key.set_ticks(positions, labels=labels)
        return made

    def save(self, path: str | os.PathLike[str]) -> None:
        """As .html or .svg, which show values on hover, or as .png or .pdf."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".html", ".svg", ".png", ".pdf"):
            raise ModelError(os.fspath(path), "A map is saved as .html, .svg, .png or .pdf.")
        try:
            if suffix in (".png", ".pdf"):
                from lacewing.report.figures import house_style

                with house_style():
                    self.figure().savefig(path, dpi=160)
            else:
                start = '<!DOCTYPE html><meta charset="utf-8"><title>Map</title>'
                Path(path).write_text(start * (suffix == ".html") + self.svg(), encoding="utf-8")
        except OSError as error:
            problem = f"The map could not be written: {error.strerror}."
            raise ModelError(os.fspath(path), problem) from None


def _escaped(text: str) -> str:
    return html.escape(_NOT_XML.sub("", text))


def _key(scale: Scale, centre: float, top: float, width: float) -> str:
    left, step = centre - width / 2, width / len(scale.shades)
    shades = "".join(
        f'<rect x="{left + k * step:.1f}" y="{top:.0f}" width="{step + 0.5:.1f}" height="10" '
        f'fill="{shade}"/>'
        for k, shade in enumerate(scale.shades)
    )
    return shades + "".join(
        f'<text x="{left + at * width:.0f}" y="{top + 25:.0f}">{label}</text>'
        for at, label in scale.ticks
    )
