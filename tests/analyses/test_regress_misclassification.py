"""Misclassified outcomes and exposures, against exact posteriors and closed-form corrections."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import lacewing as lw

CLINICS = Path(__file__).parents[2] / "examples" / "clinics.csv"
FLAT_PREVALENCE = {"Intercept": "logistic(0, 1)"}


def regress(formula, table, **options):
    result = lw.regress(formula, table, seed=1, progress=False, **options)
    assert result.trusted
    return result


def assert_mean(result, name, mean, error=0.0):
    row = result.summary().loc[name]
    assert row["mean"] == pytest.approx(mean, abs=4 * np.hypot(row["mcse"], error))


@pytest.mark.parametrize(
    ("formula", "options", "perfect"),
    [
        ("test ~ age + smoker", {}, {"sensitivity": 1, "specificity": 1}),
        ("pain ~ age", {"levels": "none,mild,severe"}, {"prior": "accuracy=1"}),
        (
            "pressure ~ age * smoker",
            {},
            {"misclassified": "smoker", "sensitivity": 1, "specificity": 1},
        ),
    ],
)
def test_perfect_accuracy_gives_ordinary_regression(formula, options, perfect):
    ordinary = regress(formula, CLINICS, **options).summary()
    adjusted = regress(formula, CLINICS, **options, **perfect)
    for name, row in ordinary.iterrows():
        assert_mean(
            adjusted,
            name if name in adjusted.summary().index else name.removesuffix("[yes]"),
            row["mean"],
            row["mcse"],
        )


def test_an_intercept_alone_gives_the_prevalence_of_strongyloides():
    """The counts and priors are from Joseph, Gyorkos and Coupal (1995); the medians, exact."""
    table = {"stool": [1, 1, 0, 0], "serology": [1, 0, 1, 0], "n": [38, 2, 87, 35]}
    priors = {
        "sensitivity[stool]": "beta(4.44, 13.31)",
        "specificity[stool]": "beta(71.25, 3.75)",
        "sensitivity[serology]": "beta(21.96, 5.49)",
        "specificity[serology]": "beta(4.1, 1.76)",
    }
    options = {"misclassified": "stool,serology", "count": "n", "ess": 4000}
    result = regress("stool ~ 1", table, prior=priors | FLAT_PREVALENCE, **options)
    medians = result.summary().loc[["prevalence", *priors], "q50"]
    np.testing.assert_allclose(medians, [0.773, 0.305, 0.960, 0.888, 0.697], atol=0.012)


def test_one_test_matches_quadrature_with_mirrored_labels_ruled_out():
    p, se, sp = np.meshgrid(*[(np.arange(100) + 0.5) / 100] * 3)
    weights = stats.binom.pmf(12, 40, p * se + (1 - p) * (1 - sp)) * se**2 * (1 - se) * sp
    weights *= np.heaviside(np.round(se + sp - 1, 9), 0.5)
    options = {"sensitivity": "beta(3,2)", "specificity": "beta(2,1)", "ess": 2000}
    result = regress("s | trials(n) ~ 1", {"s": [12], "n": [40]}, prior=FLAT_PREVALENCE, **options)
    for name, values in {"prevalence": p, "sensitivity[s]": se, "specificity[s]": sp}.items():
        assert_mean(result, name, np.average(values, weights=weights))


def test_known_accuracy_gives_rogan_and_gladen_s_correction_in_each_group():
    table = {"s": [17_000, 38_000], "n": [100_000] * 2, "arm": ["a", "b"]}
    result = regress("s | trials(n) ~ arm", table, sensitivity=0.8, specificity=0.9)
    by_group = result["prevalence"].set_index("group")
    np.testing.assert_allclose(by_group["naive"], [0.275, 0.17, 0.38])
    np.testing.assert_allclose(by_group["adjusted"], [0.25, 0.1, 0.4], atol=5e-4)
    ratios = result["ratios"].iloc[0]
    assert ratios["ratio"] == pytest.approx((0.4 / 0.6) / (0.1 / 0.9), rel=0.005)
    assert ratios["naive_ratio"] == pytest.approx((38 / 62) / (17 / 83), rel=0.005)


def test_a_differential_exposure_gives_the_closed_form_correction():
    """Truly, 40% of cases and 20% of controls are exposed."""
    table = {"case": [1, 1, 0, 0], "said": [1, 0, 1, 0], "n": [2100, 2900, 1000, 4000]}
    priors = {"sensitivity[said,1]": 0.9, "sensitivity[said,0]": 0.6, "specificity": 0.9}
    options = {"misclassified": "said", "differential": "case", "count": "n", "prior": priors}
    ratios = regress("case ~ said", table, family="binomial", **options)["ratios"].iloc[0]
    assert ratios["ratio"] == pytest.approx((0.4 / 0.6) / (0.2 / 0.8), rel=0.01)
    assert ratios["naive_ratio"] == pytest.approx((21 / 29) / (1 / 4), rel=0.01)


def assert_near_maximum(result, names, likelihood, start):
    best = optimize.minimize(
        lambda point: -np.log(likelihood(*point)).mean(),
        start,
        method="SLSQP",
        tol=1e-12,
        bounds=[(0.5, 0.999) if 0.5 < x < 1 else (None, None) for x in start],
    ).x
    rows = result.summary().loc[names]
    assert (abs(rows["q50"] - best) < 0.4 * rows["sd"]).all()


def test_validation_rows_and_a_confounder_of_the_exposure():
    random, n = np.random.default_rng(3), 1500
    z = random.normal(size=n)
    z -= z.mean()
    x = random.random(n) < special.expit(z)
    said, y = random.random(n) < np.where(x, 0.8, 0.15), 1.5 * x + z + random.normal(size=n)
    record = np.where(np.arange(n) < 400, x, np.nan)
    table = {"y": y, "z": z, "said": said, "record": record}
    result = regress("y ~ said + z", table, misclassified="said", truth="record")

    def likelihood(a, b, c, sigma, d, e, se, sp):
        p = special.expit(d + e * z)
        yes = p * np.where(said, se, 1 - se) * stats.norm.pdf(y, a + b + c * z, sigma)
        no = (1 - p) * np.where(said, 1 - sp, sp) * stats.norm.pdf(y, a + c * z, sigma)
        return yes * (record != 0) + no * (record != 1)

    names = ["Intercept", "said", "z", "sigma", "true_exposure[centred_intercept]"]
    names += ["true_exposure[z]", "sensitivity[said]", "specificity[said]"]
    assert_near_maximum(result, names, likelihood, [0, 1, 1, 1, 0, 1, 0.8, 0.8])


def test_repeated_readings_of_an_ordered_outcome():
    random, n = np.random.default_rng(5), 2000
    x = random.integers(2, size=n)
    true = np.digitize(1.2 * x + random.logistic(size=n), [0, 1.5])
    table = np.array([[0.85, 0.1, 0.05], [0.25, 0.7, 0.05], [0.1, 0.2, 0.7]])
    seen = (random.random((2, n, 1)) > table.cumsum(axis=1)[true]).sum(axis=2)
    has_second = np.arange(n) % 4 > 0
    frame = pd.DataFrame({"x": x, "a": seen[0], "b": np.where(has_second, seen[1], np.nan)})
    priors = {
        f"accuracy[{k}]": f"dirichlet{tuple((1e5 * row).tolist())}" for k, row in enumerate(table)
    }
    result = regress("a ~ x", frame, family="ordinal", misclassified="a,b", prior=priors)

    def likelihood(first, second, b):
        chances = np.diff(special.expit([first, second] - b * x[:, None]), prepend=0, append=1)
        again = np.where(has_second[:, None], table.T[seen[1]], 1)
        return (chances * table.T[seen[0]] * again).sum(axis=1)

    assert_near_maximum(result, ["cutpoint[0|1]", "cutpoint[1|2]", "x"], likelihood, [0, 1.5, 1])
    overall = result["prevalence"].query("group == 'all'")
    np.testing.assert_allclose(overall["adjusted"], np.bincount(true) / n, atol=0.025)
    assert "Adjusted prevalence" in result.report().html()


def test_fewer_positives_than_false_positives_are_pointed_out():
    result = regress("s | trials(n) ~ 1", {"s": [4], "n": [100]}, sensitivity=0.8, specificity=0.9)
    assert "outside that range" in " ".join(result.findings)
