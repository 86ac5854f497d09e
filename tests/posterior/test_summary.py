import csv

import numpy as np
import pytest
from posterior.simulated import autoregressive, posterior_of

from lacewing.posterior import Posterior, diagnose, summarise

HEADER = ["name", "mean", "sd", "mcse", "q2.5", "q50", "q97.5", "ess_bulk", "ess_tail", "r_hat"]


def written(posterior, folder):
    summarise(posterior).write_csv(folder / "summary.csv")
    with (folder / "summary.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == HEADER
    return {row["name"]: row for row in rows}


def test_rows_are_the_defined_monitored_elements_row_by_row(tmp_path):
    beta = autoregressive(shape=(4, 100, 2, 2)) + np.array([[10, 20], [np.nan, 40]])
    variables = {"u": beta[..., 0, 0], "beta": beta, "tau.y": beta[..., 0, 1]}
    posterior = posterior_of(variables, defined={"beta": ~np.isnan(beta[0, 0])})
    posterior.monitored = ["tau.y", "beta"]
    means = [(name, round(float(r["mean"]))) for name, r in written(posterior, tmp_path).items()]
    assert means == [("tau.y", 20), ("beta[1,1]", 10), ("beta[1,2]", 20), ("beta[2,2]", 40)]


def test_labels_name_rows_and_stay_text(tmp_path):
    variables = {"b": autoregressive(shape=(2, 50, 3, 1)), "=x": autoregressive(shape=(2, 50))}
    labels = {"b": [["Tromsø", 'a;=1+1,"b"', "two\n=lines"], None]}
    names = list(written(posterior_of(variables, labels=labels), tmp_path))
    assert names == ["b[Tromsø,1]", 'b[a;=1+1,"b",1]', "b[two =lines,1]", "'=x"]


@pytest.mark.parametrize(("mean", "sd"), [(0, 1), (1e9, 1e-3), (-2e-20, 1e-26), (1e300, 1e295)])
def test_rounding_is_negligible_beside_the_sd(mean, sd, tmp_path):
    posterior = posterior_of({"x": mean + sd * autoregressive()})
    row, exact = written(posterior, tmp_path)["x"], summarise(posterior).row("x")
    for column in HEADER[1:7]:
        assert abs(float(row[column]) - exact[column]) < 1e-3 * sd


def test_missing_figures_are_empty_cells(tmp_path):
    row = written(posterior_of({"x": np.full((2, 10), np.nan)}), tmp_path)["x"]
    assert set(row.values()) == {"x", ""}


def test_the_frame_has_names_as_a_column_and_for_lookup():
    draws = autoregressive(shape=(2, 50, 2))
    frame = summarise(posterior_of({"b": draws})).to_frame()
    assert list(frame.columns) == HEADER
    assert frame.loc["b[2]", "mean"] == pytest.approx(draws[:, :, 1].mean())
    assert list(frame.sort_values("name").set_index("name").index) == ["b[1]", "b[2]"]


def test_a_long_array_does_not_push_a_scalar_off_the_screen():
    variables = {"b": autoregressive(shape=(2, 50, 30)), "sigma": autoregressive(shape=(2, 50))}
    *table, last = summarise(posterior_of(variables)).to_text(3).splitlines()
    assert [line.split()[0] for line in table] == ["name", "b[1]", "b[2]", "sigma"]
    assert len({len(line) for line in table}) == 1
    assert last == "... and 28 more rows"


def test_copies_share_their_figures_and_near_copies_do_not():
    draws = np.random.default_rng(1).normal(size=(2, 40, 3)).take(np.arange(2_100) % 3, axis=2)
    draws[1, 7, 2_000], draws[0, 3, 5] = 50, np.nan
    figures = summarise(Posterior({"x": draws}, monitored=["x"])).figures
    np.testing.assert_allclose(figures.mean, draws.mean(axis=(0, 1)))
    np.testing.assert_array_equal(figures.ess_bulk, diagnose(draws).ess_bulk)
