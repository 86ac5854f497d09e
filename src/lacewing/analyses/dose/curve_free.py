"""The one- and two-step designs, which put a beta on each dose and assume no curve."""

from functools import cached_property

import numpy as np
from scipy import special

from lacewing.analyses.dose.trials import NO_DOSE, Decision, Design, Protocol, Trials
from lacewing.posterior.draws import Flags, Floats, Indices

_ERROR_RATE = 0.1


class WorkingBetas:
    """What the designs need of each dose's beta, tabulated by (dose, toxicities, others).

    A toxicity counts at its dose and all above, and its absence at that dose and all below. That
    biases the betas on purpose, so they are not estimates of toxicity.
    """

    def __init__(self, protocol: Protocol, most_patients: int) -> None:
        self._protocol, counts = protocol, np.arange(most_patients + 2)
        prior = protocol.prior_strength * protocol.skeleton[:, None, None]
        self._a, self._b = prior + counts[:, None], protocol.prior_strength - prior + counts
        self.mean = self._a / (self._a + self._b)
        self.below_target = special.betainc(self._a, self._b, protocol.target)
        self.below_limit = special.betainc(self._a, self._b, protocol.limit)

    @cached_property
    def utility(self) -> Floats:
        """Minus the expected distance from the target, with any excess weighted by the penalty."""
        target, penalty = self._protocol.target, self._protocol.overdose_penalty
        partial_mean = self.mean * special.betainc(self._a + 1, self._b, target)
        shortfall = target * self.below_target - partial_mean
        return np.asarray(-(1 + penalty) * shortfall - penalty * (self.mean - target))

    def places(self, trials: Trials) -> Indices:
        """Flat places in the tables, by (trial, dose)."""
        doses, size = self.mean.shape[:2]
        others = (trials.treated - trials.toxic)[:, ::-1].cumsum(1)[:, ::-1]
        return np.asarray((np.arange(doses) * size + trials.toxic.cumsum(1)) * size + others)


class CurveFree(Design):
    def __init__(self, protocol: Protocol, betas: WorkingBetas, looks_ahead: bool) -> None:
        super().__init__(protocol)
        self.betas, self.looks_ahead, self.cohort = betas, looks_ahead, 1

    def decide(self, trials: Trials) -> Decision:
        places, highest = self.betas.places(trials), trials.highest_tried
        best = self.betas.utility.take(places).argmax(1)
        all_toxic, is_settled = self._stopping_evidence(places, best)
        is_starting = self._is_starting(trials)
        may_stop = (trials.treated.sum(1) >= self.protocol.min_patients) & ~is_starting
        stops = self.is_full(trials) | (may_stop & (all_toxic | is_settled))
        scores = self.scores(places)
        if not self.protocol.skipping:
            scores[np.arange(self.top + 1) > highest[:, None] + 1] = -np.inf
        following = np.where(is_starting, highest + 1, scores.argmax(1))
        return Decision(np.where(stops, np.where(all_toxic, NO_DOSE, best), following), stops)

    def scores(self, places: Indices) -> Floats:
        """The utility of each dose now, and for two steps the best expected after its result."""
        utility = self.betas.utility
        now = utility.take(places)
        if not self.looks_ahead:
            return now
        if_toxic = _best_upwards(utility.take(places + utility.shape[2]))
        if_toxic[:, 1:] = np.maximum(if_toxic[:, 1:], np.maximum.accumulate(now, 1)[:, :-1])
        if_not = np.maximum.accumulate(utility.take(places + 1), 1)
        if_not[:, :-1] = np.maximum(if_not[:, :-1], _best_upwards(now)[:, 1:])
        chance = self.betas.mean.take(places)
        return np.asarray(now + chance * if_toxic + (1 - chance) * if_not)

    def reason(self, trial: Trials, dose: int, stops: bool) -> str:
        protocol, places = self.protocol, self.betas.places(trial)
        if dose == NO_DOSE:
            chance = 1 - self.betas.below_limit.take(places[0, 0])
            return f"The lowest dose is {chance:.0%} likely to exceed {protocol.limit:g}."
        if stops:
            why = f"the dose above is very likely to exceed {protocol.limit:g}"
            if self.is_full(trial)[0]:
                why = "the trial is full"
            elif dose == self.top:
                why = "even this top dose is very likely to be below the target"
            return f"It has the highest expected utility, and {why}."
        if self._is_starting(trial)[0]:
            return "Until the first toxicity, each patient goes one dose higher."
        best = int(self.scores(places).argmax())
        horizon = "this patient and the next" if self.looks_ahead else "this patient"
        if best == dose:
            return f"It has the highest expected utility for {horizon}."
        return f"Expected utility favours {protocol.name(best)}, which would skip an untried dose."

    def _is_starting(self, trials: Trials) -> Flags:
        return np.asarray(~trials.toxic.any(1) & (trials.treated[:, -1] == 0))

    def _stopping_evidence(self, places: Indices, best: Indices) -> tuple[Flags, Flags]:
        """Whether every dose is too toxic, and whether no higher dose is worth trying."""
        above = places[np.arange(len(best)), np.minimum(best + 1, self.top)]
        is_settled = np.where(
            best == self.top,
            self.betas.below_target.take(above) > 1 - _ERROR_RATE,
            self.betas.below_limit.take(above) < _ERROR_RATE,
        )
        return self.betas.below_limit.take(places[:, 0]) < _ERROR_RATE, is_settled


def _best_upwards(values: Floats) -> Floats:
    """The largest at each dose or above it."""
    return np.maximum.accumulate(values[:, ::-1], 1)[:, ::-1]
