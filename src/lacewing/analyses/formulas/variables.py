"""The value of a formula's variable in each row: numbers, the columns of a curve, or a factor."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from scipy import special

from lacewing.analyses.formulas.bases import NaturalSpline, Polynomial
from lacewing.analyses.formulas.syntax import Node
from lacewing.data import Table
from lacewing.data.cells import Numbers, cell_flag, cell_number, number_label
from lacewing.errors import ModelError, did_you_mean, listed, show_result

_State = TypeVar("_State")

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}
_PREFIXES: dict[str, Callable[..., Any]] = {"-": np.negative, "!": np.logical_not}
_FUNCTIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    **{
        name: (1, getattr(np, name))
        for name in "abs cos exp expm1 floor log log10 log1p log2 round sin sqrt".split()  # noqa: SIM905
    },
    "as.numeric": (1, np.positive),
    "logit": (1, special.logit),
    "pmin": (2, np.minimum),
    "pmax": (2, np.maximum),
    "ifelse": (3, np.where),
}
_SUMMARIES: dict[str, Callable[[Numbers], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda x: np.std(x, ddof=1) if len(x) > 1 else np.nan,
}
_FACTORS = ("factor", "as.factor", "C", "ordered", "relevel")
_KNOWN = sorted([*_FUNCTIONS, *_SUMMARIES, *_FACTORS, "I", "center", "cut", "ns", "poly", "scale"])
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_STARTS_AS_NUMBER = re.compile(r"[-+<>$£€]? ?[.,]?\d")
_MOST_BANDS = 25  # levels such as 20-24, beyond which such text is taken for measurements
_HIGHEST_ORDER = {"poly": 10, "ns": 50}


@dataclass(frozen=True)
class Factor:
    codes: NDArray[np.intp]
    levels: list[str]

    def recoded(self, levels: Sequence[str]) -> NDArray[np.intp]:
        """Codes among other levels, with -1 for one that is not there."""
        place = {level: code for code, level in enumerate(levels)}
        return np.array([place.get(level, -1) for level in self.levels], np.intp)[self.codes]

    @classmethod
    def of_numbers(cls, values: Numbers) -> "Factor":
        distinct, codes = np.unique(values, return_inverse=True)
        return cls(codes, [number_label(value) for value in distinct.tolist()])


@dataclass
class Variables:
    """Evaluates nodes on a table.

    Attributes:
        memory: What was learnt from the fitted rows, such as means and levels. Passing it on to
            another table codes that table the same way.
        given: By heading, numbers that stand in for a column.
    """

    table: Table
    memory: dict[tuple[str, str], Any] = field(default_factory=dict)
    given: Mapping[str, Numbers] = field(default_factory=dict)

    def learnt(self, what: str, node: Node, learn: Callable[[], _State]) -> _State:
        if (key := (what, str(node))) not in self.memory:
            self.memory[key] = learn()
        return cast(_State, self.memory[key])

    def error(self, row: int, node: Node, problem: str, advice: str = "") -> ModelError:
        if (column := next(node.columns(), None)) is None or column.text not in self.table:
            return ModelError(node.span, problem, advice)
        return self.table.error(row, column.text, problem, advice)

    def value(self, node: Node) -> Numbers | Factor:
        """A predictor. A factor has the levels of the fitted rows, and no others."""
        if not self.learnt("is factor", node, lambda: self._is_factor(node)):
            return self._curve(node) if node.is_call("poly", "ns") else self.numbers(node)
        found = self.factor(node)
        levels = self.learnt("levels", node, lambda: found.levels)
        if (unknown := (codes := found.recoded(levels)) < 0).any():
            level = found.levels[found.codes[row := int(unknown.argmax())]]
            problem = f'{node} is "{level}", a level that the fitted rows do not have.'
            raise self.error(row, node, problem, f"They have {listed(levels[:12])}.")
        return Factor(codes, levels)

    def _is_factor(self, node: Node) -> bool:
        if node.kind != "name":
            return node.is_call(*_FACTORS, "cut")
        if self._given(node) is not None or self.table.is_numeric(node.text):
            return False
        heading = self.table.name(node.text)
        if any(c.order or c.value_labels for c in self.table.columns if c.heading == heading):
            return True
        # A mistyped number, or a unit in every cell, must not turn a measurement into a factor.
        levels = self.table.levels(node.text)[1]
        looks = _STARTS_AS_NUMBER.match if len(levels) > _MOST_BANDS else _NUMBER.fullmatch
        if 2 * sum(bool(looks(level)) for level in levels) < len(levels):
            return True
        if None not in map(cell_flag, levels):
            return True
        try:
            self.table.numbers(node.text)
        except ModelError as error:
            advice = f"Correct it or, if these are categories, write factor({node})."
            raise ModelError(error.where, error.problem, advice) from None
        return False  # the text was in rows that were dropped

    def _given(self, node: Node) -> Numbers | None:
        if node.kind != "name" or not self.given:
            return None
        return self.given.get(self.table.name(node.text))

    def factor(self, node: Node, as_spelt: bool = False) -> Factor:
        """Any node as categories, with the levels that these rows have."""
        node = node.bare
        if node.is_call("cut"):
            return self._cut(node)
        if node.is_call(*_FACTORS):
            return self._reordered(node)
        if node.kind != "name":
            return Factor.of_numbers(self.numbers(node))
        if (given := self._given(node)) is not None:
            return Factor(given.astype(np.intp), ["0", "1"])
        found = Factor(*self.table.levels(node.text))
        flags = [cell_flag(level) for level in found.levels]
        if set(flags) != {0, 1}:
            if not as_spelt and not set(flags) <= {0, 1}:
                advice = f"Spell it one way or, if they do differ, write factor({node})."
                self.table.refuse_respelled(node.text, advice)
            return found
        # Yes, yes and Y are one level, and the negative one is the reference.
        levels = [found.levels[flags.index(flag)] for flag in (0, 1)]
        return Factor(np.array(flags, np.intp)[found.codes], levels)

    def _reordered(self, node: Node) -> Factor:
        second = "ref" if node.text == "relevel" else "levels"
        inner, options = _arguments(node, second, *{"ref", "levels"} - {second})
        found = self.factor(inner, as_spelt=node.text != "relevel")
        is_fitted = ("levels", str(node)) in self.memory
        first = [level for each in options.values() for level in _constants(each)]
        for level in () if is_fitted else first:
            if level not in found.levels:
                advice = f"It has {listed(found.levels[:12])}."
                raise ModelError(node.span, f'{inner} has no level "{level}".', advice)
        if "levels" in options and (left_out := [x for x in found.levels if x not in first]):
            raise ModelError(
                node.span, f'{inner} is sometimes "{left_out[0]}", which is not listed.'
            )
        levels = [level for level in dict.fromkeys(first + found.levels) if level in found.levels]
        return Factor(found.recoded(levels), levels)

    def _cut(self, node: Node) -> Factor:
        inner, options = _arguments(node, "breaks")
        texts = _constants(options["breaks"]) if options else []
        breaks = np.array([np.nan if (end := cell_number(t)) is None else end for t in texts])
        if len(breaks) < 3 or not (breaks[1:] > breaks[:-1]).all():
            problem = "cut needs increasing breaks, as in cut(age, c(0, 40, 65, Inf))."
            raise ModelError(node.span, problem)
        bands = np.searchsorted(breaks, x := self.numbers(inner))
        if (outside := (bands == 0) | (bands == len(breaks))).any():
            problem = (
                f"{inner} is {show_result(x[row := int(outside.argmax())])}, outside the breaks."
            )
            raise self.error(row, node, problem, "A band holds its upper end, and not its lower.")
        used, codes = np.unique(bands, return_inverse=True)
        return Factor(codes, [f"({texts[band - 1]},{texts[band]}]" for band in used])

    def _curve(self, node: Node) -> Numbers:
        is_spline = node.text == "ns"
        inner, options = _arguments(node, *(["df"] if is_spline else ["degree", "raw"]))
        order, x = str(options.get("df" if is_spline else "degree")), self.numbers(inner)
        most = _HIGHEST_ORDER[node.text]
        if not (order.isdecimal() and 1 <= float(order) <= most):
            problem = f"Give a whole number from 1 to {most}, as in {node.text}({inner}, 3)."
            raise ModelError(node.span, problem)
        if cell_flag(str(options.get("raw", "FALSE"))):
            return np.asarray(x[:, None] ** np.arange(1, int(order) + 1))

        def learn() -> NaturalSpline | Polynomial:
            if len(np.unique(x)) <= int(order):
                raise ModelError(node.span, f"{inner} has too few distinct values for this curve.")
            return (NaturalSpline if is_spline else Polynomial).learn(x, int(order))

        return self.learnt("curve", node, learn)(x)

    def numbers(self, node: Node) -> Numbers:
        """A finite number for each row."""
        with np.errstate(all="ignore"):
            values = self._computed(node)
        if (wrong := ~(np.abs(values) < 1e100)).any():
            problem = f"{node} is {show_result(values[row := int(wrong.argmax())])} here."
            raise self.error(
                row, node, problem, "Change the formula, or correct or remove the row."
            )
        return values

    def _computed(self, node: Node) -> Numbers:
        return np.asarray(np.zeros(len(self.table)) + self._result(node.bare))

    def _result(self, node: Node) -> Any:
        if node.kind == "number":
            return float(node.text)
        if node.kind == "name":
            given = self._given(node)
            return self.table.numbers(node.text) if given is None else given
        if node.is_operator("==", "!=", "%in%"):
            return self._matches(node) != (node.text == "!=")
        if node.is_operator(*_PREFIXES):
            return _PREFIXES[node.text](self._computed(node.operands[0]))
        if node.is_operator(*_OPERATORS):
            return reduce(_OPERATORS[node.text], map(self._computed, node.operands))
        if node.is_call(*_FUNCTIONS):
            count, function = _FUNCTIONS[node.text]
            if len(node.operands) != count or node.keywords:
                problem = f"{node.text} takes {count} value{'s' * (count > 1)} here, with no names."
                raise ModelError(node.span, problem)
            return function(*map(self._computed, node.operands))
        if node.is_call("I", "center", "centre", "scale", *_SUMMARIES):
            return self._from_summaries(node.text, _arguments(node)[0])
        if node.kind == "call" and node.text not in _KNOWN:
            advice = f"{did_you_mean(node.text, _KNOWN)} The functions are {listed(_KNOWN)}."
            raise ModelError(node.span, f"Formulas have no function {node.text}.", advice.strip())
        raise ModelError(node.span, f"One number for each row is needed here, and {node} is not.")

    def _from_summaries(self, function: str, inner: Node) -> Any:
        x = self._computed(inner) if function == "I" else self.numbers(inner)

        def summary(name: str) -> float:
            return self.learnt(name, inner, lambda: float(_SUMMARIES[name](x)))

        if function in _SUMMARIES:
            return summary(function)
        if function == "I":
            return x
        return (x - summary("mean")) / (summary("sd") if function == "scale" else 1)

    def _matches(self, node: Node) -> NDArray[np.bool_]:
        left, right = node.operands
        if node.text != "%in%" and "string" not in (left.kind, right.kind):
            return np.asarray(self._computed(left) == self._computed(right))
        left, right = (right, left) if left.kind == "string" else (left, right)
        found, wanted = self.factor(left), _constants(right)
        fitted = self.learnt("compared", left, lambda: found.levels)
        if absent := [level for level in wanted if level not in fitted]:
            advice = f"It has {listed(fitted[:12])}."
            raise ModelError(right.span, f'{left} is never "{absent[0]}".', advice)
        return found.recoded(wanted) >= 0


def _arguments(call: Node, *names: str) -> tuple[Node, dict[str, Node]]:
    """The first argument, and the others by name."""
    if not 1 <= len(call.operands) <= len(names) + 1 or dict(call.keywords).keys() - set(names):
        usage = ", ".join(["x", *(f"{name}=" for name in names)])
        raise ModelError(call.span, f"Here this is written {call.text}({usage}).")
    return call.operands[0], dict(zip(names, call.operands[1:], strict=False)) | dict(call.keywords)


def _constants(node: Node) -> list[str]:
    """The text of `"a"`, `3` or `c("a", "b")`."""
    items = node.operands if node.is_call("c") else (node,)
    return [item.text if item.kind == "string" else str(item) for item in items]
