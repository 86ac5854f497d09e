"""The answer in plain words."""

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import written
from lacewing.analyses.regress.accuracy import Accuracy
from lacewing.analyses.regress.estimates import QUANTILES, Estimates
from lacewing.analyses.regress.predictive import Replicates
from lacewing.analyses.regress.regression import Regression, some_of
from lacewing.errors import listed
from lacewing.report.cells import number

_MOST_EFFECTS = 6


def findings(
    regression: Regression,
    estimates: Estimates,
    naive: Estimates | None,
    accuracy: Accuracy | None,
    replicates: Replicates | None,
) -> list[str]:
    sentences = [_what_was_fitted(regression), *_effects(regression, estimates, naive)]
    if "sd" in estimates.names:
        spreads = [f"{name} is {_interval(row)}" for name, row in estimates.of("sd").iterrows()]
        sentences.append(f"Between groups, {some_of(spreads, 4)}.")
    if accuracy is not None:
        sentences += _adjustment(regression, estimates, accuracy)
    return sentences + (replicates.misfits() if replicates else [])


def _interval(row: pd.Series, is_ratio: bool = False) -> str:
    figures = row[QUANTILES].to_numpy(float)
    figures = np.exp(np.minimum(figures, 700)) if is_ratio else figures
    return written(*figures)


def _what_was_fitted(regression: Regression) -> str:
    outcome, rows = regression.outcome, regression.rows
    sizes = {each.name: len(each.group.levels) for each in rows.varying}
    groups = listed([f"{size:,} levels of {name}" for name, size in sizes.items()])
    text = f"{regression.family.title} regression of {outcome.name} on {len(outcome.values):,} rows"
    text += f" in {groups}." if groups else "."
    if outcome.levels:
        text += (
            f" The order is {' < '.join(outcome.levels)}; a ratio above 1 favours higher levels."
        )
    if references := [f"{name} is {level}" for name, level in regression.design.references.items()]:
        text += f" The reference is where {some_of(references)}." * rows.fixed.has_intercept
    return f"{text} Figures are medians with 95% credible intervals."


def _effects(regression: Regression, estimates: Estimates, naive: Estimates | None) -> list[str]:
    slopes, ratio = estimates.of("b"), regression.family.ratio
    clarity = (slopes["mean"] / slopes["sd"]).abs()
    shown = slopes[slopes.index.isin(clarity.nlargest(_MOST_EFFECTS).index)]
    sentences = []
    for name, row in shown.iterrows():
        text = f"The {ratio or 'coefficient'} for {name} is {_interval(row, bool(ratio))}"
        if naive is not None:
            ignoring = _interval(naive.summary.loc[[name]].iloc[0], bool(ratio))
            text += f", and {ignoring} if misclassification is ignored"
        sentences.append(f"{text}.")
    if len(slopes) > len(shown):
        sentences.append(f"Those are the clearest of {len(slopes):,} coefficients.")
    return sentences


def _adjustment(regression: Regression, estimates: Estimates, accuracy: Accuracy) -> list[str]:
    readings, sentences = accuracy.readings, []
    if not readings.is_ordered:
        outcome = regression.outcome
        read = outcome.shares if regression.has_hidden_outcome else readings.at_face_value
        share = float(np.average(read, weights=outcome.trials))
        sentences.append(
            f"The true prevalence of {readings.about.subject} in these rows is "
            f"{_interval(estimates.of('prevalence').iloc[0])}, against "
            f"{number(share)} as read."
        )
        sentences += _conflict(accuracy, share) if accuracy.rests_on_priors else []
    if accuracy.rests_on_priors:
        sentences.append(
            "The adjustment rests on what was stated about accuracy, which these data can hardly "
            "check. More rows would not remove that dependence."
        )
    if regression.family.link == "log":
        sentences.append("Each row is taken to be one individual, with one true exposure.")
    if len(readings.about.readings) > 1:
        sentences.append("The readings are assumed to err independently, given the truth.")
    return sentences


def _conflict(accuracy: Accuracy, share: float) -> list[str]:
    """One test reads positive at a rate between its false positive rate and its sensitivity."""
    if len(accuracy.chances) > 2:
        return []
    sensitivity, specificity = (chance.belief.mean for chance in accuracy.chances)
    if 1 - specificity < share < sensitivity:
        return []
    return [
        f"With the stated accuracy, a share of {number(1 - specificity)} to {number(sensitivity)} "
        "should read positive whatever the truth. These data lie outside that range, so the "
        "adjusted figures owe much to the priors: check the sensitivity and specificity."
    ]
