"""Checks `lacewing regress` by simulation-based calibration, and against R's lme4 and MASS.

    python benchmarks/figures/regress.py [SIMULATIONS]

The exit status is 1 on a miss.
"""

import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

import lacewing as lw

ROWS, GROUPS = 120, 6
PRIORS = {"b": "normal(0,1)", "Intercept": "normal(0,1)"}
FIXED = np.random.default_rng(0).normal(size=ROWS)
FIXED -= FIXED.mean()
GROUP = np.arange(ROWS) % GROUPS


def accuracy(random):
    """From the prior, given that the test is better than chance."""
    while sum(pair := random.beta(8, 2, 2)) <= 1:
        pass
    return pair


def misread(random, true, sensitivity, specificity):
    return (random.random(ROWS) < np.where(true, sensitivity, 1 - specificity)) * 1


def outcome(random):
    (a, b), sd, (se, sp) = random.normal(size=2), abs(random.normal()), accuracy(random)
    true = random.random(ROWS) < expit(a + b * FIXED + random.normal(0, sd, GROUPS)[GROUP])
    table = {"y": misread(random, true, se, sp), "x": FIXED, "g": GROUP}
    options = {"prior": PRIORS, "sensitivity": "beta(8,2)", "specificity": "beta(8,2)"}
    truths = {"Intercept": a, "x": b, "sd[g]": sd, "sensitivity[y]": se, "specificity[y]": sp}
    return "y ~ x + (1|g)", table, options, truths


def exposure(random):
    a, b, c, d, e = random.normal(size=5)
    right = random.beta(8, 2, (2, 2))
    true = random.random(ROWS) < expit(d + e * FIXED)
    y = (random.random(ROWS) < expit(a + b * true + c * FIXED)) * 1
    record = np.where(np.arange(ROWS) < 40, true, np.nan)
    table = {"y": y, "said": misread(random, true, *right[y].T), "z": FIXED, "record": record}
    options = {"family": "binomial", "misclassified": "said", "differential": "y"}
    options |= {"truth": "record", "sensitivity": "beta(8,2)", "specificity": "beta(8,2)"}
    options["prior"] = PRIORS | {"true_exposure": "normal(0,1)"}
    truths = {"said": b, "z": c, "true_exposure[z]": e, "sensitivity[said,1]": right[1, 0]}
    return "y ~ said + z", table, options, truths | {"specificity[said,0]": right[0, 1]}


def ordered(random):
    cuts, b, weights = np.sort(random.normal(0, 1.5, 2)), random.normal(), 2 + 14 * np.eye(3)
    while np.diag(right := np.array([random.dirichlet(row) for row in weights])).min() <= 1 / 3:
        pass
    true = np.digitize(b * FIXED + random.logistic(size=ROWS), cuts)
    seen = (random.random((2, ROWS, 1)) > right.cumsum(axis=1)[true]).sum(axis=2)
    priors = {f"accuracy[{k}]": f"dirichlet{tuple(weights[k].tolist())}" for k in range(3)}
    priors |= {"b": "normal(0,1)", "cutpoint": "normal(0,1.5)"}
    options = {"levels": "0,1,2", "misclassified": "a,b", "prior": priors}
    truths = {"x": b, "cutpoint[0|1]": cuts[0], "cutpoint[1|2]": cuts[1]}
    table = {"a": seen[0], "b": seen[1], "x": FIXED}
    return "a ~ x", table, options, truths | {"accuracy[1]": right[1, 1]}


def calibrated(simulate, count):
    """The rank of a value drawn from the prior, among its posterior's draws, is uniform."""
    random, ranks, doubtful = np.random.default_rng(1), [], 0
    for seed in range(count):
        formula, table, options, truths = simulate(random)
        result = lw.regress(formula, table, seed=seed, progress=False, **options)
        ranks.append({name: (result.draws(name) < x).mean() for name, x in truths.items()})
        doubtful += not result.trusted
    frame = pd.DataFrame(ranks)
    chances = frame.apply(lambda column: stats.kstest(column, "uniform").pvalue)
    covered = frame.apply(lambda column: column.between(0.025, 0.975).mean())
    print(f"\n{simulate.__name__}: {count} simulations, {doubtful} not converged")
    print(pd.DataFrame({"p of uniform ranks": chances, "95% coverage": covered}).round(3))
    return chances.min() > 0.01 / len(chances) and doubtful <= count / 50


IN_R = {
    ("y ~ x + f + (x|g) + (1|h)", "gaussian"): "lmer({}, d)",
    ("cbind(s, 4 - s) ~ x * f + (1|g)", "binomial"): "glmer({}, d, binomial)",
    ("k ~ x + offset(log(t)) + (1|h/g)", "poisson"): "glmer({}, d, poisson)",
    ("k ~ x + f + offset(log(t))", "negbin"): "MASS::glm.nb({}, d)",
    ("factor(s) ~ x + f", "ordinal"): "MASS::polr({}, d, Hess = TRUE)",
}


def agrees_with_r():
    random, rows = np.random.default_rng(2), 3_000
    x, f, t = random.normal(2, 1, rows), random.choice(["a", "b"], rows), random.uniform(1, 3, rows)
    g, h = random.integers(40, size=rows), random.integers(30, size=rows)
    u = random.normal(0, 0.4, (3, 40))
    eta = -0.5 + 0.4 * x + 0.3 * (f == "b") + u[0, g] + u[1, h]
    table = pd.DataFrame({"x": x, "f": f, "t": t, "g": g, "h": h}).assign(
        y=eta + u[2, g] * x + random.normal(size=rows),
        s=random.binomial(4, expit(eta)),
        k=random.poisson(t * np.exp(eta)),
    )
    is_met = True
    print("\nLargest gap from R's estimates in standard errors, and the range of sd / SE")
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "d.csv"), index=False)
        for (formula, family), call in IN_R.items():
            script = "suppressMessages(library(lme4)); d <- read.csv('d.csv'); "
            script += f"write.csv(coef(summary({call.format(formula)})), 'r.csv')"
            subprocess.run(["Rscript", "-e", script], cwd=folder, check=True)
            theirs = pd.read_csv(Path(folder, "r.csv"), index_col=0).to_numpy()
            result = lw.regress(formula, table, family=family, seed=1, progress=False)
            ours = result.estimates.of("Intercept", "b", "cutpoint")
            gap = np.abs((ours["mean"] - theirs[:, 0]) / theirs[:, 1]).max()
            ratio = ours["sd"] / theirs[:, 1]
            print(f"{formula:36}{family:10}{gap:6.2f}{ratio.min():6.2f}{ratio.max():6.2f}")
            is_met &= result.trusted and gap < 0.25 and ratio.between(0.85, 1.15).all()
    return is_met


if __name__ == "__main__":
    warnings.simplefilter("ignore", lw.ConvergenceWarning)
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    met = [calibrated(simulate, count) for simulate in (outcome, exposure, ordered)]
    if shutil.which("Rscript"):
        met.append(agrees_with_r())
    else:
        print("The comparison with R needs Rscript, lme4 and MASS.")
    sys.exit(not all(met))
