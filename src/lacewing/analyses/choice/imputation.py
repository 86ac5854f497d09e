"""A regression for the logarithm of each attribute of each alternative that has blanks."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lacewing.analyses.choice.survey import Positions, Survey
from lacewing.analyses.choice.utilities import Terms
from lacewing.analyses.formulas import Design, expand, parse_formula
from lacewing.analyses.names import position
from lacewing.data import Table
from lacewing.errors import ModelError, show_number
from lacewing.posterior.draws import Floats

_MOST_BLANKS = 200_000
_EXACT = 1e-6  # a residual sd of the log that is only rounding
_SPARE_VALUES = 3


@dataclass(frozen=True)
class Group:
    """Predictors are centred on the values seen, and scaled.

    Attributes:
        unselected: How many of the values seen are there for another reason than being chosen.
        fitted: The intercept and slopes by least squares.
    """

    name: str
    column: int
    rows: Positions
    blank_z: Floats
    seen_z: Floats
    seen_log: Floats
    unselected: int
    centre: Floats
    fitted: Floats
    sd: float

    @property
    def predicted(self) -> Floats:
        return np.asarray(np.exp(self.fitted[0] + self.blank_z @ self.fitted[1:]))


@dataclass(frozen=True)
class Imputation:
    """`known` is the terms with any blanks filled that the values seen determine exactly."""

    known: Floats
    groups: list[Group]
    predictors: list[str]
    scale: Floats

    def filled(self, values: Iterable[Floats | float]) -> Floats:
        """`values` has an entry for each group."""
        x = self.known.copy()
        for group, own in zip(self.groups, values, strict=True):
            x[group.rows, group.column] = own
        return x

    def by_regression(self) -> Floats:
        """With the mean of each lognormal."""
        return self.filled(each.predicted * np.exp(each.sd**2 / 2) for each in self.groups)

    def by_means(self) -> Floats:
        return self.filled(np.exp(each.seen_log).mean() for each in self.groups)

    def joined(self, part: str) -> Any:
        return np.concatenate([getattr(each, part) for each in self.groups])


@dataclass(frozen=True)
class _Source:
    """The survey, or the calibration table."""

    table: Table
    alternative: Positions
    z: Floats


def plan_imputation(
    survey: Survey, terms: Terms, formula: str | None, calibration: Table | None, notes: list[str]
) -> Imputation:
    known, blanks = terms.x.copy(), np.isnan(terms.x)
    if not blanks.any():
        if formula or calibration is not None:
            notes.append("No attribute is blank, so nothing is imputed.")
        return Imputation(known, [], [], np.ones(0))
    if blanks.sum() > _MOST_BLANKS:
        problem = f"There are {blanks.sum():,} blanks, and the limit is {_MOST_BLANKS:,}."
        raise ModelError(survey.table.origin, problem, "Use a sample of the travellers.")
    formula = formula or _usual_formula(survey.table, notes)
    sources, predictors, scale = _sources(survey, formula, calibration)
    groups = []
    for column, attribute in enumerate(terms.attributes):
        for k in np.unique(survey.alternative[blanks[:, column]]):
            name = f"{attribute}:{survey.alternatives[k]}"
            rows = np.flatnonzero(blanks[:, column] & (survey.alternative == k))
            values, z = _seen(sources, attribute, k, name)
            if not np.ptp(values):
                known[rows, column] = values[0]
                notes.append(
                    f"Every {name} seen is {show_number(values[0])}, and so is each blank."
                )
                continue
            selected = survey.chosen & (survey.alternative == k) & ~blanks[:, column]
            centre, logs = z.mean(axis=0), np.log(values)
            fitted, sd = _least_squares(z - centre, logs, name)
            blank_z, unselected = sources[0].z[rows] - centre, len(values) - int(selected.sum())
            group = Group(
                name, column, rows, blank_z, z - centre, logs, unselected, centre, fitted, sd
            )
            if sd > _EXACT:
                groups.append(group)
            else:
                known[rows, column] = group.predicted
                notes.append(f"The predictors determine {name} exactly, and so fill its blanks.")
    if calibration is not None and not any(each in calibration for each in terms.attributes):
        raise ModelError(calibration.origin, "This has none of the attributes as a column.")
    return Imputation(known, groups, predictors, scale)


def _usual_formula(table: Table, notes: list[str]) -> str:
    """Imputing from nothing gives a short trip a long trip's times, and biases the coefficients."""
    for name in ("distance", "dist"):
        if name in table:
            notes.append(f"Blanks were imputed from log({name}). --impute-from names others.")
            return f"log({name})"
    advice = (
        "Name what is known in every row and predicts them, as in 'log(length) + urban'. If all "
        "trips are alike, or each blank is a constant such as 0, give --impute-from 1."
    )
    raise ModelError("--impute-from", "some attributes are blank, so this is needed.", advice)


def _sources(
    survey: Survey, formula: str, calibration: Table | None
) -> tuple[list[_Source], list[str], Floats]:
    parsed = parse_formula(formula, "--impute-from")
    design = Design(expand(parsed, survey.table))
    if parsed.response is not None or design.terms.varying or design.terms.offsets:
        raise ModelError("--impute-from", "give only predictors, as in log(distance) + urban.")
    predictors = design.rows(survey.table).fixed.slopes
    spread = predictors.values.std(axis=0)
    scale = np.where(spread > 0, spread, 1)
    sources = [_Source(survey.table, survey.alternative, predictors.values / scale)]
    if calibration is not None:
        codes, names = calibration.levels(survey.alternative_column)
        ours = [position(x, survey.alternatives, "alternative", calibration.origin) for x in names]
        z = design.rows(calibration).fixed.slopes.values / scale
        sources.append(_Source(calibration, np.array(ours, np.intp)[codes], z))
    return sources, predictors.names, scale


def _seen(
    sources: list[_Source], attribute: str, alternative: int, name: str
) -> tuple[Floats, Floats]:
    parts = []
    for each in sources:
        if attribute in each.table:
            values = each.table.numbers(attribute, missing=True)
            rows = np.flatnonzero((each.alternative == alternative) & ~np.isnan(values))
            parts.append((each, rows, values[rows]))
    seen = np.concatenate([values for _, _, values in parts])
    if len(seen) < (needed := sources[0].z.shape[1] + 1 + _SPARE_VALUES):
        problem = f"Imputing {name} needs {needed} values, and there are {len(seen)}."
        advice = "Fill in more, add --calibration, or write 0 where the attribute does not apply."
        raise ModelError(sources[0].table.origin, problem, advice)
    for each, rows, values in parts if np.ptp(seen) else []:
        for row in rows[values <= 0]:
            problem = f"{name} is imputed through its logarithm, so it must be above 0."
            advice = (
                "Adding the same amount to it in every row leaves the coefficients as they are."
            )
            raise each.table.error(row, attribute, problem, advice)
    return seen, np.concatenate([each.z[rows] for each, rows, _ in parts])


def _least_squares(z: Floats, logs: Floats, name: str) -> tuple[Floats, float]:
    design = np.c_[np.ones(len(z)), z]
    fitted, _, rank, _ = np.linalg.lstsq(design, logs, rcond=1e-9)
    if rank < design.shape[1]:
        problem = f"where {name} is seen, a predictor is constant or determined by the others."
        raise ModelError("--impute-from", problem, "Remove that predictor.")
    residuals = logs - design @ fitted
    return np.asarray(fitted, float), float(np.sqrt(residuals @ residuals / (len(z) - rank)))
