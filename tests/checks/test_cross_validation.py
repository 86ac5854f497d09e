"""LOO, K-fold, WAIC, DIC and comparison, against exact answers and ArviZ."""

import pickle
from concurrent.futures import Executor, Future
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import special, stats

import lacewing as lw
from lacewing.checks import refits
from lacewing.checks.smoothing import leave_one_out, means_and_errors
from lacewing.native import module

RANDOM = np.random.default_rng(3)
X = RANDOM.normal(size=24)
GROUP = np.repeat([1, 2, 3, 4, 5, 6], 4)
Y = 1 + 0.8 * X + RANDOM.normal(size=6)[GROUP - 1] + RANDOM.normal(size=24)

LINE = """model { a ~ dnorm(0, 0.25); b ~ dnorm(0, 0.25)
    for (i in 1:length(y)) { y[i] ~ dnorm(a + b * x[i], 1) } }"""
STAN_LINE = """data { int N; vector[N] x; vector[N] z; } parameters { real a; real b; }
    model { a ~ normal(0, 2); b ~ normal(0, 2); z ~ normal(a + b * x, 1); }"""
GROUPS = """model { a ~ dnorm(0, 0.25); for (j in 1:max(g)) { u[j] ~ dnorm(a, 1) }
    for (i in 1:length(y)) { y[i] ~ dnorm(u[g[i]], precision) } }"""


def sampled(program, draws=1000, **data):
    return lw.Model(program, data).sample(draws=draws, seed=1, progress=False)


def held_out(y, covariance, folds):
    """Each value's log density given the other folds, where all are jointly normal."""
    found = np.empty(len(y))
    for fold in np.unique(folds):
        out, kept = folds == fold, folds != fold
        gain = np.linalg.solve(covariance[kept][:, kept], covariance[kept][:, out]).T
        variance = np.diag(covariance)[out] - (gain * covariance[out][:, kept]).sum(axis=1)
        found[out] = stats.norm.logpdf(y[out], gain @ y[kept], np.sqrt(variance))
    return found


def line_covariance(x):
    return 4 + 4 * np.outer(x, x) + np.eye(len(x))


@pytest.fixture(scope="module")
def line():
    return sampled(LINE, x=X, y=Y)


def test_smoothing_gives_arviz_s_figures():
    random = np.random.default_rng(1)
    noise = random.normal(size=(12, 4, 500))
    noise[::2] = 0.6 * noise[::2] + 0.8 * np.roll(noise[::2], 1, axis=2)
    terms = -0.5 * (np.linspace(0.2, 1.5, 12)[:, None, None] * noise + 1) ** 2
    elpd, _, k, _ = leave_one_out(terms.copy())
    efficiency = means_and_errors(np.exp(terms))[2]
    for number, own in enumerate(terms):
        theirs = array_stats.ess(np.exp(own), method="mean", relative=True)
        assert efficiency[number] == pytest.approx(theirs)
        weights, shape = array_stats.psislw(own.ravel(), r_eff=float(theirs))
        assert k[number] == pytest.approx(shape, abs=1e-8)
        assert elpd[number] == pytest.approx(special.logsumexp(weights + own.ravel()))
    assert k.min() < 0.5 < 0.7 < k.max()


def test_criteria_of_a_line(line):
    found = lw.loo(line)
    exact = held_out(Y, line_covariance(X), np.arange(24))
    assert found.trusted
    assert (abs(found.columns["elpd"] - exact) < 4 * found.columns["mcse"] + 0.002).all()
    terms = stats.norm.logpdf(Y, line["a"][..., None] + line["b"][..., None] * X).reshape(-1, 24)
    fitted = np.log(np.exp(terms).mean(axis=0))
    assert lw.waic(line).deviance == pytest.approx(-2 * (fitted - terms.var(0, ddof=1)).sum())
    deviance = -2 * terms.sum(axis=1)
    assert lw.dic(line).deviance == pytest.approx(deviance.mean() + deviance.var(ddof=1) / 2)
    at_means = -2 * stats.norm.logpdf(Y, line["a"].mean() + line["b"].mean() * X).sum()
    assert lw.dic(line, "pD").penalty == pytest.approx(deviance.mean() - at_means)
    assert "pV" in repr(lw.dic(line))


def test_a_point_of_high_leverage_is_refitted():
    x, y = np.append(X, 9), np.append(Y, 1)
    fit = sampled(LINE, x=x, y=y)
    exact = held_out(y, line_covariance(x), np.arange(25))
    found = lw.loo(fit)
    assert found.trusted
    assert found.columns["method"][-1] != "importance sampling"
    assert found.elpd == pytest.approx(exact.sum(), abs=0.25)


