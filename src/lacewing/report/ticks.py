"""Plain numbers on log axes, where matplotlib's own labels are mathematical markup."""

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import (
    FuncFormatter,
    LogFormatterMathtext,
    LogitFormatter,
    LogLocator,
    NullFormatter,
)

from lacewing.text.numbers import number

_ROUND_MULTIPLES = (
    (0.3, None),
    (0.8, (1, 1.5, 2, 3, 5, 7)),
    (2.5, (1, 2, 5)),
)  # by decades spanned


def write_plainly(axis: Axis) -> None:
    """Labels that the plot's maker chose are left alone."""
    marked_up = (LogFormatterMathtext, LogitFormatter)
    if isinstance(axis.get_minor_formatter(), marked_up):
        axis.set_minor_formatter(NullFormatter())
    if not isinstance(axis.get_major_formatter(), marked_up):
        return
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value).replace("-", "\u2212")))
    if type(axis.get_major_locator()) is LogLocator:
        decades = np.ptp(np.log10(axis.get_view_interval()))
        for most, multiples in _ROUND_MULTIPLES:
            if decades < most:
                axis.set_major_locator(LogLocator(subs=multiples or "all"))
                return
