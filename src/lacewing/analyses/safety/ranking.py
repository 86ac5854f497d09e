"""Countermeasures ranked from experts' ratings and earlier studies, after Washington and Oh."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from lacewing.analyses.options import Sampling
from lacewing.analyses.result import Result
from lacewing.analyses.safety.beliefs import Factor, Moments
from lacewing.analyses.safety.panel import Ratings, read_ratings
from lacewing.analyses.safety.ranking_report import findings, sections
from lacewing.data import Table
from lacewing.data.headings import folded
from lacewing.errors import ModelError, did_you_mean
from lacewing.posterior import Summary
from lacewing.posterior.diagnostics import diagnose
from lacewing.posterior.draws import Floats

_DRAWS, _MOST_MEASURES = 20_000, 500
_CONFLICT = 3  # standard deviations
_LEAST_SD = 1e-6


class _Unranked(Exception):
    """Why a countermeasure's ratings give no distribution."""


@dataclass(frozen=True)
class _Measure:
    """`draws` holds the AMF over all crashes, and then that where the measure applies."""

    ratings: Ratings
    rated: Moments
    studied: Factor | None
    posterior: Factor
    draws: Floats


def ranking(
    table: Table,
    studies: Table | None,
    costs: Table | None,
    crashes: float,
    family: str,
    options: Sampling,
) -> Result:
    ratings = read_ratings(table)
    if len(ratings) > _MOST_MEASURES:
        problem = f"There are {len(ratings):,} countermeasures, and the limit is {_MOST_MEASURES}."
        raise ModelError(table.origin, problem)
    largest = max(float(each.applicable().factors.max(initial=0)) for each in ratings.values())
    if largest > 1 and family == "beta":
        raise ModelError("--family", f"a beta cannot describe a rating of {largest:g}.")
    earlier = {} if studies is None else _read_studies(studies, ratings, family)
    prices = None if costs is None else _read_costs(costs, ratings)
    measures, unranked = {}, []
    for name, own in ratings.items():
        found = earlier.get(name, [])
        may_harm = largest > 1 or any(map(_may_harm, found))
        is_gamma = family == "gamma" or (family == "auto" and may_harm)
        random = np.random.default_rng([options["seed"], *name.encode()])
        try:
            measures[name] = _measure(own, found, is_gamma, random)
        except _Unranked as reason:
            unranked.append(f"{name} is not ranked: {reason}.")
    if not measures:
        raise ModelError(table.origin, "No countermeasure can be ranked.", "\n".join(unranked[:5]))

    draws = np.stack([each.draws for each in measures.values()], -1)
    names = [f"{stem}[{name}]" for stem in ("amf", "amf_applicable") for name in measures]
    summary = Summary(names, diagnose(np.hstack(list(draws))[None])).to_frame()
    ranks = _ranks(list(measures), draws[0], summary[: len(measures)], crashes, prices)
    tables = {
        "ranking": ranks,
        "evidence": pd.DataFrame(_evidence(n, measures[n]) for n in ranks["countermeasure"]),
        "summary": summary.reset_index(drop=True),
    }
    conflicts = [
        f"The experts put {name} at {each.rated.mean:.2f} and a study at {study.mean:.2f}. They "
        "disagree by more than chance, so the combined interval is too narrow."
        for name, each in measures.items()
        for study in earlier.get(name, [])
        if abs(each.rated.mean - study.mean)
        > _CONFLICT * math.sqrt(each.rated.variance + study.variance)
    ]
    notes = []
    if largest > 1:
        notes.append(f"Ratings reach {largest:g}. One above 1 says that a measure adds crashes.")
    said = [*findings(ranks, crashes), *unranked]
    body = partial(sections, tables, crashes)
    return Result("Countermeasures ranked", said, tables, body, notes=notes, doubts=conflicts)


def _measure(
    ratings: Ratings, studies: list[Moments], is_gamma: bool, random: np.random.Generator
) -> _Measure:
    applicable = ratings.applicable()
    if not len(applicable.factors):
        raise _Unranked("no expert found that it applies to any crash")
    if min(applicable.sizes) < 2:
        raise _Unranked("it needs ratings from at least two experts and for two crashes")
    rated = Moments(*applicable.moments(random))
    if rated.variance < _LEAST_SD**2:
        raise _Unranked(f"every rating is {rated.mean:g}, which gives no measure of uncertainty")
    factors = [Factor.matching(each, is_gamma) for each in (rated, *studies)]
    posterior = Factor.product(factors)
    if not (factors[0].is_proper and posterior.is_proper):
        raise _Unranked(f"its ratings, with a mean of {rated.mean:.2f}, are too few or too divided")
    mean, variance = ratings.whether_applicable().moments(random)
    share: Floats | float = mean
    if variance:  # a share that the panel barely knows keeps its mean, and the weight of one rating
        share = Factor.matching(Moments(mean, min(variance, mean * (1 - mean) / 2)), False).draw(
            _DRAWS, random
        )
    amf = posterior.draw(_DRAWS, random)
    studied = Factor.product(factors[1:]) if studies else None
    return _Measure(ratings, rated, studied, posterior, np.stack([1 - share * (1 - amf), amf]))


