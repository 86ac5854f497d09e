"""Types, subscripts, assignments and functions."""

import json

import numpy as np
import pytest
from scipy import special, stats
from stan_support import assert_density, assert_like_stanli, draws_of, needs_stanli

import lacewing as lw

FUNCTIONS = """
real which(int a) { return 1; }
real which(real a) { return 2; }
real which(vector a) { return 3; }
real half(real a) { return a / 2; }
real promoted(int a) { return a; }
vector same(vector a) { return a; }
tuple(real, vector) parts(vector a) { return (a[1], a[2:]); }
real total(array[] tuple(int, real) t) { real s = 0; for (e in t) s += e.1 * e.2; return s; }
"""


def written(v, index, value):
    v = np.array(v)
    v[index] = value
    return v


def square(v):
    return v.reshape(2, 2).T


# Statements about vector[4] v and the matrix m that holds it, an expression, and the same in NumPy.
CASES = [
    ("v[2:3] = v[1:2];", "v", lambda v: v[[0, 0, 1, 3]]),
    ("v[{2, 1, 4}] = v[{1, 2, 3}];", "v", lambda v: v[[1, 0, 2, 2]]),
    ("v[{1, 1}] = v[3:];", "v", lambda v: v[[3, 1, 2, 3]]),
    ("v[:] = reverse(v);", "v", lambda v: v[::-1]),
    ("vector[4] w = same(v); v[1] = 9;", "w", lambda v: v),
    ("m = m';", "m", lambda v: square(v).T),
    ("m[1] = m[:, 2]';", "m", lambda v: written(square(v), 0, v[2:])),
    ("m[{2, 1}, {2, 1}] = m;", "m", lambda v: square(v)[::-1, ::-1]),
    ("m[{2, 1}, 1] = v[3:4];", "m", lambda v: square(v[[3, 2, 2, 3]])),
    ("m[2][1] = 5;", "m", lambda v: written(square(v), (1, 0), 5)),
    ("", "m[{2, 2, 1}][2:3, 1]", lambda v: v[[1, 0]]),
    ("", "append_row(v[3:2], v[:2])", lambda v: v[:2]),
    (
        "array[2] vector[4] a = {v, 2 * v}; a[:, 2] = a[{2, 1}, 4];",
        "a[1]",
        lambda v: written(v, 1, 2 * v[3]),
    ),
    (
        "array[2, 2] matrix[2, 2] a = rep_array(m, 2, 2); a[2, 1, 1] *= 3;",
        "a[2, 1]",
        lambda v: square(v) * [[3], [1]],
    ),
    (
        "v += 1; v -= x / 2; v *= 3; v /= 2; v .*= x; v ./= exp(x);",
        "v",
        lambda v: (v / 2 + 1) * 1.5 * v / np.exp(v),
    ),
    ("m *= m;", "m", lambda v: square(v) @ square(v)),
    ("real s = 1; for (i in 1:4) { s += x[i]; v[i] = s; }", "v", lambda v: 1 + v.cumsum()),
    (
        "real s = x[1]; s += s; s = s - x[2]; s -= s * x[3];",
        "s",
        lambda v: (2 * v[0] - v[1]) * (1 - v[2]),
    ),
    ("real s = 0; for (e in m) s = 2 * s + e;", "s", lambda v: v @ [8, 4, 2, 1]),
    ("real s = 0; for (e in {v, 2 * v}) for (f in e) s += f;", "s", lambda v: 3 * v.sum()),
    ("int k = 7; k /= 2;", "k * x[1]", lambda v: 3 * v[0]),
    ("", "[-7 / 2, 7 %/% -2, -7 % 3, 1 / 2] .* x'", lambda v: v * [-3, -3, -1, 0]),
    (
        "real r = 7; array[1] real a = {7};",
        "[r / 2, a[1] / 2, half(7), promoted(7) / 2] * x",
        lambda v: 3.5 * v.sum(),
    ),
    ("", "(1 ? 1 : 2.0) / 2 * x[1]", lambda v: v[0] / 2),
    ("int k = x[1] > 0; real r = k;", "x[2] * (k / 2 + r / 2)", lambda v: v[1] * (v[0] > 0) / 2),
    ("", "(-2 ^ 2 + 2 ^ -1 + 2 ^ 3 ^ 0) * x[1]", lambda v: -1.5 * v[0]),
    ("", "[which(1), which(1.0), which(v), which(1 + 1.0)] .* x'", lambda v: v * [1, 2, 3, 2]),
    ("real a; vector[3] b; (a, b) = parts(v);", "a * b", lambda v: v[0] * v[1:]),
    ("(v[1], v[2]) = (v[2], v[1]);", "v", lambda v: v[[1, 0, 2, 3]]),
    ("tuple(real, vector[3]) t = parts(v); t.2[1] = t.1;", "t.2", lambda v: v[[0, 2, 3]]),
    (
        "tuple(real, tuple(real, vector[4])) t = (1, (3, v));",
        "t.2.1 / 2 * t.2.2",
        lambda v: 1.5 * v,
    ),
    (
        "array[2] tuple(int, real) t = {(2, x[1]), (3, x[2])}; t[1].2 += x[3];",
        "total(t) * size(t)",
        lambda v: v @ [4, 6, 4, 0],
    ),
    (
        "array[2] tuple(int, real) t; t[1] = (2, x[1]); t[2] = t[1];",
        "total(t[{2}])",
        lambda v: 2 * v[0],
    ),
    (
        "array[2] tuple(int, real) t = rep_array((2, x[1]), 2);",
        "total(append_array(t, reverse(t)))",
        lambda v: 8 * v[0],
    ),
    ("vector[0] e; matrix[4, 0] z; array[0] int i;", "z * e + v + sum(e) + sum(v[i])", lambda v: v),
    ("vector[0] e; e ~ normal(x[1], 1); target += e; for (f in e) v[1] = f;", "v", lambda v: v),
    ("", "x[1 + (x[1] > 0)]", lambda v: v[int(v[0] > 0)]),
    ("", "m[1 + (x[1] > 0), 1 + (x[2] > 0)]", lambda v: square(v)[int(v[0] > 0), int(v[1] > 0)]),
    ("", "m[:, 1 + (x[2] > 0)]", lambda v: square(v)[:, int(v[1] > 0)]),
    ("", "v[sort_indices_asc(v)]", np.sort),
    ("v[1 + (x[1] > 0)] = 2 * x[4];", "v", lambda v: written(v, int(v[0] > 0), 2 * v[3])),
    ("m[1 + (x[1] > 0)] = x[3:]';", "m", lambda v: written(square(v), int(v[0] > 0), v[2:])),
    (
        "m[1 + (x[1] > 0), 1 + (x[2] > 0)] += 3;",
        "m .* m",
        lambda v: (square(v) + written(np.zeros((2, 2)), (int(v[0] > 0), int(v[1] > 0)), 3)) ** 2,
    ),
    ("v[sort_indices_asc(x)] = x;", "v", lambda v: written(v, np.argsort(v), v)),
]


