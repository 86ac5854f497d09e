"""What strata and studies share: accuracy that varies between them on the logit scale."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import interval, interval_columns, pooled
from lacewing.analyses.priors import parse_prior
from lacewing.model import Fit
from lacewing.posterior.draws import Floats
from lacewing.report.document import Plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = ("sensitivity", "specificity")
# Flat on the probability. A normal tail would drag a specificity of 0.999 down, and inflate its sd.
DEFAULT_PRIORS = {
    **{f"mean_logit_{each}": parse_prior("logistic(0, 1)") for each in MEASURES},
    **{f"sd_logit_{each}": parse_prior("normal(0, 1)", lower=0) for each in MEASURES},
}
MOST_DRAWN = 60


def accuracy_columns(fit: Fit, prefix: str = "") -> dict[str, Floats]:
    return {
        name: values
        for each in MEASURES
        for name, values in interval_columns(pooled(fit[prefix + each]), each).items()
    }


def pooled_and_new(fit: Fit, unit: str) -> pd.DataFrame:
    """The accuracy in a typical unit, and in one that has not been seen."""
    parts = {"pooled": "", f"a new {unit}": "new_"}
    return pd.concat(
        [pd.DataFrame({unit: name, **accuracy_columns(fit, p)}) for name, p in parts.items()],
        ignore_index=True,
    )


def accuracy_forest(
    fit: Fit, unit: str, labels: Sequence[str], test: int | None = None, name: str = "the test"
) -> Plot:
    """`test` chooses along the last axis, where the model has one."""
    shown = min(len(labels), MOST_DRAWN)

    def rows(measure: str) -> Floats:
        own, typical, new = (pooled(fit[p + measure]) for p in (f"{unit}_", "", "new_"))
        joined = np.concatenate([own[:, :shown], typical[:, None], new[:, None]], axis=1)
        return interval(joined if test is None else joined[..., test])

    which = f"the first {shown}" if shown < len(labels) else f"each {unit}"
    names = [*labels[:shown], "Pooled", f"A new {unit}"]
    return Plot(
        partial(_draw, names, {measure: rows(measure) for measure in MEASURES}),
        f"The accuracy of {name} in {which}, with strength borrowed from the rest.",
    )


def _draw(labels: list[str], intervals: Mapping[str, Floats]) -> Figure:
    from lacewing.report.figures import COLOURS, figure, forest, forest_height

    made, panels = figure(columns=2, height=forest_height(len(labels)), sharey=True)
    colours = [COLOURS[0]] * (len(labels) - 2) + [COLOURS[1]] * 2
    for axes, (measure, ends) in zip(panels, intervals.items(), strict=True):
        forest(axes, labels, *ends, reference=ends[0, -2], colour=colours)
        axes.set_xlabel(measure.capitalize())
    return made
