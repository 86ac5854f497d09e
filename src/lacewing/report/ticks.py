"""Each tick's own number, where matplotlib would use markup or a factor set to one side."""

import numpy as np
from matplotlib import ticker
from matplotlib.axis import Axis

from lacewing.text.numbers import number

_MARKED_UP = (ticker.LogFormatterMathtext, ticker.LogitFormatter)


def write_plainly(axis: Axis) -> None:
    """Labels that the plot's maker chose are left alone."""
    if type(axis.get_major_formatter()) is ticker.ScalarFormatter:
        ends = axis.get_view_interval()
        if not 1e-4 <= (size := np.abs(ends).max()) < 1e7:  # a title would hide the factor
            digits = int(np.log10(size / (np.ptp(ends) or size or 1) + 1)) + 3
            axis.set_major_formatter(lambda value, _: f"{value:.{digits}g}")
        return
    if isinstance(axis.get_minor_formatter(), _MARKED_UP):
        axis.set_minor_formatter(ticker.NullFormatter())
    if not isinstance(axis.get_major_formatter(), _MARKED_UP):
        return
    axis.set_major_formatter(lambda value, _: number(value).replace("-", "\N{MINUS SIGN}"))
    if type(axis.get_major_locator()) is ticker.LogLocator:
        decades = np.ptp(np.log10(axis.get_view_interval()))
        if decades < 2.5:  # too few powers of ten to read the axis by
            rounded = ticker.LogLocator(subs=(1, 2, 5))
            axis.set_major_locator(ticker.AutoLocator() if decades < 0.8 else rounded)
