"""Every scalar distribution, by its BUGS name, against SciPy or an independent formula."""

import functools
from dataclasses import dataclass

import numpy as np
import pytest
from numpy import exp, sqrt
from scipy import integrate, optimize, stats
from support import native_draws, native_gradient, run_native

from lacewing.bugs import library, reliability, scalar_distributions  # noqa: F401
from lacewing.bugs.registry import DISTRIBUTIONS
from lacewing.ir.expr import Axis, real, table
from lacewing.ir.functions import where
from lacewing.ir.tensor import Tensor


class FromSurvival:
    """A positive variable, given only the formula for P(X > x)."""

    def __init__(self, survival):
        self.sf = survival

    def cdf(self, x):
        return 1 - self.sf(x)

    def pdf(self, x):
        return -self.sf(x + 1e-30j).imag / 1e-30

    def ppf(self, p):
        return np.array([optimize.brentq(lambda x, p=p: self.cdf(x) - p, 1e-12, 30) for p in p])

    def support(self):
        return 0, np.inf


class Mixture:
    def __init__(self, means, sds, weights):
        self.parts, self.weights = stats.norm(means, sds), np.divide(weights, sum(weights))

    def __getattr__(self, name):
        return lambda x: getattr(self.parts, name)(np.asarray(x)[..., None]) @ self.weights

    def ppf(self, p):
        return np.array([optimize.brentq(lambda x, p=p: self.cdf(x) - p, -30, 30) for p in p])

    def support(self):
        return -np.inf, np.inf


def categories(weights):
    return stats.rv_discrete(values=(1 + np.arange(len(weights)), weights / np.sum(weights)))


def ordered(latent, cuts):
    return categories(np.diff([0, *latent.cdf(cuts), 1]))


def stable(index, skew, location, scale):
    """From Zolotarev's form B to the usual parameters."""
    angle = skew * min(index, 2 - index) * np.pi / 2
    usual_skew = np.tan(angle) / np.tan(np.pi * index / 2)
    return stats.levy_stable(index, usual_skew, location, scale * np.cos(angle) ** (1 / index))


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    arguments: tuple
    reference: object
    dialect: str | None = None
    whole: tuple = ()  # the positions of arguments that have no gradient
    tolerance: float = 1e-9

    def family(self, *arguments):
        entries = [e for e in DISTRIBUTIONS[self.name] if e.accepts(len(self.arguments))]
        (entry,) = [e for e in entries if e.dialect == self.dialect]
        given = [Tensor.of(np.array(a, float)) if np.ndim(a) else real(a) for a in self.arguments]
        return entry.build(*(arguments or given))

    @functools.cached_property
    def points(self):
        return np.unique(self.reference.ppf([0.011, 0.21, 0.47, 0.83, 0.987]))


