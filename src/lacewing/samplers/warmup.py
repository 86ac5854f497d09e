"""The warm-up schedule.

1. Approach: each chain adapts a metric of its own until the log density stops climbing.
2. Learn: the chains pool growing windows to fit one metric, and the model may reparameterise.
3. Settle: the metric is fixed and the chains agree on a step size.
"""

import math

import numpy as np

from lacewing.native.compiled import Reals
from lacewing.samplers.chain import ACCEPT, LOG_DENSITY, STEP_SIZE, STEPS, WORST_ERROR, Stretch
from lacewing.samplers.ensemble import Ensemble
from lacewing.samplers.fisher import fit_metric, starting_metric

_APPROACH = (6, 8, 10, 12, 16, 20, 25, 30, 40, 50, 60, 80, 100, 100, 100, 100, 100, 100)
_LEARN = (15, 20, 25, 40, 60)
_SETTLE = 40
_RETUNES = 3
_MOST_EXTRA_WINDOWS = 4

_PLANNED_DRAWS = 1000  # What the last metric is assumed to be used for.
_FITTING_SHARE = 0.2
_WINDOW_OVERHEAD = 3e5  # Nanoseconds of Python.
_KEPT_NUMBERS = 4_000_000  # In one window's draws.

_ROUGH_ERROR = 15.0
_MOST_STEP_CUTS = 4


class WarmUp:
    def __init__(self, ensemble: Ensemble, target_accept: float, max_depth: int) -> None:
        self._ensemble, self._chains, self._target = ensemble, ensemble.chains, ensemble.target
        self._target_accept, self._max_depth = target_accept, max_depth
        self._best_density = np.full(len(self._chains), -np.inf)
        # The log density of a normal target has this standard deviation.
        self._density_spread = math.sqrt(len(self._chains[0].position) / 2)

    def run(self, iterations: int | None) -> None:
        """Take exactly `iterations` transitions, or as many as seem to be needed."""
        if self._ensemble.iterations == 0 and self._target.dimension:
            for chain in self._chains:
                chain.metric = starting_metric(chain.gradient())
        if iterations is None:
            self._approach(sum(_APPROACH))
            stretch = self._free_stretch()
            self._learn([round(stretch * length) for length in _LEARN], _MOST_EXTRA_WINDOWS)
            self._settle(round(stretch * _SETTLE), _MOST_STEP_CUTS)
            return
        left = iterations - self._approach(iterations * 2 // 5)
        stretch = left / (sum(_LEARN) + _SETTLE)
        lengths = [int(stretch * length) for length in _LEARN if stretch * length >= 4]
        self._learn(lengths, 0)
        self._settle(left - sum(lengths), 0)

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
        steps = window.statistics[:, :, STEPS].mean() / window.thin
        return float(_FITTING_SHARE * iterations * steps * self._ensemble.step_cost)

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
                if self._target.dimension:
                    self._fit_together([window], self._allowance(window, _LEARN[0]))
                break
            if self._target.dimension:
                self._fit_apart(window, self._allowance(window, 20 * length) if number > 2 else 0)
        return used

    def _fit_apart(self, window: Stretch, allowance: float) -> None:
        draws, gradients = self._joined([window])
        for i, chain in enumerate(self._chains):
            own = draws[i : i + 1], gradients[i : i + 1]
            chain.metric = fit_metric(*own, chain.metric, self._ensemble.step_cost, allowance)
            chain.restart_adaptation(0)

    def _fit_together(self, windows: list[Stretch], allowance: float) -> None:
        allowance = len(self._chains) * allowance + _WINDOW_OVERHEAD / 2
        previous, step_cost = self._chains[0].metric, self._ensemble.step_cost
        metric = fit_metric(*self._joined(windows), previous, step_cost, allowance)
        for chain in self._chains:
            chain.metric = metric
            chain.restart_adaptation(0)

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
            is_improving = bool(recent) and _pace(window) < _pace(recent[-1]) / 2
            if is_last and extra_windows and (is_climbing or is_improving):
                lengths, extra_windows = [*lengths, lengths[-1] * 3 // 2], extra_windows - 1
            recent = [window] if is_climbing else [*recent[-2:], window]
            if self._target.dimension:
                ahead = 3 * lengths[number] if number < len(lengths) else _PLANNED_DRAWS
                self._fit_together(recent, self._allowance(window, ahead))

    def _settle(self, length: int, cuts: int) -> None:
        if length == 0:
            return
        window = self._window(length, self._max_depth, self._target_accept)
        if not self._target.dimension:
            return
        records = window.statistics[:, window.statistics.shape[1] // 5 :]
        own = np.exp(np.log(records[:, :, STEP_SIZE]).mean(axis=1))
        # A chain far from the rest, as in another mode, keeps a step size of its own.
        is_alike = np.abs(np.log(own / np.sort(own)[len(own) // 2])) < math.log(3)
        # The rejection rate goes roughly as the square of the step size.
        rejected = 1 - records[is_alike, :, ACCEPT].mean()
        correction = np.clip((1 - self._target_accept) / max(rejected, 1e-9), 0.5, 1.5) ** 0.5
        steps = np.where(is_alike, np.exp(np.log(own[is_alike]).mean()) * correction, own)

        # Divergences are too rare to count in a window, but large energy errors foretell them.
        for cut in range(cuts + 1):
            for chain, step in zip(self._chains, steps, strict=True):
                chain.step_size = step
            if cut == cuts or not (records[:, :, WORST_ERROR] > _ROUGH_ERROR).any():
                return
            records = self._window(length, self._max_depth, 0).statistics
            if (records[:, :, WORST_ERROR] > _ROUGH_ERROR).any():
                steps = steps * 0.8


def _pace(window: Stretch) -> float:
    """Leapfrog steps per transition."""
    return float(window.statistics[:, :, STEPS].sum() / window.iterations)
