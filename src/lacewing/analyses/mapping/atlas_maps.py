"""The maps of an atlas."""

import math
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from lacewing.analyses.areas import PROBABILITIES, Canvas, Layer, Maps, Scale
from lacewing.analyses.areas.columns import evenly, layer
from lacewing.analyses.mapping.estimates import Estimates
from lacewing.report.cells import number

_MOST_PERIODS, _MOST_SHAPES = 6, 25_000  # in one set of maps


@dataclass(frozen=True, eq=False)
class AtlasMaps:
    estimates: Estimates
    canvas: Canvas

    @cached_property
    def scale(self) -> Scale:
        return ratio_scale(self.estimates)

    def risks(self, areas: pd.DataFrame) -> Maps:
        """For one outcome."""

        def count(observed: float, expected: float, smr: float) -> str:
            if math.isnan(observed):
                return "withheld" if math.isnan(expected) else "no count"
            return (
                f"{number(smr) or 'no ratio'} ({observed:,.0f} seen, {number(expected)} expected)"
            )

        counts = list(map(count, areas["observed"], areas["expected"], areas["smr"]))
        chances = [f"{each:.3f}" for each in areas["p_exceed"]]
        above = f"P(relative risk > {self.estimates.threshold:g})"
        layers = [
            Layer("Observed / expected (SMR)", areas["smr"].to_numpy(), self.scale, counts),
            layer(areas, "rr", "Smoothed relative risk", self.scale),
            Layer(above, areas["p_exceed"].to_numpy(), PROBABILITIES, chances),
        ]
        return Maps(self.canvas, layers)

    def rates(self, areas: pd.DataFrame) -> Maps:
        scale = Scale.of_values(areas["rate"])
        return Maps(self.canvas, [layer(areas, "rate", "Standardised rate per 100,000", scale)])

    def periods(self, cells: pd.DataFrame) -> Maps:
        """For one outcome, in evenly spread periods."""
        labels = cells["period"].unique()
        most = _MOST_SHAPES // len(self.canvas.paths) // len(self.estimates.design.counts.outcomes)
        chosen = labels[evenly(len(labels), min(_MOST_PERIODS, max(2, most)))]
        scale = Scale.of_ratios(cells["rr"])
        layers = [layer(cells[cells["period"] == each], "rr", each, scale) for each in chosen]
        return Maps(self.canvas, layers)

    def slopes(self, unit: str) -> Maps:
        areas = self.estimates.by_area
        layers = [
            layer(areas, "trend", f"Ratio for each {unit}", Scale.of_ratios(areas["trend"])),
            layer(areas, "p_steeper", "P(above the common slope)", PROBABILITIES),
        ]
        return Maps(self.canvas, layers)

    def components(self) -> Maps:
        areas = self.estimates.by_area
        scale = Scale.of_ratios(areas["shared"], areas["specific"])
        layers = [
            layer(own, part, f"{outcome}: {part}", scale)
            for outcome, own in areas.groupby("outcome", sort=False)
            for part in ("shared", "specific")
        ]
        return Maps(self.canvas, layers)


def ratio_scale(estimates: Estimates) -> Scale:
    """It spans the raw ratios, unless they are so wild that the smoothed map would be blank."""
    areas = estimates.by_area
    widest = Scale.of_ratios(areas["rr"] ** 2)
    return min(Scale.of_ratios(areas["smr"], areas["rr"]), widest, key=lambda scale: scale.high)
