"""What each source of bias does to the ratio and its interval."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lacewing.analyses.bias.corrections import CELLS, Study
from lacewing.analyses.bias.inputs import Beliefs
from lacewing.analyses.bias.model import central_values, sources_of, uncorrected_draws
from lacewing.analyses.estimates import QUANTILES, in_words, interval
from lacewing.errors import listed
from lacewing.model import Fit
from lacewing.posterior.draws import Floats
from lacewing.report.cells import number
from lacewing.report.document import Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_UNADJUSTED = "random error only"


class Adjustment:
    """Sources are added in the order of correction, and then shown alone."""

    def __init__(self, study: Study, counts: Floats, beliefs: Beliefs, fit: Fit) -> None:
        self.study, self.counts, self.beliefs = study, counts, beliefs
        self.biases = sources_of(beliefs)
        self.adjusted = fit[f"{study.measure}_ratio"].ravel()
        size = self.adjusted.size
        self.values = {
            name: np.broadcast_to(fit[name].ravel() if each.fixed is None else each.fixed, size)
            for name, each in beliefs.items()
        }
        share, group = (fit[name].reshape(size, 2).T for name in ("share", "group"))
        self._fitted = study.by_group(np.stack([group * share, group * (1 - share)], axis=1))
        self._recorded = self._fitted
        if "sensitivity" in beliefs or (study.measure == "risk" and "confounding" in self.biases):
            # These bound the fit's own cells, which then show more than random error.
            self._recorded = uncorrected_draws(counts, size, np.random.default_rng(fit.seed))
        self.conventional = study.conventional(counts)
        self.sources, self.cells = self._source_table(), self._cell_table()

    def _source_table(self) -> pd.DataFrame:
        rows = [self._row(_UNADJUSTED, [], None)]
        for last, source in enumerate(self.biases, start=1):
            rows.append(self._row(f"plus {source}", self.biases[:last], rows[-1]))
        if len(self.biases) > 1:
            rows += [self._row(f"{source} alone", [source], rows[0]) for source in self.biases]
        return pd.DataFrame(rows)

    def _row(self, name: str, sources: list[str], base: dict[str, Any] | None) -> dict[str, Any]:
        is_fitted = sources == self.biases or "misclassification" in sources
        draws = self.study.ratio(
            self._fitted if is_fitted else self._recorded, self.values, sources
        )
        median, lower, upper = interval(draws)
        central = central_values(self.beliefs)
        is_possible = self.study.is_possible(self.counts, central, sources)
        closed_form = float(self.study.ratio(self.counts, central, sources))
        return {
            "adjustment": name,
            "closed_form": closed_form if is_possible else np.nan,
            **dict(zip(QUANTILES, (median, lower, upper), strict=True)),
            "upper_over_lower": upper / lower,
            "moves_by": median / base["q50"] if base else np.nan,
            "widens_by": np.log(upper / lower) / np.log(base["upper_over_lower"])
            if base
            else np.nan,
        }

    def _cell_table(self) -> pd.DataFrame:
        fitted = self._fitted * self.counts.sum()
        corrected = self.study.corrected_cells(fitted, self.values, self.biases).reshape(4, -1)
        ends = dict(zip(QUANTILES, interval(corrected.T), strict=True))
        names = [cell.replace("_", " ").replace("noncases", "non-cases") for cell in CELLS]
        return pd.DataFrame({"cell": names, "recorded": self.counts.ravel(), **ends})

    def findings(self) -> list[str]:
        name = f"{self.study.measure} ratio"
        ratio, lower, upper = self.conventional
        conventional = (
            f"The conventional {name} is {number(ratio)} "
            f"(95% confidence interval {number(lower)} to {number(upper)})."
        )
        if not np.isfinite([ratio, lower, upper]).all():
            conventional = f"An empty cell leaves the conventional {name} with no interval."
        state = f"Adjusted for {listed(self.biases)}" if self.biases else "With no bias allowed for"
        findings = [
            f"{state}, the {name} is {in_words(self.adjusted)}, as a median and 95% interval. "
            f"The probability that it is above 1 is {np.mean(self.adjusted > 1):.1%}.",
            conventional,
        ]
        steps = self.sources.iloc[1 : len(self.biases) + 1]
        for source, moves, widens in zip(
            self.biases, steps["moves_by"], steps["widens_by"], strict=True
        ):
            findings.append(
                f"Allowing for {source} multiplies the ratio by {number(moves)}, and the "
                f"interval's width on the log scale by {number(widens)}."
            )
        if self.biases and all(each.fixed is not None for each in self.beliefs.values()):
            exact = number(steps["closed_form"].iloc[-1], 4)
            findings.append(
                f"Every bias parameter is fixed; the closed-form correction is {exact}."
            )
        return findings


def sections(adjustment: Adjustment) -> list[Section]:
    name = f"{adjustment.study.measure.capitalize()} ratio"
    columns = (
        "The closed form is the textbook correction with each parameter at its prior's median. "
        '"Moves by" and "widens by" compare the median, and the width on the log scale, with the '
        "row above, or for a source alone with the first row."
    )
    plot = Plot(partial(_draw, adjustment.sources, name), "Medians and 95% intervals.")
    table = Grid(adjustment.sources.rename(columns=lambda name: name.replace("_", " ")), columns)
    cells = "As recorded, and corrected for misclassification and any chances of selection."
    found = [
        Section("What each source adds", [plot, table]),
        Section("The table", [Grid(adjustment.cells, cells)]),
    ]
    parameters = [
        {
            "parameter": name.replace("_", " "),
            "prior": belief.sentence,
            "posterior": in_words(adjustment.values[name]) if belief.fixed is None else "",
        }
        for name, belief in adjustment.beliefs.items()
    ]
    caption = "The data say little of these, but rule out values that make a cell negative."
    if parameters:
        found.append(Section("Bias parameters", [Grid(pd.DataFrame(parameters), caption)]))
    return found


def _draw(sources: pd.DataFrame, name: str) -> Figure:
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    from lacewing.report.figures import COLOURS, GREY, figure, forest, forest_height

    made, axes = figure(height=forest_height(2 * len(sources)))
    colours = [GREY if text.endswith("alone") else COLOURS[0] for text in sources["adjustment"]]
    ends = (sources[column] for column in QUANTILES)
    forest(axes, list(sources["adjustment"]), *ends, reference=1, colour=colours)
    axes.set(xscale="log", xlabel=name)
    is_wide = np.ptp(np.log10(axes.get_xlim())) > 3
    axes.xaxis.set_major_locator(LogLocator(subs=[1] if is_wide else [1, 2, 3, 5]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    return made
