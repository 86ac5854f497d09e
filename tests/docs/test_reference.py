"""The committed reference matches the code."""

import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_is_current():
    page = runpy.run_path(str(DOCS / "make_reference.py"))["page"]()
    assert "| `dbin(probability, trials)` | `dbinom` |" in page
    committed = (DOCS / "reference.md").read_text(encoding="utf-8")
    assert committed == page, "Run python docs/make_reference.py"
