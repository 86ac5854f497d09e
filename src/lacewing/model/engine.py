"""A plan compiled: the kernels that samplers call, and a frame for each chain."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from lacewing.gradient.reverse import differentiate
from lacewing.ir.expr import Array, Storage
from lacewing.ir.loops import estimated_nanoseconds, lower, plan
from lacewing.ir.ops import Type, Values
from lacewing.ir.plates import Step, count
from lacewing.ir.statements import Block
from lacewing.native.batches import Batch
from lacewing.native.module import Frame, Module
from lacewing.samplers import BETA, ENUMERATED, GAMMA, INTEGER, NORMAL, REAL, Sites, Target
from lacewing.structure import Plan
from lacewing.structure.blankets import blanket_kernel, softened
from lacewing.structure.discrete import MOST_ENUMERATED
from lacewing.structure.terms import fused


class Engine:
    def __init__(self, structure: Plan) -> None:
        self.plan, memory = structure, structure.memory
        self.size, self.dimension = structure.size, structure.dimension
        stages = plan(fused(structure.steps), memory)
        self.gradient_cost = estimated_nanoseconds(stages)
        self.blanket_cost = 0.0
        length = Array("length", Storage.SHARED, Type.INT, np.array([self.dimension]))
        kernels: dict[str, Block] = {"density": differentiate(lower(stages, memory), length[0])}
        if self.size > self.dimension:
            stages = plan(list(map(softened, structure.steps)), memory)
            kernels["blanket"], touched = blanket_kernel(
                stages, memory, self.dimension, structure.sites.before_cut, structure.cuts
            )
            rows = sum(count(step.plate) for stage in stages for step in stage.steps)
            share = touched.mean() / max(rows, 1)
            self.blanket_cost = 20 + estimated_nanoseconds(stages) * min(8 * share, 1) / 2
        self.module = Module(kernels)

    def batch(self, steps: list[Step], width: int) -> Batch:
        return Batch(steps, self.plan.memory, width)

    @cached_property
    def sites(self) -> Sites | None:
        if self.size == self.dimension:
            return None
        table = self.plan.sites
        discrete = np.where(table.upper - table.lower < MOST_ENUMERATED, ENUMERATED, INTEGER)
        kind = np.where(
            table.is_discrete, discrete, np.array([NORMAL, GAMMA, BETA, REAL])[table.bounds]
        )
        period = np.where(table.before_cut, self.period, 1)
        return Sites(kind, table.lower, table.upper, self.module.addresses["blanket"], period)

    @property
    def period(self) -> int:
        """The transitions that make one draw."""
        return self.plan.passes.settling if self.plan.sites.before_cut.any() else 1


class Chains:
    """What one run's chains own: their frames, and how effects are standardised."""

    def __init__(self, engine: Engine, chains: int, like: Chains | None = None) -> None:
        self.engine = engine
        assert engine.plan.tuning.values is not None
        self.tuning: Values = (like.tuning if like else engine.plan.tuning.values).copy()
        self.frames = [self.tuned(engine.module.frame()) for _ in range(chains)]

    def tuned(self, frame: Frame) -> Frame:
        if (array := frame.arrays.get(self.engine.plan.tuning)) is not None:
            array[:] = self.tuning
        return frame

    def retune(self, tuning: Values) -> None:
        self.tuning[:] = tuning
        for frame in self.frames:
            self.tuned(frame)

    def log_density(self, position: Values) -> tuple[float, Values]:
        """With its gradient in the coordinates that NUTS moves."""
        gradient = np.zeros(self.engine.size)
        value = self.frames[0].run("density", np.ascontiguousarray(position), gradient)
        return value, gradient[: self.engine.dimension]

    def gradients(self, positions: Values) -> Values:
        return np.array([self.log_density(position)[1] for position in positions])

    def raise_faults(self) -> None:
        for frame in self.frames:
            frame.raise_fault()

    def target(self, retune: Callable[[Values, Values], Values | None] | None) -> Target:
        engine = self.engine
        density, frames = engine.module.addresses["density"], [f.address for f in self.frames]
        cost = engine.gradient_cost
        return Target(engine.dimension, density, frames, cost, engine.sites, retune, owner=self)
