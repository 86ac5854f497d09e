"""How many people a prevalence survey needs when its test is imperfect."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Annotated, Unpack

import numpy as np
import pandas as pd

from lacewing.analyses.beta_statements import Belief, parse_belief
from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Choice, Number, Text
from lacewing.analyses.options import Saving
from lacewing.analyses.result import Result
from lacewing.analyses.sample_size.quadrature import MOST_WIDTHS, Survey, plausible
from lacewing.analyses.sample_size.search import Criterion, smallest_size
from lacewing.errors import ModelError
from lacewing.report.document import Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CRITERIA = ("average-coverage", "average-length", "worst-outcome")
_SHORT_NAMES = dict(zip(("acc", "alc", "woc"), _CRITERIA, strict=True))
_CURVE_POINTS = 25
_UNATTAINABLE = "unattainable"


@analysis
def sample_size(
    *,
    width: Annotated[float, Number("of the whole interval: 0.1 for ±5%", above=0, below=1)],
    sensitivity: Annotated[str, Text("a prior such as '0.8 to 0.95', or a fixed value")] = "1",
    specificity: Annotated[str, Text("a prior, or a fixed value")] = "1",
    prevalence: Annotated[str, Text("a prior")] = "flat",
    level: Annotated[float, Number("the interval's probability", least=0.5, most=0.999)] = 0.95,
    criterion: Annotated[
        str, Choice("the one to headline; all are tabulated", _CRITERIA, _SHORT_NAMES)
    ] = _CRITERIA[0],
    outcomes: Annotated[
        float,
        Number(
            "the central share of results in which the worst is sought",
            least=0.5,
            most=0.9999,
            advanced=True,
        ),
    ] = 0.99,
    **options: Unpack[Saving],
) -> Result:
    """Find the number of people to test, for an interval of a given width around the prevalence."""
    stated = {"prevalence": prevalence, "sensitivity": sensitivity, "specificity": specificity}
    beliefs = {name: parse_belief(said, f"--{name}") for name, said in stated.items()}
    _check(beliefs, width)
    survey = Survey(**beliefs, width=width, level=level, outcomes=outcomes)
    criteria = [
        Criterion("average_coverage", level),
        Criterion("average_length", width),
        Criterion("worst_coverage", level),
    ]
    criteria.insert(0, criteria.pop(_CRITERIA.index(criterion)))
    sizes = {each: smallest_size(survey, each) for each in criteria}
    summary = pd.DataFrame(
        {
            "name": each.words,
            "n": _UNATTAINABLE if size is None else size,
            "target": each.target,
            "reached": np.nan if size is None else each.value(survey.at(size)),
            "limit": each.value(survey.limit),
        }
        for each, size in sizes.items()
    )
    curve = _curve(survey, [size for size in sizes.values() if size is not None])
    findings = [_finding(criteria[0], sizes[criteria[0]], survey, width)]
    if beliefs["sensitivity"].mean == beliefs["specificity"].mean == 1:
        findings.append("This takes the test to be perfect.")
    sections = partial(_sections, summary, curve, sizes, beliefs, outcomes)
    tables = {"summary": summary, "curve": curve}
    return Result("Sample size for a prevalence survey", findings, tables, sections)


def _check(beliefs: dict[str, Belief], width: float) -> None:
    if beliefs["prevalence"].fixed is not None:
        problem = "a prevalence that is known exactly needs no survey."
        raise ModelError("--prevalence", problem, 'Give a range, such as "0.05 to 0.3".')
    if (total := beliefs["sensitivity"].mean + beliefs["specificity"].mean) <= 1:
        raise ModelError(
            "--sensitivity and --specificity",
            f"their means add up to {total:.3g}, so the test is no better than chance.",
            "They must add up to more than 1.",
        )
    if width < (least := np.ptp(plausible(beliefs["prevalence"])) / MOST_WIDTHS):
        raise ModelError(
            "--width",
            f"with this prior for the prevalence, the width must be at least {least:.2g}.",
            "For a rare condition, say that it is rare, as in --prevalence '0.0005 to 0.005'.",
        )


def _curve(survey: Survey, answers: list[int]) -> pd.DataFrame:
    largest = 10 * max([*answers, 10]) if len(answers) == len(_CRITERIA) else 10**6
    spaced = np.geomspace(1, max([largest, *answers]), _CURVE_POINTS)
    sizes = {int(float(f"{size:.1g}")) for size in spaced} | {size for size in answers if size}
    return pd.DataFrame({"n": size, **vars(survey.at(size))} for size in sorted(sizes))


def _finding(criterion: Criterion, size: int | None, survey: Survey, width: float) -> str:
    def promise(value: float) -> str:
        if criterion.is_length:
            return f"the {100 * survey.level:g}% interval has an average width of {value:.3g}"
        when = "at worst" if criterion.name == "worst_coverage" else "on average"
        return f"an interval of width {width:g} holds {value:.1%} of the probability {when}"

    if size is None:
        return (
            f"The target is {_UNATTAINABLE}: even with endless data, "
            f"{promise(criterion.value(survey.limit))}. Learn the test's sensitivity and "
            "specificity more precisely, or accept a wider interval."
        )
    reached = promise(criterion.value(survey.at(size)))
    if size == 0:
        return f"No survey is needed: by the prior alone, {reached}."
    return f"Test {size:,} people. Then {reached} (the {criterion.words} criterion)."


def _sections(
    summary: pd.DataFrame,
    curve: pd.DataFrame,
    sizes: dict[Criterion, int | None],
    beliefs: dict[str, Belief],
    outcomes: float,
) -> list[Section]:
    meanings = (
        "Average coverage is the probability in the best interval of the wanted width, averaged "
        "over the results that the priors predict. Average length is that of the shortest interval "
        "with the wanted probability. The worst outcome is the least coverage among the central "
        f"{100 * outcomes:g}% of results. The limit is what endless data would give."
    )
    plot = Plot(
        partial(_draw_curves, curve, sizes, list(summary["limit"])),
        "Each criterion against the number tested. Dashed: the target. Dotted: the limit.",
    )
    priors = [f"{name.capitalize()}: {belief.sentence}" for name, belief in beliefs.items()]
    return [
        Section("People to test", [Grid(summary.rename(columns={"name": "criterion"})), meanings]),
        Section("Precision against size", [plot]),
        Section("Priors", priors),
    ]


def _draw_curves(
    curve: pd.DataFrame, sizes: dict[Criterion, int | None], limits: list[float]
) -> Figure:
    from lacewing.report.figures import COLOURS, GREY, figure

    made, panels = figure(columns=len(sizes), height=3)
    for axes, (criterion, size), limit in zip(panels, sizes.items(), limits, strict=True):
        axes.plot(np.log10(curve["n"]), curve[criterion.name], color=COLOURS[0])
        axes.axhline(criterion.target, color=COLOURS[1], linestyle="--", linewidth=1)
        axes.axhline(limit, color=GREY, linestyle=":", linewidth=1)
        if size:
            axes.plot(np.log10(size), criterion.target, "o", color=COLOURS[1])
        powers = range(0, int(np.log10(curve["n"].max())) + 1, 2)
        axes.set_xticks(powers, [f"{10**power:,}" for power in powers])
        answer = _UNATTAINABLE if size is None else f"{size:,}"
        axes.set(title=f"{criterion.words.capitalize()}: {answer}", xlabel="People tested")
    return made
