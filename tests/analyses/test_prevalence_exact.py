"""Every form of the program, in both coordinates, against importance sampling from the prior."""

import itertools

import numpy as np
import pytest
from scipy import special

from lacewing.analyses.beta_tables import named_priors
from lacewing.analyses.prevalence.design import design_of
from lacewing.analyses.prevalence.patterns import read_patterns
from lacewing.analyses.prevalence.program import specify
from lacewing.data import read_table

DRAWS = 60_000
GOOD = ["se=beta(6,2)", "sp=beta(8,2)"]
ONE = {"+": 9, "-": 14}
TWO = {"++": 6, "+-": 2, "-+": 3, "--": 12}
THREE = {"+++": 4, "++-": 2, "+-+": 1, "-+-": 2, "--+": 1, "---": 9}
FOUR = {"++++": 4, "++--": 2, "--++": 1, "+-+-": 1, "----": 8}
LOW = {"++": 1, "+-": 1, "-+": 2, "--": 22}
HIGH = {"++": 12, "+-": 3, "-+": 2, "--": 4}

# Counts for each population (a last letter D or H is a verified status), priors, and options.
CASES = {
    "one test, flat": ([ONE], [], {}),
    "one test, no rule": (
        [ONE],
        ["se=beta(3,2)", "sp=beta(2,2)", "prev=beta(2,3)"],
        {"rule": False},
    ),
    "a fixed prevalence": ([ONE, {"+": 3, "-": 9}], ["prev[2]=0.2"], {}),
    "tests that disagree": ([{"++": 1, "+-": 7, "-+": 6, "--": 3}], ["se[a]=beta(3,1)"], {}),
    "fixed accuracies": ([THREE], ["sp[a]=1", "se[b]=0.8", "se[c]=beta(3,2)"], {}),
    "missing and verified": ([TWO | {"+?": 3, "?-": 2, "++D": 2, "-+H": 2, "??D": 1}], [], {}),
    "verified, no rule": ([TWO | {"++H": 1}], ["sp=beta(2,1)"], {"rule": False}),
    "a pair": ([TWO], GOOD, {"dependent": ["a,b"]}),
    "a pair of specific tests": ([TWO], ["sp=1", "se=beta(3,2)"], {"dependent": ["a,b"]}),
    "a pair in two populations": ([LOW, HIGH], GOOD, {"dependent": ["a,b"]}),
    "a pair and a third test": ([THREE | {"+?+": 2}], GOOD, {"dependent": ["a,b"]}),
    "two pairs": ([FOUR], GOOD, {"dependent": ["a,b", "c,d"]}),
    "overlapping pairs": ([THREE], GOOD, {"dependent": ["a,b", "b,c"]}),
    "pooled populations": (
        [{"+": k, "-": 9 - k} for k in (1, 0, 2, 0, 3, 1)],
        [*GOOD, "prev[2]=beta(2,3)"],
        {},
    ),
    "a random effect": (
        [THREE | {"?++": 1}],
        GOOD,
        {"dependent": ["a,c"], "form": "random-effect"},
    ),
}


def design_for(populations, priors, dependent=(), form=None, rule=True):
    tests = "abcd"[: len(next(iter(populations[0])))]
    rows = [(g, key, n) for g, counts in enumerate(populations, 1) for key, n in counts.items()]
    table = {test: [key[j].strip("?") for _, key, _ in rows] for j, test in enumerate(tests)}
    table["truth"] = [{"D": "yes", "H": "no"}.get(key[-1], "") for _, key, _ in rows]
    table |= {"g": [g for g, _, _ in rows], "people": [n for _, _, n in rows]}
    patterns = read_patterns(read_table(table), tests, "people", "g", "truth", [])
    return design_of(patterns, [named_priors(priors)], dependent, form, rule)


def full_table(design, positive, random, loading):
    """The chance of each complete pattern in one class, written out cell by cell."""
    count, table = len(positive), {}
    shares = {pair: random.uniform(size=DRAWS) for pair in design.pairs}
    effects = np.linspace(-5, 5, 21)[:, None]
    weights = np.exp(-(effects**2) / 2) / np.exp(-(effects**2) / 2).sum()
    given = list(positive)
    for j in itertools.chain(*design.groups):
        given[j] = special.ndtr(
            special.ndtri(positive[j]) * np.hypot(1, loading) + loading * effects
        )
    for cell in itertools.product("+-", repeat=count):
        p = [given[j] if cell[j] == "+" else 1 - given[j] for j in range(count)]
        extra = {
            (j, k): (1 if cell[j] == cell[k] else -1)
            * share
            * (np.minimum(positive[j], positive[k]) - positive[j] * positive[k])
            for (j, k), share in shares.items()
        }
        if design.groups:
            table[cell] = (weights * p[0] * p[1] * p[2]).sum(axis=0)
        elif count == 4:
            table[cell] = (p[0] * p[1] + extra[0, 1]) * (p[2] * p[3] + extra[2, 3])
        else:
            table[cell] = np.prod(p, axis=0) + sum(
                c * np.prod([p[j] for j in range(count) if j not in pair], axis=0)
                for pair, c in extra.items()
            )
    return table


def weighted_prior(design, populations):
    random = np.random.default_rng(1)

    def draw(beliefs):
        return np.array(
            [
                random.beta(b.a, b.b, DRAWS) if b.fixed is None else np.full(DRAWS, b.fixed)
                for b in beliefs
            ]
        )

    pi, se, sp = draw(design.prevalence), draw(design.sensitivity), draw(design.specificity)
    if design.pooled:
        mean, sd = random.normal(size=(2, DRAWS)) * [[3], [1.5]]
        pi[design.pooled] = special.expit(mean + sd * random.normal(size=pi[design.pooled].shape))
    loading = np.abs(random.normal(size=DRAWS))
    tables = [full_table(design, positive, random, loading) for positive in (se, 1 - sp)]
    weights = np.all([chance >= -1e-12 for table in tables for chance in table.values()], axis=0)
    weights = 1.0 * weights * ((se + sp - 1).sum(axis=0) > 0 if design.label_rule else 1)
    for g, counts in enumerate(populations):
        for key, n in counts.items():
            diseased, healthy = (
                sum(
                    p
                    for cell, p in table.items()
                    if all(k in (c, "?") for c, k in zip(cell, key, strict=False))
                )
                for table in tables
            )
            weights *= (
                pi[g] * diseased * (key[-1] != "H") + (1 - pi[g]) * healthy * (key[-1] != "D")
            ) ** n
    return np.vstack([pi, se, sp]), weights / weights.sum()


@pytest.mark.filterwarnings("ignore::lacewing.errors.ConvergenceWarning")
@pytest.mark.parametrize("name", CASES)
def test_the_posterior_is_the_weighted_prior(name):
    populations, priors, options = CASES[name]
    design = design_for(populations, priors, **options)
    points, weights = weighted_prior(design, populations)
    means = points @ weights
    errors = np.sqrt((points - means[:, None]) ** 2 @ weights**2)
    for identified in [False] if design.groups else [False, True]:
        chosen = specify(design, identified=identified)
        monitor = ["prevalence", "sensitivity", "specificity"]
        fit = chosen.model().sample(
            monitor=monitor, inits=chosen.inits, ess=200, seed=1, progress=False
        )
        summary = fit.summary()
        assert fit.converged
        allowed = 4 * np.hypot(errors, summary["mcse"].fillna(0)) + 1e-9
        assert (abs(summary["mean"] - means) < allowed).all(), (identified, summary, means)
        assert allowed.max() < 0.07
