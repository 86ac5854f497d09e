import numpy as np
import pytest
from random_expressions import X, Y, Z, random_expression, values_at
from scipy import special
from support import native_gradient, run_native

from lacewing.distributions.counts import Bernoulli, Binomial, Poisson
from lacewing.distributions.lifetimes import Exponential
from lacewing.distributions.location_scale import Laplace, Logistic, Normal, StudentT
from lacewing.distributions.positive import Gamma, LogNormal
from lacewing.ir import functions as f
from lacewing.ir.expr import Axis, real, table
from lacewing.ir.forms import Subscript, gather, pick, subscript, walk
from lacewing.ir.ops import Op
from lacewing.ir.plates import NODES, Memory, Step
from lacewing.ir.special import normal_cdf
from lacewing.ir.statements import OUTPUT
from lacewing.native.batches import Batch
from lacewing.structure.rewrites import RULES, function_of_few, simplify

GROUP, ROW = Axis(2), Axis(6)
BY_GROUP = gather(GROUP, f.exp(X + table([0.0, 1.0], [GROUP])), table([0, 1, 1, 0, 0, 1], [ROW]))
CHOICE = subscript(1 + (table(np.linspace(-1, 1, 6), [ROW]) < Y), Subscript(None, 2))
BY_UNKNOWN = pick(GROUP, X + table([0.0, 1.0], [GROUP]), CHOICE)
IS_EVEN = table(np.arange(6) % 2 == 0, [ROW])


def identity(x):
    return x


def log_logistic(x):
    return -np.logaddexp(0, -x)


# Each expression, with a form of it that is right to the last digits at any x.
STABLE = [
    (f.log(f.exp(X)), identity),
    (f.log(f.logistic(X)), log_logistic),
    (f.log(1 - f.logistic(X)), lambda x: log_logistic(-x)),
    (f.logit(f.logistic(X)), lambda x: log_logistic(x) - log_logistic(-x)),
    (f.log(normal_cdf(X)), special.log_ndtr),
    (f.log(1 - normal_cdf(X)), lambda x: special.log_ndtr(-x)),
    (f.log(1 - f.exp(-abs(X))), lambda x: np.log(-np.expm1(-abs(x)))),
    (f.log(1 + f.exp(X)), lambda x: np.logaddexp(0, x)),
    (f.log(1 - -f.expm1(X)), identity),
    (f.log(f.exp(X) / (1 + f.exp(X))), log_logistic),
    (f.log(1 / (f.exp(-X) + 1)), log_logistic),
    (f.log(3 * f.exp(X)), lambda x: x + np.log(3)),
    (f.log(1 / f.sqrt(f.exp(X))), lambda x: -x / 2),
    (f.log(X**4), lambda x: 4 * np.log(abs(x))),
    (f.log(abs(X) ** 2.7), lambda x: 2.7 * np.log(abs(x))),
    (f.log(X**0), np.zeros_like),
    (f.log(BY_GROUP), lambda x: x + np.array([[0], [1], [1], [0], [0], [1]])),
    (f.log(f.where(IS_EVEN, 1.0, f.exp(X))), lambda x: x * (np.arange(6)[:, None] % 2)),
    (1 - (1 - X), identity),
    ((1 + X) - 1, identity),
    ((1 / f.sqrt(abs(X))) ** -2, abs),
    ((X**2) ** 0.5, abs),
    (-(2 * (X * 3)), lambda x: -6 * x),
]
OTHERS = [
    f.exp(BY_UNKNOWN),
    (3 * f.exp(X)) ** 2,
    f.logistic(X) ** Y,
    f.times(X, Y),
    abs(f.exp(X)),
    f.exp(X) > -1,
    0 * X,
]


@pytest.mark.parametrize(("expr", "exact"), STABLE, ids=[repr(expr) for expr, _ in STABLE])
def test_stable_at_extreme_values(expr, exact):
    sizes = np.array([0, 1e-300, 1e-20, 0.3, 2, 40, 800, 1e5, 1e100])
    x = np.r_[sizes, -sizes]
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(
            values_at(simplify(expr), [x]), exact(x), rtol=1e-12, atol=1e-305
        )


def test_each_rule_alone_keeps_the_value():
    points = np.random.default_rng(0).normal(size=(3, 50))
    examples = [expr for expr, _ in STABLE] + OTHERS
    used = set()
    for expr in walk([*examples, *map(simplify, examples)]):
        for rule in RULES[expr.op]:
            if (better := rule(expr)) is not None:
                used.add(rule)
                expected = values_at(expr, points)
                np.testing.assert_allclose(values_at(better, points), expected, 1e-9, 1e-12)
    assert used | {function_of_few} == {rule for rules in RULES.values() for rule in rules}


