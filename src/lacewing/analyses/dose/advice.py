"""What each design says about a real trial's next patient."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lacewing.analyses.dose.boin import Boin
from lacewing.analyses.dose.crm import Crm
from lacewing.analyses.dose.curve_free import CurveFree, WorkingBetas
from lacewing.analyses.dose.three_plus_three import ThreePlusThree
from lacewing.analyses.dose.trials import NO_DOSE, Design, Protocol, Trials

DESIGNS = ("one-step", "two-step", "CRM", "BOIN", "3+3")


@dataclass(frozen=True)
class Advice:
    dose: int
    stops: bool
    reason: str

    def action(self, protocol: Protocol) -> str:
        return f"{'stop and select' if self.stops else 'give'} {protocol.name(self.dose)}"


class Designs:
    def __init__(self, protocol: Protocol, treated: int = 0) -> None:
        most = max(protocol.max_patients, treated)
        betas = WorkingBetas(protocol, most)
        self.protocol = protocol
        self.one_step, self.two_step = (CurveFree(protocol, betas, x) for x in (False, True))
        self.crm, self.boin = Crm(protocol), Boin(protocol, most)
        every = (self.one_step, self.two_step, self.crm, self.boin, ThreePlusThree(protocol))
        self.by_name: Mapping[str, Design] = dict(zip(DESIGNS, every, strict=True))

    def advice(self, name: str, trial: Trials) -> Advice:
        design = self.by_name[name]
        doses, stopping = design.decide(trial)
        dose, stops, current = int(doses[0]), bool(stopping[0]), int(trial.current[0])
        treated = trial.treated[0, current]
        if dose > current and not stops and name in ("CRM", "BOIN") and treated < design.cohort:
            return Advice(
                current, False, f"Its cohort has only {treated} of {design.cohort} so far."
            )
        return Advice(dose, stops, design.reason(trial, dose, stops))

    def next_doses(self, trial: Trials) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "design": name,
                "action": "stop" if advice.stops else "give",
                "dose": "none" if advice.dose == NO_DOSE else self.protocol.labels[advice.dose],
                "reason": advice.reason,
            }
            for name in DESIGNS
            for advice in [self.advice(name, trial)]
        )

    def cautions(self, name: str, trial: Trials) -> list[str]:
        """Where the leading design's own rules allow something that the patients argue against."""
        advice = self.advice(name, trial)
        if advice.dose == NO_DOSE:
            return []
        dose, barred, said = self.protocol.name(advice.dose), self.boin.barred(trial)[0], []
        if barred[advice.dose]:
            k = int(barred.argmax())
            said.append(
                f"Review {dose} before using it: {trial.toxic[0, k]} of {trial.treated[0, k]} "
                f"patients had a toxicity at {self.protocol.name(k)}, which is over 95% sure to "
                f"exceed the target. The {name} design does not bar it, but BOIN would."
            )
        if advice.stops and not trial.treated[0, advice.dose]:
            said.append(f"The {name} design selects {dose}, which no patient has had.")
        return said

    def by_dose(self, trial: Trials) -> pd.DataFrame:
        places, fitted = self.one_step.betas.places(trial), self.crm.estimates(trial)
        return pd.DataFrame(
            {
                "dose": self.protocol.labels,
                "guess": self.protocol.skeleton,
                "patients": trial.treated[0],
                "toxicities": trial.toxic[0],
                "one_step_utility": self.one_step.scores(places)[0],
                "two_step_utility": self.two_step.scores(places)[0],
                "crm_rate": self.crm.rates(trial)[0],
                "crm_rate_q2.5": fitted["q2.5"][1:],
                "crm_rate_q97.5": fitted["q97.5"][1:],
                "crm_p_too_toxic": np.round(fitted["too_toxic"][1:], 3),
            }
        )
