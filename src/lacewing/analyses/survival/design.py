"""From a cohort and a choice of model to a program and its data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lacewing.analyses.areas import AreaEffect, AreaGraph, SpatialTerms, area_priors
from lacewing.analyses.areas.effects import COEFFICIENT, SD
from lacewing.analyses.areas.periods import InTime
from lacewing.analyses.estimates import pooled
from lacewing.analyses.priors import Prior
from lacewing.analyses.programs import Specification, render
from lacewing.analyses.survival.baseline import RisingSpline
from lacewing.analyses.survival.cohort import Cohort, distinct
from lacewing.data.cells import Numbers
from lacewing.model import Fit

_WIDE = Prior("normal", (0, 5))  # proper, since deaths can fall short of the life table's
_SLOPE = Prior("normal", (0, 2), lower=0)


@dataclass(frozen=True)
class Design(InTime):
    """The terms of time are those of `lacewing map`, whose macros read some of these names."""

    cohort: Cohort
    spline: RisingSpline | None
    model: str
    interaction: str | None
    given: Mapping[str, str]

    period_noise = has_cell_effects = False

    @property
    def has_places(self) -> bool:
        return bool(self.cohort.graph or self.cohort.periods)

    @property
    def has_late_entry(self) -> bool:
        return bool(self.cohort.patients.entry.any())

    @cached_property
    def _information(self) -> float:
        """About a typical area's log excess hazard: background deaths dilute it."""
        cells, areas = self.cohort.cells, self.cohort.shape[1]
        share = max(1 - cells["expected_deaths"].sum() / cells["deaths"].sum(), 0.1)
        deaths = np.bincount(cells["place"] % areas, cells["deaths"], areas)
        return float(np.median(deaths) * share**2 + 0.5)

    @property
    def interaction_field(self) -> AreaEffect:
        return AreaEffect("d", "icar", self._information / self.cohort.shape[0])

    @cached_property
    def effects(self) -> list[AreaEffect]:
        if not self.cohort.graph:
            return []
        trends = [AreaEffect("c", self.model, self._information / 2, "_trend")]
        trends *= self.interaction == "linear"
        return [AreaEffect("b", self.model, self._information), *trends]

    @cached_property
    def terms(self) -> SpatialTerms:
        priors = {"a": _WIDE} | ({"slope": _SLOPE} if self.spline else {})
        if self.cohort.kinds.names:
            priors["beta"] = _WIDE
        for effect in self.effects:
            priors |= effect.priors
        if self.interaction:
            priors |= {"sigma_time": SD} if self.has_walk else {"trend": COEFFICIENT}
        if self.has_interaction:
            priors["sigma_interaction"] = SD
        return SpatialTerms(
            self.cohort.graph or AreaGraph.of([], np.zeros(0)),
            self.effects,
            area_priors(priors, self.given),
            {"slope" if self.spline else "a": "J", "beta": "K"},
            self.interaction in ("III", "IV"),
        )

    def specification(self) -> Specification:
        cohort, kinds = self.cohort, self.cohort.kinds
        data = self._patients(self.spline) if self.spline else self._cells()
        labels: dict[str, list[Any]] = {} if self.spline else {"a": [cohort.intervals]}
        monitor = self.terms.monitored
        if kinds.names:
            data |= {"K": len(kinds.names), "P": len(kinds.x), "x": kinds.x}
            units = np.where(kinds.scales == 1, "", " per sd")
            labels["beta"] = [[name + unit for name, unit in zip(kinds.names, units, strict=True)]]
        else:
            del data["kind"]
        if not self.has_places:
            del data["place"]
        if periods := cohort.periods:
            data["T"], labels["g"], monitor = len(periods.labels), [periods.labels], [*monitor, "g"]
            if self.has_walk:
                modes, sds = periods.walk_modes(1)
                data |= {"W": len(sds), "walk_mode": modes, "walk_sd": sds}
            else:
                data["time"] = periods.centred
        if graph := cohort.graph:
            data |= self.terms.data
            labels["EHR"] = [list(graph.ids)]
            monitor.append("EHR")
        program = render("survival/model.stan", design=self, terms=self.terms)
        return Specification(program, data, monitor, labels)

    def _cells(self) -> dict[str, Any]:
        cells = self.cohort.cells
        data = {name: cells[name].to_numpy() for name in cells.columns}
        data |= {name: data[name] + 1 for name in ("interval", "kind", "place")}
        return data | {"R": len(cells), "J": len(self.cohort.intervals)}

    def _patients(self, spline: RisingSpline) -> dict[str, Any]:
        cohort, patients = self.cohort, self.cohort.patients
        hazard = np.zeros(len(patients.exit))
        if cohort.background:
            hazard = cohort.background.at_exit() * cohort.year * patients.died
        kind = cohort.kinds.of_patient
        # Neighbouring rows differ in place, so that their gradients need not wait on each other.
        rows, row = distinct(
            ~patients.died, patients.exit, patients.entry, cohort.place, kind, hazard
        )
        times = np.unique(np.append(patients.exit, patients.entry[patients.entry > 0]))
        curve, rise = spline.bases(times / cohort.year)
        data = {
            "R": len(rows),
            "kind": kind[rows] + 1,
            "place": cohort.place[rows] + 1,
            "J": len(spline),
            "U": len(times),
            "years": times / cohort.year,
            "curve": curve,
            "rise": rise,
            "leaves": np.searchsorted(times, patients.exit[rows]) + 1,
            "patients": np.bincount(row),
            "D": patients.died[rows].sum(),
            "population_hazard": hazard[rows][patients.died[rows]],
        }
        if self.has_late_entry:
            entry = patients.entry[rows]
            data["enters"] = np.where(entry > 0, np.searchsorted(times, entry), len(times)) + 1
        return data

    def cumulative_hazard(self, fit: Fit, years: Numbers) -> Numbers:
        """The baseline's, by draw and time after diagnosis."""
        if self.spline:
            curve = pooled(fit["slope"]) @ self.spline.bases(years)[0].T
            return np.asarray(np.exp(pooled(fit["a"])[:, None] + curve))
        breaks = self.cohort.breaks
        spent = np.clip(years[:, None] - breaks[:-1], 0, np.diff(breaks))
        return np.asarray(np.exp(pooled(fit["a"])) @ spent.T)
