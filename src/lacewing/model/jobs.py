"""Runs that cannot be lost: begun in a folder, resumed there, and extended."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import warnings
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from lacewing.errors import ConvergenceWarning, ModelError
from lacewing.model import convergence, extension
from lacewing.model.checkpoint import Checkpoint, Stopped, cannot_write
from lacewing.model.fit import Fit, open_fit
from lacewing.model.folders import (
    FIT,
    REPORT,
    checkpoints,
    claimed,
    discard,
    resume_command,
)
from lacewing.model.program import Program
from lacewing.model.progress import Listener, Progress
from lacewing.model.records import (
    Arrays,
    describe_program,
    describe_settings,
    program_from,
    settings_from,
)
from lacewing.model.restoring import explaining_damage, restore_run
from lacewing.model.settings import Settings
from lacewing.structure import Passes
from lacewing.text.terminal import tell

_Work = Callable[[Checkpoint | None], Fit]


def begin(
    program: Program,
    passes: Passes,
    settings: Settings,
    out: str | os.PathLike[str] | None,
    overwrite: bool,
    report: bool,
    progress: bool | Listener,
) -> Fit:
    notes = program.translation.data.notes
    work = _sampling(program, passes, settings, notes, progress)
    if out is None:
        if report:
            raise ModelError("report", "there is no folder for it.", "Give out, or use fit.report.")
        return work(None)
    with claimed(out, overwrite) as folder:
        arrays: Arrays = {}
        job = {
            "program": describe_program(program, arrays, {}),
            "settings": describe_settings(settings, arrays),
            "passes": dataclasses.asdict(passes),
            "notes": notes,
            "report": bool(report),
        }
        return _carry_out(Checkpoint.create(folder, job, arrays), work, is_new=True)


def resume(
    folder: str | os.PathLike[str],
    *,
    draws: int | None = None,
    ess: float | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    report: bool = False,
    progress: bool | Listener = True,
) -> Fit:
    """Finish the run in a folder, with the draws that it would have given unbroken.

    A run that has finished is returned as it is, unless `draws` or `ess` asks for more.

    Args:
        folder: The run's `out`, or the fit.nc in it.
        draws: Then extend each chain to this many in all.
        ess: Or extend the run until it has converged with this effective sample size.
        out: A folder for the extended fit, in place of `folder`; `overwrite` lets it hold another.
        report: Whether to write report.html.
        progress: As for `Model.sample`.
    """
    path = Path(folder)
    path = path.parent if path.name == FIT and not path.is_dir() else path
    fit = _finish(path, progress) if checkpoints(path) else open_fit(path)
    is_enough = (draws, ess) in ((None, None), (fit.posterior.draws, None))
    if not is_enough:
        extension.settings_for(fit.run, draws, ess)
    if out is not None:
        path = fit.save(out, overwrite)
    elif not path.is_dir() and (report or not is_enough):
        raise ModelError(str(path), f"only a {FIT} is extended in place.", "Give --out a folder.")
    if not is_enough:
        with claimed(path, overwrite=True):
            if checkpoints(path) or _digest(open_fit(path)) != _digest(fit):
                raise ModelError(str(path), "another run has just changed this folder.")
            if holds_analysis(fit, path):
                raise ModelError(
                    str(path),
                    "this holds an analysis's tables, which extending its fit would not renew.",
                    "Give --out another folder, or repeat the analysis with more draws.",
                )
            wanted = {"draws": draws and int(draws), "ess": ess and float(ess)}
            job = {"extends": _digest(fit), **wanted, "report": bool(report)}
            checkpoint = Checkpoint.create(path, job, {})
            fit = _carry_out(checkpoint, _extending(fit, checkpoint, progress), is_new=True)
    elif report and not (path / REPORT).exists():
        fit.report(path / REPORT)
    return warned(fit)


def extended(
    fit: Fit,
    draws: int | None,
    ess: float | None,
    progress: bool | Listener,
    checkpoint: Checkpoint | None = None,
) -> Fit:
    stored = fit.stored()
    with contextlib.closing(Progress(progress)) as bar:
        run = fit.run.program.unrolled_enough(
            lambda each: extension.extend(restore_run(each, stored, bar, checkpoint), draws, ess)
        )
        _tell(run.notes if bar.prints else [])
    model = fit.model if fit.model.program is run.program else None
    return Fit(run, model, [*fit.notes, *run.notes])


def warned(fit: Fit) -> Fit:
    """For the caller's caller. A run of fixed length is not judged until that is asked for."""
    if fit.is_judged and not fit.converged:
        warnings.warn(fit.verdict.explain(), ConvergenceWarning, stacklevel=3)
    elif fit.divergences:
        message = f"{fit.divergences:,} of {fit.posterior.transitions:,} transitions diverged."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return fit


