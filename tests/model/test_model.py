"""`load` and `Model`: programs, data and derived columns."""

import pandas as pd
import pytest
from posteriors import assert_mean, assert_moments
from scipy import stats

import lacewing as lw

BINOMIAL = "model { p ~ dbeta(2, 3)\n for (i in 1:N) { r[i] ~ dbin(p, n[i]) } }"
COUNTS = {"r": [3, 5], "n": [10, 12]}
EXACT = stats.beta(2 + 8, 3 + 14)


def assert_exact(model):
    assert_moments(model.sample(draws=1000, seed=1)["p"], EXACT.mean(), EXACT.std())


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model.bug").write_text(BINOMIAL)
    (tmp_path / "counts.csv").write_text("r,n\n3,10\n5,12\n")
    return tmp_path


@pytest.mark.parametrize(
    "data",
    [
        lambda folder: folder / "counts.csv",
        lambda folder: [str(folder / "counts.csv"), {"N": 2}],
        lambda folder: COUNTS | {"N": 2},
        lambda folder: pd.DataFrame(COUNTS),
    ],
    ids=["path", "list", "mapping", "frame"],
)
def test_every_kind_of_data_gives_the_exact_posterior(folder, data):
    assert_exact(lw.load(folder / "model.bug", data=data(folder)))


def test_a_program_is_found_in_r_text(tmp_path):
    body = BINOMIAL.removeprefix("model")
    (tmp_path / "fit.R").write_text(f"library(R2jags)\njags.mod <- function() {body}\n")
    assert_exact(lw.load(tmp_path / "fit.R", COUNTS))


def test_an_assumed_size_is_reported():
    model = lw.Model(BINOMIAL, COUNTS)
    assert "N is not in the data, so it is 2" in model.notes[0]
    assert model.notes[0] in model.sample(draws=10).notes


@pytest.mark.parametrize("derived", ["n=r+alive", ["m=alive", "n=r+m"], {"n": "r+alive", "N": 2}])
def test_set_derives_data(derived):
    assert_exact(lw.Model(BINOMIAL, {"r": [3, 5], "alive": [7, 7]}, set=derived))


def test_the_dialect_is_checked_and_recorded():
    with pytest.raises(lw.ModelError, match='"bugs" or "jags"'):
        lw.Model(BINOMIAL, COUNTS, dialect="stan")
    for dialect in ("bugs", "jags"):
        fit = lw.Model(BINOMIAL, COUNTS, dialect=dialect).sample(draws=10)
        assert fit.to_arviz().attrs["dialect"] == dialect


def test_a_mistake_is_raised_on_loading_with_its_place(folder):
    with pytest.raises(lw.ModelError, match=r"model\.bug, line 2: r\[2\] is 13"):
        lw.load(folder / "model.bug", {"r": [3, 13], "n": [10, 12]})


def test_a_missing_file_is_named(folder):
    with pytest.raises(lw.ModelError, match=r"absent\.bug"):
        lw.load(folder / "absent.bug")


def test_a_model_needs_no_data():
    assert_moments(lw.Model("model { x ~ dnorm(1, 0.25) }").sample(seed=1)["x"], 1, 2)


def test_a_model_needs_an_unknown():
    with pytest.raises(lw.ModelError, match="no unknowns"):
        lw.Model("model { x ~ dnorm(0, 1) }", {"x": 1}).sample()


def test_a_stochastic_data_block_follows_the_seed():
    model = lw.Model(
        "data { y ~ dnorm(0, 0.01) } model { mu ~ dnorm(0, 1)\n y ~ dnorm(mu, 1) }",
    )
    fits = [model.sample(draws=1000, seed=seed) for seed in (1, 2, 1)]
    y = [fit["y"][0, 0] for fit in fits]
    assert y[0] == y[2] != y[1]
    for fit, value in zip(fits, y, strict=True):
        assert_mean(fit["mu"], value / 2)
        assert fit.to_arviz()["constant_data"]["y"] == value
