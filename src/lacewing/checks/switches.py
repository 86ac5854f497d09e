"""Terms that a run can switch off in its own frames, so that runs without them share their code."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from lacewing.checks.terms import log_density_of
from lacewing.distributions.base import Distribution, Requirement, Scalar
from lacewing.distributions.graph import Draw
from lacewing.ir.expr import Array, Expr, real
from lacewing.ir.functions import floor, times
from lacewing.ir.ops import Values
from lacewing.ir.plates import Step
from lacewing.ir.tensor import Tensor
from lacewing.model.engine import Engine
from lacewing.native.batches import Batch
from lacewing.native.module import Frame, Module

_NOTHING = Tensor((), real(0))


@dataclass(frozen=True, eq=False)
class _Switched(Scalar):
    """It keeps the family, since the passes would take the tests in a finished term for jumps."""

    switch: Expr
    base: Distribution
    value: Tensor | None
    walls: Expr  # a jump in whatever bounds the value

    def requirements(self) -> list[Requirement]:
        return []

    def log_density(self, x: Expr) -> Expr:
        return times(self.switch, log_density_of(Draw((), _NOTHING, self.base, self.value)))


def switched(observed: Draw, switch: Expr) -> Draw:
    family, walls = observed.distribution, real(0)
    if isinstance(family, Scalar) and observed.given:
        for end in (family.support.lower, family.support.upper):
            walls += 0 if end is None or end.is_data else floor(end)
    term = _Switched(switch, family, observed.given, walls)
    return dataclasses.replace(observed, distribution=term, given=_NOTHING)


class _SwitchedModule(Module):
    def __init__(self, module: Module, switches: Array, values: Values) -> None:
        vars(self).update(vars(module))
        self._switches, self._values = switches, values

    def frame(self) -> Frame:
        frame = super().frame()
        if self._switches in frame.arrays:
            frame.arrays[self._switches][:] = self._values
        return frame


class SwitchedEngine(Engine):
    def __init__(self, engine: Engine, switches: Array, values: Values) -> None:
        vars(self).update(vars(engine))
        self._setting = switches, values
        self.module = _SwitchedModule(engine.module, *self._setting)

    def batch(self, steps: list[Step], width: int) -> Batch:
        batch = super().batch(steps, width)
        batch.module = _SwitchedModule(batch.module, *self._setting)
        return batch
