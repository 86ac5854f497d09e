"""Published figures and calibration for `lacewing geostat`. The exit status is 1 on a miss.

python benchmarks/figures/geostat.py [loa_loa dense coverage]
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import linalg, special, stats
from scipy.spatial.distance import cdist

import lacewing as lw

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
QUIET = {"examined": "examined", "folds": 0, "progress": False}
misses = []


def check(name, found, low, high):
    is_met = low <= found <= high
    misses.extend([name] * (not is_met))
    verdict = "" if is_met else "  MISS"
    print(f"{name:56} {found:8.3f}  wanted {low:.3g} to {high:.3g}{verdict}", flush=True)


def loa_loa():
    """PrevMap 1.5.3's vignette, with its priors and its distances in degrees."""
    priors = {"phi": "uniform(0, 8)", "tau": "lognormal(-1.5, 0.5)"}
    # Its b0 ~ normal(0, 100 sigma) is nearly flat, times 1 / sigma. That factor moves the log mean
    # of its sigma ~ lognormal(0.5, 2.5) down by 2.5 squared.
    priors |= {"intercept": "normal(0, 230)", "sigma": "lognormal(-5.75, 2.5)"}
    plane = {"x": "lon", "y": "lat", "crs": "km", "pixel": 0.2, "seed": 1, **QUIET}
    result = lw.geostat(DATA / "loaloa/villages.csv", infected="infected", prior=priors, **plane)
    check("converged", result.trusted, 1, 1)
    check("divergences", result.fit.divergences, 0, 0)
    fit = result.fit
    ours = [fit["intercept"], fit["sigma"] ** 2, fit["phi"], fit["tau"] ** 2]
    bayes, likeliest = [-2.49, 5.27, 1.80, 0.045], [-2.306, *np.exp([0.924, -0.287, -3.236])]
    names = ["b0", "sigma^2", "phi", "tau^2"]
    for name, draws, median, best in zip(names, ours, bayes, likeliest, strict=True):
        # The vignette's chain was short, so its medians are only loose.
        name = f"{name} (our median {np.median(draws):.3g})"
        check(f"{name}: its median", median, *np.quantile(draws, [0.25, 0.75]))
        check(f"{name}: its maximum likelihood", best, *np.quantile(draws, [0.025, 0.975]))


def dense():
    """Reweights the draws to the full covariance matrix, for a usual and a rough field."""
    villages = pd.read_csv(DATA / "loaloa/villages.csv")
    random, places = np.random.default_rng(1), villages[["lon", "lat"]].to_numpy()
    rough = np.linalg.cholesky(np.exp(-cdist(places, places) / 0.05))
    chances = special.expit(-1 + rough @ random.normal(0, 1.2, len(places)))
    simulated = villages.assign(infected=random.binomial(villages["examined"], chances))
    plane = {"x": "lon", "y": "lat", "crs": "km", "pixel": 1, "seed": 1, **QUIET}
    for name, table in {"Loa loa": villages, "rough": simulated}.items():
        result = lw.geostat(table, infected="infected", **plane)
        sites = result["sites"][["x", "y"]].to_numpy()
        names = ["intercept", "sigma", "phi", "tau"]
        draws = {each: result.fit[each].ravel()[::2] for each in names}
        fields = result.fit["field"].reshape(-1, len(sites))[::2] / draws["sigma"][:, None]
        data, distances = result.specification.data, cdist(sites, sites)
        ratios = [
            log_ratio(data, distances, *each) for each in zip(draws["phi"], fields, strict=True)
        ]
        weights = special.softmax(ratios)
        check(f"{name}: efficiency of the weights", 1 / (weights @ weights) / len(weights), 0.9, 1)
        for quantity, values in draws.items():
            shift = (weights @ values - values.mean()) / values.std()
            check(f"{name}: {quantity} moves, in sds", shift, -0.05, 0.05)


def log_ratio(data, distances, phi, field):
    """Of the dense density of a field with unit variance to the program's."""
    low, high = np.log(data["phi_limits"])
    terms = np.cos(np.arange(data["J"]) * np.arccos(2 * (np.log(phi) - low) / (high - low) - 1))
    products = data["patterns"] @ (data["blends"] @ terms) * field[data["members"] - 1]
    ours = (
        data["log_determinant"] @ terms - np.sum(products.reshape(-1, len(field)).sum(0) ** 2) / 2
    )
    factor = np.linalg.cholesky(np.exp(-distances / phi))
    white = linalg.solve_triangular(factor, field, lower=True)
    return -np.log(factor.diagonal()).sum() - white @ white / 2 - ours


