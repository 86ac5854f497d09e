"""The house style of figures, which never outlasts the drawing of one."""

import contextlib
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib.rcsetup import cycler

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d4a98", "#333333")
"""Okabe and Ito's palette for colour-blind readers, with a purple for its faint yellow."""
INK, GREY, FAINT = "#1f2933", "#7b8794", "#dde3e8"

_SETTINGS: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-5, 7),
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # a fixed place spares measuring everything beneath the title
    "font.family": ["DejaVu Sans"],
    "font.size": 9,
    "grid.color": FAINT,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "lacewing",
    "svg.image_inline": True,
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "xtick.labelsize": 8,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
    "ytick.labelsize": 8,
}
_ONE_THREAD = threading.RLock()  # matplotlib's settings belong to the whole process


@contextlib.contextmanager
def house_style() -> Iterator[None]:
    """A context, or a decorator, in which text is never read as mathematics."""
    with _ONE_THREAD, matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has its own fonts
        yield
