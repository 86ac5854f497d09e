"""`lacewing check`, `predict` and `compare`, on fits that were saved and opened again."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lacewing as lw
from lacewing.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
TRIALS = pd.read_csv(EXAMPLES / "hospitals.csv")["n"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fits")
    table = pd.read_csv(EXAMPLES / "hospitals.csv")
    for name, kind, data, draws in [
        ("random", "random", table, 1000),
        ("fixed", "fixed", table, 1000),
        ("short", "fixed", table, 30),
        ("other", "fixed", table.assign(n=table["n"] + 1), 100),
    ]:
        model = lw.load(EXAMPLES / f"hospitals_{kind}.bug", data)
        model.sample(draws=draws, seed=1, progress=False).save(folder / name)
    return folder


@pytest.fixture
def command(saved, capsys, monkeypatch):
    monkeypatch.chdir(saved)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def test_compare(command):
    status, out, _ = command("compare fixed random/ --out both")
    assert status == 0
    assert "random predicts best" in out
    table = pd.read_csv("both/comparison.csv")
    assert ",".join(table) == "name,elpd_loo,se,p_loo,waic,dic,elpd_diff,diff_se"
    assert list(table["name"]) == ["random", "fixed"]
    assert table["elpd_loo"][1] == pytest.approx(-np.log(TRIALS + 1).sum(), abs=1e-3)
    assert list(table["elpd_diff"]) == pytest.approx([0, np.diff(table["elpd_loo"]).item()])
    assert table["waic"][1] == pytest.approx(lw.waic(lw.open("fixed")).deviance)
    assert "random predicts best" in Path("both/report.html").read_text("utf-8")
    assert command("compare fixed random --out both")[0] == 2


def test_check(command):
    Path("regions.csv").write_text("region\n" + "north\nsouth\n" * 6)
    line = "check random --fresh --by region --table regions.csv --exceed 'theta>0.15' --out c"
    status, out, _ = command(line)
    assert status == 0
    assert "at least 0.95 for 1 of 12: theta[1]" in out
    criteria = pd.read_csv("c/criteria.csv")
    assert list(criteria["criterion"]) == ["LOO", "WAIC", "2-fold", "DIC (pV)", "DIC (pD)"]
    pointwise = pd.read_csv("c/pointwise.csv")
    assert list(pointwise["fold"]) == [1, 2] * 6
    assert pointwise["elpd_loo"].sum() == pytest.approx(criteria["elpd"][0])
    first = pd.read_csv("c/mid_p.csv").iloc[0]
    assert [first["mid_p"], first["mid_p_fresh"]] == pytest.approx([0.228, 0.024], abs=0.015)


def test_predict(command):
    Path("new.csv").write_text("n\n1000\n")
    status, _, err = command("predict random new.csv --monitor theta --save-draws --out p")
    assert (status, "Drawn afresh" in err) == (0, True)
    counts, rates = pd.read_csv("p/predictions.csv")["mean"]
    assert counts == pytest.approx(1000 * rates, rel=0.01)
    assert pd.read_csv("p/draws.csv")["r[1]"].mean() == pytest.approx(counts, rel=5e-6)  # 6 digits
    assert command("predict fixed --prior --out p --overwrite")[0] == 0
    np.testing.assert_allclose(pd.read_csv("p/predictions.csv")["mean"], TRIALS / 2, rtol=0.04)
    assert not Path("p/draws.csv").exists()


@pytest.mark.parametrize("line", ["check short", "predict short", "compare short fixed"])
def test_an_unconverged_fit_is_not_trusted(command, line):
    status, _, err = command(line)
    assert status == 3
    assert "not converged" in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare fixed other", "r[1] is 41 of 143 in fixed, but r[1] is 41 of 144 in other"),
        ("compare fixed", "two fits or more"),
        ("check fixed --exceed theta", "should be like"),
        ("check fixed --kfold 13", "from 2 to 12"),
        ("check fixed --by region", "--table"),
        ("check fixed --refit -1", "zero or more"),
        ("predict fixed --monitor thta", "Did you mean theta?"),
        ("predict fixed absent.csv", "absent.csv"),
    ],
)
def test_bad_input(command, line, message):
    status, _, err = command(f"{line} --out bad")
    assert (status, message in err, Path("bad").exists()) == (2, True, False)


def test_a_prevalence_folder_is_scored_by_person_and_its_priors_are_scaled(command):
    table = pd.read_csv(EXAMPLES / "strongyloides.csv")
    options = {"tests": ["stool", "serology"], "count": "count", "seed": 1, "progress": False}
    priors = {"sensitivity[stool]": "beta(4,13)", "specificity[stool]": "beta(71,4)"}
    fit = lw.prevalence(table, prior=priors, out="informed", **options).fit
    lw.prevalence(table, prior=priors | {"prevalence": "beta(9,3)"}, out="surer", **options)

    results, share = table[options["tests"]].to_numpy() == "pos", fit["prevalence"][..., None]
    ill, well = (
        np.where(results, p[:, :, None], 1 - p[:, :, None]).prod(axis=-1)
        for p in (fit["sensitivity"], 1 - fit["specificity"])
    )
    chances = share * ill + (1 - share) * well
    expected = -np.log((1 / chances).mean(axis=(0, 1))) @ table["count"]
    assert command("compare informed surer --out ranked")[0] == 0
    scores = pd.read_csv("ranked/comparison.csv", index_col="name")
    assert scores["elpd_loo"]["informed"] == pytest.approx(expected, abs=0.05)
    assert command("check informed")[0] == 0

    assert command("sensitivity informed --out scaled")[0] == 0
    scaled = pd.read_csv("scaled/power_scaling.csv", index_col="name")
    prior = stats.beta.logpdf(fit["sensitivity"][..., 0], 4, 13)
    prior += stats.beta.logpdf(fit["specificity"][..., 0], 71, 4)
    slope = np.corrcoef(prior.ravel(), share.ravel())[0, 1] * prior.std()
    assert scaled["shift"]["prevalence"] == pytest.approx(np.log(2) * slope, rel=1e-4)
