"""Patients' rows, with every time in days and no unit guessed."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lacewing.data import Table
from lacewing.data.cells import Numbers
from lacewing.data.dates import read_dates, year_starts
from lacewing.errors import ModelError, listed

YEAR = 365.2425  # of age
UNITS = ("days", "weeks", "months", "years")
_SPELLINGS = {
    "days": "days?",
    "weeks": "weeks?|wks",
    "months": "months?|mos|mths",
    "years": "years?|yrs?",
}
_OLDEST = 125
_DEAD = {"dead", "died", "death", "deceased"}
_ALIVE = {"alive", "living", "censored", "lost", "emigrated"}


@dataclass(frozen=True)
class Columns:
    """The options that say what the table holds."""

    died: str
    death_codes: tuple[str, ...]
    time: str | None
    time_unit: str | None
    diagnosed: str | None
    exit: str | None
    entry: str | None
    age: str | None
    age_unit: str | None
    born: str | None
    date_order: str | None
    days_per_year: float


@dataclass(frozen=True)
class Patients:
    """Each is at risk from `entry` to `exit`, in days since diagnosis, if those differ.

    Attributes:
        age: At diagnosis, in years.
        diagnosed: In days since 1970 began.
    """

    table: Table
    entry: Numbers
    exit: Numbers
    died: NDArray[np.bool_]
    age: Numbers | None
    diagnosed: Numbers | None
    notes: list[str] = field(default_factory=list)

    def until(self, days: float, window: tuple[float, ...]) -> "Patients":
        """Followed for so long at most, and only within the calendar years of any window."""
        start, end = self.entry, np.minimum(self.exit, days)
        is_standard = np.zeros(len(start), bool)
        if window:
            if len(window) != 2 or window[0] > window[1]:
                raise ModelError("--window", "give the first and last year, as in 2015,2019.")
            if self.diagnosed is None:
                raise ModelError("--window", "this needs the dates of --diagnosed.")
            opens, closes = year_starts(np.array([window[0], window[1] + 1]))
            start = np.maximum(start, opens - self.diagnosed)
            end = np.minimum(end, closes - self.diagnosed)
            # Those who lived until the window opened are a healthier mix than all who might have.
            is_standard = (opens - days < self.diagnosed) & (self.diagnosed < closes)
            is_standard &= self.exit > 0
        if not (is_followed := start < end).any():
            raise ModelError(self.table.origin, "No patient is followed in the time asked for.")
        kept = is_followed | is_standard
        start, end = (np.where(is_followed, each, days) for each in (start, end))
        left_out = ["Patients with no time at risk in the follow-up asked for are left out."]
        return Patients(
            self.table.take(kept),
            start[kept],
            end[kept],
            (self.died & is_followed & (self.exit <= end))[kept],
            None if self.age is None else self.age[kept],
            None if self.diagnosed is None else self.diagnosed[kept],
            self.notes + left_out * (not kept.all()),
        )

    def risk_sets(self, among: Any = True) -> tuple[Numbers, Numbers, Numbers]:
        """Each day with deaths among those patients, how many, and how many were at risk."""
        among = np.broadcast_to(among, self.died.shape)
        times, deaths = np.unique(self.exit[among & self.died], return_counts=True)
        entered, left = (np.searchsorted(np.sort(t[among]), times) for t in (self.entry, self.exit))
        return times, deaths.astype(float), (entered - left).astype(float)


def read_patients(table: Table, columns: Columns) -> Patients:
    reader = _Reader(table, columns)
    diagnosed = reader.dates(columns.diagnosed) if columns.diagnosed else None
    if bool(columns.time) == bool(columns.exit):
        raise ModelError("--time", "give either this, or the dates of --diagnosed and --exit.")
    last = columns.time or columns.exit or ""
    exit = reader.lengths(last) if columns.time else reader.since(diagnosed, last, "--exit")
    lost = reader.lost_to_rounding(last) if columns.time else 0
    exit, entry = exit + lost, np.zeros(len(table))
    if columns.entry:
        if columns.time and table.is_numeric(columns.entry):
            entry = reader.lengths(columns.entry)
            entry = np.where(entry > 0, np.minimum(entry + lost, np.maximum(entry, exit)), 0)
        else:
            entry = reader.since(diagnosed, columns.entry, "--entry")
        reader.refuse(entry > exit, columns.entry, "Follow-up begins after it ends.")
    age = reader.ages(diagnosed)
    reader.refuse(
        exit / YEAR + (0 if age is None else age) > _OLDEST,
        last,
        f"This patient would have lived beyond {_OLDEST}.",
        "Check the units of time and age, and look for codes such as 9999.",
    )
    died = reader.deaths()
    if not (exit > entry).any():
        raise ModelError(table.origin, "No patient has any time at risk.")
    if (is_instant := died & (exit == entry)).any():
        least = (exit - entry)[exit > entry].min() / 2
        exit = exit + is_instant * least
        reader.notes.append(
            f"Deaths with no time at risk are kept, and given {least:.3g} days, which is half "
            "the shortest time. Remove any that are known only from a death certificate."
        )
    return Patients(table, entry, exit, died, age, diagnosed, reader.notes)


@dataclass
class _Reader:
    table: Table
    columns: Columns
    notes: list[str] = field(default_factory=list)

    def refuse(self, wrong: NDArray[np.bool_], column: str, problem: str, advice: str = "") -> None:
        if wrong.any():
            raise self.table.error(int(wrong.argmax()), column, problem, advice)

    def dates(self, column: str) -> Numbers:
        dates = read_dates(self.table, column, self.columns.date_order)
        if dates.is_rough:
            name = self.table.name(column)
            self.notes.append(f"Where {name} gives only a year or a month, its middle is used.")
        return dates.days

    def since(self, diagnosed: Numbers | None, column: str, option: str) -> Numbers:
        if diagnosed is None:
            raise ModelError(option, "dates here need the dates of --diagnosed.")
        days = self.dates(column) - diagnosed
        self.refuse(days < 0, column, "This date is before the diagnosis.")
        return days

    def lengths(self, column: str) -> Numbers:
        return self.table.numbers(column, lower=0) * self._days_in_unit(column)

    def lost_to_rounding(self, column: str) -> float:
        """In days. Whole months or years that begin at 0 are completed ones."""
        values, days = self.table.numbers(column), self._days_in_unit(column)
        if days == 1 or (values % 1).any():
            return 0
        name = self.table.name(column)
        if values.min() > 0:
            self.notes.append(f"{name} is whole and never 0, so it is taken as exact.")
            return 0
        self.notes.append(f"{name} counts completed units from 0, so half of one is added to it.")
        return days / 2

    def _days_in_unit(self, column: str) -> float:
        name = self.table.name(column)
        if (unit := self._unit(name, self.columns.time_unit, "--time-unit")) is None:
            problem = f"the heading {name} does not say what unit it is in."
            raise ModelError("--time-unit", problem, f"Give one of {listed(UNITS)}.")
        return _days_in(unit, self.columns.days_per_year)

    def _unit(self, heading: str, given: str | None, option: str) -> str | None:
        words = re.sub("(?<=[a-z])(?=[A-Z])", " ", heading).lower()
        named = [u for u in UNITS if re.search(f"(?<![a-z])({_SPELLINGS[u]})(?![a-z])", words)]
        if len(named) != 1:
            return given
        if given not in (None, named[0]):
            problem = f"this is {given}, but the heading {heading} says {named[0]}."
            raise ModelError(option, problem, "Correct the option, or rename the column.")
        if not given:
            self.notes.append(f"{heading} is in {named[0]}, as its heading says.")
        return named[0]

    def ages(self, diagnosed: Numbers | None) -> Numbers | None:
        column, born = self.columns.age, self.columns.born
        if born:
            if column or diagnosed is None:
                raise ModelError("--born", "this goes with --diagnosed, in place of --age.")
            # Half a day keeps a diagnosis on a birthday on the right side of it.
            ages = (diagnosed - self.dates(born) + 0.5) / YEAR
            self.refuse(ages < 0, born, "This date is after the diagnosis.")
            return ages
        if not column:
            return None
        name, values = self.table.name(column), self.table.numbers(column, lower=0)
        unit = self._unit(name, self.columns.age_unit, "--age-unit")
        if unit is None:
            self.notes.append(f"{name} is taken to be in years; --age-unit says otherwise.")
        ages = values * (_days_in(unit or "years", YEAR) / YEAR)
        advice = "Give --age-unit if it is not in years, and look for codes such as 999."
        self.refuse(ages > _OLDEST, column, f"This age is above {_OLDEST} years.", advice)
        if unit in (None, "years") and (values % 1 == 0).all():
            self.notes.append(f"{name} is in completed years, so half a year is added to it.")
            return ages + 0.5
        return ages

    def deaths(self) -> NDArray[np.bool_]:
        column, codes = self.columns.died, self.columns.death_codes
        if codes or not self.table.is_numeric(column):
            found, which = np.unique(self.table.labels(column), return_inverse=True)
            words = [label.casefold() for label in found.tolist()]
            if absent := [code for code in codes if code.casefold() not in words]:
                raise ModelError("--death-codes", f"{column} is never {listed(absent)}.")
            if codes or set(words) <= _DEAD | _ALIVE:
                return np.isin(words, [code.casefold() for code in codes] or [*_DEAD])[which]
        advice = "Say which values mean death with --death-codes."
        if re.match("alive|cens", name := self.table.name(column), re.IGNORECASE):
            raise ModelError("--died", f"a 1 in {name} may not mean a death.", advice)
        try:
            return np.asarray(self.table.flags(column) == 1)
        except ModelError as error:
            raise ModelError(error.where, error.problem, advice) from None


def _days_in(unit: str, year: float) -> float:
    return {"days": 1, "weeks": 7, "months": year / 12, "years": year}[unit]
