"""Declared constraints, the order of a point, and data and starting values."""

import numpy as np
import pytest
from scipy import special
from stan_support import (
    assert_density,
    assert_like_stanli,
    draws_of,
    needs_stanli,
    oracle_of,
    points,
)

import lacewing as lw

DATA = {"low": [0, -np.inf, 1, -np.inf], "high": [2, 3, np.inf, np.inf], "v": [1.0, 2.0]}
CONSTRAINED = [
    "simplex[3]",
    "ordered[3]",
    "positive_ordered[2]",
    "unit_vector[3]",
    "sum_to_zero_vector[3]",
    "sum_to_zero_matrix[2, 3]",
    "row_stochastic_matrix[2, 3]",
    "column_stochastic_matrix[3, 2]",
    "corr_matrix[3]",
    "cov_matrix[2]",
    "cholesky_factor_corr[3]",
    "cholesky_factor_cov[3, 2]",
    "cholesky_factor_cov[2]",
]
PLAIN = [
    "matrix[2, 3]",
    "vector<upper=1>[2]",
    "row_vector<lower=a, upper=a + s>[2]",
    "vector<lower=w>[2]",
    "vector<lower=-1, upper=rep_array(v * s, 2, 2)>[2]",
    "matrix<offset=a, multiplier=s>[2, 2]",
    "vector<multiplier=w>[2]",
    "vector<offset=rep_array(v * a, 2, 2)>[2]",
    "vector<lower=negative_infinity(), upper=s>[2]",
]


def program_of(declared):
    return f"""
        data {{ vector[2] v; }}
        transformed data {{ array[2, 2] vector[2] w = {{{{v, 2 * v}}, {{3 * v, 4 * v}}}}; }}
        parameters {{ real a; real<lower=0> s; array[2, 2] {declared} x; vector[0] none; real z; }}
        model {{
          for (i in 1:2) for (j in 1:2) {{
            int n = num_elements(x[i, j]);
            to_vector(x[i, j]) ~ normal(z + linspaced_vector(n, 0, i + 2 * j), s + i);
          }}
        }}"""


@needs_stanli
@pytest.mark.parametrize("declared", [d for d in CONSTRAINED + PLAIN if "stochastic" not in d])
def test_arrays_of_each_type_have_stans_coordinates(declared):
    """stanli has no arrays of stochastic matrices."""
    assert_like_stanli(program_of(declared), {"v": DATA["v"]})


@pytest.mark.parametrize("declared", [d for d in CONSTRAINED + PLAIN if "unit" not in d])
def test_unconstrain_undoes_constrain(declared):
    model = lw.Model(program_of(declared), DATA)
    point = points(model.dimension)[0]
    np.testing.assert_allclose(model.unconstrain(model.constrain(point)), point, atol=1e-9)


def test_an_infinite_bound_is_none_element_by_element():
    program = """data { vector[4] low, high; } parameters { vector<lower=low, upper=high>[4] x; }
        model { target += [1, 2, 3, 4] * x; }"""

    def wanted(q):
        x = np.array([2 * special.expit(q[0]), 3 - np.exp(q[1]), 1 + np.exp(q[2]), q[3]])
        return x @ [1, 2, 3, 4] + np.log(x[0] * (2 - x[0])) + q[1] + q[2]

    assert_density(program, wanted, DATA)


def test_offset_and_multiplier_move_coordinates_and_keep_the_posterior():
    program = """parameters { real<lower=0> s; real<offset=3, multiplier=s> x; }
        model { s ~ lognormal(0, 0.3); x ~ normal(3, s); }"""
    assert lw.Model(program).constrain([np.log(2), 1])["x"] == pytest.approx(5)
    fit = draws_of(program, draws=2000)
    assert ((fit["x"] - 3) / fit["s"]).std() == pytest.approx(1, abs=0.08)


TUPLES = """parameters { array[2] tuple(real, matrix[2, 2], simplex[2]) t; real z; }
    model { for (i in 1:2) target += i * (t[i].1 + 2 * t[i].2[2, 1] + t[i].3[1]) + z; }"""


def test_a_point_lists_an_array_of_tuples_tuple_by_tuple():
    model = lw.Model(TUPLES)
    values = model.constrain(point := np.arange(13.0))
    np.testing.assert_array_equal(values["t.1"], [0, 6])
    np.testing.assert_array_equal(values["t.2"][1], [[7, 9], [8, 10]])
    np.testing.assert_allclose(model.unconstrain(values), point, atol=1e-6)


@needs_stanli
def test_unconstrain_is_stans():
    program = "parameters { matrix<lower=0>[2, 3] m; array[2] simplex[3] p; } model { }"
    model = lw.Model(program)
    values = model.constrain(point := points(model.dimension)[0])
    theirs = oracle_of(program).unconstrain({name: v.tolist() for name, v in values.items()})
    np.testing.assert_allclose(theirs, point)


def test_a_transformed_parameter_outside_its_bounds_is_rejected():
    program = """parameters { real x; } transformed parameters { real<lower=-0.5> y = x; }
        model { target += y; }"""
    assert_density(program, lambda q: q[0] if q[0] > -0.5 else -np.inf)


@pytest.mark.parametrize(
    ("values", "problem"),
    [({"s": -1}, "outside its support"), ({}, "no value"), ({"s": [1, 2]}, "size 2")],
)
def test_unconstrain_refuses_what_is_not_a_point(values, problem):
    with pytest.raises(lw.ModelError, match=problem):
        lw.Model("parameters { real<lower=0> s; } model { }").unconstrain(values)


GROUPS = """
    data { int N, J; vector[N] y; array[N] int<lower=1, upper=J> g; array[N] int<upper=1> ok; }
    parameters { vector[J] a; } model { y ~ normal(a[g] + to_vector(ok), 0.1); }"""


def test_a_table_gives_sizes_integers_and_labels(tmp_path):
    (table := tmp_path / "d.csv").write_text(
        "y,site,ok,remark\n2,north,TRUE,x\n5.0,south,FALSE,\n1,north,FALSE,z\n"
    )
    model = lw.Model(GROUPS, table, set="g=index(site)")
    assert any("N is not in the data, so it is 3" in note for note in model.notes)
    means = model.sample(seed=1, draws=200, progress=False).summary()["mean"]
    assert means.to_dict() == pytest.approx({"a[north]": 1, "a[south]": 5}, abs=0.05)


def test_starting_values_choose_a_mode():
    program = """parameters { real<offset=1, multiplier=2> x; simplex[3] p; }
        model { target += log_sum_exp(-50 * (x - 30) ^ 2, -50 * x ^ 2); }"""
    fit = draws_of(program, inits={"x": 30, "p": [0.2, 0.3, 0.5]})
    assert fit["x"].mean() == pytest.approx(30, abs=0.1)


def test_an_infinite_slope_on_a_branch_not_taken_is_left_out():
    model = lw.Model("parameters { real a; } model { target += a > 0 ? a / 0.0 : a; }")
    np.testing.assert_array_equal(model.log_density_gradient(np.array([-1.0]))[1], [1])
