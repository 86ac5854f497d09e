"""The BUGS language, against NumPy draw by draw and against posteriors in closed form."""

import numpy as np
import pytest
from scipy import special, stats

import lacewing as lw

pytestmark = pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")

NA = np.nan
X = np.arange(1.0, 13).reshape(3, 4) ** 1.5
DATA = {"X": X, "n": [2, 1, 4], "g": [3, 1, 3, 2], "gappy": [1, NA, 3], "one": [5.0], "zero": 0}
DATA |= {"nothing": []}
DATA |= {"column": X[:, :1], "pick": [[2, 4, NA], [1, NA, NA], [4, 3, 1]], "m": [2, 1, 3]}


def fit_of(body, data=None, monitor=None, draws=1000, before=""):
    model = lw.Model(f"{before} model {{ {body} }}", data)
    return model.sample(chains=2, draws=draws, seed=1, monitor=monitor, progress=False)


def assert_mean(draws, expected):
    """Within five standard errors, allowing for some autocorrelation."""
    error = 5 * draws.std(axis=(0, 1)) / np.sqrt(draws.shape[0] * draws.shape[1] / 4)
    assert np.all(np.abs(draws.mean(axis=(0, 1)) - expected) <= error + 1e-9)


# Each defines r from the data and from u, a vector of four unknowns.
DEFINITIONS = {
    "ragged loop": (
        "for (i in 1:3) { for (j in 1:n[i]) { s[i, j] <- u[j] * X[i, j] }\n"
        "r[i] <- sum(s[i, 1:n[i]]) }",
        lambda u: [u[:n] @ X[i, :n] for i, n in enumerate([2, 1, 4])]),
    "triangular loop": (
        "for (i in 1:4) { for (j in (i + 1):4) { d[i, j] <- u[j] - u[i] } }\n"
        "r <- c(d[1, 2:4], d[3, 4])",
        lambda u: [*(u[1:] - u[0]), u[3] - u[2]]),
    "empty loop needs no data": (
        "for (i in 1:zero) { y[i] ~ dnorm(absent[i], 1) }\n r <- u[1]", lambda u: u[0]),
    "loop over a vector": ("for (i in m) { r[i] <- i * u[i] }", lambda u: u[:3] * [1, 2, 3]),
    "loop over ragged rows": (
        "for (i in 1:3) { for (j in pick[i, 1:m[i]]) { s[i, j] <- i * u[j] } }\n"
        "r <- c(s[1, 2], s[1, 4], s[2, 1], s[3, 3])",
        lambda u: [u[1], u[3], 2 * u[0], 3 * u[2]]),
    "bound from rows of different lengths": (
        "for (i in 1:3) { for (j in 1:max(sort(pick[i, 1:m[i]]))) { s[i, j] <- u[j] } }\n"
        "r <- s[1, 4] + s[2, 1]", lambda u: u[3] + u[0]),
    "bound defined later": (
        "for (i in 1:last) { r[i] <- u[i] }\n last <- sum(n[1:2])", lambda u: u[:3]),
    "nested subscripts": (
        "for (i in 1:4) { r[i] <- u[n[g[i]]] }", lambda u: u[[3, 1, 3, 0]]),
    "vector subscripts": ("r <- X[g, 2] * u[c(4, 4, 1, 2)]",
        lambda u: X[[2, 0, 2, 1], 1] * u[[3, 3, 0, 1]]),
    "two vector subscripts": ("r <- X[m, g] * u[1]",
        lambda u: X[np.ix_([1, 0, 2], [2, 0, 2, 1])] * u[0]),
    "vector subscript on the left": ("r[m] <- u[1:3]", lambda u: u[[1, 0, 2]]),
    "ragged vector subscripts": (
        "for (i in 1:3) { r[i] <- mean(u[pick[i, 1:m[i]]]) }",
        lambda u: [u[[1, 3]].mean(), u[0], u[[3, 2, 0]].mean()]),
    "unknown subscripts": (
        "r <- X[1 + step(u[1]), 1 + step(u[2]) + step(u[3])]",
        lambda u: X[int(u[0] > 0), int(u[1] > 0) + int(u[2] > 0)]),
    "unknown row": ("k <- 2 + step(u[1])\n r <- X[k, ] * u", lambda u: X[1 + (u[0] > 0)] * u),
    "unknown vector subscript": ("k <- order(u)\n r <- u[k]", np.sort),
    "ragged slices on both sides": (
        "for (i in 1:3) { s[i, 1:n[i]] <- u[1:n[i]] / X[i, 1:n[i]]\n r[i] <- s[i, n[i]] }",
        lambda u: [u[n - 1] / X[i, n - 1] for i, n in enumerate([2, 1, 4])]),
    "offsets into a long vector": (
        "end[1] <- 0\n for (i in 1:2) { end[i + 1] <- end[i] + m[i + 1]\n"
        "r[i] <- sum(u[(end[i] + 1):end[i + 1]]) }", lambda u: [u[0], u[1:].sum()]),
    "running sums and products": (
        "for (i in 1:4) { r[i] <- sum(u[1:i]) + prod(u[i:4]) }",
        lambda u: np.cumsum(u) + np.cumprod(u[::-1])[::-1]),
    "recurrence backwards": (
        "r[4] <- u[4]\n for (k in 1:3) { r[4 - k] <- u[4 - k] + r[5 - k] }",
        lambda u: np.cumsum(u[::-1])[::-1]),
    "constant recurrence as a subscript": (
        "f[1] <- 1; f[2] <- 1\n for (i in 3:4) { f[i] <- f[i - 1] + f[i - 2] }\n"
        "for (i in 1:f[4]) { r[i] <- u[f[i + 1]] }", lambda u: u[:3]),
    "arrays of one element": (
        "for (i in 1:length(one)) { s[i] <- one[i] * u[i] }\n"
        "r <- sum(s[]) + inprod(one, u[2:2]) + zero[1]", lambda u: 5 * (u[0] + u[1])),
    "matrix of one column": (
        "D <- dim(column)\n for (i in 1:D[1]) { r[i] <- inprod(column[i, ], u[1:D[2]]) "
        "+ column[i] }", lambda u: X[:, 0] * (u[0] + 1)),
    "sizes from the right": (
        "P <- t(X) %*% X\n s <- P %*% u\n r[] <- s[] - mean(s)",
        lambda u: X.T @ X @ u - np.mean(X.T @ X @ u)),
    "rows from the right": ("for (i in 1:3) { r[i, ] <- X[i, ] * u }", lambda u: X * u),
    "outer and inner products": (
        "r <- u %*% t(u) + t(u) %*% u", lambda u: np.outer(u, u) + u @ u),
    "sizes of arrays with gaps and unknowns": (
        "D <- dim(pick)\n for (i in 1:length(u)) { r[i] <- u[i] * length(gappy) + D[2] "
        "+ length(pick[2, ]) }", lambda u: 3 * u + 6),
    "size of data that the loop completes": (
        "N <- length(gappy)\n for (i in 2:(N - 1)) { gappy[i] <- u[i] }\n r <- sum(gappy)",
        lambda u: 4 + u[1]),
    "links": (
        "log(r[1]) <- u[1]; logit(r[2]) <- u[2]; probit(r[3]) <- u[3]; cloglog(r[4]) <- u[4]",
        lambda u: [np.exp(u[0]), special.expit(u[1]), special.ndtr(u[2]),
                   1 - np.exp(-np.exp(u[3]))]),
    "link on a vector": ("logit(r[1:3]) <- X %*% u / 50", lambda u: special.expit(X @ u / 50)),
    "zero times the logarithm of zero": (
        "for (i in 1:3) { r[i] <- (n[i] - 1) * (log(n[i] - 1) - u[i]) }",
        lambda u: [-u[0], 0, 3 * (np.log(3) - u[2])]),
    "length of empty data": ("r <- u[1] + length(nothing)", lambda u: u[0]),
    "a counter hides data": ("for (n in 1:2) { r[n] <- u[n] }", lambda u: u[:2]),
    "thousands of terms": (
        "r <- 0" + "".join(f" {'+-'[k % 3 == 0]} {k} * u[{k % 4 + 1}]" for k in range(1500)),
        lambda u: sum((-k if k % 3 == 0 else k) * u[k % 4] for k in range(1500))),
    "functions of a node's distribution": (
        "for (i in 1:3) { gappy[i] ~ dnorm(u[i], 4) }\n"
        "r <- c(cumulative(gappy[1], gappy[1]), density(gappy[2], 0), deviance(gappy[3], 1))",
        lambda u: [stats.norm.cdf(1, u[0], 0.5), stats.norm.pdf(0, u[1], 0.5),
                   -2 * stats.norm.logpdf(1, u[2], 0.5)]),
}  # fmt: skip


