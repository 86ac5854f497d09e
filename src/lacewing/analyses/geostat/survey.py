"""A point survey: its sites, its counts by class of infection, and its covariates."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lacewing.analyses.geostat.covariates import Covariates
from lacewing.analyses.geostat.places import Places
from lacewing.data import Table
from lacewing.errors import ModelError, listed
from lacewing.ir.ops import Values

ANY = "any"
FEWEST_SITES, MOST_SITES = 10, 3_000
_MOST_CLASSES = 5


@dataclass(frozen=True, eq=False)
class Survey:
    """Rows that agree in site and covariates are merged, so their order makes no difference.

    Attributes:
        places: Of the sites.
        points: The same, in km.
        counts: By row: the uninfected, then each of `classes`.
        x: By row: the standardised covariates.
    """

    places: Places
    points: Values
    classes: list[str]
    site: Values
    counts: Values
    x: Values

    @property
    def outcomes(self) -> list[str]:
        """Any infection and, if there are several, each class."""
        return [ANY, *self.classes] if len(self.classes) > 1 else [ANY]

    def by_site(self, rows: Values) -> Values:
        totals = np.zeros((len(self.points), *rows.shape[1:]))
        np.add.at(totals, self.site, rows)
        return totals

    def of_sites(self, kept: Values) -> "Survey":
        rows = kept[self.site]
        places = replace(self.places, x=self.places.x[kept], y=self.places.y[kept])
        site = (np.cumsum(kept) - 1)[self.site[rows]]
        return Survey(
            places, self.points[kept], self.classes, site, self.counts[rows], self.x[rows]
        )


def with_any(by_class: Values, axis: int) -> Values:
    """From classes to `Survey.outcomes`."""
    if by_class.shape[axis] == 1:
        return by_class
    return np.concatenate([by_class.sum(axis, keepdims=True), by_class], axis)


def read_counts(
    table: Table, infected: Sequence[str], examined: str | None, cuts: Sequence[float]
) -> tuple[list[str], Values]:
    """The classes, and each row's uninfected and classes."""
    names = [table.name(each) for each in infected]
    if not 1 <= max(len(names), len(cuts) + bool(cuts)) <= _MOST_CLASSES:
        raise ModelError("--infected", f"there must be from 1 to {_MOST_CLASSES} classes.")
    if len({*names, examined and table.name(examined)}) <= len(names):
        raise ModelError("--infected", "a column is named twice, here or in --examined.")
    if cuts:
        names, counts = _by_intensity(table, names, examined, cuts)
    elif examined:
        totals, cases = table.counts(examined), np.stack([table.counts(n) for n in names], 1)
        counts = _with_uninfected(table, names, cases, totals)
    else:
        for name in names:
            if table.is_numeric(name) and (many := table.numbers(name) > 1).any():
                advice = "Name the number examined with --examined or, for egg counts, give --cuts."
                raise table.error(int(many.argmax()), name, f"{name} is more than 1.", advice)
        cases = np.stack([table.flags(name) for name in names], 1)
        counts = _with_uninfected(table, names, cases, np.ones(len(table)))
    if len(names) > 1 and ANY in map(str.casefold, names):
        advice = "List only the classes of intensity, which must not overlap."
        raise ModelError("--infected", f'"{ANY}" is the sum of the classes.', advice)
    for name, total in zip(["uninfected", *names], counts.sum(axis=0), strict=True):
        if not total:
            problem = f"Nobody is counted as {name}, so there is no pattern to map."
            raise ModelError(table.origin, problem)
    return names, counts


def _with_uninfected(table: Table, names: list[str], cases: Values, totals: Values) -> Values:
    if (wrong := cases.sum(axis=1) > totals).any():
        row = int(wrong.argmax())
        problem = f"{cases[row].sum():,.0f} are infected, of {totals[row]:,.0f} examined."
        advice = f"{listed(names)} must count different people." if len(names) > 1 else ""
        raise table.error(row, names[0], problem, advice)
    return np.column_stack([totals - cases.sum(axis=1), cases])


def _by_intensity(
    table: Table, names: list[str], examined: str | None, cuts: Sequence[float]
) -> tuple[list[str], Values]:
    if examined or len(names) != 1:
        advice = "Name that one column with --infected, and leave out --examined."
        raise ModelError(
            "--cuts", "this needs a row for each person, with their intensity.", advice
        )
    cuts = sorted(set(cuts))
    intensity = table.numbers(names[0], lower=0)
    between = [f"{low:g} to under {high:g}" for low, high in itertools.pairwise(cuts)]
    classes = [f"under {cuts[0]:g}", *between, f"{cuts[-1]:g} or more"]
    chosen = (intensity > 0) + np.searchsorted(cuts, intensity, side="right")
    return classes, np.eye(len(classes) + 1)[chosen]


def survey_of(
    origin: str, places: Places, classes: list[str], counts: Values, covariates: Covariates
) -> Survey:
    used = counts.any(axis=1)
    exact = np.column_stack([places.x, places.y])[used]
    # Coordinates that differ only by a spreadsheet's rounding are one site.
    rounded = np.round(places.points(places.x, places.y, places.crs)[used], 5) + 0.0
    _, first, site = np.unique(rounded, axis=0, return_index=True, return_inverse=True)
    if not FEWEST_SITES <= len(first) <= MOST_SITES:
        problem = (
            f"There are {len(first):,} sites with different coordinates. There must be from "
            f"{FEWEST_SITES} to {MOST_SITES:,}."
        )
        advice = "Give the households of a village one location, or analyse each region apart."
        raise ModelError(origin, problem, advice * (len(first) > MOST_SITES))
    keys = np.column_stack([site.ravel(), covariates.x[used]])
    rows, merged = np.unique(keys, axis=0, return_inverse=True)
    totals = np.zeros((len(rows), counts.shape[1]))
    np.add.at(totals, merged.ravel(), counts[used])
    sites = replace(places, x=exact[first, 0], y=exact[first, 1])
    points = sites.points(sites.x, sites.y, sites.crs)
    return Survey(sites, points, classes, rows[:, 0].astype(int), totals, rows[:, 1:])
