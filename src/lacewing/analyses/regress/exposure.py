"""The logistic model of a misclassified exposure, given the other predictors."""

from dataclasses import dataclass, replace

import numpy as np

from lacewing.analyses.formulas.collinearity import Spreads, spreads
from lacewing.analyses.formulas.design import Matrix
from lacewing.analyses.formulas.terms import columns_of
from lacewing.analyses.regress.regression import Regression
from lacewing.data.cells import Numbers


@dataclass(frozen=True)
class ExposureModel:
    """`values` holds a column of ones, and then the centred predictors."""

    labels: list[str]
    values: Numbers
    spreads: Spreads

    @property
    def names(self) -> list[str]:
        return [f"true_exposure[{label}]" for label in self.labels]


def exposure_model(regression: Regression) -> ExposureModel | None:
    if regression.readings is None or regression.has_hidden_outcome:
        return None
    slopes, table = regression.rows.fixed.slopes, regression.table
    subject = regression.readings.about.subject
    others = slopes.select([subject not in map(table.name, columns_of(t)) for t in slopes.terms])
    ones = np.ones((len(table), 1))
    found = spreads(Matrix(np.c_[ones, others.values], ["", *others.names], [(), *others.terms]))
    return ExposureModel(
        ["centred_intercept", *others.names],
        np.c_[ones, others.values - found.centre],
        replace(found, total=np.r_[1, found.total], own=np.r_[1, found.own]),
    )


def slopes_if(regression: Regression, exposed: float) -> Numbers:
    """The design as it would be if every row had this true exposure."""
    assert regression.readings is not None
    given = {regression.readings.about.subject: np.full(len(regression.table), exposed)}
    return regression.design.rows(regression.table, given).fixed.slopes.values
