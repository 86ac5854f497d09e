"""The findings and the report of a survival analysis. Neither holds a patient's row."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.areas import PROBABILITIES, Canvas, Geography, Maps, Scale
from lacewing.analyses.areas.columns import evenly, layer, with_interval
from lacewing.analyses.areas.effects import NAMES
from lacewing.analyses.estimates import in_words, interval
from lacewing.analyses.survival.estimates import Estimates
from lacewing.errors import listed
from lacewing.report.document import Block, Caution, Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CURVES, _MOST_NAMED = 6, 40
_HEADINGS = {"ehr": "excess hazard ratio", "p_exceed": "P(ratio > 1)"}


@dataclass(frozen=True)
class Writer:
    estimates: Estimates
    geography: Geography | None

    @property
    def measure(self) -> str:
        return "Relative survival" if self.estimates.design.cohort.background else "Survival"

    @property
    def _target(self) -> str:
        if self.estimates.target:
            return f"{self.estimates.target:g}"
        return f"{np.median(self.estimates.targets):.2f} (the areas' 20th percentile)"

    @property
    def _short_intervals(self) -> list[str]:
        """Those with no excess deaths."""
        cohort = self.estimates.design.cohort
        sums = cohort.cells.groupby("interval").sum()
        return [cohort.intervals[j] for j in sums.index[sums["deaths"] <= sums["expected_deaths"]]]

    def misfit(self) -> list[str]:
        """Whether the survival that the data show unaided is outside the model's interval."""
        found, cohort = self.estimates, self.estimates.design.cohort
        counts = np.bincount(cohort.kinds.age_group[cohort.kinds.of_patient])
        unaided = cohort.ederer[:, -1] @ counts / counts.sum()
        _, low, high = interval(found.overall[:, -1])
        if not (unaided < low or unaided > high):
            return []
        advice = "Hazards may not be proportional: try the age groups one at a time."
        if self._short_intervals:
            advice = "The model cannot follow intervals that have fewer deaths than expected."
        elif not found.design.spline:
            advice += " If the hazard changes within an interval, give shorter --breaks."
        value = "outside that interval" if found.min_count else f"{unaided:.3f}"
        return [f"With no model (Ederer II, by age group) it is {value}. {advice}"]

    def findings(self) -> list[str]:
        found, cohort = self.estimates, self.estimates.design.cohort
        sums, end = (
            cohort.cells.sum(),
            f"{cohort.breaks[-1]:g} year" + "s" * bool(cohort.breaks[-1] != 1),
        )
        cause = (
            "" if cohort.background else " With no life table, this counts every cause of death."
        )
        lines = [f"{self.measure} at {end} is {in_words(found.overall[:, -1])}.{cause}"]
        lines += self.misfit()
        patients = len(cohort.area)
        if min(sums["deaths"], patients - sums["deaths"]) >= (found.min_count or 0):
            expected = f", where the life table expects {sums['expected_deaths']:,.1f}"
            lines.append(
                f"{patients:,} patients had {sums['deaths']:,.0f} deaths in "
                f"{sums['person_years']:,.0f} person-years{expected * bool(cohort.background)}."
            )
        if cohort.graph:
            low, high = np.quantile(found.area_ratios, [0.05, 0.95], axis=1)
            chance = found.areas["p_exceed"]
            excess, everywhere, worst, _ = map(_count, found.totals.values())
            lines += [
                f"The excess hazard is {in_words(high / low)} times as high in the area at the "
                f"95th percentile as at the 5th. Of {len(chance):,} areas, "
                f"{(chance > 0.8).sum():,} are above the average with probability 0.8 or more, "
                f"and {(chance < 0.2).sum():,} below.",
                f"Of {excess} excess deaths within {end}, {worst} would be avoided if no area's "
                f"ratio were above {self._target}, and {everywhere} if every area had it.",
            ]
        return lines

    def sections(self) -> list[Section]:
        found, cohort = self.estimates, self.estimates.design.cohort
        tables = found.tables()
        caption = (
            "Curves average over each group's own patients, with 95% bands. Dots use no model "
            "(Ederer II). If they lie far from a band, the intervals are too long or the hazards "
            "are not proportional."
        )
        blocks: list[Block] = [Plot(partial(self._curves, "age"), caption)]
        if cohort.periods:
            caption = "By period of diagnosis. Beyond a period's follow-up, its curve is projected."
            blocks.append(Plot(partial(self._curves, "period"), caption))
        wide = _shown(tables["survival"]).pivot_table(
            "survival", ["by", "group"], "years", "first", sort=False
        )
        wide = wide.iloc[:, evenly(wide.shape[1], 3)].rename(columns="year {:g}".format)
        blocks.append(
            Grid(wide.rename_axis(columns=None).reset_index(), "Medians and 95% intervals.")
        )
        sections = [Section(self.measure, blocks)]
        if "effects" in tables:
            first = [f"period {cohort.periods.labels[0]}"] if cohort.periods else []
            against = listed([*cohort.kinds.references, *first] or ["one unit less"])
            caption = f"Against {against}. A numeric covariate's ratio is for one unit."
            blocks = [Plot(partial(_forest, found.effects, "term"), caption)]
            sections.append(Section("Excess hazard ratios", [*blocks, Grid(_shown(found.effects))]))
        if self.geography:
            sections += self._areas(self.geography, tables)
        return [*sections, Section("The data and the model", self._model())]

    def _areas(self, geography: Geography, tables: dict[str, pd.DataFrame]) -> list[Section]:
        areas = tables["areas"]
        blocks: list[Block] = [geography.graph.describe()]
        if geography.outlines:
            canvas = Canvas(geography.outlines)
            layers = [
                layer(areas, "ehr", "Excess hazard ratio", Scale.of_ratios(areas["ehr"])),
                layer(areas, "p_exceed", "P(ratio > 1)", PROBABILITIES),
            ]
            blocks.append(Maps(canvas, layers).markup("Above 1, survival is worse than average."))
            if (cells := tables.get("area_periods")) is not None:
                labels, scale = cells["period"].unique(), Scale.of_ratios(cells["ehr"])
                chosen = labels[evenly(len(labels), 4)]
                layers = [layer(cells[cells["period"] == p], "ehr", p, scale) for p in chosen]
                caption = "Ratios by period of diagnosis, against the average area and period."
                blocks.append(Maps(canvas, layers).markup(caption))
        ranked = areas.sort_values("ehr", ascending=False).iloc[evenly(len(areas), _MOST_NAMED)]
        some = (
            f"{_MOST_NAMED} areas, evenly spread by rank" if len(ranked) < len(areas) else "Areas"
        )
        blocks.append(Plot(partial(_forest, ranked, "id"), f"{some}, with 95% intervals."))
        brief = _shown(areas).drop(columns=["person years", "expected deaths", "excess deaths"])
        caption = "Survival is that of the whole cohort, had it lived in the area."
        avoidable = (
            f"The target is an excess hazard ratio of {self._target}. Every patient is "
            "projected to the end of follow-up, allowing for deaths of other causes. The figures "
            "assume that the differences between areas can be removed."
        )
        return [
            Section("Areas", [*blocks, Grid(brief, caption + self._blanks())]),
            Section("Avoidable deaths", [avoidable, Grid(_shown(tables["avoidable"]))]),
        ]

    def _blanks(self) -> str:
        least = self.estimates.min_count
        return (
            f" Counts below {least}, and others that would reveal them, are blank." if least else ""
        )

    def _model(self) -> list[Block]:
        design, cohort = self.estimates.design, self.estimates.design.cohort
        words = f"The excess hazard is constant within years {listed(cohort.intervals)}."
        if design.spline:
            words = (
                "The log cumulative excess hazard is a rising restricted cubic spline of log "
                f"time, with {len(design.spline)} degrees of freedom."
            )
        if cohort.graph:
            words += f" Areas have {NAMES[design.model]} effects."
        priors = "; ".join(f"{name} ~ {prior}" for name, prior in design.terms.priors.items())
        blocks: list[Block] = [f"{words} The priors are {priors}."]
        if self._short_intervals:
            spans = listed(self._short_intervals)
            blocks.append(
                Caution(
                    f"In years {spans} there are no more deaths than expected. The model keeps "
                    "the excess hazard above 0, so how small it is there depends on the prior."
                )
            )
        caption = f"By age at diagnosis and years since.{self._blanks()}"
        return [*blocks, Grid(_shown(self.estimates.follow_up), caption)]

    def _curves(self, by: str) -> "Figure":
        from lacewing.report.figures import COLOURS, band, figure, shorten

        made, axes = figure(height=3.6)
        curves, data = self.estimates.curves, self.estimates.follow_up
        groups = list(curves[curves["by"] == by].groupby("group", sort=False)) or [
            ("all", curves[curves["by"] == "all"])
        ]
        for colour, k in zip(COLOURS, evenly(len(groups), _MOST_CURVES), strict=False):
            name, own = groups[k]
            ends = [np.append(1, own[f"survival{end}"]) for end in ("", "_low", "_high")]
            band(axes, np.append(0, own["years"]), *ends, colour=colour, label=shorten(name))
            if by == "age":
                seen = data[data["age"] == name]
                axes.scatter(seen["end"], seen["ederer"], 16, colour)
        axes.set(xlabel="Years since diagnosis", ylabel=self.measure, ylim=(0, None))
        if len(groups) > 1:
            made.legend(loc="outside upper right", ncols=_MOST_CURVES)
        return made


def _count(draws: np.ndarray) -> str:
    return in_words(draws.round() + 0.0)


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    shown = table.drop(columns=table.filter(regex="_(low|high)$").columns)
    for name in [name for name in shown.columns if f"{name}_low" in table]:
        shown[name] = np.where(table[name].isna(), "", with_interval(table, name))
    return shown.rename(columns=lambda name: _HEADINGS.get(name, name.replace("_", " ")))


def _forest(table: pd.DataFrame, label: str) -> "Figure":
    from lacewing.report.figures import figure, forest, forest_height

    table = table[:_MOST_NAMED]
    made, axes = figure(height=forest_height(len(table)))
    forest(axes, list(table[label]), table["ehr"], table["ehr_low"], table["ehr_high"], reference=1)
    axes.set_xlabel("Excess hazard ratio")
    return made