def _ranks(
    names: list[str],
    draws: Floats,
    summary: pd.DataFrame,
    crashes: float,
    prices: dict[str, float] | None,
) -> pd.DataFrame:
    def chance_of_best(merits: Floats) -> Floats:
        return np.bincount(merits.argmax(1), minlength=len(names)) / len(merits)

    table = pd.DataFrame(
        {
            "rank": summary["mean"].rank(method="min").astype(int),
            "countermeasure": names,
            "amf": summary["mean"],
            "amf_q2.5": summary["q2.5"],
            "amf_q97.5": summary["q97.5"],
            "cautious_rank": summary["q97.5"].rank(method="min").astype(int),
            "p_best": chance_of_best(-draws),
            "crashes_saved": crashes * (1 - summary["mean"]),
        }
    )
    if prices is not None:
        table["cost"] = cost = np.array([prices[name] for name in names])
        for end, opposite in [("", "mean"), ("_q2.5", "q97.5"), ("_q97.5", "q2.5")]:
            table[f"saved_per_cost{end}"] = crashes * (1 - summary[opposite]) / cost
        table["p_best_value"] = chance_of_best((1 - draws) / cost)
    return table.sort_values("rank", kind="stable", ignore_index=True)


def _evidence(name: str, measure: _Measure) -> dict[str, object]:
    applicable, studied = measure.ratings.applicable(), measure.studied
    low, high = measure.posterior.interval
    return {
        "countermeasure": name,
        "experts": applicable.sizes[0],
        "crashes": applicable.sizes[1],
        "applies_to": len(applicable.factors) / len(measure.ratings.factors),
        "rating": measure.rated.mean,
        "rating_sd": math.sqrt(measure.rated.variance),
        "studies": studied.mean if studied and studied.is_proper else math.nan,
        "combined": measure.posterior.mean,
        "combined_q2.5": low,
        "combined_q97.5": high,
        "distribution": measure.posterior.name,
    }


def _may_harm(study: Moments) -> bool:
    """Whether its 95% interval passes 1, or no beta has its moments."""
    mean, variance = study
    return mean + 1.96 * math.sqrt(variance) > 1 or variance >= mean * (1 - mean)


def _read_studies(table: Table, rated: Collection[str], family: str) -> dict[str, list[Moments]]:
    factor = next((name for name in ("amf", "cmf", "mean") if name in table), "amf")
    spread = "se" if "se" in table and "sd" not in table else "sd"
    means, sds = (table.numbers(name, lower=_LEAST_SD, upper=10) for name in (factor, spread))
    studies = defaultdict(list)
    for row, name in enumerate(_rated_names(table, rated)):
        study = Moments(float(means[row]), float(sds[row]) ** 2)
        if family == "beta" and not Factor.matching(study, False).is_proper:
            problem = f"no beta has a mean of {means[row]:g} and an sd of {sds[row]:g}."
            raise table.error(row, spread, problem, "Use --family gamma.")
        studies[name].append(study)
    return studies


def _read_costs(table: Table, rated: Collection[str]) -> dict[str, float]:
    costs: dict[str, float] = {}
    amounts = table.numbers("cost", lower=0)
    for row, name in enumerate(_rated_names(table, rated)):
        if name in costs or not amounts[row]:
            problem = f"{name} already has a cost." if name in costs else "it must be above 0."
            raise table.error(row, "cost", problem)
        costs[name] = float(amounts[row])
    if absent := [name for name in rated if name not in costs]:
        raise ModelError(table.origin, f"There is no cost for {absent[0]}.")
    return costs


def _rated_names(table: Table, rated: Collection[str]) -> list[str]:
    """A misspelt name is refused, or its row would be dropped unseen."""
    known, names = {folded(name): name for name in rated}, []
    for row, name in enumerate(table.labels("countermeasure").tolist()):
        if folded(name) not in known:
            advice = did_you_mean(name, rated) or "Remove the row, or add its ratings."
            raise table.error(row, "countermeasure", f"no expert rated {name}.", advice)
        names.append(known[folded(name)])
    return names
