"""Regressions against exact posteriors and maximum likelihood."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from shared_data import shared

import lacewing as lw


def regress(formula, table, **options):
    result = lw.regress(formula, table, **({"seed": 1, "progress": False} | options))
    assert result.trusted
    return result


def assert_posterior(result, name, mean, sd=None, rounding=0.0):
    row = result.summary().loc[name]
    assert row["mean"] == pytest.approx(mean, abs=4 * row["mcse"] + rounding)
    assert sd is None or row["sd"] == pytest.approx(sd, rel=0.08)


def test_the_course_s_linear_model_with_its_priors():
    priors = ["Intercept=normal(0,10)", "coefficients=normal(0,10)", "sigma=cauchy(0,10)"]
    table = shared("data/prostate/prostate.csv")
    result = regress("lpsa ~ lcavol + lweight + gleason", table, prior=priors)
    assert_posterior(result, "Intercept", -1.700, 1.037, 0.0005)
    assert_posterior(result, "lcavol", 0.615, 0.075, 0.0005)
    assert_posterior(result, "lweight", 0.678, 0.187, 0.0005)
    assert_posterior(result, "gleason", 0.131, 0.118, 0.0005)
    assert_posterior(result, "sigma", 0.751, 0.056, 0.0005)
    assert lw.loo(result).deviance == pytest.approx(223.22, abs=0.5)


def test_the_course_s_varying_model_with_its_priors():
    priors = ["b=normal(0,10)", "sigma=cauchy(0,10)", "sd=cauchy(0,10)"]
    table = shared("data/prostate/prostate.csv")
    result = regress("lpsa ~ 0 + lcavol + lweight + (1|gleason)", table, prior=priors, ess=2000)
    assert_posterior(result, "lweight", 0.478, 0.086, 0.0005)
    assert_posterior(result, "sd[gleason]", 0.463, rounding=0.0005)
    for grade, mean in zip("6789", [-0.250, 0.064, -0.134, -0.069], strict=True):
        assert_posterior(result, f"gleason[{grade}]", mean, rounding=0.0005)


def test_prostate_has_no_divergences_whatever_the_seed():
    table = shared("data/prostate/prostate.csv")
    model = regress("lpsa ~ lcavol + lweight + (1|gleason)", table).fit.model
    fits = [model.sample(seed=seed, progress=False) for seed in range(20)]
    assert all(fit.converged and not fit.divergences for fit in fits)


@pytest.mark.parametrize("name", ["Intercept", "centred_intercept"])
def test_a_prior_on_the_intercept_means_what_the_docs_say(name):
    x, y = np.array([3.0, 4, 6, 7, 10]), np.array([5.0, 7, 6, 9, 12])
    priors = {name: "normal(2, 0.5)", "x": "normal(0, 1)", "sigma": 2}
    result = regress("y ~ x", {"x": x, "y": y}, prior=priors)
    centre = x.mean() * (name != "Intercept")
    design = np.c_[np.ones(5), x - centre]
    covariance = np.linalg.inv(design.T @ design / 4 + np.diag([4, 1]))
    mean, to_zero = covariance @ (design.T @ y / 4 + [8, 0]), np.array([1, -centre])
    assert_posterior(result, "Intercept", to_zero @ mean, np.sqrt(to_zero @ covariance @ to_zero))
    assert_posterior(result, "x", mean[1], np.sqrt(covariance[1, 1]))


def test_bounded_priors_bound_the_reported_coefficients():
    x, y = np.array([3.0, 4, 6, 7, 10]), np.array([3.0, 1, 2, 0, 1])
    priors = {"Intercept": "uniform(0, 1)", "x": "exponential(1)", "sigma": 2}
    result = regress("y ~ x", {"x": x, "y": y}, prior=priors)
    a, b = np.meshgrid(np.arange(0.0025, 1, 0.005), np.arange(0.001, 2, 0.002))
    weights = np.exp(-b - sum((yi - a - b * xi) ** 2 for xi, yi in zip(x, y, strict=True)) / 8)
    assert_posterior(result, "Intercept", np.average(a, weights=weights))
    assert_posterior(result, "x", np.average(b, weights=weights))


def test_default_priors_do_not_overrule_uncentred_interactions_in_any_units():
    random = np.random.default_rng(1)
    year, treated = random.integers(2000, 2020, 200), random.integers(2, size=200)
    y = 1e7 * ((year - 2010) * (0.1 + 0.3 * treated) + random.normal(size=200))
    result = regress("y ~ year * treated", {"y": y, "year": year, "treated": treated})
    best = np.linalg.lstsq(np.c_[np.ones(200), year, treated, year * treated], y)[0]
    rows = result.summary().loc[["Intercept", "year", "treated", "year:treated"]]
    assert (abs(rows["mean"] - best) < 0.15 * rows["sd"]).all()


def ordinal_likelihood(y, eta, more):
    cuts = np.r_[-np.inf, 0, more[0], np.inf]
    return np.log(special.expit(cuts[y + 1] - eta) - special.expit(cuts[y] - eta))


LIKELIHOODS = {
    "student": lambda y, eta, more: stats.t.logpdf(y, more[1], eta, more[0]),
    "binomial": lambda y, eta, _: stats.binom.logpmf(y, 5, special.expit(eta)),
    "poisson": lambda y, eta, _: stats.poisson.logpmf(y, np.exp(eta)),
    "negbin": lambda y, eta, more: stats.nbinom.logpmf(y, more[0], 1 / (1 + np.exp(eta) / more[0])),
    "ordinal": ordinal_likelihood,
}


@pytest.mark.parametrize(
    ("family", "extras"),
    [
        ("student", ["sigma", "nu"]),
        ("binomial", []),
        ("poisson", []),
        ("negbin", ["shape"]),
        ("ordinal", ["gap"]),
    ],
)
def test_each_family_finds_the_maximum_likelihood_and_predicts_from_it(family, extras):
    random, n = np.random.default_rng(4), 1200
    x, years = random.normal(3, 1, n), random.uniform(1, 3, n)
    eta = -1.5 + 0.5 * x + np.log(years)
    y = {
        "student": eta + 2 * random.standard_t(3, n),
        "binomial": random.binomial(5, special.expit(eta)),
        "poisson": random.poisson(np.exp(eta)),
        "negbin": random.poisson(np.exp(eta) * random.gamma(2, 0.5, n)),
        "ordinal": np.digitize(eta + random.logistic(size=n), [0, 2]),
    }[family]
    table = pd.DataFrame({"y": y, "x": x, "years": years, "n": 5})
    left = "cbind(y, n - y)" if family == "binomial" else "y"
    result = regress(f"{left} ~ x + offset(log(years))", table, family=family)

    def likelihood(point, y=y, x=x, years=years):
        eta = point[0] + point[1] * x + np.log(years)
        return LIKELIHOODS[family](y, eta, np.abs(point[2:]))

    best = optimize.minimize(lambda p: -likelihood(p).mean(), [-1, 0.4, *[2] * len(extras)]).x
    expected = dict(zip(["Intercept", "x", *extras], best, strict=True))
    if family == "ordinal":
        expected = {"x": best[1], "cutpoint[0|1]": -best[0], "cutpoint[1|2]": best[2] - best[0]}
    rows = result.summary().loc[list(expected)]
    assert (abs(rows["q50"] - pd.Series(expected)) < 0.3 * rows["sd"]).all()

    draws = result.predictive_draws({"x": [3] * 5, "years": [2] * 5, "n": [5] * 5})
    values = np.linspace(-1, 0, 101) if family == "student" else np.array([0])
    chance = np.exp(likelihood(best, values, 3, 2)).mean()
    first = 1 if family == "ordinal" else 0
    assert np.mean((draws > first - 1) & (draws <= first)) == pytest.approx(chance, abs=0.012)
    assert not any("simulated" in finding for finding in result.findings)


def test_spellings_of_a_binomial_outcome_give_one_posterior():
    table = pd.DataFrame({"s": [1, 4, 7], "n": [8, 8, 10], "x": [0, 1, 2]})
    table = table.assign(f=table.n - table.s, p=table.s / table.n)
    first = regress("cbind(s, f) ~ x", table)
    for left, options in [
        ("s | trials(n)", {}),
        ("s/n", {"family": "binomial"}),
        ("p", {"trials": "n"}),
    ]:
        np.testing.assert_array_equal(regress(f"{left} ~ x", table, **options)["x"], first["x"])
    a, b = np.meshgrid(np.linspace(-8, 4, 300), np.linspace(-3, 6, 300))
    chances = special.expit(a[..., None] + b[..., None] * table.x.to_numpy())
    weights = stats.binom.pmf(table.s, table.n, chances).prod(axis=2) * np.exp(-(a**2 + b**2) / 8)
    priors = {"Intercept": "normal(0,2)", "x": "normal(0,2)"}
    for no, yes, options in [
        ("neg", "pos", {}),
        ("control", "case", {}),
        ("b", "a", {"levels": "b,a"}),
    ]:
        people = {"y": [yes] * 3 + [no] * 3, "x": [0, 1, 2] * 2, "k": [*table.s, *table.f]}
        result = regress("y ~ x", people, count="k", prior=priors, **options)
        assert_posterior(result, "x", np.average(b, weights=weights))


def slopes_table(groups=8, each=6):
    random = np.random.default_rng(6)
    g, x = np.repeat(np.arange(groups), each), random.normal(2, 1, groups * each)
    u = random.multivariate_normal([0, 0], [[1, 0.3], [0.3, 0.4]], groups)
    return pd.DataFrame({"g": g, "x": x, "y": u[g, 0] + u[g, 1] * x + random.normal(size=len(g))})


@pytest.mark.parametrize("is_stated", [True, False])
def test_correlated_slopes_match_the_integrated_likelihood(is_stated):
    """Stated priors are about the sds as reported, and the defaults about centred ones."""
    table = slopes_table()
    priors = {"sigma": 1, "Intercept": "normal(0, 0.001)"}
    if is_stated:
        priors |= {"sd[g]": "exponential(1)", "sd[x|g]": "normal(0, 2)", "cor": "lkj(3)"}
    result = regress("y ~ (x | g)", table, prior=priors, ess=1500)
    middles = (np.arange(30) + 0.5) / 30
    a, b, r = np.array(list(itertools.product(6 * middles, 3 * middles, 2 * middles - 1))).T
    covariance = np.array([[a * a, a * b * r], [a * b * r, b * b]]).transpose(2, 0, 1)
    log_weights = -a - b**2 / 8 + 2 * np.log1p(-(r**2))
    if not is_stated:
        unit, shift = np.std(table.y), np.array([[1, -table.x.mean()], [0, 1]])
        covariance = shift @ covariance @ shift.T
        log_weights = -(a**2 + (b * np.std(table.x)) ** 2) / (2 * unit**2) + np.log1p(-(r**2))
    for _, rows in table.groupby("g"):
        z, y = np.c_[np.ones(len(rows)), rows.x], rows.y.to_numpy()
        marginal = z @ covariance @ z.T + np.eye(len(y))
        log_weights -= (np.linalg.slogdet(marginal)[1] + np.linalg.inv(marginal) @ y @ y) / 2
    weights, sds = special.softmax(log_weights), np.sqrt(covariance.diagonal(axis1=1, axis2=2))
    assert_posterior(result, "sd[g]", weights @ sds[:, 0], rounding=0.005)
    assert_posterior(result, "sd[x|g]", weights @ sds[:, 1], rounding=0.005)
    assert_posterior(result, "cor[Intercept,x|g]", weights @ (covariance[:, 0, 1] / sds.prod(1)))
    last = weights @ (covariance @ z.T @ np.linalg.inv(marginal) @ y)
    assert_posterior(result, "g[7]", last[0])
    assert_posterior(result, "x|g[7]", last[1])

    known, new, twin = result.predictive_draws({"g": [7, 99, 99], "x": [3, 3, 3]}).T
    between = weights @ (covariance @ [1, 3] @ [1, 3])
    assert known.mean() == pytest.approx(last @ [1, 3], abs=0.1)
    assert new.var() == pytest.approx(between + 1, rel=0.15)
    assert (new - twin).var() == pytest.approx(2, rel=0.1)  # they share their new group's effects


def test_crossed_and_uncorrelated_effects_match_the_mixed_model_equations():
    table = slopes_table().assign(h=np.tile(list("abc"), 16))
    sds = {"sd[g]": 1, "sd[x|g]": 0.5, "sd[h]": 2}
    priors = {name: f"uniform({sd - 1e-3}, {sd + 1e-3})" for name, sd in sds.items()}
    priors |= {"sigma": 1, "Intercept": "normal(0, 3)"}
    result = regress("y ~ (x || g) + (1 | h)", table, prior=priors)
    g, h = (pd.get_dummies(table[name]).to_numpy(float) for name in "gh")
    design = np.c_[np.ones(48), g, g * table[["x"]].to_numpy(), h]
    covariance = np.linalg.inv(
        design.T @ design + np.diag([1 / 9] + [1] * 8 + [4] * 8 + [0.25] * 3)
    )
    means = covariance @ design.T @ table.y
    for name, k in {"Intercept": 0, "g[2]": 3, "x|g[2]": 11, "h[c]": 19}.items():
        assert_posterior(result, name, means[k], np.sqrt(covariance[k, k]))


def test_a_prior_for_one_coefficient_outranks_its_term_and_its_class():
    random = np.random.default_rng(1)
    table = {"y": random.normal(size=60), "f": list("abcdefghijklmno") * 4, "x": random.random(60)}
    priors = ["f[c]=normal(3,0.001)", "f=normal(2,0.001)", "b=normal(1,0.001)"]
    means = regress("y ~ f + x", table, prior=priors).summary()["mean"]
    assert means[["x", "f[b]", "f[c]", "f[o]"]].round(2).tolist() == [1, 2, 3, 2]
