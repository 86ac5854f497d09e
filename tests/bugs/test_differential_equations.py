"""Differential equations in BUGS, draw by draw against closed forms."""

import numpy as np
import pytest
from posteriors import assert_moments, fit
from scipy.linalg import expm

import lacewing as lw
from lacewing.ir.loops import plan
from lacewing.ir.ops import Op
from lacewing.ir.plates import count
from lacewing.structure import Passes

pytestmark = pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")

NA = np.nan
GRID = np.array([0, 0.5, 1, 2, 4])
DECAY = "x[1:5] <- ode.solution(a, grid[], D(C, t), 0, 1.0E-9)  D(C, t) <- -k * C"


def draws_of(program, data, *names):
    found = fit(program, {"grid": GRID} | data, draws=10, warmup=10, chains=1, monitor=list(names))
    return [found[name][0] for name in names]


def test_posterior_of_an_initial_state():
    y, curve = np.array([2.2, 1.3, 1.0, 0.4, 0.2]), np.exp(-0.7 * GRID)
    program = f"{DECAY}  a ~ dnorm(0, 1)  for (j in 1:5) {{ y[j] ~ dnorm(x[j], 9) }}"
    found = fit(program, {"grid": GRID, "k": 0.7, "y": y}, draws=1000)
    precision = 1 + 9 * curve @ curve
    assert_moments(found["a"], 9 * curve @ y / precision, precision**-0.5)
    assert {name.split("[")[0] for name in found.summary().index} == {"a", "x"}


def test_data_alone():
    (z,) = draws_of(f"{DECAY}  u ~ dnorm(0, 1)  z <- x[4] + 0 * u", {"a": 3, "k": 0.5}, "z")
    np.testing.assert_allclose(z, 3 * np.exp(-1), rtol=1e-7)


@pytest.mark.parametrize("time", ["t", "t[i]"])
def test_subjects_with_their_own_times_and_nodes_that_move(time):
    program = f"""
        for (i in 1:3) {{
            x[i, 1:n[i], 1:2] <- ode(start[], times[i, 1:n[i]], D(C[i, ], {time}), 0, 1.0E-9)
            input[i] <- dose[i] * exp(-{time})
            flow[i] <- k[i] * C[i, 1]
            D(C[i, 1], {time}) <- input[i] - flow[i]
            D(C[i, 2], {time}) <- flow[i]
            k[i] ~ dunif(2, 3)
            last[i, 1:2] <- x[i, n[i], ]
        }}"""
    dose, times = np.array([1.0, 2, 5]), [[1, 2, NA], [1, 2, 3], [0.5, 0.7, NA]]
    data = {"n": [2, 3, 2], "times": times, "dose": dose, "start": [0, 0]}
    k, last = draws_of(program, data, "k", "last")
    t = np.array([2, 3, 0.7])
    first = dose * (np.exp(-t) - np.exp(-k * t)) / (k - 1)
    np.testing.assert_allclose(last, np.stack([first, dose * -np.expm1(-t) - first], -1), rtol=1e-6)


