"""The 3+3 design, which uses neither the target nor the limits on patients."""

import numpy as np

from lacewing.analyses.dose.trials import Decision, Design, Outcome, Trials
from lacewing.posterior.draws import Floats


class ThreePlusThree(Design):
    def decide(self, trials: Trials) -> Decision:
        n, y = trials.at_current(trials.treated), trials.at_current(trials.toxic)
        following = trials.current + (n >= np.where(y, 6, 3))
        failed = trials.toxic >= 2
        doses = np.where(failed.any(1), failed.argmax(1) - 1, np.minimum(following, self.top))
        return Decision(doses, failed.any(1) | (following > self.top))

    def reason(self, trial: Trials, dose: int, stops: bool) -> str:
        if (trial.toxic >= 2).any():
            return f"Two or more patients had a toxicity at {self.protocol.name(dose + 1)}."
        y, n = trial.at_current(trial.toxic)[0], trial.at_current(trial.treated)[0]
        seen = f"The rate at {self.protocol.name(trial.current[0])} is {y}/{n}"
        if stops:
            return f"{seen}, and there is no higher dose."
        return f"{seen}. The rule is to go up on 0/3 or 1/6."

    def outcome(self, truth: Floats, tolerances: Floats) -> Outcome:
        """Exact, so it needs no simulated patients."""
        none, one = (1 - truth) ** 3, 3 * truth * (1 - truth) ** 2
        reached = np.cumprod([1, *(none + one * none)])
        ends_below = -np.diff(reached, append=0)
        treated = 3 * reached[:-1] * (1 + one)
        return Outcome(np.roll(ends_below, -1), treated, treated * truth, np.inf)
