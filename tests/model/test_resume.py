"""A run that is stopped anywhere, and resumed, gives the draws of one that never was."""

import numpy as np
import pytest

import lacewing as lw
from lacewing.model import checkpoint
from lacewing.samplers import chain, ensemble
from lacewing.structure import Passes

pytestmark = pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")

EFFECTS = """model {
  s ~ dunif(0, 5)
  for (i in 1:4) { b[i] ~ dnorm(0, pow(s, -2))  y[i] ~ dnorm(b[i], 1)  again[i] ~ dnorm(b[i], 1) }
}"""
RIDGE = "model { a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  y ~ dnorm(a + b, 2000) }"
# The program, its data, the options, and what a note of the unbroken run must say.
RUNS = {
    "effects, thinned": (EFFECTS, {"y": [-3, 0, 1, 4]}, {"draws": 1200, "thin": 3}, ""),
    "grown and halved": (RIDGE, {"y": 2}, {"passes": Passes(gradients=False), "ess": 100}, ""),
    "scouted": (
        "model { x ~ dnorm(3, 1)  y ~ dnorm(x * x, 1) }",
        {"y": 25},
        {"inits": [{"x": 5}, {"x": -5}]},
        "several modes",
    ),
    "retuned": (
        "model { x ~ dnorm(0, 1)  y ~ dnorm(exp(20 * x), 1) }",
        {"y": 0},
        {"target_accept": 0.6},
        "target_accept",
    ),
    "walls": ("model { p ~ dnorm(0, 1)  r ~ dbin(p, 3) }", {"r": 0}, {}, "one unknown updated"),
    "frozen": (
        "model { a ~ dbern(0.5)  b ~ dbern(0.5)  m ~ dnorm(a, 1)  x ~ dnorm(m, 1)"
        "        y ~ dbern(equals(a, b)) }",
        {"x": 0, "y": 1},
        {"passes": Passes(summing_out=False), "inits": [{"a": 0, "b": 0}], "draws": 300},
        "only together",
    ),
    "cut": (
        "model { a ~ dnorm(0, 1)  x ~ dnorm(a, 1)  b ~ dnorm(cut(a), 1)  y ~ dnorm(b, 1) }",
        {"x": 1, "y": 3},
        {"draws": 200},
        "",
    ),
}


@pytest.fixture
def transitions(monkeypatch):
    """Counts those that are really sampled, in batches so short that they end mid-stretch."""
    counts, advance = [], chain.Chain.advance

    def counting(self, stretch, done, budget):
        now = advance(self, stretch, done, 2500 + len(counts) % 7 * 300)
        counts.append(now - done)
        return now

    monkeypatch.setattr(chain.Chain, "advance", counting)
    monkeypatch.setattr(ensemble, "BATCH_SECONDS", 1e-9)
    monkeypatch.setattr(ensemble, "available_cores", lambda: 1)
    return counts


def stop_after(transitions, more):
    limit = sum(transitions) + more

    def listener(stage, done, total):
        if sum(transitions) >= limit:
            raise KeyboardInterrupt

    return listener


def assert_same_draws(found, expected):
    found, expected = found.posterior, expected.posterior
    np.testing.assert_equal((found.variables, found.stats), (expected.variables, expected.stats))


@pytest.fixture(scope="module")
def effects():
    return lw.Model(EFFECTS, {"y": [-3, 0, 1, 4]})


@pytest.fixture
def stopped(effects, transitions, tmp_path):
    with pytest.raises(KeyboardInterrupt) as stop:
        effects.sample(draws=3000, seed=1, out=tmp_path, progress=stop_after(transitions, 6000))
    assert stop.value.__notes__ == [f"To carry on: lacewing resume {tmp_path}"]
    return tmp_path


