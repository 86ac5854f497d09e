import numpy as np
import pytest
from samplers import targets
from samplers.exact import assert_follows, assert_mean
from samplers.targets import make_target, normal_target, scattered
from scipy import special, stats

from lacewing.samplers import Sampler


def sample(target, draws=4000, starts=None, warm_up=None, **options):
    sampler = Sampler(target, scattered(target) if starts is None else starts, seed=1, **options)
    sampler.warm_up(warm_up)
    return sampler, sampler.draw(draws)


@pytest.mark.parametrize(
    ("correlation", "scale"),
    [
        (0.0, np.ones(1)),
        (0.0, np.logspace(-5, 5, 17)),
        (0.5, np.logspace(-5, 5, 11)),
        (-0.9999, np.array([1e-3, 1e3])),
        (0.9999, np.logspace(-2, 2, 40)),
    ],
)
def test_normal_far_from_the_start(correlation, scale):
    size = len(scale)
    correlations = correlation + (1 - correlation) * np.eye(size)
    _, draws = sample(normal_target(np.full(size, 1500.0), correlations * np.outer(scale, scale)))
    white = (draws.positions - 1500) / scale @ np.linalg.inv(np.linalg.cholesky(correlations)).T
    assert_follows(white, stats.norm())
    assert_mean(white**2, 1, within=0.05)
    assert draws.steps.mean() < 12
    assert not draws.divergent.any()
    assert_mean(draws.energy + draws.log_density, size / 2)


def test_skewed_target_has_no_small_bias():
    shapes = np.array([0.5, 1, 3])
    _, draws = sample(make_target(targets.log_gamma, 3, shapes), draws=200_000)
    assert_follows(draws.positions, stats.loggamma(shapes))
    assert_mean(draws.positions, special.digamma(shapes), within=0.01)


def is_paired(draws):
    """A whole tree of single leapfrogs has an odd number."""
    return bool((draws.steps % 2 == 0).all())


@pytest.mark.parametrize("warm_up", [None, 300])
def test_paired_leapfrogs_have_no_small_bias(warm_up):
    _, draws = sample(make_target(targets.log_gamma, 120, np.full(120, 6.0)), warm_up=warm_up)
    assert is_paired(draws)
    assert_follows(draws.positions[..., :10], stats.loggamma(6))
    assert_mean(draws.positions.mean(axis=2), special.digamma(6), within=0.0005)
    assert_mean(draws.positions.var(axis=2, ddof=1), special.polygamma(1, 6), within=0.0005)


def test_pairs_take_longer_steps_in_many_dimensions():
    _, draws = sample(make_target(targets.tied_normal, 2000, 0), draws=100)
    # Single leapfrogs are accepted as often at about 1.6 / 2000^(1/4) = 0.24.
    assert draws.step_size.min() > 0.4
    assert draws.accept.mean() > 0.7


def test_pairs_give_way_where_stability_limits_the_step():
    _, draws = sample(make_target(targets.log_gamma, 60, np.full(60, 0.4)), draws=8000)
    assert not is_paired(draws)
    assert_mean(draws.positions.mean(axis=2), special.digamma(0.4), within=0.01)


@pytest.mark.parametrize("freedom", [1, 3])
def test_heavy_tails(freedom):
    _, draws = sample(make_target(targets.student, 3, freedom), draws=20_000)
    assert_follows(draws.positions, stats.t(freedom))


@pytest.mark.parametrize("max_depth", [1, 2])
def test_shallow_trees_are_still_exact(max_depth):
    _, draws = sample(make_target(targets.tied_normal, 4, 0), max_depth=max_depth)
    assert draws.tree_depth.max() == max_depth
    assert_follows(draws.positions, stats.norm())


def test_one_stiff_direction_in_many_gets_a_low_rank_metric():
    sampler, draws = sample(make_target(targets.tied_normal, 500, 100, cost=200), draws=1000)
    assert sampler.description.startswith("diagonal plus rank")
    assert draws.steps.mean() < 32
    assert_mean(draws.positions.sum(axis=2) ** 2, 500 / (1 + 500 * 100))
    assert_mean((draws.positions**2).sum(axis=2), 499)


def test_independent_coordinates_keep_a_diagonal_metric():
    sampler, _ = sample(make_target(targets.tied_normal, 100, 0), draws=0)
    assert sampler.description == "diagonal"


def test_regression_on_uncentred_predictors():
    random = np.random.default_rng(0)
    design = np.column_stack([np.ones(50), 2000 + random.normal(size=(50, 4))])
    response = 1500 + design @ random.normal(size=5) + 0.01 * random.normal(size=50)
    rows = np.column_stack([design, response])
    _, draws = sample(make_target(targets.regression, 6, 50, rows, cost=200))
    estimate, squares, *_ = np.linalg.lstsq(design, response)
    error = np.sqrt(squares / 45 * (np.linalg.pinv(design) ** 2).sum(axis=1))
    assert_follows(draws.positions[..., :5], stats.t(45, estimate, error))
    assert draws.steps.mean() < 12


def test_thin_curved_posterior():
    _, draws = sample(make_target(targets.one_test, 3), draws=40_000)
    # By importance sampling, with errors near 1e-5.
    expected = [0.0752489, 0.749093, 0.952153]
    assert_mean(special.expit(draws.positions), expected, within=0.0015)


def test_mild_funnel():
    _, draws = sample(make_target(targets.funnel, 6, 0.5, 1), draws=20_000)
    assert_follows(draws.positions[..., 0], stats.norm(0, 0.5))


@pytest.mark.parametrize("warm_up", [None, 1000])
def test_step_is_cut_where_divergences_threaten(warm_up):
    _, draws = sample(make_target(targets.one_test, 3), warm_up=warm_up)
    assert draws.divergent.mean() < 0.001


def test_severe_funnel_diverges():
    _, draws = sample(make_target(targets.funnel, 3, 3, 1), warm_up=300)
    assert draws.divergent.sum() > 16


def test_chain_that_starts_far_behind_catches_up():
    target = make_target(targets.log_gamma, 8, np.full(8, 2.0))
    starts = scattered(target)
    starts[2] = [60, -3000] * 4
    _, draws = sample(target, starts=starts)
    assert_follows(draws.positions, stats.loggamma(2))


def test_higher_target_accept_takes_smaller_steps():
    target = make_target(targets.tied_normal, 30, 0)
    for accept in (0.7, 0.95):
        _, draws = sample(target, draws=500, target_accept=accept)
        assert 1 - draws.accept.mean() == pytest.approx(1 - accept, rel=0.3)


@pytest.mark.parametrize("warm_up", [None, 400])
def test_retuning_removes_a_funnel(warm_up):
    target = make_target(targets.funnel, 10, 1.5, 1)
    calls = []

    def retune(draws, current):
        calls.append(draws.shape)
        if len(calls) > 1:
            return None
        for frame in target.arrays:
            frame[2] = 0
        return np.column_stack([current[:, 0], current[:, 1:] * np.exp(-current[:, :1])])

    target.retune = retune
    _, draws = sample(target, warm_up=warm_up)
    assert [(chains, size) for chains, _, size in calls] == [(4, 10)] * 3
    assert_follows(draws.positions, stats.norm(0, [1.5] + [1] * 9))
    assert draws.steps.mean() < 8
