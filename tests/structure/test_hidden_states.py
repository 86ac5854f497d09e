"""States that a window, a drawing back or updates of one site at a time could miss."""

import numpy as np
import pytest
from discrete_programs import random_case
from posteriors import assert_mean, fit
from scipy import special, stats

from lacewing import Model, ModelError
from lacewing.model.engine import Chains
from lacewing.model.starts import Starts
from lacewing.structure import Passes

COUNTS = np.arange(2000)
SITES = Passes(summing_out=False)


@pytest.mark.parametrize(
    ("seed", "passes"),
    [
        *[(seed, Passes()) for seed in (4, 12, 24, 44, 50, 72, 84, 103)],
        (4, Passes(collapsing=False)),
        (12, Passes(summing_out=False)),
        (44, Passes(pruning=False)),
    ],
)
def test_random_programs_against_brute_force(seed, passes):
    case = random_case(seed)
    result = fit(case.program, case.data, passes=passes, dialect="jags")
    for name, mean in case.means.items():
        assert_mean(result[name], mean)


def test_a_late_change_point_among_many():
    y = np.repeat([0, 0.8, 0, 0.8], [8, 30, 112, 50])
    program = "k ~ dcat(p[]); for (i in 1:200) { y[i] ~ dnorm(0.8 * step(i - k - 0.5), 1) }"
    places = np.arange(1, 201)
    levels = stats.norm.logpdf(y, 0.8 * (places > places[:, None])).sum(axis=1)
    assert_mean(fit(program, {"p": np.ones(200), "y": y})["k"], special.softmax(levels) @ places)


def test_a_zero_inflated_count_whose_other_mode_is_beyond_the_first_window():
    result = fit("z ~ dbern(0.5); N ~ dpois(100 * z); y ~ dbin(0.01, N)", {"y": 0})
    assert_mean(result["z"], special.expit(-1))


def test_a_count_whose_last_summed_state_is_impossible():
    result = fit("N ~ dpois(30); y ~ dbern(equals(N / 2, trunc(N / 2)))", {"y": 1})
    assert_mean(result["N"], np.average(COUNTS[::2], weights=stats.poisson.pmf(COUNTS[::2], 30)))


@pytest.mark.parametrize(
    ("program", "y", "z"),
    [
        ("for (i in 1:20) { z[i] ~ dbern(0.5) }; y ~ dbern(equals(sum(z[]), 10))", 1, [0, 1] * 10),
        (
            "a ~ dbern(0.02); for (i in 1:20) { z[i] ~ dbern(a) }; y ~ dnorm(sum(z[]), 0.02)",
            20,
            [0] * 20,
        ),
    ],
)
def test_chains_frozen_in_one_state_do_not_pass(program, y, z):
    result = fit(program, {"y": y}, inits={"z": z})
    assert not result.converged
    assert "only together" in result.notes[-1]
    with pytest.raises(ModelError, match="one chain would stay"):
        fit(program, {"y": y}, inits={"z": z}, chains=1)


def test_sites_that_the_data_settle_do_pass():
    program = "for (i in 1:20) { z[i] ~ dbern(0.5); y[i] ~ dbern(0.5 * z[i]) }"
    assert fit(program, {"y": [0, 1] * 10}, passes=SITES).converged


def test_a_thinned_count_with_other_evidence_beyond_its_window():
    program = "N ~ dpois(100); v ~ dbin(0.001, N); y ~ dbern(equals(N / 2, trunc(N / 2)))"
    assert_mean(fit(program, {"v": 0, "y": 1})["N"], 99.9)


def test_a_one_hot_multinomial_whose_last_cell_is_ruled_out():
    program = "z[1:5] ~ dmulti(p[], 1); y ~ dnorm(inprod(z[], m[]), 1)"
    result = fit(program, {"y": 1, "p": [0.2] * 5, "m": [1, 1, 1, 1, 50]})
    assert_mean(result["z"], [0.25] * 4 + [0])


def test_a_repair_keeps_counts_near_their_bounds():
    program = "for (i in 1:20) { A[i] ~ dpois(2); G[i] ~ dpois(2); y[i] ~ dbin(0.9, A[i] + G[i]) }"
    chains = Chains(Model(f"model {{ {program} }}", {"y": [9] * 20}).compiled(SITES).engine, 4)
    assert Starts(chains, 1, []).find([]).max() < 30


@pytest.mark.parametrize("passes", [Passes(), SITES])
def test_a_choice_of_models_that_no_chain_revisits_does_not_pass(passes):
    """The two are equally probable, but each must fit before the chain can leave the other."""
    program = """M ~ dcat(c(0.5, 0.5))
    for (j in 1:4) { for (k in 1:2) { b[k, j] ~ dnorm(0, 1e-4) }  y[j] ~ dnorm(b[M, j], 100) }"""
    inits = {"M": 1, "b": [[1, 2, 3, 4], [90, -90, 90, -90]]}
    result = fit(program, {"y": [1, 2, 3, 4]}, draws=300, inits=inits, passes=passes)
    assert set(np.unique(result["M"])) == {1, 2}
    assert not result.converged


def test_a_choice_of_models_that_the_data_settle_does_pass():
    program = """M ~ dcat(c(0.5, 0.5)); b[1] ~ dnorm(0, 1); b[2] ~ dnorm(50, 1)
    y ~ dnorm(b[M], 1)"""
    result = fit(program, {"y": 1})
    assert result.converged
    assert (result["M"] == 1).all()
