import numpy as np
import pytest
from random_expressions import X, Y, random_expression, values_at

from lacewing.ir import functions as f
from lacewing.ir.expr import Axis, table
from lacewing.ir.forms import Fold, fold
from lacewing.ir.ranges import Range, range_of


def assert_sound(expr, points):
    values, (lower, upper, finite) = values_at(expr, points), range_of(expr)
    # Ranges hold in exact arithmetic, so allow for rounding, underflow and overflow.
    seen = values[np.isfinite(values)]
    slack = 1e-12 * abs(seen) + 1e-300
    assert (seen + slack >= lower).all() and (seen - slack <= upper).all(), expr
    assert not finite or np.isfinite(values).mean() > 0.5, expr


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_stay_in_range(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(3, 200))
    for _ in range(500):
        assert_sound(random_expression(rng, rng.integers(1, 5)), points)


def test_what_is_called_finite_is_finite_at_zero_too():
    rng = np.random.default_rng(0)
    points = rng.choice([0, 1, -1, 0.5], (3, 200))
    for _ in range(1000):
        expr = random_expression(rng, 3)
        assert not range_of(expr).finite or np.isfinite(values_at(expr, points)).all(), expr


@pytest.mark.parametrize("kind", Fold)
def test_folds_stay_in_range(kind):
    rng, axis = np.random.default_rng(0), Axis(3)
    points = rng.normal(size=(3, 100))
    for _ in range(100):
        body = random_expression(rng, 2) + table([0.5, 2, 1], [axis])
        assert_sound(fold(kind, axis, body), points)


def test_ranges_that_rewrites_rely_on():
    assert range_of(f.exp(X) * f.exp(Y)).nonzero
    assert range_of(1 / f.sqrt(f.exp(X))).lower > 0
    assert range_of(f.logistic(X)).upper == 1
    assert range_of(X**2) == Range(0, np.inf, True)
    assert not range_of(f.log(X**2)).finite


def test_bounds_at_zero():
    assert range_of(f.log(f.exp(X) + f.logistic(Y))).lower == -np.inf
    assert range_of(1 / -f.minimum(X, 0)).upper == np.inf
