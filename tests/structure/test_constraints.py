"""Truncation, censoring, observed sums, cuts and densities with steps, against exact answers."""

import numpy as np
import pytest
from posteriors import assert_mean, assert_moments, fit, grid_moments, plan_of
from scipy import stats

from lacewing import ModelError
from lacewing.structure import Passes

GRID = np.linspace(-9, 9, 20_001)


def test_truncation_leaves_a_parent_alone():
    assert_moments(fit("m ~ dnorm(0, 1); x ~ dnorm(m, 1) T(0,)")["m"], 0, 1)


@pytest.mark.parametrize("pruning", [True, False])
@pytest.mark.parametrize(
    ("program", "data"),
    [("x ~ dnorm(m, 1) C(0,)", None), ("x ~ dnorm(m, 1); y ~ dinterval(x, 0)", {"y": 1})],
)
def test_censoring_informs_a_parent(program, data, pruning):
    result = fit(f"m ~ dnorm(0, 1); {program}", data, passes=Passes(pruning=pruning))
    assert_mean(result["m"], 1 / np.sqrt(np.pi))
    assert_mean(result["x"], 2 / np.sqrt(np.pi))
    assert result["x"].min() > 0


def test_a_censored_value_costs_no_coordinate_unless_something_depends_on_it():
    program = "m ~ dnorm(0, 1); x ~ dnorm(m, 1) C(0,)"
    assert plan_of(program).size == 1
    assert plan_of(f"{program}; y ~ dnorm(x, 1)", {"y": 1}).size == 2


def test_intervals_that_are_open_on_different_sides_in_different_rows():
    program = """m ~ dnorm(0, 1)
    for (i in 1:3) { x[i] ~ dnorm(m, 1); y[i] ~ dinterval(x[i], cuts[])
                     z[i] ~ dnorm(x[i], 1e-8) }"""
    result = fit(program, {"y": [0, 1, 2], "cuts": [-1, 2], "z": [0, 0, 0]})
    low, high = stats.norm.cdf(-1, GRID), stats.norm.cdf(2, GRID)
    density = stats.norm.pdf(GRID) * low * (high - low) * (1 - high)
    assert_moments(result["m"], *grid_moments(GRID, np.log(density + 1e-300)))
    assert (result["x"][..., 0] <= -1).all() and (result["x"][..., 2] > 2).all()


def test_a_censored_count_puts_a_tie_in_the_lower_class():
    result = fit("k ~ dpois(3); y ~ dinterval(k, 4)", {"y": 1})
    assert result["k"].min() == 5
    assert_mean(result["k"], 3 * stats.poisson.sf(3, 3) / stats.poisson.sf(4, 3))


def test_a_rounded_value():
    result = fit("m ~ dnorm(0, 1); x ~ dnorm(m, 25); y ~ dround(x, 0)", {"y": 1})
    mass = stats.norm.cdf(1.5, GRID, 0.2) - stats.norm.cdf(0.5, GRID, 0.2)
    assert_moments(result["m"], *grid_moments(GRID, np.log(stats.norm.pdf(GRID) * mass + 1e-300)))


@pytest.mark.parametrize("summing_out", [True, False])
def test_an_observed_sum_of_counts_is_binomial(summing_out):
    program = "a ~ dpois(2); b ~ dpois(6); y ~ dsum(a, b)"
    result = fit(program, {"y": 8}, passes=Passes(summing_out=summing_out))
    assert_moments(result["a"], 2, np.sqrt(8 * 0.25 * 0.75))
    assert (result["a"] + result["b"] == 8).all()


def test_observed_sums_in_a_loop_and_through_a_derived_node():
    program = """for (i in 1:2) {
      for (j in 1:3) { x[i, j] ~ dpois(j * 100) }
      rest[i] <- sum(x[i, 2:3]); y[i] ~ dsum(x[i, 1], rest[i]) }"""
    result = fit(program, {"y": [600, 300]})
    assert_mean(result["x"], [[100, 200, 300], [50, 100, 150]])


def test_an_observed_sum_of_positive_reals_is_dirichlet():
    result = fit("for (j in 1:3) { x[j] ~ dgamma(j, 1) }; y ~ sum(x[])", {"y": 2})
    assert_mean(result["x"], [2 / 6, 4 / 6, 6 / 6])


def test_a_sum_of_data_that_does_not_hold():
    with pytest.raises(ModelError, match=r"y is 4, which is impossible under dsum\(a, b\)"):
        fit("m ~ dnorm(0, 1); y ~ dsum(a, b)", {"y": 4, "a": 1, "b": 2})


