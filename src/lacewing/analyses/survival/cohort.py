"""Patients sorted into age groups, kinds of equal covariates, areas and periods."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lacewing.analyses.areas import AreaGraph
from lacewing.analyses.areas.periods import Periods, read_periods
from lacewing.analyses.formulas import Design, Terms, expand, parse_formula
from lacewing.analyses.formulas.collinearity import spreads
from lacewing.analyses.formulas.design import Matrix
from lacewing.analyses.survival.life_table import Background
from lacewing.analyses.survival.patients import Patients
from lacewing.data import Table
from lacewing.data.cells import Numbers
from lacewing.data.dates import years_of
from lacewing.errors import ModelError, listed

Codes = NDArray[np.intp]
_MOST_CODES, _STEPS = 10, 16


def distinct(*columns: NDArray[np.generic]) -> tuple[Codes, Codes]:
    """One row with each combination of values, in sorted order, and each row's combination."""
    codes = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        values, own = np.unique(column, return_inverse=True)
        _, first, codes = np.unique(codes * len(values) + own, True, True)
    return first, codes


@dataclass(frozen=True)
class Kinds:
    """The distinct rows of the design. Numeric columns are centred, and divided by `scales`."""

    of_patient: Codes
    x: Numbers
    names: list[str]
    scales: Numbers
    age_group: Codes
    age_groups: list[str]
    references: list[str]