@pytest.mark.parametrize(("statements", "value", "wanted"), CASES)
def test_statements_give_what_numpy_does(statements, value, wanted):
    size = np.size(wanted(np.ones(4)))
    flat = f"to_vector({value})" if size > 1 else f"[{value}]'"
    program = f"""
        functions {{ {FUNCTIONS} }}
        parameters {{ vector[4] x; }}
        model {{
          vector[4] v = x; matrix[2, 2] m = to_matrix(x, 2, 2);
          {statements}
          target += dot_product({flat}, linspaced_vector({size}, {size}, 2 * {size} - 1));
        }}"""
    weights = np.arange(size, 2 * size) if size > 1 else [1]
    assert_density(program, lambda v: np.ravel(wanted(v), order="F") @ weights)


USER_DENSITIES = """functions {
  real wait_lpdf(real y, real r) { return log(r) - r * y; }
  real wait_lcdf(real y, real r) { return log1m_exp(-r * y); }
  real wait_lccdf(real y, real r) { return -r * y; }
  real count_lpmf(int y, real r) { return poisson_lupmf(y | r); }
  real count_lcdf(int y, real r) { return poisson_lcdf(y | r); }
  real count_lccdf(int y, real r) { return poisson_lccdf(y | r); }
}"""
Y, K = np.array([0.7, 1.1, 1.9]), np.array([2, 3, 5])


