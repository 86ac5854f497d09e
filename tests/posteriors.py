"""Fits small programs and compares them with exact answers."""

import numpy as np

import lacewing as lw
from lacewing.posterior import diagnose
from lacewing.structure import Passes


def fit(program, data=None, draws=2000, seed=1, passes=None, **options):
    model = lw.Model(f"model {{ {program} }}", data, dialect=options.pop("dialect", None))
    return model.sample(draws=draws, seed=seed, progress=False, passes=passes, **options)


def plan_of(program, data=None, **switches):
    return lw.Model(f"model {{ {program} }}", data).compiled(Passes(**switches)).plan


def _mean_and_error(draws):
    found = diagnose(np.ascontiguousarray(draws, float).reshape(*draws.shape[:2], -1))
    assert (found.constant | (found.ess_bulk > 100)).all(), "too few effective draws to judge"
    return found.mean, np.nan_to_num(found.mcse)


def assert_mean(draws, expected):
    """Within 4.5 Monte Carlo errors. Draws are (chain, draw, ...)."""
    mean, error = _mean_and_error(draws)
    np.testing.assert_array_less(np.abs(mean - np.ravel(expected)), 4.5 * error + 1e-9)


def assert_moments(draws, mean, sd):
    assert_mean(draws, mean)
    assert_mean((draws - mean) ** 2, np.square(sd))


def assert_same_means(first, second):
    (a, a_error), (b, b_error) = _mean_and_error(first), _mean_and_error(second)
    np.testing.assert_array_less(np.abs(a - b), 4.5 * np.hypot(a_error, b_error) + 1e-9)


def grid_moments(grid, log_density):
    weights = np.exp(log_density - log_density.max())
    mean = np.sum(weights * grid) / weights.sum()
    return mean, np.sqrt(np.sum(weights * (grid - mean) ** 2) / weights.sum())
