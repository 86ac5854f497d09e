"""What a fitted choice model says: coefficients, values of time, shares and completed data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lacewing.analyses.choice.imputation import Imputation
from lacewing.analyses.choice.program import Peak
from lacewing.analyses.choice.scenarios import Scenario
from lacewing.analyses.choice.survey import Survey
from lacewing.analyses.choice.utilities import Terms
from lacewing.analyses.estimates import interval_columns, pooled
from lacewing.data import Table
from lacewing.data.cells import number_label
from lacewing.model import Fit
from lacewing.posterior.draws import Floats

AS_SURVEYED = "as surveyed"
_SHARE_DRAWS = 1_000


@dataclass(frozen=True)
class Estimates:
    """`peaks` are by maximum likelihood, under the name of the way that blanks were filled."""

    survey: Survey
    terms: Terms
    imputation: Imputation
    fit: Fit
    peaks: Mapping[str, Peak]

    @cached_property
    def coefficients(self) -> Floats:
        return pooled(self.fit["coefficient"])

    @cached_property
    def _regressions(self) -> tuple[Floats, Floats, Floats]:
        level, sd = (pooled(self.fit[f"imputation_{name}"]) for name in ("level", "sd"))
        if not self.imputation.predictors:
            return level, np.zeros((*level.shape, 0)), sd
        return level, pooled(self.fit["imputation_slope"]), sd

    def completed(self, count: int) -> Iterator[tuple[Floats, Floats]]:
        """The coefficients and the terms with blanks filled, for draws that are far apart."""
        size = len(self.coefficients)
        draws = ((np.arange(count) + 0.5) * size / count).astype(int)
        if not self.imputation.groups:
            yield from ((self.coefficients[d], self.imputation.known) for d in draws)
            return
        (level, slope, sd), residuals = self._regressions, self.fit["blank_residual"]
        groups = self.imputation.groups
        ends = np.cumsum([len(each.rows) for each in groups[:-1]], dtype=int)
        for d in draws:
            parts = np.split(residuals[divmod(d, residuals.shape[1])], ends)
            values = (
                np.exp(level[d, g] + each.blank_z @ slope[d, g] + sd[d, g] * parts[g])
                for g, each in enumerate(groups)
            )
            yield self.coefficients[d], self.imputation.filled(values)

    def coefficient_table(self) -> pd.DataFrame:
        table = {"term": self.terms.names, **interval_columns(self.coefficients, "estimate")}
        table |= {"mean": self.coefficients.mean(axis=0), "sd": self.coefficients.std(axis=0)}
        for name, peak in self.peaks.items():
            if not peak.unbounded:
                table |= {name: peak.coefficients, f"{name}_se": peak.errors}
        return pd.DataFrame(table)

    def regression_table(self) -> pd.DataFrame:
        """In the predictors' own units."""
        (level, slope, sd), groups = self._regressions, self.imputation.groups
        intercept = level - (slope * np.array([each.centre for each in groups])).sum(axis=2)
        table = {
            "attribute": [each.name for each in groups],
            "blank": [len(each.rows) for each in groups],
            "seen": [len(each.seen_log) for each in groups],
            "seen_unchosen": [each.unselected for each in groups],
            **interval_columns(intercept, "intercept"),
        }
        for k, name in enumerate(self.imputation.predictors):
            table |= interval_columns(slope[:, :, k] / self.imputation.scale[k], f"slope_{name}")
        return pd.DataFrame(table | interval_columns(sd, "residual_sd"))

    def share_table(self, scenarios: list[Scenario]) -> pd.DataFrame:
        """Each traveller's probabilities, averaged. A change is paired within each draw."""
        survey, cases = self.survey, [Scenario(AS_SURVEYED, []), *scenarios]
        shares = np.array(
            [
                [survey.shares(survey.probabilities(each.applied(x, survey) @ b)) for each in cases]
                for b, x in self.completed(_SHARE_DRAWS)
            ]
        )
        return pd.DataFrame(
            {
                "scenario": np.repeat([each.name for each in cases], len(survey.alternatives)),
                "alternative": survey.alternatives * len(cases),
                "observed": np.tile(survey.shares(survey.chosen.astype(float)), len(cases)),
                **interval_columns(shares, "share"),
                **interval_columns(shares - shares[:, :1], "change"),
            }
        )

    def completed_table(self, whole: Table, number: int, count: int) -> dict[str, np.ndarray]:
        """The user's own table, as one of `count` draws fills it."""
        _, x = next(each for k, each in enumerate(self.completed(count), 1) if k == number)
        table = {name: _written(whole, name) for name in whole.names}
        for k, name in enumerate(self.terms.attributes):
            blank = np.isnan(self.terms.x[:, k])
            table[name][self.survey.source_rows[blank]] = list(
                map(number_label, x[blank, k].tolist())
            )
        return table


def _written(table: Table, name: str) -> np.ndarray:
    return table.labels(name, missing=True).astype(object)
