"""The markers, binary tests and true status of each person in a table."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.analyses.fields import Number
from lacewing.data import Table
from lacewing.data.table import NO_RESULT
from lacewing.errors import ModelError, did_you_mean, listed
from lacewing.posterior.draws import Floats

_BEYOND = re.compile(r"([<>≤≥])=?\s*(.*)", re.S)
_LARGEST = 1e100


@dataclass(frozen=True)
class Marker:
    """A continuous test. A value beyond a detection limit is held as that limit.

    Attributes:
        side: For each person, -1 below a limit, 1 above one, and otherwise 0.
        sign: 1 if high values point to disease, and -1 if low ones do.
    """

    name: str
    values: Floats
    side: Floats
    sign: int
    cutoffs: tuple[float, ...]

    @property
    def is_exact(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.values) & (self.side == 0))

    @property
    def ordinal(self) -> Floats:
        """Values that rise towards disease. Those that a limit leaves unordered are tied."""
        values = self.values
        for side in (-1, 1):
            if (self.side == side).any():
                limit = side * (side * self.values[self.side == side]).min()
                is_beyond = (self.side == side) | (side * values > side * limit)
                values = np.where(is_beyond, np.nextafter(limit, side * math.inf), values)
        return self.sign * values


@dataclass(frozen=True)
class People:
    """`results` has a column for each binary test. There, and in `status`, NaN is unknown."""

    table: Table
    markers: list[Marker]
    tests: list[str]
    results: Floats
    status: Floats

    @property
    def verified(self) -> tuple[int, int]:
        """The numbers known to be healthy, and diseased."""
        return int((self.status == 0).sum()), int((self.status == 1).sum())

    @property
    def is_known(self) -> bool:
        return not np.isnan(self.status).any()

    @property
    def scores(self) -> Floats:
        """A column for each marker and test: ranks about 0 that rise towards disease, or NaN."""
        columns = [*(marker.ordinal for marker in self.markers), *self.results.T]
        return np.column_stack([mid_ranks(column) - 0.5 for column in columns])


def mid_ranks(values: Floats) -> Floats:
    """The share of the values that lie below each, with ties counting half."""
    ordered = np.sort(values[~np.isnan(values)])
    places = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return np.where(np.isnan(values), np.nan, places / (2 * max(len(ordered), 1)))


def per_marker(
    given: Mapping[str, str], names: Sequence[str], option: str
) -> dict[str, list[float]]:
    """From `marker=1,2`. The name may be left out when there is only one marker."""
    found = {}
    for name, text in given.items():
        if not name and len(names) > 1:
            raise ModelError(option, "say which marker this is for.", f"Write {names[0]}={text}.")
        try:
            numbers = [Number("").clean(each) for each in text.split(",")]
        except ValueError as error:
            raise ModelError(option, str(error)) from None
        found[marker_named(name or names[0], names, option)] = numbers
    return found


def marker_named(name: str, names: Sequence[str], option: str) -> str:
    for each in sorted(names, key=lambda each: each != name):
        if each.casefold() == name.casefold():
            return each
    raise ModelError(option, f"{name} is not one of the markers.", did_you_mean(name, names))


def read_marker(
    table: Table, name: str, sign: int, limits: Mapping[int, list[float]], cutoffs: Sequence[float]
) -> Marker:
    """`limits` holds any limit by its side. A cell may state its own, as `<0.05` does."""
    values, side = np.full(len(table), np.nan), np.zeros(len(table))
    cells = [] if table.is_numeric(name) else table.labels(name, missing=True).tolist()
    for row, cell in enumerate(cells):
        if found := _BEYOND.fullmatch(cell):
            side[row] = -1 if found[1] in "<≤" else 1
            try:
                values[row] = Number("").clean(found[2])
            except ValueError:
                advice = "Write the limit as a number with a decimal point, as in <0.05."
                raise table.error(row, name, f'{name} is "{cell}".', advice) from None
    plain = table.take(side == 0) if side.any() else table
    values[side == 0] = plain.numbers(name, missing=True, lower=-_LARGEST, upper=_LARGEST)
    for beyond, given in limits.items():
        if len(given) > 1:
            option = "--lower-limit" if beyond < 0 else "--upper-limit"
            raise ModelError(option, f"{name} can have only one.", "Decimals take a point.")
        for limit in given:
            is_beyond = (beyond * values >= beyond * limit) & (side == 0)
            values[is_beyond], side[is_beyond] = limit, beyond
    return Marker(name, values, side, sign, tuple(cutoffs))


def read_status(table: Table, column: str | None, positive: str | None) -> Floats:
    if column is None:
        if positive is not None:
            raise ModelError("--positive", "this needs --status, the column that holds it.")
        return np.full(len(table), np.nan)
    if positive is None:
        try:
            return table.flags(column, missing=True)
        except ModelError as error:
            advice = f"{error.advice} Or name the value that means disease, with --positive."
            raise ModelError(
                error.where, error.problem, advice if column in table else error.advice
            ) from None
    labels = table.labels(column, missing=True)
    folded = np.array([label.casefold() for label in labels.tolist()])
    folded[np.isin(folded, NO_RESULT)] = ""
    levels = sorted(set(folded) - {""})
    if positive.casefold() not in levels or len(levels) > 2:
        raise ModelError(
            "--positive",
            f'{table.name(column)} must hold "{positive}" and one other value, but it holds '
            f"{listed(sorted(set(labels.tolist()) - {''})[:8]) or 'none'}.",
            "Leave the cell empty where the status is not known.",
        )
    return np.where(folded == "", np.nan, folded == positive.casefold())
