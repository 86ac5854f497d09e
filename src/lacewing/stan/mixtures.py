"""`target += log_mix(p, foo_lpdf(y | ...), bar_lpdf(y | ...))` as a distribution of y."""

from __future__ import annotations

from dataclasses import dataclass

from lacewing.distributions.base import PROBABILITY, Scalar, parameter
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.distributions.tails import log_tail
from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import where
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor
from lacewing.stan.formulas import Formula
from lacewing.stan.library.elementary import log_mix
from lacewing.stan.registry import DENSITIES, Density, Rows, result_type
from lacewing.stan.tracer import is_true
from lacewing.stan.types import VOID


@dataclass(frozen=True, eq=False)
class _Mixture(Scalar):
    first: Scalar
    second: Scalar
    share: Expr = parameter(PROBABILITY)

    @property
    def discrete(self) -> bool:
        return self.first.discrete

    def log_density(self, x: Expr) -> Expr:
        return log_mix(self.share, *[f.checked_log_density(x) for f in (self.first, self.second)])

    def log_cdf(self, x: Expr) -> Expr:
        tails = [log_tail(family, x, upper_tail=False) for family in (self.first, self.second)]
        return log_mix(self.share, *tails)

    def draw(self, random: Random) -> Expr:
        options = [real(family.draw(random)) for family in (self.first, self.second)]
        return where(random.uniform() < self.share, *options)


def _density_of(call: object) -> Density | None:
    if not (isinstance(call, Formula) and call.name.endswith(("_lpdf", "_lpmf"))):
        return None
    types = [argument.type for argument in call.arguments]
    candidates = DENSITIES.get(call.name[:-5], []) if all(t.is_scalar for t in types) else []
    return next((d for d in candidates if any(result_type(s, types) for s in d.signatures)), None)


def as_mixture(added: Formula) -> Formula:
    """A term of the target, which stays as it is unless it mixes two densities of one number."""
    term = added.arguments[-1]
    if not (added.name == "target" and isinstance(term, Formula) and term.name == "log_mix"):
        return added
    share, *rest = term.arguments
    calls = [call for call in rest if isinstance(call, Formula)]
    densities = list(filter(None, map(_density_of, calls)))
    if len(densities) != 2 or len({(c.name[-5:], c.arguments[0].span.text) for c in calls}) > 1:
        return added
    split = len(calls[0].arguments)

    def rows(mask: Tensor, weight: Tensor, *values: Tensor) -> Rows:
        first, second = densities[0].rows(*values[:split]), densities[1].rows(*values[split:])
        assert isinstance(first.distribution, Scalar) and isinstance(second.distribution, Scalar)
        family = _Mixture(first.distribution, second.distribution, real(weight.body))
        if mask.body.is_constant(1):
            return Rows((), first.value, family)
        masked = where(is_true(mask.body), family.checked_log_density(first.value.body), 0)
        return Rows((), Tensor((), real(0)), LogLikelihood(masked))

    arguments = [added.arguments[0], share, *calls[0].arguments, *calls[1].arguments]
    return Formula(added.span, VOID, "log_mix", rows, [Tensor], arguments, is_elementwise=True)