@pytest.mark.parametrize(
    ("equations", "rates"),
    [
        ("for (j in 1:2) { D(C[j], t) <- k * inprod(A[j, ], C[]) }", lambda a, t: a * t),
        ("D(C[1:2], t) <- k * A %*% C[] * 1000", lambda a, t: 1000 * a * t),
        (
            "B <- inverse(A / (1 + t))  D(C[1:2], t) <- k * B %*% C[]",
            lambda a, t: np.linalg.inv(a) * (t + t * t / 2),
        ),
    ],
    ids=["sums", "stiff", "routine"],
)
def test_linear_systems(equations, rates):
    a = np.array([[-1.0, 0.5], [1.0, -0.5 if "1000" in equations else -2.0]])
    program = f"""
        x[1:5, 1:2] <- ode.solution(start[], grid[], D(C[1:2], t), 0, 1.0E-9)
        k ~ dunif(1, 2)  {equations}"""
    k, x = draws_of(program, {"A": a, "start": [1, 2]}, "k", "x")
    expected = [[expm(rate * rates(a, t)) @ [1, 2] for t in GRID] for rate in k]
    np.testing.assert_allclose(x, expected, rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize("unit", [1e-15, 1e12])
@pytest.mark.parametrize("speed", [1, 1e5])
def test_any_units_and_an_input_that_starts_late(unit, speed):
    program = """
        x[1:5, 1:2] <- ode.solution(start[], grid[], D(C[1:2], t), 0, 1.0E-7)
        D(C[1], t) <- speed * (unit * step(t - 0.7) * step(3 - t) - C[1])
        D(C[2], t) <- k * C[1]
        k ~ dunif(1, 2)"""
    k, x = draws_of(program, {"start": [0, 0], "unit": unit, "speed": speed}, "k", "x")
    since = np.maximum(GRID[:, None] - [0.7, 3], 0)
    area = (since + np.expm1(-speed * since) / speed) @ [1, -1]
    np.testing.assert_allclose(x[..., 1], unit * k[:, None] * area, rtol=1e-4)


def test_a_state_keeps_its_digits_as_it_decays():
    k, x = draws_of(f"{DECAY}  k ~ dunif(10, 11)", {"a": 1}, "k", "x")
    np.testing.assert_allclose(x, np.exp(-np.outer(k, GRID)), rtol=1e-6)


def test_blocks_with_a_transfer_and_an_infusion_of_unknown_length():
    program = """
        x[1:5, 1:2] <- ode.block(change[1:2, ], grid[], D(C[1:2], t), origin[], 1.0E-9)
        D(C[1], t) <- piecewise(rate[]) - C[1]
        D(C[2], t) <- 0
        change[1, 1] <- 1   change[1, 2] <- 3   change[2, 1] <- C[2]
        origin[1] <- 0   origin[2] <- 1   origin[3] <- stop
        stop ~ dunif(1, 5)"""
    stop, x = draws_of(program, {"rate": [0, 2, 0]}, "stop", "x")
    infused = 2 * (np.exp(np.minimum(stop[:, None], GRID) - GRID) - np.exp(1 - GRID))
    expected = np.exp(-GRID) + (GRID >= 1) * (3 * np.exp(1 - GRID) + infused)
    np.testing.assert_allclose(x[..., 0], expected, rtol=1e-6)
    np.testing.assert_allclose(x[..., 1], 3)


def test_scattered_observations_take_one_solve_for_each_subject():
    program = """
        for (i in 1:4) {
            x[i, 1:5] <- ode.solution(1, grid[], D(C[i], t), 0, 1.0E-6)
            D(C[i], t) <- -k[i] * C[i]
            k[i] ~ dexp(1)
        }
        for (j in 1:7) { y[j] ~ dnorm(x[who[j], when[j]], 1) }"""
    data = {"grid": GRID, "y": np.ones(7), "who": [1, 1, 2, 3, 3, 4, 4]}
    model = lw.Model(f"model {{ {program} }}", data | {"when": [2, 3, 5, 2, 4, 3, 5]})
    made = model.compiled(Passes()).plan
    steps = [step for stage in plan(made.steps, made.memory) for step in stage.steps]
    assert sum(count(step.plate) for step in steps if step.value.op is Op.MATRIX) == 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-k * C", "-k * C  y ~ dnorm(C, 1)", "C changes as differential equations are solved"),
        ("-k * C", "-k * C  t <- 2", "the solver sets t"),
        ("-k * C", "-k * C  D(E, t) <- 1", "no ode.solution or ode.block uses it"),
        ("-k * C", "piecewise(grid[])", "one value for each origin"),
        ("-k * C", "-k * C * x[2]", "depends on"),
        ("D(C, t) <- -k * C", "", "no statement defines D"),
        ("D(C, t), 0", "D(C, t), 1", "begin before the origin"),
        ("D(C, t), 0", "D(C, t), grid[]", "must be a single number"),
        ("D(C, t), 0", "C, 0", "ode.solution is written"),
        ("grid[]", "4 - grid[]", "not in increasing order"),
        ("1.0E-9", "k", "must be a positive constant"),
        ("(a,", "(grid[],", "one value for each state"),
    ],
)
def test_mistakes(old, new, message):
    with pytest.raises(lw.ModelError, match=message):
        draws_of(f"{DECAY.replace(old, new)}  k ~ dexp(1)", {"a": 1}, "x")