def _sampling(
    program: Program,
    passes: Passes,
    settings: Settings,
    notes: list[str],
    progress: bool | Listener,
) -> _Work:
    def work(checkpoint: Checkpoint | None) -> Fit:
        with contextlib.closing(Progress(progress)) as bar:
            _tell(notes if bar.prints else [])
            run = program.for_seed(settings.seed).unrolled_enough(
                lambda each: convergence.sample(each, passes, settings, bar, checkpoint)
            )
        run.values(run.monitored)
        _tell(run.notes if bar.prints else [])
        return Fit(run, notes=[*notes, *run.notes])

    return work


def _extending(fit: Fit, checkpoint: Checkpoint, progress: bool | Listener) -> _Work:
    job = checkpoint.job

    def work(_: Checkpoint | None) -> Fit:
        if _digest(fit) != job["extends"]:  # it was stopped while its files took their places
            return fit
        longer = extended(fit, job["draws"], job["ess"], progress, checkpoint)
        if (report := checkpoint.folder / REPORT).exists():
            report.replace(report.with_stem(f"report-{fit.posterior.draws}-draws"))
        return longer

    return work


def _finish(path: Path, progress: bool | Listener) -> Fit:
    with claimed(path, overwrite=True):
        if not (found := checkpoints(path)):
            return open_fit(path)
        try:
            with explaining_damage(str(found[-1])):
                checkpoint = Checkpoint.open(found[-1])
                job, arrays = checkpoint.job, checkpoint.arrays
                if "extends" in job:
                    work = _extending(open_fit(path / FIT), checkpoint, progress)
                else:
                    program = program_from(job["program"], arrays, {})
                    settings = settings_from(job["settings"], arrays)
                    work = _sampling(
                        program, Passes(**job["passes"]), settings, job["notes"], progress
                    )
        except OSError as error:
            raise ModelError(error.filename, f"this cannot be read: {error.strerror}.") from None
        return _carry_out(checkpoint, work, is_new=False)


def _carry_out(checkpoint: Checkpoint, work: _Work, is_new: bool) -> Fit:
    with _guarding(checkpoint, is_new):
        fit = work(checkpoint)
        try:
            fit.write(checkpoint.folder)
        except OSError as error:
            raise cannot_write(checkpoint.folder, error) from None
    if checkpoint.job["report"]:
        fit.report(checkpoint.folder / REPORT)
    return fit


@contextlib.contextmanager
def _guarding(checkpoint: Checkpoint, is_new: bool) -> Iterator[None]:
    """Keep what was sampled, unless the fault is in the input and would only come again."""
    try:
        yield
    except BaseException as error:
        if is_new and isinstance(error, ModelError) and not isinstance(error, Stopped):
            discard(checkpoint.path)
        else:
            error.add_note(f"To carry on: {resume_command(checkpoint.folder)}")
            checkpoint.rescue()
        raise


def holds_analysis(fit: Fit, folder: Path) -> bool:
    return (folder / "data.json").exists() and fit.model.program.titles is not None


def _digest(fit: Fit) -> list[int]:
    levels = fit.posterior.stats["lp"]
    return [*levels.shape, zlib.crc32(levels.tobytes())]


def _tell(notes: list[str]) -> None:
    for note in notes:
        tell(note)
