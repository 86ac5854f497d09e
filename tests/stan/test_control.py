"""Branches, loops and recursion that data, parameters or draws decide."""

import numpy as np
import pytest
from scipy import stats
from stan_support import assert_density, draws_of

import lacewing as lw

FUNCTIONS = """
real root(real a) {
  real r = 1;
  while (abs(r * r - a) > 1e-13) r -= (r * r - a) / (2 * r);
  return r;
}
real bounded_root(real a) {
  real r = 1;
  for (i in 1:40) { real d = (r * r - a) / (2 * r); if (abs(d) < 1e-14) return r; r -= d; }
  reject("no root of ", a);
}
real halved(real a) { if (a < 1) return a; return halved(a / 2); }
int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
real odd(int n, real a);
real even(int n, real a) { return n == 0 ? a : odd(n - 1, a); }
real odd(int n, real a) { return n == 0 ? -a : even(n - 1, a); }
real checked(real a) { if (a < -0.5) reject("a is ", a); return a; }
real refusing(real a) { reject("never"); return a; }
void verify(real a) { if (a > -0.5) return; reject("a is ", a); }
real first_positive(vector v) { for (e in v) if (e > 0) return e; return 0; }
real in_pairs(vector v) {
  int at = 1; real s = 0;
  if (v[1] > 0) return v[2];
  while (at < 3) { s += prod(v[at:at + 1]); at += 1; }
  return s;
}
real nested(vector v) {
  for (i in 1:3) { for (j in 1:3) { if (j == i) break; if (v[i] < v[j]) return v[i] * j; } }
  return v[1];
}
"""


def first_descent(v):
    return next((v[i] * (j + 1) for i in range(3) for j in range(i) if v[i] < v[j]), v[0])


def halved(a):
    return a if a < 1 else halved(a / 2)


def above(x):
    return x[0] if x[0] > -0.5 else -np.inf


CASES = {
    "if (x[1] > 0) s = sqrt(x[1]); else s = log(-x[1]);": lambda x: (
        x[0] ** 0.5 if x[0] > 0 else np.log(-x[0])
    ),
    "s = x[1] > 0 ? log(x[1]) : x[2];": lambda x: np.log(x[0]) if x[0] > 0 else x[1],
    "if (x[1] > 0) { real t = sqrt(x[1]); s = t * t * t + x[2] * t; }": lambda x: (
        x[0] ** 1.5 + x[1] * x[0] ** 0.5 if x[0] > 0 else 0
    ),
    "if (x[1] > 0) { vector[3] t = x * log(x[1]); s = dot_self(t) + log_sum_exp(t); }": lambda x: (
        (t := x * np.log(x[0])) @ t + np.logaddexp.reduce(t) if x[0] > 0 else 0
    ),
    "if (x[1] > 0) s = log_determinant(cholesky_decompose([[x[1], 0], [0, 1]]));": lambda x: (
        np.log(x[0]) / 2 if x[0] > 0 else 0
    ),
    "if (x[1] > 0) x[2:] ~ normal(0, x[1]); else target += x[3];": lambda x: (
        stats.norm(0, x[0]).logpdf(x[1:]).sum() if x[0] > 0 else x[2]
    ),
    "if (x[1] > 0) x[2:] ~ multi_normal([0, 0], [[x[1], 0], [0, 1]]);": lambda x: (
        stats.norm(0, [x[0] ** 0.5, 1]).logpdf(x[1:]).sum() if x[0] > 0 else 0
    ),
    "if (x[1] > 0 && x[2] > 0 || !(x[3] > 0)) s = x[1];": lambda x: (
        x[0] * (x[0] > 0 < x[1] or x[2] <= 0)
    ),
    "for (i in 1:4) if (i < 4 && x[i] > 0) s += x[i];": lambda x: x[x > 0].sum(),
    "for (i in 1:3) { if (x[i] < 0) continue; s += x[i]; }": lambda x: x[x > 0].sum(),
    "for (i in 1:3) { if (x[i] < 0) break; x[i] ~ normal(0, 1); s += 1; }": lambda x: (
        (1 + stats.norm.logpdf(x)) @ np.cumprod(x > 0)
    ),
    "for (i in 1:9) { if (i == 2) continue; if (i > 3) break; s += x[i]; }": lambda x: x[0] + x[2],
    "int i = 0; while (1) { i += 1; if (i > 3) break; "
    "if (x[i] > 0) continue; s += x[i]; }": lambda x: x[x < 0].sum(),
    "int i = 1; while (i <= 3 && x[i] < 0) i += 1; s = i * x[1];": lambda x: (
        (1 + np.cumprod(x < 0).sum()) * x[0]
    ),
    "for (i in 1 + (x[1] > 0):2 + (x[2] > 0)) s += x[i];": lambda x: x[
        int(x[0] > 0) : 2 + (x[1] > 0)
    ].sum(),
    "real t = 0; while (t < 60 + 9 * x[1]) { t += 1; s += x[2]; }": lambda x: (
        np.ceil(60 + 9 * x[0]) * x[1]
    ),
    "vector[3] v = x; if (x[1] > 0) v[2:] = x[:2]; else v = -v; s = v[3];": lambda x: (
        x[1] if x[0] > 0 else -x[2]
    ),
    "tuple(real, int) t = (x[1], 1); if (x[2] > 0) t = (x[3], 2); s = t.1 * t.2;": lambda x: (
        2 * x[2] if x[1] > 0 else x[0]
    ),
    "s = root(exp(x[1]));": lambda x: np.exp(x[0] / 2),
    "for (i in 1:3) s += bounded_root(exp(x[i]));": lambda x: np.exp(x / 2).sum(),
    "s = halved(exp(4 * x[1]));": lambda x: halved(np.exp(4 * x[0])),
    "s = fibonacci(10) * even(5, x[1]);": lambda x: -55 * x[0],
    "s = first_positive(x);": lambda x: next((e for e in x if e > 0), 0),
    "s = in_pairs(x);": lambda x: x[1] if x[0] > 0 else x[1] * (x[0] + x[2]),
    "s = nested(x);": first_descent,
    "s = checked(x[1]);": above,
    "verify(x[1]); s = x[1];": above,
    "s = x[1] > -0.5 ? x[1] : refusing(x[1]);": above,
    "s = x[1] > -0.5 ? x[1] : x[4];": above,
    "if (x[1] < -0.5) s = refusing(s); else s = x[1];": above,
    "vector[2] v; v[1 + 2 * (x[1] < -0.5)] = 1; s = x[1];": above,
    'if (x[1] < -9) fatal_error("far"); else s = x[1];': lambda x: x[0],
}


