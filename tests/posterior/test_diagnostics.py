import numpy as np
import pytest
from arviz_stats.base import array_stats
from posterior.simulated import autoregressive
from scipy import stats

from lacewing.posterior import diagnose

pytestmark = pytest.mark.filterwarnings("error")

KINDS = {
    "continuous": lambda x: x,
    "skewed": lambda x: np.exp(3 * x),
    "ties": lambda x: np.round(x, 1),
    "counts": lambda x: np.floor(np.exp(x)),
    "binary": lambda x: (x > 0.3).astype(float),
    "shifted": lambda x: x + np.arange(len(x))[:, None, None],
    "stretched": lambda x: x * (1 + np.arange(len(x)))[:, None, None],
}


def arviz_figures(x):
    with np.errstate(all="ignore"):
        return {
            "mean": x.mean(),
            "sd": x.std(ddof=1),
            "mcse": array_stats.mcse(x, method="mean"),
            "q2_5": np.quantile(x, 0.025),
            "q50": np.median(x),
            "q97_5": np.quantile(x, 0.975),
            "ess_bulk": array_stats.ess(x, method="bulk"),
            "ess_tail": array_stats.ess(x, method="tail", prob=(0.05, 0.95)),
            "r_hat": array_stats.rhat(x) if len(x) > 1 else one_chain_r_hat(x),
        }


def one_chain_r_hat(x):
    """ArviZ declines a single chain, so it is given the ranked halves."""
    half = x.shape[1] // 2
    halves = np.stack([x[0, :half], x[0, -half:]])
    ranks = [stats.rankdata(v).reshape(2, -1) for v in (halves, abs(halves - np.median(halves)))]
    scores = [stats.norm.ppf((rank - 3 / 8) / (2 * half + 1 / 4)) for rank in ranks]
    return max(array_stats.rhat(z, method="identity") for z in scores)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(4, 500), (3, 333), (1, 400), (1, 251), (4, 12)])
def test_figures_equal_arviz(kind, shape):
    columns = [autoregressive(c, shape, seed) for seed, c in enumerate([-0.9, -0.3, 0, 0.5, 0.8])]
    if shape[1] > 100:
        columns += [autoregressive(0.95, shape, seed=7), autoregressive(0.98, shape, seed=8)]
    draws = KINDS[kind](np.stack(columns, axis=2))
    together = diagnose(draws)
    for column in range(draws.shape[2]):
        alone = diagnose(draws[:, :, [column]])  # takes another route through the lags
        for name, expected in arviz_figures(draws[:, :, column]).items():
            assert getattr(together, name)[column] == pytest.approx(expected, rel=1e-8), name
            assert getattr(alone, name)[0] == pytest.approx(expected, rel=1e-8), name


@pytest.mark.parametrize("length", range(4, 12))
def test_the_shortest_chains_equal_arviz(length):
    x = autoregressive(shape=(4, length))
    found = diagnose(x[:, :, None])
    for name, expected in arviz_figures(x).items():
        assert getattr(found, name)[0] == pytest.approx(expected), name


def test_many_chunks_keep_their_order_and_leave_the_draws_alone():
    draws = autoregressive(shape=(4, 1000, 200)) + np.arange(200)
    before = draws.copy()
    found = diagnose(draws)
    np.testing.assert_array_equal(draws, before)
    np.testing.assert_allclose(found.mean, draws.mean(axis=(0, 1)))
    assert found.ess_bulk[-1] == pytest.approx(array_stats.ess(draws[:, :, -1]))


@pytest.mark.parametrize("scale", [1e300, 1e-15, 1e-300])
def test_extreme_scales_change_nothing(scale):
    draws = autoregressive(0.7, (4, 300, 2))
    plain, scaled = diagnose(draws), diagnose(draws * scale)
    for name in ("mean", "sd", "mcse", "q97_5"):
        np.testing.assert_allclose(getattr(scaled, name) / scale, getattr(plain, name))
    np.testing.assert_allclose(scaled.ess_bulk, plain.ess_bulk)
    assert not scaled.constant.any()


def test_constants_and_rounding_noise_count_in_full():
    effects = autoregressive(0.99, (4, 500, 30))
    centred = effects - effects.mean(axis=2, keepdims=True)
    simplex = np.exp(effects) / np.exp(effects).sum(axis=2, keepdims=True)
    columns = [np.full((4, 500), value) for value in (0.1, 0, np.inf)]
    columns += [centred.sum(axis=2), centred.mean(axis=2), simplex.sum(axis=2)]
    found = diagnose(np.stack(columns, axis=2))
    assert found.constant.all()
    assert set(found.r_hat) == {1}
    assert set(found.ess_bulk) == set(found.ess_tail) == {2000}
    assert (found.mean[0], found.sd[0], found.mcse[0]) == (0.1, 0, 0)


def test_a_balanced_binary_has_an_r_hat_though_it_folds_to_a_constant():
    draws = np.random.default_rng(0).permutation(np.arange(4000) % 2).reshape(4, 1000, 1)
    found = diagnose(draws)
    assert found.r_hat[0] < 1.01
    assert found.ess_tail[0] > 3000


def test_chains_frozen_apart_have_infinite_r_hat():
    assert diagnose(np.arange(4.0)[:, None, None] * np.ones((4, 100, 1))).r_hat[0] == np.inf


def test_nan_empties_only_its_own_column_and_infinity_keeps_its_ranks():
    draws = autoregressive(shape=(4, 200, 1)).repeat(3, axis=2)
    draws[0, :3, 0] = np.nan
    draws[:, :, 1][draws[:, :, 1] > 1.5] = np.inf
    found = diagnose(draws)
    assert list(found.nan_draws) == [3, 0, 0]
    assert np.isnan([found.mean[0], found.q50[0], found.r_hat[0], found.ess_bulk[0]]).all()
    assert (found.mean[1], found.q97_5[1], found.q50[1]) == (np.inf, np.inf, found.q50[2])
    assert np.isnan(found.sd[1])
    assert found.ess_bulk[1] == pytest.approx(array_stats.ess(np.minimum(draws[:, :, 1], 9)))


@pytest.mark.parametrize("shape", [(4, 3, 2), (1, 1, 2), (4, 0, 2), (4, 100, 0)])
def test_too_little_to_judge(shape):
    found = diagnose(autoregressive(shape=shape))
    assert found.r_hat.shape == shape[2:]
    assert np.isnan(found.r_hat).all()
