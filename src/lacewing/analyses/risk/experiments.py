"""The feeding trial, the monitoring of the source and the die-off experiments, from tables."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lacewing.data import Table
from lacewing.data.cells import cell_number
from lacewing.errors import ModelError, listed, show_number
from lacewing.posterior.draws import Floats

_MOST_GROUPS, _MOST_PEOPLE, _DOSES = 2_000, 10**7, (1e-9, 1e14)
_SIDES = {"<": -1, "≤": -1, ">": 1, "≥": 1}
_NOT_DETECTED = ("", "nd", "n.d.", "bdl", "not detected", "<lod", "<loq", "<dl")


@dataclass(frozen=True)
class Trial:
    origin: str
    dose: Floats
    total: Floats
    infected: Floats


@dataclass(frozen=True)
class Counts:
    origin: str
    count: Floats
    volume: Floats


@dataclass(frozen=True)
class Readings:
    """`side` is -1 where the truth is below `log10`, 1 where it is above, and otherwise 0."""

    origin: str
    log10: Floats
    side: Floats


@dataclass(frozen=True)
class DieOff:
    readings: Readings
    time: Floats
    experiment: NDArray[np.intp]
    names: list[str]

    @property
    def middles(self) -> Floats:
        return np.asarray(np.bincount(self.experiment, self.time) / np.bincount(self.experiment))

    @property
    def centred_time(self) -> Floats:
        return np.asarray(self.time - self.middles[self.experiment])


def read_trial(table: Table, dose: str, total: str, infected: str, notes: list[str]) -> Trial:
    doses = table.numbers(dose, lower=0, upper=_DOSES[1])
    totals, cases = table.numbers(total, False, 0, _MOST_PEOPLE, True), table.counts(infected)
    if len(table) > _MOST_GROUPS:
        problem = f"There are {len(table):,} dose groups, and the limit is {_MOST_GROUPS:,}."
        raise ModelError(table.origin, problem, "Give one row for each dose, not each subject.")
    for row in np.flatnonzero(cases > totals).tolist():
        problem = f"{cases[row]:.0f} were infected, but only {totals[row]:.0f} were dosed."
        raise table.error(row, infected, problem)
    for row in np.flatnonzero((doses == 0) & (cases > 0)).tolist():
        problem = "some were infected at a dose of 0, which no dose-response form allows."
        raise table.error(row, infected, problem, "If doses are logarithms, give the doses.")
    for row in np.flatnonzero((doses > 0) & (doses < _DOSES[0])).tolist():
        raise table.error(row, dose, f"a dose must be 0, or at least {_DOSES[0]:g}.")
    kept = (doses > 0) & (totals > 0)
    if not kept.any():
        raise ModelError(table.origin, "Nobody in this trial was given a dose above 0.")
    if not kept.all():
        notes.append(f"Rows of the trial with no dose or no subjects are left out: {sum(~kept)}.")
    return Trial(table.origin, doses[kept], totals[kept], cases[kept])


def read_monitoring(table: Table) -> Counts | Readings:
    count = _first_of(table, "count", "counts", "concentration")
    if count == "concentration":
        return _readings(table, count)
    volume = table.numbers("volume", lower=0, upper=1e12)
    for row in np.flatnonzero(volume < 1e-12).tolist():
        raise table.error(row, "volume", "the volume examined must be above 0.")
    return Counts(table.origin, table.numbers(count, False, 0, 2e9, True), volume)


def read_die_off(table: Table) -> DieOff:
    column = _first_of(table, "log10_count", "count", "counts", "concentration")
    readings = _readings(table, column, is_log=column == "log10_count")
    time = table.numbers(_first_of(table, "time", "days", "day", "hours"), lower=0, upper=1e9)
    codes, names = np.zeros(len(table), np.intp), ["all"]
    if "experiment" in table:
        table.refuse_respelled("experiment", "Use one spelling.")
        codes, names = table.levels("experiment")
    measured = readings.side == 0
    for k in np.flatnonzero(np.bincount(codes, measured) == 0):
        row = int((codes == k).argmax())
        raise table.error(row, column, "every reading of this experiment is beyond a limit.")
    distinct = len(np.unique([codes[measured], time[measured]], axis=1).T)
    if distinct == len(names) or measured.sum() < len(names) + 2:
        problem = "There are too few measured readings to give a rate of die-off and its scatter."
        raise ModelError(table.origin, problem, "An experiment needs three, at two or more times.")
    return DieOff(readings, time, codes, names)


def _first_of(table: Table, *names: str) -> str:
    if not len(table):
        raise ModelError(table.origin, "There are no rows.")
    for name in names:
        if name in table:
            return name
    problem = f"This needs a column called {', '.join(names[:-1])} or {names[-1]}."
    raise ModelError(table.origin, problem, f"The columns are {listed(table.names[:20])}.")


def _readings(table: Table, column: str, is_log: bool = False) -> Readings:
    """`<0.1` is below its limit. So is a 0, a blank or ND, or a lower value, beside a `limit`."""
    limit_column = next((name for name in ("limit", "detection_limit") if name in table), None)
    limits = np.full(len(table), np.nan)
    if limit_column:
        limits = table.numbers(limit_column, missing=True, lower=None if is_log else 0)
    if table.is_numeric(column):
        values, side = table.numbers(column, missing=True), np.zeros(len(table))
    else:
        cells = table.labels(column, missing=True).tolist()
        values, side = np.array([_cell(table, *each, column) for each in enumerate(cells)]).T
    if not is_log:
        for row in np.flatnonzero(values < 0).tolist():
            problem = f"it is {show_number(values[row])}, but it cannot be negative."
            raise table.error(row, column, problem)
        values, limits = (np.log10(np.where(x > 0, x, np.nan)) for x in (values, limits))
    is_under = np.isnan(values) | ((side == 0) & (values < limits))
    values, side = np.where(is_under, limits, values), np.where(is_under, -1, side)
    for row in np.flatnonzero(np.isnan(values)).tolist():
        advice = "Write the detection limit, as in <0.1, or give it in a column called limit."
        raise table.error(row, column, "nothing was detected here, but there is no limit.", advice)
    for row in np.flatnonzero(abs(values) > 20).tolist():
        raise table.error(row, column, "the amount must lie between 1e-20 and 1e20.")
    return Readings(table.origin, values, side)


def _cell(table: Table, row: int, text: str, column: str) -> tuple[float, int]:
    if text.casefold() in _NOT_DETECTED:
        return np.nan, 0
    side = _SIDES.get(text[0], 0)
    value = cell_number(text[1:].removeprefix("=").strip() if side else text)
    if value is None:
        advice = "Write a number with a decimal point, or a limit such as <0.1 or >2400."
        raise table.error(row, column, f'"{text}" is not an amount.', advice)
    return value, side