@dataclass(frozen=True)
class Cohort:
    """With no map or no periods, those codes are 0.

    Attributes:
        ends: Of the intervals that are reported, from 0, in years of `year` days.
        breaks: Of the model's intervals, which may divide those.
    """

    patients: Patients
    background: Background | None
    kinds: Kinds
    graph: AreaGraph | None
    area: Codes
    periods: Periods | None
    period: Codes
    ends: Numbers
    breaks: Numbers
    year: float

    def __post_init__(self) -> None:
        _ = self.cells, self.expected_survivors  # a gap in the life table must show before the fit

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.periods.labels) if self.periods else 1, len(self.graph or [0])

    @cached_property
    def place(self) -> Codes:
        """Each patient's area and period, with areas running fastest."""
        return self.period * self.shape[1] + self.area

    @cached_property
    def groups(self) -> tuple[Codes, Codes]:
        """Of patients who share an excess hazard."""
        return distinct(self.place, self.kinds.of_patient)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Deaths, person-years and life-table deaths, by group and interval of follow-up."""
        patients, (first, group), parts = self.patients, self.groups, []
        for j, (start, end) in enumerate(itertools.pairwise(self.breaks)):
            enters = np.clip(patients.entry, start * self.year, end * self.year)
            leaves = np.clip(patients.exit, start * self.year, end * self.year)
            if not (leaves > enters).any():
                raise ModelError(
                    "--follow-up",
                    f"no patient is at risk from {start:g} to {end:g} years after diagnosis.",
                    "Ask for a shorter follow-up or other --breaks, and check the unit of time.",
                )
            amounts = {
                "deaths": patients.died & (leaves == patients.exit) & (leaves > enters),
                "person_years": (leaves - enters) / self.year,
                "expected_deaths": self.background.integral(enters, leaves)
                if self.background
                else 0 * leaves,
            }
            # Rounding makes the sums, and so the draws, the same in any order of rows.
            sums = {name: np.bincount(group, each).round(7) for name, each in amounts.items()}
            keys = {"interval": j, "kind": self.kinds.of_patient[first], "place": self.place[first]}
            parts.append(pd.DataFrame(keys | sums).query("person_years > 0"))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def times(self) -> Numbers:
        """Years at which to project: closer together early on, when the hazard changes fastest."""
        steps = self.breaks[-1] * (np.arange(1, _STEPS) / _STEPS) ** 2
        return np.unique(np.append(steps.round(6), self.breaks[1:]))

    @cached_property
    def expected_survivors(self) -> Numbers:
        """Of each group by the life table alone, at diagnosis and at each of the times."""
        alive, days = np.ones(len(self.area)), np.append(0, self.times) * self.year
        sums = [np.bincount(self.groups[1], alive)]
        for start, end in itertools.pairwise(days):
            if self.background:
                alive *= np.exp(-self.background.integral(start, end))
            sums.append(np.bincount(self.groups[1], alive))
        return np.array(sums, float).T

    @cached_property
    def ederer(self) -> Numbers:
        """Relative survival with no model (Ederer II), by age group and at the end of each
        interval. It is NaN from the first time that nobody in the group is at risk."""
        patients, days = self.patients, np.append(0, self.times) * self.year
        group, count = self.kinds.age_group[self.kinds.of_patient], len(self.kinds.age_groups)
        expected = []
        for start, end in itertools.pairwise(days):
            span = np.clip(patients.entry, start, end), np.clip(patients.exit, start, end)
            deaths = self.background.integral(*span) if self.background else 0 * group
            at_risk = np.bincount(group, span[1] - span[0], count) / (end - start)
            expected.append(np.bincount(group, deaths, count) / np.where(at_risk, at_risk, np.nan))
        observed = []
        for k in range(count):
            times, deaths, at_risk = patients.risk_sets(group == k)
            curve = np.cumprod(np.append(1, 1 - deaths / at_risk))
            observed.append(curve[np.searchsorted(times, days[1:], "right")])
        relative = np.array(observed) * np.exp(np.cumsum(expected, axis=0)).T
        return np.asarray(relative[:, np.isin(self.times, self.ends)])

    @property
    def intervals(self) -> list[str]:
        return [f"{a:g} to {b:g}" for a, b in itertools.pairwise(self.breaks)]


def covariate_terms(table: Table, text: str) -> tuple[Terms, list[str]]:
    """Commas may stand for plus signs. A few whole numbers are codes, such as stages."""
    items, notes = [], []
    for item in filter(None, map(str.strip, re.split(r",(?![^(]*\))", text.lstrip("~ ")))):
        if item in table or not re.search(r"[-+*:(`]", item):
            name = table.name(item)
            item = name if name.isidentifier() else f"`{name}`"
            if table.is_numeric(name):
                values = np.unique(table.numbers(name, missing=True))
                values = values[~np.isnan(values)]
                if len(values) <= _MOST_CODES and not (values % 1).any():
                    if len(values) > 2:
                        notes.append(f"{name} is taken as categories; for a slope write I({item}).")
                    item = f"factor({item})"
        items.append(item)
    terms = expand(parse_formula("~ " + " + ".join(["1", *items])), table)
    if terms.varying or terms.offsets or () not in terms.fixed:
        raise ModelError("--covariates", "this takes no varying terms, offsets or - 1.")
    return terms, notes


def kinds_of(patients: Patients, terms: Terms, cuts: Sequence[float]) -> Kinds:
    design = Design(terms)
    matrix = design.rows(patients.table).fixed
    group, labels = np.zeros(len(patients.exit), np.intp), ["all"]
    if patients.age is not None:
        group, labels = _age_groups(patients.age, sorted(set(cuts)))
    first, kind = distinct(group, *matrix.values.T)
    ages = group[first, None] == np.arange(1, len(labels))
    x = np.hstack([ages, matrix.slopes.values[first]])
    names = [*(f"age {label}" for label in labels[1:]), *matrix.slopes.names]
    names = [re.sub(r"^(?:factor\((.*)\)|(.*))\[(.*)\]$", r"\1\2 \3", name) for name in names]
    if matrix.slopes.names:
        # One term owns them all: only the lack of an intercept matters, as they are centred here.
        whole = Matrix(x - x.mean(axis=0), names, matrix.terms[-1:] * len(names))
        for k, others in spreads(whole).aliases.items():
            cause = (
                f"follows from {listed([names[j] for j in others])}" if others else "is constant"
            )
            raise ModelError("--covariates", f"{names[k]} {cause}.", "Leave it out.")
    weights, is_numeric = np.bincount(kind) / len(kind), ~np.isin(x, (0, 1)).all(axis=0)
    centred = x - weights @ x * is_numeric
    scales = np.where(is_numeric, np.sqrt(weights @ centred**2), 1)
    references = [f"age {labels[0]}"] * (len(labels) > 1)
    references += [
        f"{re.sub(r'^factor.(.*).$', lambda found: found[1], name)} {level}"
        for name, level in design.references.items()
    ]
    return Kinds(kind, centred / scales, names, scales, group[first], labels, references)


def _age_groups(ages: Numbers, cuts: list[float]) -> tuple[Codes, list[str]]:
    if not cuts:
        return np.zeros(len(ages), np.intp), ["all"]
    inner = itertools.pairwise(cuts)
    labels = [f"under {cuts[0]}", *(f"{a} to {b - 1}" for a, b in inner), f"{cuts[-1]} and over"]
    used, group = np.unique(np.searchsorted(cuts, ages, "right"), return_inverse=True)
    return group, [labels[k] for k in used] if len(used) > 1 else ["all"]


def periods_of(
    patients: Patients, column: str | None, width: int | None, date_order: str | None
) -> tuple[Codes, Periods | None]:
    if column and width:
        raise ModelError("--period", "give this or --period-years, not both.")
    if column:
        if len(np.unique(patients.table.labels(column))) < 2:
            raise ModelError("--period", f"{column} is the same for every patient.")
        return read_periods(patients.table, column, date_order)
    if not width:
        return np.zeros(len(patients.exit), np.intp), None
    if patients.diagnosed is None:
        raise ModelError("--period-years", "this needs the dates of --diagnosed.")
    years = years_of(patients.diagnosed)
    starts, period = np.unique(years - (years - years.min()) % width, return_inverse=True)
    if len(starts) < 2:
        raise ModelError("--period-years", "every diagnosis falls in one period of that length.")
    ends = np.minimum(starts + width - 1, years.max())
    labels = [f"{a:.0f}" + f" to {b:.0f}" * bool(b > a) for a, b in zip(starts, ends, strict=True)]
    return period, Periods("period of diagnosis", labels, (starts + ends) / 2, "year")
