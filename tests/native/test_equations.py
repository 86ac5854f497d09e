import numpy as np
import pytest
from scipy import special
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from support import PROCESSORS, finite_differences, native_gradient, run_native

from lacewing.ir import linalg
from lacewing.ir.equations import System, integrate, joined, solve, solve_algebraic
from lacewing.ir.expr import Axis, lift, real, table
from lacewing.ir.forms import Fold, total
from lacewing.ir.functions import cos, exp, guard, sqrt
from lacewing.ir.plates import NODES, Memory, Step
from lacewing.ir.statements import INPUT, OUTPUT
from lacewing.ir.tensor import Tensor

both_methods = pytest.mark.parametrize("stiff", [False, True])


def system_of(function, states, parameters, possible=None):
    y = [INPUT[1 + i] for i in range(states)]
    theta = [INPUT[1 + states + i] for i in range(parameters)]
    values = function(INPUT[0], y, theta)
    steps = [Step((), real(value), lift(i), OUTPUT) for i, value in enumerate(values)]
    if possible:
        steps.append(Step((), guard(possible(y), 0.0)))
    return System(steps, Memory(), states, parameters)


def vector(*values):
    return Tensor.of(np.array(values, float))


def solver(system, stiff, tolerance=1e-10, most_steps=100_000):
    options = {"relative": tolerance, "absolute": tolerance / 100, "most_steps": most_steps}
    return lambda *arguments: solve(system, *arguments, stiff=stiff, **options)


def check(function, reference, *arrays, tolerance=1e-6, processor=None):
    """Values, and the gradient of a weighted sum of them."""
    expected = np.asarray(reference(*map(np.asarray, arrays)))
    found = run_native(function, *arrays, whole=True, processor=processor)
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=1e-9)
    weights = np.random.default_rng(0).normal(size=expected.shape)

    def weighted(*unknowns):
        result = function(*unknowns)
        if not isinstance(result, Tensor):
            return result * float(weights)
        return Tensor(result.axes, result.body * table(weights, result.axes))

    def summed(point):
        parts = np.split(point, np.cumsum([np.size(array) for array in arrays])[:-1])
        shaped = [part.reshape(np.shape(a)) for part, a in zip(parts, arrays, strict=True)]
        return (weights * reference(*shaped)).sum()

    gradient = native_gradient(weighted, *arrays, whole=True, processor=processor)
    slopes = finite_differences(summed, np.concatenate([np.ravel(a) for a in arrays]) * 1.0)
    found = np.concatenate([part.ravel() for part in gradient])
    np.testing.assert_allclose(found, slopes, rtol=20 * tolerance, atol=tolerance)


def by_scipy(function, times, method="DOP853"):
    def reference(initial, theta):
        options = {"t_eval": times, "rtol": 1e-12, "atol": 1e-14, "args": (theta,)}
        return solve_ivp(function, (0, times[-1]), initial, method, **options).y.T

    return reference


def lotka_volterra(t, y, p):
    return [(p[0] - p[1] * y[1]) * y[0], (p[3] * y[0] - p[2]) * y[1]]


def sir(t, y, p):
    infections = p[0] * y[0] * y[1] / (y[0] + y[1] + y[2])
    return [-infections, infections - p[1] * y[1], p[1] * y[1]]


def robertson(t, y, p):
    slow, middle, fast = 0.04 * p[0] * y[0], 1e4 * p[1] * y[1] * y[2], 3e7 * p[2] * y[1] * y[1]
    return [middle - slow, slow - middle - fast, fast]


DECAY = system_of(lambda t, y, p: [-p[0] * y[0]], 1, 1)


@both_methods
@pytest.mark.parametrize("processor", PROCESSORS)
def test_every_argument_has_a_gradient(stiff, processor):
    system = system_of(lambda t, y, p: [(p[1] * cos(t) - p[0]) * y[0]], 1, 2)

    def exact(start, initial, times, p):
        exponent = p[1] * (np.sin(times) - np.sin(start)) - p[0] * (times - start)
        return initial * np.exp(exponent)[:, None]

    arguments = 0.3, [2.0], [0.5, 1.0, 1.01, 4.0], [0.7, 1.3]
    check(solver(system, stiff), exact, *arguments, processor=processor)


