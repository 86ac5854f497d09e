"""What someone believes about a probability, said in words or symbols, as a beta distribution."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from lacewing.errors import ModelError

FORMS = (
    'Write a 95% range ("0.05 to 0.45" or "between 5% and 45%"), a most likely value and a bound '
    '("most likely 0.9, 80% sure above 0.75"), a distribution ("beta(4.44, 13.31)" or "flat"), '
    'or one number to fix the value ("0.95").'
)
_LARGEST_SHAPE = 1e9
_SMALLEST_SHAPE = 0.01
_LONGEST_STATEMENT = 300


@dataclass(frozen=True)
class Belief:
    """Beta(a, b), or the value `fixed` when that is not None. `rule` says how it was derived."""

    a: float = 1.0
    b: float = 1.0
    fixed: float | None = None
    rule: str = ""

    @property
    def is_flat(self) -> bool:
        return self.fixed is None and self.a == self.b == 1

    @property
    def mean(self) -> float:
        return self.a / (self.a + self.b) if self.fixed is None else self.fixed

    @property
    def interval(self) -> tuple[float, float]:
        """The real central 95% interval, which need not be the range that was stated."""
        lower, upper = self.quantile([0.025, 0.975])
        return float(lower), float(upper)

    @property
    def name(self) -> str:
        if self.fixed is None:
            return f"Beta({self.a:.5g}, {self.b:.5g})"
        return f"fixed at {self.fixed:.6g}"

    @property
    def sentence(self) -> str:
        if self.fixed is not None:
            return f"Fixed at {self.fixed:.6g}, with no uncertainty."
        lower, upper = self.interval
        derived = ", ".join(filter(None, [self.name, self.rule]))
        return f"{derived}; its 95% interval is {lower:.3g} to {upper:.3g}."

    def quantile(self, probability: ArrayLike) -> NDArray[np.float64]:
        """Also the way to draw from it: pass uniform numbers."""
        levels = np.asarray(probability, np.float64)
        if self.fixed is not None:
            return np.full(levels.shape, self.fixed)
        return np.asarray(special.betaincinv(self.a, self.b, levels))

    def density(self, value: ArrayLike) -> NDArray[np.float64]:
        x = np.asarray(value, np.float64)
        kernel = special.xlogy(self.a - 1, x) + special.xlog1py(self.b - 1, -x)
        return np.asarray(np.exp(kernel - special.betaln(self.a, self.b)))


FLAT = Belief(rule="which is flat")

_NUMBER = r"-?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_SHARE = rf"{_NUMBER} ?%?"
_IT_IS = r"(?:that )?(?:it is |it's |it lies |it )?"
_SURE = rf"(?P<sure>{_SHARE}) ?(?:sure|certain|confident|probability|chance|range|interval|cr?i):? "
_ABOVE = r"above|over|exceeds|(?:more|greater|higher) than|at least|>=?"
_BELOW = r"below|under|(?:less|lower|smaller) than|at most|<=?"
_FLAT = re.compile(r"flat|uniform|unknown|(?:uniform|dunif) ?\( ?0 ?, ?1 ?\)")
_BETA = re.compile(rf"d?beta ?\( ?(?P<a>{_NUMBER}) ?[,;] ?(?P<b>{_NUMBER}) ?\)")
_FIXED = re.compile(rf"(?:fixed(?: at)? |exactly )?(?P<value>{_SHARE})")
_RANGE = re.compile(
    rf"(?:{_SURE}{_IT_IS})?(?:between |from )?"
    rf"(?P<lower>{_SHARE}) ?(?:to|and|-) ?(?P<upper>{_SHARE})"
)
_MODE = re.compile(
    rf"(?:most likely|mode|best guess)(?: value)?(?: is| ?[=:])? ?(?P<mode>{_SHARE})[,;]? (?:and )?"
    rf"{_SURE}{_IT_IS}(?:(?P<above>{_ABOVE})|{_BELOW}) ?(?P<bound>{_SHARE})"
)
_RULE = re.compile(
    r"\(?(?:by |using )?(?:the )?(?:(?P<quarter>quarter(?:[- _]range)?)|matched(?:[- _]quantiles)?)"
    r"(?: rule)?\)?"
)
_TYPOGRAPHIC = str.maketrans({"\u2013": "-", "\u2014": "-", "\u2212": "-", "\u2019": "'"})


class _Unmet(Exception):
    """A problem and its advice, before it is known where the statement came from."""


def parse_belief(statement: str | float | Belief, where: str | None = None) -> Belief:
    """The belief that a statement expresses. `where` names its place in a ModelError."""
    if isinstance(statement, Belief):
        return statement
    said = " ".join(str(statement).split())
    if len(said) > _LONGEST_STATEMENT:
        raise ModelError(where, "This is too long to be a prior for a probability.", FORMS)
    words = re.sub(r" ?per ?cent", "%", said.lower().translate(_TYPOGRAPHIC)).rstrip(".")
    try:
        return _interpret(words)
    except _Unmet as unmet:
        problem, advice = unmet.args
        raise ModelError(where, f'The prior "{said}" {problem}.', advice) from None


def _interpret(words: str) -> Belief:
    rule = _RULE.search(words)
    if found := _RANGE.fullmatch(_RULE.sub("", words).strip(" ,;:")):
        # In "5 to 45%" one sign serves both ends.
        lower = found["lower"].rstrip("% ") + "%" if "%" in found["upper"] else found["lower"]
        level = _certainty(found["sure"]) if found["sure"] else 0.95
        quarter = bool(rule["quarter"]) if rule else None
        return _from_range(_share(lower), _share(found["upper"]), level, quarter)
    if _FLAT.fullmatch(words):
        return FLAT
    if found := _BETA.fullmatch(words):
        return _beta(float(found["a"]), float(found["b"]), "as given")
    if found := _FIXED.fullmatch(words):
        return Belief(fixed=_share(found["value"]))
    if found := _MODE.fullmatch(words):
        mode, bound = _share(found["mode"]), _share(found["bound"])
        return _from_mode(mode, _certainty(found["sure"]), bound, above=bool(found["above"]))
    if re.search(r"\d,\d", words):
        raise _Unmet("was not understood", f"Decimals take a point, as in 0.95. {FORMS}")
    raise _Unmet("was not understood", FORMS)


def _share(text: str) -> float:
    value = float(text.rstrip("% ")) / (100 if "%" in text else 1)
    if not 0 <= value <= 1:
        hint = (
            f" For a percentage write {value:g}%." if 1 < value <= 100 and "%" not in text else ""
        )
        raise _Unmet(
            f"holds {text.strip()}, which is not a probability",
            f"A probability lies between 0 and 1.{hint}",
        )
    return value


def _certainty(text: str) -> float:
    number = float(text.rstrip("% "))
    level = number / 100 if "%" in text or number > 1 else number
    if not 0 < level < 1:
        raise _Unmet(
            f"is {level * 100:g}% sure, which no beta distribution can be",
            "Give a certainty above 0% and below 100%, such as 95%.",
        )
    return level


def _beta(a: float, b: float, rule: str) -> Belief:
    if not min(a, b) >= _SMALLEST_SHAPE:
        raise _Unmet(
            f"has a shape of {min(a, b):.3g}",
            f"Both shapes of a beta distribution must be positive, and at least {_SMALLEST_SHAPE}.",
        )
    if max(a, b) > _LARGEST_SHAPE:
        raise _Unmet("is too narrow to tell from one value", "Give one number to fix the value.")
    return Belief(a, b, rule=rule)


def _from_range(lower: float, upper: float, level: float, quarter: bool | None) -> Belief:
    if lower >= upper:
        raise _Unmet(
            "is not a range: its first value is not below its second",
            "Put the smaller value first, or give one number to fix the value.",
        )
    stated = f"the {level * 100:g}% range {lower:.6g} to {upper:.6g}"
    inside = lower > 0 and upper < 1
    if quarter or (quarter is None and not inside):
        if not math.isclose(level, 0.95):
            raise _Unmet(
                "needs the quarter-range rule, which holds only for a 95% range",
                "Give a 95% range, or a most likely value and a bound.",
            )
        mean, sd = (lower + upper) / 2, (upper - lower) / 4
        size = mean / sd * (1 - mean) / sd - 1
        return _beta(mean * size, (1 - mean) * size, f"from {stated} by the quarter-range rule")
    if not inside:
        raise _Unmet(
            "cannot be met: no beta distribution has a quantile at exactly 0 or 1",
            "Move that end inside, or use the quarter-range rule.",
        )
    tail = (1 - level) / 2
    a = _first_root(lambda a: special.betainc(a, special.btdtrib(a, tail, lower), upper) - 1 + tail)
    if a is None:
        raise _Unmet(
            "is too narrow or too wide for a beta distribution",
            'Give one number to fix the value, or "flat" to leave it open.',
        )
    return _beta(a, float(special.btdtrib(a, tail, lower)), f"from {stated} by matching quantiles")


def _from_mode(mode: float, sure: float, bound: float, above: bool) -> Belief:
    def chance(size: NDArray[np.float64]) -> NDArray[np.float64]:
        below = special.betainc(1 + mode * size, 1 + (1 - mode) * size, bound)
        return np.asarray(1 - below if above else below)

    side = f"{'above' if above else 'below'} {bound:.6g}"
    size = _first_root(lambda size: chance(size) - sure)
    if size is None:
        reach = chance(_SEARCHED)
        raise _Unmet(
            "cannot be met by any beta distribution",
            f"With {mode:.6g} the most likely value, the chance of a value {side} can only be "
            f"from {reach.min():.1%} to {reach.max():.1%}. Change the bound or the certainty.",
        )
    rule = f"from a most likely value of {mode:.6g} and {sure * 100:g}% certainty of a value {side}"
    return _beta(1 + mode * size, 1 + (1 - mode) * size, rule)


_SEARCHED = np.geomspace(1e-3, _LARGEST_SHAPE, 121)


def _first_root(miss: Callable[[NDArray[np.float64]], NDArray[Any]]) -> float | None:
    """The smallest positive root: where two betas meet a statement, the one that claims less."""
    grid = _SEARCHED
    for _ in range(12):  # each pass narrows the bracket tenfold
        sign = np.sign(miss(grid))
        crossings = np.flatnonzero(sign[:-1] * sign[1:] <= 0)
        if not crossings.size:
            return None
        grid = np.linspace(grid[crossings[0]], grid[crossings[0] + 1], 11)
    return float(grid[5])
