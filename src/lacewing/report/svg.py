"""A figure as SVG to put inside a page."""

import io
import re
from collections.abc import Callable

import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.collections import Collection
from matplotlib.figure import Figure

from lacewing.report.style import house_style

_MOST_MARKS = 600
_MOST_VERTICES = 12_000
_RASTER_DPI = 144
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
# These would reach, or clash with, the rest of the page.
_GLOBAL = re.compile(r'<style type="text/css">[^<]*</style>|(?<=<g) id="[\w.]+_\d+"')
_PATH, _UNSEEN_DIGITS = re.compile(r'<path d="[^"]*"'), re.compile(r"(?<=\.\d\d)\d+")


def _is_dense(collection: Collection) -> bool:
    paths = collection.get_paths()
    marks = max(len(paths), np.shape(collection.get_offsets())[0])
    return marks > _MOST_MARKS or sum(len(path) for path in paths) > _MOST_VERTICES


def _rasterise_dense_layers(figure: Figure) -> None:
    for axes in figure.axes:
        for collection in axes.collections:
            if _is_dense(collection):
                collection.set_rasterized(True)
        for line in axes.lines:
            limit = _MOST_VERTICES if line.get_marker() in ("None", "", None) else _MOST_MARKS
            if np.size(line.get_xdata()) > limit:
                line.set_rasterized(True)


@house_style()
def inline_svg(draw: Callable[[], Figure]) -> str:
    figure = draw()
    _rasterise_dense_layers(figure)
    text = io.StringIO()
    figure.set_dpi(_RASTER_DPI)
    canvas = FigureCanvasSVG(figure)  # savefig would draw it twice
    canvas.print_svg(text, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
    svg = text.getvalue()
    svg = _GLOBAL.sub("", svg[svg.index("<svg") :])
    return _PATH.sub(lambda path: _UNSEEN_DIGITS.sub("", path[0]), svg)
