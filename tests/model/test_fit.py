"""`Fit`: its arrays, summary, ArviZ tree and warnings."""

import warnings

import numpy as np
import pandas as pd
import pytest
import xarray
from posteriors import assert_moments
from scipy import stats

import lacewing as lw

COLUMNS = "name,mean,sd,mcse,q2.5,q50,q97.5,ess_bulk,ess_tail,r_hat"


@pytest.fixture(scope="module")
def fit(normal_means):
    return normal_means.sample(chains=3, draws=1200, seed=5)


def test_draws_are_chain_by_draw_by_shape(fit):
    assert isinstance(fit, lw.Fit)
    assert (fit["mu"].shape, fit["total"].shape) == ((3, 1200, 3), (3, 1200))
    assert_moments(fit["mu"], [-1, 0, 2], [0.5**0.5] * 3)
    np.testing.assert_allclose(fit["total"], fit["mu"].sum(axis=2), atol=1e-12)


def test_it_knows_its_names(fit):
    assert fit.keys() == ["mu", "total"]
    assert "mu" in fit and "nu" not in fit
    assert repr(fit) == "<Fit of mu, total: 3 chains of 1,200 draws>"
    with pytest.raises(KeyError, match="Did you mean total"):
        fit["totl"]


def test_the_deviance_is_minus_twice_the_log_likelihood(fit):
    expected = -2 * stats.norm.logpdf([-2, 0, 4], fit["mu"]).sum(axis=2)
    np.testing.assert_allclose(fit["deviance"], expected)


def test_the_summary_describes_the_draws(fit):
    with warnings.catch_warnings(action="error"):
        summary = fit.summary()
    assert ",".join(summary.columns) == COLUMNS
    assert list(summary["name"]) == ["mu[1]", "mu[2]", "mu[3]", "total"]
    draws = np.dstack([fit["mu"], fit["total"]]).reshape(-1, 4)
    np.testing.assert_allclose(summary["mean"], draws.mean(axis=0))
    np.testing.assert_allclose(summary["sd"], draws.std(axis=0, ddof=1))
    np.testing.assert_allclose(summary["q2.5"], np.quantile(draws, 0.025, axis=0))


def test_a_matrix_is_named_and_shaped_as_in_the_program():
    program = "model { for (i in 1:2) { for (j in 1:3) { b[i, j] ~ dnorm(10 * i + j, 1e4) } } }"
    fit = lw.Model(program).sample(seed=1)
    np.testing.assert_allclose(fit["b"][0, 0], [[11, 12, 13], [21, 22, 23]], atol=0.1)
    assert fit.summary().set_index("name")["mean"]["b[1,2]"] == pytest.approx(12, abs=0.01)


def test_to_arviz_is_a_data_tree(fit):
    tree = fit.to_arviz()
    assert isinstance(tree, xarray.DataTree)
    assert tree["posterior"]["mu"].dims[:2] == ("chain", "draw")
    np.testing.assert_array_equal(tree["posterior"]["mu"], fit["mu"])
    assert tree["sample_stats"]["diverging"].sum() == fit.divergences == 0


def test_saving_keeps_an_earlier_result(fit, normal_means, tmp_path):
    fit.save(tmp_path)
    saved = pd.read_csv(tmp_path / "summary.csv")
    np.testing.assert_allclose(saved["mean"], fit.summary()["mean"], rtol=1e-5)
    with pytest.raises(lw.ModelError, match="already holds a result"):
        normal_means.sample(draws=10).save(tmp_path)
    assert pd.read_csv(tmp_path / "summary.csv").equals(saved)


def test_a_short_fixed_run_warns_only_when_it_is_summarised(normal_means):
    with warnings.catch_warnings(action="error"):
        fit = normal_means.sample(draws=20, seed=1)
    with pytest.warns(lw.ConvergenceWarning, match="Not converged") as caught:
        fit.summary()
    assert caught[0].filename == __file__
    assert not fit.converged
