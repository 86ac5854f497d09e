"""The examples give the figures of long runs of JAGS and Stan, and the README's code runs."""

import runpy
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from shared_data import shared

import lacewing as lw

ROOT = Path(__file__).parents[1]


def summary_of(name):
    model = lw.load(ROOT / "examples" / f"{name}.bug", ROOT / "examples" / f"{name}.csv")
    fit = model.sample(draws=10_000, seed=1)
    assert fit.converged
    return fit.summary().set_index("name")


def assert_figures(row, mean, low, high):
    """To a twentieth of an sd for the mean, and a fifth for the ends of the interval."""
    assert row["mean"] == pytest.approx(mean, abs=0.05 * row["sd"])
    assert [row["q2.5"], row["q97.5"]] == pytest.approx([low, high], abs=0.2 * row["sd"])


def means(summary, name):
    return summary["mean"][summary.index.str.startswith(f"{name}[")].to_numpy()


def run_script(name, monkeypatch, *arguments):
    path = ROOT / "examples" / f"{name}.py"
    assert len(path.read_text("utf-8").splitlines()) < 30
    monkeypatch.setattr(sys, "argv", [str(path), *map(str, arguments)])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "[0-9,]+ of [0-9,]+ transitions diverged")
        return runpy.run_path(str(path))


def raised(fit):
    return list(np.flatnonzero(lw.exceedance(fit, "RR", above=1)["reaches"]) + 1)


def test_lip_cancer(monkeypatch):
    found = run_script("lip_cancer", monkeypatch)
    summary, areas, other = found["summary"], found["areas"], found["other"]
    assert_figures(summary.loc["beta0"], 0.080, -0.157, 0.307)
    assert_figures(summary.loc["sigma"], 0.762, 0.593, 0.972)
    assert_figures(summary.loc["tau"], 1.81, 1.06, 2.85)
    assert list(areas["RR"].iloc[[0, 48, 54, 55]]) == pytest.approx(
        [4.66, 0.34, 0.44, 0.66], rel=0.025
    )
    assert raised(found["fit"]) == raised(other) == [*range(1, 12), 14, 15]
    near = {"Shetland": 0.980, "Lochaber": 0.969, "Wigtown": 0.969, "Kincardine": 0.943}
    near |= {"Aberdeen": 0.942, "Sutherland": 0.939}
    rows = areas.set_index("district").loc[list(near)]
    assert (abs(rows["probability"] - list(near.values())) < 4 * rows["mcse"] + 0.0005).all()
    assert other["beta0"].mean() == pytest.approx(0.076, abs=0.004)
    assert other["sigma"].mean() == pytest.approx(0.786, abs=0.004)
    assert other["RR"][..., 0].mean() == pytest.approx(4.74, abs=0.05)


def test_lip_cancer_in_space(monkeypatch):
    files = [shared(f"data/scotland_lip/{name}.csv") for name in ("scotland_lip", "adjacency")]
    fit = run_script("lip_cancer", monkeypatch, *files)["spatial"]
    assert [fit["beta1"].mean(), fit["beta1"].std()] == pytest.approx([0.469, 0.122], abs=0.006)
    assert raised(fit) == [*range(1, 8), 9, 10, *range(12, 18), 19, 22]


HOSPITALS = {
    "theta_random": [249, 132, 84, 171, 146, 107, 106, 112, 132, 138, 103, 107],
    "theta_fixed": [290, 138, 77, 194, 157, 106, 104, 112, 137, 145, 101, 106],
    "mid_p_random": [228, 461, 658, 333, 414, 546, 564, 526, 464, 444, 552, 552],
    "mid_p_fixed": [511, 522, 525, 520, 521, 518, 524, 516, 522, 522, 516, 521],
    "mid_p_new": [24, 446, 886, 170, 325, 689, 706, 639, 448, 394, 725, 691],
}


def test_hospitals(monkeypatch):
    found = run_script("hospitals", monkeypatch)
    summary = found["fits"]["random"].summary()
    assert_figures(summary.loc["mu"], -1.932, -2.21, -1.65)
    assert_figures(summary.loc["sigma"], 0.428, 0.23, 0.74)
    for column, thousandths in HOSPITALS.items():
        error = 1.5 if column.startswith("theta") else 7  # four errors of ours and theirs together
        np.testing.assert_allclose(1000 * found["table"][column], thousandths, atol=error)
    assert found["comparison"].verdict[0] == "random predicts best."


def test_the_hospitals_of_the_winbugs_example(monkeypatch):
    found = run_script("hospitals", monkeypatch, shared("data/surgical/surgical_bugs_example.csv"))
    fit = found["fits"]["random"]
    assert [fit["mu"].mean(), fit["sigma"].mean()] == pytest.approx([-2.564, 0.465], abs=0.008)
    hundredths = [93, 30, 50, 55, 70, 51, 54, 28, 50, 42, 34, 51]
    np.testing.assert_allclose(100 * found["table"]["mid_p_random"], hundredths, atol=1.2)


def test_hospitals_with_mid_p_values_in_the_program():
    summary = summary_of("hospitals")
    np.testing.assert_allclose(1000 * means(summary, "theta"), HOSPITALS["theta_random"], atol=1.5)
    np.testing.assert_allclose(1000 * means(summary, "mid.p"), HOSPITALS["mid_p_random"], atol=12)


def test_prostate(monkeypatch):
    found = run_script("prostate", monkeypatch, shared("data/prostate/prostate.csv"))
    exact = {
        "linear": [-1.700, 0.615, 0.678, 0.131, 0.751],
        "varying": [-0.250, 0.064, -0.134, -0.069, 0.601, 0.478, 0.742, 0.463],
    }
    # On the deviance scale: WAIC, its SE, its p, LOO, its SE, five folds, and their SE.
    criteria = {
        "linear": [223.16, 13.6, 4.73, 223.22, 13.6, 219.82, 12.7],
        "varying": [220.52, 13.2, 4.49, 220.73, 13.2, 219.31, 12.7],
    }
    comparison = found["comparison"]
    for kind, fit in found["fits"].items():
        summary = fit.summary()
        assert (abs(summary["mean"] - exact[kind]) < 4 * summary["mcse"] + 0.0005).all()
        waic, loo, folds = comparison.waic[kind], comparison.loo[kind], found["five_fold"][kind]
        ours = [waic.deviance, 2 * waic.se, waic.p, loo.deviance, 2 * loo.se]
        assert [*ours, folds.deviance, 2 * folds.se] == pytest.approx(criteria[kind], abs=0.3)
        assert loo.trusted and folds.trusted
    behind = comparison.table.loc["linear"]
    assert [-2 * behind["elpd_diff"], 2 * behind["diff_se"]] == pytest.approx([2.5, 4.0], abs=0.3)
    assert comparison.verdict[0] == "The data cannot separate varying and linear."
    assert "beta[2]" in found["sensitivity"].explain()
