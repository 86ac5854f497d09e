"""The child processes that read users' files and run their jobs, as the server sees them."""

import asyncio
import contextlib
import json
import os
import signal
import sys
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lacewing.app.problems import Problem

MOST_RUNS = 2
_MOST_LOOKS, _LOOK_SECONDS = 2, 120
_REUSED_UNDER_SECONDS = 30  # a longer job may have left the process holding much memory
_LONGEST_ANSWER = 2**26

Listener = Callable[[str, int, int | None], object]


class Workers:
    """One idle worker is kept, with its libraries loaded. Tasks are the functions of `tasks`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._idle: list[Process] = []
        self._alive: set[Process] = set()
        self._runs, self._looks = asyncio.Semaphore(MOST_RUNS), asyncio.Semaphore(_MOST_LOOKS)
        self._is_closed = False

    async def run(self, task: str, folder: Path, arguments: list[Any], listener: Listener) -> Any:
        """Raises Problem. Cancelling it kills the process."""
        if self._runs.locked():
            listener("Waiting for another run to end", 0, None)
        async with self._runs:
            listener("Preparing", 0, None)
            return await self._perform(task, folder, arguments, listener)

    async def look(self, task: str, folder: Path, arguments: list[Any]) -> Any:
        """A short task, which does not wait for runs."""
        try:
            async with self._looks, asyncio.timeout(_LOOK_SECONDS):
                return await self._perform(task, folder, arguments, lambda *_: None)
        except TimeoutError:
            raise Problem("", f"Reading this took over {_LOOK_SECONDS} seconds.") from None

    async def keep_spare(self) -> None:
        if not (self._idle or self._is_closed):
            self._idle.append(await self._start())

    async def close(self) -> None:
        self._is_closed = True
        await asyncio.gather(*map(self._kill, list(self._alive)))

    async def _start(self) -> Process:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "lacewing.app.worker", self.root),
            stdin=PIPE,
            stdout=PIPE,
            limit=_LONGEST_ANSWER,
            start_new_session=True,
        )
        self._alive.add(process)
        return process

    async def _kill(self, process: Process) -> None:
        self._alive.discard(process)
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)
        await process.wait()

    async def _perform(
        self, task: str, folder: Path, arguments: list[Any], listener: Listener
    ) -> Any:
        self._idle = [each for each in self._idle if each.returncode is None]
        process = self._idle.pop() if self._idle else await self._start()
        started, answer = time.monotonic(), None
        try:
            answer = await _ask(process, [task, str(folder), arguments], listener)
        finally:
            is_fresh = answer is not None and time.monotonic() < started + _REUSED_UNDER_SECONDS
            if is_fresh and not self._idle:
                self._idle.append(process)
            else:
                await self._kill(process)
                await self.keep_spare()
        if answer is None:
            advice = "It may have run out of memory. Try fewer draws or less data."
            raise Problem("", "The work ended unexpectedly.", advice)
        if "problem" in answer:
            raise Problem(**answer["problem"])
        return answer["result"]


async def _ask(process: Process, request: list[Any], listener: Listener) -> dict[str, Any] | None:
    """None if the process died."""
    assert process.stdin and process.stdout
    process.stdin.write(json.dumps(request).encode() + b"\n")
    while (line := await process.stdout.readline()).endswith(b"\n"):
        message: dict[str, Any] = json.loads(line)
        if "progress" not in message:
            return message
        listener(*message["progress"])
    return None
