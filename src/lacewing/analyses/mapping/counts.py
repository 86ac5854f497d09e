"""Observed and expected counts for each outcome, period and area."""

from dataclasses import dataclass, field

import numpy as np

from lacewing.analyses.areas import AreaGraph
from lacewing.analyses.areas.graph import some
from lacewing.analyses.areas.periods import Periods
from lacewing.analyses.mapping.completeness import lacking_strata, refuse_totals
from lacewing.analyses.mapping.covariates import Covariates, read_covariates
from lacewing.analyses.mapping.rows import Rows
from lacewing.analyses.mapping.standardising import (
    PER,
    Standard,
    disguised,
    given_rates,
    pooled_rates,
    ratio,
)
from lacewing.data import Table
from lacewing.errors import ModelError, listed
from lacewing.ir.ops import Values

FILL_GAPS = "To estimate them from the rest of the map, add --fill-gaps."


@dataclass(frozen=True)
class Counts:
    """Arrays are (outcomes, periods, areas). Nothing here depends on the value of a masked count.

    Attributes:
        observed: NaN where it is masked or lacking.
        masked: Known only to be below `min_count`.
        trials: For a binomial model.
        rates: Directly standardised rates with their intervals, as (3, outcomes, periods, areas).
        overall_rates: The same, over all periods together.
    """

    graph: AreaGraph
    outcomes: list[str]
    periods: Periods | None
    observed: Values
    expected: Values
    masked: Values
    min_count: int | None
    trials: Values | None
    covariates: Covariates | None
    rates: Values | None = None
    overall_rates: Values | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_seen(self) -> Values:
        return np.asarray(~np.isnan(self.observed) & (self.expected > 0))

    @property
    def is_censored(self) -> Values:
        return np.asarray(self.masked & (self.expected > 0))

    @property
    def overall_ratios(self) -> Values:
        """Observed over expected for each outcome, among the counts that are known."""
        observed = np.sum(self.observed, axis=(1, 2), where=self.is_seen)
        return ratio(observed, np.sum(self.expected, axis=(1, 2), where=self.is_seen))

    @property
    def rough_sd(self) -> float:
        """Of the risks, from how far the known counts are overdispersed."""
        means = (self.expected * self.overall_ratios[:, None, None])[self.is_seen]
        excess = np.sum((self.observed[self.is_seen] - means) ** 2 / means - 1)
        return float(np.sqrt(max(excess, 0) / means.sum()))

    @property
    def period_weights(self) -> Values:
        """Each period's share of its area's expected count."""
        return ratio(self.expected, self.expected.sum(axis=1, keepdims=True), 1 / self.shape[1])

    @property
    def usual_chance(self) -> Values:
        """Of being a case, in a binomial model."""
        assert self.trials is not None
        overall = ratio(self.expected.sum(axis=(1, 2)), self.trials.sum(axis=(1, 2)))[:, None, None]
        return np.where(self.expected > 0, ratio(self.expected, self.trials), overall)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.observed.shape)


