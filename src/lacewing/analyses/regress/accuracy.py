"""What is believed about the accuracy of readings. Nothing is assumed by default."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lacewing.analyses.beta_statements import FLAT, FORMS, Belief, parse_belief
from lacewing.analyses.regress.readings import Readings
from lacewing.analyses.regress.regression import Regression, some_of
from lacewing.data.cells import Numbers
from lacewing.errors import ModelError

_NAME = re.compile(r"(sensitivity|specificity|accuracy)\s*(?:\[(.*)\])?", re.IGNORECASE)
_DIRICHLET = re.compile(r"dirichlet\s*\(([\d.,\s]*)\)", re.IGNORECASE)
_SELF_SUFFICIENT = 3  # readings, which then determine their own accuracy
_LIKELY_START = 0.85


@dataclass(frozen=True)
class Chance:
    """That a reading is right, given one true level.

    Attributes:
        label: The reading, or for an ordered outcome the true level; then the stratum.
        errors: For an ordered outcome, Dirichlet weights of the other levels when it is wrong.
    """

    kind: str
    label: str
    stratum: int
    belief: Belief
    is_stated: bool
    errors: tuple[float, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.kind}[{self.label}]"

    @property
    def start(self) -> float:
        return self.belief.mean if self.is_stated and not self.belief.is_flat else _LIKELY_START


@dataclass(frozen=True)
class Accuracy:
    """`chances` run through strata, then readings or true levels, then the two kinds."""

    readings: Readings
    chances: list[Chance]

    def is_validated(self, stratum: int) -> bool:
        return bool(self.readings.truth[self.readings.strata.codes == stratum].any())

    @property
    def rests_on_priors(self) -> bool:
        return len(self.readings.about.readings) < _SELF_SUFFICIENT and not all(
            self.is_validated(chance.stratum) for chance in self.chances
        )

    def cells(self) -> Numbers:
        """For each row and reading, which table of accuracy applies, from 1."""
        strata, count = self.readings.strata.codes[:, None], self.readings.values.shape[1]
        if self.readings.is_ordered:  # repeated readings are equally accurate
            return np.repeat(strata + 1.0, count, axis=1)
        return np.asarray(strata * count + np.arange(count) + 1.0)


def is_about_accuracy(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def choose_accuracy(regression: Regression, given: Mapping[str, str]) -> Accuracy:
    """`accuracy`, `sensitivity[stool]` and `sensitivity[stool,1]` are ever more particular."""
    readings, used = regression.readings, set()
    assert readings is not None
    subjects = readings.levels if readings.is_ordered else readings.about.readings
    kinds = ["accuracy"] if readings.is_ordered else ["sensitivity", "specificity"]
    spelt = {re.sub(r"\s", "", name.casefold()): name for name in given}
    chances = []
    for stratum, level in enumerate(readings.strata.levels):
        for position, subject in enumerate(subjects):
            label = ",".join(filter(None, [subject, level]))
            for kind in kinds:
                names = [f"{kind}[{label}]", f"{kind}[{subject}]", f"{kind}[{level}]", kind]
                keys = [re.sub(r"\s", "", name.casefold()) for name in names]
                found = [spelt[key] for key in keys if key in spelt]
                used.update(found)
                text, where = (given[found[0]], f"The prior for {found[0]}") if found else ("", "")
                if readings.is_ordered:
                    belief, errors = _row_of_table(text, where, position, len(subjects))
                else:
                    belief, errors = parse_belief(text, where) if found else FLAT, ()
                chances.append(Chance(kind, label, stratum, belief, bool(found), errors))
    if unused := [name for name in given if name not in used]:
        advice = (
            f"Accuracy is stated for {some_of([*kinds, *(each.name for each in chances)], 12)}."
        )
        raise ModelError("--prior", f"this model has no {unused[0]}.", advice)
    accuracy = Accuracy(readings, chances)
    for stratum in range(len(readings.strata.levels)):
        if not accuracy.is_validated(stratum):
            _verify_informed(readings, [each for each in chances if each.stratum == stratum])
    _verify_possible(accuracy, regression)
    return accuracy


def _row_of_table(
    text: str, where: str, position: int, levels: int
) -> tuple[Belief, tuple[float, ...]]:
    """A Dirichlet row is a beta for the right reading, and a Dirichlet among the wrong ones."""
    if not text:
        return Belief(1, levels - 1, rule="from a flat Dirichlet"), (1.0,) * (levels - 1)
    if not (found := _DIRICHLET.fullmatch(text)):
        return parse_belief(text, where), (1.0,) * (levels - 1)
    try:
        weights = [float(each) for each in found[1].split(",")]
    except ValueError:
        weights = []
    if len(weights) != levels or not all(0.01 <= weight <= 1e9 for weight in weights):
        problem = f"dirichlet needs a weight of at least 0.01 for each of the {levels} levels."
        raise ModelError(where, problem)
    right = weights.pop(position)
    return Belief(right, sum(weights), rule="from the Dirichlet"), tuple(weights)


def _verify_informed(readings: Readings, chances: list[Chance]) -> None:
    count = len(readings.about.readings)
    open_ones = [each.name for each in chances if not each.is_stated]
    spare = 2 if count == 2 and not readings.is_ordered else 0
    if count < _SELF_SUFFICIENT and len(open_ones) > spare:
        how = "--prior 'accuracy=0.7 to 0.9'"
        if not readings.is_ordered:
            how = "--sensitivity '0.7 to 0.9' --specificity '0.95 to 0.99'"
        raise ModelError(
            None,
            f"These data cannot determine {some_of(open_ones)}, and there is no default.",
            f"State what is known, as in {how}; or give rows where the truth is known, with "
            f"--truth; or give {_SELF_SUFFICIENT} readings.\n{FORMS}",
        )
    starts = [each.start for each in chances]
    if (min if readings.is_ordered else np.mean)(starts) <= 1 / len(readings.levels):
        problem = (
            f"The priors say that {some_of(readings.about.readings)} is no better than chance."
        )
        raise ModelError(None, problem, "Check them, and which way round the levels are coded.")


def _verify_possible(accuracy: Accuracy, regression: Regression) -> None:
    """A reading that is stated to be always right cannot contradict another, or the truth."""
    readings = accuracy.readings
    levels = len(readings.levels)
    right = np.array([0.5 if (x := c.belief.fixed) is None else x for c in accuracy.chances])
    right = right.reshape(-1, levels)[:, :: 1 if readings.is_ordered else -1]
    true, seen = np.arange(1, levels + 1), readings.values[:, :, None]
    chance = right[accuracy.cells().astype(np.intp) - 1]
    fits = ((seen == 0) | (np.where(seen == true, chance, 1 - chance) > 0)).all(axis=1)
    fits &= (readings.truth[:, None] == 0) | (readings.truth[:, None] == true)
    if not (is_possible := fits.any(axis=1)).all():
        problem = "This row's readings are impossible if accuracy is fixed as stated."
        row, advice = int(is_possible.argmin()), "Give a range, such as 0.98 to 1."
        raise regression.table.error(row, readings.about.subject, problem, advice)
