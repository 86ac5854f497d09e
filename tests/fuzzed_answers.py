"""What a generated program computes from unknowns must be what it computes if those are data."""

from unittest.mock import patch

import numpy as np
from fuzzing import BUGS_GRAMMAR, STAN_GRAMMAR, declaration, expanded, number_from, stan_arguments

import lacewing as lw
from lacewing.stan import sweeps
from lacewing.stan.registry import FUNCTIONS

_STAN = STAN_GRAMMAR | {
    "PROGRAM": """functions {
            real f(real x, int n) { if (n < 1 || x > 2) return x; return f(x + 1, n - 1); }
            real size_of(real x) { if (x > 3) reject("large"); return x < 0 ? -x : x; }
            real h(vector x, int n) { vector[3] c = x; for (j in 1:3) {
                if (j == n) return c[j]; if (c[j] < 0) continue; c[n] += c[j]; } return sum(c); } }
        data { int n; vector[n] y; array[n] int g;
        @ real a; real s; vector[3] v; array[3] row_vector[3] rows; @
        model { matrix[3, 3] m = [rows[1], rows[2], rows[3]]; vector[n] u = y;
            real r = 0; int k = 1 + (a > 0) + (s > 0); int i = 2; vector[3] w = v;
            array[3] tuple(real, array[2] int) p = rep_array((s, {1, 2}), 3); real added = 0;
            STEP
            STEP
            STEP
            r += p[1].1 + 2 * p[3].1 + p[2].2[1] + 3 * p[3].2[2];
            vector[6] results = [r + added, k, i, w' * [1, 2, 5]', sum(m * m), y' * (u .* u)]';
            print(results); target += z' * results; }""",
    "STEP": STAN_GRAMMAR["STEP"] + " ¦ if (TEST) STEP ¦ if (TEST) STEP ¦ m[INT, INT] = REAL; ¦ "
    "m[INT] = VECTOR'; ¦ m[:, INT] = VECTOR; ¦ m[{INT, INT}, INT] = VECTOR[2:3]; ¦ "
    "w[INT] += REAL; ¦ "
    "r = h(VECTOR, INT); ¦ (r, k) = (REAL + r, INT); ¦ if (k < 3 && w[k + 1] > 0) STEP ¦ "
    "p[INT].1 = REAL; ¦ p[INT].2[1 + (TEST)] = INT; ¦ p[INT] = p[INT]; ¦ k = p[INT].2[2]; ¦ "
    "target += z[1] * (REAL); ¦ r = TEST ? size_of(REAL) : r; ¦ w[{INT, INT}] = w[{INT, INT}]; ¦ "
    "for (o in 1:3) { STEP if (TEST) break; if (TEST) continue; STEP } ¦ "
    "if (TEST) { vector[3] b = w; b[INT] = REAL; if (TEST) b[INT] = 7; STEP w = b; } ¦ "
    "for (t in 1:n) { ROW ROW } ¦ for (t in 1:n) { ROW ROW ROW } ¦ for (t in 2:n) ROW",
    "ROW": "u[t] += CELL; ¦ target += z[1] * (CELL); ¦ "
    "u[t] = CELL; ¦ r += CELL; ¦ r = CELL; ¦ i = g[t]; ¦ k += g[t] > 4; ¦ "
    "w[g[t]] += CELL; ¦ w[INT] = CELL; ¦ if (CELL > 1) ROW else ROW ¦ if (g[t] > 1) ROW ¦ "
    "if (g[t] == 2) continue; ¦ for (l in 1:g[t]) w[l] = CELL; ¦ for (l in 1:3) w[l] = CELL; ¦ "
    "{ real c = CELL; ROW u[t] -= c; } ¦ w = v * CELL; ¦ u[max(t - 1, 1)] = CELL;",
    "CELL": "y[t] ¦ u[t] ¦ v[g[t]] ¦ w[g[t]] ¦ REAL ¦ sin(CELL + CELL) ¦ (CELL * a) ¦ "
    "sum(w[1:g[t]]) ¦ f(CELL, g[t]) ¦ h(v, g[t]) ¦ (g[t] > 1 ? CELL : CELL) ¦ u[max(t - 1, 1)]",
}
_BUGS = BUGS_GRAMMAR | {
    "PROGRAM": """model { a ~ dnorm(0, 1); s ~ dexp(1); k ~ dcat(q[]); q[1:3] ~ ddirch(one[])
        for (j in 1:3) { v[j] ~ dnorm(0, 1); for (l in 1:3) { m[j, l] ~ dnorm(a, 1) } }
        for (i in 1:n) { z[i] ~ dcat(q[])
            d[i] <- REAL + REAL
            y[i] ~ dnorm(sin(d[i]), 1) } }"""
}


def _data(random):
    n = random.choice([3, 4, 9])
    return {"n": n, "y": random.choices([1, 2, 3], k=n), "g": random.choices([1, 2, 3], k=n)}


