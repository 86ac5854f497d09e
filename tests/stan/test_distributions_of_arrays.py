"""Distributions whose values or parameters are vectors or matrices."""

import itertools

import numpy as np
import pytest
from scipy import special, stats
from support import finite_differences, native_draws, native_gradient, run_native

import lacewing.stan.library  # noqa: F401
from lacewing.ir.expr import real
from lacewing.ir.tensor import Tensor
from lacewing.stan.constrained import CONSTRAINED
from lacewing.stan.registry import FUNCTIONS, SizeError

S = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 1.5]])
W = np.array([[3.0, -1.0, 0.5], [-1.0, 4.0, 0.7], [0.5, 0.7, 2.0]])
LS, LW = np.linalg.cholesky(S), np.linalg.cholesky(W)
R = np.array([[1.0, 0.4], [0.4, 1.0]])
MU, P = np.array([1.0, -1.0, 0.5]), np.array([0.2, 0.5, 0.3])
Y = np.array([[0.3, -2.0, 1.0], [2.0, 0.1, -0.7]])
X, BETA, CUTS = Y.T, np.array([0.4, -0.8]), np.array([-0.5, 1.0])
ETA, COUNTS, CLASSES = X @ BETA, np.array([1, 0, 4]), np.array([1, 3, 2])
CHANCES = special.expit(0.3 + ETA)
STEPS = np.array([[0.7, 0.3, 0.0], [0.1, 0.6, 0.3], [0.2, 0.2, 0.6]])
EMISSIONS = np.log(np.random.default_rng(0).uniform(size=(3, 5))) - 900
FACTOR_JACOBIAN = 3 * np.log(2) + np.log(np.diag(LW)) @ [3, 2, 1]
LKJ = stats.beta(2.5, 2.5, -1, 2).logpdf(0.4)


def ordered(latent, eta):
    ends = np.r_[-np.inf, CUTS, np.inf]
    return np.log(latent.cdf(ends[CLASSES] - eta) - latent.cdf(ends[CLASSES - 1] - eta))


def hidden_paths():
    paths = np.array(list(itertools.product(range(3), repeat=5)))
    with np.errstate(divide="ignore"):
        moves = np.log(P[paths[:, 0]] * STEPS[paths[:, :-1], paths[:, 1:]].prod(1))
    return paths, moves + EMISSIONS[paths, range(5)].sum(1)


