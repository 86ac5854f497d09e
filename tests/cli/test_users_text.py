"""A label is text in everything that a command writes or prints."""

import csv
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

from lacewing.cli import main

LABELS = [
    "=cmd|' /C calc'!A0",
    "a;@SUM(1)",
    "</svg><script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    r"$\frac{$ and $x$",
    "\x1b]0;title\x07\x1b[2J",
    "{{ 7 * 7 }} [/red] 東京",
]
HEADING = "=$(touch x) 'y'"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.names, self.texts = set(), []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}

    def handle_data(self, text):
        self.texts.append(text)


def test_hostile_labels(capsys):
    rows = [[label, k % 2, 3 + k + j] for j, label in enumerate(LABELS) for k in range(4)]
    with Path("it's.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["site", HEADING, "y"], *rows])
    formula = f"y ~ `{HEADING}` + (1 | site)"
    words = ["regress", formula, "it's.csv", "--seed", "1", "--draws", "100"]
    assert main([*words, "--out", "fit"]) in (0, 3)
    assert main(["export", "fit", "--out", "draws"]) in (0, 3)
    assert main(["run", "rates.bug", LABELS[5]]) == 2
    printed = "".join(capsys.readouterr())
    assert r"\x1b[2J" in printed and not re.search(r"[\0-\x08\x0b-\x1f]", printed)

    page = Page(Path("fit/report.html"))
    assert not page.names & {"script", "img", "onerror"}
    assert all(any(label in text for text in page.texts) for label in LABELS)
    command = next(text for text in page.texts if text.startswith("lacewing regress"))
    assert shlex.split(command)[1:4] == words[:3]

    for path in [*Path("fit").glob("*.csv"), Path("draws/draws.csv")]:
        for delimiter in ",;\t":
            with path.open(encoding="utf-8-sig", newline="") as file:
                cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
            assert not [cell for cell in cells if re.match(r"\s*([=+@]|-\D)", cell)], path
