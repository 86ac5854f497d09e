"""Areas and which of them are neighbours."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lacewing.analyses.areas import laplacian
from lacewing.errors import listed
from lacewing.ir.ops import Values

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_MOST_NAMED = 40


def in_natural_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels as text, except that runs of digits count as numbers: A2, A10, B1."""

    def key(label: str) -> tuple[str, str]:
        return re.sub(r"[0-9]+", lambda digits: digits[0].rjust(30, "0"), label), label

    return sorted(set(labels), key=key)


@dataclass(frozen=True, eq=False)
class AreaGraph:
    """Areas are numbered from 0 in the order of `ids`. Each edge is listed once."""

    ids: Sequence[str]
    edges: Values

    @classmethod
    def of(cls, ids: Sequence[str], pairs: Values) -> AreaGraph:
        """From pairs of area numbers in any order, with any repeats."""
        ends = np.sort(np.asarray(pairs, np.int64).reshape(-1, 2), axis=1)
        return cls(ids, np.unique(ends[ends[:, 0] < ends[:, 1]], axis=0))

    def __len__(self) -> int:
        return len(self.ids)

    def numbers(self, labels: Iterable[str]) -> Values:
        """The number of the area that each label names."""
        number = {label: k for k, label in enumerate(self.ids)}
        return np.array([number[label] for label in labels], np.int64)

    @cached_property
    def degrees(self) -> Values:
        return np.bincount(self.edges.ravel(), minlength=len(self))

    @cached_property
    def adjacency(self) -> csc_array:
        from scipy.sparse import csc_array

        ends = (self.edges.ravel(), self.edges[:, ::-1].ravel())
        return csc_array((np.ones(self.edges.size), ends), shape=(len(self), len(self)))

    @cached_property
    def components(self) -> list[Values]:
        """The areas of each connected piece, largest first. An island is a piece of one."""
        from scipy.sparse.csgraph import connected_components

        labels = connected_components(self.adjacency, directed=False)[1]
        pieces = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
        return sorted(pieces, key=lambda piece: (-len(piece), piece[0]))

    @cached_property
    def component_of(self) -> Values:
        labels = np.empty(len(self), np.int64)
        for number, piece in enumerate(self.components):
            labels[piece] = number
        return labels

    @property
    def islands(self) -> list[str]:
        return [self.ids[area] for area in np.flatnonzero(self.degrees == 0).tolist()]

    @cached_property
    def _laplacians(self) -> list[csc_array]:
        from scipy.sparse import diags_array

        whole = (diags_array(self.degrees.astype(float)) - self.adjacency).tocsc()
        return [whole[:, piece][piece].tocsc() for piece in self.components if len(piece) > 1]

    @cached_property
    def _variances(self) -> list[Values]:
        return [laplacian.marginal_variances(each) for each in self._laplacians]

    @cached_property
    def scales(self) -> Values:
        """For each component, the geometric mean of an intrinsic CAR's variances; 1 for islands."""
        linked = [np.exp(np.log(variances).mean()) for variances in self._variances]
        return np.append(linked, np.ones(len(self.components) - len(linked)))

    @cached_property
    def spectra(self) -> list[tuple[Values, Values]]:
        """For each component but the islands, its positive eigenvalues and their counts."""
        return list(map(laplacian.spectrum, self._laplacians, self._variances))

    def describe(self) -> str:
        """The map's size, components and islands, in words."""
        linked = [piece for piece in self.components if len(piece) > 1]
        text = f"The map has {len(self):,} areas and {len(self.edges):,} pairs of neighbours"
        if len(self.components) == 1:
            return f"{text}, in one connected component with no islands."
        sentences = [f"{text}, in {len(self.components):,} separate components."]
        if linked:
            sentences.append(f"The largest has {len(linked[0]):,} areas.")
        for piece in linked[1:_MOST_NAMED]:
            sentences.append(f"Another has {len(piece):,}: {some([self.ids[k] for k in piece])}.")
        if islands := self.islands:
            kind = "area is an island" if len(islands) == 1 else "areas are islands"
            sentences.append(f"{len(islands):,} {kind}, with no neighbours: {some(islands)}.")
        return " ".join([*sentences, "No links were added."])

    def morans_i(self, values: Values) -> float:
        """With a weight of 1 for each pair of neighbours."""
        centred = values - values.mean()
        crossed = centred @ (self.adjacency @ centred)
        return float(len(self) / self.edges.size * crossed / (centred @ centred))


def some(ids: Sequence[str]) -> str:
    """The first few dozen ids, and how many more there are."""
    rest = len(ids) - _MOST_NAMED
    return listed([*ids[:_MOST_NAMED], f"{rest:,} more"] if rest > 0 else ids)
