"""What `lacewing run` writes, and its exit status."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray

import lacewing as lw

RUN = "run rates.bug counts.csv --seed 1"


def summary(folder="rates-fit"):
    return pd.read_csv(Path(folder, "summary.csv"), index_col="name")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_converged_run_exits_0_with_the_exact_answer(command):
    status, out, err = command(RUN)
    assert status == 0
    assert "p[1]" in out
    assert "Converged." in err and "rates-fit" in err and "N is not in the data" in err
    heading = Path("rates-fit/summary.csv").read_text().splitlines()[0]
    assert heading == "name,mean,sd,mcse,q2.5,q50,q97.5,ess_bulk,ess_tail,r_hat"
    found = summary()
    assert list(found.index) == ["p[1]", "p[2]"]
    assert (abs(found["mean"] - [9 / 12, 5 / 20]) < 4.5 * found["mcse"]).all()


def test_arviz_reads_fit_nc_and_agrees_with_the_summary(command):
    import arviz_stats

    command(RUN)
    with xarray.open_datatree("rates-fit/fit.nc") as tree:
        np.testing.assert_allclose(arviz_stats.rhat(tree)["p"], summary()["r_hat"], atol=1e-3)
        np.testing.assert_allclose(arviz_stats.ess(tree)["p"], summary()["ess_bulk"], atol=1)
        assert tree.attrs["program"] == Path("rates.bug").read_text()
        assert (tree.attrs["seed"], tree.attrs["format_version"]) == (1, 2)
        assert list(tree["constant_data"]["r"]) == [3, 8, 1]


def test_the_options_are_those_of_sample(command):
    Path("inits.json").write_text(json.dumps({"p": [0.9, None]}))
    command(
        "run rates.bug --set G=2 counts.csv --inits inits.json --monitor deviance --monitor p "
        "--chains 2 --draws 30 --ess 10 --warmup 90 --thin 2 --target-accept 0.9 --seed 7 "
        "--dialect bugs --out a/b"
    )
    fit = lw.load("rates.bug", "counts.csv").sample(
        inits=["inits.json"], chains=2, draws=30, warmup=90, thin=2, target_accept=0.9, seed=7
    )
    assert list(summary("a/b").index) == ["deviance", "p[1]", "p[2]"]
    with xarray.open_datatree("a/b/fit.nc") as tree:
        np.testing.assert_array_equal(tree["posterior"]["p"], fit["p"])
        assert (json.loads(tree.attrs["settings"])["ess"], tree.attrs["dialect"]) == (10, "bugs")


def test_index_labels_reach_the_results(command):
    assert command(f"{RUN} --set group=index(site)").status == 0
    means = summary()["mean"].to_dict()
    assert means == pytest.approx({"p[Ayr]": 0.75, "p[Perth]": 0.25}, abs=0.02)
    with xarray.open_datatree("rates-fit/fit.nc") as tree:
        assert list(tree["posterior"]["p_dim_0"].values) == ["Ayr", "Perth"]


def test_an_earlier_result_is_never_overwritten_unasked(command):
    command(RUN)
    first = contents("rates-fit")
    assert "rates-fit-2" in command(f"{RUN}2").err
    status, _, err = command(f"{RUN}2 --out rates-fit")
    assert status == 2 and "--overwrite" in err
    assert contents("rates-fit") == first
    assert command(f"{RUN}2 --out rates-fit --overwrite").status == 0
    assert summary().equals(summary("rates-fit-2"))


def test_a_run_that_is_too_short_exits_3_and_is_marked(command):
    status, _, err = command(f"{RUN} --draws 30")
    assert status == 3
    assert "Not converged" in err and "p[1]" in err and "more draws" in err
    assert len(summary()) == 2
    assert Path("rates-fit/verdict.txt").read_text().startswith("Not converged")
    with xarray.open_datatree("rates-fit/fit.nc") as tree:
        assert not tree.attrs["converged"]


def test_an_improper_posterior_exits_3_and_names_the_quantity(command):
    """With no failures, the likelihood never falls as the log odds rise."""
    Path("flat.bug").write_text(
        "model { log.odds ~ dflat()\n logit(p) <- log.odds\n r ~ dbin(p, 5) }"
    )
    status, _, err = command("run flat.bug --set r=5 --seed 1")
    assert status == 3
    assert "log.odds: R-hat" in err


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("", "COMMAND"),
        ("run", "MODEL"),
        ("run absent.bug", "absent.bug"),
        ("run rates.bug absent.csv", "absent.csv"),
        ("run . counts.csv", "folder"),
        ("run counts.csv rates.bug", "The model is named first"),
        ("run rates.bug", "rates.bug, line"),
        (f"{RUN} --inits absent.json", "absent.json"),
        (f"{RUN} --chain-count 2", "--chain-count"),
        (f"{RUN} --chains many", "many"),
        (f"{RUN} --chains 0", "chains must be"),
        (f"{RUN} --draws -5", "draws must be"),
        (f"{RUN} --ess inf", "ess must be"),
        (f"{RUN} --target-accept 80", "between 0 and 1"),
        (f"{RUN} --dialect stan", "stan"),
        (f"{RUN} --monitor q", "no q"),
        (f"{RUN} --set G", "NAME=EXPRESSION"),
        (f"{RUN} --set m=2*absent", "absent"),
        (f"{RUN} --out counts.csv", "cannot be written"),
        (f"{RUN} --out counts.csv/fit", "cannot be written"),
        pytest.param(f"{RUN} --out {'x' * 300}", "cannot be written", id="long name"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing_behind(command, folder, line, said):
    status, out, err = command(line)
    assert (status, out) == (2, "")
    assert said in err
    assert sorted(path.name for path in folder.iterdir()) == ["counts.csv", "rates.bug"]


def test_a_read_only_folder_exits_2(command):
    Path("locked").mkdir(mode=0o500)
    if os.access("locked", os.W_OK):
        pytest.skip("this user can write to any folder")
    status, _, err = command(f"{RUN} --out locked")
    assert status == 2 and "cannot be written" in err


def test_the_version_is_printed(command):
    assert command("--version") == (0, f"lacewing {lw.__version__}\n", "")
