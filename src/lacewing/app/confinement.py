"""Keeps a worker from opening any file that a user's text or data might name.

Forms give an analysis uploaded files only. This holds even for one that takes text for a path.
"""

import errno
import os
import sys
import threading
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.font_manager  # its first import reads every font on the machine

import lacewing
from lacewing.native.objects import cache_folder

_OF_THE_SYSTEM = (
    os.devnull,
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/self/maps",  # scikit-learn finds its thread pools there
    "/proc/stat",
    "/sys/devices/system",
    "/sys/fs/cgroup",
    "/usr/share/fonts",
    "/usr/share/zoneinfo",
)


class Confinement:
    """From now on, Python opens only the files of `folder`, of libraries and of their caches."""

    def __init__(self, exempt: threading.Thread) -> None:
        self.folder, self._exempt = os.devnull, exempt.ident
        if os.environ.get("LACEWING_CACHE"):  # the working folder is about to change
            os.environ["LACEWING_CACHE"] = str(Path(os.environ["LACEWING_CACHE"]).resolve())
        caches = [cache_folder(), matplotlib.get_cachedir(), sys.pycache_prefix]
        places: list[Any] = [*sys.path, *lacewing.__path__, *caches, *_OF_THE_SYSTEM]
        self._open_to_all = tuple(
            f"{path}{os.sep}"
            for place in filter(None, places)
            for path in (Path(place).absolute(), Path(place).resolve())
        )
        sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if (
            event != "open"
            or isinstance(arguments[0], int)
            or threading.get_ident() == self._exempt
        ):
            return
        path = Path(os.fsdecode(arguments[0]))
        path = path.resolve() if ".." in path.parts else path.absolute()
        if not f"{path}{os.sep}".startswith((self.folder + os.sep, *self._open_to_all)):
            raise PermissionError(errno.EACCES, "the app reads only files that were uploaded")
