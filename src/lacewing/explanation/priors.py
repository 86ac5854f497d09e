"""Puts each prior into words, with spreads on the scale of a standard deviation."""

import math
from collections.abc import Sequence

import numpy as np

from lacewing.data.outline import Form, Prior
from lacewing.distributions.base import Distribution, Scalar
from lacewing.distributions.bounded import Bounded, Truncated
from lacewing.distributions.graph import Draw, Graph
from lacewing.explanation.census import Role, Tally
from lacewing.explanation.text import table
from lacewing.ir.evaluator import interpret
from lacewing.ir.expr import Expr, lift, real
from lacewing.ir.loops import lower, plan
from lacewing.ir.plates import Memory, Step, columns_of, distinct, is_node, tables_in
from lacewing.ir.statements import OUTPUT
from lacewing.posterior.wording import listed
from lacewing.text.numbers import number

_MOST_RANGES = 4  # for a statement whose elements have different parameters
_TINY, _HUGE = 1e-100, 1e100


def describe_priors(tallies: Sequence[Tally], graph: Graph) -> list[str]:
    rows = [
        [str(tally.statement.span.line), tally.written, _describe(prior, tally, graph)]
        for tally in tallies
        if (prior := tally.statement.prior)
        and tally.draws
        and not (tally.counts[Role.OBSERVED] and tally.missing)  # a likelihood, with gaps
    ]
    return table(["line", "node", "distribution"], rows)


def _describe(prior: Prior, tally: Tally, graph: Graph) -> str:
    unobserved = [draw for draw in tally.draws if draw.given is None]
    words = prior.words
    if unobserved:
        family = unobserved[0].distribution
        is_constrained = tally.statement.form is Form.DECLARATION and not isinstance(family, Scalar)
        if not (_innermost(family).normalised or _has_two_ends(family) or is_constrained):
            words += "; improper"
    return "\n".join([words, *_ranges(prior, unobserved or tally.draws, graph)])


def _ranges(prior: Prior, draws: list[Draw], graph: Graph) -> list[str]:
    kinds = [kind for draw in draws for kind in _fixed_kinds(draw)] if prior.has_range else []
    lines = []
    for element, family in kinds[:1] if len(kinds) > _MOST_RANGES else kinds:
        if prior.ends != (None, None):
            family = Truncated(family, *(None if end is None else real(end) for end in prior.ends))
        if (ends := central_range(family)) is None:
            continue
        label = f"{graph.name_of(element)}: " if kinds[1:] else ""
        if prior.hides_sd:
            label += f"sd {number(_constant(_innermost(family).expressions()[1]))}, "
        lines.append(f"{label}95% {_between(ends, family.discrete)}")
        for (spread, exponent), names in prior.spreads.items():
            if exponent == 1:
                lines[-1] += f"; it is the {spread} of {listed(names)}"
            elif ends[0] >= 0:
                with np.errstate(all="ignore"):
                    implied = sorted(np.power(ends, exponent))
                lines.append(f"which puts the {spread} of {listed(names)} {_between(implied)}")
    return lines + ["(other elements differ)"] * (len(kinds) > _MOST_RANGES and bool(lines))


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
    if not (is_node(prior.value().body) and all(part.is_data for part in family.expressions())):
        return []
    columns = columns_of(tables_in(family.expressions()), prior.plate)
    kinds = []
    for row in distinct(columns)[0][: _MOST_RANGES + 1] if columns else [0]:
        index = np.unravel_index(row, [axis.size for axis in prior.plate] or [1])
        one = prior.at((), {a: lift(int(k)) for a, k in zip(prior.plate, index, strict=False)})
        assert isinstance(one.distribution, Scalar)
        kinds.append((int(one.value().body.args[0].payload), one.distribution))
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
