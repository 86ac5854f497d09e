"""A life table, and the hazard that each patient meets in it as they age and the years pass."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lacewing.analyses.survival.patients import YEAR, Patients
from lacewing.data import Table
from lacewing.data.cells import Numbers
from lacewing.data.dates import year_starts, years_of
from lacewing.errors import ModelError, listed

_PER_YEAR = {"per-day": YEAR, "per-year": 1, "per-1000": 1e-3, "per-100000": 1e-5}
RATE_UNITS = (*_PER_YEAR, "death-probability", "survival-probability")
_HEADINGS = {  # without case or punctuation
    "per-day": ".*(perday|daily).*",
    "per-100000": ".*per(100000|100k).*",
    "per-1000": ".*per1000([a-z].*)?",
    "per-year": "n?mx|(hazard|rate)peryear",
    "death-probability": "n?qx|deathprobability",
    "survival-probability": "n?px|survivalprobability",
}
_OTHER_FUNCTIONS = "n?[lderat]x"
_SEXES = {"m": "male", "men": "male", "males": "male"}
_SEXES |= {"f": "female", "women": "female", "females": "female"}
_PLAUSIBLE = (0.002, 0.25)  # deaths a year at 70 to 79, in any population
_OPEN_FROM, _AGES, _MOST_CELLS = 85, 151, 100_000_000


@dataclass(frozen=True)
class Layout:
    """The options that say what the life table holds."""

    rate: str | None
    unit: str | None
    match: Sequence[str]
    nearest_year: bool


@dataclass(frozen=True)
class Background:
    """`hazards` is deaths a day by stratum, calendar year and age; NaN where there are none."""

    patients: Patients
    origin: str
    hazards: Numbers
    first_year: int
    stratum: NDArray[np.intp]
    strata: list[str]
    is_borrowed: NDArray[np.bool_]
    notes: list[str] = field(default_factory=list)

    def _look_up(self, who: NDArray[np.intp], days: Numbers) -> tuple[Numbers, Numbers]:
        """The hazard just after so many days from diagnosis, and the day when it next changes."""
        assert self.patients.age is not None
        age, days = self.patients.age[who], days + 1e-6
        attained = np.floor(age + days / YEAR)
        change, year = (attained + 1 - age) * YEAR, np.zeros(len(who), int)
        if self.patients.diagnosed is not None and self.first_year:
            diagnosed = self.patients.diagnosed[who]
            starts = year_starts(self.first_year + np.arange(self.hazards.shape[1] + 1.0))
            year = np.searchsorted(starts, diagnosed + days, "right") - 1
            change = np.minimum(change, starts[year + 1] - diagnosed)
        at = self.stratum[who], year, np.minimum(attained, _AGES - 1).astype(int)
        hazard = self.hazards[at]
        is_at_risk = (days > self.patients.entry[who]) & (days < self.patients.exit[who])
        if (lacking := np.isnan(hazard) | (self.is_borrowed[year] & is_at_risk)).any():
            raise self._gap(*(int(each[lacking.argmax()]) for each in at))
        return hazard, change

    def _gap(self, stratum: int, year: int, age: int) -> ModelError:
        if self.is_borrowed[year] and not np.isnan(self.hazards[stratum, year, age]):
            problem = f"Patients are at risk in {self.first_year + year}, which has no rates here."
            return ModelError(self.origin, problem, "Add that year, or give --nearest-year.")
        when = f"year {self.first_year + year}" * bool(self.first_year)
        cell = ", ".join(filter(None, [f"age {age}", when, self.strata[stratum]]))
        return ModelError(self.origin, f"There is no rate for {cell}, which patients reach.")

    def integral(self, start: Numbers | float, end: Numbers | float) -> Numbers:
        """Each patient's expected deaths between those days from diagnosis."""
        total = np.zeros(len(self.stratum))
        now, last = total + start, total + end
        who = np.flatnonzero(now < last - 1e-5)
        while who.size:
            hazard, change = self._look_up(who, now[who])
            step = np.minimum(change, last[who])
            total[who] += hazard * (step - now[who])
            now[who] = step
            who = who[step < last[who] - 1e-5]
        return total

    def at_exit(self) -> Numbers:
        """Deaths a day."""
        return self._look_up(np.arange(len(self.stratum)), self.patients.exit - 1e-4)[0]


