"""`lacewing geostat`."""

import numpy as np
import pandas as pd
from scipy import fft, special
from timing import DATA, EXAMPLES, Case

import lacewing as lw

LOA_LOA = DATA / "loaloa" / "villages.csv"
GAMBIA = DATA / "gambia_malaria" / "children.csv"
GROUPS = [(sex, age) for sex in ("boys", "girls") for age in ("5-9", "10-14", "15-19")]


def field(shape, phi, random):
    """Exponential, with phi in pixels, by circulant embedding, which Lacewing does not use."""
    sides = [fft.next_fast_len(int(side + 6 * phi)) for side in shape]
    down, across = (np.minimum(np.arange(side), side - np.arange(side)) for side in sides)
    spectrum = fft.rfft2(np.exp(-np.hypot(down[:, None], across) / phi)).real.clip(0)
    noise = fft.rfft2(random.standard_normal(sides))
    return fft.irfft2(noise * np.sqrt(spectrum), sides)[: shape[0], : shape[1]]


def write_country(shape=(850, 2_750), sites=418, regions=60, degrees=0.009, seed=1):
    """After Clements and others (2009): schools, two intensities and six groups, at 1 km."""
    import geopandas
    import rasterio
    import shapely

    random, (west, north) = np.random.default_rng(seed), (-10.0, 18.0)
    water = 12 * np.exp(0.7 * field(shape, 40, random))
    people = np.exp(2 + 1.5 * field(shape, 25, random))
    place = rasterio.Affine(degrees, 0, west, 0, -degrees, north)
    for name, values in {"water": water, "people": people}.items():
        layout = {"height": shape[0], "width": shape[1], "count": 1, "dtype": "float32"}
        with rasterio.open(f"{name}.tif", "w", crs="EPSG:4326", transform=place, **layout) as file:
            file.write(values.astype("float32"), 1)
    pixels = random.choice(people.size, sites, False, people.ravel() / people.sum())
    rows, columns = divmod(pixels, shape[1])
    effects = [
        level
        + sigma * field(shape, phi, random)[rows, columns]
        + random.normal(0, 0.4, sites)
        - 0.5 * np.log(water[rows, columns] / 12)
        for level, sigma, phi in [(-1.8, 1.2, 150), (-2.5, 1.6, 100)]
    ]
    tables = []
    for number, (sex, age) in enumerate(GROUPS):
        shift = -0.3 * (sex == "girls") + (0, 0.4, 0.1)[number % 3]
        chances = special.softmax([np.zeros(sites), *(each + shift for each in effects)], axis=0)
        examined = random.poisson(10.7, sites)
        _, low, high = random.multinomial(examined, chances.T).T
        where = {"lon": west + (columns + 0.5) * degrees, "lat": north - (rows + 0.5) * degrees}
        counts = {"sex": sex, "age": age, "examined": examined, "low": low, "high": high}
        tables.append(pd.DataFrame(where | counts))
    pd.concat(tables).to_csv("schools.csv", index=False)
    pd.DataFrame(GROUPS, columns=["sex", "age"]).assign(share=0.06).to_csv(
        "shares.csv", index=False
    )
    corners = np.array([[west, north - shape[0] * degrees], [west + shape[1] * degrees, north]])
    towns = shapely.multipoints(random.uniform(*corners, (regions, 2)))
    frame = shapely.box(*corners.ravel())
    shapes = shapely.intersection(
        shapely.get_parts(shapely.voronoi_polygons(towns, extend_to=frame)), frame
    )
    names = [f"District {k + 1}" for k in range(regions)]
    geopandas.GeoDataFrame({"name": names}, geometry=shapes, crs=4326).to_file("regions.gpkg")


def write_villages(sites=1_970):
    """Ten times the Loa loa survey, with its parameters."""
    random, shape = np.random.default_rng(1), (1_000, 2_000)
    rows, columns = divmod(random.choice(np.prod(shape), sites, replace=False), shape[1])
    effects = -2.3 + 1.6 * field(shape, 85, random)[rows, columns] + random.normal(0, 0.2, sites)
    examined = random.integers(30, 240, sites)
    table = {"lon": 8 + 0.009 * columns, "lat": 9 - 0.009 * rows, "examined": examined}
    table["infected"] = random.binomial(examined, special.expit(effects))
    pd.DataFrame(table).to_csv("villages.csv", index=False)


def case(name, table, options, in_python=True, **more):
    options = options | {"seed": 1}
    words = [w for key, value in options.items() for w in (f"--{key.replace('_', '-')}", value)]
    call = (lambda: lw.geostat(table, **options)) if in_python else None
    return Case(f"geostat: {name}", call, ["geostat", table, *words], **more)


def by_intensity(folder, regions):
    return {
        "examined": "examined",
        "infected": "low,high",
        "groups": "sex,age",
        "covariates": "log(water)",
        "rasters": f"{folder}/water.tif",
        "population": f"{folder}/people.tif",
        "shares": f"{folder}/shares.csv",
        "regions": f"{folder}/{regions}",
    }


COUNTS = {"examined": "examined", "infected": "infected"}
SCHOOLS = EXAMPLES / "schools"

CASES = [
    case("80 schools", SCHOOLS / "schools.csv", by_intensity(SCHOOLS, "regions.geojson")),
    case("Loa loa, 197 villages", LOA_LOA, COUNTS, needs=LOA_LOA),
    case(
        "the Gambia, 2,035 children",
        GAMBIA,
        {"infected": "pos", "x": "x", "y": "y", "crs": "EPSG:32628"}
        | {"covariates": "age + netuse + treated + green + phc"},
        needs=GAMBIA,
    ),
    case(
        "1,970 villages, none held out",
        "villages.csv",
        COUNTS | {"folds": 0},
        in_python=False,
        prepare=write_villages,
    ),
    case(
        "418 schools, 2.3 million pixels",
        "schools.csv",
        by_intensity(".", "regions.gpkg"),
        in_python=False,
        prepare=write_country,
        seconds=900,
        gigabytes=4,
    ),
]
