"""The parts of a report that check the model: against its data, and against its priors."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.checks.pointwise import observations
from lacewing.checks.power_scaling import THRESHOLD, power_scaling
from lacewing.checks.tail_areas import mid_p
from lacewing.errors import ModelError, Span
from lacewing.explanation.text import counted
from lacewing.posterior.wording import agreeing, listed
from lacewing.report import predictive_plots
from lacewing.report.density_plots import draw_over_priors
from lacewing.report.document import Block, Caution, Grid, Plot
from lacewing.report.prior_draws import prior_draws
from lacewing.report.replicated import Replicated, fair_sample, most_surprising, tail_area
from lacewing.report.selection import are_counts, by_variable, main_unknowns

if TYPE_CHECKING:
    from lacewing.model import Fit

_TAIL = 0.025
_MOST_LISTED = 15
_MOST_SCALED = 500  # quantities
_MOST_TAILS, _FEWEST_DRAWS = 5_000_000, 400  # many observations are checked on fewer draws
_FRESH = "mid p, new unit"


@dataclass
class Part:
    """Blocks for a section, and what of them belongs in the verdict."""

    blocks: list[Block] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)

    @contextlib.contextmanager
    def if_possible(self, absence: str) -> Iterator[None]:
        """What a program does not allow becomes one sentence that says why."""
        try:
            yield
        except ModelError as error:
            place = f" (line {error.where.line})" if isinstance(error.where, Span) else ""
            is_sentence = error.where is None
            problem = error.problem[0].lower() + error.problem[1:] if is_sentence else error.problem
            self.blocks.append(f"{absence}{place}: {problem}")


def against_data(fit: Fit) -> Part:
    part = Part()
    with part.if_possible("The fit cannot be checked against its data"):
        draws = max(_FEWEST_DRAWS, _MOST_TAILS // len(observations(fit)))
        table = mid_p(fit, draws=draws)
        with contextlib.suppress(ModelError):  # there may be no random effects to draw afresh
            table[_FRESH] = mid_p(fit, fresh=True, draws=draws)["mid_p"].to_numpy()
        part.findings.append(_tally(table) + _odd_units(table))
        part.blocks += [*part.findings, *_mid_p_table(table)]
        with part.if_possible("There are no predictive plots"):
            part.blocks += [_intervals(fit, table), _densities(fit, table)]
    return part


def _tally(table: pd.DataFrame) -> str:
    total, areas = len(table), tail_area(table["mid_p"])
    count, chance = int((areas < _TAIL).sum()), 2 * _TAIL
    text = (
        f"Of {counted(total, 'observation')}, {f'{count:,}' if count else 'none'} "
        f"{agreeing(count or 1, 'lies', 'lie')} in the outer 5% of what the fit predicts"
    )
    # Posterior predictive p-values gather near a half, so this seldom raises a false alarm.
    if count > chance * total + 3 * math.sqrt(chance * total):
        return f"{text}. That is more than chance allows, so the model may not suit the data."
    if (far := np.flatnonzero(areas < 0.005 / total)).size:
        names = table["name"].iloc[far[np.argsort(areas[far])]].tolist()
        return f"{text}. Far enough out to deserve a look: {listed(names)}."
    return f"{text}, which is no more than chance allows." if count else f"{text}."


def _odd_units(table: pd.DataFrame) -> str:
    if _FRESH not in table or not (odd := table["name"][tail_area(table[_FRESH]) < _TAIL]).size:
        return ""
    named = f" ({listed(odd.tolist())})" if len(table) <= 100 else ""
    return f" Against a new unit, with a random effect of its own, {len(odd):,} would{named}."


def _mid_p_table(table: pd.DataFrame) -> list[Block]:
    shown = table.drop(columns="mcse").rename(columns={"mid_p": "mid p"}).reset_index(drop=True)
    areas = np.fmin.reduce([tail_area(shown[name]) for name in shown.columns[2:]])
    shown["stands out"] = np.where(areas < _TAIL, "yes", "")
    caption = (
        "A mid p-value is the chance that a replicate exceeds the observation, counting ties as "
        f"half. One below {_TAIL} or above {1 - _TAIL} stands out."
    )
    if _FRESH in shown:
        caption += (
            " The ordinary value is lenient, since each random effect was fitted to these data. "
            "The value for a new unit draws the effects afresh, and is the sharper test."
        )
    if len(shown) > _MOST_LISTED:
        if not (count := int((areas < _TAIL).sum())):
            return []
        shown = shown.iloc[np.argsort(areas, kind="stable")[: min(count, _MOST_LISTED)]]
        shown = shown.drop(columns="stands out")
        extent = (
            f"the {len(shown)} most extreme of the {count:,}" if count > len(shown) else "those"
        )
        caption += f" Only {extent} that stand out are listed."
    for name in ("mid p", _FRESH):
        if name in shown:
            shown[name] = shown[name].map(_probability)
    return [Grid(shown, caption)]


def _probability(value: float) -> str:
    return "<0.001" if value < 0.001 else ">0.999" if value > 0.999 else f"{value:.3f}"


def _intervals(fit: Fit, table: pd.DataFrame) -> Plot:
    found = Replicated.of(fit, fair_sample(fit, table))
    caption = (
        "Observed values against their predictive medians, over the 95% predictive intervals. "
        "About 19 in 20, or more, should lie inside."
    )
    if any(predictive_plots.is_binary(found.part(p)) for p in by_variable(found.names).values()):
        caption += (
            f" Outcomes of 0 or 1 are pooled into {predictive_plots.GROUPS} groups by their "
            "predicted chance."
        )
    if len(found.names) < len(table):
        caption += f" This is a sample of {len(found.names):,} of the {len(table):,} observations."
    return Plot(partial(predictive_plots.draw_intervals, found), caption)


def _densities(fit: Fit, table: pd.DataFrame) -> Plot:
    found = Replicated.of(fit, most_surprising(table))
    caption = "Each observation against its posterior predictive distribution."
    if len(found.names) < len(table):
        caption += f" These are the {len(found.names)} most surprising of {len(table):,}."
    return Plot(partial(predictive_plots.draw_densities, found), caption)


def against_priors(fit: Fit) -> Part:
    part = Part()
    steps: dict[str, Callable[[Fit, Part], None]] = {
        "The priors cannot be plotted": _overlay,
        "Sensitivity to the priors cannot be measured": _sensitivity,
    }
    for absence, add in steps.items():
        with part.if_possible(absence):
            add(fit, part)
    return part


def _overlay(fit: Fit, part: Part) -> None:
    if not (names := main_unknowns(fit)):
        raise ModelError(None, "No continuous unknown that the data bear on was monitored.")
    priors = prior_draws(fit, names)
    caption = (
        "Prior against posterior, for the main unknowns. A vague prior is a level line near the "
        "axis. Where the two curves match, the data have said little."
    )
    if absent := [name for name in names if name not in priors]:
        caption += f" Left out, as their priors cannot be drawn from: {listed(absent, 8)}."
    part.blocks.append(Plot(partial(draw_over_priors, fit, priors), caption))


def _sensitivity(fit: Fit, part: Part) -> None:
    places, is_count = (
        by_variable(fit.verdict.summary.names, fit.posterior),
        are_counts(fit.verdict.summary.figures),
    )
    sizes = {name: len(rows) for name, rows in places.items()}
    telling = [name for name in sizes if sizes[name] == 1 or not is_count[places[name]].all()]
    shortest = sorted(telling or sizes, key=sizes.__getitem__)
    room = int((np.cumsum([sizes[name] for name in shortest]) <= _MOST_SCALED).sum())
    chosen = shortest[: room or 1]
    found = power_scaling(fit, chosen)
    is_flagged = found.table["diagnosis"] != ""
    if is_flagged.any():
        names = found.table[is_flagged].sort_values("prior", ascending=False)["name"].tolist()
        part.findings.append(f"The priors have a notable say in {listed(names)}: see Priors.")
    part.blocks += [Caution(text) if is_flagged.any() else text for text in found.findings]
    order = np.lexsort((-found.table["prior"], ~is_flagged))[
        : np.clip(is_flagged.sum(), 5, _MOST_LISTED)
    ]
    caption = (
        "Power scaling: how far each posterior moves when the priors, or the likelihood, are made "
        f"slightly stronger. From {THRESHOLD} that is notable. The shift is that of the mean, in "
        "standard deviations, for each doubling of the priors' power."
    )
    if len(order) < len(found.table):
        caption += f" These are the {len(order)} most sensitive of {len(found.table):,}."
    if others := [name for name in sizes if name not in chosen]:
        caption += f" Long arrays, and arrays of counts, were left out: {listed(others, 6)}."
    shown = found.table.iloc[order].reset_index(drop=True)
    for name in ("prior", "likelihood", "shift"):
        shown[name] = shown[name].map("{:z.3f}".format)
    shown = shown if is_flagged.any() else shown.drop(columns=["diagnosis", "line"])
    part.blocks.append(Grid(shown, caption))
