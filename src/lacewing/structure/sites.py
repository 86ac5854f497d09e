"""What is known of each unknown that is updated on its own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lacewing.ir.ops import Values
from lacewing.structure.coordinates import Block
from lacewing.structure.discrete import Discretes


@dataclass(frozen=True)
class SiteTable:
    is_discrete: Values
    lower: Values  # infinite for a real site, which is unconstrained
    upper: Values
    bounds: Values  # how many its transform has, or -1 where its conditional may not be smooth
    before_cut: Values

    @classmethod
    def of(
        cls, blocks: list[Block], discretes: Discretes, jumps: Values, before_cut: Values
    ) -> SiteTable:
        first = sum(block.size for block in blocks if not block.is_site)
        size = sum(block.size for block in blocks) - first
        fills = (False, -np.inf, np.inf, -1, False)
        sites = cls(*[np.full(size, fill) for fill in fills])
        for block in (block for block in blocks if block.is_site and block.size):
            at, target = block.positions.over(block.plate) - first, block.prior.target
            elements = target[(0,) * len(target.axes)].over(block.plate)
            sites.before_cut[at] = before_cut[elements]
            if block.prior.distribution.discrete:
                number = discretes.number[elements]
                sites.is_discrete[at] = True
                sites.lower[at], sites.upper[at] = discretes.lower[number], discretes.upper[number]
            elif (support := block.support) is not None:
                bounds = (support.lower is not None) + (support.upper is not None)
                sites.bounds[at] = np.where(jumps[elements], -1, bounds)
        return sites
