"""The continual reassessment method, with the power model p = skeleton ^ exp(β)."""

import numpy as np

from lacewing.analyses.dose.trials import Decision, Design, Protocol, Trials
from lacewing.posterior.draws import Floats, Indices

_REACH = 7  # prior standard deviations
_WIDEST_STEP = 0.06  # below the posterior sd of the largest trial, so the sum is the integral
_FINER = 50  # for quantiles


class Crm(Design):
    def __init__(self, protocol: Protocol) -> None:
        super().__init__(protocol)
        self._steps = int(_REACH * max(protocol.crm_sd / _WIDEST_STEP, 4))

    def posterior(self, trials: Trials, fineness: int = 1) -> tuple[Floats, Floats]:
        """A grid of β, and each trial's weights on it."""
        scores = np.linspace(-_REACH, _REACH, 2 * self._steps * fineness + 1)
        grid = self.protocol.crm_sd * scores
        log_rates = np.outer(np.log(self.protocol.skeleton), np.exp(grid))
        counts = np.hstack([trials.toxic, trials.treated - trials.toxic]).astype(float)
        weights = counts @ np.vstack([log_rates, np.log(-np.expm1(log_rates))]) - scores**2 / 2
        weights -= weights.max(1, keepdims=True)
        np.exp(weights, out=weights)
        return grid, weights / weights.sum(1, keepdims=True)

    def rates(self, trials: Trials) -> Floats:
        """By (trial, dose), at the posterior mean of β. Early on, many trials are alike."""
        counts = np.hstack([trials.treated, trials.toxic]).astype(np.int16)
        rows = counts.view(f"V{counts.strides[0]}").ravel()
        _, first, which = np.unique(rows, return_index=True, return_inverse=True)
        grid, weights = self.posterior(trials.take(first))
        return np.asarray(self.protocol.skeleton ** np.exp(weights @ grid)[which, None])

    def decide(self, trials: Trials) -> Decision:
        nearest, stops = self._nearest(trials), self.is_full(trials)
        ceiling = trials.current + (trials.latest_rate < self.protocol.target)
        return Decision(np.where(stops, nearest, np.minimum(nearest, ceiling)), stops)

    def reason(self, trial: Trials, dose: int, stops: bool) -> str:
        nearest = int(self._nearest(trial)[0])
        said = (
            f"The fitted curve is nearest the target at {self.protocol.name(nearest)} "
            f"({self.rates(trial)[0, nearest]:.2f})"
        )
        if dose == nearest:
            return f"{said}{', and the trial is full' * stops}."
        if trial.latest_rate[0] >= self.protocol.target:
            return f"{said}, but the dose never rises after a cohort at or above the target."
        return f"{said}, but the dose rises one level at a time."

    def estimates(self, trial: Trials) -> dict[str, Floats]:
        """The posterior of β and then of each dose's rate, and each rate's chance of excess."""
        grid, (weights,) = self.posterior(trial, _FINER)
        values = np.vstack([grid, self.protocol.skeleton[:, None] ** np.exp(grid)])
        mean = values @ weights
        betas = np.interp([0.025, 0.5, 0.975], weights.cumsum() - weights / 2, grid)
        ends = np.vstack([betas, self.protocol.skeleton[:, None] ** np.exp(betas[::-1])])
        return {
            "mean": mean,
            "sd": np.sqrt((values - mean[:, None]) ** 2 @ weights),
            **dict(zip(("q2.5", "q50", "q97.5"), ends.T, strict=True)),
            "too_toxic": (values > self.protocol.limit) @ weights,
        }

    def _nearest(self, trials: Trials) -> Indices:
        # Rates far below the target round to one distance, so look only at the two around it.
        rates, target = self.rates(trials), self.protocol.target
        return np.asarray((rates[:, :-1] + rates[:, 1:] < 2 * target).sum(1))
