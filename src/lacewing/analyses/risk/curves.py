"""Dose-response curves at any dose, a row for each draw. Doses are given as their log10."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lacewing.analyses.risk.experiments import Trial
from lacewing.analyses.risk.program import Constants
from lacewing.posterior.draws import Floats

FORMS = ("exponential", "beta-poisson", "exact")
_LN2, _LN10 = math.log(2), math.log(10)
_STEP = 0.025
_TABULATED = np.linspace(-5, 16, round(21 / _STEP) + 1)
_SUMMED_UP_TO = 2  # beyond 100 organisms, three points stand for the Poisson distribution
_FARTHEST = 100.0


@dataclass(frozen=True)
class Curves:
    form: str
    constants: Constants

    @cached_property
    def _n50(self) -> Floats:
        return self.constants["n50"][:, None]

    @cached_property
    def _alpha(self) -> Floats:
        return self.constants["alpha"][:, None]

    @cached_property
    def log_beta(self) -> Floats:
        if self.form == "exact":
            return np.log(self.constants["beta"][:, None])
        power = _LN2 / self._alpha
        return np.asarray(np.log(self._n50) - power - np.log(-np.expm1(-power)))

    def probability(self, log10_dose: ArrayLike) -> Floats:
        x = np.minimum(np.atleast_2d(log10_dose), 200)
        if self.form == "exponential":
            return np.asarray(-np.expm1(-_LN2 / self._n50 * np.exp(_LN10 * x)))
        approximate = self._beta_poisson(x)
        if self.form == "beta-poisson":
            return approximate
        place = np.clip((x - _TABULATED[0]) / _STEP, 0, len(_TABULATED) - 1.001)
        left, rows = place.astype(np.intp), np.arange(len(self._alpha))[:, None]
        low, high = self._exact_log_ratio[rows, left], self._exact_log_ratio[rows, left + 1]
        return np.asarray(np.minimum(approximate * np.exp(low + (high - low) * (place - left)), 1))

    def log10_dose_for(self, probability: ArrayLike) -> Floats:
        return rising_to(self.probability, np.atleast_2d(probability))

    def deviance(self, trial: Trial) -> Floats:
        fitted = self.probability(np.log10(trial.dose))
        cases = special.rel_entr(trial.infected, trial.total * fitted)
        escaping = np.maximum(1 - fitted, 1e-300)
        if self.form == "exponential":  # 1 - fitted has no digits left at a high dose
            log_escaping = -_LN2 / self._n50 * trial.dose
        else:
            log_escaping = np.log(escaping)
        spared = trial.total - trial.infected
        others = special.rel_entr(spared, trial.total) - spared * log_escaping
        return np.asarray(2 * (cases + others).sum(axis=1))

    def _beta_poisson(self, log10_dose: Floats) -> Floats:
        ratio = np.exp(np.minimum(_LN10 * log10_dose - self._bounded_log_beta, 700))
        beyond = self._bounded_log_beta - self.log_beta  # where log1p is log
        return np.asarray(-np.expm1(-self._alpha * (np.log1p(ratio) + beyond)))

    @cached_property
    def _bounded_log_beta(self) -> Floats:
        return np.maximum(self.log_beta, -300)

    @cached_property
    def _exact_log_ratio(self) -> Floats:
        """To the approximation, which is flat at both ends of the table.

        SciPy's hyp1f1 gives NaN, or takes seconds, at doses and shapes that trials really have.
        """
        low, high = (10**x for x in np.split(_TABULATED, [int(np.sum(_TABULATED < _SUMMED_UP_TO))]))
        n = np.arange(200.0)[:, None]
        poisson = np.exp(n * np.log(low) - low - special.gammaln(n + 1))
        half = np.sqrt(3 * high + 0.25)
        under, over = high / (2 * half * (half - 0.5)), high / (2 * half * (half + 0.5))
        points = (under, high + 0.5 - half), (1 - under - over, high), (over, high + 0.5 + half)
        far = sum(weight * self._infection_by(organisms) for weight, organisms in points)
        exact = np.c_[self._infection_by(n.T) @ poisson, far]
        return np.asarray(np.log(exact / self._beta_poisson(_TABULATED)))

    def _infection_by(self, organisms: Floats) -> Floats:
        """1 - B(alpha, beta + n) / B(alpha, beta), arranged as in the program."""
        alpha, beta = self._alpha, np.exp(self._bounded_log_beta)

        def remainder(x: Floats) -> Floats:
            y, c = np.minimum(x, 1e4), (4 * alpha - 1) / 6
            near = special.gammaln(y + alpha) - special.gammaln(y) - alpha * np.log(y + alpha)
            return np.asarray(near * (1e4 + c) / (np.maximum(x, 1e4) + c))

        leading = alpha * np.log1p(organisms / (beta + alpha))
        return np.asarray(-np.expm1(remainder(beta) - remainder(beta + organisms) - leading))


def poisson_limit(log10_dose: ArrayLike) -> Floats:
    """The chance of swallowing any organism, which no chance of infection can exceed."""
    return np.asarray(-np.expm1(-(10.0 ** np.minimum(log10_dose, 10))))


def rising_to(function: Callable[[Floats], Floats], wanted: Floats) -> Floats:
    """The log10 at which each element of a rising function reaches `wanted`, by bisection."""
    x, step = np.zeros_like(wanted, float), _FARTHEST / 2
    while step > 2e-5:
        x, step = x + np.where(function(x) < wanted, step, -step), step / 2
    return x