# An argument that is constrained is paired with its type, through which gradients are taken.
SIMPLEX, COV, FACTOR = (P, "simplex"), (S, "cov_matrix"), (LS, "cholesky_factor_cov")
NORMAL, STUDENT = stats.multivariate_normal(MU, S), stats.multivariate_t(MU, S, 4.5)
WISHART, INVERSE = stats.wishart(9.5, S), stats.invwishart(9.5, S)
PROCESSES = [stats.multivariate_normal(cov=S / w).logpdf(y) for y, w in zip(Y, [2, 3], strict=True)]
CASES = {
    "categorical_lpmf": ((np.tile(CLASSES, 3), SIMPLEX), 3 * np.log(P)),
    "categorical_logit_lpmf": ((CLASSES[1:], MU), special.log_softmax(MU)[1:]),
    "ordered_logistic_lpmf": ((CLASSES, MU, CUTS), ordered(stats.logistic, MU)),
    "ordered_probit_lpmf": ((CLASSES, MU, np.tile(CUTS, (3, 1))), ordered(stats.norm, MU)),
    "bernoulli_logit_glm_lpmf": ((1, X, 0.3, BETA), np.log(CHANCES)),
    "binomial_logit_glm_lpmf": ((COUNTS, 5, X, 0.3, BETA), stats.binom.logpmf(COUNTS, 5, CHANCES)),
    "poisson_log_glm_lpmf": (
        (COUNTS, X[0], MU, BETA),
        stats.poisson.logpmf(COUNTS, np.exp(MU + ETA[0])),
    ),
    "neg_binomial_2_log_glm_lpmf": (
        (COUNTS, X, 0.3, BETA, 1.0),
        stats.nbinom.logpmf(COUNTS, 1, 1 - CHANCES),
    ),
    "normal_id_glm_lpdf": ((MU, X, 0.3, BETA, P), stats.norm.logpdf(MU, 0.3 + ETA, P)),
    "ordered_logistic_glm_lpmf": ((CLASSES, X, BETA, CUTS), ordered(stats.logistic, ETA)),
    "categorical_logit_glm_lpmf": (
        (CLASSES, X, MU, Y),
        special.log_softmax(MU + X @ Y, 1)[range(3), CLASSES - 1],
    ),
    "multinomial_lpmf": ((COUNTS, SIMPLEX), stats.multinomial.logpmf(COUNTS, 5, P)),
    "multinomial_logit_lpmf": ((COUNTS, np.log(P) + 3), stats.multinomial.logpmf(COUNTS, 5, P)),
    "dirichlet_multinomial_lpmf": ((COUNTS, P), stats.dirichlet_multinomial.logpmf(COUNTS, P, 5)),
    "dirichlet_lpdf": ((SIMPLEX, MU + 2), stats.dirichlet.logpdf(P, MU + 2)),
    "multi_normal_lpdf": ((Y, MU, COV), NORMAL.logpdf(Y)),
    "multi_normal_prec_lpdf": ((MU, Y, (np.linalg.inv(S), "cov_matrix")), NORMAL.logpdf(Y)),
    "multi_normal_cholesky_lpdf": ((Y, MU, FACTOR), NORMAL.logpdf(Y)),
    "multi_student_t_lpdf": ((Y, 4.5, MU, COV), STUDENT.logpdf(Y)),
    "multi_student_t_cholesky_lpdf": ((Y[0], 4.5, MU, FACTOR), STUDENT.logpdf(Y[0])),
    "multi_gp_lpdf": ((Y, COV, np.array([2.0, 3.0])), PROCESSES),
    "multi_gp_cholesky_lpdf": ((Y, FACTOR, np.array([2.0, 3.0])), PROCESSES),
    "lkj_corr_lpdf": (((R, "corr_matrix"), 2.5), LKJ),
    "lkj_corr_cholesky_lpdf": (((np.linalg.cholesky(R), "cholesky_factor_corr"), 2.5), LKJ),
    "wishart_lpdf": (((W, "cov_matrix"), 9.5, COV), WISHART.logpdf(W)),
    "inv_wishart_lpdf": (((W, "cov_matrix"), 9.5, COV), INVERSE.logpdf(W)),
    "wishart_cholesky_lpdf": (
        ((LW, "cholesky_factor_cov"), 9.5, FACTOR),
        WISHART.logpdf(W) + FACTOR_JACOBIAN,
    ),
    "inv_wishart_cholesky_lpdf": (
        ((LW, "cholesky_factor_cov"), 9.5, FACTOR),
        INVERSE.logpdf(W) + FACTOR_JACOBIAN,
    ),
    "hmm_marginal": ((EMISSIONS, (STEPS, None), SIMPLEX), special.logsumexp(hidden_paths()[1])),
}


def tensor(x):
    return Tensor.of(np.asarray(x, float))


def call(name, *arguments):
    return FUNCTIONS[name][0].build(*map(tensor, arguments))


def coordinates_and_map(argument):
    value, kind = argument if isinstance(argument, tuple) else (np.asarray(argument), "free")
    if kind is None or value.dtype.kind == "i":
        return np.empty(0), lambda free: tensor(value)
    if kind == "free":
        return value.ravel(), Tensor.of(np.arange(value.size).reshape(value.shape)).map
    family = CONSTRAINED[kind](*value.shape)
    return (
        family.unconstrain(tensor(value)).values(),
        lambda free: family.constrain(Tensor.build((family.free_size,), free))[0],
    )


