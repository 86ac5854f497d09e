"""The program and its data, and the draws that prediction needs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from lacewing.analyses.estimates import pooled
from lacewing.analyses.geostat.coordinates import coordinates
from lacewing.analyses.geostat.correlation import PRACTICAL_RANGE, Neighbourhoods
from lacewing.analyses.geostat.covariates import Covariates
from lacewing.analyses.geostat.kriging import Field
from lacewing.analyses.geostat.survey import Survey
from lacewing.analyses.priors import Prior, chosen_priors
from lacewing.analyses.programs import Specification, render
from lacewing.ir.ops import Values
from lacewing.model import Fit


@dataclass(frozen=True, eq=False)
class Draws:
    """Posterior draws, last in every array. `fixed` is (class, 1 + covariates, draw).

    `at_sites` is (class, site, draw): the field and the nugget together.
    """

    fields: list[Field]
    fixed: Values
    tau: Values
    at_sites: Values

    def __len__(self) -> int:
        return int(self.fixed.shape[-1])


@dataclass(frozen=True, eq=False)
class Geostatistics:
    """A model that can be fitted to any of a survey's sites."""

    covariates: Covariates
    smoothness: float
    has_nugget: bool
    priors: dict[str, Prior]

    def specification(self, survey: Survey) -> Specification:
        phi, names = self.priors["phi"], self.covariates.names
        near = Neighbourhoods(survey.points, self.smoothness, (phi.lower, phi.upper))
        x = np.column_stack([np.ones(len(survey.x)), survey.x])
        by_class = [
            coordinates(near, survey.site, x, cases, cases + survey.counts[:, 0], self.has_nugget)
            for cases in survey.counts.T[1:]
        ]
        data = {name: np.array([each[name] for each in by_class]) for name in by_class[0]}
        data |= near.data | {"site": survey.site + 1, "phi_limits": np.array(near.limits)}
        if len(survey.classes) == 1:
            data |= {"examined": survey.counts.sum(axis=1), "infected": survey.counts[:, 1]}
        else:
            data["counts"] = survey.counts
        if names:
            data |= {"x": survey.x, "centre": self.covariates.centre}
            data["spread"] = self.covariates.spread
        sizes = {"R": len(x), "N": len(survey.points), "C": len(survey.classes), "K": len(names)}
        sizes |= {"M": near.members.shape[1], **dict(zip("PJ", data["blends"].shape, strict=True))}
        program = render(
            "geostat/model.stan",
            classes=len(survey.classes),
            has_covariates=bool(names),
            has_nugget=self.has_nugget,
            tau_is_free=self.has_nugget and self.priors["tau"].limits == (0, math.inf),
            smoothness=self.smoothness,
            reach=PRACTICAL_RANGE[self.smoothness],
            priors=self.priors,
        )
        scalars = ["sigma", "phi", "practical_range", *["tau"] * self.has_nugget]
        labels = {name: [survey.classes] for name in ["intercept", *scalars]}
        labels |= {"beta": [survey.classes, names]} if names else {}
        monitor = ["intercept", *["beta"] * bool(names), *scalars]
        return Specification(program, data | sizes, monitor, labels)

    def draws(self, survey: Survey, fit: Fit, most: int) -> Draws:
        """Evenly spaced through the chains."""
        total = len(pooled(fit["sigma"]))
        kept = np.linspace(0, total - 1, min(most, total)).round().astype(int)

        def of(name: str) -> Values:
            return np.asarray(np.moveaxis(pooled(fit[name])[kept], 0, -1))

        fixed, sigma, field = of("level")[:, None], of("sigma"), of("field")
        if self.covariates.names:
            fixed = np.concatenate([fixed, of("slope")], axis=1)
        fields = [
            Field(survey.points, self.smoothness, *each)
            for each in zip(sigma, of("phi"), field, strict=True)
        ]
        if not self.has_nugget:
            return Draws(fields, fixed, np.zeros_like(sigma), field)
        return Draws(fields, fixed, of("tau"), field + of("tau")[:, None] * of("nugget"))


def priors_for(
    survey: Survey, has_covariates: bool, has_nugget: bool, given: Mapping[str, str]
) -> dict[str, Prior]:
    """Phi has 95% between the typical gap between sites and half of their extent."""
    distances = cdist(survey.points, survey.points)
    extent = distances.max()
    gap = np.clip(np.median(np.partition(distances, 1)[:, 1]), extent / 10_000, extent / 10)
    low, high = math.log(gap), math.log(extent / 2)
    numbers = (low + high) / 2, (high - low) / 3.92, gap / 10, 5 * extent
    mean, sd, lower, upper = (float(f"{each:.4g}") for each in numbers)
    defaults = {
        "intercept": Prior("normal", (0, 5)),
        "beta": Prior("normal", (0, 1)),
        "sigma": Prior("exponential", (1,), 0),  # above 3 with probability 0.05
        "phi": Prior("lognormal", (mean, sd), lower, upper),
        "tau": Prior("normal", (0, 1), 0),
    }
    unused = ["beta"] * (not has_covariates) + ["tau"] * (not has_nugget)
    return chosen_priors({k: each for k, each in defaults.items() if k not in unused}, given)


def odds_of(log_odds: Values) -> Values:
    """In place. The product of two stays finite in single precision."""
    return np.asarray(np.exp(np.minimum(log_odds, 40, out=log_odds), out=log_odds))


def chances(odds: Values) -> Values:
    """In place, from each class's odds against being uninfected. Classes are the first axis."""
    whole = odds[0] + 1
    for each in odds[1:]:
        whole += each
    return np.asarray(np.divide(odds, whole, out=odds))
