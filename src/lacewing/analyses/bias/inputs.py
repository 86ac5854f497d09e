"""The 2x2 table and the beliefs about its biases, as users give them."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lacewing.analyses.beta_statements import Belief, parse_belief
from lacewing.analyses.bias.corrections import CELLS, CONFOUNDER, SELECTION, Study, accuracy_names
from lacewing.analyses.bias.sides import grid_counts, sides_of
from lacewing.analyses.counting import count_column
from lacewing.data import Table
from lacewing.errors import ModelError, listed
from lacewing.posterior.draws import Floats

MOST_PEOPLE = 10**12  # beyond this, rounding error in the log likelihood disturbs the sampler
_NUMBER = r"(\d+\.?\d*|\.\d+)"
_RATIO = re.compile(rf"(?:between |from )?{_NUMBER}(?: ?(?:to|and|-|\u2013) ?{_NUMBER})?")


@dataclass(frozen=True)
class RatioBelief:
    """A log-normal distribution, or a fixed value when `log_sd` is 0."""

    median: float
    log_sd: float = 0.0

    @property
    def fixed(self) -> float | None:
        return None if self.log_sd else self.median

    @property
    def sentence(self) -> str:
        if not self.log_sd:
            return f"Fixed at {self.median:.6g}, with no uncertainty."
        lower, upper = self.quantile([0.025, 0.975])
        return f"Log-normal; its 95% interval is {lower:.3g} to {upper:.3g}."

    def quantile(self, probability: ArrayLike) -> Floats:
        return np.asarray(self.median * np.exp(self.log_sd * special.ndtri(np.array(probability))))


Beliefs = Mapping[str, Belief | RatioBelief]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_counts(
    table: Table | None,
    typed: Sequence[int | None],
    exposure: str,
    outcome: str,
    count: str | None,
    notes: list[str],
) -> Floats:
    absent = [flag(name) for name, value in zip(CELLS, typed, strict=True) if value is None]
    if table is not None and len(absent) < len(CELLS):
        raise ModelError("TABLE", "counts were typed too.", "Give a file or four counts, not both.")
    if table is None and absent:
        advice = "Give all four counts, or a file with a row for each person or cell."
        raise ModelError(listed(absent), "this is needed.", advice)
    if table is None:
        counts = np.array(typed, float).reshape(2, 2)
    elif not count and (grid := grid_counts(table, exposure, outcome)) is not None:
        counts = grid
    else:
        cell = 3 - 2 * sides_of(table, outcome, "outcome") - sides_of(table, exposure, "exposure")
        used = [table.name(outcome), table.name(exposure)]
        count = count or ("count" if "count" in table else None)
        count = count or count_column(table, used, cell.astype(np.intp), notes)
        weights = table.counts(count) if count else np.ones(len(table))
        _refuse_uncounted_cells(table, cell, count)
        counts = np.bincount(cell.astype(int), weights, 4).astype(float).reshape(2, 2)
    where = "the table" if table is None else table.origin
    margins = ("cases", "non-cases", "exposed people", "unexposed people")
    for margin, total in zip(margins, [*counts.sum(axis=1), *counts.sum(axis=0)], strict=True):
        if not total:
            raise ModelError(where, f"there are no {margin}, so there is nothing to compare.")
    if counts.sum() > MOST_PEOPLE:
        raise ModelError(where, f"the counts may add up to at most {MOST_PEOPLE:,}.")
    return counts


def _refuse_uncounted_cells(table: Table, cell: Floats, count: str | None) -> None:
    if not count and sorted(cell) == [0, 1, 2, 3]:
        problem = "there is one row for each cell of the table, but no column of counts is named."
        raise ModelError(table.origin, problem, "Name it with --count.")


def read_beliefs(stated: Mapping[str, str | None], study: Study) -> Beliefs:
    beliefs: dict[str, Belief | RatioBelief] = {
        name: (_parse_ratio if name.endswith("ratio") else parse_belief)(said, flag(name))
        for name, said in stated.items()
        if said
    }
    accuracy = ("sensitivity", "specificity")
    groups = [accuracy, SELECTION, CONFOUNDER]
    groups += [(f"comparison_{q}", q) for q in accuracy if f"comparison_{q}" in beliefs]
    for group in groups:
        absent = [flag(name) for name in group if name not in beliefs]
        if 0 < len(absent) < len(group):
            given = listed([flag(name) for name in group if name in beliefs])
            advice = "Give 1 for a perfect value." if group == accuracy else ""
            raise ModelError(listed(absent), f"this is needed with {given}.", advice)
    if "selection_ratio" in beliefs and (study.measure == "risk" or SELECTION[0] in beliefs):
        raise ModelError(
            "--selection-ratio",
            "this corrects only an odds ratio, and takes the place of the four chances.",
            f"Give {listed([flag(name) for name in SELECTION])} alone.",
        )
    for name in SELECTION:
        if name in beliefs and beliefs[name].fixed == 0:
            raise ModelError(flag(name), "a chance of selection must be above 0.")
    if "sensitivity" in beliefs:
        for pair in zip(*(accuracy_names(beliefs, q) for q in accuracy), strict=True):
            if sum(beliefs[name].quantile(0.5) for name in pair) <= 1 + 1e-9:
                raise ModelError(
                    listed([flag(name) for name in pair]),
                    "these describe a classification that is no better than chance.",
                    "Their medians must add up to more than 1.",
                )
    return beliefs


def _parse_ratio(statement: str, where: str) -> RatioBelief:
    found = _RATIO.fullmatch(" ".join(statement[:100].lower().split()))
    lower, upper = (float(found[1]), float(found[2] or found[1])) if found else (0, 0)
    if not 1e-6 <= lower <= upper <= 1e6:
        raise ModelError(
            where,
            f'"{statement}" is not a ratio or a range of ratios.',
            'Write a positive number ("2.5") or a 95% range, with the smaller first ("1.5 to 4").',
        )
    if lower == upper:
        return RatioBelief(lower)
    return RatioBelief(math.sqrt(lower * upper), math.log(upper / lower) / (2 * 1.959964))
