"""Draws as a median and its 95% interval, in tables and sentences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lacewing.posterior.draws import Floats
from lacewing.report.cells import number

QUANTILES = {"q50": 0.5, "q2.5": 0.025, "q97.5": 0.975}


def pooled(draws: Floats) -> Floats:
    """(chain, draw, ...) as (draw, ...)."""
    return draws.reshape(draws.shape[0] * draws.shape[1], *draws.shape[2:])


def interval(draws: Floats) -> Floats:
    """The median, lower end and upper end over the first axis."""
    levels = list(QUANTILES.values())  # each is a draw, so that a count stays whole
    return np.asarray(np.quantile(draws, levels, axis=0, method="nearest"))


def interval_columns(draws: Floats, name: str = "") -> dict[str, Floats]:
    """`name`, `name_q2.5` and `name_q97.5`, with the axes after the first laid end to end."""
    names: Sequence[str] = [name, f"{name}_q2.5", f"{name}_q97.5"] if name else list(QUANTILES)
    return dict(zip(names, interval(draws).reshape(3, -1), strict=True))


def in_words(draws: Floats) -> str:
    return written(*interval(draws.ravel()))


def condensed(table: pd.DataFrame) -> pd.DataFrame:
    """For reading: each trio from `interval_columns` as one column of "median (lower to upper)"."""
    shown = table.copy()
    for name in [name for name in table.columns if f"{name}_q2.5" in table.columns]:
        ends = shown.pop(f"{name}_q2.5"), shown.pop(f"{name}_q97.5")
        shown[name] = list(map(written, table[name], *ends))
    return shown.rename(columns=_heading)


def _heading(name: str) -> str:
    return " ".join(word.upper() if word in ("auc", "sir") else word for word in name.split("_"))


def written(median: float, lower: float, upper: float) -> str:
    """With digits enough to tell the three apart, and the median from 1."""
    figures = (median, lower, upper)
    if all(float(each).is_integer() and abs(each) < 1e15 for each in figures):
        return "{:,.0f} ({:,.0f} to {:,.0f})".format(*figures)
    apart = {*figures, 1.0} if upper <= 1 else set(figures)
    enough = (k for k in range(3, 7) if len({float(f"{x:.{k}g}") for x in apart}) == len(apart))
    digits = next(enough, 3)
    return "{} ({} to {})".format(*(number(x, digits) for x in figures))
