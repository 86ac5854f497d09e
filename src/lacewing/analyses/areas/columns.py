"""A table's estimates by area, as text and as maps. Intervals are NAME_low to NAME_high."""

import numpy as np
import pandas as pd

from lacewing.analyses.areas.colours import Scale
from lacewing.analyses.areas.drawing import Layer
from lacewing.report.cells import number


def with_interval(table: pd.DataFrame, column: str) -> list[str]:
    ends = (table[column + end].tolist() for end in ("", "_low", "_high"))
    return [
        f"{number(value)} ({number(low)} to {number(high)})" if value == value else "no value"
        for value, low, high in zip(*ends, strict=True)
    ]


def layer(table: pd.DataFrame, column: str, title: str, scale: Scale) -> Layer:
    details = with_interval(table, column) if f"{column}_low" in table else None
    return Layer(title, table[column].to_numpy(float), scale, details)


def evenly(count: int, most: int) -> list[int]:
    """Positions from the first to the last, where there are too many to show."""
    return list(np.linspace(0, count - 1, min(count, most)).round().astype(int))
