"""Checkpoints, `lacewing resume`, `lw.open`, `lacewing export` and executors."""

import contextlib
import shutil
from functools import partial

import numpy as np
import pandas as pd
from timing import EXAMPLES, Case

import lacewing as lw
from lacewing.model.executors import connect, run_all

PROGRAM = EXAMPLES / "lip_cancer.bug"
AREAS = {"small": 56, "large": 1_000}
OPTIONS = {"draws": 2000, "seed": 1, "monitor": "beta0,theta", "progress": False}
RUN = ["run", PROGRAM, "areas.csv", "--draws", 2000, "--seed", 1, "--monitor", "beta0,theta"]


def write_areas(count):
    random = np.random.default_rng(1)
    expected = random.gamma(4, 5, count)
    observed = random.poisson(expected * random.lognormal(0, 0.5, count))
    pd.DataFrame({"observed": observed, "expected": expected}).to_csv("areas.csv", index=False)


def sample(**options):
    return lw.load(PROGRAM, "areas.csv").sample(**OPTIONS | options)


def write_fit(count, **options):
    """Twice, since the call and the command each change theirs."""
    write_areas(count)
    with contextlib.suppress(KeyboardInterrupt):
        sample(out="fit", **options)
    shutil.copytree("fit", "copy")


def stop_late(stage, done, total):
    if stage == "Sampling" and done == total == OPTIONS["draws"]:
        raise KeyboardInterrupt


def fit_eight(executor=None):
    model = lw.load(PROGRAM, "areas.csv")

    def fit(seed):
        return model.sample(**OPTIONS | {"seed": seed, "draws": 250})

    return run_all(fit, [(seed,) for seed in range(8)], executor)


def fit_eight_on_dask():
    """With the start of two workers, which here are threads that exchange pickles over TCP."""
    from distributed import LocalCluster

    where = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **where)
    with cluster, connect(cluster.scheduler_address) as executor:
        return fit_eight(executor)


def cases(size, count):
    def case(name, python, command=None, prepare=write_fit):
        return Case(f"{name}: {size}, {count:,} areas", python, command, partial(prepare, count))

    def run_then_save():
        return sample().save("plain")

    yield case("run, then save", run_then_save, prepare=write_areas)
    yield case("run with checkpoints", partial(sample, out="fit"), RUN, write_areas)
    stopped = partial(write_fit, progress=stop_late)
    yield case("resume near the end", lambda: lw.resume("fit"), ["resume", "copy"], stopped)
    yield case("extend", lambda: lw.resume("fit", draws=3000), ["resume", "copy", "--draws", 3000])
    yield case("open, and compute a node", lambda: lw.open("fit")["RR"])
    for kind in ("csv", "coda", "shareable"):
        command = ["export", "fit", "--format", kind]
        yield case(f"export {kind}", lambda kind=kind: lw.export("fit", "out", kind), command)
    yield case("eight fits on threads", fit_eight, prepare=write_areas)
    yield case("eight fits on Dask", fit_eight_on_dask, prepare=write_areas)


CASES = [case for size, count in AREAS.items() for case in cases(size, count)]
