"""Simulation-based calibration of roc, strata, meta and bias.

    python benchmarks/figures/accuracy.py [REPEATS [CASE ...]]

Each truth is drawn from the model's priors and each data set from that truth, so the truth's rank
among the draws is uniform. A case misses if a Kolmogorov-Smirnov test rejects that at 0.1%, or if
over one fit in ten fails to converge.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.special import expit, ndtr, ndtri

import lacewing as lw
from lacewing.analyses.beta_statements import Belief
from lacewing.analyses.priors import parse_prior
from lacewing.analyses.roc.model import Study
from lacewing.analyses.roc.people import Marker, People
from lacewing.analyses.roc.scales import Scale

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from accuracy_data import meta_study, pattern_counts

PEOPLE, BINS = 200, 4


class Unscaled(Study):
    """Scales and bins that are fixed beforehand, so that the priors do not depend on the data."""

    @property
    def scales(self):
        return [Scale(False, 0.0, 1.0, 0.0) for _ in self.names]

    @property
    def starts(self):
        return [np.arange(1.0, BINS) for _ in self.names]


def roc(random, options, markers=1, tests=0, floor=-np.inf, correlated=False, binned=False):
    beliefs = {"prevalence": Belief(4, 6)}
    for j in range(1, tests + 1):
        beliefs |= {f"sensitivity_{j}": Belief(16, 4), f"specificity_{j}": Belief(18, 2)}
    truth = {name: random.beta(each.a, each.b) for name, each in beliefs.items()}
    status = (random.random(PEOPLE) < truth["prevalence"]).astype(int)
    rates = (
        np.array(
            [
                [1 - truth[f"specificity_{j}"], truth[f"sensitivity_{j}"]]
                for j in range(1, tests + 1)
            ]
        )
        .reshape(tests, 2)
        .T
    )
    noise, loading = random.normal(size=(PEOPLE, markers + 1)), np.zeros(2)
    if correlated:
        factors = np.array([lkj_factor(random, markers + 1) for _ in range(2)])
        noise = np.einsum("ijk,ik->ij", factors[status], noise)
        loading = np.abs(random.normal(size=2))
    b = loading[status, None]
    chances = ndtr(ndtri(rates[status]) * np.hypot(1, b) + b * noise[:, -1:])
    results = (random.random(chances.shape) < chances).astype(float)
    mean = random.normal(0, 0.5, markers)
    shift, sds = random.gamma(12, 1 / 5, markers), random.lognormal(0, 0.2, (2, markers))
    values = mean + status[:, None] * shift + sds[status] * noise[:, :-1]
    auc = ndtr(shift / np.hypot(*sds))
    if binned:
        shares = random.dirichlet([0.25] * BINS, (2, markers))
        values = (random.random((PEOPLE, markers, 1)) > shares[status].cumsum(-1)).sum(-1) * 1.0
        auc = (shares[1] * (shares[0].cumsum(-1) - shares[0] / 2)).sum(-1)
        if random.random() > expit(30 * ((2 * auc - 1).sum() + (rates[1] - rates[0]).sum())):
            return roc(random, options, markers, tests, binned=True)  # the label rule
    columns = [
        Marker(f"m{m}", np.maximum(each, floor), -1.0 * (each < floor), 1, ())
        for m, each in enumerate(values.T)
    ]
    people = People(None, columns, [f"t{j}" for j in range(tests)], results, status * np.nan)
    priors = {
        "healthy_mean": parse_prior("normal(0, 0.5)"),
        "shift": parse_prior("gamma(12, 5)"),
        "sigma": parse_prior("lognormal(0, 0.2)"),
    }
    study = Unscaled(
        people, beliefs, {} if binned else priors, not binned, "none", correlated, False
    )
    fit = study.specification(4).fit(options)
    return fit, {"prevalence": truth["prevalence"], "auc": auc[0]}


def lkj_factor(random, size):
    """LKJ(2), from independent partial correlations (Lewandowski, Kurowicka and Joe 2009)."""
    factor = np.zeros((size, size))
    for i in range(size):
        for j in range(i):
            shape = 2 + (size - 2 - j) / 2
            factor[i, j] = (2 * random.beta(shape, shape) - 1) * np.sqrt(1 - factor[i] @ factor[i])
        factor[i, i] = np.sqrt(1 - factor[i] @ factor[i])
    return factor


def strata(random, options, count=6):
    def varied(means, scale):
        return expit(
            random.normal(means, abs(random.normal(0, scale, len(means))), (count, len(means)))
        )

    pooled = random.normal(1.5, 0.7, 3)
    se, sp = varied(pooled, 1), varied(random.normal(2.5, 0.7, 3), 1)
    if random.random() > expit(30 * (se + sp - 1).sum(axis=1)).prod():
        return strata(random, options)  # the label rule
    prevalence = varied(random.normal(-1.5, 1, 1), 1.5)[:, 0]
    table, cases = pattern_counts(random, [150] * count, prevalence, se, sp)
    prior = {
        "mean_logit_sensitivity": "normal(1.5, 0.7)",
        "mean_logit_specificity": "normal(2.5, 0.7)",
        "mean_logit_prevalence": "normal(-1.5, 1)",
    }
    fit = lw.strata(table, tests="t1,t2,t3", count="count", prior=prior, **options).fit
    return fit, {
        "sensitivity": expit(pooled[0]),
        "stratum_specificity": sp[0, 0],
        "true_cases": cases[0],
    }


def meta(random, options):
    means, sds = random.logistic(size=2), np.abs(random.normal(size=2))
    correlation = 2 * random.beta(2, 2) - 1
    fit = lw.meta(meta_study(random, 10, means, sds, correlation), **options).fit
    return fit, {
        "sensitivity": expit(means[0]),
        "sd_logit_specificity": sds[1],
        "correlation": correlation,
    }


def bias(random, options):
    se, sp = random.beta(16, 4, 2), random.beta(30, 3)
    seen = np.sin(random.uniform(np.arcsin(np.sqrt(1 - sp)), np.arcsin(np.sqrt(se)))) ** 2
    exposed, odds = random.binomial(500, seen), (seen - 1 + sp) / (se - seen)
    selection = random.lognormal(0, np.log(1.5) / 1.96)
    result = lw.bias(
        exposed_cases=exposed[0],
        unexposed_cases=500 - exposed[0],
        exposed_noncases=exposed[1],
        unexposed_noncases=500 - exposed[1],
        sensitivity="beta(16, 4)",
        comparison_sensitivity="beta(16, 4)",
        specificity="beta(30, 3)",
        selection_ratio=f"{1 / 1.5} to 1.5",
        **options,
    )
    return result.fit, {"odds_ratio": odds[0] / odds[1] / selection, "specificity": sp}


CASES = {
    "one-marker": roc,
    "mixed": partial(roc, markers=2, tests=1, floor=-0.5),
    "correlated": partial(roc, markers=2, tests=1, floor=-1.0, correlated=True),
    "nonparametric": partial(roc, markers=2, tests=2, binned=True),
    "strata": strata,
    "meta": meta,
    "bias": bias,
}


def calibrate(name, repeats):
    ranks, failed, divergent = {}, 0, 0
    for seed in range(repeats):
        random = np.random.default_rng([seed, len(name)])
        fit, truths = CASES[name](random, {"seed": seed, "progress": False})
        failed, divergent = failed + (not fit.converged), divergent + bool(fit.divergences)
        for quantity, truth in truths.items():
            draws = fit[quantity].reshape(*fit[quantity].shape[:2], -1)[..., 0]
            rank = np.mean(draws < truth) + random.random() * np.mean(draws == truth)
            ranks.setdefault(quantity, []).append(rank)
    print(f"{name}: of {repeats} fits, {failed} did not converge and {divergent} had a divergence")
    least = 1.0
    for quantity, values in ranks.items():
        least = min(least, p := stats.kstest(values, "uniform").pvalue)
        covered = np.mean(np.abs(np.array(values) - 0.5) < 0.45)
        print(f"  {quantity}: 90% intervals cover {covered:.0%}, p = {p:.3f}", flush=True)
    return least > 0.001 and failed <= repeats / 10


if __name__ == "__main__":
    warnings.simplefilter("ignore", lw.ConvergenceWarning)
    repeats = int(sys.argv[1]) if sys.argv[1:] else 100
    passed = [calibrate(name, repeats) for name in sys.argv[2:] or CASES]
    sys.exit(not all(passed))