@both_methods
@pytest.mark.parametrize(
    ("function", "initial", "theta"),
    [(lotka_volterra, [30, 4], [0.55, 0.028, 0.8, 0.024]), (sir, [99, 1, 0.1], [1.2, 0.3])],
)
def test_populations_agree_with_scipy(stiff, function, initial, theta):
    times = np.arange(1.0, 13)
    run = solver(system_of(function, len(initial), len(theta)), stiff)
    reference = by_scipy(function, times)
    check(lambda y, p: run(0.0, y, vector(*times), p), reference, initial, theta)


def test_stiff_kinetics_take_few_steps():
    times, initial = [0.4, 40, 4000], [1, 0, 0]
    system, reference = system_of(robertson, 3, 3), by_scipy(robertson, times, "LSODA")

    def path(stiff):
        run = solver(system, stiff, most_steps=1000)
        return lambda p: run(0.0, vector(*initial), vector(*times), p)

    check(path(True), lambda p: reference(initial, p), [1.0, 1.0, 1.0], tolerance=1e-5)
    check(path(None), lambda p: reference(initial, p), [1.0, 1.0, 1.0], tolerance=1e-5)
    assert np.isnan(run_native(path(False), [1, 1, 1], whole=True)).all()


@both_methods
def test_sensitivities_are_accurate_where_the_state_is_at_rest(stiff):
    run = solver(DECAY, stiff)
    (slope,) = native_gradient(lambda y: run(0.0, y, vector(3), vector(2)), [0.0], whole=True)
    assert slope == pytest.approx(np.exp(-6), rel=1e-6)


@both_methods
def test_one_solve_for_each_row(stiff):
    subjects, doses, times = Axis(11), np.arange(1.0, 12), np.array([0, 1, 1, 2.5])

    def paths(rates):
        initial = Tensor((Axis(1),), table(doses, [subjects]))
        own = Tensor((Axis(1),), rates[subjects.index])
        path = solver(DECAY, stiff)(0.0, initial, vector(*times), own)
        return Tensor((subjects, path.axes[0]), path[path.axes[0].index, 0])

    check(paths, lambda k: doses[:, None] * np.exp(-np.outer(k, times)), np.linspace(0.1, 1, 11))


@both_methods
def test_a_system_with_sums_products_recurrences_and_routines(stiff):
    """y' = inverse(A) y times a product and a running sum of A's first row."""
    memory, rows, later = Memory(), Axis(3), Axis(2)
    y = Tensor.build([3], lambda i: INPUT[1 + i])
    a = Tensor.build([3, 3], lambda i, j: INPUT[4 + 3 * i + j])
    first = memory.reserve(3)
    product = Tensor.build([3], lambda j: a[0, j]).fold(Fold.PRODUCT)
    inverse, k = linalg.inverse(a), later.index
    value = total(3, lambda j: inverse[rows.index, j] * y[j]) * product * NODES[first + 2]
    steps = [
        Step((), a[0, 0], lift(first)),
        Step((later,), NODES[first + k] + a[0, k + 1], first + k + 1),
        Step((rows,), value, rows.index, OUTPUT),
    ]
    run = solver(System(steps, memory, 3, 9), stiff)
    check(
        lambda y, a: run(0.0, y, vector(1.5), joined([a])),
        lambda y, a: [expm(1.5 * np.linalg.inv(a) * a[0].prod() * a[0].sum()) @ y],
        [1.0, -2.0, 0.5],
        [[2.0, 0.3, 0.4], [0.1, -1.0, 0.2], [0.5, 0.0, 1.5]],
    )


def test_only_unknowns_get_sensitivities():
    theta = joined([vector(1, 2), Tensor((Axis(1),), INPUT[0]), vector(3)])
    path = solver(system_of(lotka_volterra, 2, 4), False)(0.0, vector(1, 1), vector(1, 2), theta)
    routine = path.body.args[0].payload.kind
    assert (routine.varying, routine.times_vary) == ((5,), False)


