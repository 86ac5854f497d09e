"""Published and independent figures for disease maps. The exit status is 1 on a miss.

    python benchmarks/figures/maps.py [germany new_york scotland ohio yorkshire ...]

Fits use the default sampler settings, and must converge with no divergence. A mean must lie within
0.3 of the reference's sd. References that are not published come from NUTS in stanli.
"""

import contextlib
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special, stats

import lacewing as lw

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
misses = []


def check(name, found, wanted, allowed):
    is_met = abs(found - wanted) <= allowed
    misses.extend([name] * (not is_met))
    print(f"{name:58} {found:10.4f}  wanted {wanted:g} ± {allowed:.2g}{'  MISS' * (not is_met)}")


def fit(name, folder, table, **options):
    table = DATA / folder / table if isinstance(table, str) else table
    usual = {"areas": DATA / folder / "edges.csv", "id": "area", "compare": "none"}
    atlas = lw.map(table, **usual | {"seed": 1, "progress": False} | options)
    check(f"{name}: converged", atlas.trusted, 1, 0)
    check(f"{name}: divergences", atlas.fit.divergences, 0, 0)
    return atlas


def check_means(name, atlas, figures):
    means = atlas.summary()["mean"]
    for quantity, (mean, sd) in figures.items():
        check(f"{name}: {quantity}", means[quantity], mean, 0.3 * sd)


def germany():
    wanted = {
        "lognormal": ((-0.043, 0.014), (0.222, 0.014), {}, 92, 0.62, 1.50),
        "bym": ((-0.056, 0.011), (0.260, 0.026), {"sigma_v": (0.061, 0.029)}, 148, 0.56, 1.59),
        "bym2": ((-0.056, 0.011), (0.204, 0.015), {"rho": (0.886, 0.088)}, 146, 0.56, 1.59),
        "leroux": ((-0.055, 0.011), (0.285, 0.021), {"rho": (0.980, 0.018)}, 149, 0.56, 1.60),
    }
    for model, (intercept, sigma, others, raised, lowest, highest) in wanted.items():
        name, columns = f"Germany, {model}", {"observed": "oral", "expected": "oral_expected"}
        atlas = fit(name, "germany_cancer", "districts.csv", model=model, **columns)
        check_means(name, atlas, {"intercept": intercept, "sigma": sigma, **others})
        areas = atlas["areas"]
        check(f"{name}: areas with P(RR > 1) > 0.8", (areas["p_exceed"] > 0.8).sum(), raised, 5)
        check(f"{name}: lowest RR", areas["rr"].min(), lowest, 0.02)
        check(f"{name}: highest RR", areas["rr"].max(), highest, 0.03)


def new_york():
    """Morris's Stan case study, which raises each exposure to at least 10."""
    table = pd.read_csv(DATA / "nyc_injuries/tracts.csv")
    table["exposure"] = table["population"].clip(lower=10)
    atlas = fit("New York", "nyc_injuries", table, observed="injuries", expected="exposure")
    figures = {"intercept": (-6.61, 0.023), "sigma": (1.18, 0.034), "rho": (0.540, 0.040)}
    check_means("New York", atlas, figures)


SCOTLAND = {"id": "id", "observed": "observed", "expected": "expected"}
SCOTLAND["areas"] = DATA / "scotland_lip/adjacency.csv"


def scotland():
    priors = {"tau": "gamma(1, 0.05)", "intercept": "normal(0, 31.6)"}
    options = SCOTLAND | {"model": "lognormal", "prior": priors}
    atlas = fit("Scotland", "scotland_lip", "scotland_lip.csv", **options)
    figures = {"intercept": (0.080, 0.118), "sigma": (0.762, 0.097), "tau": (1.81, 0.46)}
    check_means("Scotland", atlas, figures | {"RR[1]": (4.66, 1.6), "RR[49]": (0.340, 0.06)})


