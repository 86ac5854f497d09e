"""How a run grows and repeats itself, and what it says when that does not help."""

import warnings

import numpy as np
import pytest
from posteriors import assert_moments, grid_moments
from scipy import stats

import lacewing as lw
from lacewing.structure import Passes


def test_an_easy_model_stops_at_its_first_length(normal_means):
    fit = normal_means.sample(seed=1)
    assert fit.converged
    assert fit["total"].shape == (4, 1000)


def test_a_wide_run_is_not_thinned_for_chance_r_hats(monkeypatch):
    monkeypatch.setattr("lacewing.model.convergence.MOST_KEPT_NUMBERS", 1)
    model = lw.Model("parameters { vector[3000] x; } model { x ~ std_normal(); }")
    fit = model.sample(seed=1, ess=100, progress=False)
    assert fit.converged
    assert fit.posterior.thin * fit.posterior.draws < 3000
    assert fit.posterior.draws > 250


def test_a_run_grows_until_it_has_the_ess_asked_for(normal_means):
    from arviz_stats.base import array_stats

    total = normal_means.sample(ess=20_000, seed=1)["total"]
    assert total.shape[1] > 1000
    assert array_stats.ess(total, method="bulk") >= 20_000
    assert array_stats.ess(total, method="tail", prob=(0.05, 0.95)) >= 20_000
    assert_moments(total, 1, 1.5**0.5)


def test_a_run_grows_once_for_a_long_tail():
    fit = lw.Model("model { x ~ dlnorm(0, 0.2)  y ~ dnorm(log(x), 0.01) }", data={"y": 0}).sample(
        seed=1
    )
    assert fit["x"].shape == (4, 4000)
    assert "the sd, and perhaps the mean, of x" in fit.verdict.explain()


def test_a_slowly_mixing_run_grows_and_is_thinned():
    """One unknown at a time, a correlation of -0.9995 takes thousands of transitions to cross."""
    model = lw.Model(
        "model { a ~ dnorm(0, 1)\n b ~ dnorm(0, 1)\n y ~ dnorm(a + b, 2000) }", {"y": 2}
    )
    fit = model.sample(seed=1, passes=Passes(gradients=False))
    assert fit.converged
    assert 1000 < fit["a"].shape[1] <= 20_000
    assert fit.to_arviz().attrs["thin"] > 1
    assert_moments(fit["a"], 2 * 2000 / 4001, (2001 / 4001) ** 0.5)


def test_two_equal_modes_are_reported_by_name():
    model = lw.Model("model { x ~ dnorm(3, 1)\n y ~ dnorm(pow(x - 3, 2), 1) }", {"y": 25})
    with pytest.warns(lw.ConvergenceWarning, match="different modes") as caught:
        fit = model.sample(seed=1, inits=[{"x": 8}, {"x": -2}])
    assert not fit.converged
    assert "x = 7.9" in fit.verdict.causes[0] and "x = -1.9" in fit.verdict.causes[0]
    assert caught[0].filename == __file__


def test_mirrored_labels_are_reported_by_name():
    program = """model {
        for (k in 1:2) { mu[k] ~ dnorm(0, 0.01) }
        for (i in 1:40) { z[i] ~ dcat(w[])
                          y[i] ~ dnorm(mu[z[i]], 1) }
    }"""
    y = np.random.default_rng(1).normal(np.repeat([-4, 6], 20))
    model = lw.Model(program, {"y": y, "w": [0.5, 0.5]})
    with pytest.warns(lw.ConvergenceWarning, match="(?i)label"):
        fit = model.sample(seed=1, inits=[{"mu": [-4, 6]}, {"mu": [6, -4]}])
    assert "mu[1]" in fit.verdict.causes[0] and "mu[2]" in fit.verdict.causes[0]


@pytest.mark.parametrize("starts", [[5, -5], [-5]], ids=["some", "all"])
def test_chains_started_in_a_negligible_mode_are_rescued(starts):
    model = lw.Model("model { x ~ dnorm(3, 1)\n y ~ dnorm(x * x, 1) }", {"y": 25})
    fit = model.sample(seed=1, inits=[{"x": x} for x in starts])
    assert fit.converged
    assert "several modes" in " ".join(fit.notes)
    x = np.linspace(-8, 8, 20_001)
    assert_moments(
        fit["x"], *grid_moments(x, stats.norm.logpdf(x, 3) + stats.norm.logpdf(25, x**2))
    )


def test_divergences_bring_a_retuned_run():
    """The density falls off a cliff at zero, over which the usual steps would go."""
    model = lw.Model("model { x ~ dnorm(0, 1)\n y ~ dnorm(exp(20 * x), 1) }", {"y": 0})
    with warnings.catch_warnings(action="ignore", category=lw.ConvergenceWarning):
        fit = model.sample(seed=1, target_accept=0.6)
    assert "repeated with target_accept" in " ".join(fit.notes)
    assert fit.converged
    x = np.linspace(-6, 1, 20_001)
    assert_moments(fit["x"], *grid_moments(x, -0.5 * (x**2 + np.exp(40 * x))))


def test_forbidden_values_bring_a_run_without_gradients():
    fit = lw.Model("model { p ~ dnorm(0, 1)\n r ~ dbin(p, 3) }", {"r": 0}).sample(seed=1)
    assert "one unknown updated at a time" in " ".join(fit.notes)
    p = np.linspace(0.00005, 0.99995, 10_000)
    assert_moments(fit["p"], *grid_moments(p, -0.5 * p**2 + 3 * np.log1p(-p)))


def test_divergences_warn_even_at_a_fixed_length():
    """No one step size suits both ends of so long a funnel."""
    program = "model { v ~ dnorm(0, 0.002)\n x ~ dlogis(0, exp(v))\n y ~ dnorm(x, 0.1) }"
    with pytest.warns(lw.ConvergenceWarning, match="diverged"):
        fit = lw.Model(program, {"y": 0}).sample(draws=2000, seed=1)
    assert fit.divergences


def test_a_wide_run_that_lacks_only_its_tails_goes_on_with_shorter_trajectories():
    model = lw.Model("parameters { vector<lower=0>[1000] x; } model { x ~ gamma(4, 1); }")
    fit = model.sample(ess=3000, seed=1, progress=False)
    depths = fit.to_arviz()["sample_stats"]["tree_depth"].values
    assert fit.converged
    assert depths[:, -100:].max() < np.median(depths[:, :100])
    assert fit["x"][:, 1000:].mean() == pytest.approx(4, abs=0.01)
    assert fit["x"][:, 1000:].var() == pytest.approx(4, abs=0.03)


@pytest.mark.parametrize(
    ("lasting", "shift", "expected"),
    [(0, 0, False), (50, -30, True), (50, 30, True), (1000, 30, False)],
)
def test_first_draws_far_from_the_rest_are_noticed(normal_means, lasting, shift, expected):
    run = normal_means.sample(draws=1000, seed=1).run
    run.statistics["lp"][0, :lasting] += shift
    assert run.began_too_soon() == expected
