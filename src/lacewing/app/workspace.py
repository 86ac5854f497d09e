"""The private folder of one open page: its uploads, and a folder for each job."""

import itertools
import re
import secrets
import shutil
import tempfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lacewing.app.problems import Problem

RESULTS, COMMAND, README = "results", "command.txt", "README.txt"
TYPED_TABLE, PASTED_DATA = "typed-table.csv", "pasted-data.txt"
PASTED_PROGRAMS = ("pasted-model.bug", "pasted-model.stan")
_PRIVATE = f"{RESULTS}-private"  # where some analyses put a fit that holds their data
_RESERVED = (RESULTS, _PRIVATE, COMMAND, README, TYPED_TABLE, PASTED_DATA, *PASTED_PROGRAMS)
_MOST_BYTES, _MOST_FILES, _LONGEST_NAME = 500_000_000, 1_000, 200
_DEVICES = r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))"  # of Windows
_HOW_TO_REPEAT = f"""\
The report is {RESULTS}/report.html, and its tables are beside it.

To repeat the analysis, unpack this archive, open a terminal in its folder and run:

"""


def safe_name(name: str) -> str:
    """The user's own name, unless it would be a path, an option, or illegal on some system."""
    name = re.sub(r'[\0-\x1f\x7f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1])
    name = name.encode(errors="replace")[-_LONGEST_NAME:].decode(errors="ignore")
    return re.sub(_DEVICES, "_", name.lstrip(".-~ ").rstrip(". ")) or "upload"


@dataclass
class Submission:
    """A form's clean arguments, and by name the files that they mention: uploaded, or typed."""

    arguments: dict[str, Any] = field(default_factory=dict)
    files: dict[str, Path | str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    folder: Path
    inputs: list[str]
    command: str
    trusted: bool
    key: str = field(default_factory=secrets.token_urlsafe)  # by which the browser asks for it

    @property
    def report(self) -> Path:
        return self.folder / RESULTS / "report.html"

    def archive(self) -> Path:
        """A new zip file of the inputs, the results and the command."""
        path = self.folder / f".{secrets.token_hex()}.zip"
        results = sorted(
            p for each in (RESULTS, _PRIVATE) for p in (self.folder / each).rglob("[!.]*")
        )
        with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(COMMAND, f"{self.command}\n")
            archive.writestr(README, f"{_HOW_TO_REPEAT}{self.command}\n")
            for each in [*(self.folder / name for name in self.inputs), *results]:
                archive.write(each, each.relative_to(self.folder))
        return path


class Workspace:
    """Nothing is on disk until something is uploaded or run."""

    def __init__(self, root: Path) -> None:
        self._folder = root / secrets.token_hex()
        self.uploads = self._folder / "uploads"
        self.outcome: Outcome | None = None

    def place_for(self, name: str, size: int) -> Path:
        """A new, empty file for an upload."""
        self.uploads.mkdir(parents=True, exist_ok=True)
        kept = list(self.uploads.iterdir())
        if len(kept) >= _MOST_FILES or size + sum(p.stat().st_size for p in kept) > _MOST_BYTES:
            limits = f"{_MOST_FILES:,} files and {_MOST_BYTES // 10**6} MB"
            raise Problem("", f"One form holds at most {limits}.", "Remove a file first.")
        taken = {each.casefold() for each in (*_RESERVED, *(path.name for path in kept))}
        wanted = self.uploads / safe_name(name)
        numbered = (wanted.with_stem(f"{wanted.stem}-{k}") for k in itertools.count(2))
        path = next(
            p for p in itertools.chain([wanted], numbered) if p.name.casefold() not in taken
        )
        path.touch()
        return path

    def stage(self, submission: Submission) -> Path:
        """A new folder with the files as they are now, whatever becomes of the form."""
        self._folder.mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        for name, content in submission.files.items():
            if isinstance(content, Path):
                (folder / name).hardlink_to(content)
            else:
                (folder / name).write_text(content, encoding="utf-8", errors="replace", newline="")
        return folder

    def keep(self, outcome: Outcome) -> None:
        if self.outcome is not None:
            discard(self.outcome.folder)
        self.outcome = outcome

    def close(self) -> None:
        discard(self._folder)


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
