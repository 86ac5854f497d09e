"""Each program, run without data, must give its prior as dense algebra defines it."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, linalg, stats

import lacewing as lw

# A few transitions in 10,000 diverge in the far tails of these priors.
pytestmark = pytest.mark.filterwarnings("ignore:. of 10,000 transitions diverged")

PAIRS = np.array([(1, 2), (2, 3), (3, 4), (1, 3), (4, 5), (6, 7)])  # and 8 is an island
YEARS = np.array([2001, 2002, 2004, 2005])


def laplacian():
    matrix = np.zeros((8, 8))
    matrix[*(PAIRS - 1).T] = matrix[*(PAIRS - 1).T[::-1]] = -1
    return matrix - np.diag(matrix.sum(axis=1))


def covariance_of(precision, scaled=True):
    covariance = np.linalg.pinv(precision, rtol=1e-9)
    return covariance / (stats.gmean(np.diag(covariance)) if scaled else 1)


def intrinsic(scaled=True):
    pieces = laplacian()[:5, :5], laplacian()[5:7, 5:7]
    return linalg.block_diag(*(covariance_of(each, scaled) for each in pieces), 1)


def prior_draws(**options):
    """The program is written for large counts, so its coordinates are far from non-centred."""
    table = pd.DataFrame({"id": range(1, 9), "a": 12, "b": 6, "c": 9, "expected": 10})
    if "time" in options:
        table = table.merge(pd.DataFrame({"year": YEARS}), how="cross")
    options = {"observed": "a", "expected": "expected"} | options
    edges = pd.DataFrame(PAIRS, columns=["from", "to"])
    written = lw.map(table, areas=edges, id="id", show_model=True, **options).specification
    data = dict(written.data)
    data |= {"observed": 0 * data["observed"], "expected": 1e-30 * data["expected"]}
    fit = lw.Model(written.program, data).sample(
        draws=2500, seed=1, monitor="intercept", progress=False, target_accept=0.9
    )
    return lambda name: fit[name].reshape(10_000, -1)


def assert_covariance(draws, wanted):
    sds = np.sqrt(np.diag(wanted))
    assert abs((draws.T @ draws / len(draws) - wanted) / np.outer(sds, sds)).max() < 0.1


def assert_distribution(draws, cdf):
    assert stats.kstest(draws.ravel(), cdf).statistic < 0.04


@pytest.mark.parametrize("fewest_for_anchors", [1, 1000])
def test_bym2(monkeypatch, fewest_for_anchors):
    monkeypatch.setattr("lacewing.analyses.areas.effects._FEWEST_FOR_ANCHORS", fewest_for_anchors)
    draws = prior_draws()
    sigma, rho, field = draws("sigma"), draws("rho"), draws("b_spatial")
    assert_distribution(sigma, stats.halfnorm.cdf)
    assert_distribution(rho, stats.beta(0.5, 0.5).cdf)
    assert_covariance(field / (sigma * rho**0.5), intrinsic())
    own = draws("b") - draws("intercept") - field
    assert_covariance(own / (sigma * (1 - rho) ** 0.5), np.eye(8))
    assert abs(np.array([field[:, :5].sum(axis=1), field[:, 5:7].sum(axis=1)])).max() < 1e-9


def test_bym_is_unscaled_and_takes_a_prior_on_the_precision():
    draws = prior_draws(model="bym", prior={"tau": "gamma(3, 2)"})
    assert_distribution(draws("sigma") ** -2, stats.gamma(3, scale=0.5).cdf)
    assert_covariance(draws("b_spatial") / draws("sigma"), intrinsic(scaled=False))


def test_leroux():
    draws = prior_draws(model="leroux", prior={"intercept": "normal(0, 1e-9)", "rho": "beta(2,3)"})
    rho = draws("rho")[:, :, None]
    assert_distribution(rho, stats.beta(2, 3).cdf)
    assert_distribution(draws("sigma"), stats.halfnorm.cdf)
    roots = np.linalg.cholesky(rho * laplacian() + (1 - rho) * np.eye(8))
    assert_covariance(np.einsum("dij,di->dj", roots, draws("b") / draws("sigma")), np.eye(8))


def test_penalised_complexity_priors():
    def distance(rho):
        mixed = rho * intrinsic() + (1 - rho) * np.eye(8)
        return np.sqrt(max(np.trace(mixed) - 8 - np.linalg.slogdet(mixed)[1], 0))

    def cdf(rho):
        return 1 - 0.5 ** (np.vectorize(distance)(rho) / distance(0.5))

    draws = prior_draws(prior_set="pc")
    assert_distribution(draws("sigma"), stats.expon(scale=1 / np.log(100)).cdf)
    assert_distribution(draws("rho")[::3], lambda rho: cdf(rho) / cdf(1 / (1 + np.exp(-12))))


@pytest.mark.parametrize(("interaction", "walk"), [("I", 1), ("II", 2), ("III", 1), ("IV", 1)])
def test_interactions_are_kronecker_products(interaction, walk):
    draws = prior_draws(time="year", interaction=interaction, walk=walk, model="lognormal")
    if walk == 1:  # increments have variances 1, 2 and 1
        steps = np.diff(np.eye(4), axis=0) / np.sqrt([[1], [2], [1]])
    else:  # changes of slope, which a straight line does not have
        steps = np.array([[1, -1.5, 0.5, 0], [0, 0.5, -1.5, 1]])
    in_time = covariance_of(steps.T @ steps)
    assert_covariance(draws("g") / draws("sigma_time"), in_time)
    wanted = np.kron(
        intrinsic() if interaction in ("III", "IV") else np.eye(8),
        in_time if interaction in ("II", "IV") else np.eye(4),
    )
    assert_covariance(draws("d") / draws("sigma_interaction"), wanted)
    assert_distribution(draws("sigma_interaction"), stats.halfnorm.cdf)


def test_two_outcomes_have_three_independent_fields():
    draws = prior_draws(observed="a,b", expected=["expected", "c"])
    assert_distribution(np.log(draws("delta")), stats.norm(0, 0.412).cdf)
    parts = []
    for name, suffix in [("f", "shared"), ("b1", "1"), ("b2", "2")]:
        sigma, rho, field = (
            draws(f"sigma_{suffix}"),
            draws(f"rho_{suffix}"),
            draws(f"{name}_spatial"),
        )
        own = draws(name) - field - (0 if name == "f" else draws(f"centre{suffix}"))
        parts += [field / (sigma * rho**0.5), own / (sigma * (1 - rho) ** 0.5)]
        assert_distribution(sigma, stats.halfnorm.cdf)
    assert_covariance(np.hstack(parts), linalg.block_diag(*[intrinsic(), np.eye(8)] * 3))


def test_three_outcomes_have_log_weights_that_sum_to_zero():
    draws = prior_draws(observed="a,b,c", expected="expected,a,b", model="lognormal")
    assert_covariance(np.log(draws("weight")), 0.412**2 * (1.5 * np.eye(3) - 0.5))


@pytest.mark.parametrize("option", ["population", "trials"])
def test_known_and_masked_counts_give_the_posterior_of_quadrature(option):
    table = pd.DataFrame({"id": list("abc"), "cases": [12, 2, 20], "n": [40, 30, 50]})
    atlas = lw.map(
        table,
        areas={"from": ["a"], "to": ["b"]},
        id="id",
        observed="cases",
        rates={"rate": [0.25]},
        min_count=5,
        model="lognormal",
        prior={"intercept": "normal(0, 0.0001)", "sigma": "normal(0.6, 0.0001)"},
        compare="none",
        draws=2000,
        seed=1,
        progress=False,
        **{option: "n"},
    )
    b, elpd = np.linspace(-4, 4, 2001), 0
    risk = np.exp(b) if option == "population" else 4 / (1 + 3 * np.exp(-b))
    for row, found in zip(table.itertuples(), atlas["areas"].itertuples(), strict=True):
        law = (
            stats.binom(row.n, risk / 4) if option == "trials" else stats.poisson(row.n * risk / 4)
        )
        joint = stats.norm.pdf(b, 0, 0.6) * (law.cdf(4) if row.cases < 5 else law.pmf(row.cases))
        assert found.rr == pytest.approx(np.average(risk, weights=joint), rel=0.015)
        assert found.p_exceed == pytest.approx(np.average(b > 0, weights=joint), abs=0.02)
        elpd += np.log(integrate.trapezoid(joint, b))
    assert atlas["comparison"]["elpd_loo"][0] == pytest.approx(elpd, abs=0.05)
