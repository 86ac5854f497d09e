"""How often the 95% intervals of `network`, `dose` and `safety` hold simulated truth.

    python benchmarks/figures/decisions.py [REPEATS]

Exits 1 if one covers too seldom by three standard errors, or, where it is exact, too often.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

import lacewing as lw
from lacewing.analyses.dose.crm import Crm
from lacewing.analyses.dose.trials import Protocol, Trials
from lacewing.analyses.safety.beliefs import Factor, Moments
from lacewing.analyses.safety.panel import Ratings

IRRIGATION = Path(__file__).parents[2] / "examples" / "irrigation.bif"


def holds(ends, truth):
    return (ends[0] <= truth) & (truth <= ends[1])


def network(repeats, random):
    """P(outbreak | many pathogens), by hand from tables drawn as the model says."""
    count, size = 100 * repeats, 30
    source = random.beta(0.05 * size, 0.95 * size, count)
    treatment = random.dirichlet(size * np.array([0.9, 0.08, 0.02]), count)
    stated = np.array([[0.02, 0.2, 0.8], [0.15, 0.8, 0.8]])
    high = random.beta(size * stated, size * (1 - stated), (count, 2, 3))
    usual, outbreak = (high * treatment[:, None]).sum(-1).T
    truth = source * outbreak / (source * outbreak + (1 - source) * usual)
    question = {"query": "source=outbreak", "given": "pathogens=high", "sample_size": size}
    row = lw.network(IRRIGATION, **question, seed=1).summary().iloc[0]
    yield "network", holds((row["q2.5"], row["q97.5"]), truth), "exact"


def crm(repeats, random):
    skeleton = np.array([0.1225, 0.204, 0.3, 0.4018, 0.5013])
    design = Crm(Protocol(0.3, skeleton, list("12345"), 0.35, 10, 30, 3, 4, 1, False, 1.158))
    treated, found = np.array([[3, 6, 12, 6, 3]]), []
    for beta in random.normal(0, 1.158, 5 * repeats):
        rates = skeleton ** np.exp(beta)
        ends = design.estimates(Trials(treated, random.binomial(treated, rates), None, None))
        found.append(holds((ends["q2.5"][3], ends["q97.5"][3]), rates[2]))
    yield "dose: CRM's rate", found, "exact"


def panels(repeats, random):
    """Ratings on the four-point scale, with a fifth blank and a true mean of 0.6."""
    for experts, crashes, by_expert, by_crash in [
        (5, 30, 0.2, 0.1),
        (12, 30, 0.2, 0.2),
        (12, 8, 0.05, 0.3),
    ]:
        ours, resampled = [], []
        for _ in range(2 * repeats):
            chances = random.uniform(-by_expert, by_expert, (experts, 1)) + 0.6
            factors = random.binomial(3, chances + random.uniform(-by_crash, by_crash, crashes)) / 3
            factors[random.random(factors.shape) < 0.2] = np.nan
            ratings = Ratings(
                *np.indices(factors.shape).reshape(2, -1), factors.ravel()
            ).applicable()
            means = ratings.resampled_means(random)
            for found, moments in [
                (ours, ratings.moments(random)),
                (resampled, (means.mean(), means.var())),
            ]:
                found.append(holds(Factor.matching(Moments(*moments), False).interval, 0.6))
        yield f"safety: {experts} experts, {crashes} crashes", ours, "at least"
        yield "    by resampling alone", resampled, "shown"


def before_after(repeats, random):
    """The 60 sites of 300 with the worst records are treated, and the true AMF is 0.8."""
    full, hauer, naive = [], [], []
    for seed in range(repeats):
        traffic = random.lognormal(9, 0.5, 360)
        rates = 2e-3 * traffic**0.85 * random.gamma(3, 1 / 3, 360)
        counts = random.poisson(rates)
        worst = 60 + np.argsort(-counts[60:])[:60]
        reference = {"years": np.ones(60), "major": traffic[:60], "crashes": counts[:60]}
        treated = {
            "years": np.ones(60),
            "major_before": traffic[worst],
            "major_after": 1.1 * traffic[worst],
            "crashes_before": counts[worst],
            "crashes_after": random.poisson(0.8 * 1.1**0.85 * rates[worst]),
        }
        result = lw.safety(treated=treated, reference=reference, seed=seed, progress=False)
        ends = result["estimates"][["amf_q2.5", "amf_q97.5"]].to_numpy()
        for found, each in zip((full, hauer, naive), ends, strict=True):
            found.append(holds(each, 0.8))
    yield "safety: before and after, 60 reference sites", full, "exact"
    yield "    Hauer's interval", hauer, "shown"
    yield "    the naive interval", naive, "shown"


def main(repeats=400):
    warnings.simplefilter("ignore", lw.ConvergenceWarning)
    misses = 0
    for check in (network, crm, panels, before_after):
        for name, found, rule in check(repeats, np.random.default_rng(1)):
            errors = (np.mean(found) - 0.95) / np.sqrt(0.95 * 0.05 / len(found))
            is_missed = {"exact": abs(errors) > 3, "at least": errors < -3, "shown": False}[rule]
            misses += is_missed
            print(f"{name}: {np.mean(found):.1%} of {len(found):,}", *["MISSED"] * bool(is_missed))
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
