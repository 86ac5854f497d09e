"""Measures, during warm-up, how much the data say about each effect."""

import numpy as np

from lacewing.ir.ops import Values
from lacewing.ir.plates import Step
from lacewing.ir.statements import OUTPUT
from lacewing.model.engine import Chains
from lacewing.model.gating import Gating
from lacewing.structure.coordinates import conditional

_POINTS, _MOST_GROUPS = 24, 64
_NUDGE = 1e-3  # in units of an effect's conditional standard deviation


class Retuning:
    """The summary of the data only shapes the coordinates, so a rough one costs speed alone."""

    def __init__(self, chains: Chains, seed: int) -> None:
        self.chains, self.random = chains, np.random.default_rng([seed, 1])
        plan, self.dimension = chains.engine.plan, chains.engine.dimension
        steps = plan.definitions()
        for block in plan.effects:
            for k, value in enumerate(block.prior_spread()):
                steps.append(Step(block.plate, value, block.positions + k * self.dimension, OUTPUT))
        self.spreads = chains.engine.batch(steps, 2 * self.dimension)
        self.frame = self.spreads.module.frame()
        self.gating = Gating(chains) if len(plan.gates.places) else None
        self.spiked = [
            each for each in plan.effects if plan.reads_discrete(each.prior.expressions())
        ]
        switched = [*self.spiked, *[block for block in plan.effects if block.is_on is not None]]
        # The coefficients of one predictor are correlated, so they are nudged apart.
        self.blocks = [
            slice(block.start + first, block.start + block.size, groups)
            for block in plan.effects
            for groups in [min(block.size, _MOST_GROUPS) if block in switched else 1]
            for first in range(groups)
        ]

    def _spread(self, positions: Values) -> tuple[Values, Values]:
        both = self.spreads.run(self.chains.tuned(self.frame), positions)
        return both[:, : self.dimension], both[:, self.dimension :]

    def __call__(self, draws: Values, current: Values) -> Values:
        draws = draws[:, draws.shape[1] // 3 :].reshape(-1, draws.shape[2])
        points = draws[np.linspace(0, len(draws) - 1, min(_POINTS, len(draws))).astype(int)]
        for block in self.spiked:  # Away from its centre, a spike's slope would drown the data's.
            points[:, block.start : block.start + block.size] = 0
        is_on: Values = np.ones((1, self.dimension), bool)
        if self.gating:
            points, is_on = self.gating.switched_on(points), self.gating.is_on(current)
            self.gating.centre(points, current := current.copy())
        old = self.chains.tuning.reshape(2, -1)
        new, moved = old.copy(), current.copy()
        (location, precision), gradients = self._spread(points), self.chains.gradients(points)
        now = self._spread(current)
        with np.errstate(all="ignore"):
            for at in self.blocks:
                shift, total = conditional(location[:, at], precision[:, at], *old[:, at])
                offset = shift + points[:, at] * total**-0.5
                signs = self.random.choice([-1.0, 1.0], offset.shape)
                nudged = points.copy()
                nudged[:, at] += _NUDGE * signs
                bend = (gradients[:, at] - self.chains.gradients(nudged)[:, at]) * signs / _NUDGE
                # Take the prior's part out of the curvature and of the slope.
                information = np.maximum(np.mean(bend * total - precision[:, at], axis=0), 0)
                slope = gradients[:, at] * total**0.5 + precision[:, at] * offset
                pull = np.mean(slope + information * (location[:, at] + offset), axis=0)
                found = np.stack([information, np.where(information > 0, pull, 0)])
                new[:, at] = np.where(np.isfinite(found).all(axis=0), found, old[:, at])

                shift, total = conditional(
                    now[0][:, at], now[1][:, at], *old[:, None, at] * is_on[:, at]
                )
                offset = shift + current[:, at] * total**-0.5
                shift, total = conditional(
                    now[0][:, at], now[1][:, at], *new[:, None, at] * is_on[:, at]
                )
                moved[:, at] = (offset - shift) * total**0.5
        if not np.isfinite(moved).all():
            return current
        self.chains.retune(new.ravel())
        return moved
