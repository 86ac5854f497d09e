from pathlib import Path

import pandas as pd
import pytest


def test_refits_and_power_scaling(command):
    assert command("run rates.bug counts.csv --out fit --seed 1").status == 0
    status, out, _ = command("sensitivity fit --prior p=dbeta(30,10) --prior p=dbeta(1,1.1)")
    assert status == 0
    table = pd.read_csv("fit-sensitivity/other_priors.csv")
    assert list(table["mean"][:3]) == pytest.approx([9 / 12, 38 / 50, 9 / 12.1], abs=0.015)
    assert list(table["moved"]) == [False, True, False] * 2
    assert "With p ~ dbeta(1,1.1), no mean moves" in out
    assert "dbeta(30,10)" in Path("fit-sensitivity/report.html").read_text("utf-8")
    assert len(pd.read_csv("fit-sensitivity/power_scaling.csv")) == 2


def test_a_prior_needs_its_name(command):
    command("run rates.bug counts.csv --out fit")
    status, _, err = command("sensitivity fit --prior dbeta(1,2)")
    assert (status, err.startswith("--prior")) == (2, True)
