"""Ranks fits of the same data, and says whether the data can tell them apart."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lacewing.checks.criteria import PENALTIES, Criterion, Dic, dic, standard_error, waic
from lacewing.checks.cross_validation import loo
from lacewing.checks.same_data import pairing
from lacewing.errors import ModelError, listed
from lacewing.model import Fit
from lacewing.model.fit import HasFit, fit_of

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("name", "elpd_loo", "se", "p_loo", "waic", "dic", "elpd_diff", "diff_se")
# A smaller difference is slight, and its standard error unreliable (Sivula and others 2020).
_SMALLEST_DIFFERENCE, _STANDARD_ERRORS = 4.0, 2.0


@dataclass(frozen=True, eq=False)
class Comparison:
    """`table` has the best fit first. `elpd_diff` is each fit's elpd less the best one's."""

    table: pd.DataFrame
    verdict: list[str]
    tied: list[str]  # the fits that the data do not separate from the best
    cautions: list[str]
    notes: list[str]
    loo: dict[str, Criterion]
    waic: dict[str, Criterion]
    dic: dict[str, Dic]

    @property
    def best(self) -> str:
        return str(self.table["name"].iloc[0])

    @property
    def trusted(self) -> bool:
        return not self.cautions

    def explain(self) -> str:
        return "\n".join([*self.cautions, *self.verdict, *self.notes])

    def __repr__(self) -> str:
        return f"{self.table.to_string(index=False, float_format='%.2f')}\n\n{self.explain()}"


def compare(
    fits: Mapping[str, Fit | HasFit], *, refit: int | None = None, executor: Executor | None = None
) -> Comparison:
    """By LOO, with WAIC and DIC beside it. `refit` and `executor` are those of `loo`.

    Raises:
        ModelError: If the fits are not of the same observations.
    """
    import pandas as pd

    if not isinstance(fits, Mapping):
        raise ModelError(None, 'Give the fits by name, as in compare({"a": one, "b": other}).')
    if len(fits) < 2:
        raise ModelError(None, "A comparison needs two fits or more.")
    first, named = next(iter(fits)), {name: fit_of(fit) for name, fit in fits.items()}
    orders = {name: pairing(first, named[first], name, fit) for name, fit in named.items()}
    loos = {name: loo(fit, refit=refit, executor=executor) for name, fit in named.items()}
    waics = {name: waic(fit) for name, fit in named.items()}
    dics = {name: dic(fit) for name, fit in named.items()}
    terms = {name: orders[name](loos[name].columns["elpd"]) for name in fits}
    names = sorted(fits, key=lambda name: -np.nan_to_num(loos[name].elpd, nan=-np.inf))
    rows = []
    for name in names:
        own, gaps = loos[name], terms[name] - terms[names[0]]
        difference = (own.elpd - loos[names[0]].elpd, standard_error(gaps, own.observations.counts))
        criteria = (own.elpd, own.se, own.p, waics[name].deviance, dics[name].deviance)
        rows.append((name, *criteria, *((0.0, 0.0) if name == names[0] else difference)))
    verdict, tied = _verdict([(row[0], -row[-2], row[-1]) for row in rows])
    notes = [
        f"{name}: {n}"
        for name in names
        for n in dict.fromkeys(loos[name].notes + waics[name].notes + dics[name].notes)
    ]
    notes.append(
        "Higher elpd is better. WAIC and DIC are on the deviance scale, where lower is better. "
        f"DIC's penalty is pV, {PENALTIES['pV']}."
    )
    cautions = [f"{name}: {caution}" for name in names for caution in loos[name].cautions]
    table = pd.DataFrame(rows, columns=list(COLUMNS), index=names)
    return Comparison(table, verdict, tied, cautions, notes, loos, waics, dics)


def _verdict(shortfalls: list[tuple[str, float, float]]) -> tuple[list[str], list[str]]:
    (best, _, _), *others = shortfalls
    tied = [
        name
        for name, gap, error in others
        if gap < _SMALLEST_DIFFERENCE or gap < _STANDARD_ERRORS * error
    ]
    if tied:
        lines = [f"The data cannot separate {listed([best, *tied])}."]
    else:
        lines = [f"{best} predicts best."]
    for name, gap, error in others:
        reading = "too little to choose by" if name in tied else "a clear difference"
        size = f"{gap:.1f}" + (f" (SE {error:.1f})" if np.isfinite(error) else "")
        lines.append(f"{name} is {size} behind {best} in elpd: {reading}.")
    return lines, tied
