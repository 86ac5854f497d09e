import numpy as np
import pytest
from scipy import stats
from support import native_draws, run_native

from lacewing.distributions.graph import STREAM
from lacewing.ir import functions as f
from lacewing.ir.expr import Axis, lift
from lacewing.ir.plates import Memory, Step
from lacewing.ir.random import Random, mix
from lacewing.ir.statements import OUTPUT
from lacewing.ir.tensor import Tensor
from lacewing.native.batches import Batch, stream_number

COUNT = 20_000


def assert_independent_uniforms(a, b):
    cells = np.histogram2d(a.ravel(), b.ravel(), bins=10, range=[(0, 1), (0, 1)])[0]
    assert stats.chisquare(cells.ravel()).pvalue > 1e-4


def test_mix_gives_the_first_output_of_splitmix64():
    assert int(mix(lift(0x9E3779B97F4A7C15 - 2**64)).payload) % 2**64 == 0xE220A8397B1DCDAF


def test_uniforms_are_independent_between_rows_and_seeds():
    u, other = (native_draws(Random.uniform, COUNT, seed) for seed in (1, 2))
    assert u.min() > 0 and u.max() < 1
    assert stats.kstest(u, "uniform").pvalue > 1e-4
    assert_independent_uniforms(u[::2], u[1::2])
    assert_independent_uniforms(u, other)
    np.testing.assert_array_equal(u, native_draws(Random.uniform, COUNT, 1))


def test_elements_of_a_row_share_nothing_with_other_rows():
    u = native_draws(lambda random: Tensor.build([4], lambda k: random.at(k).uniform()), COUNT, 1)
    assert len(np.unique(u)) == u.size
    assert_independent_uniforms(u[:, 0], u[:, 1])
    assert_independent_uniforms(u[1:, 0], u[:-1, 1])


def test_successive_calls_are_independent_however_many():
    axis = Axis(100)
    random = Random(lift(1)).at(axis.index)
    u = np.array([random.uniform().over([axis]) for _ in range(300)])
    assert len(np.unique(u)) == u.size
    assert_independent_uniforms(u[::2], u[1::2])


def test_successive_normals_are_independent():
    def pair(random):
        return Tensor.build([2], lambda k: f.where(k < 1, random.normal(), random.normal()))

    assert_independent_uniforms(*stats.norm.cdf(native_draws(pair, COUNT, 1)).T)


def test_each_row_of_a_batch_has_its_own_stream():
    axis = Axis(2)
    step = Step((axis,), Random(mix(STREAM[0])).at(axis.index).uniform(), axis.index, OUTPUT)
    batch = Batch([step], Memory(), 2)
    frame, start = batch.module.frame(), stream_number(1, 2)
    u = batch.run(frame, np.zeros((COUNT, 1)), start)
    assert_independent_uniforms(u[::2], u[1::2])
    np.testing.assert_array_equal(batch.run(frame, np.zeros((3, 1)), start + 5), u[5:8])
    assert_independent_uniforms(u, batch.run(frame, np.zeros((COUNT, 1)), stream_number(2, 1)))


@pytest.mark.parametrize(
    ("draw", "exact"),
    [
        (Random.normal, stats.norm()),
        (lambda random: random.gamma(0.3), stats.gamma(0.3)),
        (lambda random: random.gamma(50), stats.gamma(50)),
        (lambda random: random.poisson(3), stats.poisson(3)),
        (lambda random: random.poisson(1e10), stats.poisson(1e10)),
        (lambda random: random.binomial(0.2, 9), stats.binom(9, 0.2)),
        (lambda random: random.binomial(0.7, 5000), stats.binom(5000, 0.7)),
    ],
)
def test_variates_follow_their_distributions(draw, exact):
    x, cuts = native_draws(draw, COUNT, 3), exact.ppf(np.linspace(0.02, 0.98, 25))
    np.testing.assert_allclose((x[:, None] <= cuts).mean(0), exact.cdf(cuts), atol=2 / COUNT**0.5)


def test_invalid_parameters_give_nan():
    random = Random(lift(1))
    assert np.isnan(run_native(random.gamma, [-1, np.nan, np.inf])).all()
    assert np.isnan(run_native(random.poisson, [-1, np.nan])).all()
    p, n = [-0.1, 1.1, np.nan, 0.5, 0.5, 0.5], [3, 3, 3, -1, np.nan, np.inf]
    assert np.isnan(run_native(random.binomial, p, n)).all()
    np.testing.assert_array_equal(run_native(random.binomial, [0, 1, 0.5], [3, 3, 0]), [0, 3, 0])
