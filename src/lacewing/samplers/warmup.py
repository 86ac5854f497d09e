"""The warm-up schedule.

1. Approach: each chain adapts a metric of its own until the log density stops climbing.
2. Learn: the chains pool growing windows to fit one metric, and the model may reparameterise.
3. Settle: the metric is fixed and the chains agree on a step size.

In many dimensions it is the summed energy error that limits the step, so leapfrogs are paired from
the second stage on. Where stability limits it instead, the third stage goes back to single ones.
"""

import math

import numpy as np

from lacewing.native.compiled import Reals
from lacewing.samplers.chain import LOG_DENSITY, Stretch
from lacewing.samplers.ensemble import Ensemble
from lacewing.samplers.fisher import fit_metric, starting_metric
from lacewing.samplers.step_size import MOST_CUTS, StepChoice, quick_pace

_APPROACH = (6, 8, 10, 12, 16, 20, 25, 30, 40, 50, 60, 80, 100, 100, 100, 100, 100, 100)
_LEARN = (15, 20, 25, 40, 60)
_SETTLE = 40
_RETUNES = 3
_MOST_EXTRA_WINDOWS = 4

_FEWEST_PAIRED = 50  # Dimensions.
_MOST_PAIRED_ACCEPTANCE = 0.9  # A higher target is a response to divergences.

_PLANNED_DRAWS = 1000  # What the last metric is assumed to be used for.
_FITTING_SHARE = 0.2
_WINDOW_OVERHEAD = 3e5  # Nanoseconds of Python.
_KEPT_NUMBERS = 4_000_000  # In one window's draws.


