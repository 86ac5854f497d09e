"""Puts each prior into words, with spreads on the scale of a standard deviation."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from lacewing.bugs import Translation
from lacewing.bugs.registry import DISTRIBUTIONS
from lacewing.bugs.syntax import Call, Expression, Name, Stochastic
from lacewing.distributions.base import Distribution, Scalar
from lacewing.distributions.bounded import Bounded, Censored
from lacewing.distributions.graph import Draw
from lacewing.explanation.census import Role, Tally
from lacewing.explanation.scales import PRECISIONS, Scales, literal
from lacewing.explanation.text import number, table
from lacewing.ir.evaluator import interpret
from lacewing.ir.expr import Expr, lift, real
from lacewing.ir.loops import lower, plan
from lacewing.ir.plates import Memory, Step, columns_of, distinct, tables_in
from lacewing.ir.statements import OUTPUT
from lacewing.posterior.wording import listed

_MOST_RANGES = 4  # for a statement whose elements have different parameters
_TINY, _HUGE = 1e-100, 1e100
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


def describe_priors(tallies: Sequence[Tally], translation: Translation) -> list[str]:
    writer = _Writer(translation, Scales([tally.relation for tally in tallies]))
    rows = [
        [str(statement.span.line), tally.written, writer.describe(statement, tally)]
        for tally in tallies
        if isinstance(statement := tally.relation.statement, Stochastic)
        and tally.priors
        and not (tally.counts[Role.OBSERVED] and tally.missing)  # a likelihood, with gaps
    ]
    return table(["line", "node", "distribution"], rows)


@dataclasses.dataclass
class _Writer:
    translation: Translation
    scales: Scales

    def describe(self, statement: Stochastic, tally: Tally) -> str:
        first = tally.priors[0].distribution
        parts = [_WORDS.get(statement.distribution.function, statement.distribution.function)]
        parts += self._parameters(statement.distribution)
        for bounds in statement.bounds:
            ends = zip(("at least", "at most"), (bounds.lower, bounds.upper), strict=True)
            limits = " and ".join(f"{word} {self._shown(end)}" for word, end in ends if end)
            is_censored = bounds.kind != "T" and isinstance(first, Censored)
            parts += [f"{'censored' if is_censored else 'truncated'} to {limits}"] * bool(limits)
        lines = [", ".join(parts)]
        if not _innermost(first).normalised and not _has_two_ends(first):
            lines[0] += "; improper"
        return "\n".join(lines + self._ranges(statement, tally.priors))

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

    def _ranges(self, statement: Stochastic, priors: list[Draw]) -> list[str]:
        if statement.distribution.function == "dmulti":  # its priors are those of single cells
            return []
        kinds = [kind for prior in priors for kind in _fixed_kinds(prior)]
        governed = self.scales.governed_by(statement.target)
        lines = []
        for element, family in kinds[:1] if len(kinds) > _MOST_RANGES else kinds:
            if (ends := central_range(family)) is None:
                continue
            label = f"{self.translation.graph.name_of(element)}: " if kinds[1:] else ""
            if statement.distribution.function == "dnorm" and self._hides_sd(statement):
                label += f"sd {number(_constant(_innermost(family).expressions()[1]))}, "
            lines.append(f"{label}95% {_between(ends, family.discrete)}")
            for (spread, exponent), names in governed.items():
                if exponent == 1:
                    lines[-1] += f"; it is the {spread} of {listed(names)}"
                elif ends[0] >= 0:
                    with np.errstate(all="ignore"):
                        implied = sorted(np.power(ends, exponent))
                    lines.append(f"which puts the {spread} of {listed(names)} {_between(implied)}")
        return lines + ["(other elements differ)"] * (len(kinds) > _MOST_RANGES and bool(lines))

    def _hides_sd(self, statement: Stochastic) -> bool:
        return self._value(statement.distribution.arguments[1]) is None


def _innermost(family: Distribution) -> Distribution:
    return _innermost(family.base) if isinstance(family, Bounded) else family


def _has_two_ends(family: Distribution) -> bool:
    return isinstance(family, Scalar) and None not in (family.support.lower, family.support.upper)


def _constant(value: Expr) -> float:
    return float(value.payload)


def _fixed_kinds(prior: Draw) -> list[tuple[int, Scalar]]:
    """An element and its distribution for each of the first few sets of fixed parameters."""
    family = prior.distribution
    if not isinstance(family, Scalar) or not _innermost(family).normalised:
        return []
    if not all(part.is_data for part in family.expressions()):
        return []
    columns = columns_of(tables_in(family.expressions()), prior.plate)
    kinds = []
    for row in distinct(columns)[0][: _MOST_RANGES + 1] if columns else [0]:
        index = np.unravel_index(row, [axis.size for axis in prior.plate] or [1])
        one = prior.at((), {a: lift(int(k)) for a, k in zip(prior.plate, index, strict=False)})
        assert isinstance(one.distribution, Scalar)
        kinds.append((int(one.target.body.payload), one.distribution))
    return kinds


def central_range(family: Scalar) -> list[float] | None:
    """The 2.5% and 97.5% points of a distribution with fixed parameters, if it has a CDF."""
    try:
        points = [real(family.quantile(real(math.log(p)))) for p in (0.025, 0.975)]
    except NotImplementedError:
        return None
    ends, memory = np.full(2, np.nan), Memory()
    steps = [Step((), point, lift(k), OUTPUT) for k, point in enumerate(points)]
    interpret(lower(plan(steps, memory), memory), np.empty(0), ends)
    if family.discrete:
        return None if np.isnan(ends).any() else np.round(ends).tolist()
    if ends[0] == 0 and family.support.lower is not None and family.support.lower.is_constant(0):
        ends[0] = np.finfo(float).tiny  # it has underflowed
    return None if np.isnan(ends).any() else ends.tolist()


def _between(ends: Sequence[float], whole: bool = False) -> str:
    low, high = (
        "almost 0" if 0 < x < _TINY else f"over {number(_HUGE)}" if x > _HUGE else number(x)
        for x in ends
    )
    if low == high and ends[0] != ends[1]:
        low, high = (f"{x:,.10g}" for x in ends)
    return f"at {low}" if whole and low == high else f"between {low} and {high}"