def truncated(family, y, lower=-np.inf, upper=np.inf):
    is_discrete = hasattr(family.dist, "pmf")
    density = family.logpmf(y) if is_discrete else family.logpdf(y)
    return np.sum(density - np.log(family.cdf(upper) - family.cdf(lower - is_discrete)))


TRUNCATIONS = {
    "y[1] ~ normal(r, 1) T[0.5, 2]": lambda r: truncated(stats.norm(r), Y[0], 0.5, 2),
    "y ~ normal(r, 2) T[0.5, ]": lambda r: truncated(stats.norm(r, 2), Y, 0.5),
    "y ~ normal(r * y, 2) T[, 2]": lambda r: truncated(stats.norm(r * Y, 2), Y, upper=2),
    "y ~ gamma(2, 1) T[r / 9, 3 + r]": lambda r: truncated(stats.gamma(2), Y, r / 9, 3 + r),
    "y ~ normal(0, 1) T[r, ]": lambda r: truncated(stats.norm(), Y, r) if r < 0.7 else -np.inf,
    "k ~ poisson(r) T[2, 6]": lambda r: truncated(stats.poisson(r), K, 2, 6),
    "for (n in 1:3) k[n] ~ poisson(r) T[n, ]": lambda r: truncated(
        stats.poisson(r), K, np.arange(1, 4)
    ),
    "k[1] ~ binomial(9, r / 3) T[, 4]": lambda r: truncated(stats.binom(9, r / 3), 2, upper=4),
    "y[1] ~ wait(r) T[0.5, 2]": lambda r: truncated(stats.expon(0, 1 / r), Y[0], 0.5, 2),
    "y[1] ~ wait(r) T[0.5, ]": lambda r: truncated(stats.expon(0, 1 / r), Y[0], 0.5),
    "k[1] ~ count(r) T[2, 6]": lambda r: truncated(stats.poisson(r), 2, 2, 6),
    "k[1] ~ count(r) T[1, ]": lambda r: truncated(stats.poisson(r), 2, 1),
    "k[1] ~ count(r) T[, 3]": lambda r: truncated(stats.poisson(r), 2, upper=3),
}


def truncating(statement):
    return f"""{USER_DENSITIES}
        data {{ vector[3] y; array[3] int k; }}
        parameters {{ real<lower=0> r; }} model {{ {statement}; }}"""


@pytest.mark.parametrize("statement", TRUNCATIONS)
def test_truncation(statement):
    wanted, data = TRUNCATIONS[statement], {"y": Y, "k": K}
    assert_density(truncating(statement), lambda q: wanted(np.exp(q[0])) + q[0], data)


def test_functions_that_add_to_the_density():
    program = """
        functions {
          real shifted_lp(real z, real m) { z ~ std_normal(); return m + z; }
          void weak_lp(real m) { target += -m ^ 4; }
          real positive_jacobian(real u) { jacobian += u; return exp(u); }
        }
        parameters { real z, m, u; }
        transformed parameters { real t = shifted_lp(z, m); real s = positive_jacobian(u); }
        model { weak_lp(m); profile("data") { 1 ~ normal(t, s); } }"""

    def wanted(q):
        z, m, u = q
        return -z * z / 2 - m**4 + u + stats.norm(m + z, np.exp(u)).logpdf(1)

    assert_density(program, wanted)