@pytest.mark.parametrize("name", RUNS)
def test_many_stops_change_no_draw_and_lose_little_work(name, transitions, tmp_path):
    program, data, options, note = RUNS[name]
    model = lw.Model(program, data)
    whole = model.sample(seed=1, out=tmp_path / "whole", progress=False, **options)
    assert note in " ".join(whole.notes)
    needed, folder, fit, stops = sum(transitions), tmp_path / "broken", None, 0
    transitions.clear()
    with pytest.raises(KeyboardInterrupt):
        model.sample(seed=1, out=folder, progress=stop_after(transitions, 150), **options)
    while fit is None:
        try:
            fit = lw.resume(folder, progress=stop_after(transitions, needed // 3))
        except KeyboardInterrupt:
            stops += 1
            assert stops < 8
    assert stops >= 2
    assert sum(transitions) < 1.6 * needed
    assert_same_draws(lw.open(folder), whole)
    assert fit.notes == whole.notes
    assert sorted(path.name for path in folder.iterdir()) == [
        "fit.nc",
        "summary.csv",
        "verdict.txt",
    ]


@pytest.mark.parametrize("name", ["effects, thinned", "walls", "cut"])
def test_a_longer_run_is_the_one_that_would_have_been_run(name, tmp_path):
    program, data, options, _ = RUNS[name]
    model, options = lw.Model(program, data), options | {"seed": 1, "progress": False}
    model.sample(**options | {"draws": 1000, "out": tmp_path})
    lw.resume(tmp_path, draws=1100)
    assert_same_draws(lw.resume(tmp_path, draws=1300), model.sample(**options | {"draws": 1300}))


def test_extension_keeps_a_metric_that_is_not_diagonal():
    model = lw.Model(RIDGE, {"y": 2})
    longer = model.sample(draws=100, seed=1).extend(draws=200)
    assert longer.run.sampler.description == "dense"
    assert_same_draws(longer, model.sample(draws=200, seed=1))


def test_an_extension_may_need_more_passes_of_a_loop_than_were_traced(tmp_path):
    program = "generated quantities { int n = 0; while (bernoulli_rng(0.3) == 0) n += 1; }"
    short = lw.Model(program).sample(draws=2, seed=1, out=tmp_path)
    longer = lw.resume(tmp_path, draws=2000)
    assert longer.run.program.unrolled > short.run.program.unrolled
    np.testing.assert_array_equal(longer["n"][:, :2], short["n"])
    assert longer["n"].mean() == pytest.approx(0.7 / 0.3, abs=0.12)


def test_a_stopped_extension_leaves_the_fit_and_can_be_resumed(effects, transitions, tmp_path):
    short = effects.sample(draws=200, seed=1, out=tmp_path)
    (tmp_path / "report.html").write_text("of 200 draws")
    with pytest.raises(KeyboardInterrupt):
        lw.resume(tmp_path, ess=5000, progress=stop_after(transitions, 3000))
    assert_same_draws(lw.open(tmp_path), short)
    longer = lw.resume(tmp_path)
    assert_same_draws(longer, short.extend(ess=5000))
    np.testing.assert_array_equal(longer["again"][:, :200], short["again"])
    assert longer.summary()["ess_tail"].min() >= 5000
    assert [path.name for path in tmp_path.glob("*.html")] == ["report-200-draws.html"]


def test_a_finished_run_is_left_alone_unless_more_is_asked(effects, tmp_path):
    fit = effects.sample(draws=50, seed=1, out=tmp_path)
    assert_same_draws(lw.resume(tmp_path / "fit.nc"), fit)
    with pytest.raises(lw.ModelError, match="for 20 more, that is 70"):
        lw.resume(tmp_path, draws=20)


def test_an_unfinished_run_is_neither_opened_nor_overwritten_unasked(effects, stopped):
    for attempt in (lambda: lw.open(stopped), lambda: effects.sample(out=stopped)):
        with pytest.raises(lw.ModelError, match="lacewing resume"):
            attempt()
    effects.sample(draws=10, out=stopped, overwrite=True)
    assert lw.resume(stopped)["s"].shape == (4, 10)


def test_an_overwrite_that_fails_loses_neither_a_run_nor_a_result(effects, stopped):
    def fail_to_overwrite():
        with pytest.raises(lw.ModelError, match="has no nothing"):
            effects.sample(monitor="nothing", out=stopped, overwrite=True)

    fail_to_overwrite()
    fit = lw.resume(stopped)
    fail_to_overwrite()
    assert_same_draws(lw.resume(stopped), fit)
    assert fit["s"].shape == (4, 3000)


def test_a_folder_has_one_writer(effects, tmp_path):
    stages = set()

    def intrude(stage, done, total):
        stages.add(stage)
        for attempt in (
            lambda: lw.resume(tmp_path),
            lambda: effects.sample(out=tmp_path, overwrite=True),
        ):
            with pytest.raises(lw.ModelError, match="another run is writing"):
                attempt()

    effects.sample(draws=10, out=tmp_path, progress=intrude)
    assert stages == {"Warming up", "Sampling"}


def test_a_write_that_was_cut_short_is_ignored(effects, stopped, monkeypatch):
    with next(stopped.glob("*/1/draws")).open("ab") as log:
        log.write(b"half a row")
    monkeypatch.setattr(checkpoint, "SHORTEST_WAIT", 0)

    def stop(stage, done, total):
        if done > 2500:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lw.resume(stopped, progress=stop)
    assert_same_draws(lw.resume(stopped), effects.sample(draws=3000, seed=1))


def test_a_damaged_log_is_refused_and_the_advice_works(effects, stopped):
    for name in ("state", "draws"):
        whole = (log := next(stopped.glob(f"*/1/{name}"))).read_bytes()
        for damaged in (b"", whole[:-40], whole[:-40] + bytes([whole[-40] ^ 1]) + whole[-39:]):
            log.write_bytes(damaged)
            with pytest.raises(lw.ModelError, match=r"(?s)damaged.*Delete .*state"):
                lw.resume(stopped)
        log.write_bytes(whole)
    log.with_name("state").unlink()
    assert_same_draws(lw.resume(stopped), effects.sample(draws=3000, seed=1))


def test_draws_of_another_density_are_not_played_back(stopped):
    job = next(stopped.glob("*/1/job"))
    sound = job.read_bytes()
    job.write_bytes(sound.replace(b"y[i] ~ dnorm(b[i], 1)", b"y[i] ~ dnorm(b[i], 2)"))
    with pytest.raises(lw.ModelError, match="damaged"):
        lw.resume(stopped)
    job.write_bytes(job.read_bytes()[:-1])  # with no checksum, as if it had been written so
    with pytest.raises(lw.ModelError, match="would not have sampled"):
        lw.resume(stopped)
    job.write_bytes(sound)
    assert lw.resume(stopped).converged
