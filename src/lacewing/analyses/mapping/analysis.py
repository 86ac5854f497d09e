"""`lacewing map`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Unpack

from lacewing.analyses.areas import read_geography
from lacewing.analyses.areas.effects import MODELS, PRIOR_SETS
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
    TableFile,
    Text,
)
from lacewing.analyses.mapping import rows
from lacewing.analyses.mapping.atlas import Atlas
from lacewing.analyses.mapping.counts import FILL_GAPS, read_counts
from lacewing.analyses.mapping.design import Design
from lacewing.analyses.mapping.estimates import Estimates
from lacewing.analyses.mapping.report import Writer
from lacewing.analyses.mapping.rivals import rivals
from lacewing.analyses.mapping.scoring import comparison
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.programs import fit_all
from lacewing.data import read_table
from lacewing.errors import ModelError


@analysis
def map(
    table: Annotated[TableInput, TableFile("counts by area")],
    *,
    areas: Areas,
    id: Annotated[str, Column("the areas' ids, which the boundaries have too")],
    observed: Annotated[Sequence[str], Columns("counts of cases; several for a shared component")],
    expected: Annotated[Sequence[str], Columns("expected counts, one for each of those")] = (),
    population: Annotated[
        Sequence[str], Columns("people or person-years, for expected counts")
    ] = (),
    strata: Annotated[Sequence[str], Columns("what to standardise by, such as age,sex")] = (),
    model: Annotated[str, Choice("the areas' effects", MODELS)] = "bym2",
    covariates: Annotated[Sequence[str], Columns("properties of areas, to adjust for")] = (),
    time: Annotated[str | None, Column("periods, for a model of space and time")] = None,
    interaction: Annotated[
        str | None,
        Choice(
            "of area and time; default I, or additive for several outcomes",
            INTERACTIONS,
            INTERACTION_ALIASES,
        ),
    ] = None,
    outcome: Annotated[str | None, Column("which of several outcomes each row counts")] = None,
    min_count: MinCount = None,
    threshold: Annotated[float, Number("the relative risk that p_exceed is for", above=0)] = 1,
    compare: Annotated[Sequence[str], Names("other models or interactions; or all, or none")] = (),
    trials: Annotated[
        Sequence[str], Columns("people at risk, for a binomial model", advanced=True)
    ] = (),
    rates: Annotated[
        TableInput | None, TableFile("reference rates: the strata, and rate", advanced=True)
    ] = None,
    standard: Annotated[
        TableInput | None, TableFile("for direct rates: the strata, and population", advanced=True)
    ] = None,
    fill_gaps: Annotated[bool, Flag("estimate where a count is lacking", advanced=True)] = False,
    date_order: DateOrder = None,
    area_id: AreaId = None,
    layer: LayerName = None,
    neighbours: Neighbours = None,
    snap: Snap = None,
    walk: Annotated[
        int,
        Number("the order of the random walk in time", whole=True, least=1, most=2, advanced=True),
    ] = 1,
    period_noise: Annotated[
        bool, Flag("add independent effects of periods", advanced=True)
    ] = False,
    shared_only: Annotated[
        str | None, Text("an outcome that has no field of its own", advanced=True)
    ] = None,
    prior_set: Annotated[str, Choice("the default priors", PRIOR_SETS, advanced=True)] = "normal",
    **options: Unpack[Sampling],
) -> Atlas:
    """Map the risk of a disease by area, over time, or for several outcomes together."""
    columns = rows.Columns(
        id, observed, expected, population, trials, strata, covariates, time, outcome, date_order
    )
    if not time and (interaction or walk != 1 or period_noise):
        raise ModelError("--time", "this is needed for --interaction, --walk and --period-noise.")
    data = read_table(table)
    geography = read_geography(
        areas,
        data.labels(id).tolist(),
        area_id or data.name(id),
        neighbours=neighbours,
        layer=layer,
        snap=snap,
        allow_absent=fill_gaps,
        absent_advice=f"Add rows for them. {FILL_GAPS}",
    )
    counts = read_counts(
        rows.read_rows(data, columns, geography.graph),
        geography.graph,
        None if rates is None else read_table(rates),
        None if standard is None else read_table(standard),
        min_count,
        fill_gaps,
    )
    design = Design(
        counts,
        model,
        (interaction or ("I" if len(counts.outcomes) == 1 else "additive")) if time else None,
        walk,
        period_noise,
        shared_only,
        prior_set,
        options.get("prior", {}),
    )
    specification, others = design.specification(), rivals(design, compare)
    lesser = {name: each.specification(is_main=False) for name, each in others.items()}
    fit = specification.fit(options)
    other_fits = fit_all(lesser, options)

    fits = {design.name: (design, fit)} | {k: (others[k], other_fits[k]) for k in others}
    estimates = Estimates(design, geography, fit, threshold)
    tables, scores = estimates.tables(), comparison(fits)
    writer = Writer(estimates, fits, scores)
    write_gis = partial(geography.write_geopackage, estimates.for_gis())
    return Atlas(
        f"Relative risk by area: {', '.join(counts.outcomes)}",
        writer.findings(),
        tables if scores is None else tables | {"comparison": scores},
        writer.sections,
        fit=fit,
        specification=specification,
        other_fits=other_fits,
        files={"areas.gpkg": write_gis} if geography.outlines else {},
        notes=[*data.notes, *geography.notes, *counts.notes],
        model=design.name,
        outlines=geography.outlines,
    )
