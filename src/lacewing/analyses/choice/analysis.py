"""`lacewing choice`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Unpack

import numpy as np
import pandas as pd

from lacewing.analyses.choice import findings
from lacewing.analyses.choice.estimates import Estimates
from lacewing.analyses.choice.imputation import plan_imputation
from lacewing.analyses.choice.program import most_likely, specification_of
from lacewing.analyses.choice.report import sections
from lacewing.analyses.choice.scenarios import parse_scenario
from lacewing.analyses.choice.survey import column_for, read_survey
from lacewing.analyses.choice.utilities import default_priors, read_terms, verify_estimable
from lacewing.analyses.definition import analysis
from lacewing.analyses.estimates import interval_columns, pooled
from lacewing.analyses.fields import Column, Columns, Names, Number, TableFile, Text, Texts
from lacewing.analyses.names import position
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.result import Result
from lacewing.data import Table, read_table
from lacewing.data.writing import write_table
from lacewing.errors import ModelError


@analysis
def choice(
    table: Annotated[TableInput, TableFile("a row for each traveller and each of their options")],
    *,
    attributes: Annotated[
        Sequence[str],
        Columns("what differs between the options, such as time and cost; blanks are imputed"),
    ],
    traveller: Annotated[
        str | None, Column("who made the choice, unless it is called traveller, case or id")
    ] = None,
    alternative: Annotated[
        str | None, Column("the option that the row describes, unless it is called mode or alt")
    ] = None,
    chosen: Annotated[
        str | None, Column("1 for the option taken and 0 for the rest, unless it is called choice")
    ] = None,
    available: Annotated[
        str | None, Column("0 for an option that the traveller did not have", advanced=True)
    ] = None,
    traits: Annotated[
        Sequence[str],
        Names(
            "columns that describe the traveller: income has an effect on every option, and "
            "income:air on air alone"
        ),
    ] = (),
    base: Annotated[
        str | None, Text("the option that the others are compared with; by default the commonest")
    ] = None,
    impute_from: Annotated[
        str | None,
        Text(
            "what is known for everyone and predicts the blanks, such as log(distance) + urban; "
            "by default log(distance)"
        ),
    ] = None,
    calibration: Annotated[
        TableInput | None,
        TableFile("attributes of other trips, from a network model or a second survey"),
    ] = None,
    time: Annotated[
        Sequence[str], Columns("the attributes that are times, for the value of time")
    ] = (),
    cost: Annotated[str | None, Column("the attribute that is the cost, for the same")] = None,
    scenario: Annotated[
        Sequence[str],
        Texts("a change to predict shares for, such as: train time -20%, car cost +5"),
    ] = (),
    completed: Annotated[
        int, Number("how many copies of the table to fill in", whole=True, least=0, most=100)
    ] = 5,
    **options: Unpack[Sampling],
) -> Result:
    """Estimate how time, cost and the like decide a choice, such as the mode of travel.

    The attributes of the options that were not chosen may be blank. They are imputed within the
    model, so that the intervals allow for not knowing them.
    """
    whole, notes = read_table(table), list[str]()
    given = {"traveller": traveller, "alternative": alternative, "chosen": chosen}
    columns = [column_for(whole, role, name) for role, name in given.items()]
    survey = read_survey(whole, columns, available, notes)
    terms = read_terms(survey, attributes, traits, base)
    if bool(time) != bool(cost):
        raise ModelError(None, "The value of time needs both --time and --cost.")
    times = [position(each, terms.attributes, "attribute", "--time") for each in time]
    price = position(cost, terms.attributes, "attribute", "--cost") if cost else 0
    scenarios = [parse_scenario(each, survey, terms) for each in dict.fromkeys(scenario)]
    extra = None if calibration is None else read_table(calibration)
    imputation = plan_imputation(survey, terms, impute_from, extra, notes)
    filled = imputation.by_regression()
    verify_estimable(survey, terms, filled)

    peak, stated = most_likely(survey, filled), options.get("prior", {})
    priors = default_priors(survey, terms, filled)
    specification = specification_of(
        survey, terms, imputation, peak, priors, stated, (times, price)
    )
    fit = specification.fit(options)

    peaks = {"maximum_likelihood": peak}
    if imputation.groups:
        peaks = {"filled_by_regression": peak}
        peaks["filled_by_means"] = most_likely(survey, imputation.by_means())
    estimates = Estimates(survey, terms, imputation, fit, peaks)
    tables = {"coefficients": estimates.coefficient_table()}
    if times:
        values = interval_columns(pooled(fit["value_of_time"]), "value_of_time")
        tables["value_of_time"] = pd.DataFrame({"time": [terms.names[k] for k in times]} | values)
    tables["shares"] = estimates.share_table(scenarios)
    if imputation.groups:
        tables["imputation"] = estimates.regression_table()
    copies = range(1, completed * bool(np.isnan(terms.x).any()) + 1)
    return Result(
        "A model of choice",
        findings.answers(estimates, tables, price),
        tables,
        partial(sections, estimates, tables),
        fit=fit,
        specification=specification,
        files={
            f"completed_{k}.csv": partial(_write, estimates, whole, k, completed) for k in copies
        },
        notes=notes,
        doubts=findings.doubts(estimates, peak, stated),
    )


def _write(estimates: Estimates, whole: Table, number: int, count: int, path: Path) -> None:
    write_table(estimates.completed_table(whole, number, count), path)
