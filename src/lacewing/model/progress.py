"""A progress bar on standard error."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import Any

Listener = Callable[[str, int, int | None], object]
"""Takes the stage, the transitions done, and their total if that is known."""

STOPS: ContextVar[tuple[Callable[[], bool], ...]] = ContextVar("stops", default=())
"""Any of these ends the runs of this thread, which Ctrl-C does not reach."""

_QUIET_SECONDS = 0.4  # a run shorter than this shows nothing, and need not import the display


class Progress:
    def __init__(self, wanted: bool | Listener) -> None:
        self._listener = wanted if callable(wanted) else None
        self.prints = bool(wanted) and self._listener is None
        self._wanted = self.prints and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._started = time.monotonic()
        self._display: Any = None
        self._state: dict[str, Any] = {"description": "", "total": None, "completed": 0}

    def begin(self, description: str, total: int | None, completed: int = 0) -> None:
        """Start a phase. Totals count the transitions of one chain."""
        self._state = {"description": description, "total": total, "completed": completed}
        self._tell()
        if self._display is not None:
            for task in self._display.task_ids:
                self._display.remove_task(task)
            self._display.add_task(**self._state)

    def advance(self, transitions: int) -> None:
        if any(is_stopped() for is_stopped in STOPS.get()):
            raise CancelledError
        self._state["completed"] += transitions
        self._tell()
        if self._display is not None:
            self._display.advance(self._display.task_ids[0], transitions)
        elif self._wanted and time.monotonic() > self._started + _QUIET_SECONDS:
            from rich import console, progress

            columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
            self._display = progress.Progress(
                *columns, console=console.Console(stderr=True), transient=True
            )
            self._display.add_task(**self._state)
            self._display.start()

    def _tell(self) -> None:
        if self._listener is not None:
            self._listener(*[self._state[key] for key in ("description", "completed", "total")])

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()
        self._display, self._wanted = None, False
