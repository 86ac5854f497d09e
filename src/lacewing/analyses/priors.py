"""Priors as users write them, such as `cauchy(0, 10)`, in the terms of either language."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lacewing.errors import ModelError, did_you_mean, listed

_OPTION = "--prior"
_CALL = re.compile(r"\s*([A-Za-z][\w -]*?)\s*\((.*)\)\s*")
_LARGEST = 1e100  # so that a precision is finite


class _Family(NamedTuple):
    arguments: tuple[str, ...]
    bugs: Callable[..., tuple[str, tuple[float, ...]]]
    lower: float = -math.inf
    upper: float = math.inf


# Arguments are in Stan's order. All but these must be positive.
_SIGNED = ("mean", "location", "log mean", "lower", "upper")
_FAMILIES = {
    "normal": _Family(("mean", "sd"), lambda m, s: ("dnorm", (m, s**-2))),
    "student_t": _Family(("df", "location", "scale"), lambda k, m, s: ("dt", (m, s**-2, k))),
    "cauchy": _Family(("location", "scale"), lambda m, s: ("dt", (m, s**-2, 1))),
    "logistic": _Family(("location", "scale"), lambda m, s: ("dlogis", (m, 1 / s))),
    "double_exponential": _Family(("location", "scale"), lambda m, s: ("ddexp", (m, 1 / s))),
    "lognormal": _Family(("log mean", "log sd"), lambda m, s: ("dlnorm", (m, s**-2)), 0),
    "exponential": _Family(("rate",), lambda r: ("dexp", (r,)), 0),
    "gamma": _Family(("shape", "rate"), lambda a, r: ("dgamma", (a, r)), 0),
    "inv_gamma": _Family(("shape", "scale"), lambda a, s: ("dinvgamma", (a, s)), 0),
    "beta": _Family(("a", "b"), lambda a, b: ("dbeta", (a, b)), 0, 1),
    "uniform": _Family(("lower", "upper"), lambda a, b: ("dunif", (a, b))),
}
_ALIASES = {
    "n": "normal",
    "t": "student_t",
    "student": "student_t",
    "laplace": "double_exponential",
    "log_normal": "lognormal",
    "invgamma": "inv_gamma",
    "inverse_gamma": "inv_gamma",
}


def _number(value: float) -> str:
    return f"{value + 0.0:.12g}" if abs(value) < 2**31 else f"{value:.11e}"  # Stan's ints are short


@dataclass(frozen=True)
class Prior:
    """A family, cut to `lower` and `upper`."""

    family: str
    arguments: tuple[float, ...]
    lower: float = -math.inf
    upper: float = math.inf

    @property
    def _support(self) -> tuple[float, ...]:
        family = _FAMILIES[self.family]
        return self.arguments if self.family == "uniform" else (family.lower, family.upper)

    @property
    def limits(self) -> tuple[float, float]:
        return max(self.lower, self._support[0]), min(self.upper, self._support[1])

    @property
    def stan(self) -> str:
        """What follows `~`. The declaration must carry `stan_bounds`."""
        return f"{self.family}({', '.join(map(_number, self.arguments))})"

    @property
    def stan_bounds(self) -> str:
        sides = zip(("lower", "upper"), self.limits, strict=True)
        bounds = ", ".join(f"{side}={_number(x)}" for side, x in sides if math.isfinite(x))
        return f"<{bounds}>" if bounds else ""

    @property
    def bugs(self) -> str:
        """What follows `~`."""
        name, arguments = _FAMILIES[self.family].bugs(*self.arguments)
        return f"{name}({', '.join(map(_number, arguments))}){self._truncation()}"

    def _truncation(self) -> str:
        pairs = zip(self.limits, self._support, strict=True)
        cuts = [_number(limit) if limit != end else "" for limit, end in pairs]
        return f" T({','.join(cuts)})" if any(cuts) else ""

    def __str__(self) -> str:
        if not self._truncation():
            return self.stan
        is_half = self.limits == (0, math.inf) and self.arguments[-2] == 0
        return f"half-{self.stan}" if is_half else self.stan + self._truncation()


def parse_prior(
    text: str, lower: float = -math.inf, upper: float = math.inf, where: str = _OPTION
) -> Prior:
    """For a quantity that lies between `lower` and `upper`."""
    if not (call := _CALL.fullmatch(text)):
        advice = "Write a family and its numbers, as in normal(0, 1), with an sd and no precision."
        raise ModelError(where, f'"{text}" is not a prior.', advice)
    written = re.sub("[ -]", "_", call[1].lower())
    name = written.removeprefix("half").lstrip("_")
    is_half, name = written.startswith("half"), _ALIASES.get(name, name)
    if name not in _FAMILIES:
        advice = f"{did_you_mean(name, _FAMILIES)} The families are {listed(list(_FAMILIES))}."
        raise ModelError(where, f"there is no family called {call[1]}.", advice.strip())
    roles = _FAMILIES[name].arguments
    try:
        numbers = [float(each) for each in call[2].split(",")]
    except ValueError:
        raise ModelError(where, f'the arguments of "{text}" must be numbers.') from None
    if is_half and len(numbers) == len(roles) - 1 and roles[-2] in ("mean", "location"):
        numbers.insert(-1, 0)
    if len(numbers) != len(roles):
        raise ModelError(where, f'"{text}" should be written {name}({", ".join(roles)}).')
    for role, number in zip(roles, numbers, strict=True):
        if not abs(number) < _LARGEST or (role not in _SIGNED and number < 1 / _LARGEST):
            kind = "finite" if role in _SIGNED else "positive and finite"
            raise ModelError(where, f'in "{text}", the {role} must be {kind}.')
    prior = Prior(name, tuple(numbers), max(lower, 0) if is_half else lower, upper)
    if prior.limits[0] >= prior.limits[1]:
        raise ModelError(where, f'"{text}" allows no value that this quantity can take.')
    return prior


def chosen_priors(defaults: Mapping[str, Prior], given: Mapping[str, str]) -> dict[str, Prior]:
    """The defaults, with those of `--prior` in their place and held to the same range."""
    chosen = dict(defaults)
    for name, text in given.items():
        if not name and len(defaults) == 1:
            name = next(iter(defaults))
        if name not in defaults:
            problem = f"this model has no {name}." if name else f'say what "{text}" is a prior for.'
            advice = f"{did_you_mean(name, defaults)} It has priors for {listed([*defaults])}."
            raise ModelError(_OPTION, problem, advice.strip())
        chosen[name] = parse_prior(text, defaults[name].lower, defaults[name].upper)
    return chosen