def test_nothing_flows_back_through_a_cut():
    program = """a ~ dnorm(0, 1); x ~ dnorm(a, 1)
    b ~ dnorm(0, 1); a.cut <- cut(a); y ~ dnorm(a.cut + b, 400)"""
    result = fit(program, {"x": 2, "y": 10}, draws=1000)
    assert_moments(result["a"], 1, np.sqrt(0.5))
    share = 400 / 401
    assert_moments(result["b"], 9 * share, np.sqrt(0.5 * share**2 + 1 / 401))
    assert_moments(result["b"] - share * (10 - result["a"]), 0, np.sqrt(1 / 401))


SLOW_AFTER_CUT = """a ~ dnorm(0, 1); x ~ dnorm(a, 1); b ~ dnorm(0, 1); c ~ dnorm(0, 1)
y ~ dnorm(b + c, tight); z ~ dnorm(b - c - cut(a), 1)"""


def test_a_slow_module_after_a_cut_is_given_time_to_follow():
    data = {"x": 2, "y": 0, "z": 0, "tight": 200}
    result = fit(SLOW_AFTER_CUT, data, draws=1000, passes=Passes(gradients=False))
    # b - c is N(0, 2) beforehand, and is seen once with variance 1.
    assert_moments(result["b"] - result["c"] - 2 / 3 * result["a"], 0, np.sqrt(2 / 3))
    assert_mean((result["b"] - result["c"]) * (result["a"] - 1), 2 / 3 * 0.5)
    assert any("after cut()" in note for note in result.notes)


def test_a_module_that_cannot_follow_a_cut_is_refused():
    data = {"x": 2, "y": 0, "z": 0, "tight": 1e7}
    with pytest.raises(ModelError, match="does not settle within 5,000 transitions"):
        fit(SLOW_AFTER_CUT, data, draws=10, chains=1, passes=Passes(gradients=False))


def test_a_term_on_both_sides_of_a_cut_is_refused():
    with pytest.raises(ModelError, match="no well-defined answer"):
        fit("a ~ dnorm(0, 1); y ~ dnorm(cut(a) + a, 1)", {"y": 1})


def test_a_bound_that_an_observation_sets():
    program, data = "top ~ dunif(0, 100); for (i in 1:5) { y[i] ~ dunif(0, top) }", [3, 41, 7, 9, 2]
    grid = np.linspace(41, 100, 100_001)
    assert_moments(fit(program, {"y": data})["top"], *grid_moments(grid, -5 * np.log(grid)))


def test_an_order_imposed_by_the_ones_trick():
    program = (
        "a ~ dnorm(0, 1); b ~ dnorm(0, 1); s ~ dexp(1); one ~ dbern(step(b - a - 3)); y ~ dexp(s)"
    )
    data = {"one": 1, "y": 1}
    assert plan_of(program, data).dimension == 1
    result = fit(program, data)
    assert_mean(result["b"] - result["a"], stats.truncnorm(3 / 2**0.5, np.inf, 0, 2**0.5).mean())
    assert result.divergences == 0


def test_cut_points_ordered_through_each_others_bounds():
    program = "a ~ dnorm(0, 1) I(, b); b ~ dnorm(0, 1) I(a, )"
    result = fit(program, dialect="bugs")
    assert_mean(result["b"], 1 / np.sqrt(np.pi))
    assert_mean(result["a"], -1 / np.sqrt(np.pi))


def test_a_cycle_that_is_not_of_bounds_is_refused():
    with pytest.raises(ModelError, match=r"depends on . \(line 1\), which depends on"):
        fit("a ~ dnorm(b, 1); b ~ dnorm(a, 1)")


def test_a_posterior_against_the_edge_of_an_identity_link():
    result = fit("p ~ dnorm(0, 1); y ~ dbin(p, 20)", {"y": 0})
    grid = np.linspace(0, 0.999, 100_001)
    exact = grid_moments(grid, stats.norm.logpdf(grid) + 20 * np.log1p(-grid))
    assert_moments(result["p"], *exact)
    assert result.converged


def test_values_that_are_only_sorted_visit_every_order():
    program = """for (j in 1:3) { a0[j] ~ dnorm(0, 0.01); y[j] ~ dnorm(a[j], 100) }
    a[1:3] <- sort(a0)"""
    result = fit(program, {"y": [-5, 1, 10]})
    assert_mean(result["a"], np.array([-5, 1, 10]) / 1.0001)
    assert_mean(result["a0"], [2 / 1.0001] * 3)
    np.testing.assert_array_equal(np.sort(result["a0"]), result["a"])
    assert result.converged


def test_sorting_copies_of_one_unknown():
    program = """for (j in 1:3) { b[j] ~ dnorm(0, 1); y[j] ~ dnorm(b[j] + s[j], 1) }
    a ~ dnorm(0, 1); s[1:3] <- sort(rep(a, 3))"""
    assert_moments(fit(program, {"y": [1, 2, 2]})["a"], 1, 0.4**0.5)
