"""Expected counts by indirect standardisation, and directly standardised rates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from lacewing.analyses.mapping.rows import Rows, strata_of
from lacewing.data import Table
from lacewing.errors import ModelError, listed
from lacewing.ir.ops import Values

PER = 100_000
_MOST_PASSES = 2_000
_MOST_GIVEN_AWAY = 3  # the total of more masked counts seldom fixes any one of them
_LARGEST_MEAN = 500  # beyond it, the chance of a small count underflows


def pooled_rates(
    rows: Rows, cases: Values, people: Values, masked: Values, min_count: int | None
) -> Values:
    """For each entry, the rate of its stratum and outcome over all areas and periods."""
    group = np.unique(rows.stratum * rows.shape[0] + rows.outcome, return_inverse=True)[1]
    return _rates_by(group, rows, cases, people, masked, min_count)


def disguised(
    rows: Rows, cases: Values, public: Values, expected: Values, masked: Values, min_count: int
) -> Values:
    """Given expected counts, rescaled where their total would give away a few masked counts.

    They do if they were standardised on this table, in each period or over all of them.
    """
    for group in (rows.cell // rows.shape[2], rows.outcome):
        surplus = np.bincount(group, np.nan_to_num(expected - cases))
        first = np.unique(rows.cell, return_index=True)[1]
        hidden = np.bincount(group[first], masked.ravel()[rows.cell[first]])
        if (abs(surplus) < 0.5).all() and ((hidden > 0) & (hidden <= _MOST_GIVEN_AWAY)).any():
            return np.asarray(
                expected * _rates_by(group, rows, public, expected, masked, min_count)
            )
    return expected


def _rates_by(
    group: Values, rows: Rows, cases: Values, people: Values, masked: Values, min_count: int | None
) -> Values:
    """For each entry, the rate of its group.

    Of a masked cell, only the fact that it is small is used (by the EM algorithm), since rates
    from the true counts would give away their total.
    """
    is_known, is_hidden = ~np.isnan(cases), masked.ravel()[rows.cell]
    exposure = np.bincount(group, people * (is_known | is_hidden))
    seen = np.bincount(group, np.where(is_known, cases, 0))
    rates = ratio(seen + 0.5 * is_hidden.any(), exposure, 0)
    if min_count and is_hidden.any():
        group_of, at_risk = group[is_hidden], people[is_hidden]
        cell = np.unique(rows.cell[is_hidden], return_inverse=True)[1]
        for _ in range(_MOST_PASSES):
            parts = at_risk * rates[group_of]
            means = np.bincount(cell, parts)
            capped = np.minimum(means, min_count + _LARGEST_MEAN)
            small = (
                capped * special.pdtr(min_count - 2, capped) / special.pdtr(min_count - 1, capped)
            )
            unseen = np.bincount(group_of, parts * ratio(small, means, 0)[cell], len(rates))
            rates, before = ratio(seen + unseen, exposure, 0), rates
            if abs(rates - before) @ exposure < 1e-9 * seen.sum():
                break
    return np.asarray(rates[group])


def given_rates(rows: Rows, reference: Table) -> Values:
    """From a column `rate`, or with several outcomes, from a column named after each."""
    place = _matching_rows(rows, reference, rows.columns.strata)
    names = ["rate"] if len(rows.outcomes) == 1 else rows.outcomes
    return np.asarray(np.array([reference.numbers(n, lower=0) for n in names])[rows.outcome, place])


def _matching_rows(rows: Rows, other: Table, columns: Sequence[str]) -> Values:
    """For each entry, the row of the other table that has the same labels in these columns."""

    def keys(table: Table) -> list[tuple[str, ...]]:
        labels = [table.labels(each).tolist() for each in columns]
        return list(zip(*labels, strict=True)) if labels else [()] * len(table)

    def named(key: tuple[str, ...]) -> str:
        return listed([f'{c} "{x}"' for c, x in zip(columns, key, strict=True)]) or "everyone"

    row_of: dict[tuple[str, ...], int] = {}
    for row, key in enumerate(keys(other)):
        if row_of.setdefault(key, row) != row:
            raise other.error(row, other.names[0], f"This is a second row for {named(key)}.")
    wanted = keys(rows.table)
    if lacking := sorted(set(wanted).difference(row_of)):
        problem = f"There is no row for {'; '.join(map(named, lacking[:20]))}."
        raise ModelError(other.origin, problem, f"Spell strata as {rows.table.origin} does.")
    return np.array([row_of[key] for key in wanted])[rows.source]


@dataclass(frozen=True)
class Standard:
    """For each entry, its stratum of the standard population; and each stratum's share of it."""

    strata: Sequence[str]
    stratum: Values
    weights: Values
    origin: str

    @classmethod
    def of(cls, rows: Rows, people: Values, given: Table | None) -> "Standard":
        """By default, the whole map's population. A file may give fewer strata, such as age."""
        columns = [each for each in rows.columns.strata if given is None or each in given]
        stratum = strata_of(rows.table, columns)[rows.source]
        sizes = np.bincount(stratum, people)
        if given is None:
            return cls(columns, stratum, sizes / sizes.sum(), "the whole map's population")
        if not columns:
            problem = f"This has no column {' or '.join(rows.columns.strata)}."
            raise ModelError(given.origin, problem, "It needs the strata, and population.")
        place, stated = _matching_rows(rows, given, columns), given.numbers("population", lower=0)
        sizes[stratum] = stated[place]
        if not sizes.any():
            raise ModelError(given.origin, "The standard population is 0 in every stratum.")
        origin = f"the population of {given.origin}"
        if unused := len(given) - len(sizes):
            origin += f", less {unused} of its strata that the table lacks"
        return cls(columns, stratum, sizes / sizes.sum(), origin)

    def rates(self, group: Values, size: int, cases: Values, people: Values) -> Values:
        """Each group's rate and its gamma interval (Fay and Feuer 1997), as three rows."""
        pairs, pair = np.unique(group * len(self.weights) + self.stratum, return_inverse=True)
        owner, stratum = np.divmod(pairs, len(self.weights))
        counts = np.bincount(pair, cases)
        weights = ratio(self.weights[stratum], np.bincount(pair, people), 0)
        rate, variance = (np.bincount(owner, counts * weights**k, size) for k in (1, 2))
        heaviest = np.zeros(size)
        np.maximum.at(heaviest, owner, weights)

        def quantile(mean: Values, spread: Values, level: float) -> Values:
            scale = ratio(spread, mean)
            return np.asarray(special.gammaincinv(mean / scale, level) * scale)

        low = np.where(rate == 0, 0, quantile(rate, variance, 0.025))
        high = quantile(rate + heaviest, variance + heaviest**2, 0.975)
        return PER * np.where(heaviest > 0, [rate, low, high], np.nan)


def ratio(top: Values, bottom: Values, otherwise: float = np.nan) -> Values:
    shape = np.broadcast_shapes(top.shape, bottom.shape)
    return np.asarray(np.divide(top, bottom, np.full(shape, float(otherwise)), where=bottom > 0))
