"""The tables of an atlas, from a fit."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from lacewing.analyses.areas import Geography
from lacewing.analyses.estimates import interval_columns, pooled
from lacewing.analyses.mapping.design import Design
from lacewing.analyses.mapping.draws import thinned
from lacewing.analyses.mapping.standardising import ratio
from lacewing.checks.exceedance import exceedance
from lacewing.errors import ConvergenceWarning
from lacewing.ir.ops import Values
from lacewing.model import Fit

AREA_COLUMNS = ["id", "observed", "expected", "smr", "rr", "rr_low", "rr_high", "p_exceed"]
LIKELY = 0.8  # the usual rule for calling an area raised (Richardson et al. 2004)
_PERMUTATIONS = 999
_CHUNK = 1 << 20


def summarised(draws: Values, name: str, above: float | None = None) -> dict[str, Values]:
    """The mean and 95% interval of each column of (draw, item), and its chance of being above."""
    parts = np.array_split(draws, draws.size // _CHUNK + 1, axis=1)
    low, high = np.hstack([np.quantile(part.T.copy(), [0.025, 0.975], axis=1) for part in parts])
    columns = {name: draws.mean(axis=0), f"{name}_low": low, f"{name}_high": high}
    return columns if above is None else columns | {"p_exceed": (draws > above).mean(axis=0)}


@dataclass(frozen=True, eq=False)
class Estimates:
    """Rows run by area, then period, then outcome, as the elements of the program's RR do."""

    design: Design
    geography: Geography
    fit: Fit
    threshold: float

    def _flat(self, name: str) -> Values:
        draws = pooled(thinned(self.fit, name) if name == "RR_period" else self.fit[name])
        return draws.reshape(len(draws), -1)

    def _keys(self, by_period: bool) -> pd.DataFrame:
        counts = self.design.counts
        levels = {"id": counts.graph.ids}
        if by_period and counts.periods:
            levels["period"] = counts.periods.labels
        if self.design.is_shared:
            levels["outcome"] = counts.outcomes
        index = pd.MultiIndex.from_product([*levels.values()], names=[*levels])
        return index.to_frame(index=False)

    def _risks(self, by_period: bool) -> pd.DataFrame:
        """A total with a masked count in it is masked too, or subtraction would give that count."""
        counts = self.design.counts
        arrays = [counts.observed, np.where(counts.masked, np.nan, counts.expected)]
        if not by_period:
            arrays = [each.sum(axis=1) for each in arrays]
        observed, expected = (each.T.ravel() for each in arrays)
        risks = summarised(self._flat("RR_period" if by_period else "RR"), "rr", self.threshold)
        lowest = np.where(observed == 0, 0, special.gammaincinv(observed, 0.025))
        columns = {"observed": observed, "expected": expected, "smr": ratio(observed, expected)}
        columns |= risks | {
            "smr_low": ratio(lowest, expected),
            "smr_high": ratio(special.gammaincinv(observed + 1, 0.975), expected),
            **{f"excess{end}": expected * (risks[f"rr{end}"] - 1) for end in ("", "_low", "_high")},
        }
        if (rates := counts.rates if by_period else counts.overall_rates) is not None:
            names = ["rate", "rate_low", "rate_high"]
            columns |= {name: each.T.ravel() for name, each in zip(names, rates, strict=True)}
        return self._keys(by_period).assign(**columns)

    @cached_property
    def by_area(self) -> pd.DataFrame:
        """Every column of areas.csv and details.csv."""
        design, graph = self.design, self.geography.graph
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the result says so, once
            calls = exceedance(self.fit, "RR", self.threshold, level=LIKELY)
        columns: dict[str, Any] = {
            "certainty": abs(2 * (self._flat("RR") > 1).mean(axis=0) - 1),
            "p_exceed_mcse": calls["mcse"].to_numpy(),
            "too_close": calls["too_close"].to_numpy().astype(int),
        }
        if design.is_shared:
            columns |= self._components()
        if design.interaction == "linear" and (periods := design.counts.periods):
            slopes = self._flat("c")
            columns |= summarised(np.exp(slopes / periods.half_span), "trend")
            columns["p_steeper"] = (slopes > self._flat("slope")).mean(axis=0)
        area = np.repeat(np.arange(len(graph)), len(design.counts.outcomes))
        columns |= {"neighbours": graph.degrees[area], "component": graph.component_of[area] + 1}
        table = self._risks(by_period=False).assign(**columns)
        if self.geography.outlines and (names := self.geography.outlines.names):
            table.insert(1, "name", table["id"].map(names))
        return table

    def _components(self) -> dict[str, Values]:
        """exp(weight f), and the exponential of each outcome's own field."""
        shared, weights, parts = self._flat("f"), self._flat("weight"), []
        for k in range(weights.shape[1]):
            own = self._flat(f"b{k + 1}") - self._flat(f"centre{k + 1}")
            parts.append(
                summarised(np.exp(weights[:, [k]] * shared), "shared")
                | summarised(np.exp(own), "specific")
            )
        return {name: np.column_stack([part[name] for part in parts]).ravel() for name in parts[0]}

    @cached_property
    def by_period(self) -> pd.DataFrame:
        return self._risks(by_period=True)

    @cached_property
    def trend(self) -> pd.DataFrame:
        """The trend that all areas share, as a ratio to its own average."""
        keys = self._keys(by_period=True)
        table = keys.drop(columns="id").drop_duplicates()
        table = table.assign(**summarised(np.exp(self._flat("trend")), "ratio"))
        if self.design.is_shared:
            shared = pooled(self.fit["g"])[:, :, None] * self._flat("time_weight")[:, None]
            table = table.assign(**summarised(np.exp(shared).reshape(len(shared), -1), "shared"))
        return table

    def tables(self) -> dict[str, pd.DataFrame]:
        outcome = ["outcome"] * self.design.is_shared
        tables = {
            "areas": self.by_area[AREA_COLUMNS + outcome],
            "details": self.by_area.drop(columns=AREA_COLUMNS[1:]),
            "overall": self.overall,
        }
        if self.design.interaction:
            tables |= {"periods": self.by_period, "trend": self.trend}
        return tables

    def for_gis(self) -> pd.DataFrame:
        """The columns of areas.csv, then those of details.csv."""
        return self.by_area[AREA_COLUMNS].join(self.by_area.drop(columns=AREA_COLUMNS))

    @cached_property
    def overall(self) -> pd.DataFrame:
        """Figures for the whole map, each worked out draw by draw."""
        design, found = self.design, {}
        risks = self._flat("RR").reshape(-1, *design.counts.shape[::-2])
        for k, outcome in enumerate(design.counts.outcomes):
            low, high = np.quantile(risks[..., k], [0.05, 0.95], axis=1)
            found["ratio of 95th to 5th percentile" + f", {outcome}" * design.is_shared] = (
                high / low
            )
        if design.model in ("bym", "bym2"):
            spatial = self._flat("f_spatial" if design.is_shared else "b_spatial")
            whole = self._flat("f") if design.is_shared else self._flat("b") - self._flat("centre")
            share = 1 / (1 + (whole - spatial).var(axis=1) / spatial.var(axis=1))
            found["spatial share of variance" + ", shared field" * design.is_shared] = share
        if design.interaction == "linear" and (periods := design.counts.periods):
            slope = self._flat("slope")[:, 0] / periods.half_span
            found[f"ratio of risks for each {periods.unit}"] = np.exp(slope)
        columns = interval_columns(np.column_stack([*found.values()]), "estimate")
        return pd.DataFrame({"quantity": [*found], **columns})

    def autocorrelation(self) -> pd.DataFrame:
        """Moran's I of Pearson residuals, over all periods, with a permutation test."""
        counts, rows = self.design.counts, []
        graph, seen = counts.graph, counts.is_seen
        risks = self._flat(self.design.risks).mean(axis=0).reshape(counts.shape[::-1]).T
        random = np.random.default_rng(self.fit.seed)
        for k, outcome in enumerate(counts.outcomes):
            for stage, risk in [("one risk", counts.overall_ratios[k]), ("this model", risks[k])]:
                fitted = np.sum(counts.expected[k] * risk, axis=0, where=seen[k])
                excess = np.sum(counts.observed[k], axis=0, where=seen[k]) - fitted
                residuals = ratio(excess, np.sqrt(fitted), 0)
                if np.ptp(residuals) > 0:
                    statistic = graph.morans_i(residuals)
                    shuffles = (random.permutation(residuals) for _ in range(_PERMUTATIONS))
                    higher = sum(graph.morans_i(each) >= statistic for each in shuffles)
                    p = (1 + higher) / (1 + _PERMUTATIONS)
                    rows.append((outcome, stage, statistic, p))
        return pd.DataFrame(rows, columns=["outcome", "residuals from", "Moran's I", "p"])