@pytest.mark.parametrize("name", CASES)
def test_density_and_gradient(name):
    arguments, wanted = CASES[name]
    parts, maps = zip(*map(coordinates_and_map, arguments), strict=True)
    point, starts = np.concatenate(parts), np.cumsum([0, *map(len, parts)]).tolist()

    def density(free):
        given = [
            make(lambda k, at=at: free[k + at]) for make, at in zip(maps, starts, strict=False)
        ]
        return FUNCTIONS[name][0].build(*given)

    assert density(tensor(point)).payload == pytest.approx(np.sum(wanted), rel=1e-11)
    assert run_native(density, point, whole=True) == pytest.approx(np.sum(wanted), rel=1e-11)
    slopes = finite_differences(lambda x: float(density(tensor(x)).payload), point, 1e-5)
    (gradient,) = native_gradient(density, point, whole=True)
    np.testing.assert_allclose(gradient, slopes, rtol=1e-6, atol=1e-6)


def draws(name, *arguments, count=8000):
    builtin = FUNCTIONS[f"{name}_rng"][0]
    pairs = zip(arguments, builtin.annotations[1:], strict=True)
    given = [x if annotation is int else tensor(x) for x, annotation in pairs]
    return native_draws(lambda random: builtin.build(random, *given), count, 1)


def assert_mean(sample, wanted):
    error = 4.5 * sample.std(0) / np.sqrt(len(sample))
    assert (abs(sample.mean(0) - wanted) <= error + 1e-12).all()


def one_hot(sample):
    return sample[..., None] == [1, 2, 3]


def squared(factors):
    assert (np.triu(factors, 1) == 0).all()
    return factors @ factors.swapaxes(1, 2)


def spread(centre):
    return lambda sample: (sample - centre)[:, :, None] * (sample - centre)[:, None]


SHARES, CELLS = np.diag(P) - np.outer(P, P), np.array([0.1, 0, 0.4, 0.2, 0.3, 0])
CORRELATIONS = np.where(np.eye(4), 1, 1 / 7)


@pytest.mark.parametrize(
    ("name", "arguments", "statistic", "wanted"),
    [
        ("categorical", (P,), one_hot, P),
        ("categorical_logit", (np.log(P) + 800,), one_hot, P),
        ("ordered_logistic", (0.2, CUTS), one_hot, np.exp(ordered(stats.logistic, 0.2))[[0, 2, 1]]),
        ("ordered_probit", (0.2, CUTS), one_hot, np.exp(ordered(stats.norm, 0.2))[[0, 2, 1]]),
        ("bernoulli_logit_glm", (X, 0.3, BETA), np.asarray, CHANCES),
        ("multinomial", (CELLS, 10), np.asarray, 10 * CELLS),
        ("multinomial", ([1], 10), np.asarray, [10]),
        ("multinomial_logit", (np.log(P), 10), spread(10 * P), 10 * SHARES),
        ("dirichlet_multinomial", (4 * P, 10), spread(10 * P), 28 * SHARES),
        ("dirichlet", (4 * P,), spread(P), SHARES / 5),
        ("multi_normal", (MU, S), spread(MU), S),
        ("multi_normal_cholesky", (MU, LS), spread(MU), S),
        ("multi_normal_cholesky", (Y, LS), np.asarray, Y),
        ("multi_student_t", (10, MU, S), spread(MU), 1.25 * S),
        ("multi_student_t_cholesky", (10, MU, LS), spread(MU), 1.25 * S),
        ("lkj_corr", (4, 2), np.square, CORRELATIONS),
        ("lkj_corr_cholesky", (4, 2), lambda x: squared(x) ** 2, CORRELATIONS),
        ("lkj_corr", (1, 2), np.asarray, [[1]]),
        ("wishart", (9.5, S), np.asarray, WISHART.mean()),
        ("inv_wishart", (9.5, S), np.asarray, INVERSE.mean()),
        ("wishart_cholesky", (9.5, LS), squared, WISHART.mean()),
        ("inv_wishart_cholesky", (9.5, LS), squared, INVERSE.mean()),
    ],
)
def test_draws(name, arguments, statistic, wanted):
    assert_mean(statistic(draws(name, *arguments)), wanted)


