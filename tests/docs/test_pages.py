"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
import socket
from pathlib import Path

import pytest

from lacewing.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def examples(page):
    """A block marked `sketch` stands for the reader's own files, or does not end by itself."""
    return re.findall(r"(?s)```(sh|python)\n(.*?)```", page.read_text("utf-8"))


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    def refuse(*arguments):
        raise AssertionError(f"an example tried to connect to {arguments[1:]}")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket.socket, "connect_ex", refuse)
    monkeypatch.setattr("secrets.randbelow", lambda limit: 1)  # the seed of an unseeded example
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # or `main` would leave it set for other tests
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for language, block in examples(page):
        monkeypatch.chdir(tmp_path)
        if language == "python":
            exec(block, names)
            continue
        for line in block.replace("\\\n", " ").splitlines():
            match shlex.split(line, comments=True):
                case ["lacewing", *words]:
                    assert main(words) == 0, line
                case ["cd", folder]:
                    monkeypatch.chdir(folder)
                case ["python", script]:
                    runpy.run_path(script, run_name="__main__")


def test_the_analysis_for_contributors():
    names = {}
    exec(examples(ROOT / "CONTRIBUTING.md")[-1][1], names)
    result = names["rate"]({"cases": [4, 9, 7]}, count="Cases", seed=1)
    assert result.summary()["mean"]["rate"] == pytest.approx(21 / 3.1, rel=0.02)
