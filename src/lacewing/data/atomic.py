"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path that takes the place of `path` if the block succeeds."""
    target = Path(path)
    scratch = target.with_name(f".{target.name}.{os.urandom(4).hex()}.partial")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        error.filename = os.fspath(target)  # not the scratch file's name, or none at all
        raise
    finally:
        scratch.unlink(missing_ok=True)
