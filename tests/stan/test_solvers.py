"""Functions that take one of the program's own functions."""

import numpy as np
import pytest
from scipy import special, stats
from stan_support import assert_density, assert_like_stanli, draws_of, needs_stanli

import lacewing as lw

FUNCTIONS = """
vector decay(real t, vector y, real rate) { return -rate * y; }
vector dosed(real t, vector y, tuple(real, int) p, array[] int on) {
  return [t < on[1] ? p.1 * p.2 : 0]';
}
array[] real old_decay(real t, array[] real y, array[] real p, array[] real r, array[] int i) {
  return {-p[1] * r[1] / i[1] * y[1]};
}
vector cubic(vector y, real a) { return y .^ 3 - a; }
vector old_cubic(vector y, vector p, array[] real r, array[] int i) { return y .^ 3 - p; }
real bell(real u, real uc, array[] real p, array[] real r, array[] int i) {
  return exp(-square(u - p[1]) / 2);
}
real partial_lpdf(array[] real y, int first, int last, vector mu) {
  return normal_lupdf(y | mu[first:last], 1);
}
vector job(vector shared, vector own, array[] real r, array[] int i) {
  return [shared[1] * own[1] * r[1] / i[1], own[1]]';
}
"""


def program_of(statements):
    return f"""functions {{ {FUNCTIONS} }}
        transformed data {{ array[0] real r; array[0] int i; array[2] real ts = {{1, 2}}; }}
        parameters {{ vector[2] x; }} model {{ real a = exp(x[1]); {statements} }}"""


def decayed(x, t=2):
    return x[1] * np.exp(-np.exp(x[0]) * t)


CASES = {
    "target += ode_rk45(decay, x[2:], 0, ts, a)[2];": decayed,
    "target += ode_bdf_tol(decay, x[2:], 0, ts, 1e-9, 1e-9, 10000, a)[2];": decayed,
    "target += ode_ckrk(decay, x[2:], x[2], {3 + x[1]}, a)[1];": lambda x: decayed(
        x, 3 + x[0] - x[1]
    ),
    "target += integrate_ode_rk45(old_decay, {x[2]}, 0, ts, {a}, {1.0}, {2})[2, 1];": lambda x: (
        decayed(x, 1)
    ),
    "for (n in 1:3) target += ode_rk45(decay, x[2:], 0, {n}, a * n)[1];": lambda x: sum(
        decayed(x, n * n) for n in (1, 2, 3)
    ),
    "if (x[2] > 0) target += ode_rk45(decay, [1]', 0, {x[2]}, a)[1];": lambda x: (
        np.exp(-np.exp(x[0]) * x[1]) * (x[1] > 0)
    ),
    "target += ode_rk45_tol(dosed, x[2:], 0, ts, 1e-9, 1e-9, 9999, (a, 3), {1})[2];": lambda x: (
        x[1] + 3 * np.exp(x[0])
    ),
    "target += solve_newton(cubic, [1]', a);": lambda x: np.exp(x[0] / 3),
    "target += solve_powell_tol(cubic, [1]', 1e-10, 1e-10, 100, a);": lambda x: np.exp(x[0] / 3),
    "target += algebra_solver(old_cubic, [1]', [a]', r, i);": lambda x: np.exp(x[0] / 3),
    "target += integrate_1d(bell, negative_infinity(), x[2], {x[1]}, r, i);": lambda x: (
        special.ndtr(x[1] - x[0]) * np.sqrt(2 * np.pi)
    ),
    "target += reduce_sum(partial_lupdf, ts, 1, x);": lambda x: stats.norm(x).logpdf([1, 2]).sum(),
    "target += map_rect(job, [a]', {x[1:1], x[2:]}, {{1}, {3}}, {{2}, {2}});": lambda x: (
        np.exp(x[0]) * (x @ [0.5, 1.5]) + x.sum()
    ),
}


@pytest.mark.parametrize("statements", CASES)
def test_against_closed_forms(statements):
    assert_density(program_of(statements), CASES[statements], tolerance=1e-4)


@needs_stanli
def test_an_epidemic_is_stans():
    program = """
        functions {
          vector sir(real t, vector y, real b, real g) {
            real infections = b * y[1] * y[2];
            return [-infections, infections - g * y[2], g * y[2]]';
          }
        }
        data { array[3] real ts; array[3] int cases; }
        parameters { real<lower=0> b, g; }
        model {
          array[3] vector[3] y = ode_rk45_tol(sir, [0.9, 0.1, 0]', 0, ts, 1e-9, 1e-9, 9999, b, g);
          for (n in 1:3) cases[n] ~ poisson(100 * y[n, 2]);
        }"""
    assert_like_stanli(program, {"ts": [1.0, 2.0, 3.0], "cases": [12, 15, 9]}, 1e-5)


def test_solvers_in_transformed_data_and_generated_quantities():
    fit = draws_of(f"""functions {{ {FUNCTIONS} }}
        transformed data {{ real root = solve_newton(cubic, [1]', 8)[1]; }}
        generated quantities {{
          real rate = uniform_rng(0, 1); real left = ode_rk45(decay, [root]', 0, {{1}}, rate)[1, 1];
        }}""")
    np.testing.assert_allclose(fit["left"], 2 * np.exp(-fit["rate"]), rtol=1e-5)


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        ("target += ode_rk45(cubic, x, 0, ts, a)[1];", "needs cubic to be a function of"),
        ("target += ode_rk45(dosed, x, 0, ts, (a, 1), {1})[1];", "1 numbers for 2 states"),
        ("target += ode_rk45(decay, x, 0, {2, 1}, a)[1];", "times"),
        ("target += ode_rk45(decay, x, 1, ts, a)[1];", "times"),
        ("target += ode_rk45(decay, x[2:1], 0, ts, a)[1];", "empty"),
        ("target += ode_rk45_tol(decay, x, 0, ts, a, 1e-6, 99, a)[1];", "a must be a positive"),
        ("target += ode_rk45(decay, x);", "at least 3 more arguments"),
        ("target += solve_newton(cubic, 1, a);", "vector"),
        ("target += integrate_1d(bell, x, 1, {a}, r, i);", "real"),
        ("target += reduce_sum(partial_lpdf, a, 1, x);", "array"),
        ("target += map_rect(job, x, x, r, i);", "map_rect"),
    ],
)
def test_mistakes(statements, words):
    with pytest.raises(lw.ModelError, match=words):
        lw.Model(program_of(statements))
