"""What a geostatistical analysis found, in words and sections."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from lacewing.analyses.estimates import condensed, in_words
from lacewing.analyses.geostat.groups import ALL
from lacewing.analyses.geostat.landscape import Landscape
from lacewing.analyses.geostat.model import Geostatistics
from lacewing.analyses.geostat.prediction import STATISTICS, Prediction
from lacewing.analyses.geostat.survey import ANY, Survey
from lacewing.errors import listed
from lacewing.model import Fit
from lacewing.report.document import Block, Grid, Plot, Section

_IMPLAUSIBLE = 0.001  # the chance of so few held-out sites in their intervals
_MOST_IN_FOREST = 40


def _percent(row: pd.Series, name: str) -> str:
    mean, low, high = (f"{100 * row[name + end]:.3g}%" for end in ("", "_q2.5", "_q97.5"))
    return f"{mean} ({low} to {high})"


def _people(row: pd.Series, name: str) -> str:
    mean, low, high = (f"{float(f'{row[name + end]:.3g}'):,.0f}" for end in ("", "_q2.5", "_q97.5"))
    return f"{mean} ({low} to {high})"


@dataclass(frozen=True, eq=False)
class Writer:
    survey: Survey
    model: Geostatistics
    fit: Fit
    tables: dict[str, pd.DataFrame]
    thresholds: tuple[float, ...]
    mapped: tuple[Landscape, Prediction] | None

    @property
    def is_overconfident(self) -> bool:
        if (table := self.tables.get("held_out")) is None:
            return False
        covered = (table["coverage"] * table["sites"]).round()
        return bool((special.bdtr(covered, table["sites"], 0.95) < _IMPLAUSIBLE).any())

    def findings(self) -> list[str]:
        counts = self.survey.counts
        ranges = np.moveaxis(self.fit["practical_range"], -1, 0)
        reach = [
            f"{in_words(draws)} km{f' for {name}' * (len(ranges) > 1)}"
            for name, draws in zip(self.survey.classes, ranges, strict=True)
        ]
        found = [
            *self._totals(),
            f"Of {counts.sum():,.0f} people examined at {len(self.survey.points):,} sites, "
            f"{counts[:, 1:].sum() / counts.sum():.1%} were infected. Places resemble each other "
            f"up to {listed(reach)}.",
        ]
        if (table := self.tables.get("held_out")) is not None:
            row = table.iloc[0]
            found.append(
                f"At {row['sites']:,} held-out sites, the root mean square error was "
                f"{100 * row['rmse']:.1f} percentage points, against "
                f"{100 * row['rmse_of_average']:.1f} for the survey's average, and "
                f"{row['coverage']:.0%} lay within their 95% intervals."
            )
        if self.is_overconfident:
            found.append(
                "Too few held-out sites lie within their intervals, so the intervals of the maps "
                "and totals are probably too narrow. Look for a missing covariate or a wrong site."
            )
        return found

    def _totals(self) -> list[str]:
        if not self.mapped:
            return []
        rows = self.tables["totals"].head(len(self.survey.outcomes))
        whole, *classes = (row for _, row in rows.iterrows())
        above = [row for _, row in self.tables["thresholds"].head(len(self.thresholds)).iterrows()]
        if not self.mapped[0].has_people:
            parts = [f"{row['threshold'] * 100:g}% in {_percent(row, 'share')}" for row in above]
            return [
                f"Averaged over the mapped land, prevalence is {_percent(whole, 'prevalence')}. "
                f"It is above {listed(parts)} of that land. Intervals are 95%."
            ]
        kinds = [f"{row['intensity']} {_people(row, 'infected')}" for row in classes]
        parts = [
            f"{_people(row, 'people')} live where it is above {row['threshold'] * 100:g}%"
            for row in above
        ]
        return [
            f"Of {whole['population']:,.0f} people, {_people(whole, 'infected')} are infected, "
            f"with a 95% interval.{f' By intensity: {listed(kinds)}.' if kinds else ''}",
            f"Prevalence is {_percent(whole, 'prevalence')}. Of all the people, {listed(parts)}.",
        ]

    def sections(self) -> list[Section]:
        from lacewing.analyses.geostat import plots

        sections = [*self._maps(), *self._regions()]
        sites = self.tables["sites"]
        survey: list[Block] = [
            Plot(
                partial(plots.survey_map, self.survey, sites[sites["intensity"] == ANY]),
                "The share infected at each site. Larger marks are for more people examined.",
            ),
            Plot(
                partial(plots.correlations, self.survey, self.fit["phi"], self.model.smoothness),
                "How the field's correlation falls with distance, with 95% intervals.",
            ),
        ]
        sections.append(Section("The survey", survey))
        if "held_out" in self.tables:
            blocks: list[Block] = [
                "Each of these sites was predicted by a fit that left out a fifth of the sites, "
                "itself among them. Places far from every site are harder to predict than these.",
                Plot(
                    partial(plots.held_out, self.tables["held_out_sites"]),
                    "Observed against predicted prevalence. Orange sites lie outside their 95% "
                    "interval.",
                ),
                Grid(condensed(self.tables["held_out"]), "Errors are in prevalence, from 0 to 1."),
            ]
            sections.append(Section("Held-out sites", blocks))
        return [*sections, self._model()]

    def _maps(self) -> list[Section]:
        from lacewing.analyses.geostat import plots

        if not self.mapped:
            return []
        land, found = self.mapped
        atlas, count = plots.PixelMaps(land, self.survey.places), len(STATISTICS)
        blocks: list[Block] = [
            Plot(
                partial(atlas.prevalence, found.maps[0, :count]),
                "Prevalence of any infection. Dots are the survey's sites.",
            ),
            Plot(
                partial(atlas.exceedance, self.thresholds, found.maps[0, count:]),
                "The probability that prevalence is above each threshold. Near 0.5, the survey "
                "cannot tell.",
            ),
        ]
        if len(self.survey.classes) > 1:
            draw = partial(atlas.classes, self.survey.classes, found.maps[1:, 0])
            blocks.append(Plot(draw, "Mean prevalence by intensity, each on its own scale."))
        return [Section("Maps", blocks)]

    def _regions(self) -> list[Section]:
        from lacewing.analyses.geostat import plots

        if not self.mapped:
            return []
        land, totals = self.mapped[0], self.tables["totals"]
        if land.has_people:
            totals = totals.assign(population=totals["population"].map("{:,.0f}".format))
        blocks: list[Block] = [
            "Each total is summed over one whole map at a time, so its interval allows for "
            "neighbouring places being high or low together. Figures are means and 95% intervals."
        ]
        is_whole = totals["group"] == ALL
        if 1 < len(land.regions) <= _MOST_IN_FOREST:
            draw = partial(plots.regions, totals[is_whole], self.thresholds)
            blocks.append(Plot(draw, "Prevalence by region. Dashed lines are the thresholds."))
        blocks.append(Grid(condensed(totals[is_whole].drop(columns="group")), "By region."))
        if not is_whole.all():
            by_group = totals[~is_whole & (totals["region"] == ALL)].drop(columns="region")
            blocks.append(Grid(condensed(by_group), "By group. totals.csv has each region's too."))
        caption = (
            f"The {'people who live' if land.has_people else 'share of the land'} where prevalence "
            "is above a threshold, and the probability that the region as a whole is above it."
        )
        blocks.append(Grid(condensed(self.tables["thresholds"]), caption))
        return [Section("People infected" if land.has_people else "Averages over land", blocks)]

    def _model(self) -> Section:
        summary = self.fit.verdict.summary.to_frame()[["name", "q50", "q2.5", "q97.5"]]
        priors = listed([f"{name} ~ {prior}" for name, prior in self.model.priors.items()])
        return Section(
            "The model",
            [
                "The intercept and each beta are log odds against being uninfected. sigma is the "
                "sd of the field, and phi its scale in km. Any tau is the sd of the nugget: "
                "what each site has of its own.",
                Grid(summary.rename(columns={"q50": "median"}).reset_index(drop=True)),
                f"The priors are {priors}. The intercept's is at the covariates' means, and "
                "beta's is for one sd of a measurement or the whole of a category.",
            ],
        )
