"""Drops the digits of estimates that are only Monte Carlo noise. Other columns stay exact."""

import re
from typing import TYPE_CHECKING

import numpy as np

from lacewing.data.cells import Numbers

if TYPE_CHECKING:
    import pandas as pd

_DIGITS, _TYPED_DIGITS = 6, 13
_EXACT_POWERS = 22  # of ten, in a float
_ENDS = {"q2.5": "q97.5", "low": "high", "lower": "upper"}
_SUMMARIES = ("mean", "median", "q50", "sd")
_DIAGNOSTIC = re.compile(r"(p|ess|elpd|mid_p|r_hat|pareto_k)(_.*)?|(.*_)?mcse(_.*)?")


def without_noise(table: "pd.DataFrame") -> "pd.DataFrame":
    """Six significant digits, and as many more as it takes to show an interval's width to six.

    An estimate is known by its interval: `rr` by `rr_low` and `rr_high`, `mean` by `q2.5` and
    `q97.5`. A chance or a diagnostic is known by its name.
    """
    if not table.columns.is_unique:
        return table
    floats = {
        name: column.to_numpy()
        for name, column in table.items()
        if isinstance(name, str) and column.dtype == np.float64
    }
    with np.errstate(all="ignore"):
        widths = {name: 1 - each for name, each in floats.items() if _DIAGNOSTIC.fullmatch(name)}
        for lower, values in floats.items():
            stem, joint, end = lower.rpartition("_")
            if end in _ENDS and (upper := stem + joint + _ENDS[end]) in floats:
                own = [lower, upper, stem, *(stem + joint + each for each in _SUMMARIES)]
                widths |= {name: floats[upper] - values for name in own if name in floats}
        rounded = table.copy()
        for name, width in widths.items():
            values = floats[name]
            if not np.array_equal(_rounded(values, values, _TYPED_DIGITS), values, equal_nan=True):
                rounded[name] = _rounded(values, np.fmin(abs(values), abs(width)), _DIGITS)
    return rounded


def _rounded(values: Numbers, sizes: Numbers, digits: int) -> Numbers:
    """To the decimal place at which `sizes` have so many digits."""
    places = np.maximum(digits - 1 - np.floor(np.log10(abs(sizes))), 0)
    shift = 10.0**places
    can_round = (places <= _EXACT_POWERS) & (abs(values) * shift < 1e15)
    return np.where(can_round, np.round(values * shift) / shift, values)