def read_counts(
    rows: Rows,
    graph: AreaGraph,
    reference: Table | None,
    standard: Table | None,
    min_count: int | None,
    fill_gaps: bool,
) -> Counts:
    columns = rows.columns
    if reference is not None and columns.expected:
        raise ModelError("--rates", "this gives expected counts, so it goes with --population.")
    if standard is not None and not (columns.people and columns.strata):
        raise ModelError("--standard", "this needs --population and --strata.")
    cases = rows.values(columns.observed, whole=True, missing=True)
    people = rows.values(columns.people, whole=bool(columns.trials)) if columns.people else None
    observed = np.where(rows.by_cell(np.ones(len(cases))) > 0, rows.by_cell(cases), np.nan)
    notes = _gaps(rows, graph, cases, observed, fill_gaps)
    if columns.trials and (over := np.flatnonzero(cases > people)).size:
        raise rows.error(over[0], columns.observed, "There are more cases than trials.")
    masked = observed < (min_count or 0)
    for outcome, shown in zip(rows.outcomes, np.where(masked, 0, observed), strict=True):
        if not np.nansum(shown):
            cause = f"is below --min-count {min_count}" if min_count else "is 0"
            raise ModelError(rows.table.origin, f"Every count of {outcome} {cause}.")
    public = np.where(np.isnan(observed) | masked, np.nan, 0).ravel()[rows.cell] + cases

    by = f" by {listed([rows.table.name(c) for c in columns.strata])}" if columns.strata else ""
    if columns.expected:
        parts = given = rows.values(columns.expected, whole=False)
        if min_count:
            parts = disguised(rows, cases, public, given, masked, min_count)
        if parts is not given:
            notes.append(
                "The expected counts added up to the cases, which would give away a masked count. "
                "They were rescaled slightly, to a total that does not depend on it."
            )
    elif reference is not None:
        parts = people * given_rates(rows, reference)
        notes.append(f"Expected counts come from the rates{by} in {reference.origin}.")
    else:
        assert people is not None
        parts = people * pooled_rates(rows, public, people, masked, min_count)
        notes.append(f"Expected counts come from rates{by}, pooled over the whole table.")
    refuse_totals(rows, graph, cases, parts)
    notes += lacking_strata(rows, graph, cases)
    expected = rows.by_cell(parts)
    _refuse_cells(
        rows,
        graph,
        (expected == 0) & (observed > 0),
        "These areas have cases, but an expected count of 0",
        "Correct their populations, or merge them with a neighbour.",
    )
    trials = rows.by_cell(people) if columns.trials and people is not None else None
    if trials is not None:
        problem = "These areas expect as many cases as trials, or more"
        _refuse_cells(rows, graph, (expected > 0) & (expected >= trials), problem)

    rates = overall = None
    if people is not None and columns.strata:
        weights = Standard.of(rows, people, standard)
        rates, overall = _direct_rates(rows, weights, public, people, min_count or 0)
        notes.append(
            f"Directly standardised rates are per {PER:,}, and weight "
            f"{listed(weights.strata)} as in {weights.origin}. A stratum with no people adds 0."
            + f" A rate is withheld if any of its strata has fewer than {min_count} cases."
            * bool(min_count)
        )
    return Counts(
        graph,
        rows.outcomes,
        rows.periods,
        np.where(masked, np.nan, observed),
        expected,
        masked,
        min_count,
        trials,
        read_covariates(rows, graph),
        rates,
        overall,
        notes,
    )


def _gaps(rows: Rows, graph: AreaGraph, cases: Values, observed: Values, fill: bool) -> list[str]:
    """A blank is often a suppressed small count, so it is never passed over unasked."""
    if not (lacking := np.isnan(observed)).any():
        return []
    if fill:
        return [f"Lacking counts are estimated from the rest: {_cells(rows, graph, lacking)}."]
    advice = f"Write 0 where there were no cases. {FILL_GAPS}"
    if (blank := np.flatnonzero(np.isnan(cases))).size:
        problem = f"Counts are missing for {_cells(rows, graph, lacking)}."
        raise rows.error(blank[0], rows.columns.observed, problem, advice)
    problem = f"There are no rows for {_cells(rows, graph, lacking)}."
    raise ModelError(rows.table.origin, problem, advice)


def _cells(rows: Rows, graph: AreaGraph, chosen: Values) -> str:
    def name(outcome: int, period: int, area: int) -> str:
        when = f" in {rows.periods.labels[period]}" if rows.periods else ""
        which = f" ({rows.outcomes[outcome]})" if len(rows.outcomes) > 1 else ""
        return graph.ids[area] + when + which

    return some([name(*cell) for cell in np.argwhere(chosen).tolist()])


def _refuse_cells(
    rows: Rows, graph: AreaGraph, wrong: Values, problem: str, advice: str = ""
) -> None:
    if wrong.any():
        first = int(wrong.ravel()[rows.cell].argmax())
        columns = rows.columns.expected or rows.columns.people
        raise rows.error(first, columns, f"{problem}: {_cells(rows, graph, wrong)}.", advice)


def _direct_rates(
    rows: Rows, standard: Standard, cases: Values, people: Values, least: int
) -> tuple[Values, Values]:
    """By period and overall. A rate and its interval can be solved for its strata's counts."""
    outcomes, _, areas = rows.shape
    part = np.unique(rows.cell * len(standard.weights) + standard.stratum, return_inverse=True)[1]
    is_small = (np.bincount(part, cases) < least) & (np.bincount(part, people) > 0)
    cases = np.where(is_small[part], np.nan, cases)
    whole = rows.outcome * areas + rows.cell % areas
    by_period = standard.rates(rows.cell, int(np.prod(rows.shape)), cases, people)
    overall = standard.rates(whole, outcomes * areas, cases, people)
    return by_period.reshape(3, *rows.shape), overall.reshape(3, outcomes, 1, areas)
