"""Expressions over plates, lowered to loops, against the same worked out in NumPy."""

import numpy as np
import pytest
from support import PROCESSORS, finite_differences, native_gradient, run_native

from lacewing.gradient.reverse import differentiate
from lacewing.ir import functions as f
from lacewing.ir import hoist, linalg
from lacewing.ir.expr import Axis, lift, table
from lacewing.ir.forms import (
    Fold,
    Subscript,
    fold,
    gather,
    log_sum_exp,
    pick,
    search,
    subscript,
    total,
)
from lacewing.ir.loops import lower, plan
from lacewing.ir.ops import Op
from lacewing.ir.plates import Memory, Step
from lacewing.ir.statements import INPUT
from lacewing.ir.tensor import Tensor
from lacewing.native.linkage import Linkage
from lacewing.native.module import module_text

SIZE = 9


class RandomPlate:
    """One expression of a vector, whether that is unknown or data. Axes are bound repeatedly."""

    def __init__(self, seed, x):
        self.rng, self.x = np.random.default_rng(seed), x
        self.axes = [Axis(size) for size in self.rng.choice([1, 2, 3, 3, 5, 9, 17], 4)]
        plate = self.some_of(self.axes[:2])
        self.result = Tensor(tuple(plate), self.expression(plate, 4))

    def one_of(self, options):
        return options[self.rng.integers(len(options))]

    def some_of(self, axes):
        return [axis for axis in axes if self.rng.random() < 0.75]

    def positions(self, size, free):
        axes = self.some_of(free)
        return table(self.rng.integers(size, size=[axis.size for axis in axes]), axes)

    def expression(self, free, depth):
        if depth == 0:
            axes = self.some_of(free)
            weights = table(self.rng.uniform(0.5, 1, [axis.size for axis in axes]), axes)
            return self.x[self.positions(SIZE, free)] * weights
        axis = self.one_of(self.axes)

        def part(*bound):
            return self.expression(list(dict.fromkeys([*free, *bound])), depth - 1)

        match self.rng.integers(10):
            case 0:
                return self.one_of([f.logistic, f.softplus, f.sin])(part())
            case 1:
                return part() * self.expression(self.some_of(free), depth - 1)
            case 2:
                shared = part(axis)
                return f.where(self.positions(2, free) > 0, fold(Fold.SUM, axis, shared), part())
            case 3:
                return fold(Fold.SUM, axis, part(axis)) / axis.size
            case 4:
                return fold(Fold.PRODUCT, axis, 0.5 + f.logistic(part(axis)))
            case 5:
                return self.one_of([log_sum_exp, self.largest])(axis, part(axis))
            case 6:
                chosen = 1 + f.floor(axis.size * (0.01 + 0.97 * f.logistic(part())))
                return pick(axis, part(axis), subscript(chosen, Subscript(None, axis.size)))
            case 7:
                return gather(axis, f.exp(f.tanh(part(axis))), self.positions(axis.size, free))
            case 8:
                ordered = linalg.sort(Tensor((axis,), part(axis)))
                return ordered[self.positions(axis.size, free)]
        short = Axis(self.one_of([1, 2, 3]))
        v = Tensor((short,), f.tanh(part(short)))
        square = Tensor.build(v.shape * 2, lambda i, j: v[i] * v[j] + f.equal(i, j))
        entry = linalg.inverse(square)[self.positions(short.size, free), 0]
        return entry + linalg.log_determinant(square)

    @staticmethod
    def largest(axis, body):
        return fold(Fold.MAXIMUM, axis, body)


@pytest.mark.parametrize("seed", range(40))
def test_random_plates(seed, monkeypatch):
    monkeypatch.setattr(hoist, "_LARGE_SUM", 1)
    x, processor = np.random.default_rng(seed).normal(size=SIZE), PROCESSORS[seed % len(PROCESSORS)]

    def function(x):
        return RandomPlate(seed, x).result

    def folded(x):
        return function(Tensor.of(x)).values()

    found = run_native(function, x, whole=True, processor=processor)
    np.testing.assert_allclose(found, folded(x), rtol=1e-10, atol=1e-12)
    (gradient,) = native_gradient(function, x, whole=True, processor=processor)
    expected = finite_differences(lambda x: folded(x).sum(), x, 1e-7)
    np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-5)


