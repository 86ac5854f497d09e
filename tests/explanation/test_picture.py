"""The plate graph, and the files and notebook view that hold it."""

import itertools
import random
from xml.etree import ElementTree

import pytest

from lacewing import Model
from lacewing.cli import main
from lacewing.explanation.diagram import Diagram, Node
from lacewing.explanation.layers import arrange
from lacewing.explanation.placement import place
from lacewing.explanation.svg import draw

SVG = "{http://www.w3.org/2000/svg}"
GROWTH = """model {
  for (i in 1:N) {
    for (j in 1:2) {
      y[i, j] ~ dnorm(mu[i, j], 1)
      mu[i, j] <- a[i] + x[i, j]
    }
    a[i] ~ dnorm(m, 1)
  }
  m ~ dnorm(0, 1)
  fresh ~ dnorm(m, m < 1 || m > 0)
}"""
DATA = {"N": 2, "y": [[1, 2], [3, 4]], "x": [[0, 1], [1, 2]]}


def corners(rectangle):
    x, y, width, height = (float(rectangle.get(key)) for key in ("x", "y", "width", "height"))
    return x, y, x + width, y + height


def inside(a, b):
    return b[0] < a[0] and b[1] < a[1] and a[2] < b[2] and a[3] < b[3]


def apart(a, b):
    return a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]


def test_nodes_have_their_kinds_and_plates():
    root = ElementTree.fromstring(Model(GROWTH, DATA).explain().svg)
    plates = [corners(r) for r in root.iter(f"{SVG}rect") if r.get("class") == "plate"]
    found = {
        group.find(f"{SVG}text").text: (
            group.get("class"),
            sum(inside(corners(group.find(f"{SVG}rect")), plate) for plate in plates),
        )
        for group in root.iter(f"{SVG}g")
    }
    assert found == {
        "y[i,j]": ("observed", 2),
        "mu[i,j]": ("derived", 2),
        "x[i,j]": ("data", 2),
        "a[i]": ("unknown", 1),
        "m": ("unknown", 0),
        "fresh": ("simulated", 0),
    }
    assert "i in 1:N (N = 2)" in [text.text for text in root.iter(f"{SVG}text")]
    assert sum("marker-end" in path.attrib for path in root.iter(f"{SVG}path")) == 5


@pytest.mark.parametrize("seed", range(6))
def test_a_plate_holds_its_own_nodes_and_no_others(seed):
    chance = random.Random(seed)
    nests = [(), (), ("i",), ("i", "j"), ("i", "k"), ("i", "j", "k"), ("j",), ("k", "i")]
    nodes = {f"n{k}": Node("", "", "unknown", chance.choice(nests)) for k in range(14)}
    arrows = chance.sample(list(itertools.product(nodes, repeat=2)), 20)  # with cycles
    layers = arrange(Diagram(nodes, arrows))
    placed = place(layers, {key: chance.uniform(20, 150) for key in [*nodes, *layers.spans]})
    boxes = {key: tuple(vars(box).values()) for key, box in (placed.stops | placed.plates).items()}
    for plate in placed.plates:
        for stop in placed.stops:
            holds = inside if stop.nest[: len(plate)] == plate else apart
            assert holds(boxes[stop], boxes[plate])
    for a, b in itertools.combinations(sorted(placed.plates, key=len), 2):
        assert (inside if b[: len(a)] == a else apart)(boxes[b], boxes[a])
    assert all(apart(boxes[a], boxes[b]) for a, b in itertools.combinations(placed.stops, 2))


def test_text_is_escaped():
    label = '<script>&"\x01'
    svg = draw(Diagram({"x": Node(label, label, "unknown", (label,), label)}))
    texts = [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]
    assert texts.count('<script>&"?') == 3
    page = Model(GROWTH, DATA).explain()._repr_html_()
    assert "<svg" in page
    assert "m &lt; 1" in page
    assert "m < 1" not in page


def test_a_model_with_nothing_to_draw():
    explanation = Model("model { x <- 1 }").explain()
    assert "nothing random" in explanation.text
    assert ElementTree.fromstring(explanation.svg).find(f"{SVG}g") is None


def test_the_command_keeps_an_earlier_explanation(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.bug").write_text("model { x ~ dnorm(0, 0.001) }")
    assert main(["explain", "m.bug"]) == 0
    text = tmp_path / "m-explained" / "explanation.txt"
    assert "sd 31.6" in text.read_text()
    assert capsys.readouterr().out == text.read_text()
    assert ElementTree.parse(text.with_name("graph.svg")).getroot().tag == f"{SVG}svg"

    text.write_text("earlier")
    assert main(["explain", "m.bug"]) == 0
    assert (tmp_path / "m-explained-2" / "graph.svg").exists()
    assert main(["explain", "m.bug", "--out", "m-explained"]) == 2
    assert text.read_text() == "earlier"
    assert main(["explain", "m.bug", "--out", "m-explained", "--overwrite"]) == 0
    assert "sd 31.6" in text.read_text()
