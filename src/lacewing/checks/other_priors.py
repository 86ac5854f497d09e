"""Refits under other priors, side by side."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lacewing.checks.prior_statements import with_priors
from lacewing.errors import ConvergenceWarning, ModelError, listed
from lacewing.model import Fit, Model
from lacewing.model.executors import run_all
from lacewing.model.fit import HasFit, fit_of

if TYPE_CHECKING:
    import pandas as pd

AS_FITTED = "as fitted"
NOTABLE_SHIFT, NOTABLE_SD_RATIO = 0.25, 1.25
_MOST_NAMED = 5


@dataclass(frozen=True, repr=False)
class OtherPriors:
    """`fits` is keyed by the priors, the original first. `table` has a row for each and quantity.

    `shift` is the change of the mean in the original's sds, and `sd_ratio` the new sd over the old.
    `moved` says that one of them is notable, by more than two Monte Carlo errors.
    """

    fits: dict[str, Fit]
    table: pd.DataFrame

    @property
    def converged(self) -> bool:
        return all(fit.converged for fit in self.fits.values())

    def explain(self) -> str:
        return "\n".join(self._sentence(priors) for priors in list(self.fits)[1:])

    def _sentence(self, priors: str) -> str:
        if not (self.fits[priors].converged and self.fits[AS_FITTED].converged):
            return f"With {priors}, nothing can be said: one of the two runs did not converge."
        rows = self.table[(self.table["priors"] == priors) & self.table["moved"]]
        if rows.empty:
            return f"With {priors}, no mean moves by a quarter of its sd, nor any sd by a quarter."
        worst = rows.loc[rows["shift"].abs().nlargest(_MOST_NAMED).index]
        changes = [
            f"{name} moves by {shift:+.2f} sd and its sd is {ratio:.2f} times as large"
            for name, shift, ratio in worst[["name", "shift", "sd_ratio"]].to_numpy()
        ]
        rest = [f"{len(rows) - len(worst):,} more change"] * (len(rows) > len(worst))
        return f"With {priors}: {'; '.join(changes + rest)}."

    def __repr__(self) -> str:
        table = self.table.to_string(index=False, max_rows=40, float_format="{:.4g}".format)
        return f"{table}\n{self.explain()}"


def other_priors(
    fit: Fit | HasFit,
    *alternatives: Mapping[str, str],
    names: Sequence[str] | None = None,
    executor: Executor | None = None,
) -> OtherPriors:
    """Fit the program again under each alternative, such as `{"tau": "dgamma(0.5, 0.005)"}`.

    A prior is written in the program's own language. `names` are the variables to compare, by
    default those that are monitored.
    """
    if not alternatives or not all(isinstance(each, Mapping) and each for each in alternatives):
        raise ModelError(None, 'Give each set of priors as a mapping: {"tau": "dgamma(1, 1)"}.')
    fit = fit_of(fit)
    models = {
        listed([f"{name} ~ {law}" for name, law in each.items()]): with_priors(fit.model, each)
        for each in alternatives
    }
    fit.quantities(names)  # a wrong name is found before the refits
    monitor = fit.posterior.variables_behind(names or fit.keys())
    settings = fit.run.settings.recorded() | {"seed": fit.seed, "monitor": monitor}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # said below, with the priors named
        refits = run_all(_refit, [(model, settings) for model in models.values()], executor)
    fits = {AS_FITTED: fit, **dict(zip(models, refits, strict=True))}
    for priors, each in fits.items():
        if not each.converged:
            warnings.warn(f"{priors}: {each.verdict.explain()}", ConvergenceWarning, stacklevel=2)
    return OtherPriors(fits, _side_by_side(fits, names))


def _refit(model: Model, settings: dict[str, Any]) -> Fit:
    return model.sample(**settings, progress=False)


def _side_by_side(fits: Mapping[str, Fit], names: Sequence[str] | None) -> pd.DataFrame:
    import pandas as pd

    tables = []
    for priors, fit in fits.items():
        quantities, summary = fit.quantities(names), fit.verdict.summary
        found = summary.figures if summary.names == quantities.names else quantities.diagnose()
        columns = {"mean": found.mean, "sd": found.sd, "mcse": found.mcse}
        columns |= {"q2.5": found.q2_5, "q97.5": found.q97_5}
        table = pd.DataFrame({"name": quantities.names, "priors": priors, **columns})
        table["sd_error"] = np.fmax(found.sd_error, found.ess_bulk**-0.5)
        tables.append(table.set_axis(quantities.names))
    first = tables[0]
    for table in tables:
        spread = first["sd"].where(first["sd"] > 0)
        table["shift"], table["sd_ratio"] = (
            (table["mean"] - first["mean"]) / spread,
            table["sd"] / spread,
        )
        noise = (table["mcse"] ** 2 + first["mcse"] ** 2) ** 0.5 / spread
        sd_noise = (table["sd_error"] ** 2 + first["sd_error"] ** 2) ** 0.5
        stretch = np.log(table["sd_ratio"].where(table["sd_ratio"] > 0)).abs()
        table["moved"] = (table["shift"].abs() > np.fmax(NOTABLE_SHIFT, 2 * noise)) | (
            stretch > np.fmax(np.log(NOTABLE_SD_RATIO), 2 * sd_noise)
        )
    joined = pd.concat(tables).drop(columns="sd_error")
    order = np.argsort(first.index.get_indexer(joined.index), kind="stable")
    return joined.iloc[order].reset_index(drop=True)
