"""The Stan program of a design, with its data and starting values."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import logit

from lacewing.analyses.prevalence import cells
from lacewing.analyses.prevalence.coordinates import Chart
from lacewing.analyses.prevalence.design import Design
from lacewing.analyses.prevalence.optima import Optima, Surface
from lacewing.analyses.prevalence.patterns import distinct_rows
from lacewing.analyses.prevalence.splits import populations_differ
from lacewing.analyses.programs import Specification, render
from lacewing.posterior.draws import Floats, Indices

_THIN = 200.0  # a bend beyond which the usual coordinates need many small steps
_MOST_SHOWN = 64
_RIVAL = 4.0  # a peak this close to the highest, in log density, gets a chain
_TRIES = 30


def specify(design: Design, chains: int = 4, identified: bool | None = None) -> Specification:
    """`identified` chooses the coordinates, which by default suit the posterior's shape."""
    surface = Surface(design, with_priors=True)
    optima = surface.optima()
    peak = optima.points[0]
    if identified is None:
        is_funnel = design.pooled and not populations_differ(design.splits)  # in those coordinates
        identified = not (design.groups or is_funnel) and surface.bend(peak) > _THIN
    chart = Chart(design, peak) if identified else None
    shown = _shown_rows(design, peak)
    data, tests = _data(design, shown), range(len(design.tests))
    ratios = [
        ("lr_positive", "sensitivity", "(1 - specificity)", _unless_specificity(design, 1)),
        ("lr_negative", "(1 - sensitivity)", "specificity", _unless_specificity(design, 0)),
    ]
    contrasts = list(itertools.combinations(tests, 2))
    program = render(
        "prevalence/model.stan",
        design=design,
        chart=chart,
        mirror=design.can_mirror and (identified or not design.label_rule),
        accuracies=_bounded_accuracies(design),
        shares=[name for name in _free_scalars(design) if name.startswith("c")],
        verified=design.patterns.is_verified.any(),
        overlapping=cells.overlapping_blocks(design),
        nearest=cells.NEAREST_CERTAINTY,
        shown=len(shown),
        ratios=ratios,
        contrasts=contrasts,
        numbered=_numbered,
    )
    differences = [f"{design.tests[j]} - {design.tests[k]}" for j, k in contrasts]
    populations = [design.patterns.populations] if design.patterns.populations else []
    axes = {
        "prevalence": populations,
        "sensitivity": [design.tests],
        "specificity": [design.tests],
        "ppv": [*populations, design.tests],
        "npv": [*populations, design.tests],
        **{name: [[design.tests[j] for j in kept]] for name, *_, kept in ratios},
        **{name: [labels] for name, labels in list(design.labels.items())[3:]},
        "sensitivity_difference": [differences],
        "specificity_difference": [differences],
        "p_disease": [_row_labels(design, shown)],
    }
    axes = {name: labels for name, labels in axes.items() if all(labels)}
    labels = {name: each for name, each in axes.items() if each}
    points = _starting_points(surface, optima, chains)
    if chart is None:
        starts = [_natural_start(design, point) for point in points]
    else:
        data, starts = data | _chart_data(chart), [{"z": z} for z in chart.standardised(points)]
    return Specification(program, data, list(axes), labels, starts)


def _numbered(places: Iterable[int]) -> str:
    return ", ".join(str(place + 1) for place in places)


def _unless_specificity(design: Design, value: float) -> list[int]:
    return [j for j, belief in enumerate(design.specificity) if belief.fixed != value]


def _free_scalars(design: Design) -> dict[str, int]:
    """The program's name for each free accuracy and covariance, and its place in a point."""
    sizes = {"se": design.tests, "sp": design.tests, "cd": design.pairs, "ch": design.pairs}
    names = [f"{stem}{k + 1}" for stem, items in sizes.items() for k in range(len(items))]
    places = enumerate(names, len(design.prevalence))
    return {name: place for place, name in places if design.beliefs[place].fixed is None}


def _bounded_accuracies(design: Design) -> list[tuple[str, str]]:
    """Each must be high enough for the label rule to hold if all that follow it are perfect."""
    names = [name for name in _free_scalars(design) if name.startswith("s")]
    fixed = sum(belief.fixed or 0 for belief in [*design.sensitivity, *design.specificity])
    bounded = []
    for place, name in enumerate(names):
        needed = len(design.tests) - fixed - (len(names) - 1 - place)
        binds = needed > 0 and design.is_halved
        lower = " - ".join([f"{needed:.15g}", *names[:place]])
        bounded.append((name, f"fmax(0, {lower})" if binds else "0"))
    return bounded


