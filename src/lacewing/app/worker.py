"""A child of the server. It takes a task from each line of its input, and answers in JSON lines."""

import contextlib
import importlib
import json
import os
import queue
import shutil
import sys
import tempfile
import threading
import time
import traceback
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

from lacewing.app.problems import Problem
from lacewing.errors import ModelError

_PRELOADED = (
    "lacewing.analyses.prevalence",
    "lacewing.stan.front_end",
    "lacewing.report.fit_report",
    "lacewing.report.figures",
    "lacewing.report.svg",
)
_SECONDS_BETWEEN_REPORTS = 0.1
_SHARE_OF_MEMORY = 0.9


class Answers:
    def __init__(self, output: TextIO) -> None:
        self._output, self._lock = output, threading.Lock()
        self._stage, self._due = "", 0.0

    def send(self, **message: Any) -> None:
        with self._lock, contextlib.suppress(BrokenPipeError):  # `_listen` must get to clean up
            print(json.dumps(message), file=self._output, flush=True)

    def progress(self, stage: str, done: int, total: int | None) -> None:
        if stage != self._stage or time.monotonic() > self._due:
            self._stage, self._due = stage, time.monotonic() + _SECONDS_BETWEEN_REPORTS
            self.send(progress=[stage, int(done), total and int(total)])


def _listen(requests: queue.SimpleQueue[bytes], source: int, root: Path) -> None:
    """The input ends only when the server has died, however it died."""
    with os.fdopen(source, "rb") as lines:
        for line in lines:
            requests.put(line)
    shutil.rmtree(root, ignore_errors=True)
    os._exit(1)


def _problem_of(error: Exception) -> Problem:
    if isinstance(error, ModelError):
        return Problem.of(error)
    if isinstance(error, MemoryError):
        return Problem("", "This machine has too little memory for the model or its draws.")
    traceback.print_exception(error)
    advice = "The window in which lacewing serve runs has the details."
    return Problem(
        "", f"Lacewing failed with an error of its own ({type(error).__name__}).", advice
    )


def _without_folder(value: Any, folder: str) -> Any:
    return value.replace(folder + os.sep, "") if isinstance(value, str) else value


def _limit_memory() -> None:
    """A job that is too large must fail alone, and not take the server or the browser with it."""
    if sys.platform == "linux":
        import resource

        most = int(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * _SHARE_OF_MEMORY)
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
        with contextlib.suppress(OSError):  # if memory runs out all the same, end this first
            Path("/proc/self/oom_score_adj").write_text("1000")


def main(root: Path) -> None:
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    listener = threading.Thread(target=_listen, args=(requests, os.dup(0), root), daemon=True)
    listener.start()
    answers = Answers(os.fdopen(os.dup(1), "w"))
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)  # a program may print
    _limit_memory()
    warnings.simplefilter("ignore")  # doubts go in the report

    from lacewing.app import tasks
    from lacewing.app.confinement import Confinement

    for module in _PRELOADED:
        with contextlib.suppress(Exception):  # the task that needs it will say so
            importlib.import_module(module)
    confinement = Confinement(exempt=listener)
    while True:
        task, folder, arguments = json.loads(requests.get())
        try:
            os.chdir(folder)  # so that messages and commands name files as the user does
            confinement.folder = tempfile.tempdir = folder
            answer = {"result": getattr(tasks, task)(*arguments, answers.progress)}
        except Exception as error:
            parts = asdict(_problem_of(error)).items()
            answer = {"problem": {name: _without_folder(part, folder) for name, part in parts}}
        os.chdir(root)
        answers.send(**answer)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
