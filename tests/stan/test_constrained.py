"""The transforms of Stan's constrained types."""

import numpy as np
import pytest
from support import finite_differences, native_gradient, run_native

from lacewing.ir.tensor import Tensor
from lacewing.stan.constrained import CONSTRAINED
from lacewing.stan.registry import SizeError

# Sizes, and the elements that determine the rest.
TYPES = {
    "simplex": ((4,), np.s_[:-1]),
    "ordered": ((4,), np.s_[:]),
    "positive_ordered": ((3,), np.s_[:]),
    "unit_vector": ((3,), None),
    "sum_to_zero_vector": ((4,), None),
    "sum_to_zero_matrix": ((3, 4), None),
    "column_stochastic_matrix": ((3, 4), np.s_[:-1]),
    "row_stochastic_matrix": ((3, 4), np.s_[:, :-1]),
    "corr_matrix": ((4,), np.tril_indices(4, -1)),
    "cov_matrix": ((3,), np.tril_indices(3)),
    "cholesky_factor_corr": ((4,), np.tril_indices(4, -1)),
    "cholesky_factor_cov": ((4, 2), np.tril_indices(4, m=2)),
}

# From stanli 0.24 (Stan 2.39), at coordinates sin(1), sin(2), ...: the log Jacobian plus the
# sum of the elements, counted row by row, times cos(1), cos(2), ...
STAN = {
    "simplex": -5.692212098930,
    "ordered": -8.297971670844,
    "positive_ordered": -4.747549008642,
    "unit_vector": -0.828298661460,
    "sum_to_zero_vector": 1.394805576166,
    "sum_to_zero_matrix": 1.437178164360,
    "corr_matrix": -5.715703852234,
    "cov_matrix": 3.645069381883,
    "cholesky_factor_corr": -4.420601558606,
    "cholesky_factor_cov": -0.858587963264,
}


def example(name):
    family = CONSTRAINED[name](*TYPES[name][0])
    return family, np.sin(np.arange(family.free_size) + 1.0)


def value(family, free):
    return family.constrain(Tensor.of(free))[0].values()


def broken(family, x):
    found = family.support_requirements(Tensor.of(np.array(x, float)))
    return [requirement.description for requirement in found if not requirement.holds.payload]


def summary(family, free):
    x, jacobian = family.constrain(free)
    weights = Tensor.of(np.cos(np.arange(x.size) + 1.0).reshape(x.shape))
    return jacobian + Tensor.build(x.shape, lambda *i: x[i] * weights[i]).sum()


def test_every_type_is_covered():
    assert TYPES.keys() == CONSTRAINED.keys()


@pytest.mark.parametrize("name", STAN)
def test_coordinates_are_stans(name):
    family, free = example(name)
    assert summary(family, Tensor.of(free)).payload == pytest.approx(STAN[name], abs=1e-10)


@pytest.mark.parametrize("name", TYPES)
def test_round_trip(name):
    family, free = example(name)
    x = run_native(lambda free: family.constrain(free)[0], free, whole=True)
    assert x.shape == family.shape
    assert not broken(family, x)
    wanted = free / np.linalg.norm(free) if name == "unit_vector" else free
    np.testing.assert_allclose(family.unconstrain(Tensor.of(x)).values(), wanted)


@pytest.mark.parametrize("name", [name for name in TYPES if TYPES[name][1] is not None])
def test_jacobian(name):
    family, free = example(name)
    slopes = finite_differences(lambda free: value(family, free)[TYPES[name][1]].ravel(), free)
    jacobian = family.constrain(Tensor.of(free))[1].payload
    assert jacobian == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-7)


@pytest.mark.parametrize("name", TYPES)
def test_gradient(name):
    family, free = example(name)
    (gradient,) = native_gradient(lambda free: summary(family, free), free, whole=True)
    wanted = finite_differences(lambda free: float(summary(family, Tensor.of(free)).payload), free)
    np.testing.assert_allclose(gradient, wanted, atol=1e-7)


@pytest.mark.parametrize("name", TYPES)
def test_rows_are_transformed_apart(name):
    family, free = example(name)
    both = Tensor.of(np.array([free, -0.5 * free]))
    x, _ = family.constrain(Tensor(both.axes[1:], both.body))
    wanted = [value(family, free), value(family, -0.5 * free)]
    np.testing.assert_allclose(Tensor((both.axes[0], *x.axes), x.body).values(), wanted)


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("size", [0, 1, 2, 30])
def test_other_sizes(name, size):
    if not size and name in ("simplex", "unit_vector"):
        with pytest.raises(SizeError, match="at least one element"):
            CONSTRAINED[name](size)
        return
    family = CONSTRAINED[name](*[size] * len(TYPES[name][0]))
    x = value(family, np.full(family.free_size, 0.1))
    assert not broken(family, x)
    assert family.unconstrain(Tensor.of(x)).shape == (family.free_size,)


def test_factor_may_be_square_but_not_wide():
    assert CONSTRAINED["cholesky_factor_cov"](3).shape == (3, 3)
    with pytest.raises(SizeError, match="this is 2 by 3"):
        CONSTRAINED["cholesky_factor_cov"](2, 3)


@pytest.mark.parametrize(
    ("name", "x", "description"),
    [
        ("simplex", [0.5, 0.5 + 1e-7], "shares that add up to 1"),
        ("simplex", [-0.5, 1.5], "zero or more throughout"),
        ("ordered", [1, 1], "in strictly increasing order"),
        ("positive_ordered", [-1, 1], "zero or more throughout"),
        ("unit_vector", [1, 1], "of length 1"),
        ("sum_to_zero_vector", [1, np.nan], "made of numbers that add up to 0"),
        ("sum_to_zero_matrix", [[1, -1], [1, -1]], "made of columns that each add up to 0"),
        ("row_stochastic_matrix", [[1, 1], [0, 0]], "made of rows that each add up to 1"),
        ("column_stochastic_matrix", [[1, 0], [1, 0]], "made of columns that each add up to 1"),
        ("corr_matrix", [[2, 0], [0, 1]], "1 on the diagonal"),
        ("cov_matrix", [[1, 1e-7], [0, 1]], "symmetric"),
        ("cov_matrix", [[1, 2], [2, 1]], "positive definite"),
        ("cholesky_factor_corr", [[1, 0], [1, 1]], "made of rows of length 1"),
        ("cholesky_factor_cov", [[1, 1], [0, 1]], "zero above the diagonal"),
        ("cholesky_factor_cov", [[1, 0], [1, 0]], "positive on the diagonal"),
    ],
)
def test_values_outside(name, x, description):
    assert broken(CONSTRAINED[name](*np.shape(x)), x) == [description]
