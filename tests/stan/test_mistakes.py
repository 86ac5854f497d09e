"""Each mistake is a ModelError that says where it is and what is wrong."""

import re

import numpy as np
import pytest
from stan_support import draws_of

import lacewing as lw

DATA = {
    "N": 4,
    "y": [0.5, -1.5, 0.0, 2.0],
    "k": [1, 0, -1, 7],
    "g": [1, 2, 6, 9],
    "se": [1, 2, 0, 1],
    "gap": [1, None, 3, 4],
}
PROGRAM = """functions {{ {functions} }}
data {{ int N; vector[N] y, se, gap; array[N] int k, g; {data} }}
transformed data {{ {derived} }}
parameters {{ real mu; vector[4] a; {parameters} }}
transformed parameters {{ {transformed} }}
model {{ mu ~ normal(0, 1); a ~ normal(0, 1); {model} }}
generated quantities {{ {generated} }}"""
BLOCKS = re.findall(r"{(\w+)}", PROGRAM)

# The block, what is added to it, and words of the message, which must point to that block's line.
AT_LOAD = [
    (
        "model",
        "k ~ poisson(exp(mu));",
        "k[3] is -1, but under poisson the value must be at least 0",
    ),
    ("model", "for (n in 1:N) k[n] ~ poisson_log(mu);", "k[3] is -1"),
    ("model", "for (n in 2:N) target += poisson_lpmf(k[n] | exp(mu));", "k[3] is -1"),
    (
        "model",
        "g ~ bernoulli_logit(mu);",
        "g[2] is 2, but under bernoulli_logit the value must be at most 1",
    ),
    ("model", "g ~ binomial({3, 4, 5, 9}, inv_logit(mu));", "g[3] is 6"),
    ("model", "g ~ categorical_logit(a);", "g[3] is 6"),
    ("model", "g ~ bernoulli_logit_glm(rep_matrix(1, 4, 4), mu, a);", "g[2] is 2"),
    ("model", "y ~ normal(mu, se);", "se[3] is 0, but under normal it must be positive"),
    ("model", "for (n in 1:N) y[n] ~ normal(mu, 2 * se[n]);", "2 * se[3] is 0"),
    ("model", "y ~ normal(mu, se - 1);", "element 1 of se - 1 is 0"),
    ("model", "mu ~ normal(0, -1);", "is -1"),
    ("model", "y ~ lognormal(mu, 1);", "y[2] is -1.5"),
    ("model", "se ~ lognormal(mu, 1);", "se[3] is 0"),
    ("model", "y ~ normal(mu, 1) T[0, ];", "y[2] is -1.5"),
    ("model", "mu ~ uniform(2, 1);", "uniform"),
    ("model", "se ~ dirichlet(exp(a));", "se is [1, 2, 0, 1]"),
    ("model", "y[1:2] ~ multi_normal(a[1:2], [[1, 2], [2, 1]]);", "positive definite"),
    ("model", "gap ~ normal(mu, 1);", "gap[2] is not a number"),
    ("model", "vector[N] m; for (n in 2:N) m[n] = mu; y ~ normal(m, 1);", "m[1] is not a number"),
    ("model", "real s; y ~ normal(mu, s);", "s is not a number"),
    ("model", "y ~ normal(a[g], 1);", "element 6 of a, which has 4, since g[3] is 6"),
    (
        "model",
        "for (n in 1:N) y[n] ~ normal(a[g[n]], 1);",
        "when n is 3, a[g[n]] asks for element 6",
    ),
    ("model", "y ~ normal(a[g], 1);", "--set 'g=index(g)'"),
    (
        "model",
        "for (n in 1:N) y[n] ~ normal(y[n - 1], 1);",
        "when n is 1, y[n - 1] asks for element 0",
    ),
    ("model", "vector[900] m; for (n in 1:901) m[n] = mu;", "when n is 901"),
    ("model", "for (n in 1:900) mu ~ normal(0, 700 - n);", "700 - 700 is 0"),
    ("model", "y[2:5] ~ normal(mu, 1);", "element 5 of y"),
    ("model", "y ~ normal(a[1:3], 1);", "y has size 4 and a[1:3] has size 3"),
    ("model", "target += rep_matrix(1, 2, 3) * a;", "3"),
    ("model", "target += segment(a, 3, 4);", "segment"),
    ("model", "vector[3] m = a;", "m has size 3, but is given a value of size 4"),
    ("model", "y ~ normal(a * y, 1);", "write .*"),
    ("model", "y ~ normal(mu * k, 1);", "to_vector"),
    ("model", "y ~ poisson(mu);", "not a distribution of a value of type vector"),
    ("model", "y ~ normal(mu);", "normal(real)"),
    ("model", "y ~ norml(mu, 1);", "Did you mean normal?"),
    ("model", "y ~ dnorm(mu, 1);", "no distribution called dnorm"),
    ("model", "y ~ normal(Mu, 1);", "Did you mean mu?"),
    ("model", "target += normal(y, mu, 1);", "normal_lpdf"),
    ("model", "target += a[mu];", "subscript must be of type int"),
    ("model", "target += mu[1];", "too many subscripts"),
    ("model", "mu = 1;", "mu belongs to parameters"),
    ("model", "y[1] = 1;", "y belongs to data"),
    ("model", "for (n in 1:N) n = 2;", "n belongs to its loop"),
    ("model", "for (n in N) target += mu;", "write 1:N"),
    ("model", "real mu;", "already declared on line 4"),
    ("model", "int n = mu;", "must be of type int"),
    ("model", "real z = normal_rng(0, 1);", "normal_rng draws"),
    ("model", "break;", "not inside a loop"),
    ("model", "exp(mu);", "not used"),
    ("model", "target += target();", "not supported"),
    ("model", "vector[1 + (mu > 0)] m;", "must be known before sampling"),
    ("model", "target += a[1:1 + (mu > 0)];", "must be known before sampling"),
    ("model", 'if (mu > 0) reject("a"); else reject("b");', "whichever way it goes"),
    ("model", "while (mu < 9) target += 1;", "never ends"),
    ("model", "a ~ multi_normal(y, diag_matrix(gap[{1, 1, 1, 1}])) T[0, ];", "cannot be truncated"),
    ("model", "for (n in 1:2000000000) target += mu;", "more than 50,000,000 passes"),
    ("derived", "int i = 1; while (i <= N) { real z = y[i]; }", "nothing in it changes i <= N"),
    ("derived", "int i = 1; while (i <= N) i -= 1;", "has not ended"),
    ("derived", "int i = 2; while (i > 0) i *= i;", "too large for an integer"),
    ("derived", "int i = N / k[2];", "divides by zero"),
    ("derived", "vector[k[3]] v;", "v cannot have size -1"),
    ("derived", "matrix[100000, 100000] m;", "m cannot have size"),
    ("derived", "real z = sum(rep_matrix(1, 100000, 100000));", "10,000,000,000 elements"),
    ("derived", "vector<lower=0>[N] v = y;", "v[2] is -1.5"),
    ("derived", "real<lower=0> v;", "v is not a number"),
    ("derived", "simplex[N] p = se;", "declared as simplex"),
    ("derived", 'if (N < 5) reject("N is ", N);', "N is 4"),
    ("derived", 'if (normal_rng(9, 1) > 0) fatal_error("high");', "high"),
    ("derived", "real z = mu;", "mu is not declared"),
    ("data", "int M;", "M is declared as data, but is not in the data"),
    ("parameters", "int z;", "z is an integer"),
    ("parameters", "vector<lower=y, upper=1>[N] z;", "z[4] has no room"),
    ("parameters", "vector<multiplier=se>[N] z;", "multiplier of z[3] is 0"),
    ("parameters", "vector<lower=y>[3] z;", "size 4, but z has size 3"),
    ("parameters", "simplex[0] z;", "at least one element"),
    ("parameters", "complex z;", "not supported"),
    ("transformed", "vector<lower=0>[2] t; t[1] = exp(mu);", "t[2] is not a number"),
    ("model", "a ~ dirichlet(se + 1);", "Declare a as a simplex"),
    ("generated", "real z = normal_rng(mu, -1);", "not valid parameters"),
    ("generated", "array[N] real z = normal_rng(mu, se);", "not valid parameters in row 3"),
    ("generated", "int z = categorical_rng(se);", "not valid parameters"),
    ("generated", "real z; z ~ normal(mu, 1);", "may not add to the log density"),
    ("functions", "real f(real x) { x = 1; return x; }", "x belongs to"),
    ("functions", "real f(real x) { return [x]; }", "must be of type real"),
    ("functions", "real f(real x) { return normal_rng(x, 1); }", "draws"),
    ("functions", "real f(real x) { return x; } real f(real z) { return z; }", "already defined"),
]
IN_SAMPLING = [
    ("model", "y ~ normal(mu * gap, 1);", "gap[2] is missing"),
    ("model", "target += log(se) + mu;", "row 3"),
    ("model", "mu ~ normal(0, -exp(mu));", "no starting point"),
    ("model", 'if (mu > 1) fatal_error("far");', "far"),
    ("model", "real t = mu; while (t < 1e9) t -= 1;", "too many"),
    ("generated", "real<lower=0> z = mu;", "z breaks the constraint"),
    ("generated", "real z = y[4 + bernoulli_rng(0.5)];", "5"),
    ("generated", "vector[2] z; z[2 + bernoulli_rng(0.5)] = 1;", "outside z"),
    ("generated", 'if (mu > 0) reject("positive");', "positive"),
    ("generated", "real z = 0; while (z < 9) z = uniform_rng(0, 1);", "too many"),
]


