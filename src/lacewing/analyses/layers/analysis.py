"""`lacewing layers`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Unpack

import numpy as np
import pandas as pd

from lacewing.analyses.areas.options import DateOrder
from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import (
    Choice,
    Column,
    Columns,
    File,
    Flag,
    Names,
    Number,
    Numbers,
    TableFile,
    Text,
    Texts,
)
from lacewing.analyses.layers import curves, readings
from lacewing.analyses.layers import over_days as later
from lacewing.analyses.layers.contrasts import Contrast, range_weights, read_contrasts
from lacewing.analyses.layers.design import Design
from lacewing.analyses.layers.estimates import DayFit, comparison
from lacewing.analyses.layers.neighbours import site_graph
from lacewing.analyses.layers.report import Writer
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.priors import chosen_priors
from lacewing.analyses.programs import fit_all
from lacewing.analyses.result import Result
from lacewing.data import read_table
from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.model import Fit

_CURVE = Choice("each treatment's curve over depth", curves.KINDS, {"spline": "cubic-spline"})


@analysis
def layers(
    table: Annotated[TableInput, TableFile("readings by site and depth")],
    *,
    site: Annotated[str, Column("the sites' ids")],
    value: Annotated[Sequence[str], Columns("the readings: one column, or one for each depth")],
    treatment: Annotated[str, Text("the column of treatments, here or in the table of sites")],
    depth: Annotated[str | None, Column("depths, if the readings are in one column")] = None,
    position: Annotated[Sequence[str], Names("two columns that place the sites: row,column")] = (),
    neighbours: Annotated[
        Any, File("an edge list, GAL file or plots' boundaries, in place of positions")
    ] = None,
    sites: Annotated[
        TableInput | None, TableFile("a row for each site, with its treatment or position")
    ] = None,
    contrast: Annotated[
        Sequence[str], Texts("such as 'fallow=(A+B)/2 - C'; by default, each less the first")
    ] = (),
    curve: Annotated[str, _CURVE] = "saturated",
    compare: Annotated[Sequence[str], Names("other kinds of curve to score, or all")] = (),
    date: Annotated[str | None, Column("dates or day numbers, for several days")] = None,
    days: Annotated[Sequence[str], Names("only these: 2012-06-27, or 2012-04-01..2012-06-30")] = (),
    over_days: Annotated[str, Choice("how contrasts change", (*later.KINDS, "none"))] = "walk",
    depths: Annotated[
        Sequence[float], Numbers("of the columns, unless their headings say", advanced=True)
    ] = (),
    depth_range: Annotated[
        Sequence[float], Numbers("two depths to average between; default all", advanced=True)
    ] = (),
    single_out: Annotated[
        str | None, Text("a treatment to set against the rest, pooled", advanced=True)
    ] = None,
    degree: Annotated[
        int | None,
        Number("of a polynomial; default 3", whole=True, least=1, most=10, advanced=True),
    ] = None,
    knots: Annotated[
        int | None,
        Number("inside a spline; default up to 12", whole=True, least=1, most=58, advanced=True),
    ] = None,
    flat_below: Annotated[
        float | None, Number("the depth beyond which curves are constant", advanced=True)
    ] = None,
    depth_error: Annotated[
        float | None,
        Number("the sd of a layer's true depth about its nominal one", above=0, advanced=True),
    ] = None,
    smooth_sds: Annotated[
        bool, Flag("let the sds change smoothly with depth", advanced=True)
    ] = False,
    season: Annotated[bool, Flag("give contrasts a yearly cycle", advanced=True)] = False,
    weather: Annotated[
        TableInput | None, TableFile("a row for each day, with its date and rain", advanced=True)
    ] = None,
    rain: Annotated[str | None, Column("each day's rain", of="weather", advanced=True)] = None,
    rain_days: Annotated[
        int, Number("how many days of rain count", whole=True, least=1, most=366, advanced=True)
    ] = 7,
    date_order: DateOrder = None,
    **options: Unpack[Sampling],
) -> Result:
    """Compare the treatments of a field trial by depth, on one day or over many."""
    data, places = read_table(table), None if sites is None else read_table(sites)
    graph, notes = site_graph(data, places, site, neighbours, position)
    columns = readings.Columns(
        site, value, depth, depths, treatment, single_out, date, date_order, days
    )
    trial = readings.read_trial(data, places, columns, graph)
    contrasts = read_contrasts(contrast, trial.treatments)
    span, over = range_weights(trial.depths, depth_range)
    given, kinds = options.get("prior", {}), _kinds(curve, compare, degree, knots)
    shapes = [curves.Curve(kind, trial.depths, degree, knots, flat_below) for kind in kinds]
    design = Design(trial, shapes[0], smooth_sds, depth_error, given)
    rivals = {
        each.kind: replace(
            design, curve=each, depth_error=None if each.is_saturated else depth_error
        )
        for each in shapes[1:]
    }

    stage, recent = None, None
    if (weather is None) != (rain is None):
        raise ModelError("--weather", "this and --rain go together: the table, and its column.")
    if date and over_days != "none" and len(trial.days) >= later.FEWEST_DAYS:
        if weather is not None and rain:
            recent = later.recent_rain(
                trial, read_table(weather), date, date_order, rain, rain_days
            )
        stage = later.StageTwo(trial, over_days, season, recent, design.scale, given)
    elif season or rain:
        raise ModelError("--season" if season else "--rain", "this needs three days or more.")
    defaults = {k: v for each in (*rivals.values(), design) for k, v in each.defaults.items()}
    chosen_priors(defaults | (stage.defaults if stage else {}), given)  # before any fitting

    *earlier, last = trial.days
    specification = design.specification(last)
    fit = specification.fit(options)
    side = {f"Day {day.label}": (design, day) for day in earlier}
    side |= {f"The {kind} curve": (each, last) for kind, each in rivals.items()}
    others = fit_all({name: each.specification(day) for name, (each, day) in side.items()}, options)
    found = [DayFit(*side[name], others[name]) for name in side]
    daily = [*found[: len(earlier)], DayFit(design, last, fit)]

    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for each in daily:
        for name, part in each.tables(contrasts, span, over).items():
            if date:
                part.insert(0, "day", each.day.label)
            parts[name].append(part)
    if stage:
        others |= _stage_two(stage, contrasts, parts, later.lasting_errors(daily, over), options)
    tables = {name: pd.concat(own, ignore_index=True) for name, own in parts.items()}
    if rivals:
        scored = [daily[-1], *found[len(earlier) :]]
        tables["comparison"] = comparison({each.design.curve.kind: each for each in scored})
    writer = Writer(design, tables, stage)
    return Result(
        "Treatments by depth",
        writer.findings(),
        tables,
        writer.sections,
        fit=fit,
        specification=specification,
        other_fits=others,
        notes=[*notes, *trial.notes, *["The saved fit is that of the last day."] * bool(earlier)],
    )


def _kinds(curve: str, compare: Sequence[str], degree: int | None, knots: int | None) -> list[str]:
    """The chosen one first."""
    try:
        others = curves.KINDS if tuple(compare) == ("all",) else tuple(map(_CURVE.clean, compare))
    except ValueError as error:
        raise ModelError("--compare", str(error)) from None
    kinds = list(dict.fromkeys([curve, *others]))
    if degree and "polynomial" not in kinds:
        raise ModelError("--degree", "this goes with --curve polynomial.")
    if knots and not any(kind.endswith("spline") for kind in kinds):
        raise ModelError("--knots", "this goes with --curve linear-spline or cubic-spline.")
    return kinds


def _stage_two(
    stage: later.StageTwo,
    contrasts: list[Contrast],
    parts: dict[str, list[pd.DataFrame]],
    lasting: Values,
    options: Sampling,
) -> dict[str, Fit]:
    """Fits every contrast's course, and adds their tables to `parts`."""
    days, depths = len(stage.trial.days), stage.trial.depths
    names = np.array([*(f"{each:.10g}" for each in depths), parts["ranges"][0]["depths"].iloc[0]])
    stacked = [pd.concat(parts[name])[["mean", "sd"]] for name in ("contrasts", "ranges")]
    figures = np.concatenate(
        [np.reshape(t.to_numpy(), (days, len(contrasts), -1, 2)) for t in stacked], 2
    )
    specifications, series = {}, []
    for k, each in enumerate(contrasts):
        means, sds = figures[:, k].transpose(2, 0, 1)
        if (kept := (~np.isnan(means)).sum(axis=0) >= later.FEWEST_DAYS).any():
            specification = stage.specification(means[:, kept], sds[:, kept], lasting[kept])
            specifications[f"{each.name} over the days"] = specification
            series.append((each, names[kept].tolist()))
    fits = fit_all(specifications, options)
    for (each, labels), fit in zip(series, fits.values(), strict=True):
        for name, part in stage.tables(each, labels, fit).items():
            parts[name].append(part)
    return fits
