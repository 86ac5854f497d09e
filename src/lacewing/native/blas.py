"""Keeps BLAS on one thread while we use it. Idle threads spin, and their number changes rounding.

threadpoolctl limits some libraries for the calling thread alone, which would leave out the chains.
"""

import contextlib
import ctypes
import functools
import importlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

_CONTROLS = [
    (f"{prefix}openblas_get_num_threads{suffix}", f"{prefix}openblas_set_num_threads{suffix}")
    for prefix in ("scipy_", "")
    for suffix in ("64_", "")
] + [("MKL_Get_Max_Threads", "MKL_Set_Num_Threads")]

_lock = threading.Lock()
# For each extension module that links to a BLAS, the thread count that each current holder found.
_earlier_counts: dict[str, list[int]] = {"numpy._core._multiarray_umath": []}


@functools.cache
def _controls(extension: str) -> tuple[Callable[[], int], Callable[[int], object]]:
    """Functions that get and set the thread count; they do nothing for an unknown BLAS."""
    file = Path(importlib.import_module(extension).__file__ or "")
    bundled = file.parents[2].glob(f"{extension.partition('.')[0]}.libs/*blas*")
    for path in (file, *bundled):  # A look-up searches what a file links to, except on Windows.
        with contextlib.suppress(OSError):
            library = ctypes.CDLL(str(path))
            for getter, setter in _CONTROLS:
                if hasattr(library, setter):
                    return library[getter], library[setter]
    return lambda: 1, lambda count: None


def link_to_kernels(extension: str) -> None:
    """Say that native code may now call the BLAS of this extension module."""
    with _lock:
        _earlier_counts.setdefault(extension, [])


def around_kernels() -> contextlib.AbstractContextManager[None]:
    """Wraps each call of native code, at no cost until some of it uses a BLAS."""
    return one_blas_thread() if len(_earlier_counts) > 1 else contextlib.nullcontext()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    with _lock:
        held = [(*_controls(name), counts) for name, counts in _earlier_counts.items()]
        for get_count, set_count, counts in held:
            counts.append(get_count())
            set_count(1)
    try:
        yield
    finally:
        with _lock:  # Whichever thread leaves last restores the first count.
            for _, set_count, counts in reversed(held):  # NumPy and SciPy may share a library
                set_count(counts.pop())
