"""From counts and a choice of model to a program and its data."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lacewing.analyses.areas import AreaEffect, SpatialTerms, area_priors
from lacewing.analyses.areas.effects import COEFFICIENT, NAMES, SD
from lacewing.analyses.areas.periods import InTime
from lacewing.analyses.mapping.counts import Counts
from lacewing.analyses.priors import Prior
from lacewing.analyses.programs import Specification, render
from lacewing.errors import ModelError, listed
from lacewing.ir.ops import Values

_MOST_MONITORED = 4_000  # cells of area and period; each area's own risk always is
_LOG_WEIGHT_SD = 0.412  # puts delta^2 between 1/5 and 5 with probability 0.95


@dataclass(frozen=True)
class _Reworded(Prior):
    """A prior whose statement or declaration refers to other variables of the program."""

    statement: str = ""
    declaration: str = ""

    @classmethod
    def of(cls, prior: Prior, statement: str, declaration: str = "") -> _Reworded:
        return cls(**vars(prior), statement=statement, declaration=prior.stan_bounds or declaration)

    @property
    def stan(self) -> str:
        return self.statement

    @property
    def stan_bounds(self) -> str:
        return self.declaration


@dataclass(frozen=True)
class Design(InTime):
    """`interaction` is None without periods. `shared_only` has no field of its own."""

    counts: Counts
    model: str
    interaction: str | None
    walk: int
    period_noise: bool
    shared_only: str | None
    prior_set: str
    given: Mapping[str, str]
    remark: str = ""

    def __post_init__(self) -> None:
        outcomes = self.counts.outcomes
        if self.shared_only is not None and not (self.is_shared and self.shared_only in outcomes):
            advice = f"The outcomes are {listed(outcomes)}." if self.is_shared else ""
            raise ModelError("--shared-only", "this must be one of several outcomes.", advice)
        if self.interaction == "linear" and self.is_shared:
            raise ModelError("--interaction", "linear trends are for one outcome at a time.")
        if len(self.counts.graph) < 2:
            raise ModelError("--areas", "a map needs at least two areas.")

    def varied(self, **changes: Any) -> Design:
        """Another model for the same counts, which keeps the given priors that apply to it."""
        other = dataclasses.replace(self, **changes)
        has = {*other._defaults, *(name.replace("sigma", "tau", 1) for name in other._defaults)}
        return dataclasses.replace(other, given={k: v for k, v in self.given.items() if k in has})

    @property
    def is_shared(self) -> bool:
        return len(self.counts.outcomes) > 1

    @property
    def is_pair(self) -> bool:
        """Whether two outcomes have three fields of one structure. Leroux's differ, by rho."""
        return len(self.effects) == 3 and len(self.counts.outcomes) == 2 and self.model != "leroux"

    @property
    def has_cell_effects(self) -> bool:
        """Whether each count has an independent effect to itself."""
        return self.interaction == "I" and not self.is_shared

    @property
    def name(self) -> str:
        words = NAMES[self.model] + " shared component" * self.is_shared
        if self.shared_only:
            words += f", with no field of {self.shared_only}'s own"
        if self.interaction == "linear":
            words += ", with linear trends"
        elif self.interaction:
            kind = f"a type {self.interaction}" if self.has_interaction else "no"
            words += f", with {kind} interaction"
        return words + self.remark

    @cached_property
    def _typical(self) -> Values:
        """The cases in a typical area, by outcome and period."""
        counts = self.counts
        medians = np.median(counts.expected, axis=2) * counts.overall_ratios[:, None]
        return np.asarray(medians + 0.5 / counts.shape[1])

    @property
    def interaction_field(self) -> AreaEffect:
        return AreaEffect("d", "icar", self._typical.sum(axis=0).mean())

    @cached_property
    def effects(self) -> dict[str, AreaEffect]:
        by_outcome, periods = self._typical.sum(axis=1), self.counts.periods
        if self.is_shared:
            found = [AreaEffect("f", self.model, by_outcome.sum(), "_shared")] + [
                AreaEffect(f"b{k}", self.model, by_outcome[k - 1], f"_{k}")
                for k, outcome in enumerate(self.counts.outcomes, 1)
                if outcome != self.shared_only
            ]
        else:
            found = [AreaEffect("b", self.model, by_outcome[0], rough_sd=self.counts.rough_sd)]
        if periods and self.interaction == "linear":
            found.append(
                AreaEffect("c", self.model, self._typical[0] @ periods.centred**2, "_slope")
            )
        return {effect.name: effect for effect in found}

    @property
    def slopes(self) -> list[str]:
        """The vectors of covariates' coefficients."""
        if not self.counts.covariates:
            return []
        numbers = range(1, len(self.counts.outcomes) + 1)
        return [f"beta_{k}" for k in numbers] if self.is_shared else ["beta"]

    @cached_property
    def _defaults(self) -> dict[str, Prior]:
        size = len(self.counts.outcomes)
        priors = dict.fromkeys(["intercept", *self.slopes], COEFFICIENT)
        if self.interaction == "linear" or (self.has_walk and self.walk == 2):
            priors["slope"] = COEFFICIENT
        if self.is_shared:
            # More than two weights are divided by their geometric mean, which narrows them.
            sd = _LOG_WEIGHT_SD * (1 if size == 2 else math.sqrt(size / (size - 1)))
            names = ["delta", "delta_time"][: 1 + self.has_walk]
            priors |= dict.fromkeys(names, Prior("lognormal", (0, round(sd, 3)), lower=0))
        for effect in self.effects.values():
            priors |= effect.priors
        sds = ["sigma_time"] * self.has_walk
        sds += [f"sigma_time_{k + 1}" for k in range(size) if self.has_walk and self.is_shared]
        sds += ["sigma_period"] * (self.has_walk and self.period_noise)
        return priors | dict.fromkeys(sds + ["sigma_interaction"] * self.has_interaction, SD)

    @cached_property
    def priors(self) -> dict[str, Prior]:
        return area_priors(self._defaults, self.given, self.prior_set)

    def described_priors(self) -> dict[str, str]:
        per_sd = [name for name in self.slopes if name not in self.given]
        return {
            name: str(prior) + ", for one sd of each covariate" * (name in per_sd)
            for name, prior in self.priors.items()
        }

    @cached_property
    def terms(self) -> SpatialTerms:
        priors, shapes = dict(self.priors), dict.fromkeys(self.slopes, "P")
        for name in self.slopes:
            default = f"normal(0, {priors[name].arguments[-1]:g} ./ x_sd)"
            statement = priors[name].stan if name in self.given else default
            priors[name] = _Reworded.of(priors[name], statement, "<multiplier=1 ./ x_sd>")
        if self.is_shared:
            weights = ["delta", "delta_time"] if len(self.counts.outcomes) > 2 else []
            shapes |= dict.fromkeys(["intercept", "slope", *weights], "K")
        elif self.model == "leroux" and (level := priors["intercept"]).family == "normal":
            # The intercept stands for itself plus the mean of the effects, which sum to zero.
            mean, sd = level.arguments
            statement = f"normal({mean:.12g}, sqrt({sd**2:.12g} + square(sigma) / (N * (1 - rho))))"
            priors["intercept"] = _Reworded.of(level, statement)
        has_intrinsic = self.interaction in ("III", "IV")
        return SpatialTerms(
            self.counts.graph, [*self.effects.values()], priors, shapes, has_intrinsic
        )

    @property
    def risks(self) -> str:
        """The variable that holds the relative risk of every cell."""
        return "RR_period" if self.interaction else "RR"

    @property
    def overall_quantities(self) -> list[str]:
        derived = ["delta_squared"] * (len(self.counts.outcomes) == 2) + ["shared_fraction"]
        return self.terms.monitored + derived * self.is_shared

    def specification(self, is_main: bool = True) -> Specification:
        """A model that is fitted only for comparison need not converge in every area."""
        counts, monitor = self.counts, self.overall_quantities
        areas, outcomes = list(counts.graph.ids), [counts.outcomes] * self.is_shared
        labels: dict[str, list[Any]] = {"RR": [areas, *outcomes]}
        if counts.periods:
            labels["RR_period"] = [areas, counts.periods.labels, *outcomes]
        if self.is_shared:
            by_outcome = [name for name, size in self.terms.shapes.items() if size == "K"]
            labels |= {
                name: outcomes for name in [*by_outcome, "shared_fraction"] if name in monitor
            }
        if counts.covariates:
            labels |= {name: [counts.covariates.names] for name in self.slopes}
        if is_main:
            monitor.append("RR")
            if self.interaction and counts.observed.size <= _MOST_MONITORED:
                monitor.append("RR_period")
        template = "mapping/shared.stan" if self.is_shared else "mapping/risk.stan"
        program = render(template, design=self, terms=self.terms, counts=counts)
        return Specification(program, self.terms.data | self._data(), monitor, labels)

    def _data(self) -> dict[str, Any]:
        counts, seen, small = self.counts, self.counts.is_seen, self.counts.is_censored
        data: dict[str, Any] = {"K": counts.shape[0]} if self.is_shared else {}
        if counts.trials is not None:
            data |= {"trials": counts.trials.ravel(), "usual": counts.usual_chance.ravel()}
        else:
            data["expected"] = counts.expected.ravel()
        data["observed"] = counts.observed[seen]
        if not seen.all():
            data |= {"S": seen.sum(), "seen": np.flatnonzero(seen) + 1}
        if small.any():
            data |= {"H": small.sum(), "hidden": np.flatnonzero(small) + 1}
            data["min_count"] = counts.min_count
        if counts.covariates:
            matrix = counts.covariates.matrix
            data |= {"P": matrix.shape[1], "x": matrix, "x_sd": matrix.std(axis=0)}
        if periods := counts.periods:
            data |= {"T": len(periods.labels), "share": counts.period_weights.ravel()}
            if "slope" in self.priors:
                data["time"] = periods.centred
            if self.has_walk:
                modes, sds = periods.walk_modes(self.walk)
                data |= {"W": len(sds), "walk_mode": modes, "walk_sd": sds}
        return data