def leave_one_out():
    """The report's leave-one-out figure, against 56 refits."""
    table = pd.read_csv(DATA / "scotland_lip/scotland_lip.csv")
    for model in ("bym2", "leroux"):
        options = SCOTLAND | {"model": model, "compare": "none", "seed": 1, "progress": False}
        exact = 0
        for row in table.itertuples():
            without = table.assign(observed=table["observed"].mask(table["id"] == row.id))
            risks = lw.map(without, fill_gaps=True, **options).fit["RR"][..., row.Index]
            terms = stats.poisson.logpmf(row.observed, row.expected * risks)
            exact += special.logsumexp(terms) - np.log(terms.size)
        found = lw.map(table, **options)["comparison"]["elpd_loo"][0]
        check(f"Scotland, {model}: elpd", found, exact, 1)


OHIO = {"observed": "deaths", "population": "population", "time": "year"}


def ohio():
    options = OHIO | {"strata": "sex,race", "model": "icar"}
    common = {"intercept": (-0.123, 0.006), "sigma": (0.269, 0.023), "sigma_time": (0.089, 0.016)}
    for kind, sd in {"I": 0.042, "II": 0.040, "III": 0.035, "IV": 0.041}.items():
        atlas = fit(f"Ohio, type {kind}", "ohio_lung", "counts.csv", interaction=kind, **options)
        check_means(f"Ohio, type {kind}", atlas, common | {"sigma_interaction": (sd, 0.007)})
    atlas = fit("Ohio, linear", "ohio_lung", "counts.csv", interaction="linear", **options)
    check_means("Ohio, linear", atlas, {"slope": (0.368, 0.008), "sigma_slope": (0.056, 0.013)})
    check("Ohio: expected in Adams, 1968", atlas["periods"]["expected"][0], 8.278660, 1e-6)


def pennsylvania():
    columns = {"observed": "cases", "population": "population", "strata": "race,sex,age"}
    areas = fit("Pennsylvania", "penn_lung", "strata.csv", **columns)["areas"]
    for row, expected in {0: 69.627305, 1: 1182.428036, 50: 1219.102696}.items():
        check(f"Pennsylvania: expected in {row + 1}", areas["expected"][row], expected, 1e-6)


def yorkshire():
    """GeoBUGS's example "Shared"."""
    columns = {"observed": "oral,lung", "expected": "oral_expected,lung_expected"}
    options = columns | {"model": "bym", "prior_set": "geobugs"}
    figures = {"delta": (0.866, 0.227), "delta_squared": (0.80, 0.48)}
    figures |= {"shared_fraction[oral]": (0.718, 0.226), "shared_fraction[lung]": (0.761, 0.256)}
    check_means("Yorkshire", fit("Yorkshire", "yorkshire_cancer", "areas.csv", **options), figures)


def other_shared_components():
    columns = {"observed": "oral,larynx", "expected": "oral_expected,larynx_expected"}
    fit("Germany, oral and larynx", "germany_cancer", "districts.csv", **columns)
    fit("Ohio, men and women", "ohio_lung", "counts.csv", strata="race", outcome="sex", **OHIO)


def gradients():
    """Processor time for each area and gradient, on square grids."""
    costs = []
    for side in (45, 90, 180):
        grid = np.arange(side**2).reshape(side, side)
        pairs = {
            "from": np.append(grid[1:], grid[:, 1:]),
            "to": np.append(grid[:-1], grid[:, :-1]),
        }
        counts = np.random.default_rng(1).poisson(10, grid.size)
        table = {"id": grid.ravel(), "y": counts, "e": np.full(grid.size, 10)}
        with contextlib.redirect_stdout(None):
            shown = lw.map(table, areas=pairs, id="id", observed="y", expected="e", show_model=True)
        model = shown.specification.model()
        point, repeats = np.zeros(model.dimension), 10_000_000 // grid.size
        model.log_density_gradient(point)
        start = time.process_time()
        for _ in range(repeats):
            model.log_density_gradient(point)
        costs.append(1e9 * (time.process_time() - start) / repeats / grid.size)
        print(f"{grid.size:,} areas: {costs[-1]:.1f} ns for each")
    check("Cost for each area, at 16 times the size", max(costs[-1] / costs[0], 1), 1, 0.5)


CHECKS = [
    scotland,
    germany,
    new_york,
    pennsylvania,
    ohio,
    yorkshire,
    other_shared_components,
    leave_one_out,
    gradients,
]

if __name__ == "__main__":
    if not DATA.exists():
        sys.exit(f"These checks need the data in {DATA}.")
    for each in CHECKS:
        if each.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            each()
    sys.exit(bool(misses))