@both_methods
@pytest.mark.parametrize("as_data", [False, True])
def test_failures_give_nan(stiff, as_data):
    def path(system, times, rate=1.0, **options):
        run = solver(system, stiff, 1e-6, **options)
        if as_data:
            return run(0.0, vector(1), vector(*times), vector(rate)).values()
        return run_native(lambda p: run(0.0, vector(1), vector(*times), p), [rate], whole=True)

    positive = system_of(lambda t, y, p: [-p[0]], 1, 1, possible=lambda y: y[0] > 0)
    explosive = system_of(lambda t, y, p: [y[0] * y[0]], 1, 1)
    np.testing.assert_allclose(path(DECAY, [0, 1, 2])[:, 0], np.exp([0, -1, -2]), rtol=1e-4)
    np.testing.assert_allclose(path(positive, [0.9]), 0.1, rtol=1e-4)
    for failed in (
        path(DECAY, [2, 1]),
        path(DECAY, [-1, 1]),
        path(DECAY, [1, np.inf]),
        path(DECAY, [1], rate=np.nan),
        path(DECAY, [10], most_steps=3),
        path(positive, [1.1], most_steps=200),
        path(explosive, [2], most_steps=200),
    ):
        assert np.isnan(failed).all()


def test_roots():
    system = system_of(lambda t, y, p: [y[1] - p[1] * y[0], exp(y[0] * y[1]) - p[0]], 2, 2)

    def exact(guess, p):
        return np.sqrt(np.log(p[0]) / p[1]) * np.array([1, p[1]])

    check(lambda guess, p: solve_algebraic(system, guess, p), exact, [0.1, 0.1], [5.0, 2.0])
    folded = solve_algebraic(system, vector(1, 1), vector(5, 2)).values()
    np.testing.assert_allclose(folded, exact(None, [5, 2]))
    none = run_native(lambda p: solve_algebraic(system, vector(1, 1), p), [-1, 2], whole=True)
    assert np.isnan(none).all()


def test_a_root_is_judged_by_its_own_residual():
    """The last step is small, but so steep a function is far from zero before it."""
    steep = system_of(lambda t, y, p: [1e6 * (y[0] * y[0] - p[0])], 1, 1)
    check(lambda p: solve_algebraic(steep, vector(1), p, relative=1e-2), np.sqrt, [2.0])


def test_a_step_that_does_not_help_is_not_taken():
    """Where the function is least it is close enough to zero, and Newton's step is huge."""
    shallow = system_of(lambda t, y, p: [y[0] * y[0] + p[0]], 1, 1)
    found = run_native(lambda p: solve_algebraic(shallow, vector(1e-14), p), [1e-8], whole=True)
    assert found[0] ** 2 + 1e-8 <= 1e-6


GAMMA = system_of(lambda x, y, p: [x ** (p[0] - 1) * exp(-p[1] * x)], 0, 2)
BELL = system_of(lambda x, y, p: [exp(-0.5 * ((x - p[0]) / p[1]) ** 2) / sqrt(2 * np.pi)], 0, 2)


@pytest.mark.parametrize("shape", [0.4, 1.0, 30.0])
def test_integral_to_infinity(shape):
    check(
        lambda p: integrate(GAMMA, 0.0, np.inf, p),
        lambda p: special.gamma(p[0]) / p[1] ** p[0],
        [shape, 1.7],
    )


def test_integrals_between_limits():
    def area(a, b, p):
        return p[1] * (special.ndtr((b - p[0]) / p[1]) - special.ndtr((a - p[0]) / p[1]))

    theta, far = [0.4, 1.3], np.inf
    check(lambda a, b, p: integrate(BELL, a, b, p), area, -1.0, 2.0, theta)
    check(lambda b, p: integrate(BELL, -far, b, p), lambda b, p: area(-far, b, p), 2.0, theta)
    check(lambda p: integrate(BELL, -far, far, p), lambda p: p[1], theta)
    assert integrate(BELL, -1.0, 2.0, vector(*theta)).payload == pytest.approx(area(-1, 2, theta))
    assert np.isnan(run_native(lambda p: integrate(GAMMA, 0.0, 1.0, p), [-0.5, 1], whole=True))
