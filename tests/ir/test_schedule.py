"""Work on the rows of plates, against brute force."""

import numpy as np
import pytest
from support import finite_differences, frame_of

from lacewing.gradient.reverse import differentiate
from lacewing.ir import functions as f
from lacewing.ir.expr import Axis, lift, table
from lacewing.ir.forms import substitute, total
from lacewing.ir.knots import CycleError
from lacewing.ir.loops import lower, plan
from lacewing.ir.plates import NODES, Memory, Step, distinct, row_numbers, select
from lacewing.ir.schedule import Dependencies, schedule, strongly_connected
from lacewing.ir.statements import INPUT
from lacewing.ir.tensor import Tensor

seeds = pytest.mark.parametrize("seed", range(20))


def closure(links):
    """Whether one can be reached from another, in any number of links, including none."""
    reach = links | np.eye(len(links), dtype=bool)
    for k in range(len(links)):
        reach |= reach[:, k, None] & reach[k]
    return reach


class Network:
    """Elements that each depend on two earlier ones, dealt at random to steps of several shapes."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        shapes = [[(), (1,), (5,), (3, 4), (1, 2), (30,)][k] for k in rng.integers(6, size=4)]
        counts = [int(np.prod(shape)) for shape in shapes]
        self.size = size = 2 + sum(counts)
        self.memory = Memory()
        self.memory.reserve(size)
        self.memory.fix(np.arange(2), np.array([0.3, -0.6]))
        self.parents = rng.integers(np.maximum(np.arange(size), 1), size=(2, size))
        self.links = np.zeros((size, size), bool)
        self.links[np.arange(2, size), self.parents[:, 2:]] = True
        dealt = 2 + (rng.permutation(size - 2) if seed % 4 else np.arange(size - 2))
        parts = np.split(dealt, np.cumsum(counts)[:-1])
        steps = [self.step(own.reshape(shape)) for own, shape in zip(parts, shapes, strict=True)]
        self.steps = steps[::-1]

    def step(self, own):
        plate = tuple(map(Axis, own.shape))
        parents, target = Axis(2), table(own, plate)
        both = Tensor((parents,), NODES[table(self.parents[:, own], (parents, *plate))])
        mixed = total(2, lambda k: both[k] * (k + 1)) + f.exp(INPUT[0]) * INPUT[target]
        return Step(plate, f.logistic(mixed), target)

    def values(self, x):
        values = np.r_[0.3, -0.6, np.zeros(self.size - 2)]
        for k in range(2, self.size):
            mixed = values[self.parents[:, k]] @ [1, 2] + np.exp(x[0]) * x[k]
            values[k] = 1 / (1 + np.exp(-mixed))
        return values

    def elements(self, masks):
        chosen = np.zeros(self.size, bool)
        for step, mask in masks.items():
            chosen[step.target.over(step.plate)] = mask.over(step.plate)
        return chosen


@seeds
def test_upstream_and_downstream(seed):
    network = Network(seed)
    dependencies, reach = Dependencies(network.steps, network.size), closure(network.links)
    for marked in network.rng.random((4, network.size)) < 0.1:
        above = network.elements(dependencies.upstream({}, marked.copy()))
        np.testing.assert_array_equal(above[2:], (marked @ reach)[2:])
        below = network.elements(dependencies.downstream(marked.copy()))
        np.testing.assert_array_equal(below, network.links @ reach @ marked)


@seeds
def test_a_schedule_runs_each_row_once_and_after_what_it_reads(seed):
    network = Network(seed)
    done = [0, 1]
    for stage in schedule(network.steps, network.size):
        written = [step.target.over(step.plate).ravel() for step in stage.steps]
        bounds = stage.bounds or [[0, len(written[0])]]
        for level in range(len(bounds[0]) - 1):
            for rows, ends in zip(written, bounds, strict=True):
                now = rows[ends[level] : ends[level + 1]]
                assert np.isin(network.parents[:, now], done).all()
                done += now.tolist()
    assert sorted(done) == list(range(network.size))


@seeds
def test_a_recurrence_and_its_gradient_in_native_code(seed):
    network, axis = Network(seed), Axis(7)
    wanted, x = network.rng.integers(network.size, size=7), network.rng.normal(size=network.size)
    term = Step((axis,), NODES[table(wanted, [axis])] ** 2)
    body = lower(plan([term, *network.steps], network.memory), network.memory)

    def target(x):
        return (network.values(x)[wanted] ** 2).sum()

    gradient = np.empty(network.size)
    frame = frame_of(differentiate(body, lift(network.size)))
    assert frame.run("kernel", x, gradient) == pytest.approx(target(x))
    np.testing.assert_allclose(gradient, finite_differences(target, x), atol=1e-7)


def test_a_cycle_names_its_elements():
    axis = Axis(5)
    step = Step((axis,), NODES[table([1, 2, 3, 1, 5], [axis])], axis.index)
    with pytest.raises(CycleError) as caught:
        schedule([step], 6)
    assert [element for _, element in caught.value.members] == [1, 2, 3]


@seeds
def test_strongly_connected_groups(seed):
    links = np.random.default_rng(seed).random((15, 15)) < 0.1
    groups = strongly_connected({k: np.flatnonzero(row).tolist() for k, row in enumerate(links)})
    place = np.array([next(n for n, group in enumerate(groups) if k in group) for k in range(15)])
    reach = closure(links)
    np.testing.assert_array_equal(place[:, None] == place, reach & reach.T)
    assert (place[:, None] >= place)[links].all()


def test_select_keeps_just_the_chosen_rows():
    rng = np.random.default_rng(0)
    for _ in range(200):
        shape = rng.integers(1, 5, size=rng.integers(4))
        plate, mask = tuple(map(Axis, shape)), np.ones(shape, bool)
        for _ in range(2):
            mask &= rng.random(np.where(rng.random(len(shape)) < 0.5, shape, 1)) < 0.7
        chosen = select(plate, table(mask, plate))
        rows = substitute(row_numbers(plate), chosen[1]).over(chosen[0]).ravel() if chosen else []
        assert sorted(rows) == np.flatnonzero(mask).tolist()


def test_distinct_finds_the_first_row_of_each_kind():
    rng = np.random.default_rng(0)
    for count in rng.integers(1, 60, size=100):
        columns = [
            rng.choice([0.5, np.nan], (2, count)),
            rng.integers(-1, 2, size=count),
            rng.random(count) < 0.5,
        ]
        rows = [row.tobytes() for row in np.vstack(columns).T]
        kinds = list(dict.fromkeys(rows))
        first, kind = distinct(columns)
        assert first.tolist() == [rows.index(row) for row in kinds]
        assert kind.tolist() == [kinds.index(row) for row in rows]
