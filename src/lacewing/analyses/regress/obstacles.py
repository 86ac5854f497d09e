"""What the data cannot determine: constant and collinear columns, exact fits and separation."""

from collections.abc import Collection

import numpy as np
from scipy import special

from lacewing.analyses.formulas import INTERCEPT
from lacewing.analyses.regress.priors import slope_names
from lacewing.analyses.regress.regression import Regression, some_of
from lacewing.data.cells import Numbers
from lacewing.errors import ModelError, show_number

_NEARLY_COLLINEAR = 0.1  # the share of a column's sd that is its own: a variance inflation of 100
_NEWTON_STEPS = 20
_LARGEST_SEARCH = 2e9  # rows times columns squared


def verify_estimable(regression: Regression, stated: Collection[str]) -> list[str]:
    """Refuses what only a default prior would decide, and gives cautions about the rest."""
    cautions = _collinearity(regression, stated)
    if regression.family.link == "identity":
        _verify_residuals(regression, stated)
    elif separating := _separating(regression):
        cautions.append(
            f"The data are separated: they fit ever better as {some_of(separating)} "
            f"grow{'s' * (len(separating) == 1)} in size, as when a category has no events. "
            "The data then bound one end of the interval, and only the prior bounds the other."
        )
    return cautions


def _collinearity(regression: Regression, stated: Collection[str]) -> list[str]:
    slopes, spreads, cautions = regression.rows.fixed.slopes, regression.spreads, []
    names = slope_names(regression)
    for k, others in spreads.aliases.items():
        name, span = slopes.names[k], slopes.terms[k][0].span
        if not others:
            problem = f"{name} is {show_number(slopes.values[0, k])} in every row that is used"
            problem += ", so the data say nothing about its effect."
            raise ModelError(span, problem, "Remove it from the formula.")
        partners = [slopes.names[j] for j in others]
        problem = (
            f"{name} is exactly collinear with {some_of(partners)}, so the data cannot tell their "
            "effects apart."
        )
        if len(slopes.names) >= len(regression.table):
            problem = f"There are {len(slopes.names):,} slopes for {len(regression.table):,} rows."
        if not {names[j] for j in (k, *others)} <= {*stated}:
            advice = "Remove a term, or state their priors: --prior 'coefficients=normal(0,1)'."
            raise ModelError(span, problem, advice)
        cautions = [f"{problem} Only the priors do."]
    # Powers and products are collinear with their own parts by construction.
    plain = [len(term) == 1 and term[0].kind == "name" for term in slopes.terms]
    close = np.flatnonzero(spreads.own < _NEARLY_COLLINEAR * spreads.total)
    if len({slopes.terms[k] for k in close}) > 1 and all(plain) and not cautions:
        cautions.append(
            f"{some_of([slopes.names[k] for k in close])} are nearly collinear, so their separate "
            "effects are far less certain than their joint one."
        )
    return cautions


def verify_groups(regression: Regression) -> None:
    seen = set()
    for term, each in zip(regression.design.terms.varying, regression.rows.varying, strict=True):
        span, levels = term.group[0].span, len(each.group.levels)
        if levels == 1:
            problem = f"{each.name} has one level, so nothing can vary between its levels."
            raise ModelError(span, problem, "Remove this term.")
        trials = regression.outcome.trials
        is_count = regression.family.link == "log" or (trials is not None and trials.max() > 1)
        if each.matrix.has_intercept and not is_count and levels == len(regression.table):
            rival = "sigma" if regression.family.link == "identity" else "chance"
            problem = (
                f"Each level of {each.name} has one row, so its sd cannot be told from {rival}."
            )
            raise ModelError(span, problem, "Remove this term.")
        for name, column in zip(each.matrix.names, each.matrix.values.T, strict=True):
            if (each.name, name) in seen:
                advice = "(x | g) has an intercept too. Without one it is (0 + x | g)."
                raise ModelError(span, f"{name} varies by {each.name} in two terms.", advice)
            seen.add((each.name, name))
            if name != INTERCEPT and not np.ptp(column):
                problem = f"{name} is the same in every row, so it has no slope that could vary."
                raise ModelError(span, problem, "Remove it from this term.")


def _standardised(regression: Regression) -> tuple[Numbers, list[str]]:
    slopes, spreads = regression.rows.fixed.slopes, regression.spreads
    kept = [k for k in range(len(slopes.names)) if k not in spreads.aliases]
    x = ((slopes.values - spreads.centre) / spreads.total)[:, kept]
    return x, [slopes.names[k] for k in kept]


def _verify_residuals(regression: Regression, stated: Collection[str]) -> None:
    y, (x, _) = regression.outcome.values - regression.offset, _standardised(regression)
    span, name = regression.response.node.span, regression.outcome.name
    if not np.ptp(y):
        raise ModelError(span, f"{name} is the same in every row, so there is nothing to explain.")
    y = y - y.mean() * regression.rows.fixed.has_intercept
    left = y - x @ np.linalg.lstsq(x, y)[0]
    if len(y) > x.shape[1] + 1 and left @ left < 1e-22 * (y @ y) and "sigma" not in stated:
        problem = f"The predictors determine {name} exactly, so sigma would be 0."
        raise ModelError(span, problem, "See whether one of them was computed from it.")


def _separating(regression: Regression) -> list[str]:
    """The coefficients that Newton's method for the maximum likelihood carries off to infinity."""
    (x, names), outcome = _standardised(regression), regression.outcome
    y, offset = outcome.values, regression.offset
    trials = np.ones(len(y)) if outcome.trials is None else outcome.trials
    if regression.is_ordinal:  # a row is above the cutpoint before it, and below the one after
        cuts = (level := np.unique(y, return_inverse=True)[1]).max()
        above, below = np.flatnonzero(level > 0), np.flatnonzero(level < cuts)
        rows, cut = np.r_[above, below], np.r_[level[above] - 1, level[below]]
        x, offset, trials = np.c_[x[rows], np.eye(cuts)[cut]], offset[rows], trials[rows]
        y = (np.arange(len(rows)) < len(above)).astype(np.float64)
    elif regression.rows.fixed.has_intercept:
        x = np.c_[x, np.ones(len(y))]
    if not x.size or x.size * x.shape[1] > _LARGEST_SEARCH:
        return []
    is_log = regression.family.link == "log"
    eta: Numbers = np.log(y + 0.5) if is_log else special.logit((y + 0.5) / (trials + 1))
    b = step = np.zeros(x.shape[1])
    for _ in range(_NEWTON_STEPS):
        mean = np.exp(eta) if is_log else trials * special.expit(eta)
        weight = mean if is_log else mean * special.expit(-eta)
        pull = x.T @ (weight * (eta - offset - x @ b) + y - mean)
        step = np.linalg.lstsq((x.T * weight) @ x, pull, rcond=1e-15)[0].astype(np.float64)
        b = b + step
        eta = np.minimum(x @ b + offset, 100)
        if np.abs(x @ step).max() < 0.01:
            return []
    moving = np.abs(step[: len(names)]) > 0.01 * np.abs(step).max()
    return [name for name, is_moving in zip(names, moving, strict=True) if is_moving] or [INTERCEPT]
