"""Fuzzes both front ends, from text to draws, with guard pages around native code's arrays.

Each seed is one case. It fails on a traceback, a warning, a wrong answer or a crash, or if it takes
too much time or memory.
"""

import argparse
import faulthandler
import json
import multiprocessing
import resource
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from fuzzed_answers import COMPARISONS  # noqa: E402
from fuzzing import GENERATORS, exercise, mutated, mutated_data  # noqa: E402
from guard_pages import guard_pages  # noqa: E402

import lacewing as lw  # noqa: E402
from lacewing.data import read_data  # noqa: E402

CPU_SECONDS, MEMORY = 40, 4 * 2**30
MOST_ALIKE = 20  # failures that are shown from one place
LARGEST_DATA = 20_000  # bytes
SOURCES = {each.__name__: each for each in GENERATORS + COMPARISONS}
OUTCOMES = ["answered", "refused", "failed"]


@cache
def corpus_case(folder):
    case = json.loads((folder / "case.json").read_text())
    files = [folder / name for name in case["data"]]
    if sum(file.stat().st_size for file in files) <= LARGEST_DATA:
        return (folder / case["model"]).read_text(errors="replace"), dict(read_data(files).arrays)
    return None


def case_of(name, random, options):
    if name == "corpus":
        while not (found := corpus_case(random.choice(options.cases))):
            pass
        program, data = found
    else:
        program, data = SOURCES[name](random)
    for _ in range(random.choice([1, 1, 2] if name == "corpus" else [0, 0, 0, 1])):
        if data and random.random() < 0.3:
            data = mutated_data(data, random)
        else:
            program = mutated(program, random)
    return program, data


def attempt(random, options):
    """Whether the case got as far as an answer."""
    if (source := SOURCES.get(name := random.choice(options.only))) in COMPARISONS:
        return source(random)
    program, data = case_of(name, random, options)
    if options.show:
        print(program, data, sep="\n", flush=True)
    with guard_pages(at_end=random.random() < 0.7):
        return exercise(program, data, random)


def work(seeds, options, current, counts):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    faulthandler.enable(all_threads=False)
    faulthandler.register(signal.SIGPROF, chain=True)
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", lw.ConvergenceWarning)
    seen = Counter()
    for seed in seeds:
        if time.monotonic() > options.deadline:
            return
        current.value = seed
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            counts[not attempt(Random(current.value), options)] += 1
        except Exception as error:
            counts[2] += 1
            place = traceback.extract_tb(error.__traceback__)[-1][:2]
            seen[place] += 1
            if seen[place] <= MOST_ALIKE:
                trace = traceback.format_exc(limit=None if options.show else -3)
                print(f"Seed {current.value}: {trace}", flush=True)


def main():
    names = list(SOURCES)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="*", type=Path, help="as for stan_agreement.py, or of BUGS")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=3600, help="stop after this long")
    parser.add_argument("--only", nargs="+", choices=[*names, "corpus"], help="sources of cases")
    parser.add_argument("--show", action="store_true", help="print each case")
    options = parser.parse_args()
    options.cases = sorted(each.parent for at in options.corpus for each in at.glob("*/case.json"))
    options.only = options.only or names + ["corpus"] * 4 * bool(options.cases)
    lw.Model("model { x ~ dexp(1) }").explain()  # so that each worker need not load all this
    context = multiprocessing.get_context("fork")
    current, counts = context.Value("q", options.first - 1), context.Array("q", len(OUTCOMES))
    options.deadline, end = time.monotonic() + options.seconds, options.first + options.count
    while (seeds := range(current.value + 1, end)) and time.monotonic() < options.deadline:
        worker = context.Process(target=work, args=(seeds, options, current, counts))
        worker.start()
        worker.join()
        if worker.exitcode:
            counts[2] += 1
            print(f"Seed {current.value}: ended with status {worker.exitcode}\n", flush=True)
    print(", ".join(f"{count:,} {name}" for name, count in zip(OUTCOMES, counts, strict=True)))
    return int(counts[2] > 0)


if __name__ == "__main__":
    sys.exit(main())