def test_an_observations_own_effect_is_integrated_out():
    fit = sampled(GROUPS, y=Y, g=np.arange(1, 25), precision=100)
    found = lw.loo(fit, refit=0)
    assert found.trusted
    assert set(found.columns["method"]) == {"u integrated out"}
    exact = held_out(Y, 4 + 1.01 * np.eye(24), np.arange(24))
    np.testing.assert_allclose(found.columns["elpd"], exact, atol=0.05)
    folds = np.arange(24) % 2
    exact = held_out(Y, 4 + 1.01 * np.eye(24), folds)
    np.testing.assert_allclose(lw.kfold(fit, folds=folds).columns["elpd"], exact, atol=0.08)


def test_lip_cancer_against_a_grid():
    examples = Path(__file__).parents[2] / "examples"
    table = pd.read_csv(examples / "lip_cancer.csv")
    means = np.linspace(-0.6, 0.8, 29)[:, None, None]
    precisions, risks = np.geomspace(0.5, 6, 30)[:, None], np.linspace(-8, 8, 801)
    counts = stats.poisson.pmf(table["observed"], np.outer(np.exp(risks), table["expected"]))
    each = stats.norm.pdf(risks, means, precisions**-0.5) @ counts * 0.02
    prior = stats.norm.pdf(means, 0, 1000**0.5) * stats.expon.pdf(precisions, 0, 20) * precisions
    joint = prior * each.prod(axis=2, keepdims=True)
    exact = np.log(joint.sum() / (joint / each).sum(axis=(0, 1)))
    found = lw.loo(sampled((examples / "lip_cancer.bug").read_text(), **table), refit=0)
    np.testing.assert_allclose(found.columns["elpd"], exact, atol=0.06)
    assert found.trusted
    assert found.elpd == pytest.approx(exact.sum(), abs=0.2)


def test_bounded_effects():
    trials = np.array([143, 187, 30, 5])
    program = "model { for (h in 1:4) { p[h] ~ dunif(0, 1); r[h] ~ dbin(p[h], n[h]) } }"
    found = lw.loo(sampled(program, r=[41, 25, 0, 5], n=trials), refit=0)
    np.testing.assert_allclose(found.columns["elpd"], -np.log(trials + 1), atol=1e-4)


def test_a_state_that_no_draw_meets_counts_in_loo():
    y = np.array([-10.3, -9, -10.5, 9.6, 10.2, 11, 9.1, 10.4, 10, 9.9])
    program = """model { p ~ dbeta(1, 1)
        for (i in 1:10) { z[i] ~ dbern(p); y[i] ~ dnorm(20 * z[i] - 10, 1) } }"""
    fit = sampled(program, y=y)
    given_state = stats.norm.logpdf(abs(y), 10)
    np.testing.assert_allclose(lw.log_likelihood(fit)[0, 0], given_state)
    exact = given_state + np.log(np.where(y > 0, 7, 3) / 11)
    np.testing.assert_allclose(lw.loo(fit).columns["elpd"], exact, atol=0.04)


def test_the_states_of_a_chain_are_summed_out_in_turn():
    y, moves = np.array([-1.2, -0.3, 0.4, 1.5, 0.8, -0.1, 1.1]), np.array([[0.7, 0.3], [0.3, 0.7]])
    program = """model { z[1] ~ dcat(p[1, ]); for (t in 2:7) { z[t] ~ dcat(p[z[t - 1], ]) }
        for (t in 1:7) { y[t] ~ dnorm(2 * z[t] - 3, 1) } }"""

    def evidence(skipped):
        chance = np.array([1.0, 0])
        for t, value in enumerate(y):
            chance = chance @ moves * (1 if t == skipped else stats.norm.pdf(value, [-1, 1]))
        return np.log(chance.sum())

    found = lw.loo(sampled(program, y=y, p=moves))
    exact = [evidence(None) - evidence(t) for t in range(7)]
    np.testing.assert_allclose(found.columns["elpd"], exact, atol=0.04)


def test_five_folds_compile_once(monkeypatch, tmp_path):
    fit = sampled(GROUPS, y=Y, g=GROUP, precision=1)
    lw.waic(fit)
    monkeypatch.setenv("LACEWING_CACHE", str(tmp_path))
    texts, build = [], module.machine_code
    monkeypatch.setattr(module, "machine_code", lambda t, m: texts.append(t) or build(t, m))
    found = lw.kfold(fit, 5)
    assert sum("@density(" in text for text in texts) == 1
    assert len(texts) == len(set(texts))
    covariance = 4 + (GROUP[:, None] == GROUP) + np.eye(24)
    exact = held_out(Y, covariance, found.columns["fold"])
    np.testing.assert_allclose(found.columns["elpd"], exact, atol=0.12)
    by_group = lw.kfold(fit, by="g")
    assert by_group.name == "6-fold"
    np.testing.assert_allclose(by_group.columns["elpd"], held_out(Y, covariance, GROUP), atol=0.1)


