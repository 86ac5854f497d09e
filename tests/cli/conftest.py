from pathlib import Path
from typing import NamedTuple

import pytest

from lacewing.cli import main

RATES = """model {
  for (g in 1:G) { p[g] ~ dbeta(1, 1) }
  for (i in 1:N) { r[i] ~ dbin(p[group[i]], n[i]) }
}
"""
COUNTS = "site,group,r,n\nPerth,2,3,10\nAyr,1,8,10\nPerth,2,1,8\n"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Holds rates.bug and counts.csv, whose posteriors are beta(9, 3) and beta(5, 15)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # or `main` would leave it set for other tests
    Path("rates.bug").write_text(RATES)
    Path("counts.csv").write_text(COUNTS)
    return tmp_path


@pytest.fixture
def command(capsys):
    """Runs the command in this process, so an exception that it lets out fails the test."""

    def command(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return command
