from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from accuracy_data import assert_same_posterior, importance_sample
from scipy.special import expit, log_expit, logit
from shared_data import shared

import lacewing as lw

SMALL = pd.DataFrame(
    {"TP": [9, 6, 8, 3, 7], "FN": [0, 3, 2, 4, 1], "FP": [5, 1, 3, 0, 4], "TN": [7, 11, 9, 10, 6]}
)


@pytest.fixture(scope="module")
def small():
    return lw.meta(SMALL, seed=1, progress=False)


def test_it_agrees_with_quadrature_over_the_studies(small):
    nodes, weights = np.polynomial.hermite_e.hermegauss(13)
    u, v = (each.reshape(-1, 1) for each in np.meshgrid(nodes, nodes))
    weights = np.outer(weights, weights).ravel()

    def log_density(point):
        sds, rho = np.exp(point[2:4]), np.tanh(point[4])
        se, sp = point[0] + sds[0] * u, point[1] + sds[1] * (rho * u + np.sqrt(1 - rho**2) * v)
        cells = np.tensordot(SMALL.to_numpy(), log_expit([se, -se, -sp, sp]), 1)
        flat = log_expit(point[:2]) + log_expit(-point[:2])
        prior = (point[2:4] - sds**2 / 2 + flat).sum(axis=0) + 2 * np.log1p(-(rho**2))
        return prior + np.log(weights @ np.exp(cells) + 1e-300).sum(axis=0)

    points, chances = importance_sample(log_density, np.zeros(5), 8_000)
    expected = {
        "sensitivity": expit(points[0]),
        "specificity": expit(points[1]),
        "sd_logit_sensitivity": np.exp(points[2]),
        "correlation": np.tanh(points[4]),
    }
    for name, values in expected.items():
        assert_same_posterior(small.fit[name], values, chances)


def test_the_prior_does_not_drag_down_a_nearly_perfect_test():
    table = {"TP": [45, 80, 30], "FN": [2, 3, 0], "FP": [1, 3, 1], "TN": [2000, 5000, 1500]}
    lower, middle = np.quantile(
        lw.meta(table, seed=1, progress=False).fit["specificity"], [0.025, 0.5]
    )
    assert 1 - middle == pytest.approx(5 / 8505, rel=0.3)
    assert lower > 0.995


def test_the_prediction_region_holds_new_studies(small):
    from matplotlib.path import Path as Outline

    fit, (u, v) = small.fit, np.random.default_rng(1).normal(size=(2, *small.fit["slope"].shape))
    other = fit["correlation"] * u + np.sqrt(1 - fit["correlation"] ** 2) * v
    se = expit(fit["mean_logit_sensitivity"] + fit["sd_logit_sensitivity"] * u)
    sp = expit(fit["mean_logit_specificity"] + fit["sd_logit_specificity"] * other)
    outline = Outline(small["regions"].query("region == 'prediction'").iloc[:, 1:])
    inside = outline.contains_points(np.column_stack([1 - sp.ravel(), se.ravel()]))
    assert inside.mean() == pytest.approx(0.95, abs=0.015)


def test_auditc_is_close_to_the_normal_approximation():
    result = lw.meta(shared("data/auditc_meta/auditc.csv"), seed=1, progress=False)
    found = result.summary()[["q50", "q2.5", "q97.5"]]
    assert found.loc["sensitivity"].tolist() == pytest.approx([0.891, 0.808, 0.941], abs=0.03)
    assert found.loc["false_positive_rate"].tolist() == pytest.approx(
        [0.22, 0.167, 0.285], abs=0.02
    )
    assert (result.trusted, result.fit.divergences) == (True, 0)
    curve = result["sroc"]
    height = np.interp(found.loc["false_positive_rate", "q50"], *curve.iloc[:, :2].to_numpy().T)
    assert logit(height) == pytest.approx(logit(found.loc["sensitivity", "q50"]), abs=0.1)


def test_the_command_names_the_studies(command):
    SMALL.rename(columns=str.lower).assign(Study=["<b>A", "B", "B", "007", "E"]).to_csv(
        "m.csv", index=False
    )
    assert command("meta m.csv --seed 1 --ess 400 --out fit").status == 0
    names = set(pd.read_csv("fit/summary.csv")["name"])
    assert {"study_sensitivity[007]", "study_specificity[B (row 3)]"} <= names
    page = Path("fit/report.html").read_text()
    assert "&lt;b&gt;A" in page
    assert "<b>A" not in page


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (SMALL[:1], "from 2 to"),
        (SMALL.assign(TP=0, FN=0), "no study has any diseased"),
        (SMALL.assign(FN=0.5), "whole number"),
        (SMALL.assign(study=[*"ABCD", "Total"]), "not a study"),
        (SMALL.drop(columns="TN"), "no column TN"),
    ],
)
def test_mistakes(table, message):
    with pytest.raises(lw.ModelError, match=message):
        lw.meta(table)
