"""A column of dates as people save them. The order of day and month is never guessed."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np

from lacewing.data.cells import Numbers
from lacewing.data.table import Table

ORDERS = ("dmy", "mdy")
_EPOCH = date(1970, 1, 1).toordinal()
_YEARS = range(1800, 2201)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(r"[t\s:]+\d{1,2}:\d\d.*")
_FORMS = "Write dates as in 2001-09-30, 30/09/2001 or 30 Sep 2001."


@dataclass(frozen=True)
class Dates:
    """Days since 1970 began. A bare year or month stands for its middle, and `is_rough`."""

    days: Numbers
    is_rough: bool


def year_starts(years: Numbers) -> Numbers:
    return (years - 1970).astype(int).astype("M8[Y]").astype("M8[D]").astype(float)


def years_of(days: Numbers) -> Numbers:
    years = np.floor(days).astype(int).astype("M8[D]").astype("M8[Y]")
    return np.asarray(years.astype(float) + 1970)


def read_dates(table: Table, column: str, order: str | None = None) -> Dates:
    """`order` is one of ORDERS, for a column in which no day is above 12."""
    labels, first, codes = np.unique(table.labels(column), return_index=True, return_inverse=True)
    readings: dict[str, list[tuple[float, bool]]] = {}
    failures = []
    for each in [order] if order else ORDERS:
        found = []
        try:
            for label in labels.tolist():
                found.append(_day(label, each))
            readings[each] = found
        except ValueError as error:
            failures.append((len(found), str(error)))
    if not readings:
        k, reason = max(failures)
        raise table.error(first[k], column, f'"{labels[k]}" {reason}.', _FORMS)
    values = np.array([*readings.values()])
    if (unsure := np.flatnonzero(values[0, :, 0] != values[-1, :, 0])).size:
        problem = f'"{labels[unsure[0]]}" could have the day first, or the month.'
        raise table.error(first[unsure[0]], column, problem, "Give --date-order dmy or mdy.")
    return Dates(values[0, codes, 0], bool(values[0, :, 1].any()))


def _day(label: str, order: str) -> tuple[float, bool]:
    text = _CLOCK.sub("", label.lower())
    if re.fullmatch(r"\d{4}\.\d+", text) and int(text[:4]) in _YEARS and float(text) % 1:
        start, end = year_starts(int(text[:4]) + np.arange(2.0))
        return start + float(text) % 1 * (end - start), False
    text = re.sub(r"^(\d+)\.0+$", r"\1", text)
    if packed := re.fullmatch(r"(\d{4})(\d\d)(\d\d)?", text):
        text = "-".join(filter(None, packed.groups()))
    elif re.fullmatch(r"-?[0-9.]+", text) and text.count(".") < 2 and text not in map(str, _YEARS):
        raise ValueError("may be a count of days, which each program starts from another year")
    parts = re.findall(r"[0-9]+", text)
    months = [
        _MONTHS.index(word[:3]) + 1 for word in re.findall("[a-z]+", text) if word[:3] in _MONTHS
    ]
    years = [part for part in parts if len(part) == 4]
    if not years and len(parts) + len(months) == 3:
        raise ValueError("does not give the year in four digits, so its century is not known")
    rest = [int(part) for part in parts if len(part) != 4]
    has_stray_word = not months and re.search(r"[^\W\d]", text)
    if len(years) != 1 or int(years[0]) not in _YEARS or len(months + rest) > 2 or has_stray_word:
        raise ValueError("is not a date")
    if order == "dmy" and parts[0] != years[0]:
        rest.reverse()
    known = months + rest
    month, day = known + [[7, 2], [15], []][len(known)]
    try:
        return date(int(years[0]), month, day).toordinal() - _EPOCH, len(known) < 2
    except (ValueError, OverflowError):
        raise ValueError("is not a date, with day and month in the order of the others") from None
