"""Each approximation of `geostat`, against dense Gaussian algebra."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebvander
from scipy import special
from scipy.spatial.distance import cdist

import lacewing as lw
from lacewing.analyses.geostat.correlation import Neighbourhoods
from lacewing.analyses.geostat.groups import Group
from lacewing.analyses.geostat.kriging import Field
from lacewing.analyses.geostat.landscape import Landscape
from lacewing.analyses.geostat.lattice import lattice_of
from lacewing.analyses.geostat.model import Draws
from lacewing.analyses.geostat.places import DEGREES, Places
from lacewing.analyses.geostat.prediction import Predictor
from lacewing.analyses.geostat.rasters import Band, Grid

QUIET = {"folds": 0, "progress": False, "seed": 1}


def matern(one, other, phi, smoothness):
    d = cdist(one, other) / phi
    return np.exp(-d) * (1 + d * (smoothness == 1.5))


@pytest.mark.parametrize(("smoothness", "nats"), [(0.5, 0.05), (1.5, 0.1)])
def test_neighbours_give_the_dense_prior_at_any_range(smoothness, nats):
    random = np.random.default_rng(1)
    points = np.vstack([random.uniform(0, 500, (100, 2)), random.normal(200, 10, (50, 2))])
    data = Neighbourhoods(points, smoothness, (1, 3_000)).data
    members = data["members"].reshape(-1, 150).T - 1
    for phi in [2, 10, 60, 400, 2_500]:
        terms = chebvander(2 * np.log(phi) / np.log(3_000) - 1, 39)[0]
        weights = (data["patterns"] @ data["blends"] @ terms).reshape(-1, 150).T
        whitener = np.zeros((150, 150))
        np.add.at(whitener, (np.arange(150)[:, None], members), weights)
        exact = matern(points, points, phi, smoothness) + 1e-6 * np.eye(150)
        spread = np.trace(whitener @ exact @ whitener.T) - 150 - np.linalg.slogdet(exact)[1]
        assert -1e-6 < spread / 2 - data["log_determinant"] @ terms < nats  # Kullback-Leibler


@pytest.mark.parametrize(
    ("smoothness", "phi", "step", "crs"),
    [(0.5, 3, 1, None), (0.5, 5, 3, None), (0.5, 40, 4, DEGREES), (1.5, 12, 2, None)],
)
def test_maps_and_totals_agree_with_exact_kriging(smoothness, phi, step, crs):
    random, count, side = np.random.default_rng(2), 3_000, 0.01 if crs else 1.0
    grid = Grid((10.0, 30.0), (side, -side), (24, 36), crs, bool(crs))
    sites = Places(
        *grid.centres(random.uniform(0, 23, 8), random.uniform(0, 35, 8)), ("x", "y"), crs
    )
    pixels, known = np.arange(24 * 36), sites.points(sites.x, sites.y, crs)
    points = sites.points(*grid.centres(*divmod(pixels, 36)), crs)
    among, towards = (matern(known, each, phi, smoothness) for each in (known, points))
    values = 1.3 * np.linalg.cholesky(among) @ random.normal(size=8)
    weights = np.linalg.solve(among, towards)
    covariance = 1.3**2 * (matern(points, points, phi, smoothness) - towards.T @ weights)
    factor = np.linalg.cholesky(covariance + 0.2**2 * np.eye(len(pixels)))
    noise = factor @ random.normal(size=(len(pixels), count))
    exact = special.expit(-1 + (values @ weights)[:, None] + noise)

    ones, people = np.ones(count), random.uniform(1, 100, grid.shape)
    phis = phi * np.exp(random.normal(0, 0.04, count))
    field = Field(known, smoothness, 1.3 * ones, phis, values[:, None] * ones)
    draws = Draws([field], -ones[None, None], 0.2 * ones[None], None)
    region, group = pixels % 36 // 12, Group({}, "all", 1, Band("", "", grid, people))
    land = Landscape(grid, pixels, [group], list("abc"), region, {}, {}, None, [])
    none = SimpleNamespace(coded=lambda _, rows: np.zeros((rows, 0)))
    lattice = lattice_of(grid, pixels, sites, step)
    assert step == 1 or len(lattice.points) < 0.7 * len(pixels)
    found = Predictor(land, lattice, none, draws, (0.3,), True, 1).predict()

    mean, sd, lower, upper, exceedance = found.maps[0]
    wanted_sd = exact.std(axis=1)

    def error(gaps):
        return np.sqrt(np.mean(gaps**2))

    assert error((mean - exact.mean(axis=1)) / wanted_sd) < 0.06
    assert error(sd / wanted_sd - 1) < 0.04
    assert error(([lower, upper] - np.quantile(exact, [0.025, 0.975], axis=1)) / wanted_sd) < 0.15
    assert error(exceedance - (exact > 0.3).mean(axis=1)) < 0.025
    adder = (region == np.arange(3)[:, None]) * people.ravel()
    for ours, theirs in [(found.infected[:, 0, 0], exact), (found.above[:, 0], exact > 0.3)]:
        theirs = adder @ theirs
        assert (abs(ours.mean(axis=1) - theirs.mean(axis=1)) < 0.15 * theirs.std(axis=1)).all()
        assert ours.std(axis=1) == pytest.approx(theirs.std(axis=1), rel=0.1)


PLAIN = """
data { int N; int R; array[R] int site; array[R, 3] int y; vector[R] boy; matrix[N, N] d; }
parameters {
  vector[2] a; vector[2] b; vector<lower=0>[2] sigma; vector<lower=0>[2] tau;
  vector<lower=10, upper=90>[2] phi; vector[N] z1; vector[N] z2;
}
model {
  a ~ normal(0, 5); b ~ normal(0, 1); sigma ~ exponential(1); tau ~ normal(0, 1);
  z1 ~ std_normal(); z2 ~ std_normal();
  vector[N] low = cholesky_decompose(add_diag(sigma[1]^2 * exp(-d / phi[1]), tau[1]^2)) * z1;
  vector[N] high = cholesky_decompose(add_diag(sigma[2]^2 * exp(-d / phi[2]), tau[2]^2)) * z2;
  for (r in 1:R) {
    vector[2] own = [low[site[r]], high[site[r]]]';
    y[r] ~ multinomial_logit(append_row(0, a + b * (boy[r] - 0.5) + own));
  }
}
generated quantities { vector[2] intercept = a - b / 2; }
"""


def test_the_multinomial_posterior_is_that_of_the_plain_program():
    random = np.random.default_rng(3)
    points, site, boy = (
        random.uniform(0, 100, (24, 2)),
        np.tile(range(24), 2),
        np.repeat([0, 1], 24),
    )
    fields = np.linalg.cholesky(matern(points, points, 30, 0.5)) @ random.normal(size=(24, 2))
    log_odds = np.column_stack([0 * boy, fields[site] + [-0.5, -1] + boy[:, None] * [0.3, 0.8]])
    y = random.multinomial(10, special.softmax(log_odds, axis=1))
    table = {"x": points[site, 0], "y": points[site, 1], "boy": boy, "n": y.sum(axis=1)}
    table |= {"low": y[:, 1], "high": y[:, 2]}
    options = {"x": "x", "y": "y", "crs": "km", "examined": "n", "covariates": "boy", **QUIET}
    result = lw.geostat(table, infected="low,high", prior={"phi": "uniform(10, 90)"}, **options)
    assert result.trusted and not result.maps and "--at boy=" in result.notes[-1]
    data = {"site": site + 1, "y": y, "boy": boy, "d": cdist(points, points)}
    plain = lw.Model(PLAIN, data).sample(
        seed=1, draws=600, target_accept=0.9, monitor="intercept,b,sigma,phi,tau", progress=False
    )
    ours = result.summary().rename(lambda name: name.replace("low", "1").replace("high", "2"))
    ours = ours.rename({"beta[1,boy]": "b[1]", "beta[2,boy]": "b[2]"})
    theirs = plain.verdict.summary.to_frame()
    ours = ours.loc[theirs.index]
    assert (abs(ours["mean"] - theirs["mean"]) < 4 * np.hypot(ours["mcse"], theirs["mcse"])).all()
    assert list(ours["sd"]) == pytest.approx(list(theirs["sd"]), rel=0.15)


def test_a_bounded_prior_for_tau_gives_the_posterior_of_an_unbounded_one():
    random = np.random.default_rng(4)
    x, y = random.uniform(0, 100, (2, 40))
    cases = random.binomial(60, special.expit(np.sin(x / 20) + random.normal(0, 0.5, 40)))
    table = {"x": x, "y": y, "n": np.full(40, 60), "cases": cases}
    options = {"x": "x", "y": "y", "crs": "km", "examined": "n", "infected": "cases", **QUIET}
    free, bounded = (
        lw.geostat(table, prior={"tau": prior}, **options).summary().loc["tau[cases]"]
        for prior in ("normal(0, 1000)", "uniform(0, 5)")
    )
    assert abs(free["mean"] - bounded["mean"]) < 4 * np.hypot(free["mcse"], bounded["mcse"])
    assert free["sd"] == pytest.approx(bounded["sd"], rel=0.15)
