"""A short run of the simulation-based calibration in benchmarks/."""

import runpy
from pathlib import Path

import pytest

CALIBRATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "calibration.py"))


@pytest.mark.parametrize("name", CALIBRATION["MODELS"])
def test_ranks_of_the_truth_are_uniform(name):
    assert min(CALIBRATION["p_values"](name, 40).values()) > CALIBRATION["LEVEL"]
