import math

import numpy as np
import pytest
from samplers.exact import assert_follows, assert_mean
from samplers.targets import make_target
from scipy import stats

from lacewing.native.compiled import Reals, compiled, helper, reals_at
from lacewing.samplers import ENUMERATED, INTEGER, REAL, Sampler, Sites

POISSON, GEOMETRIC, CAUCHY, NORMAL, FLAT, GAPPED = range(6)


@helper
def term(family, parameter, x):
    if family == POISSON:
        return x * math.log(parameter) - math.lgamma(x + 1)
    if family == GEOMETRIC:
        return x * math.log1p(-parameter)
    if family == CAUCHY:
        return -math.log1p((x / parameter) ** 2)
    if family == NORMAL:
        return -(((x - 1500) / parameter) ** 2) / 2
    return math.nan if family == GAPPED and x == parameter else 0.0


@compiled
def independent(frame: int, x: Reals, site: Reals) -> float:
    """Two sites. Data: their family and its parameter."""
    family, parameter = reals_at(frame)[1], reals_at(frame)[2]
    if site[0] < 0:
        return term(family, parameter, x[0]) + term(family, parameter, x[1])
    return term(family, parameter, x[int(site[0])])


def sample_independent(kind, lower, upper, family, parameter):
    sites = Sites(np.full(2, kind), np.full(2, lower), np.full(2, upper), independent.address)
    target = make_target(independent, 0, family, parameter, sites=sites)
    sampler = Sampler(target, np.ones((4, 2)), seed=1)
    sampler.warm_up()
    return sampler, sampler.draw(10_000)


@pytest.mark.parametrize(
    ("kind", "lower", "upper", "family", "parameter", "expected"),
    [
        (ENUMERATED, 0, 30, POISSON, 4, stats.poisson(4)),
        (INTEGER, 0, np.inf, POISSON, 0.5, stats.poisson(0.5)),
        (INTEGER, 0, np.inf, POISSON, 1e6, stats.poisson(1e6)),
        (INTEGER, 1, np.inf, GEOMETRIC, 1e-6, stats.geom(1e-6)),
        (INTEGER, -50, 49, FLAT, 0, stats.randint(-50, 50)),
        (REAL, -np.inf, np.inf, CAUCHY, 1e4, stats.cauchy(0, 1e4)),
        (REAL, 0, np.inf, CAUCHY, 1e-3, stats.halfcauchy(0, 1e-3)),
        (REAL, -np.inf, np.inf, NORMAL, 1e-5, stats.norm(1500, 1e-5)),
    ],
)
def test_sites_alone(kind, lower, upper, family, parameter, expected):
    sampler, draws = sample_independent(kind, lower, upper, family, parameter)
    assert_follows(draws.positions, expected)
    last = sum(term(family, parameter, x) for x in draws.positions[0, -1])
    assert draws.log_density[0, -1] == pytest.approx(last)
    if kind != ENUMERATED:
        assert sampler.blanket_evaluations / (4 * sampler.iterations) < 20


def test_fair_coins_do_not_flip_in_step():
    _, draws = sample_independent(ENUMERATED, 0, 1, FLAT, 0)
    assert_mean(draws.positions[..., 0] == draws.positions[..., 1], 0.5, within=0.01)


@pytest.mark.parametrize("kind", [ENUMERATED, INTEGER])
def test_impossible_value_is_left_and_never_revisited(kind):
    _, draws = sample_independent(kind, 0, 3, GAPPED, 1)
    assert_mean(draws.positions[..., None] == np.arange(4), np.array([1, 0, 1, 1]) / 3)


@compiled
def shifted_density(frame: int, x: Reals, gradient: Reals) -> float:
    """x ~ N(k + r, 1), for k ~ Poisson(2) and r ~ N(0, 1). It trusts the frame to hold k + r."""
    residual = x[0] - reals_at(frame)[1]
    gradient[0], gradient[1], gradient[2] = -residual, math.nan, math.inf
    return term(POISSON, 2.0, x[1]) - (x[2] ** 2 + residual**2) / 2


@compiled
def shifted_blanket(frame: int, x: Reals, site: Reals) -> float:
    reals_at(frame)[1] = x[1] + x[2]
    return term(POISSON, 2.0, x[1]) - (x[2] ** 2 + (x[0] - x[1] - x[2]) ** 2) / 2


def shifted_sampler(kind):
    bounds = np.array([0, -np.inf]), np.array([20, np.inf])
    sites = Sites(np.array([kind, REAL]), *bounds, shifted_blanket.address)
    sampler = Sampler(make_target(shifted_density, 1, 0, sites=sites), np.zeros((4, 3)), seed=2)
    sampler.warm_up()
    return sampler


@pytest.mark.parametrize("kind", [ENUMERATED, INTEGER])
def test_sites_between_transitions(kind):
    x, k, r = shifted_sampler(kind).draw(20_000).positions.transpose(2, 0, 1)
    assert_follows(k, stats.poisson(2))
    assert_follows(r, stats.norm())
    assert_follows(x - k - r, stats.norm())


def test_split_draws_with_sites():
    whole, split = shifted_sampler(INTEGER), shifted_sampler(INTEGER)
    parts = [split.draw(n).positions for n in (3, 47)]
    np.testing.assert_array_equal(whole.draw(50).positions, np.concatenate(parts, axis=1))
    assert whole.evaluations == split.evaluations


def test_nothing_to_sample():
    sampler = Sampler(make_target(constant, 0), np.zeros((4, 0)), seed=1)
    sampler.warm_up()
    draws = sampler.draw(5)
    assert draws.positions.shape == (4, 5, 0)
    assert (draws.log_density == -3).all()


@compiled
def constant(frame: int, x: Reals, gradient: Reals) -> float:
    return -3.0
