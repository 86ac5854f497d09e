"""The outline of a distribution, from its draws."""

import numpy as np
from numpy.typing import ArrayLike

from lacewing.ir.ops import Values

_POINTS = 128
_MOST_BARS = 80


def visible_range(draws: Values) -> tuple[float, float]:
    """All of the draws, but for a tail so long that it would squeeze the rest out of sight."""
    least, low, first, third, high, most = np.quantile(draws, [0, 0.025, 0.25, 0.75, 0.975, 1])
    reach = 4 * (third - first) or np.inf
    return float(max(least, min(low, first - reach))), float(min(most, max(high, third + reach)))


def density_curve(
    draws: ArrayLike, limits: tuple[float, float] | None = None
) -> tuple[Values, Values]:
    """Points on the density between `limits`. Draws outside them still count towards its scale."""
    values = np.asarray(draws, dtype=float).ravel()
    values = values[np.isfinite(values)]
    if not values.size:
        return values, values
    low, high = limits or visible_range(values)
    low, high = max(low, values.min()), min(high, values.max())
    inside = values[(values >= low) & (values <= high)]
    if not inside.size:
        return inside, inside
    if high - low <= _MOST_BARS and np.array_equal(inside, np.round(inside)):
        chances = np.bincount((inside - inside.min()).astype(int)) / values.size
        edges = inside.min() - 0.5 + np.arange(chances.size + 1)
        return np.repeat(edges, 2), np.pad(np.repeat(chances, 2), 1)
    if high - low <= 1e-12 * abs(high):
        return np.array([low, low]), np.array([0.0, 1.0])
    shares = (inside - low) / (high - low)
    counts, _ = np.histogram(shares, _POINTS, (0, 1))
    first, third = np.quantile(shares, [0.25, 0.75])
    spread = min(shares.std(), (third - first) / 1.34 or np.inf)
    step = (high - low) / _POINTS
    bandwidth = max(1.06 * spread * inside.size**-0.2 * _POINTS, 0.7)  # Silverman's rule, in bins
    kernel = np.exp(-0.5 * (np.arange(-_POINTS, _POINTS + 1) / bandwidth) ** 2)
    # Reflection at the ends keeps a density that is highest at a bound from sagging there.
    smooth = np.convolve(np.pad(counts, _POINTS, "symmetric"), kernel / kernel.sum(), "valid")
    return np.linspace(low, high, _POINTS), smooth / (values.size * step)
