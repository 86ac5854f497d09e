"""Outcomes simulated from the fit, beside those that were seen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lacewing.analyses.regress.prediction import Cases, Predictor
from lacewing.analyses.regress.regression import Regression
from lacewing.data.cells import Numbers
from lacewing.model import Fit

MOST_ROWS = 2_000
_DRAWS = 400
_SURPRISING = 0.004  # one simulation in 400, or none


@dataclass(frozen=True)
class Replicates:
    """For a sample of the rows. Successes are shares of their trials, and levels are numbers."""

    regression: Regression
    observed: Numbers
    expected: Numbers
    simulated: Numbers
    trials: Numbers

    @classmethod
    def of(cls, regression: Regression, fit: Fit) -> "Replicates":
        outcome = regression.outcome
        trials = np.ones(len(outcome.values)) if outcome.trials is None else outcome.trials
        rows = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(trials))[:MOST_ROWS])
        cases = Cases(regression.rows.take(rows), trials[rows], np.arange(len(rows)), len(rows))
        chunks = list(Predictor(regression, fit, fit.seed, _DRAWS).simulations(cases))
        expected = np.concatenate([mean for _, mean, _ in chunks], axis=1)
        if regression.is_ordinal:
            expected = expected @ np.arange(1.0, len(outcome.levels) + 1)
        simulated = np.hstack([made for _, _, made in chunks]) / trials[rows]
        return cls(regression, outcome.shares[rows], expected, simulated, trials[rows])

    def checks(self) -> pd.DataFrame:
        """Features that the fit was not made to match, with the mid p-value of each."""
        family, mean = self.regression.family, self.expected
        both = np.stack([np.broadcast_to(self.observed, mean.shape), self.simulated])
        features = {}
        if family.link == "identity":
            errors = (both - mean) / np.std(both - mean, axis=2, keepdims=True)
            features["skewness of residuals"] = np.mean(errors * errors * errors, axis=2)
            features["largest standardised residual"] = np.abs(errors).max(axis=2)
        elif family.link == "log" or self.trials.max() > 1:
            variance = mean if family.link == "log" else mean * (1 - mean) / self.trials
            features["dispersion"] = np.mean(
                (both - mean) ** 2 / np.maximum(variance, 1e-12), axis=2
            )
            features["share of zeros"] = np.mean(both == 0, axis=2)
        rows = [
            (name, np.median(seen), np.median(made), np.mean((made > seen) + 0.5 * (made == seen)))
            for name, (seen, made) in features.items()
        ]
        return pd.DataFrame(rows, columns=["feature", "observed", "simulated", "mid p"])

    def misfits(self) -> list[str]:
        checks = self.checks().set_index("feature")["mid p"]
        odd = checks[np.minimum(checks, 1 - checks) < _SURPRISING]
        if odd.empty:
            return []
        advice = "Consider a transformation, another term or another family."
        if odd.get("dispersion", 1) < 0.5:
            advice = "The counts are overdispersed, so these intervals are too narrow. "
            is_poisson = self.regression.family.name == "poisson"
            advice += (
                "Try --family negative-binomial." if is_poisson else "Try a varying intercept."
            )
        elif "largest standardised residual" in odd and self.regression.family.name == "gaussian":
            advice = "Outliers may be driving the fit. Try --family student."
        return [
            f"Data simulated from the fit do not match the {' or the '.join(odd.index)}. {advice}"
        ]
