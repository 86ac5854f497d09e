"""Options that several commands share."""

import contextlib
import itertools
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from lacewing.errors import ModelError
from lacewing.model import Fit, Model, load
from lacewing.model.fit import open_fit
from lacewing.model.folders import FIT, RESULT_FILES, prepare_folder


def add_model(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a BUGS, JAGS or Stan program, or R text that holds one")
    add("data", metavar="DATA", nargs="*", help="tables, JSON, R or BUGS files, which combine")
    add("--set", action="append", default=[], metavar="NAME=EXPR", help="add a number or a column")
    add("--dialect", choices=["bugs", "jags"], help="needed only where BUGS and JAGS differ")


def load_model(options: Namespace) -> Model:
    return load(options.model, options.data, set=options.set, dialect=options.dialect)


def open_named(paths: Sequence[str]) -> dict[str, Fit]:
    """Fits by the names of their folders, or by their paths where those names are the same."""
    places = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  (a link keeps its name)
    places = [place.parent if place.name == FIT else place for place in places]
    if len(set(places)) < len(places):
        raise ModelError(str(max(places, key=places.count)), "this fit is named twice.")
    names = [place.name.removesuffix(".nc") for place in places]
    return {
        name if names.count(name) == 1 else path: open_fit(path)
        for name, path in zip(names, paths, strict=True)
    }


def add_folder(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", help="by default, a new folder named after the input")
    add("--overwrite", action="store_true", help="replace an earlier result in DIR")


def add_fresh(parser: ArgumentParser, purpose: str) -> None:
    text = f"{purpose}; alone, the random effects"
    parser.add_argument("--fresh", nargs="?", const=True, default=False, metavar="a,b", help=text)


def unused_name(stem: str) -> Path:
    names = itertools.chain([stem], (f"{stem}-{k}" for k in itertools.count(2)))
    return next(Path(name) for name in names if not os.path.lexists(name))


@contextlib.contextmanager
def result_folder(
    options: Namespace, stem: str, files: tuple[str, ...] = RESULT_FILES
) -> Iterator[Path]:
    """The folder for results. If it is made here and stays empty, it is removed again."""
    path = Path(options.out) if options.out else unused_name(stem)
    is_new = not os.path.lexists(path)  # Path.exists raises where the path is forbidden
    try:
        yield prepare_folder(path, options.overwrite, files)
    finally:
        if is_new:
            with contextlib.suppress(OSError):
                path.rmdir()
