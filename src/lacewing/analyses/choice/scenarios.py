"""Scenarios as users write them: `train time -20%, car cost +5`."""

import re
from dataclasses import dataclass

import numpy as np

from lacewing.analyses.choice.survey import Survey
from lacewing.analyses.choice.utilities import Terms
from lacewing.analyses.names import position
from lacewing.data.headings import folded
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

_OPTION = "--scenario"
_CHANGE = re.compile(r"(.+?)\s*([-+=])\s*(\d{1,15}\.?\d*|\.\d+)\s*(%?)")
_ADVICE = (
    "Write an alternative, an attribute and a change: train time -20%, car cost +5, bus fare =0."
)


@dataclass(frozen=True)
class Change:
    alternative: int
    columns: list[int]
    factor: float
    addition: float


@dataclass(frozen=True)
class Scenario:
    name: str
    changes: list[Change]

    def applied(self, x: Floats, survey: Survey) -> Floats:
        changed = x.copy() if self.changes else x
        for each in self.changes:
            cells = np.ix_(survey.alternative == each.alternative, each.columns)
            changed[cells] = changed[cells] * each.factor + each.addition
        return changed


def parse_scenario(text: str, survey: Survey, terms: Terms) -> Scenario:
    parts = re.split(r"[,;]", text.replace("\N{MINUS SIGN}", "-"))
    return Scenario(text, [_change(part.strip(), survey, terms) for part in parts])


def _change(text: str, survey: Survey, terms: Terms) -> Change:
    found = _CHANGE.fullmatch(text) if len(text) < 500 else None
    if not found or len(words := found[1].split()) < 2 or (found[2] == "=" and found[4]):
        raise ModelError(_OPTION, f'"{text}" is not a change.', _ADVICE)
    known = set(map(folded, survey.alternatives))  # their names may have spaces
    split = max(
        (k for k in range(1, len(words)) if folded(" ".join(words[:k])) in known), default=1
    )
    alternative = position(" ".join(words[:split]), survey.alternatives, "alternative", _OPTION)
    attribute = " ".join(words[split:])
    # The attribute may also have a coefficient of its own for this alternative.
    wanted = {folded(attribute), folded(f"{attribute}:{survey.alternatives[alternative]}")}
    slopes = terms.names[: -terms.constants]
    columns = [k for k, name in enumerate(slopes) if folded(name) in wanted]
    columns = columns or [position(attribute, terms.attributes, "attribute", _OPTION)]
    amount = float(found[3]) * (-1 if found[2] == "-" else 1)
    if found[4]:
        return Change(alternative, columns, 1 + amount / 100, 0)
    return Change(alternative, columns, float(found[2] != "="), amount)
