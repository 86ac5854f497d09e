"""Runs a measurement in a process of its own, so that no earlier one has warmed or bloated it."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle BLAS threads would count as CPU time


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells):
    print_row(*cells)
    print("|" + "---|" * len(cells))
