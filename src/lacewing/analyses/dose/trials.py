"""A protocol, the state of many trials at once, and what a design decides. Doses count from 0."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lacewing.posterior.draws import Flags, Floats, Indices

NO_DOSE = -1


@dataclass(frozen=True)
class Protocol:
    """`limit` is the rate of toxicity above which a dose is too toxic."""

    target: float
    skeleton: Floats
    labels: list[str]
    limit: float
    min_patients: int
    max_patients: int
    cohort: int
    prior_strength: float
    overdose_penalty: float
    skipping: bool
    crm_sd: float

    def name(self, dose: int) -> str:
        return "no dose" if dose == NO_DOSE else f"dose {self.labels[dose]}"


class Trials(NamedTuple):
    """Counts by (trial, dose), then each trial's latest dose and its latest cohort's rate."""

    treated: Indices
    toxic: Indices
    current: Indices
    latest_rate: Floats

    def take(self, rows: Indices) -> "Trials":
        return Trials(
            self.treated[rows], self.toxic[rows], self.current[rows], self.latest_rate[rows]
        )

    @property
    def highest_tried(self) -> Indices:
        return np.asarray(np.where(self.treated > 0, np.arange(self.treated.shape[1]), -1).max(1))

    def at_current(self, values: Indices) -> Indices:
        return values[np.arange(len(values)), self.current]


class Decision(NamedTuple):
    """For each trial, the next dose or, if it stops, the dose that it selects."""

    dose: Indices
    stops: Flags


class Outcome(NamedTuple):
    """Of a design in a scenario, by dose. `selected` ends with the chance of selecting none."""

    selected: Floats
    treated: Floats
    toxic: Floats
    trials: float


class Design(ABC):
    """The same `decide` runs a real trial and the simulated ones."""

    def __init__(self, protocol: Protocol) -> None:
        self.protocol, self.cohort = protocol, protocol.cohort
        self.top = len(protocol.skeleton) - 1

    @abstractmethod
    def decide(self, trials: Trials) -> Decision:
        """For trials that have each treated somebody."""

    @abstractmethod
    def reason(self, trial: Trials, dose: int, stops: bool) -> str:
        """Why it decided so, for one trial."""

    def is_full(self, trials: Trials) -> Flags:
        return np.asarray(trials.treated.sum(1) >= self.protocol.max_patients)

    def outcome(self, truth: Floats, tolerances: Floats) -> Outcome:
        """A patient has a toxicity at any dose whose true rate exceeds their tolerance."""
        count, most = tolerances.shape
        treated, toxic = np.zeros((2, count, len(truth)), np.intp)
        trials = Trials(treated, toxic, np.zeros(count, np.intp), np.zeros(count))
        running = np.arange(count)
        for start in range(0, most, self.cohort):
            doses = trials.current[running]
            harmed = tolerances[running, start : start + self.cohort] < truth[doses, None]
            treated[running, doses] += harmed.shape[1]
            toxic[running, doses] += harmed.sum(1)
            trials.latest_rate[running] = harmed.mean(1)
            trials.current[running], stops = self.decide(trials.take(running))
            if not len(running := running[~stops]):
                break
        selected = np.bincount(trials.current % (len(truth) + 1), minlength=len(truth) + 1)
        return Outcome(selected / count, treated.mean(0), toxic.mean(0), count)
