"""Loops whose passes are traced at once, and statements whose sizes differ from pass to pass."""

import numpy as np
import pytest
from stan_support import assert_same, draws_of

import lacewing as lw
from lacewing.model.density import AS_WRITTEN
from lacewing.stan import recorder, statements, sweeps


def data_of(size):
    random = np.random.default_rng(1)
    return {
        "N": size,
        "y": random.normal(size=size),
        "k": random.poisson(1, size),
        "g": random.integers(1, 4, size),
        "X": random.normal(size=(size, 3)),
    }


def program_of(body):
    return f"""
        functions {{
          real inflated_lpmf(int k, real eta, real p) {{
            if (k == 0) return log_mix(p, 0, poisson_log_lpmf(0 | eta));
            return log1m(p) + poisson_log_lpmf(k | eta);
          }}
        }}
        data {{ int N; vector[N] y; array[N] int k; array[N] int g; matrix[N, 3] X; }}
        parameters {{ vector[3] b; }}
        model {{
          vector[N] mu = y; matrix[N, 3] m = X; vector[3] w = b; real s = 0; int c = 0;
          {body}
          target += s + c * b[1] + dot_product(y, mu) + sum(m .* X) + sum(w);
        }}"""


INDEPENDENT = [
    "y[n] ~ normal(b[g[n]] + b[1] * X[n, 2], exp(b[2]));",
    "mu[n] = X[n] * b; mu[n] += mu[n] * b[1];",
    "real e = b[1]; for (j in 1:3) e += X[n, j] * b[j]; s += normal_lpdf(y[n] | e, 1);",
    "k[n] ~ inflated(b[g[n]], inv_logit(b[1]));",
    "mu[n] *= 2; s = s - b[1]; if (k[n] == 0) continue; c += 1; mu[n] += b[k[n] > 1 ? 2 : 3];",
    "b ~ normal(0, 9);",
    "vector[3] p; for (j in 1:3) p[j] = -square(y[n] - b[j]); target += log_sum_exp(p);",
    "vector[3] p = b; p[g[n]] = y[n]; vector[3] q = p; q[1] = 0; s += dot_product(p, q + 1);",
    "m[n] = b' * y[n]; m[n, 2:] = m[n, :2]; m[n][1] = 2;",
    "for (j in 1:g[n]) m[n, j] = b[j] * n / N;",
    "g[n] ~ categorical_logit(b * y[n]);",
    "int j = g[n] / 2; real r = g[n]; s += b[1] * (j + r / 2);",
    "s = b[1] * y[n]; if (k[n]) s *= 2; mu[n] = s;",
    "for (j in 1:2) { w[j] = b[j] * y[n]; w[j] += 1; } target += prod(w);",
]
DEPENDENT = [
    "if (k[n]) s = b[1] * y[n]; mu[n] = s;",
    "for (j in 1:g[n]) mu[j] = b[j] * y[n]; s += mu[3];",
    "for (j in 1:2) mu[j] = b[j] * y[n] + mu[2] / 2;",
    "for (j in 1:2) mu[j] = b[j] * y[n]; mu[3] += mu[1];",
    "if (n > 1) mu[n] = b[1] * mu[n - 1] + 1;",
    "s += b[1] * y[n]; mu[n] = s;",
    "mu[g[n]] += b[1];",
    "mu[n] = b[1] + mu[1] / 2;",
    "c += 1; mu[n] = b[1] * c;",
    "s += b[1]; if (n == 9) break;",
    "mu[n] += 1; if (b[1] > y[n]) mu[n] = b[2];",
    "s += sum(y[n:N]) * b[1];",
    "s += dot_product(to_vector(X[n]), b) + [y[n], 1, 2] * b;",
]


@pytest.mark.parametrize("body", INDEPENDENT + DEPENDENT)
def test_passes_at_once_are_passes_in_turn(body, monkeypatch):
    program, data = program_of(f"for (n in 1:N) {{ {body} }}"), data_of(270)
    at_once = lw.Model(program, data)
    monkeypatch.setattr(sweeps, "SHORTEST", 10**9)
    assert_same(at_once, lw.Model(program, data).log_density_gradient)


@pytest.mark.parametrize("body", INDEPENDENT)
def test_independent_passes_are_not_traced_singly(body, monkeypatch):
    loops, original = [], statements.loop

    def counted(tracer, span, frame, passes, *rest, **options):
        return original(
            tracer, span, frame, (loops.append(p) or p for p in passes), *rest, **options
        )

    monkeypatch.setattr(statements, "loop", counted)
    lw.Model(program_of(f"for (n in 1:N) {{ {body} }}"), data_of(5000))
    assert len(loops) < 100


def test_each_pass_draws_anew():
    program = "generated quantities { vector[500] z; for (n in 1:500) z[n] = normal_rng(0, 1); }"
    assert draws_of(program, draws=4)["z"].std(axis=2).min() > 0.8


RAGGED = [
    "segment(y, at, n) ~ normal(b[1] + b[2] * X[at:at + n - 1, 1], 1);",
    "y[at:at + n - 1] ~ normal(X[at:at + n - 1] * b, exp(b[1]));",
    "mu[n] = normal_lpdf(segment(y, at, n) | block(X, at, 1, n, 3) * b + 1, 2);",
    "target += log_sum_exp(b[1] * segment(y, at, n));",
    "mu[at:at + n - 1] = b[2] * (segment(y, at, n) - mean(b[1] * segment(y, at, n)));",
    "segment(k, at, n) ~ poisson_log(sum(b) + segment(y, at, n));",
]


def ragged(body, groups):
    loop = f"int at = 1; for (n in 1:{groups}) {{ {body} at += n; }}"
    return lw.Model(program_of(loop), data_of(groups * (groups + 1) // 2))


@pytest.mark.parametrize("body", RAGGED)
def test_code_does_not_grow_with_the_number_of_sizes(body):
    few, many = (len(ragged(body, n).compiled(AS_WRITTEN).plan.steps) for n in (16, 64))
    assert many <= few + 4


@pytest.mark.parametrize("body", RAGGED)
def test_a_formula_in_parts_is_the_whole(body, monkeypatch):
    in_parts = ragged(body, 7)
    monkeypatch.setattr(recorder, "_MOST_SHAPES", 100)
    assert_same(in_parts, ragged(body, 7).log_density_gradient)


@pytest.mark.parametrize("rows", [1024, 1029, 3001])
def test_scattered_subscripts_in_a_long_loop(rows):
    random = np.random.default_rng(rows)
    first, second = np.sort(random.integers(40, size=rows)), random.integers(40, size=rows)
    program = """data { int M; array[M] int a; array[M] int b; vector[M] w; }
    parameters { vector[40] x; } model { target += dot_product(w, sin(x[a] - 2 * x[b])); }"""
    weights, x = random.normal(size=rows), random.normal(size=40)
    model = lw.Model(program, {"M": rows, "a": first + 1, "b": second + 1, "w": weights})
    value, gradient = model.log_density_gradient(x)
    slopes = weights * np.cos(x[first] - 2 * x[second])
    assert value == pytest.approx(weights @ np.sin(x[first] - 2 * x[second]))
    assert gradient == pytest.approx(np.bincount(first, slopes) - 2 * np.bincount(second, slopes))
