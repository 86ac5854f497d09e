"""Observations beside their replicates, for no more of them than a plot can show."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lacewing.checks.pointwise import observations
from lacewing.checks.prediction import predict, replicates
from lacewing.errors import ModelError
from lacewing.posterior import Posterior
from lacewing.posterior.draws import Floats, Indices
from lacewing.posterior.quantities import Quantities
from lacewing.report.selection import by_variable

if TYPE_CHECKING:
    import pandas as pd

    from lacewing.model import Fit

MOST_VARIABLES = 4
_ALL_PANELS, _WORST_PANELS = 20, 12
_MOST_POINTS, _MOST_NUMBERS = 1000, 30_000_000


@dataclass(frozen=True)
class Replicated:
    names: list[str]
    observed: Floats
    draws: Floats  # (observation, draw)

    @classmethod
    def of(cls, fit: Fit, rows: pd.DataFrame) -> Replicated:
        """For some rows of the table of mid p-values."""
        names = rows["name"].tolist()
        number_of = {name: number for number, name in enumerate(observations(fit).names)}
        if all(name in number_of for name in names):
            found = replicates(fit, np.array([number_of[name] for name in names]))
            draws = found.reshape(-1, len(names)).T
            if not np.isnan(draws).all():
                return cls(names, rows["observed"].to_numpy(), draws)
        return cls(names, rows["observed"].to_numpy(), _from_whole_outcomes(fit, names))

    def part(self, places: Indices) -> Replicated:
        return Replicated(
            [self.names[k] for k in places], self.observed[places], self.draws[places]
        )


def _from_whole_outcomes(fit: Fit, names: Sequence[str]) -> Floats:
    """The elements of a multivariate observation can only be drawn together."""
    seen, posterior = observations(fit), fit.posterior
    if sum(v.size for v in seen.variables) * posterior.chains * posterior.draws > _MOST_NUMBERS:
        raise ModelError(None, "There are too many multivariate observations to plot.")
    outcomes = predict(fit)
    quantities = Quantities(Posterior(dict(outcomes)), outcomes)
    row_of = {name: row for row, name in enumerate(quantities.names)}
    return quantities.take(np.array([row_of[name] for name in names])).reshape(len(names), -1)


def tail_area(mid_p: pd.Series) -> Floats:
    return np.asarray(np.minimum(mid_p, 1 - mid_p))


def most_surprising(table: pd.DataFrame) -> pd.DataFrame:
    """All the rows of a short table of mid p-values, or else the most extreme."""
    if len(table) <= _ALL_PANELS:
        return table
    return table.iloc[np.argsort(tail_area(table["mid_p"]), kind="stable")[:_WORST_PANELS]]


def fair_sample(fit: Fit, table: pd.DataFrame) -> pd.DataFrame:
    """Each of the first few variables' rows, or a random sample where they are too many."""
    groups = list(by_variable(table["name"].tolist()).values())[:MOST_VARIABLES]
    room = min(_MOST_POINTS, _MOST_NUMBERS // (fit.posterior.chains * fit.posterior.draws))
    random, most = np.random.default_rng(0), max(1, room // len(groups))
    samples = [np.sort(random.permutation(rows)[:most]) for rows in groups]
    return table.iloc[np.concatenate(samples)]
