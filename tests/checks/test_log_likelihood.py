"""Pointwise terms against SciPy, at the fit's own draws."""

import numpy as np
import pytest
from scipy import stats

import lacewing as lw
from lacewing.checks import observations, replay
from lacewing.checks.log_densities import log_densities
from lacewing.checks.pointwise import pointwise

pytestmark = pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")

Y = np.array([1.2, 0.4, 2.5, 3.1, 0.9, 1.7])
COUNTS = np.array([0, 3, 0, 1, 5, 2])


def fit_of(program, **data):
    return lw.Model(program, data).sample(chains=2, draws=30, warmup=100, seed=1, progress=False)


def stan(model, extra="", data="", **more):
    program = f"""
    data {{ int N; vector[N] y; array[N] int k; {data} }}
    parameters {{ real mu; real<lower=0> s; real<lower=0, upper=1> p; }}
    model {{ mu ~ normal(1, 1); s ~ lognormal(0, 0.3); {model} }} {extra}"""
    fit = fit_of(program, N=6, y=Y, k=COUNTS, **more)
    return fit, *[fit[name][..., None] for name in ("mu", "s", "p")]


def assert_terms(fit, expected, names=None):
    np.testing.assert_allclose(lw.log_likelihood(fit), expected, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(pointwise(fit).total(), expected.sum(axis=-1), rtol=1e-9)
    assert names is None or observations(fit).names == names


def test_constants_stay_in_collapsed_terms_and_missing_values_are_left_out(monkeypatch):
    monkeypatch.setattr(replay, "CHUNK", 60 * 16)  # so there are several chunks
    y = np.tile(COUNTS, 7).astype(float)
    y[2] = np.nan
    fit = fit_of("model { r ~ dgamma(1, 1); for (i in 1:42) { y[i] ~ dpois(r) } }", y=y)
    assert_terms(fit, stats.poisson.logpmf(np.delete(y, 2), fit["r"][..., None]))
    assert observations(fit).names[:3] == ["y[1]", "y[2]", "y[4]"]
    np.testing.assert_allclose(-2 * pointwise(fit).total(), fit["deviance"])


@pytest.mark.parametrize(
    "statement", ["t[i] ~ dexp(r) C(limit[i], )", "t[i] ~ dexp(r); cut[i] ~ dinterval(t[i], 2)"]
)
def test_a_censored_value_gives_its_mass(statement):
    cut = Y > 2
    data = {"t": np.where(cut, np.nan, Y), "limit": 2.0 * cut, "cut": 1.0 * cut}
    fit = fit_of(f"model {{ r ~ dgamma(1, 1); for (i in 1:6) {{ {statement} }} }}", **data)
    rate = fit["r"][..., None]
    expected = np.where(cut, -2 * rate, np.log(rate) - rate * Y)
    assert_terms(fit, expected, [f"t[{i}]" for i in range(1, 7)])


def test_a_censored_value_that_others_depend_on_is_refused():
    program = """model { m ~ dnorm(0, 1); y[1] ~ dnorm(m, 1) C(2, ); y[2] ~ dnorm(y[1], 1) }"""
    with pytest.raises(lw.ModelError, match="no probability of their own"):
        lw.log_likelihood(fit_of(program, y=[np.nan, 1]))


def test_loo_is_refused_across_a_cut():
    program = "model { m ~ dnorm(0, 1); x ~ dnorm(m, 1); c <- cut(m); y ~ dnorm(c, 1) }"
    with pytest.raises(lw.ModelError, match="Use kfold"):
        lw.loo(fit_of(program, x=1, y=2))


def test_truncation():
    fit = fit_of("model { m ~ dnorm(0, 1); for (i in 1:6) { y[i] ~ dnorm(m, 1) T(0, ) } }", y=Y)
    m = fit["m"][..., None]
    assert_terms(fit, stats.norm.logpdf(Y, m) - stats.norm.logsf(0, m))


@pytest.mark.parametrize("family", ["dmnorm(m[], P[, ])", "dmt(m[], P[, ], 4)"])
def test_a_partly_missing_vector_gives_the_density_of_what_was_seen(family):
    covariance = np.array([[1, 0.5, 0.2], [0.5, 2, 0.3], [0.2, 0.3, 1.5]])
    y = np.array([[1, 2, 0.5], [np.nan, 1, 0], [0.3, np.nan, np.nan]])
    program = f"""model {{ for (j in 1:3) {{ m[j] ~ dnorm(0, 1) }}
        for (i in 1:3) {{ y[i, 1:3] ~ {family} }} }}"""
    fit = fit_of(program, y=y, P=np.linalg.inv(covariance))
    expected = []
    for row, seen in zip(y, ~np.isnan(y), strict=True):
        scale = covariance[seen][:, seen]
        law = stats.multivariate_t(None, scale, 4) if "dmt" in family else None
        law = law or stats.multivariate_normal(None, scale)
        residuals = (row[seen] - fit["m"][..., seen]).reshape(60, -1)
        expected.append(law.logpdf(residuals).reshape(2, 30))
    assert_terms(fit, np.stack(expected, axis=-1), ["y[1,1:3]", "y[2,1:3]", "y[3,1:3]"])
    assert np.isfinite(lw.kfold(fit, 3).elpd)


def test_the_zeros_trick_is_scored_as_written_and_never_replicated():
    program = """model { m ~ dnorm(0, 1); for (i in 1:6) {
        z[i] ~ dpois(phi[i]); phi[i] <- 0.5 * pow(y[i] - m, 2) + 1000 } }"""
    fit = fit_of(program, y=Y, z=np.zeros(6))
    assert_terms(fit, -0.5 * (Y - fit["m"][..., None]) ** 2 - 1000)
    assert "constant -1000" in lw.waic(fit).notes[0]
    with pytest.raises(lw.ModelError, match="no distribution to draw from"):
        lw.predict(fit)
    other = fit_of(program.replace("1000", "500"), y=Y, z=np.zeros(6))
    with pytest.raises(lw.ModelError, match="differ by a constant"):
        lw.compare({"a": fit, "b": other})


def test_a_lone_trick_is_a_prior_unless_it_reads_data():
    program = """model { m ~ dflat(); for (i in 1:6) { y[i] ~ dnorm(m, 1); d[i] <- m - x[i] }
        zero ~ dpois(phi); phi <- %s + 100 }"""
    fit = fit_of(program % "m * m", y=Y, x=COUNTS, zero=0)
    assert_terms(fit, stats.norm.logpdf(Y, fit["m"][..., None]))
    with pytest.raises(lw.ModelError, match="may hold many observations"):
        lw.loo(fit_of(program % "inprod(d[], d[])", y=Y, x=COUNTS, zero=0))


def test_real_counts_may_all_be_zero():
    fit = fit_of("model { r ~ dgamma(1, 1); for (i in 1:3) { y[i] ~ dpois(2 * r) } }", y=[0, 0, 0])
    assert lw.predict(fit)["y"].max() > 0


def test_an_observed_sum_is_refused():
    program = "model { a ~ dpois(2); b ~ dpois(3); total ~ dsum(a, b) }"
    with pytest.raises(lw.ModelError, match="function of unknowns"):
        lw.log_likelihood(fit_of(program, total=4))


@pytest.mark.parametrize(
    "model",
    [
        "y ~ normal(mu, s);",
        "target += normal_lpdf(y | mu, s) + beta_lpdf(p | 2, 2);",
        "for (n in 1:N) y[N + 1 - n] ~ normal(mu, s);",
        "y[4:] ~ normal(mu, s); head(y, 3) ~ normal(mu, s); 0 ~ normal(mu, 5);",
    ],
)
def test_stan_observations_are_the_elements_of_the_data(model):
    fit, mu, s, _ = stan(model)
    assert_terms(fit, stats.norm.logpdf(Y, mu, s), [f"y[{n}]" for n in range(1, 7)])
    np.testing.assert_allclose(
        log_densities(fit).statements[0].log_density, stats.norm.logpdf(mu[..., 0], 1)
    )


def test_a_long_stan_loop_with_a_branch():
    y = np.random.default_rng(1).normal(size=600)
    program = """data { vector[600] y; array[600] int cut; } parameters { real m; } model {
        for (n in 1:600) if (cut[n]) target += normal_lccdf(y[n] | m, 1); else y[n] ~ normal(m, 1);
    }"""
    fit = fit_of(program, y=y, cut=1 * (y > 1))
    m = fit["m"][..., None]
    assert_terms(fit, np.where(y > 1, stats.norm.logsf(y, m), stats.norm.logpdf(y, m)))


def test_a_vectorised_tail_is_opened():
    fit, mu, s, _ = stan("y[:4] ~ normal(mu, s); target += normal_lccdf(y[5:] | mu, s);")
    tails = stats.norm.logsf(Y, mu, s)
    assert_terms(fit, np.where(np.arange(6) < 4, stats.norm.logpdf(Y, mu, s), tails))


def test_bounded_parameters_that_stand_for_censored_values():
    program = """data { vector[6] y; vector[2] limit; }
        parameters { real m; vector<lower=limit>[2] c; }
        model { m ~ normal(0, 3); y ~ normal(m, 1); c ~ normal(m, 1); }"""
    fit = fit_of(program, y=Y, limit=[2, 3])
    m = fit["m"][..., None]
    assert_terms(fit, np.concatenate([stats.norm.logpdf(Y, m), stats.norm.logsf([2, 3], m)], -1))
    assert abs(lw.prior_predict(fit)["y"].mean()) < 0.2
    assert lw.predict(fit)["c"].min() < 2


def test_the_terms_of_a_zero_inflated_count_are_one_observation():
    fit, _, s, p = stan("""for (n in 1:N) {
        if (k[n] == 0) target += log_sum_exp(log(p), log1m(p) + poisson_lpmf(0 | s));
        else target += bernoulli_lpmf(0 | p) + poisson_lpmf(k[n] | s); }""")
    assert_terms(fit, np.log(p * (COUNTS == 0) + (1 - p) * stats.poisson.pmf(COUNTS, s)))


def test_a_mixture_that_is_summed_in_a_local_variable():
    fit, mu, s, p = stan("""for (n in 1:N) { vector[2] parts = [log(p), log1m(p)]';
        for (c in 1:2) parts[c] += normal_lpdf(y[n] | c * mu, s);
        target += log_sum_exp(parts); }""")
    assert_terms(fit, np.log(p * stats.norm.pdf(Y, mu, s) + (1 - p) * stats.norm.pdf(Y, 2 * mu, s)))


def test_a_transformed_outcome_is_other_data_unless_it_has_its_jacobian():
    logged, mu, s, _ = stan("log(y) ~ normal(mu, s);")
    assert_terms(logged, stats.norm.logpdf(np.log(Y), mu, s), [f"log(y)[{n}]" for n in range(1, 7)])
    adjusted, mu, s, _ = stan("for (n in 1:N) { log(y[n]) ~ normal(mu, s); target += -log(y[n]); }")
    assert_terms(adjusted, stats.lognorm.logpdf(Y, s, scale=np.exp(mu)))
    with pytest.raises(lw.ModelError, match="different data"):
        lw.compare({"logged": logged, "adjusted": adjusted})


def test_known_elements_of_a_mixed_vector_are_observations():
    fit, mu, s, _ = stan("vector[N + 1] whole = append_row(y, s); whole ~ normal(mu, s);")
    assert_terms(fit, stats.norm.logpdf(Y, mu, s))


@pytest.mark.parametrize(
    "model",
    [
        "target += -0.5 * dot_self(y - mu) / s^2 - N * log(s);",
        "k ~ poisson(s); y - mu ~ normal(0, s);",
        "real sum = 0; for (n in 1:N) sum += normal_lpdf(y[n] | mu, s); target += sum;",
    ],
)
def test_terms_that_cannot_be_divided_are_refused_unless_there_is_a_log_lik(model):
    with pytest.raises(lw.ModelError, match="cannot be divided among single observations"):
        lw.loo(stan(model)[0])
    own = "generated quantities { vector[N] log_lik = -square(y - mu); }"
    fit, mu, _, _ = stan(model, own)
    assert_terms(fit, -((Y - mu) ** 2), [f"log_lik[{n}]" for n in range(1, 7)])
    with pytest.raises(lw.ModelError):
        lw.kfold(fit)


@pytest.mark.parametrize(
    ("model", "term"),
    [
        ("y ~ normal(mu, s);", "normal_lpdf(y[N + 1 - n] | mu, s)"),
        ("log(y) ~ normal(mu, s);", "lognormal_lpdf(y[n] | mu, s)"),
        ("y ~ normal(mu, s);", "student_t_lpdf(y[n] | 3, mu, s)"),
    ],
)
def test_a_programs_own_log_lik_is_used(model, term):
    own = f"generated quantities {{ vector[N] log_lik; for (n in 1:N) log_lik[n] = {term}; }}"
    fit = stan(model, own)[0]
    assert_terms(fit, fit["log_lik"])
    assert pointwise(fit).is_derived == ("student" not in term)


def test_a_residual_is_not_taken_for_a_prior():
    fit = stan("vector[N] e = y - mu; e ~ normal(0, s); k ~ poisson(s);")[0]
    with pytest.raises(lw.ModelError, match="cannot be divided"):
        lw.log_likelihood(fit)


def test_a_density_inside_a_function_of_any_name():
    fit = fit_of(
        """functions { real score(real m, real v) { return normal_lpdf(v | m, 2); } }
        data { vector[3] y; } parameters { real mu; }
        model { target += score(1, mu); for (n in 1:3) target += score(mu, y[n]); }""",
        y=[1, 2, 4],
    )
    assert_terms(
        fit, stats.norm.logpdf([1, 2, 4], fit["mu"][..., None], 2), ["y[1]", "y[2]", "y[3]"]
    )


def test_a_capture_history_is_one_observation():
    y = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]])
    fit = fit_of(
        """data { array[3, 3] int y; } parameters { real<lower=0, upper=1> w, p; }
        model { for (i in 1:3) {
          if (sum(y[i]) > 0) target += bernoulli_lpmf(1 | w) + bernoulli_lpmf(y[i] | p);
          else target += log_sum_exp(log(w) + bernoulli_lpmf(y[i] | p), log1m(w)); } }""",
        y=y,
    )
    w, p, seen = fit["w"][..., None], fit["p"][..., None], y.sum(axis=1)
    chance = w * p**seen * (1 - p) ** (3 - seen) + (1 - w) * (seen == 0)
    assert_terms(fit, np.log(chance), ["y[1,1:3]", "y[2,1:3]", "y[3,1:3]"])
    with pytest.raises(lw.ModelError, match="no distribution to draw from"):
        lw.predict(fit)


