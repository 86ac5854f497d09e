import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lacewing as lw
from lacewing.analyses.areas.outlines import read_outlines
from lacewing.analyses.geostat.groups import Group
from lacewing.analyses.geostat.inputs import MapInputs, read_inputs
from lacewing.analyses.geostat.landscape import landscape_of, own_grid
from lacewing.analyses.geostat.places import read_places
from lacewing.analyses.geostat.rasters import read_bands
from lacewing.data import read_table

rasterio = pytest.importorskip("rasterio")
geopandas = pytest.importorskip("geopandas")

EXAMPLE = Path(__file__).parents[2] / "examples" / "schools"
COUNTS = "geostat schools.csv --examined examined --infected low,high"
WHOLE = (
    f"{COUNTS} --groups sex,age --covariates log(water) --rasters water.tif "
    "--population people.tif --shares shares.csv --regions regions.geojson"
)
QUICK = {"examined": "examined", "folds": 0, "progress": False, "seed": 1, "map_draws": 100}


@pytest.fixture(autouse=True)
def schools(command, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    return pd.read_csv("schools.csv")


def values_of(path):
    with rasterio.open(path) as raster:
        return raster.read(1)


def rewrite(source, target=None, change=lambda values: values, **profile):
    with rasterio.open(source) as raster:
        values, old = change(raster.read(1)), raster.profile
    with rasterio.open(target or source, "w", **old | profile) as raster:
        raster.write(values, 1)


def with_corner(value, side=3):
    def change(values):
        values[:side, :side] = value
        return values

    return change


def test_the_example_gives_maps_and_totals_that_agree(command):
    outcome = command(f"{WHOLE} --folds 1 --map-draws 200 --seed 1 --out found")
    assert outcome.status == 0, outcome.err
    assert "Of 851,732 people" in outcome.out
    totals = pd.read_csv("found/totals.csv").set_index(["region", "group", "intensity"])
    people = 0.36 * values_of("people.tif").astype(float)
    for intensity, stem in [("any", "prevalence"), ("high", "prevalence_high")]:
        mapped = (people * values_of(f"found/{stem}_mean.tif")).sum()
        assert totals["infected"]["all", "all", intensity] == pytest.approx(mapped, rel=1e-4)
    parts = totals.query("region != 'all' and group != 'all' and intensity != 'any'")
    whole = totals.loc["all", "all", "any"]
    assert parts["infected"].sum() == pytest.approx(whole["infected"], abs=20)
    by_group = totals["prevalence"]["all"].unstack()["any"]
    assert by_group["boys, 10-14"] > by_group["girls, 10-14"] > by_group["girls, 5-9"]
    lower, upper = (values_of(f"found/prevalence_{end}.tif") for end in ("lower", "upper"))
    assert (people * lower).sum() < 0.6 * whole["infected_q2.5"] < (people * upper).sum()
    above = pd.read_csv("found/thresholds.csv")["people"][0]
    assert above == pytest.approx((people * values_of("found/exceedance_0.1.tif")).sum(), rel=1e-4)
    with rasterio.open("found/prevalence_sd.tif") as ours, rasterio.open("people.tif") as theirs:
        assert (ours.crs, ours.transform) == (theirs.crs, theirs.transform)
    sites = pd.read_csv("found/sites.csv").query("intensity == 'any'")
    with rasterio.open("found/prevalence_mean.tif") as raster:
        at_sites = np.ravel(list(raster.sample(sites[["x", "y"]].to_numpy())))
    assert np.corrcoef(at_sites, sites["observed"])[0, 1] > 0.9
    held_out = pd.read_csv("found/held_out.csv").iloc[0]
    assert held_out["rmse"] < 0.8 * held_out["rmse_of_average"] and held_out["coverage"] > 0.8
    assert "People infected" in Path("found/report.html").read_text("utf-8")


def test_projected_sites_and_a_raster_for_each_group(schools):
    placed = geopandas.points_from_xy(schools["lon"], schools["lat"], crs=4326).to_crs(32629)
    table = schools.assign(
        e=placed.x, n=placed.y, sex=schools["sex"].map({"boys": "male", "girls": "female"})
    )
    rewrite("people.tif", "people_male.tif", with_corner(-1), nodata=-1)
    rewrite("people_male.tif", "people_female.tif", lambda v: np.where(v < 0, v, 2 * v))
    rewrite("water.tif", change=with_corner(np.nan, 5))
    files = {"population": ["people_female.tif", "people_male.tif"], "rasters": "water.tif"}
    options = {"x": "e", "y": "n", "crs": "epsg:32629", "groups": "sex", **files, **QUICK}
    result = lw.geostat(table, infected="high", nugget="none", covariance="matern32", **options)
    people = result["totals"].set_index("group")["population"]
    assert people["female"] == 2 * people["male"] == 2 * values_of("people_male.tif").clip(0).sum()
    assert np.isnan(result.maps["prevalence_mean"]).sum() == 9
    assert any("no data in 16 pixels" in note for note in result.notes)
    assert result.trusted and "tau[high]" not in result.summary().index


@pytest.mark.parametrize("formula", ["water + sex", "Water * sex"])
def test_each_group_has_its_own_design_on_the_map(schools, formula):
    table, shares = read_table(schools), read_table({"sex": ["boys", "girls"], "share": [0.5, 0.5]})
    wanted = MapInputs(["water.tif"], ["people.tif"], shares, None, "", None, {}, None)
    places = read_places(table, None, None, None, None, None)
    counts = schools[["examined", "high"]].to_numpy()
    _, terms, land, _ = read_inputs(table, places, ["high"], counts, formula, ["sex"], wanted)
    x, additions = land.designs(terms, slice(None))
    water = values_of("water.tif").ravel()
    for is_girl, added in enumerate(additions):
        columns = np.column_stack([water, is_girl + 0 * water, is_girl * water])[
            :, : x.shape[1] - 1
        ]
        assert (x + added)[:, 1:] * terms.spread + terms.centre == pytest.approx(columns, abs=1e-4)


def test_regions_on_both_sides_of_the_180th_meridian_are_mapped():
    sides = geopandas.points_from_xy([179.5, -179.75], [-17.5, -17.5]).buffer(
        np.array([0.5, 0.25]), cap_style="square"
    )
    regions = geopandas.GeoDataFrame({"name": ["west", "east"]}, geometry=sides, crs=4326)
    outlines = read_outlines(regions, "name", set())
    sites = read_table({"lon": [179.2, -179.7], "lat": [-17.2, -17.6]})
    grid = own_grid(read_places(sites, None, None, None, None, None), outlines, 2)
    land = landscape_of(grid, [Group({}, "all", 1, None)], {}, {}, outlines)
    assert land.regions == ["east", "west"] and not land.notes
    assert np.bincount(land.region) / np.prod(grid.shape) == pytest.approx([1 / 6, 2 / 3], abs=0.02)


def test_people_with_egg_counts_are_the_same_survey_as_their_counts(schools):
    counts = schools.assign(none=schools["examined"] - schools["low"] - schools["high"])
    people = pd.concat(
        counts.loc[counts.index.repeat(counts[name])].assign(eggs=eggs)
        for name, eggs in {"high": 50, "none": 0, "low": 49}.items()
    )
    one = lw.geostat(people, infected="eggs", cuts=50, show_model=True).specification
    other = lw.geostat(
        schools, infected="low,high", examined="examined", show_model=True
    ).specification
    assert one.data["N"] == 80 and one.program == other.program
    np.testing.assert_array_equal(one.data["counts"], other.data["counts"])
    assert one.labels["phi"] == [["under 50", "50 or more"]]


def test_priors_reach_the_program(command):
    outcome = command(f"{COUNTS} --prior sigma=normal(0,2) --show-model")
    assert outcome.status == 0 and "sigma ~ normal(0, 2);" in outcome.out


def edit(**columns):
    return lambda: pd.read_csv("schools.csv").assign(**columns).to_csv("schools.csv", index=False)


def swap():
    edit(old=lambda t: t["lon"], lon=lambda t: t["lat"], lat=lambda t: t["old"])()


def overlap():
    regions = geopandas.read_file("regions.geojson")
    regions.loc[0, "geometry"] = regions.union_all()
    regions.to_file("regions.geojson")


SHIFTED = rasterio.Affine(0.04, 0, -10.02, 0, -0.04, 18)
MISTAKES = [
    (swap, WHOLE, "100% would if lon and lat were swapped"),
    (swap, f"{COUNTS} --regions regions.geojson", "were swapped"),
    (None, f"{COUNTS} --lon lat --lat lon", "may be swapped"),
    (edit(lat=lambda t: t["lat"] + 100), COUNTS, "line 2, column lat"),
    (edit(lon=lambda t: -t["lon"]), WHOLE, "No site lies on this map"),
    (edit(lon=lambda t: t["lon"].mask(t.index == 3, 9.9)), WHOLE, "line 5, column lon: This site"),
    (edit(low=40), COUNTS, "must count different people"),
    (edit(high=0), COUNTS, "Nobody is counted as high"),
    (edit(water=lambda t: 1000.0 + t.index), WHOLE, "disagrees with the table's water"),
    (edit(rain=lambda t: t.index), f"{WHOLE} --covariates water+rain", "known only at the sites"),
    (lambda: rewrite("water.tif", transform=SHIFTED), WHOLE, "water.tif: Its grid is 90 x 60"),
    (lambda: rewrite("water.tif", crs="EPSG:32629"), WHOLE, "Its CRS is EPSG:32629"),
    (lambda: rewrite("people.tif", change=with_corner(-9999)), WHOLE, "not declare as nodata"),
    (lambda: rewrite("people.tif", change=with_corner(-1)), WHOLE, "hold -1 people"),
    (lambda: rewrite("water.tif", change=with_corner(0, 1)), WHOLE, "log(water) is minus"),
    (lambda: rewrite("water.tif", change=with_corner(np.nan, 50)), WHOLE, "has no value here"),
    (lambda: Path("water.tif").write_bytes(b"II*\0 cut"), WHOLE, "cannot be read"),
    (lambda: Path("water.tif").write_text("<VRTDataset/>"), WHOLE, "not a GeoTIFF"),
    (lambda: Path("shares.csv").write_text("sex,age,share\nmen,5-9,1"), WHOLE, 'sex "men"'),
    (overlap, WHOLE, "Regions overlap"),
    (None, f"{WHOLE} --region-id code", "--region-id"),
    (None, f"{COUNTS} --groups sex --population people.tif", "--shares"),
    (None, f"{COUNTS} --x lon --y lat --crs EPSG:32629", "look like degrees"),
    (None, f"{COUNTS} --x lon --y lat --crs EPSG:9999", "EPSG:9999"),
    (None, f"{COUNTS} --x lon --y lat --crs km --population people.tif", "is in degrees"),
    (None, f"{COUNTS} --pixel 0.001", "the limit is 20,000,000"),
    (None, "geostat schools.csv --infected low", "--examined"),
]


@pytest.mark.parametrize(("prepare", "line", "words"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_mistakes_are_named_before_any_fit(command, prepare, line, words):
    if prepare:
        prepare()
    outcome = command(f"{line} --show-model")
    assert outcome.status == 2 and words in outcome.err


def test_a_raster_opens_nothing_else():
    asked = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    wanted = values_of("water.tif")
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"/vsicurl/http://127.0.0.1:{server.server_port}/other.tif"
        with rasterio.open("people.tif", "r+") as raster:
            raster.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=address)
        for path, words in [("people.tif", "names another file"), (address, "no such file")]:
            with pytest.raises(lw.ModelError, match=words):
                read_bands([path])
        server.shutdown()
    assert not asked
    nodata = f"<PAMRasterBand band='1'><NoDataValue>{wanted[0, 0]}</NoDataValue></PAMRasterBand>"
    Path("water.tif.aux.xml").write_text(f"<PAMDataset>{nodata}</PAMDataset>")
    np.testing.assert_array_equal(read_bands(["water.tif"])[0].values, wanted)
