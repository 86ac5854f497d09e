"""Reads the command line, and turns the outcome into an exit status."""

import argparse
import atexit
import gc
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Protocol, cast

from lacewing.analyses.registry import ANALYSES
from lacewing.errors import ConvergenceWarning, ModelError
from lacewing.text.terminal import tell
from lacewing.version import VERSION

TRUSTED, BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 0, 2, 3, 130
_OBJECTS_BETWEEN_COLLECTIONS = 200_000

# Each is a module of this package, which is imported only when it is chosen.
_COMMANDS = {
    "run": "fit a model",
    "explain": "say what a model is, and how it would be sampled",
    "resume": "finish a run that was stopped, or extend one",
    "report": "write a fit's report",
    "check": "score a fit, and check it against its data",
    "predict": "draw predictions from a fit",
    "compare": "compare fits of the same data",
    "sensitivity": "show how much a fit depends on its priors",
    "export": "write a fit as CODA or CSV, or without its data",
    "serve": "open the analyses in a browser",
}


class Command(Protocol):
    def add_arguments(self, parser: argparse.ArgumentParser) -> None: ...

    def execute(self, options: argparse.Namespace) -> bool:
        """Whether the answer can be trusted."""


def _summaries() -> dict[str, str]:
    return _COMMANDS | {name: entry.summary for name, entry in ANALYSES.items()}


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lacewing",
        description="Runs BUGS, JAGS and Stan programs, and says whether to trust the answer.",
    )
    parser.add_argument("--version", action="version", version=f"lacewing {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in _summaries().items():
        commands.add_parser(name, help=summary)
    return parser


def _command(name: str) -> Command:
    if name in _COMMANDS:
        return cast(Command, importlib.import_module(f"lacewing.cli.{name}"))
    from lacewing.cli.analysis import AnalysisCommand

    return AnalysisCommand(name)


def _execute(name: str, arguments: Sequence[str]) -> bool:
    summary = _summaries()[name]
    parser = argparse.ArgumentParser(
        prog=f"lacewing {name}",
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog="Exit status: 0 the answer can be trusted; 2 bad input; 3 it cannot be trusted.",
    )
    command = _command(name)
    command.add_arguments(parser)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it is printed
        return command.execute(parser.parse_intermixed_args(arguments))


def _spare_collector() -> None:
    """Loading makes many objects and no garbage, and what is left at the end needs no search."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else list(arguments)
    if not words or words[0] not in _summaries():
        _overview().parse_args(words[:1])  # prints the help, the version or the mistake, and exits
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # chains are the threads; these only idle
    if arguments is None:
        _spare_collector()
    try:
        return TRUSTED if _execute(words[0], words[1:]) else NOT_CONVERGED
    except (ModelError, OSError, MemoryError, KeyboardInterrupt) as stop:
        tell(_reason(stop), *getattr(stop, "__notes__", ()))
        return INTERRUPTED if isinstance(stop, KeyboardInterrupt) else BAD_INPUT


def _reason(stop: BaseException) -> object:
    if isinstance(stop, KeyboardInterrupt):
        return "Interrupted."
    if isinstance(stop, MemoryError):
        return "This machine has too little memory for the model or its draws."
    if isinstance(stop, OSError):
        return ModelError(stop.filename, f"{stop.strerror or stop}.")
    return stop