def test_a_truncation_written_by_hand_is_part_of_its_observation():
    loop = "for (n in 1:N) { j[n] ~ poisson(s); target += -log1m_exp(-s); }"
    fit, _, s, _ = stan(loop, data="array[N] int j;", j=COUNTS + 1)
    assert_terms(fit, stats.poisson.logpmf(COUNTS + 1, s) - stats.poisson.logsf(0, s))


def test_a_categorical_density_written_by_hand():
    loop = "y ~ normal(mu, s); vector[2] q = [p, 1 - p]'; for (n in 1:N) target += log(q[j[n]]);"
    fit, mu, s, p = stan(loop, data="array[N] int j;", j=1 + (COUNTS > 0))
    chances = np.where(COUNTS > 0, 1 - p, p)
    assert_terms(fit, np.concatenate([stats.norm.logpdf(Y, mu, s), np.log(chances)], axis=-1))


@pytest.mark.parametrize(
    "term",
    [
        "target += -N * normal_lccdf(0 | mu, s);",
        "for (n in 1:N) { if (k[n] > 0) target += log(p); else target += log1m(p); }",
        "vector[N] rate = exp(mu + p * to_vector(k)); target += -sum(rate);",
        "target += hits * log(p);",
        "real missed = (9 - hits) * log1m(p); target += missed;",
        "hits - mu ~ normal(0, 1);",
    ],
)
def test_a_part_of_the_likelihood_is_never_taken_for_a_prior(term):
    with pytest.raises(lw.ModelError, match="cannot be divided"):
        lw.log_likelihood(stan(f"y ~ normal(mu, s); {term}", data="int hits;", hits=3)[0])


