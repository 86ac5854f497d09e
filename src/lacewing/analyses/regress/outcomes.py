"""The left of a formula, as numbers that its family can have."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lacewing.analyses.formulas.syntax import Node, parse_formula
from lacewing.analyses.formulas.terms import columns_of
from lacewing.analyses.formulas.variables import Factor, Variables
from lacewing.analyses.regress.families import FAMILIES, Family
from lacewing.data import Table
from lacewing.data.cells import Numbers, cell_flag
from lacewing.data.levels import dictionary_order
from lacewing.errors import ModelError, listed, show_number

MOST_LEVELS = 50
_LARGEST_COUNT = 2**31 - 1
_EVENTS = [("control", "case"), ("controls", "cases"), ("failure", "success")]


@dataclass(frozen=True)
class Outcome:
    """`values` are successes for a binomial, and positions from 1 among ordered `levels`."""

    name: str
    values: Numbers
    trials: Numbers | None = None
    levels: list[str] = field(default_factory=list)

    @property
    def shares(self) -> Numbers:
        return self.values if self.trials is None else self.values / np.maximum(self.trials, 1)


@dataclass(frozen=True)
class Response:
    """`y`, or the successes of `cbind(y, failures)`, `y | trials(n)`, `prop(y, n)` and `y / n`."""

    node: Node
    trials: Node | None = None
    failures: Node | None = None

    @classmethod
    def of(cls, left: Node, family: str | None, trials: str | None) -> "Response":
        parts = left.operands
        if left.is_call("cbind") and len(parts) == 2:
            found, rest = cls(parts[0], failures=parts[1]), parts[1]
            if rest.is_operator("+") and list(map(str, rest.operands[1:])) == [f"-{parts[0]}"]:
                found = cls(parts[0], rest.operands[0])  # so that new rows need only the total
        elif left.is_operator("|") and parts[1].is_call("trials") and parts[1].operands:
            found = cls(parts[0], parts[1].operands[0])
        elif (left.is_call("prop", "proportion") and len(parts) == 2) or (
            left.bare.is_operator("/") and family == "binomial" and trials is None
        ):
            found = cls(*left.bare.operands)
        elif left.is_operator("|") or left.is_call("cbind"):
            advice = "Successes are written y | trials(n), or cbind(y, n - y)."
            raise ModelError(left.span, "This is not an outcome that can be fitted.", advice)
        else:
            found = cls(left)
        if trials is not None:
            if found.is_grouped:
                raise ModelError("--trials", "the formula gives the trials already.")
            found = cls(left, parse_formula(f"`{trials}`", "--trials").predictors)
        if found.is_grouped and family not in (None, "binomial"):
            raise ModelError("--family", f"successes out of trials are binomial, not {family}.")
        return found

    @property
    def is_grouped(self) -> bool:
        return bool(self.trials or self.failures)

    @property
    def columns(self) -> list[str]:
        return columns_of(filter(None, [self.node, self.trials, self.failures]))

    def likely_family(self, table: Table, levels: Sequence[str]) -> Family:
        """Numbers are Gaussian, as in R, and anything that can only be two-valued is binomial."""
        node = self.node.bare
        if len(levels) > 2:
            return FAMILIES["ordinal"]
        if self.is_grouped or levels or node.is_operator("==", "!=", "<", "<=", ">", ">=", "%in%"):
            return FAMILIES["binomial"]
        if node.kind == "name" and not table.is_numeric(node.text):
            labels = set(table.labels(node.text, missing=True).tolist()) - {""}
            if len(labels) <= 2 or None not in map(cell_flag, labels):
                return FAMILIES["binomial"]
        return FAMILIES["gaussian"]

    def read(self, table: Table, family: Family, levels: Sequence[str]) -> Outcome:
        variables, name = Variables(table), str(self.node)
        if levels and (self.is_grouped or family.link != "logit"):
            raise ModelError("--levels", "this is only for an ordinal or a two-valued outcome.")
        if self.is_grouped:
            return self._successes(variables)
        if family.name == "ordinal":
            order = list(levels) or ordered_levels(variables, self.node)
            return Outcome(name, positions(variables, self.node, order), levels=order)
        if family.name == "binomial":
            return Outcome(name, events(variables, self.node, levels))
        if family.link == "log":
            return Outcome(name, _counts(variables, self.node))
        return Outcome(name, variables.numbers(self.node))

    def totals(self, variables: Variables) -> Numbers | None:
        if self.failures:
            return _counts(variables, self.node) + _counts(variables, self.failures)
        return _counts(variables, self.trials) if self.trials else None

    def _successes(self, variables: Variables) -> Outcome:
        trials, values = self.totals(variables), variables.numbers(self.node)
        assert trials is not None
        if self.trials and ((values >= 0) & (values <= 1)).all() and (values % 1).any():
            # Proportions, as R's glm takes them with weights. They may have been rounded.
            counts = np.round(values * trials)
            if (wrong := np.abs(counts - values * trials) > 0.00501 * trials).any():
                row = int(wrong.argmax())
                problem = f"{show_number(values[row])} is not a share of {trials[row]:.0f} trials."
                raise variables.error(row, self.node, problem, "Give the number of successes.")
            return Outcome(str(self.node), counts, trials)
        values = _counts(variables, self.node)
        if (wrong := values > trials).any():
            row = int(wrong.argmax())
            problem = f"{self.node} is {values[row]:.0f}, but {self.trials} is {trials[row]:.0f}."
            raise variables.error(row, self.node, problem, "Successes cannot exceed the trials.")
        if not trials.any():
            raise ModelError(self.node.span, "No row has any trials.")
        return Outcome(str(self.node), values, trials)


def _counts(variables: Variables, node: Node) -> Numbers:
    values = variables.numbers(node)
    whole = np.round(values)
    if (wrong := (np.abs(values - whole) > 1e-9) | (whole < 0) | (whole > _LARGEST_COUNT)).any():
        row = int(wrong.argmax())
        problem = f"{node} is {show_number(values[row])}, which is not a count."
        advice = f"A count is a whole number from 0 to {_LARGEST_COUNT:,}."
        raise variables.error(row, node, problem, advice)
    return whole


def events(variables: Variables, node: Node, levels: Sequence[str]) -> Numbers:
    if levels:
        if len(levels) != 2:
            raise ModelError("--levels", "give the two levels, with the event second: alive,dead.")
        return positions(variables, node, levels) - 1
    found = variables.factor(node)
    folded = [level.casefold() for level in found.levels]
    for pair in _EVENTS:
        if set(folded) == set(pair):
            return np.array([float(pair.index(level)) for level in folded])[found.codes]
    try:
        if node.bare.kind == "name":
            return variables.table.flags(node.bare.text)
        if set(folded) <= {"0", "1"}:
            return np.array(folded, float)[found.codes]
        raise ModelError(node.span, f"{node} is not always 0 or 1.")
    except ModelError as error:
        advice = f"{error.advice} For successes out of n, write {node} | trials(n).".strip()
        if len(found.levels) == 2:
            advice = (
                f"Say which is the event by putting it second: --levels {','.join(found.levels)}"
            )
        raise ModelError(error.where, error.problem, advice) from None


def ordered_levels(variables: Variables, node: Node) -> list[str]:
    """Numbers by value, and a factor in the order that it was given, unless that is A to Z."""
    levels = variables.factor(node).levels
    is_text = not all(variables.table.is_numeric(each.text) for each in node.columns())
    if not 2 <= len(levels) <= MOST_LEVELS:
        problem = (
            f"An ordered outcome has 2 to {MOST_LEVELS} levels, and {node} has {len(levels):,}."
        )
        raise ModelError(node.span, problem)
    is_alphabetical = any(
        levels == sorted(levels, key=key) for key in (dictionary_order, str, str.casefold)
    )
    if is_text and "levels" not in dict(node.keywords) and (is_alphabetical or node.kind != "name"):
        problem = f"Nothing says how the levels of {node} are ordered: {listed(levels)}."
        advice = "List them from lowest to highest, as in --levels none,mild,severe."
        raise ModelError(node.span, problem, advice)
    return levels


def positions(variables: Variables, node: Node, levels: Sequence[str]) -> Numbers:
    """From 1. Letter case counts only if it tells two levels apart."""
    if not 2 <= len(levels) <= MOST_LEVELS:
        raise ModelError("--levels", f"give 2 to {MOST_LEVELS} levels, from lowest to highest.")
    table, node = variables.table, node.bare
    found = Factor(*table.levels(node.text)) if node.kind == "name" else variables.factor(node)
    spelling = {level.casefold(): level for level in levels}
    spelt = [
        each if each in levels else spelling.get(each.casefold(), each) for each in found.levels
    ]
    if (absent := (codes := Factor(found.codes, spelt).recoded(levels)) < 0).any():
        row = int(absent.argmax())
        problem = f'{node} is "{spelt[found.codes[row]]}", which is not one of {listed(levels)}.'
        raise variables.error(row, node, problem, "Correct it, or add it to --levels.")
    return (codes + 1).astype(np.float64)