def coverage(surveys=60):
    """Two intensities and two groups, simulated exactly at the Gambia's villages.

    The range runs from one pixel to a third of the country.
    """
    import geopandas
    import rasterio
    import shapely

    random, shape, side = np.random.default_rng(1), (16, 60), 5_000
    west, north = 340_000, 1_530_000
    villages = pd.read_csv(DATA / "gambia_malaria/children.csv")[["x", "y"]].drop_duplicates()
    rows, columns = np.indices(shape).reshape(2, -1) + 0.5
    points = np.vstack([villages, np.column_stack([west + side * columns, north - side * rows])])
    distances, size = cdist(points, points) / 1_000, len(villages)
    people, region = (
        random.lognormal(5, 1, len(rows)).astype("float32"),
        (columns // 10).astype(int),
    )
    edges = west + 10 * side * np.arange(7)
    boxes = shapely.box(edges[:-1], north - side * shape[0], edges[1:], north)
    regions = geopandas.GeoDataFrame({"name": list("abcdef")}, geometry=boxes, crs=32628)
    hits = {"the whole country": [], "regions": [], "people above 30%": [], "converged": []}
    divergences = 0
    with tempfile.TemporaryDirectory() as folder:
        layout = {"height": shape[0], "width": shape[1], "count": 1, "dtype": "float32"}
        place = {"crs": "EPSG:32628", "transform": rasterio.Affine(side, 0, west, 0, -side, north)}
        with rasterio.open(path := Path(folder, "people.tif"), "w", **layout, **place) as file:
            file.write(people.reshape(shape), 1)
        options = {"x": "x", "y": "y", "crs": "EPSG:32628", "population": path, "regions": regions}
        options |= {"groups": "sex", "shares": {"sex": ["f", "m"], "share": [0.5, 0.5]}}
        options |= {"infected": "low,high", "thresholds": 0.3, "map_draws": 400, **QUIET}
        for seed in range(surveys):
            odds = np.zeros((2, len(points), 3))
            for number, level in [(1, -1.5), (2, -2.5)]:
                factor = np.linalg.cholesky(np.exp(-distances / (5 * 20 ** random.random())))
                odds[..., number] = level + factor @ random.normal(
                    0, random.uniform(0.5, 1.5), len(points)
                )
                odds[..., number] += random.normal(0, random.uniform(0, 0.7), len(points))
                odds[1, :, number] += random.normal(0, 0.5)
            chances = special.softmax(odds, axis=-1)
            _, low, high = random.multinomial(30, chances[:, :size].reshape(-1, 3)).T
            table = pd.concat([villages.assign(sex="f"), villages.assign(sex="m")])
            result = lw.geostat(table.assign(examined=30, low=low, high=high), seed=seed, **options)
            by_class = chances[:, size:, 1:].mean(axis=0).T
            by_region = np.array([np.bincount(region, people * each) for each in by_class]).T
            totals = result["totals"].query("group == 'all' and intensity != 'any'")
            truth = np.concatenate([by_region.sum(axis=0), by_region.ravel()])
            is_in = (totals["infected_q2.5"] <= truth) & (truth <= totals["infected_q97.5"])
            above, ends = (
                people[by_class.sum(axis=0) > 0.3].sum().round(),
                result["thresholds"].iloc[0],
            )
            hits["the whole country"].append(is_in.iloc[:2].mean())
            hits["regions"].append(is_in.iloc[2:].mean())
            hits["people above 30%"].append(ends["people_q2.5"] <= above <= ends["people_q97.5"])
            hits["converged"].append(result.trusted)
            divergences += result.fit.divergences
            if seed % 10 == 9:
                so_far = {name: round(float(np.mean(each)), 3) for name, each in hits.items()}
                print(f"After {seed + 1}: {so_far}, {divergences} divergences", flush=True)
    check("share that converged", np.mean(hits.pop("converged")), 1, 1)
    for (name, each), checked in zip(hits.items(), (2, 6, 1), strict=True):
        # Neighbouring regions err together, so their twelve totals count as six.
        ends = np.array(stats.binom.interval(0.995, checked * surveys, 0.95)) / (checked * surveys)
        check(f"coverage of 95% intervals: {name}", np.mean(each), *ends)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "[0-9,]+ of [0-9,]+ transitions diverged")
    for each in (loa_loa, dense, coverage):
        if not sys.argv[1:] or each.__name__ in sys.argv[1:]:
            each()
    sys.exit(bool(misses))
