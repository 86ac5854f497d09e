"""Names the datum that makes a `~` statement or a draw impossible whatever the parameters are."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import Requirement, Scalar, Vector
from lacewing.errors import ModelError, Span, listed, show_result
from lacewing.ir.expr import Axis, Expr, table
from lacewing.ir.ops import Op, Values
from lacewing.ir.plates import NODES, Memory, is_node, row_numbers
from lacewing.ir.tensor import Tensor
from lacewing.stan.registry import Rows

_Position = dict[Axis, int]
_LOWER, _UPPER = "at least", "at most"
_POSITIVE = {"lognormal", "loglogistic", "inv_gamma", "inv_chi_square", "frechet", "rayleigh"}
_MOSTLY_POSITIVE = {"gamma", "weibull", "chi_square", "beta", "beta_proportion"}


@dataclass
class Statement:
    """Its arguments as they are written and as they are, the value first."""

    span: Span
    family: str
    rows: Callable[[Sequence[Tensor]], Rows]
    written: Sequence[Span]
    given: Sequence[Tensor]
    counters: Mapping[str, Expr]
    spreads: bool

    def verify(self, found: Rows, memory: Memory) -> None:
        if not all(axis.size for axis in found.axes):
            return
        for span, argument in zip(self.written, self.given, strict=True):
            if (at := _first(_is_nan(argument.body, memory))) is not None:
                name = self._name(span, at, [at.get(axis, 0) for axis in argument.axes])
                raise ModelError(
                    span,
                    f"{name} is not a number, so {self.family} cannot take it.",
                    "It is missing from the data, or was never assigned, or comes from arithmetic "
                    "such as 0.0 / 0 or the log of a negative number.",
                )
        for requirement, is_of_value in self._requirements(found):
            if requirement.holds.is_data and (at := _first(~requirement.holds)) is not None:
                raise self._error(found, requirement, is_of_value, at)

    def _requirements(self, found: Rows) -> Iterator[tuple[Requirement, bool]]:
        """Each, and whether it is about the value."""
        family, value = found.distribution, found.value
        for requirement in family.requirements():
            yield requirement, False
        if isinstance(family, Vector):
            for requirement in family.support_requirements(value):
                yield requirement, True
        elif isinstance(family, Scalar):
            if (lower := family.support.lower) is not None:
                yield Requirement(value.body >= lower, _LOWER), True
            if (upper := family.support.upper) is not None:
                yield Requirement(value.body <= upper, _UPPER), True
            # These have a density at their ends only for particular shapes.
            is_open = self.family in _MOSTLY_POSITIVE and not self.given[1].body.is_data
            if is_open or self.family in _POSITIVE:
                yield Requirement(value.body > 0, "above 0"), True
            if is_open and self.family.startswith("beta") and not self.given[2].body.is_data:
                yield Requirement(value.body < 1, "below 1"), True

    def _error(self, found: Rows, broken: Requirement, of_value: bool, at: _Position) -> ModelError:
        known = [k for k, argument in enumerate(self.given) if argument.body.is_data]
        blamed = [k for k in known if not self._still_breaks(broken, k)] or known
        row = [at.get(axis, 0) for axis in found.axes[:1]]
        facts = []
        for k in blamed:
            argument = self.given[k]
            values = _at(argument.body, at, argument.axes)
            rank = 0 if self.spreads else len(found.value.axes) if k == 0 else 1
            index = row if values.ndim > rank and row and len(values) == found.axes[0].size else []
            name, shown = self._name(self.written[k], at, index), _shown(values[tuple(index)])
            facts.append(f"{name} is {shown}" if name != shown else f"one argument is {shown}")
        needed = broken.description
        if needed in (_LOWER, _UPPER):
            assert isinstance(found.distribution, Scalar)
            support = found.distribution.support
            end = support.lower if needed == _LOWER else support.upper
            assert end is not None
            needed += f" {_shown(_at(end, at, ()))}"
        subject = "the value" if of_value else "it" if len(facts) == 1 else "the parameters"
        problem = f"under {self.family} {subject} must be {needed}."
        return ModelError(self.span, f"{listed(facts)}, but {problem}" if facts else problem)

    def _still_breaks(self, broken: Requirement, k: int) -> bool:
        """Whether it is certain to be broken even if one argument is unknown."""
        axes = self.given[k].axes
        others = [*self.given[:k], Tensor(axes, NODES[row_numbers(axes)]), *self.given[k + 1 :]]
        return any(
            each.description == broken.description and _first(~each.holds) is not None
            for each, _ in self._requirements(self.rows(others))
            if each.holds.is_data
        )

    def _name(self, span: Span, at: _Position, index: Sequence[int]) -> str:
        """As it is written, with the values of loop counters and the subscripts of an element."""

        def value_of(word: re.Match[str]) -> str:
            counter = self.counters.get(word[0])
            return (
                _shown(_at(counter, at, ())) if counter is not None and counter.is_data else word[0]
            )

        text = re.sub(r"\w+", value_of, span.text)
        if not index:
            return text
        subscripts = ",".join(str(k + 1) for k in index)
        is_plain = re.fullmatch(r"[\w.]+(\[[\d, ]+\])*", text)
        return f"{text}[{subscripts}]" if is_plain else f"element {subscripts} of {text}"


def verify_drawn(span: Span, name: str, drawn: Expr) -> None:
    """A generator gives NaN where its parameters are invalid, which data alone may decide."""
    is_invalid = table(np.isnan(drawn.payload), drawn.axes) if drawn.is_data else table(False)
    is_checked = drawn.op is Op.WHERE and drawn.args[2].is_data
    conditions = [drawn.args[0]] if is_checked and np.isnan(drawn.args[2].payload).all() else []
    while conditions:
        if (holds := conditions.pop()).is_data:
            is_invalid |= ~holds
        elif holds.op is Op.AND:
            conditions += holds.args
    if is_invalid.payload.any():
        row = f" in row {np.argmax(is_invalid.payload) + 1:,}" if is_invalid.axes else ""
        raise ModelError(span, f"the arguments of {name} are not valid parameters{row}.")


def _is_nan(value: Expr, memory: Memory) -> Expr:
    """Where that is certain."""
    if value.is_data:
        return table(np.isnan(value.payload), value.axes)
    if not is_node(value):
        return table(False)
    elements = value.args[0].payload
    return table(memory.known(elements) & np.isnan(memory.values(elements)), value.args[0].axes)


def _first(holds: Expr) -> _Position | None:
    if not holds.payload.any():
        return None
    return dict(zip(holds.axes, np.argwhere(holds.payload)[0].tolist(), strict=True))


def _at(data: Expr, at: _Position, own: Sequence[Axis]) -> Values:
    rows = [axis for axis in data.axes if axis not in own]
    return np.asarray(data.over([*rows, *own])[tuple(at.get(axis, 0) for axis in rows)])


def _shown(values: Values) -> str:
    if not values.ndim:
        return show_result(float(values))
    text = np.array2string(values, separator=", ", threshold=12, formatter={"all": "{:g}".format})
    return " ".join(text.split())
