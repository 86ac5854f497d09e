"""Stan's distributions of vectors and matrices."""

from collections.abc import Callable

import numpy as np

from lacewing.distributions import multivariate, simplex
from lacewing.distributions.base import Vector
from lacewing.distributions.correlations import Lkj, LkjFactor
from lacewing.distributions.markov import HiddenMarkov
from lacewing.distributions.spaces import log_shares
from lacewing.distributions.wishart import WishartByScale, WishartFactor
from lacewing.ir.expr import Expr
from lacewing.ir.functions import exp, guard
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor
from lacewing.stan.library.densities import density, describe, draw, family, generator, if_valid
from lacewing.stan.registry import SizeError, function

_Make = Callable[..., Vector]

NOT_SUPPORTED: dict[str, str] = {
    name + suffix: reason
    for name, reason in {
        "wiener": "a distribution of first passage times",
        "gaussian_dlm_obs": "a dynamic linear model",
    }.items()
    for suffix in ("", "_lpdf", "_lupdf", "_log", "_lcdf_unnorm", "_lccdf_unnorm")
}


def _square(matrix: Tensor, order: int) -> Tensor:
    if matrix.shape != (order, order):
        raise SizeError(f"The matrix must be {order} by {order}, but it {describe(matrix.shape)}.")
    return matrix


def _normal(name: str, kind: _Make) -> None:
    family(
        name,
        "y:vectors mu:vectors Sigma:matrix",
        lambda mu, matrix: kind(mu, _square(matrix, mu.size), exact=True),
    )


def _student(name: str, kind: _Make) -> None:
    family(
        name,
        "y:vectors nu:real mu:vectors Sigma:matrix",
        lambda nu, mu, matrix: kind(mu, _square(matrix, mu.size), nu, exact=True),
    )


def _processes(name: str, kind: _Make) -> None:
    def build(y: Tensor, matrix: Tensor, weight: Expr) -> Vector:
        base = kind(Tensor.of(np.zeros(y.shape)), _square(matrix, y.size), exact=True)
        return multivariate.Weighted(base, weight)

    density(name, "y:matrix:1 Sigma:matrix w:vector:0", build)


def _counts(name: str, parameter: str, make: _Make) -> None:
    density(name, f"y:int[] {parameter}:vector", lambda y, v: make(_beside(y, v), y.sum()))
    generator(name, f"{parameter}:vector N:int", make, "int[]")


def _beside(value: Tensor, parameter: Tensor) -> Tensor:
    if value.shape != parameter.shape:
        raise SizeError(
            f"The value {describe(value.shape)}, but its parameter {describe(parameter.shape)}."
        )
    return parameter


def _correlations(name: str, kind: _Make) -> None:
    density(name, "y:matrix eta:real", lambda y, eta: kind(y.shape[0], eta))

    @function(f"{name}_rng", "int real -> matrix")
    def generate(random: Random, order: int, concentration: Tensor) -> Tensor:
        if order < 1:
            raise SizeError(f"The size for {name}_rng must be at least 1, but it is {order}.")
        return draw(kind(order, concentration.body), random)


def _wishart(name: str, kind: _Make, inverted: bool) -> None:
    family(
        name,
        "W:matrix nu:real Sigma:matrix",
        lambda nu, scale: kind(_square(scale, max(scale.shape)), nu, inverted),
    )


def _chain(log_emissions: Tensor, transitions: Tensor, initial: Tensor) -> HiddenMarkov:
    states, times = log_emissions.shape
    if not (states and times):
        raise SizeError("A hidden Markov model needs at least one state and one observation.")
    if initial.size != states:
        raise SizeError(
            f"The log densities have a row for each of {states} states, "
            f"but the vector of initial probabilities {describe(initial.shape)}."
        )
    return HiddenMarkov(log_emissions, _square(transitions, states), initial)


@function("hmm_marginal", "matrix matrix vector -> real")
def hmm_marginal(log_emissions: Tensor, transitions: Tensor, initial: Tensor) -> Expr:
    chain = _chain(log_emissions, transitions, initial)
    return guard(chain.valid(), chain.log_marginal())


@function("hmm_hidden_state_prob", "matrix matrix vector -> matrix")
def hmm_hidden_state_prob(log_emissions: Tensor, transitions: Tensor, initial: Tensor) -> Tensor:
    chain = _chain(log_emissions, transitions, initial)
    return chain.state_probabilities().map(lambda chance: if_valid(chain, chance))


@function("hmm_latent_rng", "matrix matrix vector -> int[]")
def hmm_latent_rng(
    random: Random, log_emissions: Tensor, transitions: Tensor, initial: Tensor
) -> Tensor:
    chain = _chain(log_emissions, transitions, initial)
    return chain.draw_states(random).map(lambda state: if_valid(chain, state))


_normal("multi_normal", multivariate.MultiNormalByCovariance)
_normal("multi_normal_prec", multivariate.MultiNormal)
_normal("multi_normal_cholesky", multivariate.MultiNormalByFactor)
_student("multi_student_t", multivariate.MultiStudentByScale)
_student("multi_student_t_cholesky", multivariate.MultiStudentByFactor)
_processes("multi_gp", multivariate.MultiNormalByCovariance)
_processes("multi_gp_cholesky", multivariate.MultiNormalByFactor)

family("dirichlet", "theta:vectors alpha:vectors", simplex.StrictDirichlet.of)
_counts("multinomial", "theta", simplex.MultinomialOnSimplex)
_counts("multinomial_logit", "gamma", lambda v, n: simplex.Multinomial(log_shares(v).map(exp), n))
_counts("dirichlet_multinomial", "alpha", simplex.DirichletMultinomial)

_correlations("lkj_corr", Lkj)
_correlations("lkj_corr_cholesky", LkjFactor)
_wishart("wishart", WishartByScale, inverted=False)
_wishart("inv_wishart", WishartByScale, inverted=True)
_wishart("wishart_cholesky", WishartFactor, inverted=False)
_wishart("inv_wishart_cholesky", WishartFactor, inverted=True)
