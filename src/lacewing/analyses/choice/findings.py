"""A choice model's answer in words, and the reasons to doubt it."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from lacewing.analyses.choice.estimates import AS_SURVEYED, Estimates
from lacewing.analyses.choice.program import Peak
from lacewing.analyses.estimates import condensed
from lacewing.errors import listed


def answers(estimates: Estimates, tables: Mapping[str, pd.DataFrame], cost: int) -> list[str]:
    survey, terms, imputation = estimates.survey, estimates.terms, estimates.imputation
    found = [
        f"{len(survey.first):,} travellers chose among {len(survey.alternatives)} alternatives. "
        f"The constants compare each with {terms.base}."
    ]
    if (peak := estimates.peaks.get("maximum_likelihood")) and not peak.unbounded:
        found[0] += f" The log-likelihood at its maximum is {peak.log_likelihood:.2f}."
    if imputation.groups:
        source = listed(imputation.predictors) or "their alternative"
        found.append(
            f"{len(imputation.joined('rows')):,} blanks were imputed from {source} and the choice "
            "that was made, and the intervals allow for that."
        )
    if "value_of_time" in tables:
        for name, value in condensed(tables["value_of_time"]).to_numpy():
            found.append(f"One unit of {name} is worth {value} in {terms.names[cost]}.")
        if np.mean(estimates.coefficients[:, cost] < 0) < 0.975:
            found.append(
                f"Warning: the data do not show that {terms.names[cost]} puts travellers off, so "
                "a value of time means little."
            )
    for name, rows in tables["shares"].groupby("scenario", sort=False):
        if name != AS_SURVEYED:
            row = rows.iloc[int(rows["change"].abs().argmax())]
            found.append(
                f"With {name!s}, the share of {row['alternative']} moves most: by "
                f"{100 * row['change']:+.1f} points ({100 * row['change_q2.5']:+.1f} to "
                f"{100 * row['change_q97.5']:+.1f}), to {row['share']:.1%}."
            )
    return found


def doubts(estimates: Estimates, peak: Peak, stated: Collection[str]) -> list[str]:
    found = []
    if selected := [each.name for each in estimates.imputation.groups if not each.unselected]:
        found.append(
            f"There is no calibration subset for {listed(selected)}: it is seen only where that "
            "alternative was chosen, and travellers choose the better values. The correction for "
            "that rests on the model's form alone. Fill in the other alternatives for a random "
            "part of the travellers, or add --calibration."
        )
    names = [estimates.terms.names[k] for k in peak.unbounded]
    if not set(names) <= set(stated):
        found.append(
            f"Some choices are predicted perfectly by {listed(names)}, so only the default prior "
            "limits the estimates. Remove a term, or state what is known with --prior."
        )
    return found
