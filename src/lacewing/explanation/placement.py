"""Gives coordinates to the nodes, plates and arrows of a graph that is arranged in layers."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass

from lacewing.data.outline import Nest
from lacewing.explanation.layers import Layers, Stop, prefixes
from lacewing.explanation.linear import LinearProgram

ROW_HEIGHT, PADDING, FOOT = 38, 12, 26  # a plate's foot holds its label
_NODE_GAP, _ROW_GAP = 18, 30


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2


@dataclass
class Placement:
    stops: dict[Stop, Box]
    plates: dict[Nest, Box]


def place(layers: Layers, widths: dict[str | Nest, float]) -> Placement:
    """`widths` holds the room that each node needs, and that each plate's label needs."""
    x = _across(layers, widths)
    spans = layers.spans

    def sharing(plate: Nest, end: int) -> int:
        """How many plates deep it is to the nodes, at its first or last layer."""
        inner = [
            p for p in spans if p[: len(plate)] == plate and spans[p][end] == spans[plate][end]
        ]
        return max(map(len, inner)) - len(plate) + 1

    above = {plate: PADDING * sharing(plate, 0) for plate in spans}
    below = {plate: FOOT * sharing(plate, -1) for plate in spans}
    tops, y = [], 0.0
    for k in range(len(layers.rows)):
        y += max((above[p] for p in spans if spans[p][0] == k), default=0)
        tops.append(y)
        y += ROW_HEIGHT + max((below[p] for p in spans if spans[p][-1] == k), default=0)
        sideways = [
            abs(x[a] - x[b])
            for route in layers.routes.values()
            for a, b in itertools.pairwise(route)
            if a.layer == k
        ]
        y += _ROW_GAP + min(max(sideways, default=0) / 12, 2 * _ROW_GAP)  # or arrows lie flat
    stops = {}
    for stop in itertools.chain(*layers.rows):
        half, top = _half_width(stop, widths), tops[stop.layer]
        stops[stop] = Box(x[stop] - half, top, x[stop] + half, top + ROW_HEIGHT)
    plates = {
        plate: Box(
            x["left", plate],
            tops[span[0]] - above[plate],
            x["right", plate],
            tops[span[-1]] + ROW_HEIGHT + below[plate],
        )
        for plate, span in spans.items()
    }
    return Placement(stops, plates)


def _half_width(stop: Stop, widths: dict[str | Nest, float]) -> float:
    return widths[stop.owner] / 2 if isinstance(stop.owner, str) else 0


def _across(layers: Layers, widths: dict[str | Nest, float]) -> dict[Hashable, float]:
    """Upright arrows and narrow plates, with everything in a layer kept apart and in order."""
    program = LinearProgram()
    program.shorten(("left", ()), ("right", ()), 0.3)
    program.cost(("left", ()), 0.01)
    for plate in layers.spans:
        program.separate(("left", plate), ("right", plate), widths[plate])
        program.shorten(("left", plate), ("right", plate), 1)
    for k, row in enumerate(layers.rows):
        plates = [plate for plate, span in layers.spans.items() if k in span]
        marks: list[tuple[list[float], Hashable, float]] = []  # place in order, name, half width
        for plate in [(), *plates]:
            path = [layers.keys[p] for p in prefixes(plate)]
            marks += [([*path, -1], ("left", plate), 0), ([*path, 2], ("right", plate), 0)]
        for stop in row:
            path = [layers.keys[p] for p in [*prefixes(stop.nest), (stop.owner, stop.nest)]]
            marks.append((path, stop, _half_width(stop, widths)))
        marks.sort(key=lambda mark: mark[0])
        for (_, a, half_a), (_, b, half_b) in itertools.pairwise(marks):
            gap = _NODE_GAP if half_a and half_b else PADDING
            program.separate(a, b, half_a + gap + half_b)
    for route in layers.routes.values():
        for upper, lower in itertools.pairwise(route):
            passing = not isinstance(upper.owner, str) and not isinstance(lower.owner, str)
            program.attract(upper, lower, 2 if passing else 0.3)
            for slack in (30, 60, 120):  # nearly a square law, which centres a node on its parents
                program.attract(upper, lower, 0.3, slack)
    return program.solve()
