"""Time and memory on a million rows, through Python and through the command. Unix only.

Times are of a whole process with a warm code cache. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from cases import mixed_logistic, two_tests
from processes import in_fresh_process, print_heading, print_row

READY_SECONDS, READY_BYTES, CONVERGED_SECONDS = 5, 1e9, 10
MOST_GROWTH = 15  # in time or memory, for ten times the rows

_PYTHON = """
import pickle, sys, lacewing
with open(sys.argv[2], "rb") as file:
    model = lacewing.load(sys.argv[1], pickle.load(file))
sys.exit(not model.sample(seed=1).converged)
"""
_COMMAND = "import sys, lacewing.cli; sys.exit(lacewing.cli.main())"
# A run is ready to sample once it has starts to give its sampler.
_STOP_WHEN_READY = """
import sys, lacewing.samplers
lacewing.samplers.Sampler.__init__ = lambda *arguments, **options: sys.exit(0)
"""


def write(make, sizes, folder):
    case = make(*sizes)
    Path(folder, "data.pickle").write_bytes(pickle.dumps(case.data))
    lists = {name: np.round(value, 4).tolist() for name, value in case.data.items()}
    Path(folder, "data.json").write_text(json.dumps(lists))
    return case.program


def cost(arguments):
    """Seconds and peak bytes of the second of two runs; infinite seconds if it failed."""
    for _ in ("fills the code cache", "counts"):
        with tempfile.TemporaryFile("w+") as said:
            started = time.perf_counter()
            command = [sys.executable, *map(str, arguments)]
            child = subprocess.Popen(command, stdout=said, stderr=said)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - started
            child.returncode = os.waitstatus_to_exitcode(status)
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            if child.returncode:
                said.seek(0)
                print(said.read()[-2000:], file=sys.stderr)
                return np.array([np.inf, peak])
    return np.array([seconds, peak])


def costs(make, sizes, prelude=""):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A child's peak memory starts from its parent's, so the data are made elsewhere.
        program = in_fresh_process(write, make, sizes, folder)
        command = ["run", program, folder / "data.json", "--seed=1", "--overwrite", "--out", folder]
        return {
            "Python": cost(["-c", prelude + _PYTHON, program, folder / "data.pickle"]),
            "command": cost(["-c", prelude + _COMMAND, *command]),
        }


def report(task, way, used, target, is_met):
    outcome = f"{target}: {'met' if is_met else 'MISSED'}"
    print_row(task, way, f"{used[0]:.2f}", f"{used[1] / 1e6:,.0f}", outcome)
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    print_heading("Task", "Through", "Seconds", "Peak MB", "Target")
    met = []
    small, large = (
        costs(mixed_logistic, (n, n // 100), _STOP_WHEN_READY) for n in (rows // 10, rows)
    )
    task = "Mixed model of {:,} rows, ready to sample"
    for way, used in large.items():
        growth = np.max(used / small[way])
        target = f"ten times the rows cost {growth:.1f}x, at most {MOST_GROWTH}x"
        met.append(report(task.format(rows // 10), way, small[way], target, growth <= MOST_GROWTH))
        target = f"{READY_SECONDS} s and {READY_BYTES / 1e9:g} GB"
        is_met = (used < [READY_SECONDS, READY_BYTES]).all()
        met.append(report(task.format(rows), way, used, target, is_met))
    for way, used in costs(two_tests, (rows,)).items():
        task, target = f"Two tests on {rows:,} people, converged", f"{CONVERGED_SECONDS} s"
        met.append(report(task, way, used, target, used[0] < CONVERGED_SECONDS))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