def test_a_function_of_stored_values_is_taken_once_for_each():
    memory, few, many = Memory(), Axis(3), Axis(40)
    stored = Step((few,), f.exp(X + few.index), memory.allocate([few]))
    which = np.arange(40) % 3
    simpler = simplify(f.log(NODES[table(which, [many])]))
    assert simpler.op is Op.GATHER and simpler.payload.axes[0].size == 3
    batch = Batch([stored, Step((many,), simpler, many.index, OUTPUT)], memory, 40)
    np.testing.assert_allclose(batch.run(batch.module.frame(), np.array([[0.5]]))[0], 0.5 + which)


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_keep_their_value(seed):
    rng = np.random.default_rng(seed)
    points = np.c_[rng.uniform(-2, 2, (3, 40)), rng.uniform(0.1, 2, (3, 20)), np.eye(3)]
    for _ in range(400):
        expr = random_expression(rng, rng.integers(2, 6))
        simpler = simplify(expr)
        assert simplify(simpler) is simpler
        # Elsewhere the original is undefined, or has lost its own digits.
        parts = np.array([values_at(part, points) for part in walk([expr]) if part.args], float)
        tame = ((abs(parts) < 30) & ((abs(parts) > 1e-5) | (parts == 0))).reshape(-1, 63).all(0)
        found, expected = values_at(simpler, points), values_at(expr, points)
        np.testing.assert_allclose(found[tame], expected[tame], 1e-7, 1e-9, err_msg=repr(expr))


ZERO, ONE, THREE = real(0), real(1), real(3)
INVALID = {
    "precision of a normal": (Normal(ZERO, 1 / f.sqrt(X)), -2),
    "zero precision": (Normal(ZERO, 1 / f.sqrt(X)), 0),
    "scaled precision": (Normal(ZERO, 1 / f.sqrt(3 * X)), -2),
    "variance of a normal": (Normal(ZERO, 1 / f.sqrt(1 / X)), -2),
    "sd of a normal": (Normal(ZERO, X), -2),
    "precision of a lognormal": (LogNormal(ZERO, 1 / f.sqrt(X)), -2),
    "precision of a t": (StudentT(location=ZERO, scale=1 / f.sqrt(X), degrees=THREE), -2),
    "precision of a logistic": (Logistic(ZERO, 1 / X), -2),
    "rate of a Laplace": (Laplace(ZERO, 1 / X), -2),
    "probability above 1": (Bernoulli(X), 1.5),
    "probability below 0": (Bernoulli(1 - X), 1.5),
    "log link above 1": (Binomial(ONE, f.exp(X)), 0.5),
    "scaled logit link": (Binomial(THREE, 2 * f.logistic(X)), 0.5),
    "Poisson mean": (Poisson(X * f.exp(X)), -2),
    "undefined Poisson mean": (Poisson(f.sqrt(X)), -2),
    "exponential rate": (Exponential(1 / X), -2),
    "gamma shape": (Gamma(X, ONE), -0.5),
}


@pytest.mark.parametrize("name", INVALID)
def test_an_invalid_parameter_is_still_rejected(name):
    distribution, x = INVALID[name]
    for observed in (ZERO, ONE, Y):
        density = simplify(distribution.checked_log_density(observed))
        assert not (values_at(density, [[x, x], [0, 1]]) > -np.inf).any()


@pytest.mark.parametrize("whole", [f.fixed, f.floor])
def test_decisions_about_whole_numbers_do_not_change(whole):
    a, b = whole(X), whole(Y)
    points = np.mgrid[1:200, 1:60].reshape(2, -1).astype(float)
    decisions = [
        f.floor(a / 49),
        f.floor(1 / b * a),
        f.floor(f.sqrt(a * a * 9)),
        f.floor(f.log(3**b) / np.log(3)),
        f.floor(0.1 * (10 * a)),
        f.floor(a / b**2),
        f.equal(f.log(3 * a), f.log(b)),
        f.equal(f.sqrt(a) ** 2, a),
        f.log(a / 7) >= f.log(b),
        f.floor(f.log(b**3) / f.log(b + 1e-300)),
    ]
    for decision in decisions:
        np.testing.assert_array_equal(
            values_at(simplify(decision), points), values_at(decision, points)
        )
    position = subscript(49 * a / 49, Subscript(None, 200))
    np.testing.assert_array_equal(values_at(simplify(position), points), points[0] - 1)


def test_checks_that_cannot_fail_are_dropped():
    assert simplify(Bernoulli(f.logistic(Z)).valid()).is_constant(True)
    assert simplify(real(~(f.exp(Z) > 0)) < 0.5).is_constant(True)


@pytest.mark.parametrize("power", [f.exp, lambda g: real(2.3)], ids=["unknown", "constant"])
@pytest.mark.parametrize("scale", [f.exp, abs])
def test_a_power_of_a_zero_dose_has_a_gradient(power, scale):
    def response(b, g, rewrite=simplify):
        dose = table([0.0, 2.0, 3.0], b.axes)
        return rewrite((dose * scale(b)) ** power(g) + (dose * b**2 + dose) ** power(g))

    b, g = np.full((2, 3), 0.7)
    assert run_native(response, b, g)[0] == 0
    expected = native_gradient(lambda b, g: response(b, g, identity), b, g)
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(native_gradient(response, b, g), expected)
