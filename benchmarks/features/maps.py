"""`lacewing map`."""

import numpy as np
import pandas as pd
from timing import DATA, EXAMPLES, Case

import lacewing as lw

SPAIN = DATA / "spain_municipalities"


def simulated_map(size, random):
    """Outlines of the cells about random points, and a maker of smooth fields over them."""
    import geopandas
    import shapely

    points = random.random((size, 2))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points), ordered=True))
    shapes = shapely.intersection(cells, shapely.box(0, 0, 1, 1))

    def field(sd):
        waves = np.cos(points @ random.normal(0, 7, (2, 40)) + random.uniform(0, 6.3, 40)).sum(1)
        return sd * (0.9 * (waves - waves.mean()) / waves.std() + random.normal(0, 0.43, size))

    return geopandas.GeoDataFrame({"id": range(size)}, geometry=shapes, crs=3857), field


def write_two_sexes(size=477, years=15):
    random = np.random.default_rng(1)
    outlines, field = simulated_map(size, random)
    shared, trend = field(0.25), random.normal(0, 0.03, years).cumsum()
    people, interaction = random.lognormal(0.5, 0.9, size), random.normal(0, 0.05, (size, years))
    tables = []
    for sex, weight, rate in [("men", 1.1, 1), ("women", 1 / 1.1, 0.6)]:
        own = field(0.08)[:, None] + random.normal(0, 0.02, years).cumsum()
        risk = np.exp(weight * (shared[:, None] + interaction) + trend + own).ravel()
        keys = {"id": np.repeat(range(size), years), "year": np.tile(range(years), size)}
        expected = rate * np.repeat(people, years)
        counts = {"observed": random.poisson(expected * risk), "expected": expected}
        tables.append(pd.DataFrame({**keys, "sex": sex, **counts}))
    pd.concat(tables).to_csv("counts.csv", index=False)
    outlines.to_file("outlines.gpkg")


def write_large_map(size=8_000):
    random = np.random.default_rng(1)
    outlines, field = simulated_map(size, random)
    outlines.assign(value=np.exp(field(0.3))).to_file("outlines.gpkg")


def draw_large_map():
    import geopandas

    outlines = geopandas.read_file("outlines.gpkg")
    lw.map_values(outlines[["id", "value"]], outlines, scale="ratio").save("map.html")


def case(name, table, options, **more):
    words = [word for key, value in options.items() for word in (f"--{key}", value)]
    return Case(f"map: {name}", lambda: lw.map(table, **options), ["map", table, *words], **more)


COLUMNS = {"id": "id", "observed": "observed", "expected": "expected", "seed": 1}
TWO_SEXES = COLUMNS | {"areas": "outlines.gpkg", "time": "year", "outcome": "sex"}

CASES = [
    case(
        "48 districts",
        EXAMPLES / "districts.csv",
        {"areas": EXAMPLES / "districts.geojson", "id": "district", "observed": "cases"}
        | {"population": "people", "strata": "age,year", "seed": 1},
    ),
    case(
        "Spain, 7,907 municipalities",
        SPAIN / "areas.csv",
        COLUMNS | {"areas": SPAIN / "edges.csv", "id": "area", "observed": "observed_simulated"},
        needs=SPAIN,
        seconds=120,
    ),
    case(
        "shared component, 477 areas x 15 years x 2 sexes",
        "counts.csv",
        TWO_SEXES,
        prepare=write_two_sexes,
        seconds=300,
        gigabytes=2,
    ),
    case(
        "the same, with a shared interaction",
        "counts.csv",
        TWO_SEXES | {"interaction": "I"},
        prepare=write_two_sexes,
        seconds=300,
        gigabytes=2,
    ),
    Case("map_values: 8,000 areas", draw_large_map, prepare=write_large_map),
]
