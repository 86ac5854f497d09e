"""A trial's readings, arranged by day, site and depth."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lacewing.analyses.areas import AreaGraph
from lacewing.analyses.areas.graph import in_natural_order, some
from lacewing.data import Table
from lacewing.data.cells import Numbers
from lacewing.data.dates import read_dates
from lacewing.errors import ModelError, did_you_mean, listed

MOST_DEPTHS, MOST_DAYS, MOST_SITES, MOST_TREATMENTS = 60, 1_000, 2_000, 40
REST = "rest"
_NO_DATA = (-99, -999, -9999, -99999, 9999, 99999)


@dataclass(frozen=True)
class Day:
    """`values` is by site and depth, with NaN for no reading. `time` is in days."""

    label: str
    time: float
    values: Numbers
    treatment: NDArray[np.intp]

    def replicates(self, treatments: int) -> Numbers:
        """By depth and treatment."""
        return np.asarray(~np.isnan(self.values).T @ np.eye(treatments)[self.treatment])


@dataclass(frozen=True)
class Trial:
    graph: AreaGraph
    depths: Numbers
    treatments: list[str]
    days: list[Day]
    has_dates: bool
    notes: list[str]


@dataclass(frozen=True)
class Columns:
    site: str
    value: Sequence[str]
    depth: str | None
    depths: Sequence[float]
    treatment: str
    single_out: str | None
    date: str | None
    date_order: str | None
    days: Sequence[str]


def read_trial(table: Table, sites: Table | None, columns: Columns, graph: AreaGraph) -> Trial:
    notes: list[str] = []
    time, has_dates = np.zeros(len(table)), False
    if columns.date:
        time, has_dates = read_times(table, columns.date, columns.date_order)
        is_wanted = _wanted(time, columns, has_dates)
        table, time = table.take(is_wanted), time[is_wanted]
    elif columns.days:
        raise ModelError("--days", "this needs the column of --date.")
    names = _treatment_of_rows(table, sites, columns)
    if (untreated := names == "").all():
        raise ModelError("--treatment", f"{columns.treatment} is blank for every reading.")
    if untreated.any():
        ids = in_natural_order(table.labels(columns.site)[untreated].tolist())
        notes.append(f"Readings with no treatment are left out, at sites {some(ids)}.")
        table, time, names = table.take(~untreated), time[~untreated], names[~untreated]

    row, depth, value = _stacked(table, columns, notes)
    treatments, code = _coded(names[row], columns.single_out)
    depths, layer = np.unique(depth, return_inverse=True)
    times, day = np.unique(time[row], return_inverse=True)
    for what, count, most, advice in [
        ("depths", len(depths), MOST_DEPTHS, "Give each layer one nominal depth."),
        ("days", len(times), MOST_DAYS, "Choose some with --days."),
        ("treatments", len(treatments), MOST_TREATMENTS, ""),
    ]:
        if count > most:
            raise ModelError(
                table.origin, f"There are {count:,} {what}; the limit is {most:,}.", advice
            )
    site = graph.numbers(table.labels(columns.site).tolist())[row]
    shape = len(times), len(graph), len(depths)
    cell = np.ravel_multi_index((day, site, layer), shape)
    order = np.argsort(cell, kind="stable")
    if (twice := order[1:][np.diff(cell[order]) == 0]).size:
        k = twice[0]
        problem = f"Site {graph.ids[site[k]]} already has a reading at depth {depth[k]:g}."
        advice = "Average repeated readings." if columns.date else "For several days, give --date."
        raise table.error(row[k], columns.site, problem, advice)
    values, treatment = np.full(shape, np.nan), np.zeros(shape[:2], np.intp)
    values.flat[cell], treatment[day, site] = value, code
    if (differs := np.flatnonzero(treatment[day, site] != code)).size:
        problem = f"Site {graph.ids[site[differs[0]]]} has two treatments on one day."
        raise table.error(row[differs[0]], columns.site, problem)
    if lone := [name for k, name in enumerate(treatments) if np.ptp(site[code == k]) == 0]:
        notes.append(f"Treatments at only one site, which may be misspelt: {some(lone)}.")
    labels = [time_label(each, has_dates) for each in times]
    days = list(map(Day, labels, times.tolist(), values, treatment))
    return Trial(graph, depths, treatments, _usable(days, len(treatments), notes), has_dates, notes)


def read_times(table: Table, column: str, order: str | None) -> tuple[Numbers, bool]:
    """Days, and whether they are dates. Numbers count days, unless they are like 20120627."""
    if table.is_numeric(column) and (numbers := table.numbers(column)).min() < 1e7:
        return numbers, False
    return np.floor(read_dates(table, column, order).days), True


def time_label(time: float, is_date: bool) -> str:
    return str(np.datetime64(int(time), "D")) if is_date else f"{time:.10g}"


def _wanted(time: Numbers, columns: Columns, has_dates: bool) -> NDArray[np.bool_]:
    wanted = np.full(len(time), not columns.days)
    for text in columns.days:
        try:
            ends = [
                float(np.datetime64(each.strip(), "D").astype(int) if has_dates else each)
                for each in text.split("..")
            ]
        except ValueError:
            form = "2012-06-27 or 2012-04-01..2012-06-30" if has_dates else "12 or 10..40"
            raise ModelError("--days", f'"{text}" should be written as in {form}.') from None
        if not (found := (time >= ends[0]) & (time <= ends[-1])).any():
            span = " to ".join(time_label(each, has_dates) for each in (time.min(), time.max()))
            raise ModelError("--days", f"no row is of {text}.", f"The table runs from {span}.")
        wanted |= found
    return wanted


def _treatment_of_rows(table: Table, sites: Table | None, columns: Columns) -> NDArray[np.str_]:
    if sites is None or columns.treatment not in sites:
        return table.labels(columns.treatment, missing=True)
    own = by_site(sites, columns.site, sites.labels(columns.treatment, missing=True)[:, None])
    labels, codes = np.unique(table.labels(columns.site), return_inverse=True)
    if strays := [label for label in labels.tolist() if label not in own]:
        raise ModelError(sites.origin, f"Sites with readings are not here: {some(strays)}.")
    return np.array([own[label][0] for label in labels.tolist()])[codes]


def by_site(table: Table, site: str, rows: NDArray[np.generic]) -> dict[str, NDArray[np.generic]]:
    """The values that all rows of a site share."""
    ids, first, codes = np.unique(table.labels(site), return_index=True, return_inverse=True)
    if (differs := np.flatnonzero((rows != rows[first][codes]).any(axis=1))).size:
        k = differs[0]
        here, before = (", ".join(map(str, rows[j].tolist())) for j in (k, first[codes[k]]))
        raise table.error(k, site, f"Site {ids[codes[k]]} has {here} here, but {before} earlier.")
    return dict(zip(ids.tolist(), rows[first], strict=True))


def _stacked(
    table: Table, columns: Columns, notes: list[str]
) -> tuple[NDArray[np.intp], Numbers, Numbers]:
    """The row, depth and value of each reading."""
    names = [table.name(each) for each in columns.value]
    if not names or (columns.depth and (len(names) > 1 or columns.depths)):
        raise ModelError("--value", "name one column with --depth, or one for each depth.")
    values = np.column_stack([table.numbers(name, missing=True) for name in names])
    row, column = np.nonzero(~np.isnan(values))
    value = values[row, column]
    if len(np.unique(value)) < 3:
        raise ModelError("--value", f"{listed(names)} must take at least three different values.")
    if (is_code := np.isin(value, _NO_DATA)).any() and not is_code.all():
        rest = value[~is_code]
        if (far := np.flatnonzero(is_code & (abs(value - rest.mean()) > 6 * rest.std()))).size:
            problem = f"{value[far[0]]:g} looks like a code for a missing reading."
            raise table.error(
                row[far[0]], names[column[far[0]]], problem, "Leave such cells blank."
            )
    if columns.depth:
        return row, table.take(row).numbers(columns.depth), value
    depths = list(columns.depths)
    if not depths:
        found = [re.findall(r"\d+(?:\.\d+)?", name) for name in names]
        if len(names) == 1 or any(len(each) != 1 for each in found):
            problem = "name the column of depths, or give --depths for the columns of --value."
            raise ModelError("--depth", problem)
        depths = [float(each[0]) for each in found]
        notes.append(f"The depths, from the headings, are {listed([f'{z:g}' for z in depths])}.")
    if not len(depths) == len(set(depths)) == len(names):
        raise ModelError("--depths", f"give {len(names)} different depths, one for each column.")
    return row, np.array(depths)[column], value


def _coded(names: NDArray[np.str_], single_out: str | None) -> tuple[list[str], NDArray[np.intp]]:
    found, codes = np.unique(names, return_inverse=True)
    labels = in_natural_order(found.tolist())
    spelling: dict[str, str] = {}
    for label in labels:
        if (other := spelling.setdefault(label.casefold(), label)) != label:
            problem = f'"{other}" and "{label}" differ only in letter case.'
            raise ModelError("--treatment", problem, "Spell them alike, or tell them apart.")
    if len(labels) < 2:
        raise ModelError("--treatment", f'every reading has "{labels[0]}": nothing to compare.')
    if single_out is None:
        return labels, np.array([labels.index(label) for label in found.tolist()])[codes]
    if single_out not in labels or single_out == REST:
        advice = f"{did_you_mean(single_out, labels)} The treatments are {some(labels)}."
        raise ModelError("--single-out", f'"{single_out}" cannot be singled out.', advice.strip())
    return [REST, single_out], (names == single_out).astype(np.intp)


def _usable(days: list[Day], treatments: int, notes: list[str]) -> list[Day]:
    def is_usable(day: Day) -> bool:
        counts = day.replicates(treatments)
        return bool(counts.any(axis=0).sum() > 1 and counts.max() > 1)

    if not (usable := list(filter(is_usable, days))):
        raise ModelError("--treatment", "no day has two treatments, one of them at several sites.")
    if skipped := [day.label for day in days if not is_usable(day)]:
        notes.append(
            f"Days with too few readings to compare treatments are left out: {some(skipped)}."
        )
    return usable
