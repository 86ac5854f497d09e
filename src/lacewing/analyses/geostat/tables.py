"""The tables of a geostatistical analysis."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import interval
from lacewing.analyses.geostat.groups import ALL
from lacewing.analyses.geostat.landscape import Landscape
from lacewing.analyses.geostat.prediction import Prediction
from lacewing.analyses.geostat.survey import Survey, with_any
from lacewing.ir.ops import Values


def _with_all(names: Sequence[str], values: Values, axis: int) -> Values:
    """The sum comes first, unless it is all that there is."""
    return np.concatenate([values.sum(axis, keepdims=True), values], axis) if names else values


def _estimates(name: str, draws: Values) -> dict[str, Values]:
    """The mean, so that parts add up to their whole, and a 95% interval. Draws are last."""
    flat = draws.reshape(-1, draws.shape[-1]).T
    _, lower, upper = interval(flat)
    return {name: flat.mean(axis=0), f"{name}_q2.5": lower, f"{name}_q97.5": upper}


def _keys(**levels: Sequence[object]) -> pd.DataFrame:
    return pd.MultiIndex.from_product([*levels.values()], names=[*levels]).to_frame(index=False)


def _share(part: Values, whole: Values) -> Values:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def totals(survey: Survey, land: Landscape, found: Prediction) -> pd.DataFrame:
    groups = [each.name for each in land.groups if each.values]
    people = _with_all(groups, _with_all(land.regions, found.people, 0), 1)
    infected = with_any(_with_all(groups, _with_all(land.regions, found.infected, 0), 1), 2)
    table = _keys(region=[ALL, *land.regions], group=[ALL, *groups], intensity=survey.outcomes)
    if land.has_people:
        table["population"] = np.repeat(people.ravel(), len(survey.outcomes)).round()
        table = table.assign(**{k: v.round() for k, v in _estimates("infected", infected).items()})
    return table.assign(**_estimates("prevalence", _share(infected, people[..., None, None])))


def above_thresholds(
    land: Landscape, found: Prediction, thresholds: Sequence[float]
) -> pd.DataFrame:
    people = _with_all(land.regions, found.people.sum(axis=1), 0)[:, None, None]
    above = _with_all(land.regions, found.above, 0)
    infected = _with_all(land.regions, found.infected.sum(axis=(1, 2)), 0)[:, None]
    table = _keys(region=[ALL, *land.regions], threshold=thresholds)
    if land.has_people:
        table = table.assign(**{k: v.round() for k, v in _estimates("people", above).items()})
    exceeds = (infected > people * np.array(thresholds)[:, None]).mean(axis=-1)
    exceeds = np.where(people[..., 0] > 0, exceeds, np.nan).ravel()
    return table.assign(**_estimates("share", _share(above, people)), p_region_above=exceeds)


def sites(survey: Survey, chances: Values) -> pd.DataFrame:
    """`chances` is (row, draw, class)."""
    by_row, outcomes = survey.counts.sum(axis=1), len(survey.outcomes)
    examined = survey.by_site(by_row)
    cases = with_any(survey.by_site(survey.counts[:, 1:]), 1)
    fitted = with_any(survey.by_site(chances * by_row[:, None, None]), 2) / examined[:, None, None]
    columns = {
        "x": np.repeat(survey.places.x, outcomes),
        "y": np.repeat(survey.places.y, outcomes),
        "intensity": np.tile(survey.outcomes, len(examined)),
        "examined": np.repeat(examined, outcomes).astype(int),
        "infected": cases.ravel().astype(int),
        "observed": (cases / examined[:, None]).ravel(),
    }
    return pd.DataFrame(columns | _estimates("fitted", fitted.transpose(0, 2, 1)))