def test_a_prior_written_by_hand_in_the_observations_loop_stays_a_prior():
    fit = fit_of(
        """data { vector[6] y; } parameters { vector[6] u; real<lower=1, upper=2> t; }
        model { for (n in 1:6) {
          target += -0.5 * square(u[n] / t); target += -log(t); y[n] ~ normal(u[n], 1); } }""",
        y=Y,
    )
    assert_terms(fit, stats.norm.logpdf(Y, fit["u"]))


def test_the_square_of_a_field_on_a_basis_is_a_prior():
    fit, _, s, _ = stan("vector[N] u = y * p; target += -dot_self(u); k ~ poisson(s);")
    assert_terms(fit, stats.poisson.logpmf(COUNTS, s))


def test_counted_terms_score_as_the_rows_that_they_stand_for():
    program = """data { int R; vector[R] y, w; } parameters { real mu; }
    transformed parameters { vector[R] log_lik = -square(y - mu) / 2; }
    model { target += w' * log_lik; } generated quantities { vector[R] log_lik_count = w; }"""
    fit = lw.Model(program, {"y": Y, "w": COUNTS + 1}).sample(seed=1, progress=False)
    terms = np.repeat(fit["log_lik"], COUNTS + 1, axis=-1).reshape(-1, 17)
    expected = np.log(np.exp(terms).mean(axis=0)) - terms.var(axis=0, ddof=1)
    found = lw.waic(fit)
    assert (found.elpd, found.se) == pytest.approx((expected.sum(), 17**0.5 * expected.std(ddof=1)))
    assert lw.dic(fit).mean_deviance == pytest.approx(-2 * terms.sum(axis=1).mean())
    other = fit.model.with_data({"y": Y, "w": COUNTS + 2}).sample(draws=100, progress=False)
    with pytest.raises(lw.ModelError, match="same counts"):
        lw.compare({"a": fit, "b": other})


def test_log_mix_is_a_distribution_with_replicates_and_tails():
    fit, mu, s, p = stan("""for (n in 1:N)
        target += log_mix(p, normal_lpdf(y[n] | mu, s), exponential_lpdf(y[n] | 0.1));""")
    assert_terms(fit, np.log(p * stats.norm.pdf(Y, mu, s) + (1 - p) * stats.expon.pdf(Y, scale=10)))

    def above(x):
        return (p * stats.norm.sf(x, mu, s) + (1 - p) * np.exp(-0.1 * x)).mean(axis=(0, 1))

    np.testing.assert_allclose(lw.mid_p(fit)["mid_p"], above(Y))
    again = lw.predict(fit, {"k": np.zeros(500)})["y"]
    for x in (1, 4):
        assert (again > x).mean() == pytest.approx(above(x).item(), abs=0.01)
