"""Varying terms, as blocks of effects that are sampled on standardised columns."""

import itertools
from dataclasses import dataclass

import numpy as np

from lacewing.analyses.formulas import INTERCEPT, Rows
from lacewing.analyses.formulas.design import Grouped
from lacewing.data.cells import Numbers


@dataclass(frozen=True)
class Block:
    """The effects of one grouping that are correlated with each other, or one that is alone.

    Attributes:
        number: From 1, among the blocks.
        term: Its position among the varying terms.
        columns: Its positions in that term's matrix.
    """

    number: int
    term: int
    columns: list[int]
    grouped: Grouped

    @property
    def names(self) -> list[str]:
        return [self.grouped.matrix.names[k] for k in self.columns]

    @property
    def is_plain(self) -> bool:
        return self.names == [INTERCEPT]

    @property
    def variable(self) -> str:
        """The program's name for the effects on the user's scale."""
        return f"{'u' if self.is_plain else 'effect'}{self.number}"

    @property
    def labels(self) -> list[str]:
        """`site` for an intercept, and `dose|site` for a slope."""
        group = self.grouped.name
        return [group if name == INTERCEPT else f"{name}|{group}" for name in self.names]

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(itertools.combinations(range(len(self.columns)), 2))

    @property
    def pair_labels(self) -> list[str]:
        return [f"{self.names[a]},{self.names[b]}|{self.grouped.name}" for a, b in self.pairs]

    @property
    def sd_names(self) -> list[str]:
        return [f"sd[{label}]" for label in self.labels]

    @property
    def cor_name(self) -> str:
        return f"cor[{self.grouped.name}]"

    def values(self, rows: Rows) -> Numbers:
        return rows.varying[self.term].matrix.values[:, self.columns]

    def to_user(self, is_centred: bool) -> Numbers:
        """Multiplies effects on the standardised columns to give those on the user's.

        Centring leaves the model as it was only if the slopes are correlated with an intercept.
        """
        z = self.grouped.matrix.values[:, self.columns]
        centre = z.mean(axis=0) * (is_centred and self.names[0] == INTERCEPT)
        centre[0] = 0
        matrix = np.diag(1 / np.sqrt(np.mean((z - centre) ** 2, axis=0)))
        matrix[0] -= centre * np.diag(matrix)
        return matrix


def blocks_of(rows: Rows) -> list[Block]:
    blocks: list[Block] = []
    for term, grouped in enumerate(rows.varying):
        everything = list(range(len(grouped.matrix.names)))
        for columns in [everything] if grouped.is_correlated else [[k] for k in everything]:
            blocks.append(Block(len(blocks) + 1, term, columns, grouped))
    return blocks
