"""The committed references match the code."""

import runpy
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("reference.md", "| `dbin(probability, trials)` | `dbinom` |"),
        ("stan-reference.md", "| `y ~ normal(mu, sigma)` | `_lpdf`, `_cdf`,"),
    ],
)
def test_the_reference_is_current(name, row):
    page = runpy.run_path(str(DOCS / "make_reference.py"))["PAGES"][name]()
    assert row in page
    assert (DOCS / name).read_text(encoding="utf-8") == page, "Run python docs/make_reference.py"
