"""`lacewing geostat`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Unpack

import numpy as np

from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import (
    Assignments,
    Choice,
    Column,
    Columns,
    File,
    Files,
    Number,
    Numbers,
    TableFile,
    Text,
)
from lacewing.analyses.geostat import tables
from lacewing.analyses.geostat.correlation import SMOOTHNESS
from lacewing.analyses.geostat.inputs import MapInputs, read_inputs
from lacewing.analyses.geostat.landscape import Landscape
from lacewing.analyses.geostat.lattice import lattice_of, pixel_size, step_for
from lacewing.analyses.geostat.model import Geostatistics, priors_for
from lacewing.analyses.geostat.places import read_places
from lacewing.analyses.geostat.prediction import STATISTICS, Prediction, Predictor
from lacewing.analyses.geostat.rasters import Grid, write_raster
from lacewing.analyses.geostat.report import Writer
from lacewing.analyses.geostat.survey import Survey, read_counts
from lacewing.analyses.geostat.validation import PARTS, row_chances, validate
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.result import Result
from lacewing.data import read_table
from lacewing.errors import ModelError
from lacewing.ir.ops import Values

_LARGE_MAP = 100_000
_MOST_THRESHOLDS = 6
_SITE_DRAWS = 1_000


@dataclass(eq=False, repr=False, kw_only=True)
class PrevalenceMaps(Result):
    """`maps["prevalence_mean"]` is the array of prevalence_mean.tif, on `grid`."""

    grid: Grid | None = None
    maps: dict[str, Values] = field(default_factory=dict)


@analysis
def geostat(
    table: Annotated[TableInput, TableFile("the survey: a row for each site, group or person")],
    *,
    infected: Annotated[
        Sequence[str], Columns("how many were infected; or a column for each intensity: low,high")
    ],
    examined: Annotated[
        str | None, Column("how many were examined; leave out if each row is one person")
    ] = None,
    lon: Annotated[
        str | None, Column("longitude in degrees, if not called lon or longitude")
    ] = None,
    lat: Annotated[str | None, Column("latitude in degrees, if not called lat or latitude")] = None,
    groups: Annotated[Sequence[str], Columns("what divides people into groups: sex,age")] = (),
    rasters: Annotated[
        Sequence[Any], Files("a GeoTIFF of a covariate, named after it, such as elevation.tif")
    ] = (),
    covariates: Annotated[
        str, Text("what may explain infection: 'log(rain) + elevation'; by default the rasters")
    ] = "",
    population: Annotated[
        Sequence[Any], Files("a GeoTIFF of people in each pixel; or one for each group")
    ] = (),
    shares: Annotated[
        TableInput | None, TableFile("each group's share of the population: its columns, and share")
    ] = None,
    regions: Annotated[
        Any, File("outlines to total over: a zipped shapefile, GeoJSON or GeoPackage")
    ] = None,
    region_id: Annotated[str, Text("the outlines' column that names each region")] = "name",
    thresholds: Annotated[
        Sequence[float], Numbers("prevalences that call for action, from 0 to 1", above=0, below=1)
    ] = (0.1, 0.5),
    cuts: Annotated[
        Sequence[float],
        Numbers("for a person's egg count: where heavier classes start", above=0, advanced=True),
    ] = (),
    x: Annotated[str | None, Column("easting, in place of longitude", advanced=True)] = None,
    y: Annotated[str | None, Column("northing, in place of latitude", advanced=True)] = None,
    crs: Annotated[
        str | None, Text("of easting and northing: EPSG:32628, or only m or km", advanced=True)
    ] = None,
    at: Annotated[
        Mapping[str, str] | None,
        Assignments("the value to map a covariate at, if it has no raster: net=1", advanced=True),
    ] = None,
    pixel: Annotated[
        float | None, Number("pixel size in km, if no raster is given", least=1e-6, advanced=True)
    ] = None,
    layer: Annotated[str | None, Text("of outlines that have several", advanced=True)] = None,
    covariance: Annotated[
        str, Choice("matern32 makes smoother maps", tuple(SMOOTHNESS), advanced=True)
    ] = "exponential",
    nugget: Annotated[
        str,
        Choice(
            "each village's own variation: predicted in maps, only fitted, or none",
            ("predicted", "fitted", "none"),
            advanced=True,
        ),
    ] = "predicted",
    folds: Annotated[
        int | None,
        Number(
            "how many fifths of the sites to hold out in turn; default 5, or 1 above 600 sites",
            whole=True,
            least=0,
            most=PARTS,
            advanced=True,
        ),
    ] = None,
    map_draws: Annotated[
        int | None,
        Number(
            "how many maps to simulate; default 1000, or 400 above 100,000 pixels",
            whole=True,
            least=40,
            most=2_000,
            advanced=True,
        ),
    ] = None,
    **options: Unpack[Sampling],
) -> PrevalenceMaps:
    """Map infection from surveys of villages or schools, and count the people infected.

    Prevalence is predicted between the sites, by intensity if the survey has it. With a map of the
    population, it gives the number infected in each region and group, and the number who live where
    prevalence calls for treatment.
    """
    thresholds = tuple(sorted(set(thresholds)))
    if not 1 <= len(thresholds) <= _MOST_THRESHOLDS:
        raise ModelError("--thresholds", f"give from 1 to {_MOST_THRESHOLDS} of them.")
    data, mix = read_table(table), None if shares is None else read_table(shares)
    places = read_places(data, lon, lat, x, y, crs)
    classes, counts = read_counts(data, infected, examined, cuts)
    wanted = MapInputs(rasters, population, mix, regions, region_id, layer, at or {}, pixel)
    survey, terms, land, notes = read_inputs(
        data, places, classes, counts, covariates, groups, wanted
    )
    priors = priors_for(survey, bool(terms.names), nugget != "none", options.get("prior", {}))
    model = Geostatistics(terms, SMOOTHNESS[covariance], nugget != "none", priors)
    specification = model.specification(survey)
    options.setdefault("target_accept", 0.9)  # a field and a nugget that trade off bend sharply
    fit = specification.fit(options)

    found, mapped = {}, None
    if land:
        draws = model.draws(survey, fit, map_draws or (1_000, 400)[len(land.pixels) > _LARGE_MAP])
        phi = min(float(np.quantile(each.phi, 0.1)) for each in draws.fields)
        step = step_for(land.grid, land.pixels, survey.places, phi)
        lattice = lattice_of(land.grid, land.pixels, survey.places, step)
        adds_nugget = nugget == "predicted"
        predictor = Predictor(land, lattice, terms, draws, thresholds, adds_nugget, options["seed"])
        prediction = predictor.predict(options.get("progress", True))
        mapped = land, prediction
        found["totals"] = tables.totals(survey, land, prediction)
        found["thresholds"] = tables.above_thresholds(land, prediction, thresholds)
        notes += _map_notes(pixel_size(land.grid, places), step, phi, len(draws), nugget)
    else:
        found["summary"] = fit.verdict.summary.to_frame()
    draws = model.draws(survey, fit, _SITE_DRAWS)
    found["sites"] = tables.sites(survey, row_chances(survey, draws, draws.at_sites))
    if validation := validate(model, survey, folds, options):
        found |= {"held_out": validation.table(), "held_out_sites": validation.sites}

    writer = Writer(survey, model, fit, found, thresholds, mapped)
    result = PrevalenceMaps(
        f"Prevalence from {len(survey.points):,} sites",
        writer.findings(),
        found,
        writer.sections,
        fit=fit,
        specification=specification,
        other_fits=validation.fits if validation else {},
        notes=notes,
        cautioned=writer.is_overconfident,
    )
    return _with_maps(result, survey, thresholds, *mapped) if mapped else result


def _map_notes(pixel: float, step: int, phi: float, draws: int, nugget: str) -> list[str]:
    notes = [f"Maps and totals come from {draws:,} joint draws, on pixels of {pixel:.3g} km."]
    if nugget == "predicted":
        notes.append("The nugget is predicted: each pixel varies as a village of its own would.")
    if nugget == "fitted":
        notes.append("The nugget is not predicted: maps and totals are for the median village.")
    if step > 1:
        notes.append(
            f"The field is drawn every {step} pixels and near each site. Between those it is "
            "interpolated, and the variance that this loses is put back."
        )
    if step * pixel > phi:
        notes.append(
            f"The field is drawn every {step * pixel:.3g} km, but phi may be as short as "
            f"{phi:.3g} km, so the totals' intervals are somewhat too wide."
        )
    return notes


def _with_maps(
    result: PrevalenceMaps,
    survey: Survey,
    thresholds: Sequence[float],
    land: Landscape,
    prediction: Prediction,
) -> PrevalenceMaps:
    stems = [re.sub(r"\W+", "_", name)[:40].strip("_").lower() for name in survey.outcomes[1:]]
    if not all(stems) or len(set(stems)) < len(stems):
        stems = [f"class{k + 1}" for k in range(len(stems))]
    maps: dict[str, Values] = {}
    for ending, layers in zip(["", *(f"_{each}" for each in stems)], prediction.maps, strict=True):
        names = [f"prevalence{ending}_{statistic}" for statistic in STATISTICS]
        names += [f"exceedance{ending}_{threshold:.12g}" for threshold in thresholds]
        maps |= {name: land.on_grid(each) for name, each in zip(names, layers, strict=True)}
    files: dict[str, Callable[[Path], object]] = {}
    if find_spec("rasterio"):
        files = {f"{k}.tif": partial(write_raster, land.grid, each, k) for k, each in maps.items()}
    else:
        result.notes.append("No GeoTIFF is written, because the extra `maps` is not installed.")
    return replace(result, grid=land.grid, maps=maps, files=files)
