"""Periods of time, and random walks over them."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np

from lacewing.data import Table
from lacewing.data.dates import read_dates
from lacewing.errors import ModelError
from lacewing.ir.ops import Values

INTERACTIONS = ("I", "II", "III", "IV", "linear", "additive")
INTERACTION_ALIASES = {"1": "I", "2": "II", "3": "III", "4": "IV", "bernardinelli": "linear"}
_MOST_PERIODS = 500
_FORMS = "Write numbers, or years as in 2001-2005, 2001Q3, 2001-09 or 2001-09-30."


class InTime:
    """Which terms of time an interaction brings."""

    interaction: str | None

    @property
    def has_walk(self) -> bool:
        return self.interaction not in (None, "linear")

    @property
    def has_interaction(self) -> bool:
        return self.interaction in ("I", "II", "III", "IV")


@dataclass(frozen=True)
class Periods:
    """In order of time. `unit` is what a step of 1 in `times` is called."""

    column: str
    labels: list[str]
    times: Values
    unit: str

    @property
    def half_span(self) -> float:
        return float(np.ptp(self.times) / 2)

    @property
    def centred(self) -> Values:
        """From about -1 to 1, so that one prior suits a slope in any unit of time."""
        return np.asarray((self.times - self.times.mean()) / self.half_span)

    def walk_modes(self, order: int) -> tuple[Values, Values]:
        """Orthonormal columns, and the sd along each, of a walk with a typical variance of 1.

        What the walk leaves free is dropped: its level, and for order 2 its linear trend.
        """
        if len(self.times) <= order:
            raise ModelError("--walk", f"a walk of order {order} needs {order + 1} periods.")
        gaps = np.diff(self.centred)[:, None]
        steps = np.diff(np.eye(len(self.times)), axis=0)
        if order == 2:
            steps, gaps = np.diff(steps / gaps, axis=0), (gaps[1:] + gaps[:-1]) / 2
        _, roots, modes = np.linalg.svd(steps / np.sqrt(gaps), full_matrices=False)
        variances = np.square(modes.T / roots).sum(axis=1)
        return modes.T, 1 / (roots * np.exp(np.log(variances).mean() / 2))


def read_periods(
    table: Table, column: str, date_order: str | None = None
) -> tuple[Values, Periods]:
    """Each row's period, from 0."""
    name = table.name(column)
    labels, first, codes = np.unique(table.labels(column), return_index=True, return_inverse=True)
    if not 2 <= len(labels) <= _MOST_PERIODS:
        problem = f"{name} takes {len(labels):,} values, but --time needs 2 to {_MOST_PERIODS}."
        raise ModelError(table.origin, problem)
    if dates := _run_together(labels.tolist()):
        times, unit = _years(dates), "year"
    elif table.is_numeric(column):
        times, unit = table.numbers(column)[first], f"unit of {name}"
    else:
        times, unit = _years(labels.tolist()), "year"
    if np.isnan(times).any() and all(re.search(r"\d{4}", label) for label in labels):
        times = 1970 + read_dates(table, column, date_order).days[first] / 365.2425
    if np.isnan(times).any():
        k = int(np.isnan(times).argmax())
        raise table.error(first[k], column, f'"{labels[k]}" is not a time.', _FORMS)
    order = np.argsort(times, kind="stable")
    if (same := np.flatnonzero(np.diff(times[order]) == 0)).size:
        one, other = order[same[0] : same[0] + 2]
        problem = f'"{labels[one]}" and "{labels[other]}" begin at the same time.'
        raise table.error(first[other], column, problem, _FORMS)
    return np.argsort(order)[codes], Periods(name, labels[order].tolist(), times[order], unit)


def _run_together(labels: list[str]) -> list[str] | None:
    """200109, 200137 and 20010930 as months, weeks and days. As numbers they leap each New Year."""
    if all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d", label) for label in labels):
        return labels
    if not all(re.fullmatch(r"(19|20)\d{4}", x) for x in labels):
        return None
    parts = [(label[:4], int(label[4:])) for label in labels]
    if all(rest == (int(year) + 1) % 100 for year, rest in parts):  # financial years
        return [year for year, _ in parts]
    if all(1 <= rest <= 12 for _, rest in parts):
        return [f"{year}-{rest:02}" for year, rest in parts]
    if all(1 <= rest <= 53 for _, rest in parts):
        return [f"{year}-W{rest:02}" for year, rest in parts]
    return None


def _years(labels: list[str]) -> Values:
    """When each period begins. 2001-02 is a month only if another label has the same year."""
    has_months = len({label[:4] for label in labels}) < len(labels)

    def start(label: str) -> float:
        if found := re.fullmatch(r"(\d{4})\W?[Qq]([1-4])", label):
            return int(found[1]) + (int(found[2]) - 1) / 4
        if has_months and (found := re.fullmatch(r"(\d{4})\D(0?[1-9]|1[0-2])", label)):
            return int(found[1]) + (int(found[2]) - 1) / 12
        if found := re.fullmatch(r"(\d{4})(?: ?(?:\W|to) ?\d{2}(?:\d{2})?)?", label):
            return int(found[1])
        try:
            return 1 + date.fromisoformat(label[:10]).toordinal() / 365.2425
        except ValueError:
            return np.nan

    return np.array([start(label) for label in labels], float)
