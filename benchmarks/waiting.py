"""What a user waits for: a whole small run, chains on two cores, and a large summary. Linux only.

Exits 1 if a target is missed.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from processes import in_fresh_process, print_heading, print_row

HERE = Path(__file__).parent
LIP_CANCER = [HERE.parent / "examples" / f"lip_cancer.{ending}" for ending in ("bug", "csv")]
MONITORED, ESS = ["beta0", "sigma", "tau", "RR"], 400
_LEAST_ESS = "cat(min(coda::effectiveSize(readRDS(commandArgs(TRUE)))))"


def median_seconds(work, times):
    work()
    taken = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        taken.append(time.perf_counter() - started)
    return statistics.median(taken)


def printed(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout


def whole_runs():
    """R is given the fewest draws that reach the ESS, and is not charged for finding them."""
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "draws.rds")
        ours = [Path(sys.executable).with_name("lacewing"), "run", *LIP_CANCER, "--seed=1"]
        ours += ["--monitor", ",".join(MONITORED), "--ess", ESS, "--overwrite", "--out", folder]
        for draws in range(250, 100_000, 250):
            theirs = ["Rscript", HERE / "whole_run.R", *LIP_CANCER, draws, saved, *MONITORED]
            printed(*theirs)
            if float(printed("Rscript", "-e", _LEAST_ESS, saved)) >= ESS:
                break
        return [median_seconds(lambda each=each: printed(*each), 11) for each in (ours, theirs)]


def four_chains(cores):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    from cases import mixed_logistic

    import lacewing as lw

    case = mixed_logistic(20_000, 200)
    model = lw.load(case.program, case.data)
    return median_seconds(lambda: model.sample(draws=1000, seed=1, progress=False), 3)


def summaries():
    import arviz_stats
    import numpy as np
    from arviz_base import from_dict

    from lacewing.posterior import Posterior, summarise

    draws = {"x": np.random.default_rng(1).normal(size=(4, 1000, 4000))}
    ours, theirs = Posterior(draws, monitored=["x"]), from_dict({"posterior": draws})
    return [
        median_seconds(lambda: summarise(ours), 3),
        median_seconds(lambda: arviz_stats.summary(theirs), 1),
    ]


def main():
    print_heading("Task", "Seconds", "Beside", "Seconds", "Ratio", "Target")
    met = []

    def report(task, other, seconds, target):
        ours, theirs = seconds
        met.append(theirs / ours >= target)
        outcome = f"{target}x: {'met' if met[-1] else 'MISSED'}"
        print_row(task, f"{ours:.2f}", other, f"{theirs:.2f}", f"{theirs / ours:.2f}x", outcome)

    report("The whole of `lacewing run` on the lip cancer example", "Rscript", whole_runs(), 1)
    on_cores = [in_fresh_process(four_chains, cores) for cores in (2, 1)]
    report("Four chains on two cores", "One core", on_cores, 1.8)
    report("The summary of 4 x 1,000 x 4,000 draws", "ArviZ", in_fresh_process(summaries), 4)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
