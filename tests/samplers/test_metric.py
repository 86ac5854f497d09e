import numpy as np
import pytest
from scipy import stats

from lacewing.native.compiled import Reals, compiled
from lacewing.native.lanes import LANES, padded
from lacewing.samplers.fisher import fit_metric
from lacewing.samplers.metric import Metric, PackedMetric, draw_momentum
from lacewing.samplers.variates import fill_normal, uniform


@compiled
def variates(key: int, normals: Reals, uniforms: Reals, count: int) -> None:
    fill_normal(key, normals, count)
    for i in range(count):
        uniforms[i] = uniform(key + 1, i)


@compiled
def momentum_of(
    values: Reals, rank: int, size: int, width: int, scratch: Reals, p: Reals, v: Reals
) -> None:
    draw_momentum(PackedMetric(values, rank, size, width, scratch), 7, p, v)


def inverse_mass(metric):
    inner = np.eye(len(metric.scale))
    inner += (metric.directions.T * (metric.variances - 1)) @ metric.directions
    return inner * np.outer(metric.scale, metric.scale)


def test_variates():
    normals, uniforms = np.zeros((2, 2**20))
    variates(1, normals, uniforms, len(normals))
    assert stats.kstest(normals, "norm").pvalue > 0.001
    assert stats.kstest(uniforms, "uniform").pvalue > 0.001
    assert np.mean(normals**4) == pytest.approx(3, abs=0.05)
    for lag in (1, LANES):
        assert abs(np.corrcoef(normals[lag:] ** 2, normals[:-lag] ** 2)[0, 1]) < 0.005


@pytest.mark.parametrize(
    ("size", "rank"), [(1, 0), (13, 0), (2, 2), (9, 9), (23, 20), (32, 32), (67, 67), (150, 7)]
)
def test_packed_forms_against_numpy(size, rank):
    random = np.random.default_rng(size)
    directions = np.linalg.qr(random.normal(size=(size, rank))).Q.T
    metric = Metric(random.lognormal(size=size), directions, random.lognormal(size=rank))
    scratch, p, v, noise = np.full((4, size + 2 * LANES), np.nan)
    momentum_of(metric.packed, metric.rank, size, padded(size), scratch, p, v)
    variates(7, noise, scratch, size)
    np.testing.assert_allclose(v[:size], inverse_mass(metric) @ p[:size])
    assert p[:size] @ v[:size] == pytest.approx(noise[:size] @ noise[:size])
    assert not p[size : padded(size)].any()


def test_fit_to_a_normal_does_not_need_typical_draws():
    random = np.random.default_rng(0)
    root = random.normal(size=(6, 6))
    draws = random.uniform(5, 9, size=(4, 200, 6))
    gradients = -draws @ np.linalg.inv(root @ root.T)
    metric = fit_metric(draws, gradients, Metric.diagonal(np.ones(6)), 1e4, np.inf)
    ratios = np.linalg.eigvals(np.linalg.solve(inverse_mass(metric), root @ root.T))
    np.testing.assert_allclose(ratios, 1, atol=0.05)


def test_chains_that_never_moved_keep_their_scale():
    still = np.full((4, 30, 3), 0.1)
    metric = fit_metric(still, still, Metric.diagonal(np.array([1.0, 2, 3])), 100, np.inf)
    np.testing.assert_allclose(inverse_mass(metric), np.diag([1.0, 4, 9]))
