import dataclasses
import threading

import numpy as np
import pytest
from samplers import targets
from samplers.targets import make_target, scattered

from lacewing.samplers import Sampler, ensemble


def warmed(seed=1, dimension=40, iterations=None, chains=4, **options):
    target = make_target(targets.tied_normal, dimension, 5, chains=chains)
    sampler = Sampler(target, scattered(target), seed, **options)
    sampler.warm_up(iterations)
    return sampler


@pytest.mark.parametrize("dimension", [5, 100])
def test_draws_do_not_depend_on_cores_or_batches(dimension, monkeypatch):
    first = warmed(dimension=dimension)
    expected = first.draw(200)
    monkeypatch.setattr(ensemble, "available_cores", lambda: 4)
    monkeypatch.setattr(ensemble, "BATCH_SECONDS", 1e-4)
    monkeypatch.setattr(ensemble, "_UNTHREADED_SECONDS", 0)
    second = warmed(dimension=dimension)
    parts = [second.draw(n) for n in (1, 0, 199)]
    for name, values in dataclasses.asdict(expected).items():
        np.testing.assert_array_equal(values, np.hstack([getattr(part, name) for part in parts]))
    assert first.evaluations == second.evaluations


def test_seeds_and_chains_differ():
    draws = np.concatenate([warmed(seed).draw(1).positions for seed in (1, 2)])
    assert len(np.unique(draws)) == draws.size


def test_thinning_keeps_the_last_draw_and_every_divergence():
    def draw(n, thin):
        target = make_target(targets.funnel, 3, 3, 1)
        sampler = Sampler(target, scattered(target), seed=1)
        sampler.warm_up(200)
        return sampler.draw(n, thin)

    every, thinned = draw(3000, 1), draw(1000, 3)
    np.testing.assert_array_equal(thinned.positions, every.positions[:, 2::3])
    assert thinned.divergent.sum() == every.divergent.sum() > 0
    assert thinned.steps.sum() == every.steps.sum()


@pytest.mark.parametrize("chains", [1, 4])
@pytest.mark.parametrize("iterations", [0, 1, 2, 7, 20, 61, 150, 20_000])
def test_warm_up_of_a_given_length(iterations, chains):
    reports = []
    sampler = warmed(dimension=3, iterations=iterations, chains=chains, progress=reports.append)
    assert sum(reports) == sampler.iterations == iterations
    assert sampler.draw(200).accept.mean() > 0.3
    assert sum(reports) == iterations + 200


def test_positions_can_be_set():
    sampler = warmed(max_depth=1)
    sampler.positions = np.tile([1000.0, -1000.0], (4, 20))
    assert (sampler.draw(1).log_density < -1000).all()


def test_interrupt_leaves_no_thread_running():
    def interrupt(count):
        reports.append(count)
        if len(reports) == 2:
            raise KeyboardInterrupt

    reports, threads = [], threading.active_count()
    sampler = warmed(iterations=0, progress=interrupt)
    with pytest.raises(KeyboardInterrupt):
        sampler.draw(10, thin=10**9)
    assert threading.active_count() == threads


def test_impossible_start_stays_put_and_diverges():
    sampler = Sampler(make_target(targets.log_gamma, 2, [1, 1]), np.full((4, 2), 1e4), seed=1)
    sampler.warm_up()
    draws = sampler.draw(10)
    assert draws.divergent.all()
    assert (draws.positions == 1e4).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"starts": np.zeros((4, 2))}, r"Expected positions \(4, 3\), found \(4, 2\)"),
        ({"target_accept": 1.0}, "target_accept"),
        ({"max_depth": 0}, "max_depth"),
    ],
)
def test_bad_options(options, message):
    target = make_target(targets.tied_normal, 3, 0)
    with pytest.raises(ValueError, match=message):
        Sampler(target, **{"starts": scattered(target), "seed": 1} | options)
