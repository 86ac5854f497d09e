"""A discrete network, and events described in its own names."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from lacewing.errors import did_you_mean, listed
from lacewing.posterior.draws import Floats

MOST_CELLS = 20_000_000
_NAMES_SHOWN = 12

Event = dict[str, tuple[int, ...]]
"""For each node that it mentions, the states that it allows."""


@dataclass(frozen=True, eq=False)
class Node:
    """`table` has an axis for each parent and then its own."""

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    table: Floats

    @property
    def family(self) -> tuple[str, ...]:
        return (*self.parents, self.name)


class Network(dict[str, Node]):
    """By name, parents before their children. Lookups raise ValueError with words for the user."""

    def node(self, name: str) -> Node:
        return self[_spelling(name, self, "a node of the network")]

    def state(self, node: Node, name: str) -> int:
        return node.states.index(_spelling(name, node.states, f"a state of {node.name}"))

    def event(self, stated: Mapping[str, str]) -> Event:
        """From `node=state` pairs, where `a|b` is either state."""
        event: Event = {}
        for name, said in stated.items():
            if not name:
                node = self.node(said)
                raise ValueError(f"say which state, as in {node.name}={node.states[0]}.")
            node = self.node(name)
            if node.name in event:
                raise ValueError(f"{node.name} is given twice.")
            either = [said] if said in node.states else said.split("|")
            event[node.name] = tuple(sorted({self.state(node, each.strip()) for each in either}))
        return event

    def words(self, event: Event) -> str:
        return ", ".join(
            f"{name}={'|'.join(self[name].states[k] for k in states)}"
            for name, states in event.items()
        )

    def row_words(self, node: Node, row: int) -> str:
        """The parents' states in a row of the node's table."""
        states = np.unravel_index(row, node.table.shape[:-1])
        return self.words({name: (int(k),) for name, k in zip(node.parents, states, strict=True)})

    def with_ancestors(self, names: Iterable[str]) -> list[Node]:
        """Any other node is barren: its table sums to one, whatever it holds."""
        wanted = set(names)
        for node in reversed(self.values()):
            if node.name in wanted:
                wanted.update(node.parents)
        return [node for node in self.values() if node.name in wanted]


def _spelling(wanted: str, names: Collection[str], kind: str) -> str:
    if wanted in names:
        return wanted
    near = [name for name in names if name.casefold() == wanted.casefold()]
    if len(near) == 1:
        return near[0]
    raise ValueError(not_among(wanted, names, kind))


def not_among(wanted: str, names: Collection[str], kind: str) -> str:
    choices = f"The choices are {listed(list(names))}." if len(names) <= _NAMES_SHOWN else ""
    return f'"{wanted}" is not {kind}. {choices or did_you_mean(wanted, names)}'.strip()
