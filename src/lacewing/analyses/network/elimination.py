"""Exact answers by variable elimination, for many sets of tables at once.

Everything is in logarithms, because a draw of a rare entry can be far below the smallest float.
The last axis of each array counts the sets of tables.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lacewing.analyses.network.nodes import MOST_CELLS, Event, Network, Node
from lacewing.posterior.draws import Floats

_ANSWER = ""  # an added variable: whether the query holds, and then whether it does not
_MOST_NEIGHBOURS = int(math.log2(MOST_CELLS))
_LOWEST = -1e300

_Scope = tuple[str, ...]
_Graph = dict[str, set[str]]


class TooLarge(Exception):
    pass


@dataclass(frozen=True)
class _Step:
    """Multiplies factors over `scope`, and sums its first variable out."""

    inputs: list[int]
    scope: _Scope


class Plan:
    """How to find P(query | given) from the tables of `nodes`. Raises TooLarge."""

    def __init__(self, network: Network, nodes: Sequence[Node], query: Event, given: Event) -> None:
        self.nodes = nodes
        self._allowed = {
            name: given.get(name) or tuple(range(len(network[name].states)))
            for name in [*query, *(name for node in nodes for name in node.family)]
        }
        self._sizes = {name: len(states) for name, states in self._allowed.items()} | {_ANSWER: 2}
        families = [(*query, _ANSWER), *(node.family for node in nodes)]
        scopes = [tuple(name for name in each if self._sizes[name] > 1) for each in families]
        order = _cheapest_order(scopes, self._sizes)
        self._rank = {name: k for k, name in enumerate([*order, _ANSWER])}
        # Every factor keeps its axes in the order of elimination, so products only broadcast.
        self._scopes = [self._sorted(scope) for scope in scopes]
        self._axes = [
            [*map(scope.index, ordered), len(scope)]
            for scope, ordered in zip(scopes, self._scopes, strict=True)
        ]
        self._steps = self._schedule(order)
        self.cells = sum(math.prod(self._shape(step.scope)) for step in self._steps)
        self._answer = self._indicator(query, scopes[0])

    def log_probability(self, log_tables: Mapping[str, Floats]) -> Floats:
        """NaN where the evidence is impossible."""
        holds, fails = self._factors(log_tables)[-1]
        with np.errstate(invalid="ignore"):
            return np.asarray(holds - np.logaddexp(holds, fails))

    def sensitivities(self) -> dict[str, Floats]:
        """For each stated entry θ, θ ∂q/∂θ = P(h, x, f | e) - q P(x, f | e), by a reverse pass."""
        factors = self._factors(stated_tables(self.nodes))
        both = np.exp((factors[-1] - np.logaddexp(*factors[-1])).sum())
        adjoints = {len(factors) - 1: np.array([[both], [-both]])}
        for number, step in reversed(list(enumerate(self._steps, len(self.nodes) + 1))):
            adjoint = adjoints.pop(number)
            if step is not self._steps[-1]:
                total = np.maximum(factors[number], _LOWEST)
                adjoint = adjoint * np.exp(self._product(step, factors) - total)
            for k in step.inputs:
                absent = [
                    axis for axis, name in enumerate(step.scope) if name not in self._scopes[k]
                ]
                adjoints[k] = adjoint.sum(tuple(absent))
        found = {}
        for k, node in enumerate(self.nodes, 1):
            whole = found[node.name] = np.zeros(node.table.shape)
            part = adjoints[k].transpose(np.argsort(self._axes[k]))
            whole[self._seen(node)] = part.reshape(self._shape(node.family))
        return found

    def _factors(self, log_tables: Mapping[str, Floats]) -> list[Floats]:
        factors = [self._answer]
        for node, axes in zip(self.nodes, self._axes[1:], strict=True):
            table = log_tables[node.name]
            if self._shape(node.family) != list(node.table.shape):
                table = table[self._seen(node)]
            free = [size for size in table.shape[:-1] if size > 1]
            factors.append(table.reshape(*free, -1).transpose(axes))
        for step in self._steps[:-1]:
            product = self._product(step, factors)
            peak = np.maximum(product.max(0), _LOWEST)
            shifted = product - peak
            with np.errstate(divide="ignore"):
                factors.append(np.log(np.exp(shifted, out=shifted).sum(0)) + peak)
        return [*factors, self._product(self._steps[-1], factors)]

    def _product(self, step: _Step, factors: list[Floats]) -> Floats:
        def spread(k: int) -> Floats:
            sizes = [self._sizes[name] if name in self._scopes[k] else 1 for name in step.scope]
            return factors[k].reshape(*sizes, -1)

        first, *others = sorted(map(spread, step.inputs), key=np.size)
        return sum(others, first)

    def _schedule(self, order: list[str]) -> list[_Step]:
        buckets = defaultdict(list)
        for k, scope in enumerate(self._scopes):
            buckets[scope[0] if scope else _ANSWER].append(k)
        steps = []
        for name in order:
            scope = self._sorted(tuple({each for k in buckets[name] for each in self._scopes[k]}))
            steps.append(_Step(buckets[name], scope))
            buckets[scope[1] if scope[1:] else _ANSWER].append(len(self._scopes))
            self._scopes.append(scope[1:])
        return [*steps, _Step(buckets[_ANSWER], (_ANSWER,))]

    def _indicator(self, query: Event, scope: _Scope) -> Floats:
        holds = np.ones(1, bool)
        for name, states in query.items():
            holds = np.outer(holds, np.isin(self._allowed[name], states)).ravel()
        table = np.where(np.stack([holds, ~holds], -1), 0, -np.inf)
        return table.reshape(*self._shape(scope), 1).transpose(self._axes[0])

    def _seen(self, node: Node) -> Any:
        """Indexes the part of a node's table that the evidence leaves."""
        return np.ix_(*(self._allowed[name] for name in node.family))

    def _sorted(self, scope: _Scope) -> _Scope:
        return tuple(sorted(scope, key=self._rank.__getitem__))

    def _shape(self, scope: _Scope) -> list[int]:
        return [self._sizes[name] for name in scope]