@pytest.mark.parametrize("name", DEFINITIONS)
def test_definition_matches_numpy(name):
    body, expected = DEFINITIONS[name]
    prior = "for (each in 1:4) { u[each] ~ dnorm(0, 1) }\n"
    fit = fit_of(prior + body, DATA, monitor=["u", "r"], draws=5)
    for u, r in zip(fit["u"][0], fit["r"][0], strict=True):
        np.testing.assert_allclose(r, expected(u), rtol=1e-8, atol=1e-10)


Y = np.array([0.4, 1.9, 1.2])
LOG_LIKELIHOOD = "l[i] <- -0.5 * pow(y[i] - mu, 2)"
SAME_LIKELIHOOD = {
    "plain": "y[i] ~ dnorm(mu, 1)",
    "zeros trick": f"{LOG_LIKELIHOOD}; z[i] <- 0; z[i] ~ dpois(1000 - l[i])",
    "ones trick": f"{LOG_LIKELIHOOD}; o[i] <- 1; o[i] ~ dbern(exp(l[i]) / 10)",
    "dloglik": f"{LOG_LIKELIHOOD}; dummy[i] <- 0; dummy[i] ~ dloglik(l[i])",
    "dloglik with no value for the dummy": f"{LOG_LIKELIHOOD}; dummy[i] ~ dloglik(l[i])",
    "transformed data": "z[i] <- 2 * y[i]; z[i] ~ dnorm(2 * mu, 0.25)",
    "censoring of a value that was seen": "y[i] ~ dnorm(mu, 1) C(0,)",
    "vector of one": "y[i:i] ~ dmnorm(mu, 1)",
}


