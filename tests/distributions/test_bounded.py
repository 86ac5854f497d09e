"""Truncation and censoring."""

import numpy as np
import pytest
from scipy import stats
from support import native_draws, native_gradient, run_native

from lacewing.distributions.bounded import Censored, Truncated
from lacewing.distributions.categories import Categorical
from lacewing.distributions.counts import Binomial, Poisson
from lacewing.distributions.lifetimes import Weibull
from lacewing.distributions.location_scale import Flat, Normal, StudentT
from lacewing.distributions.positive import Gamma, LogNormal
from lacewing.ir.expr import Axis, real, table
from lacewing.ir.tensor import Tensor

STANDARD = Normal(real(0), real(1))
NORMAL_BOUNDS = [(-1, 2), (40, 41), (-41, -40), (40, None), (None, -40), (0, None), (None, None)]


def bounds(lower, upper):
    return [None if end is None else real(end) for end in (lower, upper)]


def number(expr):
    return float(expr.payload)


@pytest.mark.parametrize(("lower", "upper"), NORMAL_BOUNDS)
def test_truncated_normal(lower, upper):
    family = Truncated(STANDARD, *bounds(lower, upper))
    reference = stats.truncnorm(-np.inf if lower is None else lower, upper or np.inf)
    x = reference.ppf(0.3)
    assert number(family.checked_log_density(real(x))) == pytest.approx(reference.logpdf(x))
    assert number(family.log_cdf(real(x))) == pytest.approx(np.log(0.3))
    assert number(family.log_ccdf(real(x))) == pytest.approx(np.log(0.7))
    assert number(family.quantile(real(np.log(0.3)))) == pytest.approx(x)
    assert number(family.quantile(real(np.log(0.7)), upper_tail=True)) == pytest.approx(x)
    assert stats.kstest(native_draws(family.draw, 1000, seed=1), reference.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("base", "reference", "lower", "upper"),
    [
        (Poisson(real(3)), stats.poisson(3), 1, None),
        (Poisson(real(3)), stats.poisson(3), 1.5, 5.5),
        (Poisson(real(3)), stats.poisson(3), 60, 61),
        (Binomial(real(6), real(0.4)), stats.binom(6, 0.4), -2, 2),
        (Binomial(real(6), real(0.4)), stats.binom(6, 0.4), 4, 9),
        (Categorical(Tensor.of(np.ones(5))), stats.randint(1, 6), 2, 4),
    ],
)
def test_discrete_bounds_are_inclusive(base, reference, lower, upper):
    family, axis = Truncated(base, *bounds(lower, upper)), Axis(80)
    values = np.arange(axis.size)
    expected = reference.pmf(values) * (values >= lower) * (values <= (upper or np.inf))
    expected /= expected.sum()
    assert family.discrete
    found = np.exp(family.checked_log_density(real(axis.index)).over([axis]))
    np.testing.assert_allclose(found, expected, rtol=1e-9)
    draws = native_draws(family.draw, 4000, seed=2).astype(int)
    assert expected[draws].all()
    np.testing.assert_allclose(np.bincount(draws, minlength=80) / 4000, expected, atol=0.03)


@pytest.mark.parametrize(
    "build",
    [Normal, Gamma, Weibull, LogNormal, lambda a, b: StudentT(real(0), a, b)],
    ids=["normal", "gamma", "weibull", "log-normal", "t"],
)
@pytest.mark.parametrize("bounds_are_data", [True, False])
def test_mass_has_the_right_gradient_with_any_bounds(build, bounds_are_data):
    lower = np.array([-np.inf, 0, -1, 0.5, 0.5, 30, 30, -np.inf, 1e-9])
    upper = np.array([1, 1, 2, 3, np.inf, np.inf, 31, np.inf, 2e-3])
    axis = Axis(len(lower))

    def log_mass(a, b, lower_ends, upper_ends):
        ends = lower_ends[axis.index], upper_ends[axis.index]
        if bounds_are_data:
            ends = table(lower, [axis]), table(upper, [axis])
        return Tensor((axis,), Censored(build(a, b), *ends).log_mass())

    def value(a, b):
        return log_mass(real(a), real(b), Tensor.of(lower), Tensor.of(upper)).values()

    found = run_native(log_mass, 1.5, 2.0, lower, upper, whole=True)
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found, value(1.5, 2.0), rtol=1e-9)
    gradient = native_gradient(log_mass, 1.5, 2.0, lower, upper, whole=True)
    differences = [value(1.50001, 2) - value(1.49999, 2), value(1.5, 2.00001) - value(1.5, 1.99999)]
    np.testing.assert_allclose(gradient[:2], np.sum(differences, axis=1) / 2e-5, rtol=1e-6)
    assert np.isfinite(gradient[2:]).all()


def test_censoring_confines_without_dividing():
    family = Censored(STANDARD, real(1), None)
    assert not family.normalised
    assert number(family.checked_log_density(real(2))) == pytest.approx(stats.norm.logpdf(2))
    assert number(family.checked_log_density(real(0))) == -np.inf
    assert number(family.log_mass()) == pytest.approx(stats.norm.logsf(1))


def test_a_truncated_flat_density_is_only_confined():
    family = Truncated(Flat(), real(0), None)
    assert not family.normalised
    assert [number(family.checked_log_density(real(x))) for x in (-1, 1)] == [-np.inf, 0]


def test_bounds_that_exclude_nothing_fold_away():
    base = Gamma(real(2), real(1))
    family = Truncated(base, real(0), real(np.inf))
    assert family.support.lower is base.support.lower
    assert family.support.upper is None
    assert family.log_mass().is_constant(0)


def test_bounds_that_leave_nothing_are_invalid():
    assert not Truncated(STANDARD, real(2), real(1)).valid().payload
    assert not Truncated(Gamma(real(2), real(1)), None, real(-1)).valid().payload
    assert Truncated(Poisson(real(2)), real(1), real(1)).valid().payload
