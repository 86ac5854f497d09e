"""The Stan program of a design, with its data and starting values."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from lacewing.analyses.prevalence import cells
from lacewing.analyses.prevalence.coordinates import Chart
from lacewing.analyses.prevalence.design import Design
from lacewing.analyses.prevalence.optima import Optima, Surface
from lacewing.analyses.prevalence.patterns import distinct_rows
from lacewing.analyses.programs import Specification, render
from lacewing.posterior.draws import Floats, Indices

_THIN = 100  # the variance along the loosest direction, times the number of people
_MOST_SHOWN = 64
_RIVAL = 3.0  # a peak this close to the highest, in log density, gets a chain
_TRIES = 200


def specify(design: Design, chains: int = 4, identified: bool | None = None) -> Specification:
    """`identified` chooses the coordinates, which by default suit the posterior's shape."""
    surface = Surface(design, with_priors=True)
    optima = surface.optima()
    peak = optima.points[0]
    if identified is None:
        identified = not design.groups and _is_thin(surface, peak)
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
        is_halved=design.label_rule or design.can_mirror,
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
    if chart is None:
        return Specification(program, data, list(axes), labels, _starts(surface, optima, chains))
    return Specification(program, data | _chart_data(chart), list(axes), labels)


def _numbered(places: Iterable[int]) -> str:
    return ", ".join(str(place + 1) for place in places)


def _unless_specificity(design: Design, value: float) -> list[int]:
    return [j for j, belief in enumerate(design.specificity) if belief.fixed != value]


def _is_thin(surface: Surface, peak: Floats) -> bool:
    free = peak[surface.design.free]
    if not free.size:
        return False
    loosest = np.linalg.norm(surface.spread(peak) * (free * (1 - free))[:, None], 2)
    return bool(loosest**2 * surface.design.patterns.count.sum() > _THIN)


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
        binds = needed > 0 and (design.label_rule or design.can_mirror)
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
    centre, spread = chart.centre_and_spread()
    shares = len(chart.free_populations)
    data = {
        "D": len(centre),
        "centre": centre,
        "share_spread": np.diag(spread)[:shares],
        "spread": spread[shares:],
        "population_weight": chart.weights,
    }
    return data if chart.strata is None else data | {"strata": chart.strata}


def _starts(surface: Surface, optima: Optima, chains: int) -> list[dict[str, Any]]:
    """Scattered about the highest peak, and about any that rival it so that none is hidden."""
    design, random, distinct = surface.design, np.random.default_rng(0), optima.distinct()
    peaks = distinct.points[distinct.heights > distinct.heights[0] - _RIVAL]
    starts = []
    for peak in itertools.islice(itertools.cycle(peaks), chains):
        noise = random.normal(size=(_TRIES, len(design.free))) @ surface.spread(peak).T
        logits = surface.logits(peak) + noise * np.geomspace(1, 1e-3, _TRIES)[:, None]
        lowest = surface.height(surface.logits(peak)) - 5 - 2 * len(design.free)
        point = surface.point(next((x for x in logits if surface.height(x) > lowest), logits[-1]))
        start: dict[str, Any] = {name: point[at] for name, at in _free_scalars(design).items()}
        if len(unknown := design.free[design.free < len(design.prevalence)]):
            start["unknown_prevalence"] = point[unknown]
        if design.groups:
            start["b"] = cells.values_at(design, point).loading
        starts.append(start)
    return starts
