"""Times each feature through Python and the command line, on a small and a large input.

    python benchmarks/timing.py [FILE_STEM_OR_CASE_NAME ...]

Each file in features/ lists its `CASES`. Every figure is from a fresh process, with the samplers
already compiled. The exit status is 1 if a case fails or misses its target.
"""

import importlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from processes import in_fresh_process, print_heading, print_row

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
DATA = HERE.parents[1] / "shared" / "data"  # real data, which are not part of the project


@dataclass(frozen=True)
class Case:
    """Runs in an empty working folder, which `prepare` fills, untimed.

    `python` is the call; `command` is the words after `lacewing`. The targets are for the command,
    or for the call if there is no command. A case that `needs` an absent file is skipped.
    """

    name: str
    python: Callable[[], object] | None = None
    command: list | None = None
    prepare: Callable[[], object] | None = None
    needs: Path | None = None
    seconds: float | None = None
    gigabytes: float | None = None


def _case(stem, number):
    return importlib.import_module(f"features.{stem}").CASES[number]


def _prepare(stem, number):
    _case(stem, number).prepare()


def _time_call(stem, number):
    call, start = _case(stem, number).python, time.perf_counter()
    result = call()
    if not getattr(result, "trusted", True):
        raise RuntimeError("\n".join(result.all_doubts()))
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _time_command(words):
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        command = [sys.executable, "-m", "lacewing", *map(str, words)]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise RuntimeError(errors.read())
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def _measure(stem, number):
    """Prints the case's row, and returns whether it met its targets."""
    case = _case(stem, number)
    if case.prepare:
        in_fresh_process(_prepare, stem, number)
    call = case.python and in_fresh_process(_time_call, stem, number)
    command = case.command and _time_command(case.command)
    seconds, gigabytes = command or call
    is_met = seconds < (case.seconds or float("inf")) and gigabytes < (case.gigabytes or 1e9)
    targets = [f"{x:g} {unit}" for x, unit in [(case.seconds, "s"), (case.gigabytes, "GB")] if x]
    times = [f"{each[0]:.2f}" if each else "" for each in (call, command)]
    print_row(case.name, *times, f"{gigabytes:.2f}", ", ".join(targets + ["MISSED"] * (not is_met)))
    return is_met


def main(wanted):
    print_heading("Case", "Python, s", "Command, s", "Peak GB", "Target")
    failures = 0
    for path in sorted((HERE / "features").glob("*.py")):
        for number, case in enumerate(importlib.import_module(f"features.{path.stem}").CASES):
            if wanted and not any(word == path.stem or word in case.name for word in wanted):
                continue
            if case.needs and not case.needs.exists():
                print(f"Skipped {case.name}: it needs {case.needs}.", file=sys.stderr)
                continue
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                try:
                    failures += not _measure(path.stem, number)
                except Exception as error:
                    failures += 1
                    print(f"{case.name} failed: {error}", file=sys.stderr)
                os.chdir(HERE)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
