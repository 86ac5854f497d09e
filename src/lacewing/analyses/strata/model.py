"""The program for a stratified study, with its data and starting values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import logit

from lacewing.analyses.beta_statements import FLAT, Belief
from lacewing.analyses.prevalence.design import Design
from lacewing.analyses.priors import Prior, parse_prior
from lacewing.analyses.programs import Specification, render
from lacewing.analyses.strata.spread import DEFAULT_PRIORS, MEASURES
from lacewing.posterior.draws import Floats

# Many flat priors, one for each stratum, would together insist that the disease is common.
PRIORS = DEFAULT_PRIORS | {
    "mean_logit_prevalence": parse_prior("normal(0, 3)"),
    "sd_logit_prevalence": parse_prior("normal(0, 1.5)", lower=0),
}


def specify(
    design: Design, priors: Mapping[str, Prior], expected: Floats | None, chains: int
) -> Specification:
    patterns = design.patterns
    beliefs = dict(zip(MEASURES, (design.sensitivity, design.specificity), strict=True))
    varying = {m: [j for j, each in enumerate(beliefs[m]) if each.fixed is None] for m in MEASURES}
    is_seen = patterns.count > 0
    data: dict[str, Any] = {
        "K": len(patterns.populations),
        "J": len(design.tests),
        "R": is_seen.sum(),
        "stratum": patterns.population[is_seen] + 1,
        "result": patterns.signs[is_seen],
        "count": patterns.count[is_seen],
        "prior_a": [0 if belief == FLAT else belief.a for belief in design.prevalence],
        "prior_b": [belief.b for belief in design.prevalence],
    }
    shares = 0.5 if expected is None else np.clip(expected / (patterns.sizes + 1), 1e-9, 0.9)
    data["baseline"] = logit(shares * np.ones(data["K"]))
    strata, tests = patterns.populations, design.tests
    labels = {measure: [tests] for measure in MEASURES}
    labels |= {"prevalence": [strata], "true_cases": [strata], "total_true_cases": []}
    if expected is not None:
        data |= {"people": patterns.sizes, "expected": expected}
        labels |= {"sir": [strata], "underlying_sir": [strata], "total_sir": []}
    for measure, own in varying.items():
        labels |= {f"new_{measure}": [tests], f"stratum_{measure}": [strata, tests]}
        labels |= {f"sd_logit_{measure}": [[tests[j] for j in own]]} if own else {}
    program = render(
        "strata/model.stan",
        beliefs=beliefs,
        varying=varying,
        priors=priors,
        has_expected=expected is not None,
    )
    inits = [_start(design, beliefs, chain) for chain in range(min(chains, 8))]
    named = {name: axes for name, axes in labels.items() if axes}
    return Specification(program, data, list(labels), named, inits)


def _start(design: Design, beliefs: Mapping[str, Sequence[Belief]], chain: int) -> dict[str, Any]:
    """From classes guessed by a vote of the tests: never mirrored, but differing by chain."""
    patterns, random = design.patterns, np.random.default_rng(chain)
    results, status = patterns.signs[:, :-1], patterns.signs[:, -1]
    guess = np.where(status, status > 0, (1 + np.sign(results.sum(axis=1))) / 2)
    cases = np.bincount(patterns.population, guess * patterns.count, len(patterns.sizes))
    start: dict[str, Any] = {"logit_prevalence": logit((cases + 1) / (patterns.sizes + 2))}
    for measure, share, sign in zip(MEASURES, (guess, 1 - guess), (1, -1), strict=True):
        weights, own = share * patterns.count, beliefs[measure]
        voted = (weights @ (results == sign) + 3) / (weights @ (results != 0) + 4)
        centres = [
            logit(value if belief.is_flat else belief.mean)
            for value, belief in zip(voted, own, strict=True)
            if belief.fixed is None
        ]
        if centres:
            means = centres + random.normal(0, 0.2, len(centres))
            start[f"mean_logit_{measure}"] = means
            start[f"sd_logit_{measure}"] = np.full(len(means), 0.4)
            start[f"logit_{measure}"] = random.normal(means, 0.2, (len(cases), len(means)))
    return start