def stated_tables(nodes: Sequence[Node]) -> dict[str, Floats]:
    with np.errstate(divide="ignore"):
        return {node.name: np.log(node.table)[..., None] for node in nodes}


def bearing_on(network: Network, query: Event, given: Event) -> list[Node]:
    """The nodes whose tables matter. The rest are barren, or cut off by the evidence and cancel."""
    candidates = network.with_ancestors([*query, *given])
    touching = defaultdict(list)
    for node in candidates:
        for name in node.family:
            if len(given.get(name, ())) != 1:
                touching[name].append(node)
    waiting, reached = list(query), set()
    while waiting:
        for node in touching.pop(waiting.pop(), []):
            reached.add(node.name)
            waiting += node.family
    return [node for node in candidates if node.name in reached]


def _cheapest_order(scopes: list[_Scope], sizes: dict[str, int]) -> list[str]:
    """The better of two greedy orders: smallest table first, and fewest new links first."""

    def table_size(name: str, graph: _Graph) -> int:
        return sizes[name] * math.prod(sizes[other] for other in graph[name])

    def new_links(name: str, graph: _Graph) -> int:
        near = graph[name]
        return sum(sizes[a] * sizes[b] for a in near for b in near - graph[a] if a < b)

    def greedy(score: Callable[[str, _Graph], int]) -> tuple[float, list[str]]:
        graph: _Graph = defaultdict(set)
        for scope in scopes:
            for name in scope:
                graph[name].update(other for other in scope if other != name)

        def key(name: str) -> tuple[float, str]:
            return (score(name, graph) if len(graph[name]) < _MOST_NEIGHBOURS else math.inf, name)

        latest = {name: key(name) for name in graph if name != _ANSWER}
        queue, order, cells = sorted(latest.values()), [], 0
        while queue:
            entry = heapq.heappop(queue)
            if latest.get(name := entry[1]) != entry:
                continue
            if (cells := cells + table_size(name, graph)) > MOST_CELLS:
                return math.inf, []
            order.append(latest.pop(name)[1])
            near = graph.pop(name)
            for other in near:
                graph[other] |= near
                graph[other] -= {name, other}
            for other in near - {_ANSWER}:
                latest[other] = key(other)
                heapq.heappush(queue, latest[other])
        return cells, order

    cells, order = min(greedy(table_size), greedy(new_links))
    if cells > MOST_CELLS:
        raise TooLarge
    return order
