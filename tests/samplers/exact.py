"""Comparisons with exact answers, within Monte Carlo error."""

import numpy as np


def assert_mean(values, expected, within=np.inf):
    """Values (chain, draw, ...) average `expected`, with a standard error below `within`."""
    chains, _, *shape = values.shape
    batches = values.reshape(chains * 20, -1, *shape).mean(axis=1)
    error = batches.std(axis=0, ddof=1) / np.sqrt(len(batches))
    np.testing.assert_array_less(error, within)
    np.testing.assert_array_less(np.abs(batches.mean(axis=0) - expected), 5 * error + 1e-12)


def assert_follows(values, distribution):
    """Each coordinate has the quantiles of a SciPy distribution."""
    for probability in (0.025, 0.25, 0.5, 0.75, 0.975):
        quantile = distribution.ppf(probability)
        within = 0.05 * np.sqrt(probability * (1 - probability))
        assert_mean(values <= quantile, distribution.cdf(quantile), within)
