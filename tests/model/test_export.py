"""Exports hold the draws exactly, and a shareable fit holds nothing of the data."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import lacewing as lw

pytestmark = pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")

ROOT = Path(__file__).parents[2]
QUICK = {"chains": 2, "draws": 60, "seed": 1, "progress": False}

SCRIPT = """# Mrs Secret was the first patient
weights <- c(71.234, 65.432)
model <- "data { for (i in 1:N) { scaled[i] <- x[i] / 987.6 } }
model {
  a ~ dnorm(0, 0.01)  # Secret again
  b ~ dnorm(0, 0.01)
  ratio <- exp(b)
  typed <- c(55.551, 55.552)
  for (i in 1:N) {
    u[g[i]] ~ dnorm(0, 100)
    mu[i] <- a + b * x[i]
    y[i] ~ dnorm(mu[i] + u[g[i]], 1)
    residual[i] <- y[i] - a
    copy[i] <- scaled[i]
    again[i] ~ dnorm(mu[i], 1)
    ill[i] ~ dbern(0.5)
    test[i] ~ dbern(0.9 * ill[i])
    state[i] <- ill[i]
    true[i] ~ dnorm(0, 0.01)
    measured[i] ~ dnorm(true[i], 1000)
    time[i] ~ dexp(ratio)
    beyond[i] ~ dinterval(time[i], limit[i])
  }
  first <- mu[1]
  third <- ill[3]
  moved <- a + 43.21 * b
  for (k in 1:2) { part[k] ~ dnorm(0, 1) }
  whole ~ dsum(part[1], part[2])
  cases <- sum(ill[1:N])
}"
"""
DATA = {
    "name": [f"Secret{k}" for k in range(6)],
    "x": [0.1234, -1.2345, 0.3456, 1.4567, -0.5678, 0.6789],
    "y": [1.111, np.nan, 2.222, 0.333, -0.444, 0.555],
    "test": [1, 0, 0, 1, 0, 1],
    "raw": [3.1, 9.2, -4.3, 0.4, 7.5, 1.6],
    "beyond": [1] * 6,
    "whole": 0.7,
    "limit": [0.21, 0.42, 0.13, 0.34, 0.25, 0.56],
}


@pytest.fixture(scope="module")
def private():
    model = lw.Model(SCRIPT, DATA, set=["g=index(name)", "measured=raw+0.8642"])
    names = "a b ratio typed u mu y residual copy again ill state true time first cases deviance"
    names += " third moved"
    return model.sample(monitor=[*names.split(), "part"], inits={"a": 0.97531}, **QUICK)


@pytest.fixture(scope="module")
def labelled():
    program = "model { for (i in 1:3) { b[i] ~ dnorm(0, 1) }  draw <- 1 / step(b[1]) }"
    labels = {"b": [['St "A" #1', "=1+1", "O'Neil"]]}
    return lw.Model(program, labels=labels).sample(thin=5, **QUICK)


def rscript(code, folder):
    if not shutil.which("Rscript") or subprocess.call(["Rscript", "-e", "library(coda)"]):
        pytest.skip("needs R with coda")
    (folder / "script.R").write_text(code)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command, environment = ["Rscript", folder / "script.R"], os.environ | {"PATH": path}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_csv_reads_back_exactly(labelled, tmp_path):
    lw.export(labelled, tmp_path)
    table = pd.read_csv(tmp_path / "draws.csv", dtype=object).map(float)
    assert list(table) == ["chain", "draw", 'b[St "A" #1]', "b[=1+1]", "b[O'Neil]", "draw_"]
    np.testing.assert_array_equal(table[table.chain == 2].iloc[:, 2:5], labelled["b"][1])
    np.testing.assert_array_equal(table["draw_"], labelled["draw"].ravel())
    with pytest.raises(lw.ModelError, match="--overwrite"):
        lw.export(labelled, tmp_path)


def test_r_reads_coda_with_awkward_names_and_infinities(labelled, tmp_path):
    (tmp_path / "CODAchain3.txt").write_text("of an earlier export")
    lw.export(labelled, tmp_path, "coda")
    assert not (tmp_path / "CODAchain3.txt").exists()
    code = """s <- coda::read.coda("CODAchain2.txt", "CODAindex.txt", quiet = TRUE)
    stopifnot(coda::thin(s) == 5)
    write.csv(as.matrix(s), "back.csv", row.names = FALSE)"""
    rscript(code, tmp_path)
    table = pd.read_csv(tmp_path / "back.csv")
    assert list(table) == list(labelled.summary().index)
    np.testing.assert_allclose(table, np.column_stack([labelled["b"][1], labelled["draw"][1]]))


def test_the_documented_recipe_takes_rjags_lists_to_an_mcmc_list(tmp_path):
    page = (ROOT / "docs/from-jags.md").read_text().partition("## From R and back")[2]
    recipe, example = re.findall(r"(?s)```r\n(.*?)```", page)[:2]
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    checks = """
    stopifnot(coda::is.mcmc.list(s), coda::nchain(s) == 4, coda::nvar(s) == 13)
    text <- "model { for (i in 1:2) { for (j in 1:3) {
      p[i, j] ~ dbeta(1, 1)
      r[i, j] ~ dbin(p[i, j], n.trials) } } }"
    data <- list(r = matrix(c(0:4, NA), 2), n.trials = 8L)
    starts <- function(chain) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = chain)
    fit <- function() lacewing(textConnection(text), data, starts, "p", 2, 4000, 2)
    s <- fit()
    stopifnot(identical(s, fit()), coda::niter(s) == 2000, coda::nchain(s) == 2)
    means <- colMeans(as.matrix(s))[sprintf("p[%d,%d]", row(data$r), col(data$r))]
    stopifnot(abs(means - c(1:5 / 10, 0.5)) < 0.02)
    """
    rscript(recipe + example + checks, tmp_path)


def test_a_shareable_fit_has_no_trace_of_the_data(private, tmp_path):
    shared = lw.open(lw.export(private, tmp_path, "shareable"))
    assert set(shared.posterior.variables) == {"a", "b", "ratio", "cases"}
    assert not {"lp", "energy"} & set(shared.posterior.stats)
    np.testing.assert_array_equal(shared["b"], private["b"])
    assert "y[i] ~ dnorm(mu[i] + u[g[i]], 1)" in shared.posterior.provenance.program

    content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    for text in ("Secret", "71.234", "987.6", "55.551", "0.8642", "0.97531", "43.21"):
        assert text.encode() not in content
    for value in [*DATA["x"], *DATA["limit"], DATA["y"][0], 0.97531]:
        assert np.float64(value).tobytes() not in content
    with h5py.File(tmp_path / "fit.nc") as file:
        assert "constant_data" not in file and list(file["workings"]) == ["record_dim_0", "record"]


def test_a_shared_fit_says_what_it_cannot_do(private, tmp_path):
    shared = lw.open(lw.export(private, tmp_path, "shareable"))
    assert shared.summary().loc["a", "mean"] == private.summary().loc["a", "mean"]
    assert "mu" not in shared
    for attempt in (lambda: shared["residual"], lambda: lw.resume(tmp_path, draws=100)):
        with pytest.raises((KeyError, lw.ModelError), match="without its data"):
            attempt()


def test_what_is_kept_on_request_keeps_its_labels(private, tmp_path):
    shared = lw.open(lw.export(private, tmp_path, "shareable", monitor="a", keep="u,first"))
    assert list(shared.summary().index) == ["a", *(f"u[{n}]" for n in DATA["name"]), "first"]


def test_only_what_is_monitored_is_shared(private, tmp_path):
    shared = lw.open(lw.export(private, tmp_path, "shareable", monitor="ratio"))
    assert list(shared.posterior.variables) == ["ratio"]


def test_stan_quantities_that_depend_on_data_are_withheld(tmp_path):
    program = """functions { real dosed(real a) { return 33.3 * a; } }
    data { int N; vector[N] x; vector[N] limit; }
    transformed data { vector[2] typed = [44.441, -44.442]'; }
    parameters { real a; vector[N] e; vector<lower=limit>[N] late; }
    model { a ~ normal(0, 1); e ~ normal(0, 1); x ~ normal(a, 1); late ~ normal(a, 1);
      17 ~ binomial(48, inv_logit(a)); }
    generated quantities {
      vector[N] chosen; vector[N] twice; real local_copy; real shifted = typed[1] + a;
      for (i in 1:N) { if (x[i] > 0) chosen[i] = a; else chosen[i] = 0; }
      for (i in 1:N) twice[i] = 2 * e[i];
      real dose = dosed(a); real doubled = 2 * a;
      { real first = x[1]; local_copy = first * a; }
    }"""
    fit = lw.Model(program, {"x": [0.3, -1, 2], "limit": [1, 2, 3]}).sample(**QUICK)
    shared = lw.open(lw.export(fit, tmp_path, "shareable"))
    assert set(shared.posterior.variables) == {"a", "doubled"}
    assert not re.search("44.44|33.3|17|48", shared.posterior.provenance.program)


@pytest.mark.parametrize(
    "program",
    [
        """model { s ~ dunif(0, 1); for (k in 1:2) { b[k] ~ dnorm(0, 1); arm[k] ~ dnorm(0, 1) }
        for (j in 1:6) { u[j] ~ dnorm(0, pow(s, -2)); risk[j] <- exp(u[j]) }
        for (i in 1:60) { y[i] ~ dnorm(inprod(X[i, ], b[]) + arm[a[i]] + u[g[i]], 1) }
        spread <- sd(u[]); one <- u[1] }""",
        """data { matrix[60, 2] X; vector[60] y; array[60] int a, g; }
        parameters { real<lower=0, upper=1> s; vector[2] b, arm; vector[6] u; }
        model { b ~ normal(0, 1); arm ~ normal(0, 1); u ~ normal(0, s);
          y ~ normal(X * b + arm[a] + u[g], 1); }
        generated quantities { vector[6] risk = exp(u); real spread = sd(u); real one = u[1]; }""",
    ],
    ids=["bugs", "stan"],
)
def test_subjects_own_effects_are_withheld_and_coefficients_are_not(program, tmp_path):
    x, rows = np.random.default_rng(1).normal(size=(60, 3)), np.arange(60)
    data = {"X": x[:, :2], "y": x[:, 2], "a": 1 + rows % 2, "g": 1 + rows // 10}
    shared = lw.open(lw.export(lw.Model(program, data).sample(**QUICK), tmp_path, "shareable"))
    assert set(shared.posterior.variables) == {"s", "b", "arm", "spread"}


def test_a_part_of_a_fit_that_failed_is_not_called_converged(tmp_path):
    model = lw.Model("model { a ~ dnorm(0, 1)  x ~ dnorm(0, 1)  y ~ dnorm(x * x, 1) }", {"y": 25})
    fit = model.sample(draws=1000, seed=1, inits=[{"x": 5}, {"x": -5}], progress=False)
    shared = lw.open(lw.export(fit, tmp_path, "shareable", monitor="a"))
    assert not shared.converged
    assert "full fit" in shared.verdict.explain()


def test_a_shareable_fit_never_replaces_a_full_one_or_lies_beside_other_files(private, tmp_path):
    private.save(tmp_path / "full")
    for folder in (tmp_path / "full", tmp_path):
        with pytest.raises(lw.ModelError, match="one of its own"):
            lw.export(private, folder, "shareable", overwrite=True)
    assert lw.open(tmp_path / "full").has_model