def test_tuples_as_data_in_json(tmp_path):
    program = """
        data { tuple(int, vector[2]) t; array[2] tuple(real, tuple(int, array[2] real)) a; }
        parameters { vector[t.1] x; }
        model { target += x[1] * t.2[2] + x[2] * a[2].1 + x[3] * a[1].2.2[2] / a[2].2.1; }"""
    rows = [{"1": 10 * k, "2": {"1": k, "2": [k, 7 * k]}} for k in (1, 2)]
    (path := tmp_path / "data.json").write_text(json.dumps({"t": {"1": 3, "2": [4, 5]}, "a": rows}))
    assert_density(program, lambda x: x @ [5, 20, 3.5], path)


def test_includes_are_found_beside_the_program(tmp_path):
    (tmp_path / "twice.stan").write_text("real twice(real x) { return 2 * x; }")
    (path := tmp_path / "model.stan").write_text(
        "functions {\n#include twice.stan\n} parameters { real x; } model { target += twice(x); }"
    )
    assert lw.load(path).log_density_gradient([0.3])[1] == [2]


def test_print_shows_data_and_names_the_rest():
    model = lw.Model("""
        transformed data { print("n = ", 3, [1, 2.5], (1, 0.5)); }
        parameters { real x; } model { x ~ normal(0, 1); print(x, " ", target()); }""")
    assert model.notes == [
        "print on line 2: n = 3[1,2.5](1,0.5)",
        "print on line 3: <x> <target()>",
    ]


def test_draws_in_transformed_data_follow_the_seed_and_may_be_sizes():
    model = lw.Model("""
        transformed data {
          int n = 20 + poisson_rng(5);
          array[n] real y = normal_rng(rep_vector(3, n), 1);
          real first = mean(y[1:n - 2]);
        }
        parameters { real mu; } model { y ~ normal(mu, 1); }
        generated quantities {
          real gap = mu - mean(y); real kept = first; int extra = size(y) - n;
        }""")
    one, again, other = (model.sample(seed=s, draws=300, progress=False) for s in (1, 1, 2))
    assert one["kept"][0, 0] == again["kept"][0, 0] != other["kept"][0, 0]
    assert abs(one["gap"].mean()) < 0.05
    assert not one["extra"].any()


def test_a_program_without_parameters_simulates():
    fit = draws_of(
        """functions { vector pair_rng(real m) { return [normal_rng(m, 1), normal_rng(m, 1)]'; } }
        generated quantities {
          vector[2] y = pair_rng(2); tuple(int, real) t = (poisson_rng(3), 1);
        }""",
        draws=2000,
    )
    np.testing.assert_allclose(fit["y"][0].mean(0), 2, atol=0.1)
    np.testing.assert_allclose(np.cov(fit["y"][0].T), np.eye(2), atol=0.12)
    assert fit["t.1"].mean() == pytest.approx(3, abs=0.15)


def test_a_program_of_constants_reports_them():
    assert (draws_of("generated quantities { real y = 1 + 2; }", draws=10)["y"] == 3).all()


def test_generated_quantities_follow_each_draw():
    fit = draws_of("""
        parameters { vector[3] x; } model { x ~ std_normal(); }
        generated quantities {
          vector[3] p = softmax(x); int best = 1; array[3] int hit = {0, 0, 0}; real unset;
          for (k in 2:3) if (x[k] > x[best]) best = k;
          hit[best] += 1;
        }""")
    x = fit["x"][0]
    np.testing.assert_allclose(fit["p"][0], special.softmax(x, axis=1))
    np.testing.assert_array_equal(fit["hit"][0], np.eye(3)[x.argmax(1)])
    assert np.isnan(fit["unset"]).all()


@needs_stanli
@pytest.mark.parametrize("statement", list(TRUNCATIONS)[5::3])
def test_truncation_is_stans(statement):
    assert_like_stanli(truncating(statement), {"y": Y, "k": K})
