"""`lacewing survival`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Unpack

import numpy as np

from lacewing.analyses.areas import read_geography
from lacewing.analyses.areas.effects import MODELS
from lacewing.analyses.areas.options import (
    AreaId,
    Areas,
    DateOrder,
    LayerName,
    MinCount,
    Neighbours,
    Snap,
)
from lacewing.analyses.areas.periods import INTERACTION_ALIASES, INTERACTIONS
from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import (
    Choice,
    Column,
    Columns,
    Flag,
    Names,
    Number,
    Numbers,
    TableFile,
    Text,
)
from lacewing.analyses.formulas import complete_rows
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.result import Result
from lacewing.analyses.survival import patients as rows
from lacewing.analyses.survival.baseline import RisingSpline
from lacewing.analyses.survival.cohort import Cohort, covariate_terms, kinds_of, periods_of
from lacewing.analyses.survival.design import Design
from lacewing.analyses.survival.estimates import Estimates
from lacewing.analyses.survival.intervals import refined
from lacewing.analyses.survival.life_table import RATE_UNITS, Layout, read_background
from lacewing.analyses.survival.report import Writer
from lacewing.data import read_table
from lacewing.errors import ModelError
from lacewing.ir.ops import Values

_MOST_INTERVALS = 120


@analysis
def survival(
    table: Annotated[TableInput, TableFile("a row for each patient", private=True)],
    *,
    died: Annotated[str, Column("1 if follow-up ended in death, of any cause, and 0 if not")],
    time: Annotated[str | None, Column("the time from diagnosis to death or last contact")] = None,
    time_unit: Annotated[str | None, Choice("unless the heading says", rows.UNITS)] = None,
    age: Annotated[str | None, Column("age at diagnosis")] = None,
    diagnosed: Annotated[str | None, Column("the date of diagnosis")] = None,
    life_table: Annotated[
        TableInput | None, TableFile("the population's death rates, by age, year and sex")
    ] = None,
    areas: Areas = None,
    id: Annotated[str | None, Column("each patient's area, as the map names it")] = None,
    baseline: Annotated[
        str, Choice("the excess hazard over time: in steps, or smooth", ("piecewise", "flexible"))
    ] = "piecewise",
    covariates: Annotated[str, Text("what to adjust for: sex,stage or a formula's terms")] = "",
    period_years: Annotated[
        int | None, Number("compare periods of diagnosis of this length", whole=True, least=1)
    ] = None,
    follow_up: Annotated[
        float | None, Number("years from diagnosis; default 5", least=0.01, most=50)
    ] = None,
    target_ratio: Annotated[
        float | None,
        Number(
            "the excess hazard ratio to count avoidable deaths from; default the best fifth's",
            above=0,
        ),
    ] = None,
    min_count: MinCount = None,
    exit: Annotated[
        str | None, Column("the date of death or last contact, in place of a time", advanced=True)
    ] = None,
    entry: Annotated[
        str | None, Column("when follow-up began, if after diagnosis", advanced=True)
    ] = None,
    window: Annotated[
        Sequence[float],
        Numbers(
            "count only these years: 2015,2019", whole=True, least=1800, most=2200, advanced=True
        ),
    ] = (),
    born: Annotated[
        str | None, Column("the date of birth, in place of an age", advanced=True)
    ] = None,
    age_unit: Annotated[
        str | None, Choice("unless the heading says", rows.UNITS, advanced=True)
    ] = None,
    age_groups: Annotated[
        Sequence[float],
        Numbers(
            "where each after the first begins; 0 for none", whole=True, least=0, advanced=True
        ),
    ] = (55, 65, 75),
    death_codes: Annotated[Sequence[str], Names("the values that mean death", advanced=True)] = (),
    date_order: DateOrder = None,
    rate: Annotated[
        str | None, Column("the life table's rates", of="life_table", advanced=True)
    ] = None,
    rate_unit: Annotated[
        str | None, Choice("unless the heading says", RATE_UNITS, advanced=True)
    ] = None,
    match: Annotated[
        Sequence[str],
        Columns("the life table's strata; by default, the columns both tables have", advanced=True),
    ] = (),
    nearest_year: Annotated[
        bool, Flag("use the nearest year where the life table lacks one", advanced=True)
    ] = False,
    breaks: Annotated[
        Sequence[float],
        Numbers(
            "where intervals end, in years; default yearly, or sooner if the hazard changes fast",
            above=0,
            most=50,
            advanced=True,
        ),
    ] = (),
    days_per_year: Annotated[
        float, Number("in a year of follow-up", least=360, most=366, advanced=True)
    ] = 365.25,
    df: Annotated[
        int, Number("of the flexible baseline", whole=True, least=1, most=12, advanced=True)
    ] = 5,
    model: Annotated[str, Choice("the areas' effects", MODELS, advanced=True)] = "leroux",
    period: Annotated[str | None, Column("periods of diagnosis, ready made", advanced=True)] = None,
    interaction: Annotated[
        str | None,
        Choice("of area and period; default I", INTERACTIONS, INTERACTION_ALIASES, advanced=True),
    ] = None,
    area_id: AreaId = None,
    layer: LayerName = None,
    neighbours: Neighbours = None,
    snap: Snap = None,
    **options: Unpack[Sampling],
) -> Result:
    """Estimate how patients survive compared with the population, by area and period."""
    if (areas is None) != (id is None):
        raise ModelError("--areas", "this and --id go together: the map, and the patients' areas.")
    if life_table is None and (rate or rate_unit or match or nearest_year):
        raise ModelError("--life-table", "this is needed for the options that describe it.")
    ends = _interval_ends(breaks, follow_up)
    data = read_table(table)
    terms, notes = covariate_terms(data, covariates)
    data, dropped = complete_rows(data, terms.columns)
    columns = rows.Columns(
        died, tuple(death_codes), time, time_unit, diagnosed, exit, entry, age, age_unit, born,
        date_order, days_per_year,
    )  # fmt: skip
    patients = rows.read_patients(data, columns).until(ends[-1] * days_per_year, tuple(window))
    if not patients.died.any():
        raise ModelError("--died", f"{data.name(died)} shows no deaths within the follow-up.")
    if dropped:
        notes += ["Patients who lack a covariate are left out."] if min_count else dropped
    notes += patients.notes

    background, geography, area = None, None, np.zeros(len(patients.exit), np.intp)
    if life_table is not None:
        layout = Layout(rate, rate_unit, match, nearest_year)
        days = ends[-1] * days_per_year
        background = read_background(read_table(life_table), layout, patients, days)
        notes += background.notes
    if id is not None:
        labels = patients.table.labels(id).tolist()
        geography = read_geography(
            areas,
            set(labels),
            area_id or data.name(id),
            neighbours=neighbours,
            layer=layer,
            snap=snap,
            allow_absent=True,
        )
        if len(geography.graph) < 2:
            raise ModelError("--areas", "a map needs at least two areas.")
        area = geography.graph.numbers(labels)
        # To name the areas that have no patients would give away their counts.
        notes += [n for n in geography.notes if not (min_count and "with no rows" in n)]
    codes, periods = periods_of(patients, period, period_years, date_order)
    if interaction and not (periods and (geography or interaction in ("linear", "additive"))):
        raise ModelError("--interaction", "this needs --areas, and --period-years or --period.")
    if periods:
        interaction = interaction or ("I" if geography else "additive")
    kinds = kinds_of(patients, terms, age_groups)
    graph = geography.graph if geography else None
    steps = ends if breaks or baseline == "flexible" else refined(ends, patients, days_per_year)
    cohort = Cohort(
        patients, background, kinds, graph, area, periods, codes, ends, steps, days_per_year
    )
    spline = None
    if baseline == "flexible":
        spline = RisingSpline.learn(patients.exit[patients.died] / days_per_year, df, ends[-1])
    design = Design(cohort, spline, model, interaction, options.get("prior", {}))
    specification = design.specification()
    fit = specification.fit(options)

    estimates = Estimates(design, fit, target_ratio, min_count)
    writer = Writer(estimates, geography)
    result = Result(
        writer.measure + " by area" * bool(geography),
        writer.findings(),
        estimates.tables(),
        writer.sections,
        fit=fit,
        specification=specification,
        notes=notes,
        cautioned=bool(writer.misfit()),
    )
    if geography and geography.outlines:
        result.files["areas.gpkg"] = partial(geography.write_geopackage, estimates.areas)
    return result


def _interval_ends(breaks: Sequence[float], follow_up: float | None) -> Values:
    """From 0 to the end of follow-up."""
    end = follow_up or max(breaks, default=5)
    if max(breaks, default=0) > end:
        raise ModelError("--breaks", f"these are in years, and pass the follow-up of {end:g}.")
    if len(breaks) > _MOST_INTERVALS:
        raise ModelError("--breaks", f"the limit is {_MOST_INTERVALS} intervals.")
    return np.unique([0.0, *(breaks or np.arange(1, end)), end])