def test_an_axis_that_is_both_free_and_bound():
    def centred_twice(x):
        (axis,) = x.axes
        once = x.body - fold(Fold.SUM, axis, x.body)
        return Tensor(x.axes, once * fold(Fold.SUM, axis, once * x.body))

    x = np.random.default_rng(0).normal(size=12)
    expected = (x - x.sum()) * ((x - x.sum()) @ x)
    np.testing.assert_allclose(run_native(centred_twice, x, whole=True), expected)


def test_a_product_read_along_two_axes_is_computed_once_but_its_transpose_apart():
    rng = np.random.default_rng(0)
    a, x = rng.normal(size=(40, 40)), rng.normal(size=40)

    def products(x):
        i, j, matrix = Axis(40), Axis(40), Tensor.of(a)
        along_i, along_j = (total(40, lambda k, r=r: matrix[r.index, k] * x[k]) for r in (i, j))
        transposed = total(40, lambda k: matrix[k, j.index] * x[k])
        return Tensor((i, j), along_i * along_j + transposed)

    expected = np.outer(a @ x, a @ x) + x @ a
    np.testing.assert_allclose(run_native(products, x, whole=True), expected)
    axis = Axis(40)
    both = products(Tensor((axis,), INPUT[axis.index]))
    stages = plan([Step(both.axes, both.body)], Memory())
    assert sum(step.value.op is Op.REDUCE for stage in stages for step in stage.steps) == 2


@pytest.mark.parametrize("processor", PROCESSORS, ids=str)
@pytest.mark.parametrize("last", [0.5, 0.1, 1e300])
def test_a_large_table_is_narrowed_only_if_nothing_is_lost(processor, last):
    rng = np.random.default_rng(0)
    a, x = rng.normal(size=(301, 299)).astype(np.float32).astype(float), rng.normal(size=299)
    a[-1, -1] = last

    def product(x):
        row, matrix = Axis(301), Tensor.of(a)
        return Tensor((row,), total(299, lambda k: matrix[row.index, k] * x[k]))

    options = {"whole": True, "processor": processor}
    np.testing.assert_allclose(run_native(product, x, **options), a @ x, rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose(native_gradient(product, x, **options)[0], a.sum(0), rtol=1e-12)


def test_a_product_with_a_zero_has_a_gradient():
    x = np.r_[2.0, 0, np.ones(10), 3]
    (gradient,) = native_gradient(lambda x: x.fold(Fold.PRODUCT), x, whole=True)
    np.testing.assert_array_equal(gradient, 6 * (x == 0))


def test_a_search_finds_the_least_real():
    x = np.array([-1e200, -8, -1e-200, 0.001, 27, 1e30])
    roots = run_native(lambda x: search(lambda t: t * t * t >= x, -1e100, 1e100), x)
    np.testing.assert_allclose(roots, np.cbrt(x), rtol=1e-15)
    steps = run_native(lambda x: search(lambda t: f.floor(t) >= x, 0, 10), [-3, 2.5, 7, 99])
    np.testing.assert_array_equal(steps, [0, 3, 7, 10])


def test_a_search_may_read_sums_and_has_no_gradient():
    def function(x):
        return x.map(lambda own: own * search(lambda t: f.exp(t) >= x.sum() + own, -50, 50))

    x = np.arange(1.0, 12)
    np.testing.assert_allclose(run_native(function, x, whole=True), x * np.log(x.sum() + x))
    np.testing.assert_allclose(native_gradient(function, x, whole=True)[0], np.log(x.sum() + x))


@pytest.mark.parametrize("processor", PROCESSORS, ids=str)
def test_big_models_of_one_form_share_their_code(processor):
    def text(rows, groups):
        rng, row, group, memory = np.random.default_rng(rows), Axis(rows), Axis(groups), Memory()
        x, effect = Tensor.of(rng.normal(size=(rows, 3))), INPUT[4 + group.index]
        own = gather(group, effect * f.exp(INPUT[3]), table(rng.integers(groups, size=rows), [row]))
        predictor = own + total(3, lambda k: x[row.index, k] * INPUT[k])
        y = table(rng.integers(2, size=rows), [row])
        steps = [Step((row,), y * predictor - f.softplus(predictor)), Step((group,), -(effect**2))]
        body = differentiate(lower(plan(steps, memory), memory), lift(4))
        return module_text({"kernel": body}, Linkage(processor))

    assert text(10_000, 3000) == text(50_001, 4567)
