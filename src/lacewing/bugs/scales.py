"""Reads off a program which variables are precisions, variances and standard deviations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lacewing.bugs.syntax import Call, Expression, Logical, Name, Number, Stochastic
from lacewing.bugs.tree import Relation

# Where the precision comes among the arguments, and what its inverse root is called.
PRECISIONS = {
    "dnorm": (1, "sd"),
    "dlnorm": (1, "sd of the log"),
    "dt": (1, "scale"),
    "dnt": (1, "scale"),
    "car.normal": (3, "conditional sd"),
    "spatial.exp": (3, "sd"),
    "spatial.disc": (3, "sd"),
    "spatial.matern": (3, "sd"),
}


@dataclass(frozen=True)
class Power:
    base: Name
    exponent: float


def literal(expression: Expression) -> float | None:
    match expression:
        case Number(value=value):
            return value
        case Call(function="-", arguments=(Number(value=value),)):
            return -value
    return None


def _same(a: Name, b: Name) -> bool:
    return a.span.text.replace(" ", "") == b.span.text.replace(" ", "")


def _may_overlap(a: Name, b: Name) -> bool:
    return a.name == b.name and not any(
        isinstance(i, Number) and isinstance(j, Number) and i.value != j.value
        for i, j in zip(a.subscripts, b.subscripts, strict=False)
    )


def as_power(expression: Expression) -> Power | None:
    """`1 / (s * s)`, `pow(s, -2)` and the like, as one name and its exponent."""
    match expression:
        case Name():
            return Power(expression, 1)
        case Call(function="sqrt", arguments=(x,)):
            return _raised(as_power(x), 0.5)
        case Call(function="pow" | "^", arguments=(x, exponent)):
            return _raised(as_power(x), literal(exponent))
        case Call(function="/", arguments=(Number(value=1), x)):
            return _raised(as_power(x), -1)
        case Call(function="*" | "/" as operator, arguments=(x, y)):
            a, b = as_power(x), _raised(as_power(y), 1 if operator == "*" else -1)
            if a and b and _same(a.base, b.base):
                return Power(a.base, a.exponent + b.exponent)
    return None


def _raised(power: Power | None, exponent: float | None) -> Power | None:
    return Power(power.base, power.exponent * exponent) if power and exponent else None


class Scales:
    def __init__(self, relations: Sequence[Relation]) -> None:
        self.relations = relations
        self.definitions = [
            (each.target, power)
            for each in relations
            if isinstance(each.statement, Logical)
            and not each.statement.link
            and (power := as_power(each.statement.value))
        ]

    def _forms(self, precision: Expression, exact: bool) -> Iterator[Power]:
        """The sd as a power of the precision's variable, then of what that is defined from."""
        power, matches = _raised(as_power(precision), -0.5), _same if exact else _may_overlap
        for _ in range(len(self.definitions) + 1):  # a recurrence never ends
            if power is None:
                return
            yield power
            inner = (p for target, p in self.definitions if matches(target, power.base))
            power = _raised(next(inner, None), power.exponent)

    def sd_named(self, precision: Expression) -> str:
        """The program's own name for the sd if it has one, or else a formula."""
        forms = list(self._forms(precision, exact=True))
        for form in forms:
            if form.exponent == 1:
                return form.base.span.text
        for form in forms:
            for target, power in self.definitions:
                if _same(power.base, form.base) and power.exponent == form.exponent:
                    return target.span.text
        roots = [f"sqrt({form.base.span.text})" for form in forms if form.exponent == 0.5]
        return roots[0] if roots else f"1/sqrt({precision.span.text})"

    def governed_by(self, target: Name) -> dict[tuple[str, float], list[str]]:
        """The variables whose spread is a power of the target, by its name and the exponent."""
        found: dict[tuple[str, float], list[str]] = {}
        for relation in self.relations:
            if not isinstance(statement := relation.statement, Stochastic):
                continue
            if (call := statement.distribution).function not in PRECISIONS:
                continue
            position, spread = PRECISIONS[call.function]
            for precision in call.arguments[position : position + 1]:
                for form in self._forms(precision, exact=False):
                    if _may_overlap(form.base, target):
                        names = found.setdefault((spread, form.exponent), [])
                        names += {relation.target.name} - set(names)
        return found
