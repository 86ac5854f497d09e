"""Programs from before Stan 2.33 mean what their modern forms do."""

import pytest
from stan_support import assert_same

import lacewing as lw

DATA = {"N": 3, "y": [0.5, 1.5, 2.5], "k": [[1, 0], [2, 3], [0, 0]]}
OLD = """functions {{ {functions} }}
data {{ int N; real y[N]; int<lower=0> k[N, 2]; }}  # a comment
parameters {{ real<lower=-1> m; vector[2] v[N]; }}
model {{ {model} }}"""
NEW = """functions {{ {functions} }}
data {{ int N; array[N] real y; array[N, 2] int<lower=0> k; }}
parameters {{ real<lower=-1> m; array[N] vector[2] v; }}
model {{ {model} }}"""
OLD_FUNCTIONS = """
real wait_log(real y, real r) { return log(r) - r * y; }
real wait_cdf_log(real y, real r) { return log1m_exp(-r * y); }
real wait_ccdf_log(real y, real r) { return -r * y; }
real count_log(int y, real r) { return poisson_log(y, r); }
real[] corner(int[,] k, vector[] v) { real r[1]; r[1] <- k[2, 2] * v[2, 1]; return r; }
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("real t; t <- m * 2; increment_log_prob(-t * t);", "target += -4 * m * m;"),
        (
            "if (m<-0.5) increment_log_prob(m); else target += 2 * m;",
            "target += m < -0.5 ? m : 2 * m;",
        ),
        ("increment_log_prob(normal_log(y, m, 2));", "y ~ normal(m, 2);"),
        ("increment_log_prob(poisson_log(k[2], exp(m)));", "k[2] ~ poisson_log(m);"),
        ("increment_log_prob(poisson_log_log(k[2], m));", "k[2] ~ poisson(exp(m));"),
        (
            "target += multi_normal_log(v, v[1], [[2, 1], [1, 2]]);",
            "v ~ multi_normal(v[1], [[2, 1], [1, 2]]);",
        ),
        (
            "target += normal_cdf_log(y, m, 1) + 2 * normal_ccdf_log(y, m, 1)"
            " + normal_cdf(1, m, 1);",
            "target += normal_lcdf(y | m, 1) + 2 * normal_lccdf(y | m, 1) + Phi(1 - m);",
        ),
        ("y[1] ~ wait(m + 2) T[0.1, 3];", "y[1] ~ exponential(m + 2) T[0.1, 3];"),
        ("y[1] ~ wait(m + 2) T[0.1, ];", "y[1] ~ exponential(m + 2) T[0.1, ];"),
        ("k[2, 1] ~ count(m + 2);", "k[2, 1] ~ poisson(m + 2);"),
        ("target += corner(k, v);", "target += 3 * v[2, 1];"),
        (
            "target += if_else(m > 0, m, 2 * m); if (y[1]) target += m;",
            "target += m > 0 ? 2 * m : 3 * m;",
        ),
        (
            "target += fabs(m) + multiply_log(m, 2) + binomial_coefficient_log(m + 5, 2);",
            "target += abs(m) + lmultiply(m, 2) + lchoose(m + 5, 2);",
        ),
        ("target += cov_exp_quad(y, 1, m + 2);", "target += gp_exp_quad_cov(y, 1, m + 2);"),
        (
            "real offset; real lower; real array; real jacobian; offset <- m; "
            "lower <- offset; array <- lower; jacobian <- array; "
            "jacobian += m; target += jacobian;",
            "target += 2 * m;",
        ),
        ("print(get_lp()); lp__ <- lp__ + m;", "target += m;"),
    ],
)
def test_old_statements(old, new):
    modern = lw.Model(NEW.format(functions="", model=new), DATA)
    model = lw.Model(OLD.format(functions=OLD_FUNCTIONS, model=old), DATA)
    assert_same(model, modern.log_density_gradient)
