"""Reads the command line, and turns the outcome into an exit status."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence

from lacewing.errors import ModelError
from lacewing.version import VERSION

TRUSTED, BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 0, 2, 3, 130
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def _add_model(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a BUGS, JAGS or Stan program, or R text that holds one")
    add("data", metavar="DATA", nargs="*", help="CSV, JSON, R dump or BUGS files, which combine")
    add("--set", action="append", default=[], metavar="NAME=EXPR", help="add a number or a column")
    add("--dialect", choices=["bugs", "jags"], help="needed only where BUGS and JAGS differ")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lacewing",
        description="Runs BUGS, JAGS and Stan programs, and says whether to trust the answer.",
    )
    parser.add_argument("--version", action="version", version=f"lacewing {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    run = commands.add_parser(
        "run",
        help="fit a model",
        description="Fit a model, and write summary.csv and fit.nc.",
        epilog="Exit status: 0 the answer can be trusted; 2 bad input; 3 it has not converged.",
    )
    _add_model(run)
    add = run.add_argument
    add("--inits", action="append", default=[], metavar="FILE", help="start one chain from these")
    add("--monitor", action="append", default=[], metavar="a,b", help="the variables to summarise")
    add("--chains", type=int, default=4, metavar="N", help="default 4")
    add("--draws", type=int, metavar="N", help="for each chain; by default, until converged")
    add("--ess", type=float, default=400, metavar="N", help="effective draws needed; default 400")
    add("--warmup", type=int, metavar="N", help="by default, as many iterations as are needed")
    add("--thin", type=int, default=1, metavar="N", help="keep one transition in N")
    add("--target-accept", type=float, metavar="P", help="default 0.8, raised after divergences")
    add("--seed", type=int, metavar="S", help="the same seed gives the same draws")
    add("--out", metavar="DIR", help="by default, a new folder named after the model")
    add("--overwrite", action="store_true", help="replace an earlier result in DIR")
    add("--report", action="store_true", help=argparse.SUPPRESS)

    explain = commands.add_parser(
        "explain",
        help="say what a model is, and how it would be sampled",
        description="Describe a model without fitting it, and draw its plate graph.",
    )
    _add_model(explain)
    explain.add_argument("--out", metavar="DIR", help="by default, a new folder named after it")
    explain.add_argument("--overwrite", action="store_true", help="replace an earlier one in DIR")
    return parser


def _spare_collector() -> None:
    """Loading makes many objects and no garbage, and what is left at the end needs no search."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options, extra = parser.parse_known_args(arguments)
    if unknown := [word for word in extra if word.startswith("-")]:
        parser.error(f"unrecognised option: {unknown[0]}")
    options.data += extra  # files that follow an option
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # chains are the threads; these only idle
    if arguments is None:
        _spare_collector()
    try:
        from lacewing.cli import commands

        return TRUSTED if getattr(commands, options.command)(options) else NOT_CONVERGED
    except ModelError as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print("This machine has too little memory for the model or its draws.", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
