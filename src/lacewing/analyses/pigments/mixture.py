"""The samples, scaled and weighted, with the ratios that are to explain them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from lacewing.analyses.pigments.ratios import BIOMASS, LARGEST, Ratios
from lacewing.data import Table
from lacewing.errors import ModelError, did_you_mean, listed
from lacewing.posterior.draws import Floats

_MOST_SAMPLES = 20_000


@dataclass(frozen=True)
class Mixture:
    """`measured` is samples by pigments in the user's units, and `scaled` is what is fitted."""

    names: list[str]
    measured: Floats
    ratios: Ratios
    weighting: str

    @property
    def is_per_biomass(self) -> bool:
        """Then the reference is a column of ones, and each sample's amounts sum to 1."""
        return self.ratios.pigments[-1] == BIOMASS

    @property
    def totals(self) -> Floats:
        sums = self.measured.sum(axis=1, keepdims=True)
        return np.ones_like(sums) if self.is_per_biomass else np.asarray(sums)

    @property
    def scaled(self) -> Floats:
        return self.measured / self.totals

    @property
    def weights(self) -> Floats:
        """For each pigment, one over the size of its errors."""
        means = self.scaled.mean(axis=0)
        if self.weighting == "equal":
            return np.ones(len(means))
        if self.weighting == "phytoclass":
            return np.append(1 / means[:-1].clip(min=1 / 30), 1)
        return np.asarray(1 / (0.1 * means + 0.001))


def read_mixture(
    table: Table, ratios: Ratios, sample: str | None, weighting: str, notes: list[str]
) -> Mixture:
    if len(table) > _MOST_SAMPLES:
        problem = f"there are {len(table):,} samples, and the limit is {_MOST_SAMPLES:,}."
        raise ModelError(table.origin, problem, "Analyse each region or season apart.")
    pigments = [each for each in ratios.pigments if each != BIOMASS]
    if lacking := [each for each in pigments if each not in table]:
        problem = f"there is no column for {listed(lacking)}, which the ratios have."
        advice = f"If not measured, give --omit {','.join(lacking)}."
        advice = f"{did_you_mean(lacking[0], table.names)} {advice}"
        raise ModelError(table.origin, problem, advice.strip())
    columns = [table.numbers(each, lower=0, upper=LARGEST) for each in pigments]
    if BIOMASS in ratios.pigments:
        columns.append(np.ones(len(table)))
    if not columns[-1].all():
        problem = f"{pigments[-1]} is 0, so there is nothing to share among the taxa."
        raise table.error(int(columns[-1].argmin()), pigments[-1], problem, "Remove the row.")
    used = [table.name(each) for each in pigments]
    sample = table.name(sample) if sample else _naming_column(table, used)
    if unused := [each for each in table.names if each not in (*used, sample)]:
        notes.append(f"These columns of the samples were not used: {listed(unused)}.")
    names = table.labels(sample).tolist() if sample else [str(k + 1) for k in range(len(table))]
    for row, name in enumerate(names):
        if sample and name.casefold() in ("total", "sum", "mean", "average"):
            raise table.error(row, sample, f'"{name}" is not a sample.', "Remove the row.")
    times = Counter(names)
    names = [f"{name} (row {k})" if times[name] > 1 else name for k, name in enumerate(names, 1)]
    return Mixture(names, np.column_stack(columns), ratios, weighting)


def _naming_column(table: Table, pigments: list[str]) -> str | None:
    if "sample" in table:
        return table.name("sample")
    if table.row_names is not None:
        return "row.names"
    first = table.names[0]
    if first in pigments or not all(table.labels(first, missing=True)):
        return None
    is_name = not table.is_numeric(first) or (table.numbers(first).clip(min=0.5) % 1 == 0).all()
    return first if is_name else None
