"""The keywords of `sample`."""

import numpy as np
import pytest
from posteriors import assert_moments

import lacewing as lw
from lacewing.structure import Passes


def statistic(fit, name):
    return fit.to_arviz()["sample_stats"][name].values


@pytest.mark.parametrize(("chains", "draws"), [(1, 1), (2, 7), (5, 1001), (1, 25_000)])
def test_there_are_exactly_as_many_chains_and_draws_as_were_asked_for(normal_means, chains, draws):
    assert normal_means.sample(chains=chains, draws=draws)["total"].shape == (chains, draws)


def test_the_seed_decides_the_draws(normal_means):
    first = normal_means.sample(draws=50)
    again, other = (normal_means.sample(draws=50, seed=first.seed + k) for k in (0, 1))
    np.testing.assert_array_equal(first["mu"], again["mu"])
    assert not np.isin(other["mu"], first["mu"]).any()
    assert not np.isin(first["mu"][0], first["mu"][1]).any()


def test_a_simulated_node_is_the_same_whenever_it_is_asked_for():
    model = lw.Model("model { m ~ dnorm(0, 1)\n y ~ dnorm(m, 1)\n new ~ dnorm(m, 1) }", {"y": 1})
    early, late = (model.sample(draws=50, seed=1, monitor=name) for name in ("new", "m"))
    np.testing.assert_array_equal(early["new"], late["new"])


def test_thin_keeps_the_last_transition_of_each_group(normal_means):
    every = normal_means.sample(draws=150, seed=1)
    thinned = normal_means.sample(draws=50, thin=3, seed=1)
    np.testing.assert_array_equal(thinned["mu"], every["mu"][:, 2::3])


def test_warmup_is_what_brings_a_chain_in_from_afar(normal_means):
    inits = [{"mu": [1e3] * 3}]
    assert_moments(
        normal_means.sample(draws=1000, warmup=200, inits=inits, seed=1)["total"], 1, 1.5**0.5
    )
    unadapted = normal_means.sample(draws=5, warmup=0, seed=1)
    assert unadapted["mu"].shape == (4, 5, 3)
    assert unadapted.to_arviz().attrs["settings"].count('"warmup": 0') == 1


def test_a_higher_target_accept_takes_smaller_steps(normal_means):
    usual, careful = (normal_means.sample(draws=500, target_accept=p, seed=1) for p in (0.6, 0.99))
    assert statistic(careful, "step_size").max() < statistic(usual, "step_size").min()
    assert statistic(careful, "acceptance_rate").mean() > 0.96


@pytest.mark.parametrize("monitor", ["total, deviance", ["total", "deviance", "total"]])
def test_monitor_limits_the_summary_but_not_the_unknowns_stored(normal_means, monitor):
    fit = normal_means.sample(monitor=monitor, seed=1)
    assert list(fit.summary()["name"]) == ["total", "deviance"]
    assert set(fit.to_arviz()["posterior"]) == {"total", "deviance", "mu"}


def test_large_derived_arrays_and_discrete_arrays_are_not_monitored_unasked():
    program = """model {
        p ~ dunif(0, 1)
        for (i in 1:1000) { small[i] <- i * p }
        for (i in 1:1001) { large[i] <- i * p }
        for (i in 1:2) { z[i] ~ dbern(p)
                         y[i] ~ dnorm(z[i], 1) }
        count <- sum(z[])
    }"""
    fit = lw.Model(program, {"y": [0, 1]}).sample(draws=10, seed=1)
    assert fit.keys() == ["count", "p", "small"]
    np.testing.assert_allclose(fit["large"][..., -1], 1001 * fit["p"])
    np.testing.assert_array_equal(fit["z"].sum(axis=2), fit["count"])


def test_out_saves_and_replaces_only_with_overwrite(normal_means, tmp_path):
    normal_means.sample(seed=1, out=tmp_path / "fit")
    summary = tmp_path / "fit" / "summary.csv"
    first = summary.read_text()
    with pytest.raises(lw.ModelError, match="overwrite=True"):
        normal_means.sample(seed=2, out=tmp_path / "fit")
    assert summary.read_text() == first
    normal_means.sample(seed=2, out=tmp_path / "fit", overwrite=True)
    assert summary.read_text() != first


def test_passes_do_not_change_the_posterior(normal_means):
    fit = normal_means.sample(draws=1000, seed=1, passes=Passes(gradients=False))
    assert_moments(fit["total"], 1, 1.5**0.5)
    assert "energy" not in fit.to_arviz()["sample_stats"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"chains": 0}, "chains must be"),
        ({"chains": None}, "chains must be"),
        ({"draws": 0}, "draws must be"),
        ({"draws": 10.5}, "draws must be"),
        ({"warmup": -1}, "warmup must be"),
        ({"thin": 0}, "thin must be"),
        ({"thin": None}, "thin must be"),
        ({"seed": -1}, "seed must be"),
        ({"ess": float("nan")}, "ess must be"),
        ({"target_accept": 1}, "target_accept must be"),
        ({"target_accept": "high"}, "target_accept must be"),
        ({"monitor": "totl"}, "Did you mean total"),
        ({"monitor": "mu[1]"}, "Monitor all of mu"),
        ({"draws": 10**9}, "would store"),
    ],
)
def test_a_bad_option_is_explained(normal_means, options, said):
    with pytest.raises(lw.ModelError, match=said):
        normal_means.sample(**options)
