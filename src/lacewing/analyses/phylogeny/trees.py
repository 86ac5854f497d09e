"""Neighbour-joining trees, their splits, and the files that other programs read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lacewing.posterior.draws import Floats

_NO_LENGTH = 1e-10  # a shorter branch, as among identical sequences, resolves nothing
_BARE_LABEL = re.compile(r"[A-Za-z0-9.|/+-]+")  # Newick reads a bare underscore as a space


def as_set(taxa: Iterable[int]) -> int:
    """A set of taxa is a number with a bit for each."""
    return sum(1 << taxon for taxon in set(taxa))


def members(taxa: int) -> list[int]:
    return [k for k, bit in enumerate(reversed(f"{taxa:b}")) if bit == "1"]


@dataclass(frozen=True)
class Tree:
    """Nodes in the order of a drawing, each before its descendants. Node 0 is the root.

    `below` is the set of taxa under each node, and `lengths` are of the branches above them.
    """

    parents: list[int]
    lengths: list[float]
    below: list[int]

    def is_tip(self, node: int) -> bool:
        return self.below[node].bit_count() == 1

    @cached_property
    def order(self) -> list[int]:
        """The taxa from the top of a drawing down."""
        return [taxa.bit_length() - 1 for taxa in self.below if taxa.bit_count() == 1]

    def split(self, taxa: int) -> int:
        """The one name for a division of the taxa in two: the side without the first taxon."""
        return taxa ^ self.below[0] if taxa & 1 else taxa

    @cached_property
    def splits(self) -> dict[int, float]:
        """The length of each branch with two taxa or more on both sides."""
        found: dict[int, float] = {}
        for taxa, length in zip(self.below, self.lengths, strict=True):
            if 1 < taxa.bit_count() < len(self.order) - 1:
                found[self.split(taxa)] = found.get(self.split(taxa), 0) + length
        return {split: length for split, length in found.items() if length > _NO_LENGTH}

    def newick(self, names: Sequence[str]) -> str:
        parts: list[str] = []
        unclosed = [0]
        for node in [*range(1, len(self.parents)), 0]:
            while unclosed[-1] != (self.parents[node] if node else 0):
                parts.append(f"):{self.lengths[unclosed.pop()]:.10g}")
            if not node:
                break
            parts.append("" if self.parents[node] == node - 1 else ",")
            if self.is_tip(node):
                name = names[self.below[node].bit_length() - 1]
                parts.append(f"{_label(name)}:{self.lengths[node]:.10g}")
            else:
                parts.append("(")
                unclosed.append(node)
        return f"({''.join(parts)});\n"


def neighbour_joining(distances: Floats) -> Any:
    """scikit-bio's tree, with the taxa's numbers for names, and negative lengths set to zero."""
    from skbio import DistanceMatrix
    from skbio.tree import nj

    return nj(DistanceMatrix(distances, validate=False))


def rooted(joined: Any, outgroup: int | None) -> Any:
    """Beside one taxon, or else half way between the two that lie farthest apart."""
    if outgroup is None:
        return joined.root_at_midpoint()
    return joined.root_at(joined.find(str(outgroup)), above=True)


def flattened(root: Any) -> Tree:
    """Smaller clades come first, which is easier to read."""
    below: dict[int, int] = {}
    for node in root.postorder():
        below[id(node)] = sum(below[id(each)] for each in node.children) or 1 << int(node.name)
    tree, waiting = Tree([], [], []), [(root, -1)]
    while waiting:
        node, parent = waiting.pop()
        children = sorted(node.children, key=lambda each: -below[id(each)].bit_count())
        waiting += [(child, len(tree.parents)) for child in children]
        tree.parents.append(parent)
        tree.lengths.append(max(0.0, float(node.length or 0)))
        tree.below.append(below[id(node)])
    return tree


def phylip(names: Sequence[str], distances: Floats) -> Iterable[str]:
    """The relaxed format, which is also the strict one if no name passes ten characters."""
    yield f"{len(names):5d}\n"
    numbers = " %.8f" * len(names)
    for name, row in zip(names, np.asarray(distances), strict=True):
        yield "_".join(name.split()).ljust(10) + numbers % tuple(row.tolist()) + "\n"


def _label(name: str) -> str:
    return name if _BARE_LABEL.fullmatch(name) else "'" + name.replace("'", "''") + "'"
