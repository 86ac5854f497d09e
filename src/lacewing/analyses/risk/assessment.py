"""The tables and findings of a risk assessment."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from lacewing.analyses.estimates import in_words, interval, interval_columns
from lacewing.analyses.risk.curves import Curves, poisson_limit
from lacewing.analyses.risk.experiments import Trial
from lacewing.analyses.risk.exposure import PERCENTILES, Exposure
from lacewing.analyses.risk.program import Experiments
from lacewing.posterior.draws import Floats
from lacewing.report.cells import number

NAMES = {
    "exponential": "exponential",
    "beta-poisson": "beta-Poisson",
    "exact": "exact beta-Poisson",
}
_SHARES_INFECTED = (1e-4, 0.01, 0.1, 0.5)
_POOR_FIT = 0.01
_NOTICEABLE = 1.05


@dataclass(frozen=True)
class Assessment:
    """`plug_in` and `plug_in_exposures` have one draw: the maximum-likelihood constants."""

    trial: Trial
    experiments: Experiments
    curves: Curves
    plug_in: Curves
    forms: list[Curves]
    exposures: list[Exposure]
    plug_in_exposures: list[Exposure]
    asked_doses: tuple[float, ...]
    seed: int

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        found = (
            {"risk": self._risks(), "variability": self._variability()} if self.exposures else {}
        )
        found |= {"constants": self._constants(), "infectious_doses": self._infectious_doses()}
        if self.asked_doses:
            found["doses"] = self._curve(np.array(self.asked_doses))
        low = min(-3, np.floor(np.log10(self.trial.dose.min())) - 1)
        high = max(1, np.ceil(np.log10(self.trial.dose.max())) + 1)
        doses = 10 ** (np.arange(10 * low, 10 * high + 1) / 10)
        return found | {"curve": self._curve(doses), "forms": self._forms()}

    def _risks(self) -> pd.DataFrame:
        rows = []
        for each, plain in zip(self.exposures, self.plug_in_exposures, strict=True):
            row = {"scenario": [each.scenario.name]}
            parts: list[dict[str, Any]] = [
                _beside(each.yearly_risk, plain.yearly_risk, "yearly_risk"),
                {"target": each.scenario.target, "chance_of_missing": _chance_of_missing(each)},
                _beside(each.event_risk, plain.event_risk, "event_risk"),
                _beside(each.further_removal, plain.further_removal, "further_removal"),
                {"further_removal_95_sure": np.quantile(each.further_removal, 0.95)},
            ]
            rows.append(pd.DataFrame(row | {k: v for part in parts for k, v in part.items()}))
        return pd.concat(rows, ignore_index=True)

    def _variability(self) -> pd.DataFrame:
        rows = []
        for each in self.exposures:
            yearly = each.yearly_percentiles(np.random.default_rng(self.seed))
            columns = interval_columns(each.event_percentiles(), "event_risk")
            columns |= interval_columns(yearly, "yearly_risk")
            labels = {"scenario": each.scenario.name, "percentile": PERCENTILES}
            rows.append(pd.DataFrame(labels | columns))
        return pd.concat(rows, ignore_index=True)

    def _constants(self) -> pd.DataFrame:
        def values(curves: Curves) -> dict[str, Floats]:
            found = {name: curves.constants[name] for name in self.experiments.starts()}
            if curves.form == "exponential":
                return {"k": np.log(2) / found["n50"]} | found
            return {"alpha": found["alpha"], "beta": np.exp(curves.log_beta[:, 0])} | found

        drawn, plain = values(self.curves), values(self.plug_in)
        columns = _beside(np.column_stack([*drawn.values()]), np.r_[*plain.values()], "estimate")
        return pd.DataFrame({"constant": list(drawn)} | columns)

    def _infectious_doses(self) -> pd.DataFrame:
        drawn, plain = (
            10 ** x.log10_dose_for(_SHARES_INFECTED) for x in (self.curves, self.plug_in)
        )
        return pd.DataFrame({"share_infected": _SHARES_INFECTED} | _beside(drawn, plain, "dose"))

    def _curve(self, doses: Floats) -> pd.DataFrame:
        drawn, plain = (each.probability(np.log10(doses)) for each in (self.curves, self.plug_in))
        return pd.DataFrame({"dose": doses} | _beside(drawn, plain, "risk"))

    def _forms(self) -> pd.DataFrame:
        rows = []
        for each in self.forms:
            size, deviance = 1 + (each.form != "exponential"), each.deviance(self.trial)[0]
            spare = len(self.trial.dose) - size
            row = {"form": each.form, "n50": 10 ** each.log10_dose_for(0.5).item()}
            if size == 1:
                row["k"] = np.log(2) / each.constants["n50"][0]
            else:
                row |= {"alpha": each.constants["alpha"][0], "beta": np.exp(each.log_beta).item()}
            fit = special.chdtrc(spare, max(deviance, 0)) if spare > 0 else np.nan
            rows.append(row | {"deviance": deviance, "fit_p": fit, "aic": deviance + 2 * size})
        table = pd.DataFrame(rows)
        table["aic_above_best"] = table["aic"] - table["aic"].min()
        order = ["form", "k", "alpha", "beta", "n50", "deviance", "fit_p", "aic_above_best"]
        return table[order]

    def findings(self) -> list[str]:
        half = self.tables["infectious_doses"].iloc[-1]
        found = list(map(_scenario_finding, self.exposures, self.plug_in_exposures))
        found.append(
            f"Under the {NAMES[self.curves.form]} form, the dose that infects half is "
            f"{number(half['dose'])} (95% interval {number(half['dose_q2.5'])} to "
            f"{number(half['dose_q97.5'])})."
        )
        for dose in self.asked_doses or ([] if self.exposures else [1.0]):
            risks, plain = (x.probability(np.log10(dose)) for x in (self.curves, self.plug_in))
            found.append(
                f"A mean dose of {dose:g} infects with probability {in_words(risks)}; the plug-in "
                f"answer is {number(plain.item())}."
            )
        return found

    def cautions(self) -> list[str]:
        return [*self._poor_fit(), *self._impossible_risks()]

    def _poor_fit(self) -> list[str]:
        forms = self.tables["forms"].set_index("form")
        chosen, best = forms.loc[self.curves.form], forms["aic_above_best"].idxmin()
        if self.experiments.dose_error or not chosen["fit_p"] < _POOR_FIT:
            return []
        advice = f"--form {best} fits better" if chosen["aic_above_best"] > 4 else "No form does"
        return [
            f"This form does not fit the trial (deviance {chosen['deviance']:.1f}, p = "
            f"{chosen['fit_p']:.2g}), so the intervals are too narrow. {advice}. If the doses "
            "given may have differed from those stated, set --dose-error."
        ]

    def _impossible_risks(self) -> list[str]:
        if self.curves.form == "exact":
            return []
        doses = self.tables["curve"]["dose"].to_numpy()
        excess = self.tables["curve"]["risk_q97.5"] / poisson_limit(np.log10(doses))
        if excess.max() < _NOTICEABLE:
            return []
        text = (
            f"At doses up to {number(doses[excess > 1].max(), 2)}, the top of the "
            "interval exceeds the chance of swallowing any organism, 1 - exp(-dose). That is "
            "impossible if the dose counts organisms; --form exact keeps within it."
        )
        if self.exposures:
            ratios = [
                interval(x.yearly_risk)[2] / max(interval(x.possible_yearly_risk)[2], 1e-300)
                for x in self.exposures
            ]
            text += f" It multiplies the upper limit of a yearly risk by up to {max(ratios):.1f}."
        return [text]


def _beside(draws: Floats, plug_in: Floats, name: str) -> dict[str, Floats]:
    return interval_columns(draws, name) | {f"{name}_plug_in": plug_in.ravel()}


def _chance_of_missing(exposure: Exposure) -> float:
    return float(np.mean(exposure.yearly_risk > exposure.scenario.target))


def _scenario_finding(exposure: Exposure, plug_in: Exposure) -> str:
    chance, sure = _chance_of_missing(exposure), np.quantile(exposure.further_removal, 0.95)
    percent = "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"
    action = f"To be 95% sure of meeting it takes a further log removal of {sure:.2f}."
    if sure <= 0:
        action = f"It is met with 95% certainty, with a log removal of {-sure:.2f} to spare."
    return (
        f"Scenario {exposure.scenario.name}: the yearly risk of infection is "
        f"{in_words(exposure.yearly_risk)}; the plug-in answer is "
        f"{number(plug_in.yearly_risk[0])}. "
        f"The chance of missing the target of {exposure.scenario.target:g} is {percent}. {action}"
    )