def test_folds_of_a_large_regression_still_collapse():
    random = np.random.default_rng(1)
    x = random.normal(size=1500)
    y = x + random.normal(size=1500)
    fit, folds = sampled(LINE, 400, x=x, y=y), np.arange(1500) % 3
    engine = refits.Refits(fit, folds)._engine(fit.run.engine.plan.passes, 0)
    assert max(kept for _, _, kept in engine.plan.collapsed) < 10
    exact = held_out(y, line_covariance(x), folds).sum()
    assert lw.kfold(fit, folds=folds).elpd == pytest.approx(exact, abs=0.25)


def test_a_refit_keeps_its_gradients():
    program = """model { m ~ dnorm(0, 1); top ~ dunif(0, 9)
        for (i in 1:4) { r[i] ~ dbin(ilogit(m), 5); y[i] ~ dunif(0, top) } }"""
    fit = sampled(program, 50, r=[1, 2, 3, 1], y=[1, 2, 3, 1])
    engine = refits.Refits(fit, np.arange(8) % 2)._engine(fit.run.engine.plan.passes, 0)
    assert (engine.dimension, engine.size) == (fit.run.engine.dimension, 2) == (1, 2)


class Pickling(Executor):
    def submit(self, function, *arguments):
        function, arguments = pickle.loads(pickle.dumps((function, arguments)))
        (future := Future()).set_result(function(*arguments))
        return future


def test_refits_are_the_same_wherever_they_run(line):
    with Pickling() as executor:
        assert lw.kfold(line, 2, executor=executor).elpd == pytest.approx(lw.kfold(line, 2).elpd)


def test_trouble_is_never_silent(line, monkeypatch):
    short = lw.Model(LINE, {"x": X, "y": Y}).sample(draws=30, seed=1, progress=False)
    with pytest.warns(lw.ConvergenceWarning):
        assert not lw.waic(short).trusted
    sample = refits.sample

    def cut_short(program, passes, settings, *rest):
        return sample(program, passes, refits.dataclasses.replace(settings, draws=20), *rest)

    monkeypatch.setattr(refits, "sample", cut_short)
    with pytest.warns(lw.ConvergenceWarning, match="2 of 2 refits cannot be trusted"):
        assert not lw.kfold(line, 2).trusted


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 1}, "from 2 to 24"),
        ({"by": "ward"}, "no column ward"),
        ({"folds": [1, 2]}, "24 observations, but 2 labels"),
        ({"folds": [1] * 24}, "only one group"),
        ({"by": [1, None] * 12}, r"y\[2\] has no group"),
    ],
)
def test_bad_folds(line, options, message):
    with pytest.raises(lw.ModelError, match=message):
        lw.kfold(line, **options)


def test_comparison(line):
    order = np.random.default_rng(1).permutation(24)
    fits = {
        "bugs": line,
        "stan": sampled(STAN_LINE, x=X[order], z=Y[order]),
        "poor": sampled(LINE.replace("a + b * x[i]", "1e-5 * (a + b)"), y=Y),
    }
    found = lw.compare(fits)
    assert found.verdict[0].startswith("The data cannot separate")
    assert {found.best, *found.tied} == {"bugs", "stan"}
    assert found.table["diff_se"].iloc[1] < 0.2  # so the shuffled rows were paired
    gaps = stats.norm.logpdf(Y) - held_out(Y, line_covariance(X), np.arange(24))
    poor = found.table.loc["poor"]
    assert poor["elpd_diff"] == pytest.approx(gaps.sum(), abs=0.5)
    assert poor["diff_se"] == pytest.approx(gaps.std(ddof=1) * 24**0.5, rel=0.03)


@pytest.mark.parametrize(
    ("y", "message"), [(Y[:23], "24 observations"), (np.append(Y[:23], 7), r"y\[24\] is 7 in b")]
)
def test_other_data_are_refused(line, y, message):
    with pytest.raises(lw.ModelError, match=message):
        lw.compare({"a": line, "b": sampled(LINE, 100, x=X, y=y)})


def test_binary_data_with_the_same_total_are_other_data():
    program = "model { p ~ dbeta(1, 1); for (i in 1:4) { y[i] ~ dbern(p) } }"
    fits = {"a": sampled(program, 100, y=[0, 1, 1, 0]), "b": sampled(program, 100, y=[1, 0, 1, 0])}
    with pytest.raises(lw.ModelError, match="different data"):
        lw.compare(fits)


def test_a_density_of_zeros_and_ones_is_not_compared_with_their_probabilities():
    program = "model { p ~ dunif(0, 1); for (i in 1:20) { y[i] ~ LAW } }"
    laws = ("dbern(p)", "dnorm(p, 20)")  # the second scores over 0, which no probability can
    fits = {law: sampled(program.replace("LAW", law), y=[1] + 19 * [0]) for law in laws}
    with pytest.raises(lw.ModelError, match="not on one scale"):
        lw.compare(fits)
