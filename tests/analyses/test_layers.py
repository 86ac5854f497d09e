"""The layered model against published figures, dense Gaussian algebra and quadrature."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import interpolate, stats
from shared_data import shared

import lacewing as lw
from lacewing.analyses.layers.contrasts import bands, range_weights, read_contrasts
from lacewing.analyses.layers.curves import Curve
from lacewing.analyses.layers.dependence import persistence
from lacewing.analyses.layers.over_days import StageTwo
from lacewing.analyses.layers.readings import Day, Trial
from lacewing.checks.smoothing import by_blocks, leave_one_out

EXAMPLE = Path(__file__).parents[2] / "examples" / "soil_water.csv"
WATER = [f"water_{depth}" for depth in range(20, 121, 20)]
PLOTS = {"site": "site", "treatment": "treatment", "position": "row,column", "value": WATER}
QUIET = {"seed": 1, "progress": False}


def test_cook_farm():
    folder = shared("data/cookfarm_moisture/readings.csv").parent
    readings = pd.read_csv(folder / "readings.csv").query("date == '2012-06-27'")
    columns = list(readings.columns[2:])
    readings[columns] *= 100
    priors = {"level": "normal(30,20)", "difference": "normal(0,10)"}
    priors |= {"tau": "half-normal(0,5)", "sigma": "half-normal(0,5)"}
    options = {"sites": folder / "sites.csv", "neighbours": folder / "edges.csv", "prior": priors}
    options |= {"site": "site", "value": columns, "treatment": "crop2012", "single_out": "WW"}
    result = lw.layers(readings, **options | QUIET)
    assert result.trusted
    assert not result.fit.posterior.stats["diverging"].any()
    contrast, layers = result["contrasts"], result["layers"]
    assert layers["readings"].sum() == 193
    for found, spread, means, sds in [
        (
            contrast["mean"],
            contrast["sd"],
            [-9.04, -8.85, -7.58, -3.91, -5.44],
            [1.98, 2.81, 2.26, 1.80, 2.65],
        ),
        (
            layers["tau"],
            layers["tau_sd"],
            [1.67, 2.00, 1.76, 1.33, 4.90],
            [1.13, 1.37, 1.27, 1.00, 1.63],
        ),
        (
            layers["sigma"],
            layers["sigma_sd"],
            [4.12, 4.51, 4.78, 3.99, 2.44],
            [0.59, 0.70, 0.67, 0.56, 1.49],
        ),
    ]:
        assert (abs(found - means) < 0.3 * np.array(sds)).all()
        assert list(spread) == pytest.approx(sds, rel=0.15)


def first_day():
    table = pd.read_csv(EXAMPLE)
    return table[table["date"] == table["date"][0]].drop(columns="date")


def field_covariance(table):
    row, column = table["row"].to_numpy(), table["column"].to_numpy()
    touch = abs(row[:, None] - row) + abs(column[:, None] - column) == 1
    covariance = np.linalg.pinv(np.diag(touch.sum(axis=1)) - touch * 1.0, hermitian=True)
    return covariance / np.exp(np.log(np.diag(covariance)).mean())


def test_one_layer_with_gaps_matches_quadrature():
    table = first_day()
    table.loc[[3, 10], "water_20"] = np.nan
    priors = {"level": "normal(20,3)", "difference": "normal(0,2)", "tau": "normal(0,2)"}
    priors |= {"sigma": "normal(0,2)"}
    options = {"value": "water_20", "depths": 20, "prior": priors, "draws": 4000}
    result = lw.layers(table, contrast="fallow - continuous", **PLOTS | QUIET | options)
    seen = table["water_20"].notna().to_numpy()
    x, y = pd.get_dummies(table["treatment"]).to_numpy(float)[seen], table["water_20"][seen] - 20
    prior, field = 9 + 2 * (np.eye(3) - 1 / 3), field_covariance(table)[np.ix_(seen, seen)]
    weights, figures = [], []
    for tau in np.arange(0.05, 5, 0.1):
        for sigma in np.arange(0.05, 3, 0.1):
            total = x @ prior @ x.T + tau**2 * field + sigma**2 * np.eye(len(y))
            solved = np.linalg.solve(total, y)
            weights.append(
                -(y @ solved + np.linalg.slogdet(total)[1] + (tau**2 + sigma**2) / 4) / 2
            )
            figures.append([[-1, 1, 0] @ prior @ x.T @ solved, tau, sigma])
    expected = np.average(figures, axis=0, weights=np.exp(weights))
    found = [result["contrasts"]["mean"][0], *result["layers"].loc[0, ["tau", "sigma"]]]
    assert found == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("options", [{}, {"depth_error": 4, "smooth_sds": True, "flat_below": 100}])
def test_the_coordinates_leave_a_spline_model_as_stated(options):
    """With the common curve integrated out, the density is that of the model written densely."""
    table, depths, normal = first_day(), np.arange(20.0, 121, 20), stats.norm.logpdf
    priors = dict.fromkeys(["tau", "sigma", "wiggle", "difference_wiggle"], "normal(0,3)")
    priors |= {"level": "normal(30,4)", "shape": "normal(1,5)", "difference": "normal(0,6)"}
    shown = lw.layers(table, curve="cubic-spline", prior=priors, show_model=True, **PLOTS | options)
    model, helmert = shown.specification.model(), shown.specification.data["helmert"]
    curve = Curve("cubic-spline", depths, flat_below=options.get("flat_below"))
    x, field = pd.get_dummies(table["treatment"]).to_numpy(float), field_covariance(table)
    size = curve.basis.shape[1]

    def integrated(rest):
        points = np.hstack([np.eye(size + 1, size, -1), np.tile(rest, (size + 1, 1))])
        values, slopes = zip(*map(model.log_density_gradient, points), strict=True)
        slope, curvature = slopes[0][:size], (slopes[0] - np.array(slopes[1:]))[:, :size]
        rise = slope @ np.linalg.solve(curvature, slope)
        return values[0] + (rise - np.linalg.slogdet(curvature)[1]) / 2

    def unknowns(rest):
        v = model.constrain(np.append(np.zeros(size), rest))
        found = {
            name: v[name] for name in ("difference", "own_bend", "wiggle", "difference_wiggle")
        }
        if not options:
            sds = v["radius"] * np.array([np.sin(v["angle"]), np.cos(v["angle"])])
            return found | {"sds": sds}
        steps = np.cumsum([np.append(0, v["tau_step"]), np.append(0, v["sigma_step"])], axis=1)
        sds = np.exp(steps) * [[v["tau_top"]], [v["sigma_top"]]]
        return found | {"sds": sds, "drift": v["drift"], "z": 20 + 100 * np.cumsum(v["gap"])[:-1]}

    def stated(rest):
        def flat(at):
            return np.concatenate(list(map(np.ravel, unknowns(at).values())))

        v, steps = unknowns(rest), 1e-6 * np.eye(len(rest))
        jacobian = np.linalg.slogdet([(flat(rest + h) - flat(rest - h)) / 2e-6 for h in steps])[1]
        own = np.vstack([v["difference"].reshape(2, 2).T, v["own_bend"]]) @ helmert
        own[:2] += [[30], [1]]
        basis = curve.terms(np.r_[20, v["z"], 120] if options else depths) @ curve.weights
        common = basis * np.r_[4, 5, v["wiggle"] * curve.bend_sds]
        parts = [common @ common.T, *map(np.diag, v["sds"] ** 2)]
        covariance = sum(map(np.kron, parts, [np.ones_like(field), field, np.eye(len(x))]))
        residuals = table[WATER].to_numpy().T - basis @ own @ x.T
        terms = [
            stats.multivariate_normal.logpdf(residuals.ravel(), cov=covariance),
            normal(v["difference"], 0, 6),
            normal(v["own_bend"].T, 0, v["difference_wiggle"] * curve.bend_sds),
            normal([v["wiggle"], v["difference_wiggle"]], 0, 3),
            normal(v["sds"][:, 0] if options else v["sds"], 0, 3),
        ]
        if options:
            logs = np.log(v["sds"])
            terms += [normal(np.diff(logs), 0, v["drift"] / 5**0.5) - logs[:, 1:]]
            terms += [normal(v["drift"], 0, 2), normal(v["z"], depths[1:-1], 4)]
        return jacobian + sum(map(np.sum, terms))

    rests = np.random.default_rng(1).normal(0, 0.3, (3, model.dimension - size))
    assert np.ptp([integrated(rest) - stated(rest) for rest in rests]) < 1e-4


def test_the_cubic_spline_is_natural_and_penalises_its_curvature():
    depths = np.array([10.0, 20, 40, 50, 90, 120])
    curve, fine = Curve("cubic-spline", depths), np.linspace(10, 120, 5001)
    natural = interpolate.CubicSpline(depths, curve.basis, bc_type="natural")
    assert curve.terms(fine) @ curve.weights == pytest.approx(natural(fine), abs=1e-9)
    bends = natural(fine, 2)[:, 2:] * curve.bend_sds
    assert bends.T @ bends / (bends[:, 0] @ bends[:, 0]) == pytest.approx(np.eye(4), abs=1e-4)


def test_curves_are_compared_and_a_missing_treatment_is_not_invented():
    table = first_day()
    table.loc[table["treatment"] == "fallow", "water_60"] = np.nan
    result = lw.layers(table, compare="polynomial", degree=1, **PLOTS | QUIET)
    blank = result["contrasts"][result["contrasts"]["mean"].isna()]
    assert (list(blank["contrast"]), list(blank["depth"])) == (["fallow - continuous"], [60])
    scores = result["comparison"].set_index("curve")
    assert scores.loc["polynomial", "elpd_diff"] < -10
    own = scores.loc["saturated"]
    # Leaving out one reading, given the rest, by dense algebra.
    curves, taus, sigmas = (result.fit[name] for name in ("curve", "tau", "sigma"))
    elpd, deviance, codes = 0.0, 0.0, pd.factorize(table["treatment"], sort=True)[0]
    for k, name in enumerate(WATER):
        seen = table[name].notna().to_numpy()
        field = field_covariance(table)[np.ix_(seen, seen)]
        tau, sigma = taus[..., k].reshape(-1, 1, 1), sigmas[..., k].reshape(-1, 1, 1)
        precision = np.linalg.inv(tau**2 * field + sigma**2 * np.eye(len(field)))
        residuals = table[name].to_numpy()[seen] - curves[:, :, k].reshape(-1, 3)[:, codes[seen]]
        sds = np.einsum("dii->di", precision) ** -0.5
        density = stats.norm.logpdf(np.einsum("dij,dj->di", precision, residuals) * sds**2, 0, sds)
        elpd += by_blocks(leave_one_out, density.reshape(4, -1, len(field)))[0].sum()
        squares = np.einsum("di,dij,dj->d", residuals, precision, residuals)
        deviance += np.mean(squares - np.linalg.slogdet(precision / (2 * np.pi))[1])
    assert own["dic"] - own["p_d"] == pytest.approx(deviance)
    assert own["elpd_loo"] == pytest.approx(elpd)
    assert "Curves compared" in result.report().html()


@pytest.mark.parametrize("kind", ["walk", "ar1"])
def test_stage_two_matches_gaussian_conditioning(kind):
    times, random = np.array([0.0, 5, 30, 40, 70, 100]), np.random.default_rng(1)
    trial = Trial(None, None, [], [Day("", time, None, None) for time in times], False, [])
    given = {"change": "uniform(1.9999,2.0001)", "memory": "uniform(0.2999,0.3001)"}
    rain = random.gamma(2, 5, 6)
    estimates, sds = random.normal(1, 2, 6), random.uniform(0.5, 1.5, 6)
    estimates[2] = np.nan
    stage = StageTwo(trial, kind, False, rain, 1.0, given)
    specification = stage.specification(estimates[:, None], sds[:, None], np.array([[0.3, 0.02]]))
    draws = specification.fit(QUIET | {"draws": 3000})["course"].reshape(-1, 6)
    share, seen, wet = times / 100, ~np.isnan(estimates), stats.zscore(rain)
    walk, ar1 = np.minimum.outer(share, share), np.exp(-abs(share[:, None] - share) / 0.3)
    prior = 4 * (walk if kind == "walk" else ar1) + 25 * (1 + np.outer(wet, wet))
    gain = prior[:, seen] @ np.linalg.inv((prior + np.diag(0.7 * sds**2))[np.ix_(seen, seen)])
    lasting = np.where(seen, sds, np.median(sds[seen]))
    fading = np.exp(-0.02 * abs(times[:, None] - times))
    covariance = prior - gain @ prior[seen] + 0.3 * np.outer(lasting, lasting) * fading
    assert draws.mean(axis=0) == pytest.approx(gain @ estimates[seen], abs=0.06)
    variances = np.diag(covariance)
    errors = np.sqrt((np.outer(variances, variances) + covariance**2) / len(draws))
    assert (abs(np.cov(draws.T) - covariance) < 4 * errors).all()


@pytest.mark.parametrize(("share", "rate"), [(0.5, 0), (0.8, 0.03), (0, 0)])
def test_errors_that_last_or_fade_are_told_apart(share, rate):
    times, random = np.cumsum(np.arange(20.0) % 7 + 3), np.random.default_rng(1)
    lags = abs(times[:, None] - times)
    truth = np.where(lags, share * np.exp(-rate * lags), 1)
    found = persistence(random.multivariate_normal(0 * times, truth, 2000), times)
    assert np.where(lags, found[0] * np.exp(-found[1] * lags), 1) == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("options", [{}, {"curve": "polynomial", "degree": 1}])
def test_a_mean_over_depths_allows_for_what_a_site_has_at_all_of_them(options):
    """Taking the layers as independent would make its sd half that of a two-sample t test."""
    table, random = first_day(), np.random.default_rng(1)
    table[WATER] = 20 + random.normal(0, 1, (36, 1)) + random.normal(0, 0.4, (36, 6))
    result = lw.layers(table, contrast="fallow - continuous", **PLOTS | QUIET | options)
    means = pd.Series(np.trapezoid(table[WATER]) / 5).groupby(table["treatment"].to_numpy())
    assert result["ranges"]["sd"][0] == pytest.approx(np.sqrt(means.var().mean() / 6), rel=0.15)


def test_the_example_over_days_with_rain(command):
    days = pd.date_range("2021-01-01", "2021-12-31")
    rain = np.random.default_rng(1).exponential(2, len(days))
    pd.DataFrame({"date": days, "mm": rain}).to_csv("weather.csv", index=False)
    outcome = command(
        f"layers {EXAMPLE} --site site --treatment treatment --position row,column --date date "
        f"--value {','.join(WATER[:3])} --contrast 'gain=fallow - continuous' --over-days spline "
        "--weather weather.csv --rain mm --season --seed 1 --out out"
    )
    assert outcome.status == 0, outcome.err
    course = pd.read_csv("out/over_days.csv").query("depth == '60'")
    day = (pd.to_datetime(course["day"]) - pd.Timestamp("2021-02-01")).dt.days
    truth = 3 * (1 + 0.5 * np.sin(day / 58))
    assert len(course) == 8
    assert ((course["band_low"] < truth) & (truth < course["band_high"])).all()
    assert set(pd.read_csv("out/day_effects.csv")["term"]) == {
        "rain",
        "season sine",
        "season cosine",
    }
    assert "Over the days" in Path("out/report.html").read_text()


def test_long_shuffled_rows_and_a_table_of_sites_give_the_same_data():
    table = first_day()
    long = table.melt("site", WATER, "depth", "water").sample(frac=1, random_state=1)
    long["depth"] = long["depth"].str.removeprefix("water_")
    options = {"value": "water", "depth": "depth", "sites": table.drop(columns=WATER)[::-1]}
    wide = lw.layers(table, show_model=True, **PLOTS).specification
    other = lw.layers(long, show_model=True, **PLOTS | options).specification
    assert other.program == wide.program
    np.testing.assert_equal(other.data, wide.data)


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("no-till - 1", [-1, 0, 1, 0]),
        ("x=(1 + 2)/2 - long fallow", [0.5, 0.5, 0, -1]),
        ("2*1 - 1/2*2 - No-till*1.5", [2, -0.5, -1.5, 0]),
    ],
)
def test_contrasts(text, weights):
    assert list(read_contrasts([text], ["1", "2", "no-till", "long fallow"])[0].weights) == weights


def test_a_range_is_averaged_by_trapezia_and_a_band_is_simultaneous():
    depths = np.array([10.0, 20, 60])
    assert range_weights(depths, [15, 40])[1] @ depths == pytest.approx(27.5)
    found = bands(np.random.default_rng(1).normal(size=(40_000, 10)))
    assert found["band_high"] == pytest.approx(stats.norm.ppf((1 + 0.95**0.1) / 2), abs=0.08)


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda t: pd.concat([t, t]), {}, "give --date"),
        (lambda t: t.assign(row=1), {}, "same place"),
        (lambda t: t.assign(water_40=t["water_40"].mask(t.site == 2, -999)), {}, "code for a"),
        (
            lambda t: t.assign(treatment=t["treatment"].mask(t.site == 2, "Fallow")),
            {},
            "letter case",
        ),
        (lambda t: t, {"contrast": "fallow - wheat"}, 'at "wheat"'),
        (lambda t: t, {"contrast": "fallow / 0"}, "usable weight"),
        (lambda t: t, {"depth_error": 2}, "own mean"),
        (lambda t: t, {"curve": "polynomial", "degree": 6}, "needs 7 depths"),
        (lambda t: t, {"flat_below": 500}, "between the depths"),
        (lambda t: t, {"season": True}, "three days"),
        (lambda t: t, {"prior": "wiggle=normal(0,1)"}, "no wiggle"),
        (lambda t: t, {"position": ()}, "--neighbours"),
    ],
)
def test_bad_input_names_its_cause(change, options, words):
    with pytest.raises(lw.ModelError, match=words):
        lw.layers(change(first_day()), **PLOTS | QUIET | options)
