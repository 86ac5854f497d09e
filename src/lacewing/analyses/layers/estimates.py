"""What one day's fit says."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import pooled
from lacewing.analyses.layers.contrasts import Contrast, bands
from lacewing.analyses.layers.dependence import correlations, coupled
from lacewing.analyses.layers.design import Design
from lacewing.analyses.layers.readings import Day
from lacewing.checks.criteria import standard_error
from lacewing.checks.smoothing import by_blocks, leave_one_out, most_trusted_k
from lacewing.data.cells import Numbers
from lacewing.model import Fit
from lacewing.posterior.draws import Indices

_SPREAD = ["mean", "sd", "low", "high"]


@dataclass(frozen=True)
class DayFit:
    design: Design
    day: Day
    fit: Fit

    @cached_property
    def is_known(self) -> Numbers:
        """By depth and treatment: whether readings, and not just the prior, bear on the curve."""
        seen = self.day.replicates(len(self.design.trial.treatments)) > 0
        free = self.design.curve.basis[:, : self.design.curve.free]
        spanned = [free @ np.linalg.pinv(free[own]) @ free[own] for own in seen.T]
        return np.asarray(np.isclose(spanned, free, atol=1e-6).all(axis=2).T)

    def contrast(self, contrast: Contrast, over: Numbers) -> Numbers:
        """By draw and depth, and last its mean with the weights `over`."""
        draws = pooled(self.fit["curve"]) @ contrast.weights
        known = self.is_known[:, contrast.weights != 0].all(axis=1)
        is_pooled = self.design.curve.flat_below is not None or not self.design.curve.is_saturated
        draws[:, known] = coupled(
            draws[:, known],
            correlations(self.residuals[:, known]),
            self._precisions(contrast.weights)[known] if is_pooled else None,
        )
        draws[:, ~known] = np.nan
        return np.column_stack([draws, draws[:, over > 0] @ over[over > 0]])

    def _precisions(self, weights: Numbers) -> Numbers:
        """Of a contrast, by depth, from that layer's readings alone."""
        found, is_seen = np.zeros(len(self.is_known)), self.day.replicates(len(weights)) > 0
        for k in np.flatnonzero(is_seen[:, weights != 0].all(axis=1)):
            found[k] = 1 / (weights @ self._alone[k] @ weights)
        return found

    @cached_property
    def _alone(self) -> Numbers:
        """By depth, the covariance of the treatments' means."""
        found, units = [], np.eye(len(self.design.trial.treatments))
        for sites, vectors, sds in self._layers():
            x = vectors.T @ units[self.day.treatment[sites]] / sds[:, None]
            found.append(np.linalg.pinv(x.T @ x, hermitian=True))
        return np.array(found, float)

    def _layers(self) -> Iterator[tuple[Indices, Numbers, Numbers]]:
        """Each one's sites, the rotation that makes them independent, and their sds after it."""
        taus, sigmas = ((pooled(self.fit[name]) ** 2).mean(axis=0) for name in ("tau", "sigma"))
        for k in range(len(taus)):
            sites, values, vectors = self.design.layer(self.day, k)
            yield sites, vectors, np.sqrt(taus[k] * values + sigmas[k])

    def tables(
        self, contrasts: list[Contrast], span: str, over: Numbers
    ) -> dict[str, pd.DataFrame]:
        trial, by_depth, ranges = self.design.trial, [], []
        for each in contrasts:
            draws, name = self.contrast(each, over), {"contrast": each.name}
            by_depth.append(pd.DataFrame(name | {"depth": trial.depths} | bands(draws[:, :-1])))
            ranges.append(pd.DataFrame(name | {"depths": span} | bands(draws[:, -1:])))
        keys = pd.MultiIndex.from_product(
            [trial.treatments, trial.depths], names=["treatment", "depth"]
        )
        curves = np.where(self.is_known, pooled(self.fit["curve"]), np.nan).transpose(0, 2, 1)
        readings = (~np.isnan(self.day.values)).sum(axis=0)
        layers = {"depth": trial.depths, "readings": readings}
        names = {"tau": "tau", "sigma": "sigma"} | (
            {"depth": "true_depth"} if self.design.depth_error else {}
        )
        for node, stem in names.items():
            found = _spread(np.where(readings, pooled(self.fit[node]), np.nan))
            layers |= {f"{stem}_{key}".removesuffix("_mean"): found[key] for key in _SPREAD}
        return {
            "contrasts": pd.concat(by_depth),
            "ranges": pd.concat(ranges).drop(columns=["band_low", "band_high"]),
            "curves": pd.DataFrame(_spread(curves.reshape(len(curves), -1)), keys).reset_index(),
            "layers": pd.DataFrame(layers),
        }

    @property
    def _fitted(self) -> str:
        return "measured" if self.design.depth_error else "curve"

    @cached_property
    def residuals(self) -> Numbers:
        """By site and depth, with 0 for no reading. Within a layer they are independent."""
        curve, found = pooled(self.fit[self._fitted]).mean(axis=0), np.zeros(self.day.values.shape)
        for k, (sites, vectors, sds) in enumerate(self._layers()):
            residuals = self.day.values[sites, k] - curve[k, self.day.treatment[sites]]
            found[sites, k] = vectors @ (residuals @ vectors / sds)
        return found

    def scores(self) -> tuple[Numbers, float, float, int]:
        """Each reading's elpd when it alone is left out, DIC, pD, and the count of poor Pareto k.

        Given the parameters, a reading's density given the others is exact, from the precision.
        """
        fit, day = self.fit, self.day
        curves, taus, sigmas = fit[self._fitted], fit["tau"], fit["sigma"]
        elpd, mean_deviance, at_means, unreliable = [], 0.0, 0.0, 0
        for k in np.flatnonzero(~np.isnan(day.values).all(axis=0)).tolist():
            sites, values, vectors = self.design.layer(day, k)
            turned = (day.values[sites, k] - curves[:, :, k, day.treatment[sites]]) @ vectors
            variances = taus[..., k, None] ** 2 * values + sigmas[..., k, None] ** 2
            pulls, precisions = (turned / variances) @ vectors.T, (1 / variances) @ vectors.T**2
            densities = -0.5 * _deviances(pulls / precisions, 1 / precisions)
            own, _, shape, _ = by_blocks(leave_one_out, densities)
            elpd.append(own)
            unreliable += int((shape > most_trusted_k(len(pooled(taus)))).sum())
            mean_deviance += pooled(_deviances(turned, variances)).mean(axis=0).sum()
            at_means += _deviances(
                pooled(turned).mean(axis=0), pooled(variances).mean(axis=0)
            ).sum()
        penalty = mean_deviance - at_means
        return np.concatenate(elpd), mean_deviance + penalty, penalty, unreliable


def _deviances(residuals: Numbers, variances: Numbers) -> Numbers:
    return np.asarray(np.log(2 * np.pi * variances) + residuals**2 / variances)


def _spread(draws: Numbers) -> dict[str, Numbers]:
    ends = np.quantile(draws, [0.025, 0.975], axis=0)
    return dict(zip(_SPREAD, [draws.mean(axis=0), draws.std(axis=0), *ends], strict=True))


def comparison(fits: Mapping[str, DayFit]) -> pd.DataFrame:
    """The best first. `elpd_diff` is each elpd less the best one."""
    scores = sorted(
        ((name, *fit.scores()) for name, fit in fits.items()), key=lambda s: -s[1].sum()
    )
    rows = []
    for name, elpd, *others in scores:
        gaps = elpd - scores[0][1]
        rows.append((name, elpd.sum(), gaps.sum(), standard_error(gaps), *others))
    names = ["curve", "elpd_loo", "elpd_diff", "diff_se", "dic", "p_d", "unreliable"]
    return pd.DataFrame(rows, columns=names)
