"""Runs many fits: on threads, on any `concurrent.futures.Executor`, or on a Dask cluster."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, as_completed
from functools import partial
from threading import Event
from typing import Any, TypeVar

from lacewing.cores import available_cores
from lacewing.errors import ModelError
from lacewing.model.progress import STOPS
from lacewing.text.terminal import tell

_Result = TypeVar("_Result")
_PATIENCE_SECONDS = 10


def run_all(
    function: Callable[..., _Result],
    arguments: Iterable[Sequence[Any]],
    executor: Executor | None = None,
) -> list[_Result]:
    """`function(*each)` for each tuple, in order. The first failure, or Ctrl-C, cancels the rest.

    `executor` may also be a Dask client. Unless it runs threads, the function, its arguments and
    its results are pickled, as models and fits can be.
    """
    if executor is None:
        with ThreadPoolExecutor(available_cores()) as threads:
            return run_all(function, arguments, threads)
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    if not isinstance(executor, Executor):
        raise ModelError(
            "executor",
            f"this is a {type(executor).__name__}.",
            "Give a concurrent.futures.Executor or a dask.distributed.Client.",
        )
    stop = Event()
    if isinstance(executor, ThreadPoolExecutor):
        function = partial(_until_stopped, (*STOPS.get(), stop.is_set), function)
    elif type(executor).__module__.startswith("distributed."):
        function = partial(_on_dask_worker, function)
    futures: list[Future[_Result]] = []
    try:
        futures.extend(executor.submit(function, *each) for each in arguments)
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()
        stop.set()


def _on_dask_worker(function: Callable[..., _Result], *each: Any) -> _Result:
    """Dask only marks a running task when it is cancelled or its client has gone."""
    worker = importlib.import_module("distributed").get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return _until_stopped((lambda: task.state == "cancelled",), function, *each)


def _until_stopped(
    stops: tuple[Callable[[], bool], ...], function: Callable[..., _Result], *each: Any
) -> _Result:
    earlier = STOPS.set(stops)
    try:
        return function(*each)
    finally:
        STOPS.reset(earlier)


@contextlib.contextmanager
def connect(address: str | None) -> Iterator[Executor | None]:
    """The executor that `--scheduler ADDRESS` names, or None for threads."""
    if address is None:
        yield None
        return
    from lacewing.extras import require

    require("dask", "distributed")
    distributed = importlib.import_module("distributed")

    try:
        client = distributed.Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"--scheduler {address}",
            f"no Dask scheduler answers there ({error}).",
            "Give the address that `dask scheduler` prints, such as tcp://HOST:8786.",
        ) from None
    with client:
        if not client.nthreads():
            tell(f"The scheduler at {address} has no workers yet. The fits will wait for one.")
        try:
            yield client.get_executor(pure=False)
        except (distributed.KilledWorker, CancelledError) as error:
            raise ModelError(
                f"--scheduler {address}",
                f"the cluster could not finish a fit ({str(error) or 'it was cancelled'}).",
                "Check that the scheduler is up, and that workers have Lacewing and enough memory.",
            ) from None
