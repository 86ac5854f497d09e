"""Survival, ratios and deaths, worked out draw by draw and only then summarised."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import interval, pooled
from lacewing.analyses.survival.cohort import Codes
from lacewing.analyses.survival.design import Design
from lacewing.analyses.survival.masking import masked
from lacewing.data.cells import Numbers
from lacewing.model import Fit

_WORK, _FEWEST_DRAWS, _MOST_DRAWS = 2e8, 400, 4000
_COUNTS = ["deaths", "expected_deaths", "person_years"]


def with_ends(draws: Numbers, name: str) -> dict[str, Numbers]:
    names = [name, f"{name}_low", f"{name}_high"]
    return dict(zip(names, interval(draws).reshape(3, -1), strict=True))


class Projection(NamedTuple):
    """By draw first. Deaths are by area, had every patient been followed to the end."""

    by_age: Numbers  # relative survival, by age group and time
    by_period: Numbers
    excess: Numbers
    avoidable: Numbers
    postponed: Numbers  # deaths of any cause that the target would put beyond the follow-up
    standardised: Numbers  # relative survival at the end, of the whole cohort in each place
    by_area: Numbers  # the same, in each area over all periods


@dataclass(frozen=True)
class Estimates:
    design: Design
    fit: Fit
    target: float | None
    min_count: int | None

    @cached_property
    def area_ratios(self) -> Numbers:
        return pooled(self.fit["EHR"])

    @cached_property
    def targets(self) -> Numbers:
        """By default, the ratio that the best fifth of the areas reach in each draw."""
        if self.target or not self.design.effects:
            return np.full(len(self.place_ratios), self.target or 1.0)
        return np.asarray(np.quantile(self.area_ratios, 0.2, axis=1))

    @cached_property
    def place_ratios(self) -> Numbers:
        """(draw, period, area)."""
        count, (periods, areas) = len(pooled(self.fit["a"])), self.design.cohort.shape
        if not self.design.has_places:
            return np.ones((count, 1, 1))
        return self.fit["place_ratio"].reshape(count, areas, periods).transpose(0, 2, 1)

    @cached_property
    def projection(self) -> Projection:
        from scipy.sparse import csr_array

        cohort, kinds = self.design.cohort, self.design.cohort.kinds
        first, areas = cohort.groups[0], cohort.shape[1]
        kind, area, period = kinds.of_patient[first], cohort.area[first], cohort.period[first]
        survivors = cohort.expected_survivors
        size, midway = survivors[:, 0], (survivors[:, 1:] + survivors[:, :-1]) / 2
        # Summed by parts, excess deaths are midway[0] less these weights times relative survival.
        weights = -np.diff(midway, append=0)

        def averaging(codes: Codes) -> csr_array:
            shares = size / np.bincount(codes, size)[codes]
            return csr_array((shares, (codes, np.arange(len(codes)))))

        ages, spans = averaging(kinds.age_group[kind]), averaging(period)
        mix, period_mix = (np.bincount(each, size) / size.sum() for each in (kind, period))
        hazards = self.design.cumulative_hazard(self.fit, cohort.times)
        beta = pooled(self.fit["beta"]) if kinds.names else np.zeros((len(hazards), 0))
        common = np.exp(pooled(self.fit["g"])) if cohort.periods else np.ones((len(hazards), 1))
        count = min(len(hazards), np.clip(_WORK // weights.size, _FEWEST_DRAWS, _MOST_DRAWS))
        found = []
        for k in np.linspace(0, len(hazards) - 1, int(count)).astype(int):
            own, places = np.exp(kinds.x @ beta[k]), self.place_ratios[k]
            now = np.exp(np.outer(-own[kind] * places[period, area], hazards[k]))
            best = np.exp(np.outer(-own[kind] * common[k, period] * self.targets[k], hazards[k]))
            gain = best - now
            deaths = [
                midway[:, 0] - np.einsum("gt,gt->g", weights, now),
                np.einsum("gt,gt->g", weights, gain),
                survivors[:, -1] * gain[:, -1],
            ]
            standardised = _mean_survival(own * hazards[k, -1], mix, places)
            by_area = [np.bincount(area, each, areas) for each in deaths]
            found.append(
                (ages @ now, spans @ now, *by_area, standardised, period_mix @ standardised)
            )
        return Projection(*map(np.array, zip(*found, strict=True)))

    @cached_property
    def overall(self) -> Numbers:
        """Relative survival by draw and time, averaged over the patients."""
        period = self.design.cohort.period
        return np.asarray(np.bincount(period) / len(period) @ self.projection.by_period)

    @cached_property
    def curves(self) -> pd.DataFrame:
        cohort, found = self.design.cohort, self.projection
        groups = [("all", "all", self.overall)]
        if len(labels := cohort.kinds.age_groups) > 1:
            groups += [("age", each, found.by_age[:, k]) for k, each in enumerate(labels)]
        if cohort.periods:
            labels = cohort.periods.labels
            groups += [("period", each, found.by_period[:, k]) for k, each in enumerate(labels)]
        frames = [
            pd.DataFrame(
                {"by": by, "group": name, "years": cohort.times} | with_ends(s, "survival")
            )
            for by, name, s in groups
        ]
        return pd.concat(frames, ignore_index=True)

    @cached_property
    def follow_up(self) -> pd.DataFrame:
        """The data by age group and interval, with the survival that they show unaided."""
        cohort = self.design.cohort
        group = cohort.kinds.age_group[cohort.cells["kind"]]
        span = np.searchsorted(cohort.ends, cohort.breaks[cohort.cells["interval"]], "right") - 1
        sums = cohort.cells.groupby([group, span])[_COUNTS].sum()
        age, span = (sums.index.get_level_values(k).to_numpy() for k in range(2))
        keys = {
            "age": np.array(cohort.kinds.age_groups)[age],
            "start": cohort.ends[span],
            "end": cohort.ends[span + 1],
        }
        table = pd.concat([pd.DataFrame(keys), sums.reset_index(drop=True)], axis=1)
        table = masked(table, [table["deaths"]], _COUNTS, self.min_count)
        follows_a_blank = table["deaths"].isna().groupby(age).cummax()
        return table.assign(ederer=np.where(follows_a_blank, np.nan, cohort.ederer[age, span]))

    @cached_property
    def areas(self) -> pd.DataFrame:
        cohort, found = self.design.cohort, self.projection
        assert cohort.graph
        count, cells = len(cohort.graph), cohort.cells
        counts = {"patients": np.bincount(cohort.area, minlength=count) * 1.0}
        counts |= {
            name: np.bincount(cells["place"] % count, cells[name], count).astype(float)
            for name in _COUNTS
        }
        deaths = with_ends(found.excess, "excess_deaths") | with_ends(found.avoidable, "avoidable")
        table = pd.DataFrame(
            {"id": cohort.graph.ids}
            | counts
            | _ratios(self.area_ratios)
            | with_ends(found.by_area, "survival")
            | deaths
        )
        sensitive = [table["deaths"], table["patients"] - table["deaths"]]
        return masked(table, sensitive, [*counts, *deaths], self.min_count)

    def _area_periods(self) -> pd.DataFrame:
        graph, periods = self.design.cohort.graph, self.design.cohort.periods
        assert graph and periods
        keys = pd.MultiIndex.from_product([graph.ids, periods.labels], names=["id", "period"])
        ratios = _ratios(self.place_ratios.transpose(0, 2, 1))
        survival = with_ends(self.projection.standardised.transpose(0, 2, 1), "survival")
        return pd.DataFrame(ratios | survival, keys).reset_index()

    @cached_property
    def effects(self) -> pd.DataFrame:
        """A numeric covariate's ratio is for one of its own units."""
        kinds, periods = self.design.cohort.kinds, self.design.cohort.periods
        names, logs = list(kinds.names), [np.zeros((len(self.place_ratios), 0))]
        if names:
            logs.append(pooled(self.fit["beta"]) / kinds.scales)
        if periods:
            names += [f"period {label}" for label in periods.labels[1:]]
            logs.append((levels := pooled(self.fit["g"]))[:, 1:] - levels[:, :1])
        return pd.DataFrame({"term": names} | _ratios(np.exp(np.hstack(logs))))

    @cached_property
    def totals(self) -> dict[str, Numbers]:
        found = self.projection
        return {
            "excess deaths": found.excess.sum(axis=1),
            "avoidable, if every area had the target": found.avoidable.sum(axis=1),
            "avoidable, if only areas above it changed": found.avoidable.clip(0).sum(axis=1),
            "fewer deaths of any cause, if every area had it": found.postponed.sum(axis=1),
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        cohort = self.design.cohort
        tables = {"survival": self.curves[self.curves["years"].isin(cohort.ends)]}
        if len(self.effects):
            tables["effects"] = self.effects
        if cohort.graph:
            totals = with_ends(np.column_stack([*self.totals.values()]), "deaths")
            tables["areas"] = self.areas
            tables["avoidable"] = pd.DataFrame({"quantity": [*self.totals]} | totals)
            if cohort.periods:
                tables["area_periods"] = self._area_periods()
        tables["follow_up"] = self.follow_up
        return {name: table.reset_index(drop=True) for name, table in tables.items()}


def _ratios(draws: Numbers) -> dict[str, Numbers]:
    return with_ends(draws, "ehr") | {"p_exceed": (draws > 1).mean(axis=0).ravel()}


def _mean_survival(hazards: Numbers, shares: Numbers, ratios: Numbers) -> Numbers:
    """Over kinds of patient, for each ratio. Many ratios are interpolated, to bound the work."""
    if ratios.size <= 64 or len(hazards) <= 64:
        return np.asarray(np.exp(-ratios[..., None] * hazards) @ shares)
    logs = np.log(ratios)
    nodes = np.linspace(logs.min(), logs.max(), 64)
    return np.interp(logs, nodes, _mean_survival(hazards, shares, np.exp(nodes)))
