"""The last stage of warm-up: with the metric fixed, the chains agree on a step size.

The step that meets `target_accept` is then cut for as long as energy errors warn of divergences,
since a run that has too many must be repeated.
"""

import math

import numpy as np

from lacewing.samplers.chain import ACCEPT, STEP_SIZE, STEPS, WORST_ERROR, Chain, Stretch

MOST_CUTS = 6

_CUT = 0.8
_ROUGH_ERROR, _ROUGH_SHARE = 18.0, 0.004
_STALLED = 0.25  # A mean acceptance.
_CURVED_PACE, _CURVED_MARGIN = 2.5, 0.6


def quick_pace(dimension: int) -> float:
    """Steps per transition that a well scaled normal target stays below."""
    return float(4.5 * dimension**0.25)


class StepChoice:
    def __init__(self, chains: list[Chain], dimension: int) -> None:
        self._chains, self._quick_pace = chains, quick_pace(dimension)
        self._is_curved = False

    def agree(self, window: Stretch) -> bool:
        """Pool a window in which each chain adapted alone. Returns whether it was rough."""
        if not window.statistics[:, :, STEPS].any():
            return False
        records = window.statistics[:, window.statistics.shape[1] // 5 :]
        own = np.log(records[:, :, STEP_SIZE]).mean(axis=1)
        # A chain far from the rest, as in another mode, keeps a step size of its own.
        is_alike = np.abs(own - np.sort(own)[len(own) // 2]) < math.log(3)
        # The rejection rate goes roughly as the square of the step size.
        rejected = max(1 - records[is_alike, :, ACCEPT].mean(), 1e-9)
        correction = min(max((1 - window.target_accept) / rejected, 0.5), 1.5) ** 0.5
        steps = np.where(is_alike, np.exp(own[is_alike].mean()) * correction, np.exp(own))
        for chain, step in zip(self._chains, steps, strict=True):
            chain.step_size = step
        return self._note_roughness(window)

    def unpair(self) -> list[float]:
        """Start to adapt single leapfrogs. Returns the steps that pairs would go on with."""
        paired = [chain.step_size * _CUT for chain in self._chains]
        for chain in self._chains:
            chain.pair_steps(False)
            chain.restart_adaptation(0)
        return paired

    def return_to_pairs(self, paired: list[float]) -> bool:
        """Go back if pairs would be the longer even after another cut. Returns whether it did."""
        if np.median(paired) * _CUT < np.median([chain.step_size for chain in self._chains]):
            return False
        for chain, step in zip(self._chains, paired, strict=True):
            chain.pair_steps(True)
            chain.step_size = step
        return True

    def check(self, window: Stretch) -> bool:
        """Cut the step if a window taken with it was rough. Returns whether it was."""
        is_rough = self._note_roughness(window)
        if is_rough:
            self._scale(_CUT)
        return is_rough

    def finish(self) -> None:
        """A curved posterior mixes too slowly for the checks to have met its worst parts."""
        if self._is_curved:
            self._scale(_CURVED_MARGIN)

    def _scale(self, factor: float) -> None:
        for chain in self._chains:
            chain.step_size *= factor

    def _note_roughness(self, window: Stretch) -> bool:
        records = window.statistics[:, window.statistics.shape[1] // 10 :]
        # Divergences are too rare to count in a window, but large energy errors foretell them.
        is_wild = records[:, :, WORST_ERROR] > _ROUGH_ERROR
        # A thin curved sheet can turn trajectories back from a whole tail without one diverging.
        # What shows is a long trajectory on which nearly every point is rejected.
        is_long = records[:, :, STEPS] > self._quick_pace * window.thin
        is_stalled = is_long & (records[:, :, ACCEPT] < _STALLED)
        if max(is_wild.mean(), is_stalled.mean()) <= _ROUGH_SHARE:
            return False
        self._is_curved = window.pace > _CURVED_PACE * self._quick_pace
        return True
