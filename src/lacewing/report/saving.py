"""Writes a report to a file, and tells what kind of report a file already holds."""

import re
from pathlib import Path

from lacewing.data.atomic import replacing
from lacewing.errors import ModelError
from lacewing.report.document import Report

_KIND = re.compile(rb'<meta name="lacewing-report" content="(\w+)">')
_HEAD_BYTES = 1024


def write_report(report: Report, path: Path) -> None:
    page = report.html()
    try:
        with replacing(path) as scratch:
            scratch.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise ModelError(str(path), f"the report could not be written: {error.strerror}.") from None


def holds_other_kind(path: Path, kind: str) -> bool:
    """Whether writing a report of this kind there would destroy something else."""
    try:
        with path.open("rb") as file:
            found = _KIND.search(file.read(_HEAD_BYTES))
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return found is None or found[1].decode() != kind
