"""Predictions and mid p-values, against distributions that are known exactly."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lacewing as lw

TABLE = pd.DataFrame(
    {"x": [1.0, 2, 4, 7, 3, 9], "ward": list("bbccdd"), "y": [1.1, 2.3, 2.9, 6.2, 0.5, 4.4]}
)
BUGS = """model { b ~ dnorm(0, 1); s ~ dunif(1, 3); for (j in 1:G) { u[j] ~ dnorm(0, 1 / (s * s)) }
    for (i in 1:N) { m[i] <- u[g[i]] + b * (x[i] - mean(x[])); y[i] ~ dnorm(m[i], 4) } }"""
STAN = """data { int N; int G; array[N] int<lower=1, upper=G> g; vector[N] x; vector[N] y; }
    transformed data { vector[N] c = x - mean(x); }
    parameters { real b; real<lower=1, upper=3> s; vector[G] z; }
    transformed parameters { vector[G] u = s * z; vector[N] m = u[g] + b * c; }
    model { b ~ normal(0, 1); z ~ std_normal(); y ~ normal(m, 0.5); }"""
AREAS = """model { a ~ dnorm(0, 1); for (i in 1:N) {
    u[i] ~ dnorm(a, 1); r[i] <- exp(u[i]); y[i] ~ dpois(e[i] * r[i]) } }"""


def sampled(program, data, **options):
    return lw.Model(program, data, **options).sample(draws=1500, seed=1, progress=False)


def assert_standard_normal(values):
    assert stats.kstest(values.ravel(), "norm").pvalue > 0.001


@pytest.fixture(scope="module", params=[BUGS, STAN], ids=["bugs", "stan"])
def wards(request):
    return sampled(request.param, TABLE, set="g=index(ward)")


def test_replicates_and_a_new_group(wards):
    assert_standard_normal(2 * (lw.predict(wards)["y"] - wards["m"]))
    new = lw.predict(wards, fresh=True, monitor="u")
    assert_standard_normal(new["u"] / wards["s"][..., None])
    assert "Drawn afresh" in new.notes[0]


def test_new_rows_keep_the_fits_levels_and_centre(wards):
    rows = pd.DataFrame({"X": [20.0, 10, 10, 10], "ward": ["d", "a", "c", "a"]})
    found = lw.predict(wards, rows, monitor="m")
    effects = found["m"] - wards["b"][..., None] * (rows["X"].to_numpy() - TABLE["x"].mean())
    np.testing.assert_allclose(effects[..., [0, 2]], wards["u"][..., [2, 1]], atol=1e-9)
    np.testing.assert_allclose(effects[..., 1], effects[..., 3], atol=1e-9)
    assert_standard_normal(effects[..., 1] / wards["s"])
    assert_standard_normal(2 * (found["y"] - found["m"]))
    assert found.summary()["observed"].isna().all()
    assert "In ward, the fit has not seen a." in found.notes


@pytest.mark.parametrize("code", ["010", "10"])
def test_identifiers_with_leading_zeros_are_the_same_levels(code, tmp_path):
    TABLE.assign(ward=["007", "007", "010", "010", "200", "200"]).to_csv(tmp_path / "old.csv")
    (tmp_path / "new.csv").write_text(f"x,ward\n{float(TABLE['x'].mean())},{code}\n")
    fit = sampled(BUGS, tmp_path / "old.csv", set="g=index(ward)")
    found = lw.predict(fit, tmp_path / "new.csv", monitor="m")["m"]
    np.testing.assert_allclose(found[..., 0], fit["u"][..., 1], atol=1e-9)


def test_new_data_that_will_not_do(wards):
    with pytest.raises(lw.ModelError, match="tall"):
        lw.predict(wards, {"x": ["1", "tall"], "ward": ["b", "b"]})
    with pytest.raises(lw.ModelError, match=r"x\[2\] is infinite"):
        lw.predict(wards, {"x": [1, np.inf], "ward": ["b", "b"]})
    with pytest.raises(lw.ModelError, match="lack ward"):
        lw.predict(wards, {"x": [1, 2]})
    with pytest.raises(lw.ModelError, match="none of the names"):
        lw.predict(wards, {"age": [1, 2]})
    with pytest.raises(lw.ModelError, match="not one of the model's unknowns"):
        lw.predict(wards, fresh="m")


@pytest.mark.parametrize(
    "program",
    [
        """model { for (k in 1:2) { b[k] ~ dnorm(0, 1); c[k] <- mean(X[, k]) }
        for (i in 1:N) { m[i] <- inprod(X[i, ] - c[], b[]); y[i] ~ dnorm(m[i], 1) } }""",
        """data { int N; matrix[N, 2] X; vector[N] y; } transformed data { matrix[N, 2] C;
        for (k in 1:2) C[, k] = X[, k] - mean(X[, k]); } parameters { vector[2] b; }
        transformed parameters { vector[N] m = C * b; } model { y ~ normal(m, 1); }""",
    ],
)
def test_the_columns_of_a_matrix_keep_their_centres(program):
    x = np.column_stack([TABLE["x"], [1, 0, 0, 1, 1, 5]])
    fit = sampled(program, {"X": x, "y": TABLE["y"]})
    found = lw.predict(fit, {"X": [[10, 20]]}, monitor="m")["m"][..., 0]
    np.testing.assert_allclose(found, fit["b"] @ ([10, 20] - x.mean(axis=0)))


def test_new_times_for_the_same_subjects():
    program = """model { for (i in 1:N) { b[i] ~ dnorm(0, 1)
        for (j in 1:T) { y[i, j] ~ dnorm(b[i] * x[j], 1) } } }"""
    fit = sampled(program, {"y": [[1, 2, 3], [0, -1, -3]], "x": [1, 2, 3], "N": 2, "T": 3})
    assert_standard_normal(lw.predict(fit, {"x": [9]})["y"][..., 0] - 9 * fit["b"])
    assert lw.predict(fit, {"N": 5})["y"].shape[2:] == (5, 3)


def test_centring_that_cannot_be_held_is_refused():
    fit = sampled(BUGS.replace("mean(x[])", "sum(x[]) / N"), TABLE, set="g=index(ward)")
    with pytest.raises(lw.ModelError, match="depends on the other rows"):
        lw.predict(fit, {"x": [1, 2], "ward": ["b", "b"]})


def test_a_stan_outcome_that_is_also_a_covariate_must_be_given():
    program = """data { int N; vector[N] x; vector[N] y; } parameters { real b; }
        model { b ~ normal(0, 1); y[2:] ~ normal(b * y[:N - 1] + x[2:], 1); }"""
    with pytest.raises(lw.ModelError, match="depend on y"):
        lw.predict(sampled(program, TABLE), {"x": [1, 2, 3]})


def test_effects_of_single_rows_belong_to_the_fitted_rows():
    fit = sampled(AREAS, {"y": [30, 2, 9], "e": [5, 6, 7]})
    same = lw.predict(fit, {"e": [50, 60, 70]}, monitor="u")
    np.testing.assert_allclose(same["u"], fit["u"])
    assert same["y"].mean() == pytest.approx((fit["r"] * [50, 60, 70]).mean(), rel=0.01)
    others = lw.predict(fit, {"e": [1, 2]}, monitor="u")
    assert_standard_normal(others["u"] - fit["a"][..., None])
    np.testing.assert_allclose(
        lw.predict(fit, {"e": [1, 2]}, keep="u", monitor="u")["u"], fit["u"][..., :2]
    )
    longer = lw.predict(fit, {"e": [5, 6, 7, 8]}, monitor="u")
    np.testing.assert_allclose(longer["u"][..., :3], fit["u"])
    assert_standard_normal(longer["u"][..., 3] - fit["a"])


def test_prior_predictive(wards):
    found = lw.prior_predict(wards.model, monitor="s,b,u")
    assert stats.kstest(found["s"].ravel(), stats.uniform(1, 2).cdf).pvalue > 0.001
    spread = np.sqrt(found["s"] ** 2 + (1 - TABLE["x"].mean()) ** 2 + 0.25)
    assert_standard_normal(found["y"][..., 0] / spread)


def test_a_bugs_series_is_drawn_jointly_from_the_prior():
    program = "model { m ~ dnorm(0, 1); y[1] ~ dnorm(m, 1); y[2] ~ dnorm(y[1], 1) }"
    assert_standard_normal(
        lw.prior_predict(lw.Model(program, {"y": [50, 50]}))["y"][..., 1] / 3**0.5
    )


def test_a_prior_that_is_only_a_density_is_sampled():
    program = """data { real y; } parameters { real m; real<lower=0> s; }
        model { target += -0.5 * square(m - 3); s ~ normal(0, 2); y ~ normal(m, 1); }"""
    found = lw.prior_predict(lw.Model(program, {"y": 40}), draws=3000, monitor="s")
    assert [found["y"].mean(), found["y"].std()] == pytest.approx([3, 2**0.5], abs=0.06)
    assert found["s"].mean() == pytest.approx(stats.halfnorm(0, 2).mean(), abs=0.06)


@pytest.mark.parametrize(
    "program",
    [
        "model { m ~ dflat(); y ~ dnorm(m, 1) }",
        """data { real y; } parameters { real m; real u; }
        model { u ~ normal(m, 1); y ~ normal(u, 1); }""",
    ],
)
def test_an_improper_prior_is_named(program):
    with pytest.raises(lw.ModelError, match=r"m has a flat prior .* improper"):
        lw.prior_predict(lw.Model(program, {"y": 1}))


def test_mid_p_by_the_cdf_is_within_its_error():
    r, n = np.array([41, 0, 5]), np.array([143, 10, 5])
    program = "model { for (h in 1:3) { p[h] ~ dunif(0, 1); r[h] ~ dbin(p[h], n[h]) } }"
    found = lw.mid_p(fit := sampled(program, {"r": r, "n": n}))
    law = stats.betabinom(n, r + 1, n - r + 1)
    assert (abs(found["mid_p"] - law.sf(r) - law.pmf(r) / 2) < 4 * found["mcse"]).all()
    given_p = stats.binom(n, fit["p"])
    np.testing.assert_allclose(found["mid_p"], (given_p.sf(r) + given_p.pmf(r) / 2).mean((0, 1)))
    fresh = lw.mid_p(fit, fresh="p")
    assert (abs(fresh["mid_p"] - (n - r + 0.5) / (n + 1)) < 4 * fresh["mcse"]).all()
    with pytest.raises(lw.ModelError, match="no random effects"):
        lw.mid_p(fit, fresh=True)


def test_each_cell_of_a_multinomial_has_a_mid_p():
    y, prior = np.array([12, 1, 7]), np.array([5, 20, 5])
    fit = sampled("model { p[1:3] ~ ddirch(a[]); y[1:3] ~ dmulti(p[], 20) }", {"y": y, "a": prior})
    found, law = lw.mid_p(fit), stats.betabinom(20, y + prior, 50 - y - prior)
    assert list(found["name"]) == ["y[1]", "y[2]", "y[3]"]
    assert (abs(found["mid_p"] - law.sf(y) - law.pmf(y) / 2) < 4 * found["mcse"]).all()


def test_priors_that_bound_each_other_are_sampled():
    program = "model { a ~ dunif(0, b); b ~ dunif(a, 1); y ~ dnorm(a, 1) }"
    found = lw.prior_predict(lw.Model(program, {"y": 0.3}), monitor="a,b", seed=1)
    assert (found["a"] < found["b"]).all()
    # The density is 1 / (b (1 - a)) where a < b. Its mass is pi^2 / 6, and E(b) is 1 over that.
    assert found["b"].mean() == pytest.approx(6 / np.pi**2, abs=0.04)


def test_a_total_that_is_worked_out_from_the_outcome_stays_as_it_is():
    program = (
        "model { p ~ dbeta(1, 1); for (i in 1:2) { y[i] ~ dbin(p, t[i]); t[i] <- x[i] + y[i] } }"
    )
    found = lw.prior_predict(lw.Model(program, {"x": [1, 5], "y": [3, 4]}))
    np.testing.assert_allclose(found["y"].mean(axis=(0, 1)), [2, 4.5], rtol=0.05)


@pytest.mark.parametrize("scaled", ["x[i] / max(x[])", "x[i] - min(x[])"])
def test_a_covariate_that_is_scaled_by_its_range_is_refused(scaled):
    program = f"model {{ b ~ dnorm(0, 1); for (i in 1:N) {{ y[i] ~ dnorm(b * ({scaled}), 4) }} }}"
    fit = sampled(program, {"x": np.roll(np.arange(1.0, 21), 7), "y": np.ones(20)})
    with pytest.raises(lw.ModelError, match="depends on the other rows"):
        lw.predict(fit, {"x": [3, 5]})


def test_only_the_part_of_a_prior_that_needs_it_is_sampled():
    program = """model { a ~ dunif(0, b); b ~ dunif(a, 1); v ~ dnorm(0, 0.01)
        for (i in 1:20) { u[i] ~ dnorm(a, exp(v)); y[i] ~ dnorm(u[i], 1) } }"""
    found = lw.prior_predict(lw.Model(program, {"y": np.zeros(20)}), monitor="a,v,u")
    assert not found.cautions  # no sampler could follow this funnel
    assert_standard_normal(found["v"] / 10)
    assert_standard_normal((found["u"][..., 0] - found["a"]) * np.exp(found["v"] / 2))
