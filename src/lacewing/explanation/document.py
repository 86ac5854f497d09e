"""Puts the parts of an explanation together."""

import html
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lacewing.bugs.parser import parse_expression
from lacewing.bugs.tree import names_in
from lacewing.data.atomic import replacing
from lacewing.data.outline import Outline
from lacewing.data.translation import Translation
from lacewing.errors import Source
from lacewing.explanation.census import Role, Tally, describe_nodes, take_census, totals
from lacewing.explanation.diagram import diagram_of
from lacewing.explanation.methods import describe_passes, describe_samplers
from lacewing.explanation.priors import describe_priors
from lacewing.explanation.svg import draw
from lacewing.explanation.text import counted, sentences
from lacewing.posterior.wording import listed
from lacewing.structure import Plan

FILES = ("explanation.txt", "graph.svg")
_MOST_UNUSED = 40


@dataclass(frozen=True, repr=False)
class Explanation:
    """A model in words, and its plate graph. It prints as the text; a notebook shows both."""

    text: str
    svg: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f'<pre>{html.escape(self.text)}</pre><div style="overflow-x:auto">{self.svg}</div>'

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `explanation.txt` and `graph.svg` into a folder, in place of any that are there."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, content in zip(FILES, (self.text, self.svg), strict=True):
            with replacing(Path(folder, name)) as scratch:
                scratch.write_text(content + "\n", encoding="utf-8", errors="replace")


def explain(translation: Translation, plan: Plan, settings: Sequence[str] = ()) -> Explanation:
    """`settings` are the `NAME=EXPRESSION` texts that added to the data."""
    outline = translation.outline()
    tallies = take_census(outline, translation, plan)
    sections = {
        "Nodes": describe_nodes(tallies),
        "Priors": describe_priors(tallies, translation.graph),
        "Shortcuts, none of which changes the posterior": describe_passes(tallies, plan),
        "Samplers": describe_samplers(tallies, plan) or sentences(["None is needed."]),
        "Data that the program never uses": sentences(_unused(translation, settings)),
        "Notes": sentences(translation.data.notes),
    }
    parts = ["\n".join([title, *lines]) for title, lines in sections.items() if lines]
    text = "\n\n".join([_opening(outline, tallies), *parts])
    return Explanation(text, draw(diagram_of(tallies)))


def _opening(outline: Outline, tallies: list[Tally]) -> str:
    sums = totals(tallies)
    nouns = {
        Role.OBSERVED: "observed value",
        Role.UNKNOWN: "unknown",
        Role.CENSORED: "censored value",
        Role.SIMULATED: "simulated value",
        Role.TERM: "other term",
    }
    parts = [counted(sums[role], noun) for role, noun in nouns.items() if sums[role]]
    return (
        f"{'The model' if outline.name == 'the model' else outline.name}, {outline.reading}, has "
        f"{listed(parts) or 'nothing random in it'}."
    )


def _unused(translation: Translation, settings: Sequence[str]) -> list[str]:
    data, used = translation.data, set(translation.used)
    for setting in reversed(settings):
        name, _, text = setting.partition("=")
        if name.strip() in used:
            used |= {n.name for n in names_in([parse_expression(Source(name, text), "jags")])}
    by_origin: dict[str, list[str]] = {}
    for name in [*data.arrays, *data.text]:
        if name not in used:
            by_origin.setdefault(data.origins.get(name, "the data"), []).append(name)
    return [f"In {origin}: {listed(names, _MOST_UNUSED)}." for origin, names in by_origin.items()]
