"""A fit's quantities under the user's names, and the tables that are made from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lacewing.analyses.formulas.variables import Factor, Variables
from lacewing.analyses.regress.prediction import Cases, Predictor
from lacewing.analyses.regress.regression import Regression
from lacewing.data.cells import Numbers
from lacewing.errors import did_you_mean
from lacewing.model import Fit

QUANTILES = ["q50", "q2.5", "q97.5"]
_CHANCES_AVERAGED = 20_000_000


@dataclass(frozen=True)
class Estimates:
    """`names` gives, for each monitored variable, what its elements are called."""

    fit: Fit
    names: dict[str, list[str]]

    @cached_property
    def summary(self) -> pd.DataFrame:
        names = [name for each in self.names.values() for name in each]
        return self.fit.verdict.summary.to_frame().set_axis(names).assign(name=names)

    def of(self, *variables: str) -> pd.DataFrame:
        return self.summary.loc[[name for v in variables for name in self.names.get(v, [])]]

    @property
    def main(self) -> pd.DataFrame:
        """All but the effects of single groups."""
        return self.of(*(variable for variable in self.names if not variable[-1].isdigit()))

    def draws(self, name: str) -> Numbers:
        for variable, names in self.names.items():
            if name in names:
                values = self.fit[variable]
                return values.reshape(*values.shape[:2], -1)[:, :, names.index(name)]
        raise KeyError(f"There is no {name}. {did_you_mean(name, self.summary.index)}".strip())

    def ratios(self, prefix: str = "") -> pd.DataFrame:
        """Medians and limits, which unlike means survive the exponential."""
        with np.errstate(over="ignore"):
            found = pd.DataFrame(np.exp(self.of("b")[QUANTILES]))
        return found.set_axis([f"{prefix}ratio", f"{prefix}q2.5", f"{prefix}q97.5"], axis=1)


def ratio_table(estimates: Estimates, naive: Estimates | None) -> pd.DataFrame:
    parts = [estimates.ratios()] if naive is None else [naive.ratios("naive_"), estimates.ratios()]
    return pd.concat(parts, axis=1).rename_axis("name").reset_index()


def beside_naive(estimates: Estimates, naive: Estimates) -> pd.DataFrame:
    parts = [naive.of("b")[QUANTILES].add_prefix("naive_"), estimates.of("b")[QUANTILES]]
    return pd.concat(parts, axis=1).rename_axis("name").reset_index()


def groupings(regression: Regression, by: Sequence[str]) -> dict[str, Factor]:
    """Those asked for, or else the formula's own factors, two-valued columns and groups."""
    table = regression.table
    if by:
        return {name: Factor(*table.levels(name)) for name in by}
    variables, found = Variables(table), {}
    for node in [node for term in regression.design.terms.fixed for node in term]:
        value = variables.value(node)
        if isinstance(value, Factor) or np.unique(value).size == 2:
            found[str(node)] = variables.factor(node)
    return found | {each.name: each.group for each in regression.rows.varying}


def prevalence_table(regression: Regression, fit: Fit, groups: dict[str, Factor]) -> pd.DataFrame:
    """The mean chance of each true level among the rows of each group, beside the share read."""
    outcome, size = regression.outcome, len(regression.table)
    predictor = Predictor(regression, fit, fit.seed, max(500, _CHANCES_AVERAGED // size))
    groups = {"": Factor(np.zeros(size, np.intp), ["all"]), **groups}
    weights = np.ones(size) if outcome.trials is None else outcome.trials
    levels = outcome.levels or ["positive"]
    read = outcome.values[:, None]
    read = read == np.arange(1, len(levels) + 1) if outcome.levels else read
    sums = {
        name: np.zeros((len(g.levels), predictor.count, len(levels))) for name, g in groups.items()
    }
    for part, expected in predictor.expectations(Cases.fitted(regression)):
        chances = expected.reshape(predictor.count, -1, len(levels)).swapaxes(0, 1)
        chances = chances * weights[part, None, None]
        for name, group in groups.items():
            order = np.argsort(codes := group.codes[part], kind="stable")
            present, starts = np.unique(codes[order], return_index=True)
            sums[name][present] += np.add.reduceat(chances[order], starts)
    frames = []
    for name, group in groups.items():
        people = np.bincount(group.codes, weights)
        shares = sums[name] / np.maximum(people, 1)[:, None, None]
        for k, level in enumerate(levels):
            naive = np.bincount(group.codes, read[:, k]) / np.maximum(people, 1)
            columns = {"column": name, "group": group.levels, "outcome": level, "n": people}
            limits = np.quantile(shares[:, :, k], [0.5, 0.025, 0.975], axis=1)
            figures = dict(zip(["adjusted", "q2.5", "q97.5"], limits, strict=True))
            frames.append(pd.DataFrame({**columns, "naive": naive, **figures})[people > 0])
    return pd.concat(frames, ignore_index=True)
