"""Breast cancer at the ABC studios in Toowong: 10 cases where 1.6 were expected."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lacewing as lw

TOOWONG = {"observed": 10, "expected": 1.6}


@pytest.mark.parametrize(
    ("comparisons", "p", "low", "high"),
    [
        (1, 7.1423e-6, 2.997, 11.494),
        (1_000, 0.007117, 1.163, 18.624),
        (10_000, 0.068932, 0.888, 20.694),
        (40_000, 0.248506, 0.759, 21.902),
    ],
)
def test_comparisons(comparisons, p, low, high):
    table = lw.cluster(**TOOWONG, comparisons=comparisons)["comparisons"]
    row = table.set_index("comparisons").loc[comparisons]
    assert row["p"] == pytest.approx(p, rel=1e-4)
    assert [row["sir_low"], row["sir_high"]] == pytest.approx([low, high], abs=5e-4)


@pytest.mark.parametrize(
    ("strength", "figures"),
    [
        (0.001, [6.247, 2.996, 10.672, 1]),
        (2, [3.333, 1.722, 5.467, 0.9996]),
        (10, [1.724, 1.053, 2.558, 0.9845]),
        (50, [1.163, 0.887, 1.475, 0.8635]),
    ],
)
def test_priors(strength, figures):
    result = lw.cluster(**TOOWONG, prior=f"gamma({strength},{strength})")
    sir = result.summary().loc["sir"]
    found = [sir["mean"], sir["q2.5"], sir["q97.5"], result["priors"]["p_raised"][0]]
    assert found == pytest.approx(figures, abs=5e-4)


def test_the_command_gives_both_tipping_points(command):
    status, out, _ = command("cluster --observed 10 --expected 1.6 --prior 'gamma(2,2)' --out a")
    assert status == 0
    assert "0.05 at 7,182 comparisons" in out
    assert "gamma(12.90, 12.90)" in out
    assert pd.read_csv("a/summary.csv", index_col="name")["mean"]["sir"] == pytest.approx(12 / 3.6)
    assert "7,182" in Path("a/report.html").read_text("utf-8")


def test_the_program_gives_the_closed_form(command):
    assert command("cluster --observed 10 --expected 1.6 --prior gamma(2,3) --out a").status == 0
    fit = lw.load("a/model.bug", "a/data.json").sample(draws=5000, seed=1)
    assert fit["sir"].mean() == pytest.approx(12 / 4.6, abs=0.04)


@pytest.mark.parametrize(("observed", "expected"), [(0, 3), (1, 1e-9), (2, 30), (10**9, 1)])
def test_extreme_counts_have_a_report(observed, expected):
    result = lw.cluster(observed=observed, expected=expected)
    single = result["comparisons"].iloc[0]
    assert single["p"] == pytest.approx(stats.poisson(expected).sf(observed - 1))
    assert (single["sir_low"] == 0) == (observed == 0)
    assert "<svg" in result.report().html()


def test_a_prior_from_a_range():
    low, high = stats.gamma(7, scale=1 / 5).ppf([0.025, 0.975])
    result = lw.cluster(**TOOWONG, prior_range=[low, high])
    assert result.summary()["mean"]["sir"] == pytest.approx(17 / 6.6)


def test_a_prior_from_comparable_areas():
    random = np.random.default_rng(1)
    expected = random.uniform(5, 50, 20_000)
    observed = random.poisson(expected * random.gamma(8, 1 / 10, len(expected)))
    result = lw.cluster(**TOOWONG, comparable={"observed": observed, "expected": expected})
    assert result.summary()["mean"]["sir"] == pytest.approx(18 / 11.6, rel=0.02)
    with_a_city = {"observed": [3, 30, 9, 1200, 14], "expected": [8.5, 12.25, 9.1, 1000.5, 30]}
    counts, sizes = map(np.array, with_a_city.values())
    shapes, means = np.mgrid[1:6:0.01, 0.8:1.5:0.005].reshape(2, -1, 1)
    best = stats.nbinom.logpmf(counts, shapes, shapes / (shapes + means * sizes)).sum(1).argmax()
    found = lw.cluster(**TOOWONG, comparable=with_a_city).summary()["mean"]["sir"]
    assert found == pytest.approx(((10 + shapes) / (1.6 + shapes / means))[best, 0], rel=0.01)
    with pytest.raises(lw.ModelError, match="no more than by chance"):
        lw.cluster(**TOOWONG, comparable={"observed": [5, 5, 5], "expected": [5, 5, 5]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--observed 2.5 --expected 1", '--observed: "2.5" is not a whole number'),
        ("--observed 2 --expected 0", "--expected: this must be at least"),
        ("--observed 2 --expected 1 --prior normal(0,1)", "must be a gamma"),
        ("--observed 2 --expected 1 --prior gamma(2,-1)", "the rate must be positive"),
        ("--observed 2 --expected 1 --prior-range 2,1", "a lower limit and then an upper"),
    ],
)
def test_bad_input(command, options, message):
    status, _, err = command(f"cluster {options}")
    assert status == 2
    assert message in err
    assert not list(Path().iterdir())