CUTS = [-1, 0.2, 1.5]
CASES = [
    Case("dnorm", (1, 4), stats.norm(1, 0.5)),
    Case("dt", (1, 4, 3.5), stats.t(3.5, 1, 0.5)),
    Case("dnt", (1, 4, 3.5), stats.nct(3.5, 2, scale=0.5)),
    Case("dlogis", (1, 4), stats.logistic(1, 0.25)),
    Case("ddexp", (1, 4), stats.laplace(1, 0.25)),
    Case("dstable", (1.6, -0.5, 1, 2), stable(1.6, -0.5, 1, 2), tolerance=1e-6),
    Case("dstable", (0.7, 0.3, 1, 2), stable(0.7, 0.3, 1, 2), tolerance=1e-6),
    Case("dnormmix", ([-1, 2], [4, 1], [1, 3]), Mixture([-1, 2], [0.5, 1], [1, 3])),
    Case("dgev", (1, 2, 0.3), stats.genextreme(-0.3, 1, 2)),
    Case("dgev", (1, 2, 0), stats.gumbel_r(1, 2)),
    Case("dgev", (1, 2, -0.3), stats.genextreme(0.3, 1, 2)),
    Case("dgpar", (1, 2, 0.3), stats.genpareto(0.3, 1, 2)),
    Case("dgpar", (1, 2, -0.3), stats.genpareto(-0.3, 1, 2)),
    Case("dgamma", (2.5, 4), stats.gamma(2.5, scale=0.25)),
    Case("dchisqr", (3,), stats.chi2(3)),
    Case("dnchisqr", (3, 4.5), stats.ncx2(3, 4.5)),
    Case("dinvgamma", (4.5, 2), stats.invgamma(4.5, scale=2)),
    Case("dgen.gamma", (2.5, 4, 1.5), stats.gengamma(2.5, 1.5, scale=0.25)),
    Case("df", (3, 7), stats.f(3, 7)),
    Case("df", (3, 7, -1, 4), stats.f(3, 7, -1, 0.5)),
    Case("dscaled.gamma", (2, 3), stats.f(3, 1, scale=0.25)),
    Case("dlnorm", (1, 4), stats.lognorm(0.5, scale=np.e)),
    Case("dexp", (4,), stats.expon(scale=0.25)),
    Case("dweib", (1.5, 8), stats.weibull_min(1.5, scale=0.25)),
    Case("dweib3", (1.5, 8, -2), stats.weibull_min(1.5, -2, 0.25)),
    Case("dpar", (2.5, 3), stats.pareto(2.5, scale=3)),
    Case("dunif", (-1, 3), stats.uniform(-1, 4)),
    Case("dbeta", (0.7, 3), stats.beta(0.7, 3)),
    Case("dtriang", (-1, 0, 3), stats.triang(0.25, -1, 4)),
    Case("dtrap", (-1, 0, 1, 3), stats.trapezoid(0.25, 0.5, -1, 4)),
    Case("dbern", (0.3,), stats.bernoulli(0.3)),
    Case("dbin", (0.3, 12), stats.binom(12, 0.3), whole=(1,)),
    Case("dbetabin", (0.6, 2, 12), stats.betabinom(12, 0.6, 2), whole=(2,)),
    Case("dpois", (3.5,), stats.poisson(3.5)),
    Case("dpois.conv", ([1, 2.5],), stats.poisson(3.5)),
    Case("dnegbin", (0.3, 2.5), stats.nbinom(2.5, 0.3)),
    Case("dgampois", (6, 2), stats.nbinom(2, 0.25)),
    Case("dgeom", (0.3,), stats.geom(0.3)),
    Case("dgeom0", (0.3,), stats.geom(0.3, -1)),
    Case("dhyper", (9, 6, 8, 1.7), stats.nchypergeom_fisher(15, 9, 8, 1.7), "jags", (0, 1, 2)),
    Case("dhyper", (9, 8, 15, 1), stats.hypergeom(15, 9, 8), "bugs", (0, 1, 2)),
    Case("dzipf", (2.5,), stats.zipf(2.5)),
    Case("dcat", ([2, 1, 4, 3],), categories([2, 1, 4, 3])),
    Case("dordered.logit", (0.4, CUTS), ordered(stats.logistic(0.4), CUTS)),
    Case("dordered.probit", (0.4, CUTS), ordered(stats.norm(0.4), CUTS)),
    Case("dbs", (0.7, 2), stats.fatiguelife(0.7, scale=2)),
    Case("dburrX", (0.7, 2), stats.exponweib(0.7, 2, scale=0.5)),
    Case("dburrXII", (0.7, 2), stats.burr12(2, 0.7)),
    Case("dexp.power", (0.7, 2), stats.exponpow(0.7, scale=0.5)),
    Case("dexp.weib", (0.7, 2), stats.exponweib(2, 0.7)),
    Case("dext.exp", (0.7, 2), FromSurvival(lambda x: 0.7 / (exp(2 * x) - 0.3))),
    Case("dext.weib", (0.7, 2), FromSurvival(lambda x: 2 / (exp(x**0.7) + 1))),
    Case("dflex.weib", (0.7, 2), FromSurvival(lambda x: exp(-exp(0.7 * x - 2 / x)))),
    Case("dgen.exp", (0.7, 2), stats.exponweib(0.7, 1, scale=0.5)),
    Case("dgp.weib", (0.7, 2), FromSurvival(lambda x: exp(1 - (1 + x**0.7) ** 2))),
    Case("dgpz", (0.5, 2), stats.gompertz(4, scale=2)),
    Case("dgumbel", (0.7, 2), stats.gumbel_r(0.7, 0.5)),
    Case("dinv.gauss", (0.7, 2), stats.invgauss(0.35, scale=2)),
    Case("dinv.weib", (0.7, 2), stats.invweibull(0.7, scale=2)),
    Case("dlin.fr", (0.7, 2), FromSurvival(lambda x: exp(-0.7 * x - x**2))),
    Case("dlogistic.exp", (0.7, 2), FromSurvival(lambda x: 1 / (1 + (exp(2 * x) - 1) ** 0.7))),
    Case("dlog.logis", (0.7, 2), stats.fisk(0.7, scale=2)),
    Case("dlog.weib", (0.7, 2), stats.gumbel_l(0.7, 2)),
    Case("dweib.modified", (2, 0.5, 0.3), FromSurvival(lambda x: exp(-2 * sqrt(x) * exp(0.3 * x)))),
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
each_continuous_case = pytest.mark.parametrize(
    "case", [case for case in CASES if not case.family().discrete], ids=lambda case: case.name
)


def folded(function, values):
    axis = Axis(len(values))
    return function(table(np.asarray(values, float), [axis])).over([axis])


def side_by_side(*expressions):
    """One vector, so that one kernel gives them all."""

    def choose(k):
        result = expressions[0]
        for position, expression in enumerate(expressions[1:], 1):
            result = where(k >= position, expression, result)
        return result

    return Tensor.build((len(expressions),), choose)


def test_every_distribution_has_a_case():
    covered = {entry.build for case in CASES for entry in DISTRIBUTIONS[case.name]}
    modules = scalar_distributions.__name__, reliability.__name__
    rest = {
        name
        for name, entries in DISTRIBUTIONS.items()
        for entry in entries
        if entry.build.__module__ in modules and entry.build not in covered
    }
    assert rest == {"dflat", "dloglik", "dinterval", "dround"}


@each_case
def test_density_and_tails(case):
    family, reference, x = case.family(), case.reference, case.points
    density = reference.pmf(x) if family.discrete else reference.pdf(x)
    expected = np.array([density, reference.cdf(x), reference.sf(x)])
    methods = family.checked_log_density, family.log_cdf, family.log_ccdf
    in_numpy = [folded(method, x) for method in methods]
    native = run_native(lambda x: side_by_side(*[method(x) for method in methods]), x).T
    for found in in_numpy, native:
        np.testing.assert_allclose(exp(found), expected, rtol=case.tolerance, atol=1e-13)


@each_case
def test_support(case):
    family = case.family()
    ends = (family.support.lower, -np.inf), (family.support.upper, np.inf)
    found = [otherwise if end is None else float(end.payload) for end, otherwise in ends]
    np.testing.assert_allclose(found, case.reference.support())
    outside = [end for end in (found[0] - 1, found[1] + 1) if np.isfinite(end)]
    assert all(family.checked_log_density(real(x)).is_constant(-np.inf) for x in outside)


@each_case
def test_quantiles(case):
    family, p = case.family(), np.array([0.011, 0.21, 0.47, 0.83, 0.987])
    found = run_native(
        lambda below, above: side_by_side(family.quantile(below), family.quantile(above, True)),
        np.log(p),
        np.log1p(-p),
    )
    for column in found.T:
        np.testing.assert_allclose(np.unique(column), case.points, rtol=100 * case.tolerance)


@each_case
def test_draws(case):
    family = case.family()
    draws = native_draws(family.draw, 4000, seed=1)
    assert folded(family.support.contains, draws).all()
    assert not family.discrete or (draws == np.floor(draws)).all()
    shares = np.diff([0, *case.reference.cdf(case.points), 1])
    counts = np.bincount(np.searchsorted(case.points, draws), minlength=len(shares))
    possible = shares > 1e-12
    assert stats.chisquare(counts[possible], len(draws) * shares[possible]).pvalue > 1e-4


@each_case
def test_gradients(case):
    discrete = case.family().discrete
    x = case.points[case.points < case.reference.support()[1]]

    def total(x, *arguments):
        family = case.family(*arguments)
        return x.map(lambda x: family.log_density(x) + 2 * family.log_cdf(x) - family.log_ccdf(x))

    def value(arrays):
        given = [Tensor.of(a) if a.ndim else real(float(a)) for a in arrays]
        return float(total(*given).sum().payload)

    arrays = [np.array(each, float) for each in (x, *case.arguments)]
    gradients = native_gradient(total, *arrays, whole=True)
    for position, (array, gradient) in enumerate(zip(arrays, gradients, strict=True)):
        if position - 1 in case.whole or (discrete and position == 0):
            continue
        for index in np.ndindex(array.shape):
            step, values = 1e-6 * (abs(array[index]) or 1), []
            for sign in (1, -1):
                moved = [each.copy() for each in arrays]
                moved[position][index] += sign * step
                values.append(value(moved))
            expected = (values[0] - values[1]) / (2 * step)
            assert gradient[index] == pytest.approx(expected, rel=1e-5, abs=1e-6)


@each_continuous_case
def test_far_tails_are_integrals_of_the_density(case):
    family = case.family()
    ends = case.reference.support()
    for upper_tail, end in zip((False, True), ends, strict=True):
        # Next to a bound other than zero, x itself runs out of digits.
        log_p = np.array([-60.0, -61.0] if end in (0, -np.inf, np.inf) else [-7.0, -8.0])
        x = run_native(lambda log_p, upper=upper_tail: family.quantile(log_p, upper), log_p)
        tail = family.log_ccdf if upper_tail else family.log_cdf
        np.testing.assert_allclose(folded(tail, x), log_p, rtol=1e-7)
        mass = integrate.fixed_quad(lambda x: exp(folded(family.log_density, x)), *np.sort(x), n=12)
        assert mass[0] == pytest.approx(-np.diff(exp(log_p))[0], rel=1e-5, abs=0)


@pytest.mark.parametrize(
    ("name", "arguments", "x", "density"),
    [
        ("dbern", (0,), 0, 1),
        ("dbern", (1,), 1, 1),
        ("dbern", (1,), 0, 0),
        ("dbin", (0, 5), 0, 1),
        ("dbin", (1, 5), 5, 1),
        ("dbin", (0.3, 0), 0, 1),
        ("dbin", (0.5, 1), 0.5, 2 / np.pi),
        ("dpois", (0,), 0, 1),
        ("dpois", (0,), 1, 0),
        ("dnegbin", (0.3, 0), 0, 1),
        ("dnegbin", (0.3, 0), 2, 0),
        ("dnegbin", (1, 2), 0, 1),
        ("dgeom", (1,), 1, 1),
        ("dgamma", (1, 3), 0, 3),
        ("dexp", (3,), 0, 3),
        ("dweib", (1, 3), 0, 3),
        ("dbeta", (1, 3), 0, 3),
        ("dbeta", (3, 1), 1, 3),
        ("dlnorm", (0, 1), 0, 0),
        ("dinv.gauss", (1, 1), 0, 0),
        ("dnchisqr", (2, 0), 0, 0.5),
        ("dtriang", (0, 0, 1), 0, 2),
        ("dtriang", (0, 1, 1), 1, 2),
        ("dcat", ([1, 0, 1],), 2, 0),
        ("dcat", ([1],), 1, 1),
        ("dordered.probit", (0, [0]), 2, 0.5),
        ("dflat", (), 5, 1),
        ("dloglik", (-2,), 0, exp(-2)),
        ("dinterval", (1, [1, 2]), 0, 1),
        ("dinterval", (1, [1, 2]), 1, 0),
        ("dinterval", (2.5, [1, 2]), 2, 1),
        ("dround", (1.26, 1), 1.3, 1),
        ("dround", (1.26, 1), 1.2, 0),
        # Invalid parameters.
        ("dnorm", (0, -1), 0, 0),
        ("dunif", (1, 1), 1, 0),
        ("dburrX", (1, -1), 1, 0),
        ("dscaled.gamma", (-1, 2), 1, 0),
        ("dcat", ([0, 0],), 1, 0),
        ("dcat", ([2, -1],), 1, 0),
        ("dordered.logit", (0, [1, 0]), 1, 0),
    ],
)
def test_edges(name, arguments, x, density):
    family = Case(name, arguments, None).family()
    assert exp(family.checked_log_density(real(x)).payload) == pytest.approx(density)


def test_padded_weights_count_only_their_own_elements():
    rows, columns = Axis(2), Axis(3)
    weights = table(np.array([[1.0, 3, np.nan], [1, 1, 2]]), [rows, columns])
    family = scalar_distributions.dcat(Tensor((columns,), weights, table([2, 3], [rows])))
    for found, expected in [
        (exp(family.checked_log_density(real(2)).over([rows])), [0.75, 0.25]),
        (exp(family.checked_log_density(real(3)).over([rows])), [0, 0.5]),
        (exp(family.log_ccdf(real(1)).over([rows])), [0.75, 0.75]),
        (family.quantile(real(-0.01)).over([rows]), [2, 3]),
    ]:
        np.testing.assert_allclose(found, expected)
