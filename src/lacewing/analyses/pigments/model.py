"""The Bayesian model's program, data and starting points."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lacewing.analyses.pigments.least_squares import Start
from lacewing.analyses.pigments.mixture import Mixture
from lacewing.analyses.priors import Prior, chosen_priors, parse_prior
from lacewing.analyses.programs import Specification, render
from lacewing.errors import ModelError

_MOST_AMOUNTS = 10_000
_RIVAL = 10  # a minimum within this of the best J may hold some of the posterior


def priors_of(mixture: Mixture, given: Mapping[str, str]) -> dict[str, Prior]:
    # With no floor, data that fit exactly have no posterior. This is a 1% error in the reference.
    floor = float(f"{0.01 * mixture.weights[-1] * mixture.scaled[:, -1].mean():.0e}")
    defaults = {
        "tau": parse_prior("normal(0, 2)", lower=floor),
        "total": parse_prior("normal(0, 1)", lower=0),
    }
    priors = chosen_priors(defaults, given)
    if priors["total"].limits != (0, math.inf):
        raise ModelError("--prior", "the prior of total must allow any positive value.")
    return priors


def specification_of(
    mixture: Mixture, priors: Mapping[str, Prior], is_learned: bool
) -> Specification:
    prior = mixture.ratios
    if (count := len(mixture.names) * len(prior.taxa)) > _MOST_AMOUNTS:
        problem = f"samples times taxa is {count:,}, and the Bayesian limit is {_MOST_AMOUNTS:,}."
        advice = "Analyse each region or season apart, or give --method least-squares."
        raise ModelError("SAMPLES", problem, advice)
    taxon, pigment = np.nonzero(prior.sd)
    data: dict[str, Any] = {"N": len(mixture.names), "K": len(prior.taxa), "P": len(prior.pigments)}
    data |= {"measured": mixture.scaled, "weight": mixture.weights, "stated": prior.mean}
    labels = {name: [mixture.names, prior.taxa] for name in ("share", "amount", "z")}
    labels |= {name: [prior.taxa] for name in ("mean_share", "typical", "steadiness")}
    labels["total"] = [mixture.names]
    monitor = ["mean_share", "tau", "total", "share"]
    if len(taxon):
        data |= {"M": len(taxon), "taxon": taxon + 1, "pigment": pigment + 1}
        data |= {"ratio_mean": prior.mean[taxon, pigment], "ratio_sd": prior.sd[taxon, pigment]}
        pairs = zip(taxon, pigment, strict=True)
        labels["ratio"] = [[f"{prior.pigments[j]} in {prior.taxa[k]}" for k, j in pairs]]
        monitor.insert(2, "ratio")
    program = render(
        "pigments/model.stan", priors=priors, has_free_ratios=len(taxon) > 0, is_learned=is_learned
    )
    return Specification(program, data, monitor, labels)


def started(
    specification: Specification, mixture: Mixture, starts: Sequence[Start], chains: int
) -> Specification:
    """From random ratios a chain can stick where two taxa have changed places."""
    sd, best = mixture.ratios.sd, starts[0].solution.objective
    if not sd.any():
        return specification
    rivals = [each.solution.ratios for each in starts if each.solution.objective < best + _RIVAL]
    rivals.insert(1, rivals[-1])
    inside = [np.maximum(ratios, 0.05 * sd)[sd > 0] for ratios in rivals]
    return replace(specification, inits=[{"ratio": inside[k % len(inside)]} for k in range(chains)])