@pytest.mark.parametrize("name", SAME_LIKELIHOOD)
def test_normal_mean(name):
    body = f"mu ~ dnorm(0, 1)\n for (i in 1:3) {{ {SAME_LIKELIHOOD[name]} }}"
    mu = fit_of(body, {"y": Y})["mu"]
    assert_mean(mu, Y.sum() / 4)
    assert mu.std() == pytest.approx(0.5, rel=0.12)


def test_dloglik_as_a_prior():
    x = fit_of("x ~ dloglik(l) T(0,)\n l <- -2 * x")["x"]
    assert_mean(x, 0.5)


@pytest.mark.parametrize(("kind", "mean"), [("T", 0), ("C", np.pi**-0.5), ("I", np.pi**-0.5)])
def test_censoring_informs_parents_and_truncation_does_not(kind, mean):
    fit = fit_of(f"m ~ dnorm(0, 1)\n x ~ dnorm(m, 1) {kind}(0,)", monitor=["m", "x"])
    assert_mean(fit["m"], mean)
    assert fit["x"].min() > 0


def test_missing_responses_and_covariates():
    body = "for (i in 1:3) { x[i] ~ dnorm(0, 1)\n y[i] ~ dnorm(x[i], 1) }"
    fit = fit_of(body, {"x": [NA, 2, NA], "y": [3, NA, NA]}, monitor=["x", "y"])
    assert_mean(fit["x"], [1.5, 2, 0])
    assert_mean(fit["y"], [3, 2, 0])


def test_ragged_multinomials():
    body = """for (i in 1:3) {
        y[i, 1:k[i]] ~ dmulti(p[i, 1:k[i]], sum(y[i, 1:k[i]]))
        p[i, 1:k[i]] ~ ddirch(a[1:k[i]])
        first[i] <- p[i, 1] }"""
    data = {"y": [[3, 1, NA], [2, 2, 5], [7, NA, NA]], "k": [2, 3, 1], "a": [1, 1, 1]}
    assert_mean(fit_of(body, data, monitor=["first"])["first"], [4 / 6, 3 / 12, 1])


def test_replicates_and_p_values():
    body = """mu ~ dnorm(0, 1)
        for (i in 1:3) {
          y[i] ~ dnorm(mu, 1); again[i] <- replicate.post(y[i]); p[i] <- post.p.value(y[i]) }"""
    fit = fit_of(body, {"y": Y}, monitor=["again", "p"])
    assert_mean(fit["again"], Y.sum() / 4)
    assert_mean(fit["p"], stats.norm.cdf(Y, Y.sum() / 4, np.sqrt(1.25)))


def test_sums_observed_element_by_element():
    body = "for (i in 1:2) { a[i] ~ dpois(2); b[i] ~ dpois(6) }\n y[1:2] ~ dsum(a[], b[])"
    assert_mean(fit_of(body, {"y": [8, NA]}, monitor=["a"])["a"], [2, 2])


def test_kriging():
    body = """w[1:3] ~ spatial.exp(m[], x[], m[], 1, 0.7, 1)
        new[1:2] ~ spatial.pred(m[1:2], at[], m[1:2], w[])
        alone ~ spatial.unipred(0, at[1], 0, w[])"""
    x, at = np.array([0.0, 1, 3]), np.array([0.5, 2.5])
    fit = fit_of(body, {"w": Y, "m": np.zeros(3), "x": x, "at": at}, monitor=["new", "alone"])
    among, across = (np.exp(-0.7 * np.abs(each[:, None] - x)) for each in (x, at))
    expected = across @ np.linalg.solve(among, Y)
    assert_mean(fit["new"], expected)
    assert_mean(fit["alone"], expected[0])


def test_declarations_and_data_block():
    before = """var z[N], b[2], mu;
        data { N <- length(y); for (i in 1:N) { z[i] <- (y[i] - mean(y)) / sd(y) + 1 } }"""
    fit = fit_of(
        "mu ~ dnorm(0, 1)\n for (i in 1:N) { z[i] ~ dnorm(mu, 1) }", {"y": Y}, before=before
    )
    assert_mean(fit["mu"], 3 / 4)


def test_data_block_simulates_once():
    before = "data { truth ~ dunif(5, 6)\n for (i in 1:400) { y[i] ~ dnorm(truth, 1) } }"
    body = """mu ~ dflat()
        for (i in 1:400) { y[i] ~ dnorm(mu, 1) }
        error <- mu - mean(y); spread <- sd(y)"""
    fit = fit_of(body, monitor=["mu", "error", "spread"], before=before)
    assert_mean(fit["error"], 0)
    assert 4.8 < fit["mu"].mean() < 6.2
    assert np.ptp(fit["spread"]) == 0
    assert fit["spread"].mean() == pytest.approx(1, abs=0.15)
