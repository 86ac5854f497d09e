"""A formula and a table, as the numbers that a program needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lacewing.analyses.counting import called_counts, unclear_counts
from lacewing.analyses.formulas import Design, Rows, complete_rows, expand, parse_formula
from lacewing.analyses.formulas.collinearity import Spreads, spreads
from lacewing.analyses.formulas.terms import term_name
from lacewing.analyses.regress.families import FAMILIES, Family
from lacewing.analyses.regress.outcomes import Outcome, Response
from lacewing.analyses.regress.readings import Misclassified, Readings, read_readings
from lacewing.data import Table
from lacewing.data.cells import Numbers
from lacewing.errors import ModelError, listed

MOST_REPEATED_ROWS = 2_000_000


@dataclass(frozen=True)
class Regression:
    """A misclassified variable is taken at face value in `outcome` and `rows`."""

    family: Family
    response: Response
    design: Design
    table: Table
    outcome: Outcome
    rows: Rows
    readings: Readings | None
    notes: list[str]
    is_about_misclassification: bool  # as the naive fit is too, though it has no readings

    @cached_property
    def spreads(self) -> Spreads:
        return spreads(self.rows.fixed)

    @property
    def is_ordinal(self) -> bool:
        return self.family.name == "ordinal"

    @property
    def offset(self) -> Numbers:
        return np.zeros(len(self.table)) if self.rows.offset is None else self.rows.offset

    @property
    def has_hidden_outcome(self) -> bool:
        return self.readings is not None and self.readings.about.is_outcome

    def naive(self) -> "Regression":
        return replace(self, readings=None)


def prepare(
    formula: str,
    table: Table,
    family: str | None,
    *,
    levels: Sequence[str],
    trials: str | None,
    count: str | None,
    misclassified: tuple[Sequence[str], str | None, str | None] | None,
) -> Regression:
    """`misclassified` holds the columns of the readings, the truth and the strata of accuracy."""
    parsed = parse_formula(formula)
    if parsed.response is None:
        advice = 'Write it as "outcome ~ predictors", in quotation marks.'
        raise ModelError(parsed.predictors.span, "The formula has no outcome.", advice)
    response = Response.of(parsed.response, family, trials)
    reserved = [
        trials,
        count,
        *([*misclassified[0][1:], misclassified[1]] if misclassified else []),
    ]
    terms = expand(parsed, table, list(filter(None, reserved)))
    predictors = map(table.name, replace(terms, offsets=[]).columns)
    if response.node.kind == "name" and table.name(response.node.text) in predictors:
        raise ModelError(response.node.span, f"{response.node} is on both sides of the formula.")
    about = Misclassified.of(table, response, terms, *misclassified) if misclassified else None
    table, notes = _usable_rows(table, [*response.columns, *terms.columns], count, about)

    if family is None and about and about.is_outcome:
        family = "ordinal" if len(levels) > 2 else "binomial"
    chosen = FAMILIES[family] if family else response.likely_family(table, levels)
    if chosen.name == "ordinal" and () not in terms.fixed:
        terms.fixed.insert(0, ())  # the cutpoints are intercepts
    readings = read_readings(about, table, response, chosen, levels) if about else None
    if readings and readings.about.is_outcome and not response.is_grouped:
        order = readings.levels if readings.is_ordered else []
        outcome = Outcome(str(response.node), readings.at_face_value, levels=order)
    else:
        outcome = response.read(table, chosen, levels)
    if family is None and chosen.link == "identity" and np.isin(outcome.values, (0, 1)).all():
        notes.append(f"{outcome.name} is 0 or 1. For odds ratios, give --family binomial.")

    design = Design(terms)
    rows = design.rows(table, readings.stand_ins if readings else {})
    if not rows.fixed.names and not rows.varying:
        raise ModelError(parsed.predictors.span, "The formula has nothing to estimate.")
    if count is None and chosen.link == "logit" and not response.is_grouped:
        _refuse_uncounted(table, [*response.columns, *terms.columns], rows)
    found = Regression(chosen, response, design, table, outcome, rows, readings, notes, bool(about))
    return _without_empty_cells(found)


def _usable_rows(
    table: Table, needed: list[str], count: str | None, about: Misclassified | None
) -> tuple[Table, list[str]]:
    notes: list[str] = []
    if about is not None:
        needed = [column for column in needed if table.name(column) != about.subject]
        needed += filter(None, [about.differential])
        table, unseen = about.seen_rows(table)
        notes += unseen
    table, dropped = complete_rows(table, needed)
    if count is not None:
        repeats = table.counts(count)
        if not 0 < repeats.sum() <= MOST_REPEATED_ROWS:
            problem = f"these add up to {repeats.sum():,.0f}, not 1 to {MOST_REPEATED_ROWS:,}."
            raise ModelError("--count", problem, "For a binomial outcome, write y | trials(n).")
        table = table.take(np.repeat(np.arange(len(table)), repeats.astype(np.intp)))
    return table, notes + dropped


def _refuse_uncounted(table: Table, used: list[str], rows: Rows) -> None:
    """A table of frequencies lists each pattern of the predictors once for each outcome."""
    if likely := called_counts(table, [table.name(column) for column in used]):
        patterns = np.column_stack([rows.fixed.values, *(v.group.codes for v in rows.varying)])
        if 3 * len(np.unique(patterns, axis=0)) <= 2 * len(table):
            raise unclear_counts(table, likely)


def _without_empty_cells(regression: Regression) -> Regression:
    """Where a combination of levels never occurs, its interaction has nothing to measure."""
    fixed, factors = regression.rows.fixed, regression.design.references
    slopes = fixed.slopes
    empty = [
        slopes.names[k]
        for k, others in regression.spreads.aliases.items()
        if len(term := slopes.terms[k]) > 1
        and any(str(node) in factors for node in term)
        and (others or not slopes.values[:, k].any())
    ]
    if not empty or len(slopes.names) >= len(regression.table):
        return regression
    regression.design.omitted.update(empty)
    terms = dict.fromkeys(term_name(slopes.terms[slopes.names.index(name)]) for name in empty)
    note = (
        f"The data cannot separate every combination in {listed(list(terms))}, so these are held "
        f"at 0: {some_of(empty)}."
    )
    rows = replace(regression.rows, fixed=fixed.select([n not in empty for n in fixed.names]))
    return replace(regression, rows=rows, notes=[*regression.notes, note])


def some_of(names: Sequence[str], most: int = 8) -> str:
    return listed(names, most + 1)
