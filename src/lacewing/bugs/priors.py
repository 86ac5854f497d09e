"""Puts a `~` statement into words, with precisions on the scale of a standard deviation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lacewing.bugs.registry import DISTRIBUTIONS
from lacewing.bugs.scales import PRECISIONS, Scales, literal
from lacewing.bugs.syntax import Call, Expression, Name, Stochastic
from lacewing.data.outline import Prior, limits_in_words
from lacewing.distributions.bounded import Censored
from lacewing.text.numbers import number

if TYPE_CHECKING:
    from lacewing.bugs.front_end import Translation

_FAMILIES = {
    "normal": "dnorm",
    "log-normal": "dlnorm",
    "Student t": "dt",
    "logistic": "dlogis",
    "double exponential": "ddexp",
    "flat": "dflat",
    "uniform": "dunif",
    "gamma": "dgamma",
    "chi-square": "dchisqr dchisq",
    "exponential": "dexp",
    "Weibull": "dweib dweibull",
    "Pareto": "dpar",
    "beta": "dbeta",
    "Bernoulli": "dbern",
    "binomial": "dbin dbinom",
    "Poisson": "dpois",
    "negative binomial": "dnegbin dnbinom",
    "categorical": "dcat",
    "multinomial": "dmulti",
    "Dirichlet": "ddirch ddirich",
    "multivariate normal": "dmnorm dmnorm.vcov",
    "multivariate t": "dmt",
    "Wishart": "dwish",
    "intrinsic autoregression": "car.normal car.l1 mv.car",
    "proper autoregression": "car.proper",
    "Gaussian field": "spatial.exp spatial.disc spatial.matern",
}
_WORDS = {name: words for words, names in _FAMILIES.items() for name in names.split()}


@dataclass
class PriorWriter:
    translation: Translation
    scales: Scales

    def describe(self, statement: Stochastic) -> Prior | None:
        """None if the statement leaves nothing unobserved."""
        draws = self.translation.graph.draws
        first = next((d for d in draws if d.given is None and d.span == statement.span), None)
        if first is None:
            return None
        call = statement.distribution
        parts = [_WORDS.get(call.function, call.function), *self._parameters(call)]
        for bounds in statement.bounds:
            ends = bounds.lower, bounds.upper
            limits = limits_in_words(*(self._shown(end) if end else None for end in ends))
            is_censored = bounds.kind != "T" and isinstance(first.distribution, Censored)
            parts += [f"{'censored' if is_censored else 'truncated'} to {limits}"] * bool(limits)
        return Prior(
            ", ".join(parts),
            has_range=call.function != "dmulti",  # whose priors are those of single cells
            hides_sd=call.function == "dnorm" and self._value(call.arguments[1]) is None,
            spreads=self.scales.governed_by(statement.target),
        )

    def _value(self, argument: Expression) -> float | None:
        """The number, if an argument is the same known one in every row."""
        graph = self.translation.graph
        if isinstance(argument, Name) and (variable := graph.variables.get(argument.name)):
            values = graph.memory.values(variable.elements)
            if variable.size == 1 and np.isfinite(values).all():
                return float(values.item())
        if isinstance(argument, Call) and argument.function in ("/", "*", "pow", "^"):
            a, b = map(self._value, argument.arguments)
            if a is not None and b is not None:
                operation = {"/": np.divide, "*": np.multiply}.get(argument.function, np.power)
                with np.errstate(all="ignore"):
                    return float(operation(a, b))
        return literal(argument)

    def _shown(self, argument: Expression) -> str:
        value = self._value(argument)
        return argument.span.text if value is None else f"{value:.6g}"

    def _parameters(self, call: Call) -> list[str]:
        entries = [
            entry
            for entry in DISTRIBUTIONS.get(call.function, [])
            if len(entry.parameters) == len(call.arguments)
            and entry.dialect in (None, self.translation.dialect)
        ]
        if not entries or call.function == "car.proper":  # whose arguments have two orders
            return [argument.span.text for argument in call.arguments]
        if call.function == "dunif":
            return ["from {} to {}".format(*map(self._shown, call.arguments))]
        roles = [parameter.name.replace("_", " ") for parameter in entries[0].parameters]
        parts = [
            f"{role}{' = ' if len(role) == 1 else ' '}{self._shown(argument)}"
            for role, argument in zip(roles, call.arguments, strict=True)
        ]
        if call.function in PRECISIONS:
            position, spread = PRECISIONS[call.function]
            value = self._value(precision := call.arguments[position])
            sd = number(value**-0.5) if value and value > 0 else self.scales.sd_named(precision)
            parts[position] = f"{spread} {sd}"
        if call.function == "dlnorm":
            parts[0] = parts[0].replace("mean", "mean of the log", 1)
        return parts[3:] if roles[:1] == ["adj"] else parts  # a map says little in a list
