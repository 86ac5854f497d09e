"""Any program gets an answer or an explained error. benchmarks/fuzz.py runs many more."""

import sys
from pathlib import Path
from random import Random

import numpy as np
import pytest
from fuzzed_answers import COMPARISONS
from fuzzing import EXTREMES, GENERATORS, exercise, mutated, mutated_data
from guard_pages import guard_pages
from hypothesis import given, settings
from hypothesis import strategies as st

import lacewing as lw
from lacewing.data import read_data

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="guard pages need mprotect"),
    pytest.mark.filterwarnings("ignore:The recursion limit will not be reset"),
]

EXAMPLES = Path(__file__).parents[1] / "examples"
SEEDS = st.integers(0, 2**32)


@pytest.mark.parametrize("generate", GENERATORS)
@settings(derandomize=True, max_examples=8, deadline=None)
@given(SEEDS)
def test_generated_programs(generate, seed):
    random = Random(seed)
    with guard_pages(at_end=seed % 2):
        exercise(*generate(random), random)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(SEEDS)
def test_damaged_programs_and_data(seed):
    random = Random(seed)
    program, data = random.choice(
        [
            *[generate(random) for generate in GENERATORS[2:]],
            (
                (EXAMPLES / "hospitals.bug").read_text(),
                read_data(EXAMPLES / "hospitals.csv").arrays,
            ),
        ]
    )
    data = mutated_data(data, random) if seed % 2 else data
    exercise(mutated(mutated(program, random), random), data, random)


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("rows", [11, 1029])
def test_subscripts_that_parameters_decide_stay_inside_the_arrays(rows, at_end):
    """A gather, the scatter of its gradient and a masked tail, in short and long loops."""
    program = """data { int n; vector[n] y; vector[3] x; }
        parameters { array[3, 3] real m; vector[n] k; }
        model { for (i in 1:n) {
            int j = to_int(k[i]);
            y[i] ~ normal(m[j, 4 - j] * x[j], 1);
        } }"""
    y, x = np.cos(np.arange(rows)), np.array([2.0, 3.0, 5.0])
    m, k = np.arange(9.0).reshape(3, 3), np.arange(rows) % 3 + 1
    with guard_pages(at_end):
        model = lw.Model(program, {"y": y, "x": x})
        point = model.unconstrain({"m": m, "k": k})
        slopes = np.zeros((3, 3))
        np.add.at(slopes, (k - 1, 3 - k), (y - m[k - 1, 3 - k] * x[k - 1]) * x[k - 1])
        np.testing.assert_allclose(model.log_density_gradient(point)[1][:9], slopes.ravel())
        for position in [*EXTREMES, -1, 0.5, 4, 2.0**32 + 1]:
            for row in (9, -1):
                moved = point.copy()
                moved[row] = position
                try:
                    assert model.log_density_gradient(moved)[0] == -np.inf
                except lw.ModelError as error:
                    assert "subscript" in str(error)


@pytest.mark.parametrize("assignment", ["w[{1, k}] = [10, 20]';", "{ w[1] = 10; w[k] = 20; }"])
def test_a_branch_not_taken_assigns_nothing_at_an_unknown_subscript(assignment):
    model = lw.Model(f"""parameters {{ real a; }}
        model {{ vector[3] w = [1, 2, 3]'; int k = 2 + (a > 0);
            if (a < 5) {assignment}
            target += a * (w[1] + 2 * w[2] + 4 * w[3]); }}""")
    slopes = [model.log_density_gradient([a])[1][0] for a in (-1.0, 1.0, 6.0)]
    assert slopes == [10 + 40 + 12, 10 + 4 + 80, 1 + 4 + 12]


def test_one_element_of_a_softmax_reads_all_of_its_argument():
    model = lw.Model("parameters { vector[3] v; } model { target += log_softmax(v)[2]; }")
    value, slopes = model.log_density_gradient(np.log([0.2, 0.3, 0.5]))
    np.testing.assert_allclose([value, *slopes], [np.log(0.3), -0.2, 0.7, -0.5])


@pytest.mark.filterwarnings("ignore::lacewing.errors.ConvergenceWarning")
@pytest.mark.parametrize("compare", COMPARISONS)
def test_unknowns_give_what_data_would(compare):
    assert sum(compare(Random(seed)) for seed in range(8)) >= 2