def program_with(**blocks):
    return PROGRAM.format(**(dict.fromkeys(BLOCKS, "") | blocks))


def assert_says(error, block, words):
    assert words in str(error.value)
    assert f"line {BLOCKS.index(block) + 1}:" in str(error.value)


@pytest.mark.parametrize(("block", "text", "words"), AT_LOAD)
def test_mistakes_found_before_sampling(block, text, words):
    with pytest.raises(lw.ModelError) as error:
        lw.Model(program_with(**{block: text}), DATA)
    assert_says(error, block, words)


@pytest.mark.parametrize(("block", "text", "words"), IN_SAMPLING)
def test_mistakes_found_in_sampling(block, text, words, monkeypatch):
    monkeypatch.setattr("lacewing.model.program.MOST_UNROLLED", 32)
    with pytest.raises(lw.ModelError) as error:
        draws_of(program_with(**{block: text}), DATA)
    assert_says(error, block, words)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        ("real f(real x) { return f(x); }", "calls itself more than"),
        ("real f(real x) { if (x > 9) return x; }", "can end without returning"),
        ("real f(real x) { return x > 99 ? 1 : f(x + 1) + f(x + 1); }", "too many"),
    ],
)
def test_functions_that_do_not_return(function, words, monkeypatch):
    monkeypatch.setattr("lacewing.stan.user_functions.MOST_RECURSIVE_CALLS", 5_000)
    with pytest.raises(lw.ModelError) as error:
        lw.Model(program_with(functions=function, derived="real z = f(1);"), DATA)
    assert_says(error, "functions", words)


