"""Stan's distributions of categories, and its generalised linear models."""

from lacewing.distributions.base import Scalar
from lacewing.distributions.categories import (
    CategoricalLogit,
    CategoricalOnSimplex,
    OrderedLogit,
    OrderedProbit,
)
from lacewing.distributions.counts import Bernoulli, Binomial, Poisson
from lacewing.distributions.location_scale import Normal
from lacewing.distributions.overdispersed import NegativeBinomialByMean
from lacewing.ir.expr import Expr
from lacewing.ir.forms import total
from lacewing.ir.functions import exp, logistic
from lacewing.ir.tensor import Tensor
from lacewing.stan.library.densities import density, describe, family
from lacewing.stan.registry import SizeError


def _filled(vector: Tensor, what: str) -> Tensor:
    if not vector.size:
        raise SizeError(f"The vector of {what} must have at least one element.")
    return vector


def _predictor(x: Tensor, beta: Tensor, *outcome: Expr) -> Expr:
    if x.size != beta.shape[0]:
        raise SizeError(
            f"Each column of x needs a coefficient: there are {x.size}, "
            f"but beta {describe(beta.shape)}."
        )
    return total(x.size, lambda k: x[k] * beta[(k, *outcome)])


def _categorical_logit_glm(_: Expr, x: Tensor, alpha: Tensor, beta: Tensor) -> Scalar:
    if _filled(alpha, "intercepts").size != beta.shape[1]:
        raise SizeError(
            f"Each column of beta needs an intercept: there are {beta.shape[1]}, "
            f"but alpha {describe(alpha.shape)}."
        )
    return CategoricalLogit(Tensor.build(alpha.shape, lambda c: alpha[c] + _predictor(x, beta, c)))


family(
    "categorical",
    "y:ints theta:vector",
    lambda p: CategoricalOnSimplex(_filled(p, "probabilities")),
)
family("categorical_logit", "y:ints beta:vector", lambda v: CategoricalLogit(_filled(v, "logits")))

_ORDERED = "k:ints eta c:vector|vector[]"
family("ordered_logistic", _ORDERED, lambda eta, c: OrderedLogit(eta, _filled(c, "cuts")))
family("ordered_probit", _ORDERED, lambda eta, c: OrderedProbit(eta, _filled(c, "cuts")))

_X = "x:row_vector|matrix"
_LINEAR = f"{_X} alpha:real|vector beta:vector"
family(
    "bernoulli_logit_glm",
    f"y:ints {_LINEAR}",
    lambda x, alpha, beta: Bernoulli(logistic(alpha + _predictor(x, beta))),
)
density(
    "binomial_logit_glm",
    f"n:ints N:ints {_LINEAR}",
    lambda _, trials, x, alpha, beta: Binomial(trials, logistic(alpha + _predictor(x, beta))),
)
density(
    "poisson_log_glm",
    f"y:ints {_LINEAR}",
    lambda _, x, alpha, beta: Poisson(exp(alpha + _predictor(x, beta))),
)
density(
    "neg_binomial_2_log_glm",
    f"y:ints {_LINEAR} phi",
    lambda _, x, alpha, beta, phi: NegativeBinomialByMean(exp(alpha + _predictor(x, beta)), phi),
)
density(
    "normal_id_glm",
    f"y {_LINEAR} sigma",
    lambda _, x, alpha, beta, sigma: Normal(alpha + _predictor(x, beta), sigma),
)
density(
    "ordered_logistic_glm",
    f"y:ints {_X} beta:vector c:vector",
    lambda _, x, beta, c: OrderedLogit(_predictor(x, beta), _filled(c, "cuts")),
)
density("categorical_logit_glm", f"y:ints {_X} alpha:vector beta:matrix", _categorical_logit_glm)
