"""The terms of the utility: constants, attributes of alternatives and traits of travellers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.analyses.choice.survey import Survey
from lacewing.analyses.formulas.collinearity import spreads
from lacewing.analyses.formulas.design import Matrix
from lacewing.analyses.names import position
from lacewing.analyses.priors import Prior
from lacewing.errors import ModelError, listed
from lacewing.posterior.draws import Floats

_MOST_TERMS, _MOST_CELLS, _LARGEST = 300, 30_000_000, 1e15
_PRIOR_SD = 5  # of the change in utility that one sd of a term makes


@dataclass(frozen=True)
class Terms:
    """The attributes come first, and the constants last. `x` is NaN where a value is blank."""

    names: list[str]
    x: Floats
    attributes: list[str]
    constants: int
    base: str


def read_terms(
    survey: Survey, attributes: Sequence[str], traits: Sequence[str], base: str | None
) -> Terms:
    table, alternatives = survey.table, survey.alternatives
    taken = np.bincount(survey.alternative, survey.chosen)
    for k in np.flatnonzero(taken == 0):
        problem = f"Nobody chose {alternatives[k]}, so its constant cannot be estimated."
        raise ModelError(table.origin, problem, "Remove its rows.")
    zero = position(base, alternatives, "alternative", "--base") if base else int(taken.argmax())
    others = [k for k in range(len(alternatives)) if k != zero]
    pairs = [(column, k) for each in traits for column, k in _trait(survey, each, others)]
    count = len(attributes) + len(pairs) + len(others)
    if count > _MOST_TERMS or count * len(table) > _MOST_CELLS:
        problem = f"{count:,} coefficients for {len(table):,} rows are too many."
        advice = f"The limits are {_MOST_TERMS}, and {_MOST_CELLS:,} for their product."
        raise ModelError(table.origin, problem, advice)
    names = [table.name(each) for each in attributes]
    columns = [table.numbers(each, True, -_LARGEST, _LARGEST) for each in names]
    columns += [_trait_values(survey, column, k) for column, k in pairs]
    columns += [1.0 * (survey.alternative == k) for k in others]
    labels = [f"{column}:{alternatives[k]}" for column, k in pairs]
    labels += [f"constant:{alternatives[k]}" for k in others]
    return Terms(names + labels, np.column_stack(columns), names, len(others), alternatives[zero])


def _trait(survey: Survey, text: str, others: list[int]) -> list[tuple[str, int]]:
    if text in survey.table or ":" not in text:
        return [(survey.table.name(text), k) for k in others]
    column, name = (each.strip() for each in text.split(":", 1))
    k = position(name, survey.alternatives, "alternative", "--traits")
    return [(survey.table.name(column), k)]


def _trait_values(survey: Survey, column: str, alternative: int) -> Floats:
    values, rows = np.zeros(len(survey.table)), survey.alternative == alternative
    values[rows] = survey.table.take(rows).numbers(column, False, -_LARGEST, _LARGEST)
    return values


def verify_estimable(survey: Survey, terms: Terms, filled: Floats) -> None:
    """The constants are put first, so that it is the user's term which is blamed."""
    order = np.roll(np.arange(len(terms.names)), terms.constants)
    names, x = [terms.names[k] for k in order], filled[:, order]
    differences = x - x[survey.first][survey.traveller]
    for k, others in spreads(Matrix(differences, names, [None] * len(names))).aliases.items():  # type: ignore[list-item]
        problem = f"{names[k]} does not differ between any traveller's alternatives."
        advice = "If it describes the traveller, list it under --traits."
        if others:
            problem = f"{names[k]} is determined by {listed([names[j] for j in others])}."
            advice = "The data cannot tell their effects apart. Remove one."
        raise ModelError(survey.table.origin, problem, advice)


def default_priors(survey: Survey, terms: Terms, filled: Floats) -> dict[str, Prior]:
    """Weak in any units. A constant must also offset the other terms' gaps between alternatives."""
    within = survey.within(filled)
    sds = _PRIOR_SD / within.std(axis=0)
    slopes, base = slice(-terms.constants), survey.alternatives.index(terms.base)
    means = np.array([within[survey.alternative == k].mean(0) for k in range(terms.constants + 1)])
    gaps = np.delete(means - means[base], base, axis=0)[:, slopes] * sds[slopes]
    sds[-terms.constants :] = np.sqrt(_PRIOR_SD**2 + (gaps**2).sum(axis=1))
    priors = (Prior("normal", (0, float(f"{sd:.2g}"))) for sd in sds)
    return dict(zip(terms.names, priors, strict=True))