@pytest.mark.parametrize(
    ("declarations", "table", "words"),
    [
        ("array[N] int y;", "y\n1\n2.5\n", "y[2] is 2.5 in"),
        ("vector[N] y;", "y,x\n1,1\nNA,2\n", "y[2] is missing in"),
        ("vector[N] y;", "y\n1\nten\n", 'row 2 of y is "ten"'),
        ("vector[N] y; vector[N] age;", "y,ages\n1,1\n2,2\n", "Did you mean ages?"),
        ("int J; array[N] int<lower=1, upper=J> g;", "g\na\nb\n", "--set 'g=index(g)'"),
        ("array[N] int<lower=1, upper=4> g;", "g\n6\n9\n", "--set 'g=index(g)'"),
        ("int n; array[N] int<lower=0, upper=n> y;", "y\n6\n9\n", "n is declared as data"),
        ("vector[N] y; matrix[N, 2] x;", "y,x\n1,1\n2,2\n", "size 2 x 2"),
    ],
)
def test_mistakes_in_a_table(declarations, table, words, tmp_path):
    (path := tmp_path / "table.csv").write_text(table)
    with pytest.raises(lw.ModelError, match=re.escape(words)):
        lw.Model(f"data {{ int N; {declarations} }} parameters {{ real mu; }} model {{ }}", path)


def test_a_scale_with_no_lower_bound_still_runs():
    y = np.random.default_rng(1).normal(0, 2, 200)
    program = "data { vector[200] y; } parameters { real s; } model { y ~ normal(0, s); }"
    assert draws_of(program, {"y": y}, draws=400)["s"].mean() == pytest.approx(y.std(), abs=0.1)