class WarmUp:
    def __init__(self, ensemble: Ensemble, target_accept: float, max_depth: int) -> None:
        self._ensemble, self._chains, self._target = ensemble, ensemble.chains, ensemble.target
        self._target_accept, self._max_depth = target_accept, max_depth
        self._may_pair = (
            self._target.dimension >= _FEWEST_PAIRED and target_accept <= _MOST_PAIRED_ACCEPTANCE
        )
        self._best_density = np.full(len(self._chains), -np.inf)
        # The log density of a normal target has this standard deviation.
        self._density_spread = math.sqrt(len(self._chains[0].position) / 2)

    def run(self, iterations: int | None) -> None:
        """Take exactly `iterations` transitions, or as many as seem to be needed."""
        if self._ensemble.iterations == 0 and self._target.dimension:
            for chain in self._chains:
                chain.metric = starting_metric(chain.climb())
        if iterations is None:
            self._run_until_settled()
        else:
            self._run_exactly(iterations)

    def _run_until_settled(self) -> None:
        self._approach(sum(_APPROACH))
        stretch = self._free_stretch()
        self._learn([round(stretch * length) for length in _LEARN], _MOST_EXTRA_WINDOWS)
        length = round(stretch * _SETTLE)
        steps = StepChoice(self._chains, self._target.dimension)
        is_rough = steps.agree(self._window(length, self._max_depth, self._target_accept))
        if is_rough and self._may_pair:
            paired = steps.unpair()
            is_rough = steps.agree(self._window(length, self._max_depth, self._target_accept))
            is_rough = steps.return_to_pairs(paired) or is_rough
        for _ in range(MOST_CUTS):
            is_rough = is_rough and steps.check(self._window(length, self._max_depth, 0))
        steps.finish()

    def _run_exactly(self, iterations: int) -> None:
        left = iterations - self._approach(iterations * 2 // 5)
        # Checks of the step size get only what the default schedule would not have used.
        check = max(0, min(left - sum(_LEARN) - _SETTLE, left // 3)) // MOST_CUTS
        left -= check * MOST_CUTS
        stretch = left / (sum(_LEARN) + _SETTLE)
        lengths = [int(stretch * length) for length in _LEARN if stretch * length >= 4]
        self._learn(lengths, 0)
        steps = StepChoice(self._chains, self._target.dimension)
        if left:
            steps.agree(self._window(left - sum(lengths), self._max_depth, self._target_accept))
        for _ in range(MOST_CUTS if check else 0):
            steps.check(self._window(check, self._max_depth, 0))
        steps.finish()

    def _free_stretch(self) -> float:
        """Where Python's share dominates, longer windows cost next to nothing."""
        window = len(self._chains) * _LEARN[-1] * 7 * self._ensemble.step_cost
        return min(max(_WINDOW_OVERHEAD / window, 1), 3)

    def _window(self, length: int, depth: int, target_accept: float) -> Stretch:
        numbers = len(self._chains) * max(len(self._chains[0].position), 1)
        thin = -(-length // min(max(_KEPT_NUMBERS // numbers, 20), 1000))
        return self._ensemble.run(length, thin, min(depth, self._max_depth), target_accept)

    def _is_climbing(self, window: Stretch) -> bool:
        density = window.statistics[:, :, LOG_DENSITY].mean(axis=1)
        climbing = density > self._best_density + 2 * self._density_spread + 2
        self._best_density = np.fmax(self._best_density, density)
        return bool(climbing.any())

    def _allowance(self, window: Stretch, iterations: int) -> float:
        """Nanoseconds worth spending on a chain's metric for its next `iterations`."""
        steps = iterations * window.pace
        return _FITTING_SHARE * steps * self._ensemble.step_cost

    def _approach(self, limit: int) -> int:
        used, calm = 0, 0
        for number, length in enumerate(_APPROACH):
            if used + length > limit:
                break
            window = self._window(length, 5 + number // 4, min(self._target_accept, 0.8))
            used += length
            calm = 0 if self._is_climbing(window) else calm + 1
            lowest, highest = self._best_density.min(), self._best_density.max()
            are_together = lowest > highest - 6 * self._density_spread - 6
            if number >= 2 and calm >= (1 if are_together else 3):
                self._fit([window], self._majority(window), self._allowance(window, _LEARN[0]))
                break
            # A long climb suggests a ridge, which only more than a diagonal can follow.
            self._fit([window], [], 0 if number < 3 else self._allowance(window, used**2 // 4))
        return used

    def _majority(self, window: Stretch) -> list[int]:
        """The largest set of chains at about the same log density; of equals, the highest."""
        levels = window.statistics[:, :, LOG_DENSITY].mean(axis=1).tolist()
        reach = 20 * self._density_spread + 20
        groups = [
            [i for i, level in enumerate(levels) if abs(level - centre) < reach]
            for centre in sorted(levels, reverse=True)
        ]
        return max(groups, key=len)

    def _fit(self, windows: list[Stretch], pool: list[int], allowance: float) -> None:
        """Give the chains in `pool` one metric, and each other chain its own."""
        if not self._target.dimension:
            return
        draws, gradients = self._joined(windows)
        apart = [[i] for i in range(len(self._chains)) if i not in pool]
        for group in [pool, *apart] if pool else apart:
            members = slice(None) if len(group) == len(self._chains) else group
            metric = fit_metric(
                draws[members],
                gradients[members],
                self._chains[group[0]].metric,
                self._ensemble.step_cost,
                len(group) * allowance + (_WINDOW_OVERHEAD if allowance else 0),
            )
            for i in group:
                self._chains[i].metric = metric
                self._chains[i].restart_adaptation(0)

    def _joined(self, windows: list[Stretch]) -> tuple[Reals, Reals]:
        draws = [window.positions[:, :, : self._target.dimension] for window in windows]
        gradients = [window.gradients for window in windows if window.gradients is not None]
        return np.concatenate(draws, axis=1), np.concatenate(gradients, axis=1)

    def _retune(self, window: Stretch) -> bool:
        if self._target.retune is None:
            return False
        positions = self._target.retune(window.positions, self._ensemble.positions)
        if positions is None:
            return False
        self._ensemble.positions = positions
        self._best_density[:] = np.nan  # The Jacobian has changed.
        for chain in self._chains:
            chain.restart_adaptation(0)
        return True

    def _learn(self, lengths: list[int], extra_windows: int) -> None:
        for chain in self._chains:
            chain.pair_steps(self._may_pair)
        recent: list[Stretch] = []
        retunes, number = min(_RETUNES, len(lengths) - 2), 0
        while number < len(lengths):
            is_last = number == len(lengths) - 1
            depth = self._max_depth if is_last else 6 + number
            window = self._window(lengths[number], depth, min(self._target_accept, 0.9))
            number += 1
            is_climbing = self._is_climbing(window)
            if number <= retunes and self._retune(window):
                recent = []
                continue
            is_improving = bool(recent) and window.pace < recent[-1].pace / 2
            if is_last and extra_windows and (is_climbing or is_improving):
                lengths, extra_windows = [*lengths, lengths[-1] * 3 // 2], extra_windows - 1
            recent = [window] if is_climbing else [*recent[-2:], window]
            # Short trajectories leave little for a fit to gain before the last one.
            if (
                window.pace < quick_pace(self._target.dimension)
                and len(recent) > 1
                and number < len(lengths)
            ):
                continue
            ahead = 3 * lengths[number] if number < len(lengths) else _PLANNED_DRAWS
            self._fit(recent, self._majority(window), self._allowance(window, ahead))
