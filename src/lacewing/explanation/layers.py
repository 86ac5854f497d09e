"""Arranges a graph in layers, and orders each layer so that plates stay whole and few arrows cross.

This is the first half of a layered drawing (after Sugiyama, Tagawa and Toda 1981).
"""

import itertools
import math
import random
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.data.outline import Nest
from lacewing.explanation.diagram import Diagram
from lacewing.explanation.linear import LinearProgram

_TRIALS_PER_KEY, _MOST_TRIALS, _MOST_COMPARISONS = 200, 8_000, 30_000_000


@dataclass(frozen=True)
class Stop:
    """A node, or a point at which an arrow passes through a layer."""

    owner: str | tuple[str, str]
    layer: int
    nest: Nest


@dataclass
class Layers:
    rows: list[list[Stop]]  # each from left to right
    routes: dict[tuple[str, str], list[Stop]]  # for each arrow, from top to bottom
    spans: dict[Nest, range]  # the layers that each plate covers
    keys: dict[Hashable, float]  # siblings, whether owners or plates, lie in the order of these


def prefixes(nest: Nest) -> list[Nest]:
    return [nest[: k + 1] for k in range(len(nest))]


def arrange(diagram: Diagram) -> Layers:
    downward = _downward(diagram)
    layer = _assign_layers(diagram, list(downward.values()))
    stops = {name: Stop(name, layer[name], node.nest) for name, node in diagram.nodes.items()}
    covered: dict[Nest, list[int]] = {}
    for stop in stops.values():
        for plate in prefixes(stop.nest):
            covered.setdefault(plate, []).append(stop.layer)
    spans = {plate: range(min(each), max(each) + 1) for plate, each in covered.items()}
    routes = {}
    for arrow, (upper, lower) in downward.items():
        top, bottom = stops[upper], stops[lower]
        route = [top]
        for k in range(top.layer + 1, bottom.layer):
            open_here = [p for p in prefixes(bottom.nest) + prefixes(top.nest) if k in spans[p]]
            route.append(Stop(arrow, k, max(open_here, key=len, default=())))
        routes[arrow] = [*route, bottom]
    every = [*stops.values(), *(stop for route in routes.values() for stop in route[1:-1])]
    keys, order = _untangle(every, list(routes.values()))
    rows = [list(row) for _, row in itertools.groupby(order, lambda stop: stop.layer)]
    return Layers(rows, routes, spans, keys)


def _downward(diagram: Diagram) -> dict[tuple[str, str], tuple[str, str]]:
    """The upper and lower end of each arrow. One that would close a cycle points upwards."""
    below = {name: {name} for name in diagram.nodes}
    ends = {}
    for parent, child in diagram.arrows:
        if parent != child:
            upper, lower = (child, parent) if parent in below[child] else (parent, child)
            ends[parent, child] = upper, lower
            for reached in below.values():
                if upper in reached:
                    reached |= below[lower]
    return ends


def _assign_layers(diagram: Diagram, arrows: list[tuple[str, str]]) -> dict[str, int]:
    """Short arrows and short plates. The constraints are differences, so the answer is whole."""
    program = LinearProgram()
    for name, node in diagram.nodes.items():
        program.cost(name, 0.001)
        for plate in prefixes(node.nest):
            program.separate(("top", plate), name, 0)
            program.separate(name, ("bottom", plate), 0)
    for plate in dict.fromkeys(p for node in diagram.nodes.values() for p in prefixes(node.nest)):
        program.shorten(("top", plate), ("bottom", plate), 0.5)
    for upper, lower in arrows:
        program.separate(upper, lower, 1)
        program.shorten(upper, lower, 1)
    solved = program.solve()
    used = sorted({round(solved[name]) for name in diagram.nodes})
    return {name: used.index(round(solved[name])) for name in diagram.nodes}


def _untangle(
    stops: Sequence[Stop], routes: Sequence[Sequence[Stop]]
) -> tuple[dict[Hashable, float], list[Stop]]:
    """Anneal on a key for each plate, node and arrow. Sorting by keys keeps each plate whole."""
    chains: list[list[Hashable]] = [[*prefixes(stop.nest), _keyed(stop)] for stop in stops]
    number = {item: k for k, item in enumerate(dict.fromkeys(itertools.chain(*chains)))}
    depth = max(map(len, chains))
    paths = np.array([[number[c[min(k, len(c) - 1)]] for c in chains] for k in range(depth)])[::-1]
    layers, index = np.array([[stop.layer for stop in stops]]), {s: k for k, s in enumerate(stops)}
    segments = [(index[a], index[b]) for route in routes for a, b in itertools.pairwise(route)]
    upper, lower = np.array(segments, int).reshape(-1, 2).T
    first, second = np.nonzero(np.triu(layers[0, upper][:, None] == layers[0, upper], 1))
    sizes = np.bincount(layers[0])
    middle = (np.cumsum(sizes) - sizes / 2)[layers[0]]

    def order_of(keys: np.ndarray) -> np.ndarray:
        return np.lexsort(np.concatenate([keys[paths], layers]))

    def cost_of(keys: np.ndarray) -> float:
        x = order_of(keys).argsort() - middle
        top, bottom = x[upper], x[lower]
        crossing = (top[first] - top[second]) * (bottom[first] - bottom[second]) < 0
        return float(np.count_nonzero(crossing) + 0.1 * np.abs(top - bottom).sum())

    chance = random.Random(0)
    keys = np.array([chance.random() for _ in number])
    trials = min(_TRIALS_PER_KEY * len(keys), _MOST_TRIALS, _MOST_COMPARISONS // (len(first) + 1))
    cost = cost_of(keys)
    for trial in range(trials):
        k = chance.randrange(len(keys))
        old, keys[k] = keys[k], chance.random()
        allowance = -0.8 * (1 - trial / trials) ** 2 * math.log(1 - chance.random())
        if (new := cost_of(keys)) <= cost + allowance:
            cost = new
        else:
            keys[k] = old
    return dict(zip(number, keys.tolist(), strict=True)), [stops[k] for k in order_of(keys)]


def _keyed(stop: Stop) -> Hashable:
    """An arrow keeps one key while it stays in one plate, so that it runs straight."""
    return stop.owner, stop.nest
