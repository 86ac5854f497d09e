"""Whether the model reproduces the counts, and which pairs of tests it gets wrong."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from lacewing.analyses.prevalence import cells
from lacewing.analyses.prevalence.cells import Values
from lacewing.analyses.prevalence.design import Design
from lacewing.analyses.prevalence.optima import Surface
from lacewing.analyses.prevalence.splits import exposures
from lacewing.model import Fit
from lacewing.posterior.draws import Floats

_WORK, _FEWEST_DRAWS, _CHUNK = 4_000_000, 400, 200
_LEVEL = 0.01
_PEOPLE_PER_SPLIT = 10  # with fewer, G² is far from chi-squared
_FURTHEST_RIVAL = 10.0  # in log likelihood


def draws_of(design: Design, fit: Fit) -> Values:
    """Each is (draw, element). A large design gets an evenly thinned share of the draws."""
    total = int(np.prod(fit["sensitivity"].shape[:2]))
    nodes = len(cells.quadrature()[0]) if design.groups else 1
    wanted = max(_WORK // (len(design.patterns.count) * nodes), _FEWEST_DRAWS)
    found = (
        fit[name].reshape(total, -1) if labels else np.empty((total, 0))
        for name, labels in design.labels.items()
    )
    return Values(*(each[:: -(-total // wanted)] for each in found))


@dataclass(frozen=True)
class Maximum:
    """A peak of the likelihood."""

    values: Values
    log_likelihood: float
    deviance: float


def maxima(design: Design) -> list[Maximum]:
    """The highest first."""
    patterns, found = design.patterns, []
    for point in Surface(design, with_priors=False).optima().distinct():
        values = cells.values_at(design, point)
        chances = np.add(*cells.joint(design, values, patterns.population, patterns.signs))
        deviance = design.splits.deviance(cells.split_chances(design, values))
        log_likelihood = special.xlogy(patterns.count, chances).sum()
        found.append(Maximum(values, float(log_likelihood), float(deviance)))
    rivals = [
        each
        for each in found[1:]
        if each.deviance < found[0].deviance + 2 * _FURTHEST_RIVAL
        and (each.values.loading < 0.97 * cells.LARGEST_LOADING).all()  # or it is still climbing
    ]
    return [found[0], *rivals]


class FitCheck:
    def __init__(self, design: Design, draws: Values, rank: int, seed: int) -> None:
        self.design, self.random = design, np.random.default_rng([seed, 7])
        self.chunks = [
            Values(*(each[start : start + _CHUNK] for each in draws))
            for start in range(0, len(draws.prevalence), _CHUNK)
        ]
        self.freedom = len(design.splits) - rank
        self.maxima = maxima(design)
        self.predictive_p = self._predictive_p()
        self.correlations = self._correlations()

    @property
    def classical_p(self) -> float:
        """Of G² at the maximum of the likelihood; NaN if no degree of freedom is left."""
        if not self.freedom:
            return np.nan
        return float(special.chdtrc(self.freedom, self.maxima[0].deviance))

    @property
    def fails(self) -> bool:
        is_dense = np.median(self.design.splits.people) >= _PEOPLE_PER_SPLIT
        return bool(self.predictive_p < _LEVEL or (is_dense and self.classical_p < _LEVEL))

    def _predictive_p(self) -> float:
        splits, exceeded = self.design.splits, []
        for values in self.chunks:
            chance = cells.split_chances(self.design, values)
            again = self.random.binomial(splits.people.astype(np.int64), chance).astype(float)
            exceeded.append(splits.deviance(chance, again) >= splits.deviance(chance))
        return float(np.concatenate(exceeded).mean())

    def _joint(self, population: np.ndarray, signs: Floats) -> Floats:
        """(status, draw, row)."""
        parts = [cells.joint(self.design, values, population, signs) for values in self.chunks]
        return np.concatenate(parts, axis=1)

    @cached_property
    def patterns(self) -> pd.DataFrame:
        """Observed and predicted counts, and the chance of disease, for each kind of person."""
        patterns = self.design.patterns
        diseased, healthy = self._joint(patterns.population, patterns.signs)
        chance, exposure = diseased + healthy, exposures(patterns)
        sizes = patterns.sizes[patterns.population]
        again = self.random.binomial(sizes.astype(np.int64), (chance * exposure / sizes).clip(0, 1))
        with np.errstate(invalid="ignore"):  # fixed values can rule a pattern out
            p_disease = diseased / chance
        words = np.array(["negative", "missing", "positive"])[patterns.signs.astype(int) + 1]
        columns = {}
        if patterns.populations:
            columns["population"] = np.array(patterns.populations)[patterns.population]
        columns |= {f"result[{test}]": words[:, j] for j, test in enumerate(patterns.tests)}
        if patterns.is_verified.any():
            columns["verified"] = words[:, -1]
        low, high = np.quantile(again, [0.025, 0.975], axis=0, method="nearest")
        least, most = np.quantile(p_disease, [0.025, 0.975], axis=0)
        return pd.DataFrame(
            {
                **columns,
                "observed": patterns.count.astype(np.int64),
                "predicted": chance.mean(axis=0) * exposure,
                "predicted_q2.5": low,
                "predicted_q97.5": high,
                "p_disease": p_disease.mean(axis=0),
                "p_disease_q2.5": least,
                "p_disease_q97.5": most,
            }
        )

    def _correlations(self) -> pd.DataFrame:
        """Among people with both results, beside what replicated studies would show."""
        patterns, rows = self.design.patterns, []
        populations = patterns.population_count
        for pair in itertools.combinations(range(len(patterns.tests)), 2):
            signs = np.pad(cells.every_cell(self.design, pair), ((0, 0), (0, 1)))
            is_in = (patterns.signs[:, None, pair] == signs[:, pair]).all(axis=-1)
            observed = patterns.count @ is_in
            if np.isnan(seen := _correlation(observed)):
                continue
            sizes = np.bincount(
                patterns.population, patterns.count * is_in.any(axis=1), populations
            )
            chances = self._joint(
                np.repeat(range(populations), 4), np.tile(signs, (populations, 1))
            )
            pooled = (sizes @ chances.sum(axis=0).reshape(-1, populations, 4)).clip(0)
            pooled /= pooled.sum(axis=1, keepdims=True)
            again = _correlation(self.random.multinomial(int(sizes.sum()), pooled).astype(float))
            low, middle, high = np.quantile(np.nan_to_num(again), [0.025, 0.5, 0.975])
            rows.append((self.design.joined(pair), float(seen), middle, low, high, seen - middle))
        names = ["tests", "observed", "predicted", "predicted_q2.5", "predicted_q97.5", "residual"]
        return pd.DataFrame(rows, columns=names)

    def sentence(self) -> str:
        best = self.maxima[0]
        p = "below 0.003" if self.predictive_p < 0.003 else f"{self.predictive_p:.2g}"
        figures = f"posterior predictive p {p}"
        if self.freedom:
            classical = f"G² {best.deviance:.1f} on {self.freedom:,} df, p {self.classical_p:.2g}"
            figures = f"{classical}; {figures}"
        if self.fails:
            return (
                f"The fit check fails: the model does not fit these counts ({figures}), so its "
                f"estimates may be biased. {self._suspect()}"
            )
        if not self.freedom:
            return (
                f"The model reproduces the counts ({figures}), but no degree of freedom is left "
                "to test its assumptions."
            )
        return f"The fit check passes ({figures})."

    def _suspect(self) -> str:
        table = self.correlations
        excess = table["observed"] - table["predicted_q97.5"]
        if not self.freedom and not all(self.design.beliefs[at].is_flat for at in self.design.free):
            return "The priors may conflict with the data: compare each with its posterior."
        if not (excess > 0).any():
            return "Check the priors and fixed values, and what is assumed about dependence."
        worst = table["tests"].iloc[int(excess.argmax())]
        return f"The tests {worst} agree more often than it allows: see --dependent."


def _correlation(table: Floats) -> Floats:
    both, first, second, neither = np.moveaxis(table, -1, 0)
    margins = (both + first) * (second + neither) * (both + second) * (first + neither)
    with np.errstate(invalid="ignore"):
        return np.asarray((both * neither - first * second) / np.sqrt(margins))
