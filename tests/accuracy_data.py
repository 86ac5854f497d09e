"""Simulated studies of diagnostic tests, and posteriors found without the engine."""

import itertools

import numpy as np
import pandas as pd
from scipy import optimize, stats
from scipy.special import expit, softmax


def marker_study(size, seed, shifts=(2.0, 1.5), prevalence=0.3, correlation=0.0, tests=()):
    """Markers m1.. are N(0, 1) or N(shift, 1.3^2). Tests t1.. have the (Se, Sp) given."""
    random = np.random.default_rng(seed)
    status = random.random(size) < prevalence
    shared = np.sqrt(correlation) * random.normal(size=size)
    columns = {"status": status.astype(float)}
    for m, shift in enumerate(shifts, start=1):
        noise = shared + np.sqrt(1 - correlation) * random.normal(size=size)
        columns[f"m{m}"] = np.where(status, shift + 1.3 * noise, noise)
    for j, (se, sp) in enumerate(tests, start=1):
        columns[f"t{j}"] = (random.random(size) < np.where(status, se, 1 - sp)).astype(int)
    return pd.DataFrame(columns)


def pattern_counts(random, sizes, prevalence, sensitivity, specificity):
    """A row for each stratum and pattern, and the true cases. Accuracy is (stratum, test)."""
    cases = random.binomial(sizes, prevalence)
    patterns = np.array(list(itertools.product((1, 0), repeat=sensitivity.shape[1])))
    frames = []
    for k, size in enumerate(sizes):
        count = sum(
            random.multinomial(people, np.where(patterns, rate, 1 - rate).prod(axis=1))
            for people, rate in [(cases[k], sensitivity[k]), (size - cases[k], 1 - specificity[k])]
        )
        frame = pd.DataFrame(patterns, columns=[f"t{j + 1}" for j in range(patterns.shape[1])])
        frames.append(frame.assign(stratum=k + 1, count=count))
    return pd.concat(frames, ignore_index=True), cases


def stratified_study(strata, size, seed, tests=3, prevalence=(0.1, 0.4)):
    random = np.random.default_rng(seed)
    sensitivity = expit(random.normal(np.linspace(2, 0.8, tests), 0.4, (strata, tests)))
    specificity = expit(random.normal(np.linspace(2.2, 3.2, tests), 0.4, (strata, tests)))
    shares = random.uniform(*prevalence, strata)
    table, cases = pattern_counts(random, [size] * strata, shares, sensitivity, specificity)
    return table, {"true_cases": cases, "stratum_sensitivity": sensitivity, "prevalence": shares}


def meta_study(random, studies, means=(1.8, 1.4), sds=(0.7, 0.5), correlation=-0.4):
    covariance = np.outer(sds, sds) * [[1, correlation], [correlation, 1]]
    se, sp = expit(random.multivariate_normal(means, covariance, studies)).T
    diseased, healthy = random.integers(15, 120, studies), random.integers(50, 500, studies)
    tp, tn = random.binomial(diseased, se), random.binomial(healthy, sp)
    return pd.DataFrame({"TP": tp, "FN": diseased - tp, "FP": healthy - tn, "TN": tn})


def importance_sample(log_density, start, size=20_000):
    """Points (parameter, draw) and weights, from a t proposal fitted to the target twice."""
    peak = optimize.minimize(lambda x: -log_density(x[:, None])[0], start)
    centre, shape = peak.x, peak.hess_inv
    for seed, count in enumerate((size // 4, size)):
        proposal = stats.multivariate_t(centre, 1.3 * shape, df=6, seed=seed)
        points = proposal.rvs(count)
        weights = softmax(log_density(points.T) - proposal.logpdf(points))
        centre, shape = weights @ points, np.cov(points.T, aweights=weights)
    return points.T, weights


def assert_same_posterior(draws, values, weights):
    """The mean and sd of the draws against weighted values, within Monte Carlo error."""
    assert 1 / np.square(weights).sum() > 1_000
    mean = weights @ values
    sd = np.sqrt(weights @ (values - mean) ** 2)
    assert abs(draws.mean() - mean) < 0.12 * sd
    assert abs(draws.std() / sd - 1) < 0.1