def _shown_rows(design: Design, peak: Floats) -> Indices:
    patterns = design.patterns
    values = cells.values_at(design, peak)
    can_occur = np.add(*cells.joint(design, values, patterns.population, patterns.signs)) > 0
    rows = np.flatnonzero(~patterns.is_verified & can_occur)
    return rows if len(rows) <= _MOST_SHOWN else rows[:0]


def _row_labels(design: Design, rows: Indices) -> list[str]:
    patterns, spelled = design.patterns, design.patterns.spelled()
    if not patterns.populations:
        return [spelled[row] for row in rows]
    return [f"{patterns.populations[patterns.population[row]]},{spelled[row]}" for row in rows]


def _data(design: Design, shown: Indices) -> dict[str, Any]:
    patterns = design.patterns
    results = patterns.signs[:, :-1]
    first, which = distinct_rows(np.zeros(len(results), np.intp), results)
    seen = patterns.count > 0
    unknown = [g for g, belief in enumerate(design.prevalence) if belief.fixed is None]
    data = {
        "G": len(design.prevalence),
        "U": len(unknown),
        "unknown": np.add(unknown, 1),
        "prior_a": np.array([design.prevalence[g].a for g in unknown]),
        "prior_b": np.array([design.prevalence[g].b for g in unknown]),
        "fixed_prevalence": [belief.fixed or 0 for belief in design.prevalence],
        "K": len(first),
        "result": results[first],
        "R": int(seen.sum()),
        "population": patterns.population[seen] + 1,
        "pattern": which[seen] + 1,
        "may_be_diseased": 1.0 * (patterns.signs[seen, -1] >= 0),
        "may_be_healthy": 1.0 * (patterns.signs[seen, -1] <= 0),
        "count": patterns.count[seen],
    }
    if design.pooled:
        data["is_pooled"] = 1 * np.isin(unknown, design.pooled)
    if len(shown):
        data["S"] = len(shown)
        data["shown_population"] = patterns.population[shown] + 1
        data["shown_pattern"] = which[shown] + 1
    if design.groups:
        nodes, weights = cells.quadrature()
        data |= {"Q": len(nodes), "node": nodes, "weight": weights}
    if blocks := cells.overlapping_blocks(design):
        signs = np.vstack([cells.every_cell(design, block) for block in blocks])
        data |= {"C": len(signs), "cell": signs}
    return data


def _chart_data(chart: Chart) -> dict[str, Any]:
    centre, spread = chart.centre_and_spread
    shares = len(chart.free_populations)
    data = {
        "D": len(centre),
        "centre": centre,
        "share_spread": np.diag(spread)[:shares],
        "spread": spread[shares:],
        "population_weight": chart.weights,
    }
    return data if chart.strata is None else data | {"strata": chart.strata}


def _starting_points(surface: Surface, optima: Optima, chains: int) -> Floats:
    """About the highest peak and the furthest of its rivals, so that no mode is hidden."""
    random, size = np.random.default_rng(0), len(surface.design.free)
    rivals = optima.points[optima.heights > optima.heights[0] - _RIVAL]
    distances, starts = np.full(len(rivals), np.inf), []
    for _ in range(chains):
        peak = rivals[distances.argmax()]
        distances = np.minimum(distances, np.linalg.norm(rivals - peak, axis=1))
        noise = random.normal(size=(_TRIES, size)) @ surface.spread(peak).T
        logits = surface.logits(peak) + noise * np.geomspace(1, 1e-3, _TRIES)[:, None]
        lowest = optima.heights[0] - _RIVAL - 5 - size
        starts.append(next((x for x in logits if surface.height(x) > lowest), surface.logits(peak)))
    return surface.point(np.array(starts))


def _natural_start(design: Design, point: Floats) -> dict[str, Any]:
    start: dict[str, Any] = {name: point[at] for name, at in _free_scalars(design).items()}
    if len(unknown := design.free[design.free < len(design.prevalence)]):
        shares = point[unknown]
        start |= (
            {"logit_prevalence": logit(shares)} if design.pooled else {"unknown_prevalence": shares}
        )
    if design.groups:
        start["b"] = cells.values_at(design, point).loading
    return start