def stan_answers(random):
    """Masks and sweeps against plain interpretation. Returns whether any could be compared."""
    opening, inputs, body = expanded(_STAN, "PROGRAM", random).split("@")
    unknown = f"{opening} }} parameters {{ vector[6] z; {inputs} }} {body}"
    body = body.replace("target += z[1] *", "added +=")
    known, data = f"{opening} {inputs} }} parameters {{ vector[6] z; }} {body}", _data(random)
    try:
        with patch.multiple(sweeps, SHORTEST=2, _NARROWEST=2):
            model, compared = lw.Model(unknown, data), False
    except lw.ModelError:
        return False
    for _ in range(10):
        x = np.array([random.gauss(0.5, 1.5) for _ in range(14)])
        given = {"a": x[0], "s": x[1], "v": x[2:5], "rows": x[5:].reshape(3, 3)}
        try:
            value, found = model.log_density_gradient([0] * 6 + x.tolist())
        except lw.ModelError as error:
            value, found = -np.inf, error
        context = f"{body}\n{data}\n{given}\n{found}"
        try:
            printed = lw.Model(known, data | given).notes[-1].partition("[")[2][:-1]
        except lw.ModelError as error:
            assert value == -np.inf or "stops here" not in error.problem, f"{context}\n{error}"
            if "has not ended" in error.problem:
                break
            continue
        wanted = np.array(printed.split(","), float)
        if abs(wanted).max() < 1e6:
            assert np.isfinite(value), context
            assert np.allclose(found[:6], wanted, rtol=1e-4, atol=1e-6), f"{context}\n{wanted}"
            compared = True
    return compared


def bugs_answers(random):
    """The same for a definition, in draws whose discrete parents may have been summed out."""
    program, data = expanded(_BUGS, "PROGRAM", random), _data(random) | {"one": [1, 1, 1]}
    names = ["a", "s", "k", "q", "v", "m", "z"]
    try:
        fit = lw.Model(program, data, dialect="jags").sample(
            chains=1, warmup=10, draws=10, seed=1, monitor=[*names, "d"], progress=False
        )
    except lw.ModelError:
        return False
    without_y = program.replace("dnorm(sin(d[i]), 1)", "dnorm(0, 1)")  # a cut may leave d NaN
    for draw in (0, 9):
        given = {name: fit[name][0, draw] for name in names}
        graph = lw.Model(without_y, data | given, dialect="jags").program.translation.graph
        if graph.memory.known(elements := graph.variables["d"].elements).all():
            found, wanted = fit["d"][0, draw], graph.memory.values(elements)
            assert np.allclose(found, wanted, equal_nan=True), (
                f"{program}\n{data}\n{given}\n{found}\n{wanted}"
            )
    return True


def call_answers(random):
    """A built-in function in a loop, and its gradient, against NumPy and differences."""
    name, given, result = stan_arguments(FUNCTIONS, random)
    if name.startswith(("svd", "eigenvectors", "eigendecompose")):  # not unique where values tie
        return False
    data, parameters, declared = {}, {}, ["", ""]
    for a, (kind, values) in given.items():
        if ((abs(values) > 99) | ((values > 0) & (values < 1e-9))).any():
            return False
        is_parameter = kind.base != "int" and random.random() < 0.8
        pair = np.stack(
            [values, values if kind.base == "int" else values * random.choice([1, 0.9])]
        )
        (parameters if is_parameter else data)[a] = pair
        declared[is_parameter] += declaration(a, kind.array(), pair.shape)
    number = number_from(name, [f"{a}[c]" for a in given], result, random)
    body = f"real x = 0; for (c in 1:{random.choice([1, 2])}) x += c * {number};"
    unknown = f"data {{ {declared[0]} }} parameters {{ real z; {declared[1]} }}"
    unknown += f" model {{ {body} target += z * x; }}"
    known = f"data {{ {''.join(declared)} }} generated quantities {{ {body} }}"
    moves = {a: values * random.uniform(0.5, 1) for a, values in parameters.items()}

    def flat(arrays):
        parts = [
            v.swapaxes(-1, -2) if given[a][0].base == "matrix" else v for a, v in arrays.items()
        ]
        return np.concatenate([[], *map(np.ravel, parts)])

    def wanted(step):
        moved = {a: values + step * moves[a] for a, values in parameters.items()}
        graph = lw.Model(known, data | moved).program.translation.graph
        return graph.memory.values(graph.variables["x"].elements)

    try:
        if not (parameters and np.isfinite(value := wanted(0))):
            return False
        slopes = lw.Model(unknown, data).log_density_gradient([1, *flat(parameters)])[1]
        rises = (wanted(1e-6) - value) / 1e-6, (value - wanted(-1e-6)) / 1e-6
    except lw.ModelError:
        return False
    context = f"{unknown}\n{data | parameters}\n{value}, {rises}\n{slopes}"
    assert np.isclose(slopes[0], value, rtol=1e-6), context
    if np.isfinite(rises).all() and np.isclose(*rises, rtol=1e-3, atol=1e-4):
        assert np.isclose(slopes[1:] @ flat(moves), np.mean(rises), rtol=1e-3, atol=1e-4), context
    return True


COMPARISONS = [stan_answers, call_answers, bugs_answers]
