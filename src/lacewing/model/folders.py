"""A folder of results: who may write to it, and how its files are replaced together."""

import contextlib
import errno
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from lacewing.errors import ModelError

FIT, SUMMARY, REPORT = "fit.nc", "summary.csv", "report.html"
RESULT_FILES = (SUMMARY, FIT)
CHECKPOINTS, JOB = "lacewing-checkpoint", "job"

_LOCK, _STAGING = ".lacewing-lock", ".lacewing-staging"
_REPLACING = "replace it with --overwrite (in Python, overwrite=True)."


def resume_command(folder: Path) -> str:
    guard = "./" if str(folder).startswith("-") else ""
    return f"lacewing resume {shlex.quote(f'{guard}{folder}')}"


def checkpoints(folder: Path) -> list[Path]:
    """The unfinished runs, oldest first. Only a run told to overwrite another makes it several."""
    found = [job.parent for job in (folder / CHECKPOINTS).glob(f"*/{JOB}")]
    return sorted((path for path in found if path.name.isdecimal()), key=lambda p: int(p.name))


def discard(checkpoint: Path) -> None:
    with contextlib.suppress(OSError):
        (checkpoint / JOB).unlink(missing_ok=True)  # first, so that no part looks like a whole
        shutil.rmtree(checkpoint)
        checkpoint.parent.rmdir()


def discard_all(folder: Path) -> None:
    for checkpoint in checkpoints(folder):
        discard(checkpoint)
    shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)


def prepare_folder(
    folder: str | os.PathLike[str], overwrite: bool, files: tuple[str, ...] = RESULT_FILES
) -> Path:
    """A folder that exists, can be written to and, unless `overwrite`, holds none of `files`.

    One that is meant for a fit must also be free of other runs, going or stopped.
    """
    if FIT in files:
        with claimed(folder, overwrite, files) as path:
            return path
    with _explaining(path := Path(folder)):
        _refuse_earlier(path, () if overwrite else files)
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    return path


@contextlib.contextmanager
def claimed(
    folder: str | os.PathLike[str], overwrite: bool, files: tuple[str, ...] = RESULT_FILES
) -> Iterator[Path]:
    """The folder, which nobody else can claim until the block, or this process, ends."""
    with _explaining(path := Path(folder)):
        path.mkdir(parents=True, exist_ok=True)
        descriptor = _lock(path / _LOCK)
    try:
        if not overwrite and checkpoints(path):
            raise ModelError(
                str(path),
                "this folder holds a run that has not finished.",
                f"Finish it with `{resume_command(path)}`, or {_REPLACING}",
            )
        _refuse_earlier(path, () if overwrite else files)
        yield path
    finally:
        if sys.platform == "win32":  # which removes no open file, nor so one that another holds
            os.close(descriptor)
        with contextlib.suppress(OSError):
            (path / _LOCK).unlink()
        if sys.platform != "win32":
            os.close(descriptor)


def publish(folder: Path, writers: Mapping[str, Callable[[Path], object]]) -> None:
    """Write every file before any takes its place."""
    staging = folder / _STAGING
    try:
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        for name, write in writers.items():
            if (folder / name).is_dir():
                raise OSError(errno.EISDIR, f"{name} is a folder")
            write(staging / name)
        if (folder / FIT).exists() or any((folder / CHECKPOINTS).glob("*/state")):
            for name in writers:
                sync(staging / name)
        for name in writers:
            (staging / name).replace(folder / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def sync(path: Path) -> None:
    """Wait until a power cut could not take the file."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _refuse_earlier(path: Path, files: tuple[str, ...]) -> None:
    if any((path / name).exists() for name in files):
        problem = "this folder already holds a result."
        raise ModelError(str(path), problem, f"Choose another, or {_REPLACING}")


@contextlib.contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(str(path), f"results cannot be written here: {error.strerror}.") from None


def _lock(path: Path) -> int:
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            os.close(descriptor)
            raise ModelError(
                str(path.parent),
                "another run is writing to this folder.",
                "Wait for it to end, or choose another folder.",
            ) from None
        except OSError:  # some network file systems have no locks
            return descriptor
        with contextlib.suppress(FileNotFoundError):  # its last holder may just have removed it
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
        os.close(descriptor)
