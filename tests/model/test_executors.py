"""Many fits give the same results wherever they run."""

import os
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lacewing as lw
from lacewing.cli import main
from lacewing.model import executors
from lacewing.model.executors import connect, run_all

pytestmark = pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "scheduler_port": 0}
    web = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with distributed.LocalCluster(**options, dashboard_address=None, scheduler_kwargs=web) as own:
        yield own


def test_a_worker_killed_in_mid_run_changes_no_result(normal_means, cluster, tmp_path):
    test_process, victim = os.getpid(), tmp_path / "victim"

    def fit(model, seed):
        def progress(stage, done, total):
            if (
                stage == "Sampling"
                and seed == 2
                and os.getpid() != test_process
                and not victim.exists()
            ):
                victim.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)

        return model.sample(draws=200, seed=seed, monitor="mu", progress=progress), os.getpid()

    jobs = [(normal_means, seed) for seed in range(5)]
    with connect(cluster.scheduler_address) as executor:
        remote = run_all(fit, jobs, executor)
    assert remote[2][1] not in (test_process, int(victim.read_text()))
    for (there, _), (here, _) in zip(remote, run_all(fit, jobs), strict=True):
        np.testing.assert_array_equal(there["mu"], here["mu"])
        np.testing.assert_array_equal(there["total"], here["total"])


def test_a_command_gives_the_same_table_on_a_scheduler(
    normal_means, cluster, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # or `main` would leave it set
    normal_means.sample(draws=500, seed=1, out=tmp_path / "fit")
    words = ["sensitivity", str(tmp_path / "fit"), "--prior", "mu=dnorm(0, 0.1)", "--out"]
    before = cluster.scheduler.n_tasks
    main([*words, str(tmp_path / "there"), "--scheduler", cluster.scheduler_address])
    assert cluster.scheduler.n_tasks > before
    main([*words, str(tmp_path / "here")])
    there, here = [(tmp_path / name / "other_priors.csv").read_text() for name in ("there", "here")]
    assert there == here and "mu[3]" in here


def test_a_mistake_found_by_a_worker_keeps_its_line(cluster):
    with cluster.get_client() as client, pytest.raises(lw.ModelError, match=r"line 2.*dnrom"):
        run_all(lw.Model, [("model {\n x ~ dnrom(0, 1) }",)], client)


def test_a_failure_ends_fits_that_would_go_on_for_days(normal_means):
    is_sampling = threading.Event()

    def fit(fails):
        if fails and is_sampling.wait(300):
            raise lw.ModelError(None, "This one failed.")
        normal_means.sample(draws=1000, thin=10**9, progress=lambda *_: is_sampling.set())

    with ThreadPoolExecutor(2) as two, pytest.raises(lw.ModelError, match="This one"):
        run_all(fit, [(False,), (True,), (False,), (False,)], two)


def test_a_failure_also_frees_the_workers_of_a_cluster(normal_means, cluster, tmp_path):
    def fit(fails):
        while fails and not (tmp_path / "begun").exists():
            time.sleep(0.01)
        if fails:
            raise lw.ModelError(None, "This one failed.")
        try:
            normal_means.sample(thin=10**9, progress=lambda *_: (tmp_path / "begun").touch())
        finally:
            (tmp_path / "ended").touch()

    with cluster.get_client() as client:
        client.wait_for_workers(2)
        with pytest.raises(lw.ModelError, match="This one"):
            run_all(fit, [(False,), (True,)], client)
    deadline = time.monotonic() + 120
    while not (tmp_path / "ended").exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_an_address_with_no_scheduler_is_explained(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "_PATIENCE_SECONDS", 0.3)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))  # held but not listening, so nothing else can answer
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        with pytest.raises(lw.ModelError, match="no Dask scheduler answers"), connect(address):
            pass


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(lw.ModelError, match=r"pip .*install.*dask"), connect("unused"):
        pass
