"""The age-sex groups that are predicted, and how many of each live in a pixel."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.analyses.geostat.rasters import Band
from lacewing.data import Table
from lacewing.errors import ModelError, listed
from lacewing.ir.ops import Values

ALL = "all"
_MOST_GROUPS = 60


@dataclass(frozen=True, eq=False)
class Group:
    """`values` has its level of each column. Its people are `share` of those in `band`."""

    values: dict[str, str | float]
    name: str
    share: float
    band: Band | None


def read_groups(
    table: Table,
    examined: Values,
    columns: Sequence[str],
    population: Sequence[Band],
    shares: Table | None,
) -> tuple[list[Group], list[str]]:
    """The groups, and notes."""
    columns = [table.name(column) for column in columns]
    for each in population:
        if (each.values < 0).any():
            problem = f"Some pixels hold {np.nanmin(each.values):.8g} people."
            raise ModelError(each.origin, problem, "If that means no data, declare it as nodata.")
    if len(population) > 1 and (shares is not None or not columns):
        problem = f"there are {len(population)} rasters or bands, which means one for each group."
        raise ModelError("--population", problem, "Give --groups, and no --shares.")
    band = population[0] if population else None
    if not columns:
        if shares is not None:
            raise ModelError("--shares", "this needs --groups.")
        return [Group({}, ALL, 1.0, band)], []
    levels = [table.levels(column)[1] for column in columns]
    if (count := np.prod([float(len(each)) for each in levels])) > _MOST_GROUPS:
        problem = f"these make {count:,.0f} groups, and the limit is {_MOST_GROUPS}."
        raise ModelError("--groups", problem, "Put ages into bands.")
    possible = list(itertools.product(*levels))
    found: dict[tuple[str, ...], tuple[float, Band | None]]
    if len(population) > 1:
        found = {key: (1.0, each) for key, each in _by_name(population, possible).items()}
    elif shares is not None:
        found = {key: (each, band) for key, each in _shares(shares, columns, levels).items()}
    elif band:
        advice = "Give a raster for each group, or each group's share of this one with --shares."
        raise ModelError("--population", "this does not say how many are in each group.", advice)
    else:
        labels = np.stack([table.labels(column) for column in columns], 1)
        sizes = {key: examined[(labels == key).all(axis=1)].sum() for key in possible}
        found = {key: (size / examined.sum(), None) for key, size in sizes.items() if size}

    def value(column: str, level: str) -> str | float:
        if not table.is_numeric(column):
            return level
        return float(table.numbers(column)[table.labels(column) == level][0])

    groups = [
        Group({c: value(c, k) for c, k in zip(columns, key, strict=True)}, _name(key), *found[key])
        for key in possible
        if key in found
    ]
    if not population and shares is None:
        return groups, ["The maps mix the groups in the proportions of those examined."]
    absent = [_name(key) for key in possible if key not in found]
    return groups, [f"Maps and totals leave out {listed(absent)}, with no population."] * bool(
        absent
    )


def _name(key: tuple[str, ...]) -> str:
    return ", ".join(key)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _by_name(bands: Sequence[Band], possible: list[tuple[str, ...]]) -> dict[tuple[str, ...], Band]:
    """By whole words, so that female is not male."""
    endings = {key: _words(" ".join(key)) for key in possible}
    found: dict[tuple[str, ...], Band] = {}
    for band in bands:
        words = _words(band.name)
        fits = [key for key, ending in endings.items() if words[-len(ending) :] == ending]
        fits = [key for key in fits if len(endings[key]) == max(len(endings[k]) for k in fits)]
        if len(fits) != 1:
            advice = (
                "End each file's name, or each band's description, with its group, as in "
                f"people_{'_'.join(possible[0])}.tif."
            )
            raise ModelError(band.origin, f"{band.name} does not name one group.", advice)
        if found.setdefault(fits[0], band) is not band:
            problem = f"This and {found[fits[0]].origin} are both for {_name(fits[0])}."
            raise ModelError(band.origin, problem)
    return found


def _shares(
    shares: Table, columns: list[str], levels: list[list[str]]
) -> dict[tuple[str, ...], float]:
    labels = [shares.labels(column).tolist() for column in columns]
    for column, own, known in zip(columns, labels, levels, strict=True):
        for row, label in enumerate(own):
            if label not in known:
                problem = f'Nobody in the survey has {column} "{label}".'
                raise shares.error(row, column, problem, f"It has {listed(known)}.")
    found: dict[tuple[str, ...], float] = {}
    values = shares.numbers("share", lower=0, upper=1)
    for row, key in enumerate(zip(*labels, strict=True)):
        if key in found:
            raise shares.error(row, columns[0], f"{_name(key)} is listed twice.")
        found[key] = float(values[row])
    if not 0 < values.sum() <= 1.01:
        problem = f"The shares add up to {values.sum():.4g}."
        raise ModelError(shares.origin, problem, "Each is a fraction of the whole population.")
    return {key: share for key, share in found.items() if share}
