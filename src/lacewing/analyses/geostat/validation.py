"""Sites predicted by fits that never saw them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lacewing.analyses.estimates import interval
from lacewing.analyses.geostat.model import Draws, Geostatistics, chances, odds_of
from lacewing.analyses.geostat.survey import Survey, with_any
from lacewing.analyses.options import Sampling
from lacewing.analyses.programs import fit_all
from lacewing.ir.ops import Values
from lacewing.model import Fit

PARTS = 5
_MOST_SITES_FOR_ALL_PARTS = 600
_DRAWS = 1_000
_BRIEF: Sampling = {"chains": 2, "ess": 100}  # the errors are averaged over many sites


@dataclass(frozen=True, eq=False)
class Validation:
    """`sites` has a row for each held-out site and outcome."""

    fits: dict[str, Fit]
    sites: pd.DataFrame

    def table(self) -> pd.DataFrame:
        rows = []
        for outcome, own in self.sites.groupby("intensity", sort=False):
            error = own["predicted"] - own["observed"]
            rows.append(
                {
                    "intensity": outcome,
                    "sites": len(own),
                    "mean_error": error.mean(),
                    "mean_absolute_error": error.abs().mean(),
                    "rmse": np.sqrt((error**2).mean()),
                    "rmse_of_average": np.sqrt(((own["average"] - own["observed"]) ** 2).mean()),
                    "coverage": own["observed"].between(own["lower"], own["upper"]).mean(),
                }
            )
        return pd.DataFrame(rows)


def validate(
    model: Geostatistics, survey: Survey, folds: int | None, options: Sampling
) -> Validation | None:
    """Holds out `folds` fifths of the sites in turn."""
    size, random = len(survey.points), np.random.default_rng([options["seed"], 2])
    if folds is None:
        folds = PARTS if size <= _MOST_SITES_FOR_ALL_PARTS else 1
    if not folds:
        return None
    part = random.permutation(size) % PARTS
    kept = {f"Without fifth {k + 1} of the sites": part != k for k in range(folds)}
    known = {name: survey.of_sites(each) for name, each in kept.items()}
    lesser = {k: replace(model.specification(v), monitor=["sigma"]) for k, v in known.items()}
    fits = fit_all(lesser, options | _BRIEF)
    tables = [
        _held_out(survey.of_sites(~kept[name]), seen, model.draws(seen, fits[name], _DRAWS), random)
        for name, seen in known.items()
    ]
    return Validation(fits, pd.concat(tables, ignore_index=True))


def row_chances(survey: Survey, draws: Draws, effects: ArrayLike) -> Values:
    """(row, draw, class): the chances, given each class's (site, draw) effects."""
    x = np.column_stack([np.ones(len(survey.x)), survey.x])
    log_odds = np.asarray(effects)[:, survey.site] + x @ draws.fixed
    return np.moveaxis(chances(odds_of(log_odds)), 0, -1)


def _held_out(new: Survey, seen: Survey, draws: Draws, random: np.random.Generator) -> pd.DataFrame:
    effects = [
        field.simulate(new.points, random) + random.normal(0, tau, (len(new.points), len(draws)))
        for field, tau in zip(draws.fields, draws.tau, strict=True)
    ]
    chance, examined = row_chances(new, draws, effects), new.counts.sum(axis=1).astype(int)
    whole = np.concatenate([chance, np.zeros_like(chance[..., :1])], axis=-1)  # for the uninfected
    replicates = random.multinomial(examined[:, None], whole * (1 - 1e-12))[..., :-1]

    def prevalence(cases: Values) -> Values:
        """From (row, draw, class) to (draw, outcome and site)."""
        shares = with_any(new.by_site(cases), -1) / new.by_site(examined)[:, None, None]
        return shares.transpose(1, 2, 0).reshape(cases.shape[1], -1)

    _, lower, upper = interval(prevalence(replicates))
    average = with_any(seen.counts[:, 1:].sum(axis=0), 0) / seen.counts.sum()
    return pd.DataFrame(
        {
            "intensity": np.repeat(new.outcomes, len(new.points)),
            "x": np.tile(new.places.x, len(new.outcomes)),
            "y": np.tile(new.places.y, len(new.outcomes)),
            "observed": prevalence(new.counts[:, None, 1:])[0],
            "predicted": prevalence(chance * examined[:, None, None]).mean(axis=0),
            "lower": lower,
            "upper": upper,
            "average": np.repeat(average, len(new.points)),
        }
    )
