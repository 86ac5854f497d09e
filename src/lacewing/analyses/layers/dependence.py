"""What a site's errors share between depths and between days, as its residuals show.

Each layer and day is fitted as if alone. Anything that combines them would be too sure of itself.
"""

import numpy as np

from lacewing.data.cells import Numbers

_MOST_LASTING = 0.99


def correlations(residuals: Numbers) -> Numbers:
    """Between columns, which have 0 for no reading. An empty one is independent of the rest."""
    products = residuals.T @ residuals
    sizes = np.sqrt(np.diag(products))
    found = products / np.where(sizes, sizes, np.inf) / np.where(sizes, sizes, np.inf)[:, None]
    np.fill_diagonal(found, 1)
    return np.asarray(found)


def coupled(draws: Numbers, between: Numbers, precisions: Numbers | None) -> Numbers:
    """A curve's (draw, depth), spread as it is when the layers' errors have those correlations.

    `precisions` are those of each layer's own estimate, if the curve pools them.
    """
    mean = draws.mean(axis=0)
    covariance = (draws - mean).T @ (draws - mean) / len(draws)
    # How far the curve moves for one sd of each layer's error.
    pulls = np.diag(draws.std(axis=0)) if precisions is None else covariance * np.sqrt(precisions)
    wanted = covariance + pulls @ (between - np.eye(len(mean))) @ pulls.T
    moved = mean + (draws - mean) @ _power(covariance, -0.5) @ _power(wanted, 0.5)
    if precisions is None:  # each depth's own posterior was right, so only its order changes
        np.put_along_axis(moved, moved.argsort(axis=0), np.sort(draws, axis=0), axis=0)
    return np.asarray(moved)


def _power(covariance: Numbers, exponent: float) -> Numbers:
    values, vectors = np.linalg.eigh(covariance)
    kept = values > 1e-12 * abs(values).max(initial=0)
    return np.asarray(vectors[:, kept] * values[kept] ** exponent @ vectors[:, kept].T)


def persistence(residuals: Numbers, times: Numbers) -> tuple[float, float]:
    """From (site, day): a share and a rate, for a correlation of share * exp(-rate * days apart).

    They match its mean between successive days, and between all pairs of days.
    """
    if (is_read := residuals.any(axis=0)).sum() < 2:
        return 0.0, 0.0
    found, times = correlations(residuals[:, is_read]), times[is_read]
    first, second = np.triu_indices(len(times), 1)
    near, overall = np.diag(found, 1).mean(), found[first, second].mean()
    if near <= max(overall, 0):
        return float(np.clip(overall, 0, _MOST_LASTING)), 0.0
    gaps, lags = np.diff(times), times[second] - times[first]
    rate = min(
        np.geomspace(0.01 / np.ptp(times), 1 / np.median(gaps), 40),
        key=lambda r: abs(np.exp(-r * lags).mean() / np.exp(-r * gaps).mean() - overall / near),
    )
    return float(min(near / np.exp(-rate * gaps).mean(), _MOST_LASTING)), float(rate)
