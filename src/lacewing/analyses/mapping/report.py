"""The words and sections of an atlas's report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from lacewing.analyses.areas import Canvas, Layer, Maps, Scale
from lacewing.analyses.areas.columns import with_interval
from lacewing.analyses.estimates import condensed, in_words, interval_columns, pooled
from lacewing.analyses.mapping.atlas_maps import AtlasMaps, ratio_scale
from lacewing.analyses.mapping.design import Design
from lacewing.analyses.mapping.estimates import LIKELY, Estimates
from lacewing.checks.power_scaling import power_scaling
from lacewing.errors import listed
from lacewing.model import Fit
from lacewing.report.cells import number
from lacewing.report.document import Block, Caution, Grid, Plot, Section

_PLAUSIBLE_RATIO = 3


@dataclass(frozen=True, eq=False)
class Writer:
    """`fits` has the main fit first. `comparison` is None if there were too few draws for one."""

    estimates: Estimates
    fits: Mapping[str, tuple[Design, Fit]]
    comparison: pd.DataFrame | None

    @property
    def design(self) -> Design:
        return self.estimates.design

    @cached_property
    def maps(self) -> AtlasMaps | None:
        outlines = self.estimates.geography.outlines
        return AtlasMaps(self.estimates, Canvas(outlines)) if outlines else None

    def _by_outcome(self, table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each outcome's rows, and words to name it where there are several."""
        outcomes = self.design.counts.outcomes
        for k, outcome in enumerate(outcomes):
            name = outcome if outcome[:1].isalpha() else f"outcome {outcome}"
            yield f" for {name}" * self.design.is_shared, table[k :: len(outcomes)]

    def findings(self) -> list[str]:
        estimates, counts, lines = self.estimates, self.design.counts, []
        for (which, areas), overall in zip(
            self._by_outcome(estimates.by_area), counts.overall_ratios, strict=True
        ):
            chance, close = areas["p_exceed"], int(areas["too_close"].sum())
            lines.append(
                f"Smoothed relative risks{which} run from {number(areas['rr'].min())} to "
                f"{number(areas['rr'].max())}. The probability of a risk above "
                f"{estimates.threshold:g} passes {LIKELY} in {(chance > LIKELY).sum():,} of "
                f"{len(areas):,} areas, and 0.95 in {(chance > 0.95).sum():,}."
                + f" For {close:,} it is too near {LIKELY} for this run to tell."
                * bool(close)
            )
            if not (1 / _PLAUSIBLE_RATIO < overall < _PLAUSIBLE_RATIO or counts.min_count):
                lines.append(
                    f"The cases{which} are {number(overall)} times those expected, so a risk of 1 "
                    "is far from this map's average. If the column holds people, use --population."
                )
        if self.design.is_shared:
            shares = pooled(estimates.fit["shared_fraction"]).T
            each = [
                f"{in_words(x)} for {name}" for name, x in zip(counts.outcomes, shares, strict=True)
            ]
            lines.append(f"The shared fraction of the variance between areas is {listed(each)}.")
        lines.append(f"The model is {self.design.name}. {counts.graph.describe()}")
        if counts.min_count:
            lines.append(
                f"Counts below {counts.min_count} are masked. There are {counts.masked.sum():,}, "
                "and the model was told only that each is small."
            )
        return lines

    def sections(self) -> list[Section]:
        parts = {
            "Maps": self._maps(),
            "Areas": self._areas(),
            "Time": self._time(),
            "Shared and specific risk": self._shared(),
            "Covariates": self._covariates(),
            "Smoothing": self._smoothing(),
            "Model comparison": self._comparison(),
            "Priors": self._priors(),
            "What can be shared": self._sharing(),
        }
        filled = {title: list(blocks) for title, blocks in parts.items()}
        return [Section(title, blocks) for title, blocks in filled.items() if blocks]

    def _maps(self) -> Iterator[Block]:
        if self.maps is None:
            yield "A list of neighbours has no outlines to draw. Give boundaries to --areas."
            return
        for which, areas in self._by_outcome(self.estimates.by_area):
            yield self.maps.risks(areas).markup(
                f"Raw and smoothed risk{which}, on one logarithmic scale whose end colours also "
                "stand for values beyond them. Grey has no value. Point at an area for its figures."
            )
            if "rate" in areas and areas["rate"].notna().any():
                yield self.maps.rates(areas).markup(
                    f"Directly standardised rates{which}, unsmoothed."
                )

    def _areas(self) -> Iterator[Block]:
        yield (
            "Relative risk is against the expected count, so it includes the intercept and any "
            "covariates. It is a posterior mean, with a 95% interval. The SMR's interval is exact."
        )
        areas = self.estimates.by_area.sort_values(["p_exceed", "rr"], ascending=False)
        shown = areas.filter(["id", "name", "outcome", "observed", "expected"])
        for column, heading in {"smr": "SMR", "rr": "relative risk", "rate": "rate"}.items():
            if column in areas:
                shown[heading] = [
                    "" if "(" not in text else text.replace(" ", "\N{NO-BREAK SPACE}")
                    for text in with_interval(areas, column)
                ]
        shown["excess"] = areas["excess"]
        shown[f"P(>{self.estimates.threshold:g})"] = areas["p_exceed"].map("{:.3f}".format)
        yield Grid(shown.reset_index(drop=True), "The most surely raised areas come first.")
        yield Grid(condensed(self.estimates.overall), "The whole map: medians and 95% intervals.")

    def _time(self) -> Iterator[Block]:
        from lacewing.analyses.mapping import plots

        counts = self.design.counts
        if (periods := counts.periods) is None:
            return
        yield Plot(
            partial(plots.trends, self.estimates.trend, periods, counts.outcomes),
            "The trend common to all areas, with its 95% interval."
            + " Dotted lines are the part that the outcomes share." * self.design.is_shared,
        )
        for which, cells in self._by_outcome(self.estimates.by_period):
            draw = partial(plots.area_trends, cells, periods, Scale.of_ratios(cells["rr"]))
            yield Plot(draw, f"Areas' risks{which}, from the lowest to the highest.")
            if self.maps:
                yield self.maps.periods(cells).markup(f"Relative risk{which} in some periods.")
        if self.maps and self.design.interaction == "linear":
            yield self.maps.slopes(periods.unit).markup("Each area's own trend.")

    def _shared(self) -> Iterator[Block]:
        if not self.design.is_shared:
            return
        if self.maps:
            yield self.maps.components().markup("Their product, with the intercept, is the risk.")
        rows = []
        for name, (design, fit) in self.fits.items():
            fractions = pooled(fit["shared_fraction"]).T
            row = {"model": name} | {
                f"shared fraction, {outcome}": in_words(draws)
                for outcome, draws in zip(design.counts.outcomes, fractions, strict=True)
            }
            rows.append(row | {"delta²": in_words(fit["delta_squared"])} if len(row) == 3 else row)
        yield Grid(pd.DataFrame(rows), "delta² is the first outcome's weight over the second's.")
        yield Caution(
            "With two outcomes, the data fix each one's variance and their covariance, but not how "
            "these divide among three fields and a weight. That rests on the priors. The risks "
            "themselves hardly do. --shared-only removes one field, and with it the freedom."
        )
        bare = [fit for design, fit in self.fits.values() if not design.counts.covariates]
        if self.maps and self.design.counts.covariates and bare:
            fields = [
                np.exp(pooled(fit["f"])).mean(axis=0) for fit in (bare[0], self.estimates.fit)
            ]
            scale, titles = Scale.of_ratios(*fields), ("Before covariates", "After covariates")
            layers = [Layer(*pair, scale) for pair in zip(titles, fields, strict=True)]
            yield Maps(self.maps.canvas, layers).markup("The shared risk, exp(f).")

    def _covariates(self) -> Iterator[Block]:
        if (covariates := self.design.counts.covariates) is None:
            return
        parts = []
        for name, (design, fit) in self.fits.items():
            for variable, outcome in zip(design.slopes, design.counts.outcomes, strict=False):
                slopes, which = (
                    pooled(fit[variable]),
                    {"outcome": outcome} if design.is_shared else {},
                )
                ratios = np.exp(slopes * covariates.matrix.std(axis=0))
                columns = interval_columns(slopes, "coefficient") | interval_columns(
                    ratios, "ratio_per_sd"
                )
                parts.append(
                    pd.DataFrame({"covariate": covariates.names, **which, "model": name, **columns})
                )
        yield Grid(
            condensed(pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)),
            "Coefficients are on the log scale, for one unit. Medians and 95% intervals.",
        )
        yield (
            "A spatial term can take over a covariate's effect when both vary smoothly, so read it "
            "beside the lognormal model's, which has none. These relate areas, and not people."
        )

    def _smoothing(self) -> Iterator[Block]:
        from lacewing.analyses.mapping import plots

        for which, areas in self._by_outcome(self.estimates.by_area):
            if (areas["smr"] > 0).any():
                caption = f"Shrinkage{which}: the fewer cases expected, the further a ratio moves."
                yield Plot(partial(plots.shrinkage, areas), caption)
            yield Plot(
                partial(plots.v_plot, areas, ratio_scale(self.estimates)),
                f"V plot{which}. Certainty is |2 P(risk > 1) - 1|. An area above the line is at "
                "least 80% likely to be on its side of 1.",
            )
        if len(self.design.counts.graph.edges):
            yield Grid(
                self.estimates.autocorrelation(),
                "Residual Moran's I. A small p means that neighbours' residuals are alike, so "
                "spatial pattern is left. Smoothing usually leaves I a little below 0.",
            )

    def _comparison(self) -> Iterator[Block]:
        if (table := self.comparison) is None:
            return
        yield Grid(
            table.map(lambda cell: f"{cell:.1f}" if isinstance(cell, float) else cell),
            "Higher elpd predicts better; lower WAIC and DIC do. A difference under 4, or under "
            "twice its standard error, is too little to choose by. --compare fits other models.",
        )
        if table["unreliable"].any():
            yield Caution(
                "Leave-one-out could not be approximated well for the number of counts under "
                '"unreliable", so it may flatter those models.'
            )

    def _priors(self) -> Iterator[Block]:
        priors = self.design.described_priors()
        yield Grid(pd.DataFrame({"parameter": [*priors], "prior": [*priors.values()]}))
        names = [*self.design.overall_quantities, "RR"]
        table = power_scaling(self.estimates.fit, names).table.drop(columns="line")
        is_risk = table["name"].str.startswith("RR[")
        risks, others = table[is_risk], table[~is_risk]
        leaning = list(others["name"][others["diagnosis"] != ""])
        yield (
            f"Were the priors twice as strong, no area's risk would move by more than about "
            f"{risks['shift'].abs().max():.2f} of its sd."
            + f" The priors do have a say in {listed(leaning)}." * bool(leaning)
            + " To see others' effect, run again with --prior or --prior-set."
        )
        yield Grid(
            pd.concat([others, risks.nlargest(3, "prior")]).reset_index(drop=True).round(3),
            "Prior sensitivity, with the three most sensitive areas. It is notable from 0.05. "
            "Shift is how far the mean moves, in sds, when the priors' strength doubles.",
        )

    def _sharing(self) -> Iterator[Block]:
        if (least := self.design.counts.min_count) is None:
            yield (
                "No count is masked: this report, the tables, the GIS file, fit.nc and data.json "
                "all hold counts by area, however small. Use --min-count before sharing them."
            )
        else:
            yield (
                f"Counts below {least} are withheld, with the figures that would give them back, "
                "and the model never saw them. This report and its folder can be shared. The fit "
                "and its data are not in that folder. A total published elsewhere can still give "
                "a small count away."
            )
