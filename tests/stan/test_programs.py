"""Whole programs, in the manner of those that brms and rethinking generate."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from stan_support import assert_like_stanli, draws_of, needs_stanli, points
from support import finite_differences

import lacewing as lw

PROGRAMS = {path.stem: path for path in sorted(Path(__file__).with_name("programs").iterdir())}


def simulated(size=300):
    random = np.random.default_rng(1)
    x = random.normal(size=size)
    sizes = {"N": size, "K": 2, "Imo": 1, "nb_1": 1, "N_1": 4, "M_1": 2, "NC_1": 1}
    return sizes | {
        "Y": 1 + 2 * x + random.normal(0, 0.5, size),
        "X": np.column_stack([np.ones(size), random.normal(size=size)]),
        "Jmo": [3],
        "Xmo_1": random.integers(0, 4, size),
        "knots_1": [3],
        "Zs_1_1": random.normal(size=(size, 3)),
        "J_1": random.integers(1, 5, size),
        "Z_1_1": np.ones(size),
        "Z_1_2": x,
        "prior_only": 0,
        "rating": random.integers(1, 4, size),
        "count": random.poisson(1, size),
        "cens": random.integers(-1, 3, size),
        "Dmat": abs(np.subtract.outer(np.arange(4.0), np.arange(4.0))),
        "missidx": [3, 17],
    }


DATA = simulated()


@needs_stanli
@pytest.mark.parametrize("name", PROGRAMS)
def test_densities_are_stans(name):
    assert_like_stanli(PROGRAMS[name].read_text(), DATA)


def test_a_zero_inflated_density_is_scipys():
    model = lw.load(PROGRAMS["threaded"], DATA)

    def wanted(q):
        shape, zi, sd, z = np.exp(q[2]), stats.logistic.cdf(q[3]), np.exp(q[4]), q[5:]
        mean = np.exp(DATA["X"] @ q[:2] + sd * z[DATA["J_1"] - 1])
        counted = stats.nbinom(shape, shape / (shape + mean)).pmf(DATA["count"])
        likelihood = np.log(zi * (DATA["count"] == 0) + (1 - zi) * counted).sum()
        prior = stats.invgamma(0.4, scale=0.3).logpdf(shape) - z @ z / 2
        return likelihood + prior + q[2] + q[4] + np.log(zi * (1 - zi))

    point = points(model.dimension)[0]
    gradient = model.log_density_gradient(point)[1]
    np.testing.assert_allclose(gradient, finite_differences(wanted, point), rtol=1e-5)


@pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")
def test_a_multilevel_model_samples():
    fit = draws_of(PROGRAMS["multilevel"].read_text(), DATA, warmup=150)
    assert fit["sigma"].mean() == pytest.approx(0.5, abs=0.07)
    assert fit["r_1_2"].mean() == pytest.approx(2, abs=0.1)
    np.testing.assert_allclose(fit["cor_1"][..., 0], fit["L_1"][..., 1, 0])
    assert fit["prior_sigma"].min() >= 0


def test_arithmetic_on_empty_slices():
    program = """
        data { int U; vector[2] centre; }
        parameters { vector[2] z; }
        model { z ~ std_normal(); target += sum(centre[1:U] + centre[1:U] .* z[1:U]); }
    """
    _, gradient = lw.Model(program, {"U": 0, "centre": [1, 2]}).log_density_gradient([1, -2])
    assert gradient == pytest.approx([-1, 2])
