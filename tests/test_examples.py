"""The examples give the figures of long runs of JAGS and Stan, and the README's code runs."""

import re
from pathlib import Path

import numpy as np
import pytest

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


def test_lip_cancer():
    summary = summary_of("lip_cancer")
    assert_figures(summary.loc["beta0"], 0.080, -0.157, 0.307)
    assert_figures(summary.loc["sigma"], 0.762, 0.593, 0.972)
    assert_figures(summary.loc["tau"], 1.81, 1.06, 2.85)
    skye, glasgow, tweeddale, annandale = means(summary, "RR")[[0, 48, 54, 55]]
    assert [skye, glasgow, tweeddale, annandale] == pytest.approx(
        [4.66, 0.34, 0.44, 0.66], rel=0.025
    )
    raised = np.flatnonzero(means(summary, "excess") >= 0.95) + 1
    assert list(raised) == [*range(1, 12), 14, 15]


def test_hospitals():
    summary = summary_of("hospitals")
    assert_figures(summary.loc["mu"], -1.932, -2.21, -1.65)
    assert_figures(summary.loc["sigma"], 0.428, 0.23, 0.74)
    rates = [249, 132, 84, 171, 146, 107, 106, 112, 132, 138, 103, 107]
    mid_p = [228, 461, 658, 333, 414, 546, 564, 526, 464, 444, 552, 552]
    np.testing.assert_allclose(1000 * means(summary, "theta"), rates, atol=1.5)
    np.testing.assert_allclose(1000 * means(summary, "mid.p"), mid_p, atol=12)


@pytest.mark.parametrize("page", ["README.md", "docs/running.md"])
def test_the_python_in_the_documentation_runs(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
