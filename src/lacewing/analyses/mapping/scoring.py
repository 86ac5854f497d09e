"""How well a model predicts each count: leave-one-out, WAIC and DIC.

A count pins its own area's effect, so plain importance sampling often fails. There the effect is
integrated out, spatial part and all, against its distribution given the other areas.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from lacewing.analyses.mapping.design import Design
from lacewing.analyses.mapping.draws import spacing, thinned
from lacewing.checks.criteria import standard_error, waic_terms
from lacewing.checks.quadrature import log_integrals
from lacewing.checks.smoothing import by_blocks, leave_one_out, most_trusted_k
from lacewing.ir.ops import Values
from lacewing.model import Fit

_FEWEST_DRAWS = 100
_SAFE_K = 0.5
_SAFE_VARIANCE = 0.2  # of a log likelihood; above it, k can look safe while the estimate is biased
_INTEGRATED_DRAWS = 1_000
_CELLS_AT_ONCE = 128


@dataclass(frozen=True)
class Score:
    """`elpd` is for each count that is known or masked."""

    elpd: Values
    unreliable: int
    waic: float
    dic: float
    effective_parameters: float


@dataclass(frozen=True, eq=False)
class Scorer:
    """Cells are numbered as in the program."""

    design: Design
    fit: Fit

    @property
    def draws(self) -> int:
        return int(np.prod(thinned(self.fit, self.design.risks).shape[:2]))

    def _log_likelihood(self, eta: Values, cells: Values) -> Values:
        counts = self.design.counts
        observed, is_masked = counts.observed.ravel()[cells], counts.masked.ravel()[cells]
        largest = (counts.min_count or 0) - 1
        if counts.trials is None:
            log_mean = np.log(counts.expected.ravel()[cells]) + eta
            terms = observed * log_mean - np.exp(log_mean) - special.gammaln(observed + 1)
            small = special.pdtr(largest, np.exp(log_mean[..., is_masked]))
        else:
            trials = counts.trials.ravel()[cells]
            logit = special.logit(counts.usual_chance.ravel()[cells]) + eta
            terms = observed * logit - trials * np.logaddexp(0, logit)
            terms -= np.log1p(trials) + special.betaln(observed + 1, trials - observed + 1)
            most = trials[is_masked].astype(np.int64)
            chance = special.expit(logit[..., is_masked])
            small = special.bdtr(np.minimum(largest, most), most, chance)
        terms[..., is_masked] = np.log(np.maximum(small, np.finfo(float).tiny))
        return np.asarray(terms)

    def _eta(self, cells: Values) -> Values:
        """From the risks, which the tables need too."""
        counts, risks = self.design.counts, thinned(self.fit, self.design.risks)
        outcome, period, area = np.unravel_index(cells, counts.shape)
        chosen = risks.reshape(*risks.shape[:2], *counts.shape[::-1])[:, :, area, period, outcome]
        if counts.trials is None:
            return np.asarray(np.log(chosen))
        usual = counts.usual_chance.ravel()[cells]
        return np.asarray(special.logit(chosen * usual) - special.logit(usual))

    def _given_the_rest(self, cells: Values, step: int) -> tuple[Values, Values] | None:
        """How far each predictor is from its mean given all other cells, and its sd about that."""
        design, graph = self.design, self.design.counts.graph

        def draws(name: str) -> Values:
            values = self.fit[name][:, :: step * spacing(self.fit, design.risks)]
            return values if values.ndim > 2 else values[..., None]

        outcome, period, area = np.unravel_index(cells, design.counts.shape)
        if design.has_cell_effects:
            return draws("d")[:, :, area, period], draws("sigma_interaction")
        effect = design.effects.get(f"b{outcome[0] + 1}" if design.is_shared else "b")
        if design.interaction or effect is None:
            return None
        centre = draws(f"centre{outcome[0] + 1}" if design.is_shared else "centre")[..., area]
        whole, sigma = draws(effect.name)[..., area] - centre, draws(f"sigma{effect.suffix}")
        if effect.kind == "lognormal":
            return whole, sigma
        field, degree = draws(f"{effect.name}_spatial"), graph.degrees[area]
        around = field.reshape(-1, len(graph)) @ graph.adjacency[:, area]
        around, own = around.reshape(whole.shape), field[..., area]
        if effect.kind == "leroux":
            rho = draws(f"rho{effect.suffix}")
            precision = rho * degree + (1 - rho) * (1 - 1 / len(graph))
            return (
                rho * (degree * own - around) + (1 - rho) * own
            ) / precision, sigma / precision**0.5
        if effect.kind == "bym":
            spatial, noise = sigma**2, draws(f"sigma_v{effect.suffix}") ** 2
        else:
            rho = draws(f"rho{effect.suffix}") if effect.kind == "bym2" else np.ones(1)
            spatial, noise = (
                sigma**2 * rho / graph.scales[graph.component_of[area]],
                sigma**2 * (1 - rho),
            )
        # The intercept takes up the largest component's constraint. Others' fields are held.
        is_free = (graph.component_of[area] == 0) | (degree == 0)
        mean = np.where(is_free, around / np.maximum(degree, 1), own)
        return whole - mean, np.sqrt(noise + is_free * spatial / np.maximum(degree, 1))

    def _integrated(self, cells: Values) -> Values | None:
        """Rows of elpd and Pareto k, which is NaN where nothing could be integrated."""
        eta = self._eta(cells)
        step = max(1, self.draws // _INTEGRATED_DRAWS)
        if (conditional := self._given_the_rest(cells, step)) is None:
            return None
        (offset, sd), eta = conditional, eta[:, ::step]
        mean = eta - offset

        def log_joint(z: Values) -> Values:
            log_normal = -(z**2 + np.log(2 * np.pi)) / 2
            return np.asarray(self._log_likelihood(mean + sd * z, cells) + log_normal)

        terms = log_integrals(log_joint, offset / sd)[0]
        is_good = np.isfinite(terms).all(axis=(0, 1))
        figures = by_blocks(leave_one_out, np.where(is_good, terms, 0))[[0, 2]]
        return np.where(is_good, figures, np.nan)

    def score(self) -> Score:
        counts, parts = self.design.counts, []
        used = np.flatnonzero(counts.is_seen | counts.is_censored)
        outcome = used // (counts.shape[1] * counts.shape[2])
        with np.errstate(all="ignore"):
            for cells in _in_chunks(used, outcome):
                eta = self._eta(cells)
                terms = self._log_likelihood(eta, cells)
                at_mean = self._log_likelihood(eta.mean(axis=(0, 1)), cells)
                own = by_blocks(leave_one_out, terms)[[0, 2]], by_blocks(waic_terms, terms)
                parts.append(np.vstack([*own, terms.mean(axis=(0, 1)), at_mean]))
            elpd, k, fitted, variance, mean, at_mean = np.hstack(parts)
            poor = np.flatnonzero(~((k <= _SAFE_K) & (variance <= _SAFE_VARIANCE)))
            for at in _in_chunks(poor, outcome[poor]):
                if (better := self._integrated(used[at])) is not None:
                    is_better = better[1] < np.maximum(np.nan_to_num(k[at], nan=np.inf), _SAFE_K)
                    elpd[at[is_better]], k[at[is_better]] = better[:, is_better]
        penalty = 2 * float((at_mean - mean).sum())
        unreliable = int((~(k <= most_trusted_k(self.draws))).sum())
        waic, deviance = -2 * float((fitted - variance).sum()), -2 * float(mean.sum())
        return Score(elpd, unreliable, waic, deviance + penalty, penalty)


def _in_chunks(numbers: Values, outcome: Values) -> list[Values]:
    """Each of one outcome."""
    groups = [numbers[outcome == k] for k in np.unique(outcome)]
    return [
        own[k : k + _CELLS_AT_ONCE] for own in groups for k in range(0, len(own), _CELLS_AT_ONCE)
    ]


def comparison(fits: Mapping[str, tuple[Design, Fit]]) -> pd.DataFrame | None:
    """The best first, or None for too few draws. `elpd_diff` is each elpd less the best one."""
    scorers = {name: Scorer(*pair) for name, pair in fits.items()}
    if any(each.draws < _FEWEST_DRAWS for each in scorers.values()):
        return None
    scores = {name: each.score() for name, each in scorers.items()}
    names = sorted(scores, key=lambda name: -scores[name].elpd.sum())
    rows = []
    for name in names:
        own, gaps = scores[name], scores[name].elpd - scores[names[0]].elpd
        loo = own.elpd.sum(), standard_error(own.elpd), gaps.sum(), standard_error(gaps)
        rows.append((name, *loo, own.unreliable, own.waic, own.dic, own.effective_parameters))
    columns = [
        "model",
        "elpd_loo",
        "se",
        "elpd_diff",
        "diff_se",
        "unreliable",
        "waic",
        "dic",
        "p_d",
    ]
    return pd.DataFrame(rows, columns=columns)
