"""Compares Stan programs with formulas in Python, and with stanli where it is installed."""

import numpy as np
import pytest
from support import finite_differences

import lacewing as lw

try:
    import stanli
except ImportError:
    stanli = None

needs_stanli = pytest.mark.skipif(stanli is None, reason="stanli, the oracle, is not installed")


def points(size, count=4):
    return np.random.default_rng(0).uniform(-1, 1, (count, size))


def assert_same(model, reference, tolerance=1e-8):
    """`reference` gives a log density, up to a constant, and its gradient."""
    offsets = []
    for point in points(model.dimension, 6):
        (value, gradient), (wanted, slopes) = model.log_density_gradient(point), reference(point)
        if wanted == -np.inf:
            assert value == -np.inf
            continue
        assert np.isfinite(value)
        np.testing.assert_allclose(gradient, slopes, rtol=tolerance, atol=tolerance)
        offsets.append(value - wanted)
    assert len(offsets) > 1
    assert np.ptp(offsets) < tolerance * max(1, abs(offsets[0]))


def assert_density(program, log_density, data=None, tolerance=1e-5):
    def reference(point):
        value = log_density(point)
        return value, finite_differences(log_density, point) if np.isfinite(value) else None

    assert_same(lw.Model(program, data), reference, tolerance)


def oracle_of(program, data=None):
    plain = {name: np.asarray(value).tolist() for name, value in (data or {}).items()}
    return stanli.Model(stan_code=program, data=plain)


def assert_like_stanli(program, data=None, tolerance=1e-8):
    model, oracle = lw.Model(program, data), oracle_of(program, data)
    assert model.dimension == oracle.n_unconstrained

    def reference(point):
        try:
            return oracle.log_prob_grad(point)
        except RuntimeError:
            return -np.inf, None

    assert_same(model, reference, tolerance)


def draws_of(program, data=None, draws=100, **options):
    model = lw.Model(program, data)
    return model.sample(chains=1, draws=draws, seed=1, progress=False, **options)
