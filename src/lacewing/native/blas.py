"""Keeps NumPy's BLAS on one thread. Its idle threads spin, and their number changes rounding."""

import contextlib
import ctypes
import functools
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

_CONTROLS = (
    "scipy_openblas_{}_num_threads64_",
    "scipy_openblas_{}_num_threads",
    "openblas_{}_num_threads64_",
    "openblas_{}_num_threads",
)

_lock = threading.Lock()
_earlier_counts: list[int] = []


@functools.cache
def _controls() -> tuple[Callable[[], int], Callable[[int], object]]:
    """Functions that get and set the thread count; they do nothing for an unknown BLAS."""
    package = Path(np.__file__).parent
    # A look-up in NumPy's extension searches what it links to, except on Windows.
    paths = [*package.glob("_core/_multiarray_umath.*"), *package.parent.glob("numpy.libs/*blas*")]
    for path in paths:
        with contextlib.suppress(OSError):
            library = ctypes.CDLL(str(path))
            for name in _CONTROLS:
                if hasattr(library, name.format("set")):
                    return library[name.format("get")], library[name.format("set")]
            if hasattr(library, "MKL_Set_Num_Threads"):
                return library["MKL_Get_Max_Threads"], library["MKL_Set_Num_Threads"]
    return lambda: 1, lambda count: None


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    get_count, set_count = _controls()
    with _lock:
        _earlier_counts.append(get_count())
        set_count(1)
    try:
        yield
    finally:
        with _lock:  # Whichever thread leaves last restores the first count.
            set_count(_earlier_counts.pop())
