import subprocess
import sys

import numpy as np
import pytest

from lacewing.ir import factorisations, linalg
from lacewing.ir.forms import Routine
from lacewing.native import routines
from lacewing.native.dense import LARGEST_FOR_LOOPS

ROUTINES = [
    value
    for value in vars(linalg).values()
    if isinstance(value, Routine) and value is not linalg.STRICT_CHOLESKY
]
NEED_POSITIVE_DEFINITE = [linalg.CHOLESKY, linalg.WHITENER, linalg.LOG_DETERMINANT]
ORDERS = [1, 2, 5, LARGEST_FOR_LOOPS, LARGEST_FOR_LOOPS + 1, 45]


def each(routines):
    return pytest.mark.parametrize("routine", routines, ids=lambda routine: routine.name)


def call(name, routine, a, *arrays):
    length, lapack = routines.workspace(routine.name, len(a), routine.sizes)
    scratch = np.r_[np.full(length, np.nan), np.ones(50)]
    before = a.copy()
    routines.find(name)(len(a), a, *arrays, scratch, lapack)
    assert (scratch[length:] == 1).all()
    np.testing.assert_array_equal(a, before)
    return arrays[-1]


def forward(routine, a):
    return call(routine.name, routine, a, np.full(routine.output_size(len(a)), 7.0))


def backward(routine, a, d_out):
    d_a = call(f"{routine.name}_adjoint", routine, a, forward(routine, a), d_out, np.ones(a.shape))
    return d_a - 1


def argument(routine, n):
    a = np.random.default_rng(n).normal(size=(n,) * routine.rank)
    return a @ a.T + n * np.eye(n) + a / 4 if routine in NEED_POSITIVE_DEFINITE else a


@each(ROUTINES)
@pytest.mark.parametrize("n", ORDERS)
def test_agrees_with_numpy(routine, n):
    a = argument(routine, n)
    expected = routine.evaluate(a[None])[0]
    np.testing.assert_allclose(forward(routine, a), expected, atol=1e-12 * abs(expected).max())


@each(ROUTINES)
@pytest.mark.parametrize("n", ORDERS)
def test_adjoint_agrees_with_finite_differences(routine, n):
    a, random = argument(routine, n), np.random.default_rng(0)
    d_out = random.normal(size=routine.output_size(n))
    gradient = backward(routine, a, d_out)
    for step in 1e-6 * random.normal(size=(3, *a.shape)):
        change = (forward(routine, a + step) - forward(routine, a - step)) / 2
        assert (gradient * step).sum() == pytest.approx(d_out @ change, rel=1e-5, abs=1e-13)


def with_operands(n):
    """Routines that need symmetry or take rectangles, each with the rows of its input."""
    yield linalg.STRICT_CHOLESKY, n, True
    yield factorisations.EIGENPAIRS, n, True
    yield factorisations.determinant_of(n), n, False
    yield linalg.row_products(3, 4, n), 7, False
    for kind in range(4):
        for count in (1, 18):
            yield (
                factorisations.solver(n, kind),
                n + count,
                kind == factorisations.POSITIVE_DEFINITE,
            )
    for columns, kept in ((3, min(3, n)), (3, n), (n + 2, n)):
        yield factorisations.reflections(n, kept), columns, False


@pytest.mark.parametrize(
    ("routine", "height", "symmetric"),
    [case for n in (1, 2, 5, LARGEST_FOR_LOOPS + 3) for case in with_operands(n)],
    ids=lambda value: f"{value.name}{value.sizes}" if isinstance(value, Routine) else None,
)
def test_factorisations_and_their_adjoints(routine, height, symmetric):
    random = np.random.default_rng(height)
    a, step = random.normal(size=(2, *routine.input_shape(height)))
    n = a.shape[1]
    if symmetric:
        a[:n], step[:n] = a[:n] @ a[:n].T + np.eye(n), step[:n] + step[:n].T
    expected = routine.evaluate(a[None])[0]
    np.testing.assert_allclose(forward(routine, a), expected, atol=1e-9 * abs(expected).max())
    d_out = random.normal(size=len(expected))
    change = (forward(routine, a + 1e-7 * step) - forward(routine, a - 1e-7 * step)) / 2e-7
    slope = (backward(routine, a, d_out) * step).sum()
    assert slope == pytest.approx(d_out @ change, rel=1e-4, abs=1e-7)


@each([*NEED_POSITIVE_DEFINITE, linalg.INVERSE])
@pytest.mark.parametrize("n", [3, 30])
def test_a_singular_matrix_gives_nan(routine, n):
    a = np.ones((n, n))
    assert np.isnan(forward(routine, a)).all()
    assert np.isnan(routine.evaluate(a[None])).all()


@each([routine for routine in ROUTINES if routine.rank == 2])
@pytest.mark.parametrize("n", [3, 30])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_failure_spoils_no_gradient_unless_it_is_used(routine, n, value):
    a = np.eye(n)
    a[-1, -1] = value
    assert np.isnan(forward(routine, a)).all()
    assert not backward(routine, a, np.zeros(routine.output_size(n))).any()


def test_order_is_stable_and_puts_nan_last():
    values = np.array([2, np.nan, 1, 2, -np.inf, 1, np.nan])
    assert forward(linalg.ORDER, values).tolist() == [5, 3, 6, 1, 4, 2, 7]


def test_exponential_of_a_stiff_generator_has_rows_that_sum_to_one():
    rates = np.array([[-500, 500, 0], [1e-3, -2e-3, 1e-3], [0, 0, 0]])
    result = forward(linalg.EXPONENTIAL, rates).reshape(3, 3)
    np.testing.assert_allclose(result.sum(1), 1, rtol=1e-11)
    np.testing.assert_allclose(result.ravel(), linalg.EXPONENTIAL.evaluate(rates[None])[0], 1e-9)


def test_small_matrices_do_not_import_scipy():
    program = (
        "import sys, lacewing.bugs.vector_distributions, lacewing.native.routines as routines;"
        "assert not routines.workspace('inverse', 5)[1].size and 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
