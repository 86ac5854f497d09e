"""What each command does. Each returns whether its answer can be trusted."""

import contextlib
import itertools
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from lacewing.errors import ConvergenceWarning, ModelError
from lacewing.model import Model, load
from lacewing.model.fit import RESULT_FILES, prepare_folder


def _load(options: Namespace) -> Model:
    return load(options.model, options.data, set=options.set, dialect=options.dialect)


@contextlib.contextmanager
def _folder(
    options: Namespace, suffix: str, files: tuple[str, ...] = RESULT_FILES
) -> Iterator[Path]:
    """The folder for results. If it is made here and stays empty, it is removed again."""
    if options.out:
        path = Path(options.out)
    else:
        stem = f"{Path(options.model).stem}-{suffix}"
        names = itertools.chain([stem], (f"{stem}-{k}" for k in itertools.count(2)))
        path = next(Path(name) for name in names if not Path(name).exists())
    is_new = not os.path.lexists(path)  # Path.exists raises where the path is forbidden
    try:
        yield prepare_folder(path, options.overwrite, files)
    finally:
        if is_new:
            with contextlib.suppress(OSError):
                path.rmdir()


def run(options: Namespace) -> bool:
    if options.report:
        raise ModelError("--report", "reports are not available yet.")
    model = _load(options)
    names = ("chains", "draws", "ess", "warmup", "thin", "target_accept", "seed", "inits")
    with _folder(options, "fit") as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the verdict below says it all
        fit = model.sample(
            **{name: getattr(options, name) for name in names},
            monitor=",".join(options.monitor) or None,
            out=folder,
            overwrite=options.overwrite,
        )
    with contextlib.suppress(BrokenPipeError):
        print(fit.verdict.summary.to_text(), flush=True)
    print(fit.verdict.explain(), file=sys.stderr)
    print(f"Results are in {folder} (seed {fit.seed}).", file=sys.stderr)
    return fit.converged


def explain(options: Namespace) -> bool:
    from lacewing.explanation import FILES

    model = _load(options)
    with _folder(options, "explained", FILES) as folder:
        explanation = model.explain()
        explanation.save(folder)
    with contextlib.suppress(BrokenPipeError):
        print(explanation, flush=True)
    print(f"This text and the plate graph are in {folder}.", file=sys.stderr)
    return True
