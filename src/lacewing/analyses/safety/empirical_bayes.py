"""Hauer's empirical Bayes estimate, on a negative binomial fitted by maximum likelihood."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from lacewing.analyses.safety.sites import Period, Sites
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

LARGEST_PHI = 1e6  # a Poisson, in effect
_SMALLEST_PHI, _MOST_ROUNDS = 1e-6, 200


@dataclass(frozen=True)
class Curve:
    """A safety performance function. Counts have the variance μ + μ²/φ."""

    intercept: float
    slopes: Floats
    phi: float

    def predict(self, period: Period) -> Floats:
        return np.asarray(period.years * np.exp(self.intercept + period.predictors @ self.slopes))


class Estimate(NamedTuple):
    """From the crashes seen after, and those expected without the measure with their variance."""

    seen: float
    expected: float
    variance: float

    @property
    def amf(self) -> float:
        return self.seen / self.expected / self._correction

    @property
    def sd(self) -> float:
        """θ √(1/L + V/π²) / (1 + V/π²), written so that L may be 0."""
        spread = math.sqrt(self.seen + self.seen**2 * (self._correction - 1))
        return spread / self.expected / self._correction**2

    @property
    def _correction(self) -> float:
        return 1 + self.variance / self.expected**2


def fit_curve(sites: Sites) -> Curve:
    """Newton steps for the coefficients, in turn with the best φ for them."""
    counts, offset = sites.reference.crashes, np.log(sites.reference.years)
    centres, scales = sites.reference.predictors.mean(0), sites.reference.predictors.std(0)
    design = np.insert((sites.reference.predictors - centres) / scales, 0, 1, axis=1)
    weights, phi = np.zeros(design.shape[1]), 1.0
    weights[0] = math.log(counts.sum() / sites.reference.years.sum())
    for _ in range(_MOST_ROUNDS):
        mean = np.exp(offset + design @ weights)
        score = (counts - mean) * phi / (phi + mean)
        curvature = (counts + phi) * phi * mean / (phi + mean) ** 2
        step = np.linalg.lstsq((design.T * curvature) @ design, design.T @ score)[0]
        largest = abs(design @ step).max()
        weights += step / max(largest, 1)
        if largest < 0.1:
            earlier, phi = phi, _best_phi(counts, np.exp(offset + design @ weights))
            if largest < 1e-8 and abs(1 / phi - 1 / earlier) < 1e-6:
                slopes = weights[1:] / scales
                return Curve(float(weights[0] - centres @ slopes), slopes, phi)
    problem = "No curve of crashes against traffic fits these sites."
    raise ModelError(sites.origin, problem, "Add reference sites, or use fewer columns.")


def _best_phi(counts: Floats, mean: Floats) -> float:
    values, frequencies = np.unique(counts, return_counts=True)

    def slope(log_phi: float) -> float:
        phi = math.exp(log_phi)
        gammas = frequencies @ (special.digamma(values + phi) - special.digamma(phi))
        return float(gammas + ((mean - counts) / (phi + mean) - np.log1p(mean / phi)).sum())

    if ((counts - mean) ** 2 - counts).sum() <= 0 or slope(math.log(LARGEST_PHI)) >= 0:
        return LARGEST_PHI
    return math.exp(optimize.brentq(slope, math.log(_SMALLEST_PHI), math.log(LARGEST_PHI)))


def by_site(sites: Sites, curve: Curve) -> dict[str, Floats]:
    """Each site's own count, drawn towards similar sites', and carried to the after period."""
    predicted = curve.predict(sites.before)
    weight = 1 / (1 + predicted / curve.phi)
    expected = weight * predicted + (1 - weight) * sites.before.crashes
    growth = curve.predict(sites.after) / predicted
    return {
        "crashes_before": sites.before.crashes,
        "predicted_before": predicted,
        "weight": weight,
        "expected_before": expected,
        "expected_after": growth * expected,
        "variance": growth**2 * (1 - weight) * expected,
        "crashes_after": sites.after.crashes,
    }


def naive(sites: Sites) -> Estimate | None:
    """Allows for the lengths of the periods, but not for traffic or regression to the mean."""
    growth, counts = sites.after.years / sites.before.years, sites.before.crashes
    if not counts.any():
        return None
    return Estimate(sites.after.crashes.sum(), float(growth @ counts), float(growth**2 @ counts))
