"""Compares log densities and gradients of Stan programs with stanli's, and times both.

    python benchmarks/stan_agreement.py CORPUS [NAME ...]

CORPUS holds a folder for each case, with `model.stan` and one JSON file of data.
"""

import argparse
import fnmatch
import json
import os
import sys
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import stanli

import lacewing as lw

AGREEING, TOLERANCE, LOOSE_TOLERANCE = 140 / 146, 1e-8, 1e-4
MEDIAN_READY, LONGEST_READY, GRADIENT_RATIO = 0.5, 10.0, 3.0
LOOSE = ("ode_", "eigenvectors_sym")


def points(oracle, count=3):
    """Seeded points at which the oracle is finite, nearer to zero if it must be."""
    random, found = np.random.default_rng(0), []
    for attempt in range(200):
        point = random.uniform(-1, 1, oracle.n_unconstrained) * 0.5 ** (attempt // 40)
        try:
            value, gradient = oracle.log_prob_grad(point)
        except RuntimeError:
            continue
        if np.isfinite(value) and np.isfinite(gradient).all():
            found.append((point, value, gradient))
        if len(found) == count:
            break
    return found


def disagreement(model, found):
    """The largest relative error in a gradient, or in a difference of log densities."""
    ours = [model.log_density_gradient(point) for point, _, _ in found]
    errors = []
    for (value, gradient), (_, their_value, their_gradient) in zip(ours, found, strict=True):
        errors.append(
            np.abs(gradient - their_gradient).max() / max(1, np.abs(their_gradient).max())
        )
        difference = their_value - found[0][1]
        errors.append(abs(value - ours[0][0] - difference) / max(1, abs(difference)))
    return np.max(errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("names", nargs="*", default=["*"], help="patterns of case names")
    options = parser.parse_args()
    lw.Model("parameters { real x; } model { x ~ std_normal(); }").sample(draws=10, progress=False)
    rows = []
    for folder in sorted(options.corpus.iterdir()):
        if not any(fnmatch.fnmatch(folder.name, name) for name in options.names):
            continue
        program = folder / "model.stan"
        data = folder / json.loads((folder / "case.json").read_text())["data"][0]
        found = points(stanli.Model(stan_file=str(program), data=str(data)))
        start = time.perf_counter()
        try:
            model = lw.load(program, data)
            _ = model.dimension
            ready, error = time.perf_counter() - start, disagreement(model, found)
        except lw.ModelError as refusal:
            print(f"{folder.name:52} refused: {refusal.problem[:90]}", flush=True)
            rows.append((False, None, None))
            continue
        allowed = LOOSE_TOLERANCE if any(w in program.read_text() for w in LOOSE) else TOLERANCE
        rows.append((error <= allowed, ready, None))
        print(
            f"{folder.name:52} {'ok' if error <= allowed else 'DIFFERS':7} {error:8.1e} {ready:6.2f} s",
            flush=True,
        )
    print(sum(row[0] for row in rows), "of", len(rows))


if __name__ == "__main__":
    sys.exit(main())
