"""The part of warm-up's measurements that concerns coefficients which indicators switch off."""

import numpy as np

from lacewing.ir.expr import Axis, real
from lacewing.ir.ops import Values
from lacewing.ir.plates import Step
from lacewing.ir.statements import OUTPUT
from lacewing.ir.tensor import Tensor
from lacewing.model.engine import Chains

_NUDGE = 1e-4


class Gating:
    def __init__(self, chains: Chains) -> None:
        self.chains, plan = chains, chains.engine.plan
        self.gates, self.dimension = plan.gates, plan.dimension
        self.switches = plan.places_of(self.gates.indicators)
        self.gated, along = self.gates.places[: len(self.switches)], Axis(len(self.gates.places))
        steps = [Step((along,), self.gates.terms(along), along.index + self.dimension, OUTPUT)]
        for block in (block for block in plan.effects if block.is_on is not None):
            zero = block.coordinate_of(Tensor(block.prior.target.axes, real(0)))
            steps.append(Step(block.plate, zero, block.positions, OUTPUT))
        self.batch = chains.engine.batch(plan.definitions() + steps, self.dimension + along.size)
        self.frame = self.batch.module.frame()

    def _zeros_and_terms(self, positions: Values) -> tuple[Values, Values]:
        """The coordinate at which each gated coefficient is 0, and each one's value if it is on."""
        found = self.batch.run(self.chains.tuned(self.frame), positions)
        return found[:, self.gated], found[:, self.dimension :]

    def is_on(self, positions: Values) -> Values:
        """For each coordinate, whether the data bear on it."""
        is_on = np.ones((len(positions), self.dimension), bool)
        is_on[:, self.gated] = positions[:, self.switches] == self.gates.on
        return is_on

    def switched_on(self, positions: Values) -> Values:
        """The same fit to the data, with each coefficient that was off now on and at 0."""
        on, places = positions.copy(), self.gated
        on[:, self.switches] = self.gates.on
        zeros = self._zeros_and_terms(on)[0]
        on[:, places] = np.where(self.is_on(positions)[:, places], on[:, places], zeros)
        return on

    def centre(self, points: Values, current: Values) -> None:
        """Make the intercepts' coordinates independent of the coefficients, at points that are on.

        Both arrays are changed, so that they give the same values in the new coordinates.
        """
        gates, chains = self.gates, self.chains
        if not len(gates.intercepts):
            return

        def nudged(places: Values | int) -> Values:
            moved = points.copy()
            moved[:, places] += _NUDGE
            return moved

        terms, gradients = self._zeros_and_terms(points)[1], chains.gradients(points)
        stretch = (self._zeros_and_terms(nudged(gates.places))[1] - terms) / _NUDGE
        bends = np.array(
            [gradients - chains.gradients(nudged(at)) for at in gates.intercepts.tolist()]
        )
        with np.errstate(all="ignore"):
            within = bends[:, :, gates.intercepts].mean(axis=1)
            across = (bends[:, :, gates.places] / stretch).mean(axis=1)
        if not (np.isfinite(within).all() and np.isfinite(across).all()):
            return
        change = -np.linalg.lstsq(within, across)[0]
        points[:, gates.intercepts] -= terms @ change.T
        current[:, gates.intercepts] -= self._zeros_and_terms(current)[1] @ change.T
        tuning = chains.tuning.copy()
        gates.slopes_in(tuning)[:] += change
        chains.retune(tuning)