def test_multinomial_draws_use_every_trial():
    assert (draws("multinomial", CELLS, 1000, count=100).sum(1) == 1000).all()


def test_hidden_states():
    paths, logs = hidden_paths()
    weights, states = special.softmax(logs), one_hot(paths + 1)
    found = run_native(FUNCTIONS["hmm_hidden_state_prob"][0].build, EMISSIONS, STEPS, P, whole=True)
    np.testing.assert_allclose(found, np.einsum("p,ptk->kt", weights, states))
    stays = np.diff(draws("hmm_latent", EMISSIONS, STEPS, P)) == 0
    assert_mean(stays, weights @ (np.diff(paths) == 0))


def test_long_hidden_chain():
    logs = np.random.default_rng(1).normal(0, 5, (2, 1001))
    steps, forward = np.array([[0.9, 0.1], [0.3, 0.7]]), np.log(0.5) + logs[:, 0]
    for column in logs.T[1:]:
        forward = special.logsumexp(forward + np.log(steps.T), 1) + column
    found = run_native(FUNCTIONS["hmm_marginal"][0].build, logs, steps, [0.5, 0.5], whole=True)
    assert found == pytest.approx(special.logsumexp(forward), rel=1e-11)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("categorical_lpmf", (1, 2 * P)),
        ("categorical_lpmf", (4, P)),
        ("categorical_logit_lpmf", (0, MU)),
        ("ordered_logistic_lpmf", (1, 0, CUTS[::-1])),
        ("multinomial_lpmf", (COUNTS, P + 1e-6)),
        ("multinomial_lpmf", (-COUNTS, P)),
        ("dirichlet_lpdf", (P + 1e-6, P)),
        ("dirichlet_lpdf", ([0, 0.5, 0.5], [0, 1, 1])),
        ("multi_normal_lpdf", (MU, MU, S + 1e-6 * LS)),
        ("multi_normal_lpdf", (MU, MU, -S)),
        ("multi_normal_cholesky_lpdf", (MU, MU, S)),
        ("lkj_corr_lpdf", (S, 2)),
        ("lkj_corr_cholesky_lpdf", (R, 2)),
        ("wishart_lpdf", (W, 2, S)),
        ("inv_wishart_lpdf", (LW, 5, S)),
        ("hmm_marginal", (EMISSIONS, STEPS.T, P)),
    ],
)
def test_invalid_arguments(name, arguments):
    assert not call(name, *arguments).payload > -np.inf


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("multi_normal_lpdf", (BETA, MU, S), "has size 3, but this one has size 2"),
        ("multi_normal_lpdf", (MU, MU, Y), "must be 3 by 3, but it is 2 by 3"),
        ("multi_normal_lpdf", (Y, S, S), "y is 2 by 3 and mu is 3 by 3"),
        ("multinomial_lpmf", (COUNTS, BETA), "has size 3, but its parameter has size 2"),
        ("lkj_corr_lpdf", (Y, 2), "is 2 by 2, but this one is 2 by 3"),
        ("categorical_lpmf", (1, []), "at least one element"),
        ("poisson_log_glm_lpmf", (COUNTS, X, 0, MU), "there are 2, but beta has size 3"),
        ("poisson_log_glm_lpmf", (COUNTS, X[:1], 0, BETA), "y has size 3 and x is 1 by 2"),
    ],
)
def test_sizes_that_do_not_fit(name, arguments, message):
    with pytest.raises(SizeError, match=message):
        call(name, *arguments)


def test_regression_with_no_predictors():
    found = call("normal_id_glm_lpdf", MU, np.empty((3, 0)), 1, [], 2)
    assert found.payload == pytest.approx(stats.norm.logpdf(MU, 1, 2).sum())


def test_no_rows():
    assert call("multi_normal_lpdf", np.empty((0, 3)), MU, S) is real(0)
