"""Chooses which of a fit's quantities to show, and finds them by name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from lacewing.errors import ModelError
from lacewing.model.fit import Fit, HasFit, fit_of
from lacewing.posterior.diagnostics import Diagnostics
from lacewing.posterior.draws import Flags, Floats, Indices, Posterior, stem
from lacewing.posterior.quantities import LOG_DENSITY, Quantities
from lacewing.posterior.wording import listed

Fits: TypeAlias = "Fit | HasFit | Mapping[str, Fit | HasFit]"
Names: TypeAlias = str | Sequence[str] | None
MOST_ROWS, EXTREMES = 60, 10  # a longer forest plot names only so many at each end
SMALL_ARRAY = 10  # elements; such an array is likely to hold coefficients, not random effects


@dataclass(frozen=True)
class Selection:
    """Some scalars of a fit. Their draws are copied only when taken."""

    quantities: Quantities
    rows: Indices

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> list[str]:
        return [self.quantities.names[row] for row in self.rows]

    def part(self, places: slice | Indices) -> Selection:
        return Selection(self.quantities, self.rows[places])

    def draws(self) -> Floats:
        """As (quantity, chain, draw)."""
        return self.quantities.take(self.rows)

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        """As (probability, quantity). It is NaN for a quantity that is ever not a number."""
        step = max(1, 2_000_000 // (self.quantities.chains * self.quantities.length))
        parts = (self.part(slice(k, k + step)).draws() for k in range(0, len(self), step))
        with np.errstate(invalid="ignore"):
            return np.hstack([np.quantile(part, probabilities, axis=(1, 2)) for part in parts])


def by_label(fits: Fits) -> Mapping[str, Fit]:
    if not isinstance(fits, Mapping):
        return {"": fit_of(fits)}
    if not fits:
        raise ModelError(None, "No fit was given.")
    return {label: fit_of(fit) for label, fit in fits.items()}


def as_list(names: str | Sequence[str]) -> list[str]:
    if not (wanted := [names] if isinstance(names, str) else list(names)):
        raise ModelError(None, "No quantity was named.")
    return wanted


def select(fit: Fit, names: str | Sequence[str]) -> Selection:
    """Any variables or elements, whether or not they were monitored."""
    wanted = as_list(names)
    held = fit.holding(own := [name for name in wanted if name != LOG_DENSITY])
    quantities = Quantities(held, held.variables_behind(own), LOG_DENSITY in wanted)
    return Selection(quantities, quantities.rows_of(wanted))


def by_variable(names: Sequence[str], posterior: Posterior | None = None) -> dict[str, Indices]:
    """The places of each variable's elements among `names`, which may be a posterior's titles."""
    titles = posterior.titles if posterior else {}
    owners = {title: variable for variable, own in titles.items() for title in own}
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(owners.get(name) or stem(name), []).append(place)
    return {variable: np.array(own, np.intp) for variable, own in places.items()}


def called(names: Iterable[str]) -> str:
    """What users know one variable's elements by."""
    return listed(list(dict.fromkeys(map(stem, names))), 3)


def are_counts(figures: Diagnostics) -> Flags:
    """Those that look like counts or indicators, whose plots say less than the others'."""
    return np.asarray((figures.q2_5 == figures.q2_5.round()) & (figures.q50 == figures.q50.round()))


def main_quantities(
    fit: Fit, most: int, sampled_only: bool = False, most_of_long: int | None = None
) -> list[str]:
    """Those that fail the verdict, then scalars and small arrays, then each large array's worst."""
    summary, posterior = fit.verdict.summary, fit.posterior
    figures = summary.figures
    least_ess = np.nan_to_num(np.minimum(figures.ess_bulk, figures.ess_tail))
    is_whole = are_counts(figures)
    ranked: list[tuple[tuple[int, ...], str]] = []
    for variable, rows in by_variable(summary.names, posterior).items():
        is_sampled = bool(posterior.sampled_elements(variable).any())
        if sampled_only and not is_sampled:
            continue
        if is_large := len(rows) > SMALL_ARRAY:
            rows = rows[np.argsort(least_ess[rows], kind="stable")][:most_of_long]
        rows = rows[~figures.constant[rows] & (figures.nan_draws[rows] == 0)]
        is_count = bool(is_whole[rows].all())
        for turn, row in enumerate(rows[:most]):
            key = (is_count, is_large, turn if is_large else 0, not is_sampled, len(rows) > 1)
            ranked.append((key, summary.names[row]))
    failing = [] if sampled_only else [each.name for each in fit.verdict.shortfalls[:most]]
    failing = [name for name in failing if name != LOG_DENSITY or "lp" in posterior.stats]
    others = [name for _, name in sorted(ranked, key=lambda each: each[0])]
    ordered = [*failing[: max(1, most // 2)], *others, *failing]
    return list(dict.fromkeys(ordered))[:most]


def main_unknowns(fit: Fit) -> list[str]:
    """Those worth setting against their priors: random effects all share one."""
    return main_quantities(fit, 12, sampled_only=True, most_of_long=2)


def choose(fit: Fit, names: Names, usual: int, limit: int = 60) -> Selection:
    """What was named, up to `limit` scalars, or else the `usual` number of main ones."""
    if names is None:
        names = main_quantities(fit, usual) or fit.verdict.summary.names[:usual]
    selection = select(fit, names)
    if len(selection) > limit:
        raise ModelError(
            None,
            f"That is {len(selection):,} quantities, and this plot has room for {limit}.",
            f'Name single elements, such as "{selection.names[-1]}".',
        )
    return selection
