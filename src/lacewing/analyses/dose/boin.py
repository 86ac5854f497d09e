"""The Bayesian optimal interval design (BOIN)."""

import math

import numpy as np
from scipy import special

from lacewing.analyses.dose.trials import NO_DOSE, Decision, Design, Protocol, Trials
from lacewing.posterior.draws import Flags, Indices

_SURE, _FEWEST_TO_BAR = 0.95, 3


def boundaries(target: float) -> tuple[float, float]:
    """The rates at or below which the dose rises, and at or above which it falls."""

    def even_odds(low: float, high: float) -> float:
        return math.log((1 - low) / (1 - high)) / math.log(high * (1 - low) / (low * (1 - high)))

    return even_odds(0.6 * target, target), even_odds(target, 1.4 * target)


class Boin(Design):
    def __init__(self, protocol: Protocol, most_patients: int) -> None:
        super().__init__(protocol)
        self.up, self.down = boundaries(protocol.target)
        n, y = np.ogrid[: most_patients + 1, : most_patients + 1]
        is_sure = special.betainc(1 + y, 1 + np.maximum(n - y, 0), protocol.target) < 1 - _SURE
        self._bars = is_sure & (n >= _FEWEST_TO_BAR)

    def barred(self, trials: Trials) -> Flags:
        return np.logical_or.accumulate(self._bars[trials.treated, trials.toxic], 1)

    def decide(self, trials: Trials) -> Decision:
        highest = self.top - self.barred(trials).sum(1)
        rate = trials.at_current(trials.toxic) / trials.at_current(trials.treated)
        step = (rate <= self.up).astype(np.intp) - (rate >= self.down)
        doses = np.minimum(np.maximum(trials.current + step, 0), highest)
        stops = self.is_full(trials) | (highest < 0)
        doses[stops] = self._selected(trials.take(np.flatnonzero(stops)))
        return Decision(doses, stops)

    def reason(self, trial: Trials, dose: int, stops: bool) -> str:
        barred, bar = self.barred(trial)[0], ""
        if barred.any():
            first = self.protocol.name(int(barred.argmax()))
            bar = f" It bars {first} and above, being over 95% sure that they exceed the target."
        if dose == NO_DOSE:
            return bar.strip()
        if stops:
            return f"Its smoothed rate is nearest the target, and the trial is full.{bar}"
        y, n = trial.at_current(trial.toxic)[0], trial.at_current(trial.treated)[0]
        return (
            f"The rate at {self.protocol.name(trial.current[0])} is {y}/{n}. The rule is to go up "
            f"at {self.up:.3f} or less, and down at {self.down:.3f} or more.{bar}"
        )

    def _selected(self, trials: Trials) -> Indices:
        """By isotonic regression: the largest over s ≤ k of the least mean over s..t, t ≥ k."""
        n, y = trials.treated, trials.toxic
        is_open = (n > 0) & ~self.barred(trials)
        rates = (y + 0.05) / (n + 0.1)
        weights = is_open * (n + 1.1) / (rates * (1 - rates))
        smooth = np.zeros(n.shape)
        for s in range(self.top + 1):
            totals = np.maximum(weights[:, s:].cumsum(1), 1e-300)
            means = (weights * rates)[:, s:].cumsum(1) / totals
            least = np.minimum.accumulate(means[:, ::-1], 1)[:, ::-1]
            smooth[:, s:] = np.maximum(smooth[:, s:], least)
        # Of doses that tie, this takes the highest below the target and the lowest above it.
        distances = abs(smooth + 1e-10 * np.arange(self.top + 1) - self.protocol.target)
        return np.where(is_open.any(1), np.where(is_open, distances, np.inf).argmin(1), NO_DOSE)