@pytest.mark.parametrize("statements", CASES)
def test_the_density_follows_the_path_taken(statements):
    program = f"""functions {{ {FUNCTIONS} }}
        parameters {{ vector[3] x; }} model {{ real s = 0; {statements} target += s; }}"""
    assert_density(program, CASES[statements])


def test_rejection_samplers():
    fit = draws_of(
        """functions {
          real tail_rng(real low) {
            real y = normal_rng(0, 1);
            while (y < low) y = normal_rng(0, 1);
            return y;
          }
          int positive_rng(real rate) { while (1) { int k = poisson_rng(rate); if (k) return k; } }
          int tries_rng(real p) { if (bernoulli_rng(p)) return 1; return 1 + tries_rng(p); }
        }
        generated quantities {
          real y = tail_rng(1); int k = positive_rng(1); int n = tries_rng(0.25);
        }""",
        draws=2000,
    )
    assert stats.kstest(fit["y"][0], stats.truncnorm(1, np.inf).cdf).pvalue > 1e-3
    assert fit["k"].mean() == pytest.approx(1 / (1 - np.exp(-1)), abs=0.08)
    assert fit["n"].mean() == pytest.approx(4, abs=0.3)


def test_a_loop_to_a_drawn_count_grows_as_it_needs():
    fit = draws_of("""generated quantities {
        int n = poisson_rng(100); int total = 0; for (i in 1:n) total += i; }""")
    np.testing.assert_array_equal(fit["total"], fit["n"] * (fit["n"] + 1) / 2)


def test_rejection_sampling_in_transformed_data():
    fit = draws_of("""
        transformed data { real y = 0; while (y < 2.3) y = normal_rng(0, 1); }
        generated quantities { real z = y + uniform_rng(0, 1e-9); }""")
    assert fit["z"].min() >= 2.3
    assert np.ptp(fit["z"]) < 1e-8


def test_a_drawn_subscript_resamples():
    y = np.arange(300.0)
    program = """data { vector[300] y; } generated quantities {
        vector[300] again; for (n in 1:300) again[n] = y[discrete_range_rng(1, 300)]; }"""
    again = draws_of(program, {"y": y}, draws=20)["again"]
    assert np.isin(again, y).all()
    assert again.mean() == pytest.approx(149.5, abs=5)


def test_reject_truncates_the_posterior():
    program = 'parameters { real x; } model { if (x < 0) reject("no"); x ~ normal(3, 0.5); }'
    assert draws_of(program)["x"].mean() == pytest.approx(3, abs=0.3)
    assert lw.Model(program).log_density_gradient([-1])[0] == -np.inf
