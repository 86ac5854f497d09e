"""The program for a set of experiments, and its maximum-likelihood constants."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from lacewing.analyses.maximum_likelihood import highest_point
from lacewing.analyses.priors import Prior, chosen_priors, parse_prior
from lacewing.analyses.programs import Specification, render
from lacewing.analyses.risk.experiments import Counts, DieOff, Readings, Trial
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

Constants = Mapping[str, Floats]  # by name, a value for each draw

_POSITIVE_PRIORS = {
    "alpha": "lognormal(-1, 1.5)",
    "n50": "lognormal(5, 5)",
    "beta": "lognormal(3, 5)",
    "mean_concentration": "lognormal(0, 10)",
    "concentration_shape": "lognormal(0, 1.5)",
    "median_concentration": "lognormal(0, 10)",
    "concentration_sd": "lognormal(-0.5, 0.75)",
    "die_off_sd": "lognormal(-1, 1)",
}
# How far the logarithm may move from its start. At the end of a shape's range, the beta-Poisson is
# exponential and the negative binomial is Poisson.
_REACH = {"alpha": 6, "concentration_shape": 10, "concentration_sd": 8, "die_off_sd": 8}
_BY_CHANCE = 0.002


@dataclass(frozen=True)
class Experiments:
    trial: Trial | None = None
    form: str = ""
    dose_error: float = 0
    source: Counts | Readings | None = None
    die_off: DieOff | None = None

    @property
    def scale(self) -> str:
        """The constant that places the curve. The exact form has no formula for its N50."""
        return "beta" if self.form == "exact" else "n50"

    def starts(self) -> dict[str, float]:
        """Each constant that has a prior, with a rough value."""
        found: dict[str, Any] = {}
        if trial := self.trial:
            found |= {} if self.form == "exponential" else {"alpha": 0.5}
            share = (trial.infected + 0.5) / (trial.total + 1)
            nearness = trial.total * (share * (1 - share)) ** 2
            found[self.scale] = math.exp(np.average(np.log(trial.dose), weights=nearness))
        if isinstance(source := self.source, Counts):
            found["mean_concentration"] = (source.count.sum() + 0.5) / source.volume.sum()
            found["concentration_shape"] = 1
        elif source:
            found |= {"median_concentration": 10 ** source.log10.mean(), "concentration_sd": 1}
        if self.die_off:
            time, log10 = self.die_off.centred_time, self.die_off.readings.log10
            found |= {"die_off_rate": -(time @ log10) / (time @ time), "die_off_sd": 0.5}
        return found

    def default_priors(self) -> dict[str, Prior]:
        def default(name: str) -> Prior:
            if name == "die_off_rate" and self.die_off:
                return parse_prior(f"normal(0, {20 / np.ptp(self.die_off.centred_time):.2g})")
            return parse_prior(_POSITIVE_PRIORS[name], lower=0)

        return {name: default(name) for name in self.starts()}

    def specification(self, stated: Mapping[str, str], flat: bool = False) -> Specification:
        priors = chosen_priors(self.default_priors(), stated)
        data: dict[str, Any] = {}
        monitor, labels = list(priors), {}
        if trial := self.trial:
            data |= {"G": len(trial.dose), "dose": trial.dose, "total": trial.total}
            data |= {"infected": trial.infected}
            monitor += ["k"] * (self.form == "exponential")
        if self.dose_error:
            data["dose_error"] = self.dose_error
        if isinstance(source := self.source, Counts):
            data |= {"S": len(source.count), "count": source.count, "volume": source.volume}
        elif source:
            data |= {"S": len(source.side), "log10_concentration": source.log10}
            data |= {"sample_side": source.side}
        if die_off := self.die_off:
            data |= {"T": len(die_off.time), "E": len(die_off.names), "time": die_off.centred_time}
            data |= {"experiment": die_off.experiment + 1, "log10_count": die_off.readings.log10}
            data |= {"reading_side": die_off.readings.side}
            labels["log10_midway"] = [die_off.names]
        program = render(
            "risk/model.stan",
            form=self.form,
            has_errors=bool(self.dose_error),
            source=source and ("counts" if isinstance(source, Counts) else "concentrations"),
            has_die_off=bool(die_off),
            priors=priors,
            flat=flat,
        )
        return Specification(program, data, monitor, labels)

    def verify_informative(self, stated: Mapping[str, str]) -> None:
        """Refuses a constant whose size only the default prior would decide."""

        def refuse(origin: str, problem: str, name: str) -> None:
            if name not in stated:
                advice = f"Add data, or say what is known: --prior '{name}=lognormal(MEAN,SD)'."
                raise ModelError(origin, f"{problem}, so the data cannot give {name}.", advice)

        if trial := self.trial:
            if not trial.infected.any():
                refuse(trial.origin, "Nobody was infected", self.scale)
            if (trial.infected == trial.total).all():
                refuse(trial.origin, "Everybody was infected", self.scale)
            if self.form != "exponential" and not np.ptp(trial.dose):
                refuse(trial.origin, "Only one dose was tried", "alpha")
        if isinstance(source := self.source, Counts):
            if not source.count.any():
                refuse(source.origin, "Every count is 0", "mean_concentration")
        elif source and source.side.all():
            refuse(source.origin, "Every sample is beyond a limit", "median_concentration")

    def verify_doses_are_organisms(self) -> None:
        """The exact form would give far too low a risk for doses in some larger unit."""
        if self.form != "exact" or not (trial := self.trial):
            return
        most = -np.expm1(-trial.dose * 10**self.dose_error)
        chances = special.bdtrc(trial.infected - 1, trial.total.astype(int), most)
        if chances[k := chances.argmin()] < _BY_CHANCE / len(chances):
            raise ModelError(
                trial.origin,
                f"At a dose of {trial.dose[k]:g}, {trial.infected[k]:.0f} of {trial.total[k]:.0f} "
                "were infected, which is more than could have swallowed an organism.",
                "If the doses are not counts of organisms, give --form beta-poisson.",
            )

    def most_likely(self) -> dict[str, Floats]:
        """As one draw. Doses are taken as stated, as a plug-in analysis takes them."""
        model = replace(self, dose_error=0).specification({}, flat=True).model()
        starts: dict[str, Any] = self.starts()
        reach = [_REACH.get(name, np.inf if name == "die_off_rate" else 40) for name in starts]
        if die_off := self.die_off:
            sums = np.bincount(die_off.experiment, die_off.readings.log10)
            starts["log10_midway"] = sums / np.bincount(die_off.experiment)
            reach += [40] * len(sums)
        found = model.constrain(highest_point(model, model.unconstrain(starts), reach))
        return {name: np.asarray(value)[None] for name, value in found.items()}
