"""Stage two: the course of each contrast over the days."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import pooled
from lacewing.analyses.layers.contrasts import Contrast, bands
from lacewing.analyses.layers.curves import Curve
from lacewing.analyses.layers.dependence import persistence
from lacewing.analyses.layers.design import rounded
from lacewing.analyses.layers.estimates import DayFit
from lacewing.analyses.layers.readings import Trial, read_times, time_label
from lacewing.analyses.priors import Prior, chosen_priors
from lacewing.analyses.programs import Specification, render
from lacewing.data import Table
from lacewing.data.cells import Numbers
from lacewing.errors import ModelError
from lacewing.model import Fit

KINDS = ("walk", "ar1", "spline")
FEWEST_DAYS = 3


def recent_rain(
    trial: Trial, weather: Table, date: str, order: str | None, rain: str, window: int
) -> Numbers:
    """For each day, the total over the `window` days that end with it."""
    times, has_dates = read_times(weather, date, order)
    if has_dates != trial.has_dates:
        raise ModelError(weather.origin, f"{date} holds dates in one table, numbers in the other.")
    amounts: dict[float, float] = {}
    for row, (time, amount) in enumerate(zip(times, weather.numbers(rain, True, 0), strict=True)):
        if time in amounts:
            raise weather.error(row, date, "An earlier row has the same day.")
        amounts[time] = amount
    totals = np.zeros(len(trial.days))
    for k, day in enumerate(trial.days):
        for time in day.time - np.arange(window):
            if np.isnan(amount := amounts.get(time, np.nan)):
                problem = f"{rain} is not known for {time_label(time, has_dates)}."
                advice = "Add that day, shorten --rain-days, or choose other --days."
                raise ModelError(weather.origin, problem, advice)
            totals[k] += amount
    if not np.ptp(totals):
        raise ModelError("--rain", "the recent rain is the same on every day.")
    return totals


def lasting_errors(fits: Sequence[DayFit], over: Numbers) -> Numbers:
    """The `persistence` at each depth, and last of their mean with the weights `over`."""
    by_depth, times = np.array([each.residuals for each in fits]).T, [f.day.time for f in fits]
    series = [*by_depth, np.tensordot(over, by_depth, 1)]
    return np.array([persistence(each, np.array(times)) for each in series])


@dataclass(frozen=True)
class StageTwo:
    trial: Trial
    kind: str
    season: bool
    rain: Numbers | None
    scale: float
    given: Mapping[str, str]

    @cached_property
    def times(self) -> Numbers:
        return np.array([day.time for day in self.trial.days])

    @cached_property
    def defaults(self) -> dict[str, Prior]:
        priors = {
            "effect": Prior("normal", (0, rounded(5 * self.scale))),
            "change": Prior("normal", (0, rounded(2 * self.scale)), lower=0),
        }
        if self.kind == "ar1":
            priors["memory"] = Prior("lognormal", (-2, 1), lower=0)
        return priors

    @cached_property
    def priors(self) -> dict[str, Prior]:
        own = {name: text for name, text in self.given.items() if name in self.defaults}
        return chosen_priors(self.defaults, own)

    @cached_property
    def _spline(self) -> Curve:
        return Curve("cubic-spline", self.times, knot_count=min(len(self.times) - 2, 25))

    @cached_property
    def _terms(self) -> dict[str, Numbers]:
        terms = {"level": np.ones(len(self.times))}
        if self.kind == "spline":
            terms["trend"] = self._spline.basis[:, 1]
        if self.season:
            angle = 2 * np.pi * self.times / 365.2425
            terms |= {"season cosine": np.cos(angle), "season sine": np.sin(angle)}
        if self.rain is not None:
            terms["rain"] = (self.rain - self.rain.mean()) / self.rain.std()
        return terms

    @property
    def term_names(self) -> list[str]:
        return list(self._terms)

    def specification(self, estimates: Numbers, sds: Numbers, lasting: Numbers) -> Specification:
        """From stage one's means and sds, by day and series, which are NaN where not known."""
        is_seen, (shares, rates) = ~np.isnan(estimates), lasting.T
        sds = np.where(is_seen, sds, np.nanmedian(sds, axis=0))
        data: dict[str, Any] = {
            "D": len(self.times),
            "S": len(shares),
            "estimate": np.nan_to_num(estimates),
            "own_sd": sds * np.sqrt(1 - shares),
            "lasting_sd": sds * np.sqrt(shares),
            "carry": np.exp(-np.outer(np.diff(self.times), rates)),
            "is_seen": is_seen * 1.0,
            "P": len(self._terms),
            "x": np.column_stack([*self._terms.values()]),
        }
        if self.kind == "spline":
            bends = self._spline.bend_sds
            data |= {"B": len(bends), "bend_basis": self._spline.basis[:, 2:], "bend_sd": bends}
        else:
            data["gap"] = np.diff(self.times, prepend=self.times[0]) / np.ptp(self.times)
        return Specification(render("layers/days.stan", stage=self), data, [*self.priors])

    def tables(self, contrast: Contrast, series: list[str], fit: Fit) -> dict[str, pd.DataFrame]:
        course, labels = pooled(fit["course"]), [day.label for day in self.trial.days]
        effects = pooled(fit["effect"]).reshape(len(course), -1, len(series))
        by_term = dict(zip(self._terms, effects.transpose(1, 2, 0), strict=True))
        shown = {}
        if self.season:
            shown = {name: by_term[name] for name in self._terms if name.startswith("season")}
        if self.rain is not None:
            shown["rain"] = by_term["rain"] / self.rain.std()
        courses, terms = [], []
        for k, depth in enumerate(series):
            keys = {"contrast": contrast.name, "depth": depth}
            courses.append(pd.DataFrame(keys | {"day": labels} | bands(course[:, k])))
            if shown:
                draws = np.column_stack([each[k] for each in shown.values()])
                terms.append(pd.DataFrame(keys | {"term": [*shown]} | bands(draws)))
        tables = {"over_days": pd.concat(courses)}
        if terms:
            tables["day_effects"] = pd.concat(terms).drop(columns=["band_low", "band_high"])
        return tables