def read_background(table: Table, layout: Layout, patients: Patients, days: float) -> Background:
    """For `days` from each diagnosis, which may lie beyond the table: they are only projected."""
    if patients.age is None:
        raise ModelError("--life-table", "this needs the patients' --age, or --born.")
    rate, unit = _rate_column(table, layout)
    notes = [f"The life table's {rate} is read as {unit}."]
    youngest, oldest = _spans(table, "age", 0, _AGES - 1)
    if (youngest == oldest).all() and ((youngest % 5 == 0) | (youngest == 1)).all():
        oldest = np.where(youngest == 0, 4 * (1 not in youngest), youngest // 5 * 5 + 4)
    if "probability" in unit and (oldest > youngest).any():
        notes.append("Each of its probabilities is taken to span the whole of its age group.")
    yearly = _yearly_hazards(table, rate, unit, oldest - youngest + 1)
    _verify_plausible(yearly[(youngest >= 70) & (youngest < 80)], rate, unit)

    first_year, years = 0, 1
    first = last = np.zeros(len(table), int)
    if "year" in table:
        if patients.diagnosed is None:
            raise ModelError("--diagnosed", "this is needed, as the life table has years.")
        first, last = _spans(table, "year", 1700, 2200)
        reach = years_of(np.array([patients.diagnosed.min(), patients.diagnosed.max() + days + 1]))
        first_year = int(min(reach[0], first.min()))
        years = int(max(reach[1], last.max())) - first_year + 1
    keys = _keys(table, layout, rate, patients.table)
    own, theirs, strata = _strata(table, patients.table, keys)
    matched = ["attained age", *["calendar year"] * bool(first_year), *keys]
    notes.append(f"It is matched to patients by {listed(matched)}.")
    if len(strata) * years * _AGES > _MOST_CELLS:
        problem = f"{len(strata):,} strata, {years} years and every age make too large a table."
        raise ModelError(table.origin, problem, f"The limit is {_MOST_CELLS:,} cells.")

    hazards = np.full((len(strata), years, _AGES), np.nan)
    rows = np.flatnonzero(own >= 0)
    rows, year = _spread(rows, first[rows] - first_year, last[rows] - first_year)
    again, age = _spread(np.arange(len(rows)), youngest[rows], oldest[rows])
    rows = rows[again]
    cell = np.ravel_multi_index((own[rows], year[again], age), hazards.shape)
    order = np.argsort(cell, kind="stable")
    if (twice := np.flatnonzero(np.diff(cell[order]) == 0)).size:
        problem = f"An earlier row has the same {listed(matched)}."
        advice = "If another column tells them apart, patients need it too: name it in --match."
        raise table.error(rows[order[twice[0] + 1]], rate, problem, advice)
    hazards.flat[cell] = yearly[rows] / YEAR

    known = np.isfinite(hazards)
    if not known.any():
        raise ModelError(table.origin, f"{rate} holds no rates for these patients.")
    top = int(np.flatnonzero(known.any(axis=(0, 1)))[-1])
    if top >= _OPEN_FROM:
        hazards[..., top:] = hazards[..., top, None]
        if (patients.age + patients.exit / YEAR).max() >= top + 1:
            notes.append(f"Its rates at age {top} stand for all older ages.")
    hazards[np.isinf(hazards)] = np.nan
    present = np.flatnonzero(known.any(axis=(0, 2)))
    nearest = present[abs(np.arange(years)[:, None] - present).argmin(axis=1)]
    is_borrowed = nearest != np.arange(years)
    if is_borrowed.any():
        use = "wherever they are needed" if layout.nearest_year else "only to project deaths"
        notes.append(f"Years that it lacks take the rates of the nearest year, {use}.")
    is_borrowed &= not layout.nearest_year
    return Background(
        patients, table.origin, hazards[:, nearest], first_year, theirs, strata, is_borrowed, notes
    )


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _unit_of(heading: str) -> str | None:
    return next((u for u, form in _HEADINGS.items() if re.fullmatch(form, _bare(heading))), None)


def _rate_column(table: Table, layout: Layout) -> tuple[str, str]:
    if layout.rate:
        rate = table.name(layout.rate)
    else:
        found = [name for name in table.names if _unit_of(name)]
        found = found or [n for n in table.names if re.search("rate|hazard|prob", _bare(n))]
        if not found or (len(found) > 1 and (layout.unit or not _unit_of(found[0]))):
            problem = "say which column of the life table holds the rates."
            raise ModelError("--rate", problem, f"Its columns are {listed(table.names)}.")
        rate = found[0]
    if not (unit := layout.unit or _unit_of(rate)):
        problem = f"the life table's heading {rate} does not say what it holds."
        raise ModelError("--rate-unit", problem, f"Give one of {listed(RATE_UNITS)}.")
    return rate, unit


def _yearly_hazards(table: Table, rate: str, unit: str, width: NDArray[np.intp]) -> Numbers:
    """Infinite where death is certain, as in a table's last row."""
    if unit in _PER_YEAR:
        return table.numbers(rate, missing=True, lower=0) * _PER_YEAR[unit]
    chance = table.numbers(rate, missing=True, lower=0, upper=1)
    with np.errstate(divide="ignore"):
        return np.asarray(-np.log(1 - chance if unit == "death-probability" else chance) / width)


def _verify_plausible(at_seventy: Numbers, rate: str, unit: str) -> None:
    known = at_seventy[~np.isnan(at_seventy)]
    if known.size and not _PLAUSIBLE[0] <= (typical := np.median(known)) <= _PLAUSIBLE[1]:
        raise ModelError(
            "--rate-unit",
            f"read as {unit}, {rate} gives {typical:.2g} deaths per person-year at ages 70 to 79. "
            "Populations have about 0.03.",
            f"Give one of {listed(RATE_UNITS)}.",
        )


def _spans(
    table: Table, column: str, least: int, most: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first and last year of each row's 57, 55-59, 110+ or <1."""
    labels, first, codes = np.unique(table.labels(column), return_index=True, return_inverse=True)
    ends = []
    for label, row in zip(labels.tolist(), first, strict=True):
        text = re.sub(r"^< ?1$", "0", label)
        found = re.fullmatch(r"(\d{1,4})(?:\.0+| ?\+| ?(?:\W|to) ?(\d{1,4}))?", text)
        if not found or not least <= int(found[1]) <= int(found[2] or found[1]) <= most:
            problem = f'"{label}" is not a whole year from {least} to {most}, or a range of them.'
            raise table.error(row, column, problem)
        ends.append((int(found[1]), int(found[2] or found[1])))
    return np.array(ends)[codes, 0], np.array(ends)[codes, 1]


def _spread(
    rows: NDArray[np.intp], first: NDArray[np.intp], last: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each row once for every whole number from its first to its last, and those numbers."""
    counts = last - first + 1
    offsets = np.repeat(first - np.cumsum(counts) + counts, counts)
    return np.repeat(rows, counts), np.arange(counts.sum()) + offsets


def _keys(table: Table, layout: Layout, rate: str, patients: Table) -> list[str]:
    if layout.match:
        return list(layout.match)
    return [
        name
        for name in table.names
        if name in patients
        and name != rate
        and not _unit_of(name)
        and not re.fullmatch(f"age|year|deaths|{_OTHER_FUNCTIONS}", _bare(name))
    ]


def _strata(
    table: Table, patients: Table, keys: list[str]
) -> tuple[NDArray[np.intp], NDArray[np.intp], list[str]]:
    """The stratum of each row (-1 if no patient is in it) and of each patient, and their names."""
    count, names = len(patients), [""]
    codes = np.zeros(count + len(table), np.intp)
    for key in keys:
        found, which = np.unique(
            np.concatenate([patients.labels(key), table.labels(key)]), return_inverse=True
        )
        plain = [label.casefold() for label in found.tolist()]
        if _bare(key) in ("sex", "gender"):
            plain = [_SEXES.get(label, label) for label in plain]
        levels, merged = np.unique(plain, return_inverse=True)
        level = merged[which]
        if (stray := ~np.isin(level[:count], level[count:])).any():
            row, has = int(stray.argmax()), listed(found[np.unique(which[count:])][:20].tolist())
            problem = f'The life table has no {key} "{found[which[row]]}".'
            raise patients.error(row, key, problem, f"It has {has}. Code them alike.")
        pairs, codes = np.unique(codes * len(levels) + level, return_inverse=True)
        before, own = np.divmod(pairs, len(levels))
        names = [
            f"{names[b]}, {key} {levels[k]}".lstrip(", ") for b, k in zip(before, own, strict=True)
        ]
    used = np.unique(codes[:count])
    number = np.full(len(names), -1)
    number[used] = np.arange(len(used))
    return number[codes[count:]], number[codes[:count]], [names[k] for k in used]
