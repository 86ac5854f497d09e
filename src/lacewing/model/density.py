"""The log density of a program as it is written, for people who bring their own algorithm."""

from __future__ import annotations

import threading
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from lacewing.data import read_data
from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.ir.plates import count, row_numbers
from lacewing.model.engine import Chains
from lacewing.model.outputs import Outputs
from lacewing.model.starts import given_values
from lacewing.native.batches import Batch
from lacewing.structure import Passes
from lacewing.structure.starts import start_steps

AS_WRITTEN = Passes(standardising=False)


class Density:
    """A point lists the unknowns as the program does, and a Stan matrix column by column."""

    def __init__(self, outputs: Outputs) -> None:
        self.outputs, self.engine, plan = outputs, outputs.engine, outputs.plan
        for block in plan.blocks:
            if block.is_site:
                raise ModelError(
                    block.prior.span, "the log density has no gradient in this unknown."
                )
        self.chains, self._lock = Chains(self.engine, 1), threading.Lock()
        self._inverse: tuple[Batch, Values] | None = None
        rank, rows = np.zeros(plan.memory.size, np.int64), 0
        for prior in (draw for draw in plan.graph.draws if draw.writes is not None):
            axes = (*prior.plate, *prior.target.axes)
            rank[prior.target.body.over(axes)] = (row_numbers(prior.plate) + rows).over(axes)
            rows += count(prior.plate)
        if (listing := plan.graph.listing) is not None:
            rank[listing] = np.arange(len(listing))
        keys = np.zeros((2, plan.size), np.int64)
        for block in (block for block in plan.blocks if block.size):
            first = block.prior.target[(0,) * len(block.prior.target.axes)]
            at = block.positions.over(block.plate)
            keys[0, at], keys[1, at] = (
                row_numbers(block.own).over(block.plate),
                rank[first.over(block.plate)],
            )
        self.order = np.lexsort(keys)  # the position of each of a point's coordinates

    def _position(self, point: ArrayLike) -> Values:
        given, position = np.asarray(point, float), np.empty(len(self.order))
        if given.shape != position.shape:
            raise ModelError(
                None, f"A point has {len(position)} coordinates, not shape {given.shape}."
            )
        position[self.order] = given
        return position

    def __call__(self, point: ArrayLike) -> tuple[float, Values]:
        position = self._position(point)
        with self._lock:
            value, gradient = self.chains.log_density(position)
            self.chains.raise_faults()
            if not value > -np.inf:
                self.outputs.raise_alarms(self.chains, position[None, None], 0)
                return -np.inf, np.zeros(len(position))
        return value, gradient[self.order]

    def constrain(self, point: ArrayLike) -> dict[str, Values]:
        outputs = self.outputs
        names = [
            name for name, v in outputs.graph.variables.items() if outputs.moved[v.elements].any()
        ]
        found = outputs.compute(
            list(map(outputs.named, names)), self.chains, self._position(point)[None, None], 0
        )
        return {name: values[0, 0] for name, values in found.items()}

    def unconstrain(self, values: Mapping[str, ArrayLike]) -> Values:
        plan = self.outputs.plan
        given = given_values(plan.graph, read_data(values), [])
        if self._inverse is None:
            steps, elements = start_steps(plan, from_priors=False)
            self._inverse = self.engine.batch(steps, plan.size + len(elements)), elements
        batch, elements = self._inverse
        inputs = np.append(np.full(plan.size, np.nan), given[elements])
        position = batch.run(batch.module.frame(), inputs[None])[0]
        for block in plan.blocks:
            if np.isnan(position[block.start : block.start + block.size]).any():
                raise ModelError(
                    block.prior.span, "this unknown has no value, or one outside its support."
                )
        return np.asarray(position[self.order])
