"""Colour scales for maps, safe for colour-blind readers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lacewing.ir.ops import Values

NO_VALUE = "#b8bec4"
_SHADES = 41
_ROUND_RATIOS = (1.01, 1.02, 1.05, 1.1, 1.2, 1.3, 1.5, 2, 2.5, 3, 4, 5, 7, 10, 20, 50, 100, 1e4)
_SPANNED = 0.97  # of the values, so that a few wild ratios do not wash out the rest


@dataclass(frozen=True)
class Scale:
    """Values beyond `low` and `high` take the colours of the ends."""

    low: float
    high: float
    is_log: bool = False
    palette: str = "RdYlBu_r"  # ColorBrewer's

    @classmethod
    def of_ratios(cls, *ratios: ArrayLike) -> Scale:
        """Logarithmic and centred on 1, for all of these together."""
        reach = 0.0
        for each in ratios:
            values = np.asarray(each, float)
            if (usable := values[np.isfinite(values) & (values > 0)]).size:
                reach = max(reach, float(np.quantile(abs(np.log(usable)), _SPANNED)))
        limit = next((each for each in _ROUND_RATIOS[1:] if math.log(each) >= reach), 1e4)
        return cls(1 / limit, limit, is_log=True)

    @classmethod
    def of_values(cls, values: ArrayLike) -> Scale:
        """Centred on 0 if they have both signs, and otherwise from light to dark."""
        finite = np.asarray(values, float)[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
        if low < 0 < high:
            return cls(-max(-low, high), max(-low, high))
        return cls(low, high if high > low else low + max(1, abs(low)), palette="YlGnBu")

    def positions(self, values: ArrayLike) -> Values:
        """From 0 to 1, or NaN."""
        inside = np.clip(np.asarray(values, float), self.low, self.high)
        if self.is_log:
            return np.asarray(np.log(inside / self.low) / math.log(self.high / self.low))
        return np.asarray((inside - self.low) / (self.high - self.low))

    @cached_property
    def shades(self) -> list[str]:
        from matplotlib import colormaps
        from matplotlib.colors import to_hex

        return [to_hex(each) for each in colormaps[self.palette](np.linspace(0, 1, _SHADES))]

    def colours(self, values: ArrayLike) -> list[str]:
        steps = np.nan_to_num(np.round(self.positions(values) * (_SHADES - 1)), nan=_SHADES)
        choices = [*self.shades, NO_VALUE]
        return [choices[int(step)] for step in steps]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Positions and their labels."""
        if self.is_log:
            inner = min(_ROUND_RATIOS, key=lambda each: abs(math.log(each**2 / self.high)))
            values = [self.low, 1 / inner, 1, inner, self.high]
            labels = [f"{value:.2g}" if value < 1 else f"{value:,.7g}" for value in values]
        else:
            from matplotlib.ticker import MaxNLocator

            marks = MaxNLocator(4).tick_values(self.low, self.high)
            values = [value for value in marks if self.low <= value <= self.high]
            labels = [f"{value + 0:,.10g}" for value in values]
        return list(zip(self.positions(values).tolist(), labels, strict=True))


PROBABILITIES = Scale(0, 1)
