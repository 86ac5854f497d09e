"""The findings and the report of a layered trial."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from lacewing.analyses.layers.design import Design
from lacewing.analyses.layers.over_days import StageTwo
from lacewing.errors import listed
from lacewing.report.cells import number
from lacewing.report.document import Block, Grid, Plot, Section

_MOST_CONTRASTS = 9
_BANDS = "The dark band is 95% at each point; the pale one holds the whole curve with that chance."
_COURSES = {"walk": "a random walk", "ar1": "an autoregression", "spline": "a penalised spline"}


@dataclass(frozen=True)
class Writer:
    """The sections on one day show the last."""

    design: Design
    tables: dict[str, pd.DataFrame]
    stage: StageTwo | None

    def _last(self, name: str) -> pd.DataFrame:
        table = self.tables[name]
        if "day" not in table:
            return table
        return table[table["day"] == self.design.trial.days[-1].label].drop(columns="day")

    @property
    def _when(self) -> str:
        trial = self.design.trial
        if "day" not in self.tables["contrasts"]:
            return ""
        return f" on {'day ' * (not trial.has_dates)}{trial.days[-1].label}"

    def findings(self) -> list[str]:
        lines, contrasts = [], self._last("contrasts")
        for _, mean in self._last("ranges")[:_MOST_CONTRASTS].iterrows():
            name, own = mean["contrast"], contrasts[contrasts["contrast"] == mean["contrast"]]
            size = (
                f"averages {number(mean['mean'])} ({number(mean['low'])} to {number(mean['high'])})"
            )
            if np.isnan(mean["mean"]):
                size = "lacks the readings for an average"
            sides = {"above 0": own["band_low"] > 0, "below 0": own["band_high"] < 0}
            clear = [
                f"{side} at {listed([f'{depth:g}' for depth in own['depth'][where]])}"
                for side, where in sides.items()
                if where.any()
            ]
            line = f"{name} {size} over depths {mean['depths']}{self._when}."
            if own["mean"].notna().any():
                where = f"is {', and '.join(clear)}" if clear else "holds 0 at every depth"
                line += f" Its simultaneous band {where}."
            if "over_days" in self.tables:
                course = self.tables["over_days"]
                course = course[(course["contrast"] == name) & (course["depth"] == mean["depths"])]
                if len(course):
                    line += (
                        f" Over the {len(course):,} days, that average is clearly above 0 on "
                        f"{(course['band_low'] > 0).sum() or 'none'} and below on "
                        f"{(course['band_high'] < 0).sum() or 'none'}."
                    )
            lines.append(line)
        if (scores := self.tables.get("comparison")) is not None:
            close = list(
                scores["curve"][1:][scores["elpd_diff"] > -np.maximum(2 * scores["diff_se"], 4)]
            )
            rivals = f", but not clearly better than {listed(close)}" if close else ""
            lines.append(f"The {scores['curve'][0]} curve predicts best{self._when}{rivals}.")
        return lines

    def sections(self) -> list[Section]:
        from lacewing.analyses.layers import plots

        contrasts, layers = self._last("contrasts"), self._last("layers")
        blank = " Blanks are where a treatment has no readings." * bool(
            contrasts["mean"].isna().any()
        )
        sections = [
            Section(
                f"Contrasts{self._when}",
                [
                    Plot(partial(plots.contrasts, contrasts, _MOST_CONTRASTS), _BANDS),
                    Grid(_shown(self._last("ranges")), "Means over the range of depths."),
                    Grid(_shown(contrasts), f"Means and 95% intervals.{blank}"),
                ],
            )
        ]
        if self.stage and "over_days" in self.tables:
            sections.append(Section("Over the days", self._over_days(self.stage)))
        caption = "Each treatment's curve, with its 95% band."
        sds = "The sd of the spatial field (tau) and of the noise (sigma). The two trade off."
        sections += [
            Section(
                f"Treatments{self._when}",
                [Plot(partial(plots.curves, self._last("curves")), caption)],
            ),
            Section(
                f"Layers{self._when}", [Plot(partial(plots.sds, layers), sds), Grid(_shown(layers))]
            ),
        ]
        if "comparison" in self.tables:
            caption = (
                "Higher elpd and lower DIC are better. Each reading is left out in turn; "
                "unreliable counts those whose Pareto k is too high to trust."
            )
            sections.append(
                Section(f"Curves compared{self._when}", [Grid(self.tables["comparison"], caption)])
            )
        return [*sections, Section("The model", self._model())]

    def _over_days(self, stage: StageTwo) -> list[Block]:
        from lacewing.analyses.layers import plots

        course, trial = self.tables["over_days"], self.design.trial
        ranged = course[course["depth"] == self.tables["ranges"]["depths"].iloc[0]]
        blocks: list[Block] = [
            "Each day is fitted alone. Its estimates, with their sds, are then smoothed by "
            f"{_COURSES[stage.kind]}. The same sites are read each day, so the days' errors are "
            "correlated. The bands allow for that."
        ]
        if len(ranged):
            draw = partial(plots.courses, ranged, self.tables["ranges"], trial, _MOST_CONTRASTS)
            blocks.append(
                Plot(draw, f"Means over the range of depths; dots are single days. {_BANDS}")
            )
        caption = "Smoothed contrasts. Dots mark where the simultaneous band over days excludes 0."
        blocks.append(Plot(partial(plots.surfaces, course, trial, _MOST_CONTRASTS), caption))
        if "day_effects" in self.tables:
            blocks.append(
                Grid(_shown(self.tables["day_effects"]), "Rain's effect is for one unit.")
            )
        return blocks

    def _model(self) -> list[Block]:
        design, curve = self.design, self.design.curve
        words = f"Each treatment has a {curve.kind} curve"
        words += f" of degree {curve.free - 1}" * (curve.kind == "polynomial")
        words += f" with {len(curve.knots)} inner knots" * curve.is_spline
        words += f", flat below {curve.bottom:g}" * (curve.flat_below is not None)
        words += ". Each layer has its own intrinsic CAR field and noise"
        words += ", whose sds change smoothly with depth" * design.smooth_sds + "."
        words += " Contrasts allow for the correlation of a site's residuals between depths."
        if design.depth_error:
            words += f" Inner depths are uncertain, with an sd of {design.depth_error:g}."
        priors = design.priors | (self.stage.priors if self.stage else {})
        stated = "; ".join(f"{name} ~ {prior}" for name, prior in priors.items())
        layout = design.trial.graph.describe().replace("map", "layout").replace("area", "site")
        return [words, layout, f"The priors are {stated}."]


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    def span(low: str, high: str) -> list[str]:
        pairs = zip(table[low], table[high], strict=True)
        return [f"{number(a)} to {number(b)}" if a == a else "" for a, b in pairs]

    shown = {}
    for name in table.columns:
        if name.endswith("low"):
            heading = {"low": "95% interval", "band_low": "simultaneous band"}.get(name)
            shown[heading or name.replace("_low", " interval")] = span(name, name[:-3] + "high")
        elif not name.endswith(("high", "_sd")):
            shown["P(above 0)" if name == "p_positive" else name] = list(table[name])
    return pd.DataFrame(shown).rename(columns=lambda name: name.replace("_", " "))
